"""Assign groups to training, validation and test, or to folds, for every kind of task."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sociolect.corpora.files import PARTS
from sociolect.errors import SociolectError, check_at_least


def assign_groups(
    part_of_fold: Sequence[str] | Sequence[int],
    sort_keys: Sequence[ArrayLike],
    sizes: Sequence[int] | None = None,
) -> NDArray[Any]:
    """Assign groups of data to splits, such as train, val and test, and return each one's split.

    In sorted order, each group joins the fold that is smallest so far, and so that fold's split.
    Groups that sort next to each other go to different folds, so the first key stratifies the
    split. The last key must tell all groups apart, so that their order in the input is irrelevant.

    Args:
        part_of_fold: The split that each fold belongs to. Three `train` folds of five make 60%.
        sort_keys: Columns with a value for each group, from the one that sorts first.
        sizes: How much each group counts. By default all are equal, so the folds take turns.
    """
    order = np.lexsort([np.asarray(key) for key in reversed(sort_keys)])
    fold_of_group = np.empty(len(order), np.int64)
    if sizes is None:
        fold_of_group[order] = np.arange(len(order)) % len(part_of_fold)
    else:
        # A heap of each fold's size, its number of groups, and its index. The smallest is first.
        folds = [(0, 0, fold) for fold in range(len(part_of_fold))]
        for group in order:
            size, group_count, fold = folds[0]
            heapq.heapreplace(folds, (size + sizes[group], group_count + 1, fold))
            fold_of_group[group] = fold
    return np.asarray(part_of_fold)[fold_of_group]


@dataclass(frozen=True)
class Fold:
    """A fold is one of `count` cross-validation folds. Its `number` counts from 0."""

    count: int
    number: int

    def __post_init__(self) -> None:
        check_at_least("data.folds", self.count, len(PARTS))
        if not 0 <= self.number < self.count:
            raise SociolectError(
                f"data.fold is {self.number}, and must be from 0 to {self.count - 1}."
            )

    def assign(self, group_sizes: Mapping[str, int]) -> dict[str, str]:
        """Map each group to `test` (this fold), `val` (the next fold) or `train` (the others).

        The largest groups go first, so that the folds come out about equally large.
        """
        part_of_fold = ["train"] * self.count
        part_of_fold[self.number] = "test"
        part_of_fold[(self.number + 1) % self.count] = "val"
        names = list(group_sizes)
        sizes = list(group_sizes.values())
        parts = assign_groups(part_of_fold, sort_keys=[np.negative(sizes), names], sizes=sizes)
        return dict(zip(names, parts.tolist(), strict=True))
