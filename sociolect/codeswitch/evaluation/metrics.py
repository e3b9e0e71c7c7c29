"""Score the switch class over a whole split, and calibrate a model's probabilities."""

import warnings
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve
from torch import Tensor
from torch.nn.functional import binary_cross_entropy
from torchmetrics.functional import classification

_MIN_SCALE = 0.01  # of Platt scaling; a scale of zero or less would undo the model's ranking
_EPSILON = 1e-12  # prevents a division by zero


def switch_scores(
    probability: Tensor, label: Tensor, mixed: Tensor, threshold: float | Tensor
) -> dict[str, Tensor]:
    """Compute F1, average precision and other metrics by name, with a switch as the positive class.

    All tensors are (examples,).

    Args:
        probability: The probability of a switch.
        label: 1 for a switch.
        mixed: Whether the utterance already mixes languages. `f1_no_shortcut` leaves those examples
            out: when boundaries are sampled, no non-switch is drawn from such an utterance, so they
            are easy.
        threshold: The lowest probability at which a switch is predicted. A tensor is instead taken
            as the model's yes-or-no decision for each example.
    """
    decisions = threshold if isinstance(threshold, Tensor) else probability >= threshold
    predicted = decisions.long()
    scores = {
        "accuracy": classification.binary_accuracy(predicted, label),
        "precision": classification.binary_precision(predicted, label),
        "recall": classification.binary_recall(predicted, label),
        "f1": classification.binary_f1_score(predicted, label),
        "f1_no_shortcut": classification.binary_f1_score(predicted * ~mixed, label * ~mixed),
        "average_precision": classification.binary_average_precision(probability, label),
        "calibration_error": classification.binary_calibration_error(probability, label),
        "loss": binary_cross_entropy(probability.nan_to_num(), label.to(probability)),
    }
    if not isinstance(threshold, Tensor):
        scores["threshold"] = probability.new_tensor(threshold)
    scores["examples"] = probability.new_tensor(len(label))
    return scores


def best_threshold(probability: ArrayLike, switch: ArrayLike, weight: ArrayLike) -> float:
    """Return the probability threshold that gives the highest weighted F1 for predicting a switch.

    The arguments have each example's predicted probability, true label and sample weight.
    """
    with warnings.catch_warnings(action="ignore"):  # a few batches may hold no switch
        precision, recall, thresholds = precision_recall_curve(
            switch, np.nan_to_num(probability), sample_weight=weight
        )
    half_f1 = precision * recall / np.maximum(precision + recall, _EPSILON)
    best = half_f1[:-1].argmax()  # the curve's last point has no threshold
    return float(thresholds[best])


class Calibration(NamedTuple):
    """Turn logits into probabilities by Platt scaling, and hold the threshold for a switch."""

    scale: float = 1.0
    shift: float = 0.0
    threshold: float = 0.5

    def __call__(self, logits: Tensor) -> Tensor:
        """Return the calibrated probabilities of some logits."""
        return torch.sigmoid(self.scale * logits + self.shift)

    @classmethod
    def fit(cls, logits: Tensor, switch: Tensor, weight: Tensor) -> Self:
        """Fit Platt scaling, and the decision threshold with the best F1, on held-out examples.

        `switch` has their labels, and `weight` their sample weights. If they lack one of the
        classes, or a logit is not finite, the result is a plain sigmoid with a threshold of 0.5.
        """
        has_weight = weight.cpu() > 0
        logits = logits.cpu()[has_weight]
        labels = switch.cpu()[has_weight]
        weights = weight.cpu()[has_weight]
        if len(labels.unique()) < 2 or not logits.isfinite().all():
            return cls()
        regression = LogisticRegression().fit(logits[:, None].double(), labels, weights.numpy())
        scaling = cls(
            scale=max(float(regression.coef_[0, 0]), _MIN_SCALE),
            shift=float(regression.intercept_[0]),
        )
        threshold = best_threshold(scaling(logits).numpy(), labels.numpy(), weights.numpy())
        return scaling._replace(threshold=threshold)
