"""Count each training word's languages, and what tends to follow it.

An *n-gram* here is an utterance's last one, two or three words, in lower case and joined by
spaces. The empty n-gram stands for every boundary. A *tag class* is 0 for the first language, 1
for the second, and 2 for any other tag.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import compress
from math import log, log1p
from typing import Self

import numpy as np
import torch

from sociolect.codeswitch.data.boundaries import NEITHER, Follows, Surroundings, surroundings
from sociolect.corpora import Conversation
from sociolect.corpora.privacy import MIN_PEOPLE_PER_VALUE
from sociolect.formats import IN_A_CHECKPOINT, LEXICON, Stored
from sociolect.tagging.frequencies import casefold_word, public_frequencies

_N_FOLDS = 5
_N_TAG_CLASSES = 3
_PUBLIC_LIST_WEIGHT = 0.2  # in a word's likelihood
_RARE_WORD_SHARE = 3e-7  # below any share in the public lists
_LOG_ODDS_MARGIN = 1e-4
_WORD_CACHE_SIZE = 100_000
_NGRAM_CACHE_SIZE = 4000

# Each tag class has a spelling model, which predicts a letter from those before it.
_CONTEXT_LETTERS = 3
_MAX_WORD_LETTERS = 30  # the rest of a word isn't read
_LETTER_PRIOR = 0.02
_LETTER_PRIOR_WEIGHT = 8

# Four outcomes are counted after an n-gram: the utterance ends, another speaker follows, a switch
# inside the utterance, and a switch after it. For each, it takes this many occurrences for an
# n-gram's own rate to outweigh that of the next shorter n-gram.
_BACKOFF_WEIGHTS = (3, 5, 30, 20)
_N_OUTCOMES = len(_BACKOFF_WEIGHTS)
_N_COUNTS = 1 + _N_OUTCOMES  # the occurrences come first
_UNSEEN_COUNTS = [0] * _N_COUNTS
_LONGEST_NGRAM = 3
_NGRAM_FEATURE_NAMES = [
    f"{name}/{n_words}"
    for n_words in range(1, _LONGEST_NGRAM + 1)
    for name in ("seen", "then an end", "then a turn", "then inner", "then outer")
]


class Lexicon:
    """Holds counts from tagged conversations, to guess a word's language and what follows it.

    Args:
        tags: Word counts for the first language, the second language, and any other tag.
        events: For each n-gram, how often it occurs, and how often each of four outcomes follows:
            an utterance's end, a turn's end, a switch inside the utterance, and a switch after it.
        hashed: Whether the keys of `events` are the n-grams' hashes, as they are in an export.
        languages: The language pair, whose public word frequencies are used where there are any.
        as_spelt: Look words up in the public lists as they are spelt, without normalising them.
        rare_words: The words that fewer than three people said, in lower case. An export leaves
            them out.

    Attributes:
        likelihoods: A cached `_compute_likelihoods`.
        log_frequencies: A cached `_compute_log_frequencies`.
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
        self.tags = [Counter(word_counts) for word_counts in tags]
        self.events = events
        self.hashed = hashed
        self.as_spelt = as_spelt
        self.rare_words = set(rare_words)
        self.languages = list(languages)
        self._n_tokens = [word_counts.total() for word_counts in self.tags]
        self._spelling_models = [_SpellingModel(word_counts) for word_counts in self.tags]
        self.likelihoods = lru_cache(_WORD_CACHE_SIZE)(self._compute_likelihoods)
        self.log_frequencies = lru_cache(_WORD_CACHE_SIZE)(self._compute_log_frequencies)
        self._cached_outcome_rates = lru_cache(_NGRAM_CACHE_SIZE)(self._outcome_rates)

    def _compute_log_frequencies(self, word: str) -> tuple[float, float]:
        """Return a word's log frequency in the public word list of each of the two languages.

        It is log(1 + relative frequency / `_RARE_WORD_SHARE`), so an unlisted word's is 0.
        """
        shares = self._public_relative_frequencies(word)
        first, second = (log1p((share or 0) / _RARE_WORD_SHARE) for share in shares)
        return first, second

    def _public_relative_frequencies(self, word: str) -> list[float | None]:
        """Return a word's relative frequency in each language's public word list.

        It is None for a language that has no list.
        """
        if not self.languages:
            return [None, None]
        folded_word = casefold_word(word)
        shares: list[float | None] = []
        for language in self.languages:
            frequencies = public_frequencies(language, "small")
            if not frequencies:
                shares.append(None)
            elif self.as_spelt:
                shares.append(frequencies.share_as_spelt(folded_word))
            else:
                shares.append(frequencies.share(folded_word))
        return shares

    def _compute_likelihoods(self, word: str) -> tuple[float, float, float]:
        """Return P(word | language 1), P(word | language 2) and P(word, neither language).

        Training counts are smoothed with a character n-gram model, and the two languages' are
        interpolated with public word frequencies, so an unseen word gets a probability too.
        """
        letter_ngrams = _letter_ngrams(word)
        likelihoods = []
        for tag_class, word_counts in enumerate(self.tags):
            spelling_probability = self._spelling_models[tag_class].probability(letter_ngrams)
            spelling_weight = len(word_counts) + 1  # Witten-Bell smoothing
            smoothed_count = word_counts[word] + spelling_weight * spelling_probability
            likelihoods.append(smoothed_count / (self._n_tokens[tag_class] + spelling_weight))
        for language, share in enumerate(self._public_relative_frequencies(word)):
            if share is not None:
                likelihoods[language] += _PUBLIC_LIST_WEIGHT * (share - likelihoods[language])
        first, second, other = likelihoods
        return first, second, other * (self._n_tokens[NEITHER] + 1) / (sum(self._n_tokens) + 1)

    def ngram_features(self, words: Sequence[str]) -> tuple[Sequence[str], list[float]]:
        """Return the names and values of the features of an utterance's last 1, 2 and 3 words.

        They say how often training had each n-gram, and give the log odds of each outcome after it.
        The outcomes are an utterance's end, a turn's end, and a switch inside or after the
        utterance.
        """
        _, features = self._outcome_rates(_final_ngrams(words))
        return _NGRAM_FEATURE_NAMES, features

    def _outcome_rates(self, ngrams: tuple[str, ...]) -> tuple[list[float], list[float]]:
        """Estimate how often each outcome follows an n-gram, backing off to shorter n-grams.

        The outcomes are an utterance's end, a turn's end, and a switch inside or after the
        utterance.

        Args:
            ngrams: N-grams that end in the same word, shortest first.

        Returns:
            Each outcome's probability after the longest n-gram, and a flat list of features. For
            each n-gram in turn, that list has log(1 + its count) and each outcome's log odds.
        """
        if not ngrams:
            n_boundaries, *outcome_counts = self.events.get("", _UNSEEN_COUNTS)
            return [(count + 1) / (n_boundaries + 2) for count in outcome_counts], []
        key = _hash_ngram(ngrams[-1]) if self.hashed else ngrams[-1]
        n_occurrences, *outcome_counts = self.events.get(key, _UNSEEN_COUNTS)
        shorter_rates, shorter_features = self._cached_outcome_rates(ngrams[:-1])
        if not n_occurrences and shorter_features:  # a shortcut, since most trigrams are unseen
            return shorter_rates, [*shorter_features, 0.0, *shorter_features[-_N_OUTCOMES:]]
        outcomes = zip(outcome_counts, shorter_rates, _BACKOFF_WEIGHTS, strict=True)
        rates = [
            (count + weight * shorter_rate) / (n_occurrences + weight)
            for count, shorter_rate, weight in outcomes
        ]
        return rates, [*shorter_features, log1p(n_occurrences), *map(log_odds, rates)]

    def anonymised_for_export(self) -> "Lexicon":
        """Return a copy to publish with a model, with hashed n-grams so that no phrase can be read.

        A word that fewer than three people said may be a name, so it is left out with its n-grams.
        """
        tags = []
        for counts in self.tags:
            common_words = [word for word in counts if word.lower() not in self.rare_words]
            tags.append({word: counts[word] for word in common_words})
        events = self.events
        if not self.hashed:
            events = {
                _hash_ngram(ngram): counts
                for ngram, counts in self.events.items()
                if self.rare_words.isdisjoint(ngram.split())
            }
        return Lexicon(tags, events, hashed=True, languages=self.languages, as_spelt=self.as_spelt)

    def describe(self) -> Stored:
        """Serialise the whole lexicon in types that a checkpoint can hold and that load quickly."""
        # Sorted, because in the order of first use the words would spell out the corpus's start.
        ngrams = sorted(self.events)
        content = {
            "tags": [dict(sorted(word_counts.items())) for word_counts in self.tags],
            "runs": "\n".join(ngrams),
            "counts": torch.tensor([self.events[ngram] for ngram in ngrams]),
            "hashed": self.hashed,
            "as_spelt": self.as_spelt,
            "languages": self.languages,
            "rare_words": sorted(self.rare_words),
        }
        return LEXICON.stamped(content)

    @classmethod
    def restore(cls, description: Stored) -> Self:
        """Rebuild a lexicon from what its `describe` returned."""
        stored = LEXICON.up_to_date(description, IN_A_CHECKPOINT)
        ngrams = stored["runs"].split("\n")
        return cls(
            tags=stored["tags"],
            events=dict(zip(ngrams, stored["counts"].tolist(), strict=False)),
            hashed=stored["hashed"],
            languages=stored["languages"],
            as_spelt=stored["as_spelt"],
            rare_words=stored["rare_words"],
        )


