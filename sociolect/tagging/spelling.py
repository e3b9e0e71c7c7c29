"""A character n-gram model of how a language's words are spelt, for words that no list has."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from math import log

import numpy as np

from sociolect.arrays import Floats

_ORDER = 5
_MAX_WORD_LENGTH = 30  # any further letters are ignored
_ALPHABET_SIZE = 2000  # how many characters a language might use, seen or not
_BACKOFF_WEIGHT = 2  # times the weight that plain Witten-Bell smoothing gives the shorter context
# For each character of a padded word after the opening space, the n-gram that ends with it.
_NGRAM_SLICES = [slice(max(end - _ORDER, 0), end) for end in range(2, _MAX_WORD_LENGTH + 3)]


class SpellingModel:
    """A character 5-gram language model of some words, with Witten-Bell smoothing."""

    def __init__(self, words: Iterable[str]) -> None:
        self._ngram_counts = Counter(
            padded[end - length : end]
            for padded in map(_pad, words)
            for end in range(2, len(padded) + 1)
            for length in range(1, min(end, _ORDER) + 1)
        )
        self._context_counts: Counter[str] = Counter()
        self._n_continuations: Counter[str] = Counter()  # distinct characters after each context
        for ngram, count in self._ngram_counts.items():
            context = ngram[:-1]
            self._context_counts[context] += count
            self._n_continuations[context] += 1
        self._probability_cache: dict[str, float] = {}
        self._ngram_log_probability = cache(lambda ngram: log(self._ngram_probability(ngram)))

    def log_probability(self, word: str) -> float:
        """Return the log probability that a new word of the language is spelt like this."""
        padded = _pad(word)
        ngrams = [padded[ngram_slice] for ngram_slice in _NGRAM_SLICES[: len(padded) - 1]]
        return sum(map(self._ngram_log_probability, ngrams))

    def _ngram_probability(self, ngram: str) -> float:
        """Return the probability of an n-gram's last character, given the ones before it."""
        if ngram in self._probability_cache:
            return self._probability_cache[ngram]
        backoff = self._ngram_probability(ngram[1:]) if len(ngram) > 1 else 1 / _ALPHABET_SIZE
        context = ngram[:-1]
        if context in self._context_counts:
            weight = _BACKOFF_WEIGHT * self._n_continuations[context]
            count = self._ngram_counts.get(ngram, 0)
            probability = (count + weight * backoff) / (self._context_counts[context] + weight)
        else:
            probability = backoff
        self._probability_cache[ngram] = probability
        return probability


def spelling_log_probabilities(words: Sequence[str], examples: Sequence[str]) -> Floats:
    """Return each word's log probability under a spelling model that is trained on `examples`."""
    model = _train_model(tuple(examples))
    return np.array([model.log_probability(word) for word in words])


@lru_cache(8)
def _train_model(examples: tuple[str, ...]) -> SpellingModel:
    """Train a spelling model in which each distinct word counts once."""
    return SpellingModel(dict.fromkeys(examples))


def _pad(word: str) -> str:
    """Mark the start and the end of a word with spaces."""
    return f" {word[:_MAX_WORD_LENGTH]} "
