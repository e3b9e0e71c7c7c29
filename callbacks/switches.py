"""Write, break down and show a switch model's predictions."""

import logging
from typing import Any
from zlib import crc32

import numpy as np
import torch
from lightning import LightningModule, Trainer

from callbacks.results import ResultsCallback, log_text, results_folder
from datamodules import SwitchData, SwitchStreams
from lightning_modules import PREDICTIONS, ShardedModule, TreePredictor
from lightning_modules.history_predictor import HistoryPredictor
from sociolect.codeswitch.evaluation.breakdown import (
    Guesses,
    ablations,
    break_down,
    subsets,
    write_breakdown,
    write_families,
)
from sociolect.codeswitch.evaluation.predictions import PhraseRecords, Prediction, write_predictions
from sociolect.codeswitch.explain.facts import FAMILIES, family_columns
from sociolect.codeswitch.stream.batches import StreamBatch
from sociolect.codeswitch.trees import baseline_guesses
from sociolect.errors import SociolectError
from sociolect.prediction.phrase_records import write_phrases
from sociolect.runs.folder import PHRASES_FILE, PREDICTIONS_FILE
from sociolect.splits.groups import group_names

log = logging.getLogger(__name__)

_WITHOUT = "without each family"
_PHRASES_SHOWN = 3
_PHRASE_KEY = (
    "Key: a phrase's figure is what it adds to the chance of a switch, by LIL's estimate.\n"
    "Plus is towards a switch, and minus towards no switch."
)


class SwitchWriter(ResultsCallback[SwitchData]):
    """After `validate`, `test` or `predict`, writes two files into the trainer's root folder.

    `predictions.csv` has a row for each boundary, in the corpus's order. For the window
    model, `phrases.jsonl` has a line for each, with the model's input and its top phrases.
    """

    data_class = SwitchData

    def on_results(self, trainer: Trainer, model: ShardedModule, data: SwitchData) -> None:
        """Write the predictions, and their phrases if they have any."""
        predictions = sorted(model.gathered(PREDICTIONS), key=lambda p: p.boundary.place)
        if not (predictions and (folder := results_folder(trainer))):
            return
        clusters = None
        if not trainer.predicting:
            scored = {prediction.boundary.conversation for prediction in predictions}
            clusters = group_names(scored, data.task.originals)
        write_predictions(folder / PREDICTIONS_FILE, predictions, data.conversations, clusters)
        if not any(prediction.phrases for prediction in predictions):
            return  # the stream model's phrases need `explain`
        records = map(PhraseRecords(data.conversations, data.languages or ()), predictions)
        write_phrases(folder / PHRASES_FILE, records)


class SwitchBreakdown(ResultsCallback[SwitchData]):
    """After `validate` or `test`, writes `breakdown.json` into the trainer's root folder.

    It scores the model and its baselines, the majority class and the trees, on the same examples.
    """

    data_class = SwitchData

    def on_results(self, trainer: Trainer, model: ShardedModule, data: SwitchData) -> None:
        """Train the trees, and write the file."""
        if trainer.predicting:
            return
        predictions = model.gathered(PREDICTIONS)
        if not (predictions and (folder := results_folder(trainer))):
            return
        examples = [prediction.boundary for prediction in predictions]
        models = {"majority": Guesses(np.zeros(len(examples)), np.zeros(len(examples), bool))}
        if data.baselines and not isinstance(model, TreePredictor):
            log.info("Training the baseline trees.")
            try:
                part = "test" if trainer.testing else "val"
                models["trees"] = baseline_guesses(data.task, data.protocol, part, examples)
            except SociolectError as error:  # a corpus that is all test still gets its scores
                log.warning(f"Left out the trees: {error}")
        models["model"] = Guesses(
            np.array([prediction.probability for prediction in predictions]),
            np.array([prediction.predicted for prediction in predictions]),
        )
        results = break_down(examples, models, subsets(data.task, examples), data.task.originals)
        write_breakdown(folder, results)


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
        self, trainer: Trainer, model: Any, outputs: Any, batch: StreamBatch | None, *_: object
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

    def on_results(self, trainer: Trainer, model: ShardedModule, data: SwitchStreams) -> None:
        """Write how far the average precision falls without each family."""
        if trainer.predicting or model.fitting or not data.history:
            return
        if not (
            (predictions := model.gathered(PREDICTIONS)) and (folder := results_folder(trainer))
        ):
            return
        found = ablations(
            [prediction.boundary for prediction in predictions],
            np.array([prediction.probability for prediction in predictions]),
            dict(zip(FAMILIES, np.array(model.gathered(_WITHOUT)).T, strict=True)),
            data.task.originals,
        )
        write_families(folder, found)


class SwitchExamples(ResultsCallback[SwitchData]):
    """Logs the same few validation or test examples each time, with their top phrases.

    Args:
        count: How many examples.
    """

    data_class = SwitchData

    def __init__(self, count: int = 8) -> None:
        self.count = count

    def on_results(self, trainer: Trainer, model: ShardedModule, data: SwitchData) -> None:
        """Log the examples whose ids hash lowest: a fair sample that no batch order changes."""
        if trainer.predicting:
            return
        predictions = model.gathered(PREDICTIONS)
        predictions.sort(key=lambda p: crc32(repr(p.boundary.place).encode()))
        examples = predictions[: self.count]
        paragraphs = [_describe(prediction) for prediction in examples]
        if any(prediction.probability_without for prediction in examples):
            paragraphs.insert(0, _PHRASE_KEY)
        log_text(trainer, "explained", "\n\n".join(paragraphs))


def _describe(prediction: Prediction) -> str:
    boundary, prompt, dialogue = prediction.window
    lines = [
        f"{boundary.conversation}, utterance {boundary.utterance}, after word {boundary.words}",
        f"Chance of a switch: {prediction.probability:.2f}. "
        f"Predicted: {_class_name(prediction.predicted)}. Truth: {_class_name(boundary.switch)}.",
        prompt.text,
        dialogue.text,
    ]
    estimates = zip(prediction.phrases, prediction.probability_without, strict=False)
    contributions = [
        (prediction.probability - probability_without, prediction.text(phrase))
        for (phrase, _), probability_without in estimates
    ]
    contributions.sort(key=lambda contribution: -abs(contribution[0]))
    lines += [f"  {adds:+.3f}  {text}" for adds, text in contributions[:_PHRASES_SHOWN]]
    return "\n".join(filter(None, lines))


def _class_name(is_switch: bool | None) -> str:
    return "switch" if is_switch else "no switch"
