"""The Export page's downloads, previews and new-file predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from da_core import Ensemble, Member, Study
from da_core.plots.scores import coverage_figure
from da_core.report.answer import headline
from da_core.report.downloads import finished_file, guard_notice
from da_core.report.gallery import picture_urls, thumbnail_urls
from da_core.report.html import html_report
from da_core.report.snippet import python_snippet
from da_core.report.tables import describe_calibration, describe_threshold, outcomes_of
from da_core.report.words import counted, percent
from pages.ui.shared import job, session
from pages.ui.shared.controls import bound, pick
from pages.ui.shared.files import Chooser
from pages.ui.shared.findings import (
    random_rows_button,
    show_fall,
    show_findings,
    show_how,
    show_state,
)
from pages.ui.shared.widgets import (
    chart,
    choice,
    csv_button,
    download_button,
    link,
    literal,
    table,
)

Model = Member | Ensemble
_PREVIEW_ROWS = 200
_FORMATS = {"csv": "CSV", "xlsx": "Excel", "parquet": "Parquet"}
_NEW_FILES = Chooser("new rows")


@dataclass
class Export:
    """A tab's choices. A download reads them when it is clicked, so a change just before counts."""

    study: Study
    choice: str = "current"
    with_probabilities: bool = True
    suffix: str = "csv"

    def models(self) -> dict[str, Model]:
        current = self.study.target.ticks.ensemble
        models: dict[str, Model] = {"current": current} if current else {}
        models |= {f"saved {name}": saved for name, saved in self.study.ensembles.items()}
        return models | {member.key: member for member in self.study.members}

    @property
    def model(self) -> Model:
        models = self.models()
        return models.get(self.choice) or next(iter(models.values()))

    def finished(self) -> bytes:
        return finished_file(self.study.target, self.model, self.suffix)

    def audited(self) -> bytes:
        return finished_file(self.study.target, None, self.suffix)

    def predictions(self) -> pd.DataFrame:
        return self.study.predictions(self.model, probabilities=self.with_probabilities)


def _title(key: str, model: Model, study: Study) -> str:
    if not isinstance(model, Ensemble):
        return f"Member: {model.name}"
    if key != "current":
        return f"Saved ensemble: {model.name}"
    same = [f" ({name})" for name, saved in study.ensembles.items() if saved.blend == model.blend]
    return "".join(["The current ensemble", *same[:1]])


def file_name(key: str, model: Model, study: Study) -> str:
    if key != "current" or not isinstance(model, Ensemble):
        return model.name
    return next(
        (name for name, saved in study.ensembles.items() if saved.blend == model.blend),
        "current ensemble",
    )


def _export_of(study: Study) -> Export:
    first = Export(study, st.query_params.get("model", "current"))
    export: Export = st.session_state.setdefault(session.own_key("export"), first)
    export.study = study
    return export


def _finished_file(export: Export, make: Callable[[], bytes], name: str) -> None:
    help = (
        "Every row of the target with your own columns, its final label and where that came "
        "from. Its column 'unfamiliar' is above 0.5 where a row may be of a new class."
    )
    download_button(
        "Finished file", make, f"{name}-labelled.{export.suffix}", type="primary", help=help
    )
    st.segmented_control(
        "Format",
        _FORMATS,
        default=export.suffix,
        format_func=_FORMATS.__getitem__,
        required=True,
        **bound("file format", export.suffix, partial(setattr, export, "suffix")),
        label_visibility="collapsed",
    )


def claim(study: Study) -> None:
    """The best claim that stands and its file, whatever has been trained since."""
    with st.container():
        show_fall(study.target)
        proved = (review := study.target.reviewing).proved
        for guarantee in proved:
            st.success(literal(guarantee.claim))
        if proved or (review.can_finish and not study.members):
            with st.container(horizontal=True, vertical_alignment="center"):
                _finished_file(export := _export_of(study), export.audited, study.task.target)
        if proved and not study.members:
            show_findings(proved[0].findings)


def _choices(study: Study) -> Export:
    export = _export_of(study)
    titles = {key: _title(key, model, study) for key, model in export.models().items()}
    with st.container(horizontal=True, vertical_alignment="center"):
        choose = partial(setattr, export, "choice")
        export.choice = pick(
            "Model",
            titles,
            "export model",
            export.choice,
            choose,
            width=460,
            label_visibility="collapsed",
        )
        include = partial(setattr, export, "with_probabilities")
        st.checkbox(
            "Include each class's probability",
            export.with_probabilities,
            help="In the predictions CSV and for a new file. The finished file has the confidence.",
            **bound("with probabilities", export.with_probabilities, include),
        )
    if st.query_params.get("model", "current") != export.choice:
        st.query_params["model"] = export.choice
    return export


