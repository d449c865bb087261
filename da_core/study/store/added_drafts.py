"""Predictions that were added from a file, which are drafts as a column's labels are."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.dataset.drafts import Said
from da_core.methods.catalog import OWN_PREDICTIONS
from da_core.study.store import datasets, setups
from da_core.study.store.folder import StudyFolder
from da_core.study.store.members import member_file, read_member
from da_core.study.store.state import STATE_FILE, read_state
from da_core.support.errors import StudyError
from da_core.support.storage import Stamp, stamp_of


@lru_cache(maxsize=256)
def _files(setup_folder: Path, stamp: Stamp) -> dict[str, Path]:
    state = read_state(setup_folder)[0]
    return {
        state.names.get(key, key): member_file(setup_folder, key)
        for key, request in state.requests.items()
        if request.method == OWN_PREDICTIONS and key not in state.deleted
    }


def prediction_files(setup_folder: Path) -> dict[str, Path]:
    """By the name of each member of added predictions."""
    return _files(setup_folder, stamp_of(setup_folder / STATE_FILE))


@lru_cache(maxsize=256)
def _said(path: Path, rows: int, stamp: Stamp) -> Said:
    trained = read_member(path, rows, lambda _: {})
    scores, labels = (
        trained.scores,
        np.array(trained.classes, object)[trained.scores.argmax(axis=1)],
    )
    # Of a row whose label it saw, it says nothing that could be learned from.
    is_gap = np.ptp(scores, axis=1) < 1e-9
    is_gap |= False if trained.unscorable is None else trained.unscorable
    return Said(np.where(is_gap, "", labels), np.where(is_gap, np.nan, scores.max(axis=1)))


def _of_setup(folder: StudyFolder, setup_id: str, target: Domain) -> dict[str, Said]:
    said = {}
    for name, path in prediction_files(folder.setup_folder(setup_id)).items():
        with suppress(StudyError):  # it is reported as a damaged member
            said[name] = _said(path, len(target), stamp_of(path))
    return said


def added_drafts(
    folder: StudyFolder, setup_id: str, dataset: Dataset, target: Domain
) -> Mapping[str, dict[str, Said]]:
    """By domain: the target's, and those of the other targets, which may be its sources."""
    if not (own := _of_setup(folder, setup_id, target)):
        return {}
    found, standing = {target.name: own}, folder.manifest().targets
    for domain in dataset.domains:
        if domain is not target and (other := standing.get(domain.stored.domain)):
            with suppress(StudyError):
                record = datasets.read_record(folder, setups.read_setup(folder, other).dataset)
                if any(listed.table == domain.stored.table for listed in record.domains):
                    found[domain.name] = _of_setup(folder, other, domain)
    return found
