"""Datasets and members as files."""

from dataclasses import asdict, fields
from pathlib import Path

from da_core.data.dataset import Dataset, Domain, Schema
from da_core.data.setup import Truth
from da_core.data.task import Task
from da_core.methods.base import Plain
from da_core.methods.catalog import CATALOG
from da_core.methods.member import Member, Request
from da_core.storage import explaining_read, read_section, write_sections
from da_core.study.folder import StudyFolder

_RETRAIN = "Train that member again; the others are unaffected."


def write_dataset(path: Path, dataset: Dataset) -> None:
    domains = [{f.name: getattr(d, f.name) for f in fields(d)} for d in dataset.domains]
    about = {n: getattr(dataset, n) for n in ("notes", "image_shape", "is_demo", "read_with")}
    write_sections(path, domains=domains, schema=asdict(dataset.schema), about=about)


def read_dataset(path: Path) -> Dataset:
    with explaining_read(path, "Load the same data again; the members are kept."):
        about = read_section(path, "about")
        return Dataset(
            tuple(Domain(**domain) for domain in read_section(path, "domains")),
            Schema(**read_section(path, "schema")),
            tuple(about["notes"]),
            about["image_shape"] and tuple(about["image_shape"]),
            about["is_demo"],
            about["read_with"],
        )


_SCORES = ("probabilities", "out_of_fold", "settings", "notes", "seconds", "finished")


def write_member(path: Path, member: Member) -> None:
    scores = {name: getattr(member, name) for name in _SCORES}
    write_sections(path, request=asdict(member.request), scores=scores, state=member._load_state())


def read_member(path: Path, task: Task, truth: Truth | None, folder: StudyFolder) -> Member:
    """The fitted model stays on disk until it is needed, so the member keeps `folder` alive."""

    def load_state(_: StudyFolder = folder) -> Plain:
        with explaining_read(path, "Delete that member and train it again."):
            return dict(read_section(path, "state"))

    with explaining_read(path, _RETRAIN):
        request, scores = Request(**read_section(path, "request")), read_section(path, "scores")
        shapes = [(rows, len(task.classes)) for rows in (len(task.unlabelled), len(task.folds))]
        fits = [scores["probabilities"].shape, scores["out_of_fold"].shape] == shapes
        if not fits or request.method not in CATALOG or request.key != path.stem:
            raise ValueError("The member does not belong here.")
        return Member(
            name=request.name,
            _task=task,
            _truth=truth,
            request=request,
            _load_state=load_state,
            **{name: scores[name] for name in _SCORES},
        )
