"""Put a corpus's pairs in an order that the order of its files and conversations doesn't change."""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from sociolect.arrays import Ints
from sociolect.style.cache import Cached


class NumberedPairs(NamedTuple):
    """Some pairs in an order, with numbers that stand for ids.

    Attributes:
        cache_row: Each pair's row in the cache.
        family: One number for a conversation and all its copies, which is the first one's.
    """

    cache_row: Ints
    conversation: Ints
    family: Ints
    speaker: Ints
    listener: Ints


def in_file_order(cached: Cached) -> NumberedPairs:
    """The pairs as the corpus has them."""
    conversation = cached.table["conversation_number"].to_numpy()
    return NumberedPairs(
        cache_row=np.arange(len(conversation)),
        conversation=conversation,
        family=cached.originals[conversation],
        speaker=cached.table["speaker_number"].to_numpy(),
        listener=cached.table["listener_number"].to_numpy(),
    )


def in_sorted_order(cached: Cached) -> NumberedPairs:
    """Sort the conversations by name, and number everything as it first comes.

    Posted messages go by their words first, since such a name may be only a line number.
    """
    pairs = in_file_order(cached)
    starts = np.flatnonzero(np.diff(pairs.conversation, prepend=-1))
    words_digest = np.add.reduceat(cached.table["digest"].to_numpy(), starts)  # 0 in speech
    name_rank = pc.rank(cached.table["conversation"].take(starts)).to_numpy()
    conversation_rank = np.argsort(np.lexsort((name_rank, words_digest)))
    pair_counts = np.diff(starts, append=len(pairs.conversation))
    pair_rank = np.repeat(conversation_rank, pair_counts)
    order = np.argsort(pair_rank, kind="stable")

    conversation = pair_rank[order]
    people = np.stack([pairs.speaker[order], pairs.listener[order]], axis=1)
    person_numbers = np.unique(_first_places(people.ravel()), return_inverse=True)[1]
    speaker, listener = person_numbers.reshape(-1, 2).T
    return NumberedPairs(
        cache_row=order,
        conversation=conversation,
        family=conversation[_first_places(pairs.family[order])],
        speaker=speaker,
        listener=listener,
    )


def _first_places(numbers: Ints) -> Ints:
    """For each entry, the place of the first that has the same number."""
    first_place = np.full(numbers.max() + 1, len(numbers))
    np.minimum.at(first_place, numbers, np.arange(len(numbers)))
    places: Ints = first_place[numbers]
    return places
