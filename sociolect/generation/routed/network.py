"""Define the attention-routed GPT, which encodes the post and decodes a reply with one network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeVar, TypeVarTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

_Inputs = TypeVarTuple("_Inputs")
_Output = TypeVar("_Output")


@dataclass(frozen=True)
class GPTConfig:
    """The architecture of a GPT.

    Attributes:
        tokens: The size of the vocabulary.
        positions: The length of the longest sequence.
        width: The size of a hidden state.
        pre_norm: Whether layer norm comes before each sub-layer (GPT-2), or after (OpenAI-GPT).
        epsilon: The layer norm's epsilon.
    """

    tokens: int
    positions: int
    width: int
    layers: int
    heads: int
    pre_norm: bool = True
    epsilon: float = 1e-5


class KeysAndValues(NamedTuple):
    """The keys and values that a block attends to, each (batch, heads, length, head width)."""

    keys: Tensor
    values: Tensor

    def select(self, rows: Tensor) -> "KeysAndValues":
        """Return the keys and values of some rows of the batch."""
        return KeysAndValues(self.keys[rows], self.values[rows])


class RoutedBlock(nn.Module):
    """A transformer block in which self-attention and cross-attention share one set of weights.

    The reply attends to itself and to the post that it answers, and the two results are averaged.
    """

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
        """Run the block as a bidirectional encoder layer on states of shape (batch, length, width).

        `mask` has shape (batch, length), and is false at padding.
        """
        inputs = self._attention_inputs(post)
        query = self._split_heads(self.query(inputs))
        attended = self._attend(query, self._keys_and_values(inputs), mask)
        return self._add_and_feed_forward(post, attended)

    def project_post(self, encoded_post: Tensor) -> KeysAndValues:
        """Compute this block's keys and values for the encoder's output, once for a whole reply."""
        return self._keys_and_values(self._attention_inputs(encoded_post))

    def decode(
        self,
        reply: Tensor,
        style: Tensor,
        post: KeysAndValues | None,
        post_mask: Tensor | None,
        previous: KeysAndValues | None,
    ) -> tuple[Tensor, KeysAndValues]:
        """Run the block as a decoder layer, and return the reply's new hidden states.

        Attention to the reply so far and attention to the post are averaged, and the style's
        embedding is added, as in equation 3 of Chen, Zheng and Du (2020). The feed-forward layers
        follow.

        Args:
            reply: States of shape (batch, length, width): those of a whole reply, or of the one
                token that follows `previous`.
            style: The style's embedding, with shape (batch, 1, width).
            post: The result of `project_post`. Without it, the block is a plain GPT's.
            post_mask: Shape (batch, post length), and false at padding.
            previous: The keys and values of the reply so far.

        Returns:
            The new states, and the keys and values of the reply up to and including them.
        """
        inputs = self._attention_inputs(reply)
        query = self._split_heads(self.query(inputs))
        reply_so_far = self._keys_and_values(inputs)
        if previous is not None:
            reply_so_far = KeysAndValues(
                keys=torch.cat([previous.keys, reply_so_far.keys], dim=2),
                values=torch.cat([previous.values, reply_so_far.values], dim=2),
            )
        attended = self._attend(query, reply_so_far, mask=None, is_causal=previous is None)
        if post is not None:  # the output projection is affine, so it can come after the mean
            attended = (attended + self._attend(query, post, post_mask)) / 2
        return self._add_and_feed_forward(reply + style, attended), reply_so_far

    def _attention_inputs(self, states: Tensor) -> Tensor:
        """Return the states with layer norm applied in a pre-norm GPT, and unchanged otherwise."""
        inputs: Tensor = self.attention_norm(states) if self.shape.pre_norm else states
        return inputs

    def _split_heads(self, states: Tensor) -> Tensor:
        """Reshape (batch, length, width) to (batch, heads, length, head width)."""
        return torch.unflatten(states, -1, (self.shape.heads, -1)).transpose(1, 2)

    def _keys_and_values(self, inputs: Tensor) -> KeysAndValues:
        """Project (batch, length, width) states to each attention head's keys and values."""
        keys, values = self.key_value(inputs).chunk(2, dim=-1)
        return KeysAndValues(self._split_heads(keys), self._split_heads(values))

    def _attend(
        self, query: Tensor, context: KeysAndValues, mask: Tensor | None, is_causal: bool = False
    ) -> Tensor:
        """Apply multi-head attention, and join the heads again to (batch, length, width)."""
        attended = functional.scaled_dot_product_attention(
            query,
            context.keys,
            context.values,
            attn_mask=None if mask is None else mask[:, None, None, :],
            dropout_p=self.dropout.p if self.training else 0.0,
            is_causal=is_causal,
        )
        return attended.transpose(1, 2).flatten(2)

    def _add_and_feed_forward(self, residual: Tensor, attended: Tensor) -> Tensor:
        """Add the projected attention output to the residual, and run the feed-forward layers."""
        states: Tensor = residual + self.dropout(self.output(attended))
        if self.shape.pre_norm:
            return states + self._feed_forward(self.feed_norm(states))
        states = self.attention_norm(states)
        normalised: Tensor = self.feed_norm(states + self._feed_forward(states))
        return normalised

    def _feed_forward(self, states: Tensor) -> Tensor:
        hidden = functional.gelu(self.expand(states), approximate="tanh")
        output: Tensor = self.dropout(self.contract(hidden))
        return output


