"""The listener-identity paper's TextCNN and LSTM."""

from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor
from torch.nn import functional
from torchmetrics.classification import MulticlassConfusionMatrix

from sociolect.errors import SociolectError, check_at_least, check_share
from sociolect.style.classifiers.networks import NetworkName
from sociolect.style.classifiers.neural import NeuralClassifier, build_vocabulary
from sociolect.style.scores import macro_f1

_Batch = tuple[list[str], Tensor]


class StyleClassifier(LightningModule):
    """Tells styles apart from pooled replies. The vocabulary and the styles come from the data.

    Args:
        network: A TextCNN, or an LSTM with max pooling.
        width: The size of a word's embedding, which sets the other sizes.
        dropout: On the pooled features.
        learning_rate: Adam's first rate. It falls linearly to zero.
    """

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
        check_share("model.dropout", dropout)
        self.save_hyperparameters()
        self.styles: list[str] = []

    def setup(self, stage: str) -> None:
        """Size the network for the data."""
        if not self.styles:
            train = self.trainer.datamodule.samples["train"]  # type: ignore[attr-defined]
            self._build(build_vocabulary(train.texts), [s.code for s in train.scheme.styles])

    def _build(self, vocabulary: list[str], styles: list[str]) -> None:
        network, width, dropout = (self.hparams[n] for n in ("network", "width", "dropout"))
        self.styles = styles
        self.classifier = NeuralClassifier(network, vocabulary, len(styles), width, dropout)
        self.confusion = MulticlassConfusionMatrix(len(styles))

    def configure_optimizers(self) -> Any:
        """Adam, with a linear decay."""
        optimizer = torch.optim.Adam(self.parameters(), self.hparams["learning_rate"])
        steps = int(self.trainer.estimated_stepping_batches)
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def training_step(self, batch: _Batch) -> Tensor:
        """Cross-entropy."""
        documents, labels = batch
        loss = functional.cross_entropy(self.classifier(documents).float(), labels)
        self.log("train/loss", loss, prog_bar=True, batch_size=len(labels))
        return loss

    def validation_step(self, batch: _Batch) -> None:
        """Add a batch to the split's confusion matrix."""
        documents, labels = batch
        self.confusion.update(self.classifier(documents).argmax(dim=1), labels)

    test_step = validation_step

    def on_validation_epoch_end(self) -> None:
        """Log the scores. Macro F1 picks the best checkpoint."""
        self.log("val/score", self._log_scores("val"), prog_bar=True)

    def on_test_epoch_end(self) -> None:
        """Log the scores."""
        self._log_scores("test")

    def _log_scores(self, part: str) -> float:
        matrix = self.confusion.compute().cpu().numpy()
        self.confusion.reset()
        scores = {"f1": macro_f1(matrix), "accuracy": matrix.trace() / matrix.sum()}
        scores["documents"] = matrix.sum()
        self.log_dict({f"{part}/{name}": float(score) for name, score in scores.items()})
        return float(scores["f1"])

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Keep the vocabulary and the styles with the weights."""
        checkpoint["vocabulary"] = self.classifier.shape["vocabulary"]
        checkpoint["styles"] = self.styles

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Take the checkpoint's vocabulary, if its styles are the data's."""
        if self.styles and self.styles != checkpoint["styles"]:
            raise SociolectError(
                f"data.scheme gives the styles {', '.join(self.styles)}, "
                f"but the checkpoint has {', '.join(checkpoint['styles'])}."
            )
        self._build(checkpoint["vocabulary"], checkpoint["styles"])
