"""How likely each word is in each of the chain's states.

Each state has a Pitman-Yor estimate. A word's count in the tagged talk is discounted, and what that
frees goes to words that would be new there. What is known beforehand counts as some more words.
The constants were chosen on Miami's and Siarad's training and validation conversations.
"""

from collections import Counter
from collections.abc import Iterable, Sequence, Set
from functools import cache, lru_cache
from math import log
from typing import NamedTuple

import numpy as np

from sociolect.arrays import Floats
from sociolect.tagging.encoding import Form
from sociolect.tagging.frequencies import RARE, Frequencies
from sociolect.tagging.scripts import first_script, scripts_in, usual_scripts

_ORDER = 5
_LONGEST = 30  # letters of a word that are read
_GRAMS = [slice(max(end - _ORDER, 0), end) for end in range(2, _LONGEST + 3)]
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
        self._log_chance = cache(lambda gram: log(self._chance(gram)))

    def log_chance(self, word: str) -> float:
        """The log of the chance that a new word is this one."""
        text = _padded(word)
        return sum(map(self._log_chance, map(text.__getitem__, _GRAMS[: len(text) - 1])))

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
    return f" {word[:_LONGEST]} "


class _Role(NamedTuple):
    """How a kind of state learns.

    Attributes:
        discount: What is taken from each word's count.
        trust: How many tagged words the prior is worth.
        capitals: The share of new words with a capital, before any is seen.
    """

    discount: float
    trust: float
    capitals: float


_OWN, _INSERTED, _SHARED = _Role(0.9, 3000, 0.01), _Role(0.5, 200, 0.01), _Role(0.85, 300, 0.5)
_SHARED_PRIOR = 0.02, 1.5  # times a word's share in its second language: small, and with a capital
_COMMON = 1e-3  # above this share a word is mostly grammar, which is seldom inserted alone
_FOREIGN = 1e-80  # what a word is worth to a language that has another script
_ODDEST, _LEAST = 1e-60, 1e-150


