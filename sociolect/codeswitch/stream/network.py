"""The stream network: a pretrained encoder under a causal mask, which scores every boundary."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from sociolect.codeswitch.data.boundaries import Follows
from sociolect.codeswitch.data.history import FEATURES
from sociolect.codeswitch.data.protocols import PROTOCOLS
from sociolect.codeswitch.stream.batches import Chunks
from sociolect.errors import SociolectError

_SIDE_TASKS, _SIDE_CLASSES = 3, 3
_HEAD_WIDTH = 256
_HINT_SCALE = 0.05  # about the spread of a word embedding
_COMMON = 1500  # tokens that are told apart
_START = 0.3  # of a token's embedding, as the start of its weights


class StreamLogits(NamedTuple):
    """The network's outputs for each scored word.

    Attributes:
        heads: Each head's switch logits, (heads, boundaries, protocols).
        side: The side tasks' logits.
        states: The encoder's state.
        outcomes: From joint heads, the logits of no switch and of a switch with each thing that may
            follow, (heads, boundaries, protocols, 2, 3).
    """

    heads: Tensor
    side: Tensor
    states: Tensor
    outcomes: Tensor | None = None


class StreamNetwork(nn.Module):
    """Adds a word's history and its speakers' prompts to its last token, and reads its state.

    A second head reads the history alone. It overfits less, and the mean of the two beats either.
    `joint` heads predict a switch together with what follows: a word, an utterance or a turn.
    """

    mean: Tensor
    spread: Tensor

    def __init__(
        self, encoder: Any, dropout: float = 0.1, features: int = FEATURES, joint: bool = False
    ) -> None:
        super().__init__()
        self.encoder, self.joint = encoder, joint
        width = encoder.config.hidden_size
        self.outputs = len(PROTOCOLS) * (2 * len(Follows) if joint else 1)
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))
        self.dropout = nn.Dropout(dropout)
        self.hint = nn.Linear(features + 2 * width, encoder.get_input_embeddings().embedding_dim)
        for parameter in self.hint.parameters():
            nn.init.zeros_(parameter)
        self.head = _head(width + features, self.outputs + _SIDE_TASKS * _SIDE_CLASSES, dropout)
        self.history_head = _head(features, self.outputs, dropout)
        self._check_causal()

    def standardise(self, features: Tensor) -> None:
        """Take the features' scale from those of the training words."""
        spread, mean = torch.std_mean(features, dim=0, correction=0)
        self.mean.copy_(mean)
        self.spread.copy_(spread.clamp(min=0.1))

    def forward(self, chunks: Chunks) -> StreamLogits:
        """The logits after each scored word of some chunks, in float32."""
        features = self.dropout((chunks.features[:, : len(self.mean)] - self.mean) / self.spread)
        profiles = self._profiles(chunks.prompts)[chunks.people].flatten(1)  # (words, 2 × width)
        hints = _HINT_SCALE * self.hint(torch.cat([features, profiles], dim=1))
        embedded = self.encoder.get_input_embeddings()(chunks.tokens)
        hinted = embedded.flatten(0, 1).index_add(0, chunks.ends, hints.to(embedded.dtype))
        states = self._encode(hinted.view_as(embedded)).flatten(0, 1)[chunks.ends[chunks.scored]]
        with torch.autocast(states.device.type, enabled=False):
            logits = self.head(torch.cat([states.float(), features[chunks.scored]], dim=1))
            heads = [logits[:, : self.outputs], self.history_head(features[chunks.scored])]
        side = logits[:, self.outputs :].unflatten(1, (_SIDE_CLASSES, _SIDE_TASKS))
        if not self.joint:
            return StreamLogits(torch.stack(heads), side, states)
        outcomes = torch.stack(heads).unflatten(2, (len(PROTOCOLS), 2, len(Follows)))
        return StreamLogits(outcomes.logsumexp(dim=-1).diff()[..., 0], side, states, outcomes)

    def _encode(self, embedded: Tensor) -> Tensor:
        """Padding comes last, so the causal mask hides it too."""
        chunks, tokens = embedded.shape[:2]
        mask = embedded.new_full((tokens, tokens), -torch.inf).triu(1).expand(chunks, 1, -1, -1)
        states: Tensor = self.encoder(inputs_embeds=embedded, attention_mask=mask).last_hidden_state
        return states

    def _profiles(self, prompts: Tensor) -> Tensor:
        """Zeros, and then each prompt's mean state. A prompt is read alone, in both directions."""
        nobody = self.mean.new_zeros(1, self.encoder.config.hidden_size)
        if not len(prompts):
            return nobody
        real = prompts >= 0
        states = self.encoder(input_ids=prompts.clamp(min=0), attention_mask=real).last_hidden_state
        means = functional.normalize((states.float() * real[..., None]).sum(dim=1), dim=1)
        return torch.cat([nobody, means])

    @torch.no_grad()
    def _check_causal(self) -> None:
        """An encoder that ignored the mask would see the next word, and score all too well."""
        training, weights = self.encoder.training, self.encoder.get_input_embeddings().weight
        self.encoder.eval()
        try:
            whole, start = (self._encode(weights[None, :n])[0, :3] for n in (8, 3))
            causal = torch.allclose(whole, start, atol=1e-3)
        except (RuntimeError, ValueError, TypeError):
            causal = False
        self.encoder.train(training)
        if not causal:
            raise SociolectError(
                f"model.encoder: a {self.encoder.config.model_type} encoder can't be given a "
                "causal mask, which the stream model needs. BERT, RoBERTa and XLM-R can."
            )