class _SpellingModel:
    """A letter n-gram model of some word types, which gives a probability to any spelling."""

    def __init__(self, words: Iterable[str]) -> None:
        self._ngram_counts = Counter(
            ngram for word in words for ngrams in _letter_ngrams(word) for ngram in ngrams
        )
        self._context_counts = Counter[str]()
        for ngram, count in self._ngram_counts.items():
            self._context_counts[ngram[:-1]] += count

    def probability(self, letter_ngrams: Iterable[Sequence[str]]) -> float:
        """Return the probability of a word's spelling under this character n-gram model.

        `letter_ngrams` comes from `_letter_ngrams`: for each letter, and for the word's end, the
        n-grams that end there, shortest first.
        """
        word_probability = 1.0
        for ngrams in letter_ngrams:
            letter_probability = _LETTER_PRIOR
            for ngram in ngrams:  # each estimate is the prior for the next longer context
                count = self._ngram_counts[ngram] + _LETTER_PRIOR_WEIGHT * letter_probability
                context_count = self._context_counts[ngram[:-1]] + _LETTER_PRIOR_WEIGHT
                letter_probability = count / context_count
            word_probability *= letter_probability
        return word_probability


class _FoldCounts:
    """Count words and n-grams per cross-validation fold, to build out-of-fold lexicons from.

    A lexicon holds counts of each word's languages, and of what follows each n-gram. Keeping them
    by fold means that each conversation is read only once.
    """

    def __init__(self, folds: Sequence[Iterable[Conversation]], languages: Sequence[str]) -> None:
        self._languages = languages
        self._word_counts = [[Counter[str]() for _ in range(_N_TAG_CLASSES)] for _ in folds]
        self._row_of_ngram = {"": 0}
        # These are flat lists, with a fixed number of entries for each boundary.
        self._boundary_folds: list[int] = []
        self._boundary_rows: list[int] = []
        self._boundary_events: list[bool] = []
        for fold, conversations in enumerate(folds):
            for conversation in conversations:
                self._add_conversation(conversation, fold)

        fold_indices = np.array(self._boundary_folds, int).reshape(-1, 1)
        row_indices = np.array(self._boundary_rows, int).reshape(-1, 1 + _LONGEST_NGRAM)
        events = np.array(self._boundary_events, np.int32).reshape(-1, 1, _N_COUNTS)
        del self._boundary_folds, self._boundary_rows, self._boundary_events  # to save memory
        self._ngram_counts = np.zeros((len(folds), len(self._row_of_ngram), _N_COUNTS), np.int32)
        np.add.at(self._ngram_counts, (fold_indices, row_indices), events)

    def _add_conversation(self, conversation: Conversation, fold: int) -> None:
        """Count a conversation's words by language, and record what follows each of its n-grams."""
        row_of_ngram = self._row_of_ngram
        all_surroundings = iter(surroundings(conversation, self._languages))
        for utterance in conversation.utterances:
            for stop, word in enumerate(utterance.words, start=1):
                boundary = next(all_surroundings)
                self._word_counts[fold][boundary.language][word] += 1
                last_words = utterance.words[max(0, stop - _LONGEST_NGRAM) : stop]
                for ngram in ("", *_final_ngrams(last_words)):
                    self._boundary_rows.append(row_of_ngram.setdefault(ngram, len(row_of_ngram)))
                self._boundary_events += _boundary_events(boundary)
                self._boundary_folds.append(fold)

    def make_lexicon(
        self, without_fold: int | None = None, rare_words: Collection[str] = ()
    ) -> Lexicon:
        """Sum the folds' word and n-gram counts into a `Lexicon`, leaving out `without_fold`.

        An n-gram that occurs once is too weak as evidence, and is dropped. `rare_words` are those
        that too few people said, which an exported model leaves out.
        """
        folds = [fold for fold in range(len(self._word_counts)) if fold != without_fold]
        tags = [Counter[str]() for _ in range(_N_TAG_CLASSES)]
        for fold in folds:
            for total_counts, fold_counts in zip(tags, self._word_counts[fold], strict=True):
                total_counts.update(fold_counts)
        ngram_counts = self._ngram_counts[folds].sum(axis=0)
        n_occurrences = ngram_counts[:, 0]
        is_repeated = n_occurrences > 1
        ngrams = compress(self._row_of_ngram, is_repeated)
        events = dict(zip(ngrams, ngram_counts[is_repeated].tolist(), strict=True))
        return Lexicon(tags, events, languages=self._languages, rare_words=rare_words)


