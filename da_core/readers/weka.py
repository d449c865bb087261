"""ARFF, as Weka and OpenML write it."""

import re

import arff
import pandas as pd

from da_core.readers import limits
from da_core.readers.decoding import text_of
from da_core.readers.frames import table_from_frame
from da_core.readers.options import ReadOptions
from da_core.readers.table import InputFile, Table
from da_core.support.errors import InputError

_DATE = re.compile(r"""^([ \t]*@attribute[ \t]+('.*?'|".*?"|\S+)[ \t]+)date\b.*""", re.I | re.M)


def read_arff(file: InputFile, options: ReadOptions) -> list[Table]:
    text = _DATE.sub(r"\1string", text_of(file, options.encoding))  # the library has no dates
    width = len(re.findall(r"^\s*@attribute", text, re.I | re.M))
    limits.check_shape(file.origin, text.count("\n") - width, width)
    try:
        stored = arff.loads(text)
    except arff.ArffException as error:
        raise InputError(
            f"{file.origin}, line {error.line}: this does not fit ARFF or the file's attributes. "
            "The file may be cut short; correct that line."
        ) from None
    frame = pd.DataFrame(stored["data"], columns=[name for name, _ in stored["attributes"]])
    table = table_from_frame(file.origin, file.name.stem, frame, options)
    table.hints |= {n: "category" for n, kind in stored["attributes"] if isinstance(kind, list)}
    return [table]
