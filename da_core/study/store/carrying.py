"""When the data changes, its batches and its targets go along. Answers need no moving."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.ensemble.combine import Blend
from da_core.methods.member import Trained
from da_core.methods.numerics.neighbours import nearest
from da_core.study.store import datasets, members, setups
from da_core.study.store.folder import StudyFolder
from da_core.study.store.intake import Intake
from da_core.study.store.results import Results, open_results
from da_core.study.store.setups import Checked
from da_core.study.store.state import write_state
from da_core.support.errors import InputError, StudyError
from da_core.tables.classes import Fates
from da_core.task.setup import Setup, SetupRecord

# In place of what a member was taught, so that it is out of date under any labels.
_OTHER_DATA = "other data"


def answers_use_old_names(folder: StudyFolder, fates: Fates) -> bool:
    """Whether answers agree better with their nearest labelled rows before `fates` than after."""
    before = after = 0
    for setup_id in folder.manifest().targets.values():
        with suppress(StudyError):
            results = open_results(folder, setup_id)
            task, spaces = results.task, results.spaces
            answered = task.n_source_rows + np.arange(len(results.ledger.labels))
            known = np.setdiff1d(np.arange(len(task.labels)), answered)
            if len(answered) and len(known):
                points = spaces.scaled(results.known_spaces()[0])[spaces.rows_of(task)]
                near = task.labels[known[nearest(points[answered], points[known], 1)[0][:, 0]]]
                successors = np.array([[*fates.get(name, [name]), ""][0] for name in task.classes])
                before += int((task.labels[answered] == near).sum())
                after += int(
                    (np.array(task.classes)[task.labels[answered]] == successors[near]).sum()
                )
    return before >= after


def _batch_in(intake: Intake, dataset: Dataset, batch: Domain) -> Domain:
    """Its labels are taken as they first came, so a merge that is undone leaves no trace."""
    known = reversed(list(datasets.records(intake.folder, intake.manifest)))
    first, listed = next(
        (r, own) for r in known for own in r.domains if own.table == batch.stored.table
    )
    names = {}
    for label in filter(None, np.unique(batch.cells.labels).tolist()):
        name = listed.renamed.get(label, label)
        class_id = first.about["class_ids"].get(name, "")
        is_split = intake.lineage.is_split_in(dataset.class_ids, class_id)
        otherwise = "" if is_split else dataset.schema.renamed(name, dataset.schema.label_rules)
        names[label] = intake.lineage.name_in(dataset.class_ids, class_id) or otherwise
    domain = Domain.of(batch.name, batch.cells, dataset.schema)
    return replace(domain, identity=batch.identity).renaming(names)


def with_batches(intake: Intake, dataset_id: str, old: Dataset) -> str:
    """Add the batches of `old` to a stored dataset, and return the id of the result.

    Batches that lack its columns stay with `old`, as do those of altogether other data.
    """
    record = datasets.read_record(intake.folder, dataset_id)
    own, old_ids = {d.domain for d in record.domains}, {d.stored.domain for d in old.domains}
    batches = [d for d in old.domains[len(old.domains) - old.added :] if d.stored.domain not in own]
    is_reduced_alike = datasets.reduction_id(record.schema) == datasets.reduction_id(old.schema)
    if not batches or not own & old_ids or not is_reduced_alike:
        return dataset_id
    dataset, fitting = datasets.read_dataset(intake.folder, dataset_id), []
    for batch in batches:
        with suppress(InputError, KeyError):
            fitting.append(_batch_in(intake, dataset, batch))
    if not fitting:
        return dataset_id
    drift = [finding for finding in old.findings if finding.kind == "drift"]
    grown = replace(dataset.with_batches(fitting), findings=(*dataset.findings, *drift))
    grown = intake.with_class_ids(grown, dataset, {})
    known = intake.equal_to(grown)
    return intake.store(grown, record.before_merge) if known is None else known.id


def setup_in(dataset: Dataset, folder: StudyFolder, record: SetupRecord) -> Checked:
    """The same choices for new data. Sources that were left out stay out, as do later batches."""
    old, target_id = datasets.read_dataset(folder, record.dataset), setups.target_of(folder, record)
    ids = [domain.stored.domain for domain in dataset.domains]
    if target_id not in ids:
        raise InputError(f"The data no longer has the target '{record.setup.target}'.")
    used = {old.domain(name).stored.domain for name in record.setup.sources or ()}
    left_out = {own.stored.domain for own in old.domains if own.labelled.any()}
    left_out |= {target_id, *ids[max(ids.index(target_id), len(ids) - dataset.added) :]}
    sources = [
        d.name
        for d in dataset.domains
        if d.labelled.any() and d.stored.domain not in left_out - used
    ]
    target = dataset.names[ids.index(target_id)]
    return setups.checked(dataset, replace(record.setup, target=target, sources=sources))


def _rest_of(setup: Setup) -> Setup:
    """The choices that name no domain."""
    return replace(setup, target=None, sources=None)


def _earlier(intake: Intake, target_id: str, dataset_id: str, wanted: Setup) -> SetupRecord | None:
    """Such a setup that the target had for this data, before some of its batches came."""
    folder, found = intake.folder, []
    head = datasets.read_record(folder, dataset_id)
    for record in setups.all_setups(folder):
        if (record.setup.target, _rest_of(record.setup)) == (wanted.target, _rest_of(wanted)):
            with suppress(StudyError):
                own = datasets.read_record(folder, record.dataset)
                sources = [name for name in wanted.sources or () if own.domain_id(name)]
                found += [record] if own.leads_to(head) and record.setup.sources == sources else []
    standing = intake.manifest.targets.get(target_id)
    return max(found, key=lambda own: (own.id == standing, own.members), default=None)


def _renamed_blend(blend: Blend, names: Mapping[str, str | None]) -> Blend:
    shares = blend.shares
    if isinstance(shares, Mapping):
        new = dict.fromkeys(filter(None, map(names.get, shares)))
        shares = {
            n: sum(own for old, own in shares.items() if names.get(old) == n) for n in new
        } or None
    return replace(blend, shares=shares, positive=names.get(blend.positive or ""))


def _moved_member(trained: Trained, places: np.ndarray, names: Mapping[str, str | None]) -> Trained:
    """`places` has where each of the target's rows was. Merged classes add up."""
    now = [names.get(name) or name for name in trained.classes]
    classes = list(dict.fromkeys(now))
    return replace(
        trained,
        classes=classes,
        scores=trained.scores[places] @ (np.array(now)[:, None] == np.array(classes)),
        seen=np.array([names.get(label) or label for label in trained.seen[places].tolist()]),
        unscorable=None if trained.unscorable is None else trained.unscorable[places],
        load_model=None,
        taught=_OTHER_DATA,
    )


