"""A person's own last action, and taking it back."""

import time
from dataclasses import replace

from da_core.review.records import BLANK, CLEAR, RECHECK, SKIP, UNDO, Answer
from da_core.study.store.log import Line
from da_core.study.store.results import Results
from da_core.support.errors import InputError
from da_core.support.text import counted

Action = list[tuple[Line, Answer]]


def last_action(results: Results, by: str) -> Action:
    """Of those that stand, and bear on this target. Empty if there is none."""
    undone = set()
    for action_id, action in reversed(results.log.actions.items()):
        first = action[0][1]
        undone.add(first.undoes)
        is_here = any(own.domain == results.target_id or a.kind == RECHECK for own, a in action)
        if first.by == by and first.kind != UNDO and action_id not in undone and is_here:
            return action
    return []


def describe(action: Action) -> str:
    given = [(line, answer) for line, answer in action if answer.kind != BLANK]
    ids = [row_id for line, _ in given for row_id in line.ids]
    said = {label for _, answer in given for label in answer.labels}
    said |= {{SKIP: "skipped", CLEAR: "cleared"}[a.kind] for _, a in given if not a.labels}
    rows = f"id {ids[0]}" if len(ids) == 1 else counted(len(ids), "row")
    return f"{rows}: {said.pop()}" if len(said) == 1 else f"a sheet with answers for {rows}"


def undo(results: Results, by: str, action_id: str) -> None:
    with results.folder.locked():
        if not (action := last_action(results.latest(), by)):
            raise InputError("You have no answer to undo.")
        like = Answer(UNDO, (), by=by, time=time.time(), action=action_id)
        lines = []
        for line, answer in sorted(action, key=lambda pair: bool(pair[1].labels)):
            entry = replace(
                like, rows=answer.rows, in_review=answer.in_review, undoes=answer.action
            )
            lines.append(Line(line.domain, entry, line.ids))
        results.write(lines)
