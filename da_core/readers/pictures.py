"""Picture files: decoded as a viewer shows them, and known from then on by their content."""

import hashlib
import io
import itertools
import os
import warnings
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps

from da_core.readers import limits
from da_core.support.cache import Cache, cache_folder, opened_cache
from da_core.support.errors import InputError
from da_core.support.findings import Finding, warning
from da_core.support.storage import explaining_write, replacing
from da_core.support.text import counted

SUFFIXES: tuple[str, ...] = (
    ".jpg",
    ".jpeg",
    ".jfif",
    ".png",
    ".webp",
    ".tif",
    ".tiff",
    ".bmp",
    ".avif",
)
# These are known as pictures too, so that each is named and skipped.
SUFFIXES += (".heic", ".heif", ".jxl", ".jp2", ".psd", ".dng", ".cr2", ".cr3", ".nef", ".arw")
_THUMBNAILS, _PLACES = "thumbnails 2", "places"
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "AVIF")
_THUMBNAIL_SIDE = 224
_BATCH = 64
_MOST_NAMED = 10


@dataclass(frozen=True)
class Picture:
    """A file or its bytes. Unless it `stays`, as a user's own file does, the cache gets a copy."""

    origin: str
    content: Path | bytes | None
    stays: bool = False

    def read(self) -> bytes:
        if self.content is None:
            raise FileNotFoundError
        return self.content if isinstance(self.content, bytes) else self.content.read_bytes()


def _to_rgb(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith(("I", "F")):
        values = np.nan_to_num(np.asarray(picture, np.float32))
        # A camera's 8 or 12 bits are often stored in 16 or 32.
        depths = (1,) if picture.mode == "F" else (255, 4_095, 65_535)
        white = next((own for own in depths if own >= values.max()), float(values.max()))
        picture = Image.fromarray((values.clip(0) * (255 / white)).round().astype(np.uint8))
    if picture.mode == "CMYK" and (profile := picture.info.get("icc_profile")):
        with suppress(ImageCms.PyCMSError):
            screen = ImageCms.createProfile("sRGB")
            picture = (
                ImageCms.profileToProfile(picture, io.BytesIO(profile), screen, outputMode="RGB")
                or picture
            )
    if picture.has_transparency_data:
        picture = Image.alpha_composite(
            Image.new("RGBA", picture.size, "white"), picture.convert("RGBA")
        )
    return picture.convert("RGB")


def decode(content: bytes, least_side: int) -> Image.Image:
    """Upright and in RGB, on white. A large JPEG is decoded at a fraction of its size."""
    picture = Image.open(io.BytesIO(content), formats=_FORMATS)
    if picture.width * picture.height > limits.MAX_PIXELS:
        raise Image.DecompressionBombError
    picture.draft(None, (2 * least_side, 2 * least_side))
    return _to_rgb(ImageOps.exif_transpose(picture))


def _thumbnail(content: bytes) -> bytes | str:
    """A small JPEG, or why there is none."""
    try:
        picture, stream = decode(content, _THUMBNAIL_SIDE), io.BytesIO()
    except Image.DecompressionBombError:
        return f"is past the limit of {limits.MAX_PIXELS / 1e6:g} megapixels; scale it down"
    except Exception:  # each decoder fails in its own way
        return "is damaged, or no JPEG, PNG, WebP, AVIF, TIFF or BMP; save it as one of those"
    picture.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    picture.save(stream, "JPEG", quality=80)
    return stream.getvalue()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _copy_of(digest: str) -> Path:
    return cache_folder() / "pictures" / digest


def _take_in(
    cache: Cache, pool: ThreadPoolExecutor, batch: list[Picture], problems: list[str]
) -> list[str]:
    def examine(picture: Picture, digest: str) -> bytes | str:
        made = _thumbnail(picture.read()) if digest in new else b""
        if not (isinstance(made, str) or picture.stays or _copy_of(digest).exists()):
            with replacing(_copy_of(digest), durable=False) as stream:
                stream.write(picture.read())
        return made

    digests = [""] * len(batch)
    for place, picture in enumerate(batch):
        try:
            digests[place] = _digest(picture.read())
        except OSError:
            if picture.origin:
                problems.append(f"{picture.origin} cannot be opened; check the path")
    new = {digest for digest in digests if cache.get(_THUMBNAILS, digest) is None}
    found = [place for place, digest in enumerate(digests) if digest]
    made = pool.map(examine, [batch[i] for i in found], [digests[i] for i in found])
    small, places = [], []
    for place, result in zip(found, list(made), strict=True):
        picture, digest = batch[place], digests[place]
        if isinstance(result, str):
            problems.append(f"{picture.origin} {result}")
            digests[place] = ""
            continue
        if result:
            small.append((digest, result))
        if picture.stays and isinstance(picture.content, Path):
            places.append((digest, os.fsencode(picture.content.absolute())))
    cache.put(_THUMBNAILS, small)
    cache.put(_PLACES, places)
    return digests


def take_in(pictures: Iterable[Picture], notes: list[Finding]) -> np.ndarray:
    """Each picture's digest, or '' with a warning if it is broken. Few are in memory at a time."""
    digests: list[str] = []
    problems: list[str] = []
    waiting = iter(pictures)
    with (
        opened_cache() as cache,
        ThreadPoolExecutor(os.cpu_count()) as pool,
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")  # about odd metadata, and sizes that our own limit covers
        with explaining_write(cache_folder()):
            _copy_of("any").parent.mkdir(exist_ok=True)
        while batch := list(itertools.islice(waiting, _BATCH)):
            digests += _take_in(cache, pool, batch, problems)
    if problems:
        named, unnamed = ". ".join(problems[:_MOST_NAMED]), len(problems) - _MOST_NAMED
        text = f"{counted(len(problems), 'picture')} skipped. {named}."
        text += f" And {unnamed:,} more." if unnamed > 0 else ""
        notes.append(warning("broken-picture", text))
    return np.array(digests, object)


def place_of(cache: Cache, digest: str) -> Path:
    place = cache.get(_PLACES, digest)
    return (
        _copy_of(digest) if place is None or _copy_of(digest).exists() else Path(os.fsdecode(place))
    )


def original(place: Path, digest: str) -> bytes:
    with suppress(OSError):
        if _digest(content := place.read_bytes()) == digest:
            return content
    what = (
        "The pictures are not on this machine"
        if place == _copy_of(digest)
        else f"{place} has moved or changed"
    )
    raise InputError(f"{what}. Load the pictures again; the members and labels are kept.")


def thumbnails(digests: Iterable[str]) -> list[bytes | None]:
    with opened_cache() as cache:
        return [cache.get(_THUMBNAILS, digest) for digest in digests]
