"""The user's own classifier as a method. Its fitted model lives in memory, and is never stored."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from da_core.evaluation.choice import stitch
from da_core.methods.base import Fit, Method, Plain, Progress
from da_core.methods.numerics.linalg import softmax
from da_core.methods.numerics.view import View, view_of
from da_core.methods.numerics.weights import target_weights
from da_core.methods.parameters import target_share_parameter
from da_core.support.errors import InputError, NotApplicableError
from da_core.task.preprocessing import AS_GIVEN
from da_core.task.task import Task

# skada's number for a target domain, and its label for a row that has none.
_SKADA_TARGET, _SKADA_NO_LABEL = -1, -1


def check_estimator(estimator: Any) -> None:
    if isinstance(estimator, type):
        raise InputError(f"Give an estimator, not its class: {estimator.__name__}().")
    has_methods = all(hasattr(estimator, name) for name in ("fit", "predict", "get_params"))
    tags = estimator.__sklearn_tags__() if hasattr(estimator, "__sklearn_tags__") else None
    if not has_methods or getattr(tags, "estimator_type", None) not in ("classifier", None):
        raise InputError(
            f"{type(estimator).__name__} is no scikit-learn classifier. Give one that has fit, "
            "predict and get_params, or give a model's output to add_predictions."
        )


def _is_skada(estimator: Any) -> bool:
    parts = [estimator, *estimator.get_params().values()]
    return any(type(part).__module__.partition(".")[0] == "skada" for part in parts)


def _routing(estimator: Any) -> Any:
    """skada needs metadata routing, and turns it on for all; a plain pipeline is fine without."""
    from sklearn import config_context

    return config_context(enable_metadata_routing=_is_skada(estimator))


def _filled(model: Plain, points: np.ndarray) -> np.ndarray:
    points = points.astype(float)
    return points if model["fill"] is None else np.where(np.isnan(points), model["fill"], points)


@dataclass(kw_only=True, eq=False, repr=False)
class OwnPredictions(Method):
    def _fit(self, fit: Fit) -> tuple[Plain, np.ndarray]:
        raise NotApplicableError("Predictions are not trained. Give them to add_predictions.")


@dataclass(kw_only=True, eq=False, repr=False)
class OwnEstimator(Method):
    """A copy of the estimator is fitted for each fold, and one on all labels."""

    is_thread_safe: ClassVar[bool] = False
    needs_sources: ClassVar[bool] = False

    target_share: float = target_share_parameter(0.2)

    def using(self, estimator: Any) -> Self:
        self._estimator = estimator
        return self

    def uses_seed(self, task: Task) -> bool:
        return True

    def _view(self, task: Task) -> View:
        return view_of(task, self.preprocessing or AS_GIVEN)

    def _bytes_needed(self, task: Task) -> tuple[int, int]:
        return 4 * task.features.nbytes, 0

    def _copy(self) -> Any:
        from sklearn.base import clone

        copy = clone(self._estimator)
        unseeded = [
            name
            for name, value in copy.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        return copy.set_params(**dict.fromkeys(unseeded, self.seed))

    def _fit_copy(self, fit: Fit, features: np.ndarray, rows: np.ndarray) -> Any:
        from sklearn.utils.validation import has_fit_parameter

        task, copy = fit.task, self._copy()
        weights = target_weights(rows >= task.n_source_rows, self.target_share)
        if has_fit_parameter(copy, "sample_weight") and not _is_skada(copy):
            return copy.fit(features[rows], task.labels[rows], sample_weight=weights)
        rows = np.repeat(rows, np.round(weights / weights[0]).astype(int))
        if len(rows) > len(weights):
            fit.note("It takes no sample weights, so the labelled target rows are repeated.")
        if not _is_skada(copy):
            return copy.fit(features[rows], task.labels[rows])
        # skada hides the target's labels unless it is told otherwise. The last step gets them.
        last = copy.steps[-1][1] if hasattr(copy, "steps") else copy
        if hasattr(last, "mask_target_labels"):
            last.mask_target_labels = False
        others = np.setdiff1d(np.arange(task.n_source_rows, len(features)), rows)
        labels = np.concatenate([task.labels[rows], np.full(len(others), _SKADA_NO_LABEL)])
        rows = np.concatenate([rows, others])
        domains = np.where(rows < task.n_source_rows, task.domains[rows] + 1, _SKADA_TARGET)
        return copy.fit(features[rows], labels, sample_domain=domains)

    def _fit(self, fit: Fit) -> tuple[Plain, np.ndarray]:
        if not hasattr(self, "_estimator"):
            raise NotApplicableError("Give the estimator to add_estimator.")
        task, known = fit.task, fit.view.features
        has_tags = hasattr(self._estimator, "__sklearn_tags__")
        takes_gaps = has_tags and self._estimator.__sklearn_tags__().input_tags.allow_nan
        fill = None if takes_gaps else np.ma.masked_invalid(known).mean(axis=0).filled(0)
        model, held = {"fill": fill, "n_classes": len(task.classes)}, []
        features, sources = _filled(model, known), fit.view.source_rows(fit.sources)
        for done, fold in enumerate(task.fits):
            fit.report(Progress(done / len(task.fits), f"Fit {done + 1} of {len(task.fits)}"))
            rows = np.concatenate([sources, task.target_training_rows(fold)])
            model["known"] = np.unique(task.labels[rows])
            with _routing(self._estimator):
                model["estimator"] = self._fit_copy(fit, features, rows)
            if fold is not None:
                held.append(self._predict(model, known[task.held_rows(fold)]))
        return model, stitch(task, held.__getitem__)

    def _predict(self, model: Plain, points: np.ndarray) -> np.ndarray:
        estimator, points = model["estimator"], _filled(model, points)
        scores = np.zeros((len(points), model["n_classes"]))
        given = (
            {"sample_domain": np.full(len(points), _SKADA_TARGET)} if _is_skada(estimator) else {}
        )
        with _routing(estimator):
            if hasattr(estimator, "predict_proba"):
                scores[:, model["known"]] = estimator.predict_proba(points, **given)
            elif hasattr(estimator, "decision_function"):
                margins = estimator.decision_function(points, **given)
                # With two classes there is one margin, for the second.
                margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
                scores[:, model["known"]] = softmax(margins)
            else:
                scores[np.arange(len(points)), estimator.predict(points, **given)] = 1
        if not np.isfinite(scores).all():
            raise NotApplicableError("It gave probabilities that are no numbers.")
        return scores
