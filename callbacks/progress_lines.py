"""Progress for a log file, in which a bar shows nothing until it ends."""

import logging
import sys
from datetime import timedelta
from math import isfinite
from time import monotonic
from typing import Any

from lightning import Callback, LightningModule, Trainer

log = logging.getLogger(__name__)


def shows_bars() -> bool:
    """Whether the output goes to a terminal or a notebook."""
    return sys.stdout.isatty() or "ipykernel" in sys.modules


class ProgressLines(Callback):
    """Logs the step, the mean loss since the last line, the speed and the time left.

    Args:
        every: The seconds between lines.
    """

    def __init__(self, every: float = 60) -> None:
        self.every = every

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Start the clock, at the step that a resumed fit has reached."""
        self._steps = trainer.estimated_stepping_batches
        self._started = self._said = monotonic()
        self._first, self._batches = trainer.global_step, 0
        self._loss: Any = 0.0  # a tensor, which is read from its device only for a line

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        """Log a line if it is time. The speed counts the time that validations take."""
        self._loss += trainer.callback_metrics.get("train/loss", 0)
        self._batches += 1
        step, now = trainer.global_step, monotonic()
        if now < self._said + self.every or step == self._first:
            return
        speed, loss = (step - self._first) / (now - self._started), self._loss / self._batches
        known = isfinite(self._steps) and self._steps > 0
        parts = [f"Step {step:,}" + f" of {self._steps:,.0f}" * known]
        parts += [f"loss {loss:.3f}"] * ("train/loss" in trainer.callback_metrics)
        parts.append(f"{speed:.3g} steps a second")
        if known:
            parts.append(f"{timedelta(seconds=round((self._steps - step) / speed))} left")
        log.info(f"{', '.join(parts)}.")
        self._said, self._loss, self._batches = now, 0.0, 0
