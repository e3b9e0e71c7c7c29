"""Define a network whose phrase-relevance head (LIL) learns the real effect of removals.

Two things make the effect of removing a phrase learnable. First, positions are counted from the
boundary. Otherwise removing any phrase moves every later word, and that shift, not the phrase, is
most of the effect. Second, LIL estimates the direction and the size of the change separately, so
that uncertainty about one doesn't shrink the other.

The change is in the log odds of a target class: the second of two classes, or else the likeliest.
"""

from collections.abc import Callable, Sequence
from inspect import signature
from math import ceil
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel

from sociolect.errors import SociolectError
from sociolect.prediction.lil import Logits, Losses, masked_mean, weighted_cross_entropy
from sociolect.prediction.windows import Window, WindowBatch, without_phrase

_SAMPLED_WINDOW_SHARE = 1 / 3  # the share of a batch's windows that LIL is trained on
_REMOVALS_PER_WINDOW = 4

_N_SCALAR_FEATURES = 9  # how many `_scalar_features` returns
_N_LIL_OUTPUTS = 2  # the direction and the size of the change
_LIL_HIDDEN_SIZE = 128
_SMALL_FEATURE_SCALE = 3  # enlarges the two features whose values are small
_LOG_LENGTH_CENTRE = 4  # is subtracted from the log of a window's number of tokens

_TYPICAL_CHANGE = 0.1  # in log odds; the unit of LIL's estimate of size
_NEGLIGIBLE_CHANGE = 0.003  # in log odds; is added to a real change's size before taking its log


Collate = Callable[[Sequence[Window]], WindowBatch]


