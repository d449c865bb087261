"""Running the draws, each saved as it finishes so that a benchmark can resume."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd

from da_core.benchmark.draws import Draw, random_draws, read_draws
from da_core.benchmark.summary import summarise
from da_core.checks.scores import score_findings
from da_core.dataset.dataset import Dataset
from da_core.dataset.loading import load_data
from da_core.encoders.catalog import Part, parts_for, space_title
from da_core.encoders.hub import Permit
from da_core.encoders.spaces import Spaces
from da_core.ensemble.combine import Blend, Ensemble, combine
from da_core.ensemble.shares import NAMED_SHARES
from da_core.ensemble.voting import RULES
from da_core.evaluation.measures import ACCURACY, Measure
from da_core.evaluation.metrics import calibration_error
from da_core.evaluation.scorecard import Scorecard
from da_core.methods.base import quiet_solvers
from da_core.methods.catalog import method_info
from da_core.methods.member import Member
from da_core.support.errors import InputError, StudyError
from da_core.support.notebook import Reporter, notebook_progress
from da_core.support.parallel import run_tasks, workers
from da_core.support.storage import content_key, explaining_write, read_json, write_json
from da_core.support.text import as_names
from da_core.training.in_memory import MemoryShelf
from da_core.training.recipes import DEFAULT_RECIPE, Wanted


@dataclass(frozen=True, eq=False)
class _Plan:
    dataset: Dataset
    recipe: str
    extra: Wanted
    preprocessing: str
    parts: list[Part]
    spaces: Spaces
    metric: str


def _variants(recipe: str, blend: Blend, members: Mapping[str, Member]) -> dict[str, Blend]:
    """The recipe's ensemble, then the same with one ingredient changed."""
    voters = [members[key] for key in blend.members if key in members]
    blends = {recipe: blend}
    methods = list(dict.fromkeys(member.method for member in voters))
    for method in methods if not blend.suggest and len(methods) > 1 else ():
        others = [member.key for member in voters if member.method != method]
        blends[f"{recipe}, without {method}"] = replace(blend, members=others)
    plain = [member.key for member in voters if "preprocessing" not in member.params]
    if 0 < len(plain) < len(voters):
        blends[f"{recipe}, one preprocessing"] = replace(blend, members=plain)
    spaces = list(dict.fromkeys(member.space for member in voters))
    for space in spaces if len(spaces) > 1 else ():
        own = [member.key for member in voters if member.space == space]
        blends[f"{recipe}, {space_title(space)} alone"] = replace(blend, members=own)
    if blend.metric != ACCURACY:
        blends[f"{recipe}, by accuracy"] = replace(blend, metric=ACCURACY)
    blends |= {f"{recipe}, rule {r}": replace(blend, rule=r) for r in RULES if r != blend.rule}
    return blends | {f"{recipe}, {s} shares": replace(blend, shares=s) for s in NAMED_SHARES}


def _scores(model: Scorecard, kind: str, measure: Measure) -> dict[str, Any]:
    assert model.test is not None
    interval, accuracy = model.interval, model.test.accuracy.value
    return {
        "method": model.name,
        "kind": kind,
        "accuracy": model.test_accuracy,
        "score": model.test.score(measure),
        "estimated_accuracy": model.estimated_accuracy,
        "covered": None if interval is None else interval[0] <= accuracy <= interval[1],
        "calibration_error": calibration_error(model.test.probabilities.max(1), model.test.right),
    }


def _expectation(ensemble: Ensemble) -> dict[str, Any]:
    ends = *(ensemble.interval or (None, None)), *(ensemble.expected_interval or (None, None))
    names = "estimated_low", "estimated_high", "expected_low", "expected_high"
    figures = {
        "expected_accuracy": ensemble.expected_accuracy,
        "confidence": ensemble.mean_confidence,
    }
    return figures | dict(zip(names, ends, strict=True))


