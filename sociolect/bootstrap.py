"""Resample conversations, and test the difference between two models on the same resamples."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.stats import t

from sociolect.arrays import Floats

# From copies, (resamples, conversations), to each score in each resample, by the score's name.
Scorer = Callable[[Floats], Mapping[str, Floats]]

RESAMPLES = 2000
_AT_ONCE = 100


class Difference(NamedTuple):
    """Two models' scores, the first minus the second, its 95% interval, and its two-sided p."""

    run: float
    other: float
    difference: float
    low: float
    high: float
    p: float


def draw_copies(conversations: int, resamples: int, random: np.random.Generator) -> Floats:
    """How often each resample holds each conversation, as (resamples, conversations)."""
    chances = np.full(conversations, 1 / conversations)
    return random.multinomial(conversations, chances, resamples).astype(float)


def paired_bootstrap(run: Scorer, other: Scorer, conversations: int) -> dict[str, Difference]:
    """Compare two models by each score. An undefined figure is NaN.

    The interval and p come from the resampled differences' spread, with Student's t for one degree
    of freedom fewer than there are conversations. The resamples' own quantiles would be too narrow
    for the dozen conversations of a usual test split.
    """
    random, whole = np.random.default_rng(0), np.ones((1, conversations))
    resampled = []
    for _ in range(RESAMPLES // _AT_ONCE):
        copies = draw_copies(conversations, _AT_ONCE, random)
        ours, theirs = run(copies), other(copies)
        resampled.append({name: ours[name] - theirs[name] for name in ours})
    ours, theirs = run(whole), other(whole)
    return {
        name: _test(
            float(ours[name][0]),
            float(theirs[name][0]),
            np.concatenate([some[name] for some in resampled]),
            conversations,
        )
        for name in ours
    }


def _test(run: float, other: float, resampled: Floats, conversations: int) -> Difference:
    difference, defined, freedom = run - other, resampled[~np.isnan(resampled)], conversations - 1
    if np.isnan(difference) or not freedom or len(defined) < 0.95 * len(resampled):
        return Difference(run, other, difference, np.nan, np.nan, np.nan)
    error = float(np.std(defined, ddof=1) * np.sqrt(conversations / freedom))
    margin = float(t.ppf(0.975, freedom)) * error
    p = float(2 * t.sf(abs(difference) / max(error, 1e-12), freedom))
    return Difference(run, other, difference, difference - margin, difference + margin, p)
