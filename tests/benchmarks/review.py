"""The review, answered from the hidden truth: whole loops, then simulated audits of their models.

python -m tests.benchmarks.review DRAWS_FILE DRAWS FOLDER=GOAL...
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from da_core import Study, load_data
from da_core.benchmark.draws import read_draws
from da_core.review.bound import Bound, risk_of
from da_core.review.planning import allowed_errors, plan_audit
from da_core.support.parallel import workers

AUDITS_A_SUITE = 1_000


def audits(confidences, is_wrong, allowed, count):
    """How often the goal is truly met."""
    design, random = plan_audit(confidences, allowed, risk_of(1)), np.random.default_rng(0)
    met = 0
    for _ in range(count):
        is_answered = random.random(len(is_wrong)) < design.chance
        audit = Bound(design.most_caught, allowed, is_answered, is_answered, is_wrong)
        checked = audit.rows_to_check(allowed, np.zeros(len(is_wrong), bool))
        is_answered[checked] = True
        met += is_wrong[~is_answered].sum() <= allowed
    return met / count


def loop(data, draw, goal, count):
    dataset, setup = draw.applied(data, "auto")
    target = dataset.domain(draw.target)
    truth = dict(zip(target.ids.tolist(), target.labels.tolist(), strict=True))
    with workers(1):
        study = Study().load(dataset, target=setup.target, sources=setup.sources, seed=setup.seed)
        first = step = study.review(goal=goal)
        steps = []
        while step.status == "asking":
            steps.append(step)
            step = study.review({row_id: truth[row_id] for row_id in step.ids})
    final = study.finished().query("label_source != 'given'")
    frozen, allowed = study.guarantee().audit, allowed_errors(goal, len(final))
    is_wrong = frozen.predictions != target.labels[frozen.rows]
    shuffled = np.random.default_rng(0).permutation(is_wrong)
    left = np.cumsum([len(own.ids) for own in steps[::-1]])[::-1]
    holds = [
        own.work_range[0] <= n <= own.work_range[1] for own, n in zip(steps, left, strict=True)
    ]
    return {
        "asked": step.labelled / len(final),
        "first forecast": first.expected_work / len(final),
        "first range holds": holds[0],
        "ranges hold": np.mean(holds),
        "first range's width": np.ptp(first.work_range) / len(final),
        "right": (final.final_label == final.id.map(truth)).mean(),
        "met": (final.final_label != final.id.map(truth)).sum() <= allowed,
        "audits met": audits(frozen.confidences, is_wrong, allowed, count),
        "too sure": audits(1 - (1 - frozen.confidences) / 10, is_wrong, allowed, count),
        "shuffled": audits(frozen.confidences, shuffled, allowed, count),
    }


if __name__ == "__main__":
    means = {}
    for folder, goal in (argument.split("=") for argument in sys.argv[3:]):
        data, suite = load_data(folder), Path(folder).name
        draws = read_draws(sys.argv[1], data, suite, int(sys.argv[2]))
        count = -(-AUDITS_A_SUITE // len(draws))
        runs = Parallel(-1)(delayed(loop)(data, draw, float(goal), count) for draw in draws)
        means[suite] = 100 * pd.DataFrame(runs).mean()
        print(suite, len(draws), means[suite].round(1).to_dict(), flush=True)
    print(pd.DataFrame(means).T.mean().round(1).to_dict())
