"""No output takes the place of an input, or of answers that the study lacks."""

from contextlib import suppress
from pathlib import Path

from da_core.dataset.answers import read_sheets
from da_core.readers.names import KEY_COLUMN
from da_core.study.reviewing.reading import check_answers_are_in_place, read_answers
from da_core.study.store import datasets, migration
from da_core.study.store.folder import StudyFolder
from da_core.study.store.results import Results, open_results
from da_core.support.errors import InputError, ShiftLabError, StudyError
from da_core.support.storage import path_keys

_OWN_SUFFIXES = ".json", ".jsonl", ".npz"
# A sheet's key column shows in its first bytes, unless the file is packed.
_HEAD_BYTES, _MOST_PACKED_BYTES = 2**20, 2**24


def _is_input(folder: StudyFolder, path: Path) -> bool:
    records = list(datasets.records(folder, folder.manifest()))
    known = {key for record in records for key in record.about.get("inputs", ())}
    # A study of an earlier release knows its files only as they were typed.
    typed = [
        name for record in records for name in (record.about["read_with"] or {}).get("data", ())
    ]
    is_own = path.resolve().is_relative_to(folder.path) and path.suffix in _OWN_SUFFIXES
    return is_own or path_keys([path])[0] in {*known, *path_keys(typed)}


def _may_be_sheet(path: Path) -> bool:
    if path.suffix.lower() in (".xlsx", ".parquet"):
        return path.stat().st_size < _MOST_PACKED_BYTES
    with path.open("rb") as stream:
        return KEY_COLUMN.encode() in stream.read(_HEAD_BYTES).replace(b"\0", b"")


def _check_sheet(results: Results | None, path: Path, is_sheet: bool) -> None:
    """Without `results`, there is no study yet, and no answer has been taken."""
    sheet = None
    with suppress(InputError, OSError):  # what cannot be read as a sheet is none
        sheet = read_sheets(path)[0] if is_sheet or _may_be_sheet(path) else None
    if sheet is None or (sheet.keys is None and not is_sheet):
        return
    has_news = any(sheet.answers)
    if results is not None:
        check_answers_are_in_place(results, sheet)
        with suppress(ShiftLabError):  # it may be another study's
            has_news = has_news and read_answers(results, path, (), True).has_news
    if has_news:
        raise InputError(
            f"{path} holds answers that the study has not taken, so it is not overwritten. Correct "
            "any line that was left out and hand it in, or choose another name."
        )


def check_output(file: str | Path, study: str | Path | None, is_sheet: bool = False) -> None:
    """`study` is its folder, which need not exist yet. `is_sheet` is said of the output."""
    if not (path := Path(file).expanduser()).is_file():
        return
    results = None
    if study is not None and (own := StudyFolder(Path(study).expanduser().resolve())).exists():
        if _is_input(folder := migration.opened(own.path), path):
            raise InputError(
                f"{file} is an input of the study, and would be lost. Choose another name."
            )
        with suppress(StudyError):
            setups = folder.manifest().current_setups
            results = open_results(folder, setups[0]) if setups else None
    _check_sheet(results, path, is_sheet)
