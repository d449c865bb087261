"""Members that the user brings along. The study keeps their probabilities, never their code."""

import itertools
import time
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from da_core.dataset.predictions import read_predictions
from da_core.encoders.hub import Permit
from da_core.methods.catalog import OWN, OWN_PREDICTIONS
from da_core.methods.member import Trained, labels_in_file_order, train
from da_core.methods.own import OwnEstimator
from da_core.methods.request import Request
from da_core.study.store.results import Results
from da_core.support.errors import InputError, NotApplicableError, ShiftLabError
from da_core.support.notebook import Reporter
from da_core.support.storage import content_key
from da_core.support.text import MAX_NAME, checked_name, counted, listed

_NOT_STORED = "The study keeps its probabilities but no model, so {} cannot label new files."
# So many labels without a single error suggest that the model did see them.
_TOO_GOOD_ROWS = 20


def _key_of_name(results: Results, name: str) -> str:
    """That of the user's own member of this name, which is to be replaced; or else a new one."""
    same = [member for member in results.members().values() if member.name == name]
    if name in results.state().saved or (same and same[0].family != OWN):
        raise InputError(
            f"Another member or an ensemble is named '{name}'. Choose a different name."
        )
    key = content_key([OWN, name])
    while key in results.members():  # it had this name once, and was renamed
        key = content_key(key)
    return same[0].key if same else key


def place_for(
    results: Results, name: str | None, estimator: Any, request: Request
) -> tuple[str, str]:
    """An estimator's key and name. One without a name is known by its settings."""
    if name is not None:
        return _key_of_name(results, checked_name(name)), checked_name(name)
    steps = [step for _, step in getattr(estimator, "steps", [("", estimator)])]
    # skada wraps each step in a selector of domains.
    kinds = [
        type(step.base_estimator if hasattr(step, "mask_target_labels") else step) for step in steps
    ]
    title = " + ".join(kind.__name__ for kind in kinds)[:MAX_NAME]
    return content_key([title, repr(estimator.get_params()), request.new_key()]), title


def _store(results: Results, trained: Trained) -> None:
    with results.editing() as state:
        state.deleted = [key for key in state.deleted if key != trained.key]
        state.names.setdefault(trained.key, trained.name)
    results.add(replace(trained, load_model=None))


def add_estimator(
    results: Results,
    estimator: Any,
    key: str,
    name: str,
    request: Request,
    permit: Permit,
    report: Reporter,
) -> Trained:
    """Returns the member with its model, which the caller alone holds."""
    for part in results.spaces.missing(request.space):
        results.spaces.encoded(part, permit, report)
    method = OwnEstimator(**request.settings).using(estimator)
    try:
        trained = train(
            results.task,
            key,
            request,
            results.spaces,
            lambda now: report(now.fraction, f"{name}: {now.message}"),
            method,
        )
    except ShiftLabError:
        raise
    except Exception as error:  # the user's code can fail in any way
        raise NotApplicableError(
            f"'{name}' could not be trained ({type(error).__name__}: {error}). It is given a "
            "matrix of numbers with no column names, and the classes as 0, 1, 2 and so on."
        ) from error
    notes = [*trained.notes, _NOT_STORED.format(f"once it is opened again, '{name}'")]
    _store(results, trained := replace(trained, name=name, notes=notes))
    return trained


def _free_name(results: Results, name: str, scores: np.ndarray) -> str:
    """With a number, if other predictions have that name. The same ones keep theirs."""
    others = {
        m.name for m in results.members().values() if not np.array_equal(m.trained.scores, scores)
    }
    numbered = (f"{name[: MAX_NAME - 6]} ({number})" for number in itertools.count(2))
    return next(own for own in itertools.chain([name], numbered) if own not in others)


def add_predictions(
    results: Results, data: Any, name: str | None, saw_labels: bool | None, replaces: bool = True
) -> str:
    """Returns the member's key. It `replaces` one of its name only if that name was given."""
    task, target = results.task, results.target
    given = read_predictions(data, target, task.classes, results.dataset.schema)
    if len(target.position_of) < len(target):
        raise InputError(f"'{target.name}' repeats ids, so {given.origin} cannot be matched to it.")
    rows, labels = pd.Index(given.ids).get_indexer(target.ids), labels_in_file_order(task)
    waiting = task.positions[task.unlabelled_rows]
    if len(lacking := target.ids[waiting[rows[waiting] < 0]]):
        raise InputError(
            f"{given.origin} has no prediction for {counted(len(lacking), 'unlabelled row')} of "
            f"'{target.name}': id {listed(lacking, 3)}. Add them; a blank label abstains."
        )
    covers_labels = (rows >= 0) & (labels != "")
    if not isinstance(saw_labels, bool | np.bool_) and (
        saw_labels is not None or covers_labels.any()
    ):
        raise InputError(
            "Was that model trained on, tuned on or shown the labelled target rows? If so, they "
            "cannot score it. To say, ⟦saw_labels⟧."
        )
    scores = np.where(rows[:, None] < 0, 1 / len(given.classes), given.scores[rows])
    if name is None or not replaces:
        name = _free_name(
            results, checked_name(given.name[:MAX_NAME] if name is None else name), scores
        )
    name = checked_name(name)
    notes = [*given.notes, _NOT_STORED.format(f"'{name}'")]
    if spare := len(given.ids) - int((rows >= 0).sum()):
        notes.append(
            f"{counted(spare, 'id')} in {given.origin} are not the target's, and are left out."
        )
    is_right = np.array(given.classes)[scores.argmax(axis=1)] == labels
    if not saw_labels and is_right.sum() == covers_labels.sum() >= _TOO_GOOD_ROWS:
        notes.append(
            f"'{name}' gets every labelled row right. If it saw them, add it again and say so."
        )
    trained = Trained(
        key=_key_of_name(results, name),
        name=name,
        request=Request.of(task, OWN_PREDICTIONS, {}),
        classes=given.classes,
        scores=scores,
        seen=labels,
        notes=notes,
        seconds=0,
        created=time.time(),
        finished=time.time(),
        load_model=None,
        unscorable=(rows < 0) | (covers_labels & bool(saw_labels)),
    )
    _store(results, trained)
    return trained.key
