"""Domain-aware kernel ridge, averaged over source combinations by their evidence."""

from dataclasses import dataclass

import numpy as np

from da_core.data.task import Task
from da_core.evaluation.choice import choosing_rows, log_likelihood, stitch
from da_core.methods.base import Fit, Plain
from da_core.methods.combinations import Combination, CombiningMethod
from da_core.methods.numerics.kernels import Kernel, gram_of
from da_core.methods.numerics.linalg import softmax, with_enough_ridge
from da_core.methods.numerics.view import View
from da_core.methods.parameters import parameter
from da_core.methods.ridge import priors
from da_core.methods.ridge.priors import Settings
from da_core.methods.screening import class_targets, score_probabilities

MOST_TARGET_ROWS = 5_000
_LEAST_TARGET_RIDGE = 0.05
# Below 1, as the combinations' scores on a few dozen labels are noisy and far from independent.
_EVIDENCE_WEIGHT = 0.5


@dataclass(frozen=True)
class Field:
    """Each fit's logits on the target rows `rows`, whose labelled ones come first."""

    rows: np.ndarray
    logits: np.ndarray
    model: Plain
    history: Plain


def field_rows(task: Task) -> np.ndarray:
    """The labelled target rows, then the unlabelled ones or a sample of them."""
    shuffled = np.random.default_rng(0).permutation(len(task.features) - len(task.labels))
    unlabelled = np.sort(shuffled[:MOST_TARGET_ROWS]) + len(task.labels)
    return np.concatenate([task.labelled_target_rows, unlabelled])


def scale_of(scores: np.ndarray) -> float:
    """The factor that gives scores a spread of 2, and so makes logits of them without a label."""
    return 2 / (float(scores.std()) + 1e-9)


def ridge_logits(model: Plain, rows: np.ndarray) -> np.ndarray:
    kernel = Kernel("rbf", model["gamma"]).between(rows, model["rows"])
    return np.asarray(kernel @ model["coefficients"])


@dataclass
class _LatestField:
    """The refinements of one ridge model come one after another, and share its field."""

    of: tuple[Settings, list[Combination]] | None = None
    field: Field | None = None


def _latest_field(_: View) -> _LatestField:
    return _LatestField()


def _target_by_basis(view: View, kernel: Kernel) -> np.ndarray:
    labelled = view.features[view.task.labelled_target_rows]
    return kernel.between(labelled, view.features[priors.basis_rows(view)])


def _condition(view: View, job: tuple[Settings, Combination]) -> tuple[np.ndarray, np.ndarray]:
    """Add each fit's target labels to the sources' prior: coefficients, and out-of-fold scores.

    The prior gives the labelled target rows a mean m (rows, classes) and a covariance S. With the
    fit's targets Y, the weights w = (S + ridge I)^-1 (Y - m) give any row the score m + S w
    (Rasmussen and Williams 2006, section 2.2). The coefficients say the same over the basis rows
    and then the labelled target rows, with the shape (fits, those rows, classes).
    """
    task, (settings, combination) = view.task, job
    prior, labelled = priors.source_prior(view, *job), task.labelled_target_rows
    target, own = view.features[labelled], 1 + settings.domain_weight
    across = view.once(_target_by_basis, settings.kernel)
    mean = across @ prior.coefficients
    covariance = (own * settings.kernel.between(target, target) - across @ prior.gain).astype(float)
    residuals = class_targets(task.labels[labelled], len(task.classes)) - mean
    weights = np.zeros((len(task.fits), *mean.shape), np.float32)
    for position, fold in enumerate(task.fits):
        seen = task.target_training_rows(fold) - task.n_source_rows
        noise = (settings.target_ridge if combination else _LEAST_TARGET_RIDGE) * np.eye(len(seen))
        weights[position, seen] = np.linalg.solve(
            covariance[seen][:, seen] + noise, residuals[seen]
        )

    def predict(fold: int) -> np.ndarray:
        held = task.held_rows(fold) - task.n_source_rows
        return np.asarray(mean[held] + covariance[held] @ weights[fold])

    coefficients = np.concatenate([prior.coefficients - prior.gain @ weights, own * weights], 1)
    return coefficients, stitch(task, predict)


