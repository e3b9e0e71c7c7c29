"""Write a label model's predictions, and score them beside the baselines."""

import logging
from collections import defaultdict
from pathlib import Path

from lightning import LightningModule, Trainer

from callbacks.results import ResultsCallback, results_folder
from datamodules import LabelWindows
from lightning_modules import LABELS, LabelPredictor, ShardedModule
from lightning_modules.label_predictor import SHUFFLED
from lightning_modules.window_model import REMOVALS
from sociolect.corpora.tables import write_table
from sociolect.errors import SociolectError
from sociolect.labels.baselines import Examples, baselines
from sociolect.labels.predictions import LabelPrediction, prediction_sheet
from sociolect.labels.results import MODEL, LabelResults
from sociolect.prediction.phrase_records import write_phrases
from sociolect.prediction.scores import PredictionTable
from sociolect.runs.folder import PHRASES_FILE, PREDICTIONS_FILE

log = logging.getLogger(__name__)


class LabelWriter(ResultsCallback[LabelWindows]):
    """After `validate`, `test` or `predict`, writes `predictions.csv` and `phrases.jsonl`.

    After the first two, it also fits the baselines, logs their scores, and writes `labels.json`.
    """

    data_class = LabelWindows

    def check(self, model: LightningModule, data: object) -> None:
        """Refuse a model that predicts no labels."""
        super().check(model, data)
        if not isinstance(model, LabelPredictor):
            raise SociolectError("LabelWriter needs a LabelPredictor.")

    def on_results(self, trainer: Trainer, model: ShardedModule, data: LabelWindows) -> None:
        """Write the files in the first process, and log the baselines' scores in every one."""
        assert isinstance(model, LabelPredictor)
        if model.fitting:
            return
        predictions = sorted(model.gathered(LABELS), key=lambda one: one.item.place)
        scores = {}
        if predictions and (folder := results_folder(trainer)):
            sheet = prediction_sheet(predictions, model.classes, data.conversations)
            if not trainer.predicting:
                sheet.insert(
                    len(sheet.columns) - 2,
                    "cluster",
                    [data.task.cluster(one.item) for one in predictions],
                )
                scores = _score(model, data, predictions, folder)
            write_table(folder / PREDICTIONS_FILE, list(sheet), sheet.itertuples(False, None))
            write_phrases(folder / PHRASES_FILE, map(model.phrase_records(), predictions))
        if not trainer.predicting:
            model.log_scores(trainer.strategy.broadcast(scores))


def _baselines(
    model: LabelPredictor, data: LabelWindows, predictions: list[LabelPrediction]
) -> dict[str, PredictionTable]:
    """Fit the baselines on the labels that the model learnt from, and predict the same items."""
    log.info("Training the baselines.")
    training_data = data.as_trained() if data.as_trained else data
    if training_data is None and data.task.has_models_training:
        training_data = data
    if not isinstance(training_data, LabelWindows):
        log.warning(
            "Left out the baselines: they learn from the model's own corpus, which has moved or "
            "changed."
        )
        return {}
    training_windows, _ = training_data.windows(model.tokenizer, training_data.conversations)
    windows, _ = data.windows(model.tokenizer, data.conversations)
    scored = Examples(data.task, windows, [prediction.item for prediction in predictions])
    tables = baselines(training_data.task, training_windows, scored)
    if not tables:
        log.warning("Left out the baselines: the training part doesn't have two classes.")
    return tables


def _score(
    model: LabelPredictor, data: LabelWindows, predictions: list[LabelPrediction], folder: Path
) -> dict[str, float]:
    """Write the results, and return the baselines' scores."""
    rivals = _baselines(model, data, predictions) if data.baselines else {}
    shuffled = defaultdict(list)
    for name, one in model.gathered_if_any(SHUFFLED):
        shuffled[name].append(one)
    found = LabelResults.of(
        data.task,
        predictions,
        rivals,
        shuffled,
        model.gathered_if_any(REMOVALS),
        model.hparams["monitor"],
    )
    found.save(folder)
    return {
        f"{one.predictor}_{one.score}": one.value for one in found.scores if one.predictor != MODEL
    }
