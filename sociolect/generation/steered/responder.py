"""Generate and score replies with a steered language model, from text to text."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sociolect.arrays import in_batches
from sociolect.errors import SociolectError
from sociolect.generation.pretrained import Precision, load_causal_model
from sociolect.generation.reply_model import (
    Answer,
    Example,
    HumanLosses,
    ReplyModel,
    TokenSequences,
    Turns,
    as_turns,
    group_by_length,
    style_gains,
)
from sociolect.generation.sampling import Decoding
from sociolect.generation.steered.decoding import (
    Candidates,
    SteeredRequest,
    apply_strength,
    generate,
)
from sociolect.generation.steered.network import Prefix, StyledModel
from sociolect.generation.steered.prompts import PromptFormatter
from sociolect.hardware import Hardware, is_gpu

_CPU = Hardware()
_REPLIES_PER_BATCH = 4096  # when they are tokenized for counting
_MIN_LENGTH_RATIO = 0.75  # of the shortest sequence in a training pass to the longest


@dataclass(frozen=True)
class SteeredConfig:
    """The settings from which a steered generator is rebuilt.

    A checkpoint holds these in place of the language model's weights.

    Attributes:
        base, revision: The language model's name and commit, or its folder and None.
        chat: Whether to use its chat template, if it has one.
        styles: The number of styles.
        rank: The rank of its LoRA adapters, or 0 for none.
        has_plain: Whether the adapters were also trained on replies without a style.
        post_tokens, reply_tokens: The limits on length, as in `ReplyModel`.
    """

    base: str
    revision: str | None
    chat: bool
    styles: int
    rank: int
    has_plain: bool
    post_tokens: int
    reply_tokens: int


class SteeredResponder(ReplyModel):
    """Generates and scores replies with a language model whose logits are shifted towards a style.

    Args:
        design: The language model and the settings to build from.
        precision: The precision of the frozen weights.
        folder: A local copy of the language model, to load in place of the one that `design` names.
        hardware: Where the model will run.

    Attributes:
        bias: What each style adds to each token's logit at strength 1, as (styles, vocabulary).
        allowed: Whether a reply may contain each token, with shape (vocabulary,).
    """

    bias: Tensor
    allowed: Tensor

    def __init__(
        self,
        design: SteeredConfig,
        precision: Precision,
        folder: str | None = None,
        hardware: Hardware = _CPU,
    ) -> None:
        super().__init__(design.post_tokens, design.reply_tokens)
        dtype = hardware.frozen_dtype if precision == "auto" else getattr(torch, precision)
        if folder:
            base, tokenizer = load_causal_model(folder, None, dtype)
        else:
            base, tokenizer = load_causal_model(design.base, design.revision, dtype)
        if design.rank and not is_gpu(hardware.device):  # fused attention's CPU gradient is slow
            base.set_attn_implementation("eager")
        self.design = design
        self.prompts = PromptFormatter(tokenizer, design.chat)
        self.network = StyledModel(base, design.styles, design.rank)
        vocabulary_size = len(base.get_output_embeddings().weight)
        self.register_buffer("bias", torch.zeros(design.styles, vocabulary_size))
        self.register_buffer("allowed", torch.ones(vocabulary_size, dtype=torch.bool))
        self._check_context_length("model.reply_tokens", design.reply_tokens)

    def fit_token_counts(
        self,
        replies: Sequence[str],
        styles: Sequence[int],
        conversations: Sequence[int],
        smoothing: float,
        min_conversations: int,
    ) -> None:
        """Fit each style's logit bias, and the set of tokens that may be generated, to the replies.

        Both come from the training replies' token counts, and are stored in `bias` and `allowed`.

        Args:
            replies: The replies' texts.
            styles: Each reply's style label.
            conversations: Each reply's conversation id.
            smoothing: Added to every count, so that a rare token gets little bias.
            min_conversations: A token may be generated only if this many conversations use it.
        """
        sequences = []
        for batch in in_batches(replies, _REPLIES_PER_BATCH):
            sequences += self.prompts.encode_replies(batch)
        n_styles, vocabulary_size = self.bias.shape
        style_counts, conversation_counts = _count_tokens(
            sequences, styles, conversations, n_styles, vocabulary_size
        )
        self.bias.copy_(_style_bias(style_counts, smoothing))
        self.allowed.copy_(conversation_counts >= min_conversations)
        self.allowed[self._banned_tokens()] = False

        candidates = self._candidate_tokens()
        if (candidates.is_end | candidates.is_blank).all():
            raise SociolectError(
                f"no word of the training replies is in {min_conversations} conversations and "
                "known to the model. Lower model.min_word_conversations, or use a model of their "
                "language."
            )

    def forward(self, posts: Sequence[Turns], replies: Sequence[str], styles: Tensor) -> Tensor:
        """Return every reply token's negative log-likelihood, as a flat tensor.

        The per-style logit bias that comes from word counts (`bias`) is not applied.
        """
        prompts = self._tokenize_prompts(posts)
        return self._token_losses(prompts, self._tokenize_replies(replies), styles, steering=0)

    def answer(self, examples: Sequence[Example], decoding: Decoding) -> list[Answer]:
        """Generate a reply to each example's post, in each style and style strength that it lists.

        Strength scales the style's effect on the logits. The model must be in evaluation mode.
        """
        prompts = self._tokenize_prompts([example.turns for example in examples])
        with torch.inference_mode():
            return self._generate_answers(
                examples, prompts, self.network.read_prompts(prompts), decoding
            )

    @torch.inference_mode()
    def evaluate(
        self, examples: Sequence[Example], decoding: Decoding
    ) -> tuple[list[Answer], HumanLosses]:
        """Generate the requested replies and score the human ones, reading each prompt once."""
        device = self.network.device
        prompts = self._tokenize_prompts([example.turns for example in examples])
        replies = self._tokenize_replies([example.reply for example in examples])
        prefix = self.network.read_prompts(prompts)

        loss = 0.0
        gains: list[float] = []
        for group in group_by_length(replies, device):
            group_loss, group_gains = self._score_human_replies(
                prefix,
                rows=torch.tensor(group, device=device),
                sequences=[[prompts[row][-1], *replies[row]] for row in group],
                examples=[examples[row] for row in group],
                decoding=decoding,
            )
            loss += group_loss
            gains += group_gains

        other_prompts = [
            self.prompts.prompt(example.other_turns, self.post_tokens).tokens
            for example in examples
        ]
        styles = torch.tensor([example.style for example in examples], device=device)
        shuffled_losses = self._token_losses(other_prompts, replies, styles, decoding.steering)
        human_losses = HumanLosses(
            loss=loss,
            shuffled_loss=float(shuffled_losses.sum()),
            tokens=len(shuffled_losses),
            gains=gains,
        )
        return self._generate_answers(examples, prompts, prefix, decoding), human_losses

    def prompt_text(self, turns: Sequence[str]) -> str:
        """Return some turns as the network reads them: truncated, and in any chat template."""
        prompt = self.prompts.prompt(turns, self.post_tokens)
        return str(self.prompts.tokenizer.decode(prompt.tokens))

    def check_decoding(self, decoding: Decoding) -> None:
        """Raise if this model can't generate with these decoding settings."""
        self._check_context_length("max_tokens", decoding.max_tokens)
        super().check_decoding(decoding)

    @property
    def supports_style_strength(self) -> bool:
        """Return whether generation can weaken or exaggerate the style (a `strength` other than 1).

        With LoRA adapters, that requires some training on replies without their style.
        """
        return self.design.has_plain or not self.design.rank

    def checkpoint_config(self) -> dict[str, Any]:
        """Serialise the model's settings to plain types, for a checkpoint.

        A few embedding weights are included, which identify the base model.
        """
        embeddings = self.network.base.get_input_embeddings().weight
        return {"design": asdict(self.design), "sample": embeddings[-8:, :4].flatten().tolist()}

    def _check_context_length(self, setting: str, reply_tokens: int) -> None:
        """Raise if the longest prompt and a reply of this length exceed the model's positions."""
        config = self.network.base.config.get_text_config()
        limit = getattr(config, "max_position_embeddings", None) or 0
        n_positions = self.prompts.formatting_overhead.fixed + self.post_tokens + reply_tokens
        if 0 < limit < n_positions:
            raise SociolectError(
                f"model.post_tokens and {setting} need {n_positions:,} positions with the prompt, "
                f"and this model allows {limit:,}."
            )

    def _tokenize_prompts(self, posts: Sequence[Turns]) -> list[list[int]]:
        """Return the tokens of each post's prompt, and count the truncated posts."""
        prompts = [self.prompts.prompt(as_turns(turns), self.post_tokens) for turns in posts]
        self.text_counts["posts"] += len(prompts)
        self.text_counts["cut posts"] += sum(prompt.is_post_cut for prompt in prompts)
        return [prompt.tokens for prompt in prompts]

    def _tokenize_replies(self, texts: Sequence[str]) -> list[list[int]]:
        """Return each reply's tokens with its end token, and count the truncated replies.

        A truncated reply gets no end token, which would teach the model to break off.
        """
        sequences = []
        for tokens in self.prompts.encode_replies(texts):
            self.text_counts["replies"] += 1
            if len(tokens) > self.reply_tokens + 1:
                self.text_counts["cut replies"] += 1
                tokens = tokens[: self.reply_tokens]
            sequences.append(tokens)
        return sequences

    def _token_losses(
        self, prompts: TokenSequences, replies: TokenSequences, styles: Tensor, steering: float
    ) -> Tensor:
        """Return every reply token's cross-entropy, as a flat tensor in any order.

        The style is applied as trained (strength 1). `steering` is the weight of the per-style
        logit bias that comes from word counts.
        """
        lengths = [len(prompt) + len(reply) for prompt, reply in zip(prompts, replies, strict=True)]
        losses = []
        for group in _group_to_limit_padding(lengths, styles.device):
            group_replies = [replies[row] for row in group]
            group_prompts = [prompts[row] for row in group]
            logits = self.network(
                group_prompts, group_replies, styles[group]
            )  # (tokens, vocabulary)
            targets, mask = self.network.pad_sequences(group_replies)
            if steering:
                token_styles = styles[group, None].expand_as(mask)[mask]
                logits += steering * self.bias[token_styles]
            losses.append(functional.cross_entropy(logits, targets[mask], reduction="none"))
        return torch.cat(losses)

    def _score_human_replies(
        self,
        prefix: Prefix,
        rows: Tensor,
        sequences: TokenSequences,
        examples: Sequence[Example],
        decoding: Decoding,
    ) -> tuple[float, list[float]]:
        """Return some human replies' summed negative log-likelihood, and their style gains.

        A gain is a reply's log-likelihood in its true style, minus its mean in the other styles.
        Only the examples that are answered in every style have one.

        Args:
            prefix: The prompts of the whole batch, already read.
            rows: These replies' rows in that batch.
            sequences: For each reply, its prompt's last token and then its own tokens.
            examples: The examples that the replies belong to.
            decoding: Gives the steering, and the strength for the gains.
        """
        network = self.network
        tokens, mask = network.pad_sequences(sequences)
        has_target = mask[:, 1:]  # (replies, length)
        targets = tokens[:, 1:][has_target]  # (tokens,)
        reply_index = has_target.nonzero()[:, 0]  # (tokens,)

        def logits_in(styles: Tensor) -> Tensor:
            return network.extend(prefix.copy_rows(rows), tokens[:, :-1], has_target, styles)

        def bias_in(styles: Tensor) -> Tensor:
            return decoding.steering * self.bias[styles[reply_index]]

        def reply_log_likelihoods(logits: Tensor) -> Tensor:
            losses = functional.cross_entropy(logits, targets, reduction="none")
            return -losses.new_zeros(len(rows)).index_add(0, reply_index, losses)

        labels = rows.new_tensor([example.style for example in examples])
        true_logits = logits_in(labels)  # (tokens, vocabulary)
        loss = -float(reply_log_likelihoods(true_logits + bias_in(labels)).sum())
        if not any(example.counterfactual for example in examples):
            return loss, []

        # Without adapters, the network's logits are the same in every style. At strength 1, the
        # unstyled logits cancel out. So neither case needs another pass for them.
        strength = float(decoding.strength)
        unstyled = true_logits
        if network.has_adapters and strength != 1:
            unstyled = logits_in(torch.full_like(labels, network.no_style))
        log_likelihoods = []
        for shift in range(self.design.styles):  # a shift of 0 is the true style
            styles = (labels + shift) % self.design.styles
            styled = logits_in(styles) if shift and network.has_adapters else true_logits
            log_likelihoods.append(
                reply_log_likelihoods(apply_strength(styled, unstyled, bias_in(styles), strength))
            )
        return loss, style_gains(examples, log_likelihoods)

    def _generate_answers(
        self,
        examples: Sequence[Example],
        prompts: TokenSequences,
        prefix: Prefix,
        decoding: Decoding,
    ) -> list[Answer]:
        """Generate a reply for each style and style strength that each example requests.

        Strength scales the style's effect on the logits: 0 is no style, and 1 is as trained.
        `prompts` has each example's prompt tokens. `prefix` holds the model's state after reading
        them, with any key-value cache.
        """
        self.check_decoding(decoding)
        requests = []
        answers = []
        for row, example in enumerate(examples):
            for style, strength in example.requested_styles_and_strengths():
                request = SteeredRequest(
                    id=example.id * self.design.styles + style,
                    prompt_row=row,
                    last_prompt_token=prompts[row][-1],
                    style=style,
                    strength=float(decoding.strength if strength is None else strength),
                )
                requests.append(request)
                answers.append(Answer(example, style, text="", strength=strength))
        replies = generate(self.network, prefix, requests, self._candidate_tokens(), decoding)
        for answer, tokens in zip(answers, replies, strict=True):
            answer.text = self.prompts.decode_reply(tokens)
        return answers

    def _banned_tokens(self) -> list[int]:
        """Return the ids that stand for no text, except those that end a reply."""
        tokenizer = self.prompts.tokenizer
        vocabulary_size = len(self.allowed)
        special_ids = [id for id, token in tokenizer.added_tokens_decoder.items() if token.special]
        unused_ids = range(len(tokenizer), vocabulary_size)
        return [
            id
            for id in chain(special_ids, unused_ids)
            if id < vocabulary_size and id not in self.prompts.end_tokens
        ]

    def _candidate_tokens(self) -> Candidates:
        """Return the tokens that a reply may contain, with each style's logit bias for them.

        The result also marks those that end a reply, and those that are only whitespace.
        """
        tokens = self.allowed.nonzero()[:, 0]
        return Candidates(
            tokens=tokens,
            is_end=torch.isin(tokens, tokens.new_tensor(sorted(self.prompts.end_tokens))),
            is_blank=torch.isin(tokens, tokens.new_tensor(sorted(self.prompts.blank_tokens))),
            bias=self.bias[:, tokens],
        )


