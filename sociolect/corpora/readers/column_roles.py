"""Decide, once for all of a corpus's tables, whether each custom column is an annotation.

A column that varies within any speaker of any conversation is an annotation, and every row keeps
its cell. Only a column that never does is an attribute, so nothing is lost either way.
"""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from sociolect.corpora.attributes import clean_attributes
from sociolect.corpora.conversation import AFTER_PAUSE, AFTER_RETRACE, GAP, POS
from sociolect.corpora.people import PERSON, person_name
from sociolect.corpora.readers.parsed_table import ParsedTable
from sociolect.corpora.readers.table_rows import CustomCells, TableConversation, TableTurn
from sociolect.errors import format_location

log = logging.getLogger(__name__)

ANNOTATION_PREFIX = "@"  # a reader puts this before a column's name to make it an annotation
_WORD_COLUMNS = (POS, "lemma", AFTER_PAUSE, AFTER_RETRACE)  # these always annotate single words
_DEMOGRAPHIC_COLUMNS = ("age", "gender", "sex")
# These need be filled in on only one of a speaker's rows.
_PERSONAL_COLUMNS = (*_DEMOGRAPHIC_COLUMNS, PERSON)


@dataclass(frozen=True)
class ColumnRoles:
    """Which of a corpus table's user-defined columns are annotations, and which attributes.

    Attributes:
        annotations: The columns whose cell every row keeps, in the tables' order.
        word_annotations: Those of them that describe single words, in a word table.
        attributes: The columns that describe speakers.
    """

    annotations: Sequence[str]
    word_annotations: Collection[str]
    attributes: Sequence[str]

    def attributes_by_speaker(self, conversation: TableConversation) -> dict[str, dict[str, str]]:
        """Return, for each speaker of a conversation, the attributes on which her rows agree."""
        attributes_by_speaker = {}
        for speaker, rows in conversation.rows_by_speaker.items():
            values = _distinct_values(rows, self.attributes)
            attributes = {}
            for name in self.attributes:
                attributes[name] = values[name].pop() if len(values[name]) == 1 else ""
            attributes_by_speaker[speaker] = clean_attributes(attributes)
        return attributes_by_speaker


def assign_column_roles(tables: Sequence[ParsedTable]) -> ColumnRoles:
    """Classify the tables' user-defined columns as annotations or as speaker attributes.

    A column that varies within one speaker in a conversation is an annotation.
    """
    columns = list(dict.fromkeys(name for table in tables for name in table.custom_columns))
    annotation_names = _columns_varying_within_a_speaker(tables, columns) | {GAP, *_WORD_COLUMNS}
    annotations = [
        name for name in columns if name in annotation_names or name.startswith(ANNOTATION_PREFIX)
    ]
    attributes = [name for name in columns if name not in annotations]
    if all(table.layout.row_kind == "utterance" for table in tables):
        # One mistyped cell mustn't cost every speaker her gender, so such a column is both. In a
        # table of words or tokens, a gender that varies may be grammatical.
        attributes += [name for name in annotations if name in _DEMOGRAPHIC_COLUMNS]
    return ColumnRoles(
        annotations=annotations,
        word_annotations=_word_level_columns(tables, annotations),
        attributes=attributes,
    )


def conversation_columns(
    speaker_attributes_by_conversation: Iterable[Mapping[str, Mapping[str, str]]],
) -> set[str]:
    """Return the attributes on which each conversation's speakers always agree.

    These describe the conversation too. Age, gender, sex and `person` are never among them.
    """
    columns: set[str] = set()
    speaker_level_columns = set(_PERSONAL_COLUMNS)
    for attributes_by_speaker in speaker_attributes_by_conversation:
        first_values: dict[str, str] = {}
        for attributes in attributes_by_speaker.values():
            for name, value in attributes.items():
                if first_values.setdefault(name, value) != value:
                    speaker_level_columns.add(name)
        columns.update(first_values)
    return columns - speaker_level_columns


