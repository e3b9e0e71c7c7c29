"""A tagged corpus as columns: each word's language, and each utterance's host."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain

import numpy as np
from pandas import DataFrame

from sociolect.arrays import Ints, Mask
from sociolect.corpora import Conversation
from sociolect.corpora.languages import match_language
from sociolect.corpora.word_table import NO_INDEX, WordTable

KINDS = ("inside", "own", "across", "gap")
_SHARED, _MIXED = -2, -3  # in place of a language


class TaggedTalk(WordTable):
    """Talk in some languages. A *clear*, or unambiguous, word has exactly one of them.

    Attributes:
        languages: As given.
        language: Each word's language, or `NO_INDEX`.
        shared, mixed: For each word, whether it belongs to several of the languages, and whether it
            has parts in several.
        clear: For each clear word, its `place` among the words, `utterance_of_word`, `role` and
            `language`; the `previous` clear word's language; and the `kind` of the step from that
            word, as an index of `KINDS`. Both are `NO_INDEX` where a conversation starts, or after
            untagged talk.
        counts: Each utterance's clear words, as (utterances, languages).
        main: Each utterance's commonest language, or `NO_INDEX`. In a tie it is the first spoken.
        host: The same, but in a tie it is the host of the speaker's last utterance, if it can be.
    """

    def __init__(self, conversations: Iterable[Conversation], languages: Sequence[str]) -> None:
        super().__init__(conversations)
        self.languages = tuple(languages)
        tags = chain.from_iterable(said.languages for said in self.utterances)
        codes = np.fromiter(map(cache(self._code), tags), np.int8, len(self.words))
        self.shared, self.mixed = codes == _SHARED, codes == _MIXED
        self.language = np.maximum(codes, NO_INDEX)
        self._count()

    def pass_over(self, places: Ints) -> None:
        """Take some words to have no language, so that no measure counts them."""
        self.language[places] = NO_INDEX
        self.mixed[places] = False
        self._count()

    @property
    def mixed_utterances(self) -> Mask:
        """Whether each utterance has clear words of two languages, or a word that is mixed."""
        has_two_languages = self.counts.max(axis=1) < self.counts.sum(axis=1)
        return np.asarray(has_two_languages | self.has_mixed_word)

    @property
    def has_mixed_word(self) -> Mask:
        """Whether each utterance has a word with parts in several languages."""
        return np.bincount(self.utterance_of_word[self.mixed], minlength=len(self.utterances)) > 0

    @property
    def is_chosen_clear(self) -> Mask:
        """For each row of `clear`, whether it is in a chosen utterance."""
        return np.asarray(self.is_selected[self.clear["utterance"].to_numpy()])

    def mixed_words(self) -> Ints:
        """The places of the chosen words that are mixed inside."""
        return self.selected_words(np.flatnonzero(self.mixed))

    def switches(self) -> Ints:
        """The chosen rows of `clear` whose language differs from that of the clear word before."""
        clear = self.clear
        is_switch = (clear["language"] != clear["previous"]) & (clear["kind"] != NO_INDEX)
        return np.flatnonzero(is_switch & self.is_chosen_clear)

    def stretches(self) -> DataFrame:
        """Each chosen run of clear words outside their utterance's host.

        Its `start` is a row of `clear`, and `first` and `last` say whether it has the utterance's
        first clear word, and its last.
        """
        utterance, language = (self.clear[name].to_numpy() for name in ("utterance", "language"))
        opens = np.diff(utterance, prepend=NO_INDEX, append=NO_INDEX) != 0
        starts = np.flatnonzero(opens[:-1] | (np.diff(language, prepend=NO_INDEX) != 0))
        lengths = np.diff(starts, append=len(language))
        runs = {"start": starts, "length": lengths}
        table = DataFrame(runs | {"first": opens[starts], "last": opens[starts + lengths]})
        is_outside = language[starts] != self.host[utterance[starts]]
        return table[is_outside & self.is_selected[utterance[starts]]].reset_index(drop=True)

    def lone_items(self) -> Ints:
        """The places of the words that are a stretch by themselves."""
        starts = self.stretches().query("length == 1")["start"]
        return np.asarray(self.clear["place"].to_numpy()[starts])

    def _code(self, tag: str) -> int:
        """A tag's language, or else what kind of word it marks."""
        if language := match_language(tag, self.languages):
            return self.languages.index(language)
        kinds = ((_SHARED, "[&/]", "both|amb(ig(uous)?)?"), (_MIXED, "[+]", "mix(ed)?"))
        for code, sign, names in kinds:
            named = {match_language(part, self.languages) for part in re.split(sign, tag)}
            if len(named - {None}) > 1 or re.fullmatch(names, tag):
                return code
        return NO_INDEX

    def _count(self) -> None:
        self.clear, size = self._clear_words(), len(self.languages)
        utterance, language = (self.clear[name].to_numpy() for name in ("utterance", "language"))
        cells = utterance.astype(np.int64) * size + language
        self.counts = np.bincount(cells, minlength=len(self.utterances) * size).reshape(-1, size)
        commonest = self.counts == self.counts.max(axis=1, keepdims=True)
        top = commonest[utterance, language]
        owners, firsts = np.unique(utterance[top], return_index=True)
        self.main = np.full(len(self.counts), NO_INDEX)
        self.main[owners] = language[top][firsts]

        self.host = self.main.copy()
        spoken = self.utterance_table.iloc[owners].assign(place=owners)
        last = spoken.groupby("role")["place"].shift(fill_value=NO_INDEX).to_numpy()
        tied = (commonest[owners].sum(axis=1) > 1) & (last != NO_INDEX)
        for own, before in zip(owners[tied], last[tied], strict=True):
            if commonest[own, self.host[before]]:
                self.host[own] = self.host[before]

    def _clear_words(self) -> DataFrame:
        place = np.flatnonzero(self.language != NO_INDEX)
        utterance, language = self.utterance_of_word[place], self.language[place]
        role = self.utterance_table["role"].to_numpy(np.int32)[utterance]
        untagged = np.array([not any(said.languages) for said in self.utterances])
        stretch = (self.utterance_table["conversation"].to_numpy() + np.cumsum(untagged))[utterance]
        starts = np.diff(stretch, prepend=NO_INDEX) != 0
        kind = (utterance != np.roll(utterance, 1)).astype(np.int8) + (role != np.roll(role, 1))
        gaps = np.cumsum(self.utterance_table["heard_gap"].to_numpy())[utterance]
        kind[gaps != np.roll(gaps, 1)] = KINDS.index("gap")
        return DataFrame(
            {"place": place, "utterance": utterance, "role": role, "language": language}
            | {"previous": np.where(starts, NO_INDEX, np.roll(language, 1))}
            | {"kind": np.where(starts, NO_INDEX, kind)}
        )
