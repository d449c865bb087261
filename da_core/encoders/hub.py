"""Finding a pretrained model's files: in a folder, already downloaded, or on the hub."""

import fnmatch
import hashlib
import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from da_core.encoders.catalog import INSTALL, KNOWN, check_allowed, has_extra
from da_core.support.errors import InputError, ShiftLabError
from da_core.support.storage import stamp_of

# Settings, vocabularies and weights that are no pickle. No code is ever fetched.
_FILES = ("*.json", "*.txt", "*.model", "model.safetensors", "model-*.safetensors")
_MODULE_WEIGHTS = "[0-9]*/model.safetensors"
_VOCABULARIES = ("tokenizer.json", "vocab.*", "*.model", "*processor_config.json")
# A revision says how its vectors are made, too. Release 2's have no such mark.
_OWN_VECTORS = "+own"
_OTHER_FORMATS = ("onnx/*", "openvino/*", "coreml/*")
_log = logging.getLogger("da_core")


@dataclass(frozen=True)
class Permit:
    """Whether models may be downloaded and, on a shared server, which ones may be used."""

    download: bool = False
    allowed: Sequence[str] | None = None


@dataclass(frozen=True)
class ModelFiles:
    name: str
    folder: Path
    revision: str

    @property
    def is_earlier(self) -> bool:
        return not self.revision.endswith(_OWN_VECTORS)


def commit_of(revision: str) -> str:
    """As the hub knows it."""
    return revision.removesuffix(_OWN_VECTORS)


def module_folders(folder: Path) -> list[Path]:
    """Those of a sentence-transformers model's modules that have files."""
    listing = folder / "modules.json"
    modules = json.loads(listing.read_bytes()) if listing.exists() else []
    if any(not module["type"].startswith("sentence_transformers.") for module in modules):
        raise InputError(f"{listing} names code of its own, which is not run. Change ⟦encoder⟧.")
    return [folder / own["path"] for own in modules if not own["type"].endswith("Normalize")]


@contextmanager
def _reaching_hub(name: str) -> Iterator[None]:
    try:
        yield
    except ShiftLabError:
        raise
    except Exception as error:  # the hub's client fails in many ways
        _log.debug("The hub did not give %s", name, exc_info=error)
        raise InputError(
            f"The encoder '{name}' is no folder here, and the Hugging Face hub does not give it: "
            "check the name and the connection. Offline, copy the model's folder from another "
            "machine and give its path as ⟦encoder⟧; for text, 'ngrams' needs no model."
        ) from None


def _need_extra(name: str) -> None:
    if not has_extra():
        raise InputError(f"The encoder '{name}' needs ShiftLab's embed extra. {INSTALL}")


def _is_wanted(file: str) -> bool:
    return any(fnmatch.fnmatch(file, p) for p in (*_FILES, _MODULE_WEIGHTS)) and not any(
        fnmatch.fnmatch(file, p) for p in _OTHER_FORMATS
    )


@lru_cache(maxsize=32)
def file_sizes(name: str) -> dict[str, int]:
    """The hub's list of the files that would be fetched."""
    _need_extra(name)
    from huggingface_hub import model_info

    with _reaching_hub(name):
        files = model_info(name, files_metadata=True, timeout=20).siblings or ()
    return {file.rfilename: file.size or 0 for file in files if _is_wanted(file.rfilename)}


def download_size(name: str) -> str:
    megabytes = KNOWN[name].megabytes if name in KNOWN else sum(file_sizes(name).values()) / 1e6
    return f"about {megabytes:,.0f} MB"


def _downloaded(name: str, revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    with _reaching_hub(name):
        config = try_to_load_from_cache(
            name, "config.json", revision=revision and commit_of(revision)
        )
    folder = Path(config).parent if isinstance(config, str) else None
    if folder is None or not any(folder.glob("model*.safetensors")):
        return None
    # A download that was cut short may have the weights and lack the rest.
    with _reaching_hub(name):
        modules = [own for own in module_folders(folder) if own != folder]
    is_whole = all(
        any(own.glob("*.safetensors" if "Dense" in own.name else "*")) for own in modules
    )
    return folder if is_whole and any(any(folder.glob(own)) for own in _VOCABULARIES) else None


def needs_download(name: str, revision: str | None = None) -> bool:
    _need_extra(name)
    return not Path(name).is_dir() and _downloaded(name, revision) is None


@lru_cache(maxsize=8)
def _folder_revision(files: tuple[Path, ...], stamps: object) -> str:
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:40]


def downloads(revisions: Mapping[str, str | None], allowed: Sequence[str] | None) -> dict[str, str]:
    """The size of each of these models that is not on this machine."""
    for name in revisions:
        check_allowed(name, allowed)
    return {
        name: download_size(name) for name, own in revisions.items() if needs_download(name, own)
    }


def check(name: str, permit: Permit, revision: str | None = None) -> None:
    """Refuse now what `find` would refuse."""
    check_allowed(name, permit.allowed)
    if needs_download(name, revision) and not permit.download:
        size = f" ({download_size(name)})" if name in KNOWN else ""
        raise InputError(
            f"The encoder '{name}' is not on this machine. To fetch it{size}, ⟦download⟧."
        )


def find(name: str, permit: Permit, revision: str | None = None) -> ModelFiles:
    """`revision` is the one that a study recorded, if it has used this encoder."""
    check(name, permit, revision)
    mark = _OWN_VECTORS if revision is None or revision.endswith(_OWN_VECTORS) else ""
    if (folder := Path(name)).is_dir():
        unread = () if mark else list(folder.glob(_MODULE_WEIGHTS))
        inside = [file for file in folder.rglob("*") if file.is_file() and file not in unread]
        files = tuple(sorted(f for f in inside if _is_wanted(f.relative_to(folder).as_posix())))
        found = _folder_revision(files, tuple(map(stamp_of, files)))
        if revision not in (None, found + mark):
            raise InputError(
                f"The model in {folder} has changed since this study used it. "
                "Restore it, or train in a new study."
            )
    else:
        from huggingface_hub import snapshot_download

        if (downloaded := _downloaded(name, revision)) is None:
            _log.warning("Downloading %s (%s) from huggingface.co.", name, download_size(name))
            with _reaching_hub(name):
                downloaded = Path(
                    snapshot_download(
                        name,
                        revision=revision and commit_of(revision),
                        allow_patterns=[*_FILES, _MODULE_WEIGHTS],
                        ignore_patterns=list(_OTHER_FORMATS),
                    )
                )
        folder, found = downloaded, downloaded.name
    if not any(folder.glob("model*.safetensors")):
        raise InputError(
            f"The encoder '{name}' has no model.safetensors. Pickled weights could run code, so "
            "they are never opened. Choose another encoder, or convert it with save_pretrained."
        )
    return ModelFiles(name, folder, found + mark)
