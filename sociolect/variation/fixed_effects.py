"""Remove what speakers and controls explain from some columns, by least squares."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import pinvh
from scipy.sparse import csr_array, diags_array, hstack

from sociolect.arrays import Floats, Ints


class FixedEffects:
    """The residuals of a regression on each row's group and on some controls.

    The groups, which may be many, are taken out by their means. Only the controls need a solve.

    Args:
        groups: Each row's group, such as its speaker.
        controls: For each control, each row's level as a whole number, or its quantity as a float.

    Attributes:
        size: How many independent effects are removed.
    """

    def __init__(self, groups: Ints, controls: Sequence[Ints | Floats] = ()) -> None:
        self._members = indicators(groups)
        self._means = diags_array(1 / self._members.sum(axis=0)) @ self._members.T
        columns = [_standard(c) if c.dtype.kind == "f" else indicators(c) for c in controls]
        self._controls = csr_array(hstack(columns)) if columns else csr_array((len(groups), 0))
        between = (self._controls.T @ self._members) @ (self._means @ self._controls)
        within = (self._controls.T @ self._controls - between).toarray()
        self._inverse, rank = pinvh(within, atol=1e-7, return_rank=True) if columns else (within, 0)
        self.size = self._members.shape[1] + int(rank)

    def residuals(self, columns: Floats) -> Floats:
        """Some columns, as (rows, columns), without the effects."""
        centred = self._centred(columns)
        if not self._inverse.size:
            return centred
        return centred - self._centred(
            self._controls @ (self._inverse @ (self._controls.T @ centred))
        )

    def _centred(self, columns: Floats) -> Floats:
        centred: Floats = columns - self._members @ (self._means @ columns)
        return centred


def indicators(levels: NDArray[np.generic]) -> csr_array:
    """A column for each level, with a 1 in the rows that have it."""
    names, places = np.unique(levels, return_inverse=True)
    return csr_array(
        (np.ones(len(places)), (np.arange(len(places)), places)), (len(places), len(names))
    )


def _standard(quantity: NDArray[np.generic]) -> csr_array:
    values = quantity.astype(float)
    return csr_array(((values - values.mean()) / (values.std() or 1))[:, None])
