"""Scores of generated text, over a whole split. A reply is a list of words.

Each process is given all the replies, so no metric syncs.
"""

from collections.abc import Sequence
from hashlib import blake2b

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.text import BLEUScore
from torchmetrics.utilities import dim_zero_cat


class Bleu(BLEUScore):
    """Corpus BLEU over 1- and 2-grams, from 0 to 100, with one reference for each reply."""

    full_state_update = False

    def __init__(self) -> None:
        super().__init__(n_gram=2, sync_on_compute=False)

    def update(self, preds: Sequence[Sequence[str]], target: Sequence[Sequence[str]]) -> None:
        """Add some replies, and the people's."""
        super().update([" ".join(w) for w in preds], [[" ".join(w)] for w in target])

    def compute(self) -> Tensor:
        """The score. It is 0 if no 2-gram matches."""
        return 100 * super().compute()


class Distinct(Metric):
    """DIST-n: distinct n-grams over all n-grams, or NaN if there is none."""

    full_state_update = False
    grams: list[Tensor]

    def __init__(self, n: int) -> None:
        super().__init__(sync_on_compute=False)
        self.n = n
        self.add_state("grams", [], dist_reduce_fx="cat")  # hashed, to be small

    def update(self, replies: Sequence[Sequence[str]]) -> None:
        """Add some replies. No n-gram spans two."""
        hashes = [
            _hash(words[start : start + self.n])
            for words in replies
            for start in range(len(words) - self.n + 1)
        ]
        self.grams.append(torch.tensor(hashes, dtype=torch.int64, device=self.device))

    def compute(self) -> Tensor:
        """The share. It falls as the text grows, so compare equal numbers of replies."""
        grams = dim_zero_cat(self.grams)
        return torch.tensor(len(torch.unique(grams))) / len(grams)


def _hash(words: Sequence[str]) -> int:
    return int.from_bytes(blake2b(" ".join(words).encode(), digest_size=8).digest(), signed=True)
