"""What adaptation has to beat: the target alone, the sources alone, and both pooled."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from da_core.evaluation.choice import stitch
from da_core.methods.base import MANY_LABELS, Fit, Plain
from da_core.methods.combinations import Combination
from da_core.methods.numerics.kernels import (
    KERNEL_NAMES,
    Kernel,
    default_kernel,
    gram_of,
    kernel_grid,
)
from da_core.methods.numerics.view import View
from da_core.methods.parameters import parameter
from da_core.methods.svm import (
    Penalty,
    SVMMethod,
    fit_svm,
    pack_machines,
    prepare_gram,
    svm_probabilities,
)
from da_core.methods.svm_search import Candidate, fit_winner

# An SVM is a machine for each pair of classes, so past this many a search costs too much.
_MANY_CLASSES = 100
# The middle of the searches' grid, for rows of unit mean length.
_USUAL_C = 3.0


def _among_sources(
    view: View, sources: Combination, kernel: Kernel
) -> tuple[np.ndarray, np.ndarray]:
    """These sources' rows and their kernel matrix, which is most of every fold's."""
    gram = gram_of(view)
    rows = gram.by_class(gram.source_rows(sources))
    return rows, gram.between(kernel, rows, rows)


def _fit_once(view: View, job: tuple[Candidate, int | None]) -> Any:
    """The final machine, or a fold's probabilities. As tasks alike, they fill all cores."""
    (sources, kernel, penalty, _), fold = job
    task, gram = view.task, gram_of(view)
    shared, among = view.once(_among_sources, sources, kernel)
    own, count = gram.by_class(task.target_training_rows(fold)), len(shared)
    rows = np.concatenate([shared, own])
    square = np.empty((len(rows), len(rows)))
    square[:count, :count], square[count:] = among, gram.between(kernel, own, rows)
    square[:count, count:] = square[count:, :count].T
    machine = fit_svm(square, task.labels[rows], penalty)
    if fold is None:
        return machine, rows, kernel
    held = gram.between(kernel, task.held_rows(fold), rows)
    return svm_probabilities(machine, held, len(task.classes))


def _merit_on_a_sample(view: View, candidate: Candidate) -> float:
    task, gram = view.task, gram_of(view)
    shuffled = np.random.default_rng(0).permutation(task.labelled_target_rows)
    seen, held = np.array_split(shuffled[: 3 * MANY_LABELS], 2)
    machine = fit_svm(gram.square(candidate.kernel, seen), task.labels[seen], candidate.penalty)
    scores = svm_probabilities(
        machine, gram.between(candidate.kernel, held, seen), len(task.classes)
    )
    return float(np.mean(scores.argmax(axis=1) == task.labels[held]))


def _fit_fixed(fit: Fit, candidate: Candidate) -> tuple[Plain, np.ndarray]:
    jobs = [(candidate, fold) for fold in (None, *range(fit.task.n_folds))]
    machine, *held = fit.run(_fit_once, fit.view, jobs, "Fitting SVMs")
    fit.view.forget(_among_sources, candidate.combination, candidate.kernel)
    return pack_machines(fit.view, [machine]), stitch(fit.task, held.__getitem__)


@dataclass(kw_only=True, eq=False, repr=False)
class TargetOnly(SVMMethod):
    """An SVM on the labelled target rows, with its kernel and C cross-validated."""

    needs_target_labels: ClassVar[bool] = True
    needs_sources: ClassVar[bool] = False

    def _fit(self, fit: Fit) -> tuple[Plain, np.ndarray]:
        task, kernels = fit.task, kernel_grid(["linear", "rbf"])
        grid = [Candidate((), kernel, Penalty("C", c)) for kernel in kernels for c in (10.0, 1.0)]
        gram_of(fit.view)
        if len(task.classes) > _MANY_CLASSES:
            fit.note("With so many classes, the target-only SVM is not tuned.")
            return _fit_fixed(fit, Candidate((), default_kernel("rbf"), Penalty("C", _USUAL_C)))
        if len(task.labelled_target_rows) > MANY_LABELS:
            fit.note("With so many labels, the target-only SVM is tuned on a sample of them.")
            merits = fit.run(_merit_on_a_sample, fit.view, grid, "Tuning", (0, 0.1))
            return _fit_fixed(fit, grid[int(np.argmax(merits))])
        return fit_winner(fit, dict.fromkeys(fit.task.fits, grid), (0, 1))


@dataclass(kw_only=True, eq=False, repr=False)
class FixedSVM(SVMMethod):
    kernel: str = parameter(
        "choice", "rbf", "Kernel", "How the SVM compares rows.", options=KERNEL_NAMES
    )
    c: float = parameter(
        "float", _USUAL_C, "C", "Larger fits the training rows more closely.", low=1e-4, high=1e4
    )


def _source_machine(view: View, sources: Combination, kernel: Kernel, c: float) -> Plain:
    gram = gram_of(view)
    rows = gram.by_class(gram.source_rows(sources))
    return fit_svm(gram.square(kernel, rows), view.task.labels[rows], Penalty("C", c))


@dataclass(kw_only=True, eq=False, repr=False)
class SourcesOnly(FixedSVM):
    """An SVM that sees no target label."""

    def _fit(self, fit: Fit) -> tuple[Plain, np.ndarray]:
        task, gram, kernel = fit.task, prepare_gram(fit), default_kernel(self.kernel)
        rows = gram.by_class(gram.source_rows(fit.sources))
        machine = fit.view.once_for_sources(_source_machine, fit.sources, kernel, self.c)
        scored = gram.between(kernel, task.scored_rows, rows)
        model = pack_machines(fit.view, [(machine, rows, kernel)])
        return model, svm_probabilities(machine, scored, len(task.classes))


@dataclass(kw_only=True, eq=False, repr=False)
class Pooled(FixedSVM):
    """An SVM on the sources and the labelled target rows together."""

    needs_sources: ClassVar[bool] = False

    def _fit(self, fit: Fit) -> tuple[Plain, np.ndarray]:
        prepare_gram(fit)
        candidate = Candidate(fit.sources, default_kernel(self.kernel), Penalty("C", self.c))
        return _fit_fixed(fit, candidate)
