"""Which encoders there are, and which to use when the user names none."""

import importlib.util
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from da_core.dataset.dataset import Dataset
from da_core.support.errors import InputError
from da_core.support.text import listed

Kind = Literal["columns", "text", "pictures"]

NGRAMS, PIXELS = "ngrams", "pixels"
INSTALL = "In the ShiftLab folder, run: pip install '.[embed]' (or: make embed)"


class Part(NamedTuple):
    """All columns of one kind through one encoder. A space is one part, or several side by side."""

    kind: Kind
    encoder: str = ""

    @property
    def is_pretrained(self) -> bool:
        return self.encoder not in ("", NGRAMS, PIXELS)

    @property
    def reads_names(self) -> bool:
        """Whether a class's name has a place among its rows."""
        return self.encoder == PHOTOS_AND_WORDS or (self.kind == "text" and self.is_pretrained)

    @property
    def title(self) -> str:
        plain = {"": "numbers and categories", NGRAMS: "n-grams", PIXELS: "pixels"}
        return plain.get(self.encoder) or Path(self.encoder).name


Space = tuple[Part, ...]

COLUMNS: Space = (Part("columns"),)


def space_title(space: Space) -> str:
    return " + ".join(part.title for part in space)


@dataclass(frozen=True)
class Known:
    kind: Kind
    description: str
    megabytes: int = 0
    # Roughly, on two cores: for a picture, or for a sentence.
    seconds: float = 0


ENGLISH = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PHOTOS = "facebook/dinov2-small"
# It puts pictures and words into one space, so class names can stand in for labels.
PHOTOS_AND_WORDS = "google/siglip-base-patch16-224"
# What a word stands for. Text that is not English always gets MULTILINGUAL.
WORDS: dict[str, dict[Kind, str]] = {
    "fast": {"text": "sentence-transformers/all-MiniLM-L6-v2", "pictures": "microsoft/resnet-18"},
    "best": {"text": "intfloat/e5-base-v2", "pictures": PHOTOS_AND_WORDS},
}
KNOWN = {
    NGRAMS: Known("text", "Counts of words and letters, in any language"),
    ENGLISH: Known("text", "English", 135, 0.01),
    MULTILINGUAL: Known("text", "About 50 languages", 490, 0.01),
    WORDS["fast"]["text"]: Known("text", "English; faster, and less accurate", 92, 0.005),
    WORDS["best"]["text"]: Known("text", "English; the most accurate", 440, 0.035),
    PIXELS: Known("pictures", "The colours of a 16 x 16 copy; only for the plainest pictures"),
    PHOTOS: Known("pictures", "Photos and drawings", 89, 0.13),
    WORDS["fast"]["pictures"]: Known("pictures", "Faster, and far less accurate", 47, 0.035),
    "microsoft/resnet-50": Known("pictures", "Photos of everyday things", 103, 0.09),
    PHOTOS_AND_WORDS: Known("pictures", "The most accurate, and reads class names", 815, 0.4),
}
# In characters.
_SENTENCE, _LONGEST_READ = 100, 2_000
# Common in English and rare elsewhere. They make up about a fifth of English text.
_ENGLISH_WORD = re.compile(
    "the|and|of|to|is|it|this|that|for|with|you|my|not|are|be|have|has|at|what|how|from"
)
# Well under a fifth, as short messages and titles drop such words.
_LEAST_ENGLISH = 0.08


def has_extra() -> bool:
    return all(
        importlib.util.find_spec(name)
        for name in ("torch", "transformers", "sentence_transformers")
    )


def kinds_of(dataset: Dataset) -> list[Kind]:
    schema = dataset.schema
    present: dict[Kind, list[str]] = {
        "columns": schema.columns,
        "text": schema.texts,
        "pictures": schema.pictures,
    }
    return [kind for kind, names in present.items() if names]


