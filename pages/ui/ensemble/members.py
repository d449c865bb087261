"""The Ensemble page's table of members: a tick, a name, a score, and what the tick would do."""

from collections.abc import Mapping
from functools import partial

import streamlit as st

from da_core import Ensemble, Member, Study
from da_core.report.choices import FAMILIES
from da_core.report.words import counted, percent
from pages.ui.shared.controls import bound
from pages.ui.shared.findings import holds_guarantee
from pages.ui.shared.widgets import action, literal

# Each line is one checkbox, whose label's last two spans are set out as columns. Streamlit's
# own table would take several times as long to answer a tick.
_STYLE = """<style>
.st-key-members :is(.stElementContainer, .stCheckbox, label, label > div:last-child),
.st-key-members [data-testid=stMarkdownContainer] { width: 100% }
.st-key-members label { border-top: 1px solid #8883; padding: .3rem 0 }
p.members { font-weight: 600; padding-left: 1.6rem }
.st-key-members p, p.members { position: relative; margin: 0; padding-right: 16.5rem;
  font-size: .9rem; white-space: normal }
:is(.st-key-members p, p.members) > span:nth-last-child(-n+2) { position: absolute; top: 0 }
:is(.st-key-members p, p.members) > span:nth-last-child(2) { right: 13.2rem }
:is(.st-key-members p, p.members) > span:last-child { right: 0; width: 12.5rem }
@media (max-width: 640px) {
  p.members { display: none }
  .st-key-members p { padding: 0 0 1.4rem }
  .st-key-members p > span:nth-last-child(-n+2) { top: auto !important; bottom: 0 }
  .st-key-figures { position: fixed; inset: auto 0 0; z-index: 9; background: Canvas; gap: 0;
    flex-wrap: nowrap; padding: .4rem 1rem; border-top: 1px solid #8886 }
  .st-key-figures > div { flex: 1 1 0 !important; min-width: 0 }
  .st-key-figures p { font-size: .72rem }
  .st-key-figures [data-testid=stMetricValue] p { font-size: 1.2rem }
}
</style>"""
# From this many points, the direction held on the hidden labels three times in four.
_LEAST_POINTS = 0.3


def _in_words(changed_rows: int, expected: float | None, rows: int, is_ticked: bool) -> str:
    """Green always means that the member is good for the ensemble, whether it is ticked or not.

    `rows` are those to predict. A tick can gain or lose only those that it changes.
    """
    if not changed_rows:
        return ":gray[changes no row]"
    text, most = f"changes {counted(changed_rows, 'row')}", 100 * changed_rows / rows
    points = max(-most, min(most, 100 * (expected or 0)))
    if abs(points) < _LEAST_POINTS:
        return f":gray[{text}]"
    shade, verb = ("green", "help") if (points > 0) != is_ticked else ("red", "hurt")
    return f":{shade}[{f'likely {verb}s' if is_ticked else f'may {verb}'}, {text}]"


def show(study: Study, members: Mapping[str, Member], ensemble: Ensemble | None) -> None:
    ticked = [member.key for member in ensemble.members] if ensemble else []
    ticks, measure, setup_id = study.target.ticks, study.target.measure, study.target.setup_id
    with st.container(horizontal=True, vertical_alignment="center"):
        for label, keys, suggest in (
            ("Suggest", members, True),
            ("All", members, False),
            ("None", (), False),
        ):
            st.button(label, on_click=action(ticks.choose, list(keys), suggest))
        st.caption(f"{len(ticked)} of {len(members)} ticked")
    title = measure.title[0].upper() + measure.title[1:]
    st.html(
        f'{_STYLE}<p class="members">Member<span>{title}</span><span>What its tick does</span></p>'
    )
    is_audited = holds_guarantee(study)
    effects = ticks.effects(ensemble) if ensemble else {}
    with st.container(
        key="members", height=470 if len(members) > 10 else "content", gap=None, border=False
    ):
        for member in sorted(members.values(), key=lambda own: FAMILIES.index(own.family)):
            name = literal(member.name) + " (out of date)" * (member.out_of_date and not is_audited)
            score = percent(None if member.estimate is None else member.estimate.score(measure))
            words = ":gray[leaves no member]" if ticked else ":gray[starts the ensemble]"
            is_ticked, tick = member.key in ticked, partial(ticks.set, member.key)
            if (own := effects.get(member.key)) is not None:
                words = _in_words(own.changed_rows, own.expected, len(member.predicted), is_ticked)
            st.checkbox(
                f"{name} :gray[{score}] {words}",
                is_ticked,
                **bound(f"{setup_id} {member.key}", is_ticked, tick),
            )
