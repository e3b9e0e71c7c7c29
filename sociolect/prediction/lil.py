"""Define a dialogue classifier with a phrase-relevance head, the locally interpretable layer.

That layer, LIL, estimates what the network would predict without each phrase, from one pass of the
encoder.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, relu
from transformers import PreTrainedModel

from sociolect.prediction.windows import WindowBatch

SWITCH_CLASS = 1  # the index of a switch among a window model's two classes


class Logits(NamedTuple):
    """Hold a network's logits for the whole input, and its estimates without each phrase.

    Attributes:
        full: The whole input's logits, (batch, classes).
        ablated: The logits without each phrase, as the locally interpretable layer (LIL) estimates
            them, (batch, phrases, classes).
    """

    full: Tensor
    ablated: Tensor

    def switch_probabilities(self) -> tuple[Tensor, Tensor]:
        """Return the probability of a code-switch, for the whole input and without each phrase.

        The shapes are (batch,) and (batch, phrases).
        """
        full = self.full.softmax(dim=-1)
        ablated = self.ablated.softmax(dim=-1)
        return full[..., SWITCH_CLASS], ablated[..., SWITCH_CLASS]

    def relevance(self) -> Tensor:
        """Return how much removing each phrase changes the predicted class's probability.

        The value is negative where the predicted class changes. The shape is (batch, phrases).
        """
        return relevance(self.full.softmax(dim=-1), self.ablated.softmax(dim=-1))


class WindowNetwork(nn.Module):
    """Classify a stretch of dialogue by mean pooling, and estimate each phrase's relevance.

    A second head, the locally interpretable layer (LIL), classifies the pooled state minus each
    phrase's mean state. That estimates the prediction without the phrase.
    """

    def __init__(self, encoder: PreTrainedModel, classes: int = 2) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = nn.Linear(encoder.config.hidden_size, classes)
        self.lil_head = nn.Linear(encoder.config.hidden_size, classes)

    def forward(self, batch: WindowBatch) -> Logits:
        """Return each input's class logits, and an estimate of them with each phrase removed.

        The estimates come from the locally interpretable layer (LIL).
        """
        states = self.encoder(input_ids=batch.tokens, attention_mask=batch.mask).last_hidden_state
        # Relevance is a small difference of two predictions, which half precision would lose.
        with torch.autocast(states.device.type, enabled=False):
            window_state = masked_mean(states.float(), batch.averaged[:, None])
            phrase_states = masked_mean(states.float(), batch.phrase_mask)
            full = self.head(window_state[:, 0])
            ablated = self.lil_head(relu(window_state) - relu(phrase_states))
        return Logits(full, ablated)


class Losses(NamedTuple):
    """Hold the prediction's mean cross-entropy, and the phrase-relevance head's (LIL's) loss."""

    prediction: Tensor
    lil: Tensor

    def total(self, lil_weight: float) -> Tensor:
        """Return the loss to minimise: the prediction's plus the weighted phrase-relevance loss."""
        return self.prediction + lil_weight * self.lil


def weighted_cross_entropy(logits: Tensor, labels: Tensor, class_weights: Tensor | None) -> Tensor:
    """Return the class-weighted cross-entropy, divided by the number of examples.

    torch would divide by the sum of the batch's weights, and so depend on how the batch is divided
    among processes.
    """
    if class_weights is None:
        return cross_entropy(logits, labels)
    return cross_entropy(logits, labels, class_weights, reduction="none").mean()


def losses(
    logits: Logits, phrase_mask: Tensor, labels: Tensor, class_weights: Tensor | None = None
) -> Losses:
    """Return the classification loss, and the loss of the phrase-relevance head (LIL).

    Both are cross-entropies: of the whole input's logits, and of the mean over phrases of the
    estimated logits without each phrase. `phrase_mask`, (batch, phrases, tokens), marks each
    phrase's tokens, so that padding is ignored.
    """
    is_phrase = phrase_mask.any(dim=-1, keepdim=True)  # False for padding, (batch, phrases, 1)
    n_phrases = is_phrase.sum(dim=1).clamp(min=1)
    mean_ablated = (logits.ablated * is_phrase).sum(dim=1) / n_phrases
    return Losses(
        prediction=weighted_cross_entropy(logits.full, labels, class_weights),
        lil=weighted_cross_entropy(mean_ablated, labels, class_weights),
    )


def relevance(full: Tensor, ablated: Tensor) -> Tensor:
    """Score each phrase by how much removing it changes the predicted class's probability.

    The score is negative where the predicted class changes (equations 1 and 2 of Ostapenko et al.,
    2022).

    Args:
        full: Probabilities from the whole input, (batch, classes).
        ablated: Probabilities without each phrase, (batch, phrases, classes).
    """
    full_probability, predicted_class = full.max(dim=-1, keepdim=True)  # each (batch, 1)
    ablated_probability = ablated.take_along_dim(predicted_class[..., None], dim=-1).squeeze(-1)
    change = (ablated_probability - full_probability).abs()
    keeps_prediction = ablated.argmax(dim=-1) == predicted_class
    return torch.where(keeps_prediction, change, -change)


def masked_mean(values: Tensor, masks: Tensor) -> Tensor:
    """Average the values under each mask, giving (batch, masks, width). An empty mask gives 0.

    Args:
        values: (batch, items, width).
        masks: True for the items to average, (batch, masks, items).
    """
    weights = masks / masks.sum(dim=-1, keepdim=True).clamp(min=1)
    return weights.to(values.dtype) @ values
