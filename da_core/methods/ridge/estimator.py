"""Domain-aware kernel ridge, averaged over source combinations by their evidence."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from da_core.evaluation.choice import choosing_rows, log_likelihood, stitch
from da_core.methods.base import MANY_LABELS, Fit, Plain, Progress
from da_core.methods.combinations import Combination, CombiningMethod
from da_core.methods.numerics.kernels import Kernel
from da_core.methods.numerics.linalg import softmax, with_enough_ridge
from da_core.methods.numerics.priors import condition
from da_core.methods.numerics.view import View
from da_core.methods.parameters import parameter
from da_core.methods.ridge import sources
from da_core.methods.ridge.sources import Settings
from da_core.methods.screening import score_probabilities
from da_core.support.parallel import in_threads
from da_core.task.task import Task

# The refinements compare every pair of these rows.
MOST_TARGET_ROWS = 5_000
# With no source to learn the noise from, the few target labels are taken nearly at their word.
_LEAST_TARGET_RIDGE = 0.05
# Below 1, as the combinations' scores on a few dozen labels are noisy and far from independent.
_EVIDENCE_WEIGHT = 0.5
# A combination with less changes no prediction, and is not solved for.
_LEAST_WEIGHT = 1e-5


@dataclass(frozen=True)
class Field:
    """Each fit's logits on the target rows `rows`, whose labelled ones come first."""

    rows: np.ndarray
    logits: np.ndarray
    model: Plain
    history: Plain
    # The model's, on the unlabelled ones.
    unlabelled_logits: np.ndarray


def field_rows(task: Task) -> np.ndarray:
    """The labelled target rows, then the unlabelled ones or a sample of them."""
    shuffled = np.random.default_rng(0).permutation(len(task.features) - len(task.labels))
    unlabelled = np.sort(shuffled[:MOST_TARGET_ROWS]) + len(task.labels)
    return np.concatenate([task.labelled_target_rows, unlabelled])


def scale_of(scores: np.ndarray) -> float:
    """The factor that gives scores a spread of 2, and so makes logits of them without a label."""
    return 2 / (float(scores.std()) + 1e-9)


def ridge_logits(model: Plain, points: np.ndarray) -> np.ndarray:
    kernel = Kernel("rbf", model["gamma"]).between(points, model["rows"])
    return np.asarray(kernel @ model["coefficients"])


@dataclass
class _LatestField:
    """The refinements of one ridge model come one after another, and share its field."""

    of: tuple[Settings, float, list[Combination]] | None = None
    field: Field | None = None


def _latest_field(_: View) -> _LatestField:
    return _LatestField()


def _combination_weights(
    fit: Fit, combinations: list[Combination], scores: np.ndarray
) -> np.ndarray:
    """[fit, combination]: more rows earn more trust, and the held-out labels then move it."""
    task, labels = fit.task, fit.task.scored_labels
    sizes = np.bincount(task.domains[: len(task.labels)], minlength=len(task.domain_names))
    before = np.log([sizes[[*combination, -1]].sum() for combination in combinations])
    if not task.n_folds:
        return softmax(before[None])
    probabilities = score_probabilities(scores.astype(np.float32))
    masks = [choosing_rows(task, fold) for fold in task.fits]
    evidence = np.array([log_likelihood(probabilities[:, rows], labels[rows]) for rows in masks])
    return softmax(before + _EVIDENCE_WEIGHT * evidence)


def _fit_field(
    fit: Fit, settings: Settings, noise: float, combinations: list[Combination]
) -> Field:
    """Each combination is a prior that the target's labels update. The results are averaged."""
    view, task = fit.view, fit.task
    fit.report(Progress(0, "Learning from the sources"))
    kind = sources.SketchedSources if sources.is_low_rank(view) else sources.ExactSources
    learned, target = kind(view, settings, combinations), view.features[task.labelled_target_rows]
    own_part = np.float32(1 + settings.domain_weight)
    among = own_part * settings.kernel.between(target, target)

    def updated(combination: Combination) -> tuple[np.ndarray, np.ndarray]:
        ridge = max(_LEAST_TARGET_RIDGE, noise if combination or not task.sources else 0)
        return condition(task, learned.prior(combination), among, ridge, task.fits)

    fit.report(Progress(0.5, "Weighing source combinations"))
    weights, scores = map(np.array, zip(*in_threads(updated, combinations), strict=True))
    mixture = _combination_weights(fit, combinations, scores).T.astype(np.float32)
    mixture[mixture < _LEAST_WEIGHT] = 0
    for_target = own_part * np.einsum("kf,ktfc->tfc", mixture, weights)
    for_sources = learned.coefficients(combinations, mixture, weights)
    coefficients = np.vstack([for_sources, for_target.reshape(-1, for_sources.shape[1])])
    basis = view.features[np.concatenate([sources.basis_rows(view), task.labelled_target_rows])]
    rows = field_rows(task)
    parts = np.split(view.features[rows], [len(target)])
    kernels = [settings.kernel.between(part, basis) for part in parts]
    logits = np.vstack([kernel @ coefficients for kernel in kernels])
    logits = np.stack(np.split(logits, len(task.fits), axis=1))
    scales = np.array([scale_of(own) for own in logits], np.float32)[:, None, None]
    model = {
        "gamma": settings.kernel.value,
        "rows": basis,
        "coefficients": scales[-1] * coefficients[:, -len(task.classes) :],
    }
    table: Plain = {"sources": [[task.sources[source] for source in c] for c in combinations]}
    if task.n_folds:
        table["score"] = (scores.argmax(axis=2) == task.scored_labels).mean(axis=1)
    history = {"fusion": table | {"weight": mixture[:, -1].astype(float)}}
    return Field(rows, scales * logits, model, history, kernels[1] @ model["coefficients"])


