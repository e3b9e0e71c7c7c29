"""The base class of the switch models, which scores and explains their predictions."""

from typing import ClassVar, NamedTuple

import torch
from torch import Tensor
from typing_extensions import TypeVar

from datamodules import SwitchData
from lightning_modules.encoder_module import EncoderModule
from lightning_modules.sharded import PREDICTIONS, Batch
from sociolect.codeswitch.evaluation.metrics import switch_scores
from sociolect.codeswitch.explain.explainers import Explainer
from sociolect.codeswitch.explain.explanation import SwitchExplanation, explain
from sociolect.corpora import Conversation
from sociolect.errors import SociolectError
from sociolect.runs.tasks import SWITCH
from sociolect.statistics.chance import ranking_p_value

Data = TypeVar("Data", bound=SwitchData, default=SwitchData)


class PredictionTensors(NamedTuple):
    """Holds a code-switch model's predictions as tensors, with an entry for each word boundary.

    Attributes:
        probability: The predicted probability of a switch.
        label: 1 where a switch follows, and otherwise 0.
        is_mixed: Whether the utterance has already mixed languages before the boundary.
    """

    probability: Tensor
    label: Tensor
    is_mixed: Tensor


class SwitchPredictor(EncoderModule[Batch, Data]):
    """The base class of code-switch predictors, which scores and explains their predictions.

    The network is built around a Hugging Face encoder.

    A subclass saves the hyperparameter `encoder`, and any of `pretrained`, `layers` and
    `freeze_embeddings`. It defines `build` and `loss`, and an `evaluate` that gives `PREDICTIONS`.

    Args:
        threshold: Predict a switch at or above this probability. With null, the checkpoint's
            threshold is used.
        gradient_checkpointing: Save memory by recomputing each layer in the backward pass.

    Attributes:
        network: The module that `build` returned. It must keep the encoder as its `encoder`.
        tokenizer: The encoder's tokenizer, which the DataModule uses too.
    """

    data_class: ClassVar[type[SwitchData]] = SwitchData
    task = SWITCH

    def __init__(
        self, threshold: float | None = None, gradient_checkpointing: bool = False
    ) -> None:
        super().__init__(gradient_checkpointing)
        if threshold is not None and not 0 <= threshold <= 1:
            raise SociolectError(f"model.threshold is {threshold}, and must be from 0 to 1.")
        self.threshold_override = threshold

    def explainer(self, data: Data) -> Explainer:
        """Return an object that predicts and explains code-switches in any conversation.

        It needs no trainer. The base class raises, so a subclass that can explain must override
        this.
        """
        raise SociolectError(f"a {type(self).__name__} can't explain its predictions.")

    def explain(
        self, data: Data, spoken: Conversation, written: Conversation, at: str | None
    ) -> SwitchExplanation:
        """Explain the code-switch prediction at one word boundary of a conversation.

        Args:
            data: The DataModule with the model's settings and training state.
            spoken: The conversation without its punctuation.
            written: The same conversation with its punctuation.
            at: The word boundary, as `--at` takes it, such as "12:3" for the third word of
                utterance 12. With None, the likeliest switch.
        """
        conversations = data.with_allowed_attributes({spoken.id: spoken})
        data.check_new_corpus(conversations)
        conversation = conversations[spoken.id]
        return explain(self.explainer(data), conversation, data.languages or (), at)

    def on_validation_epoch_end(self) -> None:
        """Log the scores of the predictions. Average precision picks the best checkpoint."""
        if self.trainer.sanity_checking:
            return
        probability, label, is_mixed = self.gathered_tensors()
        predictions = self.gathered(PREDICTIONS)
        predicted = torch.tensor([prediction.predicted for prediction in predictions])
        scores = switch_scores(probability, label, is_mixed, predicted)
        self.log_scores(scores)
        if self.fitting:
            self.log_fit_score(scores["average_precision"], ranking_p_value(label, probability))

    on_test_epoch_end = on_validation_epoch_end

    def gathered_tensors(self) -> PredictionTensors:
        """Return an evaluation's probabilities and labels, from all processes, as tensors."""
        predictions = self.gathered(PREDICTIONS)
        boundaries = [prediction.boundary for prediction in predictions]
        return PredictionTensors(
            probability=torch.tensor([prediction.probability for prediction in predictions]),
            label=torch.tensor([1 if boundary.switch else 0 for boundary in boundaries]),
            is_mixed=torch.tensor([boundary.mixed for boundary in boundaries]),
        )
