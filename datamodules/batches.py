"""Group examples into batches of similar length, and divide the batches among processes.

The number of processes changes no result. Every process gets the same number of batches. When
the examples run out before every process has some, a `ShardedModule` gets None for its batch. Any
other model gets a repeated example, as it would from a `DistributedSampler`.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from math import ceil
from random import Random
from typing import Any, Generic, NamedTuple, TypeVar

import torch
from lightning import Trainer

from sociolect.arrays import in_batches
from sociolect.hardware import is_gpu

log = logging.getLogger(__name__)

# Examples are sorted by length within pools of this many steps. A pool is small enough that an
# example shares its batch with different examples in each epoch.
_STEPS_PER_POOL = 50

Example = TypeVar("Example")
Batch = TypeVar("Batch")


def by_length(
    examples: Sequence[Example], length: Callable[[Example], int], size: int
) -> list[list[Example]]:
    """Sort examples from longest to shortest and cut them into batches that need little padding."""
    return in_batches(sorted(examples, key=length, reverse=True), size)


class Share(NamedTuple):
    """A micro-batch: the examples of an optimizer step that one process runs in one forward pass.

    Attributes:
        batch: The collated examples, or None if the step has no example left for this micro-batch.
        weight: The factor for the batch's mean loss, so that the mean over all the micro-batches is
            the loss of the whole step.
        seed: The random seed for the batch's dropout.
    """

    batch: Any
    weight: float
    seed: int


def takes_shares(trainer: Trainer | None) -> bool:
    """Return whether the model expects each training batch wrapped in a `Share`.

    A `ShardedModule` does. A `Share` adds the batch's loss weight and random seed.
    """
    return trainer is not None and getattr(trainer.lightning_module, "takes_shares", False)


def _prefetch_for_gpu(batches: Iterator[Batch], trainer: Trainer | None) -> Iterator[Batch]:
    """Yield the batches, and if the trainer uses a GPU, prepare each next batch in a thread."""
    if trainer is None or not is_gpu(trainer.strategy.root_device):
        yield from batches
        return

    def take_next() -> list[Batch]:
        # A batch may itself be None, so an empty list marks the end.
        return list(islice(batches, 1))

    with ThreadPoolExecutor(max_workers=1) as executor:
        pending = executor.submit(take_next)
        while ready := pending.result():
            pending = executor.submit(take_next)
            yield from ready


class EvaluationBatches(Generic[Example]):
    """Loads evaluation batches, giving whole batches to the distributed processes in turn.

    So what a batch contains doesn't depend on the number of processes.

    Args:
        trainer: The trainer, for this process's rank. None stands for a single process.
        batches: The examples of every batch in the split, as `by_length` returns them.
        collate: A function that turns a list of examples into the model's input.
    """

    def __init__(
        self,
        trainer: Trainer | None,
        batches: Sequence[list[Example]],
        collate: Callable[[list[Example]], object],
    ) -> None:
        rank = trainer.global_rank if trainer else 0
        world_size = trainer.world_size if trainer else 1
        filler: list[Example] = []
        if batches and not takes_shares(trainer):
            filler = batches[-1][:1]
        missing_batches = -len(batches) % world_size
        padded_batches = list(batches) + [filler] * missing_batches
        self.trainer = trainer
        self.batches = padded_batches[rank::world_size]
        self.collate = collate

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[object]:
        collated = (self.collate(examples) if examples else None for examples in self.batches)
        return _prefetch_for_gpu(collated, self.trainer)


class TrainingBatches(Generic[Example]):
    """Loads training batches, dividing each optimizer step's examples into micro-batches.

    There is one micro-batch for each distributed process and each round of gradient accumulation.

    A `ShardedModule` gets each batch inside a `Share`. A batch depends only on the run's seed, the
    epoch and the batch's index, so a resumed fit gets the batches that it would have had.

    Args:
        trainer: The trainer, for the processes, the gradient accumulation and the progress so far.
            With None, the batches are those of a single process in the first epoch.
        draw: A function from the run's seed and an epoch's number to that epoch's examples.
        length: A function that returns an example's length, by which examples are grouped.
        size: The number of examples in a batch.
        collate: A function that turns a list of examples into the model's input.
        terms: A function that returns how many terms an example adds to the mean loss.
    """

    def __init__(
        self,
        trainer: Trainer | None,
        draw: Callable[[int, int], Sequence[Example]],
        length: Callable[[Example], int],
        size: int,
        collate: Callable[[list[Example]], object],
        terms: Callable[[Example], int] = lambda _: 1,
    ) -> None:
        self.trainer = trainer
        self.draw = draw
        self.length = length
        self.batch_size = size
        self.collate = collate
        self.terms = terms
        self.seed: int = torch.initial_seed()
        self._rank = 0
        self._world_size = 1
        self._accumulated_batches = 1
        if trainer:
            self.seed = trainer.strategy.broadcast(self.seed)
            self._rank = trainer.global_rank
            self._world_size = trainer.world_size
            self._accumulated_batches = trainer.accumulate_grad_batches
        self._shares_per_step = self._world_size * self._accumulated_batches
        self._examples_per_step = size * self._shares_per_step
        self._examples_per_epoch = len(draw(self.seed, 0))

    def __len__(self) -> int:
        steps = ceil(self._examples_per_epoch / self._examples_per_step)
        return steps * self._accumulated_batches

    def __iter__(self) -> Iterator[Any]:
        return _prefetch_for_gpu(self._remaining_batches(), self.trainer)

    def _remaining_batches(self) -> Iterator[object]:
        """Yield this process's batches, from the trainer's current batch to the epoch's end."""
        # A generator starts at its first batch, and by then Lightning has restored its progress.
        epoch = 0
        first_batch_index = 0
        if self.trainer:
            epoch = self.trainer.current_epoch
            first_batch_index = self.trainer.fit_loop.epoch_loop.batch_idx + 1
        repeats_first_epoch = getattr(self.trainer, "overfit_batches", 0)
        steps = self._draw_epoch_steps(0 if repeats_first_epoch else epoch)

        for batch_index in range(first_batch_index, len(self)):
            step, accumulation_index = divmod(batch_index, self._accumulated_batches)
            share_index = accumulation_index * self._world_size + self._rank
            step_examples = steps[step]
            examples = step_examples[share_index :: self._shares_per_step]
            if not takes_shares(self.trainer):
                yield self.collate(examples or step_examples[:1])
                continue
            fraction = sum(map(self.terms, examples)) / sum(map(self.terms, step_examples))
            random = Random(f"dropout {self.seed} {epoch} {step} {share_index}")
            yield Share(
                batch=self.collate(examples) if examples else None,
                weight=fraction * self._shares_per_step,
                seed=random.getrandbits(32),
            )

    def _draw_epoch_steps(self, epoch: int) -> list[list[Example]]:
        """Return the examples of each optimizer step of an epoch, with the steps shuffled.

        The examples of one step have similar lengths.
        """
        examples = list(self.draw(self.seed, epoch))
        random = Random(f"order {self.seed} {epoch}")
        random.shuffle(examples)
        # Lightning validates after a fixed number of batches, so every epoch is cut or repeated
        # to the size of the first.
        examples = list(islice(cycle(examples), self._examples_per_epoch))
        steps = []
        for pool in in_batches(examples, self._examples_per_step * _STEPS_PER_POOL):
            steps += by_length(pool, self.length, self._examples_per_step)
        random.shuffle(steps)
        return steps

    def example_order_state(self) -> dict[str, int]:
        """Return the settings that fix the order of the training examples, for a checkpoint.

        They are the shuffling `seed`, the number of examples in an optimizer `step`, and the number
        of batches whose gradients are `accumulated`.
        """
        return {
            "seed": self.seed,
            "step": self._examples_per_step,
            "accumulated": self._accumulated_batches,
        }

    def restore_example_order(self, state: dict[str, int]) -> None:
        """Restore the shuffling seed from a checkpoint's `state`, and warn if batching has changed.

        The warning is given if an optimizer step now has another number of examples or of
        accumulated batches.
        """
        self.seed = state["seed"]
        if state != self.example_order_state():
            log.warning(
                f"A step had {state['step']} examples in {state['accumulated']} accumulated "
                f"batches, and now has {self._examples_per_step} in {self._accumulated_batches}. "
                "So this epoch may repeat or miss examples."
            )
