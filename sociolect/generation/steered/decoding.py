"""Generate a language model's replies in several styles and strengths, from cached prompts."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from sociolect.generation.sampling import Decoding, next_tokens, random_draws
from sociolect.generation.steered.network import Prefix, StyledModel

_NOT_GENERATED = -1


class SteeredRequest(NamedTuple):
    """One reply for a steered language model to generate.

    Attributes:
        id: With the seed, this fixes the reply, whatever else is in its batch.
        prompt_row: Its prompt's row in the cached prefix.
        last_prompt_token: That prompt's last token, which the prefix doesn't yet include.
        style: The style's label.
        strength: How strongly the style is applied.
    """

    id: int
    prompt_row: int
    last_prompt_token: int
    style: int
    strength: float


class Candidates(NamedTuple):
    """The tokens that a reply may contain. Decoding works on indices into them.

    Attributes:
        tokens: Their ids, with shape (candidates,).
        is_end: Whether each ends a reply, with shape (candidates,).
        is_blank: Whether each is only whitespace, with shape (candidates,).
        bias: What each style adds to each one's logit, with shape (styles, candidates).
    """

    tokens: Tensor
    is_end: Tensor
    is_blank: Tensor
    bias: Tensor


@torch.inference_mode()
def generate(
    network: StyledModel,
    prefix: Prefix,
    requests: Sequence[SteeredRequest],
    candidates: Candidates,
    decoding: Decoding,
) -> list[list[int]]:
    """Generate each request's reply, and return its tokens, with its end token if it reached one.

    `prefix` holds the prompts, from `network.read_prompts`, and is left unchanged.
    """
    if not requests:
        return []
    device = network.device
    prompt_rows = torch.tensor([request.prompt_row for request in requests], device=device)
    inputs = torch.tensor([request.last_prompt_token for request in requests], device=device)
    styles = torch.tensor([request.style for request in requests], device=device)
    strengths = torch.tensor([request.strength for request in requests], device=device)

    input_styles = styles.masked_fill(strengths == 0, network.no_style)
    # To scale what the adapters do with a style, the batch is repeated without styles.
    n_copies = 1
    if network.has_adapters and any(request.strength not in (0, 1) for request in requests):
        n_copies = 2
        input_styles = torch.cat([input_styles, torch.full_like(styles, network.no_style)])
    prefix = prefix.copy_rows(prompt_rows.repeat(n_copies))

    uniform = random_draws([request.id for request in requests], decoding, device)
    replies = torch.full((len(requests), decoding.max_tokens), _NOT_GENERATED, device=device)
    active = torch.arange(len(requests), device=device)  # the replies that haven't ended
    is_still_blank = torch.ones_like(active, dtype=torch.bool)
    for step in range(decoding.max_tokens):
        inputs = inputs.repeat(n_copies)[:, None]  # (copies × active, 1)
        mask = torch.ones_like(inputs, dtype=torch.bool)
        logits = network.extend(prefix, inputs, mask, input_styles)
        logits = logits.index_select(1, candidates.tokens)  # (copies × active, candidates)
        styled = logits[: len(active)]
        unstyled = logits[-len(active) :]  # with one copy, these are the same rows
        bias = decoding.steering * candidates.bias[styles[active]]
        logits = apply_strength(styled, unstyled, bias, strengths[active, None])

        would_end_blank = candidates.is_end & is_still_blank[active, None]
        is_excluded = _excluded_candidates(styled, would_end_blank, decoding.min_p)
        logits = logits.masked_fill(is_excluded, -torch.inf)
        choices = next_tokens(logits, replies[active, :step], uniform[active, step], decoding)
        replies[active, step] = choices
        is_still_blank[active] &= candidates.is_blank[choices]
        inputs = candidates.tokens[choices]

        is_unfinished = ~candidates.is_end[choices]
        if not is_unfinished.all():  # finished replies leave the batch
            if not is_unfinished.any():
                break
            rows = is_unfinished.repeat(n_copies).nonzero()[:, 0]
            prefix.keep_rows(rows)
            input_styles = input_styles[rows]
            active = active[is_unfinished]
            inputs = inputs[is_unfinished]
    return [candidates.tokens[reply[reply != _NOT_GENERATED]].tolist() for reply in replies]


def _excluded_candidates(logits: Tensor, is_forbidden: Tensor, min_p: float) -> Tensor:
    """Return a mask of the tokens not to sample: forbidden ones, and those that fail min-p.

    A token fails if it is under `min_p` times as likely as the likeliest token that isn't
    forbidden. The tensors have shape (batch, candidate tokens). The logits are those before any
    steering towards a style.
    """
    logits = logits.masked_fill(is_forbidden, -torch.inf)
    relative_probability = (logits - logits.amax(dim=1, keepdim=True)).exp()
    return (relative_probability < min_p) | logits.isinf()


def apply_strength(
    styled: Tensor, unstyled: Tensor, bias: Tensor, strength: Tensor | float
) -> Tensor:
    """Interpolate logits from `unstyled` at strength 0 to `styled + bias` at strength 1.

    A strength above 1 extrapolates, which exaggerates the style.

    `styled` and `unstyled` are the model's logits with and without the style's embedding, and
    `bias` is the style's per-token offset.
    """
    return unstyled + strength * (styled - unstyled + bias)
