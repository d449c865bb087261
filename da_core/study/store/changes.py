"""The changes that lead to other data or another setup.

Each takes the ids of the targets that it is made for. It is checked before anything is written,
and it counts from the moment that the manifest is replaced.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from da_core.dataset import revision
from da_core.dataset.dataset import Dataset
from da_core.dataset.demo import load_demo
from da_core.readers.options import ReadOptions, known_options
from da_core.study.store import carrying, datasets, log, setups
from da_core.study.store.datasets import DatasetRecord
from da_core.study.store.folder import Manifest, StudyFolder
from da_core.study.store.intake import Intake
from da_core.study.store.log import Line, Regrouping, Score
from da_core.study.store.setups import Checked, checked
from da_core.support.errors import InputError, StudyError
from da_core.support.findings import Fix
from da_core.support.text import as_names
from da_core.task.setup import Setup, SetupRecord, named_targets, resolve_setup


@contextmanager
def _taking_in(folder: StudyFolder) -> Iterator[Intake]:
    with folder.editing() as manifest:
        known = log.read(folder)
        yield (intake := Intake(folder, manifest, list(known.nestings), known.added_classes))
        if new := intake.nestings[len(known.nestings) :]:
            log.append(folder, [Line("", Regrouping(new))])


def _standing(folder: StudyFolder, target_id: str) -> SetupRecord:
    return setups.read_setup(folder, folder.manifest().targets[target_id])


def _head(folder: StudyFolder, target_id: str) -> tuple[DatasetRecord, Dataset]:
    """The target's data, with every batch that was added to it."""
    record = datasets.with_all_batches(folder, _standing(folder, target_id).dataset)
    return record, datasets.read_dataset(folder, record.id)


def _names(dataset: Dataset, wanted: object) -> Sequence[str | None]:
    """Of the targets. None stands for the likeliest."""
    return named_targets(dataset, wanted or ()) or (None,)


def _for_one_of(
    names: Sequence[str | None], name: str | None, dataset: Dataset, setup: Setup
) -> Checked:
    """The setup of one of the targets that were named together."""
    setup = replace(setup, target=name)
    if names[1:]:
        # Labels that are hidden from one target must not teach another.
        barred = names if setup.labels_per_class is not None else [name]
        usable = resolve_setup(dataset, replace(setup, sources=None)).sources or ()
        chosen = usable if setup.sources is None else named_targets(dataset, setup.sources)
        setup = replace(setup, sources=[source for source in chosen if source not in barred])
    return checked(dataset, setup)


def _make_current(folder: StudyFolder, manifest: Manifest, records: Sequence[SetupRecord]) -> None:
    manifest.current = [setups.target_of(folder, record) for record in records]


def _before_merge(old: DatasetRecord | None, new: Dataset) -> str | None:
    """The dataset that `undo_merge` leads back to."""
    if old is None or not new.schema.label_rules:
        return None
    if not {own.domain for own in old.domains} & {own.stored.domain for own in new.domains}:
        return None
    return old.before_merge if old.schema.label_rules == new.schema.label_rules else old.id


def load(folder: StudyFolder, dataset: Dataset, setup: Setup) -> list[str]:
    """Use `dataset`, with the batches that were added to the data before. Returns its setups."""
    names = _names(dataset, setup.target)
    if dataset.is_demo and names[0]:  # its target is made when it is chosen
        if names[1:]:
            raise InputError("The demo takes one ⟦target⟧ at a time.")
        dataset = load_demo(names[0])
    wanted = [_for_one_of(names, name, dataset, setup) for name in names]
    with _taking_in(folder) as intake:
        manifest, record, old = intake.manifest, None, None
        with suppress(StudyError):  # loading again is how damaged data is mended
            if manifest.current:
                record, old = _head(folder, manifest.current[0])
        # Ids that another study gave mean nothing here.
        domains = tuple(replace(domain, identity=None) for domain in dataset.domains)
        dataset = intake.with_ids(replace(dataset, domains=domains), old)
        may_swap = partial(carrying.answers_use_old_names, folder)
        fates = {} if old is None else intake.fates(old, dataset, may_swap)
        dataset = intake.with_class_ids(dataset, old, fates)
        dataset_id = intake.store(dataset, _before_merge(record, dataset))
        head_id = dataset_id if old is None else carrying.with_batches(intake, dataset_id, old)
        named = {dataset.domain(own.setup.target or "").stored.domain: own for own in wanted}
        for target_id, own in named.items():
            carrying.move_target(intake, target_id, dataset_id, own)
        if not dataset.is_demo:
            carrying.move_other_targets(intake, head_id, named)
        manifest.current = list(named)
        return manifest.current_setups


def _choose_targets(folder: StudyFolder, target_id: str, wanted: object) -> list[SetupRecord]:
    """One that has been the target comes back as it was. Any other starts like `target_id`."""
    manifest, (head, dataset) = folder.manifest(), _head(folder, target_id)
    known = {manifest.domains[own].name: own for own in manifest.targets}
    first, *more = as_names(wanted or ()) or [""]
    if first in known and first not in dataset.names and not more:  # its data is other data
        return [_standing(folder, known[first])]
    like, chosen = replace(_standing(folder, target_id).setup, sources=None), []
    for name in _names(dataset, wanted):
        record = SetupRecord("", head.id, replace(like, target=name))
        if (domain_id := head.domain_id(name)) in manifest.targets:
            standing = _standing(folder, domain_id)
            record = (
                standing
                if datasets.read_record(folder, standing.dataset).leads_to(head)
                else record
            )
        chosen.append(record)
    return chosen


