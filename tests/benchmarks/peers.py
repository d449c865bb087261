"""Balanced accuracy of scikit-learn's models with balanced class weights, beside auto's.

python -m tests.benchmarks.peers DRAWS_FILE OUT_FOLDER DATA_FOLDER...
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import ensemble, impute, linear_model, metrics, pipeline, preprocessing

from da_core import load_data, run_benchmark
from da_core.benchmark.draws import read_draws


def peers():
    balanced = {"class_weight": "balanced"}
    linear = linear_model.LogisticRegression(max_iter=1_000, **balanced)
    # Its own binning is very slow with weights.
    bins = preprocessing.FunctionTransformer(lambda x: np.round(x * 100))
    boosting = ensemble.HistGradientBoostingClassifier(random_state=0, **balanced)
    ranks = preprocessing.QuantileTransformer(n_quantiles=100)
    forest = {"n_jobs": -1, "random_state": 0, **balanced}
    return {
        "logistic regression": pipeline.make_pipeline(
            impute.SimpleImputer(), preprocessing.StandardScaler(), linear
        ),
        "boosting": pipeline.make_pipeline(ranks, bins, boosting),
        "random forest": ensemble.RandomForestClassifier(**forest),
        "extra trees": ensemble.ExtraTreesClassifier(**forest),
    }


if __name__ == "__main__":
    rows = []
    for folder in map(Path, sys.argv[3:]):
        data = load_data(folder)
        for draw in read_draws(sys.argv[1], data, folder.name, None):
            task, truth = draw.split(data, "auto")
            for name, model in peers().items():
                predicted = model.fit(task.features[: len(task.labels)], task.labels).predict(
                    task.unlabelled
                )
                rows.append(
                    (
                        folder.name,
                        name,
                        metrics.balanced_accuracy_score(truth.labels, predicted[truth.rows]),
                    )
                )
        ours = run_benchmark(
            data,
            draws_file=sys.argv[1],
            suite=folder.name,
            metric="balanced-accuracy",
            folder=Path(sys.argv[2], folder.name),
        )
        rows.append((folder.name, "auto", ours.score[0]))
        plain = ours.accuracy[ours.method == "auto, by accuracy"].iloc[0]
        print(f"{folder.name}: by accuracy, auto scores {plain:.1%}", flush=True)
    table = pd.DataFrame(rows, columns=["suite", "model", "score"]).pivot_table(
        "score", "model", "suite"
    )
    print((100 * table.assign(mean=table.mean(axis=1))).round(1))
