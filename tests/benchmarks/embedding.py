"""Embedding beside a tuned plain loop, a cached load, and memory at two sizes.

python -m tests.benchmarks.embedding PICTURES TEXTS [PART...]

PICTURES is a folder of pictures, and TEXTS holds tables with one text column.
"""

import os
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from joblib import cpu_count
from PIL import Image

from da_core import Study, load_data
from da_core.encoders import embedding, hub
from da_core.encoders.catalog import ENGLISH, PHOTOS, WORDS
from da_core.encoders.device import chosen_device
from tests.benchmarks.measuring import timed


def seconds(work):
    return timed(work)[0]


def plain_loop(kind, folder, cells):
    """A DataLoader on every core, in whichever of bfloat16 and float32 is faster on the device."""
    import torch
    import transformers

    device = chosen_device()
    network = transformers.AutoModel.from_pretrained(folder).eval().to(device)
    reader = transformers.AutoProcessor.from_pretrained(folder)

    def collate(some):
        if kind == "pictures":
            return dict(reader([Image.open(f).convert("RGB") for f in some], return_tensors="pt"))
        texts = [f"query: {text}" for text in some]
        return dict(reader(texts, padding=True, truncation=True, return_tensors="pt"))

    def run(cells, is_half):
        cells = sorted(cells, key=len) if kind == "text" else cells
        size = 32 if device == "cpu" else 256
        loader = torch.utils.data.DataLoader(
            cells, size, collate_fn=collate, num_workers=cpu_count()
        )
        with torch.inference_mode(), torch.autocast(device, torch.bfloat16, is_half):
            for batch in loader:
                network(**{name: own.to(device) for name, own in batch.items()})[0].cpu()

    few = cells[: 2 if device == "cpu" else 64]
    is_half = min((False, True), key=lambda is_half: seconds(lambda: run(few, is_half)))
    return seconds(lambda: run(cells, is_half)), "bfloat16" if is_half else "float32"


def speed(pictures, texts):
    files = sorted(path for path in Path(pictures).rglob("*") if path.is_file())
    count = 96 if chosen_device() == "cpu" else len(files) // 2 * 2
    files = files[:: len(files) // count][:count]
    digests = load_data({"a": (files, ["x", "y"] * (count // 2))}).domains[0].content["1"].tolist()
    sentences = [
        cell for d in load_data(texts).domains for cells in d.content.values() for cell in cells
    ][::4]
    for kind, default, cells in (("pictures", PHOTOS, digests), ("text", ENGLISH, sentences)):
        for name in (default, WORDS["fast"][kind], WORDS["best"][kind]):
            model = hub.find(name, hub.Permit(download=True))
            embedding._runner(kind, model)
            ours = seconds(partial(embedding.embed, kind, model, cells, lambda *_: None))
            print(f"{name}: {len(cells) / ours:.1f} a second")
            if name == default:
                theirs, how = plain_loop(kind, model.folder, cells if kind == "text" else files)
                print(f"  {theirs / ours:.2f} times as fast as the loop in {how}")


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
        (model / "preprocessor_config.json").write_text(
            '{"size": 32, "image_processor_type": "ViTImageProcessor"}'
        )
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
    study._results.spaces.encoded(study.target.planner(encoder=model).parts[0], hub.Permit())
    # getrusage would report the parent's peak.
    most = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
    print(f"{len(study.task.ids):,} pictures: {most:.0f} MB")


if __name__ == "__main__":
    for part in sys.argv[3:] or ("speed", "cached", "memory"):
        with tempfile.TemporaryDirectory() as cache:
            os.environ["SHIFTLAB_CACHE"] = cache
            globals()[part](*sys.argv[1:3])
