"""A model to hand to others: one from which no training row can be recovered."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from da_core.dataset.drafts import Drafts
from da_core.encoders.catalog import Part, Space
from da_core.encoders.spaces import Spaces
from da_core.methods.catalog import DRAFTS
from da_core.methods.codes import CodeByCode
from da_core.predict.predictor import Predictor
from da_core.predict.stand_in import StandIn, class_slopes, rows_kept, without_landmarks
from da_core.schema.reduction import new_length
from da_core.support.thinning import at_most
from da_core.task.preprocessing import linear_scaling
from da_core.task.task import Task

_TARGET_ROWS, _SOURCE_ROWS = 4_000, 2_000
# New rows will be like the target's, so the sources' only fill the gaps between those.
_SOURCE_WEIGHT = 0.1
# Every so many of the rows to predict are held out, to measure the agreement.
_HELD_EVERY = 4

Blocks = Mapping[Part, np.ndarray]


def _features(predictor: Predictor, blocks: Blocks, rows: np.ndarray) -> dict[Space, np.ndarray]:
    return predictor.joined({part: block[rows] for part, block in blocks.items()})


def _linear_in_codes(exact: Predictor, blocks: Blocks, rows: np.ndarray) -> Predictor:
    """A model of codes then needs just one direction for each code, and loses little by that."""
    if not exact.reductions or not any(isinstance(own, CodeByCode) for _, own in exact.voters):
        return exact
    as_new, parts = {part: block[rows] for part, block in blocks.items()}, dict(exact.parts)
    for part, reduction in exact.reductions.items():
        length = np.median(np.linalg.norm(as_new[part], axis=1)) or 1
        as_new[part] = as_new[part] * np.float32(new_length(reduction) / length)
        scaling = linear_scaling(parts[part].scaling or [], as_new[part])
        parts[part] = replace(parts[part], scaling=scaling)
    features = exact.joined(as_new)
    voters = [
        (request, own.linear(features[request.space]))
        if isinstance(own, CodeByCode) and exact.reductions.keys() & {*request.space}
        else (request, own)
        for request, own in exact.voters
    ]
    return replace(exact, parts=parts, voters=voters)


def _code_slopes(linear: Predictor, blocks: Blocks, part: Part) -> list[np.ndarray]:
    """For each model of codes, how its log odds move with each feature of `part`."""
    width = blocks[part].shape[1]
    probes = {own: np.repeat(block[:1], width + 1, axis=0) for own, block in blocks.items()}
    features = linear.joined(probes | {part: np.eye(width + 1, width, -1, np.float32)})
    odds = [
        own.log_odds(features[request.space], Drafts())
        for request, own in linear.voters
        if isinstance(own, CodeByCode) and part in request.space
    ]
    return [own[1:] - own[0] for own in odds]


def _imitation(
    exact: Predictor, blocks: Blocks, weights: np.ndarray, each: list[np.ndarray], voted: np.ndarray
) -> tuple[Predictor, Blocks]:
    """From the rows that have a weight. `each` has every voter's scores for all of the rows."""
    rows, blocks = np.flatnonzero(weights), dict(blocks)
    exact = _linear_in_codes(exact, blocks, rows)
    schema, parts = exact.schema, dict(exact.parts)
    for part, reduction in (changed := exact.reductions).items():
        slopes = _code_slopes(exact, blocks, part)
        slopes = slopes or [class_slopes(blocks[part][rows], voted[rows], weights[rows])]
        mixed, axes = without_landmarks(reduction, np.hstack(slopes))
        blocks[part] = blocks[part] @ axes @ axes.T
        if part.kind == "columns":
            schema = replace(schema, reduction=mixed)
        else:
            parts[part] = replace(parts[part], ngrams=mixed)
    features, voters = _features(exact, blocks, rows), []
    for (request, method), scores in zip(exact.voters, each, strict=True):
        # A model of drafts is linear in the rows, so it can do with fewer directions.
        is_changed = changed.keys() & {*request.space} and request.family != DRAFTS
        if not isinstance(method, CodeByCode) and (rows_kept(method.model_) or is_changed):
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
