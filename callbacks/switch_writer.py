"""Write switch predictions and their phrases to files."""

import json
from typing import Any

from lightning import Callback, Trainer

from callbacks.output import results_folder
from sociolect.codeswitch.predictions import Prediction
from sociolect.corpora.files import write_table
from sociolect.folders import replacing

_COLUMNS = ("conversation", "utterance", "words", "probability", "predicted", "label")


class SwitchWriter(Callback):
    """After `validate`, `test` or `predict`, writes two files into the trainer's root folder.

    `predictions.csv` has a row for each boundary, in the corpus's order. For the window
    model, `phrases.jsonl` has a line for each, with the model's input and its top phrases.
    """

    def on_test_end(self, trainer: Trainer, pl_module: Any) -> None:
        """Write the files."""
        predictions = sorted(
            pl_module.gathered("predictions"), key=lambda p: p.window.boundary.place
        )
        if not (predictions and (folder := results_folder(trainer))):
            return
        write_table(folder / "predictions.csv", _COLUMNS, (_row(p).values() for p in predictions))
        if not predictions[0].window.dialogue.text:  # the stream model's phrases need `explain`
            return
        with (
            replacing(folder / "phrases.jsonl") as draft,
            draft.open("w", encoding="utf-8") as file,
        ):
            file.writelines(json.dumps(_record(p), ensure_ascii=False) + "\n" for p in predictions)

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
