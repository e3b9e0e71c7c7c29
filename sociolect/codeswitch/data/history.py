"""Compute the history features, which describe a conversation so far as named numbers.

Each word's language is guessed, and never read from its tag. In a feature's name, the number after
a slash is a span of words or utterances. A model reads the columns that existed when it was
trained, so a new feature must go last.

This code runs for every word of a corpus. It uses plain tuples and lists where those are faster.
"""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from math import inf, log, log1p
from operator import neg
from struct import Struct
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sociolect.codeswitch.data.lexicon import Lexicon, log_odds

Features = NDArray[np.float32]
FeatureGroup = tuple[Iterable[str], Iterable[float]]  # some features' names, and their values

MAX_HISTORY_COUNT = (
    2000  # in words; counts stop here, so that a conversation of any length is in range
)

# The language guesser's prior probabilities of a switch.
_SWITCH_PRIOR_AT_START = 0.12  # at an utterance's first unambiguous word
_SWITCH_PRIOR_INSIDE = 0.015
_AMBIGUITY_THRESHOLD = 0.5  # from this probability of being in neither language

# A count or a log ratio is capped at these.
_MAX_LOG_LIKELIHOOD_RATIO = 12
_MAX_UTTERANCE_SWITCHES = 3
_MAX_LETTERS = 15
_MAX_TYPICAL_WORDS = 5

_TYPICAL_LOG_RATIO = 1  # a word is typical of a language if its log frequency is higher by more
_N_RECENT_SPEAKERS = 6  # the speakers of so many utterances are remembered
_LONGEST_ECHO = 3  # in words
_LAST_100_BITS = 2**100 - 1
_ENDING_NAMES = ("ending/4", "ending/3", "ending/2", "ending/1")

_MAX_NGRAMS = 50_000  # past this many, a conversation's n-gram counts start again
_NGRAM_END_PRIOR = 0.2  # that an utterance ends after an n-gram
_NGRAM_SWITCH_PRIOR = 0.05  # that a switch follows an n-gram
# An n-gram's uses, the utterances that it ended, the switches after it, and its last position.
_NgramCounts = tuple[int, int, int, int]
_UNUSED_NGRAM = (0, 0, 0, -MAX_HISTORY_COUNT)


class _RateKind(NamedTuple):
    """Hold the prior and the decay timescales of one kind of running rate, such as a switch rate.

    Attributes:
        prior: The rate before any observation.
        prior_weight: How many observations the prior counts as.
        spans: The timescales. Over a span of n, each update keeps 1 - 1/n of the counts so far.
    """

    prior: float
    prior_weight: float
    spans: tuple[float, ...]


_RATE_KINDS = {
    # The share of words that are in the second language: everyone's, and one speaker's.
    "words": _RateKind(0.5, 0.2, spans=(5, 20, 100, 500, inf)),
    "speaker's words": _RateKind(0.5, 0.2, spans=(10, 50, inf)),
    # The share of utterances that end in the second language.
    "utterances": _RateKind(0.5, 0.2, spans=(3, 10, 50)),
    # The switch rates between utterances, and inside them.
    "outer switches": _RateKind(0.15, 2, spans=(10, inf)),
    "inner switches": _RateKind(0.015, 20, spans=(100, inf)),
    # The share of utterances that have a switch inside.
    "mixing": _RateKind(0.05, 3, spans=(20, inf)),
    # The share of utterances that another speaker follows.
    "yielding": _RateKind(0.5, 2, spans=(5, 50)),
    # The share of words that end an utterance.
    "ending": _RateKind(0.2, 5, spans=(20,)),
}

# A kind of rate, followed by any language and speaker that it is limited to.
_RateKey = tuple[str, *tuple[str | int, ...]]
# Two lists with an entry for each span: (successes, failures, decay factor), and the log odds.
# A rate is replaced and never changed, so that a history can be copied quickly.
_Rate = tuple[list[tuple[float, float, float]], list[float]]

# The successes and failures that each kind's prior counts as.
_PSEUDOCOUNTS = {
    name: (kind.prior * kind.prior_weight, (1 - kind.prior) * kind.prior_weight)
    for name, kind in _RATE_KINDS.items()
}


