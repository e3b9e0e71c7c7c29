"""Choose the talk that a description is about, by a condition such as `speaker == "CHI"`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pandas import DataFrame, concat

from sociolect.corpora.annotations import Annotations
from sociolect.corpora.word_table import RoleAttributes
from sociolect.errors import SociolectError, format_list
from sociolect.mixing.concordance import switches
from sociolect.mixing.stretches import stretches
from sociolect.mixing.talk import TaggedTalk
from sociolect.statistics.conditions import (
    Condition,
    read_conditions,
    rows_meeting,
    selection_note,
)


@dataclass(frozen=True)
class Selection:
    """What a condition has chosen.

    Attributes:
        talk: The corpus, whose utterances are marked as chosen or not.
        finer: The condition's parts that are about switches or stretches, and so choose only those.
        notes: Sentences that say what was chosen.
    """

    talk: TaggedTalk
    finer: Sequence[Condition] = ()
    notes: Sequence[str] = ()

    def among(self, tables: Mapping[str, DataFrame]) -> dict[str, DataFrame]:
        """Apply the finer parts to each of some tables that has their columns."""
        if not self.finer:
            return dict(tables)
        columns = {column for part in self.finer for column in part.columns}
        usable = {name: table for name, table in tables.items() if columns <= set(table)}
        if not usable:
            raise SociolectError(f"where: no one table has all of {format_list(sorted(columns))}.")
        rows = concat({name: table[list(columns)] for name, table in usable.items()})
        synonyms = dict.fromkeys(("speaker", "partner"), self.talk.people_named)
        is_met = rows_meeting(self.finer, rows, synonyms)
        sources = rows.index.get_level_values(0)
        return {name: table[is_met[sources == name]] for name, table in usable.items()}


def select(
    where: str,
    talk: TaggedTalk,
    attributes: RoleAttributes,
    annotations: Annotations,
    model_rows: DataFrame,
) -> Selection:
    """Mark the utterances that meet a condition. The others stay, as what was heard before them.

    Args:
        where: The condition.
        talk, attributes, annotations: The corpus.
        model_rows: The table of the utterances that can be modelled, labelled by their numbers.
    """
    table = _every_utterance(talk, attributes, annotations, model_rows)
    finer_tables = (
        switches(talk, attributes, annotations),
        stretches(talk, attributes, annotations),
    )
    columns = dict.fromkeys(name for each in (table, *finer_tables) for name in each)
    conditions = read_conditions(where, columns)
    of_utterances = [part for part in conditions if part.columns <= set(table)]
    finer = [part for part in conditions if part not in of_utterances]

    notes = []
    if of_utterances:
        synonyms = dict.fromkeys(("speaker", "partner"), talk.people_named)
        talk.is_selected = rows_meeting(of_utterances, table, synonyms)
        notes.append(selection_note(where, int(talk.is_selected.sum()), len(table), "utterance"))
    if finer:
        names = sorted({column for part in finer for column in part.columns} - set(table))
        notes.append(
            f"Utterances have no {format_list(f'“{name}”' for name in names)}, so that condition "
            "chooses only among switches and stretches: for chosen_*.csv, and for a formula about "
            "them."
        )
    return Selection(talk, finer, notes)


def _every_utterance(
    talk: TaggedTalk, attributes: RoleAttributes, annotations: Annotations, model_rows: DataFrame
) -> DataFrame:
    """Extend the table of the models' rows to the utterances that are too short for a model."""
    numbers = np.arange(len(talk.utterances))
    measures = {
        "words": np.diff(talk.utterance_starts),
        "clear": talk.counts.sum(axis=1),
        "language": np.array([*talk.languages, None], object)[talk.main],
        "mixed": talk.mixed_utterances.astype(int),
    }
    parts = [talk.utterance_locations(numbers), talk.times(numbers), DataFrame(measures)]
    table = concat([*parts, attributes.for_utterances(talk, numbers)], axis=1)
    table = annotations.add_to_table(table, annotations.utterance_columns)
    return table.join(model_rows[model_rows.columns.difference(table.columns)])
