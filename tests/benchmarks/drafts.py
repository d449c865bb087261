"""What auto makes of drafts, what proving them takes, and whether the figures hold.

python -m tests.benchmarks.drafts accuracy|proving FOLDER [FIRST_SEED [SEEDS]]
python -m tests.benchmarks.drafts claims [FIRST_SEED [SEEDS]]

FOLDER has stance.csv, misinfo.csv and emotion.csv. `accuracy` compares with crowd-kit and cleanlab
if they are installed.
"""

import sys
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from da_core import Study, load_data
from tests.drafted import (
    answer_random,
    carry_through,
    drafted_table,
    labeller,
    leader_and_flock,
    share_right,
)

ANSWERS = {"stance": (0, 30, 300), "misinfo": (0, 30, 300), "emotion": (0, 50), "leader": (0, 50)}


def case(folder, name, seed):
    """The table without its labels, the truth by id, and the drafts' columns."""
    table = pd.read_csv(
        Path(folder) / f"{name.replace('leader', 'emotion')}.csv", dtype={"id": str}
    )
    truth = table.pop("label").set_axis(table.id)
    if name == "leader":
        drafts = leader_and_flock(truth.to_numpy(), seed, np.unique(truth))
        return table[["id", "text"]].assign(**drafts), truth, list(drafts)
    return table, truth, ["llm_label"] if "llm_label" in table else list(table)[2:]


def dawid_skene(said, answers):
    from crowdkit.aggregation import DawidSkene

    votes = said.rename_axis("task").reset_index().melt("task", None, "worker", "label")
    fitted = DawidSkene(n_iter=100).fit(votes, answers if len(answers) else None)
    return fitted.labels_


def crowdlab(said, answers, vectors):
    """The answers are one more labeller's. Its classifier learns from the majority, out of fold."""
    from cleanlab.multiannotator import get_label_quality_multiannotator, get_majority_vote_label

    classes = np.unique(said)
    codes = said.assign(answers=answers).apply(
        lambda own: own.map({n: c for c, n in enumerate(classes)})
    )
    codes = codes.dropna(axis=1, how="all").astype(float).reset_index(drop=True)
    if codes.shape[1] < 2:
        return said.iloc[:, 0]
    majority = get_majority_vote_label(codes, verbose=False)
    standard = (vectors - vectors.mean(axis=0)) / vectors.std(axis=0)
    model = LogisticRegression(C=0.01, max_iter=500)
    scores = cross_val_predict(model, standard, majority, method="predict_proba")
    found = get_label_quality_multiannotator(codes, scores, verbose=False)["label_quality"]
    return pd.Series(classes[found.consensus_label], said.index)


def accuracy(folder, seeds):
    """On the rows that have no answer."""
    for name, counts in ANSWERS.items():
        for count in counts:
            scores = defaultdict(list)
            for seed in seeds if count or name == "leader" else seeds[:1]:
                table, truth, drafts = case(folder, name, seed)
                study = Study().load(load_data(table, draft=drafts), seed=seed)
                asked = answer_random(study, truth, count) if count else []
                study.train()
                said, rest = table.set_index("id")[drafts], truth.drop(asked)
                labels = {"auto": study.predictions().set_index("id").prediction}
                labels["best draft"] = said[said.eq(truth, axis=0).mean().idxmax()]
                labels["majority"] = said.mode(axis=1)[0]
                if find_spec("crowdkit"):
                    labels["Dawid-Skene"] = dawid_skene(said, truth[asked])
                if find_spec("cleanlab"):
                    task = study.target.shift().task
                    vectors = task.features[np.argsort(task.positions)]
                    labels["CROWDLAB"] = crowdlab(said, truth[asked], vectors)
                for method, own in labels.items():
                    scores[method].append((own[rest.index] == rest).mean())
            means = ", ".join(f"{n} {100 * np.mean(own):.1f}" for n, own in scores.items())
            print(f"{name}, {count} answers: {means}", flush=True)


def proving(folder, seeds):
    for name in ("stance", "misinfo"):
        labelled, right = [], []
        for seed in seeds:
            table, truth, drafts = case(folder, name, seed)
            study = Study().load(load_data(table, draft=drafts), seed=seed)
            labelled.append(carry_through(study, truth, goal=0.95).labelled / len(table))
            right.append(share_right(study.finished(), truth))
        print(
            f"{name}: {np.mean(labelled):.1%} labelled ({min(labelled):.1%} to "
            f"{max(labelled):.1%}), at least {min(right):.1%} right",
            flush=True,
        )


def claims(seeds):
    """How often each thing that is said is false. Every other draft is confidently wrong."""
    false = defaultdict(list)
    for seed in seeds:
        table, truth = drafted_table(300, seed, is_misleading=seed % 2 == 1)
        (study := Study().load(table, seed=seed)).train_method("corrected-drafts")
        study.save_ensemble(study.combine(), "the one member")  # trees would take most of the time
        carry_through(study, truth, goal=0.9)
        kind = "a confidently wrong draft" if seed % 2 else "an honest draft"
        false[f"90% are right, from {kind}"].append(share_right(study.finished(), truth) < 0.9)

        random, noise = (
            np.random.default_rng(seed),
            table.llm_confidence.sample(frac=1, random_state=0),
        )
        equals = {name: labeller(truth.to_numpy(), 0.75, random) for name in "pqr"}
        table = table[["id", "a"]].assign(**equals, sure=noise.to_numpy())
        study = Study().load(load_data(table, draft=["p:sure", "q", "r"]), seed=seed)
        answer_random(study, truth, 60)
        scores = study.target.drafts
        for own in scores:
            low, high = own.interval
            false["the interval"].append(not low <= share_right(table, truth, own.name) <= high)
        false["one of three equal drafts beats another"].append(any(own.beats for own in scores))
        false["a random confidence means something"].append(scores[0].confidence != "unknown")
    for claim, own in false.items():
        print(f"{claim}: false in {sum(own)} of {len(own)}")


if __name__ == "__main__":
    mode, *arguments = sys.argv[1:]
    folder = [] if mode == "claims" else [arguments.pop(0)]
    first, count = [*map(int, arguments), *(0, 5)[len(arguments) :]]
    run = {"accuracy": accuracy, "proving": proving, "claims": claims}[mode]
    run(*folder, range(first, first + count))
