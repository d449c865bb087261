"""What labelling the suggested rows gains over labelling as many random ones.

    python -m tests.benchmarks.labelling FOLDER LABELS_PER_CLASS ROWS_TO_ADD [DRAWS]

Accuracy is over all rows that began unlabelled, with the added labels counted as right, and also
over only the rows that neither way labelled.
"""

import sys

import numpy as np
from scipy import stats

from da_core import Study, load_data


def compare(dataset, target, labels, count, seed):
    domain, studies = dataset.domain(target), []
    truth = dict(zip(domain.ids, domain.labels, strict=True))
    for _ in range(3):
        studies.append(Study().load(dataset, target=target, labels_per_class=labels, seed=seed))
    studies[0].train()
    ids = studies[0].predictions().id.to_numpy()
    picks = (
        [],
        np.random.default_rng(seed).choice(ids, count, False),
        studies[0].rows_to_label(count).id,
    )
    scores, untouched = [], ~np.isin(ids, np.concatenate(picks[1:]))
    for study, picked in zip(studies, picks, strict=True):
        given = {row_id: truth[row_id] for row_id in picked}
        table = (study.add_labels(given) if given else study).predictions(study.train())
        answers = dict(zip(table.id, table.prediction, strict=True)) | given
        right = np.array([answers[row_id] == truth[row_id] for row_id in ids])
        scores.append([right.mean(), right[untouched].mean()])
    return scores


if __name__ == "__main__":
    data, (labels, count, draws) = load_data(sys.argv[1]), [*map(int, sys.argv[2:]), 3][:3]
    runs = [
        compare(data, t, labels, count, 100 + seed) for t in data.names for seed in range(draws)
    ]
    for name, own in zip(("All rows", "Untouched rows"), np.moveaxis(runs, 2, 0), strict=True):
        before, random, suggested = 100 * own.T
        half = stats.sem(suggested - random) * stats.t.ppf(0.975, len(runs) - 1)
        print(
            f"{name}: before {before.mean():.1f}, random {random.mean():.1f}, suggested "
            f"{suggested.mean():.1f}; gain {(suggested - random).mean():+.1f} ± {half:.1f}"
        )
