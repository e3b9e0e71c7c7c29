"""Hold a corpus's annotations as columns: those of its source files, and a user's own codes."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np
from pandas import DataFrame, Series, concat

from sociolect.arrays import Ints
from sociolect.corpora.conversation import AFTER_PAUSE, AFTER_RETRACE, GAP, POS
from sociolect.corpora.corpus import unique_headers
from sociolect.corpora.model_labels import labels_by_model
from sociolect.corpora.values import MAX_CODE_LENGTH
from sociolect.corpora.word_table import WordTable, typed_column

log = logging.getLogger(__name__)

_MAX_LEVELS = 100  # a column with more values is free text
# What CHAT, Universal Dependencies and the Penn Treebank give a foreign or unanalysed word.
_PLACEHOLDER_POS = r"(?i:L\d|unk|FW)(?::.*)?|X"
_TRANSCRIPT_ANNOTATIONS = (GAP, POS, AFTER_PAUSE, AFTER_RETRACE, "lemma", "csid")


class Annotations:
    """The annotations of a corpus's utterances and words, with a column for each annotation.

    A word or an utterance without a value has a missing value.

    Attributes:
        utterance_columns: A table with a row for each utterance.
        word_columns: A table with a row for each word.
        codes: The names of the annotations that aren't standard parts of a transcript, as parts
            of speech and pauses are.
    """

    def __init__(self, word_table: WordTable, skipped: Counter[str]) -> None:
        self._word_table = word_table
        utterance_count = len(word_table.utterances)
        word_count = len(word_table.words)
        by_utterance: dict[str, np.ndarray] = defaultdict(lambda: np.full(utterance_count, None))
        by_word: dict[str, np.ndarray] = defaultdict(lambda: np.full(word_count, None))
        for index, utterance in enumerate(word_table.utterances):
            for name, value in utterance.annotations.items():
                by_utterance[name][index] = value
            for name, values in utterance.word_annotations.items():
                by_word[name][
                    word_table.utterance_starts[index] : word_table.utterance_starts[index + 1]
                ] = values

        names = {**by_utterance, **by_word}
        self.codes = [name for name in names if name not in _TRANSCRIPT_ANNOTATIONS]
        for name in by_word.keys() & by_utterance.keys():  # a word's value overrides
            inherited = by_utterance.pop(name)[word_table.utterance_of_word]
            by_word[name] = np.where(by_word[name].astype(bool), by_word[name], inherited)
        self.utterance_columns = _annotation_table(by_utterance, utterance_count, skipped)
        self.word_columns = _annotation_table(by_word, word_count, skipped)

    @property
    def names(self) -> list[str]:
        """The names of all the annotations, of words and then of utterances."""
        return [*self.word_columns, *self.utterance_columns]

    def values(self, name: str) -> Series:
        """Return an annotation's non-missing values, indexed by word position in the corpus.

        An annotation of a whole utterance is placed at that utterance's first word.
        """
        if name in self.word_columns:
            return self.word_columns[name].dropna()
        first_words = self._word_table.utterance_starts[:-1]
        return self.utterance_columns[name].set_axis(first_words).dropna()

    def drop_placeholder_pos(self) -> None:
        """Treat a part of speech that only means "foreign word", such as `L2`, as missing."""
        if POS not in self.word_columns:
            return
        tags = self.word_columns[POS]
        distinct_tags = tags.dropna().unique()
        placeholders = [tag for tag in distinct_tags if re.fullmatch(_PLACEHOLDER_POS, str(tag))]
        self.word_columns[POS] = tags.mask(tags.isin(placeholders))

    def drop(self, *names: str) -> None:
        """Remove the annotations with these names. A name that isn't there is ignored."""
        self.codes = [name for name in self.codes if name not in names]
        self.word_columns = self.word_columns.drop(columns=list(names), errors="ignore")
        self.utterance_columns = self.utterance_columns.drop(columns=list(names), errors="ignore")

    def for_words(self, word_indices: Ints) -> DataFrame:
        """Return a row for each of these words, with its annotations and its utterance's."""
        word_rows = self.word_columns.iloc[word_indices]
        utterance_rows = self.utterance_columns.iloc[
            self._word_table.utterance_of_word[word_indices]
        ]
        return concat(
            [word_rows.reset_index(drop=True), utterance_rows.reset_index(drop=True)], axis=1
        )

    def add_to_table(
        self, table: DataFrame, values: DataFrame, with_transcript_annotations: bool = False
    ) -> DataFrame:
        """Return a table with annotation columns added.

        An annotation whose name is already a column gets the prefix `original_`.

        Args:
            table: The table to extend.
            values: The annotations for each of its rows. Only the user's codes are added.
            with_transcript_annotations: Whether to add the transcript's annotations too, such as
                `pos`.
        """
        names = [
            name
            for name in values
            if name in self.codes or (with_transcript_annotations and name != GAP)
        ]
        added = values[names].reset_index(drop=True)
        if with_transcript_annotations:  # a word with no mark of a pause before it had none
            added = added.fillna({AFTER_PAUSE: "no", AFTER_RETRACE: "no"})
        return concat([table, added.set_axis(unique_headers(added, table), axis=1)], axis=1)


def _annotation_table(
    columns: Mapping[str, np.ndarray], row_count: int, skipped: Counter[str]
) -> DataFrame:
    """Build a table of numeric and text columns, and count cells such as "NA" as skipped."""
    typed_columns = {name: typed_column(name, cells) for name, cells in columns.items()}
    for name, cells in columns.items():
        missing_count = int(cells.astype(bool).sum() - typed_columns[name].count())
        if missing_count:
            skipped[f"{name} that is written as a missing value"] += missing_count
        _warn_of_letter_case(name, typed_columns[name])
    return DataFrame(typed_columns, index=range(row_count))


def _warn_of_letter_case(name: str, column: Series) -> None:
    """Warn if two values of an annotation differ only in letter case.

    Short category labels, such as T and t, are exempt.
    """
    values = column.dropna().unique()
    if column.dtype == float or name in _TRANSCRIPT_ANNOTATIONS or len(values) > _MAX_LEVELS:
        return
    spellings: dict[str, str] = {}
    for value in values:
        first = spellings.setdefault(value.casefold(), value)
        if first != value and len(value) > MAX_CODE_LENGTH:
            log.warning(f'"{name}" has "{first}" and "{value}", which count as different values.')
            return


def model_labelled_indices(word_table: WordTable, name: str) -> set[int]:
    """Return the word indices at which an annotation's label came from a model.

    An utterance's label is at its first word, as in `Annotations.values`.
    """
    word_indices = set()
    for first_word, utterance in zip(
        word_table.utterance_starts, word_table.utterances, strict=False
    ):
        for annotation, position in labels_by_model(utterance):
            if annotation == name:
                word_indices.add(int(first_word) + position)
    return word_indices
