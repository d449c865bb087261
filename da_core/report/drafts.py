"""How good the drafts are, in the same words for every front end."""

from collections.abc import Sequence

import pandas as pd

from da_core.checks.drafts import DraftScore
from da_core.support.text import counted, listed, percent, percent_range

UNMEASURED = "Nothing is known yet of how good the drafts are. Answers to random rows will tell."
_CONFIDENCE = {
    "absent": "None given",
    "unknown": "Not shown to mean anything",
    "telling": "Surer labels are more often right",
    "misleading": "Surer labels are more often wrong",
}


def describe_draft(score: DraftScore) -> str:
    if score.outcome is None:
        return f"The draft '{score.name}' labels no random row that has been answered."
    rows = counted(len(score.outcome.rows), "random row")
    sentences = [
        f"The draft '{score.name}' is {percent(score.accuracy)} right (95% interval "
        f"{percent_range(score.interval)}, from {rows})."
    ]
    if score.gaps:
        sentences.append(
            f"That leaves out {counted(score.gaps, 'row')} to which it gives no class."
        )
    if score.confidence == "unknown":
        sentences.append("Its confidence is not shown to mean anything.")
    elif score.confidence != "absent":
        sentences.append(f"Its {_CONFIDENCE[score.confidence].lower()}.")
    if score.beats:
        sentences.append(f"It really beats {listed(score.beats)}.")
    return " ".join(sentences)


def describe_lead(scores: Sequence[DraftScore]) -> str:
    """Says so if there are several drafts, and none is shown to beat another."""
    measured = [own for own in scores if own.outcome is not None]
    if len(measured) < 2 or any(own.beats for own in measured):
        return ""
    return "The differences between the drafts could be chance."


def describe_drafts(scores: Sequence[DraftScore]) -> list[str]:
    """A line for each draft, the best first. There is none until one has been measured."""
    if all(own.outcome is None for own in scores):
        return []
    return list(filter(None, [*map(describe_draft, best_first(scores)), describe_lead(scores)]))


def best_first(scores: Sequence[DraftScore]) -> list[DraftScore]:
    return sorted(scores, key=lambda own: -(own.accuracy or 0))


def draft_table(scores: Sequence[DraftScore]) -> pd.DataFrame:
    rows = [
        {
            "Draft": own.name,
            "Right": percent(own.accuracy),
            "95% interval": percent_range(own.interval),
            "Random rows": 0 if own.outcome is None else len(own.outcome.rows),
            "Rows with no class": own.gaps,
            "Its confidence": _CONFIDENCE[own.confidence],
            "Mean confidence": percent(own.mean_confidence),
            "Really beats": ", ".join(own.beats) or "–",
        }
        for own in best_first(scores)
    ]
    table = pd.DataFrame(rows)
    return table.loc[:, (table != "–").any() | (table.columns == "Right")]