def _boundary_events(boundary: Surroundings) -> list[bool]:
    """Return five flags that a word boundary adds to the counts of the n-grams before it.

    They are: an occurrence (always True), the utterance ends, the turn ends, a switch inside the
    utterance, and a switch after it.
    """
    ends_utterance = boundary.follows != Follows.WORD
    ends_turn = boundary.follows == Follows.TURN
    is_inner_switch = boundary.switch and not ends_utterance
    is_outer_switch = boundary.switch and ends_utterance
    return [True, ends_utterance, ends_turn, is_inner_switch, is_outer_switch]


def build_out_of_fold_lexicons(
    conversations: Sequence[Conversation], languages: Sequence[str]
) -> tuple[Lexicon, dict[str, Lexicon]]:
    """Build the training conversations' lexicon, and an out-of-fold lexicon for each of them.

    A lexicon counts words' languages and what follows each n-gram. With one that excludes it, a
    training conversation's features are no better than those of a new conversation will be. The
    result is the full lexicon, and the out-of-fold ones by conversation id.
    """
    n_folds = min(_N_FOLDS, len(conversations))
    folds = [conversations[fold::_N_FOLDS] for fold in range(n_folds)]
    counts = _FoldCounts(folds, languages)
    lexicon_by_conversation = {}
    for fold, fold_conversations in enumerate(folds):
        lexicon = counts.make_lexicon(without_fold=fold)
        for conversation in fold_conversations:
            lexicon_by_conversation[conversation.id] = lexicon
    return counts.make_lexicon(rare_words=_rare_words(conversations)), lexicon_by_conversation


