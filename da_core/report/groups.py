"""Groups in words and tables, for every front end."""

from collections.abc import Sequence
from html import escape

import numpy as np
import pandas as pd

from da_core.explain.breakdown import breakdown_columns as breakdown_columns
from da_core.explain.breakdown import describe_differences as describe_differences
from da_core.explain.explanation import Explanation
from da_core.explain.group import Estimate, Group
from da_core.report.gallery import gallery_html
from da_core.study.target import Target
from da_core.support.text import counted, percent_range, rough_percent

MEANINGS = {
    "new": "The sources have hardly any such rows.",
    "changed": "Such rows get other labels here than in the sources.",
    "weak": "Errors gather here.",
    "grown": "Such rows are more common here than in the sources.",
    "shrunk": "Such rows are rarer here than in the sources.",
}
_MOST_CLASSES, _PAIRS, _SHOWN_CELLS, _READ_COLUMNS, _LONGEST_TEXT = 3, 8, 8, 80, 300


def _accuracy(estimate: Estimate | None) -> str:
    return "–" if estimate is None else f"{estimate.value:.0%} ({percent_range(estimate.interval)})"


def _mix(shares: dict[str, float]) -> str:
    return ", ".join(f"{name} {own:.0%}" for name, own in list(shares.items())[:_MOST_CLASSES])


def _classes(group: Group) -> str:
    is_known = (group.target_rows < len(group.evidence.task.labels)).all()
    if is_known or group.class_shares is None:
        text = _mix(group.class_mix()) if group.has_class_shares else ""
        return text and text + (" (as labelled)" if is_known else " (a guess)")
    largest = sorted(group.class_shares, key=lambda own: -own.share)[:_MOST_CLASSES]
    return ", ".join(
        f"{own.name} {own.share:.0%} ({percent_range((own.low, own.high))})"
        for own in largest
        if own.share >= 0.005
    )


def describe_size(group: Group) -> str:
    rows, sources = counted(len(group.target_rows), "row"), group.source_share
    text = f"{rows}: {rough_percent(group.target_share)} of the target"
    return text if sources is None else f"{text}, {rough_percent(sources)} of the sources"


def group_facts(group: Group) -> dict[str, str]:
    """By title, the figures that are known of it."""
    facts = {"Size": describe_size(group)}
    facts["Beyond chance"] = ", ".join(group.differences)
    if (accuracy := group.accuracy) is not None:
        title = "Estimated accuracy" + (f" of {group.draft}" if group.draft else "")
        facts[title] = f"{_accuracy(accuracy)} on {counted(accuracy.rows, 'random row')}"
        facts[title] += f"; {group.elsewhere.value:.0%} elsewhere" if group.elsewhere else ""
    others = {name: own for name, own in group.drafts.items() if own and name != group.model}
    facts["Drafts"] = ", ".join(f"{name} {_accuracy(own)}" for name, own in others.items())
    facts["Classes"], facts["In the sources"] = _classes(group), _mix(group.class_mix(True))
    return {title: text for title, text in facts.items() if text}


def group_table(groups: Sequence[Group]) -> pd.DataFrame:
    """A line for each, as text, without the columns that say nothing."""
    table = pd.DataFrame(
        {
            "No.": str(number),
            "Kind": "–"
            if own.kind == "value"
            else own.kind + f" for {own.draft}" * bool(own.draft),
            "Group": own.name,
            "Rows": f"{len(own.target_rows):,}",
            "Target": rough_percent(own.target_share),
            "Sources": "–" if own.source_share is None else rough_percent(own.source_share),
            "Accuracy": _accuracy(own.accuracy_of(own.evidence.model)),
            **{
                f"Accuracy of {name}": _accuracy(estimate)
                for name, estimate in own.drafts.items()
                if name != own.evidence.model
            },
            "Classes": _classes(own) or "–",
            "Beyond chance": ", ".join(own.differences) or "–",
        }
        for number, own in enumerate(groups, 1)
    )
    return table.loc[:, (table != "–").any()]


def _cards(target: Target, group: Group, rows: np.ndarray) -> list[str]:
    """Each row with its label or prediction, and its picture, its text or a few of its cells."""
    task, pictures = target.task, target.rows.pictures(rows)
    if pictures is not None:
        bodies = [gallery_html([picture], [""], 64) for picture in pictures]
    elif texts := target.rows.texts(rows):
        bodies = [
            escape(" · ".join(own)[:_LONGEST_TEXT]) for own in zip(*texts.values(), strict=True)
        ]
    else:
        cells = target.rows.columns(rows, _READ_COLUMNS)
        names = sorted(cells, key=lambda name: f"{name} " not in group.name)[:_SHOWN_CELLS]
        bodies = [
            " · ".join(f"{escape(name)} <b>{escape(str(line[name]))}</b>" for name in names)
            for line in cells[names]
            .astype(object)
            .fillna("")
            .replace("", "blank")
            .to_dict("records")
        ]
    cards = []
    for row, body in zip(rows.tolist(), bodies, strict=True):
        code = group.evidence.classes[row]
        label = "" if code < 0 else "predicted " * (row >= len(task.labels)) + task.classes[code]
        about = [task.domain_names[task.domains[row]], task.ids[row].rpartition("/")[2], label]
        cards.append(f"<small>{escape(' · '.join(filter(None, about)))}</small><div>{body}</div>")
    return cards


def pairs_html(target: Target, explanation: Explanation, group: Group) -> str:
    """Some of its rows, from the most typical on, each beside the nearest row of the sources."""
    if not len(typical := explanation.typical_rows(group)):
        return ""
    rows = typical[:: max(1, len(typical) // (2 * _PAIRS))][:_PAIRS]
    sides = {"Its rows": rows, "The nearest source rows": explanation.nearest_sources(rows)}
    if not len(group.target_rows) or not target.task.sources:
        sides = {"Its rows": rows}
    columns = [_cards(target, group, own) for own in sides.values()]
    lines = [f"<tr><td>{'</td><td>'.join(own)}</td></tr>" for own in zip(*columns, strict=True)]
    return (
        f'<table class="pairs"><tr><th>{"</th><th>".join(sides)}</th></tr>{"".join(lines)}</table>'
    )
