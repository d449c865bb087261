"""What a combination of sources says about the target, before any target label.

Kernel ridge is a Gaussian process. Its kernel here is k(x, z) (1 + a [same domain]): one function
that all domains share, plus a smaller one for each domain.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from da_core.methods.combinations import Combination
from da_core.methods.numerics.kernels import Kernel
from da_core.methods.numerics.linalg import cholesky
from da_core.methods.numerics.memory import MAX_SOURCE_ROWS
from da_core.methods.numerics.priors import ExactPriors, Prior, class_targets, no_prior
from da_core.methods.numerics.source_factors import SourceFactors
from da_core.methods.numerics.view import View
from da_core.support.parallel import in_threads
from da_core.support.thinning import at_most

# Each source holds a (landmarks, landmarks) matrix, and each combination factorises one.
LANDMARKS = 2_000
# Rows x landmarks^2 for about five seconds. Past 75,000 rows, the landmarks get fewer.
_MOST_PRODUCTS = 3e11
# It keeps the landmarks' kernel factorisable in 32 bits.
_JITTER = 1e-2
_CHUNK_ROWS = 2_048
# The noise is one figure among seven, which small samples settle.
_NOISE_SOURCES, _NOISE_ROWS = 5, 400
_NOISE_LEVELS = np.geomspace(0.05, 3.2, 7)


class Settings(NamedTuple):
    kernel: Kernel
    domain_weight: float
    ridge: float


def is_low_rank(view: View) -> bool:
    return view.task.n_source_rows > MAX_SOURCE_ROWS


def basis_rows(view: View) -> np.ndarray:
    """All source rows, or a sample of landmarks when they are too many."""
    most = min(LANDMARKS, int(np.sqrt(_MOST_PRODUCTS / max(1, view.task.n_source_rows))))
    return view.source_rows(range(len(view.task.sources)), most if is_low_rank(view) else None)


def label_noise(view: View, kernel: Kernel, sources: Combination) -> float:
    """The ridge with the least leave-one-out error within a source, as the median over sources."""
    best = []
    samples = [view.source_rows([source], _NOISE_ROWS) for source in sources[:_NOISE_SOURCES]]
    for rows in samples or [at_most(view.task.labelled_target_rows, _NOISE_ROWS)]:
        targets = class_targets(view.task.labels[rows], len(view.task.classes))
        values, vectors = np.linalg.eigh(kernel.between(view.features[rows], view.features[rows]))
        inverses = 1 / (np.maximum(values, 0) + _NOISE_LEVELS[:, None])
        errors = [
            np.square(vectors * each @ (vectors.T @ targets) / (vectors**2 @ each)[:, None]).sum()
            for each in inverses.astype(np.float32)
        ]
        best.append(_NOISE_LEVELS[np.argmin(errors)])
    return float(np.exp(np.median(np.log(best))))


def _factors(
    view: View, settings: Settings, combinations: tuple[Combination, ...]
) -> SourceFactors:
    def kernel(one: int, other: int) -> np.ndarray:
        left = view.features[view.source_rows([one])]
        if one == other:
            return settings.kernel.between(left, left) * np.float32(1 + settings.domain_weight)
        return settings.kernel.between(left, view.features[view.source_rows([other])])

    return SourceFactors.of(kernel, combinations, settings.ridge)


class ExactSources:
    def __init__(self, view: View, settings: Settings, combinations: Sequence[Combination]) -> None:
        self._rows = {source: view.source_rows([source]) for own in combinations for source in own}
        target = view.features[view.task.labelled_target_rows]
        across = {
            s: settings.kernel.between(view.features[r], target) for s, r in self._rows.items()
        }
        factors = view.once_for_sources(_factors, settings, tuple(filter(None, combinations)))
        self._priors = ExactPriors.of(view.task, factors, self._rows, across)
        self.prior = self._priors.prior

    def coefficients(
        self, combinations: Sequence[Combination], mixture: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Over the basis rows, (those, fits x classes). See `ExactPriors.coefficients`."""
        task = self._priors.task
        whole = np.zeros((task.n_source_rows, mixture.shape[1] * len(task.classes)), np.float32)
        for source, own in self._priors.coefficients(combinations, mixture, weights).items():
            whole[self._rows[source]] = own
        return whole


@dataclass(frozen=True)
class _Sketch:
    """Nystrom features k(x, basis) `whitening`, and each source's evidence on their weights."""

    whitening: np.ndarray
    precisions: list[np.ndarray]
    moments: list[np.ndarray]


def _sketch(view: View, settings: Settings) -> _Sketch:
    task, basis = view.task, view.features[basis_rows(view)]
    factor = cholesky(settings.kernel.between(basis, basis), _JITTER)
    whitening = factor.forward(np.eye(len(basis), dtype=np.float32)).T

    def sums(rows: np.ndarray) -> np.ndarray:
        features = factor.forward(settings.kernel.between(basis, view.features[rows]))
        targets = class_targets(task.labels[rows], len(task.classes))
        return np.hstack([features @ features.T, features @ targets])

    precisions, moments = [], []
    for source in range(len(task.sources)):
        rows = view.source_rows([source])
        total = np.asarray(
            sum(in_threads(sums, np.array_split(rows, math.ceil(len(rows) / _CHUNK_ROWS))))
        )
        # The source's own function is integrated out, which caps how much one source can claim.
        own = cholesky(settings.domain_weight * total[:, : len(basis)], settings.ridge)
        precision, moment = np.split(own.solve(total), [len(basis)], axis=1)
        precisions.append(precision)
        moments.append(moment)
    return _Sketch(whitening, precisions, moments)


class SketchedSources:
    """The same through a low-rank kernel, in time that grows only linearly with the rows."""

    def __init__(self, view: View, settings: Settings, combinations: Sequence[Combination]) -> None:
        self._task, self._sketch = view.task, view.once_for_sources(_sketch, settings)
        target = view.features[view.task.labelled_target_rows]
        basis = view.features[basis_rows(view)]
        self._target = settings.kernel.between(target, basis) @ self._sketch.whitening
        used = list(filter(None, combinations))
        self._solved = dict(zip(used, in_threads(self._solve, used), strict=True))

    def _solve(self, combination: Combination) -> tuple[np.ndarray, np.ndarray]:
        """The mean of the shared weights, and the gain: what each target row's weight takes off."""
        precision = np.sum([self._sketch.precisions[source] for source in combination], axis=0)
        moment = np.sum([self._sketch.moments[source] for source in combination], axis=0)
        solved = cholesky(precision, 1.0).solve(np.hstack([moment, self._target.T]))
        mean, left = np.split(solved, [moment.shape[1]], axis=1)
        return mean, self._target.T - left

    def prior(self, combination: Combination) -> Prior:
        if not combination:
            return no_prior(self._task)
        return Prior(*(self._target @ part for part in self._solved[combination]))

    def coefficients(
        self, combinations: Sequence[Combination], mixture: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        whitening = self._sketch.whitening
        total = np.zeros((len(whitening), *weights.shape[2:]), np.float32)
        for combination, share, own in zip(combinations, mixture, weights, strict=True):
            if combination:
                mean, gain = self._solved[combination]
                total += share[:, None] * (mean[:, None] - np.tensordot(gain, own, 1))
        return np.asarray(whitening @ total.reshape(len(total), -1))
