"""The annotations of a `Talk` as columns: those of its source, and a user's own codes."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np
from pandas import DataFrame, Series, concat

from sociolect.arrays import Ints
from sociolect.corpora.conversation import AFTER_PAUSE, AFTER_RETRACE, GAP, POS
from sociolect.corpora.corpus import headings
from sociolect.corpora.model_labels import labels_by_model
from sociolect.corpora.talk import Talk, typed
from sociolect.corpora.values import LONGEST_CODE

log = logging.getLogger(__name__)

_MOST_LEVELS = 100  # a column with more values is free text
# What CHAT, Universal Dependencies and the Penn Treebank give a foreign or unanalysed word.
_NO_PART_OF_SPEECH = r"(?i:L\d|unk|FW)(?::.*)?|X"
_OF_TRANSCRIPTS = (GAP, POS, AFTER_PAUSE, AFTER_RETRACE, "lemma", "csid")


class Annotations:
    """A column for each annotation. What has no value is missing.

    Attributes:
        of_utterances, of_words: A row for each of those.
        codes: The names of those that say more than a transcript does.
    """

    def __init__(self, talk: Talk, skipped: Counter[str]) -> None:
        self._talk = talk
        utterance_count = len(talk.utterances)
        word_count = len(talk.words)
        by_utterance: dict[str, np.ndarray] = defaultdict(lambda: np.full(utterance_count, None))
        by_word: dict[str, np.ndarray] = defaultdict(lambda: np.full(word_count, None))
        for index, utterance in enumerate(talk.utterances):
            for name, value in utterance.annotations.items():
                by_utterance[name][index] = value
            for name, values in utterance.word_annotations.items():
                by_word[name][talk.edges[index] : talk.edges[index + 1]] = values
        self.codes = [name for name in {**by_utterance, **by_word} if name not in _OF_TRANSCRIPTS]
        for name in by_word.keys() & by_utterance.keys():  # a word's value wins
            inherited = by_utterance.pop(name)[talk.utterance]
            by_word[name] = np.where(by_word[name].astype(bool), by_word[name], inherited)
        self.of_utterances = _table(by_utterance, utterance_count, skipped)
        self.of_words = _table(by_word, word_count, skipped)

    @property
    def names(self) -> list[str]:
        """The names of all the annotations."""
        return [*self.of_words, *self.of_utterances]

    def values(self, name: str) -> Series:
        """An annotation's values by their words' places. An utterance's is at its first word."""
        if name in self.of_words:
            return self.of_words[name].dropna()
        return self.of_utterances[name].set_axis(self._talk.edges[:-1]).dropna()

    def forget_placeholder_tags(self) -> None:
        """Take a part of speech such as `L2`, which only says "foreign", for unknown."""
        if POS in self.of_words:
            tags = self.of_words[POS]
            known = tags.dropna().unique()
            placeholders = [tag for tag in known if re.fullmatch(_NO_PART_OF_SPEECH, str(tag))]
            self.of_words[POS] = tags.mask(tags.isin(placeholders))

    def drop(self, *names: str) -> None:
        """Forget some annotations, if there are such."""
        self.codes = [name for name in self.codes if name not in names]
        self.of_words, self.of_utterances = (
            table.drop(columns=list(names), errors="ignore")
            for table in (self.of_words, self.of_utterances)
        )

    def at(self, places: Ints) -> DataFrame:
        """Each annotation of some words, and of their utterances."""
        parts = self.of_words.iloc[places], self.of_utterances.iloc[self._talk.utterance[places]]
        return concat([part.reset_index(drop=True) for part in parts], axis=1)

    def beside(
        self, table: DataFrame, values: DataFrame, transcripts_too: bool = False
    ) -> DataFrame:
        """A table with the codes among some `values`. One whose name is taken gets another."""
        names = [n for n in values if n in self.codes or (transcripts_too and n != GAP)]
        codes = values[names].reset_index(drop=True)
        if transcripts_too:  # a word with no mark of a pause before it had none
            codes = codes.fillna(dict.fromkeys((AFTER_PAUSE, AFTER_RETRACE), "no"))
        return concat([table, codes.set_axis(headings(codes, table), axis=1)], axis=1)


def _table(columns: Mapping[str, np.ndarray], row_count: int, skipped: Counter[str]) -> DataFrame:
    """Type some annotations, and count the values that say they are missing, as a tier's NA."""
    typed_columns = {name: typed(name, cells) for name, cells in columns.items()}
    for name, cells in columns.items():
        missing_count = int(cells.astype(bool).sum() - typed_columns[name].count())
        if missing_count:
            skipped[f"{name} that is written as a missing value"] += missing_count
        _warn_of_letter_case(name, typed_columns[name])
    return DataFrame(typed_columns, index=range(row_count))


def _warn_of_letter_case(name: str, column: Series) -> None:
    """Point out words that differ only in letter case. Short codes, as T and t, do so by design."""
    values = column.dropna().unique()
    if column.dtype == float or name in _OF_TRANSCRIPTS or len(values) > _MOST_LEVELS:
        return
    spellings: dict[str, str] = {}
    for value in values:
        first = spellings.setdefault(value.casefold(), value)
        if first != value and len(value) > LONGEST_CODE:
            log.warning(f'{name} has "{first}" and "{value}", which count as different values.')
            return


def places_by_model(talk: Talk, name: str) -> set[int]:
    """The places, as `Annotations.values` gives them, of the labels that a model gave."""
    return {
        int(start) + place
        for start, said in zip(talk.edges, talk.utterances, strict=False)
        for own, place in labels_by_model(said)
        if own == name
    }