def _head(inputs: int, outputs: int, dropout: float) -> nn.Module:
    hidden = nn.Linear(inputs, _HEAD_WIDTH)
    return nn.Sequential(hidden, nn.GELU(), nn.Dropout(dropout), nn.Linear(_HEAD_WIDTH, outputs))


def stream_loss(
    logits: StreamLogits, switch: Tensor, weight: Tensor, side: Tensor, side_weight: float
) -> Tensor:
    """The mean over boundaries of each head's loss in each protocol, and the side tasks'.

    Args:
        logits: What the network gave for a batch.
        switch: The labels, (boundaries,).
        weight: Each boundary's weight under the sampled protocol; 1 on average.
        side: The side tasks' classes, (boundaries, 3).
        side_weight: The weight of the side tasks' mean loss.
    """
    if logits.outcomes is None:
        labels = switch.float()[:, None].expand_as(logits.heads)
        losses = functional.binary_cross_entropy_with_logits(logits.heads, labels, reduction="none")
    else:
        outcome = (len(Follows) * switch + side[:, -1])[None, :, None, None]
        losses = -logits.outcomes.flatten(3).log_softmax(dim=3).take_along_dim(outcome, 3)[..., 0]
    summed = (losses * torch.stack([weight, torch.ones_like(weight)], dim=1)).sum()
    return summed / len(switch) + side_weight * functional.cross_entropy(logits.side, side)


class NextWords(nn.Module):
    """Predicts the next word's first token, among the commonest. All the others are one class."""

    common: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("common", torch.full((_COMMON,), -1))
        self.head = nn.Linear(width, 1 + _COMMON)

    @torch.no_grad()
    def choose(self, tokens: Iterable[int], embeddings: Tensor) -> None:
        """Take the training words' commonest first tokens, and start from their embeddings."""
        common = [token for token, _ in Counter(t for t in tokens if t >= 0).most_common(_COMMON)]
        self.common[: len(common)] = torch.tensor(common)
        if embeddings.shape[1] == self.head.in_features:  # ALBERT's and ELECTRA's may be narrower
            self.head.weight[1 : 1 + len(common)] = _START * embeddings[common]

    def forward(self, states: Tensor, following: Tensor) -> Tensor:
        """The mean loss over some words' states. A word that -1 follows adds none."""
        matches = following[:, None] == self.common
        classes = torch.where(matches.any(dim=1), 1 + matches.byte().argmax(dim=1), 0)
        losses = functional.cross_entropy(self.head(states).float(), classes, reduction="none")
        return (losses * (following >= 0)).mean()
