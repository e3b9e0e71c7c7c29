"""Build the table of utterances that the regressions are fitted to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pandas import DataFrame, Series, concat

from sociolect.arrays import Floats, Ints
from sociolect.corpora.word_table import NO_INDEX, RoleAttributes
from sociolect.mixing.tagged_words import TaggedWordTable
from sociolect.statistics.drift import FAR_WINDOW, NEAR_WINDOW, Neighbours, control_names

MIN_WORDS_TO_MIX = 2  # An utterance with fewer unambiguous words can't mix, so no model has it.
# The drift controls that sum the shared words before an utterance, and from it on.
SHARED_BEFORE = ("near_shared", "far_shared")
SHARED_FROM_HERE = ("coming_near_shared", "coming_far_shared")
_COLUMNS = (
    "conversation",
    "utterance",
    "speaker",
    "partner",
    "start",
    "end",
    "words",
    "clear",
    "language",
    "mixed",
    "shared",
    "own_mixed",
    "heard_mixed",
    "own_shared",
    "heard_shared",
    "continues",
    "text",
)
_MAX_LENGTH = 30  # in unambiguous words. Longer utterances are too few to have a mean of their own.


class ChoiceColumns(NamedTuple):
    """The names of the utterance table's columns about the choice of one language.

    Attributes:
        outcome: Whether the utterance is mainly in that language.
        partner: Whether the utterance that it answers is.
        last: Whether the speaker's last utterance was.
    """

    outcome: str
    partner: str
    last: str

    @classmethod
    def for_language(cls, language: str) -> "ChoiceColumns":
        """Name the columns that say if an utterance, or one before it, is mainly in `language`.

        For `spa` they are `in_spa` (this utterance), `partner_in_spa` (the one that it answers) and
        `last_in_spa` (the same speaker's previous one).
        """
        return cls(f"in_{language}", f"partner_in_{language}", f"last_in_{language}")


def drift_control_columns(languages: Sequence[str]) -> list[str]:
    """Return the names of the regression covariates that control for slow drift, as of topic."""
    columns = list(control_names("mixed"))
    for language in languages:
        columns += control_names(ChoiceColumns.for_language(language).outcome)
    return [*columns, *SHARED_BEFORE, *SHARED_FROM_HERE]


def reserved_columns(languages: Sequence[str]) -> list[str]:
    """List the utterance table's built-in column names, which no speaker attribute may take."""
    choices = [name for language in languages for name in ChoiceColumns.for_language(language)]
    return [*_COLUMNS, *choices, *drift_control_columns(languages)]


class UtteranceTable:
    """The regression data: outcomes, predictors and controls for each utterance that could mix.

    An utterance could mix if it has two unambiguous words, which are words of exactly one language.

    Attributes:
        indices: The utterances with two unambiguous words or more.
        table: A row for each of those.
        weighted_sums: For the same rows, the controls that only the models use.
    """

    def __init__(self, word_table: TaggedWordTable, attributes: RoleAttributes) -> None:
        self._word_table = word_table
        links = word_table.utterance_table
        self._role = links["role"].to_numpy()
        self._previous = links["before"].to_numpy()
        has_previous = self._previous != NO_INDEX
        self._follows_self = has_previous & (self._role[self._previous] == self._role)
        self._follows_other = has_previous & ~self._follows_self
        self._neighbours = Neighbours(links["earlier"].to_numpy(), self._role)

        lengths = word_table.language_counts.sum(axis=1)
        self.indices = np.flatnonzero(lengths >= MIN_WORDS_TO_MIX)
        columns = self._model_columns(lengths)
        variables = DataFrame({name: values[self.indices] for name, values in columns.items()})
        controls = drift_control_columns(word_table.languages)
        sum_columns = [name for name in controls if "_recent_" not in name]
        self.weighted_sums = variables[sum_columns]
        variables = variables.drop(columns=sum_columns)
        variables = variables.astype({name: "Int64" for name in variables if name not in controls})

        measures = {
            "words": np.diff(word_table.utterance_starts)[self.indices],
            "clear": lengths[self.indices],
            "language": word_table.language_tags(word_table.main_language[self.indices]),
        }
        parts = [
            word_table.utterance_locations(self.indices),
            word_table.times(self.indices),
            DataFrame(measures),
            variables,
            attributes.for_utterances(word_table, self.indices),
        ]
        self.table = concat(parts, axis=1)
        self.table["text"] = [
            " ".join(word_table.utterances[index].words) for index in self.indices
        ]

    def _model_columns(self, lengths: Ints) -> dict[str, Floats]:
        """Return each outcome, predictor and control for every utterance. NaN is unknown."""
        word_table = self._word_table
        is_mixed = word_table.is_mixed_utterance.astype(float)
        has_shared_word = np.zeros(len(lengths))
        has_shared_word[word_table.utterance_of_word[word_table.is_shared_word]] = 1

        columns = {"mixed": is_mixed, "shared": has_shared_word}
        columns |= self._previous_utterance_columns(is_mixed, has_shared_word)
        columns |= self._neighbours.controls("mixed", is_mixed)
        for index, language in enumerate(word_table.languages):
            columns |= self._choice_columns(index, ChoiceColumns.for_language(language))
        columns |= self._shared_word_controls(has_shared_word, lengths)
        return columns

    def _previous_utterance_columns(
        self, is_mixed: Floats, has_shared_word: Floats
    ) -> dict[str, Floats]:
        """Return the regression columns that describe each utterance's previous utterance.

        They say whether the same speaker said it, whether it mixed languages, and whether it had a
        word that belongs to both. They are NaN where an untranscribed turn leaves that unknown.
        """
        links = self._word_table.utterance_table
        follows_own_gap = links["own_gap"].to_numpy()
        follows_others_gap = links["heard_gap"].to_numpy() & ~follows_own_gap
        columns = {}
        for name, values in {"mixed": is_mixed, "shared": has_shared_word}.items():
            previous_values = values[self._previous]
            from_self = np.where(self._follows_self, previous_values, 0)
            from_other = np.where(self._follows_other, previous_values, 0)
            columns[f"own_{name}"] = np.where(follows_own_gap, np.nan, from_self)
            columns[f"heard_{name}"] = np.where(follows_others_gap, np.nan, from_other)
        columns["continues"] = (self._follows_self | follows_own_gap).astype(float)
        return columns

    def _choice_columns(self, language_index: int, names: ChoiceColumns) -> dict[str, Floats]:
        """Return the columns for the regression of whether an utterance is in a given language.

        They are that outcome, the same for the utterance replied to and for the speaker's last one,
        and covariates that control for topic drift.
        """
        main_language = self._word_table.main_language
        in_language = np.where(main_language == NO_INDEX, np.nan, main_language == language_index)
        latest_known = Series(in_language).groupby(self._role).ffill()
        return {
            names.outcome: in_language,
            names.partner: np.where(self._follows_other, in_language[self._previous], np.nan),
            names.last: latest_known.groupby(self._role).shift().to_numpy(),
            **self._neighbours.controls(names.outcome, in_language),
        }

    def _shared_word_controls(self, has_shared_word: Floats, lengths: Ints) -> dict[str, Floats]:
        """Return covariates for how common shared words are before and after each utterance.

        A shared word belongs to both languages. The covariates are decaying sums over all speakers'
        utterances. A long utterance is likelier to have such a word whatever its topic, so each
        counts by its excess over those of its length. Otherwise the sums would make an effect of
        length.
        """
        by_length = Series(has_shared_word).groupby(np.minimum(lengths, _MAX_LENGTH))
        excess = has_shared_word - by_length.transform("mean").to_numpy()
        columns = {}
        for span, before, after in zip(
            (NEAR_WINDOW, FAR_WINDOW), SHARED_BEFORE, SHARED_FROM_HERE, strict=True
        ):
            speaker_sums, others_sums = self._neighbours.decayed_past_sums(excess, span)
            columns[before] = np.round(speaker_sums + others_sums, 6)
            columns[after] = self._neighbours.decayed_future_sums(excess, span)
        return columns
