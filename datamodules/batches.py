"""Batches of like length, dealt to processes so that their number changes no result.

Every process gets equally many. Where one has no example left, its batch is None.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from math import ceil
from typing import Any, Generic, NamedTuple, TypeVar

import torch
from lightning import Trainer

from sociolect.batching import by_length, dropout_seed, epoch_steps

__all__ = ["EvaluationBatches", "TrainingBatches", "by_length"]

log = logging.getLogger(__name__)

Example = TypeVar("Example")


class Share(NamedTuple):
    """One process's part of a training step.

    Attributes:
        batch: None if no example is left for it.
        weight: The weight of the batch's mean loss in the step's.
        seed: Seeds its dropout.
    """

    batch: Any
    weight: float
    seed: int


class EvaluationBatches(Generic[Example]):
    """Deals out whole batches in turn, so that each is what one process would have made."""

    def __init__(
        self,
        trainer: Trainer | None,
        batches: Sequence[list[Example]],
        collate: Callable[[list[Example]], Any],
    ) -> None:
        rank, processes = (trainer.global_rank, trainer.world_size) if trainer else (0, 1)
        self.batches = [*batches, *[[]] * (-len(batches) % processes)][rank::processes]
        self.collate = collate

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[Any]:
        return (self.collate(batch) if batch else None for batch in self.batches)


class TrainingBatches(Generic[Example]):
    """Draws each optimizer step's examples, and splits them over processes and accumulation.

    Each `Share` that it yields follows from the run's seed and the trainer's place, which is all
    that resuming needs.

    Args:
        trainer: Gives the processes, the accumulation and the place.
        draw: Gives an epoch's examples, from the seed and the epoch's number.
        length: Gives an example's length.
        size: Examples in a batch.
        collate: Makes a batch.
        terms: How many terms an example adds to the mean loss.
    """

    def __init__(
        self,
        trainer: Trainer | None,
        draw: Callable[[int, int], Sequence[Example]],
        length: Callable[[Example], int],
        size: int,
        collate: Callable[[list[Example]], Any],
        terms: Callable[[Example], int] = lambda _: 1,
    ) -> None:
        assert trainer is not None
        self.trainer = trainer
        self.draw = draw
        self.length = length
        self.batch_size = size
        self.collate = collate
        self.terms = terms
        self.seed: int = trainer.strategy.broadcast(torch.initial_seed())
        self.accumulated = trainer.accumulate_grad_batches
        self.parts = trainer.world_size * self.accumulated
        self._count = len(draw(self.seed, 0))

    def __len__(self) -> int:
        return ceil(self._count / (self.batch_size * self.parts)) * self.accumulated

    def __iter__(self) -> Iterator[Share]:
        # This runs at the first batch, once Lightning has restored its place.
        trainer, epoch = self.trainer, self.trainer.current_epoch
        examples, size = self.draw(self.seed, epoch), self.batch_size * self.parts
        # Lightning validates after a fixed number of batches, so each epoch has the first's size.
        steps = epoch_steps(
            examples, self.length, size, seed=self.seed, epoch=epoch, count=self._count
        )
        for number in range(trainer.fit_loop.epoch_loop.batch_idx + 1, len(self)):
            step, turn = divmod(number, self.accumulated)
            part = turn * trainer.world_size + trainer.global_rank
            own = steps[step][part :: self.parts]
            share = sum(map(self.terms, own)) / sum(map(self.terms, steps[step]))
            seed = dropout_seed(self.seed, epoch, step, part)
            yield Share(self.collate(own) if own else None, share * self.parts, seed)

    def order(self) -> dict[str, Any]:
        """The settings that the order of the examples depends on, for a checkpoint."""
        return {
            "seed": self.seed,
            "step": self.batch_size * self.parts,
            "accumulated": self.accumulated,
        }

    def resume(self, state: dict[str, Any]) -> None:
        """Go on with a checkpoint's order."""
        self.seed = state["seed"]
        if state != self.order():
            log.warning(
                f"A step had {state['step']} examples in {state['accumulated']} accumulated "
                f"batches, and now has {self.batch_size * self.parts} in {self.accumulated}. "
                "So this epoch may repeat or miss examples."
            )
