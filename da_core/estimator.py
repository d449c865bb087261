"""ShiftLab as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, assert_all_finite, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from da_core.dataset.dataset import Dataset
from da_core.dataset.from_arrays import dataset_from_arrays
from da_core.dataset.new_rows import stream_new_rows
from da_core.encoders.catalog import parts_for
from da_core.encoders.hub import Permit
from da_core.encoders.spaces import Spaces
from da_core.ensemble.combine import Ensemble, combine
from da_core.evaluation.measures import ACCURACY
from da_core.predict.predictor import Predictor
from da_core.support.errors import InputError, NotApplicableError
from da_core.support.findings import Finding
from da_core.support.notebook import Reporter, notebook_progress
from da_core.support.parallel import workers
from da_core.support.text import as_names, listed
from da_core.task.setup import Setup, resolve_setup
from da_core.training.in_memory import MemoryShelf
from da_core.training.recipes import DEFAULT_RECIPE

_CONVENTIONS = ("shiftlab", "skada")


def _holds_text(X: Any) -> bool:
    if not isinstance(X, list | tuple | np.ndarray | pd.Series):
        return False
    if isinstance(X, np.ndarray | pd.Series) and X.dtype.kind not in "OUT":
        return False
    return any(isinstance(cell, str) for cell in np.asarray(X, object).flat)


class ShiftLabClassifier(ClassifierMixin, BaseEstimator):
    """A recipe or a method, which learns from several domains to label the rows of one.

    Parameters
    ----------
    recipe : 'auto', 'quick' or 'paper'.
    method : One of `method_names()`, to train in place of a recipe.
    method_params : That method's parameters.
    target : The target's value in `sample_domain`. By default, the domain with unlabelled rows.
    convention : With 'skada', negative domains are the target, and the label -1 means none.
    metric : What `predict` decides by: 'accuracy', 'balanced-accuracy', 'f1' or 'auc'.
    preprocessing, encoder, folds : As for a `Study`.
    random_state : Fixes the folds of the estimate.
    n_jobs : The cores to use; all by default.

    Attributes
    ----------
    classes_ : The labels, of the type that was given.
    target_ : The target's value in `sample_domain`, or None if no domain was the target.
    ensemble_ : The `Ensemble`, with its members and its estimated accuracy.
    findings_ : What to know about the data.
    """

    # Asked for by default, so that routing needs no set_fit_request.
    __metadata_request__fit = {"sample_domain": True}
    __metadata_request__score = {"sample_domain": True}
    __metadata_request__predict = {"sample_domain": True}
    __metadata_request__predict_proba = {"sample_domain": True}

    def __init__(
        self,
        recipe: str = DEFAULT_RECIPE,
        *,
        method: str | None = None,
        method_params: Mapping[str, Any] | None = None,
        target: Any = None,
        convention: str = "shiftlab",
        metric: str = ACCURACY,
        preprocessing: str = "auto",
        encoder: str | Sequence[str] | None = None,
        folds: int = 5,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.recipe = recipe
        self.method = method
        self.method_params = method_params
        self.target = target
        self.convention = convention
        self.metric = metric
        self.preprocessing = preprocessing
        self.encoder = encoder
        self.folds = folds
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _rows(self, X: Any, is_first: bool) -> Any:
        if _holds_text(X):
            X = pd.DataFrame(np.asarray(X, object))
        is_table = isinstance(X, pd.DataFrame)
        how = {"accept_sparse": "csr", "ensure_all_finite": "allow-nan", "dtype": "numeric"}
        X = validate_data(self, X, reset=is_first, skip_check_array=is_table, **how)
        if not is_table and hasattr(self, "feature_names_in_"):
            X, is_table = pd.DataFrame(X, columns=self.feature_names_in_), True
        if is_table and not hasattr(self, "feature_names_in_"):
            X = X.set_axis(range(1, X.shape[1] + 1), axis=1)
        return X.reset_index(drop=True) if is_table else X

    def _labels(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """The labels that are there, and a mask of their rows."""
        if y is None:
            raise InputError(
                "ShiftLabClassifier requires y to be passed, but the target y is None."
            )
        # NumPy would turn NaN among words into a word, and whole numbers beside NA into floats.
        is_loose = isinstance(y, list) or (
            isinstance(y, pd.Series) and not isinstance(y.dtype, np.dtype)
        )
        cells = np.asarray(
            y.astype(object) if is_loose and not isinstance(y, list) else y,
            object if is_loose else None,
        )
        cells = pd.Series(column_or_1d(cells, warn=True))
        is_known = ~(cells.isna() | cells.isin(["", *([-1] if self.convention == "skada" else [])]))
        known = cells[is_known].infer_objects()
        is_words = (
            known.dtype.kind == "O" and getattr(getattr(y, "dtype", None), "kind", "U") == "U"
        )
        return known.to_numpy(str if is_words else None), is_known.to_numpy()

    def _domains(self, sample_domain: Any) -> np.ndarray:
        domains = column_or_1d(np.asarray(sample_domain, object))
        if pd.isna(domains).any():
            raise InputError(
                f"sample_domain is missing in row {pd.isna(domains).argmax()}. Fill it in."
            )
        if self.convention == "skada":
            if not all(isinstance(domain, int | float | np.number) for domain in set(domains)):
                raise InputError("With convention='skada', sample_domain holds numbers.")
            if self.target is None:
                return np.where(domains < 0, -1, domains)
        return domains

    def _choose_target(self, domains: np.ndarray, is_known: np.ndarray) -> Any:
        names = list(pd.unique(domains))
        if self.target is not None and self.target not in names:
            raise InputError(
                f"The target {self.target!r} is not in sample_domain, which has {listed(names)}."
            )
        if self.target is not None or len(names) == 1:
            return self.target
        if self.convention == "skada":
            return -1 if -1 in names else None
        if len(waiting := pd.unique(domains[~is_known])) > 1:
            raise InputError(
                f"{listed(waiting)} all have unlabelled rows. Name the target with target=."
            )
        return waiting[0] if len(waiting) else None

    def _train(self, dataset: Dataset, report: Reporter) -> tuple[Ensemble, Spaces]:
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        choices = Setup(
            target=dataset.names[-1], preprocessing=self.preprocessing, seed=seed, folds=self.folds
        )
        parts, spaces = parts_for(dataset, as_names(self.encoder or ())), Spaces(dataset)
        for part in spaces.missing(parts):
            spaces.encoded(part, Permit(download=True), report)
        shelf = MemoryShelf(dataset, resolve_setup(dataset, choices), spaces, parts)
        # With no target, its place is taken by copies of the sources, of which checks say nothing.
        checked = () if self.target_ is None else shelf.checks.findings
        self.findings_, planner = [*dataset.findings, *checked], shelf.planner(self.metric)
        if self.method is None:
            plan = planner.recipe(self.recipe)
        else:
            plan = planner.methods([(self.method, dict(self.method_params or {}))])
        blend = plan.blend or replace(planner.current, members=list(plan.requests))
        voters = {key: plan.requests[key] for key in blend.members}
        ensemble = combine(blend, shelf.train(voters, report), plan.name or "Ensemble")
        if ensemble is None:
            raise NotApplicableError(shelf.failures[0])
        return ensemble, spaces

    def fit(self, X: Any, y: Any, sample_domain: Any = None) -> Self:
        """`X` is a matrix, a DataFrame or a list of texts. None, NaN or '' in `y` is no label.

        Without `sample_domain`, the labelled rows are the source and any others the target.
        """
        if self.convention not in _CONVENTIONS:
            raise InputError(
                f"convention is one of {listed(_CONVENTIONS)}, not {self.convention!r}."
            )
        if self.method_params and self.method is None:
            raise InputError("method_params are the parameters of a method. Name it with method=.")
        X, (labels, is_known) = self._rows(X, is_first=True), self._labels(y)
        domains = self._domains(np.zeros(len(is_known)) if sample_domain is None else sample_domain)
        check_consistent_length(X, is_known, domains)
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
        self.classes_, known_codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("Learning needs two classes, and the labels hold one class or none.")
        codes = np.full(len(is_known), -1)
        codes[is_known] = known_codes
        self.target_ = self._choose_target(domains, is_known)
        names = [str(label) for label in self.classes_]
        dataset = dataset_from_arrays(
            X, codes, names, None if sample_domain is None else domains, self.target_
        )
        with workers(self.n_jobs), notebook_progress(None) as report:
            self.ensemble_, spaces = self._train(dataset, report)
        self._predictor = Predictor.of(self.ensemble_, spaces)
        self._order = np.array([self.ensemble_.task.classes.index(name) for name in names])
        return self

    def predict_proba(self, X: Any, sample_domain: Any = None) -> np.ndarray:
        """Every row is taken as the target's. `sample_domain` is there for skada's callers."""
        check_is_fitted(self, "ensemble_")
        X = self._rows(X, is_first=False)
        notes: list[Finding] = []
        rows = next(stream_new_rows({"X": X}, self._predictor.schema, notes))
        if len(rows.ids) < X.shape[0]:
            raise InputError(next(each.text for each in notes if each.kind == "broken-picture"))
        return self._predictor.probabilities(rows, Permit(download=True))[:, self._order]

    def predict(self, X: Any, sample_domain: Any = None) -> np.ndarray:
        scores = self.predict_proba(X)[:, np.argsort(self._order)]
        return np.asarray(self.classes_[np.argsort(self._order)[self._predictor.decided(scores)]])

    def score(self, X: Any, y: Any, sample_weight: Any = None, sample_domain: Any = None) -> float:
        """Accuracy on the labelled rows; with `sample_domain`, on the target's if it has any."""
        predicted, (labels, is_known) = self.predict(X), self._labels(y)
        if not len(labels):
            raise InputError("None of these rows has a label, so they cannot be scored.")
        weights = (
            np.ones(len(labels)) if sample_weight is None else np.asarray(sample_weight)[is_known]
        )
        if (
            sample_domain is not None
            and (is_target := (self._domains(sample_domain) == self.target_)[is_known]).any()
        ):
            weights = weights * is_target
        return float(accuracy_score(labels, predicted[is_known], sample_weight=weights))
