"""The generator from text to text: the network with its vocabulary and its lengths."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from sociolect.errors import SociolectError
from sociolect.generation.examples import Answer, Example
from sociolect.generation.routed.blocks import GPTConfig
from sociolect.generation.routed.decoding import Request, check_length, generate, padded
from sociolect.generation.routed.network import RoutedGPT
from sociolect.generation.routed.vocabulary import Vocabulary
from sociolect.generation.sampling import Decoding

_SETTINGS = ("post_tokens", "reply_tokens", "style_dropout")


class Responder(nn.Module):
    """Scores replies to posts, and writes its own.

    Args:
        network: The routed GPT.
        vocabulary: Turns text into the network's tokens.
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
        """The negative log-likelihood of each token of the replies, from the shortest reply."""
        if self.training:
            dropped = torch.rand(len(styles), device=styles.device) < self.style_dropout
            styles = styles.masked_fill(dropped, self.network.no_style)
        post, encoded = padded(self._posts(posts), styles.device), self._replies(replies)
        cache = self.network.encode(post.clamp(min=0), post >= 0)
        states, targets = [], []
        for group in _like_lengths(encoded):
            rows = torch.tensor(group, device=styles.device)
            reply = padded([encoded[row] for row in group], styles.device)
            decoded = self.network.decode(
                reply[:, :-1].clamp(min=0), styles[rows], cache.select(rows)
            )
            real = reply[:, 1:] >= 0
            states.append(decoded[real])
            targets.append(reply[:, 1:][real])
        logits = self.network.logits(torch.cat(states))
        return functional.cross_entropy(logits.float(), torch.cat(targets), reduction="none")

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

    def lost_text(self) -> str:
        """What was lost of the text read since this was last asked, in sentences."""
        counts, self._counts = self._counts, Counter()
        problems = {
            ("cut posts", "posts"): f"were cut to their last {self.post_tokens} tokens",
            ("cut replies", "replies"): f"were cut to their first {self.reply_tokens} tokens",
            ("unknown", "tokens"): "are not in the vocabulary",
        }
        return "\n".join(
            f"{counts[lost]:,} of {counts[of]:,} {of} read {problem}."
            for (lost, of), problem in problems.items()
            if counts[lost]
        )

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
        network = RoutedGPT(
            GPTConfig(**described["shape"]), described["styles"], described["dropout"]
        )
        vocabulary = Vocabulary.restore(**described["vocabulary"])
        return cls(network, vocabulary, **described["settings"])

    def _posts(self, texts: Sequence[str]) -> list[list[int]]:
        start, end, most = self.vocabulary.start, self.vocabulary.end, self.post_tokens
        return [[start, *post[-most:], end] for post in self._encode("posts", texts, most)]

    def _replies(self, texts: Sequence[str]) -> list[list[int]]:
        """Some replies' tokens. A cut reply has no end token, which would teach breaking off."""
        start, end, most = self.vocabulary.start, self.vocabulary.end, self.reply_tokens
        return [
            [start, *(reply[:most] if len(reply) > most else [*reply, end])]
            for reply in self._encode("replies", texts, most)
        ]

    def _encode(self, kind: str, texts: Sequence[str], most: int) -> list[list[int]]:
        encoded = self.vocabulary.encode(texts)
        for tokens in encoded:
            self._counts.update({kind: 1, f"cut {kind}": len(tokens) > most})
            self._counts.update(tokens=len(tokens), unknown=tokens.count(self.vocabulary.unknown))
        return encoded


def _like_lengths(sequences: Sequence[Sequence[int]]) -> list[list[int]]:
    """Places, in groups whose lengths are within a factor of two, so that little is padding."""
    places = sorted(range(len(sequences)), key=lambda place: len(sequences[place]))
    groups = groupby(places, lambda place: max(len(sequences[place]), 4).bit_length())
    return [list(group) for _, group in groups]
