"""Score a table of code-switch or label predictions, as it is or in any bootstrap resample.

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
    """Hold a row for each prediction, with its label, its probability and its bootstrap cluster.

    Each score is a method. It takes `copies`, which counts how often each resample draws each
    cluster, as (resamples, clusters), and returns the score in each resample.

    Args:
        label: Each row's true class.
        predicted: Each row's predicted class.
        cluster: The name of the unit that each row is resampled with, such as its conversation.
        positive: With two classes, the one that `probability`, precision and recall are of.
        probability: The positive class's probability, or anything that ranks the rows as it would.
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
        """Count the rows in each bootstrap cluster, or only those that the mask `rows` selects."""
        clusters = self.cluster if rows is None else self.cluster[rows]
        return np.bincount(clusters, minlength=self.cluster_count)

    def scorer(self, scores: "Mapping[str, Score]") -> Scorer:
        """Return a function that computes the given metrics in bootstrap resamples of the table.

        `scores` maps names to metric methods, such as `PredictionTable.auc`. The function takes how
        often each resample draws each cluster of rows, and returns each metric's values by name.
        """

        def score_resamples(copies: Floats) -> dict[str, Floats]:
            with np.errstate(invalid="ignore"):  # a score that is undefined is NaN
                return {name: score(self, copies) for name, score in scores.items()}

        return score_resamples

    def scores(self, scores: "Mapping[str, Score]") -> dict[str, float]:
        """Compute the given metrics on the whole table, without resampling, by name.

        `scores` maps names to metric methods, such as `PredictionTable.auc`.
        """
        each_once = np.ones((1, self.cluster_count))
        values_by_name = self.scorer(scores)(each_once)
        return {name: float(values[0]) for name, values in values_by_name.items()}

    def accuracy(self, copies: Floats) -> Floats:
        """Compute the share of the predictions that are correct.

        `copies` says how often each bootstrap resample draws each cluster of rows, as (resamples,
        clusters). The result has a value for each resample.
        """
        correct = copies @ self.count(self.label == self.predicted)
        return correct / (copies @ self.count())

    def precision(self, copies: Floats) -> Floats:
        """Compute the share of the predictions of the positive class that are correct.

        `copies` says how often each bootstrap resample draws each cluster of rows, as (resamples,
        clusters). The result has a value for each resample.
        """
        return self._true_positives(copies) / (copies @ self.count(self.predicted == self.positive))

    def recall(self, copies: Floats) -> Floats:
        """Compute the share of the positive rows that are predicted to be positive.

        `copies` says how often each bootstrap resample draws each cluster of rows, as (resamples,
        clusters). The result has a value for each resample.
        """
        return self._true_positives(copies) / (copies @ self.count(self.is_positive))

    def f1(self, copies: Floats) -> Floats:
        """Compute the F1 of the positive class. It is NaN in a resample with no positive row.

        `copies` says how often each bootstrap resample draws each cluster of rows, as (resamples,
        clusters). The result has a value for each resample.
        """
        positives = copies @ self.count(self.is_positive)
        predicted_positives = copies @ self.count(self.predicted == self.positive)
        f1 = 2 * self._true_positives(copies) / (positives + predicted_positives)
        return np.where(positives > 0, f1, np.nan)

    def macro_f1(self, copies: Floats) -> Floats:
        """Compute the mean F1 of the classes that are any row's label or prediction.

        `copies` says how often each bootstrap resample draws each cluster of rows, as (resamples,
        clusters). The result has a value for each resample.
        """
        f1_of_class, labels, predictions = self._f1_by_class(copies)
        n_classes = (labels + predictions > 0).sum(axis=0)
        return np.asarray(f1_of_class.sum(axis=0) / n_classes)

    def weighted_f1(self, copies: Floats) -> Floats:
        """Compute the mean of the classes' F1, each weighted by its number of labels.

        `copies` says how often each bootstrap resample draws each cluster of rows, as (resamples,
        clusters). The result has a value for each resample.
        """
        f1_of_class, labels, _ = self._f1_by_class(copies)
        return np.asarray((f1_of_class * labels).sum(axis=0) / labels.sum(axis=0))

    def auc(self, copies: Floats) -> Floats:
        """Compute the area under the ROC curve, in which a tie counts half.

        `copies` says how often each bootstrap resample draws each cluster of rows, as (resamples,
        clusters). The result has a value for each resample.
        """
        positives, negatives = self._counts_by_probability(copies)
        negatives_below = negatives.cumsum(axis=0) - negatives / 2
        pairs_in_order = (positives * negatives_below).sum(axis=0)
        return np.asarray(pairs_in_order / positives.sum(axis=0) / negatives.sum(axis=0))

    def average_precision(self, copies: Floats) -> Floats:
        """Compute the mean precision, with each positive row's probability as the threshold.

        `copies` says how often each bootstrap resample draws each cluster of rows, as (resamples,
        clusters). The result has a value for each resample.
        """
        positives, negatives = self._counts_by_probability(copies)
        positives = positives[::-1]  # from the highest probability
        negatives = negatives[::-1]
        rows_at_or_above = (positives + negatives).cumsum(axis=0)
        precision = positives.cumsum(axis=0) / np.maximum(rows_at_or_above, 1)
        return np.asarray((positives * precision).sum(axis=0) / positives.sum(axis=0))

    def _f1_by_class(self, copies: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each class's F1, label count and prediction count, as (classes, resamples).

        `copies` says how often each bootstrap resample draws each cluster of rows.
        """
        correct, labels, predictions = (counts @ copies.T for counts in self._class_counts)
        f1_of_class = 2 * correct / np.maximum(labels + predictions, 1)
        return f1_of_class, labels, predictions

    def _true_positives(self, copies: Floats) -> Floats:
        return copies @ self.count(self.is_positive & (self.predicted == self.positive))

    def _counts_by_probability(self, copies: Floats) -> tuple[Floats, Floats]:
        """Count the positive and the negative rows in each probability bin, for each resample.

        Each result is (bins, resamples), from the lowest probability. `copies` says how often each
        bootstrap resample draws each cluster of rows.
        """
        positives, negatives = self._probability_bin_counts
        return positives @ copies.T, negatives @ copies.T

    @cached_property
    def _probability_bin_counts(self) -> tuple[csr_array, csr_array]:
        """Count the positive and the negative rows by probability bin and bootstrap cluster.

        Each result is (bins, clusters). Each distinct probability of a positive row is a bin, and
        so is each interval between or beyond those. The order of the negative rows within such an
        interval changes no score.
        """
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
        """Count each class's true positives, true labels and predictions in each bootstrap cluster.

        Each of the three matrices is (classes, clusters).
        """
        labels_and_predictions = np.concatenate([self.label, self.predicted])
        classes, class_numbers = np.unique(labels_and_predictions, return_inverse=True)
        label, predicted = class_numbers.reshape(2, -1)
        every_row = np.ones(len(label), bool)
        return (
            self._count_by(label, len(classes), label == predicted),
            self._count_by(label, len(classes), every_row),
            self._count_by(predicted, len(classes), every_row),
        )

    def _count_by(self, category: Ints, n_categories: int, rows: Mask) -> csr_array:
        """Count the rows that the mask `rows` selects, as (categories, bootstrap clusters).

        `category` has each row's category index, such as its class.
        """
        cells = (category[rows], self.cluster[rows])
        return csr_array((np.ones(rows.sum()), cells), shape=(n_categories, self.cluster_count))


Score = Callable[[PredictionTable, Floats], Floats]
"""A score is one of the table's methods, such as `PredictionTable.accuracy`."""
