"""The dashboard's main charts, by name."""

from collections.abc import Callable

import numpy as np
import plotly.graph_objects as go

from da_core.evaluation.scorecard import Outcome, estimate_caveat
from da_core.plots.curves import reliance_figure
from da_core.plots.matrices import agreement_figure, confusion_figure, heat_map
from da_core.plots.scores import class_share_figure, coverage_figure, leaderboard_figure
from da_core.report.maps import plain_map
from da_core.report.tables import all_models, leaderboard, outcomes_of
from da_core.report.targets import target_chart
from da_core.study.models import Model
from da_core.study.study import Study
from da_core.support.errors import InputError
from da_core.support.text import listed


def _distances(study: Study) -> go.Figure:
    names = study.task.domain_names
    return heat_map(study.target.shift().distances[0], names, names, number_format=".2f")


def _outcomes(model: Model) -> dict[str, Outcome]:
    if not (outcomes := outcomes_of(model)):
        raise InputError(
            estimate_caveat(model.task) or f"'{model.name}' has no rows to be scored on."
        )
    return outcomes


def _agreement(study: Study, _: Model) -> go.Figure:
    names = [member.name for member in study.members]
    return agreement_figure(names, np.array([member.predicted for member in study.members]))


_OF_THE_DATA: dict[str, Callable[[Study], go.Figure]] = {
    "map": lambda study: plain_map(study.target),
    "class-map": lambda study: plain_map(study.target, "Class"),
    "distances": _distances,
    "targets": lambda study: target_chart(study.standings()),
}
_OF_A_MODEL: dict[str, Callable[[Study, Model], go.Figure]] = {
    "leaderboard": lambda study, _: leaderboard_figure(
        leaderboard(all_models(study), False, study.target.measure), False
    ),
    "confusion": lambda _, model: confusion_figure(
        next(iter(_outcomes(model).values())).confusion, model.task.classes
    ),
    "confidence": lambda _, model: coverage_figure(_outcomes(model)),
    "shares": lambda _, model: class_share_figure(
        model.task, model.predicted, getattr(model, "shares", None)
    ),
    "agreement": _agreement,
    "reliance": lambda study, model: reliance_figure(study.reliance(model)),
}
CHARTS = [*_OF_THE_DATA, *_OF_A_MODEL]


def plot(study: Study, chart: str = "map", model: str | Model | None = None) -> go.Figure:
    """One of the dashboard's charts, for the current ensemble unless `model` names another.

    Of the data: 'map', 'class-map', 'distances' and 'targets'. Of the models: 'leaderboard',
    'confusion', 'confidence', 'shares', 'agreement' and 'reliance'.
    """
    if not isinstance(study, Study):
        raise InputError(f"Give the study first, not {type(study).__name__}: plot(study, 'map').")
    if chart not in CHARTS:
        raise InputError(f"There is no chart '{chart}'. Choose from {listed(CHARTS, 12)}.")
    if chart in _OF_THE_DATA:
        return _OF_THE_DATA[chart](study).update_layout(template="plotly_white")
    return _OF_A_MODEL[chart](study, study.target.models.find(model)).update_layout(
        template="plotly_white"
    )
