"""Hold a language-tagged corpus as arrays: each word's language, and each utterance's host."""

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

# A step from one unambiguous word to the next, and so a switch, is of one of these kinds: inside
# an utterance, between two utterances of one speaker, across speakers, or over another speaker's
# untranscribed turn.
SWITCH_KINDS = ("inside", "own", "across", "gap")
INSIDE, SAME_SPEAKER, ACROSS_SPEAKERS, AFTER_GAP = range(len(SWITCH_KINDS))

# These stand in place of a language's index.
_SHARED_WORD = -2
_MIXED_WORD = -3


class TaggedWordTable(WordTable):
    """A corpus as arrays of words and their languages, with methods that find code-switches.

    A word is *unambiguous* if it has exactly one of the languages. A language is held as its index
    in `languages`. A role is one speaker in one conversation.

    Attributes:
        languages: The tags of the languages.
        word_language: Each word's language, or `NO_INDEX` if it isn't unambiguous.
        is_shared_word: For each word, whether it belongs to several languages, as `eng&spa`.
        is_mixed_word: For each word, whether it has parts in several languages, as `eng+spa`.
        unambiguous: A row for each unambiguous word, with its `word_index`, `utterance`, `role` and
            `language`. `previous_language` is that of the row before, and `kind` is the step from
            that row, as an index of `SWITCH_KINDS`. Both are `NO_INDEX` where a conversation
            starts, and after an untagged utterance.
        language_counts: The numbers of unambiguous words, as (utterances, languages).
        main_language: Each utterance's commonest language, or `NO_INDEX` if it has none. In a tie
            it is the one that comes first in the utterance.
        host_language: The same, except that a tie goes to the host of the speaker's last
            utterance, if that is among the tied languages.
    """

    def __init__(self, conversations: Iterable[Conversation], languages: Sequence[str]) -> None:
        super().__init__(conversations)
        self.languages = tuple(languages)
        tags = chain.from_iterable(utterance.languages for utterance in self.utterances)
        codes = np.fromiter(map(cache(self._encode_tag), tags), np.int8, len(self.words))
        self.is_shared_word = codes == _SHARED_WORD
        self.is_mixed_word = codes == _MIXED_WORD
        self.word_language = np.maximum(codes, NO_INDEX)
        self._count_languages()

    def ignore_words(self, word_indices: Ints) -> None:
        """Remove the language of these words, so that no measure counts them."""
        self.word_language[word_indices] = NO_INDEX
        self.is_mixed_word[word_indices] = False
        self._count_languages()

    @property
    def is_mixed_utterance(self) -> Mask:
        """For each utterance, whether it has words of two languages, or one with parts of both."""
        has_two_languages = self.language_counts.max(axis=1) < self.language_counts.sum(axis=1)
        return np.asarray(has_two_languages | self.has_mixed_word)

    @property
    def has_mixed_word(self) -> Mask:
        """For each utterance, whether it has a word with parts in several languages."""
        utterance_indices = self.utterance_of_word[self.is_mixed_word]
        return np.bincount(utterance_indices, minlength=len(self.utterances)) > 0

    @property
    def is_selected_unambiguous(self) -> Mask:
        """For each word with exactly one language, whether its utterance passes the user's filter.

        The mask lines up with the rows of `unambiguous`.
        """
        return np.asarray(self.is_selected[self.unambiguous["utterance"].to_numpy()])

    def language_tags(self, language_indices: Ints) -> np.ndarray:
        """Return the tag of each language index, with None for `NO_INDEX`."""
        return np.asarray(np.array([*self.languages, None], object)[language_indices])

    def utterance_roles(self, utterance_indices: Ints) -> Ints:
        """Return the role (a speaker in one conversation) that says each of these utterances."""
        return np.asarray(self.utterance_table["role"].to_numpy()[utterance_indices])

    def mixed_word_indices(self) -> Ints:
        """Return the indices of the selected words that have parts in several languages."""
        return self.selected_words(np.flatnonzero(self.is_mixed_word))

    def shared_word_indices(self) -> Ints:
        """Return the indices of the selected words that belong to several languages."""
        return self.selected_words(np.flatnonzero(self.is_shared_word))

    def lone_item_indices(self) -> Ints:
        """Return the indices of the single words whose language isn't their utterance's main one.

        Longer runs don't count, and nor do utterances that the user's filter leaves out.
        """
        rows = self.find_stretches().query("length == 1")["first_row"]
        return np.asarray(self.unambiguous["word_index"].to_numpy()[rows])

    def switch_rows(self) -> Ints:
        """Return the position of the first word after each code-switch, as a row of `unambiguous`.

        That table lists the words with exactly one language. Only selected utterances count.
        """
        words = self.unambiguous
        is_switch = (words["language"] != words["previous_language"]) & (words["kind"] != NO_INDEX)
        return np.flatnonzero(is_switch & self.is_selected_unambiguous)

    def find_stretches(self) -> DataFrame:
        """Return a row for each stretch: a run of words outside its utterance's main language.

        Only selected utterances count, and only words with exactly one language (`unambiguous`).
        Each stretch has its `first_row` in `unambiguous` and its `length`. `opens_utterance` and
        `closes_utterance` say whether it has the utterance's first unambiguous word, and its last.
        """
        utterance = self.unambiguous["utterance"].to_numpy()
        language = self.unambiguous["language"].to_numpy()
        # This has one more item than there are rows, for the end of the last utterance.
        is_utterance_edge = np.diff(utterance, prepend=NO_INDEX, append=NO_INDEX) != 0
        is_new_language = np.diff(language, prepend=NO_INDEX) != 0
        first_rows = np.flatnonzero(is_utterance_edge[:-1] | is_new_language)
        lengths = np.diff(first_rows, append=len(language))
        runs = DataFrame(
            {
                "first_row": first_rows,
                "length": lengths,
                "opens_utterance": is_utterance_edge[first_rows],
                "closes_utterance": is_utterance_edge[first_rows + lengths],
            }
        )
        run_utterances = utterance[first_rows]
        is_outside_host = language[first_rows] != self.host_language[run_utterances]
        return runs[is_outside_host & self.is_selected[run_utterances]].reset_index(drop=True)

    def _encode_tag(self, tag: str) -> int:
        """Return the index of the language that a word's tag names, or a negative code.

        The code is `_SHARED_WORD` for a word of both languages (`eng&spa`), `_MIXED_WORD` for one
        with parts of both (`eng+spa`), and otherwise `NO_INDEX`.
        """
        language = match_language(tag, self.languages)
        if language:
            return self.languages.index(language)
        if self._names_several_languages(tag, "[&/]") or re.fullmatch("both|amb(ig(uous)?)?", tag):
            return _SHARED_WORD
        if self._names_several_languages(tag, "[+]") or re.fullmatch("mix(ed)?", tag):
            return _MIXED_WORD
        return NO_INDEX

    def _names_several_languages(self, tag: str, separator: str) -> bool:
        """Return whether a tag, split at a regular expression, has two of the languages or more."""
        languages = {match_language(part, self.languages) for part in re.split(separator, tag)}
        return len(languages - {None}) > 1

    def _count_languages(self) -> None:
        """Recompute each utterance's language counts and main language from `word_language`.

        This sets `unambiguous`, `language_counts`, `main_language` and `host_language`.
        """
        self.unambiguous = self._build_unambiguous_table()
        utterance = self.unambiguous["utterance"].to_numpy()
        language = self.unambiguous["language"].to_numpy()
        n_utterances = len(self.utterances)
        n_languages = len(self.languages)
        cells = utterance.astype(np.int64) * n_languages + language
        cell_counts = np.bincount(cells, minlength=n_utterances * n_languages)
        self.language_counts = cell_counts.reshape(-1, n_languages)

        is_commonest = self.language_counts == self.language_counts.max(axis=1, keepdims=True)
        is_in_commonest = is_commonest[utterance, language]
        with_language, first_rows = np.unique(utterance[is_in_commonest], return_index=True)
        self.main_language = np.full(n_utterances, NO_INDEX)
        self.main_language[with_language] = language[is_in_commonest][first_rows]
        self.host_language = self._choose_hosts(with_language, is_commonest)

    def _choose_hosts(self, utterance_indices: Ints, is_commonest: Mask) -> Ints:
        """Return each utterance's host language, which is the language of most of its words.

        A tie goes to the host language of the speaker's previous utterance, if that is among the
        tied.

        Args:
            utterance_indices: The utterances that have an unambiguous word.
            is_commonest: Whether no language has more words, as (utterances, languages).
        """
        hosts = self.main_language.copy()
        table = self.utterance_table.iloc[utterance_indices].assign(index=utterance_indices)
        last_by_speaker = table.groupby("role")["index"].shift(fill_value=NO_INDEX).to_numpy()
        is_tied = (is_commonest[utterance_indices].sum(axis=1) > 1) & (last_by_speaker != NO_INDEX)
        for index, last in zip(utterance_indices[is_tied], last_by_speaker[is_tied], strict=True):
            if is_commonest[index, hosts[last]]:
                hosts[index] = hosts[last]
        return hosts

    def _build_unambiguous_table(self) -> DataFrame:
        """Return the table `unambiguous`, of the words that have exactly one language.

        A row has the word's position and language, the previous such word's language, and the
        `kind` of transition between them, such as inside an utterance or across speakers.
        """
        word_indices = np.flatnonzero(self.word_language != NO_INDEX)
        utterance = self.utterance_of_word[word_indices]
        language = self.word_language[word_indices]
        role = self.utterance_table["role"].to_numpy(np.int32)[utterance]

        # A passage ends with its conversation or at an untagged utterance. No step leaves one.
        is_untagged = np.array([not any(each.languages) for each in self.utterances])
        passage = self.utterance_table["conversation"].to_numpy() + np.cumsum(is_untagged)
        opens_passage = np.diff(passage[utterance], prepend=NO_INDEX) != 0

        n_gaps_so_far = np.cumsum(self.utterance_table["heard_gap"].to_numpy())[utterance]
        kind = np.full(len(word_indices), INSIDE, np.int8)
        kind[utterance != np.roll(utterance, 1)] = SAME_SPEAKER
        kind[role != np.roll(role, 1)] = ACROSS_SPEAKERS
        kind[n_gaps_so_far != np.roll(n_gaps_so_far, 1)] = AFTER_GAP
        return DataFrame(
            {
                "word_index": word_indices,
                "utterance": utterance,
                "role": role,
                "language": language,
                "previous_language": np.where(opens_passage, NO_INDEX, np.roll(language, 1)),
                "kind": np.where(opens_passage, NO_INDEX, kind),
            }
        )
