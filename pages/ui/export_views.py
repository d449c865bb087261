"""The Export page's downloads, previews and new-file predictions."""

import io
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pandas as pd
import streamlit as st

from da_core.ensemble.combine import Ensemble
from da_core.errors import InputError
from da_core.evaluation.metrics import calibration_error
from da_core.plots.scores import coverage_figure
from da_core.report.html import html_report
from da_core.report.snippet import python_snippet
from da_core.report.tables import outcomes_of
from da_core.study.results import Results
from da_core.study.study import Model, Study
from da_core.text import counted, percent, percent_range
from pages.ui import rows
from pages.ui.data_upload import pick_files
from pages.ui.widgets import chart, csv_button, download_button, show_notes, table

_PREVIEW_ROWS = 200


@dataclass(frozen=True)
class Export:
    study: Study
    results: Results
    model: Model
    with_probabilities: bool


def _study_file(study: Study) -> bytes:
    stream = io.BytesIO()
    study.export_to(stream)
    return stream.getvalue()


def header(study: Study, results: Results) -> Export:
    models: dict[str, Model] = {}
    with suppress(InputError):  # nothing is ticked
        current = study.ensemble
        same = [
            f" ({name})" for name, saved in study.ensembles.items() if saved.blend == current.blend
        ]
        models["".join(["The current ensemble", *same[:1]])] = current
    models |= {f"Saved ensemble: {name}": saved for name, saved in study.ensembles.items()}
    models |= {f"Member: {member.name}": member for member in study.members}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = models[st.selectbox("Model", models, width=460)]
        wanted = st.checkbox("Include each class's probability", True)
    target = study.task.target
    text = f"**{counted(len(model.predicted), 'prediction')}**"
    text += (
        f" from {counted(len(model.members), 'member')}." if isinstance(model, Ensemble) else "."
    )
    if model.estimate is not None:
        score, interval = percent(model.estimated_accuracy), percent_range(model.interval)
        text += f" Estimated accuracy: **{score}** (95% interval {interval})."
    if model.test is not None:
        text += f" Test accuracy: **{percent(model.test_accuracy)}**."
    if added := study.added_labels:
        text += f" The {counted(len(added), 'row')} that you labelled come as their own CSV."
    st.markdown(text)
    show_notes(getattr(model, "warnings", ()))
    with st.container(horizontal=True):
        csv_button(
            "Predictions CSV",
            lambda: study.predictions(model, probabilities=wanted),
            f"{target}-predictions",
            type="primary",
        )
        csv_button("All members CSV", study.all_predictions, f"{target}-all-members")
        if added:
            own = pd.DataFrame({"id": added.keys(), "label": added.values()})
            csv_button("Your labels CSV", own.copy, f"{target}-added-labels")
        report = f"{target}-report.html"
        download_button(
            "HTML report", lambda: html_report(study, model).encode(), report, "text/html"
        )
        download_button(
            "Whole study",
            lambda: _study_file(study),
            f"{study.name}.zip",
            "application/zip",
            help="Every dataset and member that this study has had, to import elsewhere.",
        )
    return Export(study, results, model, wanted)


def _preview(predictions: pd.DataFrame, **pictures: Any) -> None:
    config = {
        name: st.column_config.NumberColumn(format="%.2f") for name in predictions.columns[3:]
    }
    config["confidence"] = st.column_config.ProgressColumn(format="%.2f", min_value=0, max_value=1)
    config["picture"] = st.column_config.ImageColumn(width=60)
    shown = predictions.assign(**pictures)[[*pictures, *predictions.columns[:33]]]
    table(shown, 12, column_config=config)


def least_confident(export: Export) -> None:
    predictions = export.study.predictions(export.model, probabilities=export.with_probabilities)
    doubtful, pictures = predictions.nsmallest(_PREVIEW_ROWS, "confidence"), {}
    if (shape := rows.picture_shape(export.results)) is not None:
        pictures["picture"] = rows.picture_urls(export.study.task.unlabelled[doubtful.index], shape)
    st.caption(
        f"The {len(doubtful)} rows most worth checking. The CSV has every row, in input order."
    )
    _preview(doubtful, **pictures)


def confidence(export: Export) -> None:
    if not (outcomes := outcomes_of(export.model)):
        st.info("This needs labelled target rows to score on. Label two or more of each class.")
        return
    text = (
        "Keep only the confident rows and accuracy rises. Hover to read the confidence to cut at."
    )
    if (test := export.model.test) is not None:
        gap = calibration_error(test.probabilities.max(axis=1), test.right)
        text += f" On the test rows, confidence is off by {100 * gap:.1f} points on average."
    st.caption(text)
    chart(coverage_figure(outcomes), "coverage")


def new_rows(export: Export) -> None:
    help = "It needs the study's features. The stored preprocessing is used, with no training."
    files, signature = pick_files("A file of new rows to label", "new rows", help)
    if not files:
        return
    model, wanted = export.model, export.with_probabilities
    signature = [signature, export.results.key, getattr(model, "blend", model.name), wanted]
    if st.session_state.get("predicted", [None])[0] != signature:
        with st.spinner("Predicting"):
            predictions = export.study.predict(files, model, probabilities=wanted)
        st.session_state["predicted"] = [signature, predictions]
    predictions = st.session_state["predicted"][1]
    show_notes(predictions.attrs["notes"])
    csv_button(
        f"CSV of these {counted(len(predictions), 'row')}", predictions.copy, "new-predictions"
    )
    _preview(predictions.nsmallest(_PREVIEW_ROWS, "confidence"))


def reproduce(export: Export) -> None:
    model = export.model
    st.caption("This writes the same predictions. Run it in the folder that holds your files.")
    st.code(python_snippet(export.results, model.blend if isinstance(model, Ensemble) else model))
