"""One-sided tests of whether a classifier does better than one that ignores its input."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binom, mannwhitneyu


def accuracy_p_value(labels: ArrayLike, predicted: ArrayLike) -> float:
    """Test whether the accuracy is above the majority class's share, by the binomial test."""
    _, class_sizes = np.unique(labels, return_counts=True)
    return _binomial_p_value(labels, predicted, class_sizes.max() / class_sizes.sum())


def agreement_p_value(labels: ArrayLike, predicted: ArrayLike) -> float:
    """Test whether the accuracy is above that of the same predictions in a random order.

    This suits a model that is trained on balanced classes and judged by macro F1, since such a
    model can be good and still have a lower accuracy than the majority class.
    """
    classes, class_sizes = np.unique(labels, return_counts=True)
    predicted_shares = np.array([np.mean(np.equal(predicted, label)) for label in classes])
    chance = predicted_shares @ class_sizes / class_sizes.sum()
    return _binomial_p_value(labels, predicted, chance)


def ranking_p_value(is_positive: ArrayLike, probability: ArrayLike) -> float:
    """Test whether the AUC is above the 0.5 of a constant prediction, by Mann-Whitney U."""
    positive = np.asarray(is_positive, dtype=bool)
    scores = np.nan_to_num(np.asarray(probability, dtype=float))  # a diverged model gives NaN
    if positive.all() or not positive.any() or np.ptp(scores) == 0:
        return 1.0
    return float(mannwhitneyu(scores[positive], scores[~positive], alternative="greater").pvalue)


def _binomial_p_value(labels: ArrayLike, predicted: ArrayLike, chance: float) -> float:
    """Return the one-sided binomial p-value of the accuracy, against a chance rate."""
    correct = np.asarray(labels) == np.asarray(predicted)
    return float(binom.sf(correct.sum() - 1, len(correct), chance))
