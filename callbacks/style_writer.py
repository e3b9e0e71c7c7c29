"""Write a style classifier's predictions to a file."""

from typing import Any

from lightning import Trainer

from callbacks.results import ResultsCallback, results_folder
from datamodules import StyleDocuments
from lightning_modules import (
    GUESSES,
    ShardedModule,
)
from sociolect.corpora.tables import write_table
from sociolect.runs.predictions import PREDICTIONS_FILE


class StyleWriter(ResultsCallback[StyleDocuments]):
    """After `validate` or `test`, writes `predictions.csv`, with a row for each pooled document."""

    data_class = StyleDocuments

    def on_results(
        self, trainer: Trainer, model: ShardedModule[Any, Any], data: StyleDocuments
    ) -> None:
        """Write the documents' guesses, in the order of their numbers."""
        guesses, codes = sorted(model.gathered(GUESSES)), [style.code for style in data.styles]
        if folder := results_folder(trainer):
            columns = ("document", "style", "predicted", "probability")
            rows = (
                (g.document, codes[g.style], codes[g.predicted], round(g.probability, 7))
                for g in guesses
            )
            write_table(folder / PREDICTIONS_FILE, columns, rows)
