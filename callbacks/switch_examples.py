"""Show explained predictions in TensorBoard."""

from typing import Any
from zlib import crc32

from lightning import Callback, Trainer

from callbacks.output import log_text
from sociolect.codeswitch.predictions import Prediction


class SwitchExamples(Callback):
    """Logs the same few validation or test examples each time, with their top phrases.

    Args:
        count: How many examples.
    """

    def __init__(self, count: int = 8) -> None:
        self.count = count

    def on_test_end(self, trainer: Trainer, pl_module: Any) -> None:
        """Log those whose ids hash lowest: a fair sample that no batch order changes."""
        predictions = pl_module.gathered("predictions")
        predictions.sort(key=lambda p: crc32(repr(p.window.boundary.place).encode()))
        log_text(trainer, "explained", "\n\n".join(map(_describe, predictions[: self.count])))

    on_validation_end = on_test_end


def _describe(prediction: Prediction) -> str:
    boundary, prompt, dialogue = prediction.window
    lines = [
        f"{boundary.conversation}, utterance {boundary.utterance}, after word {boundary.words}: "
        f"probability {prediction.probability:.2f}, label {boundary.switch:d}",
        prompt.text,
        dialogue.text,
        *(f"  {score:+.3f}  {prediction.text(phrase)}" for phrase, score in prediction.phrases[:3]),
    ]
    return "\n".join(filter(None, lines))
