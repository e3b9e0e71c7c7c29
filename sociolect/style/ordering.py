"""Order a corpus's pairs, so that results don't depend on the order of its files and rows."""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from sociolect.arrays import Ints
from sociolect.style.cache import CachedPairs


class NumberedPairs(NamedTuple):
    """Parallel arrays of each post-reply pair's conversation, speaker and listener ids.

    Attributes:
        cache_row: Each pair's row in the table of pairs that is cached on disk.
        family: An id that a conversation shares with all its duplicates: the id of the first of
            them.
    """

    cache_row: Ints
    conversation: Ints
    family: Ints
    speaker: Ints
    listener: Ints


def in_file_order(cached: CachedPairs) -> NumberedPairs:
    """Return each post-reply pair's conversation, speaker and listener ids, in file order."""
    conversation = cached.table["conversation_number"].to_numpy()
    return NumberedPairs(
        cache_row=np.arange(len(conversation)),
        conversation=conversation,
        family=cached.originals[conversation],
        speaker=cached.table["speaker_number"].to_numpy(),
        listener=cached.table["listener_number"].to_numpy(),
    )


def in_sorted_order(cached: CachedPairs) -> NumberedPairs:
    """Sort post-reply pairs by conversation name, and renumber all ids by first appearance.

    Conversations of posted messages (as on social media) are sorted by a hash of their text first,
    because their names may be only line numbers.
    """
    pairs = in_file_order(cached)
    starts = np.flatnonzero(np.diff(pairs.conversation, prepend=-1))
    text_digest = np.add.reduceat(cached.table["digest"].to_numpy(), starts)  # 0 in speech
    name_rank = pc.rank(cached.table["conversation"].take(starts)).to_numpy()
    conversation_rank = np.argsort(np.lexsort((name_rank, text_digest)))
    pair_counts = np.diff(starts, append=len(pairs.conversation))
    pair_rank = np.repeat(conversation_rank, pair_counts)
    order = np.argsort(pair_rank, kind="stable")

    conversation = pair_rank[order]
    people = np.stack([pairs.speaker[order], pairs.listener[order]], axis=1)  # (pairs, 2)
    _, person_numbers = np.unique(_first_occurrence(people.ravel()), return_inverse=True)
    speaker, listener = person_numbers.reshape(-1, 2).T
    return NumberedPairs(
        cache_row=order,
        conversation=conversation,
        family=conversation[_first_occurrence(pairs.family[order])],
        speaker=speaker,
        listener=listener,
    )


def _first_occurrence(numbers: Ints) -> Ints:
    """For each entry, return the index of the first entry that has the same number."""
    first_index = np.full(numbers.max() + 1, len(numbers))
    np.minimum.at(first_index, numbers, np.arange(len(numbers)))
    indices: Ints = first_index[numbers]
    return indices
