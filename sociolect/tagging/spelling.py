"""How likely a language is to spell a word in some way, for words that no list holds."""

from collections import Counter
from collections.abc import Iterable
from math import log

_ORDER = 5
_ALPHABET = 2000  # how many characters a language might yet use


class Spelling:
    """A character 5-gram model of some words, with Witten-Bell smoothing."""

    def __init__(self, words: Iterable[str]) -> None:
        self._counts = Counter(
            text[end - size : end]
            for text in map(_padded, words)
            for end in range(2, len(text) + 1)
            for size in range(1, min(end, _ORDER) + 1)
        )
        self._totals: Counter[str] = Counter()
        self._kinds = Counter(gram[:-1] for gram in self._counts)
        for gram, count in self._counts.items():
            self._totals[gram[:-1]] += count
        self._known: dict[str, float] = {}

    def log_chance(self, word: str) -> float:
        """The log of the chance that a new word is this one."""
        text = _padded(word)
        grams = (text[max(end - _ORDER, 0) : end] for end in range(2, len(text) + 1))
        return sum(log(self._chance(gram)) for gram in grams)

    def _chance(self, gram: str) -> float:
        """The chance of a gram's last character after its others."""
        if (chance := self._known.get(gram)) is None:
            chance = self._chance(gram[1:]) if len(gram) > 1 else 1 / _ALPHABET
            if kinds := 2 * self._kinds.get(gram[:-1], 0):
                count = self._counts.get(gram, 0)
                chance = (count + kinds * chance) / (self._totals[gram[:-1]] + kinds)
            self._known[gram] = chance
        return chance


def _padded(word: str) -> str:
    return f" {word[:30]} "
