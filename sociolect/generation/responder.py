"""The generator from text to text: the network with its vocabulary and its lengths."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from sociolect.errors import SociolectError
from sociolect.generation.blocks import Shape
from sociolect.generation.decoding import Request, check_length, generate, padded
from sociolect.generation.examples import Answer, Example
from sociolect.generation.network import RoutedGPT
from sociolect.generation.sampling import Decoding
from sociolect.generation.vocabulary import Vocabulary

_SETTINGS = ("post_tokens", "reply_tokens", "style_dropout")


class Responder(nn.Module):
    """Scores replies to posts, and writes its own.

    Args:
        network: The routed GPT.
        vocabulary: Its tokens.
        post_tokens: A longer post keeps its end.
        reply_tokens: A longer reply is scored on its start.
        style_dropout: The share of training replies that are scored without their style.
    """

    def __init__(
        self,
        network: RoutedGPT,
        vocabulary: Vocabulary,
        post_tokens: int,
        reply_tokens: int,
        style_dropout: float,
    ) -> None:
        super().__init__()
        most = network.shape.positions
        for name, tokens in (("post_tokens", post_tokens + 2), ("reply_tokens", reply_tokens + 1)):
            if tokens > most:
                raise SociolectError(f"model.{name} is {tokens - most} more than this GPT allows.")
        self.network = network
        self.vocabulary = vocabulary
        self.post_tokens = post_tokens
        self.reply_tokens = reply_tokens
        self.style_dropout = style_dropout
        self._counts: Counter[str] = Counter()

    def forward(self, posts: Sequence[str], replies: Sequence[str], styles: Tensor) -> Tensor:
        """The negative log-likelihood of each token of the replies, in float32: (tokens,)."""
        if self.training:
            dropped = torch.rand(len(styles), device=styles.device) < self.style_dropout
            styles = styles.masked_fill(dropped, self.network.no_style)
        post, reply = (
            padded(tokens, styles.device) for tokens in (self._posts(posts), self._replies(replies))
        )
        cache = self.network.encode(post.clamp(min=0), post >= 0)
        states = self.network.decode(reply[:, :-1].clamp(min=0), styles, cache)
        targets = reply[:, 1:]
        logits = self.network.logits(states[targets >= 0])  # the dearest layer skips the padding
        return functional.cross_entropy(logits.float(), targets[targets >= 0], reduction="none")

    def answer(self, examples: Sequence[Example], decoding: Decoding) -> list[Answer]:
        """Reply to each post in each of its `answer_in` styles. Needs evaluation mode."""
        self.check(decoding)
        examples = [example for example in examples if example.answer_in]
        posts = self._posts([example.post for example in examples])
        asked = [(e, post, s) for e, post in zip(examples, posts, strict=True) for s in e.answer_in]
        styles, words = self.network.no_style, self.vocabulary
        requests = [Request(e.id * styles + style, post, style) for e, post, style in asked]
        never = [*words.unspoken, *range(words.size, self.network.shape.tokens)]
        replies = generate(self.network, requests, words.start, words.end, decoding, never)
        return [
            Answer(example, style, words.decode(reply))
            for (example, _, style), reply in zip(asked, replies, strict=True)
        ]

    def check(self, decoding: Decoding) -> None:
        """Refuse what this model can't do."""
        check_length(self.network, decoding)
        if decoding.strength != 1 and not self.style_dropout:
            raise SociolectError(
                f"strength is {decoding.strength}, but a model trained with model.style_dropout "
                "at 0 has never replied without a style. Only 1 works."
            )

    def cuts(self) -> str:
        """A sentence on the text that was cut since this was last asked, if any was."""
        counts, self._counts = self._counts, Counter()
        kept = {"posts": f"last {self.post_tokens}", "replies": f"first {self.reply_tokens}"}
        parts = [
            f"{cut / counts[kind]:.1%} of {kind} to their {tokens} tokens"
            for kind, tokens in kept.items()
            if (cut := counts[f"cut_{kind}"])
        ]
        return f"Cut {', and '.join(parts)}." if parts else ""

    def describe(self) -> dict[str, Any]:
        """Everything but the weights, in plain types."""
        return {
            "shape": asdict(self.network.shape),
            "styles": self.network.no_style,
            "dropout": self.network.dropout.p,
            "vocabulary": self.vocabulary.describe(),
            "settings": {name: getattr(self, name) for name in _SETTINGS},
        }

    @classmethod
    def restore(cls, described: Mapping[str, Any]) -> Self:
        """Rebuild from `describe`, with random weights."""
        network = RoutedGPT(Shape(**described["shape"]), described["styles"], described["dropout"])
        vocabulary = Vocabulary.restore(**described["vocabulary"])
        return cls(network, vocabulary, **described["settings"])

    def _posts(self, texts: Sequence[str]) -> list[list[int]]:
        words, most = self.vocabulary, self.post_tokens
        posts = words.encode(texts)
        self._counts.update(posts=len(posts), cut_posts=sum(len(post) > most for post in posts))
        return [[words.start, *post[-most:], words.end] for post in posts]

    def _replies(self, texts: Sequence[str]) -> list[list[int]]:
        """One that is cut loses its end token too, so that the model doesn't learn to break off."""
        words, most = self.vocabulary, self.reply_tokens
        replies = words.encode(texts)
        self._counts.update(replies=len(replies), cut_replies=sum(len(r) > most for r in replies))
        return [
            [words.start, *(reply[:most] if len(reply) > most else [*reply, words.end])]
            for reply in replies
        ]