def _initial_rate(kind: str) -> _Rate:
    """Return the starting state of an exponentially decaying average, such as a switch rate.

    `kind` is a key of `_RATE_KINDS`. At each timescale, the counts are zero and the log odds are
    the prior's.
    """
    spans = _RATE_KINDS[kind].spans
    prior_successes, prior_failures = _PSEUDOCOUNTS[kind]
    counts = [(0.0, 0.0, 1 - 1 / span) for span in spans]
    return counts, [log(prior_successes / prior_failures)] * len(spans)


_INITIAL_RATES = {kind: _initial_rate(kind) for kind in _RATE_KINDS}


class _CachedFeatures(NamedTuple):
    """Cache the switch-prediction features that change only at a new utterance or at a switch."""

    utterance_shares: FeatureGroup = ((), ())
    partner_shares_and_endings: FeatureGroup = ((), ())
    outer_switch_rates: FeatureGroup = ((), ())
    speaker_habits: FeatureGroup = ((), ())
    turn_taking: FeatureGroup = ((), ())


@dataclass(slots=True)
class _CurrentUtterance:
    """Holds the words of the utterance that is being spoken, with running totals about them.

    A word's *log ratio* is its log frequency in the second language, less that in the first.

    Attributes:
        n_unambiguous_words: How many words seem to be in one of the two languages.
        max_probabilities: For each language, the highest probability that any word is in it.
        n_echoed_words: How many words the previous speaker's last utterance has too.
        n_typical_words: For each language, how many words are much more frequent in it.
    """

    speaker: str
    words: list[str] = field(default_factory=list)
    n_unambiguous_words: int = 0
    n_switches: int = 0
    opened_with_switch: bool = False
    max_probabilities: tuple[float, float] = (0.0, 0.0)
    n_echoed_words: int = 0
    min_log_ratio: float = inf
    max_log_ratio: float = -inf
    total_log_ratio: float = 0.0
    n_typical_words: tuple[int, int] = (0, 0)


