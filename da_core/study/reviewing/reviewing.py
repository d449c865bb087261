"""A study's review: what the pure loop says next, and the steps that write to the log."""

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
from da_core.review.aim import Aim
from da_core.review.claims import Guarantee, progress, proved_guarantees
from da_core.review.loop import SCORED_ROWS, Forecast, Review, Turn
from da_core.review.people import Agreement, agreement, holder, share_for, to_ask_again
from da_core.review.planning import Work
from da_core.review.recall import Recall
from da_core.review.records import (
    AGAIN,
    AUDIT,
    CHECK,
    CONFIRM,
    HANDED,
    LABEL,
    LIKELY,
    PICKED,
    RANDOM,
    SKIP,
    TEACH,
    Answer,
    Question,
)
from da_core.review.search import Search
from da_core.review.shares import Share
from da_core.study.reviewing import finished, undoing
from da_core.study.reviewing.aims import among
from da_core.study.reviewing.counting import shares_of
from da_core.study.reviewing.labels import Labels
from da_core.study.reviewing.placing import Place
from da_core.study.reviewing.ranking import likelihoods
from da_core.study.reviewing.reading import Reading, Response
from da_core.study.reviewing.second_look import second_opinion
from da_core.study.store.results import Results
from da_core.support.findings import Finding, note, warning
from da_core.support.text import counted, listed

