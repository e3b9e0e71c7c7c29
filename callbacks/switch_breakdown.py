"""Set a switch model beside the baselines, for each kind of boundary."""

import logging
from typing import Any

import numpy as np
from lightning import Callback, Trainer

from callbacks.output import results_folder
from sociolect.codeswitch.baselines import trees
from sociolect.codeswitch.breakdown import Guesses, break_down, subsets
from sociolect.errors import SociolectError
from sociolect.folders import write_json

log = logging.getLogger(__name__)


class SwitchBreakdown(Callback):
    """After `validate` or `test`, writes `breakdown.json` into the trainer's root folder.

    It scores the model, the majority class and trees on the history features, on the same examples.
    """

    def on_test_end(self, trainer: Trainer, pl_module: Any) -> None:
        """Train the trees, and write the file."""
        predictions = pl_module.gathered("predictions")
        if not (predictions and (folder := results_folder(trainer))):
            return
        data: Any = trainer.datamodule  # type: ignore[attr-defined]
        examples = [prediction.window.boundary for prediction in predictions]
        models = {"majority": Guesses(np.zeros(len(examples)), np.zeros(len(examples), bool))}
        log.info("Training the baseline trees.")
        try:
            part = "test" if trainer.testing else "val"
            probability, threshold = trees(data.task, data.protocol, part, examples)
            models["trees"] = Guesses(probability, probability >= threshold)
        except SociolectError as error:  # a corpus that is all test still gets its scores
            log.warning(f"Left out the trees: {error}")
        models["model"] = Guesses(
            np.array([prediction.probability for prediction in predictions]),
            np.array([prediction.predicted for prediction in predictions]),
        )
        results = break_down(examples, models, subsets(data.task, examples))
        write_json(folder / "breakdown.json", results)

    on_validation_end = on_test_end
