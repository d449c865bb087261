"""Reading the user's files, and showing what was understood before the study takes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from da_core import AmbiguityError, Dataset, InputError, Study, load_data, load_demo
from da_core.report.choices import (
    NO_COLUMN,
    UNITS,
    ReadOptions,
    Setup,
    likely_targets,
    pairs_in_text,
)
from da_core.report.data import columns_and_parts, template_table
from da_core.report.words import CONTROLS, MAX_NAME, NoClassesError, front_end
from pages.ui.data.setup import AT_RANDOM, HIDE_HELP, fully_labelled, understanding
from pages.ui.shared import session
from pages.ui.shared.files import Chooser
from pages.ui.shared.findings import show_findings
from pages.ui.shared.widgets import action, csv_button, literal, primary, tell

_ENCODINGS = ("utf-8", "utf-16", "windows-1252", "latin-1", "cp1250", "cp1251", "gbk", "shift-jis")
_FORMATS = (
    "CSV, TSV or text (gzipped too), Excel, Parquet, Arrow, JSON Lines, Stata, SPSS, ARFF, .npz, "
    ".npy, .mat, svmlight, RIS, PubMed, a labelling tool's export, or a zip of those. Give one "
    "file, a training and a test file, or a file for each domain. A blank label marks a row to "
    "predict. For pictures or documents, give a folder or zip laid out as DOMAIN/CLASS/FILE, or a "
    "table of paths."
)


# These go above the button, as they may change what the user means to load.
_DECISIVE = ("coarse-and-fine", "placeholder-label", "quantity", "could-split")


@dataclass(frozen=True)
class _Reading:
    signature: object
    dataset: Dataset | None
    error: InputError | None
    columns: list[str]
    # The files and sheets that could be left out.
    parts: list[str]


# Set for the run after the data was taken, as a callback cannot change the page.
GOES_ON = "label them at once"
_NO_LABELS = (
    "No labels were found. Type the classes under **Class names** below. If a column holds labels, "
    "pick it as the **Label column**, or under **Draft columns** if a model made them."
)
_FILES = Chooser("upload")
_key = _FILES.key


def chooser() -> bool:
    """Whether files are chosen."""
    with st.container(border=True):
        _FILES.show("**Use your own data**", _FORMATS)
        csv_button("A template to copy", template_table, "shiftlab-template", type="tertiary")
    return bool(_FILES.chosen()[0])


def _options() -> dict[str, Any]:
    given = {name: st.session_state.get(_key(name)) for name in vars(ReadOptions())}
    given["header"] = {"Yes": True, "No": False}.get(given["header"] or "")
    # As a mapping, since a visitor's text must never be taken for a path on this machine.
    given["classes"] = dict(pairs_in_text(given["classes"] or ""))
    given["label"] = st.session_state.get(_key("code columns")) or given["label"]
    if st.session_state.get(_key("keep labels")):
        given["no_label"] = [""]
    return {n: value for n, value in given.items() if value or (n == "header" and value is False)}


def _read() -> _Reading:
    (files, signature), options = _FILES.chosen(), _options()
    truth = next(iter(_FILES.uploads("truth")), None)
    signature = [signature, options, truth and truth.file_id]
    last: _Reading | None = st.session_state.get(_key("kept reading"))
    if last is None or last.signature != signature:
        with st.spinner("Reading the files"):
            try:
                dataset = load_data(list(files), truth=truth, **options)
                parts = dict.fromkeys(name for d in dataset.domains for name, _ in d.cells.files)
                roles = dataset.schema.roles
                last = _Reading(signature, dataset, None, [name for name, _ in roles], list(parts))
            except InputError as error:
                last = _Reading(
                    signature, None, error.with_traceback(None), *columns_and_parts(files, options)
                )
        st.session_state[_key("kept reading")] = last
    return last


def _option_widgets(reading: _Reading) -> None:
    columns = [name or str(position + 1) for position, name in enumerate(reading.columns)]
    found = {role: name for name, role in reading.dataset.schema.roles} if reading.dataset else {}

    def select(label: str, name: str, options: Sequence[str], hint: str = "Automatic") -> None:
        kept = st.session_state.get(_key(name))
        options = list(dict.fromkeys([*options, *filter(None, [kept])]))
        st.selectbox(
            label,
            options,
            None,
            key=_key(name),
            placeholder=hint,
            accept_new_options=True,
            persist_state="session",
        )

    def several(label: str, name: str, options: Sequence[str] = (), hint: str = "None") -> None:
        options = list(dict.fromkeys([*options, *st.session_state.get(_key(name), [])]))
        st.multiselect(
            label,
            options,
            key=_key(name),
            placeholder=hint,
            accept_new_options=True,
            persist_state="session",
        )

    *role_columns, last = st.columns(4)
    for column, role in zip(role_columns, ("label", "domain", "id"), strict=True):
        with column:
            hint = f"Automatic: {found.get(role, NO_COLUMN)}" if found else "Automatic"
            select(f"{role.title()} column", role, [NO_COLUMN, *columns], hint)
    with last:
        several("Columns to ignore", "ignore", columns)
    names, drafts, split = st.columns([2, 1, 1])
    names.text_area(
        CONTROLS["classes"],
        key=_key("classes"),
        height=68,
        placeholder="To start with no labels, such as: billing, delivery, account",
        help="Names with commas between them; or one a line, with a description after a colon.",
        persist_state="session",
    )
    with drafts:
        taken = ", ".join(map(str, reading.dataset.schema.drafts)) if reading.dataset else ""
        hint = f"Automatic: {taken}" if taken else "A model's labels, to check"
        several(CONTROLS["draft"], "draft", [NO_COLUMN, *columns], hint)
    with split:
        dates = reading.dataset.schema.dates if reading.dataset else ()
        periods = [f"{name}:{unit}" for name in dates for unit in UNITS]
        select(CONTROLS["split_by"], "split_by", [*periods, *columns], "Nothing")
    is_refused = reading.error is not None and not isinstance(
        reading.error, AmbiguityError | NoClassesError
    )
    with st.expander("More reading options, and a truth file", expanded=is_refused):
        with st.container(horizontal=True):
            select("Header row", "header", ["Yes", "No"])
            select("Delimiter", "delimiter", [",", ";", "tab", "space", "|", "none"])
            select("Decimal mark", "decimal", [".", ","])
            select("Encoding", "encoding", _ENCODINGS, "Automatic, or type any")
        with st.container(horizontal=True):
            select("Group column", "group", [NO_COLUMN, *columns], "None")
            several("Columns to keep", "keep", columns)
            several("Text columns", "text", columns)
            select("Picture column", "image", [NO_COLUMN, *columns])
        with st.container(horizontal=True):
            several("Category columns", "categorical", columns)
            select("Order of dates", "date_order", ["dmy", "mdy", "ymd"])
            several("Merge or rename classes", "map_labels", hint="Type such as 1-4=ill")
        with st.container(horizontal=True):
            several("Missing-value markers", "missing", hint="Type such as -9, or age=0")
            several("Labels that mean no label", "no_label")
            several("Domains to merge", "merge", reading.dataset.names if reading.dataset else ())
        with st.container(horizontal=True):
            several("Columns that together hold a row's codes", "code columns", columns)
            select(CONTROLS["codes"], "codes", [";", "|", "#", ",", "+", NO_COLUMN])
            several(CONTROLS["leave_out"], "leave_out", reading.parts)
        st.checkbox(CONTROLS["shared_columns"], key=_key("shared_columns"), persist_state="session")
        st.checkbox(
            "Every label is a real class, even -1 or NA",
            key=_key("keep labels"),
            persist_state="session",
        )
        _FILES.uploader("Truth file: ids and labels, for scoring only", "truth", several=False)


def _use(study: Study, keys: dict[str, str], was_empty: bool, goes_on: bool = False) -> None:
    reading, setup = _read(), {name: st.session_state[key] for name, key in keys.items()}
    if reading.dataset is None:
        return  # an option that was changed a moment ago; the page says what is wrong
    # Another tab may have given data to a study that this one still shows as empty.
    if setup.pop("is_new") or (was_empty and session.current_study().targets):
        name = f"Labelling {setup['target']}"[:MAX_NAME]
        new_id = session.library().create(name, reading.dataset, **setup)
        _FILES.clear()
        session.switch_to(new_id)
    else:
        session.follow(study.load(reading.dataset, **setup))
        _FILES.clear()
    st.session_state[GOES_ON] = goes_on
    if not goes_on:
        tell("The data is loaded.")


def load_the_demo() -> None:
    """Into a new study, if another tab has given this one data meanwhile."""
    if (study := session.current_study()).targets:
        session.switch_to(session.library().create_demo())
    else:
        study.load(load_demo())


def _is_alike(old: Dataset, new: Dataset) -> bool:
    """Whether the new files could be a correction of the old: most columns and classes stay."""
    pairs = [({*old.schema.titles}, {*new.schema.titles}), ({*old.classes}, {*new.classes})]
    has_names = bool({*old.names} & {*new.names})
    is_mostly_kept = all(2 * len(one & other) > len(one | other) for one, other in pairs)
    return is_mostly_kept and (has_names or old.schema.named)


def _answer(option: str, value: object) -> None:
    if (option, value) == ("no_label", [""]):
        option, value = "keep labels", True
    st.session_state[_key(option)] = value


def _ask(doubt: AmbiguityError) -> None:
    st.markdown(f"**{literal(doubt.question)}** {literal(doubt.cause)}")
    with st.container(horizontal=True):
        for name, answer in doubt.answers.items():
            st.button(literal(name), _key(f"answer {answer}"), on_click=_answer, args=answer)
        st.button("Start over", on_click=_FILES.clear, type="tertiary")


def _controls(study: Study) -> _Reading:
    reading = _read()
    if isinstance(reading.error, AmbiguityError):
        _ask(reading.error)
        return reading
    if (dataset := reading.dataset) is None:
        if isinstance(reading.error, NoClassesError):
            st.info(_NO_LABELS)
        else:
            st.error(literal(str(reading.error)))
            st.caption("The study is unchanged. Correct the file, or set the options below.")
        with st.container(horizontal=True):
            # A click takes the focus from a box, which sends what was typed there.
            st.button("Read it with these options", type=primary("read"))
            st.button("Start over", on_click=_FILES.clear)
        return reading
    facts = dataset.describe()
    st.markdown(f"Read **{facts}**. Check what was understood, and choose the domain to label.")
    show_findings(f for f in dataset.findings if f.kind in _DECISIVE)
    names, likely = dataset.names, likely_targets(dataset)
    left, middle, right = st.columns([3, 2, 1.4])
    # A corrected file is most likely meant for the setup that the study has.
    has_data = bool(study.targets)
    is_own = has_data and not study.dataset.is_demo
    before = study.target.setup if is_own and study.target.setup.target in names else Setup()
    keys = {"target": _key(f"target {names}"), "seed": _key("seed")}
    kept: dict[str, Any] = {"persist_state": "session"}
    first = names.index(before.target or (likely or names)[-1])
    target = left.selectbox("Target", names, first, key=keys["target"], **kept)
    keys["labels_per_class"] = _key(f"labels kept in {target}")
    middle.number_input(
        "Labels kept per class",
        0,
        value=before.labels_per_class if before.target == target else None,
        placeholder="All",
        help=HIDE_HELP,
        key=keys["labels_per_class"],
        **kept,
    )
    right.number_input("Seed", 0, 2**32 - 1, before.seed, key=keys["seed"], **kept)
    labelled = dataset.domain(target).labelled
    is_undecided = bool(labelled.all()) and st.session_state[keys["labels_per_class"]] is None
    if is_undecided:
        st.info(fully_labelled(dataset, target))
    elif labelled.any() and not labelled.all():
        st.checkbox(AT_RANDOM, key=_key("random_labels"), **kept)
    is_other = has_data and not (is_own and _is_alike(study.dataset, dataset))
    keys["is_new"] = _key(f"is new {is_other}")
    is_new = st.checkbox("Put it in a new study", is_other, keys["is_new"], **kept)
    if has_data and not is_new:
        st.caption(
            f"It takes the place of the data in {literal(study.name)}. Your labels carry over "
            "where the rows match. The old data and its members are kept, to go back to."
        )
    use = action(_use, study, keys, not has_data)
    with st.container(horizontal=True):
        at_once = action(_use, study, keys, not has_data, goes_on=True)
        st.button(
            "Label them",
            "label the new data",
            on_click=at_once,
            type=primary("label"),
            icon=":material/play_arrow:",
            disabled=is_undecided,
        )
        st.button(
            "Use this data",
            on_click=use,
            help="Load it, and look around before training.",
            disabled=is_undecided,
        )
        st.button("Start over", on_click=_FILES.clear)
    return reading


def staged(study: Study, first: Any) -> None:
    """For files that the study has not taken yet. The main controls go into `first`."""
    front_end.set("upload")
    with first:
        reading = _controls(study)
    _option_widgets(reading)
    if reading.dataset is not None:
        show_findings(f for f in reading.dataset.findings if f.kind not in _DECISIVE)
        understanding(reading.dataset, reading.dataset.image_shape, "staged")
