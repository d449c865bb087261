"""The searches for each kind of group. They differ in their rows and their signal."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from da_core.explain.group import Evidence, Group, Judged, Kind
from da_core.explain.naming import Vocabulary
from da_core.explain.overview import Shift
from da_core.explain.rules import Condition, Found, Search, Signal, rows_of
from da_core.support.thinning import at_most

# Where there is none: of a changed group, of a draft's weak one, and of the model's.
_RISK, _DRAFT_RISK, _MODEL_RISK, _SHUFFLES = 0.03, 0.04, 0.015, 199
_SHARE_RISK, _SHARE_SHUFFLES = 0.02, 49
# The ratio of two shares that makes a group grown or shrunk, and the one that makes it new.
_GROWN, _NEW, _MOST_OF_IT = 1.5, 20, 0.6
_LEAST_SHARE, _LEAST_ROWS, _MOST_BY_SHARE = 0.02, 10, 5
_LEAST_LABELS, _MOST_LABELS, _MOST_BY_LABELS, _MOST_CLASSES = 40, 2_000, 3, 3
# Of the labelled rows, for a rule; and the least difference that is worth a name.
_LABELLED_SHARES, _LEAST_GAP = (0.06, 0.6), 0.1
# Added to a probability's variance, so that no label of a sure row counts without limit.
_FLOOR = 0.1
# The part of the noise in its training labels that a forest passes on.
_SOURCES_LUCK = 0.6
_SOURCE_ROWS, _TREES, _STRATA, _KEPT_CLASSES = 3_000, 60, 5, 80


def _surviving(
    conditions: Sequence[Condition],
    rows: np.ndarray,
    signals: Sequence[Signal],
    sizes: tuple[float, float],
    chance: tuple[float, int],
    most: int,
) -> Iterator[tuple[Found, np.ndarray, float]]:
    """Rules that beat chance, each among the rows that the earlier ones left.

    Each comes with its mask of the task, and the score that it had to beat.
    """
    is_left, bar = np.ones(len(rows), bool), None
    for _ in range(most):
        search = Search(conditions, rows[is_left], sizes[0], sizes[1] * is_left.sum())
        left = [
            own._replace(values=own.values[is_left], strata=own.strata[is_left]) for own in signals
        ]
        if (found := search.best(left)) is None:
            return
        if found.score <= (bar := bar or search.by_chance(left, *chance)):
            return
        yield found, (mask := rows_of(found.rule)), bar
        is_left &= ~mask[rows]


def _overlaps(group: Group, others: Sequence[Group]) -> bool:
    """Whether one of the others has most of its rows."""
    return any((group.mask & own.mask).sum() > 0.6 * group.mask.sum() for own in others)


def _kind_by_shares(group: Group) -> Kind | None:
    target, sources = group.target_share, group.source_share or 0.0
    if max(target, sources) < _LEAST_SHARE or max(target, sources) < _GROWN * min(target, sources):
        return None
    return "shrunk" if target < sources else "new" if target >= _NEW * sources else "grown"


def _moved_as_a_whole(conditions: Sequence[Condition], words: Vocabulary) -> list[Condition]:
    """For each column in which most of the target has what the sources lack, the best condition.

    One such rule would take nearly all rows, and hide the others.
    """
    best: dict[int, tuple[float, Condition]] = {}
    for own in conditions if min(map(len, words.sides)) >= _LEAST_LABELS else ():
        sources, target = (own.holds(rows).mean() for rows in words.sides)
        is_better = target - sources > best.get(id(own.values), (_MOST_OF_IT,))[0]
        if own.text and is_better and target >= _NEW * sources:
            best[id(own.values)] = target - sources, own
    return [own for _, own in sorted(best.values(), key=lambda pair: -pair[0])]


def by_shares(shift: Shift, words: Vocabulary, evidence: Evidence) -> list[Group]:
    """New, grown and shrunk groups, which need no label."""
    likeness = shift.likeness
    # In a table, rules say exactly what any other crowd would say roughly.
    crowds = [own for own in likeness.crowds if own.resembles_no_class or not words.is_table]
    groups = [Group(words.name_of(own.mask), "new", own.mask, evidence) for own in crowds]
    rows = np.concatenate(words.sides)
    rows = rows[~np.any([np.zeros(len(rows), bool), *(own.mask[rows] for own in crowds)], axis=0)]
    is_target = rows >= shift.task.n_source_rows
    if min(is_target.sum(), (~is_target).sum()) < _LEAST_ROWS:
        return groups
    signal, least = Signal(is_target.astype(float), 0 * rows), max(_LEAST_ROWS, len(rows) / 100)
    conditions, chance = words.conditions(*words.sides), (_SHARE_RISK, _SHARE_SHUFFLES)
    if likeness.is_apart:  # every cluster would have grown or shrunk, by its style alone
        conditions = [own for own in conditions if own.text]
    moved = _moved_as_a_whole(conditions, words)
    columns = [own.text.partition(own.test)[0] for own in moved]
    conditions = [own for own in conditions if not own.text.startswith(tuple(columns))]
    whole = [Group(own.text, "new", own.holds(), evidence) for own in moved[:_MOST_BY_LABELS]]
    for found, mask, _ in _surviving(
        conditions, rows, [signal], (least, 0.5), chance, _MOST_BY_SHARE
    ):
        group = Group("", "value", mask, evidence)
        if (kind := _kind_by_shares(group)) and not _overlaps(group, groups):
            # Whether rows that are merely alike are new is for the crowds to say.
            kind = "grown" if kind == "new" and not all(c.text for c in found.rule) else kind
            groups.append(replace(group, name=words.name_of_rule(found.rule), kind=kind))
    return [*whole, *groups]


def _strata(values: np.ndarray) -> np.ndarray:
    """Rows of like values, in equal parts."""
    return np.asarray(pd.Series(values).rank(method="min") * _STRATA // (len(values) + 1), int)


def _by_labels(
    words: Vocabulary, rows: np.ndarray, signals: Sequence[Signal], risk: float
) -> Iterator[tuple[Found, np.ndarray, float]]:
    """With the z-score that the rule's intervals need in place of the score to beat."""
    sizes = max(_LEAST_ROWS, _LABELLED_SHARES[0] * len(rows)), _LABELLED_SHARES[1]
    conditions, chance = words.conditions(words.sides[1]), (risk, _SHUFFLES)
    for found, mask, bar in _surviving(conditions, rows, signals, sizes, chance, _MOST_BY_LABELS):
        yield found, mask, float(np.sqrt(max(bar, 4)))


