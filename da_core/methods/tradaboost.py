"""TrAdaBoost with the correction factor, over an SVM."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from da_core.evaluation.choice import stitch
from da_core.methods.base import Fit, Plain
from da_core.methods.baselines import FixedSVM
from da_core.methods.combinations import Combination, CombiningMethod, describe_combination
from da_core.methods.numerics.kernels import Kernel, default_kernel, gram_of
from da_core.methods.numerics.view import View
from da_core.methods.numerics.weights import target_weights
from da_core.methods.parameters import parameter
from da_core.methods.screening import shortlist_pairs
from da_core.methods.svm import Penalty, fit_svm, pack_machines, prepare_gram, svm_probabilities
from da_core.support.parallel import announce

# libsvm drops rows of weight zero without renumbering, so no weight may reach it.
_LEAST_WEIGHT = 1e-8
# The fewest that can outvote one bad round.
_LIGHT_ROUNDS = 3
CURVE_NAME = "Weighted error on the labelled target rows"


def boosting_round(
    weights: np.ndarray, losses: np.ndarray, is_target: np.ndarray, rounds: int
) -> tuple[np.ndarray, float, float]:
    """Return the new weights (summing to 1), the target error eps and the learner's vote.

        beta = 1 / (1 + sqrt(2 ln N_t / M)),    vote = 1/2 ln((1 - eps) / eps)
        source: w <- gamma w exp(-beta loss),    target: w <- w exp(2 vote loss)

    gamma is the growth of the target's total weight, which is 2 (1 - eps) for zero-one losses.
    eps counts as at least half an error in N_t + 1 rows and at most 1/2, so votes are finite.
    """
    n_target = int(is_target.sum())
    error = float(np.average(losses[is_target], weights=weights[is_target]))
    bounded = min(0.5, max(error, 0.5 / (n_target + 1)))
    vote = float(np.log((1 - bounded) / bounded) / 2)
    beta = 1 / (1 + np.sqrt(2 * np.log(n_target) / rounds))
    raised = np.exp(2 * vote * losses)
    gamma = np.average(raised[is_target], weights=weights[is_target])
    factors = np.where(is_target, raised, gamma * np.exp(-beta * losses))
    weights = np.maximum(weights * factors / (weights @ factors), _LEAST_WEIGHT / len(weights))
    return weights, error, vote


class _Job(NamedTuple):
    combination: Combination
    fold: int | None
    kernel: Kernel
    penalty: Penalty
    rounds: int
    target_share: float
    soft_error: bool
    per_source: bool


@dataclass
class _Boosted:
    machines: list[tuple[Plain, np.ndarray, Kernel]]
    held: np.ndarray
    errors: np.ndarray
    rows: np.ndarray
    weights: np.ndarray


def _boost(view: View, job: _Job) -> _Boosted:
    task, gram = view.task, gram_of(view)
    rows = gram.training_rows(job.combination, job.fold)
    labels, domains, n_classes = task.labels[rows], task.domains[rows], len(task.classes)
    is_target = rows >= task.n_source_rows
    whole = gram.square(job.kernel, rows)
    # Transposed, the columns of support rows are quick to gather.
    everything = gram.between(job.kernel, rows, np.concatenate([rows, task.held_rows(job.fold)])).T

    def learn(mask: np.ndarray, weights: np.ndarray) -> tuple[Plain, np.ndarray, np.ndarray]:
        group = np.flatnonzero(mask)
        kernel = whole if mask.all() else gram.square(job.kernel, rows[group])
        # Weights of mean 1: with sum 1 they would shrink C.
        machine = fit_svm(kernel, labels[group], job.penalty, weights[group] / weights.mean())
        machine["support"] = group[machine["support"]]
        predicted = svm_probabilities(machine, everything, n_classes)
        losses = (predicted[: len(rows)].argmax(axis=1) != labels).astype(float)
        if job.soft_error:
            losses = np.where(is_target, 1 - predicted[np.arange(len(rows)), labels], losses)
        return machine, predicted, losses

    weights = target_weights(is_target, job.target_share) / len(rows)
    machines, held, errors, votes = [], [], [], []
    for _ in range(job.rounds):
        used = np.ones(len(rows), bool)
        if job.per_source:
            # Sources compete without the target rows, which any of them could memorise.
            masks = [domains == source for source in job.combination]
            trials = [(weights * learn(mask, weights)[2])[is_target].sum() for mask in masks]
            used = masks[int(np.argmin(trials))] | is_target
        machine, predicted, losses = learn(used, weights)
        error, vote = 0.5, 0.0
        if is_target.any():
            weights, error, vote = boosting_round(weights, losses, is_target, job.rounds)
        machines.append(machine)
        held.append(predicted[len(rows) :])
        errors.append(error)
        votes.append(vote)
        announce(errors)
    # If no round beat an error of 1/2, all of them count alike.
    says = np.array(votes) / sum(votes) if any(votes) else np.full(job.rounds, 1 / job.rounds)
    kept = [
        ({**m, "vote": float(s)}, rows, job.kernel)
        for m, s in zip(machines, says, strict=True)
        if s
    ]
    return _Boosted(kept, np.tensordot(says, held, 1), np.array(errors), rows, weights)


def _history(fit: Fit, finals: Sequence[_Boosted]) -> Plain:
    weights = np.zeros(len(fit.task.labels))
    for boosted in finals:
        weights[boosted.rows] += boosted.weights / len(finals)
    errors = np.mean([boosted.errors for boosted in finals], axis=0)
    return {"curve": errors, "curve_name": CURVE_NAME, "row_weights": weights}


@dataclass(kw_only=True, eq=False, repr=False)
class Boosting(FixedSVM):
    needs_target_labels: ClassVar[bool] = True

    rounds: int = parameter(
        "int", 10, "Rounds", "How many SVMs are fitted and vote.", low=1, high=500
    )
    target_share: float = parameter(
        "float",
        0.3,
        "Starting weight of the target",
        "The share of all weight that the labelled target rows start with, at least.",
        high=0.9,
    )
    error: str = parameter(
        "choice",
        "probability",
        "Target error",
        "An SVM often makes no error on its own rows, so by default a row's error is 1 minus the "
        "probability of its class. Zero-one is the paper's.",
        options=("probability", "zero-one"),
    )

    def _boost_all(
        self,
        fit: Fit,
        plan: dict[int | None, list[Combination]],
        per_source: bool,
        start: float,
        rounds: int,
    ) -> tuple[Plain, np.ndarray]:
        """Boost each fit's combinations, and average them."""
        settings = default_kernel(self.kernel), Penalty("C", self.c), rounds, self.target_share
        jobs = [
            _Job(combination, fold, *settings, self.error == "probability", per_source)
            for fold, combinations in plan.items()
            for combination in combinations
        ]
        results = fit.run(
            _boost, fit.view, jobs, "Boosting", (start, 1), (CURVE_NAME, lambda r: r.errors)
        )
        by_fit = {
            f: [r for job, r in zip(jobs, results, strict=True) if job.fold == f] for f in plan
        }
        fit.history |= _history(fit, by_fit[None])
        model = pack_machines(fit.view, [m for boosted in by_fit[None] for m in boosted.machines])
        return model, stitch(fit.task, lambda fold: np.mean([r.held for r in by_fit[fold]], axis=0))


