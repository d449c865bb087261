"""Reading the user's files, and showing what was understood before the study takes them."""

import glob
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import streamlit as st

from da_core.data.dataset import Dataset
from da_core.data.loading import load_data, to_tables
from da_core.data.options import NO_COLUMN, ReadOptions
from da_core.data.setup import likely_targets
from da_core.errors import InputError, ShiftLabError
from da_core.report.data import template_table
from da_core.study.folder import MAX_NAME
from da_core.text import counted
from pages.ui import access, session
from pages.ui.data_setup import HIDE_HELP, understanding
from pages.ui.widgets import action, csv_button, literal, show_notes, tell

_FORMATS = (
    "CSV, TSV or text (gzipped too), Excel, Parquet, .npz, .npy with a labels file, .mat, "
    "svmlight, or a zip of those. Give one table with a `domain` column, or a file for each "
    "domain. A blank label marks a row to predict."
)


@dataclass(frozen=True)
class _Reading:
    signature: object
    dataset: Dataset | None
    error: str
    columns: list[str]


def _key(name: str) -> str:
    """Keys change after each load, which is how the uploader is emptied."""
    return f"upload {st.session_state.get('loads', 0)} {name}"


def _start_over() -> None:
    st.session_state["loads"] = st.session_state.get("loads", 0) + 1
    st.session_state.pop("reading", None)


def pick_files(label: str, key: str, help: str | None = None) -> tuple[list[Any], object]:
    """Uploads, or else paths on the server, with a signature that changes when they do."""
    uploads = st.file_uploader(label, accept_multiple_files=True, key=key, help=help)
    typed = ""
    if not access.is_shared():
        typed = st.text_input(
            "Or a path",
            key=f"{key} path",
            placeholder="Or a path on this machine, such as ~/data/*.mat",
            label_visibility="collapsed",
        ).strip(" \"'")
    if uploads or not typed:
        return list(uploads), [file.file_id for file in uploads]
    found, stamps = [typed], []
    with suppress(OSError, ValueError, RuntimeError):  # the reader explains a bad path
        path = Path(typed).expanduser()
        found = [typed] if path.exists() else sorted(glob.glob(str(path))) or found  # noqa: PTH207
        for each in map(Path, found):
            files = [each.expanduser(), *each.expanduser().glob("*")]
            stamps += [(file.stat().st_mtime_ns, file.stat().st_size) for file in files]
    return found, [found, stamps]


def chooser() -> tuple[list[Any], object]:
    with st.container(border=True):
        picked = pick_files("**Use your own data**", _key("files"), _FORMATS)
        csv_button("A template to copy", template_table, "shiftlab-template", type="tertiary")
    return picked


def _options() -> dict[str, Any]:
    given = {name: st.session_state.get(_key(name)) for name in vars(ReadOptions())}
    given["header"] = {"Yes": True, "No": False}.get(given["header"] or "")
    if st.session_state.get(_key("keep labels")):
        given["no_label"] = [""]
    return {name: value for name, value in given.items() if value not in (None, [])}


def _read(files: Sequence[Any], signature: object) -> _Reading:
    options, truth = _options(), st.session_state.get(_key("truth"))
    signature = [signature, options, truth and truth.file_id]
    last: _Reading | None = st.session_state.get("reading")
    if last is None or last.signature != signature:
        with st.spinner("Reading the files"):
            try:
                dataset = load_data(list(files), truth=truth, **options)
                last = _Reading(signature, dataset, "", [n for n, _ in dataset.schema.roles])
            except InputError as error:
                columns: list[str] = []
                with suppress(InputError):
                    columns = to_tables(list(files), ReadOptions(**options), [])[0].names
                last = _Reading(signature, None, str(error), columns)
        st.session_state["reading"] = last
    return last


