"""Time and peak memory of the auto recipe as the data grows, and the speed of reading a CSV.

python -m tests.benchmarks.scale [CASE...]
"""

import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from sklearn.datasets import dump_svmlight_file

from da_core import Study, load_data
from tests.benchmarks.generated import generate, word_counts
from tests.benchmarks.measuring import command

SIZES = {
    "challenge": {},
    "tenfold": {"rows": 6_000, "labels": 50},
    "long": {"rows": 20_000, "features": 512},
    "wide": {"rows": 3_000, "features": 2_048, "classes": 65},
}


def train(case):
    size, peak = SIZES[case], [0]
    study = Study().load(generate(**size), target="target", labels_per_class=size.get("labels", 5))

    def watch():
        while True:
            peak[0] = max(peak[0], psutil.Process().memory_info().rss)
            time.sleep(0.02)

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    ensemble = study.train("auto", jobs=2)
    rows, features = study.task.features.shape
    each = " ".join(f"{member.seconds:.1f}" for member in study.members)
    print(
        f"{case}: {rows:,} x {features:,}: {time.perf_counter() - start:.1f} s, "
        f"{peak[0] / 2**30:.2f} GB, accuracy {ensemble.test_accuracy:.1%} "
        f"(pooled {study.member('pooled').test_accuracy:.1%}; members: {each})"
    )


def read_csv():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(30_000, 1_024)).round(5)).add_prefix("f")
    about = pd.DataFrame(
        {"domain": np.repeat(list("abc"), 10_000), "label": np.arange(30_000) % 12}
    )
    with tempfile.TemporaryDirectory() as folder:
        path, times = Path(folder) / "wide.csv", {}
        about.join(table).to_csv(path, index=False)
        for read in (pd.read_csv, load_data) * 3:
            start = time.perf_counter()
            read(path)
            times.setdefault(read, []).append(time.perf_counter() - start)
    peer, own = map(np.median, times.values())
    print(f"csv: {own:.2f} s; pandas.read_csv {peer:.2f} s; ratio {own / peer:.2f}")


def predict():
    """A million rows through an exported model, as CSV and as Parquet."""
    data = generate(features=30, classes=5)
    study = Study().load(data, target="target", labels_per_class=5)
    study.train()
    rows = data.domain("target").features
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        study.export_model(folder / "model.zip")
        new = pd.DataFrame(rows[np.arange(1_000_000) % len(rows)].round(4)).add_prefix("f")
        new.to_csv(folder / "new.csv", index=False)
        new.to_parquet(folder / "new.parquet")
        for file in ("new.csv", "new.parquet"):
            seconds, peak = command("predict", "model.zip", file, "--out", "out.csv", cwd=folder)
            print(f"predict {file}: {seconds:.0f} s, {peak:.2f} GB")


def wide_sparse():
    """36,000 rows of 50,000 words as svmlight files, through the whole command."""
    with tempfile.TemporaryDirectory() as folder:
        for name, (x, y) in word_counts().items():
            dump_svmlight_file(x, y, f"{folder}/{name}.svm", zero_based=False)
        seconds, peak = command("run", folder, "--target", "target", "--labels-per-class", 5)
    print(f"sparse: {seconds:.0f} s, {peak:.2f} GB")


OTHERS = {"csv": read_csv, "sparse": wide_sparse, "predict": predict}

if __name__ == "__main__":
    cases = sys.argv[1:] or [*SIZES, *OTHERS]
    if len(cases) > 1:  # a process each, so that one's memory is not charged to the next
        for case in cases:
            subprocess.run([sys.executable, "-m", "tests.benchmarks.scale", case], check=True)
    elif cases[0] in OTHERS:
        OTHERS[cases[0]]()
    else:
        train(cases[0])
