"""ARFF, as Weka and OpenML write it.

The library reads less than Weka does. Each rewriting here has a test with a file that needs it.
"""

import re

import arff
import pandas as pd

from da_core.readers import limits
from da_core.readers.decoding import text_of
from da_core.readers.frames import table_from_frame
from da_core.readers.options import ReadOptions
from da_core.readers.table import InputFile, Table
from da_core.support.errors import InputError

_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"^[ \t]*@attribute[ \t]+({_QUOTED}|[^\s{{]+)[ \t]*(.*)", re.I | re.M)
_VALUE = re.compile(rf"{_QUOTED}|[^\s,]+")
_COMMENT = re.compile(rf"^((?:{_QUOTED}|[^'\"%\n])*+)%.*", re.M)
_WEIGHT = re.compile(r"^([ \t]*[^@%\s].*?)[, \t]+\{[\d.eE+-]+\}[ \t]*$", re.M)


def _attribute(found: re.Match[str]) -> str:
    kind = re.sub(r"(?i)^(integer|real|numeric)\b.*", "numeric", found[2])
    kind = re.sub(r"(?i)^date\b.*", "string", kind)
    return f"@attribute {found[1]} {kind}"


def _row(line: str) -> str:
    is_spaced = "\t" in line or "," not in line
    is_dense = not line.lstrip().startswith("{")
    return ",".join(_VALUE.findall(line)) if is_spaced and is_dense else line


def _as_the_library_reads(text: str) -> str:
    """Weka also takes dates, ranges, decimals as integers, and tabs or spaces between values."""
    head, *rest = re.split(r"(?im)^([ \t]*@data\b.*)$", text, maxsplit=1)
    head = re.sub(r"(?im)^([ \t]*@relation)\t+", r"\1 ", _ATTRIBUTE.sub(_attribute, head))
    return head + "\n".join(map(_row, "".join(rest).split("\n")))


def read_arff(file: InputFile, options: ReadOptions) -> list[Table]:
    text, weights = _WEIGHT.subn(r"\1", _COMMENT.sub(r"\1", text_of(file, options.encoding)))
    text = _as_the_library_reads(text)
    width = len(re.findall(r"^\s*@attribute", text, re.I | re.M))
    limits.check_shape(file.origin, text.count("\n") - width, width)
    try:
        stored = arff.loads(text)
    except arff.ArffException as error:
        raise InputError(
            f"{file.origin}, line {error.line}: this does not fit ARFF or the file's attributes. "
            "Correct that line. If it is the last, the file may be cut short."
        ) from None
    frame = pd.DataFrame(stored["data"], columns=[name for name, _ in stored["attributes"]])
    table = table_from_frame(file.origin, file.name.stem, frame, options)
    table.hints |= {n: "category" for n, kind in stored["attributes"] if isinstance(kind, list)}
    if weights:
        table.note("the rows' weights are not used.")
    return [table]
