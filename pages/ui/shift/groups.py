"""The groups on the Shift page: the answer, their list, and the chosen one with its actions."""

import contextvars
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait

import numpy as np
import streamlit as st

from da_core import Explanation, Group, InputError, Target
from da_core.report.groups import MEANINGS, describe_size, group_facts, pairs_html
from da_core.report.words import counted
from pages.ui.shared import server, session
from pages.ui.shared.controls import bound
from pages.ui.shared.widgets import action, csv_button, literal, primary, tell

_STYLE = """<style>
table.pairs { width: 100%; table-layout: fixed; border-collapse: collapse; font-size: .9rem }
.pairs th { text-align: left; font-weight: 600 }
.pairs td, .pairs th { padding: .3rem .8rem .3rem 0; vertical-align: top; overflow-wrap: anywhere;
  border-bottom: 1px solid #8884 }
.pairs small { opacity: .7 }
</style>"""
_FEW_OTHERS = 0.1
_GIVEN, _CLASS = "labels given to a group", "class for a group"
_IS_SHOWN, _WAIT_SECONDS = "the groups are shown", 0.4

_searcher = ThreadPoolExecutor(2)
_searches: weakref.WeakKeyDictionary[Explanation, Future[None]] = weakref.WeakKeyDictionary()


def _search(explanation: Explanation) -> None:
    explanation.answer  # noqa: B018


def found_groups(explanation: Explanation) -> list[Group] | None:
    """None while they are still being looked for, in the background."""
    if explanation not in _searches:
        _searches[explanation] = _searcher.submit(
            contextvars.copy_context().run, _search, explanation
        )
        wait([_searches[explanation]], _WAIT_SECONDS if server.is_serving.is_set() else None)
    return explanation.groups if _searches[explanation].done() else None


def show_answer(target: Target) -> None:
    explanation = target.explanation()
    is_ready = st.session_state[_IS_SHOWN] = found_groups(explanation) is not None
    waiting = ":gray[Looking for groups that are new, changed or weak …]"
    st.markdown(literal(" ".join(explanation.answer)) if is_ready else waiting)


def redraw_when_found(target: Target) -> None:
    """For the end of a run, once all else is on the screen."""
    explanation, nothing = target.explanation(), st.empty()
    while found_groups(explanation) is None:
        st.session_state[_IS_SHOWN] = False
        nothing.empty()  # lets a click interrupt the wait
        wait([_searches[explanation]], 0.1)
    if not st.session_state[_IS_SHOWN]:
        st.rerun()


def title_of(group: Group) -> str:
    """It tells a group from the others, also after new labels."""
    whose = f" for {group.draft}" if group.draft else ""
    return group.name if group.kind not in MEANINGS else f"{group.kind}{whose}: {group.name}"


def show_list(
    groups: Sequence[Group], chosen: Group | None, choose: Callable[[Group], None], name: str
) -> None:
    if not groups:
        return
    place = next((n for n, group in enumerate(groups) if group is chosen), None)
    titles = [literal(f"{n} · {title_of(group)}") for n, group in enumerate(groups, 1)]
    with st.container(key="groups", height=520 if len(groups) > 9 else "content", border=False):
        st.radio(
            "Groups",
            range(len(groups)),
            place,
            titles.__getitem__,
            captions=[literal(describe_size(g)) for g in groups],
            label_visibility="collapsed",
            **bound(f"{name} {hash(tuple(titles))}", place, lambda new: choose(groups[new])),
        )


def _give(target: Target, ids: list[str]) -> None:
    if not (label := (st.session_state.get(_CLASS) or "").strip()):
        raise InputError("Choose a class, or type a new one.")
    if given := target.labels.give(ids, label):  # a double click finds none left
        st.session_state[session.own_key(_GIVEN)] = target.id, given
        tell(f"{counted(len(given), 'row')} labelled '{label}'. Retrain to learn from them.")


def _take_back(target: Target) -> None:
    _, ids = st.session_state.pop(session.own_key(_GIVEN), ("", []))
    target.labels.remove([row_id for row_id in ids if row_id in target.added_labels])
    tell("The labels are taken back.")


def show_take_back(target: Target) -> None:
    target_id, ids = st.session_state.get(session.own_key(_GIVEN), ("", []))
    if target_id == target.id:
        title = f"Take back the {counted(len(ids), 'label')}"
        st.button(title, icon=":material/undo:", on_click=action(_take_back, target))


def _actions(target: Target, group: Group) -> None:
    task = target.task
    rows = group.target_rows
    waiting = target.rows.with_own_id(task.ids[rows[rows >= len(task.labels)]].tolist())
    if waiting and st.button("Label some of them", type=primary("label"), icon=":material/edit:"):
        session.ask_to_label(target, waiting)
    if waiting:
        with st.popover("Give them all a class", key=f"give {hash(tuple(waiting))}"):
            label = st.selectbox(
                "Class",
                task.classes,
                None,
                key=_CLASS,
                accept_new_options=True,
                placeholder="Choose one, or type a new name",
            )
            st.caption("These labels teach, and are taken to be right. They never count as random.")
            known = np.array(task.classes)[task.labels[rows[rows < len(task.labels)]]]
            others = int((known != label).sum()) if label else 0
            is_sure = others <= _FEW_OTHERS * len(known) or st.checkbox(
                f"{others:,} of its {counted(len(known), 'labelled row')} have another class, so "
                "many of these would be wrong. Label them all the same."
            )
            st.button(
                f"Label {counted(len(waiting), 'row')}",
                on_click=action(_give, target, waiting),
                disabled=not is_sure,
            )
    if len(rows):
        ids = target.rows.with_own_id(group.ids)
        csv_button("Download", lambda: target.labels.sheet(ids), f"{target.name}-{group.name}")


def show_group(target: Target, explanation: Explanation, group: Group) -> None:
    facts = [
        f":gray[{literal(title)}:] {literal(text)}" for title, text in group_facts(group).items()
    ]
    title = f"**{literal(title_of(group))}** · {MEANINGS.get(group.kind, '')}".removesuffix(" · ")
    st.markdown("  \n".join([title, *facts]))
    with st.container(horizontal=True):
        _actions(target, group)
        show_take_back(target)
    st.html(_STYLE + pairs_html(target, explanation, group))
