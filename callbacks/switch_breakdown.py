"""Set a switch model beside the baselines, for each kind of boundary."""

import logging
from typing import Any

import numpy as np
from lightning import Trainer

from callbacks.results import ResultsCallback, results_folder
from datamodules import SwitchData
from lightning_modules import (
    PREDICTIONS,
    ShardedModule,
    TreePredictor,
)
from sociolect.codeswitch.evaluation.breakdown import Guesses, break_down, subsets
from sociolect.codeswitch.trees.baseline import trees
from sociolect.errors import SociolectError
from sociolect.folders import write_json

log = logging.getLogger(__name__)


class SwitchBreakdown(ResultsCallback[SwitchData]):
    """After `validate` or `test`, writes `breakdown.json` into the trainer's root folder.

    It scores the model and its baselines, the majority class and the trees, on the same examples.
    """

    data_class = SwitchData

    def on_results(
        self, trainer: Trainer, model: ShardedModule[Any, Any], data: SwitchData
    ) -> None:
        """Train the trees, and write the file."""
        if trainer.predicting:
            return
        predictions = model.gathered(PREDICTIONS)
        if not (predictions and (folder := results_folder(trainer))):
            return
        examples = [prediction.boundary for prediction in predictions]
        models = {"majority": Guesses(np.zeros(len(examples)), np.zeros(len(examples), bool))}
        if not isinstance(model, TreePredictor):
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
        results = break_down(examples, models, subsets(data.task, examples), data.task.originals)
        write_json(folder / "breakdown.json", results)