def _option_widgets(reading: _Reading) -> None:
    columns = [name or str(position + 1) for position, name in enumerate(reading.columns)]
    found = {role: name for name, role in reading.dataset.schema.roles} if reading.dataset else {}

    def select(label: str, name: str, options: Sequence[str], hint: str = "Automatic") -> None:
        kept = st.session_state.get(_key(name))
        options = list(dict.fromkeys([*options, *filter(None, [kept])]))
        st.selectbox(
            label, options, None, key=_key(name), placeholder=hint, accept_new_options=True
        )

    def several(label: str, name: str, options: Sequence[str] = ()) -> None:
        options = list(dict.fromkeys([*options, *st.session_state.get(_key(name), [])]))
        st.multiselect(label, options, key=_key(name), placeholder="None", accept_new_options=True)

    *role_columns, last = st.columns(4)
    for column, role in zip(role_columns, ("label", "domain", "id"), strict=True):
        with column:
            hint = f"Automatic: {found.get(role, NO_COLUMN)}" if found else "Automatic"
            select(f"{role.title()} column", role, [NO_COLUMN, *columns], hint)
    with last:
        several("Columns to ignore", "ignore", columns)
    with st.expander("More reading options, and a truth file", expanded=bool(reading.error)):
        with st.container(horizontal=True):
            select("Header row", "header", ["Yes", "No"])
            select("Delimiter", "delimiter", [",", ";", "tab", "space", "|"])
            select("Decimal mark", "decimal", [".", ","])
            select("Encoding", "encoding", ["utf-8", "utf-16", "windows-1252", "latin-1"])
        with st.container(horizontal=True):
            several("Missing-value markers", "missing")
            several("Labels that mean no label", "no_label")
            several("Domains to merge", "merge", reading.dataset.names if reading.dataset else ())
        st.checkbox("Every label is a real class, even -1 or NA", key=_key("keep labels"))
        st.file_uploader("Truth file: ids and labels, for scoring only", key=_key("truth"))


def _use(dataset: Dataset, in_new_study: bool, **setup: Any) -> None:
    library = session.library()
    if in_new_study:
        new_id = library.create(f"Labelling {setup['target']}"[:MAX_NAME], dataset, **setup)
        session.switch_to(new_id)
    else:
        session.current_study().load(dataset, **setup)
    _start_over()
    tell("The data is loaded.")


def _is_demo_open() -> bool:
    with suppress(ShiftLabError):
        return session.current_study().dataset.is_demo
    return False


def staged_controls(files: Sequence[Any], signature: object) -> _Reading:
    reading = _read(files, signature)
    if (dataset := reading.dataset) is None:
        st.error(literal(reading.error))
        st.caption("The study is unchanged. Correct the file, or set the reading options below.")
        st.button("Start over", on_click=_start_over)
        return reading
    sizes = len(dataset.domains), len(dataset.classes), dataset.domains[0].features.shape[1]
    facts = ", ".join(map(counted, sizes, ("domain", "class", "feature")))
    st.markdown(f"Read **{facts}**. Check what was understood, and choose the domain to label.")
    names, likely = dataset.names, likely_targets(dataset)
    left, middle, right = st.columns([3, 2, 1.4])
    target = left.selectbox("Target", names, names.index((likely or names)[-1]))
    suggested = 3 if dataset.domain(target).labelled.all() else None
    kept = middle.number_input(
        "Labels kept per class", 0, value=suggested, placeholder="All", help=HIDE_HELP
    )
    seed = right.number_input("Seed", 0, 2**32 - 1)
    is_new = st.checkbox("Put it in a new study", _is_demo_open())
    use = action(_use, dataset, is_new, target=target, labels_per_class=kept, seed=seed)
    with st.container(horizontal=True):
        st.button("Use this data", type="primary", on_click=use)
        st.button("Start over", on_click=_start_over)
    return reading


def staged_details(reading: _Reading) -> None:
    _option_widgets(reading)
    if reading.dataset is not None:
        show_notes(reading.dataset.notes)
        understanding(reading.dataset, reading.dataset.image_shape, "staged")
