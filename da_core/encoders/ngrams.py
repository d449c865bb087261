"""Text as TF-IDF of word and character n-grams, reduced to its leading directions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from da_core.schema import reduction

# Twenty times the terms that are kept, so that few of those collide.
_BUCKETS = 2**20
_MOST_TERMS = 50_000
# A text's subject shows early, and each character adds four n-grams.
_MOST_CHARACTERS = 5_000
# Words spread over many weak directions, so far more are kept than of an embedding.
_DIMENSIONS = 1_024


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


def fit(columns: Sequence[np.ndarray]) -> tuple[np.ndarray, dict[str, Any]]:
    """The rows' coordinates, and the model that `standalone` needs."""
    counts = _counts(columns)
    found = (reduction.common_terms(block, 2 * _MOST_TERMS // len(counts)) for block in counts)
    terms = [{"buckets": buckets, "rarity": rarity} for buckets, rarity in found]
    matrix, landmarks, weights = reduction.fit_directions(_weighted(counts, terms), _DIMENSIONS)
    return matrix, {"terms": terms, "landmarks": landmarks, "weights": weights}


def standalone(model: dict[str, Any], known: Sequence[np.ndarray]) -> dict[str, Any]:
    """The model with its landmarks' counts, from the columns that it was fitted on."""
    rows = _weighted(_counts([cells[model["landmarks"]] for cells in known]), model["terms"])
    return model | {"landmarks": reduction.as_arrays(rows)}


def apply(model: dict[str, Any], columns: Sequence[np.ndarray]) -> np.ndarray:
    """`model` is what `standalone` returned."""
    return reduction.project(_weighted(_counts(columns), model["terms"]), model)
