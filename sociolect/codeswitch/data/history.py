"""What the talk so far says about its speakers, as numbers. Languages are guessed, not read."""

from copy import copy
from dataclasses import dataclass, field, replace
from math import inf, log, log1p
from struct import Struct
from typing import Any, NamedTuple, Self

import numpy as np

from sociolect.codeswitch.data.features import (
    FEATURES,
    LONG_AGO,
    OWN_RECENT,
    RATES,
    RECENT,
    Features,
)
from sociolect.codeswitch.data.lexicon import Lexicon, log_odds
from sociolect.corpora import Conversation

_FLIP_AT_START, _FLIP_INSIDE = 0.12, 0.015  # the guesser's chances of a switch
_REMEMBERED = 50_000  # words and pairs of words; past that, a conversation's are forgotten
_NEW = (0, 0, 0, -LONG_AGO)
_TURNS = 6  # utterances, in which speakers are counted

# A rate is never changed, only replaced, so that a history can be copied quickly. It holds how
# often something has happened and not over each span, and then the log odds of it over each.
_Rate = tuple[list[tuple[float, float]], list[float]]
_DECAY = {
    kind: ([1 - 1 / span for span in spans], prior * weight, (1 - prior) * weight)
    for kind, (prior, weight, spans) in RATES.items()
}
_UNTRIED: dict[str, _Rate] = {
    kind: ([(0, 0)] * len(kept), [log(before / against)] * len(kept))
    for kind, (kept, before, against) in _DECAY.items()
}
_MASKS, _OWN_MASKS = ([2**span - 1 for span in spans] for spans in (RECENT, OWN_RECENT))
_LOGS = [log1p(count) for count in range(LONG_AGO + 1)]
_ROW = Struct(f"{FEATURES}f")


class _Steady(NamedTuple):
    """The runs of features that stay as they are from word to word of one language."""

    everyone: list[float]
    others: list[float]
    outer: list[float]
    habits: list[float]
    turns: list[float]


@dataclass(slots=True)
class _Utterance:
    """An utterance under way. Its words are *clear* if they seem to be in either language."""

    speaker: str
    words: list[str] = field(default_factory=list)
    clear: int = 0
    switches: int = 0
    opened_with_switch: bool = False
    evidence: tuple[float, float] = (0.0, 0.0)  # the best chance that a word was in each language
    echoed: int = 0  # words that the partner has just said
    # Of how much commoner each word is in the second language: the least, the most and the sum.
    gaps: tuple[float, float, float] = (inf, -inf, 0.0)
    typical: tuple[int, int] = (0, 0)  # words that are much commoner in each language


