"""Which tokens a reply may hold, and how much each style favours each of them."""

from collections.abc import Collection, Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor


def count_tokens(
    replies: Sequence[Sequence[int]],
    styles: Sequence[int],
    conversations: Sequence[int],
    sizes: tuple[int, int],
) -> tuple[Tensor, Tensor]:
    """Each token's uses, as (styles, tokens), and the number of conversations that use it."""
    lengths = list(map(len, replies))
    tokens = np.fromiter(chain.from_iterable(replies), np.int64, sum(lengths))
    style, talk = (np.repeat(np.asarray(own, np.int64), lengths) for own in (styles, conversations))
    uses = np.bincount(style * sizes[1] + tokens, minlength=sizes[0] * sizes[1]).reshape(sizes)
    spread = np.bincount(np.unique(talk * sizes[1] + tokens) % sizes[1], minlength=sizes[1])
    return torch.from_numpy(uses), torch.from_numpy(spread)


def style_bias(uses: Tensor, smoothing: float) -> Tensor:
    """log((n + smoothing) / (e + smoothing)), for n uses, or e if the styles were alike."""
    uses = uses.double()
    expected = uses.sum(dim=1, keepdim=True) * uses.sum(dim=0) / uses.sum()
    return ((uses + smoothing) / (expected + smoothing)).log().float()


def allowed_tokens(
    spread: Tensor, least: int, ends: Collection[int], never: Collection[int]
) -> Tensor:
    """A mask of the tokens that `least` conversations use, less those that are no text."""
    allowed = spread >= least
    allowed[[token for token in never if token not in ends and token < len(spread)]] = False
    return allowed
