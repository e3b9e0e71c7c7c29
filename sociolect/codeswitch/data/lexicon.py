"""What training conversations say about each word: its language, and what tends to follow it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b
from math import log, log1p
from typing import Any, Self

import torch

from sociolect.codeswitch.data.boundaries import Follows, surroundings
from sociolect.corpora import Conversation

_FOLDS = 5
_LETTERS = 3  # of context, in the spelling models
_LONGEST = 30  # letters of a word that they read
_LETTER_PRIOR, _LETTER_WEIGHT = 0.02, 8
# How many sightings it takes for a run of words to outweigh a shorter one, as evidence that the
# utterance ends, that another speaker follows, and of a switch inside and after the utterance.
_WEIGHTS = (3, 5, 30, 20)


class Lexicon:
    """Counts from tagged conversations.

    Args:
        tags: Words by how often they have the first language, the second, and any other tag.
        events: For a run of up to three words, its sightings and the four outcomes of `_WEIGHTS`.
        hashed: Whether the keys of `events` are the runs' hashes, as they are in an export.
    """

    def __init__(
        self,
        tags: Sequence[Mapping[str, int]],
        events: Mapping[str, Sequence[int]],
        hashed: bool = False,
    ) -> None:
        self.tags = [Counter(words) for words in tags]
        self.events = events
        self.hashed = hashed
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

    @classmethod
    def count(cls, conversations: Iterable[Conversation], languages: Sequence[str]) -> Self:
        """Read the tags. A run of words that is seen only once says too little to keep."""
        tags = [Counter[str]() for _ in range(3)]
        events: dict[str, list[int]] = defaultdict(lambda: [0] * (1 + len(_WEIGHTS)))
        for conversation in conversations:
            around = iter(surroundings(conversation, languages))
            for utterance in conversation.utterances:
                for index, word in enumerate(utterance.words):
                    here = next(around)
                    tags[here.language][word] += 1
                    ends, yields = here.follows != Follows.WORD, here.follows == Follows.TURN
                    outcomes = (True, ends, yields, here.switch and not ends, here.switch and ends)
                    for run in ("", *_runs(utterance.words[max(0, index - 2) : index + 1])):
                        events[run] = [a + b for a, b in zip(events[run], outcomes, strict=True)]
        return cls(tags, {run: counts for run, counts in events.items() if counts[0] > 1})

    def _likelihoods(self, word: str) -> tuple[float, float, float]:
        """The word's probability in each language; and that of it together with another tag.

        A word that is new to a language gets its share by how it is spelt.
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
        return found[0], found[1], found[2] * (self._totals[2] + 1) / (sum(self._totals) + 1)

    def outlook(self, words: Sequence[str]) -> list[float]:
        """For an utterance's last word, two and three: their sightings, and each outcome's odds."""
        unseen = [0] * (1 + len(_WEIGHTS))
        seen, *outcomes = self.events.get("", unseen)
        rates, found = [(count + 1) / (seen + 2) for count in outcomes], []
        for run in _runs(words):
            seen, *outcomes = self.events.get(_hash(run) if self.hashed else run, unseen)
            rates = [
                (count + weight * rate) / (seen + weight)
                for count, rate, weight in zip(outcomes, rates, _WEIGHTS, strict=True)
            ]
            found += [log1p(seen), *map(log_odds, rates)]
        return found

    def without_quotations(self) -> "Lexicon":
        """A lexicon that gives the same features, and in which no run of words can be read."""
        if self.hashed:
            return self
        events = {run and _hash(run): counts for run, counts in self.events.items()}
        # In the order of their first use, the words would spell out the start of the corpus.
        tags = [dict(sorted(words.items())) for words in self.tags]
        return Lexicon(tags, dict(sorted(events.items())), hashed=True)

    def describe(self) -> dict[str, Any]:
        """The whole lexicon, in types that a checkpoint may hold, and that load quickly."""
        return {
            "tags": [dict(words) for words in self.tags],
            "runs": "\n".join(self.events),
            "counts": torch.tensor(list(self.events.values())),
            "hashed": self.hashed,
        }

    @classmethod
    def restore(cls, described: Mapping[str, Any]) -> Self:
        """The lexicon that `describe` described."""
        runs, counts = described["runs"].split("\n"), described["counts"].tolist()
        events = dict(zip(runs, counts, strict=False))
        return cls(described["tags"], events, described.get("hashed", False))


def out_of_fold(
    conversations: Sequence[Conversation], languages: Sequence[str]
) -> dict[str, Lexicon]:
    """For each training conversation, a lexicon that hasn't read it.

    Its features are then no better than those of a new conversation will be.
    """
    lexicons: dict[str, Lexicon] = {}
    for fold in range(min(_FOLDS, len(conversations))):
        rest = (c for place, c in enumerate(conversations) if place % _FOLDS != fold)
        lexicon = Lexicon.count(rest, languages)
        lexicons |= {conversation.id: lexicon for conversation in conversations[fold::_FOLDS]}
    return lexicons


def log_odds(chance: float) -> float:
    """The logit, kept within about ±9."""
    return log((chance + 1e-4) / (1 - chance + 1e-4))


def _hash(run: str) -> str:
    return blake2b(run.encode(errors="replace"), digest_size=8).hexdigest()


def _runs(words: Sequence[str]) -> tuple[str, str, str]:
    """The last word, two and three. Blanks stand for the start of the utterance."""
    earlier, before, word = (word.lower() for word in ["", "", *words[-3:]][-3:])
    return word, f"{before} {word}", f"{earlier} {before} {word}"


def _letter_grams(word: str) -> list[list[str]]:
    """For each letter, and for the word's end: it alone, and with more and more before it."""
    text = f"{' ' * _LETTERS}{word[:_LONGEST]} "
    return [
        [text[end - n : end + 1] for n in range(_LETTERS + 1)] for end in range(_LETTERS, len(text))
    ]
