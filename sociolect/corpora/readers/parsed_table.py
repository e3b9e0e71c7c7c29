"""Parse a corpus table's rows, and group them into turns and conversations.

Each column with a fixed meaning is popped from a row as it is parsed. The custom columns remain.
"""

import logging
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from statistics import median
from sys import intern
from unicodedata import normalize

from sociolect.corpora.attributes import speaker_id
from sociolect.corpora.conversation import UNKNOWN
from sociolect.corpora.files import Reading, part_name, part_of_file, stem
from sociolect.corpora.languages import is_real_language, language_tag
from sociolect.corpora.notes import has_transcriber_note
from sociolect.corpora.readers.layouts import Layout
from sociolect.corpora.readers.table_order import join_scattered_words
from sociolect.corpora.readers.table_rows import (
    CustomCells,
    TableConversation,
    TableTurn,
    TableWord,
)
from sociolect.corpora.tables import Row
from sociolect.corpora.values import MISSING, ROW_NUMBER, parse_seconds
from sociolect.errors import SociolectError

log = logging.getLogger(__name__)

_MAX_SECONDS_PER_WORD = 30  # times that would mean slower speech must be milliseconds
_MISSING_TIMES = ("na", "nat", "none", "null", "-", "?")
_FALSE_VALUES = ("", "no", "n", "false", "0")
# A decimal number from 0 to 1, as "0.97", ".5" or "1".
_PROBABILITY = re.compile(r"0?\.\d{1,20}|[01](\.0{1,20})?")


