"""Named lists of members, each with the ensemble that it ends in."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from da_core.encoders.catalog import COLUMNS, INSTALL, NGRAMS, Part, Space, spaces_for
from da_core.ensemble.combine import Blend
from da_core.explain.sample import sample_task
from da_core.methods.base import MANY_LABELS
from da_core.methods.catalog import (
    BASELINES,
    CATALOG,
    CLASS_NAMES,
    CODE_BY_CODE,
    CORRECTED_CODES,
    CORRECTED_DRAFTS,
    METRIC,
    ONE_DRAFT,
    method_info,
)
from da_core.methods.cross import cross_predict
from da_core.methods.request import Request
from da_core.support.errors import InputError, NotApplicableError
from da_core.support.text import listed
from da_core.task.preprocessing import WIDE, resolve_steps, scaling_variants
from da_core.task.task import Task

Wanted = list[tuple[str, dict[str, Any]]]

DEFAULT_RECIPE = "auto"
# Trees win where single columns mean something. Past these sizes they are slow and rarely help.
_TABLE_COLUMNS, _TABLE_CLASSES = 100, 20
# With fewer labelled rows, a tree can hardly split.
_TABLE_ROWS = 20
# Up to so many, plain logistic regression often beats trees.
_SMALL_TABLE = 1_000
# Each fold factorises a matrix of the labelled target rows against each other.
_KERNEL_ROWS = 5_000
# Where sources carry over this well, so do models that pool them.
_ALIKE = 2 / 3
# About what sampling alone gives between sources of a few hundred rows.
_SAME_MIX = 0.08
# In batches; and how many of those a method that weighs each source is given.
_HALF_LIFE, _MOST_BATCHES = 2.0, 6
_TO_CALIBRATE_DRAFTS = 200
_BASELINES = [name for name, info in CATALOG.items() if info.family == BASELINES]


@dataclass(frozen=True)
class Recipe:
    """`members` lists the voters. The baselines and `compared` are trained to compare with."""

    title: str
    description: str
    members: Callable[[Task, Space], Wanted]
    blend: Blend
    compared: Sequence[str] = ()
    # Whether it leaves out sources whose labels conflict with the others'.
    avoids_conflicts: bool = False
    # In place of `blend`, where one space has more than MANY_LABELS scored rows.
    many_labels_blend: Blend | None = None
    # Whether its result is shown as the paper's submission table too.
    has_submission: bool = False
    # Whether it learns from drafts, where there are any.
    reads_drafts: bool = False


@dataclass(frozen=True)
class Plan:
    """Members to train, by key, and the ensemble to save under `name` once they are."""

    requests: dict[str, Request]
    blend: Blend | None = None
    name: str = ""


def _plain(methods: Sequence[str]) -> Wanted:
    return [(method, {}) for method in methods]


def _fixed(*methods: str) -> Callable[[Task, Space], Wanted]:
    return lambda *_: _plain(methods)


def _class_mix_gap(task: Task) -> float:
    """The largest share of a source's rows that would have to change class to match the mean."""
    counts = np.zeros((len(task.sources), len(task.classes)))
    np.add.at(counts, (task.domains[: task.n_source_rows], task.labels[: task.n_source_rows]), 1)
    shares = counts / counts.sum(axis=1, keepdims=True)
    return float(np.abs(shares - shares.mean(axis=0)).sum(axis=1).max() / 2)


def _refined_columns(task: Task) -> Wanted:
    own = resolve_steps(task.preprocessing, task.features)
    others = scaling_variants(task.features)[1:] if task.preprocessing == "auto" else []
    # With few features, a domain's mean mostly reflects its mix of classes, where that varies.
    if task.features.shape[1] >= WIDE or _class_mix_gap(task) < _SAME_MIX:
        others.append([*own, "centre-per-domain", *(["unit"] if "unit" in own else [])])
    variants = [None, *(",".join(steps) for steps in others if steps != own)]
    methods = "gaussian-em", "graph-smoothing"
    return [(method, {"preprocessing": steps}) for steps in variants for method in methods]


