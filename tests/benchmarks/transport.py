"""The optimal transport methods beside skada's, on the same features, draws and base model.

python -m tests.benchmarks.transport DRAWS_FILE DATA_FOLDER...
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import skada
from sklearn.linear_model import LogisticRegression

from da_core import load_data, make_method
from da_core.benchmark.draws import read_draws
from da_core.methods.numerics.view import view_of
from tests.shifted import accuracy

PEERS = {
    "skada linear": skada.LinearOTMappingAdapter,
    "skada linear, reg 1": lambda: skada.LinearOTMappingAdapter(reg=1),
    "skada class-regularised": skada.ClassRegularizerOTMappingAdapter,
    "skada class-regularised, reg 0.1": lambda: skada.ClassRegularizerOTMappingAdapter(0.1, 0.01),
}


def peer_accuracy(adapter, task, truth):
    """skada moves the sources; the base model then learns from them and the target's labels."""
    features, sources = view_of(task).features.astype(float), task.n_source_rows
    labels = np.r_[task.labels[:sources], [-1] * (len(features) - sources)]
    moved = adapter.fit_transform(features, labels, sample_domain=np.where(labels < 0, -1, 1))
    model = LogisticRegression(C=3, max_iter=200).fit(moved[: len(task.labels)], task.labels)
    return np.mean(model.predict(features[task.unlabelled_rows])[truth.rows] == truth.labels)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    rows = []
    for folder in map(Path, sys.argv[2:]):
        data = load_data(folder)
        for draw in read_draws(sys.argv[1], data, folder.name, 1):
            task, truth = draw.split(data, "auto")
            for name in ("linear-transport", "entropic-transport"):
                rows.append((folder.name, name, accuracy(make_method(name).fit(task), task, truth)))
            rows += [
                (folder.name, n, peer_accuracy(make(), task, truth)) for n, make in PEERS.items()
            ]
    table = pd.DataFrame(rows, columns=["suite", "method", "score"])
    print((100 * table.pivot_table("score", "method", "suite")).round(1))