class History:
    """Follow one conversation word by word, and compute features for predicting a code-switch.

    The *current language* is that of the last unambiguous word, 0 or 1. Features' names call it
    "here", and the other language "there". A share is the proportion of words or utterances in the
    other language. A *run* is a stretch of words between two switches. The *partner* spoke before
    the current speaker.
    """

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._rates: dict[_RateKey, _Rate] = {}
        self._cached = _CachedFeatures()
        self._language = 0  # the current language, as an index into the pair
        self._second_language_probability = 0.5
        self._n_words = 0

        self._utterance = _CurrentUtterance(speaker="")
        self._previous_utterance_length = 0
        self._n_turn_utterances = 0
        self._recent_speakers: tuple[str, ...] = ()  # of the last utterances, oldest first
        self._partner = ""
        self._partner_words: tuple[str, ...] = ()  # their last utterance, in lower case
        self._partner_ngrams: set[tuple[str, ...]] = set()

        self._n_run_words = 0
        self._n_run_utterances = 0
        self._previous_run_length = 0
        # The languages that the last utterances ended in, and each speaker's last utterance.
        self._endings: list[int | None] = [None] * len(_ENDING_NAMES)
        self._ending_by_speaker: dict[str, int] = {}
        # For each speaker and language, the position of their last word in it.
        self._last_use: dict[tuple[str, int], int] = {}
        # By speaker, and under None for everyone: a bit for each recent word, set for a switch.
        self._switch_bits: dict[str | None, int] = {}

        self._ngram_counts: dict[tuple[str, ...], _NgramCounts] = {}
        self._last_ngrams: tuple[tuple[str, ...], ...] = ()  # the last word, and the last two

    def copy(self) -> Self:
        """Return a copy that can take further words without changing this history."""
        other = copy(self)
        other._utterance = replace(self._utterance, words=list(self._utterance.words))
        other._rates = dict(self._rates)
        other._ending_by_speaker = dict(self._ending_by_speaker)
        other._last_use = dict(self._last_use)
        other._switch_bits = dict(self._switch_bits)
        other._ngram_counts = dict(self._ngram_counts)
        return other

    def add(self, speaker: str, word: str, opens: bool) -> Features:
        """Add a word, and return the vector of features for predicting a switch after it.

        The columns are in the order of `HISTORY_FEATURE_NAMES`. `opens` says whether the word is
        the first of an utterance.
        """
        row: list[float] = []
        for _, values in self.add_and_name_features(speaker, word, opens):
            row += values
        return np.frombuffer(_ROW_FORMAT.pack(*row), np.float32)

    def add_and_name_features(self, speaker: str, word: str, opens: bool) -> list[FeatureGroup]:
        """Add a word, and return the features for predicting a switch after it, with their names.

        The result has a (names, values) pair for each group of features. `opens` says whether the
        word is the first of an utterance.
        """
        previous_language = self._language
        previous_speaker = self._utterance.speaker
        if opens:
            self._start_utterance(speaker)
        self._utterance.words.append(word)
        self._n_words += 1
        is_first_word = self._n_words == 1

        ambiguity, log_likelihood_ratio = self._guess_language(word)
        is_switch = self._language != previous_language and not is_first_word
        if not is_first_word:
            kind = "outer switches" if opens else "inner switches"
            self._update_rate((kind,), is_switch)
            self._update_rate((kind, previous_language), is_switch)
            self._update_rate((kind, previous_language, previous_speaker), is_switch)
        self._count_word(is_switch, is_unambiguous=ambiguity < _AMBIGUITY_THRESHOLD)
        self._count_ngrams(word.lower(), opens, is_switch)
        if opens or is_switch or is_first_word:
            self._cached = self._compute_cached_features()

        return [
            _as_group(self._language_features(is_switch, ambiguity, log_likelihood_ratio)),
            _as_group(self._length_features()),
            *self._language_share_features(),
            *self._switch_rate_features(),
            self._cached.speaker_habits,
            self._lexicon.ngram_features(self._utterance.words),
            _as_group(self._update_frequency_features()),
            _as_group(self._update_echo_features()),
            _as_group(self._recent_switch_features()),
            self._cached.turn_taking,
            _as_group(self._ngram_features()),
        ]

    def _start_utterance(self, speaker: str) -> None:
        """Add the finished utterance to the running statistics, and start one by `speaker`."""
        ended = self._utterance
        is_new_turn = speaker != ended.speaker
        if ended.n_unambiguous_words:
            self._endings = [*self._endings[1:], self._language]
            self._ending_by_speaker[ended.speaker] = self._language
            self._update_rate(("utterances",), self._language)
            self._update_rate(("utterances", ended.speaker), self._language)
            self._update_rate(("mixing", ended.speaker), ended.n_switches > 0)
        if ended.words:
            self._update_rate(("yielding", ended.speaker), is_new_turn)
            self._update_rate(("ending", ended.speaker), n_successes=1, n_trials=len(ended.words))
            self._recent_speakers = (*self._recent_speakers, ended.speaker)[-_N_RECENT_SPEAKERS:]
        if is_new_turn:
            words = tuple(word.lower() for word in ended.words)
            self._partner = ended.speaker
            self._partner_words = words
            self._partner_ngrams = {
                words[start : start + length]
                for length in range(1, _LONGEST_ECHO + 1)
                for start in range(len(words))
            }
            self._n_turn_utterances = 0
        self._previous_utterance_length = len(ended.words)
        self._n_turn_utterances += 1
        self._n_run_utterances += 1
        self._utterance = _CurrentUtterance(speaker)

    def _guess_language(self, word: str) -> tuple[float, float]:
        """Update the current language by one step of a hidden Markov model's forward filter.

        Returns:
            The probability that the word is in neither language, and the word's log likelihood
            ratio of the second language to the first.
        """
        utterance = self._utterance
        likelihood_first, likelihood_second, likelihood_neither = self._lexicon.likelihoods(word)
        previous = self._second_language_probability
        switch_prior = _SWITCH_PRIOR_AT_START
        if utterance.n_unambiguous_words:
            switch_prior = _SWITCH_PRIOR_INSIDE
        prior_second = previous * (1 - switch_prior) + (1 - previous) * switch_prior

        joint_first = likelihood_first * (1 - prior_second)
        joint_second = likelihood_second * prior_second
        total = joint_first + joint_second + likelihood_neither
        posterior_first = joint_first / total
        posterior_second = joint_second / total
        ambiguity = likelihood_neither / total

        self._second_language_probability = posterior_second + ambiguity * previous
        max_first, max_second = utterance.max_probabilities
        utterance.max_probabilities = (
            max(max_first, posterior_first),
            max(max_second, posterior_second),
        )
        if ambiguity < _AMBIGUITY_THRESHOLD:
            self._language = int(posterior_second > posterior_first)
        return ambiguity, log(likelihood_second / likelihood_first)

    def _count_word(self, is_switch: bool, is_unambiguous: bool) -> None:
        """Add the last word to counts of same-language runs, switches and words per language.

        `is_switch` says whether the word changed the language, and `is_unambiguous` whether it
        seems to be in one of the two languages.
        """
        utterance = self._utterance
        if is_switch:
            self._previous_run_length = self._n_run_words
            self._n_run_words = 0
            self._n_run_utterances = 0
            if utterance.n_unambiguous_words:
                utterance.n_switches += 1
            else:
                utterance.opened_with_switch = True
        self._n_run_words += 1
        for speaker in (None, utterance.speaker):
            earlier_bits = self._switch_bits.get(speaker, 0)
            self._switch_bits[speaker] = (earlier_bits << 1 | is_switch) & _LAST_100_BITS
        if is_unambiguous:
            utterance.n_unambiguous_words += 1
            self._update_rate(("words",), self._language)
            self._update_rate(("speaker's words", utterance.speaker), self._language)
            self._last_use[utterance.speaker, self._language] = self._n_words

    def _count_ngrams(self, word: str, opens: bool, is_switch: bool) -> None:
        """Count whether a switch or a new utterance followed the previous unigram and bigram.

        The unigram and bigram that end in `word` are then remembered for the next call. `opens`
        says whether `word` starts an utterance.
        """
        if len(self._ngram_counts) > _MAX_NGRAMS:
            self._ngram_counts = {}
        previous_position = self._n_words - 1
        for ngram in self._last_ngrams:
            n_uses, n_ends, n_switches, _ = self._ngram_counts.get(ngram, _UNUSED_NGRAM)
            counts = (n_uses + 1, n_ends + opens, n_switches + is_switch, previous_position)
            self._ngram_counts[ngram] = counts
        previous_word = self._last_ngrams[0][0] if self._last_ngrams else ""
        self._last_ngrams = ((word,), (previous_word, word))

    def _language_features(
        self, is_switch: bool, ambiguity: float, log_likelihood_ratio: float
    ) -> dict[str, float]:
        """Return features of the language now being spoken, and of how sure that guess is.

        `is_switch` says whether the last word changed the language, and `ambiguity` is the
        probability that it is in neither. `log_likelihood_ratio` is that word's, of the second
        language to the first.
        """
        sign = 1 if self._language else -1  # so that a positive value favours the current language
        limit = _MAX_LOG_LIKELIHOOD_RATIO
        return {
            "language": self._language,
            "just switched": is_switch,
            "certainty": sign * log_odds(self._second_language_probability),
            "word's leaning": sign * max(-limit, min(limit, log_likelihood_ratio)),
            "word is unclear": log_odds(ambiguity),
        }

    def _length_features(self) -> dict[str, float]:
        """Return features of the utterance's code-switches so far, and of several lengths.

        The lengths include those of the utterance, of the turn, and of the run of words since the
        last switch.
        """
        utterance = self._utterance
        n_words = len(utterance.words)
        last_other_use = self._last_use.get((utterance.speaker, 1 - self._language), 0)
        return {
            "utterance has both": log_odds(min(utterance.max_probabilities)),
            "utterance has this": log_odds(utterance.max_probabilities[self._language]),
            "utterance's switches": min(utterance.n_switches, _MAX_UTTERANCE_SWITCHES),
            "odd switches": utterance.n_switches % 2,
            "opened with a switch": utterance.opened_with_switch,
            "utterance's words": _log_count(n_words - 1),
            "clear words": _log_count(utterance.n_unambiguous_words),
            "unclear words": _log_count(n_words - utterance.n_unambiguous_words),
            "last utterance's words": _log_count(self._previous_utterance_length),
            "run's words": _log_count(self._n_run_words),
            "run's utterances": _log_count(self._n_run_utterances),
            "last run's words": _log_count(self._previous_run_length),
            "turn's utterances": _log_count(self._n_turn_utterances - 1),
            "words heard": _log_count(self._n_words),
            "since the speaker's other language": _log_count(self._n_words - last_other_use),
        }

    def _compute_cached_features(self) -> _CachedFeatures:
        """Compute the switch-prediction features that only a new utterance or a switch can change.

        They cover language proportions, switch rates between utterances, the speaker's own
        tendencies, and turn-taking.
        """
        speaker = self._utterance.speaker
        partner = self._partner
        language = self._language
        outer = "outer switches"
        turn_taking = {
            "recent speakers": len({speaker, *self._recent_speakers}),
            "speaker's recent utterances": self._recent_speakers.count(speaker),
            "spoke before last": self._recent_speakers[-2:-1] == (speaker,),
        }
        return _CachedFeatures(
            utterance_shares=self._other_language_log_odds(
                "everyone's utterances", ("utterances",)
            ),
            partner_shares_and_endings=_join_groups(
                self._other_language_log_odds("partner's words", ("speaker's words", partner)),
                self._other_language_log_odds("speaker's utterances", ("utterances", speaker)),
                self._other_language_log_odds("partner's utterances", ("utterances", partner)),
                _as_group(self._final_language_features()),
            ),
            outer_switch_rates=_join_groups(
                self._rate_log_odds("outer switches", (outer,)),
                self._rate_log_odds("outer switches from here", (outer, language)),
                self._rate_log_odds("outer switches by the speaker", (outer, language, speaker)),
            ),
            speaker_habits=_join_groups(
                self._rate_log_odds("mixing rate", ("mixing", speaker)),
                self._rate_log_odds("yielding rate", ("yielding", speaker)),
                self._rate_log_odds("ending rate", ("ending", speaker)),
            ),
            turn_taking=_as_group(turn_taking),
        )

    def _final_language_features(self) -> dict[str, float]:
        """Return features that give the language in which each recent utterance ended.

        Each is -1 for the language now being spoken, 1 for the other language, and 0 if unknown.
        """
        endings = dict(zip(_ENDING_NAMES, self._endings, strict=True))
        endings["speaker's ending"] = self._ending_by_speaker.get(self._utterance.speaker)
        endings["partner's ending"] = self._ending_by_speaker.get(self._partner)
        codes = {None: 0, self._language: -1, 1 - self._language: 1}
        return {name: codes[language] for name, language in endings.items()}

    def _language_share_features(self) -> list[FeatureGroup]:
        """Return features of how much the language not now being spoken has been used.

        They cover everyone, the current speaker, and the previous speaker.
        """
        speaker = self._utterance.speaker
        return [
            self._other_language_log_odds("everyone's words", ("words",)),
            self._cached.utterance_shares,
            self._other_language_log_odds("speaker's words", ("speaker's words", speaker)),
            self._cached.partner_shares_and_endings,
        ]

    def _switch_rate_features(self) -> list[FeatureGroup]:
        """Return the running switch rates, between utterances and inside them, as features.

        Each is given for all switches, for those out of the current language, and for the current
        speaker's out of that language.
        """
        inner = "inner switches"
        language = self._language
        speaker = self._utterance.speaker
        return [
            self._cached.outer_switch_rates,
            self._rate_log_odds("inner switches", (inner,)),
            self._rate_log_odds("inner switches from here", (inner, language)),
            self._rate_log_odds("inner switches by the speaker", (inner, language, speaker)),
        ]

    def _update_frequency_features(self) -> dict[str, float]:
        """Add the last word to the utterance's totals; return frequency and word-form features.

        Frequencies are logarithms, from public word lists. In the features' names:

        - "here" is the current language, and "there" is the other.
        - "commoner here" is a word's log frequency in the current language minus that in the other.
        - "least", "most" and "mean at home" are that difference's minimum, maximum and mean over
          the utterance so far.
        - "words from there" counts its words that are much more frequent in the other language.
        """
        utterance = self._utterance
        word = utterance.words[-1]
        frequencies = self._lexicon.log_frequencies(word)
        previous_frequencies = (0.0, 0.0)
        if len(utterance.words) > 1:
            previous_frequencies = self._lexicon.log_frequencies(utterance.words[-2])

        log_ratio = frequencies[1] - frequencies[0]
        utterance.min_log_ratio = min(utterance.min_log_ratio, log_ratio)
        utterance.max_log_ratio = max(utterance.max_log_ratio, log_ratio)
        utterance.total_log_ratio += log_ratio
        n_typical_first, n_typical_second = utterance.n_typical_words
        if log_ratio < -_TYPICAL_LOG_RATIO:
            utterance.n_typical_words = (n_typical_first + 1, n_typical_second)
        elif log_ratio > _TYPICAL_LOG_RATIO:
            utterance.n_typical_words = (n_typical_first, n_typical_second + 1)

        # The features give log ratios of the current language to the other.
        current = self._language
        other = 1 - current
        if current == 1:
            min_log_ratio = utterance.min_log_ratio
            max_log_ratio = utterance.max_log_ratio
            total_log_ratio = utterance.total_log_ratio
        else:
            min_log_ratio = -utterance.max_log_ratio
            max_log_ratio = -utterance.min_log_ratio
            total_log_ratio = -utterance.total_log_ratio
        previous_log_ratio = previous_frequencies[current] - previous_frequencies[other]
        return {
            "frequency here": frequencies[current],
            "frequency there": frequencies[other],
            "commoner here": frequencies[current] - frequencies[other],
            "letters": min(len(word), _MAX_LETTERS),
            "capital": word[:1].isupper(),
            "compound": "_" in word,
            "word before's frequency": previous_frequencies[current],
            "word before commoner here": previous_log_ratio,
            "least at home": min_log_ratio,
            "most at home": max_log_ratio,
            "mean at home": total_log_ratio / len(utterance.words),
            "words from there": min(utterance.n_typical_words[other], _MAX_TYPICAL_WORDS),
        }

    def _update_echo_features(self) -> dict[str, float]:
        """Count the last word if it repeats the previous speaker, and return repetition features.

        The features measure the overlap with that speaker's last utterance (an echo), and say
        whether the current speaker has just said the same word twice.
        """
        utterance = self._utterance
        last_words = tuple(map(str.lower, utterance.words[-_LONGEST_ECHO:]))
        echo_length = 0
        if last_words[-1:] in self._partner_ngrams:
            utterance.n_echoed_words += 1
            starts = range(len(last_words))
            echo_length = sum(last_words[start:] in self._partner_ngrams for start in starts)
        return {
            "echo": echo_length,
            "echoes the end": self._partner_words[-1:] == last_words[-1:],
            "share echoed": utterance.n_echoed_words / len(utterance.words),
            "partner's length": log1p(len(self._partner_words)),
            "repetition": last_words[-2:-1] == last_words[-1:],
        }

    def _recent_switch_features(self) -> dict[str, float]:
        """Return features that count code-switches in the most recent words, as log(1 + count).

        They cover the conversation's last 10, 30 and 100 words, and the current speaker's last 20
        and 100.
        """
        all_bits = self._switch_bits[None]
        speaker_bits = self._switch_bits[self._utterance.speaker]
        # The remainder of a division by 2**n has the bits of the last n words.
        return {
            "switches/10": _log_count((all_bits % 2**10).bit_count()),
            "switches/30": _log_count((all_bits % 2**30).bit_count()),
            "switches/100": _log_count(all_bits.bit_count()),
            "speaker's switches/20": _log_count((speaker_bits % 2**20).bit_count()),
            "speaker's switches/100": _log_count(speaker_bits.bit_count()),
        }

    def _ngram_features(self) -> dict[str, float]:
        """Return features of the last unigram's and bigram's earlier uses in this conversation.

        They say how often each was said, ended an utterance, and came before a switch.
        """
        unigram, bigram = self._last_ngrams
        n_uses, n_ends, n_switches, last_position = self._ngram_counts.get(unigram, _UNUSED_NGRAM)
        bigram_counts = self._ngram_counts.get(bigram, _UNUSED_NGRAM)
        n_bigram_uses, n_bigram_ends, n_bigram_switches, _ = bigram_counts
        return {
            "since this word": _log_count(self._n_words - last_position),
            "said before/1": log1p(n_uses),
            "ended before/1": (n_ends + _NGRAM_END_PRIOR) / (n_uses + 1),
            "led before/1": (n_switches + _NGRAM_SWITCH_PRIOR) / (n_uses + 1),
            "said before/2": log1p(n_bigram_uses),
            "ended before/2": (n_bigram_ends + _NGRAM_END_PRIOR) / (n_bigram_uses + 1),
            "led before/2": (n_bigram_switches + _NGRAM_SWITCH_PRIOR) / (n_bigram_uses + 1),
        }

    def _update_rate(self, key: _RateKey, n_successes: int, n_trials: int = 1) -> None:
        """Update a running rate: decay its counts at each timescale, and add new observations.

        `key` is the kind of rate, followed by any language and speaker that it is limited to.
        """
        kind = key[0]
        prior_successes, prior_failures = _PSEUDOCOUNTS[kind]
        old_counts, _ = self._rates.get(key) or _INITIAL_RATES[kind]
        n_failures = n_trials - n_successes
        counts = []
        log_odds_by_span = []
        for old_successes, old_failures, decay in old_counts:
            successes = old_successes * decay + n_successes
            failures = old_failures * decay + n_failures
            counts.append((successes, failures, decay))
            odds = (successes + prior_successes) / (failures + prior_failures)
            log_odds_by_span.append(log(odds))
        self._rates[key] = (counts, log_odds_by_span)

    def _rate_log_odds(self, feature_name: str, key: _RateKey) -> FeatureGroup:
        """Return feature names and values: a running rate's log odds at each decay timescale.

        A running rate is an exponentially decaying average, such as a switch rate. `key` is its
        kind, followed by any language and speaker that it is limited to. Each name is
        `feature_name`, a slash and the timescale.
        """
        kind = key[0]
        _, log_odds_by_span = self._rates.get(key) or _INITIAL_RATES[kind]
        return _names_with_timescales(feature_name, kind), log_odds_by_span

    def _other_language_log_odds(self, feature_name: str, key: _RateKey) -> FeatureGroup:
        """Return, as features, the log odds of using the language not now being spoken.

        The result is (names, values), with an entry for each decay timescale. `key` selects a
        decaying average of the use of the pair's second language, so its log odds are negated while
        that language is being spoken.
        """
        names, log_odds_by_span = self._rate_log_odds(feature_name, key)
        if self._language == 0:
            return names, log_odds_by_span
        return names, list(map(neg, log_odds_by_span))