def _refined_embeddings(space: Space) -> Wanted:
    centred, scaled = "unit,centre-per-domain,unit", "unit,standardise-per-domain,unit"
    if len(space) > 1 or not space[0].is_pretrained:
        # These must not be standardised, and a few labels would pull a domain's own part astray.
        pooled = {"domain_weight": 0, "strength": 1.5}
        return [("embedding-em", {**pooled, "preprocessing": steps}) for steps in (None, centred)]
    return [
        *(("embedding-em", {"preprocessing": steps}) for steps in (None, centred, scaled)),
        ("embedding-smoothing", {"preprocessing": scaled}),
    ]


def _table_members(task: Task) -> Wanted:
    """A few dozen labels weigh the members only roughly, so the sources pick the company."""
    trees = _plain(["gradient-boosting", "forest", *(["target-forest"] if task.n_folds else [])])
    # Trees need rows. The features are scaled to a mean length of 1, so C grows with their number.
    strengths = [0.3, 1] if len(task.labels) <= _SMALL_TABLE else []
    plain = {"preprocessing": "standardise", "target_share": 0.1}
    width = task.features.shape[1]
    small = [("weighted-linear", plain | {"c": round(c * width, 1)}) for c in strengths]
    if cross_predict(sample_task(task).task).transfer < _ALIKE:
        return [*trees, ("gaussian-em", {}), *small]
    linear = {"preprocessing": "standardise", "target_share": 0.05}
    return [
        *trees,
        ("gradient-boosting", {"depth": 3, "seed": 1}),
        ("weighted-linear", linear),
        *small,
    ]


def _members_without_sources(task: Task, space: Space, is_table: bool) -> Wanted:
    """The target's own labels are all there is to learn from, and to weigh the members by."""
    wanted = _plain(["weighted-linear"])
    if is_table and len(task.labels) >= _TABLE_ROWS:
        wanted += _plain(["gradient-boosting", "forest", "target-forest"])
    if len(task.labels) <= _KERNEL_ROWS:
        refined = "gaussian-em" if space == COLUMNS else "embedding-em"
        wanted += _plain(["kernel-ridge", refined, "graph-smoothing"])
    return wanted


def _learners(task: Task, space: Space) -> Wanted:
    columns = task.features.shape[1] - sum(end - start - 1 for start, end in task.categories)
    is_table = columns <= _TABLE_COLUMNS and len(task.classes) <= _TABLE_CLASSES
    if not task.sources:
        return _members_without_sources(task, space, space == COLUMNS and is_table)
    if space == COLUMNS and is_table and len(task.labels) >= _TABLE_ROWS:
        return _table_members(task)
    # The baselines vote too, and take over when the held-out labels favour them.
    if space == COLUMNS:
        # Without such labels, nothing would show when the target's few rows are not enough.
        baselines = [name for name in _BASELINES if task.n_folds or name != "target-only"]
        return [*_plain(baselines), *_refined_columns(task)]
    return [*_plain(["pooled"] if task.n_folds else []), *_refined_embeddings(space)]


def _batch_members(task: Task, space: Space) -> Wanted:
    """They learn from every batch. The labels decide whether scaling and forgetting pay."""
    recent: dict[str, Any] = {"half_life": _HALF_LIFE}
    ways: list[dict[str, Any]] = [{}, recent] if space == COLUMNS else []
    return [("batches", way) for way in (*ways, recent | {"scaling": "together"})]


