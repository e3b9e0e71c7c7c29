"""The neural style classifiers, which are the listener-identity paper's TextCNN and LSTM."""

from typing import Any

import numpy as np
import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from sklearn.metrics import f1_score
from torch import Tensor
from torch.nn import functional

from datamodules.style_data import check_same_styles
from datamodules.style_documents import DocumentBatch, StyleDocuments
from lightning_modules.sharded import GUESSES, LOSSES, Guess, Results, ShardedModule
from sociolect.errors import check_at_least, check_dropout_rate
from sociolect.runs.tasks import CLASSIFIER
from sociolect.statistics.chance import agreement_p_value
from sociolect.style.classifiers.neural import NetworkName, NeuralClassifier, build_vocabulary


class StyleClassifier(ShardedModule[DocumentBatch, StyleDocuments]):
    """Classifies the style of a document, which is several replies of one style joined together.

    A style is a category of who speaks to whom, such as woman to man. The vocabulary and the styles
    come from the data.

    Args:
        network: The architecture: a TextCNN, or an LSTM with max pooling.
        width: The size of a word's embedding, from which the other layers' sizes follow.
        dropout: The dropout rate on the pooled features.
        learning_rate: The initial learning rate of Adam. It falls linearly to zero.
    """

    data_class = StyleDocuments
    task = CLASSIFIER
    architecture = ("network", "width")

    def __init__(
        self,
        network: NetworkName = "textcnn",
        width: int = 64,
        dropout: float = 0.3,
        learning_rate: float = 4e-3,
    ) -> None:
        super().__init__()
        check_at_least("model.width", width, 1)
        check_at_least("model.learning_rate", learning_rate, 0)
        check_dropout_rate("model.dropout", dropout)
        self.save_hyperparameters()
        self.styles: list[str] = []

    def setup(self, stage: str) -> None:
        """Build a network for the data's vocabulary and styles, unless a checkpoint gave one."""
        style_codes = [style.code for style in self.datamodule.styles]
        check_same_styles(style_codes, self.styles)
        if not self.styles:
            vocabulary = build_vocabulary(self.datamodule.samples["train"].texts)
            self._build_classifier(vocabulary, style_codes)

    def _build_classifier(self, vocabulary: list[str], style_codes: list[str]) -> None:
        self.styles = style_codes
        self.classifier = NeuralClassifier(
            self.hparams["network"],
            vocabulary,
            len(style_codes),
            self.hparams["width"],
            self.hparams["dropout"],
        )

    def configure_optimizers(self) -> OptimizerLRScheduler:
        """Return Adam, with a learning rate that falls linearly to zero."""
        optimizer = torch.optim.Adam(self.parameters(), self.hparams["learning_rate"])
        total_steps = int(self.trainer.estimated_stepping_batches)
        schedule = torch.optim.lr_scheduler.LinearLR(
            optimizer, start_factor=1, end_factor=0, total_iters=total_steps
        )
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def loss(self, batch: DocumentBatch) -> Tensor:
        """Return the documents' mean cross-entropy."""
        return functional.cross_entropy(self.classifier(batch.texts).float(), batch.styles)

    def describe_input(self, batch: DocumentBatch) -> str:
        """Return the batch's first document and its style, for TensorBoard."""
        return f"Document: {batch.texts[0]}\nStyle: {self.styles[batch.styles[0]]}"

    def evaluate(self, batch: DocumentBatch) -> Results:
        """Return each document's likeliest style, under `GUESSES`, and its loss."""
        logits = self.classifier(batch.texts).float()
        probabilities, predicted_styles = logits.softmax(dim=1).max(dim=1)
        losses = functional.cross_entropy(logits, batch.styles, reduction="none")
        rows = zip(
            batch.numbers,
            batch.styles.tolist(),
            predicted_styles.tolist(),
            probabilities.tolist(),
            strict=True,
        )
        return {GUESSES: [Guess(*row) for row in rows], LOSSES: losses.tolist()}

    def on_validation_epoch_end(self) -> None:
        """Log the scores. Macro F1 picks the best checkpoint."""
        guesses = self.gathered(GUESSES)
        true_styles = np.array([guess.style for guess in guesses])
        predicted_styles = np.array([guess.predicted for guess in guesses])
        f1 = f1_score(true_styles, predicted_styles, average="macro")
        accuracy = np.mean(true_styles == predicted_styles)
        self.log_scores({"f1": f1, "accuracy": accuracy, "documents": len(guesses)})
        self.log_mean("loss", LOSSES)
        if self.fitting:
            self.log_fit_score(f1, agreement_p_value(true_styles, predicted_styles))
        elif not self.trainer.testing:
            self.log_scores({"score": f1})

    on_test_epoch_end = on_validation_epoch_end

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Store the vocabulary and the styles with the weights."""
        super().on_save_checkpoint(checkpoint)
        checkpoint["vocabulary"] = self.classifier.init_arguments["vocabulary"]
        checkpoint["styles"] = self.styles

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Build the network for the checkpoint's vocabulary, and raise if its styles differ."""
        check_same_styles(self.styles, checkpoint["styles"])
        self._build_classifier(checkpoint["vocabulary"], checkpoint["styles"])
