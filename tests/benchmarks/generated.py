"""Shifted data of any size, with classes that overlap."""

import numpy as np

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
