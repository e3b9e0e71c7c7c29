"""The stream model: every boundary in one pass."""

from typing import Any

import numpy as np
import torch
from lightning import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor

from lightning_modules.optimizers import adamw
from sociolect.codeswitch.calibration import Calibration
from sociolect.codeswitch.causal import PROTOCOLS, StreamNetwork, stream_loss
from sociolect.codeswitch.encoders import load_encoder
from sociolect.codeswitch.metrics import StreamScores, check_threshold, switch_scores
from sociolect.codeswitch.phrases import Passage
from sociolect.codeswitch.predictions import Prediction
from sociolect.codeswitch.stream_batches import StreamBatch
from sociolect.codeswitch.windows import Window
from sociolect.errors import check_at_least


class StreamPredictor(LightningModule):
    """Predicts a switch after every word, with a probability for each protocol.

    Each validation during `fit` calibrates both, and chooses their thresholds.

    Args:
        encoder: A Hugging Face encoder, by name or folder.
        pretrained: Start from its weights, not from random ones.
        layers: Keep only this many of its first layers, for speed.
        freeze_embeddings: Leave the word embeddings as they are, for speed and memory.
        side_weight: The weight of the side tasks: this word's language, the next one's, and
            whether the utterance or the turn ends.
        learning_rate: AdamW's peak rate for the encoder.
        head_learning_rate: The same for the new layers.
        weight_decay: AdamW's decay.
        threshold: Predict a switch from this probability up, whatever the checkpoint holds.
    """

    def __init__(
        self,
        encoder: str = "FacebookAI/xlm-roberta-base",
        pretrained: bool = True,
        layers: int | None = None,
        freeze_embeddings: bool = True,
        side_weight: float = 1.0,
        learning_rate: float = 1e-4,
        head_learning_rate: float = 2e-3,
        weight_decay: float = 0.01,
        threshold: float | None = None,
    ) -> None:
        super().__init__()
        check_threshold(threshold)
        # A checkpoint's hyperparameters win over the command line, so the threshold isn't one.
        self.save_hyperparameters(ignore="threshold")
        for name in ("side_weight", "learning_rate", "head_learning_rate", "weight_decay"):
            check_at_least(f"model.{name}", self.hparams[name], 0)
        self.given_threshold = threshold
        self.calibrations = dict.fromkeys(PROTOCOLS, Calibration())
        self.every, self.examples = StreamScores(), StreamScores()

    def configure_model(self) -> None:
        """Load the encoder, once the data has proved sound."""
        if hasattr(self, "network"):
            return
        settings = self.hparams
        encoder, self.tokenizer = load_encoder(
            settings["encoder"],
            pretrained=settings["pretrained"],
            layers=settings["layers"],
            drop_attention=False,
        )
        encoder.get_input_embeddings().requires_grad_(not settings["freeze_embeddings"])
        self.network = StreamNetwork(encoder)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        """AdamW, with a rate of their own for the new layers."""
        network, settings = self.network, self.hparams
        new = [p for name, p in network.named_parameters() if not name.startswith("encoder.")]
        groups = [
            {"params": [p for p in network.encoder.parameters() if p.requires_grad]},
            {"params": new, "lr": settings["head_learning_rate"]},
        ]
        return adamw(self.trainer, groups, settings["learning_rate"], settings["weight_decay"])

    def on_train_start(self) -> None:
        """Scale the history features, unless training is resumed."""
        if not self.global_step:
            loader: Any = self.trainer.train_dataloader
            features = [word.features for one in loader.dataset for word in one.chunk.words]
            self.network.standardise(torch.from_numpy(np.stack(features)))

    def probability(self, logits: Tensor, protocol: str) -> Tensor:
        """The calibrated chance of a switch, from the network's two switch logits."""
        return self.calibrations[protocol](logits[:, PROTOCOLS.index(protocol)])

    def threshold(self, protocol: str) -> float:
        """The probability from which a switch is predicted."""
        if self.given_threshold is not None and protocol == self._protocol:
            return self.given_threshold
        return self.calibrations[protocol].threshold

    def training_step(self, batch: StreamBatch) -> Tensor:
        """The joint loss."""
        logits, side_weight = self.network(batch.chunks), self.hparams["side_weight"]
        loss = stream_loss(logits, batch.switch, batch.weight, batch.side, side_weight)
        self.log("train/loss", loss, prog_bar=True, batch_size=len(batch.switch))
        return loss

    def predict_step(self, batch: StreamBatch) -> dict[str, Any]:
        """Under `predictions`, each example's probability and decision."""
        logits = self.network(batch.chunks).switch
        probability = self.probability(logits[batch.rows], self._protocol)
        predicted = probability >= self.threshold(self._protocol)
        windows = [Window(boundary, Passage(), Passage()) for boundary in batch.examples]
        found = zip(windows, probability.tolist(), predicted.tolist(), strict=True)
        return {"logits": logits, "predictions": [Prediction(*one, []) for one in found]}

    def validation_step(self, batch: StreamBatch) -> dict[str, Any]:
        """Predict, and keep the logits for the split's scores."""
        outputs, rows = self.predict_step(batch), batch.rows
        labels = batch.switch.new_tensor([example.switch for example in batch.examples])
        self.every.update(outputs["logits"], batch.switch, batch.mixed, batch.weight)
        self.examples.update(outputs["logits"][rows], labels, batch.mixed[rows], batch.weight[rows])
        return outputs

    test_step = validation_step

    def on_validation_epoch_end(self) -> None:
        """Log the scores of the protocol's examples, and of every boundary.

        The mean of the two average precisions picks the best checkpoint.
        """
        every, examples = self.every.compute(), self.examples.compute()
        self.every.reset()
        self.examples.reset()
        if self.trainer.sanity_checking or not len(examples.switch):
            return
        if fitting := self.trainer.state.fn == "fit":
            weights = (every.weight, torch.ones_like(every.weight))
            for protocol, logits, weight in zip(PROTOCOLS, every.logits.T, weights, strict=True):
                self.calibrations[protocol] = Calibration.fit(logits, every.switch, weight)
        part, precisions = "test" if self.trainer.testing else "val", []
        for prefix, found, protocol in (("", examples, self._protocol), ("every_", every, "every")):
            probability, labels = self.probability(found.logits, protocol), found.switch.long()
            scores = switch_scores(probability, labels, found.mixed, self.threshold(protocol))
            self.log_dict({f"{part}/{prefix}{name}": score for name, score in scores.items()})
            precisions.append(scores["average_precision"])
        if fitting:
            self.log("val/score", sum(precisions) / 2, prog_bar=True)

    on_test_epoch_end = on_validation_epoch_end

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Keep the calibrations with the weights that they were fitted for."""
        checkpoint["calibrations"] = {name: c._asdict() for name, c in self.calibrations.items()}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Restore the calibrations."""
        self.calibrations = {n: Calibration(**c) for n, c in checkpoint["calibrations"].items()}

    @property
    def _protocol(self) -> str:
        """`predict` scores running speech, whatever the protocol."""
        trainer: Any = self._trainer
        return "every" if trainer is None or trainer.predicting else trainer.datamodule.protocol