def _run_draw(plan: _Plan, draw: Draw) -> list[dict[str, Any]]:
    dataset, setup = draw.applied(plan.dataset, plan.preprocessing)
    shelf = MemoryShelf(dataset, setup, plan.spaces, plan.parts, keeps_models=False)
    task, checks, planner = shelf.task, shelf.checks, shelf.planner(plan.metric)
    if shelf.truth is None:
        raise InputError(
            f"'{draw.target}' has no labels left to score against. Keep fewer of them "
            "(⟦labels_per_class⟧), or choose another target (⟦target⟧)."
        )
    recipe = planner.recipe(plan.recipe)
    requests = recipe.requests | planner.methods(plan.extra).requests
    blend, members = recipe.blend or Blend(), shelf.train(requests)
    ensembles = [combine(b, members, n) for n, b in _variants(plan.recipe, blend, members).items()]
    measure, rows = blend.measure(task), []
    for ensemble in filter(None, ensembles):
        found = [*checks.findings, *score_findings(ensemble)]
        warnings = {"warnings": " ".join(finding.kind for finding in found if finding.is_warning)}
        rows.append(_scores(ensemble, "ensemble", measure) | _expectation(ensemble) | warnings)
    rows += [_scores(member, "member", measure) for member in members.values()]
    about = {"target": task.target, "sources": " ".join(task.sources), "draw": draw.seed}
    return [about | row for row in rows]


def _version() -> str | None:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version("shiftlab")
    return None


def _saved(path: Path | None) -> list[dict[str, Any]] | None:
    with suppress(StudyError):  # a damaged file is simply run again
        return None if path is None else read_json(path, {}).get("rows")
    return None


def run_benchmark(
    data: Any,
    *,
    recipe: str = DEFAULT_RECIPE,
    methods: Sequence[str | tuple[str, dict[str, Any]]] = (),
    targets: Sequence[str] | None = None,
    sources: Sequence[str] | None = None,
    labels_per_class: int = 3,
    draws: int | None = None,
    draws_file: str | Path | None = None,
    suite: str | None = None,
    preprocessing: str = "auto",
    encoder: str | Sequence[str] | None = None,
    metric: str = ACCURACY,
    seed: int = 0,
    folder: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Reporter | None = None,
) -> pd.DataFrame:
    """Mean test accuracy with its 95% interval, for each method, over all targets and for each.

    There are `draws` draws a target: 3 by default, or all in `draws_file`. Finished draws are kept
    in `folder` and not run again. Each draw's own figures are in `attrs["runs"]`.
    """
    dataset = data if isinstance(data, Dataset) else load_data(data)
    if draws is not None and draws < 1:
        raise InputError("The number of draws (⟦draws⟧) must be 1 or more.")
    scorable = [domain.name for domain in dataset.domains if domain.labelled.any()]
    names = [dataset.domain(name).name for name in as_names(targets or scorable)]
    if draws_file is None:
        used = None if sources is None else [dataset.domain(s).name for s in as_names(sources)]
        chosen = random_draws(names, used, draws or 3, int(labels_per_class), int(seed))
    elif (sources, labels_per_class, seed) != (None, 3, 0):
        raise InputError("A draws file fixes the sources and the labels. Leave those options out.")
    else:
        chosen = [d for d in read_draws(draws_file, dataset, suite, draws) if d.target in names]
    if not chosen:
        raise InputError("There is no draw for those targets. Check ⟦target⟧.")
    extra = [(method, {}) if isinstance(method, str) else method for method in methods]
    checked = [[name, method_info(name).checked(params)] for name, params in extra]
    parts, spaces = parts_for(dataset, as_names(encoder or ())), Spaces(dataset)
    about = _version(), dataset.digest, recipe, checked, preprocessing, parts, Measure(metric).name
    keys = [content_key([*about, asdict(draw)]) for draw in chosen]
    paths = [None if folder is None else Path(folder) / f"{key}.json" for key in keys]
    if folder is not None:
        with explaining_write(Path(folder)):
            Path(folder).mkdir(parents=True, exist_ok=True)

    results = [_saved(path) for path in paths]
    missing = [position for position, rows in enumerate(results) if rows is None]

    plan = _Plan(dataset, recipe, extra, preprocessing, parts, spaces, metric)
    with workers(jobs, scheduler), quiet_solvers(), notebook_progress(progress) as show:

        def report() -> None:
            done = sum(rows is not None for rows in results)
            show(done / len(chosen), f"{done} of {len(chosen)} draws")

        for part in parts if missing else ():
            spaces.encoded(part, Permit(download=True), lambda _, text: show(0, text))
        report()
        finished = run_tasks(_run_draw, plan, [chosen[position] for position in missing])
        for position, rows in zip(missing, finished, strict=True):
            results[position] = rows
            if (path := paths[position]) is not None:
                write_json(path, {"rows": rows})
            report()
    runs = [row for rows in results for row in rows or ()]
    summary = summarise(pd.DataFrame(runs))
    summary.attrs["runs"] = runs
    return summary
