"""Somebody else's labels as a member, and a model that learns how far to trust them."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from da_core.dataset.drafts import Drafts
from da_core.evaluation.choice import stitch
from da_core.methods.base import Fit, Method, Plain
from da_core.methods.numerics.labellers import Rows, fit_trust, logits_of
from da_core.methods.numerics.linalg import softmax
from da_core.methods.parameters import parameter
from da_core.support.errors import InputError, NotApplicableError
from da_core.support.thinning import about
from da_core.task.preprocessing import apply_scaling
from da_core.task.task import Task

_AXES, _MOST_SOURCE_ROWS, _MOST_TRIED_ROWS = 400, 2_000, 5_000
# However many the sources' rows are, the target's own answers can overrule them.
_SOURCES_WORTH = 300
# A stated confidence of 0 or 1 is no certainty.
_SUREST = 0.98
# It takes a lead of this, divided by the labels that show the drafts' worth, to overrule them.
_LEAD = 5.0
# Even the surest rows get another label at times. An audit that expects none draws too few.
_UNFORESEEN = 0.03
# As a log-likelihood against the members that do not read the drafts.
_LEANING = 15


@dataclass(kw_only=True, eq=False, repr=False)
class ReadsDrafts(Method):
    """Subclasses write `_from_drafts`, and name the drafts that they read in their model."""

    needs_sources: ClassVar[bool] = False
    needs_labels: ClassVar[bool] = False

    def _bytes_needed(self, task: Task) -> tuple[int, int]:
        return 3 * task.features.nbytes, 0

    def _from_drafts(self, features: np.ndarray, drafts: Drafts) -> np.ndarray:
        raise NotImplementedError

    def predict_proba(self, features: np.ndarray, drafts: Drafts | None = None) -> np.ndarray:
        if drafts is None:
            raise InputError("This member reads drafts too. Give the rows to Study.predict.")
        return self._from_drafts(np.asarray(features, np.float32), drafts)


@dataclass(kw_only=True, eq=False, repr=False)
class OneDraft(ReadsDrafts):
    scores_any_class: ClassVar[bool] = True

    draft: str | None = parameter("name", None, "Draft", "The draft's column.")

    def _fit(self, fit: Fit) -> tuple[Plain, np.ndarray]:
        task = fit.task
        if self.draft not in task.drafts.said:
            raise NotApplicableError(f"The data has no draft '{self.draft}'.")
        scores = task.drafts.said[self.draft].scores(task.classes)
        fit.unlabelled = scores[task.unlabelled_rows]
        return {"drafts": [self.draft]}, scores[task.scored_rows]

    def _from_drafts(self, features: np.ndarray, drafts: Drafts) -> np.ndarray:
        return drafts.of(self.draft or "", len(features)).scores(self.classes_.tolist())


def _opinion(
    points: np.ndarray, rows: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A ridge regression from `rows` to their classes' `shares`, scaled to give log odds.

    Returns its slopes, whose last row is the intercept, and the log odds of all points. Each of
    `rows` gets those of the regression without it.
    """
    classes = shares.shape[1]
    if len(rows) < 3:
        return np.zeros((points.shape[1] + 1, classes)), np.zeros((len(points), classes))
    centre, mean = points[rows].mean(axis=0), shares.mean(axis=0)
    centred = points[rows] - centre
    variances, axes = np.linalg.eigh((centred.T @ centred).astype(float))
    turned = centred @ axes.astype(np.float32)
    links = turned.T @ (shares - mean)

    def left_out(ridge: float, places: np.ndarray) -> np.ndarray:
        own = turned[places]
        leverages = own**2 @ (1 / (variances + ridge)) + 1 / len(rows)
        errors = shares[places] - mean - own @ (links / (variances + ridge)[:, None])
        return np.asarray(shares[places] - errors / np.maximum(1 - leverages, 1e-3)[:, None])

    tried = about(np.arange(len(rows)), _MOST_TRIED_ROWS)
    ridges = np.geomspace(0.03, 30, 7) * (variances.mean() + 1e-6)
    ridge = min(ridges, key=lambda own: ((left_out(own, tried) - shares[tried]) ** 2).sum())
    held = left_out(ridge, np.arange(len(rows)))
    scale = max(
        np.geomspace(1, 40, 20),
        key=lambda own: (shares[tried] * np.log(softmax(own * held[tried]) + 1e-9)).sum(),
    )
    slopes = axes @ (links / (variances + ridge)[:, None])
    slopes = scale * np.vstack([slopes, mean - centre @ slopes])
    odds = points @ slopes[:-1] + slopes[-1]
    odds[rows] = scale * held
    return slopes, odds


