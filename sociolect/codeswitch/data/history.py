"""What the talk so far says about its speakers, as numbers. Languages are guessed, not read."""

from copy import deepcopy
from dataclasses import dataclass, field
from math import inf, log, log1p
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sociolect.codeswitch.data.lexicon import Lexicon, log_odds
from sociolect.corpora import Conversation

Features = NDArray[np.float32]

FEATURES = 78
_FLIP_AT_START, _FLIP_INSIDE = 0.12, 0.015  # the guesser's chances of a switch
_LONG_AGO = 2000  # words; counts stop here, so that no conversation is too long
# For each rate: its prior, the prior's weight, and the spans that it is decayed over.
_RATES = {
    "words": (0.5, 0.2, (5, 20, 100, 500, inf)),  # in the second language
    "own words": (0.5, 0.2, (10, 50, inf)),
    "utterances": (0.5, 0.2, (3, 10, 50)),  # that end in the second language
    "outer switches": (0.15, 2, (10, inf)),  # between utterances
    "inner switches": (0.015, 20, (100, inf)),
    "mixing": (0.05, 3, (20, inf)),  # utterances with a switch inside
    "yielding": (0.5, 2, (5, 50)),  # utterances that another speaker follows
    "ending": (0.2, 5, (20,)),  # words that end an utterance
}


class _Rate:
    """How often something has happened, as log odds over several spans."""

    def __init__(self, prior: float, weight: float, spans: tuple[float, ...]) -> None:
        self.prior = (prior * weight, (1 - prior) * weight)
        self.kept = [1 - 1 / span for span in spans]
        self.counts = [(0.0, 0.0)] * len(spans)
        self.add(0, 0)

    def add(self, hits: int, tries: int = 1) -> None:
        self.counts = [
            (yes * kept + hits, no * kept + tries - hits)
            for (yes, no), kept in zip(self.counts, self.kept, strict=True)
        ]
        self.odds = [log((yes + self.prior[0]) / (no + self.prior[1])) for yes, no in self.counts]


@dataclass
class _Utterance:
    """An utterance under way. Its words are *clear* if they seem to be in either language."""

    speaker: str
    words: list[str] = field(default_factory=list)
    clear: int = 0
    switches: int = 0
    opened_with_switch: bool = False
    evidence: tuple[float, float] = (0.0, 0.0)  # the best chance that a word was in each language


