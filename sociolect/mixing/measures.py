"""Measure how much is mixed in a corpus, and by conversation, by speaker and by group."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np
from pandas import DataFrame, Series, concat

from sociolect.arrays import Floats, Ints
from sociolect.corpora.privacy import MIN_PEOPLE_PER_VALUE
from sociolect.corpora.word_table import NO_INDEX, RoleAttributes, prefix_reserved_columns
from sociolect.mixing.tagged_words import INSIDE, SAME_SPEAKER, SWITCH_KINDS, TaggedWordTable
from sociolect.results.level_order import in_reading_order

_MAX_GROUPS = 100  # An attribute with more values, such as a name, gets no table.


def m_index(shares: Floats) -> Floats:
    """Return the multilingual index, which is 0 for one language and 1 for equal shares of all.

    `shares` has the shape (rows, languages), and the result has a value for each row.
    """
    sum_of_squares = (shares**2).sum(axis=1)
    n_languages = shares.shape[1]
    return np.asarray((1 - sum_of_squares) / ((n_languages - 1) * sum_of_squares))


def entropy(shares: Floats) -> Floats:
    """Return the entropy in bits of each row of language shares, given as (rows, languages)."""
    nonzero_shares = np.where(shares > 0, shares, 1)
    return np.asarray((shares * np.log2(1 / nonzero_shares)).sum(axis=1))


def burstiness(n_spans: Floats, sum_of_lengths: Floats, sum_of_squares: Floats) -> Floats:
    """Return (sd - mean) / (sd + mean) of the lengths of spans, or runs in one language.

    It is -1 if all the spans have one length, and nears 1 if switches come in bursts.
    """
    # This is the standard deviation times `n_spans`, as `sum_of_lengths` is the mean times it.
    scaled_sd = np.sqrt(n_spans * sum_of_squares - sum_of_lengths**2)
    return np.asarray((scaled_sd - sum_of_lengths) / (scaled_sd + sum_of_lengths))


def direction_columns(languages: Sequence[str]) -> dict[tuple[int, int], str]:
    """Map each (from, to) pair of language indices to a column name, such as `eng_to_spa`."""
    return {
        (source, target): f"{languages[source]}_to_{languages[target]}"
        for source, target in permutations(range(len(languages)), 2)
    }


class MixingMeasures:
    """Builds the tables of code-switching measures, by corpus, conversation, speaker and group.

    Each table sums the counts of roles, where a role is one speaker in one conversation. A
    speaker's and a group's measures leave out the switches between two speakers.
    """

    def __init__(self, word_table: TaggedWordTable, attributes: RoleAttributes) -> None:
        self._word_table = word_table
        self._is_counted = word_table.has_selected_utterance
        self._attributes = replace(attributes, table=attributes.table[self._is_counted])
        self._counts = _count_by_role(word_table, within_speaker=False)
        self._within_speaker_counts = _count_by_role(word_table, within_speaker=True)

    def corpus(self) -> DataFrame:
        """Return the measures of the whole corpus, in one row."""
        single_group = Series(0, index=self._word_table.roles.index)
        measures = self._measure_groups(self._counts, single_group).reset_index(drop=True)
        return measures.assign(bystanders=self._word_table.bystander_count)

    def conversations(self) -> DataFrame:
        """Return the attributes and the measures of each conversation."""
        conversation_of_role = self._word_table.roles["conversation"]
        measures = self._measure_groups(self._counts, conversation_of_role)
        measures = measures.drop(columns="conversations")
        attributes = self._attributes.table.drop(columns=list(self._attributes.speaker_columns))
        attributes = attributes.groupby(conversation_of_role, sort=False).first()
        table = concat([prefix_reserved_columns(attributes, measures), measures], axis=1)
        return table.reset_index(names="conversation")

    def speakers(self) -> DataFrame:
        """Return a row for each person, with their attributes and code-switching measures.

        The column `conversation` is filled only for someone who is in exactly one.
        """
        people = self._word_table.people
        measures = self._measure_groups(self._within_speaker_counts, people)
        measures = measures.drop(columns="speakers")
        attributes = self._attributes.table[list(self._attributes.speaker_columns)]
        attributes = concat([self._word_table.roles[["conversation"]], attributes], axis=1)
        attributes = attributes[self._is_counted].groupby(people, sort=False).first()
        has_one_conversation = measures["conversations"] == 1
        attributes["conversation"] = attributes["conversation"].where(has_one_conversation)
        table = concat([prefix_reserved_columns(attributes, measures), measures], axis=1)
        return table.reset_index(names="speaker")

    def groups(self) -> DataFrame:
        """Return code-switching measures pooled by each level of each attribute, such as gender.

        A level with fewer than three people is left out.
        """
        tables = []
        for attribute in self._attributes.table:
            group_of_role = self._attributes.groups(attribute)
            if not 0 < group_of_role.nunique() <= _MAX_GROUPS:
                continue
            table = self._measure_groups(self._within_speaker_counts, group_of_role)
            table = table.loc[in_reading_order(group_of_role.dropna())].reset_index(names="group")
            table.insert(0, "attribute", attribute)
            tables.append(table[table["speakers"] >= MIN_PEOPLE_PER_VALUE])
        if not tables:
            return DataFrame(columns=["attribute", "group"])
        return concat(tables, ignore_index=True)

    def _measure_groups(self, role_counts: DataFrame, group_of_role: Series) -> DataFrame:
        """Return each group's numbers of conversations and speakers, and code-switching measures.

        Both arguments have a row for each role (one speaker in one conversation): `role_counts` has
        the counts to sum, and `group_of_role` the group to sum them in.
        """
        group_of_role = group_of_role.rename(None)
        members = DataFrame(
            {
                "conversations": self._word_table.roles["conversation"],
                "speakers": self._word_table.people,
            }
        )
        sizes = members[self._is_counted].groupby(group_of_role, sort=False).nunique()
        totals = role_counts[self._is_counted].groupby(group_of_role, sort=False).sum()
        return concat([sizes, _add_measures(totals, self._word_table.languages)], axis=1)


def _count_by_role(word_table: TaggedWordTable, within_speaker: bool) -> DataFrame:
    """Return a row of code-switching counts for each role (one speaker in one conversation).

    It counts utterances, words, switches, stretches (runs outside an utterance's main language) and
    spans (runs in one language). A switch belongs to whoever says the new word. The columns that
    start with `_` are only for `_add_measures`.

    Args:
        word_table: The corpus.
        within_speaker: Whether to leave out the transitions from one speaker to another.
    """

    def count(roles: Ints, weights: Floats | None = None) -> Ints:
        return np.bincount(roles, weights, minlength=len(word_table.roles))

    role_of_utterance = word_table.utterance_table["role"].to_numpy()
    role_of_word = role_of_utterance[word_table.utterance_of_word]
    selected_roles = role_of_utterance[word_table.is_selected]
    words = word_table.unambiguous[word_table.is_selected_unambiguous]
    role = words["role"].to_numpy()
    language = words["language"].to_numpy()
    counts = {
        "utterances": count(selected_roles),
        "words": count(role_of_word[word_table.is_selected[word_table.utterance_of_word]]),
        "clear": count(role),
    }
    for index, tag in enumerate(word_table.languages):
        counts[f"words_{tag}"] = count(role[language == index])

    kinds = [INSIDE, SAME_SPEAKER] if within_speaker else list(range(len(SWITCH_KINDS)))
    is_step = words["kind"].isin(kinds).to_numpy()
    switches = words[is_step & (language != words["previous_language"].to_numpy())]
    for name, is_counted in _classify_switches(word_table, switches, kinds).items():
        counts[name] = count(switches["role"].to_numpy()[is_counted])

    stretches = word_table.find_stretches()
    stretch_roles = word_table.unambiguous["role"].to_numpy()[stretches["first_row"]]
    is_mixed = word_table.is_mixed_utterance & word_table.is_selected
    counts["lone_items"] = count(stretch_roles[stretches["length"] == 1])
    counts["longer_stretches"] = count(stretch_roles[stretches["length"] > 1])
    counts["mixed_words"] = count(role_of_word[word_table.mixed_word_indices()])
    counts["mixed_utterances"] = count(role_of_utterance[is_mixed])
    counts["_steps"] = count(role[is_step])

    language_counts = word_table.language_counts[word_table.is_selected]
    lengths = language_counts.sum(axis=1)
    cmi = 100 * (lengths - language_counts.max(axis=1)) / np.maximum(lengths, 1)
    counts["_utterances_with_cmi"] = count(selected_roles[lengths > 0])
    counts["_sum_of_cmi"] = count(selected_roles, cmi)

    spans = _find_spans(word_table, words, within_speaker)
    span_roles = spans["role"].to_numpy()
    counts["_spans"] = count(span_roles)
    counts["_sum_of_squared_lengths"] = count(span_roles, spans["length"].to_numpy(float) ** 2)
    counts["_passages"] = count(span_roles[spans["opens_passage"].to_numpy()])
    return DataFrame(counts)


def _classify_switches(
    word_table: TaggedWordTable, switches: DataFrame, kinds: Sequence[int]
) -> dict[str, np.ndarray]:
    """Return a boolean mask over `switches` for each category of switch, by its column name.

    The categories are all switches, each kind, each direction, and returns to the main language.

    Args:
        word_table: The corpus.
        switches: The rows of its unambiguous words that follow a switch.
        kinds: The kinds of switch that get a column, as indices of `SWITCH_KINDS`.
    """
    kind = switches["kind"].to_numpy()
    language = switches["language"].to_numpy()
    previous_language = switches["previous_language"].to_numpy()
    masks = {"switches": np.ones(len(switches), bool)}
    for index in kinds:
        masks[SWITCH_KINDS[index]] = kind == index
    for (source, target), name in direction_columns(word_table.languages).items():
        masks[name] = (previous_language == source) & (language == target)
    host = word_table.host_language[switches["utterance"].to_numpy()]
    masks["returns"] = (kind == INSIDE) & (language == host)
    return masks


def _find_spans(word_table: TaggedWordTable, words: DataFrame, within_speaker: bool) -> DataFrame:
    """Return a row for each span, or run of words in one language.

    It has the span's `role` (one speaker in one conversation), its `length`, and whether it
    `opens_passage`. A span ends with its passage, which is a conversation or its part between
    untagged utterances.

    Args:
        word_table: The corpus.
        words: The selected rows of its unambiguous words.
        within_speaker: Whether a passage is instead all of one role's words, without what others
            say between them.
    """
    role = words["role"].to_numpy()
    language = words["language"].to_numpy()
    if within_speaker:
        order = np.argsort(role, kind="stable")
        role = role[order]
        language = language[order]
        passage = role
    else:
        passage = np.cumsum(word_table.unambiguous["kind"].to_numpy() == NO_INDEX)
        passage = passage[word_table.is_selected_unambiguous]
    opens_passage = np.diff(passage, prepend=NO_INDEX) != 0
    starts = np.flatnonzero(opens_passage | (language != np.roll(language, 1)))
    lengths = np.diff(starts, append=len(role))
    return DataFrame(
        {"role": role[starts], "length": lengths, "opens_passage": opens_passage[starts]}
    )


def _add_measures(totals: DataFrame, languages: Sequence[str]) -> DataFrame:
    """Add language shares, M-index, I-index, entropy, burstiness and CMI to a table of counts.

    `totals` holds sums of the rows of `_count_by_role`. An undefined measure is NaN.
    """
    n_unambiguous = totals["clear"].where(totals["clear"] > 0)
    shares = totals[[f"words_{tag}" for tag in languages]].div(n_unambiguous, axis=0).to_numpy()
    # With one span in each passage the language never changes, and there is no burstiness.
    n_spans = totals["_spans"].where(totals["_spans"] > totals["_passages"])

    table = totals[[column for column in totals if not column.startswith("_")]]
    table = table.assign(**{f"share_{tag}": shares[:, n] for n, tag in enumerate(languages)})
    return table.assign(
        share_mixed=totals["mixed_utterances"] / totals["utterances"],
        m_index=m_index(shares),
        i_index=totals["switches"] / totals["_steps"],
        entropy=entropy(shares),
        burstiness=burstiness(
            n_spans=n_spans.to_numpy(),
            sum_of_lengths=n_unambiguous.to_numpy(),
            sum_of_squares=totals["_sum_of_squared_lengths"].to_numpy(),
        ),
        cmi=totals["_sum_of_cmi"] / totals["_utterances_with_cmi"],
    )
