"""Show explained predictions in TensorBoard."""

from typing import Any
from zlib import crc32

from lightning import Callback, LightningModule, Trainer

from callbacks.board import log_text
from sociolect.codeswitch.predictions import Prediction


class SwitchExamples(Callback):
    """Logs the same few validation or test examples each time, with their top phrases.

    Args:
        count: How many examples.
    """

    def __init__(self, count: int = 8) -> None:
        self.count = count
        self._chosen: list[Prediction] = []

    def on_test_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, *_: Any, **__: Any
    ) -> None:
        """Keep the examples whose ids hash lowest: a fair sample that no batch order changes."""
        seen = self._chosen + outputs["predictions"]
        seen.sort(key=lambda p: crc32(repr(p.window.boundary.place).encode()))
        self._chosen = seen[: self.count]

    def on_test_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Log them."""
        log_text(trainer, "explained", "\n\n".join(map(_describe, self._chosen)))
        self._chosen = []

    on_validation_batch_end = on_test_batch_end
    on_validation_epoch_end = on_test_epoch_end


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
