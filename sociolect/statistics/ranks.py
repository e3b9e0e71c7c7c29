"""Compare small groups of runs by their ranks, and correct for the number of tests."""

from collections.abc import Sequence
from math import comb

from scipy.stats import mannwhitneyu


def mann_whitney(ours: Sequence[float], baseline: Sequence[float]) -> float:
    """The two-sided p of the U test."""
    if len({*ours, *baseline}) == 1:
        return 1.0
    return float(mannwhitneyu(ours, baseline, alternative="two-sided").pvalue)


def least_p(ours: int, baseline: int) -> float:
    """The exact test's p when groups of these sizes don't overlap."""
    return min(1.0, 2 / comb(ours + baseline, ours))


def holm(ps: Sequence[float]) -> list[float]:
    """Correct each p for the number of tests, by Holm's step-down rule."""
    corrected, highest = [1.0] * len(ps), 0.0
    for rank, place in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        corrected[place] = highest = min(1.0, max(highest, (len(ps) - rank) * ps[place]))
    return corrected