def header(study: Study) -> Export:
    answer, export = st.container(), _choices(study)
    model, summary = export.model, study.summary()
    target, is_proved = summary.name, summary.guarantee is not None
    is_audited = study.guarantee(model).is_proved
    noun = "unaudited prediction" if is_proved and not is_audited else "prediction"
    text = f"**{counted(len(model.predicted), noun)}**"
    text += (
        f" from {counted(len(model.members), 'member')}." if isinstance(model, Ensemble) else "."
    )
    if not is_proved:  # the claim says more than any estimate
        text += f" {headline(summary, model, '**')}"
    text += f" {literal(describe_threshold(model))}"
    if model.test is not None and not is_proved:
        text += f" Test accuracy: **{percent(model.test_accuracy)}**."
    with answer.container(horizontal=True, vertical_alignment="center"):
        st.markdown(text, width="content")
        show_how(model)
    show_state(study, model)
    name = f"{target}-{file_name(export.choice, model, study)}"
    with st.container(horizontal=True, vertical_alignment="center"):
        if not is_proved:
            _finished_file(export, export.finished, name)
            if summary.needs_random_rows:
                random_rows_button(study.target, "secondary")
            else:
                link("review", "Review it, for a guarantee")
        elif not is_audited:
            download_button("Unaudited file", export.finished, f"{name}-unaudited.{export.suffix}")
    texts = pd.DataFrame({"text": [*study.task.classes, *study.task.ids[study.task.target_rows]]})
    show_findings(filter(None, [guard_notice(texts)]))
    with st.container(horizontal=True):
        csv_button("Predictions CSV", export.predictions, f"{name}-predictions")
        csv_button("All members CSV", study.all_predictions, f"{target}-all-members")
        if added := study.added_labels:
            own = pd.DataFrame({"id": added.keys(), "label": added.values()})
            csv_button("Your labels CSV", own.copy, f"{target}-added-labels")
        report = f"{name}-report.html"
        download_button("HTML report", lambda: html_report(study, export.model).encode(), report)
    return export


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


def least_confident(export: Export) -> None:
    target = export.study.target
    doubtful = target.least_confident(_PREVIEW_ROWS, export.model, export.with_probabilities)
    rows = doubtful.index.to_numpy()
    shown: dict[str, Any] = {
        f"{name} ": cells for name, cells in export.study.target.rows.texts(rows).items()
    }
    if found := export.study.target.rows.pictures(rows):
        shown["picture"] = picture_urls(found)
    st.caption(
        f"The {len(doubtful)} rows most worth checking. The files have them all, in input order."
    )
    _preview(doubtful, **shown)


def confidence(export: Export) -> None:
    if not (outcomes := outcomes_of(export.model)):
        st.info("This needs labelled target rows to score on. Label two or more of each class.")
        return
    text = (
        "Keep only the confident rows and accuracy rises. Hover to read the confidence to cut at."
    )
    st.caption(f"{text} {describe_calibration(export.model)}")
    chart(coverage_figure(outcomes), "coverage")


def new_rows(export: Export) -> None:
    export.study.target.models.predictor(
        export.model
    )  # one that cannot label new rows says so at once
    help = "It needs the study's features. The stored preprocessing is used, with no training."
    _NEW_FILES.show("A file of new rows to label", help)
    files, signature = _NEW_FILES.chosen()
    if not files:
        return
    model, wanted = export.model, export.with_probabilities
    if sizes := export.study.target.models.downloads(model, export.study.target.allowed_encoders):
        job.download_question(sizes)
        if not st.button("Download", type="primary"):
            return
    signature = [signature, export.study.target.revision, export.choice, wanted]
    kept = _NEW_FILES.key("kept predictions")
    if st.session_state.get(kept, [None])[0] != signature:
        with st.spinner("Predicting"):
            predictions = export.study.predict(
                files, model, probabilities=wanted, download=bool(sizes)
            )
        st.session_state[kept] = [signature, predictions]
    predictions = st.session_state[kept][1]
    show_findings([*predictions.attrs["findings"], *filter(None, [guard_notice(predictions)])])
    csv_button(
        f"CSV of these {counted(len(predictions), 'row')}",
        predictions.copy,
        f"new-rows-{file_name(export.choice, model, export.study)}",
    )
    doubtful = predictions.nsmallest(_PREVIEW_ROWS, "confidence")
    rows, doubtful.attrs = predictions.attrs["content"], {}  # Streamlit sends attrs as JSON
    schema = export.study.dataset.schema
    shown: dict[str, Any] = {f"{name} ": rows.cells[name][doubtful.index] for name in schema.texts}
    if schema.pictures:
        shown["picture"] = thumbnail_urls(rows.cells[schema.pictures[0]][doubtful.index])
    _preview(doubtful, **shown)


def reproduce(export: Export) -> None:
    is_finished = (
        choice("The download", ("Finished file", "Predictions CSV"), "reproduced")
        == "Finished file"
    )
    st.caption("This writes the same file. Run it in the folder that holds your data.")
    download = export.suffix if is_finished else "predictions"
    st.code(python_snippet(export.study, export.model, download, export.with_probabilities))