class History:
    """Follows one conversation word by word.

    The *language* is that of the last clear word, 0 or 1. Shares are given for the other one.
    The *partner* is whoever spoke before the present speaker.
    """

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.rates: dict[tuple[object, ...], _Rate] = {}
        self.utterance = _Utterance("")
        self.partner = ""
        self.belief = 0.5  # that the language is 1
        self.language = 0
        self.heard = self.previous_length = self.turn_utterances = 0
        self.run_words = self.run_utterances = self.previous_run = 0
        self.endings: list[int | None] = [None] * 4  # the last utterances' languages
        self.own_endings: dict[str, int] = {}
        self.last_used: dict[tuple[str, int], int] = {}  # by speaker and language

    def copy(self) -> Self:
        """A history that goes on separately from this one."""
        return deepcopy(self, {id(self.lexicon): self.lexicon})

    def add(self, speaker: str, word: str, opens: bool) -> Features:
        """Hear a word, which may open an utterance. Returns the features of the boundary after."""
        before, spoke = self.language, self.utterance.speaker
        if opens:
            self._open(speaker)
        self.utterance.words.append(word)
        self.heard += 1
        unclear, leaning = self._guess(word)
        switched = self.language != before and self.heard > 1
        if self.heard > 1:
            kind = "outer switches" if opens else "inner switches"
            for scope in ((), (before,), (before, spoke)):
                self._rate(kind, *scope).add(switched)
        self._count(switched, clear=unclear < 0.5)
        guess = [log_odds(self.belief), max(-12, min(12, leaning))]
        guess = [value if self.language else -value for value in guess]
        found = [self.language, switched, *guess, log_odds(unclear), *self._present()]
        found += [*self._shares(), *self._habits(), *self.lexicon.outlook(self.utterance.words)]
        return np.array(found, np.float32)

    def _open(self, speaker: str) -> None:
        ended, spoke = self.utterance, self.utterance.speaker
        if ended.clear:
            self.endings = [*self.endings[1:], self.language]
            self.own_endings[spoke] = self.language
            self._rate("utterances").add(self.language)
            self._rate("utterances", spoke).add(self.language)
            self._rate("mixing", spoke).add(ended.switches > 0)
        if ended.words:
            self._rate("yielding", spoke).add(speaker != spoke)
            self._rate("ending", spoke).add(1, len(ended.words))
        if speaker != spoke:
            self.partner, self.turn_utterances = spoke, 0
        self.previous_length = len(ended.words)
        self.turn_utterances += 1
        self.run_utterances += 1
        self.utterance = _Utterance(speaker)

    def _guess(self, word: str) -> tuple[float, float]:
        """One step of a hidden Markov filter over the language.

        Returns the chance that the word is in neither, and its own log odds of being in the second.
        """
        first, second, neither = self.lexicon.likelihoods(word)
        flip = _FLIP_INSIDE if self.utterance.clear else _FLIP_AT_START
        expected = self.belief * (1 - flip) + (1 - self.belief) * flip
        weights = (first * (1 - expected), second * expected, neither)
        in_first, in_second, unclear = (weight / sum(weights) for weight in weights)
        self.belief = in_second + unclear * self.belief
        best = self.utterance.evidence
        self.utterance.evidence = (max(best[0], in_first), max(best[1], in_second))
        if unclear < 0.5:
            self.language = int(in_second > in_first)
        return unclear, log(second / first)

    def _count(self, switched: bool, clear: bool) -> None:
        utterance = self.utterance
        if switched:
            self.previous_run, self.run_words, self.run_utterances = self.run_words, 0, 0
            utterance.switches += utterance.clear > 0
            utterance.opened_with_switch |= not utterance.clear
        self.run_words += 1
        if clear:
            utterance.clear += 1
            self._rate("words").add(self.language)
            self._rate("own words", utterance.speaker).add(self.language)
            self.last_used[utterance.speaker, self.language] = self.heard

    def _present(self) -> list[float]:
        """The utterance, the turn and the run of one language that are under way."""
        now, words = self.utterance, len(self.utterance.words)
        since_other = self.heard - self.last_used.get((now.speaker, 1 - self.language), 0)
        counts = [words - 1, now.clear, words - now.clear, self.previous_length]
        counts += [self.run_words, self.run_utterances, self.previous_run]
        counts += [self.turn_utterances - 1, self.heard, since_other]
        return [
            *(log_odds(min(now.evidence)), log_odds(now.evidence[self.language])),
            *(min(now.switches, 3), now.switches % 2, now.opened_with_switch),
            *(log1p(min(count, _LONG_AGO)) for count in counts),
        ]

    def _shares(self) -> list[float]:
        """How much the other language is used: by all, by the speaker, and by the partner."""
        people = self.utterance.speaker, self.partner
        rates = [self._rate("words"), self._rate("utterances")]
        rates += [self._rate(kind, p) for kind in ("own words", "utterances") for p in people]
        endings = [*self.endings, *map(self.own_endings.get, people)]
        towards_second = [odds for rate in rates for odds in rate.odds]
        towards_second += [0 if ending is None else 2 * ending - 1 for ending in endings]
        return [-value for value in towards_second] if self.language else towards_second

    def _habits(self) -> list[float]:
        """Switch rates: all, out of this language, and the speaker's out of it. And turn-taking."""
        speaker = self.utterance.speaker
        scopes = ((), (self.language,), (self.language, speaker))
        rates = [self._rate(k, *s) for k in ("outer switches", "inner switches") for s in scopes]
        rates += [self._rate(kind, speaker) for kind in ("mixing", "yielding", "ending")]
        return [odds for rate in rates for odds in rate.odds]

    def _rate(self, kind: str, *scope: object) -> _Rate:
        if (key := (kind, *scope)) not in self.rates:
            self.rates[key] = _Rate(*_RATES[kind])
        return self.rates[key]


def history_features(conversation: Conversation, lexicon: Lexicon) -> Features:
    """(boundaries, FEATURES) for a whole conversation."""
    history = History(lexicon)
    return np.stack(
        [
            history.add(utterance.speaker, word, opens=not index)
            for utterance in conversation.utterances
            for index, word in enumerate(utterance.words)
        ]
    )
