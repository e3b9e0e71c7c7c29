"""Turn a model's logits into true probabilities, and choose the threshold."""

from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve
from torch import Tensor

_FLATTEST = 0.01  # a scale of zero or less would undo the model's ranking


class Calibration(NamedTuple):
    """Platt scaling, and the probability from which a switch is predicted."""

    scale: float = 1.0
    shift: float = 0.0
    threshold: float = 0.5

    def __call__(self, logits: Tensor) -> Tensor:
        """Probabilities."""
        return torch.sigmoid(self.scale * logits + self.shift)

    @classmethod
    def fit(cls, logits: Tensor, switch: Tensor, weight: Tensor) -> Self:
        """From held-out boundaries, each with its weight. Both classes must be among them."""
        kept = weight.cpu() > 0
        scores, labels, weights = (t.cpu()[kept] for t in (logits, switch, weight))
        if len(labels.unique()) < 2 or not scores.isfinite().all():
            return cls()
        line = LogisticRegression().fit(scores[:, None].double(), labels, weights.numpy())
        fitted = cls(max(float(line.coef_[0, 0]), _FLATTEST), float(line.intercept_[0]))
        threshold = best_weighted_threshold(fitted(scores).numpy(), labels.numpy(), weights.numpy())
        return fitted._replace(threshold=threshold)


def best_weighted_threshold(
    probability: NDArray[np.floating], switch: NDArray[np.bool_], weight: NDArray[np.floating]
) -> float:
    """The threshold with the highest F1, when each boundary counts by its weight."""
    precision, recall, thresholds = precision_recall_curve(
        switch, probability, sample_weight=weight
    )
    f1 = precision * recall / np.maximum(precision + recall, 1e-12)
    return float(thresholds[f1[:-1].argmax()])
