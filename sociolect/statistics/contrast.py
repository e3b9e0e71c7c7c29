"""A permutation test of whether word use depends on an attribute of the listener.

The attribute is permuted between whole listeners, because one listener's rows aren't independent.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import pinvh
from scipy.sparse import csc_array, csr_array, diags_array, hstack
from scipy.stats import false_discovery_control, norm

from sociolect.arrays import Floats, Ints

_MAX_DENSE_CELLS = 4_000_000  # limits the memory of one batch of columns
_ZERO_NORM = 1e-6  # a residual column with a smaller norm is fully explained by the fixed effects
_TIE_TOLERANCE = 1e-9  # so that rounding can't hide a permutation that ties with the data


class FixedEffects:
    """Partials out group fixed effects and controls, as in the Frisch-Waugh-Lovell theorem.

    The groups, which may be many, are removed by subtracting their means (the within
    transformation). Only the controls need a matrix inverse.

    Args:
        groups: Each row's group, such as its speaker.
        controls: One array for each control: integer codes for a category, or floats.

    Attributes:
        size: The rank of the groups and controls together: the degrees of freedom that they use.
    """

    def __init__(self, groups: Ints, controls: Sequence[Ints | Floats] = ()) -> None:
        self._group_indicators = _one_hot(groups)
        group_sizes = self._group_indicators.sum(axis=0)
        self._to_group_means = diags_array(1 / group_sizes) @ self._group_indicators.T
        self.size = len(group_sizes)
        self._inverse_gram = np.zeros((0, 0))
        if not controls:
            return

        self._controls = csr_array(hstack([_encode_control(control) for control in controls]))
        group_sums = self._controls.T @ self._group_indicators
        between_gram = group_sums @ (self._to_group_means @ self._controls)
        within_gram = (self._controls.T @ self._controls - between_gram).toarray()
        self._inverse_gram, rank = pinvh(within_gram, atol=1e-7, return_rank=True)
        self.size += int(rank)

    def residuals(self, columns: Floats) -> Floats:
        """Return the residuals of each column after regression on the groups and controls."""
        centred = self._subtract_group_means(columns)
        if not self._inverse_gram.size:
            return centred
        coefficients = self._inverse_gram @ (self._controls.T @ centred)
        return centred - self._subtract_group_means(self._controls @ coefficients)

    def _subtract_group_means(self, columns: Floats) -> Floats:
        centred: Floats = columns - self._group_indicators @ (self._to_group_means @ columns)
        return centred


def _one_hot(levels: NDArray[np.generic]) -> csr_array:
    """Return a sparse matrix with one indicator column for each distinct level."""
    distinct_levels, codes = np.unique(levels, return_inverse=True)
    n_rows = len(codes)
    positions = (np.arange(n_rows), codes)
    return csr_array((np.ones(n_rows), positions), shape=(n_rows, len(distinct_levels)))


def _encode_control(control: Ints | Floats) -> csr_array:
    """Encode a control as one standardised column if it has floats, and otherwise one-hot."""
    if control.dtype.kind != "f":
        return _one_hot(control)
    values = control.astype(float)
    z_scores = (values - values.mean()) / (values.std() or 1)
    return csr_array(z_scores[:, None])


class PermutationTestResult(NamedTuple):
    """The result of the listener permutation test. Each array has one entry for each word.

    Attributes:
        statistic: The mean squared partial correlation of the words with the listener's value.
        null_mean: The mean of that statistic over the permutations.
        p: The share of permutations, the real one included, whose statistic is at least as high.
        favoured_level: The listener's value with which the word correlates most positively.
        z: That correlation, divided by its standard deviation under the null hypothesis.
        q: The p-value of `z`, with the Benjamini-Hochberg correction over all words and values.
    """

    statistic: float
    null_mean: float
    p: float
    favoured_level: Ints
    z: Floats
    q: Floats


def listener_permutation_test(
    features: csc_array,
    listener: Ints,
    value: Ints,
    effects: FixedEffects,
    permutations: int,
    random: np.random.Generator,
) -> PermutationTestResult | None:
    """Run a permutation test of the partial correlations between words and a listener attribute.

    Args:
        features: How much each row uses each word, as (rows, words).
        listener: Each row's listener.
        value: That listener's attribute. With more than two values, each is tested one-vs-rest.
        effects: The fixed effects and controls to partial out of both.
        permutations: How many times to permute the values among the listeners.
        random: The source of the permutations.

    Returns:
        None if the fixed effects leave no variation in the values, or none in the words.
    """
    _, first_rows, listener_codes = np.unique(listener, return_index=True, return_inverse=True)
    n_rows = len(listener_codes)
    listener_values = value[first_rows, None]
    levels = np.unique(listener_values)
    tested_levels = levels[-1:] if len(levels) <= 2 else levels
    columns_per_batch = max(1, _MAX_DENSE_CELLS // n_rows)
    word_norms = _residual_norms(features, effects, columns_per_batch)
    if not np.isfinite(word_norms).any():
        return None

    def partial_correlations(assignments: Ints) -> Floats:
        """Map values as (listeners, permutations) to correlations (words, permutations, levels)."""
        has_level = assignments[:, :, None] == tested_levels
        indicators = has_level[listener_codes].reshape(n_rows, -1)
        residuals = effects.residuals(indicators.astype(float))
        unit_residuals = residuals / _column_norms(residuals)
        correlations: Floats = features.T @ unit_residuals / word_norms[:, None]
        return correlations.reshape(len(word_norms), -1, len(tested_levels))

    observed = partial_correlations(listener_values)[:, 0]
    if not observed.any():
        return None

    null_statistics = []
    null_variance = np.zeros_like(observed)
    batch_size = max(1, columns_per_batch // len(tested_levels))
    for start in range(0, permutations, batch_size):
        copies = np.tile(listener_values, min(batch_size, permutations - start))
        squares = partial_correlations(random.permuted(copies, axis=0)) ** 2
        null_statistics += squares.mean(axis=(0, 2)).tolist()
        null_variance += squares.sum(axis=1) / permutations

    statistic = float((observed**2).mean())
    n_as_extreme = sum(null >= statistic * (1 - _TIE_TOLERANCE) for null in null_statistics)
    z_scores = observed / np.sqrt(np.maximum(null_variance, _ZERO_NORM**2))
    best_levels, best_z_scores, q_values = _best_level_per_word(z_scores, levels)
    return PermutationTestResult(
        statistic=statistic,
        null_mean=float(np.mean(null_statistics)),
        p=(1 + n_as_extreme) / (1 + permutations),
        favoured_level=best_levels,
        z=best_z_scores,
        q=q_values,
    )


def _residual_norms(features: csc_array, effects: FixedEffects, batch_size: int) -> Floats:
    """Return the norm of each word's column after the fixed effects are partialled out."""
    norms = np.empty(features.shape[1])
    for start in range(0, len(norms), batch_size):
        batch = slice(start, start + batch_size)
        norms[batch] = _column_norms(effects.residuals(features[:, batch].toarray()))
    return norms


def _column_norms(columns: Floats) -> Floats:
    """Return each column's Euclidean norm, or infinity if it is 0, so that division gives zeros."""
    norms: Floats = np.linalg.norm(columns, axis=0)
    norms[norms < _ZERO_NORM] = np.inf
    return norms


def _best_level_per_word(z_scores: Floats, levels: Ints) -> tuple[Ints, Floats, Floats]:
    """Return each word's level with the highest z-score, that z-score, and its q-value."""
    p_values = 2 * norm.sf(np.abs(z_scores))
    q_values = false_discovery_control(p_values.ravel()).reshape(z_scores.shape)
    if len(levels) == 2:  # only the second level was tested, and the first is its mirror image
        z_scores = np.hstack([-z_scores, z_scores])
        q_values = np.hstack([q_values, q_values])
    words = np.arange(len(z_scores))
    best = z_scores.argmax(axis=1)
    return levels[best], z_scores[words, best], q_values[words, best]
