"""Report a fit's progress, speed and memory."""

import logging
import sys
from datetime import timedelta
from math import isfinite
from time import monotonic, perf_counter

import torch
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
        self._loss: torch.Tensor | float = (
            0.0  # a tensor, which is read from its device only for a line
        )

    def on_train_batch_end(self, trainer: Trainer, *_: object, **__: object) -> None:
        """Log a line if it is time. The speed counts the time that validations take."""
        self._loss += trainer.callback_metrics.get("train/loss", 0)
        self._batches += 1
        step, now = trainer.global_step, monotonic()
        if now < self._said + self.every or step == self._first:
            return
        speed, loss = (step - self._first) / (now - self._started), self._loss / self._batches
        known = isfinite(self._steps) and self._steps > 0
        parts = [f"Step {step:,} of {self._steps:,.0f}" if known else f"Step {step:,}"]
        if "train/loss" in trainer.callback_metrics:
            parts.append(f"loss {loss:.3f}")
        parts.append(f"{speed:.3g} steps a second")
        if known:
            parts.append(f"{timedelta(seconds=round((self._steps - step) / speed))} left")
        log.info(f"{', '.join(parts)}.")
        self._said, self._loss, self._batches = now, 0.0, 0


class Throughput(Callback):
    """Logs all processes' training examples a second, and the first one's peak memory.

    The time is that of making and running batches, without validation.
    """

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Start counting."""
        self._batches, self._seconds, self._since = 0, 0.0, perf_counter()

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Leave out the validation's time."""
        self._since = perf_counter()

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, *_: object, **__: object
    ) -> None:
        """Log as often as the loss is logged."""
        self._batches += 1
        self._seconds += perf_counter() - self._since
        self._since = perf_counter()
        steps = max(trainer.log_every_n_steps, 1)  # type: ignore[attr-defined]
        if self._batches < steps * trainer.accumulate_grad_batches:
            return
        figures = {}
        if size := getattr(trainer.train_dataloader, "batch_size", None):
            examples = self._batches * size * trainer.world_size
            figures["speed/examples_per_second"] = examples / self._seconds
        if sys.platform != "win32":
            import resource

            unit = 1 if sys.platform == "darwin" else 1024
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            figures["memory/peak_gb"] = peak * unit / 1e9
        if pl_module.device.type == "cuda":
            figures["memory/peak_gpu_gb"] = torch.cuda.max_memory_allocated(pl_module.device) / 1e9
        for logger in trainer.loggers:
            logger.log_metrics(figures, trainer.global_step)
        self._batches, self._seconds = 0, 0.0
