"""A member as files: its scores, and apart from them its fitted model."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from da_core.methods.base import Plain
from da_core.methods.member import Trained
from da_core.methods.request import Request
from da_core.study.store.folder import beside
from da_core.support.errors import StudyError
from da_core.support.storage import explaining_read, explaining_write, read_section, write_sections
from da_core.task.setup import Split

_FACTS = (
    "name",
    "classes",
    "scores",
    "seen",
    "notes",
    "seconds",
    "created",
    "finished",
    "space_merit",
    "revisions",
    "leaning",
    "source_guess",
    "unscorable",
    "taught",
    "as_of",
    "drafted",
)


def member_file(setup_folder: Path, key: str) -> Path:
    return setup_folder / "members" / f"{key}.npz"


def _model_file(member: Path, finished: float) -> Path:
    return beside(member.parent.with_name("models") / member.name, finished)


def _remove_models(member: Path, but: Path | None = None) -> None:
    for path in member.parent.with_name("models").glob(f"{member.stem}.*.npz"):
        if path != but:
            path.unlink(missing_ok=True)


def write_member(path: Path, trained: Trained, split: Split) -> None:
    """Each member carries the split, so that the setup outlives the loss of its own copy."""
    facts = {name: getattr(trained, name) for name in _FACTS}
    facts |= {"request": asdict(trained.request), "has_model": trained.load_model is not None}
    model, apart = trained.load_model and trained.load_model(), _model_file(path, trained.finished)
    with explaining_write(path):  # a zip holds no empty folder
        path.parent.mkdir(exist_ok=True)
    # Only a model that can be fitted again may be kept where it can be thrown away.
    if model and trained.as_of is not None:
        with explaining_write(path):
            apart.parent.mkdir(exist_ok=True)
        write_sections(apart, model=model)
        model = None
    write_sections(path, facts=facts, split=vars(split), model=model)
    with suppress(OSError):
        _remove_models(path, apart)


def remove_member(path: Path) -> None:
    with explaining_write(path):
        path.unlink(missing_ok=True)
        _remove_models(path)


def drop_models(setup_folder: Path) -> None:
    """Free the space of the fitted models. The scores stay."""
    shutil.rmtree(setup_folder / "models", ignore_errors=True)


def read_member(path: Path, target_rows: int, refit: Callable[[Trained], Plain]) -> Trained:
    """The fitted model stays on disk until it is needed. `refit` makes one that is not there."""

    def load_model() -> Plain:
        file = path if trained.as_of is None else _model_file(path, trained.finished)
        try:
            with explaining_read(file, "Delete that member and train it again."):
                return dict(read_section(file, "model"))
        except StudyError:
            if trained.as_of is None:
                raise
        return refit(trained)

    with explaining_read(path, "Train that member again; the others are unaffected."):
        facts = read_section(path, "facts")
        if facts["scores"].shape != (target_rows, len(facts["classes"])):
            raise ValueError("The member does not belong here.")
        trained = Trained(
            key=path.stem,
            request=Request.read(facts["request"]),
            load_model=load_model if facts["has_model"] else None,
            **{name: facts[name] for name in _FACTS if name in facts},
        )
    return trained
