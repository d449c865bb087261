"""The choices that turn a dataset into a task, and the truth that is kept apart from it."""

import numbers
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.dataset.drafts import Drafts, Said, drafts_in
from da_core.dataset.emptiness import empty_findings
from da_core.support.codes import all_codes, codes_of
from da_core.support.errors import InputError
from da_core.support.findings import Finding, note
from da_core.support.text import as_names, counted, listed, natural_order
from da_core.task.folds import assign_folds
from da_core.task.groups import named_groups, near_duplicates
from da_core.task.preprocessing import parse_steps
from da_core.task.task import Task

MAX_FOLDS = 10


@dataclass(frozen=True, kw_only=True)
class Setup:
    """Which domain is the target, which are sources, and how their rows are prepared."""

    target: str | None = None
    sources: Sequence[str] | None = None
    preprocessing: str = "auto"
    labels_per_class: int | None = None
    seed: int = 0
    folds: int = 5


@dataclass(frozen=True)
class SetupRecord:
    """A setup as a study keeps it, with the number of its members."""

    id: str
    dataset: str
    setup: Setup
    members: int = 0


@dataclass(frozen=True, eq=False)
class Truth:
    """Known labels of unlabelled rows. A class that nobody trained on is len(classes)."""

    rows: np.ndarray
    labels: np.ndarray
    names: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Split:
    """What the seed decided: a mask of the target rows whose labels are shown, and their folds.

    A study stores it, since NumPy does not promise the same random numbers in every version.
    """

    shown: np.ndarray
    folds: np.ndarray
    # For each shown row, if some of them belong together.
    groups: np.ndarray | None = None


def likely_targets(dataset: Dataset) -> list[str]:
    """The domains that the user most likely wants labelled. One means that it is clear."""
    open_ended = [domain.name for domain in dataset.domains if not domain.labelled.all()]
    if dataset.is_in_order:
        return open_ended[-1:]
    candidates = open_ended or dataset.names
    for clearer in (
        [name for name in candidates if name.casefold() == "target"],
        [name for name in candidates if name.casefold() in ("test", "testing")],
        [name for name in open_ended if not dataset.domain(name).labelled.any()],
    ):
        if clearer:
            return clearer
    return open_ended or dataset.names[: len(dataset.names) == 1]


def named_targets(dataset: Dataset, wanted: object) -> list[str]:
    """The domains in a list, or in a text such as 'A,B' unless a domain has that very name."""
    if isinstance(wanted, str) and wanted.casefold() not in map(str.casefold, dataset.names):
        wanted = [name.strip() for name in wanted.split(",")]
    return list(dict.fromkeys(dataset.domain(name).name for name in as_names(wanted)))


def _whole(value: object, option: str, low: int, high: int) -> int:
    if not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        raise InputError(
            f"⟦{option}⟧ must be a whole number from {low} to {high:,}, not {value!r}."
        )
    return int(value)


def _why_all_labelled(dataset: Dataset) -> str:
    column = next((name for name, role in dataset.schema.roles if role == "label"), "label")
    place = f"column '{column}'"
    if dataset.schema.pictures == ["picture"]:
        place = "the folders' names"
    return (
        f"The labels were taken from {place}: {listed(dataset.classes, 12)}. If they are somewhere "
        "else, name the column (⟦label⟧). If one means 'not done yet', name it (⟦no_label⟧). "
        "If they are a model's, which you want to check, name the column as a draft (⟦draft⟧)."
    )


def resolve_setup(dataset: Dataset, setup: Setup) -> Setup:
    """Fill in the defaults and check each choice, so that equal setups compare equal."""
    candidates = likely_targets(dataset) if setup.target is None else [setup.target]
    if len(candidates) != 1 and all(domain.labelled.all() for domain in dataset.domains):
        raise InputError(
            f"Every row is labelled, so there is nothing to predict. {_why_all_labelled(dataset)} "
            f"To try ShiftLab on known labels, name the target domain (⟦target⟧), one of "
            f"{listed(dataset.names, 20)}, and keep a few of each class (⟦labels_per_class⟧)."
        )
    if len(candidates) != 1:
        raise InputError(
            "Several domains have rows without a label. Name the target domain (⟦target⟧): one of "
            f"{listed(candidates, 20)}."
        )
    target = dataset.domain(candidates[0])
    usable = [d.name for d in dataset.domains if d is not target and d.labelled.any()]
    wanted = (
        usable
        if setup.sources is None
        else [dataset.domain(n).name for n in as_names(setup.sources)]
    )
    if unusable := [name for name in wanted if name not in usable]:
        raise InputError(
            f"{listed(unusable)} cannot be a source: it is the target, or has no labels."
        )
    kept = setup.labels_per_class
    is_test_set = target.name.casefold() in ("test", "testing") and target.labelled.all()
    if kept is None and setup.target is None and is_test_set:
        kept = 0  # its labels are for scoring
    return replace(
        setup,
        target=target.name,
        sources=[name for name in usable if name in wanted],
        preprocessing=",".join(parse_steps(",".join(as_names(setup.preprocessing or "auto")))),
        labels_per_class=kept if kept is None else _whole(kept, "labels_per_class", 0, 10**9),
        seed=_whole(setup.seed, "seed", 0, 2**32 - 1),
        folds=_whole(setup.folds, "folds", 2, MAX_FOLDS),
    )


