"""A study's several targets: adding one, and how each of them stands."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from da_core.data.batches import read_batch
from da_core.data.dataset import Dataset, Domain
from da_core.data.new_rows import NewRows
from da_core.data.setup import Setup
from da_core.encoders.hub import Permit
from da_core.ensemble.expectation import Expectation
from da_core.predict.predictor import Predictor
from da_core.review.claims import Guarantee
from da_core.review.shares import Share, listed_shares
from da_core.shift.drift import what_moved
from da_core.study.reviewing.counting import shares_of
from da_core.study.reviewing.finished import standing
from da_core.study.store import setups
from da_core.study.store.results import Results, open_results
from da_core.support.errors import NotApplicableError, StudyError
from da_core.support.findings import Finding, note
from da_core.support.text import listed
from da_core.support.thinning import at_most

# Of a new batch, to try the last model on.
_TRIED_ROWS = 1_000
# Random labels that give a first estimate; and the fall in accuracy that is worth acting on.
_FIRST_LABELS, _FALL = 30, 0.05
# The advice goes by so many of the latest targets.
RECENT = 6
BLIND_SPOT = "Without labels, a change in what the classes mean cannot be seen."


class Added(NamedTuple):
    """What `Study.add` made of its files. With every row labelled, they give no target."""

    targets: list[str]
    findings: list[Finding]


def each_target(results: Results, last: int = 0) -> Iterator[Results]:
    """Those of this data and its batches, in order of arrival, each under its last setup.

    With `last`, only so many of the latest.
    """
    line = results.folder.manifest().line_of(results.dataset_id)
    for name, record in [*setups.targets_of(results.folder, results.dataset_id).items()][-last:]:
        if name == results.target.name:
            yield results
        elif record.dataset in line:
            with suppress(StudyError):
                yield open_results(results.folder, record.id)


def last_trained(results: Results) -> Results | None:
    """The latest target that has members, of those in this one's data."""
    for name, record in reversed(setups.targets_of(results.folder, results.dataset_id).items()):
        if record.members and name in results.dataset.names:
            with suppress(StudyError):
                return open_results(results.folder, record.id)
    return None


def _tried(results: Results, dataset: Dataset, domain: Domain, permit: Permit) -> list[Finding]:
    """What the last model makes of the new rows."""
    last = last_trained(results)
    if last is None or (ensemble := last.combine(last.blend())) is None:
        return []
    if last.dataset.schema != dataset.schema:
        return []
    rows = at_most(np.arange(len(domain)), _TRIED_ROWS)
    new = NewRows(
        domain.ids[rows],
        domain.features[rows],
        {name: cells[rows] for name, cells in domain.content.items()},
        labels=np.where(domain.labelled, domain.labels, "")[rows],
    )
    with suppress(NotApplicableError):  # the user's own predictions leave no model
        found = Predictor.of(ensemble, last.spaces).check(new, permit)
        return [replace(finding, domain=domain.name) for finding in found]
    return []


def _setup_for(name: str, dataset: Dataset, before: Results) -> Setup:
    """The sources that the user left out stay out, and so do labels that are hidden."""
    setup = before.setup
    left_out = {*before.dataset.names} - {*(setup.sources or ())}
    if setup.labels_per_class is None:
        left_out.discard(before.target.name)
    sources = [
        d.name for d in dataset.domains if len(d.classes) and d.name not in {name, *left_out}
    ]
    return replace(setup, target=name, sources=sources, labels_per_class=None)