def _as_group(features: Mapping[str, float]) -> FeatureGroup:
    """Return the names and the values of some features, without copying either."""
    return features, features.values()


def _join_groups(*groups: FeatureGroup) -> FeatureGroup:
    """Concatenate several (feature names, feature values) pairs into one such pair."""
    names: list[str] = []
    values: list[float] = []
    for group_names, group_values in groups:
        names += group_names
        values += group_values
    return names, values


@lru_cache(2 * MAX_HISTORY_COUNT)
def _log_count(count: int) -> float:
    """Return log(1 + count), for a count that is capped at `MAX_HISTORY_COUNT`."""
    return log1p(min(count, MAX_HISTORY_COUNT))


@cache
def _names_with_timescales(feature_name: str, kind: str) -> list[str]:
    """List a decaying average's feature names, one per timescale, such as "mixing rate/20".

    `kind` is a key of `_RATE_KINDS`, which gives the timescales. The one without decay is written
    "all".
    """
    spans = ["all" if span == inf else span for span in _RATE_KINDS[kind].spans]
    return [f"{feature_name}/{span}" for span in spans]


def _feature_names() -> tuple[str, ...]:
    """List the conversation-history features' names in column order, by computing them once."""
    history = History(Lexicon(tags=[{}, {}, {}], events={}))
    groups = history.add_and_name_features("A", "word", opens=True)
    return tuple(name for names, _ in groups for name in names)


HISTORY_FEATURE_NAMES = _feature_names()
N_HISTORY_FEATURES = len(HISTORY_FEATURE_NAMES)
_ROW_FORMAT = Struct(f"{N_HISTORY_FEATURES}f")
