"""The base class of the models around an encoder, which their checkpoints hold whole."""

from copy import deepcopy
from pathlib import Path
from typing import Any, ClassVar

from torch import nn
from transformers import PreTrainedModel

from datamodules import WindowBatch
from lightning_modules.sharded import Batch, Data, ShardedModule
from sociolect.errors import SociolectError
from sociolect.prediction.encoders import (
    describe_encoder,
    identity_pooler,
    load_encoder,
    restore_encoder,
    restore_tokenizer,
)
from sociolect.runs.checkpoints import LibraryWeights


class EncoderModule(ShardedModule[Batch, Data]):
    """Builds a network around the encoder that the settings name, or that a checkpoint holds."""

    architecture: ClassVar[tuple[str, ...]] = (
        "encoder",
        "pretrained",
        "layers",
        "faithful",
        "joint",
    )
    drop_attention = True

    def __init__(self, gradient_checkpointing: bool = False) -> None:
        super().__init__()
        self.gradient_checkpointing = gradient_checkpointing

    def build(self, encoder: PreTrainedModel) -> nn.Module:
        """Make the network around a Hugging Face encoder."""
        raise NotImplementedError(f"{type(self).__name__} needs a build method.")

    def describe_input(self, batch: Batch) -> str:
        """The first window's tokens as text, with its prompt, for a model that reads windows."""
        if not isinstance(batch, WindowBatch):
            return ""
        return str(self.tokenizer.decode(batch.tokens[0][batch.mask[0]].tolist()))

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

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Keep the encoder's config and its tokenizer with the weights."""
        super().on_save_checkpoint(checkpoint)
        if self.tokenizer is not None:  # the trees read no text
            checkpoint["encoder"] = describe_encoder(self.network.encoder, self.tokenizer)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Take the checkpoint's encoder and tokenizer, so that nothing is downloaded."""
        if not hasattr(self, "network"):
            self._adopt(*restore_encoder(checkpoint["encoder"]))

    def export_beside(self, folder: Path) -> LibraryWeights:
        """Write the encoder's config and tokenizer, so that `AutoModel` opens the export."""
        if self.tokenizer is None:
            return LibraryWeights()
        encoder = self.network.encoder
        config = deepcopy(encoder.config)
        config.architectures = [type(encoder).__name__]
        # A classification pipeline would add a random head. This is the label that it then gives.
        config.id2label = {0: "UNTRAINED: open this model with sociolect.open_run"}
        config.label2id = {config.id2label[0]: 0}
        config.save_pretrained(folder)
        described = describe_encoder(encoder, self.tokenizer)
        restore_tokenizer(described).save_pretrained(folder)  # ours may name a local folder
        return LibraryWeights("network.encoder.", identity_pooler(encoder))

    def use_without_sociolect(self, data: Data) -> str:
        """Say that transformers opens only the encoder."""
        if self.tokenizer is None:
            return ""
        return (
            "`AutoModel.from_pretrained` and `AutoTokenizer.from_pretrained` open its encoder "
            "alone. Use `last_hidden_state`: the pooler wasn't trained, and only applies tanh to "
            "the first state. A classification pipeline can't use this model's head."
        )

    def _adopt(self, encoder: Any, tokenizer: Any) -> None:
        encoder.get_input_embeddings().requires_grad_(not self.hparams.get("freeze_embeddings"))
        if self.gradient_checkpointing:
            if not encoder.supports_gradient_checkpointing:
                kind = encoder.config.model_type
                raise SociolectError(f"model.gradient_checkpointing: a {kind} encoder has none.")
            encoder.gradient_checkpointing_enable({"use_reentrant": False})
        self.tokenizer: Any = tokenizer
        self.network: Any = self.build(encoder)
