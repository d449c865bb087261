"""From label cells to one list of classes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from da_core.readers import limits
from da_core.readers.names import not_done
from da_core.readers.numbers import plain_number
from da_core.readers.options import ReadOptions
from da_core.readers.table import Table, as_text, folded
from da_core.support.errors import AmbiguityError, InputError
from da_core.support.findings import Finding, note, warning
from da_core.support.text import counted, listed, natural_order

# Real class names at times, and at other times a way to write "no label".
MAY_BE_CLASSES = {"-1", "na", "n/a", "none", "null", "-", "unknown", "pending"}
_PLACEHOLDERS = MAY_BE_CLASSES | {"nan"}
_NEVER_CLASSES = "[]", "?", "??", "???", "#n/a", "#div/0!", "#value!", "#ref!"
_NUMBER = r"(-?\d+(?:\.\d+)?)"
_COMPARISONS = {">": np.greater, ">=": np.greater_equal, "<": np.less, "<=": np.less_equal}


def class_key(label: str) -> str:
    """Spellings of one class share a key: 'Dog' and 'dog', or '1', '+1' and '1.0'."""
    number = plain_number(label, "," if "," in label else ".")
    # Leading zeros and long digit strings are codes, and '1e3' may be one too.
    is_code = re.fullmatch(r"0\d+|\d{16,}|\d+[eE]\d+", label)
    if number is None or is_code or not np.isfinite(number):
        return folded(" ".join(label.split()))
    return str(int(number)) if number.is_integer() else repr(number)


def _matches(rule: str, label: str) -> bool:
    """A rule is a class, a range such as '1-4' or '1..4', a bound such as '>0', or '*'.

    After a class and a separator, as in 'billing > *', the star is for all that lie under it.
    """
    if rule == "*" or class_key(rule) == class_key(label):
        return True
    if re.search(r"[^\w\s*] ?\*$", rule):
        return class_key(label).startswith(class_key(rule[:-1]))
    if (number := plain_number(label)) is None:
        return False
    if ends := re.fullmatch(rf"{_NUMBER}\s*(?:-|\.\.)\s*{_NUMBER}", rule):
        return float(ends[1]) <= number <= float(ends[2])
    bound = re.fullmatch(rf"([<>]=?)\s*{_NUMBER}", rule)
    return bound is not None and bool(_COMPARISONS[bound[1]](number, float(bound[2])))


def wider_classes(label: str) -> list[tuple[str, str]]:
    """Those that a class such as 'billing > fees' lies under, each with the separator after it."""
    separators = re.finditer(r" ?(?:[>/\\→»|]|::?|->) ?| - |(?<=\D)\.", label)
    return [(label[: found.start()], found[0]) for found in separators if found.start()]


def are_nested(one: str, other: str) -> bool:
    shorter, longer = sorted((one, other), key=len)
    return any(wider == shorter for wider, _ in wider_classes(longer))


def renamed(label: str, rules: Mapping[str, str]) -> str:
    """By the first rule that fits, with '*' tried last. A blank stays blank."""
    fitting = sorted((rule for rule in rules if label and _matches(rule, label)), key="*".__eq__)
    return rules[fitting[0]] if fitting else label


def rename_all(labels: Iterable[str], rules: Mapping[str, str]) -> np.ndarray:
    labels = list(labels)
    names = {label: renamed(label, rules) for label in set(labels)}
    return np.array([names[label] for label in labels], object)


def check_rules(rules: Mapping[str, str], labels: Iterable[str]) -> None:
    """A rule that fits no label is most likely a slip."""
    labels = natural_order(set(labels) - {""})
    if idle := [rule for rule in rules if not any(_matches(rule, label) for label in labels)]:
        raise InputError(
            f"No label is {listed(idle)} (given as ⟦map_labels⟧). The labels are "
            f"{listed(labels, 12)}."
        )


def read_labels(table: Table, column: int | None, options: ReadOptions) -> np.ndarray:
    """The table's labels as text, '' where a row has none."""
    if column is None:
        return np.full(len(table), "", object)
    cells = as_text(table.columns[column])
    blanks = {class_key(mark) for mark in (*_NEVER_CLASSES, *(options.no_label or ()))}
    keys = {cell: class_key(cell) for cell in set(cells)}
    cells[[keys[cell] in blanks for cell in cells]] = ""
    if options.map_labels:
        cells = rename_all(cells, options.map_labels)
    distinct = {class_key(cell) for cell in set(cells)} - {""}
    labelled = int((cells != "").sum())
    fractions = [key for key in distinct if "." in key and plain_number(key) is not None]
    is_precise = sum(len(key.partition(".")[2]) > 3 for key in fractions) > 10
    is_continuous = is_precise or (len(fractions) > 10 and len(distinct) > labelled / 10)
    if is_continuous or len(distinct) > limits.MAX_CLASSES:
        kind = (
            "continuous" if is_continuous else f"past the limit of {limits.MAX_CLASSES:,} classes"
        )
        raise InputError(
            f"{table.origin}: the label column '{table.names[column]}' has {len(distinct):,} "
            f"different values in {labelled:,} rows, which is {kind}. "
            "Name the column that holds the classes (⟦label⟧), or bin a quantity with rules such "
            "as '<40=low,>=40=high' (⟦map_labels⟧)."
        )
    return cells


