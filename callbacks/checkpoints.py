"""Save the two checkpoints that every run keeps: `best.ckpt` and `last.ckpt`."""

from math import inf, isnan, nan
from pathlib import Path
from time import monotonic
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins import TorchCheckpointIO

from datamodules.batches import TrainingBatches
from sociolect.outputs import replacing_checkpoint
from sociolect.private_names import validation_is_next
from sociolect.runs.checkpoints import read_checkpoint, task_and_settings_entries

# By default, the training between two saves of last.ckpt takes this many times as long as a save.
_TRAINING_TO_SAVING_TIME_RATIO = 50
_MIN_SECONDS_BETWEEN_SAVES = 300  # except for a save after a validation
_LAST_TO_BEST_SIZE_RATIO = 3  # last.ckpt adds AdamW's state, which is twice the weights' size


class RunCheckpoints(Checkpoint):
    """Saves the weights with the highest `val/score`, and the latest state that can be resumed.

    Lightning's own `save_last` is refreshed only when a best checkpoint is saved, and forgets the
    best score when a run is moved. Only the first process reads or writes the files.

    Args:
        best: The file for the best weights. It has no optimizer state, which is twice their size.
        last: The file for the latest state. It is written at the end of the fit too.
        every: Save `last` after this many steps, and after each validation. With None, save it as
            often as possible while saving takes a fiftieth of the time.
        fingerprint: The data's fingerprint, to store in both files.

    Attributes:
        scores: The scores of the best validation so far.
    """

    def __init__(
        self, best: Path, last: Path, every: int | None, fingerprint: str | None = None
    ) -> None:
        self.best = best
        self.last = last
        self.every = every
        self.fingerprint = fingerprint
        # These come from best.ckpt itself, which may be newer than the checkpoint being resumed.
        self.scores: dict[str, float] = read_checkpoint(best)["scores"] if best.exists() else {}
        self._last_saved_step = 0
        self._last_saved_time = 0.0
        self._seconds_per_save = 0.0
        self._step_before_batch = 0
        self._is_saving_best = False
        self._example_order: dict[str, int] | None = None

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Start counting steps and time, and restore the order of a resumed fit's examples.

        Lightning doesn't restore the training DataLoader's state if the learning-rate schedule has
        already read that loader's length, so it is done here.
        """
        self._last_saved_step = trainer.global_step
        self._last_saved_time = monotonic()
        self._step_before_batch = trainer.global_step
        if self._example_order and isinstance(trainer.train_dataloader, TrainingBatches):
            trainer.train_dataloader.restore_example_order(self._example_order)

    def on_train_batch_start(self, trainer: Trainer, *_: object, **__: object) -> None:
        """Record the global step, to tell later whether this batch completed an optimizer step."""
        self._step_before_batch = trainer.global_step

    def on_train_batch_end(self, trainer: Trainer, *_: object, **__: object) -> None:
        """Save the resumable checkpoint, `last`, if it is due and no validation comes next.

        A fit that resumed from just before a validation would skip that validation.
        """
        if self._is_last_due(trainer, after_validation=False) and not validation_is_next(trainer):
            self._save_last(trainer)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Save `best` if the score has improved, and then `last` if it is due.

        In that order, a fit that is interrupted between the two never loses its best weights.
        """
        if trainer.sanity_checking:
            return
        scores = validation_scores(trainer)
        if trainer.strategy.broadcast(_ranking_key(scores) > _ranking_key(self.scores)):
            self.scores = scores
            self._save_best(trainer)
        if self._is_last_due(trainer, after_validation=True):
            self._save_last(trainer)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Save the final state as `last`, unless this step is already saved."""
        if trainer.global_step != self._last_saved_step:
            trainer.save_checkpoint(self.last, weights_only=False)

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Save the final weights as `best`, if the fit had no validation."""
        if trainer.global_step and trainer.strategy.broadcast(not self.scores):
            self._save_best(trainer)

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        """Store the run's settings, the best scores so far, and the order of the examples."""
        checkpoint.update(
            task_and_settings_entries(pl_module, getattr(trainer, "datamodule", None))
        )
        checkpoint["scores"] = self.scores
        checkpoint["fingerprint"] = self.fingerprint
        if isinstance(trainer.train_dataloader, TrainingBatches):
            checkpoint["order"] = trainer.train_dataloader.example_order_state()
        if self._is_saving_best:  # Lightning's `weights_only` would skip this hook
            del checkpoint["optimizer_states"]
            del checkpoint["lr_schedulers"]

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        """Remember the checkpoint's order of examples, for `on_train_start` to restore."""
        self._example_order = checkpoint.get("order")

    def _is_last_due(self, trainer: Trainer, after_validation: bool) -> bool:
        """Return whether the resumable checkpoint, `last`, should be saved now.

        It is due when the fit is ending, or enough steps or time have passed since the last save.
        """
        if trainer.global_step == trainer.max_steps:
            return True
        # With several processes, the others may not have received the signal yet.
        if trainer.received_sigterm and trainer.world_size == 1:
            return True
        # If an early stop were saved any later, Lightning would count the epoch as complete.
        if after_validation and trainer.should_stop:
            return True
        if self.every is not None:
            return after_validation or trainer.global_step >= self._last_saved_step + self.every
        seconds_to_wait = _TRAINING_TO_SAVING_TIME_RATIO * self._seconds_per_save
        if not after_validation:
            seconds_to_wait = max(seconds_to_wait, _MIN_SECONDS_BETWEEN_SAVES)
        # Every process must save at the same step, so the first one's clock decides.
        return trainer.strategy.broadcast(monotonic() >= self._last_saved_time + seconds_to_wait)

    def _save_best(self, trainer: Trainer) -> None:
        """Save the current weights as the best checkpoint, without the optimizer's state."""
        start_time = monotonic()
        self._is_saving_best = True
        try:
            trainer.save_checkpoint(self.best, weights_only=False)
        finally:
            self._is_saving_best = False
        if not self._seconds_per_save:  # an estimate, until a save of `last` has been timed
            self._seconds_per_save = _LAST_TO_BEST_SIZE_RATIO * (monotonic() - start_time)

    def _save_last(self, trainer: Trainer) -> None:
        """Save the resumable checkpoint and time the save, unless mid-way through a step."""
        if trainer.global_step == self._step_before_batch:
            return  # a checkpoint holds no accumulated gradients
        start_time = monotonic()
        trainer.save_checkpoint(self.last, weights_only=False)
        self._last_saved_step = trainer.global_step
        self._last_saved_time = monotonic()
        self._seconds_per_save = self._last_saved_time - start_time


