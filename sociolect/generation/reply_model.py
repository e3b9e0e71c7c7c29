"""Define the interface that every reply generator implements, with its inputs and outputs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import regex
import torch
from torch import Tensor, nn

from sociolect.errors import SociolectError
from sociolect.generation.sampling import Decoding
from sociolect.hardware import is_gpu

_UNSPACED_SCRIPT = r"[\p{Han}\p{Hiragana}\p{Katakana}\u3001-\u303f\uff01-\uff65]"
_NEEDLESS_SPACE = regex.compile(rf"(?<={_UNSPACED_SCRIPT}) | (?={_UNSPACED_SCRIPT})")
_MIN_GROUPED_LENGTH = 4  # shorter sequences are batched with those of this length

Turns = str | Sequence[str]  # a post, or several turns that end with it
TokenSequences = Sequence[Sequence[int]]


@dataclass(slots=True)
class Example:
    """A post for a generator to answer, with the human reply to it if that is known.

    Attributes:
        id: The pair's row in its corpus. With the seed, it fixes the generated replies.
        answer_in: The labels of the styles to generate a reply in.
        reply: The human reply.
        style: The label of the human reply's style, or -1.
        other_turns: A random pair's `turns`, to measure how much the right ones help.
        conversation: The name of the conversation that the pair is from.
        earlier: The turns before the post, from the oldest.
        strengths: Further style strengths (0 is no style, 1 is as trained) at which to reply in the
            human reply's style.
    """

    id: int
    post: str
    answer_in: Sequence[int] = ()
    reply: str = ""
    style: int = -1
    other_turns: Sequence[str] = ()
    conversation: str = ""
    earlier: Sequence[str] = ()
    strengths: Sequence[float] = ()

    @property
    def turns(self) -> list[str]:
        """Return the turns that the reply follows, from the oldest to the post."""
        return [*self.earlier, self.post]

    @property
    def counterfactual(self) -> bool:
        """Return whether to generate a reply in every style, and not only in the human reply's."""
        return len(self.answer_in) > 1

    def requested_styles_and_strengths(self) -> Iterator[tuple[int, float | None]]:
        """Yield the style label and style strength of each reply to generate for this post.

        Strength scales the style's effect on the logits: 0 is no style, and 1 is as trained. None
        means the strength in the decoding settings.
        """
        for style in self.answer_in:
            yield style, None
        for strength in self.strengths:
            yield self.style, strength


@dataclass(slots=True)
class Answer:
    """A reply that a model generated to one post (`example`), in one style.

    Attributes:
        strength: How strongly the style was applied (0 is no style, 1 is as trained). It is one of
            the example's `strengths`, or None for the strength in the decoding settings.
    """

    example: Example
    style: int
    text: str
    strength: float | None = None

    @property
    def is_in_human_style(self) -> bool:
        """Return whether the reply was generated in the same style as the human reply."""
        return self.style == self.example.style


class HumanLosses(NamedTuple):
    """A model's negative log-likelihood of the human replies in one batch.

    These are plain numbers, because keeping a tensor stops the logits' memory from being reused.

    Attributes:
        loss: The sum over the replies' tokens, given each reply's own turns.
        shuffled_loss: The same, given the turns of a random other pair.
        tokens: The number of tokens in those sums.
        gains: For each example that is answered in every style, the log-likelihood of its reply in
            its true style, minus the mean of that in the other styles.
    """

    loss: float
    shuffled_loss: float
    tokens: int
    gains: list[float]


