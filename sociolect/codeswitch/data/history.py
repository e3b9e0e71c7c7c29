"""The history: what the talk so far says about its speakers, as named numbers.

Languages are guessed, not read. In a feature's name, what follows a slash is a span of words or
utterances. A model reads the columns that there were when it was trained, so a new one goes last.
"""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from math import inf, log, log1p
from operator import neg, truediv
from struct import Struct
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sociolect.codeswitch.data.lexicon import Lexicon, log_odds

Features = NDArray[np.float32]
Group = tuple[Iterable[str], Iterable[float]]  # some features' names, and their values

LONG_AGO = 2000  # words; counts stop here, so that no conversation is too long
# For each rate: its prior, the prior's weight, and the spans that it is decayed over.
RATES = {
    "words": (0.5, 0.2, (5, 20, 100, 500, inf)),  # in the second language
    "own words": (0.5, 0.2, (10, 50, inf)),
    "utterances": (0.5, 0.2, (3, 10, 50)),  # that end in the second language
    "outer switches": (0.15, 2, (10, inf)),  # between utterances
    "inner switches": (0.015, 20, (100, inf)),
    "mixing": (0.05, 3, (20, inf)),  # utterances with a switch inside
    "yielding": (0.5, 2, (5, 50)),  # utterances that another speaker follows
    "ending": (0.2, 5, (20,)),  # words that end an utterance
}
_FLIP_AT_START, _FLIP_INSIDE = 0.12, 0.015  # the guesser's chances of a switch
_REMEMBERED = 50_000  # words and pairs of words; past that, a conversation's are forgotten
_NEW = (0, 0, 0, -LONG_AGO)
_TURNS = 6  # utterances, in which speakers are counted

# A rate is never changed, only replaced, so that a history can be copied quickly. For each span it
# holds how often something has happened and not, with the share of that which a step keeps; and
# then the log odds of it.
_Rate = tuple[list[tuple[float, float, float]], list[float]]
_Key = tuple[str, *tuple[str | int, ...]]  # a kind of rate, and then whose it is
_PRIORS = {
    kind: (prior * weight, (1 - prior) * weight) for kind, (prior, weight, _) in RATES.items()
}
_UNTRIED: dict[str, _Rate] = {
    kind: ([(0, 0, 1 - 1 / span) for span in spans], [log(truediv(*_PRIORS[kind]))] * len(spans))
    for kind, (_, _, spans) in RATES.items()
}
_LAST_100 = 2**100 - 1  # a bit for each of the last hundred words


class _Steady(NamedTuple):
    """The runs of features that stay as they are from word to word of one language."""

    everyone: Group
    others: Group
    outer: Group
    habits: Group
    turns: Group


