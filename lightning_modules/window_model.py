"""The paper's model, whatever it predicts: an encoder over a window, a head, and LIL."""

from collections.abc import Callable
from typing import Any

from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor
from typing_extensions import TypeVar

from datamodules.window_data import WindowData
from lightning_modules.encoder_module import EncoderModule
from lightning_modules.sharded import LOSSES, ResultName, Results, adamw
from sociolect.errors import check_at_least
from sociolect.prediction import lil
from sociolect.prediction.faithful import FaithfulLil
from sociolect.prediction.faithfulness import (
    FEWEST_EXAMPLES,
    Check,
    boundaries_to_check,
    faithfulness_scores,
)
from sociolect.prediction.removal import Removed, remove_each
from sociolect.prediction.windows import Point, WindowBatch

Data = TypeVar("Data", bound=WindowData)

REMOVALS = ResultName[Removed]("removals")  # of each phrase, in the windows where LIL is checked
_LIL_LOSSES = ResultName[float]("LIL's losses")
_LIL_RATE = 2e-3  # a taught LIL starts from nothing, and has only a few removals to learn from


class WindowModel(EncoderModule[WindowBatch, Data]):
    """Trains the window network, and checks its LIL. A subclass scores what it predicts."""

    lil_examples: int
    _to_check: frozenset[Point] = frozenset()

    def phrase_records(self) -> Callable[[Any], dict[str, Any]]:
        """Make the function that describes a prediction, for `phrases.jsonl`."""
        raise NotImplementedError

    def _check_settings(self) -> None:
        for name in ("lil_weight", "learning_rate", "weight_decay"):
            check_at_least(f"model.{name}", self.hparams[name], 0)
        if self.lil_examples != 0:
            check_at_least(
                "model.lil_examples, unless it is 0,", self.lil_examples, FEWEST_EXAMPLES
            )

    def configure_optimizers(self) -> OptimizerLRScheduler:
        """AdamW, with the chosen schedule."""
        rate, decay = self.hparams["learning_rate"], self.hparams["weight_decay"]
        parameters = [parameter for parameter in self.parameters() if parameter.requires_grad]
        groups: list[dict[str, Any]] = [{"params": parameters}]
        if self.hparams.get("faithful"):
            taught = self.network.lil_parameters()
            rest = [parameter for parameter in parameters if parameter not in set(taught)]
            groups = [{"params": rest}, {"params": taught, "lr": _LIL_RATE}]
        return adamw(self.trainer, groups, rate, decay, self.hparams["schedule"] == "linear")

    def forward(self, batch: WindowBatch) -> lil.Logits:
        """Logits for whole windows, and with each phrase removed."""
        logits: lil.Logits = self.network(batch)
        return logits

    def loss_weights(self) -> Tensor | None:
        """How much an example of each class counts in training. By default, all count alike."""
        return None

    def loss(self, batch: WindowBatch) -> Tensor:
        """The prediction's cross-entropy, plus `lil_weight` times LIL's."""
        if isinstance(self.network, FaithfulLil):
            _, encoder = self.datamodule.windows(self.tokenizer, {})
            losses = self.network.losses(batch, encoder.collate, self.loss_weights())
        else:
            losses = lil.losses(self(batch), batch.phrase_mask, batch.labels, self.loss_weights())
        if self.training:  # the first process's own, since another may have no batch to log
            self.log("train/lil_loss", losses.lil, rank_zero_only=True)
        return losses.total(self.hparams["lil_weight"])

    def read(self, batch: WindowBatch) -> lil.Logits:
        """The logits of a batch that no trainer has moved to the model's device."""
        logits: lil.Logits = self(batch.to(self.device))
        return logits

    def on_test_start(self) -> None:
        """Choose the examples at which LIL is checked. A fit's validations check none."""
        data = self.datamodule
        examples = [] if self.fitting else data.examples["test" if self.trainer.testing else "val"]
        windows = data.windows(self.tokenizer, data.conversations)
        self._to_check = frozenset(boundaries_to_check(examples, *windows, self.lil_examples))

    on_validation_start = on_test_start

    def on_predict_start(self) -> None:
        """Check nothing."""
        self._to_check = frozenset()

    def _judge(self, batch: WindowBatch) -> tuple[lil.Logits, Results]:
        """A batch's logits, and the results that `_log_lil` needs."""
        _, encoder = self.datamodule.windows(self.tokenizer, {})
        checked = (window for window in batch.windows if window.boundary in self._to_check)
        logits, size = self(batch), len(batch.windows)
        losses = lil.losses(logits, batch.phrase_mask, batch.labels)
        return logits, {
            REMOVALS: [remove_each(self.read, window, encoder) for window in checked],
            LOSSES: [float(losses.prediction)] * size,
            _LIL_LOSSES: [] if self.hparams.get("faithful") else [float(losses.lil)] * size,
        }

    def _log_lil(self) -> None:
        removals = self.gathered_if_any(REMOVALS)  # a subclass's `evaluate` may check nothing
        self.log_scores(faithfulness_scores(list(map(Check.of, removals))))
        self.log_mean("lil_loss", _LIL_LOSSES)