class FaithfulLil(nn.Module):
    """Estimate how removing each phrase would change a network's prediction.

    The head that does so, the locally interpretable layer (LIL), is trained on real removals. It
    reads the encoder's states, but passes no gradient back to them. A subclass sets `encoder`,
    calls `_build_heads`, and gives `_states_and_logits`.
    """

    encoder: PreTrainedModel

    def _build_heads(self, classes: int, reads_words: bool) -> None:
        """Create `head`, which classifies a pooled state, and the phrase-relevance head (LIL).

        Args:
            classes: The number of classes.
            reads_words: Let LIL read each phrase's word embeddings too. Where one word decides the
                class, every state of the last layer shows the class, and none shows which word.
        """
        hidden_size = self.encoder.config.hidden_size
        self.head = nn.Linear(hidden_size, classes)
        self.reads_words = reads_words
        n_lil_inputs = _N_SCALAR_FEATURES + 2 * hidden_size  # a phrase's state and its window's
        if reads_words:
            word_embeddings = cast(nn.Embedding, self.encoder.get_input_embeddings())
            n_lil_inputs += word_embeddings.embedding_dim
        self.lil_head = nn.Sequential(
            nn.Linear(n_lil_inputs, _LIL_HIDDEN_SIZE),
            nn.GELU(),
            nn.Linear(_LIL_HIDDEN_SIZE, _LIL_HIDDEN_SIZE),
            nn.GELU(),
            nn.Linear(_LIL_HIDDEN_SIZE, _N_LIL_OUTPUTS),
        )

    def lil_parameters(self) -> list[nn.Parameter]:
        """List the weights of the locally interpretable layer (LIL), which only its loss trains."""
        return list(self.lil_head.parameters())

    def forward(self, batch: WindowBatch) -> Logits:
        """Return each input's class logits, and an estimate of them with each phrase removed.

        The estimate adds to the logits the change that the phrase-relevance head (LIL) predicts.
        """
        states, logits = self._states_and_logits(batch)
        direction_logit, log_size = self._estimate_changes(batch, states, logits).unbind(dim=-1)
        change = direction_logit.sign() * log_size.exp() * _TYPICAL_CHANGE  # (batch, phrases)
        is_target = _target_class_mask(logits)
        ablated = logits[:, None] + change[..., None] * is_target[:, None]
        return Logits(logits, ablated)

    def losses(
        self, batch: WindowBatch, collate: Collate, class_weights: Tensor | None = None
    ) -> Losses:
        """Return the classification loss, and the loss of the locally interpretable layer (LIL).

        LIL's is its error in estimating the effect of deleting some randomly chosen phrases.
        `collate` makes a batch of the inputs with those phrases deleted.
        """
        _, logits = self._states_and_logits(batch)
        prediction_loss = weighted_cross_entropy(logits, batch.labels, class_weights)
        return Losses(prediction=prediction_loss, lil=self._lil_loss(batch, collate))

    def _lil_loss(self, batch: WindowBatch, collate: Collate) -> Tensor:
        """Return the phrase-relevance head's (LIL's) error on the effect of removing phrases.

        Random phrases are really removed from random inputs of the batch, and `collate` makes a
        batch of the results. The loss covers both the direction and the size of the change in log
        odds.
        """
        device = batch.tokens.device
        sampled_batch = collate(_sample_windows(batch.windows)).to(device)
        removals = _sample_removals(sampled_batch)
        if not removals:
            # DDP waits for a gradient of every weight, so even a loss of zero must use them all.
            weight_sums = [weight.sum() for weight in self.lil_head.parameters()]
            return 0 * torch.stack(weight_sums).sum()

        ablated_windows = [
            without_phrase(sampled_batch.windows[row], sampled_batch.phrases[row][phrase_index])
            for row, phrase_index in removals
        ]
        ablated_batch = collate(ablated_windows).to(device)
        was_training = self.training
        self.eval()  # the noise of dropout would hide the change
        with torch.no_grad():
            states, full_logits = self._states_and_logits(sampled_batch)
            _, ablated_logits = self._states_and_logits(ablated_batch)
        self.train(was_training)

        rows, phrase_indices = torch.tensor(removals).unbind(dim=-1)
        is_target = _target_class_mask(full_logits)[rows]
        real_change = _log_odds(ablated_logits, is_target) - _log_odds(full_logits[rows], is_target)
        real_direction = (real_change > 0).float()
        real_log_size = ((real_change.abs() + _NEGLIGIBLE_CHANGE) / _TYPICAL_CHANGE).log()

        estimates = self._estimate_changes(sampled_batch, states, full_logits)[rows, phrase_indices]
        direction_logit, log_size = estimates.unbind(dim=-1)
        direction_loss = functional.binary_cross_entropy_with_logits(
            direction_logit, real_direction
        )
        size_loss = functional.l1_loss(log_size, real_log_size)
        return direction_loss + size_loss

    def _states_and_logits(self, batch: WindowBatch) -> tuple[Tensor, Tensor]:
        """Run the encoder, and return each token's state and each input's logits, in float32."""
        raise NotImplementedError

    def _estimate_changes(self, batch: WindowBatch, states: Tensor, logits: Tensor) -> Tensor:
        """Estimate how removing each phrase changes the log odds, as (batch, phrases, 2).

        The two outputs are the logit that the change favours the target class, and the log of its
        size in units of `_TYPICAL_CHANGE`. The target class is the second of two, or else the
        likeliest.
        """
        with torch.autocast(states.device.type, enabled=False):
            with torch.no_grad():
                inputs = self._lil_inputs(batch, states, _target_class_mask(logits[:, None]))
            estimates: Tensor = self.lil_head(inputs)
        return estimates

    def _lil_inputs(self, batch: WindowBatch, states: Tensor, is_target: Tensor) -> Tensor:
        """Build the input of the phrase-relevance head (LIL), with a vector for each phrase.

        It joins the phrase's scalar features, its mean hidden state, and the whole input's.
        `is_target` marks the class whose log odds the features use.
        """
        window_mask = batch.averaged[:, None]
        window_state = masked_mean(states, window_mask)  # (batch, 1, width)
        phrase_states = masked_mean(states, batch.phrase_mask)  # (batch, phrases, width)
        remainder_states = masked_mean(states, window_mask & ~batch.phrase_mask)

        scalar_features = _scalar_features(
            batch,
            window_log_odds=_log_odds(self.head(window_state), is_target),
            phrase_log_odds=_log_odds(self.head(phrase_states), is_target),
            remainder_log_odds=_log_odds(self.head(remainder_states), is_target),
        )
        inputs = [scalar_features, phrase_states, window_state.expand_as(phrase_states)]
        if self.reads_words:
            token_embeddings = self.encoder.get_input_embeddings()(batch.tokens).float()
            phrase_embeddings = masked_mean(token_embeddings, batch.phrase_mask)
            inputs.append(functional.layer_norm(phrase_embeddings, phrase_embeddings.shape[-1:]))
        return torch.cat(inputs, dim=-1)


