"""How the targets stand, side by side."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from da_core.ensemble.expectation import Expectation
from da_core.plots.progress import over_time_figure
from da_core.review.claims import RecallGuarantee
from da_core.study.summary import Standing
from da_core.support.text import percent, percent_range

_MOST_SHARES = 2


def _figure(standing: Standing) -> Expectation | None:
    """Where a claim stands about the share that is right, that is the figure."""
    if (claim := standing.guarantee) is None or isinstance(claim, RecallGuarantee):
        if standing.expected is None and (score := standing.score) is not None:
            return Expectation(score.value, score.interval)
        return standing.expected
    return Expectation(claim.lower_bound, (claim.lower_bound, 1.0))


def target_chart(standings: Sequence[Standing]) -> go.Figure:
    return over_time_figure([own.name for own in standings], list(map(_figure, standings)))


def _accuracy(standing: Standing) -> str:
    if (claim := standing.guarantee) is not None:
        return f"{claim.headline} (proved)"
    if (expected := standing.expected) is None:
        return "–"
    if expected.is_guess:
        return f"{expected.value:.0%} (a guess)"
    return f"{percent(expected.value)} ({percent_range(expected.interval)})"


def _shares(standing: Standing) -> str:
    largest = sorted(standing.shares or (), key=lambda own: -own.share)[:_MOST_SHARES]
    return (
        ", ".join(f"{s.name}: {s.share:.0%} ({percent_range((s.low, s.high))})" for s in largest)
        or "–"
    )


def target_table(standings: Sequence[Standing]) -> pd.DataFrame:
    """A line for each target, as text, without the columns that say nothing."""
    table = pd.DataFrame(
        {
            "Target": own.name,
            "Rows": f"{own.rows:,}",
            "Labels": f"{own.labels:,}",
            "Accuracy": _accuracy(own),
            "On arrival": f"{own.score.value:.0%} of {own.score.total:,} right"
            if own.score
            else "–",
            "Largest classes": _shares(own),
            "What moved": ", ".join(own.moved) or "–",
        }
        for own in standings
    )
    return table.loc[:, (table != "–").any()]
