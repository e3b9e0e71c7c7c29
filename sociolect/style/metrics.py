"""How much of their style some replies show: the listener-identity paper's ACC, PWP and PWR.

A reply is a list of words, and an undefined score is NaN. Each process is given all the replies, so
no metric syncs.
"""

from collections import Counter
from collections.abc import Sequence, Set
from typing import NamedTuple

import numpy as np
import torch
from scipy.stats import hypergeom
from torch import Tensor
from torchmetrics import Metric

from sociolect.style.classifiers import Classifier
from sociolect.style.documents import pool

_POOLINGS = 10  # averages out the luck of one


class StyleAccuracy(Metric):
    """The share of documents, each of `size` replies in one style, that a classifier gets right.

    It is undefined unless each of the `styles` has that many replies.
    """

    full_state_update = False
    replies: list[tuple[str, int]]

    def __init__(self, classifier: Classifier, styles: int, size: int) -> None:
        super().__init__(sync_on_compute=False)
        self.classifier = classifier
        self.styles = styles
        self.size = size
        self.add_state("replies", [])

    def update(self, replies: Sequence[Sequence[str]], labels: Sequence[int]) -> None:
        """Add some replies."""
        self.replies += zip(map(" ".join, replies), labels, strict=True)

    def compute(self) -> Tensor:
        """The accuracy, whatever the order that the replies came in."""
        replies = sorted(self.replies)
        labels = np.array([label for _, label in replies], np.int64)
        if np.count_nonzero(np.bincount(labels) >= self.size) < self.styles:
            return torch.tensor(torch.nan)
        random, right = np.random.default_rng(0), []
        for _ in range(_POOLINGS):
            groups = pool(labels, self.size, random)
            documents = [" ".join(replies[index][0] for index in group) for group in groups]
            right.append(self.classifier.predict(documents) == labels[groups[:, 0]])
        return torch.tensor(float(np.mean(right)))


class PivotScores(NamedTuple):
    """PWP and PWR, pooled, and by style: PWP, PWR of each style's pivots, and the counts."""

    precision: Tensor
    recall: Tensor
    style_precision: Tensor
    cross_recall: Tensor
    replies: Tensor
    words: Tensor


class PivotUse(Metric):
    """Counts how often each style's replies use each of the `pivots`, which are by style."""

    full_state_update = False
    is_pivot: Tensor
    uses: Tensor
    sizes: Tensor

    def __init__(self, pivots: Sequence[Set[str]]) -> None:
        super().__init__(sync_on_compute=False)
        self.places = {word: place for place, word in enumerate(sorted(set().union(*pivots)))}
        is_pivot = torch.tensor([[word in own for word in self.places] for own in pivots])
        self.register_buffer("is_pivot", is_pivot.long(), persistent=False)  # (styles, words)
        self.add_state("uses", torch.zeros_like(self.is_pivot), dist_reduce_fx="sum")
        self.add_state("sizes", torch.zeros(len(pivots), 2).long(), dist_reduce_fx="sum")

    def update(self, replies: Sequence[Sequence[str]], labels: Sequence[int]) -> None:
        """Add some replies."""
        uses, sizes = np.zeros(self.uses.shape, np.int64), np.zeros(self.sizes.shape, np.int64)
        for words, label in zip(replies, labels, strict=True):
            np.add.at(uses[label], [self.places[w] for w in words if w in self.places], 1)
            sizes[label] += 1, len(words)
        self.uses += torch.from_numpy(uses).to(self.device)
        self.sizes += torch.from_numpy(sizes).to(self.device)

    def compute(self) -> PivotScores:
        """The paper's equations 4 and 5."""
        is_pivot, uses, (replies, words) = self.is_pivot.cpu(), self.uses.cpu(), self.sizes.cpu().T
        own, pivots = (uses * is_pivot).sum(dim=1), is_pivot.sum(dim=1)
        found = (uses > 0).long() @ is_pivot.T
        return PivotScores(
            own.sum() / words.sum() if pivots.any() else torch.tensor(torch.nan),
            found.trace() / pivots.sum(),
            torch.where(pivots > 0, own / words, torch.nan),
            found / pivots,
            replies,
            words,
        )


def expected_recall(
    replies: Sequence[Sequence[str]],
    labels: Sequence[int],
    styles: int,
    pivots: Sequence[Set[str]],
    size: int,
) -> np.ndarray:
    """The mean PWR over all draws of `size` of a style's replies, as (styles, sets of pivots).

    It is NaN for a style with fewer replies, and for a set with no pivot.
    """
    every = set().union(*pivots)
    using = [Counter[str]() for _ in range(styles)]
    for words, label in zip(replies, labels, strict=True):
        using[label].update(every.intersection(words))
    found = np.full((styles, len(pivots)), np.nan)
    for style, count in enumerate(np.bincount(np.array(labels, int), minlength=styles)):
        for place, own in enumerate(pivots):
            if own and count >= size:
                holding = np.array([using[style][word] for word in sorted(own)])
                found[style, place] = 1 - hypergeom.pmf(0, count, holding, size).mean()
    return found
