"""The two checkpoints that every run keeps."""

from math import inf, isnan
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins import TorchCheckpointIO

from datamodules.batches import TrainingBatches
from sociolect.outputs import replacing_checkpoint
from sociolect.private_names import validation_is_next
from sociolect.runs.checkpoints import describe_origin, read_checkpoint


class RunCheckpoints(Checkpoint):
    """Keeps the state with the highest `val/score`, and the latest that can be resumed exactly.

    Lightning's own `save_last` is refreshed only when a best checkpoint is saved, and forgets the
    best score when a run is moved. Only the first process reads or writes the files.

    Args:
        best: The file for the best state.
        last: The file for the latest. It is written after each validation too, and at the end.
        every: The most steps between saves of `last`.
        fingerprint: That of the data, to keep in both.

    Attributes:
        scores: The best validation's scores.
    """

    def __init__(self, best: Path, last: Path, every: int, fingerprint: str | None = None) -> None:
        self.best = best
        self.last = last
        self.every = every
        self.fingerprint = fingerprint
        # From best.ckpt itself, which may be later than the checkpoint that is resumed.
        self.scores: dict[str, float] = read_checkpoint(best)["scores"] if best.exists() else {}
        self._saved = self._before = 0
        self._order: dict[str, Any] | None = None

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Count steps from here, and restore the examples' order.

        Lightning doesn't restore a loader that a schedule has already asked for its length.
        """
        self._saved = self._before = trainer.global_step
        if self._order and isinstance(batches := trainer.train_dataloader, TrainingBatches):
            batches.resume(self._order)

    def on_train_batch_start(self, trainer: Trainer, *_: object, **__: object) -> None:
        """Note the step, to tell whether this batch ends one."""
        self._before = trainer.global_step

    def on_train_batch_end(self, trainer: Trainer, *_: object, **__: object) -> None:
        """Save if it is time. If a validation is next, wait: resuming would skip it."""
        step = trainer.global_step
        due = step >= self._saved + self.every or step == trainer.max_steps
        due |= trainer.received_sigterm and trainer.world_size == 1  # others may not have it yet
        if due and not validation_is_next(trainer):
            self._save_last(trainer)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Save the best first, so that a resumed run never misses one."""
        if trainer.sanity_checking:
            return
        scores = {n: float(v) for n, v in trainer.callback_metrics.items() if "val/" in n}
        if trainer.strategy.broadcast(_rank(scores) > _rank(self.scores)):
            self.scores = scores
            trainer.save_checkpoint(self.best, weights_only=False)
        self._save_last(trainer)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Save the final state, unless that is done."""
        if trainer.global_step != self._saved:
            trainer.save_checkpoint(self.last, weights_only=False)

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """With no validation, the last state is the best."""
        if trainer.global_step and trainer.strategy.broadcast(not self.scores):
            trainer.save_checkpoint(self.best, weights_only=False)

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        """Add the format's version, the best scores so far, and the examples' order."""
        checkpoint.update(describe_origin(pl_module, getattr(trainer, "datamodule", None)))
        checkpoint["scores"], checkpoint["fingerprint"] = self.scores, self.fingerprint
        if isinstance(batches := trainer.train_dataloader, TrainingBatches):
            checkpoint["order"] = batches.order()

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        """Keep the order until training starts."""
        self._order = checkpoint.get("order")

    def _save_last(self, trainer: Trainer) -> None:
        if trainer.global_step != self._before:  # a checkpoint holds no accumulated gradients
            self._saved = trainer.global_step
            trainer.save_checkpoint(self.last, weights_only=False)


def _rank(scores: dict[str, float]) -> float:
    score = scores.get("val/score", -inf)
    return -inf if isnan(score) else score


class WholeCheckpoints(TorchCheckpointIO):
    """Replaces a checkpoint in one rename, and gives the trainer one that has been read already.

    Lightning may copy a checkpoint over from another disk, and knows nothing of our migrations.

    Args:
        opened: What the trainer gets when it loads its `ckpt_path`.
    """

    def __init__(self, opened: dict[str, Any] | None) -> None:
        self.opened = opened

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None
    ) -> None:
        """Write beside the file, and then take its place."""
        with replacing_checkpoint(Path(path)) as draft, draft.open("wb") as file:
            torch.save(checkpoint, file)

    def load_checkpoint(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """The checkpoint that was opened, the first time; after that, any that is asked for."""
        opened, self.opened = self.opened, None
        return opened or super().load_checkpoint(*args, **kwargs)
