"""Other tools' exports. Each says how to know it, what is about the rows, and who answered what.

Only a person's accepted answer is a label: never a suggestion, a rejection or "not seen yet".
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from da_core.readers.names import ROLE_NAMES
from da_core.readers.options import NO_COLUMN, ReadOptions
from da_core.readers.table import cell_text, name_key
from da_core.support.errors import InputError
from da_core.support.findings import Finding, note, warning
from da_core.support.text import counted, listed

# A row by its columns' `name_key`. A vote is who answered, the question, and the label.
Row = dict[str, Any]
Vote = tuple[str, str, str]

_PERSON = r"(annotator|rater|labell?er|coder|reviewer|reader|judge|worker) ?(\d+|[a-z])"
_DECISION = r"(label |final )?included|asreview label"
_LABEL_STUDIO_CHOICES = "choice|choices|label|sentiment|topic|category"


@dataclass(frozen=True)
class Tool:
    """Patterns are matched against whole column names, as `name_key` spells them."""

    name: str
    # Each of these must fit a column.
    signs: Sequence[str]
    votes: Callable[[Row], Iterable[Vote]]
    # The tool's own columns, which are dropped; and those that are kept but not learned from.
    own: str
    remarks: str = "(?!)"
    # Lines with the same value here are one row.
    key: str = "id"
    # The column whose fields are the row's content, if that is nested.
    content: str = ""


def _items(cell: Any) -> list[Any]:
    """A list, whether it is still one or was written into a CSV."""
    if isinstance(cell, str) and cell.startswith("["):
        return re.findall(r"""['"]([^'"]*)['"]""", cell)
    return list(cell) if isinstance(cell, list | tuple | np.ndarray) else []


def _label(cell: Any) -> str:
    """Several choices are joined, so that they are warned of as several labels."""
    is_list = isinstance(cell, list | tuple | np.ndarray)
    return ";".join(sorted(map(cell_text, cell))) if is_list else cell_text(cell)


def _label_studio(row: Row) -> Iterable[Vote]:
    for annotation in _items(row["annotations"]):
        who = annotation.get("completed_by")
        who = who.get("email") or who.get("id") if isinstance(who, dict) else who
        for result in () if annotation.get("was_cancelled") else annotation.get("result", ()):
            if result.get("type") == "choices":
                yield cell_text(who), result["from_name"], _label(result["value"]["choices"])


def _label_studio_table(row: Row) -> Iterable[Vote]:
    for name in filter(re.compile(_LABEL_STUDIO_CHOICES).fullmatch, row):
        cell = row[name]
        if isinstance(cell, str) and cell.startswith('{"choices"'):
            cell = json.loads(cell)
        chosen = cell["choices"] if isinstance(cell, dict) else cell
        yield cell_text(row.get("annotator")), name, _label(chosen)


def _prodigy(row: Row) -> Iterable[Vote]:
    if row["answer"] == "accept":
        who = cell_text(row.get("annotator id")) or cell_text(row.get("session id"))
        yield who, "", _label(_items(row.get("accept")) or row.get("label"))


def _argilla(row: Row) -> Iterable[Vote]:
    for name in (name for name in row if name.endswith(".responses")):
        answers, users, states = (_items(row.get(name + end)) for end in ("", ".users", ".status"))
        for place, answer in enumerate(answers):
            if states[place : place + 1] in ([], ["submitted"], [None]):
                yield (
                    "".join(users[place : place + 1]),
                    name.removesuffix(".responses"),
                    _label(answer),
                )


def _rayyan(row: Row) -> Iterable[Vote]:
    for decisions in re.findall(r"RAYYAN-INCLUSION: *\{(.*?)\}", cell_text(row["notes"])):
        for who, decision in re.findall(r'"([^"]*)" *=> *"(Included|Excluded)"', decisions):
            yield who, "", decision


def _screening(row: Row) -> Iterable[Vote]:
    """ASReview writes -1 or nothing for a record that has not been seen."""
    decisions = [cell_text(row[name]) for name in row if re.fullmatch(_DECISION, name)]
    return [("", "", own) for own in decisions[-1:] if own != "-1"]


def _people(row: Row) -> Iterable[Vote]:
    return [(name, "", _label(row[name])) for name in row if re.fullmatch(_PERSON, name)]


_NOT_THE_PAPER = "(?!(title|abstract|id|label|domain)$).*"
TOOLS = (
    Tool("Label Studio", ["annotations", "data"], _label_studio, "(?!id$).*", content="data"),
    Tool(
        "Label Studio",
        ["id", "annotation id", _LABEL_STUDIO_CHOICES],
        _label_studio_table,
        f"{_LABEL_STUDIO_CHOICES}|annotator|annotation id|(created|updated) at|lead time",
    ),
    Tool("Label Studio", ["id", "choice", "image|text"], _label_studio_table, "choice"),
    Tool(
        "Prodigy",
        ["input hash", "answer"],
        _prodigy,
        "(input|task) hash|(view|session|annotator) id|timestamp|answer|accept|options|config|label"
        "|spans|tokens|meta|score|flagged",
        key="input hash",
    ),
    Tool("Argilla", [r".+\.responses"], _argilla, r".+\.(responses|suggestion).*|status|server id"),
    Tool("Rayyan", ["key", "title", "notes"], _rayyan, "(?!)", "(?!(title|abstract|key)$).*"),
    Tool("ASReview", ["title", "abstract", _DECISION], _screening, _DECISION, _NOT_THE_PAPER),
    Tool("Embase", ["title", "author names"], lambda _: (), "(?!)", _NOT_THE_PAPER),
    Tool("several people", [_PERSON], _people, _PERSON),
)


def tool_of(names: Iterable[object], options: ReadOptions) -> Tool | None:
    """The tool that wrote these columns. A plain label column, found or named, settles it too."""
    keys = [name_key(str(name)) for name in names]
    for tool in TOOLS:
        if all(any(re.fullmatch(sign, key) for key in keys) for sign in tool.signs):
            labels = (
                ROLE_NAMES["label"] if options.label is None else [name_key(str(options.label))]
            )
            is_plain = any(key in labels and not re.fullmatch(tool.own, key) for key in keys)
            is_one_person = (
                tool.votes is _people and sum(bool(re.fullmatch(_PERSON, k)) for k in keys) < 2
            )
            is_chosen = options.label is not None and tool.votes in (_people, _screening)
            return None if is_plain or is_one_person or is_chosen else tool
    return None


def settled(votes: Sequence[Sequence[tuple[str, str]]]) -> tuple[list[str], list[Finding]]:
    """Each row's commonest answer, or the last of a tie; and a warning of any ties."""
    ranked = [Counter(label for _, label in reversed(own)).most_common(2) for own in votes]
    ties = sum(len(own) > 1 and own[0][1] == own[1][1] for own in ranked)
    text = f"the people are evenly split on {counted(ties, 'row')}, where the last answer is used."
    return [own[0][0] if own else "" for own in ranked], [warning("tied-votes", text)] * bool(ties)


