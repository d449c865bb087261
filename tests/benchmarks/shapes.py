"""Speed at awkward shapes, after new labels, and of whole commands against one plain SVC fit.

python -m tests.benchmarks.shapes [PART...]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.svm import SVC

from da_core import Study, load_demo
from da_core.methods.numerics.source_cache import forget_sources
from tests.benchmarks.generated import generate
from tests.benchmarks.measuring import command, timed


def train(title, data, recipe="auto", **setup):
    study = Study().load(data, **setup)
    forget_sources()
    seconds, ensemble = timed(lambda: study.train(recipe))
    each = " ".join(f"{member.seconds:.1f}" for member in study.members)
    print(f"{title}: {seconds:.1f} s, {ensemble.test_accuracy:.1%} (members: {each})")
    return seconds


def auto_on(title, labels=5, **size):
    return train(title, generate(labels=labels, **size), target="target", labels_per_class=labels)


def many_labels():
    for classes in (10, 25):  # auto takes trees for the first, and kernels for the second
        few, many = (
            auto_on(
                f"{count} labels, {classes} classes", count // classes, features=64, classes=classes
            )
            for count in (500, 5_000)
        )
        print(f"5,000 labels take {many / few:.1f} times as long")


def many_rows():
    auto_on("500,000 x 8", rows=100_000, features=8)


def many_classes():
    auto_on("300 classes", labels=2, rows=750, features=64, classes=300)


def retraining():
    study = Study().load(load_demo())
    first = timed(study.train)[0]
    for _ in range(3):
        asked = study.rows_to_label(10)
        predicted = study.predictions().set_index("id").prediction
        study.add_labels(predicted[asked.id])
        print(
            f"Retraining after 10 labels: {timed(study.retrain)[0]:.2f} s; at first {first:.1f} s"
        )


def quick():
    for recipe in ("auto", "quick"):
        train(f"{recipe} on the demo", load_demo(), recipe)


def commands():
    """At challenge size. The plain fit is on all labelled rows."""
    data = generate()
    task = Study().load(data, target="target", labels_per_class=5).task
    known = task.features[: len(task.labels)]
    fit = np.median([timed(lambda: SVC().fit(known, task.labels))[0] for _ in range(3)])
    with tempfile.TemporaryDirectory() as folder:
        for domain in data.domains:
            np.savez(Path(folder) / f"{domain.name}.npz", X=domain.features, y=domain.labels)
        for recipe in ("auto", "paper"):
            setup = "--target", "target", "--labels-per-class", 5
            seconds = command("run", folder, *setup, "--recipe", recipe)[0]
            print(f"{recipe}: {seconds:.1f} s, {seconds / fit:.1f} fits of {fit:.2f} s")


if __name__ == "__main__":
    parts = {
        f.__name__: f for f in (many_labels, many_rows, many_classes, retraining, quick, commands)
    }
    Study().load(
        generate(rows=60, features=8), target="target", labels_per_class=2
    ).train()  # imports
    for name in sys.argv[1:] or parts:
        parts[name]()
