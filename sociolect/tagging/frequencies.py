"""A language's word frequencies, from public lists, a text or a word list."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import islice

from sociolect.corpora.languages import base_code, names_a_language
from sociolect.tagging.scripts import scripts_in, usual_scripts

RARE = 3e-5  # a word that is new to some talk is no likelier for having a larger share than this
_SPELT_FROM = 8000  # the commonest words, from which a language's spelling is learnt
_LISTED_AS = {"cmn": "zh", "no": "nb", "tl": "fil", "arb": "ar", "pes": "fa", "zsm": "ms"}
_LISTED_AS |= dict.fromkeys(["bs", "hr", "sr"], "sh")
_RAREST = 550  # centibels below a share of 1, as wordfreq counts
_DOTLESS = "\N{LATIN SMALL LETTER DOTLESS I}"
_PARTS = re.compile(r"[-_+']")


@dataclass(frozen=True, eq=False)
class Frequencies:
    """Words' shares of some text.

    Attributes:
        shares: By word, as `plain_form` spells it, from the commonest. They add up to about 1.
        unlisted: The chance that a word of the language isn't among them.
        listed_as: For a list of `wordfreq`, its language, whose rules of spelling it follows.
    """

    shares: Mapping[str, float]
    unlisted: float
    listed_as: str = ""

    def share(self, word: str) -> float:
        """The share of a word, as `plain_form` spells it."""
        if word in self.shares or (word.isascii() and self.listed_as != "tr"):
            return self.share_as_spelt(word)
        spellings = [key := self.spelling(word)]
        if self.listed_as == "tr":  # `plain_form` has made an i of each capital I
            spellings += [key.replace("i", _DOTLESS, 1), key.replace("i", _DOTLESS)]
        return next(filter(None, map(self.share_as_spelt, spellings)), 0.0)

    def spelling(self, word: str) -> str:
        """A word as the list has it: Serbian in Latin letters, Arabic without vowel marks."""
        return word if word.isascii() or not self.listed_as else _respelt(word, self.listed_as)

    @cached_property
    def scripts(self) -> Set[str]:
        """The scripts of the language's own words. A public list has some English ones too."""
        return usual_scripts(self.listed_as) if self.listed_as else scripts_in(self.shares)

    def share_as_spelt(self, word: str) -> float:
        """A word's share. One such as `ex-novio` has that of its parts in a row, or more."""
        if word in self.shares or word.isalpha():
            return self.shares.get(word, 0.0)
        shares = [self.shares.get(part, 0.0) for part in _PARTS.split(word) if part]
        return min(shares) * 0.01 ** (len(shares) - 1) if shares else 0.0

    @cached_property
    def rare_mass(self) -> float:
        """The sum of the shares, once each is cut down to `RARE`."""
        return sum(min(share, RARE) for share in self.shares.values())

    def commonest(self) -> list[str]:
        """The words to learn the language's spelling from."""
        return list(islice(self.shares, _SPELT_FROM))


def plain_form(word: str) -> str:
    """The spelling under which a word is counted."""
    return word.casefold().replace("i\u0307", "i")  # Turkish İ


@cache
def public_frequencies(language: str, size: str = "best") -> Frequencies | None:
    """A language's frequencies in `wordfreq`, if it has that very language.

    The `small` list has the words that are at least one in a million.
    """
    if not names_a_language(code := base_code(language)):
        return None
    import wordfreq  # slow to import

    if (code := _LISTED_AS.get(code, code)) not in wordfreq.available_languages():
        return None
    return Frequencies(wordfreq.get_frequency_dict(code, size), 0.02, code)


@lru_cache(2**16)
def _respelt(word: str, language: str) -> str:
    from langcodes import Language
    from wordfreq.preprocess import preprocess_text

    word = preprocess_text(word, Language.get(language))
    if language != "zh":
        return word
    with warnings.catch_warnings(action="ignore"):  # jieba's, which it imports
        from wordfreq.chinese import simplify_chinese
    return simplify_chinese(word)


def frequencies_of(counts: Counter[str]) -> Frequencies:
    """The frequencies in a text. In a bare list of words, the shorter are taken to be commoner."""
    total, once = counts.total(), list(counts.values()).count(1)
    if once < 0.9 * len(counts):
        shares = {word: count / total for word, count in counts.most_common()}
        return Frequencies(shares, max(0.02, once / total))
    sizes = Counter(map(len, counts))
    weights = {word: 0.7 ** max(len(word), 2) / (sizes[len(word)] + 10) for word in counts}
    whole = sum(weights.values())
    return Frequencies({word: weight / whole for word, weight in weights.items()}, unlisted=0.2)


def likeliest_pair(words: Iterable[str]) -> tuple[str, str]:
    """The two languages of `wordfreq` that together best explain some words."""
    import numpy as np
    import wordfreq

    counts = Counter(map(plain_form, words))
    fits = {}
    for code in sorted(wordfreq.available_languages("small")):
        bins = wordfreq.read_cBpack(wordfreq.available_languages("small")[code])[:_RAREST]
        spelt = [word if word.isascii() else _respelt(word, code) for word in counts]
        wanted = set(spelt)
        rarity = {word: place for place, own in enumerate(bins) for word in own if word in wanted}
        fits[code] = np.array([rarity.get(word, _RAREST) for word in spelt]) * [*counts.values()]
    first = min(fits, key=lambda code: fits[code].sum())
    return first, min(
        fits.keys() - {first}, key=lambda c: (np.minimum(fits[c], fits[first]).sum(), c)
    )
