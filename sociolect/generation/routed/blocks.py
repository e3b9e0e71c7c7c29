"""A transformer block that serves as both encoder and decoder."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional


@dataclass(frozen=True)
class GPTConfig:
    """A GPT's sizes. GPT-2 normalises before each sub-layer, and OpenAI-GPT after."""

    tokens: int
    positions: int
    width: int
    layers: int
    heads: int
    pre_norm: bool = True
    epsilon: float = 1e-5


class Memory(NamedTuple):
    """The keys and values that a block attends to, each (batch, heads, length, head width)."""

    keys: Tensor
    values: Tensor

    def select(self, rows: Tensor) -> "Memory":
        """Some rows of the batch."""
        return Memory(self.keys[rows], self.values[rows])


class RoutedBlock(nn.Module):
    """Has one attention module, which a reply uses twice: on itself, and on the post."""

    def __init__(self, shape: GPTConfig, dropout: float) -> None:
        super().__init__()
        self.shape = shape
        self.attention_norm = nn.LayerNorm(shape.width, shape.epsilon)
        self.query = nn.Linear(shape.width, shape.width)
        self.key_value = nn.Linear(shape.width, 2 * shape.width)
        self.output = nn.Linear(shape.width, shape.width)
        self.feed_norm = nn.LayerNorm(shape.width, shape.epsilon)
        self.expand = nn.Linear(shape.width, 4 * shape.width)
        self.contract = nn.Linear(4 * shape.width, shape.width)
        self.dropout = nn.Dropout(dropout)

    def encode(self, post: Tensor, mask: Tensor) -> Tensor:
        """Read a post, (batch, length, width), in both directions. `mask` marks its tokens."""
        source = self._source(post)
        attended = self._attend(self._heads(self.query(source)), self._project(source), mask)
        return self._merge(post, attended)

    def remember(self, encoded: Tensor) -> Memory:
        """This block's view of the encoder's output. It is the same at every step of a reply."""
        return self._project(self._source(encoded))

    def decode(
        self,
        reply: Tensor,
        style: Tensor,
        post: Memory | None,
        mask: Tensor | None,
        earlier: Memory | None,
    ) -> tuple[Tensor, Memory]:
        """The paper's equation 3, and the feed-forward part. Also returns the reply's memory.

        Args:
            reply: (batch, length, width): a whole reply, or the one token that follows `earlier`.
            style: (batch, 1, width).
            post: From `remember`. Without it, the block is a plain GPT's.
            mask: Marks the post's tokens, (batch, post length).
            earlier: The memory of the reply so far.
        """
        source = self._source(reply)
        query, own = self._heads(self.query(source)), self._project(source)
        if earlier is not None:
            own = Memory(*(torch.cat(both, dim=2) for both in zip(earlier, own, strict=True)))
        attended = self._attend(query, own, None, causal=earlier is None)
        if post is not None:  # the output layer is affine, so it can follow the mean
            attended = (attended + self._attend(query, post, mask)) / 2
        return self._merge(reply + style, attended), own

    def _source(self, states: Tensor) -> Tensor:
        source: Tensor = self.attention_norm(states) if self.shape.pre_norm else states
        return source

    def _heads(self, states: Tensor) -> Tensor:
        return torch.unflatten(states, -1, (self.shape.heads, -1)).transpose(1, 2)

    def _project(self, source: Tensor) -> Memory:
        return Memory(*map(self._heads, self.key_value(source).chunk(2, dim=-1)))

    def _attend(
        self, query: Tensor, memory: Memory, mask: Tensor | None, causal: bool = False
    ) -> Tensor:
        attended = functional.scaled_dot_product_attention(
            query,
            *memory,
            attn_mask=None if mask is None else mask[:, None, None, :],
            dropout_p=self.dropout.p if self.training else 0.0,
            is_causal=causal,
        )
        return attended.transpose(1, 2).flatten(2)

    def _merge(self, residual: Tensor, attended: Tensor) -> Tensor:
        states: Tensor = residual + self.dropout(self.output(attended))
        if self.shape.pre_norm:
            return states + self._feed(self.feed_norm(states))
        states = self.attention_norm(states)
        merged: Tensor = self.feed_norm(states + self._feed(states))
        return merged

    def _feed(self, states: Tensor) -> Tensor:
        hidden = functional.gelu(self.expand(states), approximate="tanh")
        fed: Tensor = self.dropout(self.contract(hidden))
        return fed
