"""Generate replies in several styles and strengths, from prompts that have been read once."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from sociolect.generation.sampling import Decoding, next_tokens, random_draws
from sociolect.generation.steered.network import Past, StyledModel


class SteeredRequest(NamedTuple):
    """A reply to write. With the seed, `id` fixes it, whatever its batch.

    Attributes:
        row: Its prompt's row in the past.
        first: That prompt's last token.
    """

    id: int
    row: int
    first: int
    style: int
    strength: float


class Choices(NamedTuple):
    """The tokens that a reply may hold; which end it, or are blank; and each style's bias."""

    tokens: Tensor
    ends: Tensor
    blanks: Tensor
    bias: Tensor


@torch.inference_mode()
def generate(
    network: StyledModel,
    past: Past,
    requests: Sequence[SteeredRequest],
    choices: Choices,
    decoding: Decoding,
) -> list[list[int]]:
    """Each reply's tokens, with its end if it has reached one. Finished replies leave the batch."""
    if not requests:
        return []
    device = network.device
    _, *columns = zip(*requests, strict=True)
    rows, inputs, style, strength = (torch.tensor(column, device=device) for column in columns)
    told = style.masked_fill(strength == 0, network.no_style)
    # To exaggerate what the adapters do with a style, the batch comes again without styles.
    copies = 1 + (network.adapted and any(request.strength not in (0, 1) for request in requests))
    told = torch.cat([told, torch.full_like(told, network.no_style)][:copies])
    past = past.copy(rows.repeat(copies))
    uniform = random_draws([request.id for request in requests], decoding, device)

    replies = torch.full((len(requests), decoding.max_tokens), -1, device=device)
    active = torch.arange(len(requests), device=device)
    empty = torch.ones_like(active, dtype=torch.bool)  # such a reply may not end yet
    for step in range(decoding.max_tokens):
        inputs = inputs.repeat(copies)[:, None]
        logits = network.extend(past, inputs, torch.ones_like(inputs, dtype=torch.bool), told)
        logits = logits.index_select(1, choices.tokens)
        styled, plain = logits[: len(active)], logits[-len(active) :]
        bias = decoding.steering * choices.bias[style[active]]
        logits = steered(styled, plain, bias, strength[active, None])
        styled = styled.masked_fill(choices.ends & empty[active, None], -torch.inf)
        unlikely = (styled - styled.amax(dim=1, keepdim=True)).exp() < decoding.min_p
        logits = logits.masked_fill(unlikely | styled.isinf(), -torch.inf)
        chosen = next_tokens(logits, replies[active, :step], uniform[active, step], decoding)
        replies[active, step] = chosen
        empty[active] &= choices.blanks[chosen]
        inputs = choices.tokens[chosen]
        if not (going := ~choices.ends[chosen]).all():
            if not going.any():
                break
            past.keep(kept := going.repeat(copies).nonzero()[:, 0])
            active, inputs, told = active[going], inputs[going], told[kept]
    return [choices.tokens[row[row >= 0]].tolist() for row in replies]


def steered(styled: Tensor, plain: Tensor, bias: Tensor, strength: Tensor | float) -> Tensor:
    """Logits at some strength: none of the style at 0, and all that was learnt or counted at 1."""
    return plain + strength * (styled - plain + bias)
