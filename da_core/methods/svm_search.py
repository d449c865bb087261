"""Brute force: search source combinations, kernels and penalties for one multi-class SVM."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from da_core.evaluation.choice import choosing_rows, merit, stitch
from da_core.methods.base import Fit, Plain
from da_core.methods.combinations import Combination, CombiningMethod, describe_combination
from da_core.methods.numerics.kernels import KERNEL_NAMES, Kernel, gram_of, kernel_grid
from da_core.methods.numerics.view import View
from da_core.methods.parameters import parameter
from da_core.methods.screening import Pair, shortlist_pairs
from da_core.methods.svm import (
    Penalty,
    SVMMethod,
    binary_margins,
    fit_svm,
    is_feasible,
    pack_machines,
    prepare_gram,
    svm_probabilities,
)
from da_core.support.errors import NotApplicableError
from da_core.task.task import Task


class Candidate(NamedTuple):
    """One point of the grid. With `against_all`, it separates that class from all the others."""

    combination: Combination
    kernel: Kernel
    penalty: Penalty
    against_all: int | None = None

    def labels(self, task: Task, rows: np.ndarray) -> np.ndarray:
        labels = task.labels[rows]
        return np.asarray(labels if self.against_all is None else labels == self.against_all)


def fit_candidate(view: View, candidate: Candidate) -> tuple[Plain, np.ndarray, Kernel]:
    gram = gram_of(view)
    rows = gram.training_rows(candidate.combination, None)
    labels = candidate.labels(view.task, rows)
    machine = fit_svm(gram.square(candidate.kernel, rows), labels, candidate.penalty)
    return machine, rows, candidate.kernel


def score_fold(view: View, job: tuple[list[Candidate], int | None]) -> list[np.ndarray | None]:
    """Score candidates that share a combination and a kernel, and so one kernel matrix.

    With no fold, they train on the sources alone and score every scored row.
    """
    candidates, fold = job
    task, gram = view.task, gram_of(view)
    rows, scored = gram.source_rows(candidates[0].combination), task.scored_rows
    if fold is not None:
        rows, scored = gram.training_rows(candidates[0].combination, fold), task.held_rows(fold)
    square = gram.square(candidates[0].kernel, rows)
    held = gram.between(candidates[0].kernel, scored, rows)
    results: list[np.ndarray | None] = []
    for candidate in candidates:
        labels = candidate.labels(task, rows)
        try:
            feasible = is_feasible(candidate.penalty, labels)
            machine = fit_svm(square, labels, candidate.penalty) if feasible else None
        except ValueError:  # a nu-SVM that finds no margin has no finite solution
            machine = None
        if machine is None:
            results.append(None)
        elif candidate.against_all is None:
            results.append(svm_probabilities(machine, held, len(task.classes)))
        else:
            results.append(binary_margins(machine, held)[:, None])
    return results


def by_kernel_matrix(candidates: Iterable[Candidate]) -> list[list[Candidate]]:
    groups: dict[Pair, list[Candidate]] = {}
    for candidate in dict.fromkeys(candidates):
        groups.setdefault(candidate[:2], []).append(candidate)
    return list(groups.values())


def cross_validate(
    fit: Fit, candidates: Iterable[Candidate], span: tuple[float, float]
) -> dict[Candidate, np.ndarray]:
    """Out-of-fold probabilities (or margins) of each candidate that can be fitted."""
    task, gram = fit.task, gram_of(fit.view)
    jobs = [(group, fold) for group in by_kernel_matrix(candidates) for fold in range(task.n_folds)]
    by_fold: dict[Candidate, list[np.ndarray | None]] = {}
    for (group, _), results in zip(
        jobs, fit.run(score_fold, fit.view, jobs, "Fitting SVMs", span), strict=True
    ):
        for candidate, result in zip(group, results, strict=True):
            by_fold.setdefault(candidate, []).append(result)
    scores = {}
    for candidate, results in by_fold.items():
        fitted = [result for result in results if result is not None]
        labels = candidate.labels(task, gram.training_rows(candidate.combination, None))
        if len(fitted) == len(results) and is_feasible(candidate.penalty, labels):
            scores[candidate] = stitch(task, fitted.__getitem__)
        else:
            fit.note(
                f"{candidate.penalty} was skipped where the classes are too uneven or overlap."
            )
    return scores


def usable(candidates: Iterable[Candidate], scores: dict[Candidate, np.ndarray]) -> list[Candidate]:
    fitted = [candidate for candidate in candidates if candidate in scores]
    if not fitted:
        raise NotApplicableError("No setting could be fitted. Add a value of C, or a smaller nu.")
    return fitted


def search_table(task: Task, scores: dict[Candidate, float], chosen: Sequence[Candidate]) -> Plain:
    return {
        "sources": [[task.sources[source] for source in c.combination] for c in scores],
        "kernel": [str(candidate.kernel) for candidate in scores],
        "penalty": [str(candidate.penalty) for candidate in scores],
        "score": np.array(list(scores.values())),
        "chosen": [candidate in chosen for candidate in scores],
    }


def fit_winner(
    fit: Fit, grids: dict[int | None, list[Candidate]], span: tuple[float, float]
) -> tuple[Plain, np.ndarray]:
    """Fit the best candidate. Each fold is scored by the winner of the other folds."""
    task, labels = fit.task, fit.task.scored_labels
    scores = cross_validate(fit, (candidate for grid in grids.values() for candidate in grid), span)

    def winner(fold: int | None) -> Candidate:
        rows = choosing_rows(task, fold)
        return max(usable(grids[fold], scores), key=lambda c: float(merit(scores[c], labels, rows)))

    best = winner(None)
    accuracy = {c: float(np.mean(p.argmax(axis=1) == labels)) for c, p in scores.items()}
    fit.history["search"] = search_table(task, accuracy, [best])
    sources = describe_combination(task, best.combination)
    fit.history["choice"] = f"{sources}; {best.kernel}; {best.penalty}"
    out_of_fold = stitch(task, lambda fold: scores[winner(fold)][task.folds == fold])
    return pack_machines(fit.view, [fit_candidate(fit.view, best)]), out_of_fold


@dataclass(kw_only=True, eq=False, repr=False)
class GridMethod(CombiningMethod, SVMMethod):
    """The grid that both brute-force methods search."""

    needs_target_labels: ClassVar[bool] = True

    kernels: Sequence[str] = parameter(
        "choices",
        KERNEL_NAMES,
        "Kernels",
        "Each has its own few widths or degrees.",
        options=KERNEL_NAMES,
    )
    c_values: Sequence[float] = parameter(
        "numbers",
        (0.5, 3.0, 30.0),
        "Values of C",
        "Larger fits the training rows more closely.",
        low=1e-4,
        high=1e4,
    )
    nu_values: Sequence[float] = parameter(
        "numbers",
        (0.12, 0.4),
        "Values of nu",
        "Roughly the share of rows that may be wrong.",
        low=1e-3,
        high=0.99,
    )
    search: str = parameter(
        "choice",
        "screened",
        "Search",
        "Screened ranks combinations and kernels by ridge regression, and fits SVMs for the best. "
        "Exhaustive fits every one.",
        options=("screened", "exhaustive"),
    )

    def _pairs(self, fit: Fit) -> list[Pair]:
        kernels = kernel_grid(self.kernels)[: 1 if self.is_light else None]
        return [(c, kernel) for c in self._combinations(fit) for kernel in kernels]

    def _candidates(self, pairs: Sequence[Pair], against_all: int | None = None) -> list[Candidate]:
        penalties = [Penalty("C", float(value)) for value in self.c_values]
        penalties += [Penalty("nu", float(value)) for value in self.nu_values]
        if self.is_light:
            penalties = penalties[len(self.c_values) // 2 :][:1]
        return [Candidate(*pair, penalty, against_all) for pair in pairs for penalty in penalties]


@dataclass(kw_only=True, eq=False, repr=False)
class SVMSearch(GridMethod):
    """One multi-class SVM: the same combination, kernel and penalty for all classes."""

    def _fit(self, fit: Fit) -> tuple[Plain, np.ndarray]:
        prepare_gram(fit)
        pairs = self._pairs(fit)
        shortlists = dict.fromkeys(fit.task.fits, pairs)
        if self.search == "screened":
            shortlists = shortlist_pairs(fit, pairs, 1, (0, 0.4))
        grids = {fold: self._candidates(shortlist) for fold, shortlist in shortlists.items()}
        return fit_winner(fit, grids, (0.4, 0.95))
