"""A study's targets and batches in order of arrival, and what to do about the latest."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from statistics import median_high
from typing import NamedTuple

import numpy as np

from da_core.review.claims import RecallGuarantee
from da_core.review.loop import SCORED_ROWS
from da_core.study.store import datasets, log, setups
from da_core.study.store.folder import StudyFolder
from da_core.study.store.results import open_results
from da_core.study.summary import Standing
from da_core.support.errors import StudyError
from da_core.support.text import percent_range

# The advice goes by so many of the latest.
RECENT = 6
# The fall in accuracy that is worth acting on, and the one that the answers must rule out.
_FALL, _LARGE_FALL = 0.05, 0.2


def _scored_batches(folder: StudyFolder, setup_id: str) -> dict[str, Standing]:
    """By name. They are in the data of the target with this setup."""
    if not (scores := log.read(folder).scores):
        return {}
    head = datasets.with_all_batches(folder, setups.read_setup(folder, setup_id).dataset)
    targets = folder.manifest().targets
    names = {own.name: own.domain for own in head.domains if own.domain in {*scores} - {*targets}}
    return {
        name: Standing.of_batch(
            data := datasets.read_dataset(folder, head.id), data.domain(name), scores[own]
        )
        for name, own in names.items()
    }


def of_study(folder: StudyFolder, setup_ids: Mapping[str, str], last: int | None) -> list[Standing]:
    """`setup_ids` has the targets, by name. One whose data is damaged says so when it is opened."""
    batches, names, found = {}, list(setup_ids), []
    with suppress(StudyError):
        batches = _scored_batches(folder, setup_ids[names[-1]])
    arrivals = [known.name for known in folder.manifest().domains.values()]
    for name in batches:
        later = set(arrivals[arrivals.index(name) :])
        names.insert(next((i for i, own in enumerate(names) if own in later), len(names)), name)
    for name in names[-(last or 0) :]:
        with suppress(StudyError):
            found.append(batches.get(name) or Standing.of(open_results(folder, setup_ids[name])))
    return found


def _measured(standing: Standing) -> tuple[float, tuple[float, float]] | None:
    """The accuracy and its interval, from random answers or from every row."""
    if standing.expected is not None and standing.expected.interval is not None:
        return standing.expected.value, standing.expected.interval
    if (score := standing.score) is not None and standing.labels == standing.rows:
        return score.value, score.interval
    return None


class Advice(NamedTuple):
    text: str
    # How many it asks the user to answer.
    random_rows: int = 0


def _before_any_answer(now: Standing) -> Advice:
    count = min(SCORED_ROWS, now.rows - now.labels)
    why = (
        ": its shift has likely cost accuracy."
        if now.has_drifted
        else ", to learn how good the model is."
    )
    return Advice(f"Answer {count} random rows of '{now.name}'{why}", count)


def _advice(earlier: Sequence[Standing], now: Standing) -> Advice:
    claim, is_full = now.guarantee, now.labels == now.rows
    if claim is not None and claim.audit is not None and claim.meets(claim.audit.goal):
        kind = "search" if isinstance(claim, RecallGuarantee) else "file"
        return Advice(f"Carry on: the {kind} of '{now.name}' has its claim.")
    if (measured := _measured(now)) is None:
        if is_full:
            return Advice(
                f"Every row of '{now.name}' has a label. The next file will learn from them."
            )
        if now.is_out_of_date:
            return Advice(
                f"Retrain: the models have not learned from all the labels for '{now.name}'."
            )
        return _before_any_answer(now)
    value, (low, high) = measured
    figure = f"The model is about {value:.0%} right on '{now.name}' ({percent_range((low, high))})"
    if is_full:
        figure = f"The model was {value:.0%} right on '{now.name}'"
    known = [own[0] for own in map(_measured, earlier) if own is not None]
    # Of two in the middle the better one, so that a bad batch does not lower the bar.
    usual = median_high(known) if known else None
    if usual is not None and usual - value < _FALL and low > max(usual - _LARGE_FALL, 1 - usual):
        return Advice(f"Carry on. {figure}, where {usual:.0%} is usual.")
    against = "" if usual is None else f", where {usual:.0%} is usual"
    if is_full:
        return Advice(
            f"{figure}{against}. The next file will learn from its labels. Check that one too."
        )
    if now.is_out_of_date:
        return Advice(
            f"Retrain: the models have not learned from all the labels. {figure}{against}."
        )
    if usual is None:
        return Advice(f"{figure}. If you need more, review it.")
    # An interval narrows with the root of the labels. Twice as many also teach a good deal.
    factor = np.clip(((high - low) / 2 / max(_FALL, usual - value)) ** 2 - 1, 1, 3)
    count = min(int(round(factor * now.random_labels, -1)) or 10, now.rows - now.labels)
    return Advice(f"Answer {count} more random rows. {figure}{against}.", count)


def next_step(standings: Sequence[Standing]) -> Advice:
    """What to do about the last of these. Only measured accuracy leads to "Carry on"."""
    *earlier, now = standings[-RECENT:]
    return _advice(earlier, now)