def add(
    results: Results,
    data: Any,
    name: str | None,
    truth: Any,
    options: dict[str, Any],
    permit: Permit,
) -> tuple[list[str], list[Finding]]:
    """As `Study.add`. Returns the setups of the files' targets, the latest first, and findings."""
    folder, line = results.folder, results.folder.manifest().line_of(results.dataset_id)
    known = setups.targets_of(folder, results.dataset_id)
    if later := [
        own for own in known.values() if own.dataset in line[line.index(results.dataset_id) + 1 :]
    ]:
        results = open_results(folder, max(later, key=lambda own: line.index(own.dataset)).id)
    base_id, base = setups.latest_dataset(folder, results.dataset_id)
    batch = read_batch(data, base, name, truth, options)
    findings = batch.findings
    if not batch.new:
        return [known[own].id for own in batch.repeated[::-1] if own in known], findings
    domains, added = (*base.domains, *batch.new), base.added + len(batch.new)
    dataset = replace(base, domains=domains, added=added, base=base, is_demo=False, read_with=None)
    findings += _tried(results, dataset, batch.new[-1], permit)
    if full := [own.name for own in batch.new if own.labelled.all()]:
        text = f"Every row of {listed(full)} has a label, so it will teach the next targets."
        findings.append(note("reading", text))
    dataset = replace(dataset, findings=tuple(findings))
    wanted = [_setup_for(d.name, dataset, results) for d in batch.new if d.name not in full]
    with folder.locked():
        if folder.manifest().line_of(base_id)[-1] == base_id:
            return setups.grow(folder, base_id, dataset, wanted)[::-1], findings
    # Another program added a batch meanwhile, so this one comes after that.
    for file in data if isinstance(data, list | tuple) else [data]:
        getattr(file, "seek", int)(0)
    return add(results, data, name, truth, options, permit)


@dataclass(frozen=True)
class Standing:
    """How one target stands. `expected` is the accuracy of its ensemble, if it has one."""

    name: str
    rows: int
    labels: int
    expected: Expectation | None
    test_accuracy: float | None
    guarantee: Guarantee | None
    shares: list[Share] | None
    # The columns or words that differ most from the domain before.
    moved: list[str]
    is_out_of_date: bool
    # Whether the model before it seemed to lose much on its rows.
    has_drifted: bool

    @classmethod
    def of(cls, results: Results) -> "Standing":
        ensemble, dataset = results.combine(results.blend()), results.dataset
        target, claim = results.target, standing(results)
        before = dataset.domains[: dataset.names.index(target.name)][-1:]
        return cls(
            target.name,
            len(target),
            len(results.task.labelled_target_rows),
            None if ensemble is None else ensemble.expectation,
            None if ensemble is None else ensemble.test_accuracy,
            claim if claim.is_proved else None,
            shares_of(results),
            what_moved(dataset.schema, before[0], target) if before else [],
            ensemble is None or ensemble.out_of_date,
            any(f.kind == "drift" and f.domain == target.name for f in dataset.findings),
        )

    def summary(self) -> dict[str, Any]:
        """As `--json` has it."""
        expected, guarantee = self.expected, self.guarantee
        return {
            "name": self.name,
            "rows": self.rows,
            "labels": self.labels,
            "accuracy": expected and expected.value,
            "interval": expected and expected.interval,
            "is_guess": expected is not None and expected.is_guess,
            "test_accuracy": self.test_accuracy,
            "lower_bound": guarantee and guarantee.lower_bound,
            "claim": guarantee and guarantee.claim,
            "class_shares": listed_shares(self.shares),
            "moved": self.moved,
            "drift": self.has_drifted,
        }


def advice(standings: list[Standing]) -> str:
    """One line about the last of these targets: carry on, label so many rows, or retrain."""
    *earlier, now = standings[-RECENT:]
    if now.guarantee is not None:
        return f"Carry on: '{now.name}' has its claim."
    if now.is_out_of_date:
        return f"Retrain: the models have not learned from all the labels for '{now.name}'."
    if now.expected is None or now.expected.interval is None:
        label = f"Label about {min(_FIRST_LABELS, now.rows - now.labels)} rows of '{now.name}'"
        if now.has_drifted:
            return f"{label}: its shift has likely cost accuracy."
        if not earlier:
            return f"{label}, to learn how good the model is."
        return f"Carry on: no costly shift shows in '{now.name}'. {BLIND_SPOT}"
    known = [own.expected.value for own in earlier if own.expected and not own.expected.is_guess]
    usual, (low, high) = float(np.median(known or [0])), now.expected.interval
    if (fall := usual - now.expected.value) < _FALL:
        return f"Carry on: '{now.name}' is about {now.expected.value:.0%} right."
    # An interval narrows with the root of the labels. Twice as many also teach a good deal.
    factor = np.clip(((high - low) / 2 / fall) ** 2 - 1, 1, 3)
    count = min(int(round(factor * now.labels, -1)) or 10, now.rows - now.labels)
    return (
        f"Label about {count} more rows of '{now.name}': it {'is' if high < usual else 'may be'} "
        f"less accurate than the usual {usual:.0%}."
    )
