"""The device that a model runs on, and what is done differently on a GPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import nn

from sociolect.errors import SociolectError

CPU = torch.device("cpu")
_HALVES = {"bf16-mixed": torch.bfloat16, "16-mixed": torch.float16}


class Hardware(NamedTuple):
    """A device, and a Trainer's name for the precision there."""

    device: torch.device = CPU
    precision: str = "32-true"

    @classmethod
    def for_inference(cls, name: str) -> "Hardware":
        """Find a device by its name; `auto` is a GPU if there is one. A GPU gets half precision."""
        if name == "auto":
            name = "cuda" if torch.cuda.is_available() else "cpu"
        try:
            torch.zeros(1, device=(device := torch.device(name))).item()
        except (RuntimeError, AssertionError, ImportError) as error:  # each backend raises its own
            raise SociolectError(
                f'the device "{name}" can\'t be used here. Give cpu, auto, or a GPU as cuda:0.'
            ) from error
        if device.type != "cuda":
            return cls(device)
        return cls(device, "bf16-mixed" if torch.cuda.is_bf16_supported(False) else "16-mixed")

    def as_settings(self) -> dict[str, object]:
        """The settings of a trainer on the device."""
        devices = 1 if self.device.type == "cpu" else [self.device.index or 0]
        return {"trainer.accelerator": self.device.type, "trainer.devices": devices}

    @property
    def frozen_dtype(self) -> torch.dtype:
        """The type for weights that aren't trained. Most CPUs are much slower in half precision."""
        return _HALVES.get(self.precision, torch.float32) if is_gpu(self.device) else torch.float32


def is_gpu(device: torch.device) -> bool:
    """Whether a device is anything but the plain CPU. Padding costs it less than more passes do."""
    return device != CPU


@contextmanager
def tf32(allowed: bool) -> Iterator[None]:
    """Let a GPU multiply float32 matrices with a shorter mantissa."""
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("high" if allowed else before)
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(before)


def compile_for_training(module: nn.Module, method: str) -> None:
    """Have a module run one of its methods compiled, whenever it is training.

    Evaluation and decoding have too many shapes for compiling to pay.
    """
    plain = getattr(type(module), method)
    fast = torch.compile(plain, dynamic=True)

    def run(*args: Any, **kwargs: Any) -> Any:
        return (fast if module.training else plain)(module, *args, **kwargs)

    setattr(module, method, run)
