"""The trainer's devices and processes."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lightning import Trainer
from lightning.pytorch.strategies import DDPStrategy, SingleDeviceStrategy

from sociolect.commands import PACKAGES
from sociolect.commands.quiet import no_hardware_report
from sociolect.errors import SociolectError
from sociolect.inference.runs import Run

_DEFAULTS = {
    "accelerator": "auto",
    "devices": 1,
    "num_nodes": 1,
    "strategy": "auto",
    "precision": "null",
}


def without_stored_hardware(options: Sequence[str]) -> list[str]:
    """Follow a run's config with the default hardware, so that any machine can evaluate it."""
    rewritten = []
    for flag, option in zip(["", *options], options, strict=False):
        rewritten.append(option)
        run = Run.open(Path(option).parent) if flag == "--config" else None
        if run and run.config == Path(option):
            rewritten += [f"--trainer.{name}={value}" for name, value in _DEFAULTS.items()]
    return rewritten


def is_first_process(given: Any) -> bool:
    """Check a trainer's settings, before any process is started. The others are kept quiet."""
    try:
        with no_hardware_report():
            probe = Trainer(**{name: given[name] for name in _DEFAULTS}, barebones=True)
    except ValueError as error:
        raise SociolectError(f"trainer: {error}") from error
    strategy = probe.strategy
    scripted = type(strategy) is DDPStrategy and strategy._start_method == "popen"
    if not (scripted or isinstance(strategy, SingleDeviceStrategy)):
        raise SociolectError("trainer.strategy: only ddp works on several devices.")
    if "true" in probe.precision and probe.precision != "32-true":
        raise SociolectError("trainer.precision must be 32-true, bf16-mixed or 16-mixed.")
    if not probe.is_global_zero:
        for package in PACKAGES:
            logging.getLogger(package).setLevel(logging.ERROR)
    return probe.is_global_zero
