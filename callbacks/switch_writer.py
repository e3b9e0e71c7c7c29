"""Write switch predictions and their phrases to files."""

import json
from pathlib import Path
from typing import Any

from lightning import Callback, LightningModule, Trainer

from sociolect.codeswitch.predictions import Prediction
from sociolect.corpora.files import write_table

_COLUMNS = ("conversation", "utterance", "words", "probability", "predicted", "label")


class SwitchWriter(Callback):
    """After `validate`, `test` or `predict`, writes two files into the trainer's root folder.

    `predictions.csv` has a row for each boundary, in the corpus's order. For the window
    model, `phrases.jsonl` has a line for each, with the model's input and its top phrases.
    """

    def __init__(self) -> None:
        self._predictions: list[Prediction] = []

    def on_test_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, *_: Any, **__: Any
    ) -> None:
        """Keep a batch's predictions."""
        if trainer.state.fn != "fit":
            self._predictions += outputs["predictions"]

    def on_test_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Write the files."""
        predictions = sorted(self._predictions, key=lambda p: p.window.boundary.place)
        self._predictions = []
        if not predictions or trainer.fast_dev_run:  # type: ignore[attr-defined]
            return
        folder = Path(trainer.default_root_dir)
        write_table(folder / "predictions.csv", _COLUMNS, (_row(p).values() for p in predictions))
        if not predictions[0].window.dialogue.text:  # the stream model's phrases need `explain`
            return
        with (folder / "phrases.jsonl").open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(_record(p), ensure_ascii=False) + "\n" for p in predictions)

    on_validation_batch_end = on_predict_batch_end = on_test_batch_end
    on_validation_end = on_predict_end = on_test_end


def _row(prediction: Prediction) -> dict[str, Any]:
    conversation, utterance, words, switch, _ = prediction.window.boundary
    probability, predicted = round(prediction.probability, 7), int(prediction.predicted)
    label = None if switch is None else int(switch)
    cells = (conversation, utterance, words, probability, predicted, label)
    return dict(zip(_COLUMNS, cells, strict=True))


def _record(prediction: Prediction) -> dict[str, Any]:
    return {
        **_row(prediction),
        "prompt": prediction.window.prompt.text,
        "dialogue": prediction.window.dialogue.text,
        "phrases": [
            {"text": prediction.text(phrase), "relevance": round(relevance, 7)}
            | {name: value for name, value in phrase._asdict().items() if value is not None}
            for phrase, relevance in prediction.phrases
        ],
    }
