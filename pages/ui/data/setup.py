"""The Data page's view of the study's own data and setup."""

from functools import partial
from typing import Any

import streamlit as st

from da_core import Dataset, Study
from da_core.plots.scores import class_count_figure
from da_core.report.choices import DEFAULT_RECIPE, PREPROCESSING
from da_core.report.data import (
    class_table,
    describe_preprocessing,
    describe_setup,
    domain_table,
    preprocessing_in_use,
    preview_table,
    role_table,
)
from da_core.report.downloads import finished_file
from da_core.report.gallery import domain_gallery
from da_core.report.words import CONTROLS, counted, estimate_caveat
from pages.ui.shared import job, session
from pages.ui.shared.controls import bound
from pages.ui.shared.findings import answer_text, random_rows_button, show_findings
from pages.ui.shared.widgets import (
    action,
    chart,
    download_button,
    link,
    literal,
    primary,
    table,
    tell,
)

HIDE_HELP = (
    "To try ShiftLab on a fully labelled target: keep this many labels of each class, and use the "
    "others only as the known truth. Leave it empty to use every label."
)
# No tooltip: a click on its icon would tick the box.
AT_RANDOM = f"{CONTROLS['random_labels']} :gray[(not the first, the easy or the interesting ones)]"


_FULL_TARGET, _FEW_LABELS = "fully labelled target", 3


def fully_labelled(dataset: Dataset, name: str) -> str:
    columns = [own[0] for own in dataset.schema.roles if own[1] == "label"]
    where = f", in the column **{literal(columns[0])}**" if columns else ""
    return (
        f"Every row of {literal(name)} has a label already{where}. What do you want? **To label "
        "other rows,** choose another target, or add the file that has them. **To try ShiftLab on "
        "this one,** fill in “Labels kept per class”, such as 3: the others are then hidden, and "
        "score the predictions."
    )


def _change(study: Study, name: str, value: Any) -> None:
    if session.current_study().task.target != study.task.target:
        return  # it was meant for the target that a slow browser still shows
    if name == "target" and value in study.targets:
        session.choose_target(value)
        return
    changes = {name: value}
    if name == "target" and not study.dataset.is_demo:
        # A fully labelled target has nothing to predict unless labels are hidden.
        is_full = study.dataset.domain(changes[name]).labelled.all()
        kept = study.target.setup.labels_per_class
        if is_full and kept is None:
            st.session_state[session.own_key(_FULL_TARGET)] = value
            return
        changes["labels_per_class"] = kept if is_full else None
    session.follow(study.configure(**changes))


def _ask_about_full_target(study: Study) -> None:
    if (name := st.session_state.get(key := session.own_key(_FULL_TARGET))) is None:
        return

    def try_it() -> None:
        st.session_state.pop(key, None)
        session.follow(study.configure(target=name, labels_per_class=_FEW_LABELS))

    with st.container(horizontal=True, vertical_alignment="center", border=True):
        st.markdown(f"Every row of **{literal(name)}** has a label already. Try ShiftLab on it?")
        st.button(f"Hide all but {_FEW_LABELS} a class", on_click=action(try_it))
        st.button("No, keep the target", on_click=lambda: st.session_state.pop(key, None))


def label_them(study: Study) -> None:
    if study.target.planner().why_untrainable:
        st.switch_page("pages/review.py")
    job.starter(study.target, lambda: study.target.planner().recipe(DEFAULT_RECIPE))()
    st.switch_page("pages/train.py")


