"""Count each training word's languages, and what tends to follow it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import compress
from math import log, log1p
from typing import Any, Self

import numpy as np
import torch

from sociolect.codeswitch.data.boundaries import Follows, surroundings
from sociolect.corpora import Conversation
from sociolect.corpora.privacy import FEWEST_IN_A_GROUP
from sociolect.formats import IN_A_CHECKPOINT, LEXICON
from sociolect.tagging.frequencies import Frequencies, casefold_word, public_frequencies

_FOLDS = 5
_PUBLIC = 0.2  # the weight of a public list in a word's likelihood
_RARE = 3e-7  # a share below any in the public lists
_KEPT_RUNS = 4000  # of one word or two, whose outlook is remembered
_LETTERS = 3  # of context, in the spelling models
_LONGEST = 30  # letters of a word that they read
_LETTER_PRIOR, _LETTER_WEIGHT = 0.02, 8
# How many sightings it takes for a run of words to outweigh a shorter one, as evidence that the
# utterance ends, that another speaker follows, and of a switch inside and after the utterance.
_WEIGHTS = (3, 5, 30, 20)
_OUTLOOK = [
    f"{name}/{words}"
    for words in (1, 2, 3)
    for name in ("seen", "then an end", "then a turn", "then inner", "then outer")
]
_UNSEEN = [0] * (1 + len(_WEIGHTS))


class Lexicon:
    """Counts from tagged conversations.

    Args:
        tags: Words by how often they have the first language, the second, and any other tag.
        events: For a run of up to three words, its sightings and the four outcomes of `_WEIGHTS`.
        hashed: Whether the keys of `events` are the runs' hashes, as they are in an export.
        languages: The pair, whose public word frequencies are used where there are any.
        as_spelt: Look words up there as they stand, as a model of version 0.1.0 did.
        rare_words: Those that under three people said, in lower case. An export leaves them out.
    """

    def __init__(
        self,
        tags: Sequence[Mapping[str, int]],
        events: Mapping[str, Sequence[int]],
        hashed: bool = False,
        languages: Sequence[str] = (),
        as_spelt: bool = False,
        rare_words: Collection[str] = (),
    ) -> None:
        self.tags = [Counter(words) for words in tags]
        self.events = events
        self.hashed = hashed
        self.as_spelt = as_spelt
        self.rare_words = set(rare_words)
        self.languages = list(languages)
        self._totals = [words.total() for words in self.tags]
        self._letters = [
            Counter(gram for word in words for grams in _letter_grams(word) for gram in grams)
            for words in self.tags
        ]
        self._contexts = [Counter[str]() for _ in self.tags]
        for letters, contexts in zip(self._letters, self._contexts, strict=True):
            for gram, count in letters.items():
                contexts[gram[:-1]] += count
        self.likelihoods = lru_cache(100_000)(self._likelihoods)
        self.commonness = lru_cache(100_000)(self._commonness)
        self._outlook = lru_cache(_KEPT_RUNS)(self._outlook_after)

    def _commonness(self, word: str) -> tuple[float, float]:
        """The log of a word's share in public texts of each language, from 0 for a rare word."""
        first, second = (log1p((share or 0) / _RARE) for share in self._public_shares(word))
        return first, second

    def _public_shares(self, word: str) -> list[float | None]:
        """A word's share in each language's public list; None for a language with no list."""
        known = [public_frequencies(language, "small") for language in self.languages]
        share = Frequencies.share_as_spelt if self.as_spelt else Frequencies.share
        return [share(own, casefold_word(word)) if own else None for own in known] or [None, None]

    def _likelihoods(self, word: str) -> tuple[float, float, float]:
        """The word's probability in each language; and that of it together with another tag.

        A word that is new to a language gets its share by how it is spelt, and from public lists.
        """
        found = []
        for tag, (words, total) in enumerate(zip(self.tags, self._totals, strict=True)):
            spelling, letters, contexts = 1.0, self._letters[tag], self._contexts[tag]
            for grams in _letter_grams(word):
                chance = _LETTER_PRIOR
                for gram in grams:
                    seen = letters[gram] + _LETTER_WEIGHT * chance
                    chance = seen / (contexts[gram[:-1]] + _LETTER_WEIGHT)
                spelling *= chance
            kinds = len(words) + 1
            found.append((words[word] + kinds * spelling) / (total + kinds))
        for tag, share in enumerate(self._public_shares(word)):
            found[tag] += 0 if share is None else _PUBLIC * (share - found[tag])
        return found[0], found[1], found[2] * (self._totals[2] + 1) / (sum(self._totals) + 1)

    def outlook(self, words: Sequence[str]) -> tuple[Sequence[str], list[float]]:
        """Name and compute the sightings and outcomes of an utterance's last 1, 2 and 3 words."""
        return _OUTLOOK, self._outlook_after(_runs(words))[1]

    def _outlook_after(self, runs: tuple[str, ...]) -> tuple[list[float], list[float]]:
        """The outcomes' rates after the longest of some runs, and the features of them all."""
        key = runs[-1] if runs else ""
        seen, *outcomes = self.events.get(_hash(key) if self.hashed and key else key, _UNSEEN)
        if not runs:
            return [(count + 1) / (seen + 2) for count in outcomes], []
        rates, found = self._outlook(runs[:-1])
        if not seen and found:  # as most runs of three words are
            return rates, [*found, 0.0, *found[-len(_WEIGHTS) :]]
        rates = [
            (count + weight * rate) / (seen + weight)
            for count, rate, weight in zip(outcomes, rates, _WEIGHTS, strict=True)
        ]
        return rates, [*found, log1p(seen), *map(log_odds, rates)]

    def without_quotations(self) -> "Lexicon":
        """Return the lexicon for an export, in which no run of words can be read.

        A word that under three people said may be a name, so it is left out, with its runs.
        """
        tags = []
        for counts in self.tags:
            common_words = [word for word in counts if word.lower() not in self.rare_words]
            tags.append({word: counts[word] for word in common_words})
        events = self.events
        if not self.hashed:
            events = {
                _hash(run) if run else run: counts
                for run, counts in self.events.items()
                if self.rare_words.isdisjoint(run.split())
            }
        return Lexicon(tags, events, hashed=True, languages=self.languages, as_spelt=self.as_spelt)

    def describe(self) -> dict[str, Any]:
        """The whole lexicon, in types that a checkpoint may hold, and that load quickly."""
        # In the order of their first use, the words would spell out the start of the corpus.
        runs = sorted(self.events)
        content = {
            "tags": [dict(sorted(words.items())) for words in self.tags],
            "runs": "\n".join(runs),
            "counts": torch.tensor([self.events[run] for run in runs]),
            "hashed": self.hashed,
            "as_spelt": self.as_spelt,
            "languages": self.languages,
            "rare_words": sorted(self.rare_words),
        }
        return LEXICON.stamped(content)

    @classmethod
    def restore(cls, described: Mapping[str, Any]) -> Self:
        """The lexicon that `describe` described."""
        stored = LEXICON.up_to_date(dict(described), IN_A_CHECKPOINT)
        runs = stored["runs"].split("\n")
        return cls(
            tags=stored["tags"],
            events=dict(zip(runs, stored["counts"].tolist(), strict=False)),
            hashed=stored["hashed"],
            languages=stored["languages"],
            as_spelt=stored["as_spelt"],
            rare_words=stored["rare_words"],
        )


