"""Batch after batch: accuracy beside pooling and River, and the time that each one takes.

python -m tests.benchmarks.batches accuracy SEED DRAWS [FILE]   (after pip install river)
python -m tests.benchmarks.batches time

FILE has a column 'month'. Without one, the stream has seasons and no lasting drift. The first three
months are labelled, and each later one comes with 30 random labels, or with none.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier

from da_core import Study

FIRST, LABELS = 3, 30


def seasons(months, random, rows=600):
    """The columns swing with the year, and the rule that gives the label never changes."""
    month = np.repeat(np.arange(months), rows)
    swing = np.sin(month * np.pi / 3)[:, None] * [1, 0.7, 0, -0.8, 0, 0]
    x = random.normal(size=(len(month), 6)) + swing
    score = x[:, 0] + x[:, 1] * x[:, 2] - 0.7 * np.abs(x[:, 3]) + 0.5 * random.normal(size=len(x))
    table = pd.DataFrame(x.round(4)).add_prefix("x")
    return table.assign(label=(score > -0.5).astype(int), month=[f"m{own:02}" for own in month])


def with_few_labels(month, count, random):
    is_shown = random.permutation(len(month)) < count
    return month.assign(label=month.label.astype(str).where(is_shown, "")), is_shown


def river_models():
    from river import forest, linear_model, preprocessing

    return {
        "River, adaptive forest": forest.ARFClassifier(seed=0),
        "River, linear": preprocessing.StandardScaler() | linear_model.LogisticRegression(),
    }


def accuracies(table, count, random):
    months = {name: own.drop(columns="month") for name, own in table.groupby("month")}
    first = dict(list(months.items())[:FIRST])
    study, seen = None, [pd.concat(first.values())]
    online = river_models() if count else {}
    for name, month in list(months.items())[FIRST:]:
        given, is_shown = with_few_labels(month, count, random)
        rest, truth = month[~is_shown].drop(columns="label"), month.label[~is_shown].to_numpy()
        if study is None:
            study = Study().load(first | {name: given})
            study.train()
            unchanged, unlearned = study.target.models.predictor(None), seen[0]
        else:
            study.add(given, name=name)
        seen.append(month[is_shown])
        pooled = pd.concat(seen)
        trees = ExtraTreesClassifier(100, min_samples_leaf=3, max_features=0.5, random_state=0)
        predicted = {
            "ShiftLab": study.predictions().prediction,
            "unchanged": unchanged.predict(rest).prediction,
            "pooled trees": trees.fit(pooled.drop(columns="label"), pooled.label).predict(rest),
        }
        for title, model in online.items():
            for row in pd.concat([unlearned, seen[-1]]).to_dict("records"):
                model.learn_one(row, bool(row.pop("label")))
            predicted[title] = list(map(model.predict_one, rest.to_dict("records")))
        unlearned = None
        yield {title: (np.array(own, int) == truth).mean() for title, own in predicted.items()}


def times():
    """Each batch is added by a command of its own, whose processor time is taken."""
    random, folder = np.random.default_rng(0), Path(tempfile.mkdtemp())
    months = [own.drop(columns="month") for _, own in seasons(FIRST + 51, random).groupby("month")]
    given = [with_few_labels(month, LABELS, random)[0] for month in months[FIRST:]]
    study = Study(folder / "study").load({"old": pd.concat(months[:FIRST]), "b0": given[0]})
    study.train()
    for number, month in enumerate(given[1:], 1):
        month.to_csv(file := folder / f"b{number}.csv", index=False)
        if number in (5, 50):
            start, used = time.perf_counter(), sum(os.times()[2:4])
            command = [sys.executable, "-m", "da_core", "add", study.path, file]
            subprocess.run(command, check=True, capture_output=True)
            seconds, used = time.perf_counter() - start, sum(os.times()[2:4]) - used
            size = sum(path.stat().st_size for path in study.path.rglob("*")) / 1e6
            print(f"batch {number}: {seconds:.1f} s, {used:.1f} s of processor, {size:.0f} MB")
        else:
            study.add(file)
        study = Study.open(study.path)
        study.add_labels({str(month.label.tolist().index("") + 1): "1"})


if __name__ == "__main__":
    if sys.argv[1] == "time":
        times()
    else:
        random = np.random.default_rng(int(sys.argv[2]))
        table = pd.read_csv(sys.argv[4]) if sys.argv[4:] else seasons(12, random)
        for count, draws in ((LABELS, int(sys.argv[3])), (0, 1)):
            runs = [own for _ in range(draws) for own in accuracies(table, count, random)]
            print(count, "labels:", (100 * pd.DataFrame(runs).mean()).round(1).to_dict())
