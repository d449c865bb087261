"""auto against the best baseline on small tables with missing values, and with bad sources.

python -m tests.benchmarks.robustness DATA_FOLDER

The last domain of the folder is the target for the mislabelled sources.
"""

import sys
from dataclasses import replace

import numpy as np
from sklearn import datasets

from da_core import load_data, run_benchmark

BASELINES = ["Target only", "Sources only", "Pooled"]


def cut_in_three(x, y):
    """A table split by its first column, which is then dropped, with a tenth of its cells blank."""
    random = np.random.default_rng(0)
    parts = np.array_split(np.argsort(x[:, 0], kind="stable"), 3)
    x = np.where(random.random(x.shape) < 0.1, np.nan, x)[:, 1:]
    return load_data({f"part {i}": (x[rows], y[rows]) for i, rows in enumerate(parts)})


def mislabelled(dataset, names):
    def shifted(domain):
        wrong = dict(zip(dataset.classes, np.roll(dataset.classes, 3), strict=True))
        return replace(domain, labels=np.array([wrong[label] for label in domain.labels]))

    domains = [shifted(domain) if domain.name in names else domain for domain in dataset.domains]
    return replace(dataset, domains=tuple(domains))


def report(title, dataset, **settings):
    summary = run_benchmark(dataset, seed=200, **settings)
    scores = 100 * summary.pivot(index="target", columns="method", values="accuracy")
    gaps = (scores["auto"] - scores[BASELINES].max(axis=1)).drop("(all)")
    overall = scores.loc["(all)"]
    print(
        f"{title}: auto {overall['auto']:.1f}, best baseline {overall[BASELINES].max():.1f}; "
        f"by target {gaps.round(1).to_dict()}"
    )


if __name__ == "__main__":
    x, progress = datasets.load_diabetes(return_X_y=True)
    tables = {
        "wine": datasets.load_wine(return_X_y=True),
        "breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "diabetes": (x, (progress > np.median(progress)).astype(int)),
    }
    for title, table in tables.items():
        report(title, cut_in_three(*table), labels_per_class=5, draws=20)
    data = load_data(sys.argv[1])
    *sources, target = data.names
    for names in (sources[-1:], sources):
        title = f"{target}, with {' and '.join(names)} mislabelled"
        report(title, mislabelled(data, names), targets=[target], draws=5)
