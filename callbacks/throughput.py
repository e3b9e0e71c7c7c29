"""Speed and memory in TensorBoard."""

import sys
from time import perf_counter
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer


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
        self, trainer: Trainer, pl_module: LightningModule, *_: Any, **__: Any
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
