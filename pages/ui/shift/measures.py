"""The Shift page's distances and its ranking of the sources."""

import numpy as np
import pandas as pd
import streamlit as st

from da_core.plots.matrices import heat_map
from da_core.plots.scores import bar_figure
from da_core.plots.style import ACCENT, GREY, WARM, colour
from da_core.study.recipes import DEFAULT_RECIPE
from da_core.study.study import Study
from da_core.text import counted, listed
from pages.ui.shared import job
from pages.ui.shared.widgets import chart, literal

_SHOWN_FEATURES = 14


def answer(study: Study) -> str:
    task, (mmd, separability) = study.task, study.shift.distances
    nearest, farthest = mmd[-1, :-1].argmin(), mmd[-1, :-1].argmax()
    near, far, target = (literal(task.domain_names[d]) for d in (nearest, farthest, -1))
    text = f"**{near}** is the closest source to **{target}**"
    text += f", and **{far}** the farthest." if nearest != farthest else "."
    if not np.isnan(told := separability[-1, nearest]):
        size = "large" if told > 0.85 else "moderate" if told > 0.65 else "small"
        text += (
            f" The shift is {size}: a classifier tells {near} from {target} {told:.0%} of the time."
        )
    schema = study.dataset.schema
    if schema.texts or schema.pictures:
        text += f" :gray[Measured on {literal(next(iter(study.spaces)))}.]"
    if schema.pictures and not study.members:
        text += " :gray[Train first, to measure on what the pictures show.]"
    return text


def distances(study: Study) -> None:
    names, (mmd, separability) = study.task.domain_names, study.shift.distances
    left, right = st.columns(2, gap="large")
    with left:
        st.subheader("How far apart", False, help="Maximum mean discrepancy, with an RBF kernel.")
        st.caption("MMD between the preprocessed domains. 0 means alike.")
        chart(heat_map(mmd, names, names, number_format=".2f"), "mmd")
    with right:
        st.subheader("How easily told apart", False)
        st.caption("A classifier's accuracy on held-out rows. 50% means alike.")
        told = np.where(np.eye(len(names), dtype=bool), np.nan, separability)
        chart(heat_map(told, names, names, number_format=".0%", limits=(0.5, 1)), "separability")


def _words(study: Study) -> None:
    st.subheader("Words that set the target apart", False)
    st.caption("The share of its rows that have the word, less the share of the sources' rows.")
    words, half = study.shift.words, _SHOWN_FEATURES // 2
    top = pd.concat([words[words["shift"] > 0][:half], words[words["shift"] < 0][-half:]])
    gaps = (top.target - top.sources).sort_values(ascending=False)
    colours = [ACCENT if gap > 0 else WARM for gap in gaps]
    chart(
        bar_figure(gaps.index.tolist(), gaps.to_numpy(), "More in the target", "+.0%", colours),
        "words",
    )


def classes_and_features(study: Study) -> None:
    task, by_class, by_feature = study.task, study.shift.by_class, study.shift.by_feature
    left, right = st.columns(2, gap="large")
    with left:
        st.subheader("Shift by class", False)
        if np.isnan(by_class).all():
            st.info("This needs labelled target rows. Label a few of each class.")
        else:
            st.caption(
                "From each source's class mean to the target's, in units of the class's spread."
            )
            height = max(380, min(800, 12 * len(task.classes)))
            figure = heat_map(
                by_class, task.classes, task.sources, number_format=".2f", height=height
            )
            chart(figure, "class shift")
    if study.dataset.schema.texts:
        with right:
            _words(study)
    if not len(by_feature):
        return
    with right:
        st.subheader("Most shifted features", False)
        st.caption("The target's mean less the sources', in the raw values.")
        top = by_feature.loc[by_feature["shift"].abs().nlargest(_SHOWN_FEATURES).index]
        schema = study.dataset.schema
        names = np.array(schema.feature_names)[top.index]
        names = [f"feature {name}" if name.isdecimal() else name for name in names]
        chart(bar_figure(names, top["shift"].to_numpy(), "Standard deviations", "+.1f"), "features")


def sources(study: Study) -> None:
    ranking, task = study.shift.ranking, study.task
    colours = [colour(study.dataset.names.index(name)) for name in ranking.sources]
    if ranking.accuracies is None:
        st.markdown(
            "The target has no labels to try the sources on, so they are ranked by distance."
        )
        mmd = np.sort(study.shift.distances[0][-1, :-1])
        figure = bar_figure(ranking.sources, mmd, "MMD to the target", ".2f", colours)
    else:
        best, labels = (
            literal(ranking.sources[0]),
            counted(ranking.accuracies[0].total, "target label"),
        )
        st.markdown(
            f"**{best}** ranks first. Each bar is a quick model on one source and {labels}. "
            "Where intervals overlap, the order may be chance."
        )
        scores = [*ranking.accuracies, *filter(None, [ranking.target_only])]
        names = [*ranking.sources, "no source"][: len(scores)]
        intervals = np.array([score.interval for score in scores])
        title = "Accuracy on held-out target labels, with its 95% interval"
        figure = bar_figure(
            names, [s.value for s in scores], title, ".0%", [*colours, GREY], intervals
        )
    chart(figure, "ranking")
    train = job.starter(study, lambda: study.planner(ranking.best).recipe(DEFAULT_RECIPE))
    label = f"Train on the best: {literal(listed(ranking.best, 4))}"
    if st.button(label, type="primary", on_click=train):
        st.switch_page("pages/train.py")
    if ranking.accuracies is not None and len(task.sources) > 1:
        st.caption(
            "These sources were chosen on the same labels that estimate accuracy, so that estimate "
            "will be a little optimistic. On all sources, auto weighs them without this bias."
        )