def _copy_work(
    intake: Intake, old: Results, new: SetupRecord, dataset: Dataset, wanted: Checked
) -> None:
    """The ticks and the members' predictions, which stand until the target is retrained."""
    old_ids, new_ids = intake.classes_before(old.dataset), intake.classes_before(dataset)
    names = {name: intake.lineage.name_in(new_ids, own) for name, own in old_ids.items()}
    path, state = intake.folder.setup_folder(new.id), old.state()
    saved = {name: _renamed_blend(blend, names) for name, blend in state.saved.items()}
    blend = state.blend and _renamed_blend(state.blend, names)
    write_state(path, replace(state, blend=blend, saved=saved, failures={}))
    places = old.target.stored.places_of(dataset.domain(new.setup.target or "").stored.rows)
    if (places >= 0).all() and all(map(names.get, old.task.classes)):
        for key, member in old.members().items():
            moved = _moved_member(member.trained, places, names)
            members.write_member(members.member_file(path, key), moved, wanted.split)


def move_target(
    intake: Intake, target_id: str, dataset_id: str, wanted: Checked, may_be_earlier: bool = False
) -> None:
    """Give a target its setup for new data.

    A study's only target starts afresh. Where there are several, nobody will train them all at
    once, so each keeps its predictions.
    """
    folder, manifest = intake.folder, intake.manifest
    if may_be_earlier and (earlier := _earlier(intake, target_id, dataset_id, wanted.setup)):
        manifest.targets[target_id] = earlier.id
        return
    before, dataset = manifest.targets.get(target_id), datasets.read_dataset(folder, dataset_id)
    record = setups.use(folder, manifest, dataset_id, dataset, wanted)
    if before is None or record.members or len(manifest.targets) == 1 or dataset.is_demo:
        return
    with suppress(StudyError):
        old = open_results(folder, before)
        if old.dataset_id != dataset_id and _rest_of(old.setup) == _rest_of(wanted.setup):
            _copy_work(intake, old, record, dataset, wanted)


def move_other_targets(intake: Intake, dataset_id: str, moved: Collection[str]) -> None:
    """One that the new data lacks, or has nothing to predict for, keeps the data that it had."""
    folder, head = intake.folder, datasets.read_record(intake.folder, dataset_id)
    for target_id, setup_id in list(intake.manifest.targets.items()):
        if target_id in moved or target_id not in (own.domain for own in head.domains):
            continue
        with suppress(InputError, StudyError):
            record = setups.read_setup(folder, setup_id)
            if not datasets.read_record(folder, record.dataset).leads_to(head):
                wanted = setup_in(datasets.read_dataset(folder, dataset_id), folder, record)
                move_target(intake, target_id, dataset_id, wanted, may_be_earlier=True)
