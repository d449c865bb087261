"""How the targets stand, side by side."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from da_core.plots.progress import over_time_figure
from da_core.review.claims import floored_percent
from da_core.study.targets import Standing
from da_core.support.text import percent, percent_range

_MOST_SHARES = 3


def target_chart(standings: Sequence[Standing]) -> go.Figure:
    return over_time_figure([own.name for own in standings], [own.expected for own in standings])


def _accuracy(standing: Standing) -> str:
    """Where a claim stands, that is the figure."""
    if (expected := standing.expected) is None or standing.guarantee is not None:
        return "–"
    if expected.is_guess:
        return f"{expected.value:.0%} (a guess)"
    return f"{percent(expected.value)} ({percent_range(expected.interval)})"


def _claim(standing: Standing) -> str:
    if (claim := standing.guarantee) is None:
        return "–"
    what = f"of '{claim.find}' found" if claim.find else "right"
    return f"At least {floored_percent(claim.lower_bound)} {what}"


def _shares(standing: Standing) -> str:
    largest = sorted(standing.shares or (), key=lambda own: -own.share)[:_MOST_SHARES]
    return ", ".join(f"{s.name}: {s.share:.0%} ±{100 * s.margin:.0f}" for s in largest) or "–"


def target_table(standings: Sequence[Standing]) -> pd.DataFrame:
    """A line for each target, as text, without the columns that say nothing."""
    table = pd.DataFrame(
        {
            "Target": own.name,
            "Rows": f"{own.rows:,}",
            "Labels": f"{own.labels:,}",
            "Accuracy": _accuracy(own),
            "Claim": _claim(own),
            "Class shares": _shares(own),
            "What moved": ", ".join(own.moved) or "–",
        }
        for own in standings
    )
    return table.loc[:, (table != "–").any()]
