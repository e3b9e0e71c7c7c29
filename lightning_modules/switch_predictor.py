"""What both switch models share: an encoder that their checkpoints hold whole."""

from typing import Any

from torch import nn

from lightning_modules.sharded import Batch, ShardedModule
from sociolect.codeswitch.encoders import describe_encoder, load_encoder, restore_encoder
from sociolect.errors import SociolectError


class SwitchPredictor(ShardedModule[Batch]):
    """Builds a network around the encoder that the settings name, or that a checkpoint holds.

    A checkpoint's hyperparameters win over the command line, so these two are not among them.
    """

    drop_attention = True

    def __init__(self, threshold: float | None, gradient_checkpointing: bool) -> None:
        super().__init__()
        if threshold is not None and not 0 <= threshold <= 1:
            raise SociolectError(f"model.threshold is {threshold}, and must be from 0 to 1.")
        self.given_threshold = threshold
        self.gradient_checkpointing = gradient_checkpointing

    def build(self, encoder: Any) -> nn.Module:
        """The network."""
        raise NotImplementedError

    def prepare(self, data: Any, checkpoint: dict[str, Any] | None) -> None:
        """Load the encoder."""
        if checkpoint:
            self.on_load_checkpoint(checkpoint)
        self.configure_model()

    def configure_model(self) -> None:
        """Load the encoder by name, unless that is done."""
        if not hasattr(self, "network"):
            name, pretrained, layers = (
                self.hparams[n] for n in ("encoder", "pretrained", "layers")
            )
            options = {"pretrained": pretrained, "drop_attention": self.drop_attention}
            self._adopt(*load_encoder(name, layers=layers, **options))

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Keep the encoder's config and its tokenizer with the weights."""
        checkpoint["encoder"] = describe_encoder(self.network.encoder, self.tokenizer)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Take the checkpoint's, so that nothing is downloaded."""
        if not hasattr(self, "network"):
            self._adopt(*restore_encoder(checkpoint["encoder"]))

    def _adopt(self, encoder: Any, tokenizer: Any) -> None:
        encoder.get_input_embeddings().requires_grad_(not self.hparams["freeze_embeddings"])
        if self.gradient_checkpointing:
            if not encoder.supports_gradient_checkpointing:
                kind = encoder.config.model_type
                raise SociolectError(f"model.gradient_checkpointing: a {kind} encoder has none.")
            encoder.gradient_checkpointing_enable({"use_reentrant": False})
        self.tokenizer = tokenizer
        self.network: Any = self.build(encoder)
