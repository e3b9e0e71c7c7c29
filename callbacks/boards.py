"""Callbacks that show in TensorBoard a model's real input, and a classifier's errors."""

from collections import Counter
from typing import NamedTuple

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import TensorBoardLogger

from callbacks.results import as_code_block, log_text, tensorboard_targets
from callbacks.switches import switch_class_name
from datamodules.batches import Share
from lightning_modules import (
    GUESSES,
    LABELS,
    PREDICTIONS,
    LabelPredictor,
    ShardedModule,
    StyleClassifier,
    SwitchPredictor,
)
from sociolect.results.tables import confusion_matrix


class ExampleInput(Callback):
    """Logs a fit's first training example to TensorBoard, whole and with its prompt.

    This callback is added to every fit.
    """

    def on_train_batch_start(
        self, trainer: Trainer, pl_module: LightningModule, batch: object, batch_idx: int
    ) -> None:
        """At a fit's very first batch, log its first example under `train/example_input`."""
        if trainer.global_step or batch_idx or not trainer.is_global_zero:
            return
        if not isinstance(pl_module, ShardedModule) or not isinstance(batch, Share):
            return
        text = pl_module.describe_input(batch.batch)
        for logger in trainer.loggers:
            if text and isinstance(logger, TensorBoardLogger):
                logger.experiment.add_text("train/example_input", as_code_block(text), 0)


class _Outcomes(NamedTuple):
    """Holds a classifier's results for one evaluation, with the classes given by name.

    Attributes:
        class_names: Every class, in the order to show them.
        true: Each example's true class.
        predicted: Each example's predicted class.
        probabilities: Each example's probability of the first class, or None to draw no curve.
    """

    class_names: list[str]
    true: list[str]
    predicted: list[str]
    probabilities: list[float] | None


class ClassificationPlots(Callback):
    """Logs a confusion matrix and, for two classes, a precision-recall curve to TensorBoard.

    This callback is added to every run.
    """

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Log a classifier's confusion matrix and, with two classes, its precision-recall curve."""
        outcomes = _gather_outcomes(pl_module)
        if trainer.sanity_checking or outcomes is None or not outcomes.true:
            return
        counts = Counter(zip(outcomes.true, outcomes.predicted, strict=True))
        matrix = confusion_matrix(counts, outcomes.class_names)
        log_text(trainer, "confusion", matrix.as_code_block())
        if outcomes.probabilities is None:
            return
        for writer, tag, step in tensorboard_targets(trainer, "/precision_recall"):
            is_positive = torch.tensor([name == outcomes.class_names[0] for name in outcomes.true])
            probabilities = torch.tensor(outcomes.probabilities).nan_to_num()
            writer.add_pr_curve(tag, is_positive, probabilities, step)

    on_test_epoch_end = on_validation_epoch_end


def _gather_outcomes(model: LightningModule) -> _Outcomes | None:
    """Return the true and predicted classes of an evaluation, or None if a model has no classes."""
    if isinstance(model, SwitchPredictor):
        switches = model.gathered_if_any(PREDICTIONS)
        return _Outcomes(
            class_names=[switch_class_name(True), switch_class_name(False)],
            true=[switch_class_name(prediction.boundary.switch) for prediction in switches],
            predicted=[switch_class_name(prediction.predicted) for prediction in switches],
            probabilities=[prediction.probability for prediction in switches],
        )
    if isinstance(model, LabelPredictor):
        labels = model.gathered_if_any(LABELS)
        is_binary = len(model.class_names) == 2
        return _Outcomes(
            class_names=list(model.class_names),
            true=[model.classes.name(prediction.item) for prediction in labels],
            predicted=[model.class_names[prediction.predicted] for prediction in labels],
            probabilities=[prediction.probability for prediction in labels] if is_binary else None,
        )
    if isinstance(model, StyleClassifier):
        guesses = model.gathered_if_any(GUESSES)
        return _Outcomes(
            class_names=model.styles,
            true=[model.styles[guess.style] for guess in guesses],
            predicted=[model.styles[guess.predicted] for guess in guesses],
            probabilities=None,
        )
    return None
