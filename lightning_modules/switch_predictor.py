"""The base class of the switch models: their scores, and an encoder that a checkpoint holds."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from typing_extensions import TypeVar

from datamodules import SwitchData
from lightning_modules.sharded import PREDICTIONS, Batch, ShardedModule
from sociolect.codeswitch.encoders import describe_encoder, load_encoder, restore_encoder
from sociolect.codeswitch.evaluation.metrics import switch_scores
from sociolect.codeswitch.explain.explainers import Explainer
from sociolect.errors import SociolectError
from sociolect.runs.tasks import SWITCH

Data = TypeVar("Data", bound=SwitchData, default=SwitchData)


class SwitchPredictor(ShardedModule[Batch, Data]):
    """Builds a network around the encoder that the settings name, or that a checkpoint holds.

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
    architecture: ClassVar[tuple[str, ...]] = (
        "encoder",
        "pretrained",
        "layers",
        "faithful",
        "joint",
    )
    drop_attention = True

    def __init__(
        self, threshold: float | None = None, gradient_checkpointing: bool = False
    ) -> None:
        super().__init__()
        if threshold is not None and not 0 <= threshold <= 1:
            raise SociolectError(f"model.threshold is {threshold}, and must be from 0 to 1.")
        self.given_threshold = threshold
        self.gradient_checkpointing = gradient_checkpointing

    def build(self, encoder: PreTrainedModel) -> nn.Module:
        """Make the network around a Hugging Face encoder."""
        raise NotImplementedError(f"{type(self).__name__} needs a build method.")

    def explainer(self, data: Data) -> Explainer:
        """Make the object that scores and explains any conversation, outside a trainer."""
        raise SociolectError(f"a {type(self).__name__} can't explain its predictions.")

    def prepare(self, data: Data, checkpoint: dict[str, Any] | None) -> None:
        """Load the encoder, from the checkpoint if there is one."""
        super().prepare(data, checkpoint)
        self.configure_model()

    def configure_model(self) -> None:
        """Load the encoder by name, unless that is done."""
        if hasattr(self, "network"):
            return
        if "encoder" not in (settings := self.hparams):
            raise SociolectError(
                f"{type(self).__name__} needs an encoder argument, and to call "
                "self.save_hyperparameters() in its __init__."
            )
        options = {"pretrained": settings.get("pretrained", True), "layers": settings.get("layers")}
        self._adopt(
            *load_encoder(settings["encoder"], drop_attention=self.drop_attention, **options)
        )

    def on_validation_epoch_end(self) -> None:
        """Log the scores of the predictions. Average precision picks the best checkpoint."""
        if self.trainer.sanity_checking:
            return
        probability, label, mixed = self.gathered_tensors()
        predicted = torch.tensor([one.predicted for one in self.gathered(PREDICTIONS)])
        scores = switch_scores(probability, label, mixed, predicted)
        self.log_scores(scores | ({"score": scores["average_precision"]} if self.fitting else {}))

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

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Keep the encoder's config and its tokenizer with the weights."""
        super().on_save_checkpoint(checkpoint)
        if self.tokenizer is not None:  # the trees read no text
            checkpoint["encoder"] = describe_encoder(self.network.encoder, self.tokenizer)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Take the checkpoint's encoder and tokenizer, so that nothing is downloaded."""
        if not hasattr(self, "network"):
            self._adopt(*restore_encoder(checkpoint["encoder"]))

    def _adopt(self, encoder: Any, tokenizer: Any) -> None:
        encoder.get_input_embeddings().requires_grad_(not self.hparams.get("freeze_embeddings"))
        if self.gradient_checkpointing:
            if not encoder.supports_gradient_checkpointing:
                kind = encoder.config.model_type
                raise SociolectError(f"model.gradient_checkpointing: a {kind} encoder has none.")
            encoder.gradient_checkpointing_enable({"use_reentrant": False})
        self.tokenizer: Any = tokenizer
        self.network: Any = self.build(encoder)
