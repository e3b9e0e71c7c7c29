"""The base class of the generators, which trains and scores any `ReplyModel`."""

import logging
from dataclasses import replace
from math import nan
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from datamodules import StylePairs
from datamodules.style_data import check_same_styles
from lightning_modules.sharded import ANSWERS, OTHER_STRENGTHS, ResultName, Results, ShardedModule
from sociolect.formats import CHECKPOINT, IN_A_CHECKPOINT
from sociolect.generation.reply_model import Example, HumanLosses, ReplyModel
from sociolect.generation.sampling import Decoding
from sociolect.runs.tasks import GENERATOR
from sociolect.style.schemes import Style

log = logging.getLogger(__name__)

_HUMAN_LOSSES = ResultName[HumanLosses]("likelihoods")  # for each batch


class ReplyGenerator(ShardedModule[list[Example], StylePairs]):
    """Generates a reply to a post in a given style. The styles come from the data.

    A subclass defines `build` and `restore`, which each pass a `ReplyModel` to `set_responder`.

    Attributes:
        natural_strength: The style strength (the scale of the style's effect on the logits) at
            which replies are as recognisable in style as people's, if the run's latest `validate`
            found one.
    """

    data_class = StylePairs
    task = GENERATOR
    responder: ReplyModel

    def __init__(self, decoding: Decoding) -> None:
        super().__init__()
        self.decoding = decoding
        self.styles: list[Style] = []
        self.natural_strength: float | None = None

    def build(self, data: StylePairs) -> None:
        """Create a new reply network for the styles in `data`, which must have been set up."""
        raise NotImplementedError

    def restore(self, description: dict[str, Any], styles: list[Style]) -> None:
        """Rebuild the reply network from `description`, the configuration in a checkpoint."""
        raise NotImplementedError

    def set_responder(self, responder: ReplyModel, styles: list[Style]) -> None:
        """Set the reply model and its styles, or raise if it can't use the decoding settings."""
        self.decoding = self.decoding.with_natural_strength(self.natural_strength)
        responder.check_decoding(self.decoding)
        self.responder = responder
        self.styles = styles

    def prepare(self, data: StylePairs, checkpoint: dict[str, Any] | None) -> None:
        """Rebuild the checkpoint's reply model, or create a new one if there is no checkpoint."""
        if checkpoint:
            self.on_load_checkpoint(checkpoint)
        else:
            self.build(data)

    def start_from(self, data: StylePairs, checkpoint: dict[str, Any]) -> None:
        """Load another generator's weights to fine-tune, and raise if its styles are different.

        Its natural strength, the style strength that was tuned on its validation data, is
        discarded.
        """
        source_codes = [Style(*fields).code for fields in checkpoint["styles"]]
        check_same_styles([style.code for style in data.styles], source_codes)
        super().start_from(data, checkpoint | {"natural_strength": None})

    def setup(self, stage: str) -> None:
        """Create a reply model for the trainer's data, unless it exists or will be restored."""
        super().setup(stage)
        if not self.styles and stage != "predict":
            self.build(self.datamodule)

    def loss(self, batch: list[Example]) -> Tensor:
        """Return the mean loss per reply.

        A mean per token would give more weight to the tokens in batches of short replies.
        """
        styles = torch.tensor([example.style for example in batch], device=self.device)
        turns = [example.turns for example in batch]
        replies = [example.reply for example in batch]
        losses: Tensor = self.responder(turns, replies, styles)
        return losses.sum() / len(batch)

    def describe_input(self, batch: list[Example]) -> str:
        """Return the first example's prompt as the network reads it, with its style and reply."""
        example = batch[0]
        prompt = self.responder.prompt_text(example.turns)
        return f"Prompt: {prompt}\nStyle: {self.styles[example.style]}\nReply: {example.reply}"

    def evaluate(self, batch: list[Example]) -> Results:
        """Generate replies to a batch of posts and, unless predicting, score the human replies.

        The result has the replies under `ANSWERS`. Validation and test add the replies generated at
        other style strengths under `OTHER_STRENGTHS`, and the losses under `_HUMAN_LOSSES`.
        """
        if self.trainer.predicting:
            return {ANSWERS: self.responder.answer(batch, self.decoding)}
        if not self.responder.supports_style_strength:
            batch = [replace(example, strengths=()) for example in batch]
        answers, human_losses = self.responder.evaluate(batch, self.decoding)
        return {
            ANSWERS: [answer for answer in answers if answer.strength is None],
            OTHER_STRENGTHS: [answer for answer in answers if answer.strength is not None],
            _HUMAN_LOSSES: [human_losses],
        }

    def on_validation_epoch_end(self) -> None:
        """Log the loss and perplexity on human replies, and how much their true style helps.

        `style_gain` is a reply's log-likelihood in its true style minus its mean in the other
        styles. `shuffled_perplexity` is the perplexity given unrelated posts. The lowest loss picks
        the best checkpoint.
        """
        batches = self.gathered(_HUMAN_LOSSES)
        sums = torch.tensor([(batch.loss, batch.shuffled_loss, batch.tokens) for batch in batches])
        total_loss, total_shuffled_loss, token_count = sums.sum(dim=0)
        loss = total_loss / token_count
        shuffled_loss = total_shuffled_loss / token_count
        gains = [gain for batch in batches for gain in batch.gains]
        self.log_scores(
            {
                "loss": loss,
                "perplexity": loss.exp(),
                "shuffled_perplexity": shuffled_loss.exp(),
                "style_gain": fmean(gains) if gains else nan,
            }
        )
        if self.fitting:
            self.log_scores({"score": -loss})

    on_test_epoch_end = on_validation_epoch_end

    def teardown(self, stage: str) -> None:
        """Log how much text was truncated or outside the vocabulary, if any was."""
        message = self.responder.truncation_report()
        if message:
            log.info(message)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Store the reply model's configuration, its styles and its tuned style strength."""
        super().on_save_checkpoint(checkpoint)
        checkpoint["responder"] = self.responder.checkpoint_config()
        checkpoint["styles"] = [list(style) for style in self.styles]
        checkpoint["natural_strength"] = self.natural_strength

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Rebuild the checkpoint's reply model, without relearning any vocabulary or counts."""
        checkpoint = CHECKPOINT.up_to_date(checkpoint, IN_A_CHECKPOINT)
        self.natural_strength = checkpoint["natural_strength"]
        styles = [Style(*fields) for fields in checkpoint["styles"]]
        self.restore(checkpoint["responder"], styles)
