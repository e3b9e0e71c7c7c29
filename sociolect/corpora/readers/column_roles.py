"""Decide, once for all of a corpus's tables, what each of the user's own columns describes.

A column that varies within any speaker of any conversation is an annotation, and every row keeps
its cell. Only a column that never does is an attribute, so nothing is lost either way.
"""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from sociolect.corpora.attributes import clean_attributes
from sociolect.corpora.conversation import AFTER_PAUSE, AFTER_RETRACE, GAP, POS
from sociolect.corpora.people import PERSON, person_name
from sociolect.corpora.readers.drafts import TableDraft
from sociolect.corpora.readers.table_rows import Cells
from sociolect.errors import where

log = logging.getLogger(__name__)

ANNOTATION = "@"  # a reader may start a column's name with this, to say that it is one
_ALWAYS_OF_WORDS = (POS, "lemma", AFTER_PAUSE, AFTER_RETRACE)
_DEMOGRAPHIC = ("age", "gender", "sex")
_PERSONAL = (*_DEMOGRAPHIC, PERSON)  # these need be filled in on only one of a speaker's rows


@dataclass(frozen=True)
class ColumnRoles:
    """What the user's own columns describe.

    Attributes:
        annotations: The columns that every row keeps, in the tables' order.
        word_annotations: Those of them that are about single words, in a table of words.
        attributes: The columns about speakers.
    """

    annotations: Sequence[str]
    word_annotations: Collection[str]
    attributes: Sequence[str]

    def speaker_attributes(self, rows: Collection[Cells]) -> dict[str, str]:
        """Give a speaker each attribute on which her rows agree."""
        values = _values_by_column(rows, self.attributes)
        agreed = {}
        for name in self.attributes:
            agreed[name] = values[name].pop() if len(values[name]) == 1 else ""
        return clean_attributes(agreed)


def column_roles(tables: Sequence[TableDraft]) -> ColumnRoles:
    """Sort the columns of some tables into annotations and attributes."""
    columns = list(dict.fromkeys(name for table in tables for name in table.columns))
    varying = _varying_columns(tables, columns)
    annotations = [
        name
        for name in columns
        if name in varying or name in (GAP, *_ALWAYS_OF_WORDS) or name.startswith(ANNOTATION)
    ]
    attributes = [name for name in columns if name not in annotations]
    if all(table.layout.row_kind == "utterance" for table in tables):
        # One slip mustn't cost everyone her gender. Among words, gender may be the grammar's.
        attributes += [name for name in annotations if name in _DEMOGRAPHIC]
    return ColumnRoles(
        annotations=annotations,
        word_annotations=_word_annotations(tables, annotations),
        attributes=attributes,
    )


def conversation_columns(
    speakers_by_conversation: Sequence[Mapping[str, Mapping[str, str]]],
) -> set[str]:
    """Find the attributes that have one value in each conversation, and so describe it too."""
    names: set[str] = set()
    differing = set(_PERSONAL)
    for speakers in speakers_by_conversation:
        first_values: dict[str, str] = {}
        for attributes in speakers.values():
            for name, value in attributes.items():
                if first_values.setdefault(name, value) != value:
                    differing.add(name)
        names.update(first_values)
    return names - differing


def _varying_columns(tables: Sequence[TableDraft], columns: Sequence[str]) -> set[str]:
    """Find the columns in which two rows of one speaker differ."""
    undecided = set(columns)
    for table, speaker, rows in _speakers_with_different_rows(tables):
        for name, values in _values_by_column(rows, undecided).items():
            if len(values) > 1:
                undecided.remove(name)
                if name in _PERSONAL:
                    _warn_of_second_value(table, speaker, rows, name)
    return set(columns) - undecided


def _speakers_with_different_rows(
    tables: Sequence[TableDraft],
) -> Iterator[tuple[TableDraft, str, Mapping[Cells, int]]]:
    for table in tables:
        for conversation in table.conversations:
            for speaker, rows in conversation.speaker_rows.items():
                if len(rows) > 1:
                    yield table, speaker, rows


def _values_by_column(rows: Collection[Cells], columns: Collection[str]) -> dict[str, set[str]]:
    """Collect the different values in some columns. An empty cell is one, unless it is personal."""
    values: dict[str, set[str]] = defaultdict(set)
    for row in map(dict, rows if columns else ()):
        for name in columns:
            cell = row.get(name, "")
            if name in _PERSONAL:
                values[name].update(_personal_value(name, cell))
            else:
                values[name].add(cell)
    return values


def _personal_value(name: str, cell: str) -> list[str]:
    """List a cell's value in its one spelling, so that F and female agree; or nothing."""
    values = list(clean_attributes({name: cell}).values())
    if name == PERSON:
        return [person_name(value) for value in values]
    return values


def _warn_of_second_value(
    table: TableDraft, speaker: str, rows: Mapping[Cells, int], column: str
) -> None:
    seen: set[str] = set()
    for cells, line in rows.items():
        seen |= _values_by_column([cells], [column])[column]
        if len(seen) > 1:
            log.warning(
                f'{where(table.path, line)}: "{speaker}" has a second {column}, so each row keeps '
                f"its {column} as an annotation. If that is a slip, correct it."
            )
            return


def _word_annotations(tables: Sequence[TableDraft], annotations: Sequence[str]) -> set[str]:
    """Find the annotations that are about single words.

    A column is about utterances only in a tagged transcript that names its utterances, and only if
    it never varies within one. Elsewhere, equal neighbours are still separate tokens.
    """
    candidates = set(annotations) - {GAP}
    of_words = candidates.intersection(_ALWAYS_OF_WORDS)
    for table in tables:
        if table.layout.row_kind != "word":
            continue
        if not table.layout.columns >= {"utterance", "language"}:
            return candidates
        for conversation in table.conversations:
            for turn in conversation.turns:
                rows = [set(cells) for cells in {word.cells for word in turn.words}]
                if len(rows) > 1:
                    not_in_every_row = set.union(*rows) - set.intersection(*rows)
                    of_words |= candidates.intersection(name for name, _ in not_in_every_row)
    return of_words
