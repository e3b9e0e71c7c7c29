"""Read tables with one utterance, one word or one coded token a row."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sociolect.corpora.attributes import exact_age
from sociolect.corpora.conversation import Conversation, Speaker
from sociolect.corpora.files import Reading, ids_are_people
from sociolect.corpora.people import LOCAL
from sociolect.corpora.readers.column_roles import column_roles, conversation_columns
from sociolect.corpora.readers.drafts import TableDraft
from sociolect.corpora.readers.layouts import table_layout
from sociolect.corpora.readers.table_rows import ConversationDraft
from sociolect.corpora.readers.turns import talk_utterances, token_utterances
from sociolect.corpora.tables import Row, read_table, unguarded

READ_AS_TOKENS = "table read as coded tokens, one a row"  # among a reading's choices
_NOTED = 1 / 1000  # a corpus with so many rows that show a transcriber is speech


def read_utterances(path: Path, reading: Reading) -> Iterator[Conversation]:
    """Read a corpus that is one table. Its conversations' rows may be interleaved."""
    for _, conversation in table_conversations([draft_table(path, reading)], reading):
        yield conversation


def draft_table(path: Path, reading: Reading) -> TableDraft:
    """Read a table's rows. What its columns describe is left for all the tables to decide."""
    layout = table_layout(path, reading)
    rows = read_table(path, layout.required, replace(reading, columns=dict(layout.renamed)))
    if layout.is_our_word_table:
        rows = _unguarded(rows)
    if layout.row_kind == "token":
        reading.choices[READ_AS_TOKENS] += 1
    elif "conversation" not in layout.columns:
        reading.choices["table with no conversation column, read as one conversation"] += 1
    table = TableDraft(path, layout, rows, reading)
    reading.ids_are_assumed |= not (table.explains_ids or ids_are_people(reading))
    return table


def table_conversations(
    tables: Sequence[TableDraft], reading: Reading
) -> Iterator[tuple[Path, Conversation]]:
    """Make the conversations of all of a corpus's tables, and yield each with its file."""
    roles = column_roles(tables)
    is_speech = _is_speech(tables, reading)
    drafts = [(table, draft) for table in tables for draft in table.conversations]
    attributes = [
        {code: roles.speaker_attributes(rows) for code, rows in draft.speaker_rows.items()}
        for _, draft in drafts
    ]
    about_conversations = conversation_columns(attributes)

    for (table, draft), speakers in zip(drafts, attributes, strict=True):
        conversation_attributes: dict[str, str] = {}
        if table.layout.row_kind == "token":
            utterances = token_utterances(table, draft, roles)
        else:
            utterances = talk_utterances(table, draft, roles, is_speech, reading)
            for values in speakers.values():
                conversation_attributes |= {
                    name: value for name, value in values.items() if name in about_conversations
                }
        draft.turns.clear()
        conversation = Conversation(
            id=draft.name,
            utterances=utterances,
            speakers={code: _speaker(table, draft, code, speakers[code]) for code in speakers},
            part=draft.part,
            attributes=conversation_attributes,
        )
        yield table.path, conversation


def _speaker(
    table: TableDraft, draft: ConversationDraft, code: str, attributes: dict[str, str]
) -> Speaker:
    written_ages = {dict(cells).get("age", "") for cells in draft.speaker_rows[code]}
    ages = set(map(exact_age, written_ages - {""}))
    age = ages.pop() if len(ages) == 1 else ""
    if not draft.has_local_ids:
        return Speaker(code, attributes, shared=True, exact_age=age)
    if table.layout.has_guesses:  # `tag` marks a transcript's codes so, and those may recur
        return Speaker(code, attributes, shared=None, exact_age=age)
    return Speaker(code, attributes, shared=None, clues=(LOCAL,), exact_age=age)


def _is_speech(tables: Sequence[TableDraft], reading: Reading) -> bool:
    """Whether the brackets in the text are a transcriber's, and not the speakers' own."""
    if reading.format in ("spoken", "written"):
        return reading.format == "spoken"
    if any(table.has_end_times for table in tables):
        return True
    noted_rows = sum(table.noted_row_count for table in tables)
    return noted_rows >= _NOTED * sum(table.row_count for table in tables)


def _unguarded(rows: Iterable[tuple[int, Row]]) -> Iterator[tuple[int, Row]]:
    for line, row in rows:
        if any(text[:1] == "'" for text in (*row, *row.values())):
            row = {unguarded(name): unguarded(cell) for name, cell in row.items()}
        yield line, row