def _keep_few_labels(target: Domain, count: int, seed: int) -> np.ndarray:
    random = np.random.default_rng(seed)
    kept = np.zeros(len(target), bool)
    for label in natural_order(np.unique(target.labels[target.labelled])):
        rows = np.flatnonzero(target.labelled & (target.labels == label))
        kept[random.permutation(rows)[:count]] = True
    return kept


def _encode(labels: np.ndarray, classes: Sequence[str]) -> np.ndarray:
    positions = {name: position for position, name in enumerate(classes)}
    return np.array([positions.get(label, len(classes)) for label in labels.tolist()], int)


def _notes(task: Task, sources: list[Domain]) -> tuple[Finding, ...]:
    notes = [
        f"Source '{source.name}' has {counted(unused, 'unlabelled row')}, left out."
        for source in sources
        if (unused := int((~source.labelled).sum()))
    ]
    if added := len(task.labelled_target_rows) - len(task.folds):
        notes.append(f"{counted(added, 'label')} added later will train, but not be scored.")
    split = task.n_source_rows
    for labels, holder in (
        (task.labels[:split], "source"),
        (task.labels[split:], "labelled target"),
    ):
        counts = task.tally(np.bincount(labels, minlength=len(task.classes)))
        absent = [name for name, count in zip(task.tallied, counts, strict=True) if not count]
        if absent and len(labels):
            notes.append(f"No {holder} row is of class {listed(absent)}.")
    return tuple(note("setup", text) for text in notes)


def _folds(
    dataset: Dataset, labels: np.ndarray, groups: np.ndarray | None, setup: Setup
) -> np.ndarray:
    if dataset.schema.codes is not None:  # most sets are too rare to deal round the folds
        labels = np.zeros_like(labels)
    if groups is None:
        return assign_folds(labels, setup.folds, setup.seed)
    firsts = np.unique(groups, return_index=True)[1]
    return np.asarray(assign_folds(labels[firsts], setup.folds, setup.seed)[groups])


def draw_split(dataset: Dataset, setup: Setup) -> Split:
    target = dataset.domain(setup.target or "")
    shown = target.labelled
    if setup.labels_per_class is not None:
        shown = _keep_few_labels(target, setup.labels_per_class, setup.seed)
    labels = _encode(target.labels[shown], dataset.classes)
    groups = named_groups(dataset, target, shown)
    if dataset.schema.group is None:
        groups = near_duplicates(dataset, target, shown)
    return Split(shown, _folds(dataset, labels, groups, setup), groups)


def _with_answers(domain: Domain, answers: Mapping[int, str]) -> Domain:
    if not answers:
        return domain
    labels, labelled = domain.labels.astype(object), domain.labelled.copy()
    labels[list(answers)], labelled[list(answers)] = list(answers.values()), True
    return replace(domain, labels=labels.astype(str), labelled=labelled)


def _sources(
    dataset: Dataset, setup: Setup, taught: Mapping[str, Mapping[int, str]]
) -> list[Domain]:
    """Those chosen, and those that have no labels to choose them for but the user's answers."""
    return [
        _with_answers(domain, taught.get(domain.name, {}))
        for domain in dataset.domains
        if domain.name in (setup.sources or ())
        or (taught.get(domain.name) and not domain.labelled.any())
    ]


def _drafts(
    dataset: Dataset,
    parts: Sequence[tuple[Domain, np.ndarray]],
    classes: Sequence[str],
    added: Mapping[str, Mapping[str, Said]],
) -> Drafts:
    def of(domain: Domain) -> Drafts:
        in_columns = drafts_in(domain.cells, dataset.schema, classes).said
        return Drafts(in_columns | dict(added.get(domain.name, {})))

    return Drafts.joined([(of(domain), rows) for domain, rows in parts])


