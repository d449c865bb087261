"""When the drift warning fires, against what each batch really lost.

python -m tests.benchmarks.drift SEED FOLDER_OR_FILE...

A model is trained for half of a target with 30 labels. It then labels batches of the other half,
and of a domain that it has not seen. A file is split by month, and the model is for the fourth.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from da_core import Study, load_data
from da_core.encoders.hub import Permit

BATCH, LABELS, MONTHS = 200, 30, 4


def part_of(domain, rows, labels=None):
    content = {name: cells[rows] for name, cells in domain.content.items()}
    cells = replace(domain.cells.take(rows), files=())
    own = replace(domain, cells=cells, features=domain.features[rows], content=content)
    is_hidden = np.arange(len(rows)) >= (len(rows) if labels is None else labels)
    return own.with_labels(domain.labels[rows], is_hidden)


def trials(data, random):
    """Each a trained study, and the domains that its batches come from."""
    domains = list(data.domains)
    splits = [(domains[:MONTHS], domains[MONTHS:])]
    if not data.is_in_order:
        turns = [domains[start:] + domains[:start] for start in range(len(domains))]
        splits = [(turn[1:], turn[:1]) for turn in turns]
    for (*sources, target), unseen in splits:
        first, second = np.array_split(random.permutation(len(target)), 2)
        own = replace(
            data, domains=(*sources, part_of(target, first, min(LABELS, len(first) // 2)))
        )
        study = Study().load(own, target=target.name)
        trainer = study.target.trainer()
        trainer.carry_out(trainer.review_plan())
        yield study, [part_of(target, second), *unseen]


def batches(domain, random):
    for rows in np.array_split(random.permutation(len(domain)), max(1, len(domain) // BATCH))[:3]:
        yield (own := part_of(domain, rows, 0)), own.labels


def losses(data, random):
    for study, domains in trials(data, random):
        predictor, before = study.target.models.predictor(None), study.ensemble.test_accuracy
        for rows, truth in (batch for domain in domains for batch in batches(domain, random)):
            scores = predictor.probabilities(rows, Permit())
            accuracy = (np.array(predictor.classes)[scores.argmax(axis=1)] == truth).mean()
            # NannyML's estimate of accuracy (CBPE) is the mean calibrated confidence.
            fall = study.ensemble.mean_confidence - scores.max(axis=1).mean()
            warned = any(own.kind == "drift" for own in predictor.check(rows, Permit()).findings())
            yield {"loss": before - accuracy, "ShiftLab": warned, "confidence alone": fall > 0.05}


if __name__ == "__main__":
    random, found = np.random.default_rng(int(sys.argv[1])), []
    for path in sys.argv[2:]:
        found += losses(load_data(path, split_by="month" if ".csv" in path else None), random)
    table = pd.DataFrame(found)
    lost = pd.cut(table.pop("loss"), [-1, 0.02, 0.1, 1], labels=["under 2", "2 to 10", "over 10"])
    print(table.groupby(lost).agg(["size", "mean"]).round(2))
