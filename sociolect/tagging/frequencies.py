"""Word frequencies of a language, from the `wordfreq` package, a text or a word list."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import islice
from zlib import crc32

import numpy as np

from sociolect.arrays import Ints
from sociolect.corpora.languages import base_code, is_real_language
from sociolect.tagging.scripts import main_scripts, standard_scripts

# A word is rare below this share of a language's words. A share above it doesn't make a word any
# likelier to be the next new word of a conversation.
RARE_SHARE = 3e-5

# wordfreq's codes, where they aren't the usual ones.
_WORDFREQ_CODES = {
    "cmn": "zh",
    "no": "nb",
    "tl": "fil",
    "arb": "ar",
    "pes": "fa",
    "zsm": "ms",
    "bs": "sh",
    "hr": "sh",
    "sr": "sh",
}
_MAX_RARITY = 550  # in centibels below a share of 1, which is how wordfreq stores frequencies
_SPELLING_SAMPLE_SIZE = 8000  # the commonest words, from which a language's spelling is learnt
_DOTLESS_I = "\N{LATIN SMALL LETTER DOTLESS I}"
_COMPOUND_SEPARATOR = re.compile(r"[-_+']")
_COMPOUND_PENALTY = 0.01  # multiplies a compound's share, for each part after the first

_MIN_UNLISTED = 0.02  # the probability of an unlisted word: for wordfreq, and at least for a text
_WORD_LIST_UNLISTED = 0.2  # the same, for a word list without counts
_WORD_LIST_SINGLETONS = 0.9  # a source is a word list if this share of its words occur only once


@dataclass(frozen=True, eq=False)
class Frequencies:
    """The relative frequency, or share, of each word in one source for a language.

    Attributes:
        shares: By word, as `casefold_word` spells it. They add up to about 1. They are in order
            from the commonest, except that a word list without counts is shuffled.
        unlisted_probability: The probability that a word of the language isn't among them.
        wordfreq_code: If the source is `wordfreq`, the language whose spelling rules it follows.
    """

    shares: Mapping[str, float]
    unlisted_probability: float
    wordfreq_code: str = ""

    def share(self, word: str) -> float:
        """Return the relative frequency of a case-folded word, or 0 if it is unlisted.

        A word that isn't listed as it is written is looked up in the source's own spelling.
        """
        is_turkish = self.wordfreq_code == "tr"
        if word in self.shares or (word.isascii() and not is_turkish):
            return self.share_as_spelt(word)
        respelt = self.respell(word)
        spellings = [respelt]
        if is_turkish:  # `casefold_word` has made a dotted i of each capital I
            spellings += [respelt.replace("i", _DOTLESS_I, 1), respelt.replace("i", _DOTLESS_I)]
        for spelling in spellings:
            share = self.share_as_spelt(spelling)
            if share:
                return share
        return 0.0

    def share_as_spelt(self, word: str) -> float:
        """Return the relative frequency of a word without respelling it, or 0 if it is unlisted.

        An unlisted compound, such as `ex-novio`, gets a fraction of its rarest part's share.
        """
        if word in self.shares or word.isalpha():
            return self.shares.get(word, 0.0)
        parts = [part for part in _COMPOUND_SEPARATOR.split(word) if part]
        if not parts:
            return 0.0
        rarest_share = min(self.shares.get(part, 0.0) for part in parts)
        return rarest_share * _COMPOUND_PENALTY ** (len(parts) - 1)

    def respell(self, word: str) -> str:
        """Spell a word as this source does, such as Serbian in Latin letters."""
        if word.isascii() or not self.wordfreq_code:
            return word
        return _wordfreq_spelling(word, self.wordfreq_code)

    @cached_property
    def scripts(self) -> Set[str]:
        """Return the scripts that the language is written in, according to this source."""
        if self.wordfreq_code:  # its lists have some English words too, so they can't tell
            return standard_scripts(self.wordfreq_code)
        return main_scripts(self.shares)

    @cached_property
    def capped_total(self) -> float:
        """Return the sum of all words' relative frequencies, with each capped at `RARE_SHARE`.

        It normalises the capped frequencies, which are the prior for words unseen in training.
        """
        return sum(min(share, RARE_SHARE) for share in self.shares.values())

    def commonest_words(self) -> list[str]:
        """Return the most frequent words, as a sample from which to learn the spelling."""
        return list(islice(self.shares, _SPELLING_SAMPLE_SIZE))


def casefold_word(word: str) -> str:
    """Case-fold a word, to give the spelling under which it is counted."""
    return word.casefold().replace("i\u0307", "i")  # Turkish İ


@cache
def public_frequencies(language: str, size: str = "best") -> Frequencies | None:
    """Load a language's word frequencies from `wordfreq`, or return None if it lacks them.

    A related language is never used instead. The `small` list has the words whose share is at
    least one in a million.
    """
    code = base_code(language)
    if not is_real_language(code):
        return None
    import wordfreq  # slow to import

    code = _WORDFREQ_CODES.get(code, code)
    if code not in wordfreq.available_languages():
        return None
    return Frequencies(wordfreq.get_frequency_dict(code, size), _MIN_UNLISTED, wordfreq_code=code)


@lru_cache(2**16)
def _wordfreq_spelling(word: str, wordfreq_code: str) -> str:
    """Normalise a word's spelling as `wordfreq` does, such as by dropping Arabic vowel marks."""
    from langcodes import Language
    from wordfreq.preprocess import preprocess_text

    word = preprocess_text(word, Language.get(wordfreq_code))
    if wordfreq_code != "zh":
        return word
    with warnings.catch_warnings(action="ignore"):  # this imports jieba, which gives warnings
        from wordfreq.chinese import simplify_chinese
    return simplify_chinese(word)


