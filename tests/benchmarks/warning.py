"""How often a warning fires: on clean data, on a swapped source, and on a missing class.

python -m tests.benchmarks.warning clean|swapped|missing SEED RUNS FOLDER...

Each target has RUNS draws of 30 random labels, and as many of none. For `swapped`, each source is
cut to 150 rows, one has its two commonest classes swapped, and two others have 30% of their labels
shuffled; the same runs without the swap count the false alarms. For `missing`, one class has no
label anywhere.
"""

import sys
from collections import Counter
from dataclasses import replace

import numpy as np

from da_core import Study, load_data
from tests.benchmarks.drift import part_of


def setups(data, runs, random):
    for target in data.domains:
        for labels in (30, 0) * runs:
            others = [own for own in data.domains if own is not target]
            yield others, part_of(target, random.permutation(len(target)), labels), labels


def study_of(data, sources, target):
    study = Study().load(replace(data, domains=(*sources, target)), target=target.name)
    if not data.schema.columns:  # the checks use the best space that a member has
        study.train_method("weighted-linear")
    return study


def kinds(study):
    return {own.kind for own in study._results.checks().findings if own.is_warning}


def clean(data, runs, random):
    for sources, target, labels in setups(data, runs, random):
        yield labels, kinds(study_of(data, sources, target))


def swapped(data, runs, random):
    for sources, target, labels in setups(data, runs, random):
        order = random.permutation(len(sources))[:4]
        small = [part_of(own := sources[n], random.permutation(len(own))[:150]) for n in order]
        for place in (1, 2):
            noisy, rows = small[place].labels.copy(), random.permutation(len(small[place]))[:45]
            noisy[rows] = random.permutation(noisy[rows])
            small[place] = small[place].with_labels(noisy, small[place].hidden)
        (one, _), (other, _) = Counter(small[0].labels).most_common(2)
        names = {one: other, other: one}
        labels_now = np.array([names.get(n, n) for n in small[0].labels])
        wrong = small[0].with_labels(labels_now, small[0].hidden)
        blamed = study_of(data, [wrong, *small[1:]], target).target.distrusted_sources
        outcome = {"named": blamed == [wrong.name], "another named": set(blamed) - {wrong.name}}
        outcome["false alarm"] = study_of(data, small, target).target.distrusted_sources
        yield labels, {name for name, is_so in outcome.items() if is_so}


def missing(data, runs, random):
    for sources, target, labels in setups(data, runs, random):
        name = random.choice(data.classes)
        sources = [part_of(own, np.flatnonzero(own.labels != name)) for own in sources]
        is_shown = (np.cumsum(target.labels != name) <= labels) & (target.labels != name)
        target = target.with_labels(target.labels, ~is_shown)
        yield labels, kinds(study_of(data, sources, target)) & {"unfamiliar-rows"}


if __name__ == "__main__":
    trial, seed, runs = globals()[sys.argv[1]], *map(int, sys.argv[2:4])
    for folder in sys.argv[4:]:
        found = list(trial(load_data(folder), runs, np.random.default_rng(seed)))
        for count in (30, 0):
            own = [kinds for labels, kinds in found if labels == count]
            print(
                folder, count, "labels,", len(own), "runs:", dict(sum(map(Counter, own), Counter()))
            )