def _gap(values: np.ndarray, is_in: np.ndarray) -> float:
    return float(values[is_in].mean() - values[~is_in].mean()) if 0 < is_in.mean() < 1 else 0.0


def _one_of_each(rows: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Places among `rows`. Those that belong together count once."""
    places = np.arange(len(rows)) if groups is None else np.unique(groups, return_index=True)[1]
    return at_most(places, _MOST_LABELS)


def _by_the_sources(
    shift: Shift, words: Vocabulary, labels: np.ndarray, sources: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A forest's probabilities for its own `sources` rows, out of bag, and for other `rows`."""
    from sklearn.ensemble import RandomForestClassifier  # slow to import

    both = np.concatenate([sources, rows])
    blocks = [shift.column_features(both)] if words.has_readable_columns else []
    features = np.hstack(blocks if words.is_table else [*blocks, shift.likeness.points[both]])
    forest = RandomForestClassifier(
        _TREES, min_samples_leaf=3, max_samples=0.6, oob_score=True, random_state=0, n_jobs=-1
    ).fit(features[: len(sources)], labels[sources])
    scores = np.full((len(both), labels.max() + 1), 1e-3)
    scores[: len(sources), forest.classes_] += forest.oob_decision_function_
    scores[len(sources) :, forest.classes_] += forest.predict_proba(features[len(sources) :])
    return scores[: len(sources)], scores[len(sources) :]


def _surprises(scores: np.ndarray, labels: np.ndarray, classes: np.ndarray) -> list[Signal]:
    """How much more often than `scores` expect the likeliest class is wrong, and each class is so.

    Another mix of classes is no change of any group, so the scores are first moved to this mix.
    """
    truth = np.eye(scores.shape[1])[labels]
    for _ in range(20):
        scores = scores * (truth.mean(axis=0) + 1e-9) / scores.mean(axis=0)
        scores /= scores.sum(axis=1, keepdims=True)
    sure = scores.max(axis=1)
    misses = Signal(sure - (scores.argmax(axis=1) == labels), _strata(sure), False)
    # A label says the more, the surer the sources are of such a row.
    residuals = (truth - scores) / (scores * (1 - scores) + _FLOOR) * (0.125 + _FLOOR)
    return [misses, *(Signal(residuals[:, c], _strata(scores[:, c])) for c in classes)]


def changed(shift: Shift, words: Vocabulary, evidence: Evidence) -> list[Group]:
    """Where the random rows have other labels than such rows have in the sources."""
    task = shift.task
    rows = task.scored_rows[task.is_drawn]
    rows = rows[_one_of_each(rows, None if task.groups is None else task.groups[task.is_drawn])]
    sources = at_most(np.arange(task.n_source_rows), _SOURCE_ROWS)
    if min(len(rows), len(sources)) < _LEAST_LABELS:
        return []
    # The classes are numbered from the commonest on, and the rarest of very many count as one.
    counts = np.bincount(task.labels[rows], minlength=len(task.classes))
    ranked = np.argsort(-counts, kind="stable")
    labels = np.minimum(np.argsort(ranked)[task.labels], _KEPT_CLASSES)
    classes = np.arange(min(labels.max(), _MOST_CLASSES))
    own, expected = _by_the_sources(shift, words, labels, sources, rows)
    signals = _surprises(expected, labels[rows], classes)
    misfits, groups = _surprises(own, labels[sources], classes), list[Group]()
    for found, mask, z in _by_labels(words, rows, signals, _RISK):
        gap = _gap(signals[found.signal].values, mask[rows])
        # The forest's own misfit shows in the sources too.
        beyond = (gap - _gap(misfits[found.signal].values, mask[sources])) * np.sign(gap)
        how = "labels that go against the sources' pattern"
        if found.signal:
            how = f"{'more' if gap > 0 else 'fewer'} '{task.classes[ranked[found.signal - 1]]}'"
        name = words.name_of_rule(found.rule)
        group = Group(name, "changed", mask, evidence, z=z, differences=[how])
        # The shuffles allow for the luck of the target's labels, but not for that of the sources'.
        is_clear = found.score > z**2 * (1 + _SOURCES_LUCK * len(rows) / len(sources))
        is_known = is_clear and mask[sources].sum() >= _LEAST_ROWS
        if is_known and beyond >= max(_LEAST_GAP, 0.6 * abs(gap)) and not _overlaps(group, groups):
            groups.append(group)
    return groups


def _errors(judged: Judged, places: np.ndarray) -> Signal:
    """A model is only held to the errors that its own doubt does not already show."""
    wrong = pd.Series(~judged.outcome.right[places], dtype=float)
    sure = judged.outcome.probabilities[places].max(axis=1)
    strata = 0 * places if judged.is_draft else _strata(sure)
    return Signal((wrong - wrong.groupby(strata).transform("mean")).to_numpy(), strata, False)


def weak(words: Vocabulary, evidence: Evidence, known: list[Group]) -> list[Group]:
    """Where the model or a draft errs most. A `known` change explains the model's errors."""
    groups, drafts = [], sum(own.is_draft for own in evidence.judged.values())
    for name, judged in evidence.judged.items():
        places = _one_of_each(judged.outcome.rows, judged.outcome.groups)
        if len(rows := judged.outcome.rows[places]) < _LEAST_LABELS:
            continue
        risk, own = _DRAFT_RISK / drafts if judged.is_draft else _MODEL_RISK, list[Group]()
        for found, mask, z in _by_labels(words, rows, [_errors(judged, places)], risk):
            draft = name if judged.is_draft else None
            group = Group(words.name_of_rule(found.rule), "weak", mask, evidence, draft, z)
            is_worse = _gap(~judged.outcome.right[places], mask[rows]) >= _LEAST_GAP
            own += (
                [group] if is_worse and not _overlaps(group, [*own, *known * (not draft)]) else []
            )
        groups += own
    return groups
