"""Why this answer: the target's groups, the columns that count, and the nearest labelled rows."""

from functools import lru_cache, partial

import numpy as np
import pandas as pd

from da_core.checks.drafts import draft_scores
from da_core.dataset.drafts import Drafts
from da_core.encoders.catalog import Part, Space
from da_core.ensemble.combine import Ensemble
from da_core.ensemble.expectation import class_weights
from da_core.explain.explanation import Explanation
from da_core.explain.group import Evidence, Judged
from da_core.methods.member import Member
from da_core.methods.numerics.neighbours import nearest
from da_core.predict.predictor import Predictor, voters_of
from da_core.study.reviewing.counting import shares_among
from da_core.study.store.results import Results

# The rows are predicted once for each column, while the user waits.
_MOST_COLUMNS, _MOST_ROWS, _ROWS_IN_ALL = 100, 200, 6_000
# A rough correlation is enough to shortlist columns.
_SCREENED_ROWS = 2_000


def _evidence(results: Results, model: Member | Ensemble | None) -> Evidence:
    task = results.task
    classes = np.full(len(task.features), -1)
    classes[: len(task.labels)] = task.labels
    outcomes = {own.name: own.outcome for own in draft_scores(task)}
    if model is not None:
        classes[task.unlabelled_rows] = model.predicted
        outcomes = {model.name: model.sample} | outcomes
    known = classes[task.target_rows]
    shares = np.bincount(known[known >= 0], minlength=len(task.classes))
    judged = {
        name: Judged(
            own,
            class_weights(own, shares) if task.is_stratified else np.ones(len(own.rows)),
            name in task.drafts.said,
            task.unlabelled_rows,
        )
        for name, own in outcomes.items()
        if own is not None
    }
    return Evidence(
        task, next(iter(outcomes), None), judged, classes, partial(shares_among, results, model)
    )


@lru_cache(maxsize=2)
def _explanation(results: Results, model: Member | Ensemble | None, space: Space) -> Explanation:
    return Explanation(results.shift(space), _evidence(results, model))


def explanation(results: Results, model: Member | Ensemble | None) -> Explanation:
    return _explanation(results, model, results.spaces_to_show()[0])


def _likeliest_columns(results: Results, model: Member | Ensemble) -> list[str]:
    """Of a wide table, those that go most with the predictions."""
    spans = results.dataset.schema.spans
    if len(spans) <= _MOST_COLUMNS:
        return list(spans)
    features = np.nan_to_num(results.task.unlabelled[:_SCREENED_ROWS])
    scores = model.probabilities[:_SCREENED_ROWS]
    standard = (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-12)
    links = np.abs(standard.T @ (scores - scores.mean(axis=0))).max(axis=1)
    return sorted(spans, key=lambda name: -links[spans[name]].max())[:_MOST_COLUMNS]


def reliance(results: Results, model: Member | Ensemble) -> pd.DataFrame:
    """By column, the most relied on first.

    `reliance` is how far the probabilities move, on average, when the column is shuffled among
    the target's rows. `shift` is the gap between its means in the target and the sources, in
    standard deviations. Text counts as one column, and so do pictures, and each draft.
    """
    task, schema, spaces = results.task, results.dataset.schema, results.spaces
    used = list(dict.fromkeys(member.space for member in voters_of(model)))
    parts = list(dict.fromkeys(part for space in used for part in space))
    shuffles: dict[str, tuple[str, slice]] = {}
    if Part("columns") in parts:
        shuffles |= {
            schema.titles[n]: ("columns", schema.spans[n])
            for n in _likeliest_columns(results, model)
        }
    for kind, names in (("text", schema.texts), ("pictures", schema.pictures)):
        if any(part.kind == kind for part in parts):
            shuffles[" + ".join(schema.titles[name] for name in names)] = kind, slice(None)
    predictor = Predictor.of(model, spaces)
    shuffles |= {name: ("draft", slice(None)) for name in predictor.drafts}
    random = np.random.default_rng(0)
    count = min(_MOST_ROWS, _ROWS_IN_ALL // len(shuffles))
    rows = random.permutation(len(task.features) - task.n_source_rows)[:count]
    blocks = {}
    for part in parts:
        own = spaces.task_in(task, (part,)).features[task.n_source_rows + rows]
        blocks[part] = np.tile(own, (len(shuffles) + 1, 1, 1))
        for place, (kind, span) in enumerate(shuffles.values(), 1):
            if kind == part.kind:
                blocks[part][place, :, span] = np.roll(own[:, span], 1, axis=0)
    flat = {
        space: spaces.joined(space, [np.concatenate(blocks[part]) for part in space])
        for space in used
    }
    said = {}
    for name in predictor.drafts:
        order = [np.roll(rows, int(own == name)) for own in ("", *shuffles)]
        said[name] = task.drafts.of(name, len(task.features))[task.n_source_rows + np.hstack(order)]
    scores = predictor.scores(flat, Drafts(said)).reshape(len(shuffles) + 1, len(rows), -1)
    moved = np.abs(scores[1:] - scores[0]).sum(axis=2).mean(axis=1) / 2
    shift = results.shift().by_column.rename(schema.titles).reindex(list(shuffles))
    table = pd.DataFrame({"column": list(shuffles), "reliance": moved, "shift": shift.to_numpy()})
    return table.sort_values("reliance", ascending=False, ignore_index=True)


def nearest_labelled(results: Results, row: int, count: int) -> np.ndarray:
    """Rows of the task, nearest first, in the best known space."""
    features = results.spaces.scaled(results.known_spaces()[0])
    rows = results.spaces.rows_of(results.task)
    found = nearest(
        features[rows[row : row + 1]], features[rows[: len(results.task.labels)]], count + 1
    )[0][0]
    return np.asarray(found[found != row][:count])
