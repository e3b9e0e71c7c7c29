"""Pool replies of one style into the documents that classifiers read."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import NamedTuple, Self

import numpy as np

from sociolect.arrays import Floats, Ints
from sociolect.style.replies import TRAIN, Replies, assign_rows, within_budget
from sociolect.style.schemes import Scheme

_TUNING_TENTH = (0, 1, 0, 0, 0, 0, 0, 0, 0, 0)
_TRAIN_PER_TEST = 10
_ENOUGH_TO_SCORE, _MOST_POOLINGS = 3_000, 5


class Documents(NamedTuple):
    """Each document's words, between single spaces, and its style's place in the scheme."""

    texts: list[str]
    labels: Ints


def pool(labels: Ints, size: int, random: np.random.Generator, each: int | None = None) -> Ints:
    """Draw groups of `size` entries with one label, as (documents, size) indices.

    Args:
        labels: Each entry's label.
        size: Entries in a group.
        random: Chooses each document's replies.
        each: The most groups for a label. By default, as many as its entries fill.
    """
    groups = [np.empty((0, size), np.int64)]
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        filled = len(members) // size
        groups.append(random.permutation(members)[: filled * size].reshape(filled, size)[:each])
    return random.permutation(np.concatenate(groups))


@dataclass(frozen=True)
class Sample:
    """Some replies of a scheme, to draw documents from."""

    replies: Replies
    scheme: Scheme
    rows: Ints

    @classmethod
    def of(cls, replies: Replies, scheme: Scheme, part: int) -> Self:
        """A part's replies; of a large one, about as many as make `max_documents`.

        In training, each style has an equal share of that budget. Other parts keep their
        proportions, and get a tenth of it.
        """
        rows, random = scheme.rows(replies, part), replies.random("sample", scheme.kind, part)
        budget = replies.settings.max_documents * replies.settings.pool
        if part != TRAIN:
            chosen_units = within_budget(replies.unit[rows], budget // _TRAIN_PER_TEST, random)
            return cls(replies, scheme, rows[chosen_units])
        styles = range(len(scheme.styles))
        share = max(budget // len(styles), 2 * replies.settings.pool)
        chosen = [random.permutation(rows[scheme.label[rows] == s])[:share] for s in styles]
        return cls(replies, scheme, np.sort(np.concatenate(chosen)))

    @cached_property
    def labels(self) -> Ints:
        """Each reply's style."""
        return self.scheme.label[self.rows]

    @cached_property
    def texts(self) -> list[str]:
        """Each reply's words."""
        return self.replies.text(self.rows)

    @property
    def sizes(self) -> Ints:
        """How many documents one pass gives each style."""
        counts = np.bincount(self.labels, minlength=len(self.scheme.styles))
        return counts // self.replies.settings.pool

    @cached_property
    def for_scoring(self) -> Documents:
        """The documents that every classifier is scored on.

        A small sample is pooled up to five times, which averages out the luck of one pooling.
        """
        random = self.replies.random("scoring", self.scheme.kind)
        size = self.replies.settings.pool
        return self._join(
            np.concatenate([pool(self.labels, size, random) for _ in range(self._poolings)])
        )

    def balanced(self, random: np.random.Generator) -> Documents:
        """Equally many documents of each style, with no reply twice, as in the paper."""
        each = int(self.sizes.min())
        return self._join(pool(self.labels, self.replies.settings.pool, random, each))

    @cached_property
    def units(self) -> Ints:
        """Each reply's conversation, or its speaker in a split by speaker, numbered from 0."""
        return np.unique(self.replies.unit[self.rows], return_inverse=True)[1]

    def resampled(self, copies: Floats, random: np.random.Generator) -> Documents:
        """Pool the replies of a resample, which holds so many copies of each of the `units`."""
        if (copies == 1).all():
            return self.for_scoring
        drawn = np.repeat(np.arange(len(self.units)), copies.astype(int)[self.units])
        size, labels = self.replies.settings.pool, self.labels[drawn]
        poolings = [pool(labels, size, random) for _ in range(min(self._poolings, 2))]
        return self._join(drawn[np.concatenate(poolings)])

    def hold_out(self) -> tuple["Sample", "Sample"] | None:
        """Nine tenths to train on and a tenth to tune on, if each has a document of every style."""
        random = self.replies.random("tuning", self.scheme.kind)
        held = assign_rows(self.replies.unit[self.rows], self.labels, _TUNING_TENTH, random) == 1
        rest, tenth = (Sample(self.replies, self.scheme, self.rows[m]) for m in (~held, held))
        return (rest, tenth) if rest.sizes.all() and np.count_nonzero(tenth.sizes) > 1 else None

    @property
    def _poolings(self) -> int:
        return min(_MOST_POOLINGS, ceil(_ENOUGH_TO_SCORE / max(1, int(self.sizes.sum()))))

    def _join(self, groups: Ints) -> Documents:
        texts = [" ".join([self.texts[index] for index in group]) for group in groups.tolist()]
        return Documents(texts, self.labels[groups[:, 0]])
