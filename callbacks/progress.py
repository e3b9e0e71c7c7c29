"""Callbacks that report a fit's progress, speed and memory."""

import logging
import sys
from datetime import timedelta
from math import isfinite
from time import monotonic, perf_counter

import torch
from lightning import Callback, LightningModule, Trainer

log = logging.getLogger(__name__)

_BYTES_PER_GB = 1e9


def can_show_progress_bars() -> bool:
    """Return whether output goes to a terminal or a notebook, which can show progress bars."""
    return sys.stdout.isatty() or "ipykernel" in sys.modules


class ProgressLines(Callback):
    """Logs a line with the step, the mean loss since the last line, the speed and the time left.

    Args:
        every: The number of seconds between lines.
    """

    def __init__(self, every: float = 60) -> None:
        self.every = every

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Start the clock, counting from the step that a resumed fit has reached."""
        self._total_steps = trainer.estimated_stepping_batches
        self._start_step = trainer.global_step
        self._start_time = monotonic()
        self._start_next_line(self._start_time)

    def _start_next_line(self, now: float) -> None:
        """Reset the time and the running loss that the next line reports on."""
        self._last_line_time = now
        self._batch_count = 0
        # The sum stays a tensor, so that it is copied from the device only once for each line.
        self._loss_sum: torch.Tensor | float = 0.0

    def on_train_batch_end(self, trainer: Trainer, *_: object, **__: object) -> None:
        """Log a line if one is due. The speed includes the time that validations take."""
        self._loss_sum += trainer.callback_metrics.get("train/loss", 0)
        self._batch_count += 1
        step = trainer.global_step
        now = monotonic()
        if now < self._last_line_time + self.every or step == self._start_step:
            return

        steps_per_second = (step - self._start_step) / (now - self._start_time)
        has_total = isfinite(self._total_steps) and self._total_steps > 0
        parts = [f"Step {step:,} of {self._total_steps:,.0f}" if has_total else f"Step {step:,}"]
        if "train/loss" in trainer.callback_metrics:
            parts.append(f"loss {self._loss_sum / self._batch_count:.3f}")
        parts.append(f"{steps_per_second:.3g} steps a second")
        if has_total:
            seconds_left = round((self._total_steps - step) / steps_per_second)
            parts.append(f"{timedelta(seconds=seconds_left)} left")
        log.info(f"{', '.join(parts)}.")
        self._start_next_line(now)


class Throughput(Callback):
    """Logs the training examples per second over all processes, and rank 0's peak memory.

    The time is that of making and running training batches, without validation.
    """

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Start counting batches and seconds."""
        self._batch_count = 0
        self._training_seconds = 0.0
        self._batch_start_time = perf_counter()

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Restart the batch's clock, so that the validation's time isn't counted."""
        self._batch_start_time = perf_counter()

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, *_: object, **__: object
    ) -> None:
        """Count the batch, and log the speed and memory as often as the loss is logged."""
        self._batch_count += 1
        self._training_seconds += perf_counter() - self._batch_start_time
        self._batch_start_time = perf_counter()
        steps_between_logs = max(trainer.log_every_n_steps, 1)  # type: ignore[attr-defined]
        if self._batch_count < steps_between_logs * trainer.accumulate_grad_batches:
            return

        metrics = {}
        batch_size = getattr(trainer.train_dataloader, "batch_size", None)
        if batch_size:
            example_count = self._batch_count * batch_size * trainer.world_size
            metrics["speed/examples_per_second"] = example_count / self._training_seconds
        metrics |= _peak_memory_metrics(pl_module.device)
        for logger in trainer.loggers:
            logger.log_metrics(metrics, trainer.global_step)
        self._batch_count = 0
        self._training_seconds = 0.0


def _peak_memory_metrics(device: torch.device) -> dict[str, float]:
    """Return this process's peak memory in GB, and its GPU's, where they can be measured."""
    metrics = {}
    if sys.platform != "win32":
        import resource

        bytes_per_unit = 1 if sys.platform == "darwin" else 1024
        peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit
        metrics["memory/peak_gb"] = peak_bytes / _BYTES_PER_GB
    if device.type == "cuda":
        metrics["memory/peak_gpu_gb"] = torch.cuda.max_memory_allocated(device) / _BYTES_PER_GB
    return metrics
