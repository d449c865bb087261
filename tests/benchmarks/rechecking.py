"""A tenth of 300 answers flipped: the share of the flips among the first 40 to recheck.

python -m tests.benchmarks.rechecking FOLDER...   (after pip install cleanlab)

The sources' labels are in the list too. cleanlab gets five-fold predictions on the same
features, from logistic regression and from boosted trees, and ranks the same labels.
"""

import sys

import numpy as np
import pandas as pd
from cleanlab.rank import get_label_quality_scores
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict

from da_core import Study, load_data
from da_core.methods.numerics.view import view_of

ANSWERS, FIRST = 300, 40


def flips_found(data, target, seed):
    random, domain = np.random.default_rng(seed), data.domain(target)
    rows = random.permutation(len(domain))[: min(ANSWERS, len(domain) * 3 // 4)]
    labels, flips = domain.labels[rows].astype(object), len(rows) // 10
    labels[:flips] = [
        random.choice([c for c in data.classes if c != own]) for own in labels[:flips]
    ]
    study = Study().load(data, target=target, labels_per_class=0)
    study.train_method("sources-only")  # so that texts and pictures are embedded
    task = study.add_labels(dict(zip(domain.ids[rows], labels, strict=True))).task
    is_answer = task.domains == len(task.sources)
    is_flip = is_answer & np.isin(task.positions, rows[:flips])
    orders = {"ShiftLab": study.labels.suspects().index.to_numpy()}
    points = view_of(study.target.shift().task).features[: len(task.labels)]
    models = {"cleanlab, linear": LogisticRegression(C=10, max_iter=500)}
    if points.shape[1] < 150:
        models["cleanlab, trees"] = HistGradientBoostingClassifier(random_state=0)
    for name, model in models.items():
        folds = KFold(5, shuffle=True, random_state=0)
        held = cross_val_predict(model, points, task.labels, cv=folds, method="predict_proba")
        orders[name] = np.argsort(get_label_quality_scores(task.labels, held))
    first = FIRST * len(rows) // ANSWERS
    found = {(name, "all labels"): order[:first] for name, order in orders.items()}
    found |= {(name, "answers"): order[is_answer[order]][:first] for name, order in orders.items()}
    return {key: is_flip[top].sum() / flips for key, top in found.items()}


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        data = load_data(folder)
        runs = [flips_found(data, name, 100 + n) for n, name in enumerate(data.names[:3])]
        print(folder, (100 * pd.DataFrame(runs).mean()).round(1).to_dict(), flush=True)