def _combination_weights(
    fit: Fit, combinations: list[Combination], scores: np.ndarray
) -> np.ndarray:
    """[fit, combination]: more rows earn more trust, and the held-out labels then move it."""
    task, labels = fit.task, fit.task.scored_labels
    sizes = np.bincount(task.domains[: len(task.labels)], minlength=len(task.domain_names))
    before = np.log([sizes[[*combination, -1]].sum() for combination in combinations])
    if not task.n_folds:
        return softmax(before[None])
    probabilities, masks = score_probabilities(scores), [choosing_rows(task, f) for f in task.fits]
    evidence = np.array([log_likelihood(probabilities[:, rows], labels[rows]) for rows in masks])
    return softmax(before + _EVIDENCE_WEIGHT * evidence)


def _fit_field(fit: Fit, settings: Settings, combinations: list[Combination]) -> Field:
    view, task = fit.view, fit.task
    # Built with all cores before the tasks start.
    priors.sketch_of(view, settings) if priors.is_low_rank(view) else gram_of(view)
    jobs = [(settings, combination) for combination in combinations]
    results = fit.run(_condition, view, jobs, "Weighing source combinations", (0, 0.8))
    scores = np.array([scores for _, scores in results])
    weights = _combination_weights(fit, combinations, scores)
    parts = weights.T.astype(np.float32)[:, :, None, None]
    coefficients = sum(part * own for part, (own, _) in zip(parts, results, strict=True))

    basis = view.features[np.concatenate([priors.basis_rows(view), task.labelled_target_rows])]
    rows = field_rows(task)
    logits = settings.kernel.between(view.features[rows], basis) @ coefficients
    scales = np.array([scale_of(own) for own in logits], np.float32)[:, None, None]
    model = {
        "gamma": settings.kernel.value,
        "rows": basis,
        "coefficients": (scales * coefficients)[-1],
    }
    table: Plain = {"sources": [[task.sources[source] for source in c] for c in combinations]}
    if task.n_folds:
        table["score"] = (scores.argmax(axis=2) == task.scored_labels).mean(axis=1)
    return Field(rows, scales * logits, model, {"fusion": table | {"weight": weights[-1]}})


@dataclass(kw_only=True, eq=False, repr=False)
class KernelRidge(CombiningMethod):
    """Ridge regression on one-hot classes with the kernel RBF x (1 + a [same domain])."""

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

    def _refined(self, refinement: Plain, rows: np.ndarray, logits: np.ndarray) -> np.ndarray:
        return logits

    def _fit(self, fit: Fit) -> tuple[Plain, np.ndarray]:
        task, combinations = fit.task, self._combinations(fit)
        if self.combinations is None and task.n_folds:
            combinations.append(())  # every source may turn out to be useless
        if priors.is_low_rank(fit.view):
            fit.note(
                f"All {task.n_source_rows:,} source rows are used, through a low-rank kernel on "
                f"{priors.LANDMARKS:,} of them."
            )
        kernel = Kernel("rbf", float(self.gamma))
        noise = fit.view.once(priors.label_noise, kernel, fit.sources)

        def fitted(ridge: float) -> Field:
            settings = Settings(kernel, self.domain_weight, ridge, max(_LEAST_TARGET_RIDGE, noise))
            latest = fit.view.once(_latest_field)
            if latest.field is None or latest.of != (settings, combinations):
                latest.field = _fit_field(fit, settings, combinations)
                latest.of = settings, combinations
            return latest.field

        field, ridge = with_enough_ridge(fitted, max(self.ridge, noise))
        if ridge > max(self.ridge, noise):
            fit.note(f"The ridge was raised to {ridge:g}, as the kernel matrix is nearly singular.")
        fit.history |= field.history
        refinement, logits = self._refine(fit, field)
        held = [task.held_rows(fold) - task.n_source_rows for fold in range(task.n_folds)]
        out_of_fold = stitch(task, lambda fold: softmax(logits[fold][held[fold]].astype(float)))
        return {"ridge": field.model, "refinement": refinement}, out_of_fold

    def _predict(self, model: Plain, rows: np.ndarray) -> np.ndarray:
        logits = ridge_logits(model["ridge"], rows)
        return softmax(self._refined(model["refinement"], rows, logits).astype(float))
