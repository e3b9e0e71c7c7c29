"""Score a classifier on held-out documents."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import t

from sociolect.arrays import Ints


def confusion(labels: Ints, predicted: Ints, styles: int) -> Ints:
    """Counts of documents, (true style, predicted style)."""
    return np.bincount(labels * styles + predicted, minlength=styles**2).reshape(styles, styles)


def macro_f1(matrix: Ints) -> float:
    """The mean F1 of a confusion matrix's styles, without any that is never true or predicted."""
    total = matrix.sum(axis=0) + matrix.sum(axis=1)
    return float(np.mean(2 * matrix.diagonal()[total > 0] / total[total > 0]))


def recalls(matrix: Ints) -> list[float | None]:
    """The share of each style's documents that are recognised; None if it has none."""
    return [float(row[i] / row.sum()) if row.any() else None for i, row in enumerate(matrix)]


def interval(score: float, resampled: Sequence[float]) -> tuple[float, float]:
    """A 95% interval around a score from 0 to 1, from the spread of its bootstrap samples."""
    margin = float(t.ppf(0.975, len(resampled) - 1) * np.std(resampled, ddof=1))
    return max(0.0, score - margin), min(1.0, score + margin)