def estimate_frequencies(word_counts: Counter[str]) -> Frequencies:
    """Estimate a language's word frequencies from the word counts of a text or a word list."""
    n_singletons = list(word_counts.values()).count(1)
    if n_singletons >= _WORD_LIST_SINGLETONS * len(word_counts):
        # Spelling is learnt from the first words, which in a dictionary share their first letters.
        shuffled = sorted(word_counts, key=lambda word: (crc32(word.encode()), word))
        return _frequencies_by_length(shuffled)
    n_tokens = word_counts.total()
    shares = {word: count / n_tokens for word, count in word_counts.most_common()}
    good_turing_unlisted = n_singletons / n_tokens
    return Frequencies(shares, max(_MIN_UNLISTED, good_turing_unlisted))


def _frequencies_by_length(words: list[str]) -> Frequencies:
    """Guess frequencies for a word list without counts, taking shorter words to be commoner.

    Each length gets 0.7 times the weight of the length before, which its words divide among them.
    """
    n_words_by_length = Counter(len(word) for word in words)
    weights = {
        word: 0.7 ** max(len(word), 2) / (n_words_by_length[len(word)] + 10) for word in words
    }
    total_weight = sum(weights.values())
    shares = {word: weight / total_weight for word, weight in weights.items()}
    return Frequencies(shares, _WORD_LIST_UNLISTED)


def guess_language_pair(words: Iterable[str]) -> tuple[str, str]:
    """Guess the two languages that some words are in, from `wordfreq`'s frequency lists.

    The first fits the words best alone, and the second improves that fit most.
    """
    import wordfreq

    word_counts = Counter(casefold_word(word) for word in words)
    costs = {}
    for code, list_file in sorted(wordfreq.available_languages("small").items()):
        costs[code] = _rarities(word_counts, code, list_file) * list(word_counts.values())

    first = min(costs, key=lambda code: costs[code].sum())
    # With two languages, each word costs what it does in the one where it is commoner.
    pair_costs = {
        code: np.minimum(costs[code], costs[first]).sum() for code in costs if code != first
    }
    second = min(pair_costs, key=lambda code: pair_costs[code])
    return first, second


def _rarities(words: Iterable[str], wordfreq_code: str, list_file: str) -> Ints:
    """Return each word's rarity in one of `wordfreq`'s lists, as its negative log frequency.

    The file is read directly, because `wordfreq` would keep every list that it loads in memory.
    """
    import wordfreq

    spellings = [
        word if word.isascii() else _wordfreq_spelling(word, wordfreq_code) for word in words
    ]
    wanted = set(spellings)
    rarity_by_word = {}
    for rarity, listed_words in enumerate(wordfreq.read_cBpack(list_file)[:_MAX_RARITY]):
        for word in wanted.intersection(listed_words):
            rarity_by_word[word] = rarity
    return np.array([rarity_by_word.get(spelling, _MAX_RARITY) for spelling in spellings])
