"""What the lines of some sheets say, and which of them are news. Nothing is written here."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from da_core.dataset.answers import AnswerReader, Sheet, read_sheets
from da_core.readers.table import as_text, name_key
from da_core.review.ledger import Ledger
from da_core.review.records import BLANK, LABEL, SKIP
from da_core.study.reviewing.placing import Place, place_rows
from da_core.study.store.results import Results
from da_core.support.errors import InputError, NewClassError
from da_core.support.findings import Finding, note, warning
from da_core.support.text import listed
from da_core.tables.labels import class_key

# The kind of a line that was handed in before, and so changes nothing.
TAKEN = "taken"
# What ShiftLab's own sheets may have beside the user's columns, in this release or an earlier one.
_SHEET_COLUMNS = "domain", "by", "answers", "prediction", "confidence", "likelier", "doubt"


class Response(NamedTuple):
    """One line of a sheet. `place` is None if its row cannot be told safely."""

    place: Place | None
    id: str
    kind: str
    label: str = ""
    # The label that its row has now.
    standing: str = ""
    # Whether its sheet asked about a row that had a label already.
    is_second_look: bool = False


@dataclass
class Reading:
    """`unknown` has the answers that were left out, as they are no class."""

    responses: list[Response] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    unknown: list[NewClassError] = field(default_factory=list)

    @property
    def changes(self) -> int:
        """How many labels it adds or changes."""
        return sum(each.kind == LABEL and each.label != each.standing for each in self.responses)

    @property
    def has_news(self) -> bool:
        """Whether any answer would be lost with the sheets."""
        labelled = (each for each in self.responses if each.kind == LABEL)
        return bool(self.unknown) or any(
            e.is_second_look or e.label != e.standing for e in labelled
        )


def _was_taken(label: str, ledger: Ledger, row: int, made_at: int | None) -> bool:
    """`made_at` is how many labels the row had been given when the sheet was made, if known."""
    if made_at is not None:
        since = ledger.labels_ever(row)[made_at:]
        return bool(since) and not ledger.are_undone(row, len(since)) and label in (*since, "")
    is_awaited = row in ledger.unconfirmed or not ledger.known(np.array(row))
    return not is_awaited and label in (mark.label for mark in ledger.marks.get(row, ()))


def _against_the_log(results: Results, response: Response, sheet: Sheet, line: int) -> Response:
    place = response.place
    if place is None or (found := results.ledger_row(place.domain, place.row)) is None:
        return response
    response = response._replace(standing=str(found[0].known(np.array(found[1]))))
    if sheet.table is None:  # a mapping is typed for the occasion, and always counts
        return response
    if _was_taken(response.label, *found, sheet.rounds[line]):
        return response._replace(kind=TAKEN)
    return response._replace(is_second_look=bool(sheet.rounds[line]))


def check_answers_are_in_place(results: Results, sheet: Sheet) -> None:
    """People type into a column of their own, too. Such lines must not pass for blank ones."""
    if sheet.keys is None or sheet.table is None:
        return
    dataset, classes = results.dataset, {*map(class_key, results.task.classes)}
    own = [*dataset.table(results.target, np.zeros(0, int)), *(n for n, _ in dataset.schema.roles)]
    known = {*map(name_key, [*own, *(f"{name} (yours)" for name in own)]), *_SHEET_COLUMNS}
    for name in (
        name for name in sheet.table.names if name_key(name) in sheet.cells.keys() - known
    ):
        if classes & {*map(class_key, as_text(sheet.cells[name_key(name)])[sheet.answers == ""])}:
            raise InputError(
                f"{sheet.origin}: column '{name}' has answers where 'label' is blank. Move them "
                "into 'label', or delete that column."
            )


def _responses(
    results: Results, sheet: Sheet, reader: AnswerReader, in_review: bool, reading: Reading
) -> dict[object, Response]:
    found: dict[object, Response] = {}
    for line, place in enumerate(place_rows(results, sheet, in_review)):
        response = Response(place, row_id := sheet.ids[line], BLANK)
        if sheet.answers[line]:
            try:
                label = reader.meaning(sheet.origin, sheet.answers[line])
            except NewClassError as error:
                text = f"{error.text} The line of id '{row_id}' is left out until then."
                reading.unknown.append(error)
                reading.findings.append(warning("new-class", text))
                continue
            response = Response(place, row_id, SKIP if label is None else LABEL, label or "")
        response = _against_the_log(results, response, sheet, line)
        before = found.get(place or row_id, response)
        if before.label and response.label and before.label != response.label:
            raise InputError(f"{sheet.place(line)}: the id '{row_id}' has two labels. Keep one.")
        found[place or row_id] = before if before.label else response
    taken = (each for each in found.values() if each.kind == TAKEN and each.label)
    if changed := [each.id for each in taken if each.label != each.standing]:
        text = (
            f"{sheet.origin}: the label of id {listed(changed)} was taken before, and has been "
            "changed since. The change stays. To take it back, ⟦set_label⟧."
        )
        reading.findings.append(note("answers", text))
    return found


def read_answers(
    results: Results, data: Any, new_classes: Sequence[str], in_review: bool
) -> Reading:
    """From a mapping, a table or a file, or a list of them. Only `new_classes` are added."""
    classes = [*results.task.classes, *results.dataset.classes]
    reader, reading = AnswerReader(classes, results.dataset.schema, new_classes), Reading()
    found: dict[object, Response] = {}
    for sheet in read_sheets(data):
        check_answers_are_in_place(results, sheet)
        own = _responses(results, sheet, reader, in_review, reading)
        found |= {key: each for key, each in own.items() if each.kind == LABEL or key not in found}
    if reading.unknown and not any(each.label for each in found.values()):
        raise reading.unknown[0]
    return Reading(list(found.values()), [*reading.findings, *reader.findings], reading.unknown)
