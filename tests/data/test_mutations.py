"""A damaged file gives the right rows or a plain message, never fewer rows in silence."""

import numpy as np
import pandas as pd
import pytest
from scipy import io as matlab
from sklearn.datasets import dump_svmlight_file

from da_core import InputError, load_data

ROWS = 30
RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(ROWS, 3)).round(3), np.arange(ROWS) % 3
TABLE = pd.DataFrame(X, columns=list("abc")).assign(label=np.array(["cat", "dog", "owl"])[Y])
WITH_TEXT = TABLE.assign(text=[f"row {i}, which says so" for i in range(ROWS)])
ARFF = "@relation r\n" + "".join(f"@attribute {name} real\n" for name in "abc")

TEXTS = {
    "plain.csv": lambda p: TABLE.to_csv(p, index=False),
    "text.csv": lambda p: WITH_TEXT.to_csv(p, index=False),
    "semicolons.csv": lambda p: WITH_TEXT.to_csv(p, index=False, sep=";", decimal=","),
    "a.tsv": lambda p: WITH_TEXT.to_csv(p, index=False, sep="\t"),
    "a.txt": lambda p: TABLE.to_csv(p, index=False, sep=" "),
    "a.jsonl": lambda p: WITH_TEXT.to_json(p, orient="records", lines=True),
    "a.svm": lambda p: dump_svmlight_file(X, Y, str(p)),
    "a.arff": lambda p: p.write_text(
        f"{ARFF}@attribute label {{cat,dog,owl}}\n@data\n{TABLE.to_csv(index=False, header=False)}"
    ),
}
BINARY = {
    "a.parquet": TABLE.to_parquet,
    "a.feather": TABLE.to_feather,
    "a.xlsx": lambda p: TABLE.to_excel(p, index=False),
    "a.npz": lambda p: np.savez(p, X=X, y=Y),
    "a.mat": lambda p: matlab.savemat(p, {"X": X, "y": Y}),
    "a.csv.gz": lambda p: TABLE.to_csv(p, index=False),
    "a.csv.zip": lambda p: TABLE.to_csv(p, index=False),
}


def assert_whole_or_told(path, change):
    try:
        data = load_data(path)
    except InputError as error:
        assert path.name in str(error), change
        return
    is_told = any(
        f.is_warning or "skipped" in f.message for f in data.findings if path.name in f.message
    )
    assert sum(map(len, data.domains)) >= ROWS or is_told, change


@pytest.mark.parametrize("name", TEXTS)
def test_stray_characters_in_a_text_file(tmp_path, name):
    TEXTS[name](path := tmp_path / name)
    text, random = path.read_text(), np.random.default_rng(len(name))
    starts = [i + 1 for i, c in enumerate(text[:-1]) if c in ",;\t \n"]
    for _ in range(40):
        changed, mark = text, random.choice(list('""""\',;\t\n\\'))
        places = random.choice(
            starts if random.random() < 0.7 else len(text), random.integers(1, 3)
        )
        for place in sorted(places, reverse=True):
            changed = changed[:place] + mark + changed[place:]
        path.write_text(changed)
        assert_whole_or_told(path, (mark, places))


@pytest.mark.parametrize("name", BINARY)
def test_a_binary_file_that_is_cut_short(tmp_path, name):
    BINARY[name](path := tmp_path / name)
    content = path.read_bytes()
    for size in np.random.default_rng(0).integers(1, len(content), 15):
        path.write_bytes(content[:size])
        assert_whole_or_told(path, size)
