"""One SVM on a precomputed kernel, kept as plain arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from da_core.methods.base import Fit, Method, Plain
from da_core.methods.numerics.kernels import Gram, Kernel, gram_of
from da_core.methods.numerics.linalg import softmax
from da_core.methods.numerics.memory import MAX_SOURCE_ROWS
from da_core.methods.numerics.view import View

# 32 MB of margins at a time.
_MOST_DUELS = 2**23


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
    """Fit one-against-one machines on a (rows, rows) kernel matrix.

    Each minimises |f|^2 / 2 + C sum w_i max(0, 1 - y_i f(x_i)), or the nu form of that. `support`
    holds positions among the training rows, and `coefficients` is (classes - 1, support).
    """
    from sklearn import config_context
    from sklearn.svm import SVC, NuSVC

    classes = np.unique(labels)
    if len(classes) < 2:
        return {"classes": classes, "support": np.zeros(0, int)}
    make = SVC if penalty.name == "C" else NuSVC
    # A fit that needs more steps than this has a penalty that will not be chosen.
    steps = 20_000 + 10 * len(labels)
    machine = make(
        kernel="precomputed", max_iter=steps, shrinking=False, **{penalty.name: penalty.value}
    )
    with config_context(assume_finite=True, skip_parameter_validation=True):
        machine.fit(kernel, labels, sample_weight=weights)
    sign = -1 if len(classes) == 2 else 1  # scikit-learn flips a single machine
    return {
        "classes": classes,
        "support": machine.support_,
        "counts": machine.n_support_,
        "coefficients": (sign * machine.dual_coef_).astype(np.float32),
        "intercepts": sign * machine.intercept_,
    }


def _duels(machine: Plain, kernel: np.ndarray) -> Iterator[np.ndarray]:
    """For each class i but the last, [j, row]: by how much it beats the later class i + 1 + j."""
    ends, values = np.cumsum(machine["counts"]), kernel[:, machine["support"]].T
    # [i, j, row]: what the support rows of class i add to its duel with the jth other class.
    parts = np.empty((len(ends), len(ends) - 1, len(kernel)), np.float32)
    for part, start, end in zip(parts, ends - machine["counts"], ends, strict=True):
        np.matmul(machine["coefficients"][:, start:end], values[start:end], out=part)
    intercepts = machine["intercepts"].astype(np.float32)[:, None]
    for i in range(len(ends) - 1):
        own, intercepts = np.split(intercepts, [len(ends) - 1 - i])
        duels = parts[i, i:] + parts[i + 1 :, i]
        duels += own
        yield duels


def binary_margins(machine: Plain, kernel: np.ndarray) -> np.ndarray:
    """The margin of the second class, for a machine fitted on False and True."""
    if len(machine["classes"]) < 2:
        return np.zeros(len(kernel))
    return np.asarray(-next(_duels(machine, kernel))[0])


def _worst_duels(machine: Plain, kernel: np.ndarray) -> np.ndarray:
    """[row, class], with the winner of the SVM's vote raised above the others."""
    shape = len(machine["classes"]), len(kernel)
    wins, totals = np.zeros(shape, np.int16), np.zeros(shape, np.float32)
    worst = np.full(shape, np.inf, np.float32)
    best_against = np.full(shape, -np.inf, np.float32)
    for i, duels in enumerate(_duels(machine, kernel)):
        later = slice(i + 1, None)
        wins[i] += (duels > 0).sum(axis=0, dtype=np.int16)
        wins[later] += duels < 0
        totals[i] += duels.sum(axis=0)
        totals[later] -= duels
        worst[i] = duels.min(axis=0)
        np.maximum(best_against[later], duels, out=best_against[later])
    # Ties go to the summed margins, as in scikit-learn.
    winners = (wins + totals / (3 * (np.abs(totals) + 1.0))).argmax(axis=0)
    margins = np.minimum(worst, -best_against).T.astype(float)
    margins[np.arange(len(margins)), winners] = margins.max(axis=1) + 1e-3
    return margins


def svm_probabilities(machine: Plain, kernel: np.ndarray, n_classes: int) -> np.ndarray:
    """A softmax of each class's worst duel, whose argmax is the winner of the SVM's vote."""
    classes = machine["classes"]
    probabilities = np.zeros((len(kernel), n_classes))
    if len(classes) < 2:
        probabilities[:, classes if len(classes) else slice(None)] = 1
        return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))
    step = max(1, _MOST_DUELS // len(classes) ** 2)
    # Worst duels lie closer together the more classes there are.
    sharpness = 1 + 1.2 * np.log(len(classes) / 2)
    for start in range(0, len(kernel), step):
        margins = _worst_duels(machine, kernel[start : start + step])
        probabilities[start : start + step, classes] = softmax(sharpness * margins)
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


def machine_kernels(model: Plain, points: np.ndarray) -> list[tuple[Plain, np.ndarray]]:
    """Each packed machine with its kernel values for `points`."""
    kernels = [Kernel(*machine["kernel"]) for machine in model["machines"]]
    values = {kernel: kernel.between(points, model["rows"]) for kernel in set(kernels)}
    return [(m, values[kernel]) for m, kernel in zip(model["machines"], kernels, strict=True)]


@dataclass(kw_only=True, eq=False, repr=False)
class SVMMethod(Method):
    """A method whose model is packed machines, each with an optional vote."""

    def _predict(self, model: Plain, points: np.ndarray) -> np.ndarray:
        votes = [
            machine.get("vote", 1.0) * svm_probabilities(machine, kernel, len(self.classes_))
            for machine, kernel in machine_kernels(model, points)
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