class _Counts:
    """The words and runs of several folds of conversations, so that each is read only once."""

    def __init__(self, folds: Sequence[Iterable[Conversation]], languages: Sequence[str]) -> None:
        self.languages = languages
        self.tags = [[Counter[str]() for _ in range(3)] for _ in folds]
        self.runs = {"": 0}  # each one's row of counts
        rows, outcomes, places = [], [], []
        for fold, conversation in ((n, talk) for n, own in enumerate(folds) for talk in own):
            around = iter(surroundings(conversation, languages))
            for utterance in conversation.utterances:
                for index, word in enumerate(utterance.words):
                    here = next(around)
                    self.tags[fold][here.language][word] += 1
                    runs = _runs(utterance.words[max(0, index - 2) : index + 1])
                    rows += [0, *(self.runs.setdefault(run, len(self.runs)) for run in runs)]
                    ends, yields = here.follows != Follows.WORD, here.follows == Follows.TURN
                    outcomes += [True, ends, yields, here.switch and not ends, here.switch and ends]
                    places.append(fold)
        self.events = np.zeros((len(folds), len(self.runs), len(_UNSEEN)), np.int32)
        at = np.array(places, int)[:, None], np.array(rows, int).reshape(-1, 4)
        np.add.at(self.events, at, np.array(outcomes, np.int32).reshape(-1, 1, len(_UNSEEN)))

    def lexicon(self, without: int | None = None, rare_words: Collection[str] = ()) -> Lexicon:
        """The lexicon of every fold, or of all but one. A run seen once says too little to keep."""
        kept = [fold for fold in range(len(self.tags)) if fold != without]
        tags = [sum((self.tags[fold][tag] for fold in kept), Counter[str]()) for tag in range(3)]
        events = self.events[kept].sum(axis=0)
        repeated = events[:, 0] > 1
        counts = zip(compress(self.runs, repeated), events[repeated].tolist(), strict=True)
        return Lexicon(tags, dict(counts), languages=self.languages, rare_words=rare_words)


