"""Gathering what the user should know about a study as it stands."""

from da_core.checks.overview import Checks
from da_core.checks.scores import score_findings
from da_core.checks.values import value_findings
from da_core.dataset.dataset import Dataset
from da_core.encoders.catalog import INSTALL, has_extra
from da_core.encoders.spaces import Spaces
from da_core.ensemble.combine import Ensemble
from da_core.explain.overview import Shift
from da_core.methods.member import Member
from da_core.review.claims import best_guarantee
from da_core.study.reviewing.finished import model_findings, unaudited_findings
from da_core.study.reviewing.labels import Labels
from da_core.study.store.results import Results
from da_core.support.errors import InputError
from da_core.support.findings import Finding, note, warning
from da_core.task.setup import Setup, draw_split, resolve_setup, split_dataset


def state_findings(results: Results, model: Member | Ensemble | None) -> list[Finding]:
    """Those about the study's own files, labels and members, which cost nothing to find."""
    findings = [*results.task.findings, *results.sample.findings, *Labels(results).findings]
    findings += [warning("damaged", message) for message in results.damaged()]
    if results.dataset.schema.texts and not has_extra():
        text = f"Pretrained encoders are often 15 points more accurate than n-grams. {INSTALL}"
        findings.append(note("no-extra", text))
    state, members = results.state(), results.members()
    # With no target label, it is only to be expected that some methods cannot run.
    failure = warning if len(results.task.labelled_target_rows) else note
    findings += [
        failure("not-trained", f"{name} was not trained. {why}")
        for name, why in results.failures().values()
    ]
    findings += [
        warning("incomplete-ensemble", f"The saved ensemble '{name}' lacks all of its members.")
        for name, blend in state.saved.items()
        if not members.keys() & set(blend.members)
    ]
    findings += best_guarantee(results.ledger).findings
    if model is None:
        return findings
    return [
        *findings,
        *unaudited_findings(results, model),
        *model_findings(results, model),
    ]


def study_findings(results: Results, model: Member | Ensemble | None) -> list[Finding]:
    """All of them: about the data, the labels and `model`."""
    scores = [] if model is None else score_findings(model)
    checked = results.checks().findings
    # Once random labels give an estimate, a guess about its drift has nothing to add.
    drifted = None if results.task.drawn else results.target.name
    read = [f for f in results.dataset.findings if f.kind != "drift" or f.domain == drifted]
    return [*read, *checked, *scores, *state_findings(results, model)]


def data_findings(dataset: Dataset, target: str | None = None) -> list[Finding]:
    """Before there is a study. With no clear target, only the cells and columns are checked."""
    try:
        setup = resolve_setup(dataset, Setup(target=target))
        split = draw_split(dataset, setup)
        task = split_dataset(dataset, setup, split)[0]
    except InputError:
        if target is not None:
            raise
        return [*dataset.findings, *value_findings(dataset, dataset.names)]
    spaces = Spaces(dataset)
    shift = Shift(spaces.task_in(task, spaces.plainest), dataset)
    return [
        *dataset.findings,
        *Checks(dataset, setup, split, shift, bool(dataset.schema.pictures)).findings,
    ]
