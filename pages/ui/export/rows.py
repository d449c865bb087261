"""The least sure rows of the target, or of a new file."""

from typing import Any

import pandas as pd
import streamlit as st

from da_core.plots.scores import coverage_figure
from da_core.report.downloads import guard_notice
from da_core.report.gallery import picture_urls, thumbnail_urls
from da_core.report.tables import describe_calibration, describe_threshold, outcomes_of
from da_core.report.words import counted
from pages.ui.export.download import Export
from pages.ui.shared import job
from pages.ui.shared.files import Chooser
from pages.ui.shared.findings import show_findings
from pages.ui.shared.widgets import chart, csv_button, table

_PREVIEW_ROWS = 200
_NEW_FILES = Chooser("new rows")


def _preview(predictions: pd.DataFrame, **content: Any) -> None:
    config = {
        name: st.column_config.NumberColumn(format="%.2f")
        for name in predictions.select_dtypes("number")
    }
    config["confidence"] = st.column_config.ProgressColumn(format="%.2f", min_value=0, max_value=1)
    config["picture"] = st.column_config.ImageColumn(width=80)
    shown = predictions.assign(**content)[[*content, *predictions.columns[:33]]]
    config |= {
        name: st.column_config.TextColumn(width=520) for name in content if name != "picture"
    }
    height = 64 if "picture" in content else 28
    table(shown, 12 if height == 28 else 6, height, column_config=config)


def least_sure(export: Export) -> None:
    target, model = export.study.target, export.model
    doubtful = target.least_confident(_PREVIEW_ROWS, model, True)
    rows = doubtful.index.to_numpy()
    shown: dict[str, Any] = {f"{name} ": cells for name, cells in target.rows.texts(rows).items()}
    if found := target.rows.pictures(rows):
        shown["picture"] = picture_urls(found)
    text = f"The {len(doubtful)} rows most worth checking. The files have all rows, in their order."
    if describe_threshold(model):  # a predicted class can then be the less likely one
        text, doubtful = (
            f"{text} These are nearest to the threshold.",
            doubtful.drop(columns="confidence"),
        )
    st.caption(text)
    _preview(doubtful, **shown)
    if outcomes := outcomes_of(model):
        st.subheader("Accuracy by confidence", False)
        text = "Keep only the surest rows, and accuracy rises. Point at the line to read the cut."
        st.caption(f"{text} {describe_calibration(model)}")
        chart(coverage_figure(outcomes), "coverage")


def new_rows(export: Export) -> None:
    help = "It needs the study's columns. To learn from it too, add it under Data → Targets."
    _NEW_FILES.show("**To label a new file** with this model, and without training", help)
    files, signature = _NEW_FILES.chosen()
    if not files:
        return
    model = export.model
    if sizes := export.study.target.models.downloads(model, export.study.target.allowed_encoders):
        job.download_question(sizes)
        if not st.button("Fetch it"):
            return
    signature = [signature, export.study.target.revision, export.choice]
    kept = _NEW_FILES.key("kept predictions")
    if st.session_state.get(kept, [None])[0] != signature:
        with st.spinner("Predicting"):
            predictions = export.study.predict(files, model, download=bool(sizes))
        st.session_state[kept] = [signature, predictions]
    predictions = st.session_state[kept][1]
    show_findings([*predictions.attrs["findings"], *filter(None, [guard_notice(predictions)])])
    csv_button(
        f"CSV of these {counted(len(predictions), 'row')}",
        predictions.copy,
        "new-rows-predictions",
    )
    doubtful = predictions.nsmallest(_PREVIEW_ROWS, "confidence")
    rows, doubtful.attrs = predictions.attrs["content"], {}  # Streamlit sends attrs as JSON
    schema = export.study.dataset.schema
    shown: dict[str, Any] = {f"{name} ": rows.cells[name][doubtful.index] for name in schema.texts}
    if schema.pictures:
        shown["picture"] = thumbnail_urls(rows.cells[schema.pictures[0]][doubtful.index])
    _preview(doubtful, **shown)
