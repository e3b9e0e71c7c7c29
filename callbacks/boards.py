"""Show in TensorBoard what a model is really given, and a classifier's errors."""

from collections import Counter
from textwrap import indent
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import TensorBoardLogger

from callbacks.results import boards, log_text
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
    """Logs the first training example of a fit, whole and with its prompt. Every fit has it."""

    def on_train_batch_start(
        self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int
    ) -> None:
        """Log the text under `train/example_input`."""
        if trainer.global_step or batch_idx or not trainer.is_global_zero:
            return
        if not isinstance(pl_module, ShardedModule) or not isinstance(batch, Share):
            return
        text = pl_module.describe_input(batch.batch)
        for logger in trainer.loggers:
            if text and isinstance(logger, TensorBoardLogger):
                # As a code block, it isn't read as Markdown or HTML.
                logger.experiment.add_text("train/example_input", indent(text, "    "), 0)


class ClassBoards(Callback):
    """Logs a confusion matrix and, for two classes, a precision-recall curve. Every run has it."""

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Log both, if the model is one that predicts classes."""
        names, pairs, chances = _outcomes(pl_module)
        if trainer.sanity_checking or not pairs:
            return
        log_text(trainer, "confusion", confusion_matrix(Counter(pairs), names).as_code_block())
        for board, tag, step in boards(trainer, "/precision_recall") if chances else ():
            truth = torch.tensor([label == names[0] for label, _ in pairs])
            board.add_pr_curve(tag, truth, torch.tensor(chances).nan_to_num(), step)

    on_test_epoch_end = on_validation_epoch_end


def _outcomes(model: LightningModule) -> tuple[list[str], list[tuple[str, str]], list[float]]:
    """The classes, each true and predicted one, and of two classes each chance of the first."""
    if isinstance(model, SwitchPredictor):
        names, switches = ["switch", "no switch"], model.gathered_if_any(PREDICTIONS)
        pairs = [(names[not one.boundary.switch], names[not one.predicted]) for one in switches]
        return names, pairs, [one.probability for one in switches]
    if isinstance(model, LabelPredictor):
        names, labels = list(model.class_names), model.gathered_if_any(LABELS)
        pairs = [(model.classes.name(one.item), names[one.predicted]) for one in labels]
        return names, pairs, [one.probability for one in labels if len(names) == 2]
    if isinstance(model, StyleClassifier):
        names, guesses = model.styles, model.gathered_if_any(GUESSES)
        return names, [(names[one.style], names[one.predicted]) for one in guesses], []
    return [], [], []
