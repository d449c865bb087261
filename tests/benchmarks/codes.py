"""Several codes a row: auto against one-against-rest logistic regression on the same vectors.

python -m tests.benchmarks.codes DATA/codes.csv

The even rows teach. The regression gets the best of its settings, in hindsight.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

from da_core import Study, load_data
from tests.benchmarks.measuring import timed


def scores(truth, predicted):
    return 100 * (truth == predicted).all(axis=1).mean(), 100 * f1_score(
        truth, predicted, average="micro"
    )


def compare(title, table, is_shown):
    """`table` has the columns domain, text and label, and its last domain is the target."""
    study = Study().load(
        load_data(table.assign(id=range(len(table)), label=table.label.where(is_shown)))
    )
    study.train()  # embeds
    for member in study.members:
        study.delete_member(member)
    seconds, ensemble = timed(study.train)
    sets = table.label.str.split(";")
    truth = (ticks := MultiLabelBinarizer().fit(sets)).transform(sets)
    predicted = study.predictions()
    wanted = truth[predicted.id.astype(int)]
    ours = scores(wanted, ticks.transform(predicted.prediction.str.split(";")))
    print(f"{title}: auto {ours[0]:.1f} exactly right, micro F1 {ours[1]:.1f}, {seconds:.0f} s")
    print(f"  it expected {ensemble.expected_accuracy:.1%}")
    space = ensemble.members[0].space
    for own in (space, space[:1]):
        task = study.target.shift(own).task
        known = truth[task.ids[: len(task.labels)].astype(int)]
        points = task.features - task.features.mean(axis=0)
        points /= np.sqrt((points**2).sum(axis=1).mean())
        models = (
            OneVsRestClassifier(LogisticRegression(C=c, max_iter=300)) for c in (10, 300, 10_000)
        )
        fitted = (model.fit(points[: len(known)], known) for model in models)
        best = np.max([scores(wanted, m.predict(points[len(known) :])) for m in fitted], axis=0)
        print(f"  one against rest on {' + '.join(part.title for part in own)}: {best.round(1)}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    codes = pd.read_csv(sys.argv[1])[["domain", "text", "label"]]
    for name, own in codes.groupby("domain"):
        compare(name, own, np.arange(len(own)) % 2 == 0)
    hotels = np.flatnonzero(codes.domain == "hotels")
    is_shown = (codes.domain == "banking").to_numpy().copy()
    is_shown[np.random.default_rng(0).choice(hotels, 100, replace=False)] = True
    compare("banking to hotels, 100 labels", codes, is_shown)
