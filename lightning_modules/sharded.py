"""What makes a model give the same answer on any number of processes."""

from collections.abc import Mapping
from typing import Any, ClassVar, Generic, SupportsFloat, TypeVar

import torch
from lightning import LightningModule
from torch import Tensor, distributed

Batch = TypeVar("Batch")
Results = dict[str, list[Any]]


class ShardedModule(LightningModule, Generic[Batch]):
    """Trains on a process's share of each step, and scores on what all the processes found.

    A subclass gives `loss` and `evaluate`. Its batches come from `datamodules.batches`.

    Attributes:
        data_class: The name of the DataModule that it needs.
    """

    data_class: ClassVar[str]

    def __init__(self) -> None:
        super().__init__()
        self.on_test_epoch_start()

    def prepare(self, data: Any, checkpoint: dict[str, Any] | None) -> None:
        """Do what may be slow or may fail, before a run's folder or other processes exist."""

    def loss(self, batch: Batch) -> Tensor:
        """A batch's mean loss."""
        raise NotImplementedError

    def evaluate(self, batch: Batch) -> Results:
        """Lists of what a batch gives, by name. Any tensor in them is on the CPU."""
        raise NotImplementedError

    def training_step(self, share: tuple[Batch | None, float, int]) -> Tensor:
        """This share's loss, weighted so that the mean over shares is the whole step's."""
        batch, weight, seed = share
        torch.manual_seed(seed)
        if batch is None:  # the others wait for a gradient of every weight
            loss = 0 * torch.stack([weights.flatten()[0] for weights in self.parameters()]).sum()
        else:
            loss = weight * self.loss(batch)
        self.log("train/loss", loss, prog_bar=True, sync_dist=True)
        return loss

    def validation_step(self, batch: Batch | None) -> Results:
        """Evaluate a batch, and keep its results."""
        self._own.append({} if batch is None else self.evaluate(batch))
        return self._own[-1]

    test_step = predict_step = validation_step

    def on_test_epoch_start(self) -> None:
        """Forget the last evaluation."""
        self._own: list[Results] = []
        self._all: list[Results] | None = None

    on_validation_epoch_start = on_predict_epoch_start = on_test_epoch_start

    def gathered(self, name: str) -> list[Any]:
        """One list of `evaluate`'s for the whole split, in the order that one process gives.

        Every process must ask, even if only one uses the answer.
        """
        if self._all is None:
            shards = [self._own] * self.trainer.world_size
            if len(shards) > 1:
                distributed.all_gather_object(shards, self._own)
            self._all = [results for turn in zip(*shards, strict=True) for results in turn]
        return [item for results in self._all for item in results.get(name, [])]

    def log_scores(self, scores: Mapping[str, SupportsFloat]) -> None:
        """Log the split's scores, which every process has. `score` picks the best checkpoint."""
        part = "test" if self.trainer.testing else "val"
        for name, score in scores.items():
            self.log(f"{part}/{name}", float(score), prog_bar=name == "score", sync_dist=True)

    @property
    def fitting(self) -> bool:
        """Whether this is part of `fit`."""
        return self.trainer.state.fn == "fit"