def _group_to_limit_padding(lengths: Sequence[int], device: torch.device) -> list[list[int]]:
    """Group sequences' indices, so that none is much shorter than the longest in its group.

    That saves padding on a CPU. A GPU gets one group.
    """
    indices = list(range(len(lengths)))
    if is_gpu(device):
        return [indices]
    groups: list[list[int]] = []
    longest_in_group = 0
    for index in sorted(indices, key=lambda index: -lengths[index]):
        if not groups or lengths[index] < _MIN_LENGTH_RATIO * longest_in_group:
            groups.append([])
            longest_in_group = lengths[index]
        groups[-1].append(index)
    return groups


def _count_tokens(
    replies: TokenSequences,
    styles: Sequence[int],
    conversations: Sequence[int],
    n_styles: int,
    vocabulary_size: int,
) -> tuple[Tensor, Tensor]:
    """Count each token's uses in each style, and the conversations that use it.

    The two counts have the shapes (styles, vocabulary) and (vocabulary,).
    """
    lengths = [len(reply) for reply in replies]
    tokens = np.fromiter(chain.from_iterable(replies), np.int64, sum(lengths))
    style = np.repeat(np.asarray(styles, np.int64), lengths)
    conversation = np.repeat(np.asarray(conversations, np.int64), lengths)
    # Each (style, token) and each (conversation, token) is packed into one number.
    style_keys = style * vocabulary_size + tokens
    style_counts = np.bincount(style_keys, minlength=n_styles * vocabulary_size)
    conversation_keys = np.unique(conversation * vocabulary_size + tokens)
    conversation_counts = np.bincount(
        conversation_keys % vocabulary_size, minlength=vocabulary_size
    )
    return (
        torch.from_numpy(style_counts.reshape(n_styles, vocabulary_size)),
        torch.from_numpy(conversation_counts),
    )


def _style_bias(counts: Tensor, smoothing: float) -> Tensor:
    """Return the smoothed log ratio of observed to expected token counts, as (styles, vocabulary).

    The expected count is the one that a style would have if all styles used tokens alike.
    """
    observed = counts.double()
    expected = observed.sum(dim=1, keepdim=True) * observed.sum(dim=0) / observed.sum()
    return ((observed + smoothing) / (expected + smoothing)).log().float()
