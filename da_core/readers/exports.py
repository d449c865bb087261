"""What each labelling tool's export holds. A tool is known by the fields that it writes itself.

Only a person's accepted answer is a label: never a suggestion, a skip or "not seen yet".
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from da_core.readers.lists import is_list
from da_core.readers.options import ReadOptions
from da_core.readers.prose import could_be_classes
from da_core.readers.table import as_text, cell_text, name_key
from da_core.support.errors import AmbiguityError
from da_core.support.text import listed

RIS_NOTES = "RIS notes"
_PERSON = re.compile(r"(annotator|rater|labell?er|coder|reviewer|reader|judge|worker) ?(\d+|[a-z])")
# In the order in which ASReview prefers them.
_DECISIONS = ["asreview label", "included", "label", "final included", "label included"]
_DECISIONS += ["included label", "included final", "included flag", "include"]
_STUDIO_FIELDS = r"annotator|annotation id|(created|updated) at|lead time|agreement"
_PRODIGY_FIELDS = (
    r"(input|task) hash|(view|session|annotator) id|timestamp|answer|accept|options|config|label"
    "|spans|tokens|meta|score|flagged"
)


class Answer(NamedTuple):
    """A person's, or with a score a model's, on one line of the export."""

    line: int
    who: str
    question: str
    label: str
    score: Any = None


@dataclass(frozen=True, eq=False)
class Export:
    """`content` has what is about the rows, line for line. Lines with one key are one row."""

    tool: str
    content: pd.DataFrame
    answers: Sequence[Answer]
    suggestions: Sequence[Answer] = ()
    keys: Sequence[Any] | None = None
    # Columns that are kept, but not learned from.
    remarks: Sequence[str] = field(default_factory=list)


def _named(frame: pd.DataFrame, pattern: str) -> list[str]:
    return [name for name in frame.columns if re.fullmatch(pattern, name_key(str(name)))]


def _cells(frame: pd.DataFrame, key: str) -> list[Any]:
    """Of the column with this `name_key`, which may be absent."""
    names = _named(frame, re.escape(name_key(key)))
    return frame[names[0]].tolist() if names else [None] * len(frame)


def _items(cell: Any) -> list[Any]:
    """A list, whether it is still one or was written into a CSV."""
    if isinstance(cell, str) and cell.startswith("["):
        return re.findall(r"""['"]([^'"]*)['"]""", cell)
    return list(cell) if is_list(cell) else []


def _fields(cell: Any) -> dict[str, Any]:
    return cell if isinstance(cell, dict) else {}


def _label(cell: Any) -> str:
    """Several choices are joined, as a set of codes."""
    if isinstance(cell, str) and re.match(r'\[?\{"', cell):
        with suppress(ValueError):
            cell = json.loads(cell)
    if isinstance(cell, dict):  # a Label Studio control's value, which may be no class
        paths = [" > ".join(path) for path in cell.get("taxonomy", ())]
        return _label(paths or cell.get("choices") or cell.get("rating"))
    return ";".join(sorted(filter(None, map(_label, cell)))) if is_list(cell) else cell_text(cell)


def _studio_answers(cells: Iterable[Any]) -> Iterator[Answer]:
    for line, cell in enumerate(cells):
        for given in map(_fields, _items(cell)):
            who = given.get("completed_by")
            who = cell_text(who.get("email") or who.get("id") if isinstance(who, dict) else who)
            for result in () if given.get("was_cancelled") else given.get("result", ()):
                label = _label(result.get("value"))
                yield Answer(line, who, result.get("from_name", ""), label, given.get("score"))


def _label_studio(frame: pd.DataFrame, options: ReadOptions) -> Export | None:
    if not all(isinstance(cell, dict) for cell in _cells(frame, "data")):
        return None
    content = pd.DataFrame(_cells(frame, "data"), dtype=object)
    if "id" not in content:
        content.insert(0, "id", _cells(frame, "id"))
    answers, suggestions = (
        _studio_answers(_cells(frame, n)) for n in ("annotations", "predictions")
    )
    return Export("Label Studio", content, [*answers], [*suggestions], _cells(frame, "id"))


def _label_studio_table(frame: pd.DataFrame, options: ReadOptions) -> Export:
    """The controls stand among the data's columns, under names that the project chose.

    They are blank without an annotation, and only they can differ between a task's lines.
    """
    content = frame.drop(columns=_named(frame, _STUDIO_FIELDS))
    is_open, tasks = as_text(_cells(frame, "annotation id")) == "", as_text(_cells(frame, "id"))
    labels = {name: as_text(map(_label, content[name])) for name in _named(content, "(?!id$).*")}
    firsts = np.unique(tasks, return_index=True)[1]
    possible = [
        name
        for name, cells in labels.items()
        if not any(cells[is_open]) and could_be_classes(cells[firsts])
    ]
    varying = [n for n in possible if len({*zip(tasks, labels[n], strict=True)}) > len({*tasks})]
    chosen = _named(content, re.escape(name_key(str(options.label))))
    controls = chosen or varying or possible
    people = as_text(_cells(frame, "annotator"))
    answers = [
        Answer(line, people[line], str(name), labels[name][line])
        for name in controls
        for line in np.flatnonzero(~is_open).tolist()
    ]
    # Where the structure shows them, the other questions' answers are no features.
    others = possible if is_open.any() else varying
    content = content.drop(columns=list({*controls, *others}))
    return Export("Label Studio", content, answers, keys=tasks.tolist())


def _prodigy(frame: pd.DataFrame, options: ReadOptions) -> Export:
    """Where one label is all that was asked about, to reject it is to say no."""
    labels, chosen = as_text(_cells(frame, "label")), list(map(_items, _cells(frame, "accept")))
    is_yes_or_no = len({*labels} - {""}) == 1 and not any(chosen)
    people = zip(*(as_text(_cells(frame, n)) for n in ("annotator id", "session id")), strict=True)
    answers = []
    for line, (answer, names) in enumerate(zip(_cells(frame, "answer"), people, strict=True)):
        who = names[0] or names[1]
        if answer == "accept":
            answers.append(Answer(line, who, "", _label(chosen[line] or labels[line])))
        elif answer == "reject" and is_yes_or_no and labels[line]:
            answers.append(Answer(line, who, "", f"not {labels[line]}"))
    wanted = {*map(name_key, map(str, (*options.keep, *options.text, *options.categorical)))}
    own = [name for name in _named(frame, _PRODIGY_FIELDS) if name_key(name) not in wanted]
    return Export("Prodigy", frame.drop(columns=own), answers, keys=_cells(frame, "input hash"))


def _argilla(frame: pd.DataFrame, options: ReadOptions) -> Export:
    answers, suggestions = [], []
    for question in (name.removesuffix(".responses") for name in _named(frame, r".+\.responses")):
        ends = ".responses", ".responses.users", ".responses.status"
        lines = zip(*(map(_items, _cells(frame, question + end)) for end in ends), strict=True)
        for line, (values, users, states) in enumerate(lines):
            answers += [
                Answer(line, "".join(users[place : place + 1]), question, _label(value))
                for place, value in enumerate(values)
                if states[place : place + 1] in ([], ["submitted"], [None])
            ]
    for name in _named(frame, r".+\.suggestion"):
        question, scores = name.removesuffix(".suggestion"), _cells(frame, f"{name}.score")
        for line, value in enumerate(frame[name]):
            suggestions.append(Answer(line, "", question, _label(value), scores[line]))
    own = _named(frame, r".+\.(responses|suggestion).*|status|server id")
    return Export("Argilla", frame.drop(columns=own), answers, suggestions)


def _nested_argilla(frame: pd.DataFrame, options: ReadOptions) -> Export:
    """As `to_json` writes it. It is read as the flat form that the other exports have."""
    rows = []
    for record in frame.to_dict("records"):
        parts = (_fields(record.get(name)) for name in ("fields", "metadata", "vectors"))
        row = {"id": record.get("id")} | {n: cell for part in parts for n, cell in part.items()}
        for question, given in _fields(record["responses"]).items():
            for end, key in (("", "value"), (".users", "user_id"), (".status", "status")):
                row[f"{question}.responses{end}"] = [own.get(key) for own in _items(given)]
        for question, given in _fields(record["suggestions"]).items():
            row[f"{question}.suggestion"] = _fields(given).get("value")
            row[f"{question}.suggestion.score"] = _fields(given).get("score")
        rows.append(row)
    return _argilla(pd.DataFrame(rows, dtype=object), options)


def _decisions_in(notes: str) -> Iterator[tuple[str, str]]:
    """Who decided what, as Rayyan and ASReview write it among a reference's notes."""
    for decisions in re.findall(r"RAYYAN-INCLUSION: *\{(.*?)\}", notes):
        yield from re.findall(r'"([^"]*)" *=> *"(Included|Excluded)"', decisions)
    for negation in re.findall(r"ASReview_(ir)?relevant", notes)[-1:]:
        yield "", "0" if negation else "1"


