"""Every method that users can train. This list drives the form, the command line and the tests."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from da_core.methods.base import Method
from da_core.methods.baselines import Pooled, SourcesOnly, TargetOnly
from da_core.methods.batches import Batches
from da_core.methods.binarised_svm import BinarisedSVM
from da_core.methods.class_names import ClassNames
from da_core.methods.codes import CodeByCode, CorrectedCodes
from da_core.methods.drafts import CorrectedDrafts, OneDraft
from da_core.methods.linear import Coral, SubspaceAlignment, WeightedLinear
from da_core.methods.metric.estimator import MetricLearning
from da_core.methods.own import OwnEstimator, OwnPredictions
from da_core.methods.parameters import Parameter, parameters_of
from da_core.methods.ridge.estimator import KernelRidge
from da_core.methods.ridge.refinements import GaussianEM, GraphSmoothing, SelfTraining
from da_core.methods.svm_search import SVMSearch
from da_core.methods.tradaboost import MultiSourceTrAdaBoost, TrAdaBoost
from da_core.methods.transport import EntropicTransport, LinearTransport
from da_core.methods.trees.estimators import Forest, GradientBoosting, TargetForest
from da_core.support.errors import InputError
from da_core.support.text import listed

BASELINES = "Baselines"
SEARCH = "SVM search"
BOOSTING = "Boosting"
METRIC = "Metric learning"
WEIGHTED = "Target-weighted models"
UNLABELLED = "Using the unlabelled rows"
ALIGNMENT = "Alignment"
TREES = "Trees"
OWN = "Your own models"
NAMES, CLASS_NAMES = "Without labels", "class-names"
DRAFTS, ONE_DRAFT, CORRECTED_DRAFTS = "Drafts", "draft", "corrected-drafts"
CODES, CODE_BY_CODE, CORRECTED_CODES = "Several codes a row", "code-by-code", "corrected-codes"
OWN_ESTIMATOR, OWN_PREDICTIONS = "own-estimator", "own-predictions"


@dataclass(frozen=True)
class MethodInfo:
    name: str
    title: str
    family: str
    description: str
    estimator: type[Method]
    fixed: Mapping[str, Any] = field(default_factory=dict)
    # Roughly the seconds it takes at challenge size, for the estimate of time left.
    cost: float = 2.0
    # In place of the estimator's own.
    defaults: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def parameters(self) -> list[Parameter]:
        own = [p for p in parameters_of(self.estimator) if p.name not in self.fixed]
        return [replace(p, default=self.defaults.get(p.name, p.default)) for p in own]

    def checked(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """Every parameter's value in plain form, with the defaults filled in."""
        described = {parameter.name: parameter for parameter in self.parameters}
        if unknown := [name for name in params if name not in described]:
            raise InputError(
                f"'{self.name}' has no parameter {listed(unknown)}. It has {listed(described, 20)}."
            )
        return {name: p.check(params.get(name, p.default)) for name, p in described.items()}


def _metric_methods() -> list[MethodInfo]:
    objectives = {
        "KNN": ("Neighbour metric", "each row near others of its class"),
        "NCM": ("Class-mean metric", "each row near its class's mean"),
        "NCMC": ("Domain-mean metric", "each row near its class's mean in some domain"),
    }
    strategies = {
        "ML": ("", "from all labelled rows alike"),
        "MLt": (", refined", "then refines it with a target row in every step"),
        "MLDA": (", adapted", "then swaps unsure source rows for sure unlabelled ones"),
    }
    return [
        MethodInfo(
            f"{objective}-{strategy}".lower(),
            f"{title}{stage} ({objective} {strategy})",
            METRIC,
            f"Learns a space with {aim}, {how}.",
            MetricLearning,
            {"objective": objective, "strategy": strategy},
            cost=3,
        )
        for objective, (title, aim) in objectives.items()
        for strategy, (stage, how) in strategies.items()
    ]


# In an encoder's space, classes part nearly linearly and much alike in every domain.
_FOR_EMBEDDINGS = {"gamma": 0.5, "ridge": 0.15, "domain_weight": 0.05}

