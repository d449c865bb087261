"""What a combination of sources says about the target, before any target label.

Kernel ridge is a Gaussian process. Its kernel here is k(x, z) (1 + a [same domain]): one function
that all domains share, plus a smaller one for each domain.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from da_core.methods.combinations import Combination
from da_core.methods.numerics.kernels import Kernel, gram_of
from da_core.methods.numerics.linalg import cholesky, solve
from da_core.methods.numerics.memory import MAX_SOURCE_ROWS
from da_core.methods.numerics.view import View
from da_core.methods.screening import class_targets

LANDMARKS = 2_000
_CHUNK_ROWS = 4_096
_NOISE_SOURCES, _NOISE_ROWS = 5, 400
_NOISE_LEVELS = np.geomspace(0.05, 3.2, 7)


class Settings(NamedTuple):
    kernel: Kernel
    domain_weight: float
    ridge: float
    target_ridge: float


@dataclass(frozen=True)
class Prior:
    """Over the basis rows b, a target row x has the mean k(x, b) `coefficients`.

    The sources explain k(x, b) `gain` of its covariance with the labelled target rows.
    """

    coefficients: np.ndarray
    gain: np.ndarray


def is_low_rank(view: View) -> bool:
    return view.task.n_source_rows > MAX_SOURCE_ROWS


def basis_rows(view: View) -> np.ndarray:
    """All source rows, or a sample of landmarks when they are too many."""
    most = LANDMARKS if is_low_rank(view) else None
    return view.source_rows(range(len(view.task.sources)), most)


def label_noise(view: View, kernel: Kernel, sources: Combination) -> float:
    """The ridge with the least leave-one-out error within a source, as the median over sources."""
    best = []
    for source in sources[:_NOISE_SOURCES]:
        rows = view.source_rows([source], _NOISE_ROWS)
        targets = class_targets(view.task.labels[rows], len(view.task.classes))
        values, vectors = np.linalg.eigh(kernel.between(view.features[rows], view.features[rows]))
        inverses = 1 / (np.maximum(values, 0) + _NOISE_LEVELS[:, None])
        errors = [
            np.square(vectors * each @ (vectors.T @ targets) / (vectors**2 @ each)[:, None]).sum()
            for each in inverses.astype(np.float32)
        ]
        best.append(_NOISE_LEVELS[np.argmin(errors)])
    return float(np.exp(np.median(np.log(best))))


def _exact_prior(view: View, settings: Settings, combination: Combination) -> Prior:
    task, gram = view.task, gram_of(view)
    rows = gram.source_rows(combination)
    square = gram.square(settings.kernel, rows)
    for source in combination:
        start, end = np.searchsorted(task.domains[rows], [source, source + 1])
        square[start:end, start:end] *= 1 + settings.domain_weight
    sides = np.hstack(
        [
            class_targets(task.labels[rows], len(task.classes)),
            gram.between(settings.kernel, task.labelled_target_rows, rows).T,
        ]
    )
    solved = np.zeros((task.n_source_rows, sides.shape[1]), np.float32)
    solved[rows] = solve(cholesky(square, settings.ridge), sides)
    return Prior(*np.split(solved, [len(task.classes)], axis=1))


@dataclass(frozen=True)
class _Sketch:
    """Nystrom features k(x, b) `whitening`, and each source's evidence on their shared weights."""

    whitening: np.ndarray
    precisions: list[np.ndarray]
    moments: list[np.ndarray]
    target: np.ndarray


def _sketch(view: View, settings: Settings) -> _Sketch:
    task, basis = view.task, view.features[basis_rows(view)]
    identity = np.eye(len(basis), dtype=np.float32)
    factor = cholesky(settings.kernel.between(basis, basis), 1e-2)
    whitening = np.ascontiguousarray(np.linalg.inv(factor).T, np.float32)
    precisions, moments = [], []
    for source in range(len(task.sources)):
        rows = view.source_rows([source])
        scatter = np.zeros_like(identity)
        moment = np.zeros((len(basis), len(task.classes)), np.float32)
        for part in np.array_split(rows, -(-len(rows) // _CHUNK_ROWS)):
            features = settings.kernel.between(view.features[part], basis) @ whitening
            scatter += features.T @ features
            moment += features.T @ class_targets(task.labels[part], len(task.classes))
        # The source's own function is integrated out, which caps how much one source can claim.
        own = cholesky(settings.domain_weight * scatter, settings.ridge)
        precision, moment = np.split(solve(own, np.hstack([scatter, moment])), [len(basis)], axis=1)
        precisions.append(precision)
        moments.append(moment)
    target = settings.kernel.between(view.features[task.labelled_target_rows], basis) @ whitening
    return _Sketch(whitening, precisions, moments, target.T)


def _low_rank_prior(view: View, settings: Settings, combination: Combination) -> Prior:
    sketch = sketch_of(view, settings)
    factor = cholesky(np.sum([sketch.precisions[source] for source in combination], axis=0), 1.0)
    moment = np.sum([sketch.moments[source] for source in combination], axis=0)
    mean, left = np.split(solve(factor, np.hstack([moment, sketch.target])), [moment.shape[1]], 1)
    return Prior(sketch.whitening @ mean, sketch.whitening @ (sketch.target - left))


def sketch_of(view: View, settings: Settings) -> _Sketch:
    return view.once(_sketch, settings)


def source_prior(view: View, settings: Settings, combination: Combination) -> Prior:
    if not combination:
        widths = len(view.task.classes), len(view.task.labelled_target_rows)
        return Prior(*(np.zeros((len(basis_rows(view)), width), np.float32) for width in widths))
    return (_low_rank_prior if is_low_rank(view) else _exact_prior)(view, settings, combination)