def _main_sources(task: Task, names: Sequence[str] | None) -> Sequence[str] | None:
    """Of many batches, the latest and the largest. Most methods take time for each source."""
    if not task.is_in_order or len(pool := names or task.sources) <= _MOST_BATCHES:
        return names
    sizes = dict(zip(task.domain_names, np.bincount(task.domains), strict=True))
    earlier, latest = pool[: -_MOST_BATCHES // 2], pool[-_MOST_BATCHES // 2 :]
    return [*sorted(earlier, key=sizes.__getitem__)[-len(latest) :], *latest]


def _with_ngrams(space: Space) -> Space:
    """A code often hangs on a single word, which an embedding blurs."""
    has_text = any(part.kind == "text" for part in space)
    return tuple(sorted({*space, Part("text", NGRAMS)})) if has_text else space


def _auto_members(task: Task, space: Space) -> Wanted:
    has_names = task.has_names and not task.drafts and len(space) == 1 and space[0].reads_names
    if task.has_codes and task.can_be_learned:
        centred = [
            {
                "preprocessing": "auto,centre-per-domain"
                if space == COLUMNS
                else "unit,centre-per-domain"
            }
        ]
        return [(CODE_BY_CODE, own) for own in [{}, *centred * bool(task.sources)]]
    wanted = _plain([CLASS_NAMES] * has_names)
    if task.can_be_learned:
        wanted += _learners(task, space)
        wanted += _batch_members(task, space) if task.is_in_order and task.sources else []
    return wanted


def _quick_members(task: Task, _: Space) -> Wanted:
    if not task.sources:  # the others learn from sources
        return _plain(["target-only", "weighted-linear", "kernel-ridge", "forest"])
    light = ("svm-search", "tradaboost", "ncm-mlt")
    return [("pooled", {}), *((method, {"effort": "light"}) for method in light)]


RECIPES: Mapping[str, Recipe] = {
    "auto": Recipe(
        "the best mix",
        "Recommended. It picks models for your data, weighs the sources, and learns from the "
        "unlabelled rows too.",
        _auto_members,
        Blend(rule="evidence", calibrate=True),
        compared=["kernel-ridge"],
        avoids_conflicts=True,
        reads_drafts=True,
        # Evidence would give all weight to the best calibrated member, not the best.
        many_labels_blend=Blend(rule="probability-sum", suggest=True, calibrate=True),
    ),
    "quick": Recipe(
        "four classics",
        "To compare with: a plain SVM, and light versions of a tuned SVM, boosting and a learned "
        "distance.",
        _quick_members,
        Blend(rule="probability-sum"),
    ),
    "paper": Recipe(
        "the 2014 winner",
        "All 15 models of the system that won the ImageCLEF 2014 challenge. It takes about seven "
        "times as long.",
        _fixed(
            *_BASELINES,
            "svm-search",
            "binarised-svm",
            "tradaboost",
            *(name for name, info in CATALOG.items() if info.family == METRIC),
        ),
        Blend(rule="majority", suggest=True),
        has_submission=True,
    ),
}


KeyOf = Callable[[Request], str]


@dataclass(frozen=True)
class Planner:
    """Turns wishes into requests. `parts` are the encoders in use; `key_of` finds members' ids."""

    task: Task
    parts: Sequence[Part] = COLUMNS
    sources: Sequence[str] | None = None
    key_of: KeyOf = Request.new_key
    # The measure, the class to find and its threshold carry over from this to a recipe's ensemble.
    current: Blend = Blend()
    # Finds the sources whose labels conflict with the others', which takes a moment.
    distrusted: Callable[[], Sequence[str]] = tuple
    # The drafts that are columns of the data. The others are members already.
    draft_columns: Sequence[str] = ()

    @property
    def _main_spaces(self) -> list[Space]:
        """Those that hold every kind of column."""
        spaces = spaces_for(self.parts)
        return [space for space in spaces if len(space) == len(spaces[0])]

    @property
    def why_untrainable(self) -> str:
        """Why nothing can be trained yet, or ''."""
        has_names = self.task.has_names and any(part.reads_names for part in self.parts)
        if self.task.can_be_learned or self.task.drafts or has_names:
            return ""
        why = "numbers and categories cannot be matched to class names"
        if any(part.kind != "columns" for part in self.parts):
            why = f"class names need a pretrained encoder that reads them. {INSTALL}"
        return f"Start with the review, which asks for the first labels: {why.removesuffix('.')}."

    @property
    def _baselines(self) -> list[str]:
        return _BASELINES if self.task.sources else ["target-only"]

    def requests(
        self, wanted: Wanted, spaces: Sequence[Space], few_sources: bool = False
    ) -> dict[str, Request]:
        """One request for each distinct piece of work, limited to `sources` where that applies."""
        requests = []
        for space, (method, params) in itertools.product(spaces, wanted):
            is_few = few_sources and method != "batches"
            sources = _main_sources(self.task, self.sources) if is_few else self.sources
            limited = {} if "sources" in method_info(method).fixed else {"sources": sources}
            requests.append(Request.of(self.task, method, limited | params, space))
        return {self.key_of(request): request for request in requests}

    def methods(self, wanted: Wanted, with_baselines: bool = False) -> Plan:
        """A plan for methods with their parameters, and perhaps the baselines beside them."""
        baselines = (
            self.requests(_plain(self._baselines), self._main_spaces[:1]) if with_baselines else {}
        )
        return Plan(baselines | self.requests(wanted, self._main_spaces))

    def recipe(self, name: str) -> Plan:
        """A recipe on some of the sources gets a name of its own, such as 'auto on a + b'."""
        if not isinstance(name, str) or name not in RECIPES:
            raise InputError(f"There is no recipe '{name}'. Choose from {listed(RECIPES)}.")
        recipe, voters = RECIPES[name], dict[str, Request]()
        # Only the evidence rule keeps a weak space from dragging the others down.
        spaces = spaces_for(self.parts) if recipe.blend.rule == "evidence" else self._main_spaces
        is_by_code = self.task.has_codes and name == DEFAULT_RECIPE
        if is_by_code and self.task.can_be_learned:
            spaces = list(dict.fromkeys(map(_with_ngrams, spaces)))
        blend = recipe.blend if len(spaces) == 1 else replace(recipe.blend, rule="evidence")
        from_drafts = recipe.reads_drafts and bool(self.task.drafts)
        if len(spaces) == 1 and len(self.task.folds) > MANY_LABELS and not from_drafts:
            blend = recipe.many_labels_blend or blend
        trusting = self
        if recipe.avoids_conflicts and self.sources is None and (distrusted := self.distrusted()):
            trusting = replace(self, sources=[s for s in self.task.sources if s not in distrusted])
        for space in spaces:
            voters |= trusting.requests(recipe.members(self.task, space), [space], few_sources=True)
        compared = self.requests(_plain([*self._baselines, *recipe.compared]), spaces[:1])
        is_costly = not self.task.sources and len(self.task.labels) > _KERNEL_ROWS
        if is_costly or is_by_code or not self.task.can_be_learned:
            compared = {}
        each_draft = [(ONE_DRAFT, {"draft": column}) for column in self.draft_columns]
        if from_drafts and is_by_code:
            are_drafted = not self.task.lack_drafts(
                np.arange(len(self.task.labels)), [*self.task.drafts.said]
            )
            if self.task.can_be_learned and are_drafted:
                voters |= trusting.requests(_plain([CORRECTED_CODES]), spaces[:1])
            if self.task.n_folds > 1 or not voters:
                voters |= self.requests(each_draft, spaces[:1])
        elif from_drafts:
            # With no source, only trees on a table can find what the model of the drafts cannot.
            learners = voters if self.task.sources or spaces == [COLUMNS] else {}
            with_content = [space for space in spaces if space != COLUMNS] or spaces
            voters = trusting.requests(_plain([CORRECTED_DRAFTS]), with_content)
            # Until labels can weigh them, nothing may pull the result away from the drafts.
            are_undrafted = self.task.lack_drafts(self.task.scored_rows, [*self.task.drafts.said])
            if self.task.n_folds < 2 or are_undrafted:
                compared |= learners
            else:
                voters |= learners
            # Its priors keep its confidence honest. A few lucky answers would inflate it.
            blend = replace(blend, calibrate=len(self.task.folds) > _TO_CALIBRATE_DRAFTS)
        compared = self.requests(each_draft, spaces[:1]) | compared
        if not voters:
            raise NotApplicableError(self.why_untrainable)
        used = Request.of(self.task, "pooled", {"sources": self.sources}).settings["sources"]
        return Plan(
            compared | voters,
            replace(
                blend,
                members=list(voters),
                metric=self.current.metric,
                positive=self.current.positive,
                threshold=self.current.threshold,
                recall=self.current.recall,
            ),
            name if used is None else f"{name} on {' + '.join(used)}",
        )