def _rare_words(conversations: Iterable[Conversation]) -> list[str]:
    """List the words that fewer than three people say, in lower case."""
    vocabularies: dict[str, set[str]] = defaultdict(set)
    for conversation in conversations:
        for utterance in conversation.utterances:
            person = conversation.person(utterance.speaker)
            vocabularies[person].update(map(str.lower, utterance.words))
    n_people = Counter(word for vocabulary in vocabularies.values() for word in vocabulary)
    return [word for word, count in n_people.items() if count < MIN_PEOPLE_PER_VALUE]


def log_odds(probability: float) -> float:
    """Return the log odds of a probability, smoothed so that they stay within about ±9."""
    return log((probability + _LOG_ODDS_MARGIN) / (1 - probability + _LOG_ODDS_MARGIN))


def _hash_ngram(ngram: str) -> str:
    """Hash an n-gram, for its key in an exported lexicon. The empty n-gram stays as it is."""
    if not ngram:
        return ngram
    return blake2b(ngram.encode(errors="replace"), digest_size=8).hexdigest()


def _final_ngrams(words: Sequence[str]) -> tuple[str, str, str]:
    """Return the last unigram, bigram and trigram. Empty words pad the start of the utterance."""
    padded_words = ("", "", *words[-_LONGEST_NGRAM:])
    third_last, second_last, last = map(str.lower, padded_words[-_LONGEST_NGRAM:])
    return last, f"{second_last} {last}", f"{third_last} {second_last} {last}"


def _letter_ngrams(word: str) -> list[list[str]]:
    """List the letter n-grams that end at each letter of a word, and at its end, shortest first."""
    text = " " * _CONTEXT_LETTERS + word[:_MAX_WORD_LETTERS] + " "
    context_lengths = range(_CONTEXT_LETTERS + 1)
    return [
        [text[index - length : index + 1] for length in context_lengths]
        for index in range(_CONTEXT_LETTERS, len(text))
    ]
