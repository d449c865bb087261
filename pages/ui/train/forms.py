"""Starting a recipe, or methods of the user's choice."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from da_core.encoders.catalog import (
    INSTALL,
    KNOWN,
    NGRAMS,
    PIXELS,
    WORDS,
    default_encoders,
    has_extra,
    kinds_of,
)
from da_core.methods.catalog import CATALOG
from da_core.methods.combinations import all_combinations, sample_combinations
from da_core.methods.parameters import Parameter
from da_core.study.study import Study
from da_core.support.errors import InputError
from da_core.training.recipes import DEFAULT_RECIPE, RECIPES, Plan, Planner, Wanted
from pages.ui.shared import job
from pages.ui.shared.terms import PREPROCESSING, describe_preprocessing
from pages.ui.shared.widgets import literal

_MOST_LISTED_SOURCES = 8


def _chosen_sources(study: Study) -> list[str] | None:
    return st.session_state.get(f"train sources {study.setup_id}") or None


def _sources(study: Study) -> None:
    key, names = f"train sources {study.setup_id}", study.task.sources
    if names:
        st.multiselect("Sources", names, key=key, placeholder="All", persist_state="session")


def _encoders(study: Study) -> None:
    kinds = [kind for kind in kinds_of(study.dataset) if kind != "columns"]
    allowed = study.allowed_encoders
    if not kinds:
        return
    names = [name for name, known in KNOWN.items() if known.kind in kinds]
    names = [*WORDS, *names] if has_extra() else names
    if allowed is not None:
        names = [*(name for name in names if name in (NGRAMS, PIXELS)), *allowed]
    automatic = ", ".join(Path(name).name for name in default_encoders(study.dataset, allowed))
    chosen = st.multiselect(
        "Encoders",
        names,
        key=f"encoders {study.setup_id}",
        placeholder=f"Automatic: {automatic}",
        accept_new_options=allowed is None,
        persist_state="session",
        help="What turns text or pictures into numbers. Choose several to compare them, or type "
        "a hub name or a folder.\n"
        + "".join(f"\n- {name}: {KNOWN[name].description}" for name in names if name in KNOWN),
    )
    with suppress(InputError):  # training says what is wrong with the choice
        for name, cost in study.trainer().embedding_costs(chosen).items():
            st.caption(literal(f"{Path(name).name} takes {cost}."))
    if not has_extra() and allowed is None:
        st.caption(
            f"Pretrained encoders are more accurate, and need the embed extra. {literal(INSTALL)}"
        )


def _planner(study: Study) -> Planner:
    return study.planner(_chosen_sources(study), st.session_state.get(f"encoders {study.setup_id}"))


def _key(study: Study, method: str, parameter: Parameter) -> str:
    return f"{study.setup_id} {method} {parameter.name}"


def _parameters(method: str) -> list[Parameter]:
    return [parameter for parameter in CATALOG[method].parameters if parameter.kind != "sources"]


def _combinations(study: Study) -> dict[str, list[str]]:
    names = [name for name in study.task.sources if name in (_chosen_sources(study) or [name])]
    everything, is_few = tuple(range(len(names))), len(names) <= _MOST_LISTED_SOURCES
    subsets = all_combinations(everything) if is_few else sample_combinations(everything, 0)
    return {" + ".join(names[s] for s in own): [names[s] for s in own] for own in subsets}


def _plan_methods(study: Study) -> Plan:
    wanted: Wanted = []
    for method in st.session_state["methods"]:
        params = {
            each.name: st.session_state.get(_key(study, method, each), each.default)
            for each in _parameters(method)
        }
        if "combinations" in params:
            known, picked = _combinations(study), params["combinations"] or ()
            params["combinations"] = [known[text] for text in picked if text in known] or None
        wanted.append((method, params))
    if not wanted:
        raise InputError("Choose at least one method.")
    return _planner(study).methods(wanted, with_baselines=True)


def _plan_recipe(study: Study, name: str) -> Plan:
    return _planner(study).recipe(name)


def recipes(study: Study) -> None:
    cards, (left, right) = st.container(), st.columns(2)
    with left:
        _sources(study)
    with right:
        _encoders(study)
    for column, (name, recipe) in zip(
        cards.columns(len(RECIPES), border=True), RECIPES.items(), strict=True
    ):
        kind: Any = "primary" if name == DEFAULT_RECIPE else "secondary"
        start = job.starter(study, partial(_plan_recipe, study, name))
        column.button(f"Train {recipe.title} ({name})", type=kind, width="stretch", on_click=start)
        column.caption(recipe.description)


def _field(study: Study, method: str, parameter: Parameter) -> Any:
    label, default, kind = parameter.label, parameter.default, parameter.kind
    key = _key(study, method, parameter)
    shared: dict[str, Any] = {"key": key, "help": parameter.help, "persist_state": "session"}
    if kind == "int" and parameter.high <= 500:
        return st.slider(label, int(parameter.low), int(parameter.high), default, **shared)
    # With limits, the box would keep its last value without a word. Training names the range.
    if kind == "int":
        return st.number_input(label, value=default, **shared)
    if kind == "float":
        step = default / 10 or 0.1
        return st.number_input(label, value=float(default), step=step, format="%g", **shared)
    if kind == "choice":
        return st.selectbox(label, parameter.options, parameter.options.index(default), **shared)
    if kind == "choices":
        return st.multiselect(label, parameter.options, default, **shared)
    if kind == "numbers":
        values = [f"{value:g}" for value in default]
        return st.multiselect(label, values, values, accept_new_options=True, **shared)
    if kind == "steps":
        hint = "The study's"
        return st.selectbox(
            label, PREPROCESSING, None, describe_preprocessing, placeholder=hint, **shared
        )
    return st.multiselect(label, _combinations(study), placeholder="Every one", **shared)


def own_choice(study: Study) -> None:
    left, right = st.columns([3, 2])
    methods = left.multiselect(
        "Methods",
        CATALOG,
        format_func=lambda name: CATALOG[name].title,
        key="methods",
        placeholder="Choose one or more",
        persist_state="session",
    )
    with right:
        _sources(study)
        _encoders(study)
    for method in methods:
        with st.expander(f"{CATALOG[method].title}: parameters", expanded=len(methods) == 1):
            st.caption(CATALOG[method].description)
            for position, parameter in enumerate(reversed(_parameters(method))):
                if position % 4 == 0:
                    columns = st.columns(4)
                with columns[position % 4]:
                    _field(study, method, parameter)
    start = job.starter(study, partial(_plan_methods, study))
    st.button("Train these methods", type="primary", icon=":material/play_arrow:", on_click=start)