REASONS = {
    RANDOM: "Drawn at random, to teach the models and narrow the estimate.",
    TEACH: "The models are in doubt here, and about many rows that are alike.",
    AUDIT: "Drawn at random for the audit.",
    CHECK: "Among the least sure rows, which the audit does not cover.",
    PICKED: "A row that you asked to label.",
    LIKELY: "Among the likeliest to be of the class that you are looking for.",
    CONFIRM: "Asked once more, to catch slips. Your earlier answer is hidden, and may be right.",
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
        if (self.status, self.step) == ("spent", CONFIRM):
            return "The goal cannot be proved, as too many answers changed when asked again."
        if self.status == "waiting":
            return (
                "Other people hold all the rows of this step. More follow once they have answered."
            )
        return REASONS.get(self.step, "")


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
        if (
            member.family != OWN
            and member.learns
            and member.key not in failed
            and results.spaces.has_columns_for(member.space)
        ):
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
    errors = int((~right & task.is_drawn).sum())
    return replace(forecast, right=scored[right], wrong=scored[~right], random_errors=errors)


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
            results.aim,
            forecast,
            can_ask,
            results.setup.seed,
            self._is_training(),
            results.task.can_be_learned or bool(results.task.drafts),
            partial(likelihoods, results),
            partial(shares_of, results),
            results.target.name,
            len(results.task.drawn),
            partial(second_opinion, results),
        )

    def _ids(self, rows: Any) -> list[str]:
        return list(self._first.target.ids[np.asarray(rows, int)].tolist())

    @property
    def aim(self) -> Aim:
        return self._results.aim

    @property
    def answered(self) -> int:
        """How much of a budget is spent."""
        return self._results.ledger.spent

    @property
    def skipped(self) -> list[str]:
        """The ids of the rows that were skipped, and still have no label."""
        return self._ids(self._results.ledger.skipped())

    @property
    def last_action(self) -> str:
        """What `undo` would take back, in a few words; or ''."""
        action = undoing.last_action(self._results, self.by)
        return undoing.describe(action) if action else ""

    def has_taken(self, action: str) -> bool:
        """Whether the log has the action with this id."""
        return action in self._results.log.actions

    @property
    def guarantee(self) -> Guarantee:
        """The best that stands, of the kind that is aimed at."""
        return self.aim.guarantee(self._results.ledger)

    @property
    def claim(self) -> str:
        """What can be said so far, of the kind that is aimed at."""
        return self.aim.claim(self._review)

    @property
    def is_met(self) -> bool:
        return self.aim.is_met(self._review)

    @property
    def proved(self) -> list[Guarantee]:
        """The best of each kind that an audit has proved."""
        return proved_guarantees(self._results.ledger)

    @property
    def can_finish(self) -> bool:
        """Whether the finished file can be had without a model."""
        return finished.needs_no_model(self._results)

    @property
    def shares(self) -> list[Share] | None:
        return shares_of(self._results)

    @property
    def search(self) -> Search | None:
        """While the aim is to find a class."""
        return self.aim.search(self._review) if isinstance(self.aim, Recall) else None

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
        review = self._review
        findings = [*self._results.sample.findings, *review.aim.findings(review)]
        if skipped := self.skipped:
            text = f"You skipped {counted(len(skipped), 'row')} (id {listed(skipped, 3)})."
            if spared := review.aim.cost_of_skips(review):
                text += (
                    " The audit counts those that it drew as wrong, which costs about "
                    f"{counted(spared, 'more answer')}."
                )
            text += " You can still answer them: ⟦list_skipped⟧."
            findings.append((warning if spared else note)("skipped", text))
        return findings

    def _aiming_at(self, aim: Aim | None) -> Review:
        return self._review if aim is None else replace(self._review, aim=aim)

    def expected_work(self, aim: Aim | None = None) -> Work | None:
        """How many more answers `aim` takes, or else today's. None while nothing tells."""
        review = self._aiming_at(aim)
        return review.aim.expected_work(review)

    def needs_new_audit(self, aim: Aim) -> bool:
        """Whether `aim` is best reached by an audit after those that there have been."""
        return aim.needs_new_audit(self._aiming_at(aim))

    def _own_turn(self, review: Review, count: int | None) -> Turn:
        turn = review.next_turn()
        if len(undone := review.askable(review.ledger.undone.get(self.by, ()))):
            step = review.ledger.asked.get(int(undone[0]), PICKED)
            is_same_step = (turn.status, turn.step, turn.question) == ("asking", step, None)
            rest = share_for(review.ledger, turn.rows, self.by, count) if is_same_step else undone
            return Turn("asking", step, np.append(undone, rest[~np.isin(rest, undone)])[:count])
        if turn.status == "training":
            turn = Turn(turn.status, TEACH, review.aim.meanwhile(review))
        if turn.status == "asking" and len(
            again := to_ask_again(review.ledger, self.by, review.aim.ask_twice)
        ):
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

    def set_aim(self, aim: Aim) -> None:
        """Work towards `aim` from now on."""
        with self._first.folder.locked():
            if (aim := among(aim, self._results.task.tallied)) != self.aim:
                self._first.record_entries(aim)

    def _hand(self, rows: np.ndarray) -> None:
        holders, name = self._results.ledger.handed, holder(self.by)
        if self.by and (new := [row for row in rows.tolist() if holders.get(row, "") != name]):
            self._first.record_entries(Question(HANDED, new, by=name))

    def hand_out(self, count: int | None = None) -> Questions:
        """Log the next question, and who has `count` of its rows, until they are answered."""
        with self._first.folder.locked():
            if not self.aim.audits_a_model:  # there is no ensemble to choose first
                self.start_audit()
            if (turn := self._own_turn(self._review, count)).question is not None:
                self._first.record_entries(turn.question)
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
            audit, task = review.aim.new_audit(review), results.task
            if (
                review.aim.audits_a_model
                and (ensemble := results.combine(results.blend())) is not None
            ):
                unfamiliar = np.zeros(len(results.target))
                unfamiliar[task.positions[task.unlabelled_rows]] = results.unfamiliar(ensemble)
                signature = finished.signature(ensemble)
                audit = replace(audit, signature=signature, unfamiliar=unfamiliar[audit.rows])
            self._first.record_entries(audit)

    def ask_about(self, ids: Sequence[str]) -> None:
        """Put the rows with these `ids` before all others."""
        if ids:
            self._first.record_entries(
                Question(PICKED, [self._first.target.position_of[i] for i in ids])
            )

    def ask_random_rows(self, count: int = SCORED_ROWS) -> None:
        """Draw `count` of them for the estimate, unless some are waiting for their answers."""
        with self._first.folder.locked():
            review = self._review
            turn = review.unfinished(RANDOM) or review.draw(count)
            if turn is not None and turn.question is not None:
                self._first.record_entries(turn.question)

    def respond(self, responses: Sequence[Response], action: str = "") -> None:
        """Log what `Labels.read` found."""
        labels = Labels(self._first)
        with self._first.folder.locked():
            rows, review = {labels.row_of(each.place) for each in responses}, self._review
            # A page shows a question without logging it, since looking changes nothing.
            if not rows <= review.ledger.asked.keys() - review.ledger.labels.keys():
                question = review.next_turn().question
                if question is not None and rows <= {*map(int, question.rows)}:
                    self._first.record_entries(question)
            like = Answer(LABEL, (), by=self.by, action=action)
            if (forecast := review.forecast) is not None:
                is_left = ~np.isin(
                    forecast.rows, [labels.row_of(r.place) for r in responses if r.label]
                )
                doubt = float((1 - forecast.confidences[is_left]).sum())
                like = replace(like, expected=round(1 - doubt / review.ledger.to_label, 4))
            self._first.write(labels.lines(responses, like))

    def answer(self, sheets: Any, new_classes: Sequence[str] = ()) -> Reading:
        """Take in a mapping, a table or a file, or a list of them, as `Labels.read` does."""
        reading = Labels(self._first).read(sheets, new_classes, True)
        self.respond(reading.responses)
        return reading

    def mark(self, ids: Sequence[str], label: str | None, action: str = "") -> None:
        """Give the rows with these `ids` one class, or with None skip them."""
        target, kind = self._first.target, SKIP if label is None else LABEL
        places = (int(target.stored.rows[target.position_of[row_id]]) for row_id in ids)
        responses = [
            Response(Place(self._first.target_id, row), row_id, kind, label or "")
            for row_id, row in zip(ids, places, strict=True)
        ]
        self.respond(responses, action)

    def undo(self, action: str = "") -> None:
        """Take back this person's last action, whole. Its rows are asked about again."""
        undoing.undo(self._first, self.by, action)
