"""Scores of the switch class, over a whole split."""

from typing import NamedTuple

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.functional import classification
from torchmetrics.utilities import dim_zero_cat

from sociolect.errors import SociolectError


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


def check_threshold(threshold: float | None) -> None:
    """Refuse one that is no probability."""
    if threshold is not None and not 0 <= threshold <= 1:
        raise SociolectError(f"model.threshold is {threshold}, and must be from 0 to 1.")


def best_threshold(probability: Tensor, label: Tensor, non_switch_weight: float = 1) -> float:
    """The threshold with the highest F1, when each non-switch counts `non_switch_weight` times."""
    precision, recall, thresholds = classification.binary_precision_recall_curve(probability, label)
    precision = precision / (precision + non_switch_weight * (1 - precision))
    f1 = torch.nan_to_num(2 * precision * recall / (precision + recall))[:-1]
    return float(thresholds[f1.argmax()])


class SwitchMetrics(Metric):
    """Collects a split's predictions, so that no score is an average of batches."""

    full_state_update = False
    probability: list[Tensor]
    label: list[Tensor]
    mixed: list[Tensor]

    def __init__(self) -> None:
        super().__init__(compute_with_cache=False)
        for state in ("probability", "label", "mixed"):
            self.add_state(state, [], dist_reduce_fx="cat")

    def update(self, probability: Tensor, label: Tensor, mixed: Tensor) -> None:
        """Add a batch."""
        self.probability.append(probability)
        self.label.append(label)
        self.mixed.append(mixed)

    def compute(self, threshold: float = 0.5) -> dict[str, Tensor]:
        """The scores at a threshold."""
        probability, label, mixed = map(dim_zero_cat, (self.probability, self.label, self.mixed))
        return switch_scores(probability, label, mixed, threshold)

    def best_threshold(self, non_switch_weight: float = 1) -> float:
        """The threshold with the highest F1 on what has been collected."""
        with self.sync_context():
            probability, label = dim_zero_cat(self.probability), dim_zero_cat(self.label)
        return best_threshold(probability, label, non_switch_weight)


class Collected(NamedTuple):
    """A split's boundaries: a logit for each protocol, and three tensors of one value each."""

    logits: Tensor
    switch: Tensor
    mixed: Tensor
    weight: Tensor


class StreamScores(Metric):
    """Collects logits, which can only be scored once they are calibrated."""

    full_state_update = False
    rows: list[Tensor]

    def __init__(self) -> None:
        super().__init__(compute_with_cache=False)
        self.add_state("rows", [], dist_reduce_fx="cat")

    def update(self, logits: Tensor, switch: Tensor, mixed: Tensor, weight: Tensor) -> None:
        """Add a batch."""
        self.rows.append(torch.column_stack([logits, switch, mixed, weight]))

    def compute(self) -> Collected:
        """All of them."""
        rows = dim_zero_cat(self.rows)
        return Collected(rows[:, :-3], rows[:, -3].bool(), rows[:, -2].bool(), rows[:, -1])
