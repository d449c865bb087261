"""Running a network on the best device, as fast as its vectors allow."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import torch

from da_core.encoders.networks import Network
from da_core.support.errors import InputError

_LEAST_COSINE, _PROBED_ROWS = 0.999, 8


def chosen_device() -> str:
    if (named := os.environ.get("SHIFTLAB_DEVICE", "auto")) not in ("", "auto"):
        return named
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def _half_type(device: str) -> torch.dtype | None:
    """A CPU without instructions for it is far slower in half precision."""
    if device != "cpu":
        return torch.float16
    abilities: dict[str, bool] = getattr(torch.cpu, "get_capabilities", dict)()
    return torch.bfloat16 if abilities.get("avx512_bf16") or abilities.get("amx_bf16") else None


def _is_out_of_memory(error: Exception) -> bool:
    words = "out of memory", "can't allocate memory"
    return isinstance(error, MemoryError) or any(own in str(error) for own in words)


class Runner:
    """With `is_exact`, in full precision."""

    def __init__(self, network: Network, device: str, is_exact: bool = False) -> None:
        self.network, self.device = network, device
        self._half = None if is_exact else _half_type(device)
        self._is_probed = self._half is None
        self._most_rows = 2**16
        with self._explaining():
            network.model.to(device)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (RuntimeError, AssertionError, ValueError) as error:
            reason = str(error).strip().partition("\n")[0][:150].rstrip(".")
            fix = (
                "Choose another ⟦encoder⟧" if self.device == "cpu" else "To use the CPU, ⟦use_cpu⟧"
            )
            raise InputError(f"The encoder fails on '{self.device}': {reason}. {fix}.") from None

    @torch.inference_mode()
    def _forward(self, batch: Any, half: torch.dtype | None) -> torch.Tensor:
        with torch.autocast(self.device.partition(":")[0], half) if half else nullcontext():
            return self.network.forward(batch).float().cpu()

    def _whole(self, batch: Any) -> torch.Tensor:
        if not self._is_probed:
            some = batch[:_PROBED_ROWS]
            cosines = torch.cosine_similarity(
                *(self._forward(some, own) for own in (self._half, None))
            )
            self._half, self._is_probed = (
                self._half if cosines.min() >= _LEAST_COSINE else None,
                True,
            )
        vectors = self._forward(batch, self._half)
        has_overflown = self._half is not None and not vectors.isfinite().all()
        return self._forward(batch, None) if has_overflown else vectors

    def run(self, batch: Any) -> np.ndarray:
        """The vectors of a prepared batch. It is halved for as long as memory runs out."""
        parts, done = [], 0
        with self._explaining():
            while len(some := batch[done : done + self._most_rows]):
                try:
                    parts.append(self._whole(some))
                    done += len(some)
                except (RuntimeError, MemoryError) as error:
                    if len(some) == 1 or not _is_out_of_memory(error):
                        raise
                    self._most_rows = len(some) // 2
        return np.asarray(torch.cat(parts))
