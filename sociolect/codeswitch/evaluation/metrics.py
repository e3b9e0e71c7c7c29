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

_FLATTEST = 0.01  # a scale of zero or less would undo the model's ranking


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
        "loss": binary_cross_entropy(probability.nan_to_num(), label.to(probability)),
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


class Calibration(NamedTuple):
    """Platt scaling, and the probability from which a switch is predicted."""

    scale: float = 1.0
    shift: float = 0.0
    threshold: float = 0.5

    def __call__(self, logits: Tensor) -> Tensor:
        """The calibrated probabilities of some logits."""
        return torch.sigmoid(self.scale * logits + self.shift)

    @classmethod
    def fit(cls, logits: Tensor, switch: Tensor, weight: Tensor) -> Self:
        """Calibrate on weighted held-out boundaries, which must include both classes."""
        kept = weight.cpu() > 0
        scores, labels, weights = (t.cpu()[kept] for t in (logits, switch, weight))
        if len(labels.unique()) < 2 or not scores.isfinite().all():
            return cls()
        line = LogisticRegression().fit(scores[:, None].double(), labels, weights.numpy())
        fitted = cls(max(float(line.coef_[0, 0]), _FLATTEST), float(line.intercept_[0]))
        threshold = best_threshold(fitted(scores).numpy(), labels.numpy(), weights.numpy())
        return fitted._replace(threshold=threshold)
