"""The base class of the models that are built around a Hugging Face encoder."""

from copy import deepcopy
from pathlib import Path
from typing import Any, ClassVar

from torch import nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from datamodules import WindowBatch
from lightning_modules.sharded import Batch, Data, ShardedModule
from sociolect.errors import SociolectError
from sociolect.prediction.encoders import (
    identity_pooler_weights,
    load_encoder,
    restore_encoder,
    restore_tokenizer,
    serialise_encoder,
)
from sociolect.runs.checkpoints import LibraryWeights

# A classification pipeline would put a random head on an exported encoder, and predict this label.
_UNTRAINED_LABEL = "UNTRAINED: open this model with sociolect.open_run"


class EncoderModule(ShardedModule[Batch, Data]):
    """Builds a network around the encoder that the settings name, or that a checkpoint holds.

    A checkpoint holds the whole encoder, with its config and tokenizer.
    """

    architecture: ClassVar[tuple[str, ...]] = (
        "encoder",
        "pretrained",
        "layers",
        "faithful",
        "joint",
    )
    drop_attention = True  # whether the encoder keeps its dropout on attention weights

    def __init__(self, gradient_checkpointing: bool = False) -> None:
        super().__init__()
        self.gradient_checkpointing = gradient_checkpointing

    def build(self, encoder: PreTrainedModel) -> nn.Module:
        """Return the network around a Hugging Face encoder. A subclass must define this."""
        raise NotImplementedError(f"{type(self).__name__} needs a build method.")

    def describe_input(self, batch: Batch) -> str:
        """Return the batch's first input as text, or "" if the batch isn't a `WindowBatch`."""
        if not isinstance(batch, WindowBatch):
            return ""
        unpadded_tokens = batch.tokens[0][batch.mask[0]]
        return str(self.tokenizer.decode(unpadded_tokens.tolist()))

    def prepare(self, data: Data, checkpoint: dict[str, Any] | None) -> None:
        """Load the encoder, from the checkpoint if there is one, and build the network."""
        super().prepare(data, checkpoint)
        self.configure_model()

    def configure_model(self) -> None:
        """Load the encoder that the settings name and build the network, unless one exists."""
        if hasattr(self, "network"):
            return
        if "encoder" not in self.hparams:
            raise SociolectError(
                f"{type(self).__name__} needs an encoder argument, and to call "
                "self.save_hyperparameters() in its __init__."
            )
        encoder, tokenizer = load_encoder(
            self.hparams["encoder"],
            pretrained=self.hparams.get("pretrained", True),
            layers=self.hparams.get("layers"),
            drop_attention=self.drop_attention,
        )
        self._set_encoder(encoder, tokenizer)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Store the encoder's config and its tokenizer with the weights."""
        super().on_save_checkpoint(checkpoint)
        if self.tokenizer is not None:  # the trees read no text
            checkpoint["encoder"] = serialise_encoder(self.network.encoder, self.tokenizer)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Build the network from the checkpoint's encoder, so that nothing is downloaded."""
        if not hasattr(self, "network"):
            encoder, tokenizer = restore_encoder(checkpoint["encoder"])
            self._set_encoder(encoder, tokenizer)

    def write_library_files(self, folder: Path) -> LibraryWeights:
        """Write the encoder's config and tokenizer, so that `AutoModel` can open the export."""
        if self.tokenizer is None:
            return LibraryWeights()
        encoder = self.network.encoder
        config = deepcopy(encoder.config)
        config.architectures = [type(encoder).__name__]
        config.id2label = {0: _UNTRAINED_LABEL}
        config.label2id = {_UNTRAINED_LABEL: 0}
        config.save_pretrained(folder)
        # Save a rebuilt tokenizer, since the loaded one may name a local folder.
        description = serialise_encoder(encoder, self.tokenizer)
        restore_tokenizer(description).save_pretrained(folder)
        return LibraryWeights("network.encoder.", identity_pooler_weights(encoder))

    def library_usage_markdown(self, data: Data) -> str:
        """Return the model card's note that transformers can open only the encoder."""
        if self.tokenizer is None:
            return ""
        return (
            "`AutoModel.from_pretrained` and `AutoTokenizer.from_pretrained` open its encoder "
            "alone. Use `last_hidden_state`: the pooler wasn't trained, and only applies tanh to "
            "the first state. A classification pipeline can't use this model's head."
        )

    def _set_encoder(self, encoder: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
        """Apply any embedding freezing and gradient checkpointing, and build `network`."""
        encoder.get_input_embeddings().requires_grad_(not self.hparams.get("freeze_embeddings"))
        if self.gradient_checkpointing:
            if not encoder.supports_gradient_checkpointing:
                raise SociolectError(
                    f"model.gradient_checkpointing: a {encoder.config.model_type} encoder doesn't "
                    "support it. Set it to false."
                )
            encoder.gradient_checkpointing_enable({"use_reentrant": False})
        # Each subclass has its own type of network, and the trees have no tokenizer.
        self.tokenizer: Any = tokenizer
        self.network: Any = self.build(encoder)
