"""Callbacks that write, analyse and show a switch model's predictions."""

import logging
from typing import Any
from zlib import crc32

import numpy as np
import torch
from lightning import LightningModule, Trainer

from callbacks.results import ResultsCallback, log_text, results_folder
from datamodules import SwitchData, SwitchStreams
from lightning_modules import PREDICTIONS, ResultName, ShardedModule, TreePredictor
from lightning_modules.history_predictor import HistoryPredictor
from sociolect.codeswitch.evaluation.breakdown import (
    SwitchPredictions,
    boundary_kind_masks,
    score_ablations,
    score_by_boundary_kind,
    write_breakdown,
    write_feature_ablations,
)
from sociolect.codeswitch.evaluation.predictions import PhraseRecords, Prediction, write_predictions
from sociolect.codeswitch.explain.facts import FAMILIES, family_columns
from sociolect.codeswitch.stream.batches import StreamBatch
from sociolect.codeswitch.trees import predict_with_baseline_trees
from sociolect.errors import SociolectError
from sociolect.prediction.phrase_records import write_phrases
from sociolect.runs.folder import PHRASES_FILE, PREDICTIONS_FILE
from sociolect.splits.groups import name_groups

log = logging.getLogger(__name__)

# For each example, its probability of a switch without each family of history features.
_WITHOUT_EACH_FAMILY = ResultName[list[float]]("without each family")
_PHRASES_SHOWN = 3
_PHRASE_KEY = (
    "Key: a phrase's figure is what it adds to the chance of a switch, by LIL's estimate.\n"
    "Plus is towards a switch, and minus towards no switch."
)


class SwitchWriter(ResultsCallback[SwitchData]):
    """Writes a code-switch model's `predictions.csv`, after `validate`, `test` or `predict`.

    The file has a row for each scored word boundary, in the corpus's order. For a
    `WindowPredictor`, `phrases.jsonl` also has a line for each, with the model's input and its most
    influential phrases.
    """

    data_class = SwitchData

    def on_results(self, trainer: Trainer, model: ShardedModule, data: SwitchData) -> None:
        """Write `predictions.csv`, and `phrases.jsonl` if the model ranked its input's phrases."""
        predictions = model.gathered(PREDICTIONS)
        folder = results_folder(trainer)
        if not predictions or not folder:
            return
        predictions.sort(key=lambda prediction: prediction.boundary.place)
        clusters = None
        if not trainer.predicting:
            conversation_ids = {prediction.boundary.conversation for prediction in predictions}
            clusters = name_groups(conversation_ids, data.task.originals)
        write_predictions(folder / PREDICTIONS_FILE, predictions, data.conversations, clusters)
        # The stream model gives phrases only through `explain`.
        if any(prediction.phrases for prediction in predictions):
            to_record = PhraseRecords(data.conversations, data.languages or ())
            write_phrases(folder / PHRASES_FILE, map(to_record, predictions))


class SwitchBreakdown(ResultsCallback[SwitchData]):
    """Scores a code-switch model and its baselines, and writes the scores to `breakdown.json`.

    It runs after `validate` or `test`, and scores each kind of word boundary separately too. The
    baselines are the majority class and gradient-boosted trees.
    """

    data_class = SwitchData

    def on_results(self, trainer: Trainer, model: ShardedModule, data: SwitchData) -> None:
        """Score the model and its baselines on the same examples, and write `breakdown.json`.

        The baselines are the majority class and gradient-boosted trees, which are trained here.
        """
        if trainer.predicting:
            return
        predictions = model.gathered(PREDICTIONS)
        folder = results_folder(trainer)
        if not predictions or not folder:
            return
        examples = [prediction.boundary for prediction in predictions]
        never_switch = SwitchPredictions(
            np.zeros(len(examples)), np.zeros(len(examples), dtype=bool)
        )
        guesses = {"majority": never_switch}
        if data.baselines and not isinstance(model, TreePredictor):
            log.info("Training the baseline trees.")
            part = "test" if trainer.testing else "val"
            try:
                guesses["trees"] = predict_with_baseline_trees(
                    data.task, data.protocol, part, examples
                )
            except SociolectError as error:  # a corpus that is all test still gets its scores
                log.warning(f"Left out the trees: {error}")
        guesses["model"] = SwitchPredictions(
            np.array([prediction.probability for prediction in predictions]),
            np.array([prediction.predicted for prediction in predictions]),
        )
        results = score_by_boundary_kind(
            examples, guesses, boundary_kind_masks(data.task, examples), data.task.originals
        )
        write_breakdown(folder, results)


