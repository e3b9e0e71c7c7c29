"""Group examples into batches of like length, in an order that follows from a seed."""

from collections.abc import Callable, Sequence
from itertools import cycle, islice
from random import Random
from typing import TypeVar

import torch

Example = TypeVar("Example")

_POOL = 50  # steps sorted together: few enough that an example's company changes each epoch


def by_length(
    examples: Sequence[Example], length: Callable[[Example], int], size: int
) -> list[list[Example]]:
    """Batches from the longest down, so that little of each is padding."""
    return in_batches(sorted(examples, key=length, reverse=True), size)


def shuffled_by_length(
    examples: Sequence[Example], length: Callable[[Example], int], size: int, random: Random
) -> list[list[Example]]:
    """Batches of like length, in a random order. The examples should be shuffled already."""
    pools = in_batches(examples, size * _POOL)
    batches = [batch for pool in pools for batch in by_length(pool, length, size)]
    random.shuffle(batches)
    return batches


def epoch_steps(
    examples: Sequence[Example],
    length: Callable[[Example], int],
    size: int,
    *,
    seed: int,
    epoch: int,
    count: int | None = None,
) -> list[list[Example]]:
    """The examples of each optimizer step of an epoch, cut or repeated to `count` if given."""
    shuffled, random = list(examples), Random(f"order {seed} {epoch}")
    random.shuffle(shuffled)
    shuffled = list(islice(cycle(shuffled), len(shuffled) if count is None else count))
    return shuffled_by_length(shuffled, length, size, random)


def dropout_seed(seed: int, epoch: int, step: int, part: int = 0) -> int:
    """The seed for one part of one step, so that a resumed run draws what an unbroken one would."""
    return Random(f"dropout {seed} {epoch} {step} {part}").getrandbits(32)


def in_batches(items: Sequence[Example], size: int) -> list[list[Example]]:
    """Some items in their order, cut into batches. The last may be smaller."""
    return [list(items[start : start + size]) for start in range(0, len(items), size)]


def seed_dropout(seed: int, device: torch.device) -> None:
    """Seed the next step. On a CPU, `torch.manual_seed` would spend milliseconds on absent GPUs."""
    (torch.default_generator if device.type == "cpu" else torch).manual_seed(seed)
