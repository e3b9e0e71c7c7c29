"""A callback that writes a label model's predictions, and scores them beside the baselines."""

import logging
from collections import defaultdict

from lightning import LightningModule, Trainer

from callbacks.results import ResultsCallback, results_folder
from datamodules import LabelWindows
from lightning_modules import LABELS, LabelPredictor, ShardedModule
from lightning_modules.label_predictor import SHUFFLED
from lightning_modules.window_model import REMOVALS
from sociolect.corpora.tables import write_table
from sociolect.errors import SociolectError
from sociolect.labels.baselines import Examples, fit_baselines
from sociolect.labels.predictions import LabelPrediction, prediction_sheet
from sociolect.labels.results import MODEL, LabelResults
from sociolect.prediction.phrase_records import write_phrases
from sociolect.prediction.scores import PredictionTable
from sociolect.runs.folder import PHRASES_FILE, PREDICTIONS_FILE

log = logging.getLogger(__name__)

_COLUMNS_AFTER_CLUSTER = 2  # in predictions.csv


class LabelWriter(ResultsCallback[LabelWindows]):
    """Writes a label model's `predictions.csv` and `phrases.jsonl`, after any command but `fit`.

    After `validate` or `test`, it also fits the baselines, logs their scores, and writes
    `labels.json`.
    """

    data_class = LabelWindows

    def check(self, model: LightningModule, data: object) -> None:
        """Raise unless the model is a `LabelPredictor` and the data is `LabelWindows`."""
        super().check(model, data)
        if not isinstance(model, LabelPredictor):
            raise SociolectError("LabelWriter needs a LabelPredictor.")

    def on_results(self, trainer: Trainer, model: ShardedModule, data: LabelWindows) -> None:
        """Write the predicted labels and their influential phrases, and log the baselines' scores.

        Only the process of rank 0 writes files, and every process logs. A fit does neither.
        """
        assert isinstance(model, LabelPredictor)
        if model.fitting:
            return
        predictions = sorted(model.gathered(LABELS), key=lambda prediction: prediction.item.place)
        folder = results_folder(trainer)
        baseline_scores = {}
        if predictions and folder:
            sheet = prediction_sheet(predictions, model.classes, data.conversations)
            if not trainer.predicting:
                clusters = [data.task.cluster(prediction.item) for prediction in predictions]
                sheet.insert(len(sheet.columns) - _COLUMNS_AFTER_CLUSTER, "cluster", clusters)
                results = _score_predictions(model, data, predictions)
                results.save(folder)
                baseline_scores = _baseline_scores(results)
            rows = sheet.itertuples(index=False, name=None)
            write_table(folder / PREDICTIONS_FILE, list(sheet), rows)
            write_phrases(folder / PHRASES_FILE, map(model.phrase_record_builder(), predictions))
        if not trainer.predicting:
            model.log_scores(trainer.strategy.broadcast(baseline_scores))


def _predict_with_baselines(
    model: LabelPredictor, data: LabelWindows, predictions: list[LabelPrediction]
) -> dict[str, PredictionTable]:
    """Fit the baseline classifiers, and return their predictions by baseline name.

    They learn from the model's training labels, and predict the same utterances or words as it did.
    """
    log.info("Training the baselines.")
    training_data = data.load_training_data() if data.load_training_data else data
    if training_data is None and data.task.has_models_training:
        training_data = data
    if not isinstance(training_data, LabelWindows):
        log.warning(
            "Left out the baselines: they learn from the model's own corpus, which has moved or "
            "changed."
        )
        return {}
    training_windows, _ = training_data.make_windows_and_encoder(
        model.tokenizer, training_data.conversations
    )
    windows, _ = data.make_windows_and_encoder(model.tokenizer, data.conversations)
    examples = Examples(data.task, windows, [prediction.item for prediction in predictions])
    tables = fit_baselines(training_data.task, training_windows, examples)
    if not tables:
        log.warning("Left out the baselines: the training part doesn't have two classes.")
    return tables


def _score_predictions(
    model: LabelPredictor, data: LabelWindows, predictions: list[LabelPrediction]
) -> LabelResults:
    """Return the scores of a label classifier and its baselines, with what the classifier uses.

    That is the effect of shuffling each speaker attribute, and of deleting each input phrase.
    """
    baseline_tables = _predict_with_baselines(model, data, predictions) if data.baselines else {}
    shuffled_by_attribute = defaultdict(list)
    for attribute, prediction in model.gathered_if_any(SHUFFLED):
        shuffled_by_attribute[attribute].append(prediction)
    return LabelResults.from_predictions(
        data.task,
        predictions,
        baseline_tables,
        shuffled_by_attribute,
        model.gathered_if_any(REMOVALS),
        model.hparams["monitor"],
    )


def _baseline_scores(results: LabelResults) -> dict[str, float]:
    """Return the baselines' scores under the names that are logged, such as `linear_accuracy`."""
    return {
        f"{row.predictor}_{row.score}": row.value
        for row in results.scores
        if row.predictor != MODEL
    }
