"""Scores of the switch class, over a whole split."""

import warnings

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import precision_recall_curve
from torch import Tensor
from torchmetrics.functional import classification


def switch_scores(
    probability: Tensor, label: Tensor, mixed: Tensor, threshold: float | Tensor
) -> dict[str, Tensor]:
    """Score predictions; a switch is predicted from `threshold` up. All tensors are (examples,).

    In place of a threshold, a model's own decisions can be given.

    `f1_no_shortcut` leaves out the prefixes that already mix languages: the sampled protocol
    takes no non-switch from those, so they are easy.
    """
    if isinstance(threshold, Tensor):
        predicted, cut = threshold.long(), {}
    else:
        predicted = (probability >= threshold).long()
        cut = {"threshold": probability.new_tensor(threshold)}
    return {
        "accuracy": classification.binary_accuracy(predicted, label),
        "precision": classification.binary_precision(predicted, label),
        "recall": classification.binary_recall(predicted, label),
        "f1": classification.binary_f1_score(predicted, label),
        "f1_no_shortcut": classification.binary_f1_score(predicted * ~mixed, label * ~mixed),
        "average_precision": classification.binary_average_precision(probability, label),
        "calibration_error": classification.binary_calibration_error(probability, label),
        **cut,
        "examples": probability.new_tensor(len(label)),
    }


def best_threshold(probability: ArrayLike, switch: ArrayLike, weight: ArrayLike) -> float:
    """The threshold with the highest F1, when each boundary counts by its weight."""
    with warnings.catch_warnings(action="ignore"):  # a few batches may hold no switch
        precision, recall, thresholds = precision_recall_curve(
            switch, np.nan_to_num(probability), sample_weight=weight
        )
    f1 = precision * recall / np.maximum(precision + recall, 1e-12)
    return float(thresholds[f1[:-1].argmax()])
