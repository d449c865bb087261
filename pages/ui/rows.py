"""A set of rows, as pictures where they are images."""

import base64
import html
import io

import numpy as np
import pandas as pd
import streamlit as st
from PIL import Image

from da_core.plots.pictures import as_pictures, parse_shape
from da_core.study.folder import MANIFEST
from da_core.study.results import Results
from da_core.text import counted
from pages.ui.widgets import action, synced, table

_MOST_PICTURES, _MOST_ROWS, _FEATURES = 60, 1_000, 8


def picture_shape(results: Results) -> tuple[int, ...] | None:
    given = results.folder.manifest().get("picture_shapes", {}).get(results.dataset.digest)
    return (
        parse_shape(given, results.task.features.shape[1]) if given else results.dataset.image_shape
    )


def _set_shape(results: Results, key: str) -> None:
    if text := st.session_state[key].strip():
        parse_shape(text, results.task.features.shape[1])
    with results.folder.editing(results.folder.path / MANIFEST) as manifest:
        manifest.setdefault("picture_shapes", {})[results.dataset.digest] = text


def shape_input(results: Results) -> None:
    key = synced("picture shape", "x".join(map(str, picture_shape(results) or ())))
    st.text_input(
        "Picture shape, if rows are images",
        key=key,
        placeholder="28x28 or 32x32x3",
        on_change=action(_set_shape, results, key),
    )


def picture_urls(features: np.ndarray, shape: tuple[int, ...], least_side: int = 0) -> list[str]:
    urls = []
    for picture in as_pictures(features, shape):
        zoom, stream = max(1, least_side // shape[0]), io.BytesIO()
        Image.fromarray(picture.repeat(zoom, 0).repeat(zoom, 1)).save(stream, "PNG")
        urls.append(f"data:image/png;base64,{base64.b64encode(stream.getvalue()).decode()}")
    return urls


def gallery_html(
    features: np.ndarray, shape: tuple[int, ...], captions: list[str], side: int
) -> str:
    figures = "".join(
        f'<figure style="margin:0;width:{side}px;font-size:11px;text-align:center;overflow:hidden">'
        f'<img src="{url}" alt="" style="width:{side}px;display:block;border-radius:3px;'
        f'image-rendering:pixelated">{html.escape(caption)}</figure>'
        for url, caption in zip(picture_urls(features, shape), captions, strict=True)
    )
    return f'<div style="display:flex;flex-wrap:wrap;gap:4px">{figures}</div>'


def feature_table(results: Results, rows: np.ndarray) -> pd.DataFrame:
    """The first few features. A trailing space keeps their names apart from other columns'."""
    names = [f"{name} " for name in results.dataset.schema.feature_names[:_FEATURES]]
    values = pd.DataFrame(results.task.features[rows, :_FEATURES], columns=names)
    return values.loc[:, ~values.columns.duplicated()]


def show_rows(
    results: Results, rows: np.ndarray, what: str, taken_as: list[str] | None = None
) -> None:
    task, shown = results.task, rows[:_MOST_ROWS]
    st.markdown(f"**{counted(len(rows), 'row')}** {what}")
    domains = [task.domain_names[domain] for domain in task.domains[shown]]
    if (shape := picture_shape(results)) is not None:
        spread = np.unique(np.linspace(0, len(rows) - 1, _MOST_PICTURES).astype(int))
        captions = [
            taken_as[i] if taken_as else task.domain_names[task.domains[rows[i]]] for i in spread
        ]
        st.html(gallery_html(task.features[rows[spread]], shape, captions, 48))
    labels = [task.classes[task.labels[row]] if row < len(task.labels) else "" for row in shown]
    facts = pd.DataFrame({"Domain": domains, "Id": task.ids[shown], "Label": labels})
    if taken_as:
        facts["Taken as"] = taken_as[:_MOST_ROWS]
    if shape is None:
        facts = facts.join(feature_table(results, shown))
    table(facts, 6)
