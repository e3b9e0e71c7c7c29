"""The Mann-Whitney U test for small groups of runs, and Holm's correction for multiple tests."""

from collections.abc import Sequence
from math import comb

from scipy.stats import mannwhitneyu


def mann_whitney_p_value(scores: Sequence[float], baseline_scores: Sequence[float]) -> float:
    """Return the two-sided p-value of the Mann-Whitney U test, or 1 if all scores are equal."""
    if len({*scores, *baseline_scores}) == 1:
        return 1.0
    return float(mannwhitneyu(scores, baseline_scores, alternative="two-sided").pvalue)


def min_mann_whitney_p_value(n_scores: int, n_baseline_scores: int) -> float:
    """Return the smallest p-value that the exact Mann-Whitney test has for these group sizes."""
    return min(1.0, 2 / comb(n_scores + n_baseline_scores, n_scores))


def holm_adjust(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values for multiple tests by the Holm-Bonferroni method, keeping their order."""
    n_tests = len(p_values)
    ascending = sorted(range(n_tests), key=lambda index: p_values[index])
    adjusted = [1.0] * n_tests
    running_max = 0.0
    for rank, index in enumerate(ascending):
        running_max = max(running_max, (n_tests - rank) * p_values[index])
        adjusted[index] = min(1.0, running_max)
    return adjusted
