"""Generate and score replies with the routed GPT, from text to text."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Literal, NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional

from sociolect.errors import SociolectError
from sociolect.generation.reply_model import (
    Answer,
    Example,
    HumanLosses,
    ReplyModel,
    TokenSequences,
    Turns,
    as_turns,
    group_by_length,
    pad_tokens,
    style_gains,
)
from sociolect.generation.routed.network import DecoderCache, GPTConfig, RoutedGPT
from sociolect.generation.routed.vocabulary import Vocabulary
from sociolect.generation.sampling import Decoding, next_tokens, random_draws


class Request(NamedTuple):
    """One reply for the routed GPT to generate.

    Attributes:
        id: With the seed, this fixes the reply, whatever else is in its batch.
        post: The post's tokens.
        style: The style's label.
    """

    id: int
    post: Sequence[int]
    style: int


class _ReplyStates(NamedTuple):
    """The decoder's states for a batch of replies, flattened to one row for each predicted token.

    Attributes:
        states: The state from which each token is predicted, with shape (tokens, width).
        targets: The tokens, with shape (tokens,).
        reply_index: The reply that each token belongs to, with shape (tokens,).
    """

    states: Tensor
    targets: Tensor
    reply_index: Tensor


@torch.inference_mode()
def generate(
    network: RoutedGPT,
    requests: Sequence[Request],
    start: int,
    end: int,
    decoding: Decoding,
    banned_tokens: Sequence[int] = (),
) -> list[list[int]]:
    """Generate each request's reply, and return its tokens without the `start` and `end` tokens.

    A reply has at least one token. The network should be in evaluation mode.
    """
    _check_max_tokens(network, decoding)
    if not requests:
        return []
    device = network.device
    strength = float(decoding.strength)
    cache = network.encode(*pad_tokens([request.post for request in requests], device))
    styles = torch.tensor([request.style for request in requests], device=device)
    no_styles = torch.full_like(styles, network.no_style)
    active = torch.arange(len(requests), device=device)  # the replies that haven't ended

    # Other strengths than 0 and 1 mix two outputs, so the batch is repeated without styles.
    is_mixed = strength not in (0, 1)
    n_copies = 2 if is_mixed else 1
    if is_mixed:
        cache = cache.select(active.repeat(n_copies))
        styles = torch.cat([styles, no_styles])
    elif strength == 0:
        styles = no_styles

    uniform = random_draws([request.id for request in requests], decoding, device)
    replies = torch.full((len(requests), 1 + decoding.max_tokens), end, device=device)
    replies[:, 0] = start
    for step in range(decoding.max_tokens):
        inputs = replies[active, step].repeat(n_copies)[:, None]  # (copies × active, 1)
        states = network.decode(inputs, styles, cache)[:, 0]  # (copies × active, width)
        if is_mixed:  # the output layer is linear, so mixing the states mixes the logits
            styled, unstyled = states.float().chunk(2)
            states = (unstyled + strength * (styled - unstyled)).to(states.dtype)
        logits = network.logits(states)  # (active, vocabulary)
        logits[:, list(banned_tokens)] = -torch.inf
        if step == 0:
            logits[:, end] = -torch.inf
        previous = replies[active, 1 : step + 1]
        tokens = next_tokens(logits, previous, uniform[active, step], decoding)
        replies[active, step + 1] = tokens

        is_unfinished = tokens != end
        if not is_unfinished.all():  # finished replies leave the batch
            if not is_unfinished.any():
                break
            rows = is_unfinished.repeat(n_copies).nonzero()[:, 0]
            active = active[is_unfinished]
            styles = styles[rows]
            cache = cache.select(rows)
    return [
        reply[: reply.index(end)] if end in reply else reply for reply in replies[:, 1:].tolist()
    ]


def _check_max_tokens(network: RoutedGPT, decoding: Decoding) -> None:
    """Raise if a reply could be longer than the network has positions for."""
    limit = network.shape.positions
    if decoding.max_tokens > limit:
        raise SociolectError(f"max_tokens is {decoding.max_tokens}, and this model allows {limit}.")


class RoutedResponder(ReplyModel):
    """Generates and scores replies with a routed GPT and its vocabulary.

    Args:
        network: The routed GPT.
        vocabulary: Turns text into the network's tokens.
        post_tokens: The most tokens of the turns before a reply. Longer input keeps its end.
        reply_tokens: The most tokens of a reply to score. A longer reply keeps its start.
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
        super().__init__(post_tokens, reply_tokens)
        # A post is read with a start and an end token, and a reply with a start token.
        positions_needed = {"post_tokens": post_tokens + 2, "reply_tokens": reply_tokens + 1}
        for setting, n_positions in positions_needed.items():
            excess = n_positions - network.shape.positions
            if excess > 0:
                raise SociolectError(f"model.{setting} is {excess} more than this GPT allows.")
        self.network = network
        self.vocabulary = vocabulary
        self.style_dropout = style_dropout
        network.speaker_tokens = vocabulary.speaker_tokens
        self._reply_start = vocabulary.start
        if vocabulary.speaker_tokens:
            _, self._reply_start = vocabulary.speaker_tokens

    def forward(self, posts: Sequence[Turns], replies: Sequence[str], styles: Tensor) -> Tensor:
        """Return the negative log-likelihood of every reply token, as a flat tensor."""
        if self.training:
            is_dropped = torch.rand(len(styles), device=styles.device) < self.style_dropout
            styles = styles.masked_fill(is_dropped, self.network.no_style)
        cache = self._encode_posts(posts)
        decoded = self._decode_replies(cache, self._tokenize_replies(replies), styles)
        return self._token_losses(decoded.states, decoded.targets)

    def answer(self, examples: Sequence[Example], decoding: Decoding) -> list[Answer]:
        """Generate every reply that the examples request. The model must be in evaluation mode."""
        examples = [example for example in examples if example.answer_in or example.strengths]
        posts = self._tokenize_posts([example.turns for example in examples])
        n_styles = self.network.no_style
        # `generate` takes one strength at a time. None, the default strength, comes first.
        batches: dict[float | None, list[tuple[Example, Request]]] = {None: []}
        for example, post in zip(examples, posts, strict=True):
            for style, strength in example.requested_styles_and_strengths():
                request = Request(id=example.id * n_styles + style, post=post, style=style)
                batches.setdefault(strength, []).append((example, request))

        ids_without_text = range(self.vocabulary.size, self.network.shape.tokens)
        answers = []
        for strength, batch in batches.items():
            settings = decoding if strength is None else replace(decoding, strength=strength)
            self.check_decoding(settings)
            replies = generate(
                self.network,
                requests=[request for _, request in batch],
                start=self._reply_start,
                end=self.vocabulary.end,
                decoding=settings,
                banned_tokens=[*self.vocabulary.banned_tokens, *ids_without_text],
            )
            for (example, request), tokens in zip(batch, replies, strict=True):
                text = self.vocabulary.decode(tokens)
                answers.append(Answer(example, request.style, text, strength))
        return answers

    def evaluate(
        self, examples: Sequence[Example], decoding: Decoding
    ) -> tuple[list[Answer], HumanLosses]:
        """Generate the replies that the examples request, and score their human replies."""
        answers = self.answer(examples, decoding)
        replies = [example.reply for example in examples]
        styles = torch.tensor([example.style for example in examples], device=self.network.device)
        losses = self([example.turns for example in examples], replies, styles)
        shuffled_losses = self([example.other_turns for example in examples], replies, styles)
        counterfactuals = [example for example in examples if example.counterfactual]
        return answers, HumanLosses(
            loss=float(losses.sum()),
            shuffled_loss=float(shuffled_losses.sum()),
            tokens=len(losses),
            gains=self._style_gains(counterfactuals, float(decoding.strength)),
        )

    def prompt_text(self, turns: Sequence[str]) -> str:
        """Return some turns as the network reads them: truncated, and with the special tokens."""
        counts_before = self.text_counts.copy()
        (tokens,) = self._tokenize_posts([turns])
        self.text_counts = counts_before  # training counts this post itself
        return str(self.vocabulary.tokenizer.decode(tokens, skip_special_tokens=False))

    def check_decoding(self, decoding: Decoding) -> None:
        """Raise if this model can't generate with these decoding settings."""
        _check_max_tokens(self.network, decoding)
        if decoding.steering or decoding.min_p:
            raise SociolectError("steering and min_p are settings of a SteeredGenerator alone.")
        super().check_decoding(decoding)

    @property
    def supports_style_strength(self) -> bool:
        """Return whether generation can weaken or exaggerate the style (a `strength` other than 1).

        That requires some training on replies without their style (`style_dropout` above 0).
        """
        return bool(self.style_dropout)

    def checkpoint_config(self) -> dict[str, Any]:
        """Serialise the architecture, vocabulary and settings to plain types, for a checkpoint."""
        return {
            "shape": asdict(self.network.shape),
            "styles": self.network.no_style,
            "dropout": self.network.dropout.p,
            "vocabulary": self.vocabulary.to_dict(),
            "settings": {
                "post_tokens": self.post_tokens,
                "reply_tokens": self.reply_tokens,
                "style_dropout": self.style_dropout,
            },
        }

    @classmethod
    def restore(cls, description: Mapping[str, Any]) -> Self:
        """Rebuild a model, with random weights, from what its `checkpoint_config` returned."""
        shape = GPTConfig(**description["shape"])
        network = RoutedGPT(shape, description["styles"], description["dropout"])
        vocabulary = Vocabulary.restore(**description["vocabulary"])
        return cls(network, vocabulary, **description["settings"])

    def _encode_posts(self, posts: Sequence[Turns]) -> DecoderCache:
        """Tokenize some posts, and run the encoder on them."""
        tokens, mask = pad_tokens(self._tokenize_posts(posts), self.network.device)
        return self.network.encode(tokens, mask)

    def _decode_replies(
        self, cache: DecoderCache, replies: TokenSequences, styles: Tensor
    ) -> _ReplyStates:
        """Run the decoder over known replies (teacher forcing), in groups of similar length."""
        states = []
        targets = []
        reply_index = []
        for group in group_by_length(replies, styles.device):
            rows = torch.tensor(group, device=styles.device)
            tokens, mask = pad_tokens([replies[row] for row in group], styles.device)
            group_states = self.network.decode(tokens[:, :-1], styles[rows], cache.select(rows))
            has_target = mask[:, 1:]  # (group, length)
            states.append(group_states[has_target])
            targets.append(tokens[:, 1:][has_target])
            reply_index.append(rows[has_target.nonzero()[:, 0]])
        return _ReplyStates(torch.cat(states), torch.cat(targets), torch.cat(reply_index))

    def _token_losses(self, states: Tensor, targets: Tensor) -> Tensor:
        """Return the cross-entropy of each target token, given (tokens, width) decoder states."""
        logits = self.network.logits(states).float()
        return functional.cross_entropy(logits, targets, reduction="none")

    def _style_gains(self, examples: Sequence[Example], strength: float) -> list[float]:
        """Return each human reply's log-likelihood in its true style, minus its mean in others.

        `strength` scales the style's effect on the logits: 0 is no style, and 1 is as trained.
        """
        if not examples:
            return []
        n_styles = self.network.no_style
        cache = self._encode_posts([example.turns for example in examples])
        replies = self._tokenize_replies([example.reply for example in examples])
        labels = torch.tensor([example.style for example in examples], device=self.network.device)
        no_styles = torch.full_like(labels, self.network.no_style)
        unstyled = self._decode_replies(cache, replies, no_styles)
        log_likelihoods = []
        for shift in range(n_styles):  # a shift of 0 is the true style
            styled = self._decode_replies(cache, replies, (labels + shift) % n_styles)
            states = unstyled.states + strength * (styled.states - unstyled.states)
            losses = self._token_losses(states, styled.targets)
            reply_losses = losses.new_zeros(len(examples)).index_add(0, styled.reply_index, losses)
            log_likelihoods.append(-reply_losses)
        return style_gains(examples, log_likelihoods)

    def _tokenize_posts(self, posts: Sequence[Turns]) -> list[list[int]]:
        """Return the encoder's input for each post: any earlier turns' tokens, then its own."""
        sequences = []
        for turns in posts:
            *earlier, post = as_turns(turns)
            tokenized_turns = self.vocabulary.encode(earlier)
            tokenized_turns += self._tokenize_and_count("posts", [post], self.post_tokens)
            sequences.append(self._join_turns(tokenized_turns))
        return sequences

    def _join_turns(self, turns: TokenSequences) -> list[int]:
        """Join tokenized turns into one sequence, keeping as many of the latest tokens as fit.

        Each turn starts with a speaker token or, if there are none, ends with the end token.
        """
        vocabulary = self.vocabulary
        tokens: list[int] = []
        for turns_back, turn in enumerate(reversed(turns)):
            room = self.post_tokens - len(tokens)
            if room <= 0:
                break
            if vocabulary.speaker_tokens:  # the post, 0 turns back, is the listener's
                tokens = [vocabulary.speaker_tokens[turns_back % 2], *turn[-room:], *tokens]
            else:
                tokens = [*turn[-room:], vocabulary.end, *tokens]
        return [vocabulary.start, *tokens]

    def _tokenize_replies(self, texts: Sequence[str]) -> list[list[int]]:
        """Return each reply's tokens between a start and an end token.

        A truncated reply gets no end token, which would teach the model to break off.
        """
        sequences = []
        for tokens in self._tokenize_and_count("replies", texts, self.reply_tokens):
            if len(tokens) > self.reply_tokens:
                sequences.append([self._reply_start, *tokens[: self.reply_tokens]])
            else:
                sequences.append([self._reply_start, *tokens, self.vocabulary.end])
        return sequences

    def _tokenize_and_count(
        self, kind: Literal["posts", "replies"], texts: Sequence[str], max_tokens: int
    ) -> list[list[int]]:
        """Return each text's token ids, untruncated, and update the counts in `text_counts`.

        Those count the texts over `max_tokens` and the unknown tokens, for `truncation_report`.
        """
        sequences = self.vocabulary.encode(texts)
        for tokens in sequences:
            self.text_counts[kind] += 1
            if len(tokens) > max_tokens:
                self.text_counts[f"cut {kind}"] += 1
            self.text_counts["tokens"] += len(tokens)
            self.text_counts["unknown"] += tokens.count(self.vocabulary.unknown)
        return sequences
