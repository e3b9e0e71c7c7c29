"""The listener-identity paper's generator."""

import logging
from typing import Any

import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor

from datamodules import StylePairs
from lightning_modules.optimizers import adamw
from lightning_modules.results import ANSWERS, ResultName, Results
from lightning_modules.sharded import ShardedModule
from sociolect.errors import SociolectError, check_at_least, check_share
from sociolect.generation.examples import Example
from sociolect.generation.replying import Replier
from sociolect.generation.routed.blocks import GPTConfig
from sociolect.generation.routed.network import RoutedGPT
from sociolect.generation.routed.pretrained import load_gpt, load_vocabulary
from sociolect.generation.routed.responder import Responder
from sociolect.generation.routed.vocabulary import Vocabulary
from sociolect.generation.sampling import Decoding
from sociolect.runs.tasks import GENERATOR
from sociolect.style.schemes import Style

log = logging.getLogger(__name__)

_DEFAULT_DECODING = Decoding()
# A batch's summed loss and its tokens, for its replies after their own posts and after others.
_RIGHT, _WRONG = (ResultName[tuple[float, int]](name) for name in ("right", "wrong"))


class StyleGenerator(ShardedModule[list[Example], StylePairs]):
    """Learns to answer a post in a given style. The styles come from the data.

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
    """

    data_class = StylePairs
    task = GENERATOR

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
    ) -> None:
        super().__init__()
        # A checkpoint's hyperparameters win over the command line, so these two aren't any.
        self.save_hyperparameters(ignore=["decoding", "gradient_checkpointing"])
        settings = self.hparams
        for name in ("layers", "width", "heads", "vocabulary", "post_tokens", "reply_tokens"):
            check_at_least(f"model.{name}", settings[name], 1)
        for name in ("learning_rate", "style_learning_rate", "weight_decay"):
            check_at_least(f"model.{name}", settings[name], 0)
        for name in ("dropout", "style_dropout"):
            check_share(f"model.{name}", settings[name])
        if width % heads:
            raise SociolectError(f"model.width is {width}, and must divide by {heads} heads.")
        self.decoding = decoding
        self.styles: list[Style] = []
        self.gradient_checkpointing = gradient_checkpointing

    def prepare(self, data: StylePairs, checkpoint: dict[str, Any] | None) -> None:
        """Load the network, or learn a vocabulary."""
        if checkpoint:
            self.on_load_checkpoint(checkpoint)
        else:
            self.build(data)

    def setup(self, stage: str) -> None:
        """Build for the trainer's data, unless that is done or a checkpoint will do it."""
        super().setup(stage)
        if not self.styles and stage != "predict":
            self.build(self.datamodule)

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

    def _adopt(self, responder: Responder, styles: list[Style]) -> None:
        responder.network.tokens.requires_grad_(not self.hparams["freeze_embeddings"])
        responder.network.gradient_checkpointing = self.gradient_checkpointing
        responder.check(self.decoding)
        self.responder = responder
        self.styles = styles

    def replier(self) -> Replier:
        """What answers posts with this model, outside a trainer."""
        return Replier(self.responder, self.styles, self.decoding)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        """AdamW, with a rate of their own for the styles."""
        styles, settings = self.responder.network.styles.weight, self.hparams
        rest = [p for p in self.parameters() if p.requires_grad and p is not styles]
        groups = [{"params": rest}, {"params": [styles], "lr": settings["style_learning_rate"]}]
        return adamw(self.trainer, groups, settings["learning_rate"], settings["weight_decay"])

    def loss(self, batch: list[Example]) -> Tensor:
        """The mean loss of a reply. A mean over tokens would favour batches of short replies."""
        return self._losses([example.post for example in batch], batch).sum() / len(batch)

    def evaluate(self, batch: list[Example]) -> Results:
        """Generate `ANSWERS`, and score the people's replies after the right and wrong posts."""
        results: Results = {ANSWERS: self.responder.answer(batch, self.decoding)}
        if not self.trainer.predicting:
            posts = {_RIGHT: [e.post for e in batch], _WRONG: [e.other_post for e in batch]}
            for name, texts in posts.items():
                losses = self._losses(texts, batch)
                # Plain numbers: a tensor that is kept stops the logits' memory from being reused.
                results[name] = [(float(losses.sum()), len(losses))]
        return results

    def on_validation_epoch_end(self) -> None:
        """Log the perplexities. The lowest picks the best checkpoint."""
        totals = (torch.tensor(self.gathered(name)).sum(dim=0) for name in (_RIGHT, _WRONG))
        right, wrong = (loss / tokens for loss, tokens in totals)
        self.log_scores({"perplexity": right.exp(), "shuffled_perplexity": wrong.exp()})
        if self.fitting:
            self.log_scores({"score": -right})

    on_test_epoch_end = on_validation_epoch_end

    def teardown(self, stage: str) -> None:
        """Say how much text was cut or unknown."""
        if lost := self.responder.lost_text():
            log.info(lost)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Keep the shape, the tokenizer and the styles with the weights."""
        super().on_save_checkpoint(checkpoint)
        checkpoint["responder"] = self.responder.describe()
        checkpoint["styles"] = [list(style) for style in self.styles]

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Take the checkpoint's network and vocabulary, so that neither is fetched or learnt."""
        styles = [Style(*style) for style in checkpoint["styles"]]
        self._adopt(Responder.restore(checkpoint["responder"]), styles)

    def _losses(self, posts: list[str], batch: list[Example]) -> Tensor:
        styles = torch.tensor([example.style for example in batch], device=self.device)
        losses: Tensor = self.responder(posts, [example.reply for example in batch], styles)
        return losses
