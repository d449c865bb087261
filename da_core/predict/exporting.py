"""A model to hand to others: one from which no training row can be recovered."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from da_core.dataset.drafts import Drafts
from da_core.encoders.catalog import Part, Space
from da_core.encoders.spaces import Spaces
from da_core.methods.catalog import DRAFTS
from da_core.methods.codes import CodeByCode
from da_core.predict.predictor import Predictor
from da_core.predict.stand_in import StandIn, rows_kept, without_landmarks
from da_core.support.thinning import at_most
from da_core.task.task import Task

_TARGET_ROWS, _SOURCE_ROWS = 4_000, 2_000
# New rows will be like the target's, so the sources' only fill the gaps between those.
_SOURCE_WEIGHT = 0.1
# Every so many of the rows to predict are held out, to measure the agreement.
_HELD_EVERY = 4

Blocks = Mapping[Part, np.ndarray]


def _features(predictor: Predictor, blocks: Blocks, rows: np.ndarray) -> dict[Space, np.ndarray]:
    return predictor.joined({part: block[rows] for part, block in blocks.items()})


def _imitation(
    exact: Predictor, blocks: Blocks, weights: np.ndarray, each: list[np.ndarray], voted: np.ndarray
) -> tuple[Predictor, Blocks]:
    """From the rows that have a weight. `each` has every voter's scores for all of the rows."""
    rows, blocks, parts = np.flatnonzero(weights), dict(blocks), dict(exact.parts)
    schema, before = exact.schema, _features(exact, blocks, rows)
    for request, method in exact.voters:
        if isinstance(method, CodeByCode):  # a direction for each code, and not for each set
            odds = method.log_odds(exact.joined(blocks)[request.space], Drafts())
            voted = softmax(np.column_stack([odds / 8, np.zeros(len(odds))]), axis=1)
    for part, reduction in (changed := exact.reductions).items():
        mixed, axes = without_landmarks(reduction, blocks[part][rows], voted[rows], weights[rows])
        blocks[part] = blocks[part] @ axes @ axes.T
        if part.kind == "columns":
            schema = replace(schema, reduction=mixed)
        else:
            parts[part] = replace(parts[part], ngrams=mixed)
    features, voters = _features(exact, blocks, rows), []
    for (request, method), scores in zip(exact.voters, each, strict=True):
        # A model of drafts is linear in the rows, so it can do with fewer directions.
        is_changed = changed.keys() & {*request.space} and request.family != DRAFTS
        if isinstance(method, CodeByCode) and changed:
            method = method.imitating(before[request.space], features[request.space])
        elif rows_kept(method.model_) or is_changed:
            method = StandIn().imitate(method, features[request.space], scores[rows], weights[rows])
        voters.append((request, method))
    return replace(exact, schema=schema, parts=parts, voters=voters), blocks


def without_rows(exact: Predictor, task: Task, spaces: Spaces) -> Predictor:
    """Each member that keeps rows gives way to a stand-in."""
    if not exact.holds_rows:
        return exact
    target = at_most(np.arange(task.n_source_rows, len(task.features)), _TARGET_ROWS)
    rows = np.concatenate([target, at_most(np.arange(task.n_source_rows), _SOURCE_ROWS)])
    weights = np.where(rows < task.n_source_rows, _SOURCE_WEIGHT, 1.0)
    blocks = {part: spaces.encoded(part).matrix[spaces.rows_of(task)[rows]] for part in exact.parts}
    features = exact.joined(blocks)
    drafts = task.drafts.take(rows)
    each = [own.predict_proba(features[request.space], drafts) for request, own in exact.voters]
    voted = exact.scores(features, drafts)

    waiting = np.flatnonzero(rows >= len(task.labels))
    held = (waiting if len(waiting) else np.arange(len(target)))[::_HELD_EVERY]
    trial, changed = _imitation(exact, blocks, weights * ~np.isin(rows, rows[held]), each, voted)
    scores = trial.scores(_features(trial, changed, held), drafts.take(held))
    agrees = trial.decided(scores) == exact.decided(voted[held])
    final = _imitation(exact, blocks, weights, each, voted)[0]
    return replace(final, agreement=(int(agrees.sum()), len(held)))
