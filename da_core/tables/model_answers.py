"""Labels and confidences as language models write them."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from unicodedata import normalize

import numpy as np
import pandas as pd

from da_core.readers.names import not_done
from da_core.readers.numbers import plain_number
from da_core.readers.table import as_text, cell_text, name_key
from da_core.support.codes import NO_CODE, all_codes, codes_of, set_of
from da_core.support.findings import Finding, note
from da_core.support.text import counted, listed
from da_core.tables.code_columns import CodeShape, read_sets
from da_core.tables.labels import class_key, file_labels

_HEADINGS = "answer|category|class|classification|label|sentiment|stance|topic|intent|prediction"
_HEADING = re.compile(
    rf"^[\s*_#>-]*(?:the |final |predicted |my )*(?:{_HEADINGS})[*_]*(?: ?[:=]| is:? )[*_]*(.+)",
    re.I | re.M,
)
_ASIDE = re.compile(r"<think>.*?</think>|```\w*|</?(?:answer|label)>", re.S)
_WRAPPED = re.compile(r"""([*_`"']+)(.+)\1|[“‘\[](.+)[”’\]]|(.*[^.!])[.!]|#+ (.+)""")
_CONFIDENCE = re.compile(
    r"[\s,;|(\[]*confidence\W*([\d.]+ ?%?)[)\]]?| ?[(\[]([\d.]+ ?%|0?\.\d+)[)\]]", re.I
)
_REFUSAL = re.compile(
    r"\b(?:i(?:['’]m| am) (?:sorry|not)|sorry,|apologi[sz]e"
    r"|(?:i|we) (?:can ?not|can['’]?t|don['’]t)"
    r"|(?:cannot|can['’]t|unable to) (?:be )?(?:determin|classif|tell|answer|help|assist)|as an ai"
    r"|not (?:sure|enough information))|^(?:\?+|#?n/a|nan|null|error)$",
    re.I,
)
_NEGATION = r"(?:\b(?:not|no|non|neither|nor|than)|n['’]t)\W+(?:\w+ )?"
_OF_A_SENTENCE = re.compile(r"\b(?:is|it|this|about|i|seems|looks|belongs|appears)\b", re.I)
_WORDS_OF_SURENESS = {"very low": 0.3, "low": 0.5, "medium": 0.7, "high": 0.9, "very high": 0.97}
_SENTENCE, _LONGEST_CLASS = 4, 8
# An answer that is rarer than this, beside the commonest one, is taken for a slip.
_RAREST = 0.01
# Where some answer comes so often, one that comes once is a slip too.
_OFTEN = 16
# Labelled rows rule a class out if they would lack it less often than this by chance.
_BY_CHANCE = 0.01


def _fields(text: str) -> tuple[str, str]:
    """The label and the confidence of an answer in JSON; or else the text, and ''."""
    with suppress(ValueError, RecursionError):
        if text.startswith("{") and isinstance(found := json.loads(text), dict):
            fields = {name_key(name): cell_text(own) for name, own in found.items()}
            named = [own for name, own in fields.items() if re.search(_HEADINGS, name)]
            return next(iter([*named, *fields.values()]), ""), fields.get("confidence", "")
    return text, ""


def _parts(answer: str) -> tuple[str, str]:
    """Its label without markup or heading, '' for a refusal; and a confidence that it states."""
    text, sure = _fields(_ASIDE.sub("", answer).strip())
    if stated := _CONFIDENCE.search(text):
        text, sure = _CONFIDENCE.sub("", text), stated[1] or stated[2]
    text = [text.strip().partition("\n")[0], *_HEADING.findall(text)][-1].strip()
    # In 'Category: **billing**.' the heading has taken the opening stars.
    text = re.sub(r"^([^*]+)\*\*\.?$", r"\1", text)
    while wrapped := _WRAPPED.fullmatch(text):
        text = wrapped[wrapped.lastindex or 0].strip()
    return "" if _REFUSAL.search(text) else text, sure


def bare(answer: str) -> str:
    """'billing' for '**billing**' or 'Category: billing.', and '' for a refusal."""
    return _parts(answer)[0]


def _key(label: str) -> str:
    return class_key(re.sub(r"(?<=[^\W\d])[_-](?=[^\W\d])", " ", normalize("NFKC", label)))


def _mentioned(text: str, names: Mapping[str, str]) -> str:
    """The one class that a sentence names without denying it. `names` are by key."""
    rest, found = _key(text), set()
    if len(rest.split()) < _SENTENCE and not re.search(r"[,:;.(]| [-–—] ", rest):
        return ""
    for key in sorted(filter(lambda own: own[1:] and own in rest, names), key=len, reverse=True):
        word = rf"(?<!\w){re.escape(key)}(?!\w)"
        rest, count = re.subn(word, " ", re.sub(_NEGATION + word, " ", rest))
        found |= {names[key]} if count else set()
    return found.pop() if len(found) == 1 else ""


def read_answers(
    cells: np.ndarray,
    classes: Sequence[str],
    rules: Mapping[str, str],
    shape: CodeShape | None = None,
) -> np.ndarray:
    """Each answer's class, or ''. `rules` are those that merged or renamed the classes."""
    codes, answers = pd.factorize(as_text(cells))
    if shape is not None:
        texts, known = (
            (own if own[:1] == "[" else bare(own) for own in answers),
            {*all_codes(classes)},
        )
        sets = read_sets(texts, shape, classes, rules)
        # A made-up code is dropped, and an answer that has no other is a gap.
        kept = [
            set_of(own) if (own := known & {*codes_of(s)}) else NO_CODE * (s == NO_CODE)
            for s in sets
        ]
        return np.array(kept, object)[codes]
    names = {_key(name): name for name in (*rules, *classes)}

    def label(answer: str) -> str:
        if _key(answer) in names:
            return names[_key(answer)]
        text = bare(answer)
        return names.get(_key(text)) or _mentioned(text, names) or text

    labels = file_labels(map(label, answers), classes, rules)
    labels[~pd.Series(labels, dtype=object).isin(classes)] = ""
    return np.asarray(labels[codes])


def read_confidences(cells: np.ndarray) -> np.ndarray:
    """From 0 to 1, or NaN. They may be shares, percentages, marks, words or log-probabilities."""

    def number(cell: str) -> float:
        if mark := re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:/|out of) ?([1-9]\d*)", cell):
            return float(mark[1]) / float(mark[2])
        own = plain_number(
            normalize("NFKC", cell).removesuffix("%").strip(), "," if "," in cell else "."
        )
        if own is None:
            return _WORDS_OF_SURENESS.get(name_key(cell), np.nan)
        return own / 100 if cell.endswith("%") else own

    codes, distinct = pd.factorize(as_text(cells))
    values = np.array(list(map(number, distinct)), float)
    known = values[~np.isnan(values)]
    if len(known) and known.max() <= 0 and known.min() < 0:
        values = np.exp(values)
    elif 1 < known.max(initial=0) <= 10 and not ((known > 0) & (known < 1)).any():
        values = values / (5 if known.max() <= 5 else 10)
    values = np.where(values > 1, values / 100, values)
    return np.asarray(np.where((values >= 0) & (values <= 1), values, np.nan)[codes])


def stated_confidences(cells: np.ndarray) -> np.ndarray:
    """Those that the answers state themselves, as in 'billing (90%)'."""
    codes, answers = pd.factorize(as_text(cells))
    return np.asarray(read_confidences(as_text(_parts(own)[1] for own in answers))[codes])


def _counts(answers: Iterable[str]) -> Counter[str]:
    """How often each label is given, under the spelling that is most often written plainly."""
    spellings = defaultdict[str, Counter[str]](Counter)
    totals = Counter[str]()
    for answer, count in Counter(answers).items():
        if (label := bare(answer)) and len(label.split()) <= _LONGEST_CLASS and not not_done(label):
            spellings[_key(label)][label] += count * (label == answer)
            totals[_key(label)] += count
    return Counter({spellings[key].most_common(1)[0][0]: own for key, own in totals.items()})


def classes_in(answers: Iterable[str], labels: Sequence[str] = ()) -> list[str]:
    """The classes that the answers bring, besides those of the rows' `labels`."""
    ranked = _counts(answers).most_common()
    total, found = sum(count for _, count in ranked), {_key(name): name for name in {*labels}}
    new, most = [], ranked[0][1] if ranked else 0
    # The short ones first, so that a sentence finds the class that it is about.
    for name, count in sorted(ranked, key=lambda pair: len(pair[0].split())):
        is_common = (name, count) in ranked[:2] or count >= _RAREST * most
        is_repeated = count > 1 or most < _OFTEN
        is_possible = (1 - count / total) ** len(labels) >= _BY_CHANCE
        is_wordy = count < most / 10 or _OF_A_SENTENCE.search(name)
        is_known = _key(name) in found or (is_wordy and _mentioned(name, found))
        if is_common and is_repeated and is_possible and not is_known:
            new.append(found.setdefault(_key(name), name))
    return new


def without_markup(label_lists: Sequence[np.ndarray], notes: list[Finding]) -> list[np.ndarray]:
    """Labels that a model wrote, where several are another label in markup or under a heading."""
    given = Counter(np.concatenate(label_lists))
    plain = {class_key(label): label for label in given if bare(label) == label != ""}
    marked = {label: bare(label) for label in given if bare(label) != label}
    changed = {old: plain[class_key(new)] for old, new in marked.items() if class_key(new) in plain}
    if len(changed) < 2:
        return list(label_lists)
    refusals = [label for label, new in marked.items() if not new]
    text = f"Labels such as {listed(changed, 3)} are read as the classes that they name."
    if count := sum(given[label] for label in refusals):
        text += f" Refusals leave {counted(count, 'row')} without a label."
    notes.append(note("reading", text))
    changed |= dict.fromkeys(refusals, "")
    return [np.array([changed.get(own, own) for own in labels], object) for labels in label_lists]
