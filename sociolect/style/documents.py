"""Pool replies of one style into the documents that the style classifiers read."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import NamedTuple, Self

import numpy as np

from sociolect.arrays import Floats, Ints
from sociolect.style.replies import TRAIN, VAL, Replies, assign_splits_by_unit, sample_whole_units
from sociolect.style.schemes import Scheme

# Of every ten training conversations, one is held out to tune on.
_TUNING_FOLDS = (TRAIN, VAL, TRAIN, TRAIN, TRAIN, TRAIN, TRAIN, TRAIN, TRAIN, TRAIN)
_TRAIN_DOCUMENTS_PER_TEST_DOCUMENT = 10
_TARGET_SCORED_DOCUMENTS = 3_000
_MAX_POOLINGS = 5
_MAX_POOLINGS_PER_RESAMPLE = 2


class Documents(NamedTuple):
    """Classifier inputs, each made of several replies in one style, with their style labels.

    Attributes:
        texts: Each document's words, separated by single spaces.
        labels: Each document's style, as an index into the list of styles.
    """

    texts: list[str]
    labels: Ints


def pool_replies(
    labels: Ints, size: int, random: np.random.Generator, max_per_label: int | None = None
) -> Ints:
    """Group replies with the same label at random, and return their indices as (groups, size).

    Args:
        labels: Each reply's label.
        size: The number of replies in a group. Those that don't fill one are left out.
        random: Chooses each group's replies, and the order of the groups.
        max_per_label: The most groups for a label. By default, as many as its replies fill.
    """
    groups = [np.empty((0, size), np.int64)]
    for label in np.unique(labels):
        members = random.permutation(np.flatnonzero(labels == label))
        n_groups = len(members) // size
        groups.append(members[: n_groups * size].reshape(n_groups, size)[:max_per_label])
    return random.permutation(np.concatenate(groups))


@dataclass(frozen=True)
class ReplySample:
    """A subset of a corpus's replies with style labels, from which classifier inputs are made.

    Each input, or document, is several replies of one style joined together.

    Attributes:
        rows: The subset, as rows of `replies`.
    """

    replies: Replies
    scheme: Scheme
    rows: Ints

    @classmethod
    def from_split(cls, replies: Replies, scheme: Scheme, part: int) -> Self:
        """Take the replies of one data split (`part`: `TRAIN`, `VAL` or `TEST`), sampled if many.

        The training split is cut to about `max_documents` documents of joined replies, divided
        equally among the styles. The other splits keep their proportions of styles, and get a tenth
        as many documents. `scheme` gives each reply's style.
        """
        settings = replies.settings
        rows = scheme.rows(replies, part)
        random = replies.random("sample", scheme.kind, part)
        max_replies = settings.max_documents * settings.pool
        if part != TRAIN:
            max_replies //= _TRAIN_DOCUMENTS_PER_TEST_DOCUMENT
            is_chosen = sample_whole_units(replies.unit[rows], max_replies, random)
            return cls(replies, scheme, rows[is_chosen])

        max_per_style = max(max_replies // len(scheme.styles), 2 * settings.pool)
        chosen_rows = [
            random.permutation(rows[scheme.label[rows] == label])[:max_per_style]
            for label in range(len(scheme.styles))
        ]
        return cls(replies, scheme, np.sort(np.concatenate(chosen_rows)))

    @cached_property
    def labels(self) -> Ints:
        """Return each reply's style label, as an index into `scheme.styles`."""
        return self.scheme.label[self.rows]

    @cached_property
    def texts(self) -> list[str]:
        """Return each reply's words, separated by single spaces."""
        return self.replies.text(self.rows)

    @property
    def documents_per_style(self) -> Ints:
        """Count the documents that each style's replies can make, using each reply once.

        A document is a fixed number of replies (the setting `pool`), joined together.
        """
        replies_per_style = np.bincount(self.labels, minlength=len(self.scheme.styles))
        return replies_per_style // self.replies.settings.pool

    @cached_property
    def scoring_documents(self) -> Documents:
        """Return the fixed documents, each of several replies, on which classifiers are scored.

        A small sample is randomly grouped into documents up to five times, which averages out the
        luck of one grouping.
        """
        random = self.replies.random("scoring", self.scheme.kind)
        size = self.replies.settings.pool
        poolings = [pool_replies(self.labels, size, random) for _ in range(self._n_poolings)]
        return self._join_replies(np.concatenate(poolings))

    def balanced_documents(self, random: np.random.Generator) -> Documents:
        """Join replies at random into equally many documents of each style, reusing no reply.

        This follows Chen, Zheng and Du (2020).
        """
        size = self.replies.settings.pool
        groups = pool_replies(
            self.labels, size, random, max_per_label=int(self.documents_per_style.min())
        )
        return self._join_replies(groups)

    @cached_property
    def bootstrap_clusters(self) -> Ints:
        """Return each reply's bootstrap cluster: its conversation, numbered from 0.

        If the train/test split is by speaker, the cluster is the reply's speaker.
        """
        return np.unique(self.replies.unit[self.rows], return_inverse=True)[1]

    def resampled_documents(self, cluster_counts: Floats, random: np.random.Generator) -> Documents:
        """Build the classifier's input documents for one cluster-bootstrap resample of replies.

        Cluster `i`, a conversation or a speaker, occurs `cluster_counts[i]` times in the resample.
        """
        if (cluster_counts == 1).all():
            return self.scoring_documents
        repeats = cluster_counts.astype(int)[self.bootstrap_clusters]
        resample = np.repeat(np.arange(len(self.rows)), repeats)
        labels = self.labels[resample]
        n_poolings = min(self._n_poolings, _MAX_POOLINGS_PER_RESAMPLE)
        poolings = [
            pool_replies(labels, self.replies.settings.pool, random) for _ in range(n_poolings)
        ]
        return self._join_replies(resample[np.concatenate(poolings)])

    def split_for_tuning(self) -> tuple["ReplySample", "ReplySample"] | None:
        """Split the replies 90:10 for hyperparameter tuning, and return (training, validation).

        A classifier reads documents, each a fixed number of replies in one style. Return None if
        the training sample can't fill a document in every style, or the validation sample in at
        least two styles.
        """
        random = self.replies.random("tuning", self.scheme.kind)
        units = self.replies.unit[self.rows]
        parts = assign_splits_by_unit(units, self.labels, _TUNING_FOLDS, random)
        train = ReplySample(self.replies, self.scheme, self.rows[parts == TRAIN])
        val = ReplySample(self.replies, self.scheme, self.rows[parts == VAL])
        if train.documents_per_style.all() and np.count_nonzero(val.documents_per_style) > 1:
            return train, val
        return None

    @property
    def _n_poolings(self) -> int:
        """Return how many times to regroup the replies at random to get enough test documents.

        A document is a classifier's input: several replies in one style, joined together.
        """
        documents_per_pooling = max(1, int(self.documents_per_style.sum()))
        return min(_MAX_POOLINGS, ceil(_TARGET_SCORED_DOCUMENTS / documents_per_pooling))

    def _join_replies(self, groups: Ints) -> Documents:
        """Join replies into documents, given their indices in the sample as (documents, size)."""
        texts = [" ".join([self.texts[index] for index in group]) for group in groups.tolist()]
        return Documents(texts, self.labels[groups[:, 0]])
