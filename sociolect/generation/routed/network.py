"""The listener-identity paper's generator: one GPT as both encoder and decoder, with a style."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint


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
