"""auto beside pooled logistic regression, on tables of a few hundred rows and 5 labels a class.

python -m tests.benchmarks.small_tables SEED DRAWS FOLDER...

Each domain keeps 80 random rows, and the target 150. scikit-learn's tables are cut in three.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from da_core import Study, load_data
from tests.benchmarks.drift import part_of
from tests.benchmarks.robustness import cut_in_three


def tables(folders):
    x, progress = datasets.load_diabetes(return_X_y=True)
    yield "wine", cut_in_three(*datasets.load_wine(return_X_y=True))
    yield "cancer", cut_in_three(*datasets.load_breast_cancer(return_X_y=True))
    yield "diabetes", cut_in_three(x, (progress > np.median(progress)).astype(int))
    yield from ((Path(folder).name, load_data(folder)) for folder in folders)


def studies(data, draws, random):
    for target in data.domains * draws:
        sizes = [(own, 150 if own is target else 80) for own in data.domains]
        small = tuple(part_of(own, random.permutation(len(own))[:size]) for own, size in sizes)
        setup = {"target": target.name, "labels_per_class": 5, "seed": int(random.integers(1e6))}
        yield Study().load(replace(data, domains=small), **setup)


def accuracies(study):
    ensemble, task = study.train(), study.task
    plain = make_pipeline(
        SimpleImputer(keep_empty_features=True),
        StandardScaler(),
        LogisticRegression(max_iter=1_000),
    )
    plain.fit(task.features[: len(task.labels)], task.labels)
    right = plain.predict(task.unlabelled[ensemble.truth.rows]) == ensemble.truth.labels
    return {"auto": ensemble.test_accuracy, "logistic regression": right.mean()}


if __name__ == "__main__":
    random, means = np.random.default_rng(int(sys.argv[1])), {}
    for name, data in tables(sys.argv[3:]):
        runs = map(accuracies, studies(data, int(sys.argv[2]), random))
        means[name] = 100 * pd.DataFrame(runs).mean()
    print(pd.DataFrame(means).assign(mean=lambda table: table.mean(axis=1)).round(1).to_string())
