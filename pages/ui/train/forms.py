"""Starting a recipe, or methods of the user's choice."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from da_core import InputError, Target
from da_core.report.choices import (
    CATALOG,
    DEFAULT_RECIPE,
    PREPROCESSING,
    RECIPES,
    Parameter,
    Plan,
    encoder_names,
    encoders,
    source_combinations,
)
from da_core.report.data import describe_preprocessing
from pages.ui.shared import job
from pages.ui.shared.widgets import literal, primary


def _chosen_sources(target: Target) -> list[str] | None:
    return st.session_state.get(f"train sources {target.setup_id}") or None


def _sources(target: Target) -> None:
    key, names = f"train sources {target.setup_id}", target.task.sources
    if names:
        st.multiselect("Sources", names, key=key, placeholder="All", persist_state="session")


def _encoders(target: Target) -> None:
    schema, allowed = target.dataset.schema, target.allowed_encoders
    if not (schema.texts or schema.pictures):
        return
    names, known = encoder_names(target), encoders.KNOWN
    automatic = ", ".join(
        Path(name).name for name in encoders.default_encoders(target.dataset, allowed)
    )
    chosen = st.multiselect(
        "Encoders",
        names,
        key=f"encoders {target.setup_id}",
        placeholder=f"Automatic: {automatic}",
        accept_new_options=allowed is None,
        persist_state="session",
        help="What turns text or pictures into numbers. Choose several to compare them, or type "
        "a hub name or a folder.\n"
        + "".join(f"\n- {name}: {known[name].description}" for name in names if name in known),
    )
    with suppress(InputError):  # training says what is wrong with the choice
        for name, cost in target.trainer().embedding_costs(chosen).items():
            st.caption(literal(f"{Path(name).name} takes {cost}."))
    if not encoders.has_extra() and allowed is None:
        how = literal(encoders.INSTALL)
        st.caption(f"Pretrained encoders are more accurate, and need the embed extra. {how}")


def _chosen_encoders(target: Target) -> list[str] | None:
    return st.session_state.get(f"encoders {target.setup_id}")


def _key(target: Target, method: str, parameter: Parameter) -> str:
    return f"{target.setup_id} {method} {parameter.name}"


def _parameters(method: str) -> list[Parameter]:
    return [parameter for parameter in CATALOG[method].parameters if parameter.kind != "sources"]


def _combinations(target: Target) -> dict[str, list[str]]:
    names = [name for name in target.task.sources if name in (_chosen_sources(target) or [name])]
    return source_combinations(names)


def _plan_methods(target: Target) -> Plan:
    wanted = []
    for method in st.session_state["methods"]:
        params = {
            each.name: st.session_state.get(_key(target, method, each), each.default)
            for each in _parameters(method)
        }
        if "combinations" in params:
            known, picked = _combinations(target), params["combinations"] or ()
            params["combinations"] = [known[text] for text in picked if text in known] or None
        wanted.append((method, params))
    if not wanted:
        raise InputError("Choose at least one method.")
    return target.planner(_chosen_sources(target), _chosen_encoders(target)).methods(
        wanted, with_baselines=True
    )


def _plan_recipe(target: Target, name: str) -> Plan:
    return target.planner(_chosen_sources(target), _chosen_encoders(target)).recipe(name)


def recipes(target: Target) -> None:
    left, right = st.columns(2)
    with left:
        _sources(target)
    with right:
        _encoders(target)
    for column, (name, recipe) in zip(
        st.columns(len(RECIPES), border=True), RECIPES.items(), strict=True
    ):
        kind = primary("train") if name == DEFAULT_RECIPE else "secondary"
        start = job.starter(target, partial(_plan_recipe, target, name))
        column.button(f"Train {recipe.title} ({name})", type=kind, width="stretch", on_click=start)
        column.caption(recipe.description)


def _field(target: Target, method: str, parameter: Parameter) -> Any:
    label, default, kind = parameter.label, parameter.default, parameter.kind
    key = _key(target, method, parameter)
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
    return st.multiselect(label, _combinations(target), placeholder="Every one", **shared)


def own_choice(target: Target) -> None:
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
        _sources(target)
        _encoders(target)
    for method in methods:
        with st.expander(f"{CATALOG[method].title}: parameters", expanded=len(methods) == 1):
            st.caption(CATALOG[method].description)
            for position, parameter in enumerate(reversed(_parameters(method))):
                if position % 4 == 0:
                    columns = st.columns(4)
                with columns[position % 4]:
                    _field(target, method, parameter)
    start = job.starter(target, partial(_plan_methods, target))
    st.button(
        "Train these methods", type=primary("train"), icon=":material/play_arrow:", on_click=start
    )
