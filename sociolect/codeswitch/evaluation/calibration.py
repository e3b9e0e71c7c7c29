"""Turn a model's logits into true probabilities, and choose the threshold."""

from typing import NamedTuple, Self

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from sociolect.codeswitch.evaluation.metrics import best_threshold

_FLATTEST = 0.01  # a scale of zero or less would undo the model's ranking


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