def is_english(dataset: Dataset) -> bool:
    """Every domain must be, since an English model cannot carry a class across languages."""
    for domain in dataset.domains:
        step = max(1, len(domain) // 500)
        text = " ".join(
            cell[:500] for name in dataset.schema.texts for cell in domain.content[name][::step]
        )
        words = re.findall(r"[^\W\d]+", text.casefold())
        if len(list(filter(_ENGLISH_WORD.fullmatch, words))) < _LEAST_ENGLISH * len(words):
            return False
    return True


def default_encoders(dataset: Dataset, allowed: Sequence[str] | None = None) -> list[str]:
    """The best for each kind of column. `allowed` are the pretrained ones that may be used."""

    def first(kind: Kind, *best: str) -> list[str]:
        others = [name for name in allowed or () if kind_of(name, kinds_of(dataset)) == kind]
        return [name for name in (*best, *others) if allowed is None or name in allowed][:1]

    chosen = []
    if dataset.schema.texts:
        best: tuple[str, ...] = (ENGLISH, MULTILINGUAL) if is_english(dataset) else (MULTILINGUAL,)
        chosen += (first("text", *best) if has_extra() else []) or [NGRAMS]
    if dataset.schema.pictures:
        is_taught = dataset.schema.drafts or any(d.labelled.any() for d in dataset.domains)
        has_names_alone = dataset.schema.classes and not is_taught
        best = (PHOTOS_AND_WORDS, PHOTOS) if has_names_alone and has_extra() else (PHOTOS,)
        chosen += first("pictures", *best) or [PIXELS]
    return chosen


def kind_of(name: str, kinds: Sequence[Kind]) -> Kind:
    """What the encoder reads, given the kinds of column that the data has."""
    if name in KNOWN:
        return KNOWN[name].kind
    if Path(name).is_dir():
        return "pictures" if any(Path(name).glob("*processor_config.json")) else "text"
    if "text" in kinds and "pictures" in kinds:
        from da_core.encoders.hub import file_sizes

        return (
            "pictures" if any("processor_config" in file for file in file_sizes(name)) else "text"
        )
    return "pictures" if "pictures" in kinds else "text"


def meaning_of(dataset: Dataset, name: str) -> list[str]:
    """The encoders that `name` stands for with this data: itself, unless it is one of WORDS."""
    if name not in WORDS:
        return [name]
    meant = WORDS[name] | ({} if is_english(dataset) else {"text": MULTILINGUAL})
    return [meant[kind] for kind in kinds_of(dataset) if kind in meant]


def seconds_to_embed(part: Part, cells: Sequence[str]) -> float:
    """Roughly, on two cores."""
    usual = KNOWN[ENGLISH if part.kind == "text" else PHOTOS]
    lengths = (min(len(cell), _LONGEST_READ) / _SENTENCE for cell in cells)
    return KNOWN.get(part.encoder, usual).seconds * (
        sum(lengths) if part.kind == "text" else len(cells)
    )


def parts_for(
    dataset: Dataset, encoders: Sequence[str] | None, allowed: Sequence[str] | None = None
) -> list[Part]:
    """The named encoders, and the default for each kind of column that none of them reads."""
    kinds, named = kinds_of(dataset), []
    for given in dict.fromkeys(own for name in encoders or () for own in meaning_of(dataset, name)):
        check_allowed(given, allowed)
        is_folder = given not in KNOWN and Path(given).expanduser().is_dir()
        name = str(Path(given).expanduser().resolve()) if is_folder else given
        if (kind := kind_of(name, kinds)) not in kinds:
            raise InputError(
                f"The encoder '{given}' reads {kind}, and the data has none. Change ⟦encoder⟧."
            )
        named.append(Part(kind, name))
    defaults = [Part(kind_of(name, kinds), name) for name in default_encoders(dataset, allowed)]
    missing = [part for part in defaults if part.kind not in {own.kind for own in named}]
    return [*(COLUMNS if "columns" in kinds else ()), *named, *missing]


def check_allowed(name: str, allowed: Sequence[str] | None) -> None:
    if allowed is not None and name not in (choices := [NGRAMS, PIXELS, *allowed]):
        raise InputError(
            f"This server does not offer the encoder '{name}'. Choose from {listed(choices, 20)}."
        )


def spaces_for(parts: Sequence[Part]) -> list[Space]:
    """First every kind of column together, if there are several; then each part alone."""
    firsts = tuple({part.kind: part for part in reversed(parts)}.values())
    together = [tuple(sorted(firsts))] if len(firsts) > 1 else []
    return [*together, *((part,) for part in parts)]
