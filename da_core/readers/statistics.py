"""Stata and SPSS files, with their value labels."""

from da_core.readers import limits
from da_core.readers.frames import table_from_frame
from da_core.readers.options import ReadOptions
from da_core.readers.table import InputFile, Table

# With more values, a column is a quantity in which a few codes have a name, such as 'Refused'.
_MOST_CODES = 20


def read_statistics(file: InputFile, options: ReadOptions) -> list[Table]:
    import pyreadstat  # slow to import

    is_stata = file.suffix == ".dta" or file.head(11) == b"<stata_dta>"
    read = pyreadstat.read_dta if is_stata else pyreadstat.read_sav
    about = read(file.path, metadataonly=True)[1]
    limits.check_shape(file.origin, about.number_rows or 0, about.number_columns or 0)
    frame = read(file.path, apply_value_formats=True, encoding=options.encoding)[0]
    table = table_from_frame(file.origin, file.name.stem, frame, options)
    coded = [name for name in about.variable_value_labels if frame[name].nunique() <= _MOST_CODES]
    table.hints |= dict.fromkeys(coded, "category")
    return [table]
