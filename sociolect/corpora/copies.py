"""Find conversations with the same or nearly the same words, in time that grows with their size.

Each conversation is sketched by one-permutation MinHash over its runs of four words. Only those
that agree on a small band of the sketch are compared.
"""

from collections.abc import Iterable, Sequence
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from sociolect.arrays import Ints
from sociolect.corpora.conversation import Conversation

Sketches = NDArray[np.uint8]

_RUN, _BINS, _BAND = 4, 96, 3
_SMALL = 100_000  # conversations; among no more, narrower bands find more copies at little cost
_EMPTY = 255  # a bin into which no run fell
_FEWEST = 12  # bins; shorter talk, such as two greetings, is alike by chance
# The share of their runs that copies have in common. Changing one word in ten leaves about half.
_ALIKE, _ALIKE_IF_SHORT = 0.4, 0.8
_AT_ONCE = 20_000  # characters; the arrays of so many stay in a processor's cache

_random = np.random.default_rng(0)
_BYTES = _random.integers(2**64, size=256, dtype=np.uint64)
_ODD = _random.integers(2**64, size=16, dtype=np.uint64) | np.uint64(1)
_IN_A_WORD = np.array([byte > 127 or chr(byte).isalnum() for byte in range(256)])
_STARTS_A_CHARACTER = np.isin(np.arange(256), range(0xE3, 0xEA))  # of Chinese or Japanese


class CopyFinder:
    """Takes a corpus's conversations one by one, and keeps 96 bytes of each."""

    def __init__(self) -> None:
        self._sketches = bytearray()
        self._waiting: list[str] = []
        self._size = 0

    def add(self, talk: Conversation) -> None:
        """Take the next conversation. Its speakers, letter case and punctuation don't count."""
        self._waiting.append(text := _text(talk))
        self._size += len(text)
        if self._size > _AT_ONCE:
            self._sketch_waiting()

    def originals(self) -> Ints:
        """For each conversation, the place of the first that it is a copy of, or else its own."""
        return _originals(self.sketches())

    def sketches(self) -> Sketches:
        """All that it has kept, for another finder's `add_sketches`."""
        self._sketch_waiting()
        return np.frombuffer(self._sketches, np.uint8).reshape(-1, _BINS)

    def add_sketches(self, sketches: Sketches) -> None:
        """Take the next conversations, which another finder has sketched."""
        self._sketch_waiting()
        self._sketches += sketches.tobytes()

    def _sketch_waiting(self) -> None:
        self._sketches += _sketch(self._waiting).tobytes()
        self._waiting, self._size = [], 0


def originals_of(conversations: Iterable[Conversation]) -> dict[str, str]:
    """For each conversation's id, that of the first that it is a copy of, or else its own."""
    finder, names = CopyFinder(), []
    for talk in conversations:
        finder.add(talk)
        names.append(talk.id)
    return dict(zip(names, (names[place] for place in finder.originals().tolist()), strict=True))


def signatures(conversations: Iterable[Conversation]) -> Sketches:
    """For each conversation, its sketch and then 8 bytes of a hash of its words."""
    rows = [
        _sketch([text])[0].tobytes() + blake2b(text.lower().encode(errors="replace")).digest()[:8]
        for text in map(_text, conversations)
    ]
    return np.frombuffer(bytearray().join(rows), np.uint8).reshape(-1, _BINS + 8)


def families(signed: Sketches) -> Ints:
    """Number some `signatures`, alike for copies and for the same words, however few."""
    _, first, same = np.unique(signed, return_index=True, return_inverse=True, axis=0)
    numbers: Ints = _originals(signed[first, :_BINS])[same.ravel()]
    return numbers


def _text(talk: Conversation) -> str:
    return " ".join([" ".join(said.words) for said in talk.utterances])


def _originals(sketches: Sketches) -> Ints:
    from scipy.sparse import coo_array  # slow to import
    from scipy.sparse.csgraph import connected_components

    sizes = (_BAND, _BAND - 1) if len(sketches) <= _SMALL else (_BAND,)
    bands = [list(range(at, at + size)) for size in sizes for at in range(0, _BINS, size)]
    found = [_alike(sketches, band) for band in (*bands, list(range(_BINS)))]
    first, second = np.concatenate(found, axis=1)
    links = coo_array((np.ones(len(first), bool), (first, second)), (len(sketches),) * 2)
    group = connected_components(links, directed=False)[1]
    places: Ints = np.unique(group, return_index=True)[1][group]
    return places


def _sketch(texts: Sequence[str]) -> Sketches:
    """For each text, a byte of the lowest hash that its runs of words give in each bin."""
    encoded = [f"{text.lower()} ".replace("’", "'").encode(errors="replace") for text in texts]
    data = np.frombuffer(b"".join(encoded), np.uint8)
    inside = _IN_A_WORD[data]
    starts = inside & (~np.roll(inside, 1) | _STARTS_A_CHARACTER[data])
    lowest = np.full(len(texts) * _BINS, 2**64 - 1, np.uint64)
    if len(at := np.flatnonzero(starts)) >= _RUN:
        offsets = np.arange(len(data)) - np.maximum.accumulate(starts * np.arange(len(data)))
        words = np.add.reduceat(_BYTES[data] * _ODD[offsets % len(_ODD)] * inside, at)
        words ^= words >> np.uint64(29)
        runs = np.lib.stride_tricks.sliding_window_view(words, _RUN) @ _ODD[:_RUN]
        text = np.searchsorted(np.cumsum(list(map(len, encoded))), at, "right")
        whole = text[: len(runs)] == text[_RUN - 1 :]
        runs, text = runs[whole], text[: len(runs)][whole]
        bins = ((runs >> np.uint64(16)) % np.uint64(_BINS)).astype(np.int64)
        np.minimum.at(lowest, text * _BINS + bins, runs)
    found = np.where(lowest == 2**64 - 1, _EMPTY, (lowest & np.uint64(0xFFFF)) % _EMPTY)
    return found.astype(np.uint8).reshape(-1, _BINS)


def _alike(sketches: Sketches, band: list[int]) -> Ints:
    """Pairs of copies, as (2, pairs). Each is compared with the last that agrees on the band."""
    keys, usable = np.zeros(len(sketches), np.uint64), np.ones(len(sketches), bool)
    for column in (sketches[:, place].copy() for place in band):
        keys = keys * _ODD[0] + column
        usable &= (column != _EMPTY) | (len(band) > _BAND)
    order = np.flatnonzero(usable)
    order = order[np.argsort(keys[order], kind="stable")]
    pairs = np.stack([order[:-1], order[1:]])[:, np.diff(keys[order]) == 0]
    found = [pairs[:, :0]]
    for some in np.array_split(pairs, 1 + pairs.shape[1] // 100_000, axis=1):
        one, other = sketches[some]
        filled = (one != _EMPTY) | (other != _EMPTY)
        size, same = filled.sum(axis=1), (filled & (one == other)).sum(axis=1)
        least = np.where(size > 2 * _BINS / 3, _ALIKE, _ALIKE_IF_SHORT)
        found.append(some[:, (size >= _FEWEST) & (same >= least * size)])
    return np.concatenate(found, axis=1)