class History:
    """Follows one conversation word by word.

    The *language* is that of the last clear word, 0 or 1. It is *here*, and the other is *there*.
    Shares are given for the other one. The *partner* is whoever spoke before the present speaker.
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
        self.switched: dict[str | None, int] = {}  # a bit for each recent word, by speaker and all
        self.turns: tuple[str, ...] = ()  # who said the last utterances
        self.answered: tuple[str, ...] = ()  # the partner's last utterance
        # For each word and pair of words: its uses, how many ended an utterance, how many a switch
        # followed, and the place of the last.
        self.sequels: dict[tuple[str, ...], tuple[int, int, int, int]] = {}
        self.last_runs: tuple[tuple[str, ...], ...] = ()  # the last word, and the last two
        self._steady = _Steady([], [], [], [], [])
        self._answered_runs: set[tuple[str, ...]] = set()

    def copy(self) -> Self:
        """A history that goes on separately from this one."""
        other = copy(self)
        other.utterance = replace(self.utterance, words=list(self.utterance.words))
        for name in ("rates", "own_endings", "last_used", "switched", "sequels"):
            setattr(other, name, dict(getattr(self, name)))
        return other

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
            for key in ((kind,), (kind, before), (kind, before, spoke)):
                self._note(key, switched)
        self._count(switched, clear=unclear < 0.5)
        if opens or self.language != before or self.heard == 1:
            self._settle()
        side = 1 if self.language else -1
        found: list[float] = [self.language, switched, side * log_odds(self.belief)]
        found += [side * max(-12, min(12, leaning)), log_odds(unclear)]
        found += self._present() + self._shares() + self._habits()
        found += self.lexicon.outlook(self.utterance.words)
        found += self._frequencies() + self._echoes() + self._recent()
        found += self._sequels(word.lower(), opens, switched)
        return np.frombuffer(_ROW.pack(*found), np.float32)

    def _open(self, speaker: str) -> None:
        ended, spoke = self.utterance, self.utterance.speaker
        if ended.clear:
            self.endings = [*self.endings[1:], self.language]
            self.own_endings[spoke] = self.language
            self._note(("utterances",), self.language)
            self._note(("utterances", spoke), self.language)
            self._note(("mixing", spoke), ended.switches > 0)
        if ended.words:
            self._note(("yielding", spoke), speaker != spoke)
            self._note(("ending", spoke), 1, len(ended.words))
            self.turns = (*self.turns, spoke)[-_TURNS:]
        if speaker != spoke:
            self.partner, self.turn_utterances = spoke, 0
            said = self.answered = tuple(word.lower() for word in ended.words)
            self._answered_runs = {said[n : n + k] for n in range(len(said)) for k in (1, 2, 3)}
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
        total = first * (1 - expected) + second * expected + neither
        in_first, in_second = first * (1 - expected) / total, second * expected / total
        unclear = neither / total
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
        for who in (None, utterance.speaker):
            self.switched[who] = (2 * self.switched.get(who, 0) + switched) & _MASKS[-1]
        if clear:
            utterance.clear += 1
            self._note(("words",), self.language)
            self._note(("own words", utterance.speaker), self.language)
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
            *[_LOGS[count if count < LONG_AGO else LONG_AGO] for count in counts],
        ]

    def _settle(self) -> None:
        """Work out the features that only a new utterance or a switch can change."""
        speaker, partner, here = self.utterance.speaker, self.partner, self.language
        endings = [*self.endings, *map(self.own_endings.get, (speaker, partner))]
        others = self._odds(
            ("own words", partner), ("utterances", speaker), ("utterances", partner)
        )
        outer = "outer switches"
        self._steady = _Steady(
            self._odds(("utterances",)),
            others + [0 if ending is None else 2 * ending - 1 for ending in endings],
            self._odds((outer,), (outer, here), (outer, here, speaker)),
            self._odds(("mixing", speaker), ("yielding", speaker), ("ending", speaker)),
            [
                len({speaker, *self.turns}),
                self.turns.count(speaker),
                self.turns[-2:-1] == (speaker,),
            ],
        )

    def _shares(self) -> list[float]:
        """How much the other language is used: by all, by the speaker, and by the partner."""
        towards_second = self._odds(("words",)) + self._steady.everyone
        towards_second += self._odds(("own words", self.utterance.speaker)) + self._steady.others
        return [-value for value in towards_second] if self.language else towards_second

    def _habits(self) -> list[float]:
        """Switch rates: all, out of this language, and the speaker's out of it. And turn-taking."""
        inner, here = "inner switches", self.language
        rates = self._odds((inner,), (inner, here), (inner, here, self.utterance.speaker))
        return self._steady.outer + rates + self._steady.habits

    def _frequencies(self) -> list[float]:
        """The form of the last word, and how common the utterance's words are in public texts."""
        now, here, word = self.utterance, self.language, self.utterance.words[-1]
        last = self.lexicon.commonness(word)
        before = self.lexicon.commonness(now.words[-2]) if len(now.words) > 1 else (0.0, 0.0)
        gap, (least, most, total) = last[1] - last[0], now.gaps
        least, most, total = now.gaps = min(least, gap), max(most, gap), total + gap
        now.typical = now.typical[0] + (gap < -1), now.typical[1] + (gap > 1)
        at_home = (least, most, total) if here else (-most, -least, -total)
        return [
            *(last[here], last[1 - here], last[here] - last[1 - here]),
            *(min(len(word), 15), word[:1].isupper(), "_" in word),
            *(before[here], before[here] - before[1 - here]),
            *(at_home[0], at_home[1], at_home[2] / len(now.words), min(now.typical[1 - here], 5)),
        ]

    def _echoes(self) -> list[float]:
        """How far the last words repeat the partner's last utterance, or the word before."""
        now, last = self.utterance, tuple(map(str.lower, self.utterance.words[-3:]))
        runs = self._answered_runs
        echo = last[-1:] in runs and sum(last[n:] in runs for n in range(len(last)))
        now.echoed += echo > 0
        return [
            *(echo, self.answered[-1:] == last[-1:], now.echoed / len(now.words)),
            *(log1p(len(self.answered)), last[-2:-1] == last[-1:]),
        ]

    def _recent(self) -> list[float]:
        """How many switches there have just been, and who has just spoken."""
        every, own = self.switched[None], self.switched[self.utterance.speaker]
        found = [_LOGS[(every & mask).bit_count()] for mask in _MASKS]
        return found + [_LOGS[(own & mask).bit_count()] for mask in _OWN_MASKS] + self._steady.turns

    def _sequels(self, word: str, opens: bool, switched: bool) -> list[float]:
        """What followed the last word, and the last two, earlier in this conversation."""
        if len(self.sequels) > _REMEMBERED:
            self.sequels = {}
        for run in self.last_runs:
            uses, ends, switches, _ = self.sequels.get(run, _NEW)
            self.sequels[run] = uses + 1, ends + opens, switches + switched, self.heard - 1
        self.last_runs = (word,), (self.last_runs[0][0] if self.last_runs else "", word)
        known = [self.sequels.get(run, _NEW) for run in self.last_runs]
        found = [log1p(min(self.heard - known[0][-1], LONG_AGO))]
        for uses, ends, switches, _ in known:
            found += [log1p(uses), (ends + 0.2) / (uses + 1), (switches + 0.05) / (uses + 1)]
        return found

    def _note(self, key: tuple[Any, ...], hits: int, tries: int = 1) -> None:
        """Add some tries to a rate, whose key is its kind and then whose it is."""
        shares_kept, before, against = _DECAY[key[0]]
        counts, odds, misses = [], [], tries - hits
        for span, (yes, no) in enumerate((self.rates.get(key) or _UNTRIED[key[0]])[0]):
            yes, no = yes * shares_kept[span] + hits, no * shares_kept[span] + misses
            counts.append((yes, no))
            odds.append(log((yes + before) / (no + against)))
        self.rates[key] = counts, odds

    def _odds(self, *keys: tuple[Any, ...]) -> list[float]:
        found: list[float] = []
        for key in keys:
            found += (self.rates.get(key) or _UNTRIED[key[0]])[1]
        return found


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