@dataclass(kw_only=True, eq=False, repr=False)
class TrAdaBoost(Boosting, CombiningMethod):
    """Boosting on the concatenated sources."""

    use: str = parameter(
        "choice",
        "best",
        "Combinations to use",
        "Best picks one combination by ridge screening, all joins every chosen source, and fused "
        "averages over the combinations.",
        options=("best", "all", "fused"),
    )

    def _fit(self, fit: Fit) -> tuple[Plain, np.ndarray]:
        prepare_gram(fit)
        combinations = [fit.sources] if self.use == "all" else self._combinations(fit)
        plan = dict.fromkeys(fit.task.fits, combinations)
        if self.use == "best":
            pairs = [(combination, default_kernel(self.kernel)) for combination in combinations]
            plan = {f: [best[0][0]] for f, best in shortlist_pairs(fit, pairs, 1, (0, 0.1)).items()}
            fit.history["choice"] = describe_combination(fit.task, plan[None][0])
        rounds = min(self.rounds, _LIGHT_ROUNDS) if self.is_light else self.rounds
        return self._boost_all(fit, plan, False, 0.1 if self.use == "best" else 0, rounds)


@dataclass(kw_only=True, eq=False, repr=False)
class MultiSourceTrAdaBoost(Boosting):
    """Each round fits an SVM for each source, and keeps the one with the lowest target error."""

    def _fit(self, fit: Fit) -> tuple[Plain, np.ndarray]:
        prepare_gram(fit)
        return self._boost_all(
            fit, dict.fromkeys(fit.task.fits, [fit.sources]), True, 0, self.rounds
        )
