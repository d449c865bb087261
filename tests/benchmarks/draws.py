"""A draws file for any fully labelled data, on stdout. Each folder is a suite of that name.

python -m tests.benchmarks.draws [--labels N] [--per-class] [--draws N] DATA_FOLDER...
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from da_core import load_data


def labelled_rows(domain, count, per_class, random):
    shuffled = random.permutation(np.flatnonzero(domain.labelled))
    groups = domain.labels[shuffled] if per_class else np.zeros(len(shuffled))
    return np.sort(pd.Series(shuffled).groupby(groups).head(count))


def draws_table(folders, labels, per_class, draws):
    random = np.random.default_rng(0)
    lines = [
        (folder.name, own.name, " ".join(map(str, labelled_rows(own, labels, per_class, random))))
        for folder in folders
        for own in load_data(folder).domains
        for _ in range(draws)
    ]
    return pd.DataFrame(lines, columns=["suite", "target", "labelled_rows"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--labels", type=int, default=30)
    parser.add_argument("--per-class", action="store_true")
    parser.add_argument("--draws", type=int, default=2)
    print(draws_table(**vars(parser.parse_args())).to_csv(index=False), end="")
