"""Choose the device and the precision that a model runs with."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import nn

from sociolect.errors import SociolectError

CPU = torch.device("cpu")
_HALF_PRECISION_DTYPES = {"bf16-mixed": torch.bfloat16, "16-mixed": torch.float16}


class Hardware(NamedTuple):
    """A torch device, and the precision to use on it as Lightning's Trainer names it."""

    device: torch.device = CPU
    precision: str = "32-true"

    @classmethod
    def for_inference(cls, name: str) -> "Hardware":
        """Return the named device, with half precision if it is a CUDA GPU.

        The name `auto` means a GPU if there is one, and otherwise the CPU.
        """
        if name == "auto":
            name = "cuda" if torch.cuda.is_available() else "cpu"
        try:
            device = torch.device(name)
            torch.zeros(1, device=device).item()
        except (RuntimeError, AssertionError, ImportError) as error:  # it depends on the backend
            raise SociolectError(
                f'the device "{name}" can\'t be used here. Give cpu, auto, or a GPU as cuda:0.'
            ) from error
        if device.type != "cuda":
            return cls(device)
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return cls(device, "bf16-mixed" if has_bfloat16 else "16-mixed")

    def as_settings(self) -> dict[str, object]:
        """Return the configuration settings that put a Lightning Trainer on this device."""
        devices = 1 if self.device.type == "cpu" else [self.device.index or 0]
        return {"trainer.accelerator": self.device.type, "trainer.devices": devices}

    @property
    def frozen_dtype(self) -> torch.dtype:
        """Return the dtype for weights that aren't trained."""
        if not is_gpu(self.device):
            return torch.float32  # most CPUs are much slower in half precision
        return _HALF_PRECISION_DTYPES.get(self.precision, torch.float32)


def is_gpu(device: torch.device) -> bool:
    """Return whether a device is anything other than the CPU.

    On such a device, a padded batch costs less than several smaller forward passes.
    """
    return device != CPU


@contextmanager
def tf32(allowed: bool) -> Iterator[None]:
    """Let a GPU use TensorFloat-32, which has a shorter mantissa, in float32 matrix products."""
    previous_precision = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("high" if allowed else previous_precision)
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(previous_precision)


def compile_for_training(module: nn.Module, method: str) -> None:
    """Make a module run one of its methods through `torch.compile` in training mode.

    Evaluation and decoding have too many shapes for compiling to pay.
    """
    eager = getattr(type(module), method)
    compiled = torch.compile(eager, dynamic=True)

    def run(*args: object, **kwargs: object) -> object:
        function = compiled if module.training else eager
        return function(module, *args, **kwargs)

    setattr(module, method, run)