def out_of_fold(
    conversations: Sequence[Conversation], languages: Sequence[str]
) -> tuple[Lexicon, dict[str, Lexicon]]:
    """The lexicon of some training conversations and, for each, a lexicon that hasn't read it.

    Its features are then no better than those of a new conversation will be.
    """
    folds = [conversations[fold::_FOLDS] for fold in range(min(_FOLDS, len(conversations)))]
    counts, lexicons = _Counts(folds, languages), dict[str, Lexicon]()
    for number, fold in enumerate(folds):
        lexicons |= dict.fromkeys((talk.id for talk in fold), counts.lexicon(without=number))
    return counts.lexicon(rare_words=_rare_words(conversations)), lexicons


def _rare_words(conversations: Iterable[Conversation]) -> list[str]:
    """List the words that under three people say, in lower case."""
    vocabularies: dict[str, set[str]] = defaultdict(set)
    for conversation in conversations:
        for utterance in conversation.utterances:
            person = conversation.person(utterance.speaker)
            vocabularies[person].update(map(str.lower, utterance.words))
    n_people = Counter(word for vocabulary in vocabularies.values() for word in vocabulary)
    return [word for word, count in n_people.items() if count < FEWEST_IN_A_GROUP]


def log_odds(chance: float) -> float:
    """The logit, kept within about ±9."""
    return log((chance + 1e-4) / (1 - chance + 1e-4))


def _hash(run: str) -> str:
    return blake2b(run.encode(errors="replace"), digest_size=8).hexdigest()


def _runs(words: Sequence[str]) -> tuple[str, str, str]:
    """The last word, two and three. Blanks stand for the start of the utterance."""
    earlier, before, word = map(str.lower, ("", "", *words[-3:])[-3:])
    return word, f"{before} {word}", f"{earlier} {before} {word}"


def _letter_grams(word: str) -> list[list[str]]:
    """For each letter, and for the word's end: it alone, and with more and more before it."""
    text = f"{' ' * _LETTERS}{word[:_LONGEST]} "
    return [
        [text[end - n : end + 1] for n in range(_LETTERS + 1)] for end in range(_LETTERS, len(text))
    ]
