"""Embedding beside a plain transformers loop, a cached load, and memory at two sizes.

python -m tests.benchmarks.embedding PICTURES TEXTS [PART...]

PICTURES is a folder of pictures, and TEXTS holds tables with one text column.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from da_core import Study, load_data
from da_core.encoders import embedding, hub
from da_core.encoders.catalog import ENGLISH, PHOTOS
from tests.benchmarks.measuring import timed


def seconds(work):
    return timed(work)[0]


def speed(pictures, texts):
    import torch
    import transformers

    files = sorted(path for path in Path(pictures).rglob("*") if path.is_file())
    files = files[:: len(files) // 96][:96]
    digests = load_data({"a": (files, ["x", "y"] * 48)}).domains[0].content["1"].tolist()
    sentences = [
        cell for d in load_data(texts).domains for cells in d.content.values() for cell in cells
    ][::3]
    for kind, name, cells in (("pictures", PHOTOS, digests), ("text", ENGLISH, sentences)):
        model = hub.find(name, hub.Permit(download=True))
        network = transformers.AutoModel.from_pretrained(model.folder).eval()
        reader = (
            transformers.AutoTokenizer if kind == "text" else transformers.AutoProcessor
        ).from_pretrained(model.folder)

        def plain(kind=kind, cells=cells, network=network, reader=reader):
            for start in range(0, len(cells), 32):
                if kind == "text":
                    some = [f"query: {text}" for text in cells[start : start + 32]]
                    batch = reader(some, padding=True, truncation=True, return_tensors="pt")
                else:
                    batch = reader(
                        [Image.open(f).convert("RGB") for f in files[start : start + 32]],
                        return_tensors="pt",
                    )
                with torch.inference_mode():
                    network(**batch)

        embedding._network(kind, model)
        ours = seconds(
            lambda kind=kind, model=model, cells=cells: embedding.embed(
                kind, model, cells, lambda *_: None
            )
        )
        print(f"{kind}: {len(cells) / ours:.1f} a second, {seconds(plain) / ours:.2f} x the loop")


def cached(pictures, _):
    first, again = (seconds(lambda: load_data(pictures)) for _ in range(2))
    print(f"loading the folder: {first:.1f} s, and {again:.1f} s once cached")


def memory(*_):
    import transformers

    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "tiny"
        sizes = {
            "hidden_size": 16,
            "num_hidden_layers": 1,
            "num_attention_heads": 1,
            "image_size": 32,
        }
        transformers.ViTModel(
            transformers.ViTConfig(**sizes, intermediate_size=16)
        ).save_pretrained(model)
        (model / "preprocessor_config.json").write_text('{"size": 32}')
        random, made = np.random.default_rng(0), 0
        for count in (2_000, 20_000):
            for number in range(made, count):
                path = Path(folder, "photos", "ab"[number % 2], "xyz"[number % 3], f"{number}.jpg")
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(random.integers(0, 255, (8, 8, 3), np.uint8)).resize(
                    (128, 128)
                ).save(path)
            made = count
            subprocess.run(
                [sys.executable, "-m", __spec__.name, folder, str(model), "peak"], check=True
            )


def peak(folder, model):
    study = Study().load(Path(folder, "photos"), target="b", labels_per_class=3)
    study._results.spaces.encoded(study.planner(encoder=model).parts[0], hub.Permit())
    # getrusage would report the parent's peak.
    most = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
    print(f"{len(study.task.ids):,} pictures: {most:.0f} MB")


if __name__ == "__main__":
    for part in sys.argv[3:] or ("speed", "cached", "memory"):
        with tempfile.TemporaryDirectory() as cache:
            os.environ["SHIFTLAB_CACHE"] = cache
            globals()[part](*sys.argv[1:3])
