"""What every method has in common."""

import copy
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from da_core.dataset.drafts import Drafts
from da_core.methods.numerics.memory import kernel_bytes, within_memory
from da_core.methods.numerics.view import View, view_of
from da_core.methods.parameters import parameter, parameters_of
from da_core.support.errors import InputError, NotApplicableError
from da_core.support.parallel import in_threads, listening, run_tasks
from da_core.support.text import listed
from da_core.task.folds import assign_folds
from da_core.task.preprocessing import apply_scaling
from da_core.task.task import Task

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

# Nested dicts and lists of arrays, numbers and text: all that a study can store.
Plain = dict[str, Any]

# Past this many target labels, choices that cost their cube give way to defaults that do as well.
MANY_LABELS = 1_000
NO_TARGET_LABELS = "labelled target rows, and there are none."
_FOLDS_OF_PICKED_ROWS = 5


@dataclass(frozen=True)
class Progress:
    """How far a fit has come, with its loss or error curve so far."""

    fraction: float
    message: str
    curve: Sequence[float] = ()
    curve_name: str = ""


@dataclass
class Fit:
    """One fit in progress: its inputs, and what it has to tell the user."""

    view: View
    sources: tuple[int, ...]
    report: Callable[[Progress], object]
    notes: list[str] = field(default_factory=list)
    history: Plain = field(default_factory=dict)
    # The probabilities of the rows to predict, if the method comes by them on its way.
    unlabelled: np.ndarray | None = None

    @property
    def task(self) -> Task:
        return self.view.task

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def run(
        self,
        function: Callable[[Shared, Item], Result],
        shared: Shared,
        items: Sequence[Item],
        message: str,
        span: tuple[float, float] = (0, 1),
        curve: tuple[str, Callable[[Result], np.ndarray]] | None = None,
    ) -> list[Result]:
        """Run independent tasks, reporting progress across `span` and their mean curve."""
        results: list[Result] = []
        shown: list[float] = []
        lock = threading.Lock()

        def report() -> None:
            fraction = span[0] + (span[1] - span[0]) * len(results) / max(1, len(items))
            text = f"{message}, {len(results)} of {len(items)}" if results else message
            self.report(Progress(fraction, text, list(shown), curve[0] if curve else ""))

        def grow(values: Sequence[float]) -> None:
            with lock:  # the tasks call it from their threads
                if len(values) > len(shown):
                    shown[:] = values
                    report()

        report()
        token = listening.set(grow if curve else None)
        try:
            for result in run_tasks(function, shared, items):
                with lock:
                    results.append(result)
                    if curve is not None:
                        shown[:] = np.mean([curve[1](r) for r in results], axis=0).tolist()
                    report()
        finally:
            listening.reset(token)
        return results


@contextmanager
def quiet_solvers() -> Iterator[None]:
    """Solvers are stopped early on purpose, and judged by their held-out score."""
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes", UserWarning)
        yield


def _summing_to_one(scores: np.ndarray) -> np.ndarray:
    return np.asarray(scores / scores.sum(axis=1, keepdims=True))


def source_positions(task: Task, names: Sequence[str] | None) -> tuple[int, ...]:
    if unknown := [name for name in names or () if name not in task.sources]:
        raise InputError(
            f"There is no source {listed(unknown)}. Choose from {listed(task.sources, 20)}."
        )
    return tuple(i for i, name in enumerate(task.sources) if names is None or name in names)


