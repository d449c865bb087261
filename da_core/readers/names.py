"""Names of columns and labels that readers must recognise before any role is given."""

import re
from collections.abc import Sequence

from da_core.readers.options import ReadOptions
from da_core.readers.table import folded, name_key

# In order of preference.
ROLE_NAMES = {
    "label": ("label", "labels", "class", "class label", "class name", "target", "y", "category"),
    "domain": ("domain", "dataset"),
    "id": ("id", "ids", "row id", "sample id", "image id", "filename", "file name"),
}
# Such as CustomerId. It stands beside the row's number in every output.
KEY_NAME = re.compile(r"[a-z](Id|ID)$")
# In a sheet, the column that tells each row whatever becomes of its id.
KEY_COLUMN = "row_key"
_ALL_ROLE_NAMES = {name for names in ROLE_NAMES.values() for name in names}
_UNLABELLED = r"(?:un|not(?:yet)?|to(?:be)?|needs?)label+(?:ed|ing)?|nolabel"
_NOT_DONE = re.compile(
    rf"z*(?:(?P<surely>{_UNLABELLED})|tb[cd]|todo|not(?:yet)?(?:done|set)|no(?:category|class)"
    r"|(?:un|not(?:yet)?|to(?:be)?|needs?|awaiting)"
    r"(?:categori[sz]|classif|sort|assign|cod|review|annotat|triag|tagg)(?:e|y|i?ed|ing|i?c?ation)?"
    r"|uncategori[sz]ed.*|(?:un|nicht)kategorisiert|nonclassé|sincategoría|未分类|未分類)(?:yet)?"
)


def not_done(label: str) -> re.Match[str] | None:
    """For a label that says so, in any case or decoration. The group 'surely' is never a class."""
    return _NOT_DONE.fullmatch("".join(filter(str.isalpha, folded(label))))


def is_role_name(name: str) -> bool:
    return name_key(name) in _ALL_ROLE_NAMES


def find_column(names: Sequence[str], wanted: str | int) -> int | None:
    """A name wins over a position, since columns may be named by numbers."""
    keys = [name_key(name) for name in names]
    if isinstance(wanted, str) and name_key(wanted) in keys:
        return keys.index(name_key(wanted))
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    return None


def key_column(names: Sequence[str], id_column: int | None = None) -> int | None:
    """`id_column` if it has a name, or else the first that is named like a key of the user's."""
    keys = [column for column, name in enumerate(names) if KEY_NAME.search(name)]
    return keys[0] if keys and (id_column is None or not names[id_column]) else id_column


def possible_role_columns(names: Sequence[str], options: ReadOptions) -> set[int]:
    """Columns that must be read as text, so that '007' and 'NA' survive."""
    single = options.label, options.domain, options.id, options.group
    drafts = (own.partition(":")[0] for own in options.draft)
    several = *options.text, *options.categorical, *drafts
    chosen = [find_column(names, own) for own in (*single, *several) if own]
    by_name = [i for i, n in enumerate(names) if is_role_name(n) or name_key(n).endswith(" id")]
    by_name += [column for column, name in enumerate(names) if KEY_NAME.search(name)]
    return {0, len(names) - 1, *by_name, *(column for column in chosen if column is not None)}