def _question(origin: str, votes: Iterable[list[Vote]], options: ReadOptions) -> str | None:
    asked = list(dict.fromkeys(question for own in votes for _, question, _ in own))
    named = [own for own in asked if name_key(own) == name_key(str(options.label))]
    if len(asked) > 1 and not named:
        raise InputError(
            f"{origin} answers several questions: {listed(asked)}. Name the one whose answers are "
            "the classes (⟦label⟧)."
        )
    return next(iter(named or asked), None)


@dataclass(frozen=True, eq=False)
class Export:
    """`frame` has a row for each of the original's `rows`, and `votes` its answers as JSON."""

    frame: pd.DataFrame
    rows: np.ndarray
    votes: np.ndarray
    remarks: list[str]
    notes: list[Finding]


def read_export(origin: str, frame: pd.DataFrame, tool: Tool, options: ReadOptions) -> Export:
    """The tool's table as a plain one, with one line a row and a column of labels."""
    names = {name_key(str(name)): name for name in frame.columns}
    rows = [
        dict(zip(names, cells, strict=True)) for cells in frame[[*names.values()]].to_numpy(object)
    ]
    votes: dict[str, list[Vote]] = {}
    firsts: dict[str, int] = {}
    for place, row in enumerate(rows):
        firsts.setdefault(key := cell_text(row.get(tool.key)) or f" {place}", place)
        votes.setdefault(key, []).extend(vote for vote in tool.votes(row) if vote[2])
    question, kept = _question(origin, votes.values(), options), np.array([*firsts.values()])
    answers = [[(who, label) for who, q, label in own if q == question] for own in votes.values()]
    wanted = {name_key(str(name)) for name in (*options.keep, *options.text, *options.categorical)}
    own = [name for key, name in names.items() if re.fullmatch(tool.own, key) and key not in wanted]
    plain = frame.iloc[kept].drop(columns=own).reset_index(drop=True)
    if tool.content:
        content = pd.DataFrame([rows[place][tool.content] for place in kept], dtype=object)
        plain = plain.join(content.drop(columns=["id", "label"], errors="ignore"))
    remarks = [n for k, n in names.items() if re.fullmatch(tool.remarks, k) and k not in wanted]
    plain = plain.rename(columns={"key": "id"} if tool.votes is _rayyan else {})
    labels, notes = settled(answers)
    if (count := sum(map(bool, labels))) and options.label != NO_COLUMN:
        plain[str(options.label or "label")] = pd.Series(labels, dtype=object)
    text = f"it is read as an export from {tool.name}"
    text += f", with an accepted answer for {counted(count, 'row')}." if count else "."
    packed = np.array([json.dumps(own) if own else "" for own in answers], object)
    return Export(plain, kept, packed, list(map(str, remarks)), [note("reading", text), *notes])
