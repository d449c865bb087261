"""Which rows are likeliest to be of one class, by a model that fits in a moment."""

import re
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from da_core.encoders.catalog import Space
from da_core.encoders.spaces import Spaces
from da_core.methods.drafts import CorrectedDrafts
from da_core.study.store.results import Results

# Cutting words short joins their forms in most languages that have spaces.
_STEM = re.compile(r"(\w{2,6})\w*")
_MOST_TERMS, _LANDMARKS, _MOST_OTHERS = 200_000, 500, 5_000
# Strong, as a handful of rows must speak for their class.
_RIDGE_FOR_WORDS, _RIDGE = 20.0, 3.0


@lru_cache(maxsize=1)
def _features(spaces: Spaces, space: Space) -> Any:
    """For all rows of the dataset. Rare words find a rare subject better than embeddings do."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.kernel_approximation import Nystroem

    if not space:
        dataset = spaces.dataset
        columns = ([own.content[name] for name in dataset.schema.texts] for own in dataset.domains)
        texts = [" ".join(cells) for own in columns for cells in zip(*own, strict=True)]
        terms = {"ngram_range": (1, 2), "token_pattern": _STEM.pattern, "max_features": _MOST_TERMS}
        return TfidfVectorizer(sublinear_tf=True, min_df=2, **terms).fit_transform(texts)
    points = spaces.scaled(space)
    landmarks = min(_LANDMARKS, len(points))
    return Nystroem(gamma=0.5, n_components=landmarks, random_state=0).fit_transform(points)


def _space(results: Results) -> Space:
    """The best known one; or none, for texts that are long enough to rank by their words."""
    schema, content = results.dataset.schema, results.target.content
    words = [len(_STEM.findall(cell)) for name in schema.texts for cell in content[name][:200]]
    is_prose = len(results.target) >= 50 and sum(words) > 30 * min(200, len(results.target))
    return () if is_prose else results.known_spaces()[0]


def scores_from(features: Any, rows: np.ndarray, is_class: np.ndarray) -> np.ndarray:
    """A score for each row of `features`, learned from those `rows`, of which some `is_class`."""
    from sklearn.linear_model import RidgeClassifier

    others = np.flatnonzero(~is_class)
    used = np.append(np.flatnonzero(is_class), others[:: 1 + len(others) // _MOST_OTHERS])
    ridge = _RIDGE if isinstance(features, np.ndarray) else _RIDGE_FOR_WORDS
    model = RidgeClassifier(ridge, class_weight="balanced").fit(
        features[rows[used]], is_class[used]
    )
    return np.asarray(model.decision_function(features))


def _by_drafts(results: Results, find: str) -> np.ndarray:
    """For the rows of the task's target. Only those with no label need a score."""
    task = results.task_in()
    scores = CorrectedDrafts().fit_predict_proba(replace(task, folds=task.folds[:0], groups=None))
    return np.append(np.zeros(len(task.labelled_target_rows)), scores[:, task.classes.index(find)])


@lru_cache(maxsize=1)
def likelihoods(results: Results, find: str) -> np.ndarray | None:
    """For each row of the target, from every label and draft. None if nothing tells the class."""
    task, spaces = results.task, results.spaces
    is_class, own = (
        results.ledger.are_of(task.classes, find)[task.labels],
        np.zeros(task.target_size),
    )
    drafted = (said.labels[task.unlabelled_rows] for said in task.drafts.said.values())
    if not task.has_codes and any((labels == find).any() for labels in drafted):
        own[task.positions[task.target_rows]] = _by_drafts(results, find)
        return own
    if is_class.all() or not is_class.any():
        return None
    rows = spaces.rows_of(task)
    scores = scores_from(_features(spaces, _space(results)), rows[: len(is_class)], is_class)
    own[task.positions[task.target_rows]] = scores[rows[task.target_rows]]
    return own
