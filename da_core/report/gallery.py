"""Pictures as HTML, for the pages and the report."""

import base64
import html
import io
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from PIL import Image

from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.dataset.pictures import as_pictures, png_bytes
from da_core.readers.pictures import thumbnails


def _is_png(picture: bytes) -> bool:
    return picture[1:4] == b"PNG"


def _url(picture: bytes) -> str:
    kind = "png" if _is_png(picture) else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"


def picture_urls(pictures: Sequence[bytes]) -> list[str]:
    return [_url(picture) for picture in pictures]


def thumbnail_urls(digests: Sequence[str]) -> list[str]:
    """Of pictures that have just been read, and are in no study."""
    return picture_urls([each or b"" for each in thumbnails(digests)])


def gallery_html(pictures: Sequence[bytes], captions: Sequence[str], side: int) -> str:
    """Pictures made from features are tiny PNG files, whose pixels are shown sharp."""
    figures = "".join(
        f'<figure style="margin:0;width:{side}px;font-size:11px;text-align:center;overflow:hidden">'
        f'<img src="{_url(picture)}" alt="" style="width:{side}px;height:{side}px;'
        "object-fit:contain;"
        f"display:block;border-radius:3px;image-rendering:"
        f'{"pixelated" if _is_png(picture) else "auto"}">'
        f"{html.escape(caption)}</figure>"
        for picture, caption in zip(pictures, captions, strict=True)
    )
    return f'<div style="display:flex;flex-wrap:wrap;gap:4px">{figures}</div>'


def domain_gallery(dataset: Dataset, domain: Domain, shape: tuple[int, ...] | None) -> str:
    """A picture of each of the first classes. With a `shape`, the features are the pictures."""
    classes, shown = dataset.classes[:10], np.arange(min(len(domain), len(dataset.classes), 10))
    if domain.labelled.any():
        rows = [np.flatnonzero(domain.labelled & (domain.labels == name))[:1] for name in classes]
        shown = np.concatenate(rows)
    if shape is not None:
        pictures = [png_bytes(each) for each in as_pictures(domain.features[shown], shape)]
        return gallery_html(pictures, [""] * len(shown), 32)
    digests = domain.content[dataset.schema.pictures[0]][shown].tolist()
    captions = np.where(domain.labelled[shown], domain.labels[shown], "").tolist()
    return gallery_html([each or b"" for each in dataset.thumbnails(digests)], captions, 56)


@lru_cache(maxsize=4_096)
def small_url(picture: bytes) -> str:
    """For a hover, of which a map has over a thousand."""
    if _is_png(picture) or not picture:
        return _url(picture)
    (small := Image.open(io.BytesIO(picture))).thumbnail((80, 80))
    small.save(stream := io.BytesIO(), "JPEG", quality=60)
    return _url(stream.getvalue())
