"""A target's groups, and the answer that they give in a few sentences."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from da_core.explain import searches
from da_core.explain.breakdown import breakdown
from da_core.explain.group import Evidence, Group
from da_core.explain.naming import Vocabulary
from da_core.explain.overview import Shift
from da_core.methods.numerics.neighbours import nearest
from da_core.support.text import counted, listed, percent_range, rough_percent
from da_core.support.thinning import at_most
from da_core.task.preprocessing import fit_scaling, resolve_steps

_ORDER = ("new", "changed", "weak", "grown", "shrunk")
# Fewer random labels rarely show a changed or weak group.
_ENOUGH_LABELS, _FEW_ROWS, _SEARCHED_SOURCE_ROWS = 200, 20, 6_000


def _cost(group: Group) -> str:
    """The end of a sentence about `group`, or ''."""
    if (inside := group.accuracy) is None or (outside := group.elsewhere) is None:
        return ""
    who = "the model" if group.draft is None else f"'{group.draft}'"
    text = (
        f"{who} is about {inside.value:.0%} right there ({percent_range(inside.interval)}) "
        f"and {outside.value:.0%} elsewhere"
    )
    points = round(100 * group.target_share * (outside.value - inside.value))
    # A group that was picked for its errors looks worse than it is.
    about = "up to about" if group.kind in ("changed", "weak") else "about"
    return text + (f", which costs {about} {counted(points, 'point')}" if points > 0 else "")


def _is_clearly_worse(group: Group) -> bool:
    inside, outside = group.accuracy, group.elsewhere
    return bool(inside and outside and inside.interval[1] < outside.interval[0])


class Explanation:
    """Each part is worked out when it is first asked for."""

    def __init__(self, shift: Shift, evidence: Evidence) -> None:
        self._shift, self._evidence, self._task = shift, evidence, evidence.task
        self._groups: list[Group] | None = None
        self._searching = threading.Lock()

    @cached_property
    def _words(self) -> Vocabulary:
        return Vocabulary(self._shift, self._evidence.classes)

    @property
    def groups(self) -> list[Group]:
        """The new, changed, weak, grown and shrunk ones, in that order."""
        with self._searching:
            if self._groups is None:
                changed = searches.changed(self._shift, self._words, self._evidence)
                found = [
                    *searches.by_shares(self._shift, self._words, self._evidence),
                    *changed,
                    *searches.weak(self._words, self._evidence, changed),
                ]
                self._groups = sorted(found, key=lambda group: _ORDER.index(group.kind))
            return self._groups

    def per(self, columns: Sequence[str]) -> list[Group]:
        """A group for each value of these columns, or of 'class'."""
        return breakdown(self._shift.dataset, self._evidence, columns)

    def selected(self, rows: np.ndarray, name: str = "", is_by_label: bool = False) -> Group:
        """The group of these rows of the task, named by what they share unless it has a `name`.

        Rows that were chosen with their labels in view say nothing of the others: no estimate.
        """
        mask = np.zeros(len(self._task.features), bool)
        mask[rows] = True
        evidence = self._evidence
        if is_by_label:
            evidence = replace(evidence, judged={}, shares_among=lambda _: None)
        return Group(name or self._words.name_of(mask), "selected", mask, evidence)

    def typical_rows(self, group: Group) -> np.ndarray:
        """Its target rows, or its others if it has none; the most typical first."""
        rows = group.target_rows if len(group.target_rows) else np.flatnonzero(group.mask)
        return self._shift.likeness.typical(rows)

    def nearest_sources(self, rows: np.ndarray) -> np.ndarray:
        """For each of these rows of the task, the sources' row that is most like it."""
        sources = at_most(np.arange(self._task.n_source_rows), _SEARCHED_SOURCE_ROWS)
        if not len(sources) or not len(rows):
            return sources[:0]
        both = self._task.features[np.concatenate([sources, rows])]
        steps = resolve_steps(self._task.preprocessing, both)
        points = fit_scaling(both, np.zeros(len(both), int), steps)[0]
        known, own = np.split(points, [len(sources)])
        return np.asarray(sources[nearest(own, known, 1)[0][:, 0]])

    def _of_kind(self, *kinds: str) -> list[Group]:
        return [group for group in self.groups if group.kind in kinds]

    def _new_classes(self) -> list[str]:
        task = self._task
        sources, target = (
            task.tally(np.bincount(labels, minlength=len(task.classes)))
            for labels in np.split(task.labels, [task.n_source_rows])
        )
        return [task.tallied[place] for place in np.flatnonzero((sources == 0) & (target > 0))]

    def _what_is_new(self) -> str:
        task, target = self._task, f"'{self._task.target}'"
        classes = listed(self._new_classes(), 3) if task.sources else ""
        if new := self._of_kind("new"):
            share = np.any([group.mask for group in new], axis=0)[task.target_rows].mean()
            known = "the sources" if task.sources else "its labelled rows"
            lead = f"{rough_percent(share).capitalize()} of {target} is unlike {known}"
            also = f"; and no source has the class {classes}" if classes else ""
            return f"{lead}: {listed((group.name for group in new), 2)}{also}."
        if classes:
            return f"{target} has the class {classes}, which no source has."
        if not task.sources:
            return f"{target} is the only domain, so there is no shift to measure."
        if min(map(len, self._words.sides)) < _FEW_ROWS:
            return "There are too few rows to look for groups that are new."
        lead = f"Nothing new was found in {target}"
        if self._shift.likeness.is_apart:
            lead = f"{target} differs from the sources as a whole"
            if words := self._words.words(np.arange(len(task.features)) >= task.n_source_rows):
                return f"{lead}, in words such as '{words}'."
        if moved := self._of_kind("grown") or self._of_kind("shrunk"):
            first = moved[0]
            before, now = map(rough_percent, (first.source_share or 0, first.target_share))
            return f"{lead}; '{first.name}' has {first.kind} from {before} of the rows to {now}."
        return f"{lead}."

    @cached_property
    def _costliest(self) -> Group | None:
        worse = filter(_is_clearly_worse, self._of_kind("new", "grown"))
        return next(iter([*self._of_kind("changed", "weak"), *worse]), None)

    def _what_it_costs(self) -> str:
        labels = len(self._task.drawn)
        if (group := self._costliest) is not None:
            where = f"'{group.name}' ({rough_percent(group.target_share)} of the rows)"
            if group.kind == "changed":
                lead = f"{where} gets other labels than in the sources ({group.differences[0]})"
                return "; ".join(filter(None, [lead, _cost(group)])) + "."
            return f"{where} is a weak spot: {_cost(group)}."
        if not labels:
            return "Whether labels have changed, and what that costs, needs answers to random rows."
        rough = ", though so few would show only a large one" if labels < _ENOUGH_LABELS else ""
        return f"The {counted(labels, 'random label')} show no changed or weak group{rough}."

    @property
    def to_label(self) -> Group | None:
        """The group whose labels would help most: a new one with hardly any, or the costliest."""
        waiting, labelled = self._task.unlabelled_rows, self._task.labelled_target_rows
        unknown = [group for group in self._of_kind("new") if group.mask[labelled].sum() < 3]
        groups = [*unknown, *filter(None, [self._costliest])]
        return next((group for group in groups if group.mask[waiting].any()), None)

    @cached_property
    def answer(self) -> list[str]:
        """At most three sentences: what is new, what changed and costs, and what to label next."""
        sentences = [self._what_is_new(), self._what_it_costs()]
        if (group := self.to_label) is not None:
            sentences.append(f"Next, label some rows of '{group.name}'.")
        elif len(self._task.drawn) < _ENOUGH_LABELS and len(self._task.unlabelled):
            sentences.append(f"Next, label {'more' if self._task.drawn else 'some'} random rows.")
        return sentences
