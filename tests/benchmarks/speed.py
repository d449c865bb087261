"""Training speed against scikit-learn, in one run.

python -m tests.benchmarks.speed [--office FOLDER] [PART...]
"""

import argparse
import itertools
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid, NeighborhoodComponentsAnalysis

from da_core import Study, load_data, make_method
from da_core.ensemble.combine import Blend, combine
from da_core.ensemble.voting import RULES
from da_core.methods.base import quiet_solvers
from da_core.methods.combinations import all_combinations
from da_core.methods.numerics.kernels import KERNEL_NAMES, kernel_grid
from da_core.methods.numerics.view import forget_views, view_of
from da_core.methods.svm import Penalty
from da_core.task.setup import Setup, split_dataset
from tests.benchmarks.generated import generate
from tests.reference import plain_boosting, plain_svm, training_rows

CORES = 2
PENALTIES = [*(Penalty("C", c) for c in (0.5, 3, 30)), *(Penalty("nu", nu) for nu in (0.12, 0.4))]


@contextmanager
def timer():
    seconds, start = [], time.perf_counter()
    yield seconds
    seconds.append(time.perf_counter() - start)


def ours(task, truth, name, **params):
    forget_views(task)
    with timer() as seconds:
        method = make_method(name, **params).fit(task)
        predicted = method.predict_proba(task.unlabelled).argmax(axis=1)
    return seconds[0], np.mean(predicted[truth.rows] == truth.labels)


def search(dataset, setup, task, truth):
    seconds, _ = ours(task, truth, "svm-search")
    combinations = all_combinations(tuple(range(len(task.sources))))
    grid = list(itertools.product(kernel_grid(KERNEL_NAMES), PENALTIES))
    features, random, peer = view_of(task).features, np.random.default_rng(0), 0.0
    # Each combination is timed on a random point of its grid, run twice to fill both cores.
    for combination in combinations:
        rows = training_rows(task, combination, None)
        held = [np.isin(rows, task.held_rows(fold)) for fold in range(task.n_folds)]
        folds = [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in held]
        kernel, penalty = grid[random.integers(len(grid))]
        model = plain_svm(kernel, penalty)
        twice = {penalty.name: [penalty.value] * CORES}
        with timer() as spent:
            searcher = GridSearchCV(model, twice, cv=folds, n_jobs=CORES, refit=False)
            searcher.fit(features[rows], task.labels[rows])
        peer += spent[0] * len(grid) / CORES
    print(
        f"SVM search: {seconds:.1f} s; GridSearchCV {peer:.0f} s (from {len(combinations)} of "
        f"{len(combinations) * len(grid)} grid points); {peer / seconds:.0f} times faster"
    )


def search_accuracy(dataset, setup, task, truth):
    """The exhaustive search fits what GridSearchCV would, as the tests show."""
    pairs = []
    for seed in range(3):
        task, truth = split_dataset(dataset, replace(setup, seed=seed))
        pairs.append(
            [ours(task, truth, "svm-search", search=s) for s in ("screened", "exhaustive")]
        )
    (fast, screened), (slow, exhaustive) = np.mean(pairs, axis=0)
    print(
        f"SVM search over 3 draws: screened {screened:.1%} in {fast:.1f} s, "
        f"exhaustive {exhaustive:.1%} in {slow:.0f} s"
    )


def boosting(dataset, setup, task, truth):
    seconds, accuracy = ours(task, truth, "tradaboost", use="all")
    features = view_of(task).features
    with timer() as peer:
        loops = (delayed(plain_boosting)(task, features, fold, 10) for fold in task.fits)
        predicted = Parallel(CORES)(loops)[-1].argmax(axis=1)
    plain = np.mean(predicted[truth.rows] == truth.labels)
    print(
        f"TrAdaBoost: {seconds:.1f} s, {accuracy:.1%}; the loop over SVC {peer[0]:.0f} s, "
        f"{plain:.1%}; {peer[0] / seconds:.0f} times faster"
    )


def metric(dataset, setup, task, truth):
    seconds, accuracy = ours(task, truth, "ncm-mlt", combinations=[task.sources])
    features, everything = view_of(task).features.astype(float), range(len(task.sources))
    with timer() as peer, quiet_solvers():
        for fold in task.fits:
            rows = training_rows(task, everything, fold)
            model = NeighborhoodComponentsAnalysis(128, random_state=0)
            known = model.fit_transform(features[rows], task.labels[rows])
    unknown = model.transform(features[task.unlabelled_rows][truth.rows])
    classifiers = KNeighborsClassifier(3), NearestCentroid()
    best = max(c.fit(known, task.labels).score(unknown, truth.labels) for c in classifiers)
    print(
        f"One NCM metric: {seconds:.2f} s, {accuracy:.1%}; NCA {peer[0]:.0f} s, {best:.1%}; "
        f"{peer[0] / seconds:.0f} times faster"
    )


def recipes(dataset, setup, task, truth):
    for recipe in ("auto", "quick", "paper"):
        study = Study().load(dataset, **vars(setup))
        with timer() as seconds:
            ensemble = study.train(recipe, jobs=CORES)
        each = " ".join(f"{member.seconds:.1f}" for member in study.members)
        print(
            f"Recipe {recipe}: {seconds[0]:.1f} s, {ensemble.test_accuracy:.1%} (members: {each})"
        )


def voting(dataset, setup, task, truth):
    study = Study().load(dataset, **vars(setup))
    for strength in np.linspace(0.1, 4, 40):
        study.train_method("graph-smoothing", strength=strength)
    members = {member.key: member for member in study.members}
    for rule in RULES:
        times = []
        for _ in range(30):
            with timer() as seconds:
                combine(Blend(members=list(members), rule=rule), members).summary()
            times += seconds
        print(f"Recombining 40 members, {rule}: {1000 * np.median(times):.1f} ms")


if __name__ == "__main__":
    parts = {f.__name__: f for f in (search, search_accuracy, boosting, metric, recipes, voting)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}")
    parser.add_argument("--office", type=Path, help="the office-caltech folder")
    arguments = parser.parse_args()
    if arguments.office:
        dataset, setup = load_data(arguments.office), Setup(target="webcam", labels_per_class=3)
    else:
        dataset, setup = generate(), Setup(target="target", labels_per_class=5)
    for name in arguments.parts or parts:
        parts[name](dataset, setup, *split_dataset(dataset, setup))
