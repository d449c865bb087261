"""The loop from predictions to a finished file: what to ask next, and why."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from da_core.ensemble.combine import Ensemble
from da_core.ensemble.labelling import MOST_ROWS, rank_rows
from da_core.evaluation.metrics import paired_test
from da_core.methods.catalog import OWN
from da_core.review.bound import risk_of
from da_core.review.planning import Design, allowed_errors, plan_audit
from da_core.study.guarantee import Guarantee, freeze, next_attempt
from da_core.study.labelling import Labels
from da_core.study.review_store import ReviewState, read_review, write_review
from da_core.study.store.label_log import PICKED, RANDOM
from da_core.study.store.results import Results, open_results
from da_core.support.errors import InputError
from da_core.support.text import counted

DEFAULT_GOAL = 0.95
TEACH, AUDIT, CHECK = "teach", "audit", "check"
REASONS = {
    RANDOM: "A random row: it teaches the models, and narrows the estimate.",
    TEACH: "The models are in doubt about this row, and about many like it.",
    AUDIT: "Drawn for the audit. The prediction is hidden, so that it cannot sway you.",
    CHECK: "One of the least sure rows, which the audit cannot vouch for.",
    PICKED: "A row that you asked to label.",
}
# Enough for an estimate, and for weighing the members.
_SCORED_ROWS, _MOST_RANDOM_SHARE = 30, 0.06
# Each round makes the user wait for retraining, which a handful of labels would not repay.
_MOST_ROUNDS, _LEAST_ROUND = 3, 10
# A round teaches with this part of the rows that would have to be checked anyway.
_ROUND_PART, _MOST_ROUND_SHARE = 0.35, 0.1


@dataclass(frozen=True)
class Questions:
    """`status` is 'asking', 'met', 'spent' (the budget) or 'training' (which must come first)."""

    status: str
    ids: Sequence[str] = ()
    step: str = ""

    @property
    def reason(self) -> str:
        return REASONS.get(self.step, "")

    @property
    def hides_prediction(self) -> bool:
        return self.step in (RANDOM, AUDIT)


class Review:
    """It follows the study as labels come. `is_training` tells whether a job is running."""

    def __init__(self, results: Results, is_training: Callable[[], bool]) -> None:
        self._first, self._is_training = results, is_training

    @property
    def _results(self) -> Results:
        return open_results(self._first.folder, self._first.id)

    @property
    def state(self) -> ReviewState:
        return read_review(self._first.path)

    @contextmanager
    def _editing(self) -> Iterator[ReviewState]:
        with self._first.folder.locked():
            state = self.state
            yield state
            if state != self.state:  # every write makes open pages run again
                write_review(self._first.path, state)

    @property
    def guarantee(self) -> Guarantee:
        results = self._results
        return Guarantee(results, results.combine(results.blend()))

    def aim(self, goal: float | None = None, budget: int | None = None) -> None:
        """Set the share that must be right, the most labels to give, or both."""
        if goal is not None and not 0 < goal <= 1:
            raise InputError(f"The goal (⟦goal⟧) is a share from 0 to 1, such as 0.95, not {goal}.")
        if budget is not None and budget < 1:
            raise InputError(f"The budget of labels (⟦budget⟧) must be 1 or more, not {budget}.")
        with self._editing() as state:
            state.goal, state.budget = goal, budget

    def _design(self, ensemble: Ensemble, goal: float) -> Design:
        allowed = allowed_errors(goal, self.guarantee.rows)
        return plan_audit(
            np.sort(ensemble.confidences)[::-1], allowed, risk_of(next_attempt(self._results))
        )

    def expected_work(self, goal: float) -> int | None:
        """About how many more answers the goal takes, before any gain from teaching."""
        guarantee, skipped = self.guarantee, self.state.skipped
        if guarantee.ensemble is None or guarantee.meets(goal):
            return None if guarantee.ensemble is None else 0
        if guarantee.frozen is not None and goal <= guarantee.frozen.goal:
            step, ids = self._after_freezing(guarantee, goal, skipped)
            if step == CHECK:
                return len(ids)
            planned = plan_audit(
                guarantee.frozen.confidences,
                allowed_errors(goal, guarantee.rows),
                guarantee.frozen.risk,
            )
            answered = len(guarantee.frozen.positions) - (guarantee.rows - guarantee.labelled)
            return max(len(ids), round(planned.work) - answered)
        audited = round(self._design(guarantee.ensemble, goal).work)
        return min(
            audited + self._random_rows_wanted(guarantee), guarantee.rows - guarantee.labelled
        )

    def _random_rows_wanted(self, guarantee: Guarantee) -> int:
        most = max(_LEAST_ROUND, int(_MOST_RANDOM_SHARE * guarantee.rows))
        return max(0, min(_SCORED_ROWS, most) - len(self._results.task.folds))

    def _open_rows(self, state: ReviewState) -> np.ndarray:
        """A mask of the unlabelled rows that can be asked about."""
        task = self._results.task
        known = self._results.target.position_of
        skipped = set(state.skipped)
        return np.array(
            [i in known and i not in skipped for i in task.ids[task.unlabelled_rows].tolist()], bool
        )

    def _teaching_rows(self, state: ReviewState, ensemble: Ensemble, count: int) -> list[str]:
        task, is_open = self._results.task_in(), self._open_rows(state)
        ranked = rank_rows(
            task, ensemble.probabilities, min(MOST_ROWS, count + int((~is_open).sum()))
        )
        return list(task.ids[task.unlabelled_rows][ranked[is_open[ranked]][:count]].tolist())

    def _after_freezing(
        self, guarantee: Guarantee, goal: float, skipped: list[str]
    ) -> tuple[str, list[str]]:
        audit, frozen, task = guarantee.audit, guarantee.frozen, self._results.task
        assert audit is not None and frozen is not None
        ids = self._results.target.ids[frozen.positions]
        is_skipped = np.isin(ids, skipped)
        if (is_asked := audit.is_drawn & ~audit.is_answered & ~is_skipped).any():
            return AUDIT, ids[is_asked].tolist()
        cleared = np.setdiff1d(task.ids[task.unlabelled_rows], ids).tolist()
        least_sure = audit.rows_to_check(allowed_errors(goal, guarantee.rows), is_skipped)
        return CHECK, cleared + ids[least_sure].tolist()

    def _next_step(self, state: ReviewState, guarantee: Guarantee) -> tuple[str, list[str]] | None:
        """None if training must come first."""
        results, ensemble, goal = self._results, guarantee.ensemble, state.goal
        if goal is not None and guarantee.frozen is not None and goal <= guarantee.frozen.goal:
            return self._after_freezing(guarantee, goal, state.skipped)
        task, is_open = results.task, self._open_rows(state)
        if (wanted := self._random_rows_wanted(guarantee)) and is_open.any():
            random = np.random.default_rng(
                [results.setup.seed, guarantee.labelled, len(state.skipped)]
            )
            shuffled = random.permutation(task.ids[task.unlabelled_rows][is_open])
            return RANDOM, shuffled[:wanted].tolist()
        if ensemble is None or self._is_training() or self._awaits_training(state, ensemble):
            return None
        if not state.before and ensemble.estimate is not None:
            scored = task.ids[task.scored_rows].tolist()
            state.before = dict(zip(scored, ensemble.estimate.right.tolist(), strict=True))
        if goal is None:
            size, is_teaching = max(_LEAST_ROUND, (state.budget or 0) // _MOST_ROUNDS), True
        else:
            to_check = self._design(ensemble, goal).checked
            size = int(min(_ROUND_PART * to_check, _MOST_ROUND_SHARE * guarantee.rows))
            is_teaching = size >= _LEAST_ROUND and state.rounds < _MOST_ROUNDS
        if is_teaching and (ids := self._teaching_rows(state, ensemble, size)):
            state.rounds += 1
            return TEACH, ids
        if goal is None:
            return TEACH, []
        freeze(results, ensemble, goal)
        return self._after_freezing(self.guarantee, goal, state.skipped)

    def _awaits_training(self, state: ReviewState, ensemble: Ensemble) -> bool:
        failed = self._results.state().failures
        return any(
            m.out_of_date and m.finished < state.retrain_after and m.key not in failed
            for m in ensemble.members
            if m.family != OWN
        )

    def questions(self) -> Questions:
        """The open rows of the step in progress, or else of the next one."""
        state, guarantee, given = self.state, self.guarantee, self._results.added_labels
        room = None if state.budget is None else max(0, state.budget - len(state.answered))
        # An audit's rows follow from the audit itself, which may have been voided meanwhile.
        is_listed = state.step not in (AUDIT, CHECK)
        waiting = [
            i for i in state.asked if is_listed and i not in given and i not in state.skipped
        ]
        if state.step != PICKED or not waiting:
            if guarantee.meets(1 if state.goal is None else state.goal):
                return Questions("met")
            if room == 0 or (state.goal, state.budget) == (None, None):
                return Questions("spent")
        if not waiting:
            with self._editing() as state:
                if state.asked and is_listed:
                    state.asked, state.retrain_after = [], time.time()
                if (step := self._next_step(state, guarantee)) is None:
                    return Questions("training")
                state.step = step[0]
                waiting = [i for i in step[1] if i in self._results.target.position_of]
                state.asked = waiting if state.step in (RANDOM, TEACH) else []
            if not waiting and state.goal is not None:
                raise InputError(
                    f"'{self._results.target.name}' repeats ids, so those rows cannot be "
                    "labelled. Make the ids unique."
                )
        return Questions("asking" if waiting else "spent", waiting[: room or None], state.step)

    def meanwhile(self) -> Questions:
        """While the models train: the least sure rows, which would most likely be asked anyway."""
        if (ensemble := self.guarantee.ensemble) is None:
            return Questions("training")
        task, order = ensemble.task, np.argsort(ensemble.confidences, kind="stable")
        order = order[self._open_rows(self.state)[order]][:_LEAST_ROUND]
        return Questions("training", task.ids[task.unlabelled_rows][order].tolist(), TEACH)

    def ask_about(self, ids: Sequence[str]) -> None:
        """Put these rows before all others."""
        with self._editing() as state:
            state.asked, state.step = list(ids), PICKED

    def answer(self, labels: Any, new_classes: Sequence[str] = ()) -> None:
        """Take labels by id, from a mapping, a table or a file. A row left blank is skipped."""
        results = self._results
        given, blank = Labels(results).checked(labels, new_classes)
        with self._editing() as state:
            for row_ids, how in self._by_choice(state, list(given)):
                Labels(results).write({i: given[i] for i in row_ids}, how)
            state.answered = list(dict.fromkeys([*state.answered, *given]))
            state.skipped = [i for i in dict.fromkeys([*state.skipped, *blank]) if i not in given]
            if (guarantee := self.guarantee).expected is not None and given:
                state.history.append(
                    [guarantee.labelled, guarantee.lower_bound, guarantee.expected]
                )

    def _by_choice(self, state: ReviewState, ids: list[str]) -> list[tuple[list[str], str]]:
        frozen, asked = self.guarantee.frozen, dict.fromkeys(state.asked, state.step)
        if frozen is not None and state.step in (AUDIT, CHECK):
            all_ids = self._results.target.ids[frozen.positions].tolist()
            asked = dict(
                zip(all_ids, np.where(frozen.is_drawn, AUDIT, CHECK).tolist(), strict=True)
            )
        hows = [asked.get(i, PICKED) for i in ids]
        return [
            ([i for i, own in zip(ids, hows, strict=True) if own == how], how)
            for how in dict.fromkeys(hows)
        ]

    def skip(self, ids: Sequence[str]) -> None:
        with self._editing() as state:
            state.skipped = list(dict.fromkeys([*state.skipped, *ids]))

    def undo(self) -> None:
        """Clear the last answer given here, and ask about its row again."""
        with self._editing() as state:
            standing = [i for i in state.answered if i in self._results.added_labels]
            if not standing:
                raise InputError("There is no answer to undo.")
            how = self._results.answers.used[standing[-1]].batch.how
            Labels(self._results).remove(standing[-1:])
            state.answered, state.history = standing[:-1], state.history[:-1]
            if how not in (AUDIT, CHECK) and standing[-1] not in state.asked:
                state.asked, state.step = standing[-1:], how

    def comparison(self) -> str:
        """The estimate before the teaching and now, on the same rows."""
        ensemble, before = self.guarantee.ensemble, self.state.before
        if ensemble is None or ensemble.estimate is None or not self.state.retrain_after:
            return ""
        ids = ensemble.task.ids[ensemble.task.scored_rows].tolist()
        pairs = [
            (before[i], right)
            for i, right in zip(ids, ensemble.estimate.right, strict=True)
            if i in before
        ]
        if not pairs:
            return ""
        then, now = np.array(pairs).T
        text = (
            f"On the same {counted(len(pairs), 'held-out row')}, {then.sum():,} were right before "
            f"the teaching and {now.sum():,} are now."
        )
        if then.sum() == now.sum():
            return text
        return text + (
            " That is a real change."
            if paired_test(now, then)[2] < 0.05
            else " So small a change is noise."
        )