def configure(
    folder: StudyFolder, target_ids: Sequence[str], changes: dict[str, Any], switches: bool = True
) -> list[str]:
    """Apply `changes` to the targets' setups, or to those of the targets that they name.

    With `switches`, those become the current ones.
    """
    changes = dict(known_options(Setup, changes))
    with folder.locked():
        records = [_standing(folder, own) for own in target_ids]
        if is_choice := "target" in changes:
            dataset = datasets.read_dataset(folder, records[0].dataset)
            if dataset.is_demo and changes["target"] != records[0].setup.target:
                return load(
                    folder, dataset, replace(replace(records[0].setup, sources=None), **changes)
                )
            records = _choose_targets(folder, target_ids[0], changes.pop("target"))
        names, wanted = [record.setup.target for record in records], []
        for record in records:
            dataset, setup = (
                datasets.read_dataset(folder, record.dataset),
                replace(record.setup, **changes),
            )
            wanted.append(
                (record.dataset, dataset, _for_one_of(names, setup.target, dataset, setup))
            )
        with folder.editing() as manifest:
            records = [setups.use(folder, manifest, *own) for own in wanted]
            if is_choice and switches:
                _make_current(folder, manifest, records)
    return [record.id for record in records]


def _move_all(intake: Intake, wanted: dict[str, Checked], dataset_id: str) -> list[str]:
    for target_id, own in wanted.items():
        carrying.move_target(intake, target_id, dataset_id, own, may_be_earlier=True)
    carrying.move_other_targets(intake, dataset_id, wanted)
    return [intake.manifest.targets[target_id] for target_id in wanted]


def revise(folder: StudyFolder, target_ids: Sequence[str], options: dict[str, Any]) -> list[str]:
    """Read the data's columns with these `options`, for all of its targets."""
    with _taking_in(folder) as intake:
        record, old = _head(folder, target_ids[0])
        classes = intake.classes_before(old)
        dataset = revision.revise(old, options, list(classes))
        wanted = {
            own: carrying.setup_in(dataset, folder, _standing(folder, own)) for own in target_ids
        }
        rules = ReadOptions(map_labels=options.get("map_labels")).map_labels or {}
        fates = {
            name: list(filter(None, [dataset.schema.renamed(name, rules)])) for name in classes
        }
        dataset = intake.with_class_ids(dataset, old, fates)
        dataset_id = intake.store(dataset, record.id if rules else record.before_merge)
        return _move_all(intake, wanted, dataset_id)


def has_just_merged(folder: StudyFolder, target_id: str, map_labels: Any) -> bool:
    """Whether these are the very rules that were applied last."""
    if (rules := ReadOptions(map_labels=map_labels).map_labels) is None:
        return False
    record, dataset = _head(folder, target_id)
    if record.before_merge is None:
        return bool(rules == dataset.schema.label_rules)
    with suppress(InputError):
        again = revision.with_rules(datasets.read_dataset(folder, record.before_merge), rules, ())
        return again.schema.label_rules == dataset.schema.label_rules
    return False


def undo_merge(folder: StudyFolder, target_ids: Sequence[str]) -> list[str]:
    """Return to the data before the last merge or renaming, with the batches that came since."""
    with _taking_in(folder) as intake:
        record, merged = _head(folder, target_ids[0])
        if record.before_merge is None:
            raise InputError(
                "No classes were merged after the files were read. Load the files again."
            )
        dataset_id = carrying.with_batches(intake, record.before_merge, merged)
        dataset = datasets.read_dataset(folder, dataset_id)
        wanted = {
            own: carrying.setup_in(dataset, folder, _standing(folder, own)) for own in target_ids
        }
        return _move_all(intake, wanted, dataset_id)


def apply_fix(folder: StudyFolder, target_ids: Sequence[str], fix: Fix | None) -> list[str]:
    """Change the option that `fix` names. A list of columns is added to."""
    if fix is None or fix.option == "label":
        raise InputError("This finding has no automatic fix. Its message says what to do.")
    if fix.option not in revision.REVISABLE:
        return configure(folder, target_ids, {fix.option: fix.value})
    with folder.locked():
        before = revision.column_choices(_head(folder, target_ids[0])[1])[fix.option]
        value = [*before, *fix.value] if isinstance(before, list) else fix.value
        return revise(folder, target_ids, {fix.option: value})


def grow(
    folder: StudyFolder,
    base: DatasetRecord,
    dataset: Dataset,
    wanted: Sequence[Setup],
    scores: Mapping[str, Score],
) -> list[str]:
    """Store `dataset`, which is `base` with more batches. Their setups become the current ones.

    `scores` are the last model's on them, by name.
    """
    each = [checked(dataset, setup) for setup in wanted]
    with _taking_in(folder) as intake:
        dataset = intake.with_class_ids(intake.with_ids(dataset, None), dataset, {})
        dataset_id = intake.store(dataset, base.before_merge)
        records = [setups.use(folder, intake.manifest, dataset_id, dataset, own) for own in each][
            ::-1
        ]
        if records:
            _make_current(folder, intake.manifest, records)
        log.append(
            folder, [Line(dataset.domain(n).stored.domain, own) for n, own in scores.items()]
        )
    return [record.id for record in records]


def make_current(folder: StudyFolder, target_ids: Sequence[str]) -> None:
    with folder.editing() as manifest:
        manifest.current = list(target_ids)
