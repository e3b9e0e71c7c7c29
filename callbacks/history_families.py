"""Find how much each family of history features matters over a whole split."""

from typing import Any

import numpy as np
import torch
from lightning import LightningModule, Trainer

from callbacks.results import ResultsCallback, results_folder
from datamodules import SwitchStreams
from lightning_modules import PREDICTIONS, ShardedModule
from lightning_modules.history_predictor import HistoryPredictor
from sociolect.codeswitch.evaluation.breakdown import losses
from sociolect.codeswitch.explain.facts import FAMILIES, family_columns
from sociolect.codeswitch.stream.batches import StreamBatch
from sociolect.errors import SociolectError
from sociolect.folders import write_json

_WITHOUT = "without each family"


class HistoryFamilies(ResultsCallback[SwitchStreams]):
    """After `validate` or `test`, writes `families.json` into the trainer's root folder.

    It scores the examples again for each family, with its features at their mean in training.
    """

    data_class = SwitchStreams

    def check(self, model: LightningModule, data: object) -> None:
        """Refuse a model that has no history."""
        if not isinstance(model, HistoryPredictor):
            raise SociolectError("HistoryFamilies needs a TreePredictor or a StreamPredictor.")

    def on_test_batch_end(
        self, trainer: Trainer, model: Any, outputs: Any, batch: StreamBatch | None, *_: Any
    ) -> None:
        """Add each example's probability without each family to the batch's results."""
        if batch is None or not batch.examples or model.fitting or not model.datamodule.history:
            return
        mean, found = model.network.mean, []
        with trainer.precision_plugin.forward_context():
            for columns in family_columns(len(mean)).values():
                logits = model.logits(batch.chunks.averaged(columns, mean))[batch.rows]
                found.append(model.probability(logits, model.protocol))
        outputs[_WITHOUT] = torch.stack(found, dim=1).tolist()

    on_validation_batch_end = on_test_batch_end  # type: ignore[assignment]

    def on_results(
        self, trainer: Trainer, model: ShardedModule[Any, Any], data: SwitchStreams
    ) -> None:
        """Write how far the average precision falls without each family."""
        if trainer.predicting or model.fitting or not data.history:
            return
        if not (
            (predictions := model.gathered(PREDICTIONS)) and (folder := results_folder(trainer))
        ):
            return
        found = losses(
            [prediction.boundary for prediction in predictions],
            np.array([prediction.probability for prediction in predictions]),
            dict(zip(FAMILIES, np.array(model.gathered(_WITHOUT)).T, strict=True)),
            data.task.originals,
        )
        write_json(folder / "families.json", found)
