"""A study's review: what the pure loop says next, and the steps that write to the log."""

import time
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from da_core.ensemble.combine import Ensemble
from da_core.ensemble.labelling import MOST_ROWS, rank_rows
from da_core.evaluation.metrics import paired_test
from da_core.methods.catalog import OWN
from da_core.methods.member import labels_in_file_order
from da_core.review.claims import Guarantee, best_guarantee, progress, proved_guarantees
from da_core.review.loop import Forecast, Review, Turn
from da_core.review.people import Agreement, agreement, share_for, to_ask_again
from da_core.review.records import (
    AGAIN,
    AUDIT,
    CHECK,
    HANDED,
    LABEL,
    LIKELY,
    PICKED,
    RANDOM,
    SKIP,
    TEACH,
    UNDO,
    Aim,
    Answer,
    Entry,
    Question,
)
from da_core.review.search import Search
from da_core.review.shares import Share
from da_core.study.reviewing import finished
from da_core.study.reviewing.aims import changed_aim
from da_core.study.reviewing.counting import shares_of
from da_core.study.reviewing.labels import Labels, Response
from da_core.study.reviewing.placing import Place
from da_core.study.reviewing.ranking import likelihoods
from da_core.study.store import log
from da_core.study.store.results import Results
from da_core.support.errors import InputError
from da_core.support.findings import Finding, note, warning
from da_core.support.text import counted, listed

REASONS = {
    RANDOM: "Drawn at random, to teach the models and narrow the estimate.",
    TEACH: "The models are in doubt here, and about many rows that are alike.",
    AUDIT: "Drawn for the audit. The prediction is hidden, so that it cannot sway you.",
    CHECK: "Among the least sure rows, which the audit cannot vouch for.",
    PICKED: "A row that you asked to label.",
    LIKELY: "Among the likeliest to be of the class that you are looking for.",
    AGAIN: "Someone else has answered it. Their answer is hidden, so that it cannot sway you.",
}

# A ranking takes a second, and is asked for on every click until its first row is answered.
_rankings: weakref.WeakKeyDictionary[Ensemble, dict[int, np.ndarray]] = weakref.WeakKeyDictionary()


@dataclass(frozen=True)
class Questions:
    """A `Turn` of the review, with its rows by id. A person may also be 'waiting' for others."""

    status: str
    ids: Sequence[str] = ()
    step: str = ""

    @property
    def reason(self) -> str:
        if (self.status, self.step) == ("spent", CHECK):
            return "Only rows that you skipped, or whose ids repeat, could still meet the goal."
        if self.status == "waiting":
            return (
                "Other people hold all the rows of this step. More follow once they have answered."
            )
        return REASONS.get(self.step, "")

    @property
    def hides_prediction(self) -> bool:
        return self.step in (RANDOM, AUDIT, LIKELY, AGAIN)


def _most_useful(results: Results, ensemble: Ensemble, count: int) -> np.ndarray:
    if count not in (known := _rankings.setdefault(ensemble, {})):
        task = results.task_in()
        ranked = rank_rows(task, ensemble.probabilities, min(MOST_ROWS, count))
        known[count] = task.positions[task.unlabelled_rows][ranked]
    return known[count]


def _forecast(results: Results, ensemble: Ensemble) -> Forecast:
    task, failed = results.task, results.state().failures
    labels, is_unseen = labels_in_file_order(task), np.zeros(len(results.target), bool)
    for member in ensemble.members:
        if member.family != OWN and member.has_model and member.key not in failed:
            is_unseen |= member.trained.seen != labels
    forecast = Forecast(
        task.positions[task.unlabelled_rows],
        np.array(task.classes)[ensemble.predicted],
        ensemble.confidences,
        is_unseen,
        partial(_most_useful, results, ensemble),
    )
    if ensemble.estimate is None:
        return forecast
    scored, right = task.positions[task.scored_rows], ensemble.estimate.right
    return replace(forecast, right=scored[right], wrong=scored[~right])