class ReplyModel(nn.Module):
    """The base class of networks that generate and score replies. They take and return text.

    Args:
        post_tokens: The most tokens of the turns before a reply. Longer input keeps its end.
        reply_tokens: The most tokens of a reply to score. A longer reply keeps its start.

    Attributes:
        text_counts: How many posts, replies and tokens were read, and how many were cut or unknown.
    """

    def __init__(self, post_tokens: int, reply_tokens: int) -> None:
        super().__init__()
        self.post_tokens = post_tokens
        self.reply_tokens = reply_tokens
        self.text_counts: Counter[str] = Counter()

    def forward(self, posts: Sequence[Turns], replies: Sequence[str], styles: Tensor) -> Tensor:
        """Return the negative log-likelihood of every reply token, as a flat tensor in any order.

        `styles` has each reply's label, with shape (batch,).
        """
        raise NotImplementedError

    def answer(self, examples: Sequence[Example], decoding: Decoding) -> list[Answer]:
        """Generate every reply that the examples request. The model must be in evaluation mode."""
        raise NotImplementedError

    def evaluate(
        self, examples: Sequence[Example], decoding: Decoding
    ) -> tuple[list[Answer], HumanLosses]:
        """Generate the replies that the examples request, and score their human replies."""
        raise NotImplementedError

    def prompt_text(self, turns: Sequence[str]) -> str:
        """Return some turns as the network reads them: truncated, and with any special tokens."""
        return "\n".join(turns)

    def check_decoding(self, decoding: Decoding) -> None:
        """Raise if this model can't generate with these decoding settings."""
        if decoding.strength != 1 and not self.supports_style_strength:
            raise SociolectError(
                f"strength is {decoding.strength}, but a model trained with model.style_dropout "
                "at 0 has never replied without a style. Only 1 works."
            )

    def checkpoint_config(self) -> dict[str, Any]:
        """Serialise the settings that rebuild this model to JSON types, for a checkpoint.

        They are all that the checkpoint needs besides the weights.
        """
        raise NotImplementedError

    @property
    def supports_style_strength(self) -> bool:
        """Return whether generation can weaken or exaggerate the style, by scaling its effect.

        If not, the decoding setting `strength` must be 1.
        """
        return True

    def truncation_report(self) -> str:
        """Return a message that counts truncated texts and unknown tokens, and reset the counts.

        It is "" if there were none since the last call.
        """
        counts = self.text_counts
        self.text_counts = Counter()
        problems = [
            ("cut posts", "posts", f"were cut to their last {self.post_tokens} tokens"),
            ("cut replies", "replies", f"were cut to their first {self.reply_tokens} tokens"),
            ("unknown", "tokens", "are not in the vocabulary"),
        ]
        return "\n".join(
            f"{counts[key]:,} of {counts[noun]:,} {noun} read {problem}."
            for key, noun, problem in problems
            if counts[key]
        )


def normalise_spaces(text: str) -> str:
    """Collapse whitespace to single spaces, and drop any beside a Chinese or Japanese character."""
    return _NEEDLESS_SPACE.sub("", " ".join(text.split()))


def as_turns(turns: Turns) -> Sequence[str]:
    """Wrap a single post in a list, and return a list of turns unchanged."""
    return [turns] if isinstance(turns, str) else turns


def pad_tokens(
    sequences: TokenSequences, device: torch.device, left: bool = False
) -> tuple[Tensor, Tensor]:
    """Pad token sequences with zeros, on the right unless `left`.

    Returns:
        The tokens, and a mask that is false at padding. Both have shape (batch, longest length).
    """
    longest = max(len(sequence) for sequence in sequences)
    rows = []
    for sequence in sequences:
        padding = [-1] * (longest - len(sequence))
        rows.append([*padding, *sequence] if left else [*sequence, *padding])
    tokens = torch.tensor(rows, device=device)
    return tokens.clamp(min=0), tokens >= 0


def group_by_length(sequences: TokenSequences, device: torch.device) -> list[list[int]]:
    """Group the sequences' indices, so that lengths in a group are within a factor of two.

    That saves padding on a CPU. A GPU gets one group.
    """
    if is_gpu(device):
        return [list(range(len(sequences)))]

    def length_class(index: int) -> int:
        return max(len(sequences[index]), _MIN_GROUPED_LENGTH).bit_length()

    shortest_first = sorted(range(len(sequences)), key=lambda index: len(sequences[index]))
    return [list(group) for _, group in groupby(shortest_first, length_class)]


def style_gains(examples: Sequence[Example], log_likelihoods: Sequence[Tensor]) -> list[float]:
    """Return how much likelier each human reply is under its true style than under the others.

    This gain is its log-likelihood given the true style, minus the mean given each other style.
    `log_likelihoods` has one (batch,) tensor for each style: the first is for every reply's true
    style, and the rest are for its wrong styles. Examples that aren't answered in every style are
    left out.
    """
    in_true_style, *in_other_styles = log_likelihoods
    gains = (in_true_style - torch.stack(in_other_styles).mean(dim=0)).tolist()
    return [gain for gain, example in zip(gains, examples, strict=True) if example.counterfactual]
