"""From class names alone: auto against the nearest name, on even classes and on uneven ones.

python -m tests.benchmarks.names FILE_OR_FOLDER...
"""

import sys
from dataclasses import replace

import numpy as np

from da_core import Study, load_data
from tests.benchmarks.drift import part_of


def without_labels(data, domain, rows):
    own = part_of(domain, rows, 0)
    return replace(
        data, domains=(own,), schema=replace(data.schema, classes=dict.fromkeys(data.classes, ""))
    )


def scores(data):
    study = Study().load(data)
    adapted, task = study.train(), study.target.shift().task
    names = np.array([task.names[name] for name in task.classes])
    cosines = task.unlabelled @ (names / np.linalg.norm(names, axis=1, keepdims=True)).T
    return (cosines.argmax(axis=1) == adapted.truth.labels).mean(), adapted.test_accuracy


if __name__ == "__main__":
    for path in sys.argv[1:]:
        data, results = load_data(path), {"even": [], "uneven": []}
        for domain in data.domains:
            results["even"].append(scores(without_labels(data, domain, np.arange(len(domain)))))
            for random in map(np.random.default_rng, range(100, 103)):
                # The kth commonest class keeps one row in k.
                chances = dict(
                    zip(data.classes, 1 / (1 + random.permutation(len(data.classes))), strict=True)
                )
                is_kept = random.random(len(domain)) < [chances[label] for label in domain.labels]
                results["uneven"].append(
                    scores(without_labels(data, domain, np.flatnonzero(is_kept)))
                )
        for mix, own in results.items():
            nearest, adapted = 100 * np.mean(own, axis=0)
            print(f"{path} {mix}: nearest name {nearest:.1f}, adapted {adapted:.1f}", flush=True)
