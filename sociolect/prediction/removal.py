"""Cut each phrase out of a model's input and predict again, to measure the phrase's effect."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sociolect.arrays import Floats, in_batches
from sociolect.prediction.lil import Logits
from sociolect.prediction.phrases import Phrase
from sociolect.prediction.windows import Window, WindowBatch, WindowEncoder, without_phrase

BATCH_SIZE = 16  # windows in each forward pass
LogitsFunction = Callable[[WindowBatch], Logits]


class PhraseAblation(NamedTuple):
    """Hold one input's class probabilities, with all of its phrases and without each.

    Attributes:
        full: With all of the phrases, (classes,).
        real: Without each phrase, from running the model again, (phrases, classes).
        estimated: Without each phrase, as the phrase-relevance head (LIL) estimates them, (phrases,
            classes).
    """

    window: Window
    phrases: Sequence[Phrase]
    full: Floats
    real: Floats
    estimated: Floats


@torch.inference_mode()
def remove_each_phrase(
    model: LogitsFunction, window: Window, encoder: WindowEncoder
) -> PhraseAblation:
    """Predict the class probabilities of one input, and again with each of its phrases cut out."""
    batch = encoder.collate([window])
    phrases = batch.phrases[0]
    logits = model(batch)
    full = _to_probabilities(logits.full[0])
    estimated = _to_probabilities(logits.ablated[0])

    ablated_windows = [without_phrase(window, phrase) for phrase in phrases]
    real = predict_probabilities(model, ablated_windows, encoder)
    n_classes = len(full)
    return PhraseAblation(
        window=window,
        phrases=phrases,
        full=full,
        real=real.reshape(-1, n_classes),  # two dimensions even if there are no phrases
        estimated=estimated[: len(phrases)],  # without the batch's padding
    )


@torch.inference_mode()
def predict_probabilities(
    model: LogitsFunction, windows: Sequence[Window], encoder: WindowEncoder
) -> Floats:
    """Predict each class's probability for some inputs (dialogue windows), as (inputs, classes)."""
    # Windows of similar length share a batch, so that it needs little padding.
    by_length = sorted(range(len(windows)), key=lambda index: len(windows[index].dialogue.text))
    probabilities = []
    for indices in in_batches(by_length, BATCH_SIZE):
        batch = encoder.collate([windows[index] for index in indices])
        probabilities += model(batch).full.softmax(dim=-1).tolist()
    original_order = np.argsort(by_length)
    return np.array(probabilities)[original_order]


def _to_probabilities(logits: Tensor) -> Floats:
    return logits.softmax(dim=-1).cpu().double().numpy()