def _screening(frame: pd.DataFrame, options: ReadOptions) -> Export:
    """Only the title and the abstract are learned from. -1 marks a record that was not seen."""
    usual = {"primary title": "title", "notes abstract": "abstract", "key": "id"}
    absent = {old: new for old, new in usual.items() if not _named(frame, new)}
    frame = frame.rename(columns=lambda name: absent.get(name_key(str(name)), name))
    decided = [name for key in _DECISIONS for name in _named(frame, key)]
    columns = [as_text(frame[name]) for name in decided]
    notes = zip(*(as_text(_cells(frame, name)) for name in ("notes", RIS_NOTES)), strict=True)
    answers = []
    for line, own in enumerate(notes):
        given = [("", cells[line]) for cells in columns if cells[line] not in ("", "-1", "-1.0")]
        found = given[:1] or _decisions_in(" ".join(own))
        answers += [Answer(line, who, "", label) for who, label in found]
    # The notes and the time of a decision would show it to whoever checks it.
    telling = _named(frame, "(ris )?notes|asreview .*" if answers else "ris notes")
    content = frame.drop(columns=list({*decided, *telling}))
    remarks = _named(content, "(?!(title|abstract|id|domain)$).*")
    return Export("a literature search", content, answers, remarks=remarks)


def _people(frame: pd.DataFrame, options: ReadOptions) -> Export | None:
    """Columns such as rater1 and rater2, if they hold classes and no label sums them up."""
    kinds = defaultdict(list)
    for name in _named(frame, _PERSON.pattern):
        kinds[_PERSON.sub(r"\1", name_key(name))].append(name)
    labels = {n: as_text(map(_label, frame[n])) for n in max(kinds.values(), key=len)}
    are_alike = all(map(could_be_classes, labels.values())) and could_be_classes(
        np.concatenate(list(labels.values()))
    )
    if len(labels) < 2 or not are_alike or options.label or _named(frame, "label|class|target"):
        return None
    classes = {label for cells in labels.values() for label in cells} - {""}
    left_out = {*map(name_key, map(str, options.ignore))}
    for name in (n for n in frame if n not in labels and name_key(str(n)) not in left_out):
        if {*as_text(frame[name])} - {""} == classes and "" in as_text(frame[name]):
            raise AmbiguityError(
                f"Column '{name}' holds the same classes as {listed(labels)}.",
                f"If it is what they agreed on, use ⟦label={name}⟧. To go by their commonest "
                f"answer, use ⟦ignore={name}⟧.",
                "Which is the label?",
                {name: ("label", name), "Their commonest answer": ("ignore", [name])},
            )
    answers = [
        Answer(line, name_key(name), "", label)
        for name, cells in labels.items()
        for line, label in enumerate(cells)
    ]
    return Export("several people", frame.drop(columns=list(labels)), answers)


Reader = Callable[[pd.DataFrame, ReadOptions], Export | None]
_PAPER = "(primary )?title", "(notes )?abstract"
# For each reader, patterns that must each fit a column's `name_key`.
_SIGNS: list[tuple[Reader, Sequence[str]]] = [
    (_label_studio, ["annotations", "data"]),
    (_label_studio_table, ["id", "annotation id", "annotator|lead time"]),
    (_prodigy, ["input hash", "answer"]),
    (_argilla, [r".+\.(responses|suggestion)", "status|server id|.+\\.responses"]),
    (_nested_argilla, ["fields", "responses", "suggestions"]),
    (_screening, [*_PAPER, "|".join(name for name in _DECISIONS if name != "label")]),
    (_screening, ["title", "author names|ris notes"]),
    (_screening, ["key", "title", "notes", "abstract|authors"]),
    (_people, [_PERSON.pattern]),
]


def readers_for(names: Iterable[object]) -> list[Reader]:
    """Those whose tool may have written these columns."""
    keys = "\n".join(name_key(str(name)) for name in names)
    return [
        reader
        for reader, signs in _SIGNS
        if all(re.search(f"^(?:{sign})$", keys, re.M) for sign in signs)
    ]
