"""Shifted data of any size, with classes that overlap."""

import numpy as np
from scipy import sparse

from da_core import load_data

LATENT = 48


def generate(rows=600, features=1_024, classes=12, labels=5, sources=4, seed=0):
    """Sources and a target of `rows` rows each; the target has `labels` more for each class.

    Classes are clouds in a latent space. Each domain moves their centres and bends the features.
    """
    random = np.random.default_rng(seed)
    centres = random.normal(size=(classes, LATENT)) * 0.21 * np.sqrt(np.log(classes))
    mixing = random.normal(size=(LATENT, features)).astype(np.float32) / np.sqrt(LATENT)
    domains = {}
    for number, name in enumerate([*(f"source{i + 1}" for i in range(sources)), "target"]):
        y = np.arange(rows + labels * classes * (name == "target")) % classes
        moved = centres + random.normal(size=centres.shape) * (0.1 + 0.08 * (number % sources))
        latent = moved[y] + random.normal(size=(len(y), LATENT)) + random.normal(size=LATENT) * 0.3
        x = latent.astype(np.float32) @ mixing.astype(np.float32)
        x += random.standard_normal(x.shape, np.float32)
        domains[name] = np.maximum(x, 0), y
    return load_data(domains)


def word_counts(rows=9_000, words=50_000, classes=10, sources=3, length=120):
    """Sparse counts by domain. Each class and each domain favours some words of a Zipf law."""
    random = np.random.default_rng(0)
    favoured = random.permutation(words)[: 100 * (classes + sources + 1)].reshape(-1, 100)
    usual, domains = 1 / np.arange(10, words + 10), {}
    for number, name in enumerate([*(f"source{i + 1}" for i in range(sources)), "target"]):
        y = np.arange(rows) % classes
        drawn = random.choice(words, (rows, length), p=usual / usual.sum())
        drawn[:, :6] = favoured[y[:, None], random.integers(100, size=(rows, 6))]
        drawn[:, 6:16] = favoured[classes + number, random.integers(100, size=(rows, 10))]
        cells = np.repeat(np.arange(rows, dtype=np.int32), length), drawn.ravel().astype(np.int32)
        domains[name] = sparse.csr_array((np.ones(drawn.size), cells), (rows, words)), y
    return domains
