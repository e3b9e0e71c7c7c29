"""Find duplicate and near-duplicate conversations, in time that is linear in the corpus's size.

Each conversation gets a sketch: a one-permutation MinHash of its word 4-grams, with one byte for
each bin. Only sketches that agree on a small band of bins are compared (locality-sensitive
hashing). Speakers, letter case and punctuation are ignored.
"""

from collections.abc import Iterable, Sequence
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from sociolect.arrays import Ints, Mask
from sociolect.corpora.conversation import Conversation

Sketches = NDArray[np.uint8]  # a row for each conversation
_Hashes = NDArray[np.uint64]

_NGRAM_LENGTH = 4  # words
_BIN_COUNT = 96
_BAND_WIDTH = 3  # bins
_EMPTY_BIN = 255  # the value of a bin into which no n-gram fell
_MAX_HASH = 2**64 - 1
_TEXT_HASH_BYTES = 8
# Among no more conversations than this, narrower bands find more duplicates at little cost.
_SMALL_CORPUS = 100_000
_MIN_FILLED_BINS = 12  # shorter conversations, such as two greetings, are alike by chance
_SHORT_FILLED_BINS = 2 * _BIN_COUNT / 3  # a pair that fills no more bins counts as short
# The share of their n-grams that duplicates have in common. Changing one word in ten leaves half.
_MIN_SIMILARITY = 0.4
_MIN_SIMILARITY_IF_SHORT = 0.8
_BATCH_CHARACTERS = 20_000  # the arrays for a batch of this size stay in a processor's cache
_BATCH_PAIRS = 100_000

_random = np.random.default_rng(0)
_BYTE_HASHES = _random.integers(2**64, size=256, dtype=np.uint64)
_ODD_MULTIPLIERS = _random.integers(2**64, size=16, dtype=np.uint64) | np.uint64(1)
_IS_WORD_BYTE = np.array([byte > 127 or chr(byte).isalnum() for byte in range(256)])
# The first UTF-8 byte of a Chinese or Japanese character. Each such character counts as a word.
_IS_CJK_LEAD_BYTE = np.isin(np.arange(256), range(0xE3, 0xEA))


class DuplicateFinder:
    """Finds the duplicates in a stream of conversations, keeping only 96 bytes for each."""

    def __init__(self) -> None:
        self._sketches = bytearray()
        self._batch: list[str] = []
        self._batch_characters = 0

    def add(self, conversation: Conversation) -> None:
        """Add a conversation to those that are checked for duplicates and near-duplicates."""
        text = _conversation_text(conversation)
        self._batch.append(text)
        self._batch_characters += len(text)
        if self._batch_characters > _BATCH_CHARACTERS:
            self._sketch_batch()

    def first_duplicate_indices(self) -> Ints:
        """Return, for each conversation added, the index of the first in its group of duplicates.

        A conversation without an earlier duplicate gets its own index.
        """
        return _first_duplicate_indices(self.sketches())

    def sketches(self) -> Sketches:
        """Return the MinHash sketch of every conversation added so far, one to a row.

        Another finder can take them over with `add_sketches`.
        """
        self._sketch_batch()
        return np.frombuffer(self._sketches, np.uint8).reshape(-1, _BIN_COUNT)

    def add_sketches(self, sketches: Sketches) -> None:
        """Add conversations by their MinHash sketches, which another finder has computed."""
        self._sketch_batch()
        self._sketches += sketches.tobytes()

    def _sketch_batch(self) -> None:
        self._sketches += _minhash_sketches(self._batch).tobytes()
        self._batch = []
        self._batch_characters = 0


def first_duplicate_ids(conversations: Iterable[Conversation]) -> dict[str, str]:
    """Map each conversation's id to the id of the first in its group of near-duplicates.

    A conversation without an earlier duplicate maps to its own id.
    """
    finder = DuplicateFinder()
    ids = []
    for conversation in conversations:
        finder.add(conversation)
        ids.append(conversation.id)
    original_ids = [ids[index] for index in finder.first_duplicate_indices().tolist()]
    return dict(zip(ids, original_ids, strict=True))


def conversation_signatures(conversations: Iterable[Conversation]) -> Sketches:
    """Return a row for each conversation: its MinHash sketch, then 8 bytes of its text's hash."""
    rows = bytearray()
    for text in map(_conversation_text, conversations):
        text_hash = blake2b(text.lower().encode(errors="replace")).digest()
        rows += _minhash_sketches([text]).tobytes()
        rows += text_hash[:_TEXT_HASH_BYTES]
    return np.frombuffer(rows, np.uint8).reshape(-1, _BIN_COUNT + _TEXT_HASH_BYTES)


def duplicate_groups(signature_rows: Sketches) -> Ints:
    """Return a group number for each conversation, which its near-duplicates share.

    Each row of `signature_rows` is one conversation's MinHash sketch and text hash.

    Conversations with the same text share a number too, however short they are.
    """
    _, first_rows, distinct_index = np.unique(
        signature_rows, return_index=True, return_inverse=True, axis=0
    )
    distinct_groups = _first_duplicate_indices(signature_rows[first_rows, :_BIN_COUNT])
    groups: Ints = distinct_groups[distinct_index.ravel()]
    return groups


def _conversation_text(conversation: Conversation) -> str:
    return " ".join([" ".join(utterance.words) for utterance in conversation.utterances])


