"""Datasets and members as files."""

from dataclasses import asdict, fields
from functools import lru_cache
from pathlib import Path

from da_core.data.dataset import Dataset, Domain, Schema
from da_core.data.setup import Split
from da_core.findings import Finding
from da_core.methods.base import Plain
from da_core.methods.member import Trained
from da_core.methods.request import Request
from da_core.storage import Stamp, explaining_read, read_section, stamp_of, write_sections
from da_core.study.folder import StudyFolder

_RELOAD = "Load the same data again; the members and labels are kept."


def write_dataset(path: Path, dataset: Dataset) -> None:
    domains = [{f.name: getattr(d, f.name) for f in fields(d)} for d in dataset.domains]
    about = {name: getattr(dataset, name) for name in ("image_shape", "is_demo", "read_with")}
    about["findings"] = [asdict(finding) for finding in dataset.findings]
    write_sections(path, domains=domains, schema=asdict(dataset.schema), about=about)


@lru_cache(maxsize=3)
def _dataset(path: Path, stamp: Stamp) -> Dataset:
    with explaining_read(path, _RELOAD):
        about = read_section(path, "about")
        return Dataset(
            tuple(Domain(**domain) for domain in read_section(path, "domains")),
            Schema(**read_section(path, "schema")),
            tuple(Finding(**finding) for finding in about["findings"]),
            about["image_shape"] and tuple(about["image_shape"]),
            about["is_demo"],
            about["read_with"],
        )


def read_dataset(path: Path) -> Dataset:
    return _dataset(path, stamp_of(path))


_FACTS = ("name", "version", "classes", "scores", "seen", "notes", "seconds", "created", "finished")


def write_member(path: Path, trained: Trained, split: Split) -> None:
    """Each member carries the split, so that the setup outlives the loss of its own copy."""
    facts = {name: getattr(trained, name) for name in _FACTS}
    facts |= {"request": asdict(trained.request), "has_model": trained.load_model is not None}
    model = trained.load_model() if trained.load_model else None
    write_sections(path, facts=facts, split=vars(split), model=model)


def read_member(path: Path, target_rows: int, folder: StudyFolder) -> Trained:
    """The fitted model stays on disk until it is needed, so the member keeps `folder` alive."""

    def load_model(_: StudyFolder = folder) -> Plain:
        with explaining_read(path, "Delete that member and train it again."):
            return dict(read_section(path, "model"))

    with explaining_read(path, "Train that member again; the others are unaffected."):
        facts = read_section(path, "facts")
        if facts["scores"].shape != (target_rows, len(facts["classes"])):
            raise ValueError("The member does not belong here.")
        return Trained(
            key=path.stem,
            request=Request.read(facts["request"]),
            load_model=load_model if facts["has_model"] else None,
            **{name: facts[name] for name in _FACTS},
        )