class Likelihoods:
    """The words to expect in a language, in an insertion from it, and among shared words.

    Args:
        languages: Their tags.
        known: For each language, any frequencies of its words.
        forms: The different words of the tagged talk.
        counts: Their counts in each state, as [form, language of the talk, label].

    Attributes:
        scripts: Each language's: those of all that is known of it, or else its usual ones.
    """

    def __init__(
        self,
        languages: Sequence[str],
        known: Sequence[Sequence[Frequencies]],
        forms: Sequence[Form],
        counts: Floats,
    ) -> None:
        self._known, self._size, self._forms = known, len(known), forms
        self._places = {form: place for place, form in enumerate(forms)}
        self._counts = np.concatenate([counts, np.zeros((1, *counts.shape[1:]))])  # a new word's
        self._totals = self._counts.sum(axis=1)
        self._capital = np.array([*(form.capital for form in forms), False])
        self.scripts = [self._scripts(n) or usual_scripts(tag) for n, tag in enumerate(languages)]

    def _scripts(self, label: int) -> Set[str]:
        taught = scripts_in(dict.fromkeys(self._taught(label), 1))
        return taught.union(*(source.scripts for source in self._known[label]))

    def owner(self, script: str) -> int | None:
        """The only language that is written in a script, if there is just one."""
        owners = [label for label, own in enumerate(self.scripts) if script in own]
        return owners[0] if len(owners) == 1 else None

    def shares(self, texts: Sequence[str]) -> Floats:
        """Some words' shares in each language's frequencies, or none in another's script."""
        found = np.zeros((len(texts), self._size))
        for label, sources in enumerate(self._known):
            for source in sources:
                found[:, label] = np.maximum(found[:, label], list(map(source.share, texts)))
        return found * self._fit(texts)

    def _fit(self, texts: Sequence[str]) -> Floats:
        """For each word and language, 1 unless the word's script is only other languages'."""
        firsts = list(map(first_script, texts))
        rows = {first: [first in own for own in self.scripts] for first in set(firsts)}
        rows = {first: own if any(own) else [True] * self._size for first, own in rows.items()}
        return np.where([rows[first] for first in firsts], 1, _FOREIGN)

    def was_taught(self, text: str) -> bool:
        """Whether the tagged talk holds a word."""
        return Form(text, False) in self._places or Form(text, True) in self._places

    def of(self, forms: Sequence[Form]) -> Floats:
        """Some words' likelihoods, as [form, language of the talk, label]."""
        size, texts = self._size, [form.text for form in forms]
        at = np.array([self._places.get(form, -1) for form in forms])
        capital = np.array([form.capital for form in forms])
        untaught = np.transpose([self._untaught(label, texts) for label in range(size)], (1, 2, 0))
        usual, new = untaught * self._fit(texts)
        case = np.where(capital, _OWN.capitals, 1 - _OWN.capitals)

        def estimate(counts: Floats, role: _Role, prior: Floats, novel: Floats) -> Floats:
            freed = role.discount * np.minimum(counts, 1)
            capitals = (freed[self._capital].sum() + 10 * role.capitals) / (freed.sum() + 10)
            novel = freed.sum() * novel * np.where(capital, capitals, 1 - capitals)
            found: Floats = counts[at] - freed[at] + role.trust * prior + novel
            return found / float(counts.sum() + role.trust)

        found = np.zeros((len(forms), size, size + 1))
        for label in range(size):
            counts, role = (
                self._totals[:, label],
                _OWN if self._known[label] else _OWN._replace(trust=1),
            )
            own = estimate(counts, role, usual[:, label] * case, new[:, label])
            alone = 1.3 * own * np.maximum(1, own / _COMMON) ** -0.2
            inserted = counts - self._counts[:, label, label]
            novel = (new[:, label] + alone / case) / 2
            found[:, :, label] = estimate(inserted, _INSERTED, alone, novel)[:, None]
            found[:, label, label] = own
        prior = np.sort(usual, axis=1)[:, -2] * np.take(_SHARED_PRIOR, capital)
        shared = estimate(self._totals[:, size], _SHARED, prior, self._new_shared(forms, new))
        found[:, :, size] = shared[:, None]
        return found.clip(_LEAST)

    def _untaught(self, label: int, texts: Sequence[str]) -> tuple[Floats, Floats]:
        """Some words' chances in a language: as any word, and as one that is new to the talk."""
        sources = self._known[label]
        listed = [word for source in sources for word in source.commonest()]
        respell = sources[0].spelling if sources else str
        examples = [*listed, *map(respell, self._taught(label))]
        spelt = np.exp(_spelt(examples, list(map(respell, texts)))).clip(_ODDEST)
        usual, new = [], []
        for source in sources:
            shares = np.array(list(map(source.share, texts)))
            usual.append((1 - source.unlisted) * shares + source.unlisted * spelt)
            new.append(0.9 * shares.clip(max=RARE) / source.rare_mass + 0.1 * spelt)
        return (np.mean(usual, axis=0), np.mean(new, axis=0)) if sources else (spelt, spelt)

    def _new_shared(self, forms: Sequence[Form], new: Floats) -> Floats:
        """Some words' chances as new shared words, given those as new words of each language.

        Corpora share some kinds of word more than others, such as nouns with no ending. So a
        language's word gains by being spelt more like the shared words than like its own.
        """
        if not (shared := self._taught(self._size)):
            return np.zeros(len(forms))
        texts, small = [form.text for form in forms], [not form.capital for form in forms]
        *own, theirs = (_spelt(self._taught(n, False), texts) for n in range(self._size + 1))
        likeness = np.clip(theirs - np.array(own), -8, 8) * small
        likeness[self._totals[:, :-1].sum(axis=0) == 0] = 0
        borrowed = (new * np.exp(0.35 * likeness.T)).mean(axis=1)
        found: Floats = 0.7 * borrowed + 0.3 * np.exp(_spelt(shared, texts))
        return found

    def _taught(self, label: int, capitals: bool = True) -> list[str]:
        """The words that the tagged talk gives a label."""
        forms = (self._forms[place] for place in np.flatnonzero(self._totals[:, label]).tolist())
        return [form.text for form in forms if capitals or not form.capital]


def _spelt(examples: Sequence[str], texts: Sequence[str]) -> Floats:
    """The log of each text's chance, by how some examples are spelt."""
    return np.array(list(map(_spelling(tuple(examples)).log_chance, texts)))


@lru_cache(8)
def _spelling(examples: tuple[str, ...]) -> Spelling:
    return Spelling(dict.fromkeys(examples))