_METHODS = [
    MethodInfo(
        "target-only",
        "Target only",
        BASELINES,
        "A cross-validated SVM on the labelled target rows alone.",
        TargetOnly,
        {"sources": None},
        0.5,
    ),
    MethodInfo(
        "sources-only",
        "Sources only",
        BASELINES,
        "An SVM on the sources, with no target label.",
        SourcesOnly,
        cost=0.5,
    ),
    MethodInfo(
        "pooled",
        "Pooled",
        BASELINES,
        "An SVM on the sources and the labelled target rows together.",
        Pooled,
        cost=1,
    ),
    MethodInfo(
        "svm-search",
        "Best SVM (multi-class)",
        SEARCH,
        "Searches source combinations, kernels and penalties for one SVM.",
        SVMSearch,
        cost=6,
    ),
    MethodInfo(
        "binarised-svm",
        "Best SVM for each class (binarised)",
        SEARCH,
        "Each class gets its own sources, kernel and penalty, with calibrated scores.",
        BinarisedSVM,
        cost=10,
    ),
    MethodInfo(
        "tradaboost",
        "Boosting (TrAdaBoost)",
        BOOSTING,
        "Moves weight off source rows that disagree with the target.",
        TrAdaBoost,
        cost=5,
    ),
    MethodInfo(
        "multi-source-tradaboost",
        "Boosting by source (multi-source TrAdaBoost)",
        BOOSTING,
        "Each round keeps the one source that fits the target best.",
        MultiSourceTrAdaBoost,
        cost=5,
    ),
    *_metric_methods(),
    MethodInfo(
        "kernel-ridge",
        "Kernel ridge",
        WEIGHTED,
        "Learns what domains share and how each differs, trusting the sources that fit best.",
        KernelRidge,
        cost=1.5,
    ),
    MethodInfo(
        "weighted-linear",
        "Weighted linear model",
        WEIGHTED,
        "Logistic regression in which the few target labels carry a large share of the weight.",
        WeightedLinear,
        cost=1.5,
    ),
    MethodInfo(
        "gaussian-em",
        "Cluster refinement (EM)",
        UNLABELLED,
        "Kernel ridge, corrected by fitting a cluster for each class to all target rows.",
        GaussianEM,
        cost=0.7,
    ),
    MethodInfo(
        "graph-smoothing",
        "Neighbour smoothing",
        UNLABELLED,
        "Kernel ridge, with each target row pulled towards its nearest neighbours.",
        GraphSmoothing,
        cost=0.5,
    ),
    MethodInfo(
        "embedding-em",
        "Cluster refinement for embeddings",
        UNLABELLED,
        "Cluster refinement with a smoother kernel, which suits text and pictures.",
        GaussianEM,
        cost=0.7,
        defaults={**_FOR_EMBEDDINGS, "strength": 2.0},
    ),
    MethodInfo(
        "embedding-smoothing",
        "Neighbour smoothing for embeddings",
        UNLABELLED,
        "Neighbour smoothing with the same smoother kernel.",
        GraphSmoothing,
        cost=0.5,
        defaults=_FOR_EMBEDDINGS,
    ),
    MethodInfo(
        "self-training",
        "Self-training",
        UNLABELLED,
        "Kernel ridge, then more rounds that take its surest predictions as labels.",
        SelfTraining,
        cost=1,
    ),
    MethodInfo(
        "gradient-boosting",
        "Gradient boosting",
        TREES,
        "Boosted trees on the sources, then more rounds that heed the target's labels.",
        GradientBoosting,
    ),
    MethodInfo(
        "forest",
        "Forest",
        TREES,
        "Extra trees on all labelled rows, trusting the target and the sources that fit it.",
        Forest,
    ),
    MethodInfo(
        "target-forest",
        "Forest on the target",
        TREES,
        "Extra trees on the target's labels, over the columns that matter in the sources.",
        TargetForest,
        cost=1,
        defaults={"trees": 240, "smoothing": 0.7},
    ),
    MethodInfo(
        "batches",
        "Batch by batch",
        ALIGNMENT,
        "Trees and a linear model that scale each batch by itself, and can forget old ones.",
        Batches,
    ),
    MethodInfo(
        "coral",
        "Covariance alignment (CORAL)",
        ALIGNMENT,
        "Gives each source the target's covariance, then fits a linear model.",
        Coral,
        cost=1.5,
    ),
    MethodInfo(
        "subspace-alignment",
        "Subspace alignment",
        ALIGNMENT,
        "Turns each source's principal axes onto the target's, then fits a linear model.",
        SubspaceAlignment,
        cost=1,
    ),
    MethodInfo(
        "linear-transport",
        "Linear optimal transport",
        ALIGNMENT,
        "Moves each source onto the target by the cheapest linear map, then fits a linear model.",
        LinearTransport,
        cost=3,
    ),
    MethodInfo(
        "entropic-transport",
        "Entropic optimal transport",
        ALIGNMENT,
        "Moves source rows onto target rows, keeping classes apart, then fits a linear model.",
        EntropicTransport,
        cost=6,
    ),
]
# Members can have these, but they need more than labelled rows, so they are not on offer.
_BROUGHT_ALONG = [
    MethodInfo(
        ONE_DRAFT,
        "Draft",
        DRAFTS,
        "Somebody else's labels, as they are.",
        OneDraft,
        {"sources": None},
        cost=0.1,
    ),
    MethodInfo(
        CORRECTED_DRAFTS,
        "Corrected drafts",
        DRAFTS,
        "Starts from the drafts' majority, and learns from your answers where to overrule it.",
        CorrectedDrafts,
    ),
    MethodInfo(
        CODE_BY_CODE,
        "Code by code",
        CODES,
        "Learns each code by itself, and favours the sets of codes that it has seen.",
        CodeByCode,
    ),
    MethodInfo(
        CORRECTED_CODES,
        "Corrected codes",
        DRAFTS,
        "Learns each code from the rows and from whether the drafts name it.",
        CorrectedCodes,
    ),
    MethodInfo(
        CLASS_NAMES,
        "Class names",
        NAMES,
        "Starts from what the classes are called, and adapts to the target's rows.",
        ClassNames,
        {"sources": None},
    ),
    MethodInfo(
        OWN_ESTIMATOR,
        "Your estimator",
        OWN,
        "Your own classifier, on the shared folds.",
        OwnEstimator,
    ),
    MethodInfo(
        OWN_PREDICTIONS,
        "Your predictions",
        OWN,
        "Predictions that were made elsewhere.",
        OwnPredictions,
    ),
]
CATALOG: Mapping[str, MethodInfo] = {info.name: info for info in _METHODS}
_KNOWN = {info.name: info for info in (*_METHODS, *_BROUGHT_ALONG)}
FAMILIES = list(dict.fromkeys([DRAFTS, OWN, NAMES, CODES, *(info.family for info in _METHODS)]))


def method_info(name: str) -> MethodInfo:
    if not isinstance(name, str) or name not in _KNOWN:
        raise InputError(f"There is no method '{name}'. Choose from {listed(CATALOG, 40)}.")
    return _KNOWN[name]


def make_method(name: str, **params: Any) -> Method:
    """An unfitted estimator for the catalog's method `name`."""
    info = method_info(name)
    return info.estimator(**info.fixed, **info.checked(params))


def method_names() -> list[str]:
    """The names that `make_method` and `Study.train_method` take."""
    return list(CATALOG)
