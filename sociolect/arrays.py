"""The NumPy array types that every package uses, with batching and counting by group."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Item = TypeVar("Item")


def in_batches(items: Sequence[Item], size: int) -> list[list[Item]]:
    """Cut items into consecutive batches of `size`. The last batch may be smaller."""
    return [list(items[start : start + size]) for start in range(0, len(items), size)]


def count_distinct_by_group(group: Ints, member: Ints, n_groups: int = 0) -> Ints:
    """Count the distinct members of each group, given each row's group and member codes.

    The result is indexed by group code, and has at least `n_groups` entries.
    """
    n_members = int(member.max(initial=0)) + 1
    pair_codes = np.sort(group.astype(np.int64) * n_members + member)
    is_first = np.diff(pair_codes, prepend=-1) > 0
    return np.bincount(pair_codes[is_first] // n_members, minlength=n_groups)