@dataclass(slots=True)
class _Underway:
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
        self.rates: dict[_Key, _Rate] = {}
        self.utterance = _Underway("")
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
        self._steady = _Steady(*[((), ())] * 5)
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
        row: list[float] = []
        for _, values in self.hear(speaker, word, opens):
            row += values
        return np.frombuffer(_ROW.pack(*row), np.float32)

    def hear(self, speaker: str, word: str, opens: bool) -> list[Group]:
        """Do the same, and return the features by name, in groups."""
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
        guess = {
            "language": self.language,
            "just switched": switched,
            "certainty": side * log_odds(self.belief),
            "word's leaning": side * max(-12, min(12, leaning)),
            "word is unclear": log_odds(unclear),
        }
        return [
            _group(guess),
            _group(self._present()),
            *self._shares(),
            *self._habits(),
            self.lexicon.outlook(self.utterance.words),
            _group(self._frequencies()),
            _group(self._echoes()),
            _group(self._recent()),
            self._steady.turns,
            _group(self._sequels(word.lower(), opens, switched)),
        ]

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
        self.utterance = _Underway(speaker)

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
            self.switched[who] = (2 * self.switched.get(who, 0) + switched) & _LAST_100
        if clear:
            utterance.clear += 1
            self._note(("words",), self.language)
            self._note(("own words", utterance.speaker), self.language)
            self.last_used[utterance.speaker, self.language] = self.heard

    def _present(self) -> dict[str, float]:
        """The utterance, the turn and the run of one language that are under way."""
        now, words = self.utterance, len(self.utterance.words)
        since_other = self.heard - self.last_used.get((now.speaker, 1 - self.language), 0)
        return {
            "utterance has both": log_odds(min(now.evidence)),
            "utterance has this": log_odds(now.evidence[self.language]),
            "utterance's switches": min(now.switches, 3),
            "odd switches": now.switches % 2,
            "opened with a switch": now.opened_with_switch,
            "utterance's words": _log_count(words - 1),
            "clear words": _log_count(now.clear),
            "unclear words": _log_count(words - now.clear),
            "last utterance's words": _log_count(self.previous_length),
            "run's words": _log_count(self.run_words),
            "run's utterances": _log_count(self.run_utterances),
            "last run's words": _log_count(self.previous_run),
            "turn's utterances": _log_count(self.turn_utterances - 1),
            "words heard": _log_count(self.heard),
            "since the speaker's other language": _log_count(since_other),
        }

    def _settle(self) -> None:
        """Work out the features that only a new utterance or a switch can change."""
        speaker, partner, here = self.utterance.speaker, self.partner, self.language
        endings = dict(
            zip(("ending/4", "ending/3", "ending/2", "ending/1"), self.endings, strict=True)
        )
        endings["speaker's ending"] = self.own_endings.get(speaker)
        endings["partner's ending"] = self.own_endings.get(partner)
        sign = -1 if here else 1  # shares are of the other language
        outer = "outer switches"
        turns = {
            "recent speakers": len({speaker, *self.turns}),
            "speaker's recent utterances": self.turns.count(speaker),
            "spoke before last": self.turns[-2:-1] == (speaker,),
        }
        self._steady = _Steady(
            everyone=self._odds("everyone's utterances", ("utterances",), sign),
            others=_joined(
                self._odds("partner's words", ("own words", partner), sign),
                self._odds("speaker's utterances", ("utterances", speaker), sign),
                self._odds("partner's utterances", ("utterances", partner), sign),
                (endings, [0 if own is None else sign * (2 * own - 1) for own in endings.values()]),
            ),
            outer=_joined(
                self._odds(outer, (outer,)),
                self._odds("outer switches from here", (outer, here)),
                self._odds("outer switches by the speaker", (outer, here, speaker)),
            ),
            habits=_joined(
                self._odds("mixing rate", ("mixing", speaker)),
                self._odds("yielding rate", ("yielding", speaker)),
                self._odds("ending rate", ("ending", speaker)),
            ),
            turns=_group(turns),
        )

    def _shares(self) -> list[Group]:
        """How much the other language is used: by all, by the speaker, and by the partner."""
        sign = -1 if self.language else 1
        return [
            self._odds("everyone's words", ("words",), sign),
            self._steady.everyone,
            self._odds("speaker's words", ("own words", self.utterance.speaker), sign),
            self._steady.others,
        ]

    def _habits(self) -> list[Group]:
        """Switch rates: all, out of this language, and the speaker's out of it. And turn-taking."""
        inner, here = "inner switches", self.language
        return [
            self._steady.outer,
            self._odds(inner, (inner,)),
            self._odds("inner switches from here", (inner, here)),
            self._odds("inner switches by the speaker", (inner, here, self.utterance.speaker)),
            self._steady.habits,
        ]

    def _frequencies(self) -> dict[str, float]:
        """The form of the last word, and how common the utterance's words are in public texts."""
        now, here, word = self.utterance, self.language, self.utterance.words[-1]
        last = self.lexicon.commonness(word)
        before = self.lexicon.commonness(now.words[-2]) if len(now.words) > 1 else (0.0, 0.0)
        gap, (least, most, total) = last[1] - last[0], now.gaps
        least, most, total = now.gaps = min(least, gap), max(most, gap), total + gap
        now.typical = now.typical[0] + (gap < -1), now.typical[1] + (gap > 1)
        at_home = (least, most, total) if here else (-most, -least, -total)
        return {
            "frequency here": last[here],
            "frequency there": last[1 - here],
            "commoner here": last[here] - last[1 - here],
            "letters": min(len(word), 15),
            "capital": word[:1].isupper(),
            "compound": "_" in word,
            "word before's frequency": before[here],
            "word before commoner here": before[here] - before[1 - here],
            "least at home": at_home[0],
            "most at home": at_home[1],
            "mean at home": at_home[2] / len(now.words),
            "words from there": min(now.typical[1 - here], 5),
        }

    def _echoes(self) -> dict[str, float]:
        """How far the last words repeat the partner's last utterance, or the word before."""
        now, last = self.utterance, tuple(map(str.lower, self.utterance.words[-3:]))
        runs = self._answered_runs
        echo = last[-1:] in runs and sum(last[n:] in runs for n in range(len(last)))
        now.echoed += echo > 0
        return {
            "echo": echo,
            "echoes the end": self.answered[-1:] == last[-1:],
            "share echoed": now.echoed / len(now.words),
            "partner's length": log1p(len(self.answered)),
            "repetition": last[-2:-1] == last[-1:],
        }

    def _recent(self) -> dict[str, float]:
        """How many switches there have just been."""
        every, own = self.switched[None], self.switched[self.utterance.speaker]
        return {
            "switches/10": _log_count((every % 2**10).bit_count()),
            "switches/30": _log_count((every % 2**30).bit_count()),
            "switches/100": _log_count(every.bit_count()),
            "speaker's switches/20": _log_count((own % 2**20).bit_count()),
            "speaker's switches/100": _log_count(own.bit_count()),
        }

    def _sequels(self, word: str, opens: bool, switched: bool) -> dict[str, float]:
        """The sequels of the last word, and of the last two, earlier in this conversation."""
        if len(self.sequels) > _REMEMBERED:
            self.sequels = {}
        for run in self.last_runs:
            uses, ends, switches, _ = self.sequels.get(run, _NEW)
            self.sequels[run] = uses + 1, ends + opens, switches + switched, self.heard - 1
        self.last_runs = (word,), (self.last_runs[0][0] if self.last_runs else "", word)
        uses, ends, switches, last = self.sequels.get(self.last_runs[0], _NEW)
        pair_uses, pair_ends, pair_switches, _ = self.sequels.get(self.last_runs[1], _NEW)
        return {
            "since this word": _log_count(self.heard - last),
            "said before/1": log1p(uses),
            "ended before/1": (ends + 0.2) / (uses + 1),
            "led before/1": (switches + 0.05) / (uses + 1),
            "said before/2": log1p(pair_uses),
            "ended before/2": (pair_ends + 0.2) / (pair_uses + 1),
            "led before/2": (pair_switches + 0.05) / (pair_uses + 1),
        }

    def _note(self, key: _Key, hits: int, tries: int = 1) -> None:
        """Add some tries to a rate."""
        before, against = _PRIORS[key[0]]
        counts, odds, misses = [], [], tries - hits
        for yes, no, kept in (self.rates.get(key) or _UNTRIED[key[0]])[0]:
            yes, no = yes * kept + hits, no * kept + misses
            counts.append((yes, no, kept))
            odds.append(log((yes + before) / (no + against)))
        self.rates[key] = counts, odds

    def _odds(self, name: str, key: _Key, sign: int = 1) -> Group:
        """A rate's log odds over each of its spans."""
        odds = (self.rates.get(key) or _UNTRIED[key[0]])[1]
        return _span_names(name, key[0]), odds if sign > 0 else list(map(neg, odds))


def _group(named: Mapping[str, float]) -> Group:
    return named, named.values()


def _joined(*groups: Group) -> Group:
    names: list[str] = []
    values: list[float] = []
    for own_names, own_values in groups:
        names += own_names
        values += own_values
    return names, values


@lru_cache(2 * LONG_AGO)
def _log_count(count: int) -> float:
    return log1p(min(count, LONG_AGO))


@cache
def _span_names(name: str, kind: str) -> list[str]:
    return [f"{name}/{'all' if span == inf else span}" for span in RATES[kind][2]]


_FIRST_WORD = History(Lexicon([{}] * 3, {})).hear("A", "word", opens=True)
NAMES = tuple(name for names, _ in _FIRST_WORD for name in names)
FEATURES = len(NAMES)
_ROW = Struct(f"{FEATURES}f")
