"""Python that rebuilds a member or an ensemble from the data."""

from dataclasses import asdict
from typing import Any

from da_core.encoders.catalog import COLUMNS, kinds_of
from da_core.ensemble.combine import Blend
from da_core.evaluation.measures import ACCURACY
from da_core.methods.catalog import OWN
from da_core.methods.member import Member
from da_core.study.models import Model
from da_core.study.study import Study
from da_core.task.setup import Setup


def _arguments(first: Any, named: dict[str, Any], defaults: dict[str, Any]) -> str:
    changed = [f"{k}={v!r}" for k, v in named.items() if k not in defaults or v != defaults[k]]
    return ", ".join([first, *changed])


def _training(study: Study, member: Member) -> str:
    params = member.params
    if member.space != COLUMNS or len(kinds_of(study.dataset)) > 1:
        params["space"] = [tuple(part) for part in member.space]
    return f"study.train_method({_arguments(repr(member.method), params, {})})"


def python_snippet(
    study: Study, model: Model, download: str = "predictions", probabilities: bool = True
) -> str:
    """`download` is 'predictions', or the file ending of the finished table."""
    dataset, setup = study.dataset, asdict(study.target.setup)
    if dataset.is_demo:
        data = f"da_core.load_demo({study.target.setup.target!r})"
    elif dataset.read_with is not None:
        options = {k: tuple(v) if isinstance(v, list) else v for k, v in dataset.read_with.items()}
        data = f"da_core.load_data({_arguments(repr(list(options.pop('data'))), options, {})})"
    else:
        data = f"da_core.Study.open({str(study.path)!r}).dataset"
    lines = [
        "import da_core",
        "",
        f"data = {data}",
        f"study = da_core.Study().load({_arguments('data', setup, asdict(Setup()))})",
    ]
    write = f"da_core.write_table(study.finished(model), 'labelled.{download}')"
    if download == "predictions":
        arguments = _arguments("model", {"probabilities": probabilities}, {"probabilities": True})
        write = f"da_core.write_csv(study.predictions({arguments}), 'predictions.csv')"
    has_own = any(member.family == OWN for member in study.members)
    is_reviewed = study.task.taught or (study.labels.table().chosen != "picked").any()
    if has_own or model.out_of_date or is_reviewed:
        is_claimed = download != "predictions" and study.guarantee().is_proved
        chosen = f".for_target({study.task.target!r})" if study.targets[1:] else ""
        name = None if model.name == "Ensemble" or is_claimed else model.name
        return "\n".join(
            [
                "import da_core",
                "",
                "# The study holds what this rests on: the order of your labels, or your own "
                "models.",
                f"study = da_core.Study.open({str(study.path)!r}){chosen}",
                f"model = {name!r}",
                write,
                "",
            ]
        )
    if added := study.added_labels:
        new = {"new_classes": sorted(set(added.values()) - set(dataset.classes))}
        lines.append(f"study.add_labels({_arguments(repr(added), new, {'new_classes': []})})")
    if isinstance(model, Member):
        lines.append(f"model = {_training(study, model)}")
        if model.measure.name != ACCURACY:  # a vote of one, which decides as the member does here
            positive = (
                None
                if model.measure.positive is None
                else model.task.classes[model.measure.positive]
            )
            deciding = {"metric": model.measure.name, "positive": positive}
            lines.append(
                f"model = study.combine({_arguments('model', deciding, {'positive': None})})"
            )
    else:
        trained, blend = {member.key: member for member in study.members}, asdict(model.blend)
        pool = [trained[key] for key in blend.pop("members") if key in trained]
        lines += ["members = [", *(f"    {_training(study, member)}," for member in pool), "]"]
        lines.append(f"model = study.combine({_arguments('members', blend, asdict(Blend()))})")
    return "\n".join([*lines, write, ""])
