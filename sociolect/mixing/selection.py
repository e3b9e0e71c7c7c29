"""Select the utterances that a description counts, by a condition such as `speaker == "CHI"`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pandas import DataFrame, concat

from sociolect.arrays import Mask
from sociolect.corpora.annotations import Annotations
from sociolect.corpora.word_table import RoleAttributes
from sociolect.errors import SociolectError, format_list
from sociolect.mixing.concordance import list_switches
from sociolect.mixing.stretches import list_stretches
from sociolect.mixing.tagged_words import TaggedWordTable
from sociolect.statistics.conditions import (
    Condition,
    matching_row_mask,
    parse_conditions,
    selection_note,
)


@dataclass(frozen=True)
class Selection:
    """The result of filtering a corpus by a user's `where` condition, such as `age < 3`.

    Attributes:
        word_table: The corpus, whose utterances are marked as selected or not.
        switch_conditions: The parts of `where` that are about switches or stretches. They select no
            utterances, and are left for `filter_tables`.
        notes: Sentences that say what was selected.
    """

    word_table: TaggedWordTable
    switch_conditions: Sequence[Condition] = ()
    notes: Sequence[str] = ()

    def filter_tables(self, tables: Mapping[str, DataFrame]) -> dict[str, DataFrame]:
        """Filter tables by the parts of the user's `where` that are about switches, not utterances.

        Those parts are `switch_conditions`. A table that lacks their columns is left out.
        """
        if not self.switch_conditions:
            return dict(tables)
        columns = {column for condition in self.switch_conditions for column in condition.columns}
        usable = {name: table for name, table in tables.items() if columns <= set(table)}
        if not usable:
            names = format_list(f'"{column}"' for column in sorted(columns))
            raise SociolectError(
                f"where: no one table has all of {names}. Use the columns of switches.csv, or "
                "those of stretches.csv."
            )
        # The tables are tested together, so that a value is an error only if none of them has it.
        rows = concat({name: table[list(columns)] for name, table in usable.items()})
        is_met = _meets_conditions(self.switch_conditions, rows, self.word_table)
        table_of_row = rows.index.get_level_values(0)
        return {name: table[is_met[table_of_row == name]] for name, table in usable.items()}


def select_utterances(
    where: str,
    word_table: TaggedWordTable,
    attributes: RoleAttributes,
    annotations: Annotations,
    model_rows: DataFrame,
) -> Selection:
    """Mark the utterances that meet a condition as selected. The others stay, as their context.

    Args:
        where: The condition, in the notation of R.
        word_table: The corpus, whose `is_selected` is set.
        attributes, annotations: The corpus's attributes and annotations.
        model_rows: The table of the utterances that can be modelled, labelled by their indices.
    """
    utterances = _list_all_utterances(word_table, attributes, annotations, model_rows)
    switches = list_switches(word_table, attributes, annotations)
    stretches = list_stretches(word_table, attributes, annotations)
    all_columns = dict.fromkeys([*utterances, *switches, *stretches])

    utterance_conditions = []
    switch_conditions = []
    for condition in parse_conditions(where, all_columns):
        if condition.columns <= set(utterances):
            utterance_conditions.append(condition)
        else:
            switch_conditions.append(condition)

    notes = []
    if utterance_conditions:
        word_table.is_selected = _meets_conditions(utterance_conditions, utterances, word_table)
        n_selected = int(word_table.is_selected.sum())
        notes.append(selection_note(where, n_selected, len(utterances), "utterance"))
    if switch_conditions:
        columns = {column for condition in switch_conditions for column in condition.columns}
        names = format_list(f"“{column}”" for column in sorted(columns - set(utterances)))
        notes.append(
            f"Utterances have no {names}, so that condition chooses only among switches and "
            "stretches: for chosen_*.csv, and for a formula about them."
        )
    return Selection(word_table, switch_conditions, notes)


def _meets_conditions(
    conditions: Sequence[Condition], rows: DataFrame, word_table: TaggedWordTable
) -> Mask:
    """Return a mask of the rows that meet every condition.

    A condition may name a speaker or partner by their transcript code, as `MAR`, or by full id.
    """
    synonyms = dict.fromkeys(("speaker", "partner"), word_table.people_named)
    return matching_row_mask(conditions, rows, synonyms)


def _list_all_utterances(
    word_table: TaggedWordTable,
    attributes: RoleAttributes,
    annotations: Annotations,
    model_rows: DataFrame,
) -> DataFrame:
    """Return a row for every utterance, with the columns of `model_rows` where it has a row there.

    `model_rows` is the regression data, which omits utterances that are too short. The column
    `clear` counts the words whose language is unambiguous.
    """
    indices = np.arange(len(word_table.utterances))
    measures = {
        "words": np.diff(word_table.utterance_starts),
        "clear": word_table.language_counts.sum(axis=1),
        "language": word_table.language_tags(word_table.main_language),
        "mixed": word_table.is_mixed_utterance.astype(int),
    }
    parts = [
        word_table.utterance_locations(indices),
        word_table.times(indices),
        DataFrame(measures),
        attributes.for_utterances(word_table, indices),
    ]
    table = annotations.add_to_table(concat(parts, axis=1), annotations.utterance_columns)
    return table.join(model_rows[model_rows.columns.difference(table.columns)])
