"""A source whose labels are swapped or recoded against the other domains'."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from statistics import NormalDist

import numpy as np

from da_core.evaluation.metrics import confusion_matrix, mean_auc
from da_core.methods.cross import CrossPrediction, scaled_apart
from da_core.support.findings import Finding, Fix, warning
from da_core.support.text import listed
from da_core.tables.labels import are_nested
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
# The z-score by which the other domains must side with one of two that conflict.
_LEAST_LEAD = 2.0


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
    # Where one side only has more classes, its finer grades are no other names.
    mine, theirs = {*np.flatnonzero(sizes)}, {*np.flatnonzero(confusion.sum(axis=0))}
    if (mine < theirs or theirs < mine) and not {*before, *after} <= mine & theirs:
        return {}
    gained, kept = confusion[before, after], confusion[before, before]
    is_clear = (
        (gained / sizes[before]).mean() >= _LEAST_RECALL
        and ((gained - kept) / sizes[before]).mean() >= _LEAST_GAIN
        and (gained > kept).all()
        and gained.sum() - kept.sum() >= _LEAST_Z * np.sqrt(gained.sum() + kept.sum())
    )
    return dict(zip(before.tolist(), after.tolist(), strict=True)) if is_clear else {}


def _auc_error(own: int, others: int) -> float:
    """Of a ranking by chance, as in Mann and Whitney's test."""
    return math.sqrt((own + others + 1) / (12 * own * others))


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
        chance = NormalDist(0.5, _auc_error(m, n)).cdf(auc)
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


def _rankings(task: Task, label: int) -> tuple[np.ndarray, np.ndarray]:
    """[domain, domain]: how well each ranks the other's rows of this class, as an AUC and its z.

    A domain ranks along the line from its other rows' mean to the class's. That needs few rows, and
    survives columns that one side lacks. Both directions are averaged.
    """
    features, count = scaled_apart(task)[: len(task.labels)], len(task.domain_names)
    parts = [task.domains[: len(task.labels)] == domain for domain in range(count)]
    sides = [
        (features[own & (task.labels == label)], features[own & (task.labels != label)])
        for own in parts
    ]
    able = [domain for domain in range(count) if min(map(len, sides[domain])) >= _LEAST_ROWS]
    leads, scores = np.zeros((2, count, count))
    for judge, judged in itertools.permutations(able, 2):
        line = sides[judge][0].mean(axis=0) - sides[judge][1].mean(axis=0)
        own, rest = (rows @ line for rows in sides[judged])
        along = np.concatenate([own, rest])
        is_own = (np.arange(len(along)) < len(own)).astype(int)
        leads[judge, judged] = mean_auc(is_own, np.column_stack([-along, along])) - 0.5
        scores[judge, judged] = leads[judge, judged] / _auc_error(len(own), len(rest))
    return 0.5 + (leads + leads.T) / 2, (scores + scores.T) / 2


def _class_apart(task: Task, pair: list[int]) -> int:
    """The one that other domains' further classes are least like, as 'none' is beside grades."""
    features, is_further = scaled_apart(task)[: len(task.labels)], ~np.isin(task.labels, pair)
    domains = task.domains[: len(task.labels)]
    is_there = np.isin(domains, domains[is_further])
    rows = {label: features[is_there & (task.labels == label)] for label in pair}
    if not all(map(len, rows.values())):
        return pair[0]
    further = features[is_further].mean(axis=0)
    return max(pair, key=lambda own: float(np.linalg.norm(rows[own].mean(axis=0) - further)))


def _inverted(task: Task) -> list[Conflict]:
    """A source of two classes that the others rank the wrong way round, whatever theirs are.

    Each pair of domains speaks with the evidence that it has, so a judge with a handful of rows
    cannot drown one with hundreds. Where two conflict, the others decide which is at fault.
    """
    rankings, found, target = cache(partial(_rankings, task)), [], len(task.sources)
    for source in range(target):
        pair = np.unique(task.labels[task.domains[: len(task.labels)] == source]).tolist()
        if len(pair) != 2:
            continue
        aucs, said = rankings(_class_apart(task, pair))
        is_against = (said[source] < -_LEAST_Z) & (aucs[source] <= _MOST_AUC)
        if not is_against.any() or said[source].max() > _LEAST_Z:
            continue
        rival = int(said[source].argmin())
        lead = (said[rival].sum() - said[source].sum()) / math.sqrt(
            max(1, said.any(axis=0).sum() - 2)
        )
        if lead >= 0 or rival == target:
            is_outvoted = bool(lead >= _LEAST_LEAD or is_against[target])
            against, swap = (
                np.flatnonzero(is_against).tolist(),
                dict(zip(pair, pair[::-1], strict=True)),
            )
            found.append((said[source].sum(), Conflict(source, against, swap, is_outvoted)))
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
        renamed = _renaming(confusions[other, one] + confusions[one, other].T)
        if renamed and not any(are_nested(*(task.classes[c] for c in p)) for p in renamed.items()):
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
    inverted = _inverted(task)
    if any(conflict.is_outvoted for conflict in inverted):
        return inverted
    return _outvoted_together(cross, has_labels) or conflicts or inverted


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
