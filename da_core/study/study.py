"""The one interface that the pages, the command line and Python callers share."""

import shutil
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import pandas as pd

from da_core.data.dataset import Dataset
from da_core.data.demo import load_demo
from da_core.data.loading import load_data, load_new_rows
from da_core.data.options import known_options
from da_core.data.setup import Setup
from da_core.data.task import Task
from da_core.ensemble.combine import Blend, Ensemble, combine
from da_core.ensemble.shares import plain_shares
from da_core.errors import InputError, NotApplicableError
from da_core.methods.catalog import CATALOG
from da_core.methods.member import Member, Request
from da_core.parallel import workers
from da_core.shift.drift import drift_warning
from da_core.storage import replacing
from da_core.study import archive, exports, labelling
from da_core.study.folder import MAX_NAME, StudyFolder, checked_name
from da_core.study.recipes import DEFAULT_RECIPE, RECIPES, plan_recipe
from da_core.study.results import Results, open_results
from da_core.study.training import Reporter, finish_recipe, train_all
from da_core.text import listed

Model = Member | Ensemble


class Study:
    """Data, members and ensembles in a folder, which is made if need be.

    Without a path the study is temporary. Each change is saved as it is made.
    """

    def __init__(self, path: str | Path | None = None, *, name: str | None = None) -> None:
        self.path = Path(path or tempfile.mkdtemp(prefix="shiftlab-")).expanduser().resolve()
        self._folder = StudyFolder(self.path)
        if not path:
            # Members hold on to the folder too, since their models stay on disk.
            weakref.finalize(self._folder, shutil.rmtree, self.path, ignore_errors=True)
            name = name or "Study"
        if not self._folder.exists():
            self._folder.create(checked_name(self.path.name[:MAX_NAME] if name is None else name))
        self._setup_key: str | None = self._folder.manifest()["setup"]
        self._opened: Results | None = None

    @classmethod
    def open(cls, path: str | Path) -> "Study":
        """Open a study that must exist."""
        StudyFolder(Path(path).expanduser()).manifest()
        return cls(path)

    @classmethod
    def import_from(cls, file: str | Path | IO[bytes], path: str | Path) -> "Study":
        """Unpack an exported study into the new folder `path`."""
        source = Path(file).expanduser() if isinstance(file, str | Path) else file
        archive.unpack(source, Path(path).expanduser().resolve())
        return cls(path)

    def export_to(self, file: str | Path | IO[bytes]) -> None:
        """Write the whole study, with every dataset and setup it has had, as one zip file."""
        is_path = isinstance(file, str | Path)
        with replacing(Path(str(file)).expanduser()) if is_path else nullcontext(file) as stream:
            archive.pack(self._folder, stream)  # type: ignore[arg-type]

    @property
    def name(self) -> str:
        return str(self._folder.manifest()["name"])

    @property
    def _results(self) -> Results:
        if self._setup_key is None:
            raise InputError(f"The study '{self.name}' has no data yet. Load some first.")
        self._opened = self._opened or open_results(self._folder, self._setup_key)
        return self._opened

    @property
    def dataset(self) -> Dataset:
        return self._results.dataset

    @property
    def task(self) -> Task:
        return self._results.task

    @property
    def added_labels(self) -> dict[str, str]:
        return dict(self._results.setup.added_labels)

    def _use(self, dataset: Dataset, setup: Setup, finds_added_labels: bool) -> "Study":
        if dataset.is_demo and setup.target is not None:
            dataset = load_demo(str(setup.target))
        if finds_added_labels:
            setup = labelling.with_earlier_labels(self._folder, dataset, setup)
        is_new = self._opened is None or dataset is not self._opened.dataset
        results = Results.create(self._folder, dataset, setup, is_new)
        self._folder.update(setup=results.key)
        self._setup_key, self._opened = results.key, results
        return self

    def load(self, data: Any, **setup: Any) -> "Study":
        """Use a dataset, or anything that `load_data` reads.

        `setup` takes target, sources, preprocessing, labels_per_class, seed and folds. Labels that
        were added to this target before are used again, unless `added_labels={}` is given.
        """
        chosen = Setup(**known_options(Setup, setup, " Reading options go to load_data."))
        dataset = data if isinstance(data, Dataset) else load_data(data)
        return self._use(dataset, chosen, "added_labels" not in setup)

    def configure(self, **changes: Any) -> "Study":
        """Change the setup. Members stay with the setup they were trained under."""
        setup = self._results.setup
        if is_new_target := changes.get("target", setup.target) != setup.target:
            setup = replace(setup, sources=None, added_labels={})
        setup = replace(setup, **known_options(Setup, changes))
        return self._use(self.dataset, setup, is_new_target and "added_labels" not in changes)

    def train(
        self,
        recipe: str = DEFAULT_RECIPE,
        *,
        sources: Sequence[str] | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Reporter | None = None,
    ) -> Ensemble:
        """Train the recipe's missing members, and make its ensemble the current one."""
        requests, blend = plan_recipe(recipe, self.task, sources)
        with workers(jobs, scheduler):
            train_all(self._results, requests, progress)
        blend = finish_recipe(self._results, recipe, blend, self._results.state().blend)
        return self._combine(blend, recipe)

    def train_method(
        self,
        method: str,
        *,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Reporter | None = None,
        **params: Any,
    ) -> Member:
        """Train one method of the catalog, unless it is there with these parameters."""
        request = Request.of(self.task, method, params)
        with workers(jobs, scheduler):
            train_all(self._results, [request], progress)
        if (member := self._results.members().get(request.key)) is None:
            raise NotApplicableError(": ".join(self._results.state().failures[request.key]))
        return member

    @property
    def members(self) -> list[Member]:
        return list(self._results.members().values())

    @property
    def failures(self) -> dict[str, str]:
        """Why each member that could not be trained was not."""
        return dict(self._results.state().failures.values())

    @property
    def damaged(self) -> list[str]:
        """A message for each member whose file cannot be read."""
        return self._results.damaged()

    def member(self, name: str | Member) -> Member:
        """Find a member by its name, or by its method if that is unambiguous."""
        members = self.members
        if isinstance(name, Member):
            found = [m for m in members if (m.key, m.finished) == (name.key, name.finished)]
        else:
            found = [member for member in members if name in (member.name, member.key)]
            of_method = [member for member in members if member.method == name]
            found = found or [m for m in of_method if not m.params or len(of_method) == 1]
        if not found:
            raise InputError(
                f"There is no member '{getattr(name, 'name', name)}' under this setup. "
                f"Its members are {listed((m.name for m in members), 30) or 'not trained yet'}."
            )
        return found[0]

    def rename_member(self, member: str | Member, name: str) -> None:
        key, name = self.member(member).key, checked_name(name)
        if name in (*self._results.state().saved, *(m.name for m in self.members if m.key != key)):
            raise InputError(
                f"Another member or an ensemble is named '{name}'. Choose a different name."
            )
        with self._results.editing() as state:
            state.names[key] = name

    def delete_member(self, member: str | Member) -> None:
        self._results.remove(self.member(member).key)

    def _combine(self, blend: Blend, name: str) -> Ensemble:
        ensemble = combine(blend, self._results.members(), name)
        if ensemble is None:
            raise InputError("The ensemble has no member. Train or tick at least one.")
        return ensemble

    def combine(
        self,
        members: Sequence[str | Member] | None = None,
        *,
        rule: str = "probability-sum",
        suggest: bool = False,
        shares: Any = None,
        calibrate: bool = False,
    ) -> Ensemble:
        """Vote among members (all by default), or among the few that `suggest` picks from them."""
        wanted = [members] if isinstance(members, str | Member) else members
        chosen = self.members if wanted is None else map(self.member, wanted)
        keys = list(dict.fromkeys(member.key for member in chosen))
        shares = plain_shares(shares, self.task.classes)
        blend = Blend(members=keys, rule=rule, suggest=suggest, shares=shares, calibrate=calibrate)
        return self._combine(blend, "Ensemble")

    @property
    def ensemble(self) -> Ensemble:
        """The ensemble last trained, ticked or saved; before any of those, a suggestion."""
        return self._combine(self._results.blend(), "Ensemble")

    @property
    def ensembles(self) -> dict[str, Ensemble]:
        """The saved ensembles, by name."""
        trained, saved = self._results.members(), self._results.state().saved
        return {n: e for n, blend in saved.items() if (e := combine(blend, trained, n)) is not None}

    def save_ensemble(self, ensemble: Ensemble, name: str) -> None:
        """Keep it under `name`, and make it the current ensemble."""
        for member in ensemble.members:
            self.member(member)
        name = checked_name(name)
        if name in (*RECIPES, *CATALOG, *(member.name for member in self.members)):
            raise InputError(f"'{name}' names a recipe, a method or a member. Choose another name.")
        with self._results.editing() as state:
            state.blend = state.saved[name] = ensemble.blend

    def delete_ensemble(self, name: str) -> None:
        with self._results.editing() as state:
            if state.saved.pop(name, None) is None:
                raise InputError(f"There is no saved ensemble '{name}'.")

    def lowest_divergence(self) -> Ensemble:
        """The saved ensemble whose predictions are spread most evenly over the classes."""
        return min(self.ensembles.values() or [self.ensemble], key=lambda e: e.divergence)

    def _model(self, model: str | Model | None) -> Model:
        if isinstance(model, str):
            return self.ensembles.get(model) or self.member(model)
        return self.ensemble if model is None else model

    def predictions(
        self, model: str | Model | None = None, *, probabilities: bool = True
    ) -> pd.DataFrame:
        """A row for each unlabelled target row, in input order; the current ensemble by default."""
        chosen = self._model(model)
        task = chosen._task
        ids = task.ids[task.unlabelled_rows]
        return exports.prediction_table(ids, task.classes, chosen.probabilities, probabilities)

    def all_predictions(self) -> pd.DataFrame:
        """A column of predicted classes for each member and saved ensemble."""
        return exports.wide_table(self.task, [*self.members, *self.ensembles.values()])

    def predict(
        self,
        data: Any,
        model: str | Model | None = None,
        *,
        probabilities: bool = True,
        **options: Any,
    ) -> pd.DataFrame:
        """Apply a trained model to new rows. Notes and drift warnings are in `attrs["notes"]`."""
        chosen = self._model(model)
        for member in chosen.members if isinstance(chosen, Ensemble) else [chosen]:
            self.member(member)  # under another setup, the columns may mean something else
        rows = load_new_rows(data, self.dataset.schema, **options)
        scores = chosen.predict_proba(rows.features)
        table = exports.prediction_table(rows.ids, chosen._task.classes, scores, probabilities)
        warning = drift_warning(chosen._task, rows.features)
        table.attrs["notes"] = [
            *rows.notes,
            *getattr(chosen, "warnings", ()),
            *filter(None, [warning]),
        ]
        return table

    def rows_to_label(self, count: int = 10, model: str | Model | None = None) -> pd.DataFrame:
        """The unlabelled rows whose labels would teach the most, best first."""
        return labelling.rows_to_label(self._model(model), count)

    def add_labels(self, labels: Any) -> "Study":
        """Label rows by id, from a mapping, a table or a file. They train but are never scored."""
        before = self._results.state()
        self.configure(added_labels=labelling.merged_labels(self._results, labels))
        with self._results.editing() as state:  # these apply again once the members are retrained
            state.names, state.saved = before.names | state.names, before.saved | state.saved
            state.blend = state.blend or before.blend
        return self
