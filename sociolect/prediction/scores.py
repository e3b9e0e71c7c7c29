"""The table of predictions that switches and labels share, and its scores in any resample.

`test`, `compare` and a study's pooled folds all score this table.
"""

from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from sociolect.arrays import Floats, Ints, Mask
from sociolect.statistics.intervals import Scorer


class PredictionTable:
    """A row for each prediction, with its label, its probability and its cluster.

    Each score is a method. It takes how often each resample holds each cluster, as (resamples,
    clusters), and returns the score in each resample.

    Args:
        label: Each row's true class.
        predicted: Each row's predicted class.
        cluster: The name of the unit that each row is resampled with, such as its conversation.
        positive: With two classes, the one that `probability`, precision and recall are of.
        probability: That of the positive class, or anything that ranks the rows as it would.
    """

    def __init__(
        self,
        *,
        label: ArrayLike,
        predicted: ArrayLike,
        cluster: ArrayLike,
        positive: object = None,
        probability: ArrayLike = (),
    ) -> None:
        self.label = np.asarray(label)
        self.predicted = np.asarray(predicted)
        self.positive = positive
        self.probability = np.asarray(probability, float)
        cluster_names, self.cluster = np.unique(np.asarray(cluster), return_inverse=True)
        self.cluster_count = len(cluster_names)
        self.is_positive: Mask = self.label == positive

    def count(self, rows: Mask | None = None) -> Ints:
        """Count each cluster's rows, or only those that are marked."""
        clusters = self.cluster if rows is None else self.cluster[rows]
        return np.bincount(clusters, minlength=self.cluster_count)

    def scorer(self, scores: "Mapping[str, Score]") -> Scorer:
        """Make the function that gives some scores, by name, for `bootstrap`."""

        def score_resamples(copies: Floats) -> dict[str, Floats]:
            with np.errstate(invalid="ignore"):  # a score that is undefined is NaN
                return {name: score(self, copies) for name, score in scores.items()}

        return score_resamples

    def scores(self, scores: "Mapping[str, Score]") -> dict[str, float]:
        """Score the rows as they are."""
        each_once = np.ones((1, self.cluster_count))
        return {name: float(value[0]) for name, value in self.scorer(scores)(each_once).items()}

    def accuracy(self, copies: Floats) -> Floats:
        """The share of the rows that are right."""
        return (copies @ self.count(self.label == self.predicted)) / (copies @ self.count())

    def precision(self, copies: Floats) -> Floats:
        """The share of the predictions of the positive class that are right."""
        return self._true_positives(copies) / (copies @ self.count(self.predicted == self.positive))

    def recall(self, copies: Floats) -> Floats:
        """The share of the positive rows that are found."""
        return self._true_positives(copies) / (copies @ self.count(self.is_positive))

    def f1(self, copies: Floats) -> Floats:
        """The F1 of the positive class, where it has any row."""
        positives = copies @ self.count(self.is_positive)
        predicted_positives = copies @ self.count(self.predicted == self.positive)
        f1 = 2 * self._true_positives(copies) / (positives + predicted_positives)
        return np.where(positives > 0, f1, np.nan)

    def macro_f1(self, copies: Floats) -> Floats:
        """The mean F1 of the classes that are true or predicted of any row."""
        f1_of_class, labels, predictions = self._f1_by_class(copies)
        return np.asarray(f1_of_class.sum(axis=0) / (labels + predictions > 0).sum(axis=0))

    def weighted_f1(self, copies: Floats) -> Floats:
        """The mean of the classes' F1, each weighted by its number of labels."""
        f1_of_class, labels, _ = self._f1_by_class(copies)
        return np.asarray((f1_of_class * labels).sum(axis=0) / labels.sum(axis=0))

    def auc(self, copies: Floats) -> Floats:
        """The area under the ROC curve, in which a tie counts half."""
        positives, negatives = self._counts_by_probability(copies)
        negatives_below = negatives.cumsum(axis=0) - negatives / 2
        pairs_in_order = (positives * negatives_below).sum(axis=0)
        return np.asarray(pairs_in_order / positives.sum(axis=0) / negatives.sum(axis=0))

    def average_precision(self, copies: Floats) -> Floats:
        """The mean, over the positive rows, of the precision at their probability."""
        positives, negatives = (counts[::-1] for counts in self._counts_by_probability(copies))
        precision = positives.cumsum(axis=0) / np.maximum((positives + negatives).cumsum(axis=0), 1)
        return np.asarray((positives * precision).sum(axis=0) / positives.sum(axis=0))

    def _f1_by_class(self, copies: Floats) -> tuple[Floats, Floats, Floats]:
        """Each class's F1, and its counts of labels and predictions, as (classes, resamples)."""
        hits, labels, predictions = (counts @ copies.T for counts in self._class_counts)
        return 2 * hits / np.maximum(labels + predictions, 1), labels, predictions

    def _true_positives(self, copies: Floats) -> Floats:
        return copies @ self.count(self.is_positive & (self.predicted == self.positive))

    def _counts_by_probability(self, copies: Floats) -> tuple[Floats, Floats]:
        """Count the positive and the negative rows at each level, as (levels, resamples)."""
        positives, negatives = self._level_counts
        return positives @ copies.T, negatives @ copies.T

    @cached_property
    def _level_counts(self) -> tuple[csr_array, csr_array]:
        """Each positive row's probability is a level, and so is each gap between those."""
        cuts = np.unique(self.probability[self.is_positive])
        cuts_below = np.searchsorted(cuts, self.probability, "left")
        cuts_reached = np.searchsorted(cuts, self.probability, "right")
        level = cuts_below + cuts_reached
        level_count = 2 * len(cuts) + 1
        return (
            self._count_by(level, level_count, self.is_positive),
            self._count_by(level, level_count, ~self.is_positive),
        )

    @cached_property
    def _class_counts(self) -> tuple[csr_array, csr_array, csr_array]:
        """Each class's right predictions, labels and predictions, as (classes, clusters)."""
        both = np.concatenate([self.label, self.predicted])
        classes, class_numbers = np.unique(both, return_inverse=True)
        label, predicted = class_numbers.reshape(2, -1)
        every_row = np.ones(len(label), bool)
        return (
            self._count_by(label, len(classes), label == predicted),
            self._count_by(label, len(classes), every_row),
            self._count_by(predicted, len(classes), every_row),
        )

    def _count_by(self, kind: Ints, kind_count: int, rows: Mask) -> csr_array:
        places = kind[rows], self.cluster[rows]
        return csr_array((np.ones(rows.sum()), places), shape=(kind_count, self.cluster_count))


Score = Callable[[PredictionTable, Floats], Floats]