class HistoryFamilies(ResultsCallback[SwitchStreams]):
    """Ablates each group of a code-switch model's history features, and writes `families.json`.

    History features are numeric summaries of the conversation so far. A family is a group of
    related features, such as those on turn-taking. After `validate` or `test`, the examples are
    scored again for each family, with that family's features replaced by their means in training.
    """

    data_class = SwitchStreams

    def check(self, model: LightningModule, data: object) -> None:
        """Raise unless the model reads history features, which describe the dialogue so far."""
        if not isinstance(model, HistoryPredictor):
            raise SociolectError("HistoryFamilies needs a TreePredictor or a StreamPredictor.")

    def on_test_batch_end(
        self,
        trainer: Trainer,
        model: LightningModule,
        outputs: Any,
        batch: StreamBatch | None,
        *_: object,
    ) -> None:
        """Add to `outputs` each example's code-switch probability with each feature group ablated.

        A group, such as the features on turn-taking, is ablated by setting it to its training
        means.
        """
        assert isinstance(model, HistoryPredictor)
        if batch is None or not batch.examples or model.fitting or not model.datamodule.history:
            return
        feature_means = model.network.mean
        probabilities = []
        with trainer.precision_plugin.forward_context():
            for columns in family_columns(len(feature_means)).values():
                chunks_without_family = batch.chunks.with_columns_at_mean(columns, feature_means)
                logits = model.logits(chunks_without_family)[batch.rows]
                probabilities.append(model.probability(logits, model.protocol))
        outputs[_WITHOUT_EACH_FAMILY] = torch.stack(probabilities, dim=1).tolist()

    on_validation_batch_end = on_test_batch_end  # type: ignore[assignment]

    def on_results(self, trainer: Trainer, model: ShardedModule, data: SwitchStreams) -> None:
        """Write how much ablating each group of features lowers the average precision.

        The results go into `families.json`.
        """
        if trainer.predicting or model.fitting or not data.history:
            return
        predictions = model.gathered(PREDICTIONS)
        folder = results_folder(trainer)
        if not predictions or not folder:
            return
        probabilities_by_family = np.array(model.gathered(_WITHOUT_EACH_FAMILY)).T
        family_effects = score_ablations(
            [prediction.boundary for prediction in predictions],
            np.array([prediction.probability for prediction in predictions]),
            dict(zip(FAMILIES, probabilities_by_family, strict=True)),
            data.task.originals,
        )
        write_feature_ablations(folder, family_effects)


class SwitchExamples(ResultsCallback[SwitchData]):
    """Shows a few code-switch predictions in TensorBoard, with their most influential phrases.

    Args:
        count: How many examples TensorBoard shows at each validation and test. They are the same
            examples each time, so that progress can be seen.
    """

    data_class = SwitchData

    def __init__(self, count: int = 8) -> None:
        self.count = count

    def on_results(self, trainer: Trainer, model: ShardedModule, data: SwitchData) -> None:
        """Log a fixed pseudo-random sample of the predictions to TensorBoard, as `explained`."""
        if trainer.predicting:
            return
        predictions = model.gathered(PREDICTIONS)
        # Sorting by a checksum gives a fair sample that doesn't depend on the batches' order.
        predictions.sort(key=lambda prediction: crc32(repr(prediction.boundary.place).encode()))
        examples = predictions[: self.count]
        paragraphs = [_format_prediction(prediction) for prediction in examples]
        if any(prediction.probability_without for prediction in examples):
            paragraphs.insert(0, _PHRASE_KEY)
        log_text(trainer, "explained", "\n\n".join(paragraphs))


def _format_prediction(prediction: Prediction) -> str:
    """Return a prediction as text, with the model's input and the phrases that mattered most."""
    boundary, prompt, dialogue = prediction.window
    lines = [
        f"{boundary.conversation}, utterance {boundary.utterance}, after word {boundary.words}",
        f"Chance of a switch: {prediction.probability:.2f}. "
        f"Predicted: {switch_class_name(prediction.predicted)}. "
        f"Truth: {switch_class_name(boundary.switch)}.",
        prompt.text,
        dialogue.text,
    ]
    # A user's model may give phrases without the estimates.
    estimates = zip(prediction.phrases, prediction.probability_without, strict=False)
    contributions = [
        (prediction.probability - probability_without, prediction.text(phrase))
        for (phrase, _), probability_without in estimates
    ]
    contributions.sort(key=lambda change_and_text: -abs(change_and_text[0]))
    for change, text in contributions[:_PHRASES_SHOWN]:
        lines.append(f"  {change:+.3f}  {text}")
    return "\n".join(line for line in lines if line)


def switch_class_name(is_switch: bool | None) -> str:
    """Return "switch" or "no switch", as TensorBoard names the two classes."""
    return "switch" if is_switch else "no switch"
