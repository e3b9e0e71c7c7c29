"""The one 95% interval: a bootstrap over whole conversations, with Student's t.

The standard error is the standard deviation of the resampled scores. It and the degrees of freedom
allow for the conversations' sizes: where a few hold most of the data, they count as fewer.
`benchmarks/intervals.py` measures how often each kind of interval covers the truth.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from math import isnan, nan, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, stdtr, stdtrit

from sociolect.arrays import Floats, Ints
from sociolect.statistics import FEWEST_FOR_AN_INTERVAL, LEVEL

# From how often each resample holds each conversation, (resamples, conversations), to each score
# in each resample, by the score's name.
Scorer = Callable[[Floats], Mapping[str, Floats]]

FEWEST_EFFECTIVE = 3  # conversations; with fewer, no interval holds its level
_RESAMPLES, _AT_ONCE = 500, 100
_MOSTLY = 0.95  # of the resamples must have a score


class Estimate(NamedTuple):
    """A figure, its 95% interval, its two-sided p against zero, and its standard error.

    All but the figure are NaN where the data can't support them.
    """

    value: float
    low: float = nan
    high: float = nan
    p: float = nan
    error: float = nan


def t_interval(value: float, error: float, freedom: float) -> Estimate:
    """Give a figure its interval and p, from its standard error and degrees of freedom."""
    margin = float(stdtrit(freedom, 1 - LEVEL / 2)) * error
    p = float(2 * stdtr(freedom, -abs(value) / max(error, 1e-12)))
    return Estimate(value, value - margin, value + margin, p, error)


def effective_number(sizes: Ints | Floats) -> float:
    """Kish's effective number: how many conversations of equal size would tell as much."""
    return float(sizes.sum() ** 2 / max(np.square(sizes, dtype=float).sum(), 1e-12))


def supports_an_interval(sizes: Ints | Floats) -> bool:
    """Whether conversations of these sizes are enough for an interval."""
    enough = np.count_nonzero(sizes) >= FEWEST_FOR_AN_INTERVAL
    return bool(enough and effective_number(sizes) >= FEWEST_EFFECTIVE)


def bootstrap(
    scorer: Scorer, sizes: Ints | Floats, *, shares: bool = False, resamples: int = _RESAMPLES
) -> dict[str, Estimate]:
    """Estimate each score, with its interval.

    Args:
        scorer: Scores resamples. The first that it is given holds each conversation once.
        sizes: How much each conversation counts, such as its number of switches.
        shares: The scores lie between 0 and 1, so their intervals are made on the logit scale.
        resamples: How many to draw. With none, there are no intervals.
    """
    count = len(sizes)
    values = {name: float(score[0]) for name, score in scorer(np.ones((1, count))).items()}
    if not (resamples and supports_an_interval(sizes)):
        return {name: Estimate(value) for name, value in values.items()}

    random = np.random.default_rng(0)
    resampled: dict[str, list[float]] = defaultdict(list)
    for done in range(0, resamples, _AT_ONCE):
        batch = min(_AT_ONCE, resamples - done)
        copies = random.multinomial(count, np.full(count, 1 / count), batch).astype(float)
        for name, scores in scorer(copies).items():
            resampled[name] += scores.tolist()
    return {
        name: _estimate(own, np.array(resampled[name]), sizes, shares)
        for name, own in values.items()
    }


def difference(first: Scorer, second: Scorer) -> Scorer:
    """Make a scorer of the first's scores less the second's, on the same resamples."""

    def scorer(copies: Floats) -> dict[str, Floats]:
        ours, theirs = first(copies), second(copies)
        return {name: ours[name] - theirs[name] for name in ours}

    return scorer


def _estimate(value: float, resampled: Floats, sizes: Ints | Floats, share: bool) -> Estimate:
    defined = resampled[~np.isnan(resampled)]
    if isnan(value) or len(defined) < _MOSTLY * len(resampled):
        return Estimate(value)
    # A bootstrap finds this share of a weighted mean's variance: (n - 1) / n for equal weights.
    squares, cubes = (((sizes / sizes.sum()) ** power).sum() for power in (2, 3))
    error = float(np.std(defined, ddof=1)) / sqrt(1 + squares - 2 * cubes / squares)
    freedom = min(effective_number(sizes), int(np.count_nonzero(sizes)) - 1)
    freedom = 1 / (1 / freedom + 1 / (len(defined) - 1))  # the resamples are finite too
    if not share:
        return t_interval(value, error, freedom)
    if not (0 < value < 1 and error):  # the resamples of a perfect score don't vary
        return Estimate(value)
    odds = t_interval(float(logit(value)), error / (value * (1 - value)), freedom)
    return Estimate(value, float(expit(odds.low)), float(expit(odds.high)), error=error)
