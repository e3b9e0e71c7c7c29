"""The listener-identity paper's generator, a GPT with attention routing."""

from typing import Any

from lightning.pytorch.utilities.types import OptimizerLRScheduler

from datamodules import StylePairs
from lightning_modules.reply_generator import ReplyGenerator
from lightning_modules.sharded import ParameterGroup, configure_adamw, trainable_parameters
from sociolect.errors import SociolectError, check_at_least, check_dropout_rate
from sociolect.generation.routed.network import GPTConfig, RoutedGPT
from sociolect.generation.routed.pretrained import load_gpt, load_vocabulary
from sociolect.generation.routed.responder import RoutedResponder
from sociolect.generation.routed.vocabulary import Vocabulary
from sociolect.generation.sampling import Decoding
from sociolect.style.schemes import Style

_DEFAULT_DECODING = Decoding()
_SPECIAL_POSITIONS = 2  # for the special tokens around a post


class StyleGenerator(ReplyGenerator):
    """Trains a GPT to reply to a post in a given style, as both the encoder and the decoder.

    This is the attention routing architecture of the paper on listener identity.

    Args:
        pretrained: An OpenAI-GPT or a GPT-2 to start from, as a name on the hub or a local folder.
            With null, a network is trained from scratch.
        layers: The number of transformer blocks, when training from scratch.
        width: The size of a token's hidden state, when training from scratch.
        heads: The number of attention heads in a block, when training from scratch. `width` must
            be a multiple of it.
        vocabulary: How many tokens to learn from the training text, when training from scratch.
        post_tokens: The most tokens of a post. The last ones are kept.
        reply_tokens: The most tokens of a training reply. The first ones are kept.
        dropout: The dropout rate inside the network.
        style_dropout: The fraction of examples that are trained on without a style. Generating at
            a strength other than 1 needs this to be above 0.
        freeze_embeddings: Don't train the token embeddings, which saves time and memory.
        learning_rate: The peak learning rate of AdamW.
        style_learning_rate: The peak learning rate for the style embeddings, which start at zero.
        weight_decay: The weight decay of AdamW.
        decoding: The settings for generating replies. They can be changed after training.
        gradient_checkpointing: Save memory by recomputing each layer in the backward pass.
        compile: Train with `torch.compile`, which takes a minute to start.
    """

    responder: RoutedResponder
    architecture = (
        "pretrained",
        "layers",
        "width",
        "heads",
        "vocabulary",
        "post_tokens",
        "reply_tokens",
        "style_dropout",
    )

    def __init__(
        self,
        pretrained: str | None = None,
        layers: int = 2,
        width: int = 192,
        heads: int = 4,
        vocabulary: int = 4000,
        post_tokens: int = 64,
        reply_tokens: int = 64,
        dropout: float = 0.1,
        style_dropout: float = 0.15,
        freeze_embeddings: bool = False,
        learning_rate: float = 2e-3,
        style_learning_rate: float = 2e-3,
        weight_decay: float = 0.01,
        decoding: Decoding = _DEFAULT_DECODING,
        gradient_checkpointing: bool = False,
        compile: bool = False,
    ) -> None:
        super().__init__(decoding)
        self.compiles = compile
        # A checkpoint's hyperparameters override the command line, so these are kept out of them.
        self.save_hyperparameters(ignore=["decoding", "gradient_checkpointing", "compile"])
        for name in ("layers", "width", "heads", "vocabulary", "post_tokens", "reply_tokens"):
            check_at_least(f"model.{name}", self.hparams[name], 1)
        for name in ("learning_rate", "style_learning_rate", "weight_decay"):
            check_at_least(f"model.{name}", self.hparams[name], 0)
        for name in ("dropout", "style_dropout"):
            check_dropout_rate(f"model.{name}", self.hparams[name])
        if width % heads:
            raise SociolectError(f"model.width is {width}, and must divide by {heads} heads.")
        self.gradient_checkpointing = gradient_checkpointing

    def build(self, data: StylePairs) -> None:
        """Build a GPT that is conditioned on the reply's style, one of `data.styles`.

        It is loaded from `pretrained`, or else is new, with a vocabulary learnt from the data.
        """
        pretrained = self.hparams["pretrained"]
        post_tokens = self.hparams["post_tokens"]
        reply_tokens = self.hparams["reply_tokens"]
        if pretrained:
            network = load_gpt(pretrained, len(data.styles), self.hparams["dropout"])
            vocabulary = load_vocabulary(pretrained, network.shape.tokens)
        else:
            vocabulary = Vocabulary.learn(data.vocabulary_texts(), self.hparams["vocabulary"])
            config = GPTConfig(
                tokens=vocabulary.size,
                positions=max(post_tokens, reply_tokens) + _SPECIAL_POSITIONS,
                width=self.hparams["width"],
                layers=self.hparams["layers"],
                heads=self.hparams["heads"],
            )
            network = RoutedGPT(config, len(data.styles), self.hparams["dropout"])
        style_dropout = self.hparams["style_dropout"]
        responder = RoutedResponder(network, vocabulary, post_tokens, reply_tokens, style_dropout)
        self._configure_responder(responder, data.styles)

    def restore(self, description: dict[str, Any], styles: list[Style]) -> None:
        """Rebuild a checkpoint's network and vocabulary, without downloading or learning either."""
        self._configure_responder(RoutedResponder.restore(description), styles)

    def start_from(self, data: StylePairs, checkpoint: dict[str, Any]) -> None:
        """Load another generator's network and vocabulary, but use this model's dropout rate."""
        description = checkpoint["responder"] | {"dropout": self.hparams["dropout"]}
        super().start_from(data, checkpoint | {"responder": description})

    def _configure_responder(self, responder: RoutedResponder, styles: list[Style]) -> None:
        """Set the reply model, with any embedding freezing and gradient checkpointing applied."""
        responder.network.tokens.requires_grad_(not self.hparams["freeze_embeddings"])
        responder.network.gradient_checkpointing = self.gradient_checkpointing
        self.set_responder(responder, styles)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        """Return AdamW, with a separate learning rate for the style embeddings."""
        style_embeddings = self.responder.network.styles.weight
        other_parameters = [
            parameter
            for parameter in trainable_parameters(self)
            if parameter is not style_embeddings
        ]
        groups: list[ParameterGroup] = [
            {"params": other_parameters},
            {"params": [style_embeddings], "lr": self.hparams["style_learning_rate"]},
        ]
        return configure_adamw(
            self.trainer,
            groups,
            learning_rate=self.hparams["learning_rate"],
            weight_decay=self.hparams["weight_decay"],
        )
