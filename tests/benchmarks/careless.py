"""Whole reviews in real studies by a careless user, and how often a claim is then false.

python -m tests.benchmarks.careless DRAWS_FILE REVIEWS FOLDER...

Each review has 400 rows of a real target, known by their row numbers alone, and auto's real
predictions for them. Its members stand in for retraining. The user skips the rows that the model
gets wrong, returns half sheets and stale ones, sorts and grows the file, and changes the goal.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from da_core import Study, load_data
from da_core.benchmark.draws import read_draws
from da_core.evaluation.metrics import wilson_interval
from da_core.support.parallel import workers

ROWS, LATER_ROWS, GOALS = 400, 60, (0.8, 0.85, 0.9, 0.95)


def predictions(data, draw):
    """The true classes of a target's rows, and their probabilities under several models."""
    dataset, setup = draw.applied(data, "auto")
    study = Study().load(dataset, target=setup.target, sources=setup.sources, seed=setup.seed)
    ensemble = study.train()
    models = [ensemble, *ensemble.members[:2]]
    truth = ensemble.truth
    is_known = truth.labels < len(study.task.classes)
    return truth.labels[is_known], [model.probabilities[truth.rows[is_known]] for model in models]


def targets_of(draws_file, folder, most=None):
    data = load_data(folder)
    return [predictions(data, d) for d in read_draws(draws_file, data, Path(folder).name, 1)[:most]]


class User:
    """`care` is 'careful', 'careless', or careful but for one habit: 'halves' returns half of
    each sheet, and 'hints' copies any column of a sheet that holds classes."""

    def __init__(self, truth, models, seed, care):
        self.truth, self.models, self.care = truth, models, care
        self.random = np.random.default_rng(seed)
        rows = self.random.permutation(len(truth))[: ROWS + LATER_ROWS]
        # The rows that come later are the model's errors first, so they are unlike the others.
        self.rows, later = rows[:-LATER_ROWS], rows[-LATER_ROWS:]
        self.later = later[np.argsort(models[0][later].argmax(axis=1) == truth[later])]
        self.is_hard = (models[0].argmax(axis=1) != truth) & (self.random.random(len(truth)) < 0.15)
        self.study, self.model, self.goal = Study(), 0, float(self.random.choice(GOALS[:3]))
        self.seed, self.put_by = seed, []
        self.load()

    def load(self):
        classes = np.arange(self.models[0].shape[1]).repeat(2)
        source = pd.DataFrame({"row": -1.0 - classes, "shown": classes / 7, "label": classes})
        target = pd.DataFrame({"row": self.rows + 0.5, "shown": self.rows % 97 / 7})
        self.study.load({"old": source, "new": target}, target="new", seed=self.seed)
        self.retrain()

    def retrain(self):
        table = pd.DataFrame(self.models[self.model][self.rows]).add_prefix("p_")
        table = table.assign(id=np.arange(len(table)) + 1)
        member = self.study.add_predictions(table, "model", saw_labels=False)
        self.study.target.ticks.change(members=[member.key], suggest=False)

    def filled(self, sheet):
        rows = sheet.row.to_numpy(int)
        labels = self.truth[rows].astype(str).astype(object)
        if self.care == "hints":
            classes = self.study.task.classes
            hints = [cells for _, cells in sheet.items() if cells.astype(str).isin(classes).all()]
            labels = next((cells for cells in hints if cells.name != "id"), labels)
        if self.care == "careless":
            labels[self.is_hard[rows]] = self.random.choice(["", "?", "unsure", "n/a"])
        if self.care == "halves" or (self.care == "careless" and self.random.random() < 0.3):
            labels[(len(rows) + 1) // 2 :] = ""
        sheet = sheet.assign(label=labels)
        kept = [sheet.columns, sheet.columns.drop("row_key"), ["id", "label"]]
        return sheet[kept[self.random.integers(3) if self.care == "careless" else 0]]

    def slip(self):
        luck = self.random.random()
        if luck < 0.08:
            self.rows = self.random.permutation(self.rows)
            self.load()
        elif luck < 0.13 and len(self.later):
            self.rows, self.later = np.append(self.later[:30], self.rows), self.later[30:]
            self.load()
        elif luck < 0.23:
            self.model = self.random.integers(len(self.models))
            self.retrain()
        elif luck < 0.3:
            self.goal = float(self.random.choice(GOALS))

    def is_claim_false(self):
        if not (guarantee := self.study.guarantee()).is_proved:
            return False
        right = self.study.finished().final_label.to_numpy(int) == self.truth[self.rows]
        return right.mean() < guarantee.lower_bound - 1e-9

    def review(self):
        step, was_false = self.study.review(goal=self.goal), False
        while step.status == "asking":
            self.put_by.append(self.filled(step.sheet))
            if self.care == "careless":
                self.slip()  # while the sheet is out
            is_late = self.care == "careless" and self.random.random() < 0.1
            sheets, self.put_by = ([], self.put_by) if is_late else (self.put_by, [])
            step = self.study.review(sheets, goal=self.goal)
            was_false |= self.is_claim_false()
        labels = self.study.added_labels
        misplaced = sum(int(own) != self.truth[self.rows[int(i) - 1]] for i, own in labels.items())
        return {
            "false at the end": self.is_claim_false(),
            "false at any time": was_false,
            "met": step.status == "met",
            "asked": step.labelled / len(self.rows),
            "misplaced": misplaced,
        }


def review(*arguments):
    with workers(1):
        return User(*arguments).review()


if __name__ == "__main__":
    count = int(sys.argv[2])
    targets = [own for folder in sys.argv[3:] for own in targets_of(sys.argv[1], folder, 2)]
    counts = {"careless": count, "hints": count, "careful": count // 10, "halves": count // 10}
    for care, reviews in counts.items():
        jobs = (delayed(review)(*targets[n % len(targets)], n, care) for n in range(reviews))
        runs = pd.DataFrame(Parallel(-1)(jobs))
        interval = np.round(wilson_interval(runs["false at any time"].sum(), reviews), 3)
        print(care, reviews, runs.mean().round(3).to_dict(), "interval", interval, flush=True)
