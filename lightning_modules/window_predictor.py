"""The paper's code-switch predictor."""

import logging
from functools import partial
from typing import Any, Literal

import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor
from transformers import PreTrainedModel

from datamodules import SwitchWindows
from lightning_modules.sharded import PREDICTIONS, ResultName, Results, adamw
from lightning_modules.switch_predictor import SwitchPredictor
from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.codeswitch.data.protocols import OTHERS_PER_SWITCH
from sociolect.codeswitch.evaluation.metrics import best_threshold, switch_scores
from sociolect.codeswitch.evaluation.predictions import window_predictions
from sociolect.codeswitch.explain.explainers import WindowExplainer
from sociolect.codeswitch.explain.faithfulness import (
    Check,
    boundaries_to_check,
    faithfulness_scores,
)
from sociolect.codeswitch.window import lil
from sociolect.codeswitch.window.faithful import FaithfulNetwork
from sociolect.codeswitch.window.windows import WindowBatch
from sociolect.errors import check_at_least
from sociolect.private_names import attached_trainer

log = logging.getLogger(__name__)

_CHECKS = ResultName[Check]("checks of LIL")
_LIL_RATE = 2e-3  # a taught LIL starts from nothing, and has only a few removals to learn from


class WindowPredictor(SwitchPredictor[WindowBatch, SwitchWindows]):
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
        gradient_checkpointing: Save memory by running each layer again for its gradients.
        faithful: Teach LIL what really removing a phrase does, in place of the paper's loss, and
            count positions from the boundary. A step takes about 1.5 times as long.
    """

    data_class = SwitchWindows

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
        gradient_checkpointing: bool = False,
        faithful: bool = False,
    ) -> None:
        super().__init__(threshold, gradient_checkpointing)
        check_at_least("model.lil_weight", lil_weight, 0)
        check_at_least("model.learning_rate", learning_rate, 0)
        check_at_least("model.weight_decay", weight_decay, 0)
        self.save_hyperparameters(ignore=["threshold", "gradient_checkpointing"])
        self.tuned_thresholds: dict[str, float] = {}  # by protocol
        self._to_check: set[Boundary] = set()

    def build(self, encoder: PreTrainedModel) -> lil.WindowNetwork | FaithfulNetwork:
        """Make the prediction head and the LIL head around an encoder."""
        return (FaithfulNetwork if self.hparams.get("faithful") else lil.WindowNetwork)(encoder)

    def explainer(self, data: SwitchWindows) -> WindowExplainer:
        """Make an explainer for any conversation, under the protocol that was learnt from."""
        windows = partial(data.windows, self.tokenizer)
        threshold = self._threshold(data.protocol)
        return WindowExplainer(lambda batch: self(batch.to(self.device)), windows, threshold)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        """AdamW, with the chosen schedule."""
        rate, decay = self.hparams["learning_rate"], self.hparams["weight_decay"]
        parameters = [parameter for parameter in self.parameters() if parameter.requires_grad]
        groups: list[dict[str, Any]] = [{"params": parameters}]
        if self.hparams.get("faithful"):
            taught = list(self.network.lil_head.parameters())
            rest = [parameter for parameter in parameters if parameter not in set(taught)]
            groups = [{"params": rest}, {"params": taught, "lr": _LIL_RATE}]
        return adamw(self.trainer, groups, rate, decay, self.hparams["schedule"] == "linear")

    @property
    def threshold(self) -> float:
        """The probability from which a switch is predicted."""
        return self._threshold(self._protocol)

    def forward(self, batch: WindowBatch) -> lil.Logits:
        """Logits for whole windows, and with each phrase removed."""
        plain = batch.tokens, batch.mask, batch.phrase_mask
        logits: lil.Logits = self.network(*([batch] if self.hparams.get("faithful") else plain))
        return logits

    def loss(self, batch: WindowBatch) -> Tensor:
        """The prediction's cross-entropy, plus `lil_weight` times LIL's."""
        weight = self.hparams["lil_weight"]
        if isinstance(self.network, FaithfulNetwork):
            _, encoder = self.datamodule.windows(self.tokenizer, {})
            return self.network.loss(batch, encoder.collate, weight)
        return lil.loss(self(batch), batch.phrase_mask, batch.labels, weight)

    def on_test_start(self) -> None:
        """Choose the examples at which LIL is checked. A fit's validations check none."""
        data = self.datamodule
        examples = [] if self.fitting else data.examples["test" if self.trainer.testing else "val"]
        self._to_check = boundaries_to_check(
            examples, *data.windows(self.tokenizer, data.conversations)
        )

    on_validation_start = on_test_start

    def evaluate(self, batch: WindowBatch) -> Results:
        """Under `PREDICTIONS`, each window's probability, decision and top phrases."""
        checks = []
        for window in batch.windows:
            if window.boundary in self._to_check and not self.trainer.predicting:
                data = self.datamodule
                encoder = data.windows(self.tokenizer, {})[1]
                reasons = self.explainer(data).checked(window, encoder)
                checks.append(Check.of(reasons, window.boundary.conversation))
        predictions = window_predictions(batch, self(batch), self.threshold)
        return {PREDICTIONS: predictions, _CHECKS: checks}

    def on_validation_epoch_end(self) -> None:
        """Log the split's scores."""
        if self.trainer.sanity_checking:
            return
        probability, label, mixed = self.gathered_tensors()
        balanced = self.fitting and self._protocol == "sampled"
        # A balanced set's non-switches each stand for several, in the sets that are scored later.
        weight = torch.where(label > 0, 1, OTHERS_PER_SWITCH if balanced else 1)
        best = best_threshold(probability.numpy(), label.numpy(), weight.numpy())
        if self.fitting and (self.hparams["tune_threshold"] or self._protocol == "every"):
            self.tuned_thresholds[self._protocol] = best
        scores = switch_scores(probability, label, mixed, 0.5 if balanced else self.threshold)
        if self.fitting:
            scores["score"] = scores["accuracy" if balanced else "average_precision"]
        self.log_scores({**scores, "best_threshold": best})
        self._log_faithfulness()

    def on_test_epoch_end(self) -> None:
        """Log the split's scores."""
        chosen = self.given_threshold is not None or "every" in self.tuned_thresholds
        if self._protocol == "every" and not chosen:
            log.warning(
                "This model learnt from a sample, so 0.5 is a poor threshold for every boundary. "
                "Run validate with data.protocol=every, and pass its best as --model.threshold."
            )
        self.log_scores(switch_scores(*self.gathered_tensors(), self.threshold))
        self._log_faithfulness()

    def _log_faithfulness(self) -> None:
        if self._to_check and type(self).evaluate is WindowPredictor.evaluate:  # else no checks
            self.log_scores(faithfulness_scores(self.gathered(_CHECKS)))

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Keep the thresholds with the weights that they were chosen for."""
        super().on_save_checkpoint(checkpoint)
        checkpoint["tuned_thresholds"] = self.tuned_thresholds

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Restore the thresholds."""
        super().on_load_checkpoint(checkpoint)
        self.tuned_thresholds = checkpoint["tuned_thresholds"]

    def start_from(self, data: SwitchWindows, checkpoint: dict[str, Any]) -> None:
        """Take the weights, and none of the thresholds that were chosen for them."""
        super().start_from(data, checkpoint | {"tuned_thresholds": {}})

    @property
    def _protocol(self) -> str:
        return self.datamodule.protocol if attached_trainer(self) else "sampled"

    def _threshold(self, protocol: str) -> float:
        if self.given_threshold is not None:
            return self.given_threshold
        return self.tuned_thresholds.get(protocol, 0.5)
