"""Whether groups find what was planted, and nothing where nothing was.

python -m tests.benchmarks.groups DATA SEED RUNS [new|pictures|planted|null|coverage|speed]...
"""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from da_core import Study, load_data
from tests.benchmarks.drift import part_of
from tests.benchmarks.measuring import timed

TABLES, LABELS, APART = ("adult", "weather", "defects", "lifting"), 300, 0.3


def study_of(sources, target, labels, method=None, **options):
    """The first `labels` rows of the shuffled target show their labels."""
    shown = target.label.where(np.arange(len(target)) < labels)
    table = pd.concat([sources.assign(domain="old"), target.assign(domain="new", label=shown)])
    table["id"] = [*(f"s{n}" for n in range(len(sources))), *map(str, range(len(target)))]
    study = Study().load(load_data(table, random_labels=True, **options), target="new")
    if method:
        study.train() if method == "auto" else study.train_method(method)
    return study


def halves(table, random):
    shuffled = table.sample(frac=1, random_state=random).reset_index(drop=True)
    return shuffled[len(table) // 2 :], shuffled[: len(table) // 2]


def has_its_own(study, ids):
    """Whether a new group holds half of these rows, and they make half of it."""
    new = study.explain().query("kind == 'new'").ids
    return any(2 * len({*own} & {*ids}) >= max(len(own), len(ids)) for own in new)


def new(data, runs, random):
    banking = pd.read_csv(data / "banking.csv")
    for count in (15, 40):
        found = []
        for _ in range(runs):
            classes = random.choice(banking.label.unique(), count, replace=False)
            old, target = halves(banking[banking.label.isin(classes)], random)
            study = study_of(old[~old.label.isin(classes[:3])], target, 0, "pooled")
            found += [
                has_its_own(study, target.index[target.label == c].astype(str)) for c in classes[:3]
            ]
        print(f"banking, {count} classes: {np.mean(found):.0%} of {len(found)}")


def pictures(data, runs, random):
    pacs, found, false = load_data(data / "pacs"), [], []
    for target in pacs.domains:
        others = [own for own in pacs.domains if own is not target]
        for name in (*pacs.classes, None):
            sources = [part_of(own, np.flatnonzero(own.labels != name)) for own in others]
            domains = (*sources, part_of(target, np.arange(len(target)), 0))
            study = Study().load(replace(pacs, domains=domains), target=target.name)
            study.train_method("pooled")
            if name is None:
                false.append(int((study.explain().kind == "new").sum()))
            else:
                found.append(has_its_own(study, target.ids[target.labels == name].tolist()))
    print(f"pacs: {sum(found)} of {len(found)}; new groups with no class missing: {false}")


def domains_of(data, suite):
    return [pd.read_csv(file) for file in sorted((data / suite).glob("*.csv"))]


def segment(table, columns, random):
    """A mask of about a fifth of the rows, by a condition on each of so many columns."""
    while True:
        names, share = (
            random.choice(table.columns.drop("label"), columns, False),
            0.2 ** (1 / columns),
        )
        masks = []
        for cells in (table[name] for name in names):
            if not pd.api.types.is_numeric_dtype(cells):
                masks.append(cells == cells.iloc[random.integers(len(cells))])
            elif random.random() < 0.5:
                masks.append(cells <= cells.quantile(share))
            else:
                masks.append(cells > cells.quantile(1 - share))
        if abs((mask := np.all(masks, axis=0)).mean() - 0.2) < 0.03 and all(
            own.mean() < 0.65 or columns == 1 for own in masks
        ):
            return mask, names


def relabelled(labels, is_moved, random):
    classes = np.unique(labels)
    steps = random.integers(1, len(classes), len(labels)) * is_moved
    return classes[(np.searchsorted(classes, labels) + steps) % len(classes)]


def plant(kind, target, mask, random):
    labels = target.label.to_numpy(str)
    if kind == "weak":  # a draft that is 90% right elsewhere
        is_wrong = random.random(len(labels)) < 0.1 + APART * mask
        return target.assign(draft=relabelled(labels, is_wrong, random))
    # Of the segment's rows, 30% go over to the class that is rarest there.
    rare = min(np.unique(labels), key=lambda name: (labels[mask] == name).sum())
    others = random.permutation(np.flatnonzero(mask & (labels != rare)))
    labels[others[: round(APART * mask.sum())]] = rare
    return target.assign(label=labels)


def planted(data, runs, random):
    for suite in TABLES:
        domains, found = domains_of(data, suite), Counter()
        for kind, columns, _ in np.ndindex(2, 2, runs):
            kind = ("changed", "weak")[kind]
            old, target = halves(pd.concat(domains).astype({"label": str}), random)
            mask, names = segment(target, columns + 1, random)
            options = {"draft": ["draft"]} if kind == "weak" else {}
            study = study_of(old, plant(kind, target, mask, random), LABELS, **options)
            groups = study.explain().query("kind == @kind")
            case = f"{kind}, {columns + 1}"
            found[case] += any(all(f"{n} " in own for n in names) for own in groups.name)
            ids = {*target.index[mask].astype(str)}
            overlaps = [len(ids & {*own}) / len(ids | {*own}) for own in groups.ids]
            found[f"{case} (rows)"] += max(overlaps, default=0) > 0.5
        print(f"{suite}, of {runs}, by kind and columns: {dict(found)}", flush=True)


def null(data, runs, random):
    suites = {suite: domains_of(data, suite) for suite in TABLES}
    banking = pd.read_csv(data / "banking.csv")
    suites["banking"] = [banking[banking.label.isin(banking.label.unique()[:20])]]
    for suite, domains in suites.items():
        found = Counter()
        for run in range(runs):
            old, target = halves(domains[run % len(domains)], random)
            study = study_of(old, target, min(LABELS, len(target) * 3 // 4), "auto")
            found.update(kinds := {*study.explain().kind})
            found["any of the three"] += bool(kinds & {"new", "changed", "weak"})
        print(f"{suite}, of {runs}: {dict(found)}", flush=True)


def coverage(data, runs, random):
    held = {"accuracy": [], "shares": []}
    for suite in TABLES:
        domains = domains_of(data, suite)
        for run in range(runs):
            *sources, target = domains[run % len(domains) :] + domains[: run % len(domains)]
            target = target.sample(frac=1, random_state=random).reset_index(drop=True)
            study = study_of(pd.concat(sources), target, min(150, len(target) // 3), "pooled")
            truth = target.label.astype(str).set_axis(target.index.astype(str))
            predicted = study.predictions().set_index("id").prediction
            for column in random.choice(target.columns.drop("label"), 5, False):
                for group in study.explain(per=column).itertuples():
                    if group.interval and len(ids := predicted.index.intersection(group.ids)) > 20:
                        right = (predicted[ids] == truth[ids]).mean()
                        held["accuracy"].append(group.interval[0] <= right <= group.interval[1])
                    for own in group.class_shares or ():
                        share, (low, high) = (
                            (truth[group.ids] == own["class"]).mean(),
                            own["interval"],
                        )
                        held["shares"].append(low - 1e-9 <= share <= high + 1e-9)
    print({name: f"{np.mean(own):.1%} of {len(own)}" for name, own in held.items()})


def speed(data, _, random):
    for suite in ("adult", "lifting"):
        for rows in (3_000, 3_000, 100_000):  # the first pays for the imports
            table = pd.concat(domains_of(data, suite))
            table = table.sample(rows, replace=rows > len(table), random_state=random)
            old, target = halves(table, random)
            target = plant("changed", target, segment(target, 1, random)[0], random)
            study = study_of(old, target, LABELS, "pooled")
            print(f"{suite}, {rows:,} rows: {timed(study.explain)[0]:.1f} s")


if __name__ == "__main__":
    for part in sys.argv[4:] or ("new", "pictures", "planted", "null", "coverage", "speed"):
        globals()[part](
            Path(sys.argv[1]), int(sys.argv[3]), np.random.default_rng(int(sys.argv[2]))
        )
