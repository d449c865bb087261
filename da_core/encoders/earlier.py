"""The vectors that release 2 made, for the studies and model files that were trained on them."""

import json

import numpy as np
import torch
from PIL import Image

from da_core.encoders import networks
from da_core.encoders.catalog import Kind
from da_core.encoders.hub import ModelFiles
from da_core.readers.pictures import decode
from da_core.support.errors import InputError

_MISREAD_PICTURE_MODELS = ("siglip", "clip", "vit_mae", "mobilevit")
_MOST_TOKENS = 512


def _misread(files: ModelFiles) -> InputError:
    return InputError(
        f"This was trained on vectors that an earlier ShiftLab took wrongly from '{files.name}', "
        "so it needs retraining before it labels new rows. Train on the same files in a new study."
    )


def _text_network(files: ModelFiles) -> networks.TextNetwork:
    """They were pooled, and not scaled to unit length."""
    network = networks.TextNetwork(files)
    model = network.model
    if type(model[-1]).__name__ == "Normalize":
        del model[-1]
    is_pooled = len(model) == 2 and model[1].pooling_mode in ("mean", "cls", "lasttoken")
    if not is_pooled or (network.prompt and not networks.is_named_e5(files.name)):
        raise _misread(files)
    if not (files.folder / "1_Pooling").exists():
        model[1].pooling_mode = "mean"
    network.prompt = network.prompt if networks.is_named_e5(files.name) else None
    model.max_seq_length = min(model.max_seq_length, _MOST_TOKENS)
    return network


class _PictureNetwork:
    """Pictures were squeezed to a square, and not cropped."""

    def __init__(self, files: ModelFiles) -> None:
        self.model = networks.checked_model(files)[0]
        if self.model.config.model_type.startswith(_MISREAD_PICTURE_MODELS):
            raise _misread(files)
        settings = json.loads((files.folder / "preprocessor_config.json").read_bytes())
        size = settings.get("crop_size") or settings.get("size") or 224
        self._side = size if isinstance(size, int) else min(filter(None, size.values()))
        is_scaled = settings.get("do_normalize", True)
        self._mean = np.array(settings.get("image_mean", 0.5) if is_scaled else 0, np.float32)
        self._spread = np.array(settings.get("image_std", 0.5) if is_scaled else 1, np.float32)

    def prepare(self, cells: list[bytes]) -> torch.Tensor:
        shape = self._side, self._side
        squares = [decode(c, self._side).resize(shape, Image.Resampling.BICUBIC) for c in cells]
        scaled = (
            np.stack(list(map(np.array, squares))) / np.float32(255) - self._mean
        ) / self._spread
        return torch.from_numpy(scaled).permute(0, 3, 1, 2)

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        states = self.model(pixel_values=batch.to(self.model.device)).last_hidden_state
        return networks.summary_of(self.model, states)


def network_for(kind: Kind, files: ModelFiles) -> networks.Network:
    return _text_network(files) if kind == "text" else _PictureNetwork(files)
