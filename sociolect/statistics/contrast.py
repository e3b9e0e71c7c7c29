"""Test whether words go with the listener's attribute, by permuting it between whole listeners."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import pinvh
from scipy.sparse import csc_array, csr_array, diags_array, hstack
from scipy.stats import false_discovery_control, norm

from sociolect.arrays import Floats, Ints

_AT_ONCE = 4_000_000  # cells of a dense matrix
_NOTHING = 1e-6  # the length of a column that the fixed effects explain entirely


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


class Contrast(NamedTuple):
    """A test's outcome. The arrays have an entry for each word.

    Attributes:
        statistic: The mean squared correlation of the words with the listener's value.
        null_mean: Its mean over the permutations.
        p: The share of arrangements, the real one included, in which it is at least as high.
        towards: The listener's value that the word goes with most.
        z: Its correlation with that value, over the correlation's deviation under the null.
        q: Its p, corrected for the number of words and values by Benjamini and Hochberg's rule.
    """

    statistic: float
    null_mean: float
    p: float
    towards: Ints
    z: Floats
    q: Floats


def contrast(
    features: csc_array,
    listener: Ints,
    value: Ints,
    effects: FixedEffects,
    permutations: int,
    random: np.random.Generator,
) -> Contrast | None:
    """Correlate each word with the listener's value, once the effects are removed from both.

    Args:
        features: How much each row uses each word, as (rows, words).
        listener: Each row's listener.
        value: That listener's value. With more than two, each is set against the rest.
        effects: What to hold fixed.
        permutations: How often to deal the values anew among the listeners.
        random: Deals them.

    Returns:
        None if the effects leave the values, or the words, nothing to differ by.
    """
    _, first, person = np.unique(listener, return_index=True, return_inverse=True)
    values = np.unique(value[first])
    tested = values[-1:] if len(values) <= 2 else values
    step = max(1, _AT_ONCE // len(person))
    blocks = (features[:, n : n + step].toarray() for n in range(0, features.shape[1], step))
    lengths = np.concatenate([[], *(_lengths(effects.residuals(block)) for block in blocks)])
    if not np.isfinite(lengths).any():
        return None

    def correlations(dealt: Ints) -> Floats:
        """From (listeners, arrangements) to (words, arrangements, values)."""
        columns = (dealt[:, :, None] == tested)[person].reshape(len(person), -1)
        left = effects.residuals(columns.astype(float))
        found: Floats = features.T @ (left / _lengths(left)) / lengths[:, None]
        return found.reshape(len(lengths), -1, len(tested))

    if not (observed := correlations(value[first, None])[:, 0]).any():
        return None
    null, variance = [], np.zeros_like(observed)
    step = max(1, step // len(tested))
    for done in range(0, permutations, step):
        dealt = np.tile(value[first, None], min(step, permutations - done))
        squares = correlations(random.permuted(dealt, axis=0)) ** 2
        null += squares.mean(axis=(0, 2)).tolist()
        variance += squares.sum(axis=1) / permutations
    statistic = float((observed**2).mean())
    p = (1 + sum(other >= statistic * (1 - 1e-9) for other in null)) / (1 + permutations)
    z = observed / np.sqrt(np.maximum(variance, _NOTHING**2))
    return Contrast(statistic, float(np.mean(null)), p, *_by_word(z, values))


def _lengths(columns: Floats) -> Floats:
    """Each column's length; infinite for one of zeros, so that dividing by it gives zeros."""
    lengths: Floats = np.linalg.norm(columns, axis=0)
    lengths[lengths < _NOTHING] = np.inf
    return lengths


def _by_word(z: Floats, values: Ints) -> tuple[Ints, Floats, Floats]:
    """Each word's likeliest value, with the z and q of that."""
    q = false_discovery_control(2 * norm.sf(np.abs(z)).ravel()).reshape(z.shape)
    if len(values) == 2:
        z, q = np.hstack([-z, z]), np.hstack([q, q])
    words, best = np.arange(len(z)), z.argmax(axis=1)
    return values[best], z[words, best], q[words, best]