def split_dataset(
    dataset: Dataset,
    setup: Setup,
    split: Split | None = None,
    added: Mapping[int, str] | None = None,
    sampled: Collection[int] = (),
    taught: Mapping[str, Mapping[int, str]] | None = None,
    drafts: Mapping[str, Mapping[str, Said]] | None = None,
    proposed: Sequence[str] = (),
) -> tuple[Task, Truth | None]:
    """The task that methods learn, and the truth that they must not see.

    `added` holds the labels given to target rows after loading, by row. `sampled` are the rows
    that were drawn at random; added labels of those are scored like the data's own. `taught` holds,
    by domain and row, the labels given to other targets, and corrections of the data's own.
    `drafts` are those that came apart from the data, by domain and name. `proposed` are sets of
    codes that members predict, though no row may have them.
    """
    setup = resolve_setup(dataset, setup)
    target, taught = dataset.domain(setup.target or ""), taught or {}
    target = _with_answers(target, taught.get(target.name, {}))
    sources = _sources(dataset, setup, taught)
    split = split or draw_split(dataset, setup)
    shown, added = split.shown, added or {}
    is_added = np.isin(np.arange(len(target)), list(added)) & ~shown
    is_empty = dataset.empty_rows(target) & ~shown & ~is_added
    unlabelled = np.flatnonzero(~shown & ~is_added & ~is_empty)
    is_sampled = is_added & np.isin(np.arange(len(target)), list(sampled))
    later = np.concatenate([np.flatnonzero(is_added & ~is_sampled), np.flatnonzero(is_sampled)])
    if shown.all():
        raise InputError(
            f"Every row of the target '{target.name}' is labelled, so there is nothing to predict. "
            f"{_why_all_labelled(dataset)} To try ShiftLab on known labels, keep only a few of "
            "each class (⟦labels_per_class⟧)."
        )
    added_labels = np.array([added[row] for row in later.tolist()], str)
    names = np.concatenate(
        [*(s.labels[s.labelled] for s in sources), added_labels, target.labels[shown]]
    )
    said = drafts_in(target.cells, dataset.schema, dataset.classes).said.values()
    drafted = {label for own in said for label in set(own.labels) if label}
    classes = natural_order([*np.unique(names), *dataset.schema.classes, *drafted])
    if proposed:  # some may have a code that has been renamed since
        codes = {*all_codes(classes)}
        classes = natural_order([*classes, *(own for own in proposed if {*codes_of(own)} <= codes)])
    if not classes:
        raise InputError("No row has a label. To start without any, name the classes (⟦classes⟧).")
    if len(classes) < 2:
        raise InputError(
            f"All labelled rows are of class {listed(classes)}, and learning needs two classes. "
            "Check the label column (⟦label⟧), or name all the classes (⟦classes⟧)."
        )
    parts = [(source, np.flatnonzero(source.labelled)) for source in sources]
    parts.append((target, np.concatenate([later, np.flatnonzero(shown), unlabelled])))
    folds, groups = split.folds, split.groups
    if count := int(is_sampled.sum()):
        scored = _encode(names[-count - len(folds) :], classes)
        if dataset.schema.group is not None:
            groups = named_groups(
                dataset, target, np.concatenate([later[-count:], np.flatnonzero(shown)])
            )
        elif groups is not None:
            groups = np.concatenate([groups.max() + 1 + np.arange(count), groups])
        folds = _folds(dataset, scored, groups, setup)
    is_stratified = setup.labels_per_class is not None or dataset.is_demo
    # Labels that ShiftLab chose from a fully labelled target need nobody's word.
    is_random = dataset.random_labels or dataset.is_demo or target.labelled.all()
    drawn = {*sampled, *(np.flatnonzero(shown).tolist() if is_random else ())}
    task = Task(
        classes=classes,
        sources=tuple(source.name for source in sources),
        target=target.name,
        features=np.concatenate([domain.features[rows] for domain, rows in parts]),
        domains=np.repeat(np.arange(len(parts)), [len(rows) for _, rows in parts]),
        ids=np.concatenate([domain.ids[rows] for domain, rows in parts]),
        positions=np.concatenate([rows for _, rows in parts]),
        labels=_encode(names, classes),
        folds=folds,
        categories=tuple(
            (span.start, span.stop)
            for name, span in dataset.schema.spans.items()
            if name in dataset.schema.categories and span.stop > span.start
        ),
        groups=groups,
        drawn=sorted(drawn),
        empty=np.flatnonzero(is_empty).tolist(),
        is_stratified=is_stratified and any(shown[row] for row in drawn),
        drafts=_drafts(dataset, parts, classes, drafts or {}),
        has_codes=dataset.schema.codes is not None,
        has_names=bool(dataset.schema.classes),
        is_in_order=dataset.is_in_order,
        quantiles=np.array([dataset.domain(own.name).quantiles for own, _ in parts])
        if dataset.is_in_order
        else None,
        # Standardising would blow up a reduction's weak directions.
        preprocessing="unit"
        if dataset.schema.reduction and setup.preprocessing == "auto"
        else setup.preprocessing,
    )
    known = np.flatnonzero((target.hidden | target.labelled)[unlabelled])
    true = target.labels[unlabelled[known]]
    truth = Truth(known, _encode(true, classes), true) if len(known) else None
    findings = *_notes(task, sources), *empty_findings(len(task.empty), f"of '{target.name}'")
    return replace(task, findings=findings), truth
