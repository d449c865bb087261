"""The finished file with its claim."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from da_core.ensemble.combine import Ensemble
from da_core.methods.member import Member, labels_in_file_order
from da_core.predict.predictor import without_staleness
from da_core.review.claims import Guarantee, best_guarantee, proved_guarantees
from da_core.review.records import Audit
from da_core.study.reviewing.sheets import own_columns
from da_core.study.store.results import Results
from da_core.support.codes import membership
from da_core.support.errors import InputError
from da_core.support.findings import Finding, warning
from da_core.support.storage import content_key
from da_core.support.text import counted
from da_core.task.task import Task
from da_core.writers.tables import shaped, side_by_side


def signature(ensemble: Ensemble) -> str:
    """Changes when the ensemble is ticked anew or retrained."""
    blend = {k: v for k, v in asdict(ensemble.blend).items() if k != "recall" or v is not None}
    return content_key([blend, [(m.key, m.finished) for m in ensemble.members]])


def _differing(results: Results, audit: Audit, model: Member | Ensemble) -> int:
    """The rows for which the model predicts another class than the audit froze."""
    task, predicted = model.task, np.full(len(results.target) + 1, "", object)
    if task.target != results.target.name or task.target_size != len(results.target):
        return len(audit.rows)
    predicted[task.positions[task.unlabelled_rows]] = np.array(task.classes)[model.predicted]
    own = predicted[np.minimum(audit.rows, len(results.target))]
    return int(((own != "") & (own != audit.predictions)).sum())


def guarantee_of(results: Results, model: Member | Ensemble) -> Guarantee:
    """The best among the audits of this very model. A threshold may have drifted a little since."""
    own = signature(model) if isinstance(model, Ensemble) else None
    audits = list(results.ledger.audits_for().values())
    each = [
        Guarantee(results.ledger, audit)
        for audit in reversed(audits)
        if audit.signature == own or not _differing(results, audit, model)
    ]
    unaudited = Guarantee(results.ledger, is_void=bool(audits))
    return min(each, key=lambda guarantee: guarantee.most_errors, default=unaudited)


def model_findings(results: Results, model: Member | Ensemble) -> list[Finding]:
    """Audited predictions are out of date on purpose, and so is any model beside a claim."""
    is_audited = guarantee_of(results, model).audit is not None
    is_settled = is_audited or best_guarantee(results.ledger).is_proved
    return without_staleness(model.findings) if is_settled else model.findings


def unaudited_findings(results: Results, model: Member | Ensemble) -> list[Finding]:
    """A warning if the model's predictions are not those that the standing claim is for."""
    best = best_guarantee(results.ledger)
    if (
        best.audit is None
        or not best.is_proved
        or not (count := _differing(results, best.audit, model))
    ):
        return []
    text = (
        f"These predictions are unproved, and differ from the proved ones in "
        f"{counted(count, 'row')}. The claim is only about the proved labels."
    )
    return [warning("unaudited", text)]


def standing(results: Results) -> Guarantee:
    """The claim whose frozen predictions fill the finished file.

    Of two classes, the rows that a search has left are the other one, whatever a model says.
    """
    best = best_guarantee(results.ledger)
    if best.is_proved or len(results.task.classes) != 2:
        return best
    # Once the sought class is merged with the frozen one, the search says nothing of those rows.
    found = [
        own
        for own in proved_guarantees(results.ledger)
        if own.audit and own.audit.find not in own.audit.predictions
    ]
    return next(iter(found), best)


def needs_no_model(results: Results) -> bool:
    """Every row has a label or a frozen prediction, or else a search has proved what it found."""
    return not len(standing(results).unaudited) or bool(proved_guarantees(results.ledger))


def _changed_from(task: Task, labels: np.ndarray) -> np.ndarray:
    """Where the final label is not a draft's, what that said. Several drafts are named."""
    places, changes = task.positions[task.target_rows], [list[str]() for _ in labels]
    for name, said in (each := task.drafts.take(task.target_rows).said).items():
        for place, label in zip(places, said.labels, strict=True):
            if label and labels[place] not in ("", label):
                changes[place].append(f"{name}: {label}" if len(each) > 1 else label)
    return np.array(["; ".join(own) for own in changes], object)


def finished_table(results: Results, model: Member | Ensemble | None) -> pd.DataFrame:
    """Every target row with its final label: by `model`, or with None by the best claim."""
    task, target, best = results.task, results.target, standing(results)
    audit = best.audit if model is None and best.is_proved else None
    if (model := model or results.combine(results.blend())) is not None:
        audit = audit or guarantee_of(results, model).audit
    elif not needs_no_model(results):
        raise InputError("The ensemble has no member. Train or tick at least one.")
    waiting = task.positions[task.unlabelled_rows]
    labels = labels_in_file_order(task).astype(object)
    confidence, unfamiliar = np.ones(len(target)), np.zeros(len(target))
    source = np.where(results.split.shown, "given", np.where(labels != "", "reviewed", "predicted"))
    source[list(results.ledger.corrections)] = "reviewed"
    if model is not None:
        labels[waiting] = np.array(task.classes)[model.predicted]
        confidence[waiting], unfamiliar[waiting] = model.confidences, results.unfamiliar(model)
    if (audit := audit or (best.audit if model is None else None)) is not None:
        kept = np.isin(audit.rows, waiting)
        rows = audit.rows[kept]
        labels[rows], confidence[rows] = audit.predictions[kept], audit.confidences[kept]
        if audit.unfamiliar is not None:
            unfamiliar[rows] = audit.unfamiliar[kept]
    source[labels == ""], confidence[labels == ""] = "unread", np.nan
    source[list(task.empty)], confidence[list(task.empty)] = "empty", np.nan
    results_part = {
        "final_label": labels,
        "label_source": source,
        "confidence": confidence.round(6),
        "unfamiliar": unfamiliar.round(6),
    }
    if task.drafts:
        results_part["changed_from"] = _changed_from(task, labels)
    own = own_columns(results, np.arange(len(target)), {"id", *results_part}.__contains__, True)
    if (shape := results.dataset.schema.codes) is None:
        return side_by_side(own, pd.DataFrame(results_part))
    chances = np.where((labels == "")[:, None], np.nan, membership(labels, task.tallied, True))
    if model is not None:
        chances[waiting] = task.tally(model.probabilities).round(6)
    by_code = pd.DataFrame(chances, columns=[f"p_{code}" for code in task.tallied])
    return side_by_side(own, shaped(labels, shape), pd.DataFrame(results_part), by_code)