class FaithfulNetwork(FaithfulLil):
    """Classify a mean-pooled input, and learn the real effect of removing each of its phrases.

    Token positions are counted from the end of the dialogue, where the prediction is made, so that
    a removal doesn't move the later words.
    """

    def __init__(
        self, encoder: PreTrainedModel, classes: int = 2, reads_words: bool = False
    ) -> None:
        super().__init__()
        if "position_ids" not in signature(encoder.forward).parameters:
            raise SociolectError(
                f"model.faithful: a {encoder.config.model_type} encoder can't be given its tokens' "
                "positions. BERT, RoBERTa and XLM-R can."
            )
        self.encoder = encoder
        # RoBERTa's positions start after its padding token's id. Other encoders' start at 0.
        embeddings = getattr(encoder, "embeddings", None)
        self.first_position = getattr(embeddings, "padding_idx", -1) + 1
        self._build_heads(classes, reads_words)

    def _states_and_logits(self, batch: WindowBatch) -> tuple[Tensor, Tensor]:
        positions = batch.anchored + self.first_position
        states = self.encoder(batch.tokens, batch.mask, position_ids=positions).last_hidden_state
        with torch.autocast(states.device.type, enabled=False):
            window_state = masked_mean(states.float(), batch.averaged[:, None])[:, 0]
            return states.float(), self.head(window_state)


def _sample_windows(windows: Sequence[Window]) -> list[Window]:
    """Choose at random the inputs of a batch that train the phrase-relevance head (LIL)."""
    n_sampled = ceil(_SAMPLED_WINDOW_SHARE * len(windows))
    rows = torch.randperm(len(windows))[:n_sampled]
    return [windows[row] for row in rows.tolist()]


def _sample_removals(batch: WindowBatch) -> list[tuple[int, int]]:
    """Choose random phrases to remove from each input, as (batch row, phrase index) pairs."""
    removals = []
    for row, phrases in enumerate(batch.phrases):
        phrase_indices = torch.randperm(len(phrases))[:_REMOVALS_PER_WINDOW]
        removals += [(row, phrase_index) for phrase_index in phrase_indices.tolist()]
    return removals


def _scalar_features(
    batch: WindowBatch,
    *,
    window_log_odds: Tensor,
    phrase_log_odds: Tensor,
    remainder_log_odds: Tensor,
) -> Tensor:
    """Compute features of each phrase for the relevance head: log odds, position and length.

    Args:
        batch: The model's inputs (windows of dialogue).
        window_log_odds: The log odds from the window's mean-pooled hidden state, (batch, 1).
        phrase_log_odds: Those from each phrase's mean state, (batch, phrases).
        remainder_log_odds: Those from the mean state outside each phrase, (batch, phrases).

    Returns:
        The features, (batch, phrases, features). Trained weights depend on their order and scale.
    """
    _, n_phrases, n_tokens = batch.phrase_mask.shape
    window_length = batch.mask.sum(dim=-1, keepdim=True)
    phrase_length = batch.phrase_mask.sum(dim=-1).clamp(min=1)

    token_indices = torch.arange(n_tokens, device=batch.phrase_mask.device)
    last_phrase_token = (batch.phrase_mask * token_indices).amax(dim=-1)
    last_dialogue_token = window_length - 2  # the window's last token is the end token
    tokens_to_boundary = (last_dialogue_token - last_phrase_token).clamp(min=0)

    in_prompt_rows = []
    for phrases in batch.phrases:
        padding = [False] * (n_phrases - len(phrases))
        in_prompt_rows.append([bool(phrase.attribute) for phrase in phrases] + padding)
    in_prompt = torch.tensor(in_prompt_rows, device=window_log_odds.device)

    features = [
        _SMALL_FEATURE_SCALE * (remainder_log_odds - window_log_odds),
        phrase_log_odds - window_log_odds,
        window_log_odds,
        tokens_to_boundary.log1p(),
        tokens_to_boundary == 0,
        phrase_length.log(),
        _SMALL_FEATURE_SCALE * phrase_length / window_length,
        window_length.log() - _LOG_LENGTH_CENTRE,
        in_prompt,
    ]
    columns = [feature.float().expand(-1, n_phrases) for feature in features]
    return torch.stack(columns, dim=-1)


def _target_class_mask(logits: Tensor) -> Tensor:
    """Mark the target class in each row of logits: the second of two, or else the likeliest."""
    n_classes = logits.shape[-1]
    likeliest_class = logits.argmax(dim=-1, keepdim=True)
    target_class = torch.ones_like(likeliest_class) if n_classes == 2 else likeliest_class
    return torch.arange(n_classes, device=logits.device) == target_class


def _log_odds(logits: Tensor, is_target: Tensor) -> Tensor:
    """Compute the log odds of the target class against all the others."""
    target_logit = (logits * is_target).sum(dim=-1)
    other_logits = logits.masked_fill(is_target, -torch.inf)
    return target_logit - other_logits.logsumexp(dim=-1)