def _log_odds(confidences: np.ndarray) -> np.ndarray:
    sure = np.clip(confidences, 1 - _SUREST, _SUREST)
    return np.asarray(np.log(sure / (1 - sure)))


def _usual(confidences: np.ndarray) -> list[float]:
    """The mean and the spread of the log odds. A small spread is not blown up."""
    odds = _log_odds(confidences[~np.isnan(confidences)])
    return [float(odds.mean()), max(float(odds.std()), 0.3)] if len(odds) else [0.0, 1.0]


def _codes_and_sureness(
    model: Plain, drafts: Drafts, classes: list[str], rows: int
) -> tuple[np.ndarray, np.ndarray]:
    each = [drafts.of(name, rows) for name in model["drafts"]]
    means, spreads = np.array(model["usual"]).T[:, :, None]
    sureness = (_log_odds(np.array([own.confidences for own in each])) - means) / spreads
    return np.array([own.codes(classes) for own in each]), np.clip(np.nan_to_num(sureness), -3, 3)


def _probabilities(trust: Plain, rows: Rows) -> np.ndarray:
    logits, votes = logits_of(trust, rows), rows.votes
    # The drafts' majority keeps the row unless another class leads it clearly.
    majority = np.where(votes == votes.max(axis=1, keepdims=True), logits, -np.inf).argmax(axis=1)
    places, top = np.arange(len(logits)), logits.max(axis=1)
    lead = top - logits[places, majority]
    is_kept = (lead > 0) & (lead * trust["evidence"] < _LEAD)
    logits[places[is_kept], majority[is_kept]] = top[is_kept] + 0.01
    return np.asarray((1 - _UNFORESEEN) * softmax(logits) + _UNFORESEEN / logits.shape[1])


@dataclass(kw_only=True, eq=False, repr=False)
class CorrectedDrafts(ReadsDrafts):
    """One logistic regression on the drafts and the rows, whose prior is the drafts' majority.

    It has two more opinions of each row: the echo, which is what the drafts of alike rows say, and
    what the sources' labels say.
    """

    def _fit(self, fit: Fit) -> tuple[Plain, np.ndarray]:
        task, said, count = fit.task, fit.task.drafts.said, len(fit.task.classes)
        if not said:
            raise NotApplicableError("It needs a draft. Name its column (⟦draft⟧).")
        axes, variances = fit.view.principal_axes(_AXES)
        axes = (axes / np.sqrt(variances.sum() + 1e-12)).astype(np.float32)
        points = fit.view.features @ axes
        model = {"drafts": list(said), "usual": [_usual(own.confidences) for own in said.values()]}
        codes, sureness = _codes_and_sureness(model, task.drafts, list(task.classes), len(points))
        votes = Rows(codes, sureness, np.zeros((0, len(points), count)), points).votes
        drafted, sources = np.flatnonzero(votes.any(axis=1)), fit.view.source_rows(fit.sources)
        echo = _opinion(points, drafted, votes[drafted] / votes[drafted].sum(axis=1, keepdims=True))
        taught = _opinion(points, sources, np.eye(count)[task.labels[sources]])
        rows = Rows(codes, sureness, np.array([echo[1], taught[1]]), points)
        earlier = about(np.intersect1d(sources, drafted), _MOST_SOURCE_ROWS)
        worth = min(1.0, _SOURCES_WORTH / max(1, len(earlier)))

        def fitted(fold: int | None) -> Plain:
            seen = np.concatenate([earlier, task.target_training_rows(fold)])
            weights = np.where(seen < task.n_source_rows, worth, 1.0)
            return fit_trust(rows[seen], task.labels[seen], weights)

        def held_out(fold: int) -> np.ndarray:
            return _probabilities(fitted(fold), rows[task.held_rows(fold)])

        trust = fitted(None)
        fit.unlabelled = _probabilities(trust, rows[task.unlabelled_rows])
        fit.history["leaning"] = _LEANING
        slopes = np.array([echo[0], taught[0]])
        # The axes are folded into the slopes. Kept, those of few rows would give the rows away.
        model |= {"opinions": axes @ slopes[:, :-1], "intercepts": slopes[:, -1:]}
        return model | {"trust": trust | {"slopes": axes @ trust["slopes"]}}, stitch(task, held_out)

    def _from_drafts(self, features: np.ndarray, drafts: Drafts) -> np.ndarray:
        model, points = self.model_, apply_scaling(self.scaling_, features)
        said = _codes_and_sureness(model, drafts, self.classes_.tolist(), len(points))
        opinions = points @ model["opinions"] + model["intercepts"]
        return _probabilities(model["trust"], Rows(*said, opinions, points))
