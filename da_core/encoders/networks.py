"""Running a pretrained network. Only this module imports PyTorch."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from da_core.encoders.hub import ModelFiles
from da_core.readers.pictures import decode
from da_core.support.errors import InputError

# Attention's cost grows with the square of this.
_MOST_TOKENS = 512


def _settings(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def _load(kind: Any, files: ModelFiles, **options: Any) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return kind.from_pretrained(
            files.folder, local_files_only=True, trust_remote_code=False, **options
        )
    except Exception as error:  # each architecture fails in its own way
        reason = str(error).strip().partition("\n")[0][:200]
        raise InputError(
            f"The encoder '{files.name}' cannot be loaded: {reason} Models that bring code of "
            "their own are not run. Choose another ⟦encoder⟧."
        ) from None


def _network(files: ModelFiles) -> Any:
    model = _load(transformers.AutoModel, files, use_safetensors=True, dtype=torch.float32)
    return model.to(_device()).eval()


class TextNetwork:
    """Pooling, prompt and length follow the model's sentence-transformers settings, if any."""

    def __init__(self, files: ModelFiles) -> None:
        model, self._tokenizer = _network(files), _load(transformers.AutoTokenizer, files)
        self._model = (
            model.get_encoder() if getattr(model.config, "is_encoder_decoder", False) else model
        )
        self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token
        self._tokenizer.padding_side = "right"
        pooling = _settings(files.folder / "1_Pooling" / "config.json")
        modes = {name for name, is_on in pooling.items() if is_on is True} | {
            pooling.get("pooling_mode")
        }
        self._first_token = bool(modes & {"pooling_mode_cls_token", "cls"})
        self._last_token = bool(modes & {"pooling_mode_lasttoken", "lasttoken"})
        prompts = _settings(files.folder / "config_sentence_transformers.json")
        self._prompt = prompts.get("prompts", {}).get(prompts.get("default_prompt_name"), "")
        if "e5" in Path(files.name).name.lower().split("-"):  # only its model card says so
            self._prompt = self._prompt or "query: "
        stated = _settings(files.folder / "sentence_bert_config.json").get("max_seq_length")
        self._length = min(stated or self._tokenizer.model_max_length, _MOST_TOKENS)

    def prepare(self, texts: list[str]) -> Any:
        prompted = [self._prompt + text for text in texts]
        return self._tokenizer(
            prompted, padding=True, truncation=True, max_length=self._length, return_tensors="pt"
        )

    @torch.inference_mode()
    def run(self, batch: Any) -> np.ndarray:
        batch = batch.to(_device())
        states, mask = self._model(**batch).last_hidden_state, batch["attention_mask"]
        if self._first_token:
            pooled = states[:, 0]
        elif self._last_token:
            pooled = states[torch.arange(len(states)), mask.sum(dim=1) - 1]
        else:
            pooled = (states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True).clamp(
                min=1
            )
        return np.asarray(pooled.cpu())


class PictureNetwork:
    """Size and colour scaling follow the model's settings. Nothing is cropped away."""

    def __init__(self, files: ModelFiles) -> None:
        model, settings = _network(files), _settings(files.folder / "preprocessor_config.json")
        if not settings:
            raise InputError(
                f"The encoder '{files.name}' does not read pictures. Choose another ⟦encoder⟧."
            )
        self._model = getattr(model, "vision_model", model)
        size = settings.get("crop_size") or settings.get("size") or 224
        self._side = size if isinstance(size, int) else min(filter(None, size.values()))
        is_scaled = settings.get("do_normalize", True)
        self._mean = np.array(settings.get("image_mean", 0.5) if is_scaled else 0, np.float32)
        self._spread = np.array(settings.get("image_std", 0.5) if is_scaled else 1, np.float32)

    def prepare(self, files: list[bytes]) -> Any:
        shape = self._side, self._side
        pixels = np.stack(
            [
                np.array(decode(file, self._side).resize(shape, Image.Resampling.BICUBIC))
                for file in files
            ]
        )
        scaled = (pixels.astype(np.float32) / 255 - self._mean) / self._spread
        return torch.from_numpy(scaled).permute(0, 3, 1, 2)

    @torch.inference_mode()
    def run(self, batch: Any) -> np.ndarray:
        states = self._model(pixel_values=batch.to(_device())).last_hidden_state
        if states.ndim == 4:
            return np.asarray(states.mean(dim=(2, 3)).cpu())
        has_summary = any(
            "cls_token" in name or "class_embedding" in name
            for name, _ in self._model.named_parameters()
        )
        return np.asarray((states[:, 0] if has_summary else states.mean(dim=1)).cpu())


class JointNetwork:
    """Pictures and short texts in one space, through the model's own processor and pooling."""

    def __init__(self, files: ModelFiles, kind: str) -> None:
        self._model, self._is_text = _network(files), kind == "text"
        reader = (
            transformers.AutoTokenizer if self._is_text else transformers.SiglipImageProcessorPil
        )
        self._reader = _load(reader, files)

    def prepare(self, cells: list[Any]) -> Any:
        if self._is_text:  # it was trained on texts that are padded to their full length
            return self._reader(cells, padding="max_length", truncation=True, return_tensors="pt")
        side = self._model.config.vision_config.image_size
        return self._reader([decode(file, side) for file in cells], return_tensors="pt")

    @torch.inference_mode()
    def run(self, batch: Any) -> np.ndarray:
        tower = self._model.text_model if self._is_text else self._model.vision_model
        return np.asarray(tower(**batch.to(_device())).pooler_output.cpu())
