"""Accuracy, macro F1 and the AUC of some labels, in any resample of their clusters."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_array

from sociolect.arrays import Floats, Ints, Mask
from sociolect.statistics.intervals import Scorer

if TYPE_CHECKING:
    from pandas import DataFrame

Column = Sequence[Any] | np.ndarray


def headline(scores: Any) -> str:
    """Name the score that counts most: the AUC of two classes, or else the accuracy."""
    return "auc" if "auc" in scores else "accuracy"


def label_scorer(
    label: Column, predicted: Column, clusters: Column, ranking: tuple[Mask, Floats] | None = None
) -> tuple[Scorer, Ints]:
    """Make a scorer of some predictions, and count each cluster's rows.

    Args:
        label, predicted: Each row's class.
        clusters: The group that each is resampled with.
        ranking: With two classes, which rows are of the first, and how sure the model is of that.
    """
    cluster = np.unique(np.asarray(clusters), return_inverse=True)[1]
    classes, numbers = np.unique(np.concatenate([label, predicted]), return_inverse=True)
    true, said = numbers.reshape(2, -1)
    sizes, right = np.bincount(cluster), true == said

    def counts(kinds: Ints, kept: Mask, width: int) -> csr_array:
        return csr_array((np.ones(kept.sum()), (kinds[kept], cluster[kept])), (width, len(sizes)))

    every = np.ones_like(right)
    hits = counts(true, right, len(classes))
    both = counts(true, every, len(classes)) + counts(said, every, len(classes))
    if ranking:
        levels, rank = np.unique(ranking[1], return_inverse=True)
        firsts, seconds = (counts(rank, own, len(levels)) for own in (ranking[0], ~ranking[0]))

    def scorer(copies: Floats) -> dict[str, Floats]:
        found, met = hits @ copies.T, both @ copies.T  # (classes, resamples)
        scores = {
            "accuracy": found.sum(axis=0) / (copies @ sizes),
            "f1": (2 * found / np.maximum(met, 1)).sum(axis=0) / (met > 0).sum(axis=0),
        }
        return scores | ({"auc": _auc(firsts @ copies.T, seconds @ copies.T)} if ranking else {})

    return scorer, sizes


def _auc(firsts: Floats, seconds: Floats) -> Floats:
    """The AUC, from each class's count at each level of the ranking, (levels, resamples)."""
    below = seconds.cumsum(axis=0) - seconds / 2  # a tie counts half
    with np.errstate(invalid="ignore"):
        return np.asarray((firsts * below).sum(axis=0) / firsts.sum(axis=0) / seconds.sum(axis=0))


def table_scorer(table: "DataFrame") -> tuple[Scorer, Ints]:
    """As `label_scorer`, for the rows of a `predictions.csv`."""
    label, predicted, clusters = (table[n].to_numpy(str) for n in ("label", "predicted", "cluster"))
    if "probability" not in table:
        return label_scorer(label, predicted, clusters)
    probability = table["probability"].to_numpy(float)
    is_first = (label == predicted) == (probability >= 0.5)
    return label_scorer(label, predicted, clusters, (is_first, probability))


def whole_scores(scorer: Scorer, sizes: Ints) -> dict[str, float]:
    """The scores of the rows as they are."""
    return {name: float(own[0]) for name, own in scorer(np.ones((1, len(sizes)))).items()}