def _columns_varying_within_a_speaker(
    tables: Sequence[ParsedTable], columns: Sequence[str]
) -> set[str]:
    """Return the columns in which two rows of one speaker in one conversation differ."""
    constant_columns = set(columns)
    for table, speaker, rows in _speakers_with_different_rows(tables):
        for name, values in _distinct_values(rows, constant_columns).items():
            if len(values) > 1:
                constant_columns.remove(name)
                if name in _PERSONAL_COLUMNS:
                    _warn_of_second_value(table, speaker, rows, name)
    return set(columns) - constant_columns


def _speakers_with_different_rows(
    tables: Sequence[ParsedTable],
) -> Iterator[tuple[ParsedTable, str, Mapping[CustomCells, int]]]:
    """Yield (table, speaker id, rows) for each speaker whose user-defined columns vary.

    `rows` maps each distinct set of those cells, in one conversation, to its first line number.
    """
    for table in tables:
        for conversation in table.conversations:
            for speaker, rows in conversation.rows_by_speaker.items():
                if len(rows) > 1:
                    yield table, speaker, rows


def _distinct_values(
    rows: Collection[CustomCells], columns: Collection[str]
) -> dict[str, set[str]]:
    """Return the set of values that some rows have in each column.

    An empty cell counts as a value, except in `_PERSONAL_COLUMNS`.
    """
    values: dict[str, set[str]] = defaultdict(set)
    if not columns:
        return values
    for cells in rows:
        row = dict(cells)
        for name in columns:
            cell = row.get(name, "")
            if name in _PERSONAL_COLUMNS:
                values[name].update(_normalised_values(name, cell))
            else:
                values[name].add(cell)
    return values


def _normalised_values(column: str, cell: str) -> list[str]:
    """Return a list of a cell's one normalised value, or [] if the value is missing.

    Normalising makes spellings such as "F" and "female" agree.
    """
    values = list(clean_attributes({column: cell}).values())
    if column == PERSON:
        return [person_name(value) for value in values]
    return values


def _warn_of_second_value(
    table: ParsedTable, speaker: str, rows: Mapping[CustomCells, int], column: str
) -> None:
    """Warn of the first line on which a speaker has a second value in a column, such as age."""
    values: set[str] = set()
    for cells, line in rows.items():
        values |= _distinct_values([cells], [column])[column]
        if len(values) > 1:
            log.warning(
                f'{format_location(table.path, line)}: "{speaker}" has a second {column}, so each '
                f"row keeps its {column} as an annotation. If that is a mistake, correct it."
            )
            return


def _word_level_columns(tables: Sequence[ParsedTable], annotations: Sequence[str]) -> set[str]:
    """Return the annotation columns that describe single words, and not whole utterances.

    In a table with one word a row, a column describes utterances only if the table has `utterance`
    and `language` columns, and the column never varies within an utterance. In other such tables,
    neighbouring rows with equal cells are still separate tokens.
    """
    candidates = set(annotations) - {GAP}
    word_columns = candidates.intersection(_WORD_COLUMNS)
    for table in tables:
        if table.layout.row_kind != "word":
            continue
        if not table.layout.columns >= {"utterance", "language"}:
            return candidates
        for conversation in table.conversations:
            for turn in conversation.turns:
                word_columns |= candidates & _columns_varying_within_turn(turn)
    return word_columns


def _columns_varying_within_turn(turn: TableTurn) -> set[str]:
    """Return the user-defined columns in which two words of one utterance differ."""
    distinct_rows = {word.custom_cells for word in turn.words}
    if len(distinct_rows) <= 1:
        return set()
    cell_sets = [set(cells) for cells in distinct_rows]
    cells_not_in_every_row = set.union(*cell_sets) - set.intersection(*cell_sets)
    return {name for name, _ in cells_not_in_every_row}