def _first_step(study: Study) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        if study.target.job.status.running:
            link("train", "Watch the training")
        elif (ensemble := study.target.ticks.ensemble) is not None:
            st.markdown(answer_text(study, ensemble) or "They have predictions.", width="content")
            if study.target.standing().needs_random_rows:
                random_rows_button(study.target)
            else:
                name, make = (
                    f"{study.task.target}-labelled.csv",
                    partial(finished_file, study.target),
                )
                download_button("Finished file", make, name, type=primary("file"))
        elif why := study.target.planner().why_untrainable:
            st.markdown(literal(why), width="content")
            if st.button("Start the review", type=primary("review")):
                label_them(study)
        else:
            if st.button("Label them", type=primary("label"), icon=":material/play_arrow:"):
                label_them(study)
            if study.dataset.is_demo:
                st.caption("This is a demo on handwritten digits. It takes a few seconds.")


def controls(study: Study) -> None:
    setup, task = study.target.setup, study.task

    def setting(name: str) -> dict[str, Any]:
        value = list(setup.sources or ()) if name == "sources" else getattr(setup, name)
        return bound(session.own_key(f"{task.target} {name}"), value, partial(_change, study, name))

    labelled, waiting = len(task.labelled_target_rows), len(task.unlabelled)
    others = f" and {task.n_source_rows:,} in {counted(len(task.sources), 'source')}"
    st.markdown(
        f"Label **{counted(waiting, 'row')}** of **{literal(task.target)}**, from "
        f"{counted(labelled, 'label')} of its own{others if task.sources else ''}. "
        f"The data has {study.dataset.describe()}."
    )
    _first_step(study)
    left, right = st.columns([1, 2])
    names = study.dataset.names
    left.selectbox("Target", names, names.index(task.target), **setting("target"))
    usable = [d.name for d in study.dataset.domains if d.name != task.target and d.labelled.any()]
    if usable:
        right.multiselect(
            "Sources", usable, setup.sources, placeholder="None", **setting("sources")
        )
    with st.container():
        _ask_about_full_target(study)
    own = study.dataset.domain(task.target).labelled
    if own.any() and not own.all() and not study.dataset.is_demo:
        labels = study.target.labels
        key = session.own_key(f"{task.target} at random")
        st.checkbox(
            AT_RANDOM,
            labels.came_at_random,
            **bound(key, labels.came_at_random, labels.set_came_at_random),
        )
    more = st.expander("Preprocessing, hidden labels and seed", setup.labels_per_class is not None)
    steps, kept, seed = more.columns([3, 2, 1.6])
    options = list(dict.fromkeys([*PREPROCESSING, setup.preprocessing]))
    steps.selectbox(
        "Preprocessing",
        options,
        options.index(setup.preprocessing),
        format_func=describe_preprocessing,
        help=f"In use: {preprocessing_in_use(study.target)}.",
        **setting("preprocessing"),
    )
    # With a default it could not be emptied, so its value is sent with every run instead.
    hiding = setting("labels_per_class")
    st.session_state[hiding["key"]] = setup.labels_per_class
    kept.number_input(
        "Labels kept per class",
        0,
        value=None,
        placeholder="All",
        help=HIDE_HELP,
        **hiding,
    )
    seed.number_input(
        "Seed",
        0,
        2**32 - 1,
        setup.seed,
        help="Fixes the kept labels and the folds.",
        **setting("seed"),
    )
    if (caveat := estimate_caveat(task)) and (task.drawn or not task.n_folds):
        st.info(caveat)


def _domain_pictures(dataset: Dataset, shape: tuple[int, ...] | None) -> None:
    """A row for each domain, and a column for each class."""
    for domain in dataset.domains[:6]:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.text(domain.name, width=80)
            st.html(domain_gallery(dataset, domain, shape))


