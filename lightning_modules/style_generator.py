"""The listener-identity paper's generator."""

from typing import Any

from lightning.pytorch.utilities.types import OptimizerLRScheduler

from datamodules import StylePairs
from lightning_modules.reply_generator import ReplyGenerator
from lightning_modules.sharded import adamw
from sociolect.errors import SociolectError, check_at_least, check_share
from sociolect.generation.routed.network import GPTConfig, RoutedGPT
from sociolect.generation.routed.pretrained import load_gpt, load_vocabulary
from sociolect.generation.routed.responder import Responder
from sociolect.generation.routed.vocabulary import Vocabulary
from sociolect.generation.sampling import Decoding
from sociolect.style.schemes import Style

_DEFAULT_DECODING = Decoding()


class StyleGenerator(ReplyGenerator):
    """An attention-routed GPT that learns to answer a post in a given style.

    Args:
        pretrained: An OpenAI-GPT or a GPT-2, by name or folder. Null starts from scratch.
        layers: From scratch, the number of blocks.
        width: From scratch, the size of a token's state.
        heads: From scratch, the number of attention heads.
        vocabulary: From scratch, how many tokens to learn from the training text.
        post_tokens: A longer post keeps only its end.
        reply_tokens: A longer reply keeps only its start.
        dropout: Inside the network.
        style_dropout: The share of examples trained without their style. A strength other than 1
            needs some.
        freeze_embeddings: Leave the token embeddings as they are, for speed and memory.
        learning_rate: AdamW's peak rate.
        style_learning_rate: AdamW's peak rate for the style embeddings, which start at zero.
        weight_decay: AdamW's decay.
        decoding: How replies are generated. It can be changed after training.
        gradient_checkpointing: Save memory by running each layer again for its gradients.
        compile: Train with `torch.compile`, which takes a minute to start.
    """

    responder: Responder
    architecture = (
        *("pretrained", "layers", "width", "heads", "vocabulary"),
        *("post_tokens", "reply_tokens", "style_dropout"),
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
        # A checkpoint's hyperparameters win over the command line, so these aren't any.
        self.save_hyperparameters(ignore=["decoding", "gradient_checkpointing", "compile"])
        settings = self.hparams
        for name in ("layers", "width", "heads", "vocabulary", "post_tokens", "reply_tokens"):
            check_at_least(f"model.{name}", settings[name], 1)
        for name in ("learning_rate", "style_learning_rate", "weight_decay"):
            check_at_least(f"model.{name}", settings[name], 0)
        for name in ("dropout", "style_dropout"):
            check_share(f"model.{name}", settings[name])
        if width % heads:
            raise SociolectError(f"model.width is {width}, and must divide by {heads} heads.")
        self.gradient_checkpointing = gradient_checkpointing

    def build(self, data: StylePairs) -> None:
        """Start a network for the styles of a `StylePairs` that has been set up."""
        settings, styles = self.hparams, len(data.styles)
        lengths = settings["post_tokens"], settings["reply_tokens"]
        if name := settings["pretrained"]:
            network = load_gpt(name, styles, settings["dropout"])
            vocabulary = load_vocabulary(name, network.shape.tokens)
        else:
            vocabulary = Vocabulary.learn(data.training_text(), settings["vocabulary"])
            sizes = (settings[size] for size in ("width", "layers", "heads"))
            shape = GPTConfig(vocabulary.size, max(lengths) + 2, *sizes)
            network = RoutedGPT(shape, styles, settings["dropout"])
        self._adopt(
            Responder(network, vocabulary, *lengths, settings["style_dropout"]), data.styles
        )

    def restore(self, described: dict[str, Any], styles: list[Style]) -> None:
        """Take a checkpoint's network and vocabulary, so that neither is fetched or learnt."""
        self._adopt(Responder.restore(described), styles)

    def start_from(self, data: StylePairs, checkpoint: dict[str, Any]) -> None:
        """Take the network and its vocabulary, with this model's own dropout."""
        described = checkpoint["responder"] | {"dropout": self.hparams["dropout"]}
        super().start_from(data, checkpoint | {"responder": described})

    def _adopt(self, responder: Responder, styles: list[Style]) -> None:
        responder.network.tokens.requires_grad_(not self.hparams["freeze_embeddings"])
        responder.network.gradient_checkpointing = self.gradient_checkpointing
        self.adopt(responder, styles)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        """AdamW, with a rate of their own for the styles."""
        styles, settings = self.responder.network.styles.weight, self.hparams
        rest = [p for p in self.parameters() if p.requires_grad and p is not styles]
        groups = [{"params": rest}, {"params": [styles], "lr": settings["style_learning_rate"]}]
        return adamw(self.trainer, groups, settings["learning_rate"], settings["weight_decay"])