@dataclass(kw_only=True, eq=False, repr=False)
class Method:
    """A scikit-learn-style estimator whose `fit` takes a task.

    Subclasses write `_fit` and `_predict`. After `fit` it has `classes_`, `out_of_fold_` (for the
    task's scored rows), `history_`, `notes_`, and in `scaling_` and `model_` all that it needs
    to predict. scikit-learn takes over a second to import, so only `fit` does that.
    """

    needs_target_labels: ClassVar[bool] = False
    needs_sources: ClassVar[bool] = True
    needs_labels: ClassVar[bool] = True
    is_thread_safe: ClassVar[bool] = True
    scores_any_class: ClassVar[bool] = False
    # Of those to predict. Their kernel values then take about 25 MB.
    rows_at_a_time: ClassVar[int] = 1_024

    sources: Sequence[str] | None = parameter(
        "sources", None, "Sources", "The sources to learn from; all of them by default."
    )
    preprocessing: str | None = parameter(
        "steps", None, "Preprocessing", "Steps for this member alone; the study's by default."
    )
    seed: int = parameter("int", 0, "Seed", "Fixes this member's random choices.", high=2**31 - 1)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise InputError(f"{type(self).__name__} has no parameter {listed(sorted(unknown))}.")
        self.__dict__.update(params)
        return self

    def __repr__(self) -> str:
        settings = (f"{name}={value!r}" for name, value in self.get_params().items())
        return f"{type(self).__name__}({', '.join(settings)})"

    def uses_seed(self, task: Task) -> bool:
        return False

    def _view(self, task: Task) -> View:
        return view_of(task, self.preprocessing)

    def _fit(self, fit: Fit) -> tuple[Plain, np.ndarray]:
        """Return the model and its out-of-fold probabilities."""
        raise NotImplementedError

    def _predict(self, model: Plain, points: np.ndarray) -> np.ndarray:
        """Return class probabilities for preprocessed target rows."""
        raise NotImplementedError

    def _bytes_needed(self, task: Task) -> tuple[int, int]:
        """Roughly the memory that a fit shares, and what each of its parallel tasks adds."""
        return kernel_bytes(task), 6 * kernel_bytes(task)

    def fit(self, task: Task, progress: Callable[[Progress], object] | None = None) -> Self:
        if not isinstance(task, Task):
            raise InputError("A method is fitted to a task: fit(Study().load(data).task).")
        for described in parameters_of(type(self)):
            described.check(getattr(self, described.name))
        scored = len(task.folds)
        if not task.sources and self.needs_sources:
            raise NotApplicableError("It learns from sources, and there are none.")
        if self.needs_labels and not task.can_be_learned:
            raise NotApplicableError("It needs labelled rows of two classes.")
        # With no source, each fold must leave labels of two classes to learn from.
        seen = (task.labels[task.target_training_rows(fold)] for fold in range(task.n_folds))
        is_too_few = self.needs_labels and not task.sources and any(len({*own}) < 2 for own in seen)
        if is_too_few:
            task = replace(task, folds=task.folds[:0], groups=None)
        if self.needs_target_labels and not task.n_folds:
            added = task.labels[task.labelled_target_rows]
            if not len(added):
                raise NotApplicableError(f"It needs {NO_TARGET_LABELS}")
            # Picked rows can guide its choices, though they give no estimate.
            task = replace(task, folds=assign_folds(added, _FOLDS_OF_PICKED_ROWS, 0))
        sources = source_positions(task, self.sources)
        notes: list[str] = []
        with quiet_solvers(), within_memory(task, *self._bytes_needed(task), notes):
            view = self._view(task)
            fit = Fit(view, sources, progress or (lambda _: None), notes)
            self.model_, out_of_fold = self._fit(fit)
        unknown = np.full((scored, len(task.classes)), 1 / len(task.classes))
        self.out_of_fold_ = unknown if is_too_few else out_of_fold[:scored]
        self.classes_ = np.array(task.classes)
        self.n_features_in_ = task.features.shape[1]
        self.scaling_ = fit.view.scaling
        self.history_, self.notes_ = fit.history, fit.notes
        self._unlabelled = fit.unlabelled
        return self

    def fit_predict_proba(
        self, task: Task, progress: Callable[[Progress], object] | None = None
    ) -> np.ndarray:
        """Fit, and return the probabilities of the task's unlabelled rows."""
        self.fit(task, progress)
        if self._unlabelled is None:
            return self.predict_proba(task.unlabelled)
        return _summing_to_one(self._unlabelled)

    def _checked(self, features: np.ndarray) -> np.ndarray:
        if not hasattr(self, "model_"):
            raise InputError("This method is not fitted yet. Call fit(task) first.")
        if hasattr(features, "columns"):
            raise InputError("Give a table to Study.predict, which matches its columns by name.")
        features = np.asarray(features, np.float32)
        if np.isinf(features).any():
            raise InputError("The features hold an infinite value. Correct it, or make it NaN.")
        if features.ndim != 2 or features.shape[1] != self.n_features_in_ or not len(features):
            raise InputError(
                f"Expected rows of {self.n_features_in_} features, but got shape {features.shape}."
            )
        return features

    def predict_proba(self, features: np.ndarray, drafts: Drafts | None = None) -> np.ndarray:
        """Probabilities over `classes_` for target rows in their original units.

        Few methods read the rows' `drafts`.
        """
        features = self._checked(features)

        def score(part: np.ndarray) -> np.ndarray:
            return self._predict(self.model_, apply_scaling(self.scaling_, part))

        parts = np.split(features, range(self.rows_at_a_time, len(features), self.rows_at_a_time))
        each = in_threads if self.is_thread_safe else map
        return _summing_to_one(np.concatenate(list(each(score, parts)), dtype=float))

    def predict(self, features: np.ndarray) -> np.ndarray:
        return np.asarray(self.classes_[self.predict_proba(features).argmax(axis=1)])

    def among(self, classes: Sequence[str]) -> Self:
        """The same model with these `classes_`, if it can score classes that it has not seen."""
        if not self.scores_any_class:
            return self
        (other := copy.copy(self)).classes_ = np.array(classes)
        return other

    def fitted_state(self) -> Plain:
        return {k: v for k, v in vars(self).items() if k.endswith("_") and not k.startswith("_")}

    def restore(self, state: Plain) -> Self:
        """Take on what `fitted_state` returned."""
        self.__dict__.update({k: v for k, v in state.items() if k.endswith("_") and k[0] != "_"})
        return self
