"""Small shifted problems that the tests share."""

import numpy as np
import pandas as pd

from da_core import load_data
from da_core.task.setup import Setup, split_dataset


def blobs(classes=3, features=6, rows=12, sources=2, spread=1.0, shift=0.5, seed=0):
    """{domain: (X, y)}, with `rows` rows a class. The last domain is 'target'."""
    random = np.random.default_rng(seed)
    centres = 2 * random.normal(size=(classes, features))
    domains = {}
    for name in [*(f"s{number}" for number in range(sources)), "target"]:
        y = np.tile(np.arange(classes), rows)
        noise = spread * random.normal(size=(len(y), features))
        domains[name] = centres[y] + noise + shift * random.normal(size=features), y
    return domains


def split(domains, labels=3, **setup):
    dataset = load_data(domains)
    return split_dataset(dataset, Setup(target="target", labels_per_class=labels, **setup))


def accuracy(method, task, truth):
    predicted = method.predict_proba(task.unlabelled).argmax(axis=1)
    return np.mean(predicted[truth.rows] == truth.labels)


def one_table(names=("cat", "dog", "owl"), labels=3, **shape):
    """A whole task as users give it, and the truth of its unlabelled rows."""
    parts = []
    for domain, (x, y) in blobs(classes=len(names), **shape).items():
        about = pd.DataFrame({"domain": domain, "id": [f"{domain}-{i}" for i in range(len(y))]})
        about["label"] = np.array(names, object)[y]
        parts.append(about.join(pd.DataFrame(x.round(4)).add_prefix("f")))
    table = pd.concat(parts, ignore_index=True)
    hidden = (table.domain == "target") & (
        table.groupby("domain").cumcount() >= labels * len(names)
    )
    return table.assign(label=table.label.mask(hidden, "")), table.loc[hidden, ["id", "label"]]


def learned_from(dataset):
    """Equal for datasets that teach the same, however they came about."""
    domains = [
        (
            d.name,
            d.features.tobytes(),
            d.ids.tolist(),
            d.labels.tolist(),
            d.labelled.tolist(),
            d.hidden.tolist(),
        )
        for d in dataset.domains
    ]
    return dataset.schema.feature_names, dataset.schema.group, domains
