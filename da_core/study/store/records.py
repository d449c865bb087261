"""Datasets and members as files."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from functools import lru_cache
from pathlib import Path
from weakref import WeakValueDictionary
from zipfile import ZipFile

from da_core.data.dataset import Dataset, Domain, Schema
from da_core.data.setup import Split
from da_core.methods.base import Plain
from da_core.methods.member import Trained
from da_core.methods.request import Request
from da_core.study.store.folder import StudyFolder
from da_core.support.findings import Finding
from da_core.support.storage import (
    Stamp,
    explaining_read,
    read_section,
    replacing,
    stamp_of,
    write_sections,
)

_PICTURES_AT_A_TIME = 1_000
_RELOAD = "Load the same data again; the members and labels are kept."
_ABOUT = "image_shape", "is_demo", "read_with", "added"
# A grown dataset keeps its bases alive, so they all share their domains.
_in_use: WeakValueDictionary[tuple[Path, Stamp], Dataset] = WeakValueDictionary()


def _write_album(path: Path, dataset: Dataset, domains: Sequence[Domain]) -> None:
    columns = [d.content[name] for d in domains for name in dataset.schema.pictures]
    digests = list(dict.fromkeys(digest for cells in columns for digest in cells if digest))
    with replacing(path) as stream, ZipFile(stream, "w") as album:
        for start in range(0, len(digests), _PICTURES_AT_A_TIME):
            some = digests[start : start + _PICTURES_AT_A_TIME]
            for digest, thumbnail in zip(some, dataset.thumbnails(some), strict=True):
                album.writestr(digest, thumbnail or b"")


def write_dataset(path: Path, dataset: Dataset, base: Path | None = None) -> None:
    """The domains that the file `base` beside it holds are not written again."""
    own = dataset.domains[len(read_dataset(base).domains) if base else 0 :]
    if dataset.schema.pictures:
        _write_album(path.with_suffix(".zip"), dataset, own)
    domains = [{f.name: getattr(d, f.name) for f in fields(d)} for d in own]
    about = {name: getattr(dataset, name) for name in _ABOUT} | {"base": base and base.stem}
    about["findings"] = [
        {"kind": f.kind, "severity": f.severity, "text": f.text, "domain": f.domain}
        for f in dataset.findings
    ]
    schema = None if base else asdict(dataset.schema)
    write_sections(path, domains=domains, schema=schema, about=about)


def _read(path: Path, stamp: Stamp) -> Dataset:
    if (known := _in_use.get((path, stamp))) is not None:
        return known
    with explaining_read(path, _RELOAD):
        about, base = read_section(path, "about"), None
        if about.get("base"):
            base = _read(file := path.with_stem(about["base"]), stamp_of(file))
        domains = tuple(Domain(**domain) for domain in read_section(path, "domains"))
        dataset = _in_use[path, stamp] = Dataset(
            domains=(*base.domains, *domains) if base else domains,
            schema=base.schema if base else Schema(**read_section(path, "schema")),
            findings=tuple(Finding(**finding) for finding in about["findings"]),
            image_shape=about["image_shape"] and tuple(about["image_shape"]),
            is_demo=about["is_demo"],
            read_with=about["read_with"],
            albums=(*(base.albums if base else ()), path.with_suffix(".zip")),
            added=about.get("added", 0),
            base=base,
        )
    return dataset


_recent = lru_cache(maxsize=3)(_read)


def read_dataset(path: Path) -> Dataset:
    return _recent(path, stamp_of(path))


_FACTS = (
    "name",
    "version",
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
)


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
            **{name: facts[name] for name in _FACTS if name in facts},
        )
