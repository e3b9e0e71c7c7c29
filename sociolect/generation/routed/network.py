"""The listener-identity paper's generator: one GPT as both encoder and decoder, with a style."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from sociolect.generation.routed.blocks import GPTConfig, Memory, RoutedBlock


@dataclass
class Cache:
    """Each block's keys and values for a batch's posts, and for its replies so far."""

    posts: list[Memory | None]
    mask: Tensor | None
    replies: list[Memory | None]
    length: int = 0

    def select(self, rows: Tensor) -> Self:
        """The cache of some rows, in that order. A row may be named twice."""
        posts, replies = (
            [None if memory is None else memory.select(rows) for memory in memories]
            for memories in (self.posts, self.replies)
        )
        mask = None if self.mask is None else self.mask[rows]
        return type(self)(posts, mask, replies, self.length)


class RoutedGPT(nn.Module):
    """Scores a reply's next tokens, given a post and a style. Sequences are padded at the end.

    Attributes:
        no_style: The style number after the real ones. Its embedding stays zero.
        gradient_checkpointing: Run each block again for its gradients, to save memory.
        marks: The tokens that open the listener's turns and the speaker's, if the checkpoint has
            such. Each is added to every token of its turn too, as a segment's embedding.
    """

    def __init__(self, shape: GPTConfig, styles: int, dropout: float = 0.1) -> None:
        super().__init__()
        self.shape = shape
        self.no_style = styles
        self.gradient_checkpointing = False
        self.marks: Sequence[int] = ()
        self.tokens = nn.Embedding(shape.tokens, shape.width)
        self.positions = nn.Embedding(shape.positions, shape.width)
        self.styles = nn.Embedding(styles + 1, shape.width, padding_idx=self.no_style)
        self.dropout = nn.Dropout(dropout)
        self.blocks = nn.ModuleList(RoutedBlock(shape, dropout) for _ in range(shape.layers))
        self.norm = nn.LayerNorm(shape.width, shape.epsilon) if shape.pre_norm else nn.Identity()
        for module in self.modules():
            if isinstance(module, nn.Linear | nn.Embedding):
                nn.init.normal_(module.weight, std=0.02)
            if isinstance(module, nn.Linear):
                nn.init.zeros_(module.bias)
        nn.init.zeros_(self.styles.weight)

    def forward(
        self, reply: Tensor, style: Tensor, post: Tensor | None = None, mask: Tensor | None = None
    ) -> Tensor:
        """(batch, length) tokens and (batch,) styles → (batch, length, tokens) logits."""
        return self.logits(self.decode(reply, style, self.encode(post, mask)))

    def encode(self, post: Tensor | None, mask: Tensor | None = None) -> Cache:
        """Read the posts once. `mask` marks their tokens, of which each has at least one."""
        layers = len(self.blocks)
        if post is None:
            return Cache([None] * layers, None, [None] * layers)
        mask = torch.ones_like(post, dtype=torch.bool) if mask is None else mask
        states = self._embed(post, 0, self._segments(post) if self.marks else None)
        for block in self._blocks:
            states = self._run(block.encode, states, mask)
        return Cache([block.remember(states) for block in self._blocks], mask, [None] * layers)

    def decode(self, reply: Tensor, style: Tensor, cache: Cache) -> Tensor:
        """States for the start of each reply, or then for one more token. Extends the cache."""
        if cache.length and reply.shape[1] != 1:
            raise ValueError("after its start, a reply grows by one token at a time")
        segments = torch.full_like(reply, self.marks[1]) if self.marks else None
        states, styled = self._embed(reply, cache.length, segments), self.styles(style)[:, None]
        for layer, block in enumerate(self._blocks):
            states, cache.replies[layer] = self._run(
                block.decode, states, styled, cache.posts[layer], cache.mask, cache.replies[layer]
            )
        cache.length += reply.shape[1]
        normalised: Tensor = self.norm(states)
        return normalised

    def logits(self, states: Tensor) -> Tensor:
        """The output layer, which is the token embedding."""
        return functional.linear(states, self.tokens.weight)

    @property
    def _blocks(self) -> list[RoutedBlock]:
        return [block for block in self.blocks if isinstance(block, RoutedBlock)]

    def _run(self, block: Callable[..., Any], *inputs: Any) -> Any:
        if self.gradient_checkpointing and self.training:
            return checkpoint(block, *inputs, use_reentrant=False)
        return block(*inputs)

    def _segments(self, post: Tensor) -> Tensor:
        """For each token the latest mark, or the first token until there is one."""
        marked = torch.isin(post, post.new_tensor(self.marks))
        places = torch.arange(post.shape[1], device=post.device) * marked
        return post.gather(1, places.cummax(dim=1).values)

    def _embed(self, tokens: Tensor, start: int, segments: Tensor | None) -> Tensor:
        positions = torch.arange(start, start + tokens.shape[1], device=tokens.device)
        states = self.tokens(tokens) + self.positions(positions)
        embedded: Tensor = self.dropout(
            states if segments is None else states + self.tokens(segments)
        )
        return embedded
