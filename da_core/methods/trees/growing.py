"""Growing extremely randomised trees (Geurts et al. 2006) and boosted ones (Friedman 2001)."""

from typing import Any

import numpy as np
from scipy.sparse import csc_array

from da_core.methods.base import Plain
from da_core.methods.numerics.linalg import softmax
from da_core.methods.trees.packed import pack

# A share of the columns a split and a least leaf keep trees from fitting a source's quirks.
_BOOSTING_COLUMNS, _BOOSTING_LEAF = 0.25, 8
# Added to a leaf's curvature, which keeps a nearly pure leaf's step finite.
_DAMPING = 1.0


def grow_forest(
    features: np.ndarray,
    labels: np.ndarray,
    n_classes: int,
    weights: np.ndarray | None = None,
    columns: np.ndarray | None = None,
    *,
    n_estimators: int,
    random_state: int,
    **settings: Any,
) -> tuple[Plain, np.ndarray]:
    """Trees whose outputs sum to class probabilities, and each input's importance.

    They are those of ExtraTreesClassifier, which spends most of its time on a small table between
    the trees.
    """
    from sklearn import config_context
    from sklearn.tree import ExtraTreeClassifier

    inputs = np.asfortranarray(features if columns is None else features[:, columns], np.float32)
    random = np.random.RandomState(random_state)
    trees = []
    values = []
    importance = np.zeros(inputs.shape[1])
    has_gaps = bool(np.isnan(inputs).any())  # only the checks find them
    with config_context(skip_parameter_validation=True):
        for _ in range(n_estimators):
            fitted = ExtraTreeClassifier(random_state=random.randint(2**31 - 1), **settings)
            tree = fitted.fit(inputs, labels, weights, check_input=has_gaps).tree_
            trees.append(tree)
            values.append(np.zeros((tree.node_count, n_classes), np.float32))
            values[-1][:, fitted.classes_] = tree.value[:, 0] / n_estimators
            importance += tree.compute_feature_importances()
    return pack(trees, values, columns), importance / n_estimators


def boost(
    features: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    logits: np.ndarray,
    rounds: int,
    depth: int,
    rate: float,
    seed: int,
) -> tuple[Plain, list[float]]:
    """Lower the weighted log loss from `logits` (rows, classes) on: the trees, and the losses.

    Each round fits one tree to the residuals Y - P of all classes, and gives each leaf the Newton
    step sum w (Y - P) / (sum w P (1 - P) + damping). It is written here, as scikit-learn's own
    boosting shows its trees only in private attributes and cannot go on from given logits.
    """
    from sklearn.tree import DecisionTreeRegressor

    targets, random = np.eye(logits.shape[1])[labels], np.random.RandomState(seed)
    logits, trees, values, losses = logits.copy(), [], [], []
    settings = {"max_depth": depth, "min_samples_leaf": _BOOSTING_LEAF, "random_state": random}
    settings["max_features"] = min(
        features.shape[1], max(3, int(_BOOSTING_COLUMNS * features.shape[1]))
    )
    for _ in range(rounds):
        probabilities = softmax(logits)
        losses.append(
            float(np.average(-np.log(probabilities[targets > 0] + 1e-12), weights=weights))
        )
        residuals = targets - probabilities
        # With two classes, one residual says it all.
        fitted = DecisionTreeRegressor(**settings).fit(
            features, residuals[:, int(logits.shape[1] == 2) :], weights
        )
        leaves, nodes = fitted.apply(features), fitted.tree_.node_count
        by_leaf = csc_array((weights, leaves, np.arange(len(leaves) + 1)), (nodes, len(leaves)))
        slopes = by_leaf @ residuals
        curvatures = by_leaf @ (probabilities * (1 - probabilities)) + _DAMPING
        steps = rate * (1 - 1 / logits.shape[1]) * slopes / curvatures
        logits += steps[leaves]
        trees.append(fitted.tree_)
        values.append(steps)
    return pack(trees, values), losses
