"""Define the decoding settings, and sample each reply's next token from its logits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf, isfinite
from typing import Literal, Self

import numpy as np
import torch
from torch import Tensor

from sociolect.errors import SociolectError


@dataclass(frozen=True)
class Decoding:
    """The settings for generating replies. All of them can be changed after training.

    Args:
        strength: 0 is no style, 1 is the model as trained, and more exaggerates the style.
            `natural` is the strength that the latest `validate` found to match human replies.
        temperature: Divides the logits. 0 always takes the most likely token.
        top_k: Sample from only this many of the most likely tokens.
        top_p: Sample from the smallest set of most likely tokens that has this much probability.
        repetition_penalty: Above 1, makes a token less likely once the reply has it.
        max_tokens: The most tokens in a reply.
        seed: The random seed. With an example's id, it fixes that example's reply.
        steering: For a SteeredGenerator, the weight of the styles' word counts. The strength
            multiplies it.
        min_p: For a SteeredGenerator, sample only from tokens that are at least this likely, as a
            share of the most likely one, before any steering or exaggeration.
    """

    strength: float | Literal["natural"] = 1.0
    temperature: float = 1.0
    top_k: int | None = None
    top_p: float = 1.0
    repetition_penalty: float = 1.0
    max_tokens: int = 48
    seed: int = 0
    steering: float = 0.0
    min_p: float = 0.0

    def __post_init__(self) -> None:
        for name, is_valid, rule in (
            ("strength", _is_valid_strength(self.strength), "a number, or natural"),
            ("temperature", 0 <= self.temperature < inf, "at least 0"),
            ("top_k", self.top_k is None or self.top_k >= 1, "at least 1"),
            ("top_p", 0 < self.top_p <= 1, "above 0 and at most 1"),
            ("repetition_penalty", 0 < self.repetition_penalty < inf, "above 0"),
            ("max_tokens", self.max_tokens >= 1, "at least 1"),
            ("steering", 0 <= self.steering < inf, "at least 0"),
            ("min_p", 0 <= self.min_p <= 1, "from 0 to 1"),
            ("seed", self.seed >= 0, "at least 0"),
        ):
            if not is_valid:
                raise SociolectError(f"{name} is {getattr(self, name)}, and must be {rule}.")

    def with_natural_strength(self, natural_strength: float | None) -> Self:
        """Return these settings with a style strength of "natural" replaced by its number.

        The natural strength is the one at which generated replies' styles are as recognisable as
        human replies'. Raise if it is needed and is None.
        """
        if self.strength != "natural":
            return self
        if natural_strength is None:
            raise SociolectError(
                "this run has no natural strength yet. sociolect validate finds it, if the ACC of "
                "the human replies is within the range that data.strengths gives."
            )
        return replace(self, strength=natural_strength)


def _is_valid_strength(value: float | str) -> bool:
    return value == "natural" if isinstance(value, str) else isfinite(value)


def random_draws(ids: Sequence[int], decoding: Decoding, device: torch.device) -> Tensor:
    """Return the uniform random numbers for sampling some replies, as (replies, max_tokens).

    A reply's numbers depend only on the seed and its id, and so not on the rest of its batch.
    """
    draws = [np.random.default_rng([decoding.seed, id]).random(decoding.max_tokens) for id in ids]
    return torch.tensor(np.array(draws), dtype=torch.float32, device=device)


def next_tokens(logits: Tensor, previous: Tensor, uniform: Tensor, decoding: Decoding) -> Tensor:
    """Sample the next token of each reply, and return the tokens with shape (batch,).

    Args:
        logits: Shape (batch, vocabulary).
        previous: The tokens of the replies so far, with shape (batch, length).
        uniform: A random number from 0 to 1 for each reply, so that no draw depends on another.
        decoding: The temperature, top-k, top-p and repetition penalty.
    """
    logits = logits.float()
    penalty = decoding.repetition_penalty
    if penalty != 1:
        repeated = logits.gather(1, previous)
        penalised = torch.where(repeated < 0, repeated * penalty, repeated / penalty)
        logits = logits.scatter(1, previous, penalised)
    if decoding.temperature == 0:
        return logits.argmax(dim=1)

    ranked_tokens = None
    if decoding.top_k or decoding.top_p < 1:
        vocabulary_size = logits.shape[1]
        logits, ranked_tokens = logits.topk(min(decoding.top_k or vocabulary_size, vocabulary_size))
    shifted = logits - logits.amax(dim=1, keepdim=True)  # or a low temperature would overflow
    cumulative = (shifted / decoding.temperature).softmax(dim=1).cumsum(dim=1)
    # Top-p keeps the tokens up to the first at which the cumulative probability reaches it.
    last_index = torch.searchsorted(cumulative, decoding.top_p * cumulative[:, -1:])  # (batch, 1)
    target = uniform[:, None] * cumulative.gather(1, last_index)
    index = torch.minimum(torch.searchsorted(cumulative, target, right=True), last_index)
    if ranked_tokens is None:
        return index[:, 0]
    return ranked_tokens.gather(1, index)[:, 0]
