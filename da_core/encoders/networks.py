"""A pretrained model's own vectors, through the libraries that it was saved for."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import torch
import transformers

from da_core.encoders.catalog import PHOTOS_AND_WORDS, Kind
from da_core.encoders.hub import ModelFiles, module_folders
from da_core.readers.pictures import decode
from da_core.support.errors import InputError, ShiftLabError

_SAFELY = {"local_files_only": True, "trust_remote_code": False}
_WEIGHTS = {"use_safetensors": True, "dtype": torch.float32}
# Only E5's model card says that it needs a prompt, so a copy is known by its first word vectors.
E5_PROMPT, _E5_MARKS = "query: ", {"1b0f86a7e3e67b15", "1d03975ffd663e7a"}


class Network(Protocol):
    model: Any

    def prepare(self, cells: list[Any]) -> Any:
        """The work for the CPU, on any thread: a list or a tensor with an entry for each cell."""

    def forward(self, batch: Any) -> torch.Tensor: ...


@contextmanager
def _loading(files: ModelFiles) -> Iterator[None]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except ShiftLabError:
        raise
    except Exception as error:  # each architecture fails in its own way
        reason = str(error).strip().partition("\n")[0][:200]
        raise InputError(
            f"The encoder '{files.name}' cannot be loaded: {reason} Models that bring code of "
            "their own are not run. Choose another ⟦encoder⟧."
        ) from None


def _broken(files: ModelFiles, fault: str) -> InputError:
    return InputError(
        f"The encoder '{files.name}' {fault}. Fetch or copy {files.folder} again, whole, or choose "
        "another ⟦encoder⟧."
    )


def checked_model(files: ModelFiles, kind: Any = transformers.AutoModel) -> tuple[Any, bool]:
    """Also whether its pooler was trained. The library fills in missing weights at random."""
    with _loading(files):
        model, found = kind.from_pretrained(
            files.folder,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
            **_SAFELY,
            **_WEIGHTS,
        )
    unread = ("pooler.", "mask_token", "num_batches_tracked")
    lacking = [key for key in found["missing_keys"] if not any(own in key for own in unread)]
    if lacking or found["mismatched_keys"]:
        raise _broken(files, "has weights that do not match its config.json")
    return model.eval(), not any("pooler." in key for key in found["missing_keys"])


def _check_vocabulary(files: ModelFiles, tokenizer: Any, model: Any) -> None:
    """Without its files, the library makes a tokenizer to which every word is unknown."""
    if len(set(tokenizer.get_vocab()) - set(tokenizer.all_special_tokens)) < 5:
        raise _broken(files, "lacks its vocabulary")
    if tokenizer.vocab_size > len(model.get_input_embeddings().weight):
        raise _broken(files, "has another model's vocabulary")


def is_named_e5(name: str) -> bool:
    return "e5" in re.split(r"[/\\]", name)[-1].lower().split("-")


def _is_e5(files: ModelFiles, model: Any) -> bool:
    first = model.get_input_embeddings().weight[:8].detach().half().numpy()
    mark = hashlib.sha256(first.tobytes()).hexdigest()[:16]
    origin = json.loads((files.folder / "config.json").read_bytes()).get("_name_or_path", "")
    return mark in _E5_MARKS or is_named_e5(files.name) or is_named_e5(origin)


class TextNetwork:
    """The model's own list of modules decides the pooling, the prompt and the length."""

    def __init__(self, files: ModelFiles) -> None:
        from sentence_transformers import SentenceTransformer  # slow to import

        with _loading(files):
            for folder in module_folders(files.folder):
                if any(folder.glob("*.bin")) and not any(folder.glob("*.safetensors")):
                    raise _broken(files, f"has pickled weights in {folder.name}, never opened")
            options = _WEIGHTS | {"ignore_mismatched_sizes": True}  # refused below, by name
            self.model = SentenceTransformer(
                str(files.folder), device="cpu", model_kwargs=options, **_SAFELY
            ).eval()
        self.prompt = None
        if (inner := self.model.transformers_model) is not None:
            tokenizer = self.model.tokenizer
            checked_model(files, type(inner))
            _check_vocabulary(files, tokenizer, inner)
            tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
            if self.model.default_prompt_name is None and _is_e5(files, inner):
                self.prompt = E5_PROMPT

    def prepare(self, cells: list[str]) -> list[str]:
        return cells

    def forward(self, batch: list[str]) -> torch.Tensor:
        how = {"batch_size": len(batch), "convert_to_tensor": True, "show_progress_bar": False}
        return self.model.encode(batch, prompt=self.prompt, **how)


def summary_of(model: Any, states: torch.Tensor) -> torch.Tensor:
    """For a model with no pooler: its summary token, or the mean over the picture."""
    if states.ndim == 4:
        return states.mean(dim=(2, 3))
    has_summary = any("cls_token" in name for name, _ in model.named_parameters())
    return states[:, 0] if has_summary else states.mean(dim=1)


class PictureNetwork:
    """The model's own processor, and its pooled output."""

    def __init__(self, files: ModelFiles) -> None:
        if not any(files.folder.glob("*processor_config.json")):
            raise InputError(
                f"The encoder '{files.name}' does not read pictures. Choose another ⟦encoder⟧."
            )
        self.model, self._has_pooler = checked_model(files)
        with _loading(files):
            self._processor = transformers.AutoImageProcessor.from_pretrained(
                files.folder, **_SAFELY
            )
        if hasattr(self.model.config, "mask_ratio"):  # MAE hides patches at random, for training
            self.model.config.mask_ratio = 0.0
        self._side = max(filter(None, dict(self._processor.size).values()), default=224)

    def prepare(self, cells: list[bytes]) -> torch.Tensor:
        pictures = [decode(file, self._side) for file in cells]
        return self._processor(pictures, return_tensors="pt")["pixel_values"]

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        pixels = batch.to(self.model.device, memory_format=torch.channels_last)
        output = getattr(self.model, "get_image_features", self.model)(pixel_values=pixels)
        if self._has_pooler and getattr(output, "pooler_output", None) is not None:
            return output.pooler_output.flatten(1)
        return summary_of(self.model, output.last_hidden_state)


class CaptionNetwork:
    """Short texts in the space of a model's pictures."""

    def __init__(self, files: ModelFiles) -> None:
        self.model = checked_model(files)[0]
        with _loading(files):
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(files.folder, **_SAFELY)
        _check_vocabulary(files, self._tokenizer, self.model.text_model)

    def prepare(self, cells: list[str]) -> list[str]:
        return cells

    def forward(self, batch: list[str]) -> torch.Tensor:
        # It was trained on texts that are padded to their full length.
        tokens = self._tokenizer(batch, padding="max_length", truncation=True, return_tensors="pt")
        return self.model.get_text_features(**tokens.to(self.model.device)).pooler_output


def network_for(kind: Kind, files: ModelFiles) -> Network:
    if kind == "pictures":
        return PictureNetwork(files)
    return CaptionNetwork(files) if files.name == PHOTOS_AND_WORDS else TextNetwork(files)
