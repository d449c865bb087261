"""Made-up tables with somebody else's labels, whose truth is known."""

import numpy as np
import pandas as pd

CLASSES = np.array(["billing", "delivery", "login"])


def labeller(truth, accuracy, random, classes=CLASSES):
    """Right in a share of the rows, which may differ from row to row."""
    codes = pd.Index(classes).get_indexer(truth)
    wrong = classes[(codes + random.integers(1, len(classes), len(truth))) % len(classes)]
    return np.where(random.random(len(truth)) < accuracy, truth, wrong)


def drafted_table(rows=400, seed=0, is_misleading=False):
    """The columns alone are about 75% right, and so is the draft, whose confidence is honest."""
    random = np.random.default_rng(seed)
    codes = random.integers(0, 3, rows)
    points = 1.6 * np.eye(3)[codes] + random.normal(size=(rows, 3))
    sure = random.choice([0.5, 0.6, 0.9, 0.99], rows)
    table = pd.DataFrame(points.round(3), columns=["a", "b", "c"])
    table.insert(0, "id", [f"r{seed}-{row}" for row in range(rows)])
    table["llm_label"] = labeller(CLASSES[codes], 1.49 - sure if is_misleading else sure, random)
    table["llm_confidence"] = sure
    return table, pd.Series(CLASSES[codes], table.id)


def leader_and_flock(truth, seed, classes=CLASSES):
    """One is 80% right. Four are about 45% right, and err together."""
    random = np.random.default_rng(seed)
    shared = labeller(truth, 0.5, random, classes)
    flock = {f"flock {n}": labeller(shared, 0.85, random, classes) for n in range(4)}
    return flock | {"leader": labeller(truth, 0.8, random, classes)}


def answer_random(study, truth, count):
    asked = study.review(random=count, budget=count).ids
    study.target.reviewing.answer(truth[asked].to_dict())
    return asked


def carry_through(study, truth, **aim):
    step = study.review(**aim)
    while step.status == "asking":
        step = study.review(truth[step.ids].to_dict())
    return step


def share_right(table, truth, column="final_label"):
    return float((table[column].to_numpy() == truth[table.id].to_numpy()).mean())
