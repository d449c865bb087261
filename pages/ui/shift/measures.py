"""The Shift page's distances and its ranking of the sources."""

import numpy as np
import streamlit as st

from da_core import Study
from da_core.plots.matrices import heat_map
from da_core.plots.scores import bar_figure
from da_core.plots.style import GREY, domain_colours
from da_core.report.choices import DEFAULT_RECIPE
from da_core.report.words import counted, listed
from pages.ui.shared import job
from pages.ui.shared.widgets import chart, literal, primary


def _answer(study: Study) -> str:
    task, (mmd, separability) = study.task, study.target.shift().distances
    nearest, farthest = mmd[-1, :-1].argmin(), mmd[-1, :-1].argmax()
    near, far, target = (literal(task.domain_names[d]) for d in (nearest, farthest, -1))
    text = f"**{near}** is the closest source to **{target}**"
    text += f", and **{far}** the farthest." if nearest != farthest else "."
    if not np.isnan(told := separability[-1, nearest]):
        size = "large" if told > 0.85 else "moderate" if told > 0.65 else "small"
        text += (
            f" The shift is {size}: a classifier tells {near} from {target} {told:.0%} of the time."
        )
    if distrusted := study.target.distrusted_sources:
        text += (
            f" Distance ignores the labels, and those of {literal(listed(distrusted))} conflict."
        )
    schema = study.dataset.schema
    if schema.texts or schema.pictures:
        text += f" :gray[Measured on {literal(next(iter(study.target.spaces)))}.]"
    if schema.pictures and not study.members:
        text += " :gray[Train first, to measure on what the pictures show.]"
    return text


def _distances(study: Study) -> None:
    names, (mmd, separability) = study.task.domain_names, study.target.shift().distances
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


def _cross_prediction(study: Study) -> None:
    names, accuracy = study.task.domain_names, study.target.shift().cross.accuracy
    known = np.flatnonzero(~np.isnan(accuracy).all(axis=1))
    st.subheader("Domain predicts domain", False)
    st.caption(
        "The balanced accuracy of a quick model of each row's domain on each column's labels. "
        "Far below chance means that their labels conflict."
    )
    shown = [names[domain] for domain in known]
    figure = heat_map(
        accuracy[np.ix_(known, known)],
        shown,
        shown,
        number_format=".0%",
        limits=(0, 1),
        titles=("Learned from", "Scored on"),
    )
    chart(figure, "cross")


def sources(study: Study) -> None:
    st.markdown(_answer(study))
    left, right = st.columns(2, gap="large")
    with left:
        _ranking(study)
    with right:
        _cross_prediction(study)
    _distances(study)


def _ranking(study: Study) -> None:
    ranking, task = study.target.shift().ranking(study.target.distrusted_sources), study.task
    shades = domain_colours(len(task.sources))
    colours = [shades[task.sources.index(name)] for name in ranking.sources]
    if ranking.accuracies is None:
        st.markdown(
            "The target has no labels to try the sources on, so they are ranked by distance."
        )
        mmd = study.target.shift().distances[0][-1, list(map(task.sources.index, ranking.sources))]
        figure = bar_figure(ranking.sources, mmd, "MMD to the target", ".2f", colours)
    else:
        best = literal(ranking.sources[0])
        labels = counted(int(ranking.accuracies[0].total), "target label")
        lead = f"**{best}** predicts the target best."
        if ranking.no_source_helps:
            lead = "**No source helps**: the target's own labels do as well alone."
        st.markdown(
            f"{lead} Each bar is a quick model on one source and {labels}. "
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
    if distrusted := study.target.distrusted_sources:
        st.caption(f"{literal(listed(distrusted))} comes last, as its labels seem to be swapped.")
    if ranking.no_source_helps:
        st.caption("The recipe auto allows for that, and may still gain from the unlabelled rows.")
        return
    train = job.starter(
        study.target, lambda: study.target.planner(ranking.best).recipe(DEFAULT_RECIPE)
    )
    label = f"Train on the best: {literal(listed(ranking.best, 4))}"
    if st.button(label, type=primary("train")):
        train()
        st.switch_page("pages/train.py")
    if ranking.accuracies is not None and len(task.sources) > 1:
        st.caption(
            "These sources were chosen on the same labels that estimate accuracy, so that estimate "
            "will be a little optimistic. On all sources, auto weighs them without this bias."
        )
