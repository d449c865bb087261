"""What literature searches export: RIS, PubMed's own format, and Embase's with a field a line."""

import csv
import io
import re
from typing import Any

import pandas as pd
import rispy

from da_core.readers.decoding import text_of
from da_core.readers.exports import RIS_NOTES
from da_core.readers.frames import table_from_frame
from da_core.readers.options import ReadOptions
from da_core.readers.table import InputFile, Table
from da_core.support.errors import InputError

_PUBMED_FIELD = re.compile(r"^([A-Z]{2,4}) *- (.*(?:\n {6}.*)*)", re.M)
_PUBMED_TAGS = {"id": "PMID", "title": "TI", "abstract": "AB", "authors": "FAU", "year": "DP"}
_EMBASE_FIELDS = {"PUI": "id", "TITLE": "title", "ABSTRACT": "abstract", "AUTHOR NAMES": "authors"}


def _table(file: InputFile, records: list[dict[str, Any]], options: ReadOptions) -> list[Table]:
    frame = pd.DataFrame(records, dtype=object)
    if not records or not frame.title.any():
        raise InputError(f"{file.origin} holds no record with a title. Export it again.")
    # The title and the abstract stay, as another file may have those that this one lacks.
    filled = [n for n in frame if n in ("title", "abstract") or frame[n].astype(bool).any()]
    if "id" in filled and not (frame.id.astype(bool).all() and frame.id.is_unique):
        filled.remove("id")
    table = table_from_frame(file.origin, file.name.stem, frame[filled], options)
    table.hints |= {
        name: "unusable" for name in ("authors", "year", "doi") if name not in options.keep
    }
    return [table]


def read_ris(file: InputFile, options: ReadOptions) -> list[Table]:
    text = text_of(file, options.encoding)
    entries = rispy.loads(text)
    if len(entries) < len(re.findall(r"^TY  - ", text, re.M)):
        raise InputError(f"{file.origin} is cut short: a record has no ER line. Export it again.")
    records = [
        {
            "id": entry.get("id", ""),
            "title": entry.get("title") or entry.get("primary_title", ""),
            "abstract": entry.get("abstract") or entry.get("notes_abstract", ""),
            "authors": "; ".join(entry.get("authors") or entry.get("first_authors", ())),
            "year": entry.get("year") or entry.get("publication_year", ""),
            "doi": entry.get("doi", ""),
            RIS_NOTES: " ".join(entry.get("notes", ())),
        }
        for entry in entries
    ]
    return _table(file, records, options)


def read_pubmed(file: InputFile, options: ReadOptions) -> list[Table]:
    """Each field is a tag, a dash and its text, which goes on in indented lines."""
    records = []
    for record in re.split(r"^(?=PMID- )", text_of(file, options.encoding), flags=re.M)[1:]:
        fields = [(tag, " ".join(text.split())) for tag, text in _PUBMED_FIELD.findall(record)]
        records.append(
            {
                n: "; ".join(text for own, text in fields if own == tag)
                for n, tag in _PUBMED_TAGS.items()
            }
        )
    return _table(file, records, options)


def read_embase(file: InputFile, options: ReadOptions) -> list[Table]:
    """Each line is a field's name and its values, and the title starts a record."""
    records = list[dict[str, str]]()
    for name, *values in filter(None, csv.reader(io.StringIO(text_of(file, options.encoding)))):
        records += [dict.fromkeys(_EMBASE_FIELDS.values(), "")] * (name == "TITLE")
        if records and name in _EMBASE_FIELDS:
            records[-1][_EMBASE_FIELDS[name]] = "; ".join(filter(None, values))
    return _table(file, records, options)
