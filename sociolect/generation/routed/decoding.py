"""Generate a batch of replies, with cached keys and values for the posts and the replies."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from sociolect.errors import SociolectError
from sociolect.generation.reply_model import padded
from sociolect.generation.routed.network import Cache, RoutedGPT
from sociolect.generation.sampling import Decoding, next_tokens, random_draws


class Request(NamedTuple):
    """A post's tokens and a style. With the seed, `id` fixes the reply, whatever its batch."""

    id: int
    post: Sequence[int]
    style: int


@torch.inference_mode()
def generate(
    network: RoutedGPT,
    requests: Sequence[Request],
    start: int,
    end: int,
    decoding: Decoding,
    never: Sequence[int] = (),
) -> list[list[int]]:
    """Each reply's tokens, between `start` and `end`: at least one, and none from `never`.

    Finished replies leave the batch. The network should be in evaluation mode.
    """
    check_length(network, decoding)
    _check_posts(network, requests)
    if not requests:
        return []
    device, strength = network.tokens.weight.device, float(decoding.strength)
    cache, styles = _prepare(network, requests, strength, device)
    copies = len(styles) // len(requests)
    uniform = random_draws([request.id for request in requests], decoding, device)

    replies = torch.full((len(requests), 1 + decoding.max_tokens), end, device=device)
    replies[:, 0] = start
    active = torch.arange(len(requests), device=device)
    for step in range(decoding.max_tokens):
        states = network.decode(replies[active, step].repeat(copies)[:, None], styles, cache)[:, 0]
        if copies == 2:  # the output layer is linear, so mixing the states mixes the logits
            styled, plain = states.float().chunk(2)
            states = (plain + strength * (styled - plain)).to(states.dtype)
        logits, earlier = network.logits(states), replies[active, 1 : step + 1]
        logits[:, [*never] if step else [*never, end]] = -torch.inf
        tokens = next_tokens(logits, earlier, uniform[active, step], decoding)
        replies[active, step + 1] = tokens
        if not (going := tokens != end).all():
            if not going.any():
                break
            rows = going.repeat(copies).nonzero()[:, 0]
            active, styles, cache = active[going], styles[rows], cache.select(rows)
    return [row[: [*row, end].index(end)] for row in replies[:, 1:].tolist()]


def _prepare(
    network: RoutedGPT, requests: Sequence[Request], strength: float, device: torch.device
) -> tuple[Cache, Tensor]:
    """Encode the posts. To mix two sets of logits, the batch comes again without styles."""
    posts = padded([request.post for request in requests], device)
    cache = network.encode(posts.clamp(min=0), posts >= 0)
    styles = torch.tensor([request.style for request in requests], device=device)
    plain = torch.full_like(styles, network.no_style)
    if strength in (0, 1):
        return cache, styles if strength else plain
    twice = torch.arange(len(requests), device=device).repeat(2)
    return cache.select(twice), torch.cat([styles, plain])


def check_length(network: RoutedGPT, decoding: Decoding) -> None:
    """Refuse replies longer than the network has positions for."""
    if decoding.max_tokens > (most := network.shape.positions):
        raise SociolectError(f"max_tokens is {decoding.max_tokens}, and this model allows {most}.")


def _check_posts(network: RoutedGPT, requests: Sequence[Request]) -> None:
    most = network.shape.positions
    for request in requests:
        if not 1 <= len(request.post) <= most:
            raise SociolectError(f"a post has {len(request.post)} tokens, and needs 1 to {most}.")
