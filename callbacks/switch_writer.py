"""Write switch predictions and their phrases to files."""

import json
from typing import Any

from lightning import Callback, Trainer

from callbacks.output import results_folder
from sociolect.codeswitch.records import COLUMNS, PhraseRecords, row
from sociolect.corpora.tables import write_table
from sociolect.folders import replacing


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
        write_table(folder / "predictions.csv", COLUMNS, (row(p).values() for p in predictions))
        if not predictions[0].window.dialogue.text:  # the stream model's phrases need `explain`
            return
        data: Any = trainer.datamodule  # type: ignore[attr-defined]
        records = map(PhraseRecords(data.conversations, data.languages or ()), predictions)
        with (
            replacing(folder / "phrases.jsonl") as draft,
            draft.open("w", encoding="utf-8") as file,
        ):
            file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)

    on_validation_end = on_predict_end = on_test_end
