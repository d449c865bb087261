"""Rows that give a model nothing to go on."""

from collections.abc import Callable, Sequence

import numpy as np

from da_core.dataset.domain import Domain
from da_core.schema.schema import Schema
from da_core.support.findings import Finding, warning
from da_core.support.text import counted
from da_core.support.thinning import about

_MOST_ROWS, _LEAST_ROWS, _TREES = 2_000, 20, 50
# So many labelled rows without a text show what such a row is.
_ENOUGH_EXAMPLES = 5
# Columns that rank the classes no better than this, or than chance allows, say nothing of them.
_LEAST_AUC, _STANDARD_ERRORS = 0.6, 3


def _lacks_content(domain: Domain) -> np.ndarray:
    lacks = np.ones(len(domain), bool)
    for cells in domain.content.values():
        lacks &= np.array([not cell.strip() for cell in cells.tolist()], bool)
    return lacks


def _columns_tell(features: np.ndarray, labels: np.ndarray) -> bool:
    """Whether trees on these features tell some class from the others."""
    from sklearn.ensemble import ExtraTreesClassifier
    from sklearn.metrics import roc_auc_score

    how = {"min_samples_leaf": 3, "bootstrap": True, "oob_score": True, "random_state": 0}
    forest = ExtraTreesClassifier(_TREES, **how).fit(features, labels)
    for name, scores in zip(forest.classes_, forest.oob_decision_function_.T, strict=True):
        own, others = (labels == name).sum(), (labels != name).sum()
        by_chance = 0.5 + _STANDARD_ERRORS * np.sqrt((len(labels) + 1) / (12 * own * others))
        if roc_auc_score(labels == name, scores) > max(_LEAST_AUC, by_chance):
            return True
    return False


def rests_on_content(domains: Sequence[Domain], schema: Schema) -> bool:
    """Whether only the texts or pictures tell the class, as beside a survey's time stamps."""
    if not schema.columns or len(schema.inputs) == len(schema.columns):
        return not schema.columns
    lacks = np.concatenate([_lacks_content(own) for own in domains])
    labelled = np.flatnonzero(np.concatenate([own.labelled for own in domains]))
    if lacks[labelled].sum() >= _ENOUGH_EXAMPLES:
        return False
    rows = about(labelled, _MOST_ROWS)
    labels = np.concatenate([own.labels for own in domains])[rows]
    if len(rows) < _LEAST_ROWS or len(np.unique(labels)) < 2:
        return bool(lacks.mean() < 0.5)  # otherwise the text is an optional remark
    return not _columns_tell(np.concatenate([own.features for own in domains])[rows], labels)


def empty_rows(domain: Domain, schema: Schema, needs_content: Callable[[], bool]) -> np.ndarray:
    """A mask of the rows that are blank, or lack the text or picture that the model needs."""
    rows = np.flatnonzero(_lacks_content(domain))
    if not len(rows) or not (domain.content and needs_content()):
        for name, span in schema.spans.items():
            cells = domain.features[rows, span]
            is_blank = ~cells.any(axis=1) if name in schema.categories else np.isnan(cells[:, 0])
            if not len(rows := rows[is_blank]):
                break
    return np.isin(np.arange(len(domain)), rows)


def empty_findings(count: int, whose: str) -> list[Finding]:
    text = (
        f"No label is given to {counted(count, 'row')} {whose} with nothing to go on, such as no "
        "text. No figure counts such a row."
    )
    return [warning("empty-rows", text)] if count else []