def validation_scores(trainer: Trainer) -> dict[str, float]:
    """Return the scores of a trainer's latest validation, by their logged names."""
    metrics = trainer.callback_metrics
    return {name: float(value) for name, value in metrics.items() if "val/" in name}


def _ranking_key(scores: dict[str, float]) -> tuple[float, float]:
    """Return a key that is highest for the best validation: by score, then by lowest loss."""
    score = scores.get("val/score", nan)
    if isnan(score):
        return -inf, -inf
    return score, -scores.get("val/loss", inf)


class AtomicCheckpointIO(TorchCheckpointIO):
    """Saves checkpoints atomically, and gives the trainer a checkpoint that is already loaded.

    Lightning's own saving may copy a file over from another disk, which isn't atomic. Its loading
    would skip our migrations of older formats.

    Args:
        loaded_checkpoint: What the trainer gets when it loads its `ckpt_path`.
    """

    def __init__(self, loaded_checkpoint: dict[str, Any] | None) -> None:
        self._loaded_checkpoint = loaded_checkpoint

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | Path, storage_options: object = None
    ) -> None:
        """Write the checkpoint to a temporary file, and then rename that to `path`."""
        with replacing_checkpoint(Path(path)) as draft, draft.open("wb") as file:
            torch.save(checkpoint, file)

    def load_checkpoint(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """Return the checkpoint given to `__init__` on the first call, and later read from disk."""
        checkpoint = self._loaded_checkpoint
        self._loaded_checkpoint = None
        return checkpoint or super().load_checkpoint(*args, **kwargs)
