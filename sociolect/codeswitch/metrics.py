"""Scores of the switch class, over a whole split."""

import torch
from torch import Tensor
from torchmetrics.functional import classification


def switch_scores(
    probability: Tensor, label: Tensor, mixed: Tensor, threshold: float
) -> dict[str, Tensor]:
    """Score predictions; a switch is predicted from `threshold` up. All arguments are (examples,).

    `f1_no_shortcut` leaves out the prefixes that already mix languages: the sampled protocol
    takes no non-switch from those, so they are easy.
    """
    predicted = (probability >= threshold).long()
    return {
        "accuracy": classification.binary_accuracy(predicted, label),
        "precision": classification.binary_precision(predicted, label),
        "recall": classification.binary_recall(predicted, label),
        "f1": classification.binary_f1_score(predicted, label),
        "f1_no_shortcut": classification.binary_f1_score(predicted * ~mixed, label * ~mixed),
        "average_precision": classification.binary_average_precision(probability, label),
        "calibration_error": classification.binary_calibration_error(probability, label),
        "threshold": probability.new_tensor(threshold),
        "examples": probability.new_tensor(len(label)),
    }


def best_threshold(probability: Tensor, label: Tensor, non_switch_weight: float = 1) -> float:
    """The threshold with the highest F1, when each non-switch counts `non_switch_weight` times."""
    precision, recall, thresholds = classification.binary_precision_recall_curve(probability, label)
    precision = precision / (precision + non_switch_weight * (1 - precision))
    f1 = torch.nan_to_num(2 * precision * recall / (precision + recall))[:-1]
    return float(thresholds[f1.argmax()])
