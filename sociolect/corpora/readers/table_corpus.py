"""Read a corpus from tables with one utterance, one word or one coded token a row.

`layouts` tells what a table's rows are, `parsed_table` groups them by conversation, `column_roles`
decides what the custom columns describe, and `table_utterances` builds the utterances.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sociolect.corpora.attributes import exact_age
from sociolect.corpora.conversation import Conversation, Speaker
from sociolect.corpora.files import Reading, ids_are_people
from sociolect.corpora.people import LOCAL_ID_CLUE
from sociolect.corpora.readers.column_roles import assign_column_roles, conversation_columns
from sociolect.corpora.readers.layouts import detect_layout
from sociolect.corpora.readers.medium import guess_medium
from sociolect.corpora.readers.parsed_table import ParsedTable
from sociolect.corpora.readers.table_rows import TableConversation
from sociolect.corpora.readers.table_utterances import utterances_from_tokens, utterances_from_turns
from sociolect.corpora.tables import Row, read_table, unescape_formula

READ_AS_TOKENS = "table read as coded tokens, one a row"  # a key of `Reading.choices`


def read_corpus_table(path: Path, reading: Reading) -> Iterator[Conversation]:
    """Yield the conversations of a corpus that is one table. Their rows may be interleaved."""
    for _, conversation in conversations_from_tables([parse_corpus_table(path, reading)], reading):
        yield conversation


def parse_corpus_table(path: Path, reading: Reading) -> ParsedTable:
    """Read a corpus table and group its rows by conversation, for `conversations_from_tables`."""
    layout = detect_layout(path, reading)
    rows = read_table(path, layout.required, replace(reading, columns=dict(layout.source_names)))
    if layout.is_sociolect_word_table:
        rows = _without_formula_guards(rows)
    if layout.row_kind == "token":
        reading.choices[READ_AS_TOKENS] += 1
    elif "conversation" not in layout.columns:
        reading.choices["table with no conversation column, read as one conversation"] += 1
    table = ParsedTable(path, layout, rows, reading)
    if not (table.states_id_scope or ids_are_people(reading)):
        reading.ids_are_assumed = True
    return table


def conversations_from_tables(
    tables: Sequence[ParsedTable], reading: Reading
) -> Iterator[tuple[Path, Conversation]]:
    """Build the conversations of all of a corpus's tables, and yield each with its file."""
    roles = assign_column_roles(tables)
    medium = guess_medium(tables, reading)
    is_speech = medium == "spoken"
    if medium == "written":
        reading.is_written = True
    attributes_by_conversation = {}
    for table in tables:
        for rows in table.conversations:
            attributes_by_conversation[rows] = roles.attributes_by_speaker(rows)
    conversation_level_columns = conversation_columns(attributes_by_conversation.values())

    for table in tables:
        for rows in table.conversations:
            attributes_by_speaker = attributes_by_conversation[rows]
            if table.layout.row_kind == "token":
                utterances = utterances_from_tokens(table, rows, roles)
                attributes = {}
            else:
                utterances = utterances_from_turns(table, rows, roles, is_speech, reading)
                attributes = _merge_attributes(attributes_by_speaker, conversation_level_columns)
            rows.turns.clear()  # to free their memory
            speakers = {
                code: _build_speaker(table, rows, code, speaker_attributes)
                for code, speaker_attributes in attributes_by_speaker.items()
            }
            conversation = Conversation(
                id=rows.name,
                utterances=utterances,
                speakers=speakers,
                part=rows.part,
                attributes=attributes,
            )
            yield table.path, conversation


def _merge_attributes(
    attributes_by_speaker: Mapping[str, Mapping[str, str]], columns: set[str]
) -> dict[str, str]:
    """Return the values that a conversation's speakers have in columns on which they agree."""
    merged: dict[str, str] = {}
    for attributes in attributes_by_speaker.values():
        merged |= {name: value for name, value in attributes.items() if name in columns}
    return merged


def _build_speaker(
    table: ParsedTable, conversation: TableConversation, code: str, attributes: dict[str, str]
) -> Speaker:
    """Build a `Speaker` from a corpus table's rows for the speaker id `code`.

    It records a child's age to the month, and whether the id is one person across conversations.
    """
    age_cells = {dict(cells).get("age", "") for cells in conversation.rows_by_speaker[code]}
    ages = {exact_age(cell) for cell in age_cells if cell}
    age = ages.pop() if len(ages) == 1 else ""
    if not conversation.has_local_ids:
        return Speaker(code, attributes, shared=True, exact_age=age)
    # The `tag` command marks a transcript's codes as local, though one person's code may recur.
    if table.layout.has_tagger_guesses:
        return Speaker(code, attributes, shared=None, exact_age=age)
    return Speaker(code, attributes, shared=None, clues=(LOCAL_ID_CLUE,), exact_age=age)


def _without_formula_guards(rows: Iterable[tuple[int, Row]]) -> Iterator[tuple[int, Row]]:
    """Remove the apostrophes that sociolect wrote before cells that look like formulas."""
    for line, row in rows:
        if any(text[:1] == "'" for text in (*row, *row.values())):
            row = {unescape_formula(name): unescape_formula(cell) for name, cell in row.items()}
        yield line, row
