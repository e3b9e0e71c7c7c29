"""The window model for code-switching, which is the code-switching paper's predictor."""

import logging
from functools import partial
from typing import Any, Literal

import torch
from transformers import PreTrainedModel

from datamodules import SwitchWindows
from lightning_modules.sharded import PREDICTIONS, Results
from lightning_modules.switch_predictor import SwitchPredictor
from lightning_modules.window_model import WindowModel
from sociolect.codeswitch.data.protocols import NON_SWITCHES_PER_SWITCH
from sociolect.codeswitch.evaluation.metrics import best_threshold, switch_scores
from sociolect.codeswitch.evaluation.predictions import PhraseRecords, window_predictions
from sociolect.codeswitch.explain.explainers import WindowExplainer
from sociolect.prediction.faithful import FaithfulNetwork
from sociolect.prediction.lil import WindowNetwork
from sociolect.prediction.windows import WindowBatch
from sociolect.private_names import attached_trainer
from sociolect.statistics.chance import accuracy_p_value, ranking_p_value

log = logging.getLogger(__name__)

_PAPER_THRESHOLD = 0.5


class WindowPredictor(SwitchPredictor[WindowBatch, SwitchWindows], WindowModel[SwitchWindows]):
    """Predicts whether a code-switch follows a stretch of dialogue, and which phrases matter.

    The stretch, called a window, ends at the word boundary in question.

    Args:
        encoder: The Hugging Face encoder, as a name on the hub or a local folder.
        pretrained: Whether to start from the encoder's pretrained weights, or from random ones.
        layers: Keep only this many of the encoder's first layers, for speed. Null keeps all.
        freeze_embeddings: Don't train the encoder's token embeddings, which saves time and memory.
        lil_weight: The weight of LIL's loss beside the prediction's. LIL is the layer that
            estimates how much each phrase matters to a prediction.
        learning_rate: The learning rate of AdamW.
        weight_decay: The weight decay of AdamW.
        schedule: `constant` keeps the learning rate. `linear` warms it up briefly, and then lowers
            it to zero.
        tune_threshold: Use the threshold with the best validation F1, in place of the
            code-switching paper's 0.5. With `data.protocol: every`, which scores all word
            boundaries, the threshold is always tuned.
        threshold: Predict a switch at or above this probability. With null, the checkpoint's
            threshold is used.
        gradient_checkpointing: Save memory by recomputing each layer in the backward pass.
        faithful: Train LIL to predict the real effect of removing a phrase, in place of the
            code-switching paper's loss, and count positions from the word boundary. A step takes
            about 1.5 times as long.
        compile: Train with `torch.compile`, which takes a minute to start.
        lil_examples: In `validate` and `test`, check LIL's estimates on this many examples, by
            really removing each phrase. 0 skips the check.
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
        compile: bool = False,
        lil_examples: int = 200,
    ) -> None:
        super().__init__(threshold, gradient_checkpointing)
        self.compiles = compile
        self.lil_examples = lil_examples
        self.save_hyperparameters(
            ignore=["threshold", "gradient_checkpointing", "compile", "lil_examples"]
        )
        self._check_settings()
        self.tuned_thresholds: dict[str, float] = {}  # by protocol

    def build(self, encoder: PreTrainedModel) -> WindowNetwork | FaithfulNetwork:
        """Return the network: an encoder, a code-switch head, and a phrase-relevance head (LIL)."""
        if self.hparams.get("faithful"):
            return FaithfulNetwork(encoder)
        return WindowNetwork(encoder)

    def explainer(self, data: SwitchWindows) -> WindowExplainer:
        """Return an object that predicts and explains code-switches in any conversation.

        It uses the decision threshold for `data.protocol`, which says whether a sample of word
        boundaries is scored or all of them.
        """
        make_windows = partial(data.make_windows_and_encoder, self.tokenizer)
        threshold = self._threshold_for(data.protocol)
        return WindowExplainer(self.compute_logits, make_windows, threshold)

    @property
    def threshold(self) -> float:
        """Return the probability at or above which a switch is predicted."""
        return self._threshold_for(self._protocol)

    def evaluate(self, batch: WindowBatch) -> Results:
        """Return each example's code-switch probability, prediction and most influential phrases.

        They are under the key `PREDICTIONS`, beside the losses.
        """
        logits = self(batch)
        results = self._losses_and_removals(batch, logits)
        results[PREDICTIONS] = window_predictions(batch, logits, self.threshold)
        return results

    def phrase_record_builder(self) -> PhraseRecords:
        """Return a function that converts a prediction to its JSON record in `phrases.jsonl`.

        The record has the model's input and the phrases that most influenced the prediction.
        """
        return PhraseRecords(self.datamodule.conversations, self.datamodule.languages or ())

    def on_validation_epoch_end(self) -> None:
        """Log the validation scores and, during a fit, tune the decision threshold for the best F1.

        It is tuned only with `tune_threshold`, or when all word boundaries are scored.
        """
        if self.trainer.sanity_checking:
            return
        probability, label, is_mixed = self.gathered_tensors()
        # A fit under the sampled protocol validates on a set that is half switches. Each of its
        # non-switches stands for several in the sets that are scored later.
        is_balanced = self.fitting and self._protocol == "sampled"
        non_switch_weight = NON_SWITCHES_PER_SWITCH if is_balanced else 1
        weight = torch.where(label > 0, 1, non_switch_weight)
        tuned_threshold = best_threshold(probability.numpy(), label.numpy(), weight.numpy())
        if self.fitting and (self.hparams["tune_threshold"] or self._protocol == "every"):
            self.tuned_thresholds[self._protocol] = tuned_threshold

        threshold = _PAPER_THRESHOLD if is_balanced else self.threshold
        scores = switch_scores(probability, label, is_mixed, threshold)
        if is_balanced:
            p_value = accuracy_p_value(label, probability >= threshold)
            self.log_fit_score(scores["accuracy"], p_value)
        elif self.fitting:
            self.log_fit_score(scores["average_precision"], ranking_p_value(label, probability))
        self.log_scores({**scores, "best_threshold": tuned_threshold})
        self._log_lil_scores()

    def on_test_epoch_end(self) -> None:
        """Log the test scores, and warn if every word boundary is scored at an untuned threshold.

        The default of 0.5 suits only the switch-rich sample that the model was trained on.
        """
        has_chosen_threshold = (
            self.threshold_override is not None or "every" in self.tuned_thresholds
        )
        if self._protocol == "every" and not has_chosen_threshold:
            log.warning(
                "This model was trained on a sample, so 0.5 is a poor threshold for every "
                "boundary. Run validate with data.protocol=every, and pass its best threshold as "
                "--model.threshold."
            )
        probability, label, is_mixed = self.gathered_tensors()
        self.log_scores(switch_scores(probability, label, is_mixed, self.threshold))
        self._log_lil_scores()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Store the tuned thresholds with the weights that they were tuned for."""
        super().on_save_checkpoint(checkpoint)
        checkpoint["tuned_thresholds"] = self.tuned_thresholds

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Restore the network and its tuned thresholds."""
        super().on_load_checkpoint(checkpoint)
        self.tuned_thresholds = checkpoint["tuned_thresholds"]

    def start_from(self, data: SwitchWindows, checkpoint: dict[str, Any]) -> None:
        """Load another model's weights for a new fit, without its tuned thresholds."""
        super().start_from(data, checkpoint | {"tuned_thresholds": {}})

    @property
    def _protocol(self) -> str:
        """Return which word boundaries are scored: a sample (`sampled`) or all of them (`every`).

        Without a trainer, it is `sampled`.
        """
        return self.datamodule.protocol if attached_trainer(self) else "sampled"

    def _threshold_for(self, protocol: str) -> float:
        """Return the decision threshold: the user's, else the one tuned for `protocol`, else 0.5.

        `protocol` says which word boundaries are being scored: `sampled` for a sample that is rich
        in switches, or `every` for all of them.
        """
        if self.threshold_override is not None:
            return self.threshold_override
        return self.tuned_thresholds.get(protocol, _PAPER_THRESHOLD)
