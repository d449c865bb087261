"""The one split of the labelled target rows that all members share."""

import numpy as np


def assign_folds(labels: np.ndarray, most: int, seed: int) -> np.ndarray:
    """Deal each class's rows round the folds, so that a fold holds out all classes together.

    Holding out single rows would starve their own class. For the same reason there are no more
    folds than a typical class has rows, and one label a class gives a single fold.
    """
    if not len(labels):
        return np.zeros(0, int)
    sizes = np.unique(labels, return_counts=True)[1]
    count = min(most, max(int(np.ceil(np.median(sizes))), min(2, int(sizes.max()))))
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    folds = np.empty(len(labels), int)
    folds[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % count
    return folds
