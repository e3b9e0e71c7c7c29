"""Show explained predictions in TensorBoard."""

from typing import Any
from zlib import crc32

from lightning import Trainer

from callbacks.results import ResultsCallback, log_text
from datamodules import SwitchData
from lightning_modules import (
    PREDICTIONS,
    ShardedModule,
)
from sociolect.codeswitch.evaluation.predictions import Prediction


class SwitchExamples(ResultsCallback[SwitchData]):
    """Logs the same few validation or test examples each time, with their top phrases.

    Args:
        count: How many examples.
    """

    data_class = SwitchData

    def __init__(self, count: int = 8) -> None:
        self.count = count

    def on_results(
        self, trainer: Trainer, model: ShardedModule[Any, Any], data: SwitchData
    ) -> None:
        """Log the examples whose ids hash lowest: a fair sample that no batch order changes."""
        if trainer.predicting:
            return
        predictions = model.gathered(PREDICTIONS)
        predictions.sort(key=lambda p: crc32(repr(p.boundary.place).encode()))
        log_text(trainer, "explained", "\n\n".join(map(_describe, predictions[: self.count])))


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
