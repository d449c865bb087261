"""What can be claimed about the finished file."""

from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from da_core.ensemble.combine import Ensemble
from da_core.review.bound import RISK, Audit, risk_of
from da_core.review.planning import allowed_errors, plan_audit
from da_core.study.review_store import Frozen, read_frozen, write_frozen
from da_core.study.store.folder import MANIFEST
from da_core.study.store.results import Results
from da_core.support.findings import Finding, warning
from da_core.support.storage import content_key
from da_core.support.text import counted


def _signature(ensemble: Ensemble) -> str:
    return content_key([asdict(ensemble.blend), [(m.key, m.finished) for m in ensemble.members]])


def next_attempt(results: Results) -> int:
    """Audits are counted for the target under any setup, so that trying again is paid for."""
    return int(results.folder.manifest().get("audits", {}).get(results.target.name, 0)) + 1


def freeze(results: Results, ensemble: Ensemble, goal: float) -> None:
    task, attempt = results.task, next_attempt(results)
    order = np.argsort(-ensemble.confidences, kind="stable")
    allowed = allowed_errors(goal, int((~results.split.shown).sum()))
    design = plan_audit(ensemble.confidences[order], allowed, risk_of(attempt))
    predictions = np.array(task.classes)[ensemble.predicted[order]]
    # The same predictions get the same draw, so a run can be repeated but not rerolled.
    seed = int(content_key([results.setup.seed, attempt, order.tolist(), predictions.tolist()]), 16)
    frozen = Frozen(
        positions=task.positions[task.unlabelled_rows][order],
        predictions=predictions,
        confidences=ensemble.confidences[order],
        is_drawn=np.random.default_rng(seed).random(len(order)) < design.chance,
        most_caught=design.most_caught,
        most_missed=allowed,
        risk=risk_of(attempt),
        goal=goal,
        attempt=attempt,
        signature=_signature(ensemble),
    )
    with results.folder.editing(results.folder.path / MANIFEST) as manifest:
        manifest.setdefault("audits", {})[results.target.name] = attempt
    write_frozen(results.path, frozen)


@dataclass(frozen=True, eq=False)
class Guarantee:
    """For `ensemble`'s predictions, over the target rows that came without a label."""

    _results: Results
    ensemble: Ensemble | None

    @property
    def rows(self) -> int:
        return int((~self._results.split.shown).sum())

    @property
    def labelled(self) -> int:
        return len(self._results.added_labels)

    @cached_property
    def _stored(self) -> Frozen | None:
        return read_frozen(self._results.path)

    @cached_property
    def is_void(self) -> bool:
        """Whether there was an audit, and the predictions are no longer those that it checked."""
        frozen, ensemble, task = self._stored, self.ensemble, self._results.task
        if frozen is None or ensemble is None:
            return frozen is not None
        if frozen.signature == _signature(ensemble):
            return False
        audited = dict(zip(frozen.positions.tolist(), frozen.predictions.tolist(), strict=True))
        now = zip(task.positions[task.unlabelled_rows].tolist(), ensemble.predicted, strict=True)
        return any(audited.get(position, task.classes[c]) != task.classes[c] for position, c in now)

    @property
    def frozen(self) -> Frozen | None:
        """The audited predictions, while they hold."""
        return None if self.is_void else self._stored

    @cached_property
    def audit(self) -> Audit | None:
        if (frozen := self.frozen) is None:
            return None
        given = self._results.added_labels
        answers = np.array(
            [given.get(i, "") for i in self._results.target.ids[frozen.positions].tolist()]
        )
        return Audit(
            frozen.most_caught,
            frozen.most_missed,
            frozen.is_drawn,
            answers != "",
            answers != frozen.predictions,
        )

    @property
    def unaudited(self) -> int:
        """Rows with neither a label nor an audited prediction, which count as wrong."""
        return (
            self.rows
            - self.labelled
            - (0 if self.audit is None else int((~self.audit.is_answered).sum()))
        )

    @property
    def most_errors(self) -> int:
        return self.unaudited + (0 if self.audit is None else self.audit.most_errors)

    @property
    def lower_bound(self) -> float:
        return (self.rows - self.most_errors) / self.rows

    @property
    def expected(self) -> float | None:
        """The share that should be right, by the ensemble's own confidence."""
        return (
            None
            if self.ensemble is None
            else float(self.labelled + self.ensemble.confidences.sum()) / self.rows
        )

    def meets(self, goal: float) -> bool:
        return self.most_errors <= allowed_errors(goal, self.rows)

    @property
    def claim(self) -> str:
        # Rounded down, so that the words never promise more than the figure.
        share = f"{np.floor(1000 * self.lower_bound + 1e-6) / 10:g}%"
        of = f"of the {counted(self.rows, 'row')} that came without a label"
        if self.audit is None:
            return (
                f"Without an audit, only your own {counted(self.labelled, 'label')} can be "
                f"vouched for: {share} {of}."
            )
        if not self.lower_bound:
            return "Nothing is guaranteed yet: the rows of the audit are still to be answered."
        return (
            f"With {1 - RISK:.0%} confidence, at least {share} {of} are right in the finished "
            "file. This assumes that your own answers are right."
        )

    @property
    def details(self) -> str:
        if (audit := self.audit) is None or (frozen := self.frozen) is None:
            return ""
        answered = audit.is_drawn & audit.is_answered
        return (
            f"Audit {frozen.attempt} drew {audit.is_drawn.sum():,} of "
            f"{counted(len(audit.is_drawn), 'frozen prediction')} at random. Of those, "
            f"{answered.sum():,} are answered and {(answered & audit.is_wrong).sum():,} were "
            "wrong; any others count as wrong. In all you labelled "
            f"{counted(self.labelled, 'row')}, and at most {counted(self.most_errors, 'error')} "
            "remain."
        )

    @property
    def findings(self) -> list[Finding]:
        text = (
            "The guarantee is void: these predictions are not the ones that were audited. Go back "
            "to that ensemble if you can, or let the review audit again. Your labels are kept."
        )
        return [warning("void-guarantee", text)] if self.is_void else []
