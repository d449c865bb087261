"""What adaptation has to beat: the target alone, the sources alone, and both pooled."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from da_core.methods.base import Fit, Plain
from da_core.methods.numerics.kernels import KERNEL_NAMES, default_kernel, kernel_grid
from da_core.methods.parameters import parameter
from da_core.methods.svm import (
    Penalty,
    SVMMethod,
    fit_svm,
    pack_machines,
    prepare_gram,
    svm_probabilities,
)
from da_core.methods.svm_search import Candidate, cross_validate, fit_candidate, fit_winner


@dataclass(kw_only=True, eq=False, repr=False)
class TargetOnly(SVMMethod):
    """An SVM on the labelled target rows, with its kernel and C cross-validated."""

    needs_target_labels: ClassVar[bool] = True

    def _fit(self, fit: Fit) -> tuple[Plain, np.ndarray]:
        kernels = kernel_grid(["linear", "rbf"])
        grid = [Candidate((), kernel, Penalty("C", c)) for kernel in kernels for c in (10.0, 1.0)]
        return fit_winner(fit, dict.fromkeys(fit.task.fits, grid), (0, 1))


@dataclass(kw_only=True, eq=False, repr=False)
class FixedSVM(SVMMethod):
    kernel: str = parameter(
        "choice", "rbf", "Kernel", "How the SVM compares rows.", options=KERNEL_NAMES
    )
    c: float = parameter(
        "float", 3.0, "C", "Larger fits the training rows more closely.", low=1e-4, high=1e4
    )


@dataclass(kw_only=True, eq=False, repr=False)
class SourcesOnly(FixedSVM):
    """An SVM that sees no target label."""

    def _fit(self, fit: Fit) -> tuple[Plain, np.ndarray]:
        task, gram, kernel = fit.task, prepare_gram(fit), default_kernel(self.kernel)
        rows = gram.source_rows(fit.sources)
        machine = fit_svm(gram.square(kernel, rows), task.labels[rows], Penalty("C", self.c))
        scored = gram.between(kernel, task.scored_rows, rows)
        model = pack_machines(fit.view, [(machine, rows, kernel)])
        return model, svm_probabilities(machine, scored, len(task.classes))


@dataclass(kw_only=True, eq=False, repr=False)
class Pooled(FixedSVM):
    """An SVM on the sources and the labelled target rows together."""

    def _fit(self, fit: Fit) -> tuple[Plain, np.ndarray]:
        prepare_gram(fit)
        candidate = Candidate(fit.sources, default_kernel(self.kernel), Penalty("C", self.c))
        scores = cross_validate(fit, [candidate], (0, 0.8))
        out_of_fold = scores.get(candidate, np.zeros((0, len(fit.task.classes))))
        return pack_machines(fit.view, [fit_candidate(fit.view, candidate)]), out_of_fold
