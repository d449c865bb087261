"""Rows as pictures."""

import io
import math
import re

import numpy as np
from PIL import Image

from da_core.support.errors import InputError


def parse_shape(text: str, n_features: int) -> tuple[int, ...]:
    """'16x16' or '32x32x3' as a shape, if it fits the features."""
    shape = tuple(int(side) for side in re.findall(r"\d+", text))
    if len(shape) < 2 or shape[2:] not in ((), (3,)) or math.prod(shape) != n_features:
        raise InputError(
            f"'{text}' is not a picture shape for {n_features:,} features. Give height x width, or "
            "height x width x 3, with that product."
        )
    return shape


def as_pictures(features: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Bytes, with each row stretched over the whole range."""
    levels = np.nan_to_num(features).astype(float)
    levels -= levels.min(axis=1, keepdims=True)
    levels *= 255 / np.maximum(levels.max(axis=1, keepdims=True), 1e-12)
    return levels.round().astype(np.uint8).reshape(len(levels), *shape)


def png_bytes(pixels: np.ndarray) -> bytes:
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "PNG")
    return stream.getvalue()