def understanding(
    dataset: Dataset, shape: tuple[int, ...] | None, key: str, target: str | None = None
) -> None:
    """What was read: the same facts as `shiftlab inspect`."""
    has_pictures = shape is not None or bool(dataset.schema.pictures)
    left, right = st.columns([3, 2] if has_pictures else 2, gap="large")
    with left:
        if not has_pictures:
            table(domain_table(dataset), 8)
        else:
            _domain_pictures(dataset, shape)
    with right:
        if (counts := dataset.class_counts()).any(axis=None):
            chart(class_count_figure(counts, target), f"{key} counts")
    label, is_open = "Preview, columns and counts", not dataset.is_demo
    more = st.expander(label, is_open, key=f"{key} preview {is_open}", on_change="rerun")
    if not more.open:
        return
    with more:
        table(preview_table(dataset, 3, 30), 9)
        left, right = st.columns(2, gap="large")
        with left:
            table(class_table(dataset))
        with right:
            if dataset.schema.roles:
                table(role_table(dataset))
            if has_pictures:
                table(domain_table(dataset))


def details(study: Study) -> None:
    show_findings(study.findings, study)
    if study.target.setup.labels_per_class is not None or study.added_labels:
        st.caption("The counts below are those of the files, before labels were hidden or added.")
    column_controls(study)
    understanding(study.dataset, study.target.rows.picture_shape, "study", study.task.target)


def _revise(study: Study, keys: dict[str, str]) -> None:
    before = study.target.column_choices
    typed = {name: st.session_state[key] for name, key in keys.items()}
    if changes := {name: value for name, value in typed.items() if value != before[name]}:
        study.revise(**changes)
        tell("The columns are read anew. Your labels carry over; train again to use the change.")


def column_controls(study: Study) -> None:
    """How the columns are read, which can change without the files."""
    box = st.expander("Change how the columns are read", key="column controls", on_change="rerun")
    if not box.open:
        return
    choices, names = study.target.column_choices, study.dataset.column_names
    keys = {name: f"revise {name} {study.target.setup_id}" for name in choices}

    def several(name: str, options: list[str], **more: Any) -> None:
        options = list(dict.fromkeys([*options, *choices[name]]))
        st.multiselect(
            CONTROLS[name], options, choices[name], key=keys[name], placeholder="None", **more
        )

    if rules := [f"{old}={new}" for old, new in study.dataset.schema.label_rules.items()]:
        with box.container(horizontal=True, vertical_alignment="center"):
            st.text(f"Merged or renamed: {', '.join(rules)}")
            st.button("Undo the last merge", on_click=action(study.undo_merge))
    with box, st.form("revise", border=False):
        with st.container(horizontal=True):
            several("ignore", names)
            several("keep", names, help="Used though they look like a leak or an id.")
            several("text", names)
        with st.container(horizontal=True):
            several("categorical", names, help="For codes such as 1, 2, 3, which are no amounts.")
            help = (
                "Type rules such as 0=well and 1-4=ill. The old class may also be >0, or * for "
                "the rest."
            )
            several("map_labels", [], accept_new_options=True, help=help)
            orders = [None, "dmy", "mdy"]
            st.selectbox(
                CONTROLS["date_order"],
                orders,
                orders.index(choices["date_order"]),
                lambda order: order or "Automatic",
                keys["date_order"],
            )
        with st.container(horizontal=True):
            help = "A model's labels. With their confidence, type COLUMN:CONFIDENCE."
            columns = [*study.dataset.draft_columns, *names]
            several("draft", columns, accept_new_options=True, help=help)
            several("missing", [], accept_new_options=True)
            group = names.index(choices["group"]) if choices["group"] in names else None
            help = "Rows that share its value, such as one patient's visits, are held out together."
            st.selectbox(
                CONTROLS["group"],
                [None, *names],
                0 if group is None else group + 1,
                lambda name: name or "None",
                keys["group"],
                help,
            )
        st.form_submit_button("Apply", on_click=action(_revise, study, keys))


def other_setups(study: Study) -> None:
    if not (records := study.other_setups):
        return

    def go_back(setup_id: str) -> None:
        session.follow(study.return_to(setup_id))

    with st.expander(
        f"{counted(len(records), 'other setup')} to go back to, with data and members"
    ):
        for record in records:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.button("Go back", f"back {record.id}", on_click=action(go_back, record.id))
                st.text(describe_setup(record), width="stretch")
