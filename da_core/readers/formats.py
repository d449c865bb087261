"""Which reader takes a file, and how to convert the formats that none takes."""

import re
from collections.abc import Callable

from da_core.readers.arrow import read_arrow, read_parquet
from da_core.readers.decoding import head_of
from da_core.readers.excel import read_excel
from da_core.readers.json_lines import read_json
from da_core.readers.matlab import read_matlab
from da_core.readers.numpy_files import read_npy, read_npz
from da_core.readers.options import ReadOptions
from da_core.readers.references import read_embase, read_pubmed, read_ris
from da_core.readers.statistics import read_statistics
from da_core.readers.svmlight import is_svmlight, read_svmlight
from da_core.readers.table import InputFile, Table
from da_core.readers.text import read_text
from da_core.readers.weka import read_arff
from da_core.support.errors import InputError

Reader = Callable[[InputFile, ReadOptions], list[Table]]

# For each reader, the endings of its files' names and the bytes that they begin with.
_READERS: dict[Reader, tuple[str, tuple[bytes, ...]]] = {
    read_parquet: (".parquet .pq", (b"PAR1\x15",)),
    read_arrow: (".arrow .arrows .feather .ipc", (b"ARROW1",)),
    read_excel: (".xlsx .xlsm .xlsb .xls .ods", ()),
    read_matlab: (".mat", (b"MATLAB 5.0 MAT", b"MATLAB 7.3 MAT")),
    read_npy: (".npy", (b"\x93NUMPY",)),
    read_npz: (".npz", ()),
    read_json: (".jsonl .ndjson .json", ()),
    read_arff: (".arff", ()),
    read_statistics: (".dta .sav .zsav", (b"<stata_dta>", b"$FL2", b"$FL3")),
    read_ris: (".ris", ()),
    read_pubmed: (".nbib", ()),
}
_PANDAS = "Convert it with pandas.{}(...).to_parquet(...)."
_REFUSED: dict[str, tuple[str, tuple[bytes, ...]]] = {
    "a pickle, which could run code when opened. Save the data as Parquet, .npz or CSV.": (
        ".pkl .pickle .joblib .pt .pth",
        (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"),
    ),
    "an AnnData file. Convert it with adata.to_df().join(adata.obs).to_parquet(...).": (
        ".h5ad",
        (),
    ),
    "an HDF5 file. Save its arrays with numpy.savez(..., X=features, y=labels).": (
        ".h5 .hdf5 .hdf .loom .nc",
        (b"\x89HDF",),
    ),
    "an R data file. Load it in R, and save the table with write.csv(...).": (
        ".rda .rdata .rds",
        (b"RDX2\n", b"RDX3\n"),
    ),
    "a portable SPSS file. Save it as .sav in SPSS.": (".por", ()),
    f"a SAS file. {_PANDAS.format('read_sas')}": (".sas7bdat .xpt", ()),
    f"an ORC file. {_PANDAS.format('read_orc')}": (".orc", ()),
    f"an XML file. {_PANDAS.format('read_xml')}": (".xml", (b"<?xml",)),
    "a Matrix Market file. Convert it with scipy.sparse.save_npz(..., scipy.io.mmread(...)).": (
        ".mtx",
        (b"%%MatrixMarket",),
    ),
    "a database. Export the table as CSV or Parquet.": (
        ".sqlite .sqlite3 .db .duckdb .mdb .accdb",
        (b"SQLite format 3",),
    ),
    "a PDF. Copy its table into a spreadsheet, and save that as CSV or .xlsx.": (
        ".pdf",
        (b"%PDF-",),
    ),
    "a document. Copy its table into a spreadsheet, and save that as CSV or .xlsx.": (
        ".doc .docx .odt .rtf .numbers",
        (),
    ),
    "a kind of archive that is not opened. Unpack it, or pack it as .zip.": (
        ".tar .tgz .7z .rar .bz2 .xz .zst",
        (b"7z\xbc\xaf", b"Rar!\x1a", b"\xfd7zXZ"),
    ),
}


def _has_reader(file: InputFile) -> bool:
    return any(file.suffix in endings.split() for endings, _ in _READERS.values())


def is_named_as_table(file: InputFile) -> bool:
    return _has_reader(file) or file.suffix in (".csv", ".tsv", ".tab", ".data", ".svm", ".libsvm")


def check_format(file: InputFile) -> None:
    head = file.head(16)
    if _has_reader(file):
        return
    by_name = [what for what, (endings, _) in _REFUSED.items() if file.suffix in endings.split()]
    by_content = [what for what, (_, marks) in _REFUSED.items() if head.startswith(marks)]
    if found := by_name or by_content:
        raise InputError(f"{file.origin} is {found[0]}")


def reader_of(file: InputFile) -> Reader:
    head = file.head(16)
    by_name = [r for r, (endings, _) in _READERS.items() if file.suffix in endings.split()]
    if found := by_name or [r for r, (_, marks) in _READERS.items() if head.startswith(marks)]:
        return found[0]
    if file.suffix in (".html", ".htm"):
        raise InputError(
            f"{file.origin} is a web page. Copy its table into a spreadsheet, and save that as CSV "
            "or .xlsx. If each page is one row, give a folder of them."
        )
    if "\0" in (text := head_of(file, 2**16)):
        raise InputError(
            f"{file.origin} is not in a format that ShiftLab reads, or is text with a NUL byte. "
            "Save it as CSV, Excel or Parquet."
        )
    if text.startswith('{"'):
        return read_json
    if all(re.search(f'^"?{name}"?,', text, re.M) for name in ("TITLE", "AUTHOR NAMES")):
        return read_embase
    # Literature searches are often saved as .txt, and may start with a few lines about the search.
    if not is_named_as_table(file) and (tag := re.search("^(TY  |PMID)- ", text, re.M)):
        return read_pubmed if tag[1] == "PMID" else read_ris
    return read_svmlight if is_svmlight(text) else read_text
