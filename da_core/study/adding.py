"""Adding a batch: one more target, read with the study's own columns."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from da_core.checks.new_rows import NewRowCheck
from da_core.dataset.batches import read_batch
from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.dataset.loading import input_keys
from da_core.encoders.hub import Permit
from da_core.predict.predictor import Predictor
from da_core.study.store import changes, datasets, setups
from da_core.study.store.datasets import DatasetRecord
from da_core.study.store.folder import StudyFolder
from da_core.study.store.log import Score
from da_core.study.store.results import Results, open_results
from da_core.support.errors import NotApplicableError, StudyError
from da_core.support.findings import Finding, note, warning
from da_core.support.text import listed
from da_core.support.thinning import at_most
from da_core.task.setup import Setup, SetupRecord
from da_core.task.task import Task

# Of a new batch, to try the last model on, besides those that have a label.
_TRIED_ROWS = 1_000


class Added(NamedTuple):
    """What `Study.add` made of its files. With every row labelled, they give no target."""

    targets: list[str]
    findings: list[Finding]


def _latest_first(folder: StudyFolder, data: DatasetRecord) -> Iterator[SetupRecord]:
    """The setups of the targets that this data has."""
    for target_id, setup_id in reversed(folder.manifest().targets.items()):
        if any(own.domain == target_id for own in data.domains):
            with suppress(StudyError):
                yield setups.read_setup(folder, setup_id)


def last_trained(folder: StudyFolder, data: DatasetRecord) -> Results | None:
    """The latest target that has members, of those in this data."""
    for record in (own for own in _latest_first(folder, data) if own.members):
        with suppress(StudyError):
            return open_results(folder, record.id)
    return None


def _tried(
    last: Results | None, batches: Sequence[Domain], permit: Permit
) -> tuple[list[Finding], dict[str, Score]]:
    """What the last model makes of each batch, and by name its score on those that have labels."""
    findings, scores = list[Finding](), dict[str, Score]()
    if last is None or (ensemble := last.combine(last.blend())) is None:
        return findings, scores
    # The user's own predictions leave no model, and nor does a change of the columns.
    with suppress(NotApplicableError, KeyError):
        predictor = Predictor.of(ensemble, last.spaces)
        for batch in batches:
            rows = np.union1d(
                at_most(np.arange(len(batch)), _TRIED_ROWS), np.flatnonzero(batch.labelled)
            )
            whole = Domain.of(batch.name, batch.cells, predictor.schema)
            tried = whole
            if len(rows) < len(batch):
                tried = Domain.of(batch.name, batch.cells.take(rows), predictor.schema)
            check = predictor.check(tried, permit)
            findings += [
                replace(own, domain=batch.name) for own in check.findings(f"rows of '{batch.name}'")
            ]
            values = NewRowCheck(predictor.schema, predictor.usual)
            values.add(batch.ids, whole.features)
            findings += values.findings()
            if check.labelled:
                scores[batch.name] = Score(check.right, check.labelled)
    return findings, scores


def _setup_for(name: str, dataset: Dataset, before: Results) -> Setup:
    """The sources that the user left out stay out, and so do labels that are hidden."""
    setup = before.setup
    left_out = {own.name for own in before.dataset.domains if own.labelled.any()} - {
        *(setup.sources or ())
    }
    if setup.labels_per_class is None:
        left_out.discard(before.target.name)
    sources = [
        d.name for d in dataset.domains if len(d.classes) and d.name not in {name, *left_out}
    ]
    return replace(setup, target=name, sources=sources, labels_per_class=None)


def lacking_drafts(earlier: Iterable[str], task: Task) -> list[Finding]:
    lacking = [name for name in earlier if name not in task.drafts.said]
    text = (
        f"'{task.target}' lacks the draft {listed(lacking)}, which the last target had. Add its "
        "predictions for these rows under that name, or they are labelled without it."
    )
    return [warning("draft-gaps", text)] if lacking else []


def add(
    results: Results,
    data: Any,
    name: str | None,
    truth: Any,
    options: dict[str, Any],
    permit: Permit,
) -> tuple[list[str], list[Finding]]:
    """As `Study.add`. Returns the setups of the files' targets, the latest first, and findings."""
    folder = results.folder
    head = datasets.with_all_batches(folder, results.dataset_id)
    base = datasets.read_dataset(folder, head.id)
    batch = read_batch(data, base, name, truth, options)
    findings = batch.findings
    if not batch.new:
        known = folder.manifest().targets
        repeated = [head.domain_id(own) for own in reversed(batch.repeated)]
        return [known[own] for own in repeated if own in known], findings
    tried, scores = _tried(last_trained(folder, head), batch.new, permit)
    findings += tried
    if full := [own.name for own in batch.new if own.labelled.all()]:
        text = f"Every row of {listed(full)} has a label, so it will teach the next targets."
        findings.append(note("reading", text))
    drift = [finding for finding in base.findings if finding.kind == "drift"]
    files = data if isinstance(data, list | tuple) else [data]
    inputs = input_keys([*files, truth], batch.new)
    dataset = replace(base.with_batches(batch.new), findings=(*drift, *findings), inputs=inputs)
    # It goes on as the latest batch did, whichever target is shown.
    if base.added and (latest := next(_latest_first(folder, head), None)):
        results = open_results(folder, latest.id)
    wanted = [_setup_for(d.name, dataset, results) for d in batch.new if d.name not in full]
    with folder.locked():
        if datasets.with_all_batches(folder, head.id).id == head.id:
            return changes.grow(folder, head, dataset, wanted, scores), findings
    # Another program added a batch meanwhile, so this one comes after that.
    for file in files:
        getattr(file, "seek", int)(0)
    return add(results, data, name, truth, options, permit)
