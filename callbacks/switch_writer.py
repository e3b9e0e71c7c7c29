"""Write switch predictions and their phrases to files."""

import json
from typing import Any

from lightning import Trainer

from callbacks.results import ResultsCallback, results_folder
from datamodules import SwitchData
from lightning_modules import (
    PREDICTIONS,
    ShardedModule,
)
from sociolect.codeswitch.evaluation.records import PhraseRecords, write_predictions
from sociolect.folders import replacing
from sociolect.runs.predictions import PREDICTIONS_FILE


class SwitchWriter(ResultsCallback[SwitchData]):
    """After `validate`, `test` or `predict`, writes two files into the trainer's root folder.

    `predictions.csv` has a row for each boundary, in the corpus's order. For the window
    model, `phrases.jsonl` has a line for each, with the model's input and its top phrases.
    """

    data_class = SwitchData

    def on_results(
        self, trainer: Trainer, model: ShardedModule[Any, Any], data: SwitchData
    ) -> None:
        """Write the predictions, and their phrases if they have any."""
        predictions = sorted(model.gathered(PREDICTIONS), key=lambda p: p.boundary.place)
        if not (predictions and (folder := results_folder(trainer))):
            return
        write_predictions(folder / PREDICTIONS_FILE, predictions, data.conversations)
        if not any(prediction.phrases for prediction in predictions):
            return  # the stream model's phrases need `explain`
        records = map(PhraseRecords(data.conversations, data.languages or ()), predictions)
        with (
            replacing(folder / "phrases.jsonl") as draft,
            draft.open("w", encoding="utf-8") as file,
        ):
            file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
