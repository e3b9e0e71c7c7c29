"""Define the stream network: a causally masked encoder that scores every boundary in one pass."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel

from sociolect.codeswitch.data.boundaries import Follows
from sociolect.codeswitch.data.history import N_HISTORY_FEATURES
from sociolect.codeswitch.data.protocols import PROTOCOLS
from sociolect.codeswitch.stream.batches import NO_TOKEN, ChunkTensors
from sociolect.errors import SociolectError

_N_SIDE_TASKS = 3  # the columns of `StreamBatch.side`
_N_SIDE_CLASSES = 3  # in each side task
_N_SWITCH_CLASSES = 2  # no switch, and a switch
_HEAD_HIDDEN_SIZE = 256
_HINT_SCALE = 0.05  # about the standard deviation of a word embedding
_MIN_FEATURE_SCALE = 0.1  # so that standardising doesn't blow up a nearly constant feature
_N_COMMON_TOKENS = 1500  # that `NextWords` tells apart
_INITIAL_WEIGHT_SCALE = 0.3  # `NextWords` starts with this multiple of each token's embedding


class StreamLogits(NamedTuple):
    """Hold the causal switch network's outputs at each word boundary that it predicts.

    A protocol says which word boundaries count: `sampled` takes every switch and a sample of the
    non-switches, and `every` takes them all. There is a logit for each protocol.

    Attributes:
        heads: Each head's switch logits, (heads, boundaries, protocols).
        side: The auxiliary tasks' logits, (boundaries, classes, tasks).
        states: The encoder's state at the word's last token, (boundaries, width).
        outcomes: From joint heads, the logits of no switch and of a switch with each thing that may
            follow, (heads, boundaries, protocols, 2, 3).
    """

    heads: Tensor
    side: Tensor
    states: Tensor
    outcomes: Tensor | None = None


class StreamNetwork(nn.Module):
    """Predict a switch after each word, from the encoder's state at the word's last token.

    A *hint* is added to that token's embedding: a projection of the history features, and of the
    prompts that describe the speaker and the previous speaker. A second head reads the history
    alone. It overfits less, and the mean of the two heads beats either.

    Args:
        encoder: An encoder that accepts a causal mask.
        dropout: The rate of dropout, on the history features and in the heads.
        features: How many of the history features it reads, from the first.
        joint: Predict a switch together with what follows: a word, an utterance or a turn.

    Attributes:
        mean: Each history feature's mean in training.
        spread: Each one's standard deviation. Checkpoints store it under this name.
    """

    mean: Tensor
    spread: Tensor

    def __init__(
        self,
        encoder: PreTrainedModel,
        dropout: float = 0.1,
        features: int = N_HISTORY_FEATURES,
        joint: bool = False,
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.joint = joint
        hidden_size = encoder.config.hidden_size
        outputs_per_protocol = _N_SWITCH_CLASSES * len(Follows) if joint else 1
        self.n_switch_outputs = len(PROTOCOLS) * outputs_per_protocol
        n_side_outputs = _N_SIDE_TASKS * _N_SIDE_CLASSES

        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))
        self.dropout = nn.Dropout(dropout)
        n_hint_inputs = features + 2 * hidden_size  # with the speaker's and the partner's prompts
        self.hint = nn.Linear(n_hint_inputs, self._word_embeddings().embedding_dim)
        for parameter in self.hint.parameters():
            nn.init.zeros_(parameter)
        self.head = _make_head(
            hidden_size + features, self.n_switch_outputs + n_side_outputs, dropout
        )
        self.history_head = _make_head(features, self.n_switch_outputs, dropout)
        self._check_causal()

    def fit_feature_scaling(self, features: Tensor) -> None:
        """Store each conversation-history feature's training mean and standard deviation.

        `forward` standardises its input with them. `features` has a row for each training word.
        """
        standard_deviation, mean = torch.std_mean(features, dim=0, correction=0)
        self.mean.copy_(mean)
        self.spread.copy_(standard_deviation.clamp(min=_MIN_FEATURE_SCALE))

    def forward(self, chunks: ChunkTensors) -> StreamLogits:
        """Compute the switch and auxiliary logits after each scored word, in float32.

        A chunk is a run of words that are encoded together. The model predicts a switch after its
        scored words, and the others are only context.
        """
        n_features = len(self.mean)
        features = self.dropout((chunks.features[:, :n_features] - self.mean) / self.spread)
        states = self._scored_word_states(chunks, features)
        with torch.autocast(states.device.type, enabled=False):
            outputs = self.head(torch.cat([states.float(), features[chunks.scored]], dim=1))
            main_logits = outputs[:, : self.n_switch_outputs]
            history_logits = self.history_head(features[chunks.scored])
        side_outputs = outputs[:, self.n_switch_outputs :]
        side_logits = side_outputs.unflatten(1, (_N_SIDE_CLASSES, _N_SIDE_TASKS))
        head_logits = torch.stack([main_logits, history_logits])
        if not self.joint:
            return StreamLogits(heads=head_logits, side=side_logits, states=states)

        outcomes = head_logits.unflatten(2, (len(PROTOCOLS), _N_SWITCH_CLASSES, len(Follows)))
        class_logits = outcomes.logsumexp(dim=-1)  # whatever follows
        switch_log_odds = class_logits.diff()[..., 0]
        return StreamLogits(
            heads=switch_log_odds, side=side_logits, states=states, outcomes=outcomes
        )

    def _word_embeddings(self) -> nn.Embedding:
        return cast(nn.Embedding, self.encoder.get_input_embeddings())

    def _scored_word_states(self, chunks: ChunkTensors, features: Tensor) -> Tensor:
        """Run the encoder, and return its state at each word after which a switch is predicted.

        First, a projection of the history features and the speakers' descriptions is added to the
        embedding of each word's last token.
        """
        prompt_vectors = self._encode_prompts(chunks.prompts)
        word_prompts = prompt_vectors[chunks.people].flatten(1)  # (words, 2 × width)
        hints = _HINT_SCALE * self.hint(torch.cat([features, word_prompts], dim=1))
        embeddings = self._word_embeddings()(chunks.tokens)
        with_hints = embeddings.flatten(0, 1).index_add(0, chunks.ends, hints.to(embeddings.dtype))
        token_states = self._encode_causally(with_hints.view_as(embeddings))
        return token_states.flatten(0, 1)[chunks.ends[chunks.scored]]

    def _encode_causally(self, embeddings: Tensor) -> Tensor:
        """Run the encoder so that no token sees a later one, which hides the padding too."""
        n_chunks, n_tokens, _ = embeddings.shape
        causal_mask = embeddings.new_full((n_tokens, n_tokens), -torch.inf).triu(1)
        attention_mask = causal_mask.expand(n_chunks, 1, -1, -1)
        outputs = self.encoder(inputs_embeds=embeddings, attention_mask=attention_mask)
        states: Tensor = outputs.last_hidden_state
        return states

    def _encode_prompts(self, prompts: Tensor) -> Tensor:
        """Embed each speaker description (prompt) as the normalised mean of its encoder states.

        Row 0 of the result is zeros, and stands for no prompt. Each prompt is read alone, with
        bidirectional attention.
        """
        no_prompt = self.mean.new_zeros(1, self.encoder.config.hidden_size)
        if not len(prompts):
            return no_prompt
        is_token = prompts != NO_TOKEN
        outputs = self.encoder(input_ids=prompts.clamp(min=0), attention_mask=is_token)
        state_sums = (outputs.last_hidden_state.float() * is_token[..., None]).sum(dim=1)
        return torch.cat([no_prompt, functional.normalize(state_sums, dim=1)])

    @torch.no_grad()
    def _check_causal(self) -> None:
        """Raise an error if later tokens change the encoder's states of earlier ones.

        An encoder that ignored the mask would see the next word, and score all too well.
        """
        was_training = self.encoder.training
        sequence = self._word_embeddings().weight[None, :8]  # any few tokens will do
        prefix_length = 3
        self.encoder.eval()
        try:
            states_in_sequence = self._encode_causally(sequence)[0, :prefix_length]
            states_alone = self._encode_causally(sequence[:, :prefix_length])[0]
            is_causal = torch.allclose(states_in_sequence, states_alone, atol=1e-3)
        except (RuntimeError, ValueError, TypeError):
            is_causal = False
        self.encoder.train(was_training)
        if not is_causal:
            raise SociolectError(
                f"model.encoder: a {self.encoder.config.model_type} encoder can't be given a "
                "causal mask, which the stream model needs. BERT, RoBERTa and XLM-R can."
            )


def _make_head(n_inputs: int, n_outputs: int, dropout: float) -> nn.Module:
    return nn.Sequential(
        nn.Linear(n_inputs, _HEAD_HIDDEN_SIZE),
        nn.GELU(),
        nn.Dropout(dropout),
        nn.Linear(_HEAD_HIDDEN_SIZE, n_outputs),
    )


def stream_loss(
    logits: StreamLogits, switch: Tensor, weight: Tensor, side: Tensor, side_weight: float
) -> Tensor:
    """Return the switch loss plus the weighted auxiliary loss, as a mean per word boundary.

    The switch loss sums the cross-entropy of each head's two outputs: one weighted as if
    non-switches were subsampled, and one that counts every boundary equally.

    Args:
        logits: The network's outputs for a batch.
        switch: The labels, (boundaries,).
        weight: Each boundary's weight for the first output, in proportion to its probability of
            being sampled; 1 on average.
        side: The auxiliary tasks' classes, (boundaries, 3).
        side_weight: The weight of the auxiliary tasks' mean loss.
    """
    # In either case, the losses are (heads, boundaries, protocols).
    if logits.outcomes is None:
        labels = switch.float()[:, None].expand_as(logits.heads)
        losses = functional.binary_cross_entropy_with_logits(logits.heads, labels, reduction="none")
    else:
        follows = side[:, -1]
        true_outcome = (len(Follows) * switch + follows)[None, :, None, None]
        log_probabilities = logits.outcomes.flatten(3).log_softmax(dim=3)
        losses = -log_probabilities.take_along_dim(true_outcome, dim=3)[..., 0]
    protocol_weights = torch.stack([weight, torch.ones_like(weight)], dim=1)  # sampled, every
    switch_loss = (losses * protocol_weights).sum() / len(switch)
    return switch_loss + side_weight * functional.cross_entropy(logits.side, side)


class NextWords(nn.Module):
    """Predict the next word's first token, as an auxiliary task.

    Attributes:
        common: The commonest tokens, which are the classes from 1. All other tokens are class 0.
    """

    common: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("common", torch.full((_N_COMMON_TOKENS,), NO_TOKEN))
        self.head = nn.Linear(width, 1 + _N_COMMON_TOKENS)

    @torch.no_grad()
    def choose_common_tokens(self, tokens: Iterable[int], embeddings: Tensor) -> None:
        """Make the commonest training tokens the classes of next-token prediction.

        Each class's output weights start from the token's row of `embeddings`, if the widths match.
        """
        token_counts = Counter(token for token in tokens if token != NO_TOKEN)
        common = [token for token, _ in token_counts.most_common(_N_COMMON_TOKENS)]
        self.common[: len(common)] = torch.tensor(common)
        if embeddings.shape[1] == self.head.in_features:  # ALBERT's and ELECTRA's may be narrower
            self.head.weight[1 : 1 + len(common)] = _INITIAL_WEIGHT_SCALE * embeddings[common]

    def forward(self, states: Tensor, following: Tensor) -> Tensor:
        """Return the mean cross-entropy of predicting each next word's first token.

        `states` has the encoder's state at each word, and `following` the target token ids. The
        padding id `NO_TOKEN` counts as a loss of 0.
        """
        matches = following[:, None] == self.common  # (words, common tokens)
        classes = torch.where(matches.any(dim=1), 1 + matches.byte().argmax(dim=1), 0)
        losses = functional.cross_entropy(self.head(states).float(), classes, reduction="none")
        return (losses * (following != NO_TOKEN)).mean()
