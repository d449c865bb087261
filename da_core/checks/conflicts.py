"""A source whose labels are swapped or recoded against the other domains'."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from da_core.evaluation.metrics import confusion_matrix, mean_auc
from da_core.methods.cross import CrossPrediction
from da_core.support.findings import Finding, Fix, warning
from da_core.support.text import listed
from da_core.task.task import Task

# A class of one or two rows can look like any other.
_LEAST_ROWS = 3
# A renamed class must be predicted under its other name this often, and this much more than under
# its own.
_LEAST_RECALL, _LEAST_GAIN, _LEAST_Z = 0.55, 0.25, 3.0
# The others' models together must rank two classes this much the wrong way round, as an AUC; and
# where there are more classes, give up to this share of each the other's name, and get this
# share of the rest right.
_MOST_AUC, _SIGNIFICANCE, _LEAST_TAKEN, _LEAST_KEPT = 0.38, 0.01, 0.4, 0.5


@dataclass(frozen=True)
class Conflict:
    """`renamed` maps the source's classes to what the domains in `against` call such rows."""

    source: int
    against: list[int]
    renamed: dict[int, int]
    is_outvoted: bool


def _renaming(confusion: np.ndarray) -> dict[int, int]:
    """The classes that the best one-to-one renaming moves, if that clearly fits better."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    sizes = confusion.sum(axis=1)
    own = np.flatnonzero(sizes >= _LEAST_ROWS)
    recalls = confusion[own] / sizes[own, None]
    rows, columns = linear_sum_assignment(recalls + 0.1 * np.eye(len(sizes))[own], maximize=True)
    moved = own[rows] != columns
    if moved.sum() < 2:
        return {}
    before, after = own[rows][moved], columns[moved]
    gained, kept = confusion[before, after], confusion[before, before]
    is_clear = (
        (gained / sizes[before]).mean() >= _LEAST_RECALL
        and ((gained - kept) / sizes[before]).mean() >= _LEAST_GAIN
        and (gained > kept).all()
        and gained.sum() - kept.sum() >= _LEAST_Z * np.sqrt(gained.sum() + kept.sum())
    )
    return dict(zip(before.tolist(), after.tolist(), strict=True)) if is_clear else {}


def _reversed_pair(cross: CrossPrediction, source: int) -> tuple[float, int, int] | None:
    """The two classes that the others most clearly see the wrong way round, after their AUC."""
    labels, scores = cross.by_others[source]
    sizes = np.bincount(labels, minlength=scores.shape[1])
    taken = confusion_matrix(labels, scores.argmax(axis=1), len(sizes)) / sizes.clip(1)[:, None]
    is_open = np.outer(*[sizes >= _LEAST_ROWS] * 2)
    if len(sizes) > 2:
        is_taken = (taken > np.diag(taken)[:, None]) & (
            taken >= min(_LEAST_TAKEN, 1.5 / len(sizes))
        )
        is_open &= is_taken & is_taken.T
        # Under a shift so large that the other classes are lost too, a swap is no surprise.
        recalls, others = np.diag(taken), max(1, (sizes > 0).sum() - 2)
        is_open &= (recalls.sum() - recalls[:, None] - recalls) / others >= _LEAST_KEPT
    found = []
    for one, other in np.argwhere(np.triu(is_open, 1)).tolist():
        is_own, (m, n) = np.isin(labels, [one, other]), sizes[[one, other]]
        lead = scores[is_own, one] - scores[is_own, other]
        auc = mean_auc((labels[is_own] == one).astype(int), np.column_stack([-lead, lead]))
        # Mann and Whitney's test, by its normal approximation.
        chance = NormalDist(0.5, math.sqrt((m + n + 1) / (12 * m * n))).cdf(auc)
        if auc <= _MOST_AUC and chance * math.comb(len(sizes), 2) <= _SIGNIFICANCE:
            found.append((auc, one, other))
    return min(found, default=None)


def _outvoted_together(cross: CrossPrediction, has_labels: list[int]) -> list[Conflict]:
    """Small or noisy domains prove nothing one by one, but may all point the same way."""
    found = []
    for source in (own for own in has_labels if own < len(cross.by_others) - 1):
        if (pair := _reversed_pair(cross, source)) is None:
            continue
        (_, a, b), means = pair, cross.mean_scores
        margins = means[..., a, a] - means[..., a, b] - means[..., b, a] + means[..., b, b]
        margins = (margins + margins.T) * ~np.eye(len(margins), dtype=bool)
        others = [own for own in has_labels if own != source]
        against = [own for own in others if margins[source, own] < 0]
        do_agree = (margins[np.ix_(against, against)].sum(axis=1) > 0).all()
        if len(against) > max(1, len(others) / 2) and do_agree:
            found.append(
                (margins[source, others].sum(), Conflict(source, against, {a: b, b: a}, True))
            )
    return [min(found, key=lambda own: own[0])[1]] if found else []


def find_conflicts(task: Task, cross: CrossPrediction) -> list[Conflict]:
    """A source is at fault when more domains contradict it than side with it."""
    confusions, count = cross.confusions, len(task.domain_names)
    has_labels = [
        domain for domain in range(count) if confusions[domain, domain].sum() >= 2 * _LEAST_ROWS
    ]
    renamings: dict[int, dict[int, dict[int, int]]] = {domain: {} for domain in has_labels}
    for one, other in itertools.permutations(has_labels, 2):
        # A true renaming shows whichever of the two is the model.
        if renamed := _renaming(confusions[other, one] + confusions[one, other].T):
            renamings[one][other] = renamed
    conflicts = []
    for source in (domain for domain in has_labels if domain < len(task.sources)):
        against, proposed = list(renamings[source]), list(renamings[source].values())
        commonest = max(proposed, key=proposed.count, default=None)
        votes = [other for other in against if renamings[source][other] == commonest]
        if votes and 2 * len(votes) > len(has_labels) - 1:
            rivals = max(len(renamings[other]) for other in votes)
            is_outvoted = len(against) > rivals or len(task.sources) in votes
            conflicts.append(Conflict(source, votes, renamings[source][votes[0]], is_outvoted))
    if any(conflict.is_outvoted for conflict in conflicts):
        return conflicts
    return _outvoted_together(cross, has_labels) or conflicts


def distrusted_sources(task: Task, conflicts: list[Conflict]) -> list[str]:
    """Those to leave out: the outvoted ones, but never all of them."""
    faulty = [conflict.source for conflict in conflicts if conflict.is_outvoted]
    return [task.sources[source] for source in faulty] if len(faulty) < len(task.sources) else []


def conflict_findings(
    task: Task, conflicts: list[Conflict], ids: dict[str, np.ndarray]
) -> Iterator[Finding]:
    left_out = distrusted_sources(task, conflicts)
    for conflict in conflicts:
        name, pairs = task.sources[conflict.source], list(conflict.renamed.items())
        renamed = ", and ".join(
            f"its '{task.classes[a]}' rows look like their '{task.classes[b]}'"
            for a, b in pairs[:2]
        )
        others = listed(task.domain_names[domain] for domain in conflict.against)
        text = (
            f"The labels of the source '{name}' conflict with {others}: {renamed}. They may be "
            "swapped or recoded. "
        )
        text += (
            "The recipe auto leaves it out until they are corrected."
            if name in left_out
            else "Check which side is right, and correct the other."
        )
        kept = [source for source in task.sources if source != name]
        fix = Fix(f"Leave {name} out", "sources", kept) if kept else None
        rows = np.flatnonzero(
            (task.domains[: len(task.labels)] == conflict.source)
            & np.isin(task.labels, list(conflict.renamed))
        )
        yield warning("conflicting-source", text, fix).at(name, task.positions[rows], ids[name])
