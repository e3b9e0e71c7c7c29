"""The base class of the switch models: it scores their predictions."""

from typing import ClassVar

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


class SwitchPredictor(EncoderModule[Batch, Data]):
    """Scores the switches that a network around a Hugging Face encoder predicts.

    A subclass saves the hyperparameter `encoder`, and any of `pretrained`, `layers` and
    `freeze_embeddings`. It gives `build` and `loss`, and its `evaluate` gives `PREDICTIONS`.

    Args:
        threshold: Predict a switch from this probability up, whatever the checkpoint holds.
        gradient_checkpointing: Save memory by running each layer again for its gradients.

    Attributes:
        network: What `build` made. It keeps the encoder as its `encoder`.
        tokenizer: The encoder's tokenizer, which the data uses too.
    """

    data_class: ClassVar[type[SwitchData]] = SwitchData
    task = SWITCH

    def __init__(
        self, threshold: float | None = None, gradient_checkpointing: bool = False
    ) -> None:
        super().__init__(gradient_checkpointing)
        if threshold is not None and not 0 <= threshold <= 1:
            raise SociolectError(f"model.threshold is {threshold}, and must be from 0 to 1.")
        self.given_threshold = threshold

    def explainer(self, data: Data) -> Explainer:
        """Make the object that scores and explains any conversation, outside a trainer."""
        raise SociolectError(f"a {type(self).__name__} can't explain its predictions.")

    def explain(
        self, data: Data, spoken: Conversation, written: Conversation, at: str | None
    ) -> SwitchExplanation:
        """Explain one prediction in a conversation, given without and with its punctuation."""
        conversations = data.for_prompts({spoken.id: spoken})
        data.check_new_talk(conversations)
        return explain(self.explainer(data), conversations[spoken.id], data.languages or (), at)

    def on_validation_epoch_end(self) -> None:
        """Log the scores of the predictions. Average precision picks the best checkpoint."""
        if self.trainer.sanity_checking:
            return
        probability, label, mixed = self.gathered_tensors()
        predicted = torch.tensor([one.predicted for one in self.gathered(PREDICTIONS)])
        scores = switch_scores(probability, label, mixed, predicted)
        self.log_scores(scores)
        if self.fitting:
            self.log_fit_score(scores["average_precision"], ranking_p_value(label, probability))

    on_test_epoch_end = on_validation_epoch_end

    def gathered_tensors(self) -> tuple[Tensor, Tensor, Tensor]:
        """The split's probabilities, its labels, and which prefixes mix languages."""
        predictions = self.gathered(PREDICTIONS)
        boundaries = [prediction.boundary for prediction in predictions]
        return (
            torch.tensor([prediction.probability for prediction in predictions]),
            torch.tensor([int(bool(boundary.switch)) for boundary in boundaries]),
            torch.tensor([boundary.mixed for boundary in boundaries]),
        )