def unify_spellings(
    label_lists: Sequence[np.ndarray], notes: list[Finding], noun: str
) -> list[np.ndarray]:
    """Give each class (or domain) its most common spelling."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for label, count in Counter(np.concatenate(label_lists)).items():
        spellings[class_key(label)][label] = count
    renamed: dict[str, str] = {}
    for key, counts in spellings.items():
        name = counts.most_common(1)[0][0]
        is_number = plain_number(key) is not None
        if is_number and not re.fullmatch(r"[+-]?\d+", name) and "." not in key:
            name = key
        if len(counts) > 1:
            notes.append(note("reading", f"{listed(counts)} are read as one {noun}, '{name}'."))
        renamed |= dict.fromkeys(counts, name)
    return [np.array([renamed[label] for label in labels], object) for labels in label_lists]


def _doubtful_number(classes: list[set[str]], kept: set[str]) -> str | None:
    """-1 beside classes that count from 0, or 0 beside -1 and +1, as in transductive svmlight."""
    keys = [{class_key(label) for label in own} for own in classes]
    if set().union(*keys) == {"-1", "0", "1"} and {"-1", "1"} in keys:
        return "0"
    is_scale = all("-1" in own and len(own) > 1 for own in keys) and (
        set().union(*keys) <= {"-1", "0", "1"} or "-2" in set().union(*keys)
    )
    return "-1" if "-1" in kept and not is_scale and len(set().union(*keys)) > 2 else None


def _is_new(name: str, labels: dict[str, np.ndarray], marks: dict[str, set[str]]) -> bool:
    """Whether the domain's rows that are marked as not done can only be rows to label."""
    cells = labels[name]
    is_marked, has_blanks = np.isin(cells, list(marks[name])), (cells == "").any()
    if (is_marked | (cells == "")).all():
        return True
    if len(labels) == 1:
        return not has_blanks
    unmarked = [other for other, own in labels.items() if not marks[other] and (own != "").any()]
    is_all_there_is = len(unmarked) == len(labels) - 1 and all("" not in o for o in labels.values())
    return bool(unmarked) and (has_blanks or is_marked.mean() > 0.5 or is_all_there_is)


