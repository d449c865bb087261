"""Starting a recipe, or methods of the user's choice."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from da_core.errors import InputError
from da_core.methods.catalog import CATALOG
from da_core.methods.combinations import all_combinations, sample_combinations
from da_core.methods.parameters import Parameter
from da_core.study import jobs
from da_core.study.recipes import DEFAULT_RECIPE, RECIPES, Wanted, plan_recipe, with_baselines
from da_core.study.results import Results
from da_core.study.training import finish_recipe
from pages.ui.data_setup import PREPROCESSING, describe_preprocessing
from pages.ui.widgets import action, tell

_ALREADY = "Those members are already trained, so nothing was redone."
_MOST_LISTED_SOURCES = 8


def start_recipe(results: Results, name: str, sources: Sequence[str] | None) -> None:
    requests, blend = plan_recipe(name, results.task, sources)
    if all(request.key in results.members() for request in requests):
        finish_recipe(results, name, blend, results.state().blend)
        tell(_ALREADY)
    else:
        jobs.submit(results, requests, (name, blend))


def _start_methods(results: Results, wanted: Wanted, sources: Sequence[str] | None) -> None:
    if not wanted:
        raise InputError("Choose at least one method.")
    if not jobs.submit(results, with_baselines(results.task, wanted, sources)):
        tell(_ALREADY)


def _sources(results: Results) -> list[str] | None:
    key, names = f"train sources {results.key}", results.task.sources
    return (
        st.multiselect("Sources", names, key=key, placeholder="All", persist_state="session")
        or None
    )


def recipes(results: Results) -> None:
    cards, choice = st.container(), st.container(width=460)
    with choice:
        sources = _sources(results)
    for column, (name, recipe) in zip(
        cards.columns(len(RECIPES), border=True), RECIPES.items(), strict=True
    ):
        kind: Any = "primary" if name == DEFAULT_RECIPE else "secondary"
        start = action(start_recipe, results, name, sources)
        column.button(f"Train {name}", type=kind, icon=":material/play_arrow:", on_click=start)
        column.caption(recipe.description)


def _field(results: Results, method: str, parameter: Parameter) -> Any:
    label, default, kind = parameter.label, parameter.default, parameter.kind
    key = f"{results.key} {method} {parameter.name}"
    shared: dict[str, Any] = {"key": key, "help": parameter.help, "persist_state": "session"}
    if kind == "int" and parameter.high <= 500:
        return st.slider(label, int(parameter.low), int(parameter.high), default, **shared)
    if kind == "int":
        return st.number_input(label, int(parameter.low), int(parameter.high), default, **shared)
    if kind == "float":
        limits = float(parameter.low), float(parameter.high)
        return st.number_input(label, *limits, default, default / 10, "%g", **shared)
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
    names, everything = results.task.sources, tuple(range(len(results.task.sources)))
    is_few = len(names) <= _MOST_LISTED_SOURCES
    subsets = all_combinations(everything) if is_few else sample_combinations(everything, 0)
    options = {" + ".join(names[s] for s in own): [names[s] for s in own] for own in subsets}
    picked = st.multiselect(label, options, placeholder="Every one", **shared)
    return [options[text] for text in picked] or None


def own_choice(results: Results) -> None:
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
        sources = _sources(results)
    wanted: Wanted = []
    for method in methods:
        with st.expander(f"{CATALOG[method].title}: parameters", expanded=len(methods) == 1):
            st.caption(CATALOG[method].description)
            parameters = [p for p in CATALOG[method].parameters if p.kind != "sources"]
            params = {}
            for position, parameter in enumerate(reversed(parameters)):
                if position % 4 == 0:
                    columns = st.columns(4)
                with columns[position % 4]:
                    params[parameter.name] = _field(results, method, parameter)
            wanted.append((method, params))
    start = action(_start_methods, results, wanted, sources)
    st.button("Train these methods", type="primary", icon=":material/play_arrow:", on_click=start)