def _first_duplicate_indices(sketches: Sketches) -> Ints:
    """Return, for each MinHash sketch, the index of the first in its group of near-duplicates.

    The groups are the connected components of the graph that links similar sketches.
    """
    from scipy.sparse import coo_array  # slow to import
    from scipy.sparse.csgraph import connected_components

    count = len(sketches)
    widths = [_BAND_WIDTH]
    if count <= _SMALL_CORPUS:
        widths.append(_BAND_WIDTH - 1)
    widths.append(_BIN_COUNT)  # identical sketches
    bands = [
        range(start, start + width) for width in widths for start in range(0, _BIN_COUNT, width)
    ]
    first, second = np.concatenate([_duplicate_pairs(sketches, band) for band in bands], axis=1)
    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    _, components = connected_components(links, directed=False)
    _, first_in_component = np.unique(components, return_index=True)
    indices: Ints = first_in_component[components]
    return indices


def _minhash_sketches(texts: Sequence[str]) -> Sketches:
    """Return each text's MinHash sketch: one byte of the lowest n-gram hash in each bin."""
    hashes, text_indices = _ngram_hashes(texts)
    bins = ((hashes >> np.uint64(16)) % np.uint64(_BIN_COUNT)).astype(np.int64)
    lowest = np.full(len(texts) * _BIN_COUNT, _MAX_HASH, np.uint64)
    np.minimum.at(lowest, text_indices * _BIN_COUNT + bins, hashes)
    values = np.where(lowest == _MAX_HASH, _EMPTY_BIN, (lowest & np.uint64(0xFFFF)) % _EMPTY_BIN)
    return values.astype(np.uint8).reshape(-1, _BIN_COUNT)


def _ngram_hashes(texts: Sequence[str]) -> tuple[_Hashes, Ints]:
    """Return the hash of every word n-gram, and the index of the text that each is in.

    All the texts are hashed as one array of bytes, because a loop over words is too slow.
    """
    encoded = [f"{text.lower()} ".replace("’", "'").encode(errors="replace") for text in texts]
    data = np.frombuffer(b"".join(encoded), np.uint8)
    is_in_word = _IS_WORD_BYTE[data]
    starts_word = is_in_word & (~np.roll(is_in_word, 1) | _IS_CJK_LEAD_BYTE[data])
    word_starts = np.flatnonzero(starts_word)
    if len(word_starts) < _NGRAM_LENGTH:
        return np.empty(0, np.uint64), np.empty(0, np.int64)

    # A word's hash is the sum of its bytes' hashes, each multiplied according to its offset.
    positions = np.arange(len(data))
    offsets_in_word = positions - np.maximum.accumulate(starts_word * positions)
    multipliers = _ODD_MULTIPLIERS[offsets_in_word % len(_ODD_MULTIPLIERS)]
    word_hashes = np.add.reduceat(_BYTE_HASHES[data] * multipliers * is_in_word, word_starts)
    word_hashes ^= word_hashes >> np.uint64(29)
    ngrams = np.lib.stride_tricks.sliding_window_view(word_hashes, _NGRAM_LENGTH)
    hashes = ngrams @ _ODD_MULTIPLIERS[:_NGRAM_LENGTH]

    text_ends = np.cumsum(list(map(len, encoded)))
    text_of_word = np.searchsorted(text_ends, word_starts, "right")
    text_of_first_word = text_of_word[: len(hashes)]
    is_in_one_text = text_of_first_word == text_of_word[_NGRAM_LENGTH - 1 :]
    return hashes[is_in_one_text], text_of_first_word[is_in_one_text]


def _duplicate_pairs(sketches: Sketches, band: range) -> Ints:
    """Return the index pairs of near-duplicate MinHash sketches, with shape (2, pairs).

    This is one band of locality-sensitive hashing: each sketch is compared only with the previous
    one that agrees with it on the bins in `band`.
    """
    band_hashes = np.zeros(len(sketches), np.uint64)
    has_empty_bin = np.zeros(len(sketches), bool)
    for bin_index in band:
        column = sketches[:, bin_index].copy()  # contiguous, since it is read twice
        band_hashes = band_hashes * _ODD_MULTIPLIERS[0] + column
        if len(band) <= _BAND_WIDTH:  # in a narrow band, empty bins agree by chance
            has_empty_bin |= column == _EMPTY_BIN
    order = np.flatnonzero(~has_empty_bin)
    order = order[np.argsort(band_hashes[order], kind="stable")]
    neighbours = np.stack([order[:-1], order[1:]])
    candidates = neighbours[:, np.diff(band_hashes[order]) == 0]

    duplicates = []
    batch_count = 1 + candidates.shape[1] // _BATCH_PAIRS
    for batch in np.array_split(candidates, batch_count, axis=1):
        first, second = sketches[batch]
        duplicates.append(batch[:, _are_similar(first, second)])
    return np.concatenate(duplicates, axis=1)


def _are_similar(first: Sketches, second: Sketches) -> Mask:
    """Return, row by row, whether two MinHash sketches agree in enough bins to be duplicates."""
    is_filled = (first != _EMPTY_BIN) | (second != _EMPTY_BIN)
    filled_count = is_filled.sum(axis=1)
    equal_count = (is_filled & (first == second)).sum(axis=1)
    is_long = filled_count > _SHORT_FILLED_BINS
    threshold = np.where(is_long, _MIN_SIMILARITY, _MIN_SIMILARITY_IF_SHORT)
    similar: Mask = (filled_count >= _MIN_FILLED_BINS) & (equal_count >= threshold * filled_count)
    return similar
