"""The code-switching paper's model, for any target: an encoder over a window, a head, and LIL.

LIL, the local interpretability layer, estimates the logits that the model would give if one phrase
were removed from the window.
"""

from collections.abc import Callable
from typing import Any

from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor
from typing_extensions import TypeVar

from datamodules.window_data import WindowData
from lightning_modules.encoder_module import EncoderModule
from lightning_modules.sharded import (
    LOSSES,
    ParameterGroup,
    ResultName,
    Results,
    configure_adamw,
    trainable_parameters,
)
from sociolect.errors import check_at_least
from sociolect.prediction import lil
from sociolect.prediction.faithful import FaithfulLil
from sociolect.prediction.faithfulness import (
    MIN_FAITHFULNESS_EXAMPLES,
    FaithfulnessCheck,
    boundaries_to_check,
    faithfulness_scores,
)
from sociolect.prediction.removal import PhraseAblation, remove_each_phrase
from sociolect.prediction.windows import Point, WindowBatch

Data = TypeVar("Data", bound=WindowData)

# What really removing each phrase does, for each window in which LIL's estimates are checked.
REMOVALS = ResultName[PhraseAblation]("removals")
_LIL_LOSSES = ResultName[float]("LIL's losses")
# A faithful LIL needs a high rate: it starts untrained, and has only a few removals to learn from.
_FAITHFUL_LIL_LEARNING_RATE = 2e-3


class WindowModel(EncoderModule[WindowBatch, Data]):
    """The base class of classifiers of a short stretch of dialogue, called a window.

    It trains the network, including a head that estimates each phrase's effect on the prediction
    (LIL, the local interpretability layer), and checks those estimates against real deletions. A
    subclass scores the predictions.
    """

    lil_examples: int
    _examples_to_check: frozenset[Point] = frozenset()

    def phrase_record_builder(self) -> Callable[[Any], dict[str, Any]]:
        """Return a function that converts a prediction to its JSON record in `phrases.jsonl`.

        The record has the model's input and the phrases that most influenced the prediction.
        """
        raise NotImplementedError

    def _check_settings(self) -> None:
        """Raise if `lil_weight`, `lil_examples`, `learning_rate` or `weight_decay` is too low."""
        for name in ("lil_weight", "learning_rate", "weight_decay"):
            check_at_least(f"model.{name}", self.hparams[name], 0)
        if self.lil_examples != 0:
            check_at_least(
                "model.lil_examples, unless it is 0,", self.lil_examples, MIN_FAITHFULNESS_EXAMPLES
            )

    def configure_optimizers(self) -> OptimizerLRScheduler:
        """Return AdamW with the chosen learning-rate schedule.

        With `faithful`, the head that estimates each phrase's effect (LIL) is trained on real
        deletions, and gets its own learning rate.
        """
        parameters = trainable_parameters(self)
        groups: list[ParameterGroup] = [{"params": parameters}]
        if self.hparams.get("faithful"):
            lil_parameters = self.network.lil_parameters()
            excluded = set(lil_parameters)
            groups = [
                {"params": [parameter for parameter in parameters if parameter not in excluded]},
                {"params": lil_parameters, "lr": _FAITHFUL_LIL_LEARNING_RATE},
            ]
        return configure_adamw(
            self.trainer,
            groups,
            learning_rate=self.hparams["learning_rate"],
            weight_decay=self.hparams["weight_decay"],
            linear_schedule=self.hparams["schedule"] == "linear",
        )

    def forward(self, batch: WindowBatch) -> lil.Logits:
        """Return each input's class logits, and estimates of those logits with each phrase removed.

        The estimates come from a separate head, the local interpretability layer (LIL).
        """
        logits: lil.Logits = self.network(batch)
        return logits

    def loss_weights(self) -> Tensor | None:
        """Return each class's weight in the training loss, or None for equal weights."""
        return None

    def loss(self, batch: WindowBatch) -> Tensor:
        """Return the prediction's cross-entropy, plus `lil_weight` times the loss of the LIL head.

        LIL, the local interpretability layer, estimates each phrase's effect on the prediction.
        """
        if isinstance(self.network, FaithfulLil):
            encoder = self.datamodule.window_encoder(self.tokenizer)
            losses = self.network.losses(batch, encoder.collate, self.loss_weights())
        else:
            losses = lil.losses(self(batch), batch.phrase_mask, batch.labels, self.loss_weights())
        if self.training:
            # Only the first process logs, since another may have no batch in this step.
            self.log("train/lil_loss", losses.lil, rank_zero_only=True)
        return losses.total(self.hparams["lil_weight"])

    def compute_logits(self, batch: WindowBatch) -> lil.Logits:
        """Move a batch to the model's device, as a trainer would, and return its logits."""
        logits: lil.Logits = self(batch.to(self.device))
        return logits

    def on_test_start(self) -> None:
        """Choose the examples on which estimated phrase effects are compared with real deletions.

        The estimates come from the local interpretability layer (LIL). Validation during a fit
        checks none.
        """
        data = self.datamodule
        part = "test" if self.trainer.testing else "val"
        examples = [] if self.fitting else data.examples[part]
        windows, encoder = data.make_windows_and_encoder(self.tokenizer, data.conversations)
        self._examples_to_check = frozenset(
            boundaries_to_check(examples, windows, encoder, self.lil_examples)
        )

    on_validation_start = on_test_start

    def on_predict_start(self) -> None:
        """Turn off the check of estimated phrase effects against real deletions, for `predict`."""
        self._examples_to_check = frozenset()

    def _losses_and_removals(self, batch: WindowBatch, logits: lil.Logits) -> Results:
        """Return a batch's losses, and the measured effect of deleting each phrase of some inputs.

        Those inputs are the ones that `on_test_start` chose for checking the estimated effects.
        """
        encoder = self.datamodule.window_encoder(self.tokenizer)
        losses = lil.losses(logits, batch.phrase_mask, batch.labels)
        removals = [
            remove_each_phrase(self.compute_logits, window, encoder)
            for window in batch.windows
            if window.boundary in self._examples_to_check
        ]
        # A batch's mean loss is repeated for each window, so that batches count by their size.
        window_count = len(batch.windows)
        return {
            REMOVALS: removals,
            LOSSES: [float(losses.prediction)] * window_count,
            _LIL_LOSSES: [] if self.hparams.get("faithful") else [float(losses.lil)] * window_count,
        }

    def _log_lil_scores(self) -> None:
        """Log the phrase-relevance head's loss, and how well that head predicts real deletions."""
        removals = self.gathered_if_any(REMOVALS)  # a subclass's `evaluate` may give none
        self.log_scores(
            faithfulness_scores([FaithfulnessCheck.of(removal) for removal in removals])
        )
        self.log_mean("lil_loss", _LIL_LOSSES)
