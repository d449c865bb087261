"""One SVM on a precomputed kernel, kept as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from da_core.methods.base import Fit, Method, Plain
from da_core.methods.numerics.kernels import Gram, Kernel, gram_of
from da_core.methods.numerics.linalg import softmax
from da_core.methods.numerics.memory import MAX_SOURCE_ROWS
from da_core.methods.numerics.view import View


class Penalty(NamedTuple):
    """The C of a C-SVM, or the nu of a nu-SVM."""

    name: str
    value: float

    def __str__(self) -> str:
        return f"{self.name} = {self.value:g}"


def is_feasible(penalty: Penalty, labels: np.ndarray) -> bool:
    """nu is at most 2 min(n_i, n_j) / (n_i + n_j) for every pair of classes."""
    sizes = np.unique(labels, return_counts=True)[1]
    if penalty.name == "C" or len(sizes) < 2:
        return True
    return bool(penalty.value < 2 * sizes.min() / (sizes.min() + sizes.max()))


def fit_svm(
    kernel: np.ndarray, labels: np.ndarray, penalty: Penalty, weights: np.ndarray | None = None
) -> Plain:
    """Fit one-against-one machines. `support` holds positions among the training rows."""
    from sklearn import config_context
    from sklearn.svm import SVC, NuSVC

    classes = np.unique(labels)
    if len(classes) < 2:
        return {"classes": classes, "support": np.zeros(0, int)}
    make = SVC if penalty.name == "C" else NuSVC
    machine = make(kernel="precomputed", max_iter=20_000 + 10 * len(labels))
    machine.set_params(**{penalty.name: penalty.value})
    with config_context(assume_finite=True):
        machine.fit(kernel, labels, sample_weight=weights)
    sign = -1 if len(classes) == 2 else 1  # scikit-learn flips a single machine
    return {
        "classes": classes,
        "support": machine.support_,
        "counts": machine.n_support_,
        "coefficients": (sign * machine.dual_coef_).astype(np.float32),
        "intercepts": sign * machine.intercept_,
    }


def _duels(machine: Plain, kernel: np.ndarray) -> np.ndarray:
    """[row, i, j]: by how much class i beats class j."""
    count = len(machine["classes"])
    ends = np.cumsum(machine["counts"])
    parts = np.zeros((len(kernel), count, count), np.float32)
    for i, (start, end) in enumerate(zip(ends - machine["counts"], ends, strict=True)):
        own = machine["support"][start:end]
        sums = kernel[:, own] @ machine["coefficients"][:, start:end].T
        parts[:, i, :i], parts[:, i, i + 1 :] = sums[:, :i], sums[:, i:]
    intercepts = np.zeros((count, count), np.float32)
    intercepts[np.triu_indices(count, 1)] = machine["intercepts"]
    upper = np.triu(parts + parts.transpose(0, 2, 1) + intercepts, 1)
    return np.asarray(upper - upper.transpose(0, 2, 1))


def binary_margins(machine: Plain, kernel: np.ndarray) -> np.ndarray:
    """The margin of the second class, for a machine fitted on False and True."""
    return (
        _duels(machine, kernel)[:, 1, 0] if len(machine["classes"]) == 2 else np.zeros(len(kernel))
    )


def svm_probabilities(machine: Plain, kernel: np.ndarray, n_classes: int) -> np.ndarray:
    """A softmax of each class's worst duel, whose argmax is the winner of the SVM's vote."""
    classes = machine["classes"]
    probabilities = np.zeros((len(kernel), n_classes))
    if len(classes) < 2:
        probabilities[:, classes if len(classes) else slice(None)] = 1
        return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))
    duels = _duels(machine, kernel)
    totals = duels.sum(axis=2)
    winners = ((duels > 0).sum(axis=2) + totals / (3 * (np.abs(totals) + 1))).argmax(axis=1)
    duels[:, np.arange(len(classes)), np.arange(len(classes))] = np.inf
    worst = duels.min(axis=2).astype(float)
    worst[np.arange(len(worst)), winners] = worst.max(axis=1) + 1e-3
    # Worst duels lie closer together the more classes there are.
    probabilities[:, classes] = softmax(worst * (1 + 1.2 * np.log(len(classes) / 2)))
    return probabilities


def pack_machines(view: View, machines: Sequence[tuple[Plain, np.ndarray, Kernel]]) -> Plain:
    """Store machines, each given with its training rows, over one copy of their support rows."""
    supports = [rows[machine["support"]] for machine, rows, _ in machines]
    used = np.unique(np.concatenate(supports))
    return {
        "rows": view.features[used],
        "machines": [
            {**machine, "support": np.searchsorted(used, support), "kernel": list(kernel)}
            for (machine, _, kernel), support in zip(machines, supports, strict=True)
        ],
    }


def machine_kernels(model: Plain, rows: np.ndarray) -> list[tuple[Plain, np.ndarray]]:
    """Each packed machine with its kernel values for `rows`."""
    kernels = [Kernel(*machine["kernel"]) for machine in model["machines"]]
    values = {kernel: kernel.between(rows, model["rows"]) for kernel in set(kernels)}
    return [(m, values[kernel]) for m, kernel in zip(model["machines"], kernels, strict=True)]


@dataclass(kw_only=True, eq=False, repr=False)
class SVMMethod(Method):
    """A method whose model is packed machines, each with an optional vote."""

    def _predict(self, model: Plain, rows: np.ndarray) -> np.ndarray:
        votes = [
            machine.get("vote", 1.0) * svm_probabilities(machine, kernel, len(self.classes_))
            for machine, kernel in machine_kernels(model, rows)
        ]
        return np.asarray(sum(votes))


def prepare_gram(fit: Fit) -> Gram:
    """Build the Gram matrix with all cores before tasks start, and note any sampling."""
    if fit.task.n_source_rows > MAX_SOURCE_ROWS:
        fit.note(
            f"SVMs train on a sample of {MAX_SOURCE_ROWS:,} of the "
            f"{fit.task.n_source_rows:,} source rows."
        )
    return gram_of(fit.view)
