"""Deal whole conversations, or whole speakers, into parts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sociolect.arrays import Ints, distinct

TRAIN, VAL, TEST = range(3)  # places in `sociolect.corpora.parts.PARTS`
SEVENTY_TEN_TWENTY = (TRAIN, TEST, TRAIN, TRAIN, VAL, TRAIN, TEST, TRAIN, TRAIN, TRAIN)
_FEWEST_FAMILIES = 5


def deal(unit: Ints, stratum: Ints, pattern: Sequence[int], random: np.random.Generator) -> Ints:
    """Give each row an entry of `pattern`, the same for all the rows of a unit.

    Units are shuffled, grouped by their first row's stratum and dealt in turn, so that every
    stratum is divided in about the pattern's proportions.
    """
    _, first, inverse = np.unique(unit, return_index=True, return_inverse=True)
    order = random.permutation(len(first))
    order = order[np.argsort(stratum[first][order], kind="stable")]
    dealt = np.empty(len(first), np.int64)
    dealt[order] = np.resize(pattern, len(first))
    return dealt[inverse]


def within_budget(unit: Ints, budget: int, random: np.random.Generator) -> NDArray[np.bool_]:
    """Choose whole units at random until they hold `budget` rows. Marks their rows."""
    _, inverse, sizes = np.unique(unit, return_inverse=True, return_counts=True)
    order = random.permutation(len(sizes))
    chosen = np.empty(len(sizes), np.bool_)
    chosen[order] = np.cumsum(sizes[order]) - sizes[order] < budget
    return chosen[inverse]


def can_keep_together(family: Ints, conversation: Ints) -> bool:
    """Whether some rows have copies, and enough different conversations to divide all the same."""
    if (family == conversation).all():
        return False
    sizes = distinct(family, conversation)
    return bool(np.count_nonzero(sizes) >= _FEWEST_FAMILIES and sizes.max() <= sizes.sum() / 3)


def copies_of_held_out(family: Ints, part: Ints) -> Ints:
    """The rows whose conversation has a copy in a later part."""
    furthest = np.full(family.max() + 1, -1)
    np.maximum.at(furthest, family, part)
    return np.flatnonzero(part < furthest[family])
