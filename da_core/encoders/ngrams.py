"""Text as TF-IDF of word and character n-grams, reduced to its leading directions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

_BUCKETS = 2**20
_MOST_TERMS = 50_000
_MOST_CHARACTERS = 5_000
# The directions are mixtures of this many rows, so a study stores weights and no vocabulary.
_LANDMARKS, _DIMENSIONS = 3_000, 1_024
_ROWS_AT_A_TIME = 2_000


def _counts(columns: Sequence[np.ndarray]) -> list[sparse.csr_array]:
    """Hashed, so that new rows need no stored vocabulary."""
    from sklearn.feature_extraction.text import HashingVectorizer

    kinds: list[dict[str, Any]] = [
        {"ngram_range": (1, 2), "token_pattern": r"\w+|[!?]"},
        {"ngram_range": (2, 5), "analyzer": "char"},
    ]
    plain = {"n_features": _BUCKETS, "alternate_sign": False, "norm": None, "dtype": np.float32}
    return [
        sparse.csr_array(
            HashingVectorizer(**kind, **plain).transform(
                f" {cell[:_MOST_CHARACTERS]} " for cell in cells
            )
        )
        for cells in columns
        for kind in kinds
    ]


def _weighted(
    counts: Sequence[sparse.csr_array], terms: Sequence[dict[str, np.ndarray]]
) -> sparse.csr_array:
    from sklearn.preprocessing import normalize

    blocks = []
    for block, own in zip(counts, terms, strict=True):
        block = block[:, own["buckets"]]
        block.data = (1 + np.log(block.data)) * own["rarity"][block.indices]
        blocks.append(normalize(block))
    return sparse.csr_array(sparse.hstack(blocks))


def _terms(counts: sparse.csr_array, most: int) -> dict[str, np.ndarray]:
    """The commonest terms. One that a single row has cannot link it to another."""
    rows = np.bincount(counts.indices, minlength=_BUCKETS)
    buckets = np.sort(np.argsort(-rows, kind="stable")[: np.clip((rows > 1).sum(), 1, most)])
    rarity = 1 + np.log((1 + counts.shape[0]) / (1 + rows[buckets]))
    return {"buckets": buckets, "rarity": rarity.astype(np.float32)}


def fit(columns: Sequence[np.ndarray]) -> tuple[np.ndarray, dict[str, Any]]:
    """The rows' coordinates, and the model that `apply` needs. No label is used.

    For landmark rows L with L L^T = U S U^T, a row x gets x L^T U S^-1/2: its projection on the
    leading singular vectors of L, as in latent semantic analysis.
    """
    counts = _counts(columns)
    terms = [_terms(block, 2 * _MOST_TERMS // len(counts)) for block in counts]
    weighted = _weighted(counts, terms)
    landmarks = np.unique(np.linspace(0, weighted.shape[0] - 1, _LANDMARKS).astype(int))
    values, vectors = np.linalg.eigh((weighted[landmarks] @ weighted[landmarks].T).toarray())
    kept = np.arange(len(values))[::-1][: np.clip((values > 1e-4).sum(), 1, _DIMENSIONS)]
    weights = (vectors[:, kept] / np.sqrt(values[kept].clip(1e-4))).astype(np.float32)
    model = {"terms": terms, "landmarks": landmarks, "weights": weights}
    return np.asarray(weighted @ (weighted[landmarks].T @ weights)), model


def standalone(model: dict[str, Any], known: Sequence[np.ndarray]) -> dict[str, Any]:
    """The model with its landmarks' counts, from the columns that it was fitted on."""
    rows = _weighted(_counts([cells[model["landmarks"]] for cells in known]), model["terms"])
    return model | {"landmarks": [rows.data, rows.indices, rows.indptr]}


def apply(model: dict[str, Any], columns: Sequence[np.ndarray]) -> np.ndarray:
    """`model` is what `standalone` returned."""
    rows, weights = _weighted(_counts(columns), model["terms"]), model["weights"]
    landmarks = sparse.csr_array(tuple(model["landmarks"]), (len(weights), rows.shape[1]))
    starts = range(0, rows.shape[0], _ROWS_AT_A_TIME)
    return np.concatenate(
        [
            (rows[start : start + _ROWS_AT_A_TIME] @ landmarks.T).toarray() @ weights
            for start in starts
        ]
    )
