"""Naming an option the way its reader meets it: a control, a flag or an argument.

Messages mark an option as ⟦name⟧ or ⟦name=value⟧. The mark is resolved when the message is shown,
so one that a study stored reads right in every front end.
"""

import re
import shlex
from contextvars import ContextVar
from typing import Literal

FrontEnd = Literal["python", "shell", "page", "upload"]

front_end: ContextVar[FrontEnd] = ContextVar("front end", default="python")

# Each option's control on the pages.
CONTROLS = {
    "label": "Label column",
    "domain": "Domain column",
    "id": "Id column",
    "draft": "Draft columns",
    "codes": "Sign between codes",
    "ignore": "Columns to ignore",
    "categorical": "Category columns",
    "date_order": "Order of dates",
    "map_labels": "Merge or rename classes",
    "classes": "Class names",
    "split_by": "Split by",
    "random_labels": "The labelled rows were picked at random",
    "goal": "Another goal",
    "find": "The class to find",
    "margin": "The margin",
    "ask_twice": "Share to ask twice",
    "budget": "The most labels",
    "cost": "Cost of a miss",
    "recall": "Wanted recall",
    "threshold": "Threshold",
    "positive": "Class to find",
    "group": "Group column",
    "keep": "Columns to keep",
    "text": "Text columns",
    "image": "Picture column",
    "encoder": "Encoders",
    "missing": "Missing-value markers",
    "no_label": "Labels that mean no label",
    "merge": "Domains to merge",
    "leave_out": "Files or sheets to leave out",
    "shared_columns": "Use only the columns that all files have",
    "header": "Header row",
    "delimiter": "Delimiter",
    "decimal": "Decimal mark",
    "encoding": "Encoding",
    "target": "Target",
    "sources": "Sources",
    "labels_per_class": "Labels kept per class",
    "seed": "Seed",
    "folds": "Folds",
    "new_classes": "New class",
    "jobs": "Jobs",
    "scheduler": "SHIFTLAB_SCHEDULER",
    "draws": "Draws",
    "suite": "Suite",
}
# Those that the Data page has only while files are being uploaded.
_AT_UPLOAD = {
    *("label", "domain", "id", "codes", "classes", "split_by", "image", "no_label", "merge"),
    *("leave_out", "shared_columns", "header", "delimiter", "decimal", "encoding"),
}
# What is no plain option: in Python, in the shell, on a page.
_ACTIONS = {
    "retrain": ("call retrain()", "run shiftlab retrain", "press Retrain"),
    "download": ("pass download=True", "add --download", "press Download"),
    "use_cpu": (
        "set SHIFTLAB_DEVICE=cpu in the environment",
        "add --device cpu",
        "start the dashboard with shiftlab --device cpu",
    ),
    "say_random": (
        "pass random_labels=True",
        "add --random-labels",
        "tick “The labelled rows were picked at random” on Data",
    ),
    "set_label": (
        "pass add_labels a mapping of the id to its label",
        "run shiftlab labels --set ID=LABEL",
        "see Review → Answered",
    ),
    "keep_labels": (
        "pass no_label=['']",
        "pass --no-label ''",
        "tick “Every label is a real class”",
    ),
    "saw_labels": (
        "pass saw_labels=True or saw_labels=False",
        "add --saw-labels or --saw-no-labels",
        "answer the question above the button",
    ),
    "add_labels": (
        "pass them to add_labels",
        "give them to shiftlab labels --add",
        "press “The ids are right” there",
    ),
    "give_labels": (
        "pass them to add_labels for that target",
        "give them to shiftlab labels --add",
        "upload them under Review → Sheet",
    ),
    "list_skipped": (
        "pass the step's skipped to Study.labels.sheet",
        "write them with --out-skipped FILE",
        "see Review → Answered → Skipped",
    ),
    "list_labels": ("Study.labels.table()", "shiftlab labels", "Review → Answered"),
}
_MARK = re.compile(rf"⟦({'|'.join([*CONTROLS, *_ACTIONS])})(?:=([^⟧]*))?⟧")


def _quoted(value: str) -> str:
    """A value that has its quotes already stays as it is."""
    return value if value.startswith(("'", '"')) else shlex.quote(value)


def _name(mark: re.Match[str]) -> str:
    (name, value), reader = mark.groups(), front_end.get()
    if name in _ACTIONS:
        return _ACTIONS[name][{"python": 0, "shell": 1}.get(reader, 2)]
    if reader == "shell":
        return f"--{name.replace('_', '-')}" + ("" if value is None else f" {_quoted(value)}")
    if reader != "python":
        when = ", when you upload the files" * (reader == "page" and name in _AT_UPLOAD)
        return f"“{CONTROLS[name]}”" + ("" if value is None else f" set to '{value}'") + when
    return f"{name}=" + ("" if value is None else repr(value))


def worded(message: str) -> str:
    return _MARK.sub(_name, message)
