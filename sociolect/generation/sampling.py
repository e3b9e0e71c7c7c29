"""Choose each reply's next token from its logits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isfinite
from typing import Literal, Self

import numpy as np
import torch
from torch import Tensor

from sociolect.errors import SociolectError


@dataclass(frozen=True)
class Decoding:
    """How replies are generated. None of it depends on training.

    Args:
        strength: 0 is no style, 1 is the paper's model, and more exaggerates the style.
            `natural` is the one that the latest `validate` found.
        temperature: Divides the logits. 0 always takes the likeliest token.
        top_k: Draw from only this many of the likeliest tokens.
        top_p: Draw from the fewest likeliest tokens that hold this much probability.
        repetition_penalty: Above 1, makes a token less likely once the reply has it.
        max_tokens: The longest reply.
        seed: With an example's id, fixes its reply.
        steering: For a language model, the weight of the styles' word counts, times the strength.
        min_p: For a language model, draw only from tokens that are at least this likely, as a
            share of the likeliest, before any steering or exaggeration.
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
        for name, sound, rule in (
            ("strength", _is_strength(self.strength), "a number, or natural"),
            ("temperature", 0 <= self.temperature < float("inf"), "at least 0"),
            ("top_k", self.top_k is None or self.top_k >= 1, "at least 1"),
            ("top_p", 0 < self.top_p <= 1, "above 0 and at most 1"),
            ("repetition_penalty", 0 < self.repetition_penalty < float("inf"), "above 0"),
            ("max_tokens", self.max_tokens >= 1, "at least 1"),
            ("steering", 0 <= self.steering < float("inf"), "at least 0"),
            ("min_p", 0 <= self.min_p <= 1, "from 0 to 1"),
            ("seed", self.seed >= 0, "at least 0"),
        ):
            if not sound:
                raise SociolectError(f"{name} is {getattr(self, name)}, and must be {rule}.")

    def with_natural(self, strength: float | None) -> Self:
        """These settings with a number for their strength, given the natural one if it is known."""
        if self.strength != "natural":
            return self
        if strength is None:
            raise SociolectError(
                "this run has no natural strength yet. sociolect validate finds it, if the "
                "people's ACC lies within what data.strengths reach."
            )
        return replace(self, strength=strength)


def _is_strength(value: float | str) -> bool:
    return value == "natural" if isinstance(value, str) else isfinite(value)


def random_draws(ids: Sequence[int], decoding: Decoding, device: torch.device) -> Tensor:
    """For each reply's id, a number from 0 to 1 for each token, whatever the batch."""
    draws = [np.random.default_rng([decoding.seed, id]).random(decoding.max_tokens) for id in ids]
    return torch.tensor(np.array(draws), dtype=torch.float32, device=device)


def next_tokens(logits: Tensor, earlier: Tensor, uniform: Tensor, decoding: Decoding) -> Tensor:
    """One token for each row.

    Args:
        logits: (batch, tokens).
        earlier: The replies so far, (batch, length).
        uniform: A random number from 0 to 1 for each row, so that no row's draw depends on another.
        decoding: How a token is drawn.
    """
    logits, penalty = logits.float(), decoding.repetition_penalty
    if penalty != 1:
        used = logits.gather(1, earlier)
        logits = logits.scatter(1, earlier, torch.where(used < 0, used * penalty, used / penalty))
    if decoding.temperature == 0:
        return logits.argmax(dim=1)

    tokens = None
    if decoding.top_k or decoding.top_p < 1:
        logits, tokens = logits.topk(min(decoding.top_k or logits.shape[1], logits.shape[1]))
    below_best = logits - logits.amax(dim=1, keepdim=True)  # a low temperature would overflow
    cumulative = (below_best / decoding.temperature).softmax(dim=1).cumsum(dim=1)
    # Top-p keeps the tokens up to the first at which the cumulative probability reaches it.
    last = torch.searchsorted(cumulative, decoding.top_p * cumulative[:, -1:])
    drawn = torch.searchsorted(
        cumulative, uniform[:, None] * cumulative.gather(1, last), right=True
    )
    drawn = torch.minimum(drawn, last)
    return (drawn if tokens is None else tokens.gather(1, drawn))[:, 0]