@dataclass(frozen=True)
class Reviewing:
    """The review of one setup's target. `_is_training` tells whether a job is running.

    Its properties and `questions` only read. Ids are those of this setup's data, so an answer
    reaches the row that was shown, whatever has been loaded since.
    """

    _first: Results
    _is_training: Callable[[], bool]
    # The person who is asked and who answers, if several take part.
    by: str = ""

    @property
    def _results(self) -> Results:
        return self._first.latest()

    @property
    def _review(self) -> Review:
        results = self._results
        ensemble, can_ask = results.combine(results.blend()), np.zeros(len(results.target), bool)
        can_ask[list(results.target.position_of.values())] = True
        forecast = None if ensemble is None else _forecast(results, ensemble)
        return Review(
            results.ledger,
            forecast,
            can_ask,
            results.setup.seed,
            self._is_training(),
            results.task.can_be_learned,
            partial(likelihoods, results, results.ledger.aim.find),
            partial(shares_of, results),
        )

    def _ids(self, rows: Any) -> list[str]:
        return list(self._first.target.ids[np.asarray(rows, int)].tolist())

    def _append(self, *entries: Entry) -> None:
        log.append(self._first.folder, list(map(self._first.version.line, entries)))

    @property
    def aim(self) -> Aim:
        return self._results.ledger.aim

    @property
    def answered(self) -> int:
        """How much of a budget is spent."""
        return len(self._results.ledger.answered)

    @property
    def skipped(self) -> list[str]:
        """The ids of the rows that were skipped, and still have no label."""
        return self._ids(self._results.ledger.skipped())

    @property
    def can_undo(self) -> bool:
        return self._results.ledger.last_answered(self.by) is not None

    @property
    def guarantee(self) -> Guarantee:
        """The best that stands, of the kind that is aimed at."""
        return best_guarantee(self._results.ledger, self.aim.find)

    @property
    def proved(self) -> list[Guarantee]:
        """The best of each kind that an audit has proved."""
        return proved_guarantees(self._results.ledger)

    @property
    def can_finish(self) -> bool:
        """Whether the finished file can be had without a model."""
        return not len(finished.standing(self._results).unaudited)

    @property
    def shares(self) -> list[Share] | None:
        return shares_of(self._results)

    @property
    def search(self) -> Search | None:
        """While the aim is to find a class."""
        aim = self.aim
        return Search(self._results.ledger, aim.find, aim.goal) if aim.find and aim.goal else None

    @property
    def agreement(self) -> Agreement:
        return agreement(self._results.ledger)

    @property
    def history(self) -> list[tuple[int, float, float]]:
        """Along the way: the labels so far, the share guaranteed and the share expected."""
        return progress(self._results.ledger)

    @property
    def findings(self) -> list[Finding]:
        """About the sample, the claim, and what the skipped rows cost."""
        findings = [*self._results.sample.findings, *self.guarantee.findings]
        findings += self.search.findings if self.search else []
        if skipped := self.skipped:
            text = f"You skipped {counted(len(skipped), 'row')} (id {listed(skipped, 3)})."
            if spared := self.aim.goal and self._review.cost_of_skips(self.aim.goal):
                text += (
                    " The audit counts those that it drew as wrong, which costs about "
                    f"{counted(spared, 'more answer')}."
                )
            text += " You can still answer them: ⟦list_skipped⟧."
            findings.append((warning if spared else note)("skipped", text))
        return findings

    def expected_work(self, goal: float | None = None) -> int | None:
        """About how many more answers `goal` takes, or else the aim. None while nothing tells."""
        if goal is None and (margin := self.aim.margin):
            return self._review.work_for_margin(margin)
        goal = goal or self.aim.goal
        return None if goal is None else self._review.expected_work(goal)

    def needs_new_audit(self, goal: float) -> bool:
        """Whether `goal` is best reached by an audit after those that there have been."""
        review = self._review
        is_open = bool(review.audits) and not review.guarantee.meets(goal)
        return is_open and review.audit_to_continue(goal) is None

    def _own_turn(self, review: Review, count: int | None) -> Turn:
        turn = review.next_turn()
        if turn.status == "training":
            turn = Turn(turn.status, TEACH, review.meanwhile())
        if turn.status == "asking" and len(again := to_ask_again(review.ledger, self.by)):
            return Turn("asking", AGAIN, again[review.can_ask[again]][:count])
        rows = share_for(review.ledger, turn.rows, self.by, count)
        is_waiting = turn.status == "asking" and not len(rows)
        return replace(turn, rows=rows, status="waiting" if is_waiting else turn.status)

    def questions(self, count: int | None = None) -> Questions:
        """What comes next, up to `count` rows. While models train, it has rows to go on with."""
        turn = self._own_turn(self._review, count)
        return Questions(turn.status, self._ids(turn.rows), turn.step)

    def comparison(self) -> str:
        """The estimate before the teaching and now, on the same rows."""
        review = self._review
        first = [q for q in review.ledger.questions.values() if len(q.was_right) + len(q.was_wrong)]
        if review.forecast is None or not first or not review.ledger.answered & {*first[0].rows}:
            return ""
        forecast, question = review.forecast, first[0]
        rows = np.intersect1d(
            [*question.was_right, *question.was_wrong], [*forecast.right, *forecast.wrong]
        )
        if not len(rows):
            return ""
        then, now = np.isin(rows, question.was_right), np.isin(rows, forecast.right)
        text = (
            f"On the same {counted(len(rows), 'held-out row')}, {then.sum():,} were right before "
            f"the teaching and {now.sum():,} are now."
        )
        if then.sum() == now.sum():
            return text
        is_real = paired_test(now, then)[2] < 0.05
        return text + (" That is a real change." if is_real else " So small a change is noise.")

    def set_aim(self, **changes: Any) -> None:
        """Change fields of the aim, as `changed_aim` does."""
        with self._first.folder.locked():
            if (aim := changed_aim(self.aim, changes, self._results.task.classes)) != self.aim:
                self._append(aim)

    def _hand(self, rows: np.ndarray) -> None:
        holders = self._results.ledger.handed
        if self.by and (new := [row for row in rows.tolist() if holders.get(row) != self.by]):
            self._append(Question(HANDED, new, by=self.by))

    def hand_out(self, count: int | None = None) -> Questions:
        """Log the next question, and who has `count` of its rows, until they are answered."""
        with self._first.folder.locked():
            if self.aim.find:  # there is no ensemble to choose first
                self.start_audit()
            if (turn := self._own_turn(self._review, count)).question is not None:
                self._append(turn.question)
            if turn.step != AGAIN:
                self._hand(turn.rows)
            self._first.spaces.store()  # so that the next command need not count n-grams again
            return self.questions(count)

    def take_over(self) -> None:
        """Take the rows of this step that other people hold."""
        with self._first.folder.locked():
            self._hand(self._review.next_turn().rows)

    def start_audit(self) -> None:
        """Freeze the predictions and draw from them, if that comes next."""
        with self._first.folder.locked():
            results, review = self._results, self._review
            if review.next_turn().status != "audit":
                return
            audit, task = review.new_audit(), results.task
            if not audit.find and (ensemble := results.combine(results.blend())) is not None:
                unfamiliar = np.zeros(len(results.target))
                unfamiliar[task.positions[task.unlabelled_rows]] = results.unfamiliar(ensemble)
                signature = finished.signature(ensemble)
                audit = replace(audit, signature=signature, unfamiliar=unfamiliar[audit.rows])
            self._append(audit)

    def ask_about(self, ids: Sequence[str]) -> None:
        """Put the rows with these `ids` before all others."""
        if ids:
            self._append(Question(PICKED, [self._first.target.position_of[i] for i in ids]))

    def respond(self, responses: Sequence[Response]) -> None:
        """Log what `Labels.read` found."""
        labels = Labels(self._first)
        with self._first.folder.locked():
            rows, review = {labels.row_of(each.place) for each in responses}, self._review
            # A page shows a question without logging it, since looking changes nothing.
            if not rows <= review.ledger.asked.keys():
                question = review.next_turn().question
                if question is not None and rows <= {*map(int, question.rows)}:
                    self._append(question)
            like = Answer(LABEL, (), by=self.by)
            if (forecast := review.forecast) is not None:
                is_left = ~np.isin(
                    forecast.rows, [labels.row_of(r.place) for r in responses if r.label]
                )
                doubt = float((1 - forecast.confidences[is_left]).sum())
                like = replace(like, expected=round(1 - doubt / review.ledger.to_label, 4))
            log.append(self._first.folder, labels.lines(responses, like))

    def answer(
        self, sheets: Any, new_classes: Sequence[str] = (), asks_first: bool = False
    ) -> list[Finding]:
        """Take in a mapping, a table or a file, or a list of them, as `Labels.read` does.

        Returns what had to be assumed.
        """
        responses, findings = Labels(self._first).read(sheets, new_classes, True, asks_first)
        self.respond(responses)
        return findings

    def mark(self, ids: Sequence[str], label: str | None) -> None:
        """Give the rows with these `ids` one class, or with None skip them.

        A row that was answered since this object was made is left alone: the page that asks
        about it may not have heard of an answer in another tab.
        """
        first, kind = self._first, SKIP if label is None else LABEL
        with first.folder.locked():
            marks, seen = self._results.ledger.marks, len(first.ledger.entries)
            rows = {row_id: first.target.position_of[row_id] for row_id in ids}
            self.respond(
                [
                    Response(Place(first.version, row), row_id, kind, label or "")
                    for row_id, row in rows.items()
                    if row not in marks or marks[row][-1].turn < seen
                ]
            )

    def undo(self) -> None:
        """Take back the last label or skip that was given in the review, and ask again."""
        with self._first.folder.locked():
            if (row := self._results.ledger.last_answered(self.by)) is None:
                raise InputError("There is no answer to undo.")
            self._append(Answer(UNDO, [row], by=self.by, time=time.time()))