class ParsedTable:
    """One corpus table's rows, parsed and grouped by conversation.

    A custom column is one with no fixed meaning to sociolect. Whether it is a speaker attribute or
    an annotation is decided later, for all of a corpus's tables together.

    Args:
        path: The table's file.
        layout: What its rows and columns are.
        rows: Its rows, each with its line number.
        reading: It counts what is left out.

    Attributes:
        conversations: In the order of their first rows.
        custom_columns: The custom columns that have any value, in the table's order.
        row_count: How many rows were kept.
        note_row_count: How many of those hold a note that only a transcriber writes.
        states_id_scope: Whether a `local_id` column says if an id is one person throughout.
    """

    def __init__(
        self, path: Path, layout: Layout, rows: Iterable[tuple[int, Row]], reading: Reading
    ) -> None:
        self.path = path
        self.layout = layout
        self.conversations: list[TableConversation] = []
        self.row_count = 0
        self.note_row_count = 0
        self.states_id_scope = False
        self._reading = reading
        self._file_name = stem(path)
        self._conversations_by_name_and_part: dict[str, dict[str, TableConversation]] = {}
        self._previous_conversation: TableConversation | None = None
        self._reused_name_errors: list[SociolectError] = []
        self._interned_cells: dict[CustomCells, CustomCells] = {}
        self._lines_with_empty_cell: dict[str, list[int]] = {"conversation": [], "speaker": []}
        self._valid_time_counts: Counter[str] = Counter()
        self._first_time_errors: dict[str, SociolectError] = {}

        first_row: Row = {}
        for line, row in rows:
            if not first_row:
                first_row = row
            self._add_row(line, row)
        self.custom_columns = self._custom_columns_in_order(first_row)
        self._check_whole_table()
        if layout.row_kind == "word":
            for conversation in self.conversations:
                conversation.turns = join_scattered_words(path, conversation.turns)
        if self._has_times_in_milliseconds():
            self._convert_milliseconds()
        self._finish_names_and_parts()

    @property
    def has_end_times(self) -> bool:
        """Whether any row has a valid time in the `end` column."""
        return self._valid_time_counts["end"] > 0

    def _add_row(self, line: int, row: Row) -> None:
        """Parse a row, and add it to its conversation as a turn or as a word of one."""
        row_kind = self.layout.row_kind
        values = {name: cell for name, cell in row.items() if cell not in MISSING}
        speaker = values.pop("speaker", "")
        if not speaker and self._is_real_speaker(row["speaker"], has_person="person" in values):
            speaker = row["speaker"]
        conversation_name = values.pop("conversation", "")
        if row_kind == "utterance":
            text = values.pop("text", "")
        else:
            text = row.get("word", "")  # from `row`, since "nan" may be a word
            values.pop("word", None)
        # A token needs no word if it has codes. An empty turn still shows who takes part.
        has_content = bool(text) or (row_kind == "token" and bool(values))
        if not has_content and (not speaker or row_kind == "token"):
            self._reading.skipped["row without a word"] += 1
            return
        self._count_row(line, row, text, has_speaker=bool(speaker))

        turn = TableTurn(line, speaker=intern(speaker_id(speaker) or UNKNOWN))
        part = part_name(values.pop("split", ""))
        if not conversation_name:
            conversation_name = self._default_conversation_name(turn.speaker, part)
        conversation = self._find_or_start_conversation(line, conversation_name, part)
        if "local_id" in values:
            self.states_id_scope = True
            conversation.has_local_ids |= values.pop("local_id").lower() not in _FALSE_VALUES
        turn.start = self._pop_time(line, values, "start")
        turn.end = self._pop_time(line, values, "end")
        if row_kind == "token":
            turn.written_number = str(self.row_count)
        else:
            _move_utterance_columns(values, turn, has_reply_column="reply_to" in row)

        if row_kind == "word":
            custom_cells = self._add_words(conversation, turn, text, values)
        else:
            custom_cells = self._intern_cells(values)
            turn.text = text
            turn.custom_cells = custom_cells
            conversation.turns.append(turn)
        speaker_rows = conversation.rows_by_speaker.setdefault(turn.speaker, {})
        if has_content:
            speaker_rows.setdefault(custom_cells, line)

    def _count_row(self, line: int, row: Row, text: str, has_speaker: bool) -> None:
        """Add a row that is kept to the counts of rows, transcribers' notes and empty cells."""
        self.row_count += 1
        if has_transcriber_note(text):
            self.note_row_count += 1
        for column, lines in self._lines_with_empty_cell.items():
            if row.get(column) == "":
                lines.append(line)
        if not has_speaker:
            self._reading.choices[f"row without a speaker, given to {UNKNOWN}"] += 1

    def _is_real_speaker(self, cell: str, has_person: bool) -> bool:
        """Return whether a speaker cell such as "NA" is someone's initials, and not missing."""
        is_in_speaker_table = speaker_id(cell) in self._reading.described_speakers
        return has_person or is_in_speaker_table or self.layout.is_sociolect_word_table

    def _default_conversation_name(self, speaker: str, part: str) -> str:
        """Return a conversation name, made from the file's name, for a row that has none.

        In a table of isolated tokens of a variable, each speaker's rows are a separate
        conversation, since they don't answer another's. That name includes the speaker and `part`,
        the data split.
        """
        if self.layout.row_kind == "token":
            return "/".join(name for name in (self._file_name, part, speaker) if name)
        if "conversation" in self.layout.columns:
            self._reading.choices["row without a conversation, put in one named as its file"] += 1
        return self._file_name

    def _intern_cells(self, values: Row) -> CustomCells:
        """Return a row's user-defined cells as a tuple that equal rows share, to save memory."""
        cells = tuple(values.items())
        return self._interned_cells.setdefault(cells, cells)

    def _find_or_start_conversation(self, line: int, name: str, part: str) -> TableConversation:
        """Return the conversation with a row's name and data split, creating it if it is new.

        `part` is the train/validation/test split. A row without one continues the latest
        conversation of its name. A name may recur in another split, as where ids start again in
        each, but not straight after its own rows.
        """
        conversations_by_part = self._conversations_by_name_and_part.setdefault(name.casefold(), {})
        conversation = next(reversed(conversations_by_part.values()), None)
        if conversation and part and conversation.part not in ("", part):
            problem = f'"{name}" is in both {conversation.part} and {part}.'
            remedy = 'Give all the rows of a conversation the same "split".'
            error = SociolectError.at(self.path, line, f"{problem} {remedy}")
            returns_to_part = any(other.part == part for other in conversations_by_part.values())
            if conversation is self._previous_conversation or returns_to_part:
                raise error
            self._reused_name_errors.append(error)
            conversation = None
        if conversation is None:
            conversation = TableConversation(name)
            self.conversations.append(conversation)
            conversations_by_part[part] = conversation
        conversation.part = part or conversation.part
        self._previous_conversation = conversation
        return conversation

    def _pop_time(self, line: int, values: Row, column: str) -> float | None:
        """Remove a column's time from the row `values`, and return it in seconds, or None.

        A cell that can't be parsed as a time stays in the row, as a user-defined column.
        """
        if column not in values:
            return None
        cell = values[column]
        time = parse_seconds(cell)
        if time is not None:
            self._valid_time_counts[column] += 1
        elif cell.lower() not in _MISSING_TIMES:
            if column not in self._first_time_errors:
                problem = (
                    f'{column} is "{cell[:40]}", not a time such as 69.5, 00:01:09.5 or '
                    "2024-03-31 18:05."
                )
                self._first_time_errors[column] = SociolectError.at(self.path, line, problem)
            return None
        del values[column]
        return time

    def _add_words(
        self, conversation: TableConversation, row_turn: TableTurn, text: str, values: Row
    ) -> CustomCells:
        """Add a row's words to a conversation, and return the row's user-defined cells.

        This is for tables with one word a row. The words continue the previous turn if they can.
        Otherwise they start `row_turn`, which has the row's speaker, number and times.
        """
        tag = language_tag(values.pop("language", ""))
        confidence = None
        if self.layout.has_tagger_guesses:
            confidence = _pop_tagger_columns(values, tag)
            conversation.is_checked |= values.pop("checked", "").lower() not in _FALSE_VALUES
        if self.layout.is_sociolect_word_table:
            values.pop("switch", None)
        position = self._pop_position(row_turn.line, values)
        custom_cells = self._intern_cells(values)
        words = text.split() or [""]
        tags = self._tag_each_word(row_turn.line, tag, len(words))

        turns = conversation.turns
        has_tag_per_word = tags[0] != tag
        is_whole_utterance = has_tag_per_word and not row_turn.label
        if is_whole_utterance or not turns or not _continues_turn(turns[-1], row_turn, position):
            turns.append(row_turn)
        turn = turns[-1]
        turn.translation = turn.translation or row_turn.translation
        if row_turn.end is not None:
            turn.end = row_turn.end
        if position is None and turn.words:
            position = turn.words[-1].position  # an inserted row stays below its neighbour
        gloss = row_turn.gloss
        for word, word_tag in zip(words, tags, strict=True):
            turn.words.append(
                TableWord(intern(word), word_tag, confidence, custom_cells, position, gloss)
            )
            gloss = ""  # the row's first word has all of it
        return custom_cells

    def _pop_position(self, line: int, values: Row) -> float | None:
        """Pop a word's position in its utterance from a row, or raise if it is no number."""
        if not self.layout.has_positions or "position" not in values:
            return None
        cell = values.pop("position")
        if not ROW_NUMBER.fullmatch(cell):
            problem = f'position is "{cell[:40]}", not a number.'
            raise SociolectError.at(self.path, line, f"{problem} Correct it, or leave it empty.")
        return float(cell.replace(",", "."))

    def _tag_each_word(self, line: int, tag_cell: str, word_count: int) -> list[str]:
        """Return a language tag for each word of a row, whose cell has one tag or one for each."""
        if word_count == 1 or " " not in tag_cell or is_real_language(tag_cell.replace(" ", "")):
            return [tag_cell] * word_count
        tags = tag_cell.split()
        if len(tags) != word_count or tag_cell.startswith("["):
            problem = f'it has {word_count} words, and the tags "{tag_cell[:40]}".'
            raise SociolectError.at(self.path, line, f"{problem} Give one tag, or one a word.")
        return tags

    def _custom_columns_in_order(self, first_row: Row) -> list[str]:
        """List the user-defined columns that have a value: the first row's, then any others."""
        columns = dict.fromkeys(name for cells in self._interned_cells for name, _ in cells)
        first_row_columns = [name for name in first_row if name in columns]
        return first_row_columns + [name for name in columns if name not in first_row]

    def _check_whole_table(self) -> None:
        """Raise for the faults that show only when every row has been read."""
        for column, lines in self._lines_with_empty_cell.items():
            if len(lines) > self.row_count / 2:
                problem = f"most rows have no {column}, as with merged cells."
                raise SociolectError.at(self.path, lines[0], f"{problem} Fill it in on every row.")
        # One name in two parts is a mistake. Several show that the ids start again in each part.
        if len(self._reused_name_errors) == 1:
            raise self._reused_name_errors[0]
        # A bad cell among times is a mistake. A column without any time means something else.
        for column, error in self._first_time_errors.items():
            if self._valid_time_counts[column]:
                raise error
            log.warning(f"{error} The column is kept as text, and doesn't order the rows.")

    def _has_times_in_milliseconds(self) -> bool:
        """Return whether the times are whole numbers that, as seconds, are too slow for speech."""
        if not self.has_end_times:
            return False
        seconds_per_word = []
        for conversation in self.conversations:
            for turn in conversation.turns:
                if turn.start is None or turn.end is None:
                    continue
                if turn.start % 1 or turn.end % 1:
                    return False
                word_count = len(turn.words or turn.text.split())
                seconds_per_word.append((turn.end - turn.start) / max(word_count, 1))
        return bool(seconds_per_word) and median(seconds_per_word) > _MAX_SECONDS_PER_WORD

    def _convert_milliseconds(self) -> None:
        """Convert every turn's times from milliseconds to seconds."""
        self._reading.choices["table whose times are read as milliseconds"] += 1
        for conversation in self.conversations:
            for turn in conversation.turns:
                if turn.start is not None:
                    turn.start /= 1000
                if turn.end is not None:
                    turn.end /= 1000

    def _finish_names_and_parts(self) -> None:
        """Finalise each conversation's name and train/validation/test split.

        If names recur across splits, each is prefixed with its split, as `train/7`. A conversation
        without a split gets the one in the file's name.
        """
        if self._reused_name_errors:
            self._reading.choices["table whose ids start again in each part"] += 1
            for conversation in self.conversations:
                conversation.name = f"{conversation.part}/{conversation.name}"
        default_part = part_of_file(self.path)
        for conversation in self.conversations:
            conversation.part = conversation.part or default_part


