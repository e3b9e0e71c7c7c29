"""The types of the NumPy arrays that every package passes around, and two ways to group."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Item = TypeVar("Item")


def in_batches(items: Sequence[Item], size: int) -> list[list[Item]]:
    """Some items in their order, cut into batches. The last may be smaller."""
    return [list(items[start : start + size]) for start in range(0, len(items), size)]


def distinct(group: Ints, member: Ints, groups: int = 0) -> Ints:
    """How many different members each group has."""
    span = int(member.max(initial=0)) + 1
    keys = np.sort(group.astype(np.int64) * span + member)
    return np.bincount(keys[np.diff(keys, prepend=-1) > 0] // span, minlength=groups)
