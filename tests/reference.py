"""Slow, plain versions of the methods, on scikit-learn, for tests and benchmarks."""

import numpy as np
from scipy.special import softmax
from sklearn.svm import SVC, NuSVC


def training_rows(task, sources, fold):
    own = np.flatnonzero(np.isin(task.domains, list(sources)))
    return np.concatenate([own, task.target_training_rows(fold)])


def plain_svm(kernel, penalty):
    settings = {
        "linear": {"kernel": "linear"},
        "rbf": {"kernel": "rbf", "gamma": kernel.value},
        "polynomial": {"kernel": "poly", "gamma": 0.5, "coef0": 0.5, "degree": int(kernel.value)},
        "sigmoid": {"kernel": "sigmoid", "gamma": kernel.value},
    }[kernel.name]
    make = SVC if penalty.name == "C" else NuSVC
    return make(**settings, **{penalty.name: penalty.value}, break_ties=True)


def plain_probabilities(model, rows):
    """The softmax of each class's worst duel, with the vote's winner on top."""
    count = len(model.classes_)
    duels = np.full((len(rows), count, count), np.inf)
    first, second = np.triu_indices(count, 1)
    duels[:, first, second] = model.decision_function(rows)
    duels[:, second, first] = -duels[:, first, second]
    totals = np.where(np.isfinite(duels), duels, 0).sum(axis=2)
    winners = ((duels > 0).sum(axis=2) + totals / (3 * (np.abs(totals) + 1))).argmax(axis=1)
    worst = duels.min(axis=2)
    worst[np.arange(len(rows)), winners] = worst.max(axis=1) + 1e-3
    return softmax(worst * (1 + 1.2 * np.log(count / 2)), axis=1)


def plain_boosting(task, features, fold, rounds):
    """TrAdaBoost on all sources. It predicts the held rows, or for no fold the unlabelled ones."""
    rows = training_rows(task, range(len(task.sources)), fold)
    x, y, is_target = features[rows], task.labels[rows], rows >= task.n_source_rows
    unknown = features[task.unlabelled_rows if fold is None else task.held_rows(fold)]
    count, share = is_target.sum(), max(0.3, is_target.mean())
    weights = np.where(is_target, share / count, (1 - share) / (len(y) - count))
    beta, total = 1 / (1 + np.sqrt(2 * np.log(count) / rounds)), 0
    for _ in range(rounds):
        model = SVC(C=3, gamma=1, decision_function_shape="ovo")
        model.fit(x, y, sample_weight=weights / weights.mean())
        own = plain_probabilities(model, x)
        losses = np.where(is_target, 1 - own[np.arange(len(y)), y], own.argmax(axis=1) != y)
        error = np.average(losses[is_target], weights=weights[is_target])
        error = np.clip(error, 0.5 / (count + 1), 0.5)
        vote = np.log((1 - error) / error) / 2
        before = weights[is_target].sum()
        weights[is_target] *= np.exp(2 * vote * losses[is_target])
        weights[~is_target] *= (
            weights[is_target].sum() / before * np.exp(-beta * losses[~is_target])
        )
        total += (vote + 1e-12) * plain_probabilities(model, unknown)
    return total / total.sum(axis=1, keepdims=True)
