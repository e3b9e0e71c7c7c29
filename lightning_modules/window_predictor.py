"""The paper's code-switch predictor."""

import logging
from typing import Any, Literal

from lightning import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor

from lightning_modules.optimizers import adamw
from sociolect.codeswitch import lil
from sociolect.codeswitch.batches import WindowBatch
from sociolect.codeswitch.encoders import load_encoder
from sociolect.codeswitch.metrics import SwitchMetrics, check_threshold
from sociolect.codeswitch.predictions import Prediction, top_phrases
from sociolect.codeswitch.sampling import OTHERS_PER_SWITCH
from sociolect.errors import check_at_least

log = logging.getLogger(__name__)


class WindowPredictor(LightningModule):
    """Predicts whether a switch follows a window, and scores the window's phrases with LIL.

    Args:
        encoder: A Hugging Face encoder, by name or folder.
        pretrained: Start from its weights, not from random ones.
        layers: Keep only this many of its first layers, for speed.
        freeze_embeddings: Leave the word embeddings as they are, for speed and memory.
        lil_weight: The weight of the LIL loss.
        learning_rate: AdamW's rate.
        weight_decay: AdamW's decay.
        schedule: A constant rate, or a short warm-up and a linear decay to zero.
        tune_threshold: Choose the threshold with the best validation F1, in place of the paper's
            0.5. Training on every boundary always does.
        threshold: Predict a switch from this probability up, whatever the checkpoint holds.
    """

    def __init__(
        self,
        encoder: str = "FacebookAI/xlm-roberta-base",
        pretrained: bool = True,
        layers: int | None = None,
        freeze_embeddings: bool = False,
        lil_weight: float = 0.1,
        learning_rate: float = 5e-5,
        weight_decay: float = 1e-3,
        schedule: Literal["constant", "linear"] = "constant",
        tune_threshold: bool = False,
        threshold: float | None = None,
    ) -> None:
        super().__init__()
        check_threshold(threshold)
        check_at_least("model.lil_weight", lil_weight, 0)
        check_at_least("model.learning_rate", learning_rate, 0)
        check_at_least("model.weight_decay", weight_decay, 0)
        # A checkpoint's hyperparameters win over the command line, so the threshold isn't one.
        self.save_hyperparameters(ignore="threshold")
        self.given_threshold = threshold
        self.tuned_thresholds: dict[str, float] = {}  # by protocol
        self.metrics = SwitchMetrics()

    def configure_model(self) -> None:
        """Load the encoder, once the data has proved sound."""
        if hasattr(self, "network"):
            return
        settings = self.hparams
        encoder, self.tokenizer = load_encoder(
            settings["encoder"], pretrained=settings["pretrained"], layers=settings["layers"]
        )
        encoder.get_input_embeddings().requires_grad_(not settings["freeze_embeddings"])
        self.network = lil.WindowNetwork(encoder)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        """AdamW, with the chosen schedule."""
        rate, decay = self.hparams["learning_rate"], self.hparams["weight_decay"]
        parameters = [parameter for parameter in self.parameters() if parameter.requires_grad]
        return adamw(self.trainer, parameters, rate, decay, self.hparams["schedule"] == "linear")

    @property
    def threshold(self) -> float:
        """The probability from which a switch is predicted."""
        if self.given_threshold is not None:
            return self.given_threshold
        return self.tuned_thresholds.get(self._protocol, 0.5)

    def forward(self, batch: WindowBatch) -> lil.Logits:
        """Logits for whole windows, and with each phrase removed."""
        logits: lil.Logits = self.network(batch.tokens, batch.mask, batch.phrase_mask)
        return logits

    def training_step(self, batch: WindowBatch) -> Tensor:
        """The joint loss."""
        loss = lil.loss(self(batch), batch.phrase_mask, batch.labels, self.hparams["lil_weight"])
        self.log("train/loss", loss, prog_bar=True, batch_size=len(batch.labels))
        return loss

    def predict_step(self, batch: WindowBatch) -> dict[str, Any]:
        """Under `predictions`, each window's probability, decision and top phrases."""
        full, ablated = (logits.float().softmax(dim=-1) for logits in self(batch))
        probability = full[:, 1]
        predictions = map(
            Prediction,
            batch.windows,
            probability.tolist(),
            (probability >= self.threshold).tolist(),
            map(top_phrases, batch.phrases, lil.relevance(full, ablated).tolist()),
        )
        return {"probability": probability, "predictions": list(predictions)}

    def validation_step(self, batch: WindowBatch) -> dict[str, Any]:
        """Predict, and add the batch to the split's metrics."""
        outputs = self.predict_step(batch)
        self.metrics.update(outputs["probability"], batch.labels, batch.mixed)
        return outputs

    test_step = validation_step

    def on_validation_epoch_end(self) -> None:
        """Log the split's scores. `val/score` is the one that picks the best checkpoint."""
        if self.trainer.sanity_checking:
            self.metrics.reset()
            return
        fitting = self.trainer.state.fn == "fit"
        balanced = fitting and self._protocol == "sampled"
        # A balanced set's non-switches each stand for several, in the sets that are scored later.
        best = self.metrics.best_threshold(OTHERS_PER_SWITCH if balanced else 1)
        self.log("val/best_threshold", best)
        if fitting and (self.hparams["tune_threshold"] or self._protocol == "every"):
            self.tuned_thresholds[self._protocol] = best
        scores = self._log_scores("val", 0.5 if balanced else self.threshold)
        if fitting:
            criterion = "accuracy" if balanced else "average_precision"
            self.log("val/score", scores[criterion], prog_bar=True)

    def on_test_epoch_end(self) -> None:
        """Log the split's scores."""
        chosen = self.given_threshold is not None or "every" in self.tuned_thresholds
        if self._protocol == "every" and not chosen:
            log.warning(
                "This model learnt from a sample, so 0.5 is a poor threshold for every boundary. "
                "Run validate with data.protocol=every, and pass its best as --model.threshold."
            )
        self._log_scores("test", self.threshold)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Keep the thresholds with the weights that they were chosen for."""
        checkpoint["tuned_thresholds"] = self.tuned_thresholds

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Restore the thresholds."""
        self.tuned_thresholds = checkpoint["tuned_thresholds"]

    @property
    def _protocol(self) -> str:
        return str(getattr(getattr(self._trainer, "datamodule", None), "protocol", "sampled"))

    def _log_scores(self, part: str, threshold: float) -> dict[str, Tensor]:
        scores = self.metrics.compute(threshold)
        self.metrics.reset()
        self.log_dict({f"{part}/{name}": score for name, score in scores.items()})
        return scores