@dataclass(kw_only=True, eq=False, repr=False)
class KernelRidge(CombiningMethod):
    """Ridge regression on one-hot classes with the kernel RBF x (1 + a [same domain]).

    For each combination, f minimises sum |y_i - f(x_i)|^2 + ridge |f|^2 over its sources' rows
    and the labelled target rows. The model is one (basis rows, classes) matrix of coefficients.
    """

    needs_sources: ClassVar[bool] = False

    gamma: float = parameter(
        "float",
        1.0,
        "Kernel width (gamma)",
        "Larger makes the model more local.",
        low=0.01,
        high=100,
    )
    domain_weight: float = parameter(
        "float",
        0.3,
        "Room for each domain",
        "The a of the kernel; 0 treats all domains as one.",
        high=100,
    )
    ridge: float = parameter(
        "float",
        0.3,
        "Ridge",
        "It is raised further if the sources' labels are noisy.",
        low=0.01,
        high=100,
    )

    def _refine(self, fit: Fit, field: Field) -> tuple[Plain, np.ndarray]:
        """Return what `_refined` needs, and each fit's new logits on the field's rows."""
        return {}, field.logits

    def _refined(self, refinement: Plain, points: np.ndarray, logits: np.ndarray) -> np.ndarray:
        return logits

    def _fit(self, fit: Fit) -> tuple[Plain, np.ndarray]:
        task, combinations = fit.task, self._combinations(fit)
        if not task.sources:
            combinations = [()]
        elif self.combinations is None and len(task.labelled_target_rows) > MANY_LABELS:
            combinations = [fit.sources]
            fit.note("With so many target labels, kernel ridge takes the sources together.")
        elif self.combinations is None and task.n_folds:
            combinations.append(())  # every source may turn out to be useless
        if sources.is_low_rank(fit.view):
            fit.note(
                f"All {task.n_source_rows:,} source rows are used, through a low-rank kernel on "
                f"{len(sources.basis_rows(fit.view)):,} of them."
            )
        kernel = Kernel("rbf", float(self.gamma))
        once = fit.view.once_for_sources if task.sources else fit.view.once
        noise = once(sources.label_noise, kernel, fit.sources)

        def fitted(ridge: float) -> Field:
            settings = Settings(kernel, self.domain_weight, ridge)
            latest = fit.view.once(_latest_field)
            if latest.field is None or latest.of != (settings, noise, combinations):
                latest.field = _fit_field(fit, settings, noise, combinations)
                latest.of = settings, noise, combinations
            return latest.field

        field, ridge = with_enough_ridge(fitted, max(self.ridge, noise))
        if ridge > max(self.ridge, noise):
            fit.note(f"The ridge was raised to {ridge:g}, as the kernel matrix is nearly singular.")
        fit.history |= field.history
        refinement, logits = self._refine(fit, field)
        held = [task.held_rows(fold) - task.n_source_rows for fold in range(task.n_folds)]
        out_of_fold = stitch(task, lambda fold: softmax(logits[fold][held[fold]].astype(float)))
        points = fit.view.features[task.unlabelled_rows]
        if 0 < len(points) <= self.rows_at_a_time:  # so they are just as `predict_proba` gives
            own = self._refined(refinement, points, field.unlabelled_logits)
            fit.unlabelled = softmax(own.astype(float))
        return {"ridge": field.model, "refinement": refinement}, out_of_fold

    def _predict(self, model: Plain, points: np.ndarray) -> np.ndarray:
        logits = ridge_logits(model["ridge"], points)
        return softmax(self._refined(model["refinement"], points, logits).astype(float))
