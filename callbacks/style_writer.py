"""Write a style classifier's predictions to a file."""

from typing import Any

from lightning import Callback, Trainer

from callbacks.output import results_folder
from sociolect.corpora.tables import write_table


class StyleWriter(Callback):
    """After `validate` or `test`, writes `predictions.csv`, with a row for each pooled document."""

    def on_test_end(self, trainer: Trainer, pl_module: Any) -> None:
        """Write the file."""
        guesses, codes = sorted(pl_module.gathered("guesses")), pl_module.styles
        if folder := results_folder(trainer):
            columns = ("document", "style", "predicted", "probability")
            rows = (
                (g.document, codes[g.style], codes[g.predicted], round(g.probability, 7))
                for g in guesses
            )
            write_table(folder / "predictions.csv", columns, rows)

    on_validation_end = on_test_end
