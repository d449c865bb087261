"""Any table that a program writes by its format's standard is read back cell for cell.

SHIFTLAB_LONG=1 tries many more.
"""

import csv
import io
import os
import re

import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st

from da_core import Study
from da_core.readers.dispatch import read_tables
from da_core.readers.options import ReadOptions
from da_core.readers.table import as_text, name_key
from da_core.writers.tables import inert, table_bytes, write_table

PIECES = ["\n", "\r\n", "\n\n", '"', '""', "'", '\\"', "\\", ",", ", ", ";", "\t", "|", " ", "#"]
PIECES += ["What could we do better?", "Hi team, it broke.", "猫が好き", "ёж", "مرحبا", "🙂", "=A1"]
LETTERS = st.characters(exclude_categories=["Cs", "Cc", "Cn"], exclude_characters="\ufeff")
ANY = st.lists(st.sampled_from(PIECES) | st.text(LETTERS, max_size=4), max_size=6).map("".join)
# With a word, so that it is no number, no missing value and no empty name.
TEXT = st.tuples(ANY, st.sampled_from(["word", "слово", "Wort"]), ANY).map("".join)
EXAMPLES = 1_500 if os.environ.get("SHIFTLAB_LONG") else 20
seeded = settings(
    derandomize=True,
    max_examples=EXAMPLES,
    deadline=None,
    database=None,
    phases=[Phase.generate],  # shrinking a failure takes minutes
    suppress_health_check=list(HealthCheck),
)


def plain(text):
    """Line ends are made alike, and the space around a cell is dropped."""
    return re.sub("\r\n?", "\n", text).strip()


@st.composite
def tables(draw):
    names = draw(st.lists(TEXT, min_size=2, max_size=4, unique_by=lambda n: name_key(plain(n))))
    count = draw(st.integers(3, 7))
    columns = [draw(st.lists(TEXT | st.just(""), min_size=count, max_size=count)) for _ in names]
    # A header among words alone can only be told by its look, so one column has numbers.
    columns[draw(st.integers(0, len(names) - 1))] = [str(10 + row) for row in range(count)]
    assume(not any(plain(n) in map(plain, own) for n, own in zip(names, columns, strict=True)))
    return pd.DataFrame(dict(zip(names, columns, strict=True)), dtype=object)


def by_pandas(encoding="utf-8", **options):
    return lambda table: table.to_csv(index=False, **options).encode(encoding)


def by_csv(dialect):
    def write(table):
        csv.writer(stream := io.StringIO(), dialect).writerows([table.columns, *table.to_numpy()])
        return stream.getvalue().encode()

    return write


WRITERS = {
    "pandas.csv": by_pandas(),
    "semicolons.csv": by_pandas("utf-8-sig", sep=";", lineterminator="\r\n"),
    "bars.txt": by_pandas(sep="|"),
    "tabs.tsv": by_pandas(sep="\t"),
    "unicode.txt": by_pandas("utf-16", sep="\t", lineterminator="\r\n"),
    "excel.csv": by_csv("excel"),
    "unix.csv": by_csv("unix"),
    "excel-tab.txt": by_csv("excel-tab"),
    "a.xlsx": lambda table: table_bytes(table, "xlsx"),
    "a.parquet": lambda table: table.to_parquet(),
    "a.jsonl": lambda table: table.to_json(orient="records", lines=True).encode(),
}


def read_back(name, content):
    (upload := io.BytesIO(content)).name = name
    (table,) = read_tables([upload], ReadOptions(), [])
    return [
        [plain(n), *map(plain, as_text(c))] for n, c in zip(table.names, table.columns, strict=True)
    ]


def is_a_table_twice(name, content):
    """Every row may hold as many semicolons as the next, and as many commas.

    Or every line as many tabs, which makes it a table without any quoting too.
    """
    text = content.decode("utf-16" if name == "unicode.txt" else "utf-8-sig")
    rows = [csv.reader(io.StringIO(text, newline=""), delimiter=own) for own in ",;|\t"]
    widths = [{len(row) for row in own if row} for own in rows]
    tabs = {line.count("\t") for line in text.split("\n") if line.strip()}
    is_unquoted_too = "\t" in text and len(tabs) == 1 and bool(re.search('"[^"]*\t[^"]*"', text))
    return sum(len(own) == 1 and own != {1} for own in widths) > 1 or is_unquoted_too


@pytest.mark.parametrize("name", WRITERS)
@seeded
@given(table=tables())
def test_any_table_is_read_back(name, table):
    content = WRITERS[name](table)
    assume(name.startswith("a.") or not is_a_table_twice(name, content))
    assert read_back(name, content) == [[plain(n), *map(plain, table[n])] for n in table]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@settings(seeded, max_examples=max(3, EXAMPLES // 30))
@given(name=TEXT, texts=st.lists(TEXT, min_size=8, max_size=8, unique_by=plain))
def test_every_sheet_is_read_back(tmp_path, suffix, name, texts):
    table = pd.DataFrame({name: texts, "x": range(8), "label": [*"abab", *[""] * 4]}, dtype=object)
    study = Study().load({"t": table})
    study.train_method("pooled", encoder="ngrams") if study.dataset.schema.texts else study.train()
    sheet = study.labels.sheet(["5", "6", "7"])
    for written in (sheet, study.predictions(), study.finished()):
        write_table(written, path := tmp_path / f"sheet.{suffix}")
        found = {own[0]: own[1:] for own in read_back(path.name, path.read_bytes())}
        as_written = (lambda text: plain(inert(text))) if suffix == "csv" else plain
        assert list(found) == list(map(as_written, written))
        for column in written.select_dtypes(exclude="number"):
            assert found[as_written(column)] == list(map(as_written, as_text(written[column])))
    write_table(sheet.assign(label=[*"bab"]), path)
    assert study.add_labels(path).added_labels == {"5": "b", "6": "a", "7": "b"}