def _move_utterance_columns(values: Row, turn: TableTurn, has_reply_column: bool) -> None:
    """Move an utterance's number, translation, gloss and reply ids from a row into its turn."""
    turn.label = normalize("NFKC", values.pop("utterance", ""))
    turn.written_number = turn.label or values.get("utterance_id", "")
    turn.translation = values.pop("translation", "")
    turn.gloss = values.pop("gloss", "")
    if has_reply_column:
        turn.id = normalize("NFKC", values.pop("id", ""))
        turn.reply_to = normalize("NFKC", values.pop("reply_to", ""))


def _pop_tagger_columns(values: Row, tag: str) -> float | None:
    """Remove the language tagger's columns from a row, and return the tagger's confidence.

    Return None if the row's `tag` is empty, or a person has changed it from the prediction.
    """
    guess = language_tag(values.pop("guess", ""))
    confidence = values.pop("confidence", "").replace(",", ".")
    values.pop("doubtful", None)
    values.pop("context", None)
    if not tag or tag != guess:
        return None
    return float(confidence) if _PROBABILITY.fullmatch(confidence) else 0.0


def _continues_turn(above: TableTurn, row_turn: TableTurn, position: float | None) -> bool:
    """Return whether a word table's row is the next word of the turn above it."""
    if above.speaker != row_turn.speaker or row_turn.label not in ("", above.label):
        return False
    if not row_turn.label and row_turn.written_number not in ("", above.written_number):
        return False
    last_position = above.words[-1].position
    return position is None or last_position is None or position > last_position
