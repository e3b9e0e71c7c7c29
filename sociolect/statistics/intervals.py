"""95% confidence intervals by a cluster bootstrap, with Student's t.

A cluster is the unit that is resampled, usually a conversation. The standard error is the standard
deviation of the resampled scores. It and the degrees of freedom allow for the clusters' sizes:
where a few hold most of the data, they count as fewer. `benchmarks/intervals.py` measures coverage.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from math import isnan, nan, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, stdtr, stdtrit

from sociolect.arrays import Floats, Ints
from sociolect.statistics import MIN_CLUSTERS_FOR_INTERVAL, SIGNIFICANCE_LEVEL

# A scorer takes how often each cluster was drawn, as (resamples, clusters). It returns each score's
# value in every resample, by the score's name.
Scorer = Callable[[Floats], Mapping[str, Floats]]

MIN_EFFECTIVE_CLUSTERS = 3  # with a smaller effective number of clusters, coverage falls under 95%
_N_RESAMPLES = 500
_BATCH_SIZE = 100  # resamples
_MIN_DEFINED_SHARE = 0.95  # an interval needs a score that isn't NaN in this share of resamples


class Estimate(NamedTuple):
    """A point estimate with its 95% interval, two-sided p-value against 0, and standard error.

    All but `value` are NaN where there is too little data for an interval.
    """

    value: float
    low: float = nan
    high: float = nan
    p: float = nan
    error: float = nan


def t_interval(value: float, standard_error: float, df: float) -> Estimate:
    """Return an estimate with its Student's t interval and p-value, for `df` degrees of freedom."""
    margin = float(stdtrit(df, 1 - SIGNIFICANCE_LEVEL / 2)) * standard_error
    t_statistic = abs(value) / max(standard_error, 1e-12)
    p_value = float(2 * stdtr(df, -t_statistic))
    return Estimate(value, low=value - margin, high=value + margin, p=p_value, error=standard_error)


def effective_sample_size(sizes: Ints | Floats) -> float:
    """Return Kish's effective sample size: the equivalent number of equal-sized clusters."""
    return float(sizes.sum() ** 2 / max(np.square(sizes, dtype=float).sum(), 1e-12))


def supports_an_interval(sizes: Ints | Floats) -> bool:
    """Return whether clusters of these sizes are enough for a bootstrap interval."""
    enough = np.count_nonzero(sizes) >= MIN_CLUSTERS_FOR_INTERVAL
    return bool(enough and effective_sample_size(sizes) >= MIN_EFFECTIVE_CLUSTERS)


def bootstrap(
    scorer: Scorer, sizes: Ints | Floats, *, shares: bool = False, resamples: int = _N_RESAMPLES
) -> dict[str, Estimate]:
    """Estimate some metrics, each with a 95% cluster-bootstrap confidence interval.

    Args:
        scorer: Maps how often each cluster was drawn, as (resamples, clusters), to each metric's
            values. Its first call has each cluster once, for the point estimates.
        sizes: Each cluster's weight, such as its number of switches.
        shares: Whether the scores are proportions, whose intervals are made on the logit scale.
        resamples: How many resamples to draw. With 0, there are no intervals.
    """
    n_clusters = len(sizes)
    full_sample = np.ones((1, n_clusters))
    values = {name: float(scores[0]) for name, scores in scorer(full_sample).items()}
    if not (resamples and supports_an_interval(sizes)):
        return {name: Estimate(value) for name, value in values.items()}

    random = np.random.default_rng(0)
    probabilities = np.full(n_clusters, 1 / n_clusters)
    resampled: dict[str, list[float]] = defaultdict(list)
    for start in range(0, resamples, _BATCH_SIZE):
        batch_size = min(_BATCH_SIZE, resamples - start)
        counts = random.multinomial(n_clusters, probabilities, batch_size).astype(float)
        for name, scores in scorer(counts).items():
            resampled[name] += scores.tolist()
    return {
        name: _interval_from_resamples(value, np.array(resampled[name]), sizes, is_share=shares)
        for name, value in values.items()
    }


def difference_scorer(first: Scorer, second: Scorer) -> Scorer:
    """Return a scorer of `first` minus `second` on the same resamples, for a paired bootstrap."""

    def score_differences(counts: Floats) -> dict[str, Floats]:
        first_scores = first(counts)
        second_scores = second(counts)
        return {name: first_scores[name] - second_scores[name] for name in first_scores}

    return score_differences


def _interval_from_resamples(
    value: float, resampled: Floats, sizes: Ints | Floats, *, is_share: bool
) -> Estimate:
    """Return a score with the t interval that its bootstrap distribution gives, if it gives one."""
    defined = resampled[~np.isnan(resampled)]
    if isnan(value) or len(defined) < _MIN_DEFINED_SHARE * len(resampled):
        return Estimate(value)

    # A bootstrap recovers only this share of a weighted mean's variance: (n - 1) / n if the
    # weights are equal.
    weights = sizes / sizes.sum()
    sum_of_squares = (weights**2).sum()
    sum_of_cubes = (weights**3).sum()
    variance_share = 1 + sum_of_squares - 2 * sum_of_cubes / sum_of_squares
    standard_error = float(np.std(defined, ddof=1)) / sqrt(variance_share)

    cluster_df = min(effective_sample_size(sizes), int(np.count_nonzero(sizes)) - 1)
    resample_df = len(defined) - 1  # the finite number of resamples adds uncertainty too
    df = 1 / (1 / cluster_df + 1 / resample_df)
    if not is_share:
        return t_interval(value, standard_error, df)
    if not (0 < value < 1 and standard_error):  # the resamples of a perfect score don't vary
        return Estimate(value)

    logit_error = standard_error / (value * (1 - value))  # the delta method
    log_odds = t_interval(float(logit(value)), logit_error, df)
    low = float(expit(log_odds.low))
    high = float(expit(log_odds.high))
    return Estimate(value, low, high, error=standard_error)