def drop_not_done(
    labels: dict[str, np.ndarray], classes: Iterable[str], notes: list[Finding], asks: bool = True
) -> None:
    """Blank a label such as 'Uncategorized' that is none of `classes`. If old rows have it, ask."""
    known = {*map(class_key, classes)}
    marks = {
        name: {own for own in set(cells) if not_done(own) and class_key(own) not in known}
        for name, cells in labels.items()
    }
    for name, own in marks.items():
        doubted = [label for label in own if not (found := not_done(label)) or not found["surely"]]
        if asks and doubted and not _is_new(name, labels, marks):
            every = sorted(set().union(*marks.values()))
            raise AmbiguityError(
                f"The label {listed(sorted(doubted))} may mean that a row is not done yet, but "
                f"'{name}' has it among its labelled rows.",
                f"If it means no label, use ⟦no_label={every[0]}⟧. If it is a class, "
                "⟦keep_labels⟧.",
                "What does it mean?",
                {"The row has no label": ("no_label", every), "It is a class": ("no_label", [""])},
            )
    for name, own in marks.items():
        if own:
            labels[name][rows := np.isin(labels[name], list(own))] = ""
            text = (
                f"{listed(sorted(own))} is no class, so {counted(int(rows.sum()), 'row')} of "
                f"'{name}' count as unlabelled. If it is one, ⟦keep_labels⟧."
            )
            notes.append(note("placeholder-label", text))


def drop_placeholders(labels: dict[str, np.ndarray], notes: list[Finding]) -> None:
    """Blank a '-1' or 'NA' that one domain alone uses, where it can only mean 'no label'."""
    classes = {name: set(cells) - {""} for name, cells in labels.items()}
    # Where blanks mark the rows to predict, nothing else needs to.
    kept, has_blanks = set(), any((cells == "").any() for cells in labels.values())
    for name, cells in labels.items():
        elsewhere = set().union(*(found for other, found in classes.items() if other != name))
        for label in sorted(c for c in classes[name] if class_key(c) in _PLACEHOLDERS):
            # One other class beside -1 suggests -1/+1 coding instead.
            is_coding = label == "-1" and classes[name] == {"-1", "1"} and "1" in elsewhere
            is_class = is_coding or (has_blanks and class_key(label) in MAY_BE_CLASSES)
            if label in elsewhere or len(elsewhere) < 2 or is_class:
                kept.add(label)
                continue
            rows = cells == label
            cells[rows] = ""
            notes.append(
                warning(
                    "placeholder-label",
                    f"The label '{label}' appears only in '{name}', so its "
                    f"{counted(int(rows.sum()), 'row')} count as unlabelled. "
                    "If it is a real class, ⟦keep_labels⟧.",
                )
            )
    if (doubtful := _doubtful_number(list(filter(None, classes.values())), kept)) is not None:
        text = f"'{doubtful}' is kept as a class, but often means no label. If so, use "
        text += f"⟦no_label={doubtful}⟧."
        notes.append(warning("placeholder-label", text))
    for label in sorted(kept - {"-1"}):
        notes.append(
            note(
                "reading",
                f"'{label}' is kept as a class. If it means no label, use ⟦no_label={label}⟧.",
            )
        )


def match_classes(labels: Iterable[str], classes: Sequence[str]) -> np.ndarray:
    """Respell labels as the known classes; others stay as they are."""
    known = {class_key(name): name for name in classes}
    return np.array([known.get(class_key(label), label) for label in labels], object)


def as_classes(
    labels: Iterable[str], classes: Sequence[str], rules: Mapping[str, str]
) -> np.ndarray:
    """The same for labels that may still have the names from before classes were merged."""
    known = {class_key(name) for name in classes}
    return match_classes(
        (own if class_key(own) in known else renamed(own, rules) for own in labels), classes
    )


def file_labels(
    labels: Iterable[str], classes: Sequence[str], rules: Mapping[str, str]
) -> np.ndarray:
    """The same for a file, which is taken to be coded as the first files were.

    That matters where a rule gives a class the name that another had, as in 0=1,1=2. Only a name
    that the first files cannot have had shows that it uses the new ones.
    """
    labels = list(labels)
    named = {old: new for old, new in rules.items() if old != "*"}
    known, results = {*map(class_key, classes)}, {*map(class_key, rules.values())}
    ruled = {label for label in set(labels) if any(_matches(old, label) for old in named)}
    has_old = any(class_key(label) not in known for label in ruled - {""})
    has_new = any(class_key(label) in results for label in set(labels) - ruled)
    if has_old or not has_new:
        labels = rename_all(labels, named).tolist()
    return as_classes(labels, classes, rules)
