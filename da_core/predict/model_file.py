"""The file that holds one model: a zip of plain arrays, so opening it runs no code."""

from contextlib import suppress
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from da_core.readers.containers import checked_entries
from da_core.support.errors import StudyError
from da_core.support.storage import read_section, write_sections

MODEL_FORMAT = 3
_SECTION = "shiftlab_model"


def is_model_file(file: Path | ZipFile) -> bool:
    if isinstance(file, ZipFile):
        return f"{_SECTION}.npy" in file.namelist()
    with suppress(OSError, BadZipFile), ZipFile(file) as archive:
        return is_model_file(archive)
    return False


def write_model(file: str | Path | IO[bytes], model: dict[str, Any]) -> None:
    write_sections(file, format=MODEL_FORMAT, **{_SECTION: model})


def read_model(path: Path) -> dict[str, Any]:
    with ZipFile(path) as archive:
        checked_entries(str(path), archive)
    if not is_model_file(path):
        raise StudyError(f"{path} is not a model file. Make one with: shiftlab export --model-only")
    if (version := read_section(path, "format")) > MODEL_FORMAT:
        raise StudyError(f"{path} has model format {version}. Upgrade ShiftLab to use it.")
    return read_section(path, _SECTION)
