"""Small made-up pictures and texts."""

import io

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

SHAPES = ("disc", "box")
SUBJECTS = {
    "food": ("soup", "bread", "cheese", "pasta", "salad", "cake"),
    "sport": ("tennis", "football", "rowing", "hockey", "boxing", "golf"),
}
FRAMES = {
    "diary": ("Today I had the best {} of the year", "I think that {} is what I need"),
    "news": ("The price of {} is rising", "A report on {} has come from the city"),
    "chat": ("are you up for {} tonight?", 'my "famous" {} is on, how about it'),
}


def picture(shape, colour="red", seed=0, kind="PNG"):
    image, (x, y) = (
        Image.new("RGB", (48, 48), "white"),
        np.random.default_rng(seed).integers(2, 12, 2),
    )
    draw = ImageDraw.Draw(image)
    (draw.ellipse if shape == "disc" else draw.rectangle)((x, y, x + 30, y + 30), colour)
    image.putpixel((0, 0), (seed, seed, seed))
    image.save(stream := io.BytesIO(), kind)
    return stream.getvalue()


def picture_folder(root, count=4):
    """DOMAIN/CLASS/FILE. Half of the target's are unlabelled, named after their shape."""
    for domain, colour in (("ink", "black"), ("paint", "red"), ("new", "blue")):
        for shape in SHAPES:
            for number in range(count):
                is_hidden = domain == "new" and number >= count / 2
                path = root / domain / ("" if is_hidden else shape) / f"{shape}{number}.png"
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(picture(shape, colour, number))
    return root


def sentences():
    """A table whose target is 'chat', and the truth of its unlabelled rows."""
    rows = [
        (domain, label, frame.format(word))
        for domain, frames in FRAMES.items()
        for frame in frames
        for words in zip(*SUBJECTS.values(), strict=True)
        for label, word in zip(SUBJECTS, words, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["domain", "label", "message"])
    hidden = table.index >= len(table) - 18
    return table.assign(label=table.label.mask(hidden, "")), table.label[hidden].tolist()


def abstracts(rows=400, included=40):
    """Papers with no label, and by id whether each is to be included."""
    random = np.random.default_rng(0)
    common = [
        "the",
        "of",
        "study",
        "results",
        "method",
        "we",
        "show",
        "and",
        "in",
        "data",
        "model",
        "effect",
        "group",
        "was",
        "test",
    ]
    subject, other = ["mice", "depression", "swim", "stress"], ["soil", "bridge", "market", "orbit"]
    is_included = random.permutation(rows) < included

    def text(own, length):
        return " ".join(
            random.choice([*common * 2, *(subject if own else other), "stress"], length)
        )

    table = pd.DataFrame({"id": [f"p{n}" for n in range(rows)]})
    table["title"] = [text(own, 9).capitalize() for own in is_included]
    table["abstract"] = [text(own, 90).capitalize() + "." for own in is_included]
    return table, dict(
        zip(table.id, np.where(is_included, "include", "exclude").tolist(), strict=True)
    )
