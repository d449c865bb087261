"""Named lists of members, each with the ensemble that it ends in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from da_core.data.preprocessing import WIDE, resolve_steps, scaling_variants
from da_core.data.task import Task
from da_core.ensemble.combine import Blend
from da_core.errors import InputError
from da_core.methods.catalog import BASELINES, CATALOG, METRIC, method_info
from da_core.methods.request import Request
from da_core.text import listed

Wanted = list[tuple[str, dict[str, Any]]]

DEFAULT_RECIPE = "auto"
_SAME_MIX = 0.08
_BASELINES = [name for name, info in CATALOG.items() if info.family == BASELINES]


@dataclass(frozen=True)
class Recipe:
    """`members` lists the voters. The baselines and `compared` are trained to compare with."""

    description: str
    members: Callable[[Task], Wanted]
    blend: Blend
    compared: Sequence[str] = ()


@dataclass(frozen=True)
class Plan:
    """Members to train, by key, and the ensemble to save under `name` once they are."""

    requests: dict[str, Request]
    blend: Blend | None = None
    name: str = ""


def _fixed(*methods: str) -> Callable[[Task], Wanted]:
    return lambda _: [(method, {}) for method in methods]


def _class_mix_gap(task: Task) -> float:
    """The largest share of a source's rows that would have to change class to match the mean."""
    counts = np.zeros((len(task.sources), len(task.classes)))
    np.add.at(counts, (task.domains[: task.n_source_rows], task.labels[: task.n_source_rows]), 1)
    shares = counts / counts.sum(axis=1, keepdims=True)
    return float(np.abs(shares - shares.mean(axis=0)).sum(axis=1).max() / 2)


def _auto_members(task: Task) -> Wanted:
    own = resolve_steps(task.preprocessing, task.features)
    others = scaling_variants(task.features)[1:] if task.preprocessing == "auto" else []
    # With few features, a domain's mean mostly reflects its mix of classes, where that varies.
    if task.features.shape[1] >= WIDE or _class_mix_gap(task) < _SAME_MIX:
        others.append([*own, "centre-per-domain", *(["unit"] if "unit" in own else [])])
    variants = [None, *(",".join(steps) for steps in others if steps != own)]
    methods = "gaussian-em", "graph-smoothing"
    refined = [(method, {"preprocessing": steps}) for steps in variants for method in methods]
    # The baselines vote too, and take over when the held-out labels favour them.
    # Without such labels, nothing would show when the target's few rows alone are not enough.
    baselines = [name for name in _BASELINES if task.n_folds or name != "target-only"]
    return [*_fixed(*baselines)(task), *refined]


RECIPES: Mapping[str, Recipe] = {
    "auto": Recipe(
        "The most accurate choice: it weighs the sources and learns from the unlabelled rows.",
        _auto_members,
        Blend(rule="evidence", calibrate=True),
        compared=["kernel-ridge"],
    ),
    "quick": Recipe(
        "One member from each of the paper's families, and the baselines.",
        _fixed("pooled", "svm-search", "tradaboost", "ncm-mlt"),
        Blend(rule="probability-sum"),
    ),
    "paper": Recipe(
        "The ImageCLEF 2014 system: both SVM searches, boosting and nine learned metrics.",
        _fixed(
            *_BASELINES,
            "svm-search",
            "binarised-svm",
            "tradaboost",
            *(name for name, info in CATALOG.items() if info.family == METRIC),
        ),
        Blend(rule="majority", suggest=True),
    ),
}


KeyOf = Callable[[Request], str]


def make_requests(
    task: Task, wanted: Wanted, sources: Sequence[str] | None, key_of: KeyOf = Request.new_key
) -> dict[str, Request]:
    """One request for each distinct piece of work, limited to `sources` where that applies."""
    requests = []
    for method, params in wanted:
        limited = {} if "sources" in method_info(method).fixed else {"sources": sources}
        requests.append(Request.of(task, method, limited | params))
    return {key_of(request): request for request in requests}


def with_baselines(wanted: Wanted) -> Wanted:
    return [*((name, {}) for name in _BASELINES), *wanted]


def plan_recipe(
    name: str, task: Task, sources: Sequence[str] | None = None, key_of: KeyOf = Request.new_key
) -> Plan:
    """A recipe on some of the sources gets a name of its own, such as 'auto on a + b'."""
    if name not in RECIPES:
        raise InputError(f"There is no recipe '{name}'. Choose from {listed(RECIPES)}.")
    recipe, wanted = RECIPES[name], RECIPES[name].members(task)
    voters = make_requests(task, wanted, sources, key_of)
    trained = with_baselines([*_fixed(*recipe.compared)(task), *wanted])
    used = Request.of(task, "pooled", {"sources": sources}).settings["sources"]
    return Plan(
        make_requests(task, trained, sources, key_of),
        replace(recipe.blend, members=list(voters)),
        name if used is None else f"{name} on {' + '.join(used)}",
    )
