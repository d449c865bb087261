"""The part of `Study` that holds the data, the setup and the labels."""

import shutil
import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, Self

from da_core.data.dataset import Dataset
from da_core.data.demo import load_demo
from da_core.data.loading import load_data
from da_core.data.revision import REVISABLE, column_choices, revise
from da_core.data.setup import Setup
from da_core.data.task import Task
from da_core.encoders.catalog import Space, space_title
from da_core.readers.options import known_options
from da_core.shift.overview import Shift
from da_core.study import labelling
from da_core.study.rows import Rows
from da_core.study.store import archive, migration, setups
from da_core.study.store.folder import MAX_NAME, StudyFolder, checked_name
from da_core.study.store.results import Results, open_results
from da_core.support.errors import InputError
from da_core.support.findings import Finding
from da_core.support.storage import stamp_of, writing
from da_core.support.text import as_names, listed


class StudyData:
    def __init__(self, path: str | Path | None = None, *, name: str | None = None) -> None:
        self.path = Path(path or tempfile.mkdtemp(prefix="shiftlab-")).expanduser().resolve()
        if not (folder := StudyFolder(self.path)).exists():
            default = self.path.name[:MAX_NAME] if path else "Study"
            folder.create(checked_name(default if name is None else name))
        self._folder = migration.opened(self.path)
        if not path:
            # Members hold on to the folder too, since their models stay on disk.
            weakref.finalize(self._folder, shutil.rmtree, self.path, ignore_errors=True)
        # If set, the only pretrained encoders that may be used.
        self.allowed_encoders: Sequence[str] | None = None
        self._setup_id: str | None = self._folder.manifest()["setup"]

    @classmethod
    def open(cls, path: str | Path) -> Self:
        """Open a study that must exist."""
        StudyFolder(Path(path).expanduser()).manifest()
        return cls(path)

    @classmethod
    def import_from(cls, file: str | Path | IO[bytes], path: str | Path) -> Self:
        """Unpack an exported study into the new folder `path`."""
        source = Path(file).expanduser() if isinstance(file, str | Path) else file
        archive.unpack(source, Path(path).expanduser().resolve())
        return cls(path)

    def export_to(self, file: str | Path | IO[bytes], *, current_only: bool = False) -> None:
        """Write the study as one zip file: all that it has had, or its current data and setup."""
        with writing(file) as stream:
            archive.pack(self._folder, stream, self._results if current_only else None)

    def export_contents(self, current_only: bool = False) -> str:
        """What of the data `export_to` writes."""
        return archive.contents(self._folder, current_only)

    @property
    def name(self) -> str:
        return str(self._folder.manifest()["name"])

    def rename(self, name: str) -> None:
        self._folder.update(name=checked_name(name))

    @property
    def has_data(self) -> bool:
        return self._setup_id is not None

    @property
    def _results(self) -> Results:
        if self._setup_id is None:
            raise InputError(f"The study '{self.name}' has no data yet. Load some first.")
        return open_results(self._folder, self._setup_id)

    @property
    def dataset(self) -> Dataset:
        return self._results.dataset

    @property
    def setup(self) -> Setup:
        return self._results.setup

    @property
    def setup_id(self) -> str:
        return self._results.id

    @property
    def task(self) -> Task:
        return self._results.task

    @property
    def has_truth(self) -> bool:
        return self._results.truth is not None

    @property
    def distrusted_sources(self) -> list[str]:
        """Those whose labels conflict with the other domains'. The recipe auto leaves them out."""
        return self._results.checks().distrusted_sources

    @property
    def revision(self) -> object:
        """Differs after any program has changed the study."""
        files = [self._folder.label_log, *self._results.path.rglob("[!.]*.*")]
        return self._folder.manifest(), {file: stamp_of(file) for file in files}

    @property
    def shift(self) -> Shift:
        return self._results.shift()

    @property
    def spaces(self) -> dict[str, Space]:
        """Those that can be mapped, by title, the best first."""
        return {space_title(space): space for space in self._results.known_spaces()}

    def shift_in(self, space: Space) -> Shift:
        return self._results.shift(space)

    @property
    def rows(self) -> Rows:
        return Rows(self._results)

    @property
    def labels(self) -> labelling.Labels:
        return labelling.Labels(self._results)

    def _use(self, dataset: Dataset, setup: Setup, labels: Any, is_stored: bool) -> Self:
        if dataset.is_demo and setup.target is not None:
            dataset, is_stored = load_demo(str(setup.target)), False
        self._setup_id = setups.use(self._folder, dataset, setup, self._setup_id, is_stored)
        if labels is not None:
            self.labels.replace_all(labels)
        return self

    def load(self, data: Any, **setup: Any) -> Self:
        """Use a dataset, or anything that `load_data` reads.

        `setup` takes target, sources, preprocessing, labels_per_class, seed and folds. Labels that
        were added to this target stay, unless `added_labels` gives others in their place.
        """
        labels = setup.pop("added_labels", None)
        chosen = Setup(**known_options(Setup, setup, " Reading options go to load_data."))
        dataset = data if isinstance(data, Dataset) else load_data(data)
        return self._use(dataset, chosen, labels, is_stored=False)

    def configure(self, **changes: Any) -> Self:
        """Change the setup. Members stay with the setup they were trained under."""
        setup, labels = self.setup, changes.pop("added_labels", None)
        if changes.get("target", setup.target) != setup.target:
            setup = replace(setup, sources=None)
        setup = replace(setup, **known_options(Setup, changes))
        return self._use(self.dataset, setup, labels, is_stored=True)

    @property
    def column_choices(self) -> dict[str, Any]:
        """The options that `revise` takes, as they stand."""
        return column_choices(self.dataset)

    def revise(self, **options: Any) -> Self:
        """Read the data's columns another way, without its files. The added labels carry over."""
        self._setup_id = setups.use(
            self._folder, revise(self.dataset, options), self.setup, self._setup_id, False
        )
        return self

    def fix(self, finding: Finding) -> Self:
        """Do what the finding proposes."""
        if (fix := finding.fix) is None or fix.option == "label":
            raise InputError("This finding has no automatic fix. Its message says what to do.")
        if fix.option not in REVISABLE:
            return self.configure(**{fix.option: fix.value})
        before = self.column_choices[fix.option]
        return self.revise(
            **{fix.option: [*before, *fix.value] if isinstance(before, list) else fix.value}
        )

    @property
    def other_setups(self) -> list[setups.SetupRecord]:
        """Those that have members."""
        return [r for r in setups.all_setups(self._folder) if r.members and r.id != self._setup_id]

    def return_to(self, setup_id: str) -> Self:
        if setup_id not in (known := [record.id for record in setups.all_setups(self._folder)]):
            raise InputError(f"There is no setup '{setup_id}'. Choose from {listed(known, 20)}.")
        self._folder.update(setup=open_results(self._folder, setup_id).id)
        self._setup_id = setup_id
        return self

    @property
    def added_labels(self) -> dict[str, str]:
        return dict(self._results.added_labels)

    def add_labels(self, labels: Any, *, new_classes: Sequence[str] = ()) -> Self:
        """Label rows by id, from a mapping, a table or a file. A row's last label wins.

        A label may name a new class. One that is spelt nearly like a known class is refused,
        unless it is in `new_classes`. The members are out of date until `retrain`.
        """
        self.labels.add(labels, as_names(new_classes))
        return self

    def remove_labels(self, ids: Any) -> Self:
        """Clear the labels that were added to these rows."""
        self.labels.remove(as_names(ids))
        return self

    @property
    def damaged(self) -> list[str]:
        """A message for each file that cannot be read."""
        return self._results.damaged()
