"""The Export page's one download, with its choice of content, model and format."""

from dataclasses import dataclass
from functools import partial

import pandas as pd
import streamlit as st

from da_core import Ensemble, Member, RecallGuarantee, Study
from da_core.report.answer import accuracy_text, describe_truth, name_of
from da_core.report.downloads import finished_file, guard_notice, table_bytes
from da_core.report.html import html_report
from da_core.report.tables import describe_threshold
from da_core.report.words import counted
from pages.ui.shared import session
from pages.ui.shared.controls import bound, pick
from pages.ui.shared.findings import random_rows_button, show_findings, show_how, show_state
from pages.ui.shared.widgets import download_button, literal, primary

Model = Member | Ensemble
_FORMATS = {"csv": "CSV", "xlsx": "Excel", "parquet": "Parquet"}
# Each with its title, and what it holds.
_CONTENTS = {
    "labelled": (
        "Finished file",
        "Every row of the target with your own columns, its final label and where that came from.",
    ),
    "predictions": ("Predictions", "The unlabelled rows, with a probability for each class."),
    "plain-predictions": ("Predictions alone", "The unlabelled rows, without the probabilities."),
    "all-members": ("Every model's predictions", "A column for each member and saved ensemble."),
    "added-labels": ("Your labels", "The labels that you gave after loading, by id."),
    "report": ("Report", "One HTML page with the result, the shift and the models."),
}
_PROVED = "proved"


@dataclass
class Export:
    """A tab's choices. A download reads them when it is clicked, so a change just before counts."""

    study: Study
    choice: str = _PROVED
    content: str = "labelled"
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

    @property
    def is_by_claim(self) -> bool:
        """Whether it is the finished file that a guarantee is about, or that needs no model."""
        return self.content == "labelled" and (self.choice == _PROVED or not self.study.members)

    @property
    def name(self) -> str:
        """The start of a file's name."""
        if self.is_by_claim or self.content in ("all-members", "added-labels"):
            return self.study.task.target
        return f"{self.study.task.target}-{name_of(self.study, self.model)}"

    def file(self) -> bytes:
        study = self.study
        if self.content == "labelled":
            return finished_file(
                study.target, None if self.is_by_claim else self.model, self.suffix
            )
        if self.content == "report":
            return html_report(study, self.model).encode()
        if self.content == "added-labels":
            table = pd.DataFrame(study.added_labels.items(), columns=["id", "label"])
        elif self.content == "all-members":
            table = study.all_predictions()
        else:
            table = study.predictions(self.model, probabilities=self.content == "predictions")
        return table_bytes(table, self.suffix)


def _model_titles(export: Export) -> dict[str, str]:
    study, titles = export.study, {}
    if study.target.reviewing.proved and export.content == "labelled":
        titles[_PROVED] = "The proved labels"
    for key, model in export.models().items():
        kind = "Saved ensemble" if isinstance(model, Ensemble) else "Member"
        titles[key] = f"{'Current ensemble' if key == 'current' else kind}: {name_of(study, model)}"
    return titles


def _choices(export: Export) -> None:
    study, kinds = export.study, {key: title for key, (title, _) in _CONTENTS.items()}
    usable = [key for key in kinds if study.members or key in ("labelled", "added-labels")]
    kinds = {key: kinds[key] for key in usable if key != "added-labels" or study.added_labels}
    export.content = pick(
        "Content", kinds, "content", export.content, partial(setattr, export, "content"), width=220
    )
    if titles := _model_titles(export):
        is_idle = export.content in ("all-members", "added-labels")
        choose = partial(setattr, export, "choice")
        shown = pick(
            "Model", titles, "export model", export.choice, choose, disabled=is_idle, width=320
        )
        # The proved labels stay the choice for when there are any.
        if export.choice != _PROVED or export.content == "labelled":
            export.choice = shown if export.choice != _PROVED or shown == _PROVED else _PROVED
    st.segmented_control(
        "Format",
        _FORMATS,
        default=export.suffix,
        format_func=_FORMATS.__getitem__,
        required=True,
        disabled=export.content == "report",
        **bound("file format", export.suffix, partial(setattr, export, "suffix")),
    )
    if st.query_params.get("model", _PROVED) != export.choice:
        st.query_params["model"] = export.choice


def _answer(export: Export) -> None:
    study, proved = export.study, export.study.target.reviewing.proved
    is_proved = export.is_by_claim or not study.members or study.guarantee(export.model).is_proved
    for guarantee in proved:
        # What was found is labelled in any file, but a share that is right is about one file.
        if is_proved or isinstance(guarantee, RecallGuarantee):
            st.success(literal(guarantee.claim))
    if not study.members:
        show_findings(finding for own in proved[:1] for finding in own.findings)
    elif not is_proved and any(not isinstance(own, RecallGuarantee) for own in proved):
        st.markdown(
            f"**{counted(len(export.model.predicted), 'unproved prediction')}**. For the proved "
            "labels, choose the content “Finished file” and the model “The proved labels”."
        )
    elif not (proved and export.is_by_claim):
        model = export.model
        sentences = [
            f"**{counted(len(model.predicted), 'prediction')}**.",
            "" if proved else accuracy_text(model, "**"),
            literal(describe_threshold(model)),
            describe_truth(model.test_accuracy),
        ]
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(" ".join(sentences), width="content")
            if not proved and study.target.standing().needs_random_rows:
                random_rows_button(study.target)
            show_how(model)


def show(study: Study) -> Export:
    first = Export(study, st.query_params.get("model", _PROVED))
    export: Export = st.session_state.setdefault(session.own_key("export"), first)
    export.study = study
    answer = st.container()
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            _choices(export)
            suffix = "html" if export.content == "report" else export.suffix
            name = f"{export.name}-{export.content}.{suffix}"
            download_button("Download", export.file, name, type=primary("download"))
        st.caption(_CONTENTS[export.content][1])
    with answer:
        _answer(export)
    if study.members:
        show_state(study, export.model)
    texts = pd.DataFrame({"text": [*study.task.classes, *study.task.ids[study.task.target_rows]]})
    show_findings(filter(None, [guard_notice(texts)] if export.suffix == "csv" else []))
    return export