@dataclass
class DecoderCache:
    """Each block's attention keys and values for a batch's posts, and for its replies so far.

    Attributes:
        post_mask: Shape (batch, post length), and false at padding.
        reply_length: The number of reply tokens that have been decoded.
    """

    posts: list[KeysAndValues | None]
    post_mask: Tensor | None
    replies: list[KeysAndValues | None]
    reply_length: int = 0

    def select(self, rows: Tensor) -> Self:
        """Return a cache of some rows of the batch, in that order. A row may be repeated."""
        return type(self)(
            posts=[None if layer is None else layer.select(rows) for layer in self.posts],
            post_mask=None if self.post_mask is None else self.post_mask[rows],
            replies=[None if layer is None else layer.select(rows) for layer in self.replies],
            reply_length=self.reply_length,
        )


class RoutedGPT(nn.Module):
    """A GPT that predicts a reply's next token from a post and a style. Inputs are right-padded.

    Args:
        shape: The architecture.
        styles: The number of styles.
        dropout: The dropout rate.

    Attributes:
        no_style: The label that means no style, which follows the real ones. Its embedding is zero.
        gradient_checkpointing: Whether to recompute each block for its gradients, to save memory.
        speaker_tokens: The tokens that start the listener's turns and the speaker's, if the
            checkpoint has them. Each is also the segment embedding of every token in its turn.
    """

    def __init__(self, shape: GPTConfig, styles: int, dropout: float = 0.1) -> None:
        super().__init__()
        self.shape = shape
        self.no_style = styles
        self.gradient_checkpointing = False
        self.speaker_tokens: Sequence[int] = ()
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

    @property
    def device(self) -> torch.device:
        """Return the device that the weights are on."""
        return self.styles.weight.device

    def forward(self, reply: Tensor, style: Tensor, post: Tensor | None = None) -> Tensor:
        """Return the logits after each token of the replies, as (batch, length, vocabulary).

        Args:
            reply: Tokens of shape (batch, length).
            style: Labels of shape (batch,).
            post: Tokens of shape (batch, post length), unpadded. Without it, this is a plain GPT.
        """
        return self.logits(self.decode(reply, style, self.encode(post)))

    def encode(self, post: Tensor | None, mask: Tensor | None = None) -> DecoderCache:
        """Encode (batch, length) post tokens, and return the cache from which `decode` starts.

        `mask` is false at padding. Each post needs at least one token.
        """
        n_layers = len(self.blocks)
        if post is None:
            return DecoderCache(posts=[None] * n_layers, post_mask=None, replies=[None] * n_layers)
        if mask is None:
            mask = torch.ones_like(post, dtype=torch.bool)
        segments = self._segment_tokens(post) if self.speaker_tokens else None
        states = self._embed(post, segments, first_position=0)
        for block in self._routed_blocks:
            states = self._run_block(block.encode, states, mask)
        return DecoderCache(
            posts=[block.project_post(states) for block in self._routed_blocks],
            post_mask=mask,
            replies=[None] * n_layers,
        )

    def decode(self, reply: Tensor, style: Tensor, cache: DecoderCache) -> Tensor:
        """Return (batch, length, width) hidden states for reply tokens, and add them to the cache.

        The first call may give any number of tokens, as (batch, length). Later calls give one.
        """
        if cache.reply_length and reply.shape[1] != 1:
            raise ValueError("after its start, a reply grows by one token at a time")
        segments = None
        if self.speaker_tokens:
            _, speaker_token = self.speaker_tokens
            segments = torch.full_like(reply, speaker_token)
        states = self._embed(reply, segments, first_position=cache.reply_length)
        style_embedding = self.styles(style)[:, None]  # (batch, 1, width)
        for layer, block in enumerate(self._routed_blocks):
            states, cache.replies[layer] = self._run_block(
                block.decode,
                states,
                style_embedding,
                cache.posts[layer],
                cache.post_mask,
                cache.replies[layer],
            )
        cache.reply_length += reply.shape[1]
        normalised: Tensor = self.norm(states)
        return normalised

    def logits(self, states: Tensor) -> Tensor:
        """Project (..., width) states to (..., vocabulary) logits, with the token embeddings."""
        return functional.linear(states, self.tokens.weight)

    @property
    def _routed_blocks(self) -> list[RoutedBlock]:
        """Return `blocks` with their real type, which a `ModuleList` hides from type checkers."""
        return [block for block in self.blocks if isinstance(block, RoutedBlock)]

    def _run_block(self, method: Callable[[*_Inputs], _Output], *inputs: *_Inputs) -> _Output:
        """Call a block's method, with gradient checkpointing if that is on during training."""
        if self.gradient_checkpointing and self.training:
            output: _Output = checkpoint(method, *inputs, use_reentrant=False)
            return output
        return method(*inputs)

    def _segment_tokens(self, post: Tensor) -> Tensor:
        """Return each position's segment id: the speaker-marker token that starts its turn.

        Positions before any speaker marker get the sequence's first token.
        """
        is_speaker_token = torch.isin(post, post.new_tensor(self.speaker_tokens))
        positions = torch.arange(post.shape[1], device=post.device)
        turn_starts = torch.where(is_speaker_token, positions, 0).cummax(dim=1).values
        return post.gather(1, turn_starts)

    def _embed(self, tokens: Tensor, segments: Tensor | None, first_position: int) -> Tensor:
        """Sum the token, position and any segment embeddings, to (batch, length, width)."""
        end_position = first_position + tokens.shape[1]
        positions = torch.arange(first_position, end_position, device=tokens.device)
        states = self.tokens(tokens) + self.positions(positions)
        if segments is not None:
            states = states + self.tokens(segments)
        embedded: Tensor = self.dropout(states)
        return embedded
