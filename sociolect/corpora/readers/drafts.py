"""Gather a table's rows by conversation, and set aside the cells of the user's own columns."""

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
from sociolect.corpora.languages import language_tag, names_a_language
from sociolect.corpora.notes import shows_a_transcriber
from sociolect.corpora.readers.layouts import Layout
from sociolect.corpora.readers.ordering import with_whole_utterances
from sociolect.corpora.readers.table_rows import Cells, ConversationDraft, TableTurn, TableWord
from sociolect.corpora.tables import Row
from sociolect.corpora.values import MISSING, NUMBERING, seconds
from sociolect.errors import SociolectError

log = logging.getLogger(__name__)

_SLOWEST = 30  # seconds a word; times that are slower must be milliseconds
_NO_TIME = ("na", "nat", "none", "null", "-", "?")
_NO = ("", "no", "n", "false", "0")
_CONFIDENCE = re.compile(r"0?\.\d{1,20}|[01](\.0{1,20})?")


class TableDraft:
    """One table's rows, by conversation.

    Args:
        path: The table.
        layout: What its rows are.
        rows: Its rows, with their lines.
        reading: It counts what is left out.

    Attributes:
        conversations: In the order met.
        columns: The user's own columns, in the table's order.
        row_count: How many rows it has.
        noted_row_count: How many of those hold a note that only a transcriber writes.
        explains_ids: Whether a `local_id` column says if an id is one person throughout.
    """

    def __init__(
        self, path: Path, layout: Layout, rows: Iterable[tuple[int, Row]], reading: Reading
    ) -> None:
        self.path = path
        self.layout = layout
        self.conversations: list[ConversationDraft] = []
        self.row_count = 0
        self.noted_row_count = 0
        self.explains_ids = False
        self._reading = reading
        self._file_name = stem(path)
        self._by_name: dict[str, dict[str, ConversationDraft]] = {}  # and then by part
        self._latest: ConversationDraft | None = None
        self._restarts: list[SociolectError] = []
        self._distinct_cells: dict[Cells, Cells] = {}  # so that equal ones are kept once
        self._empty_lines: dict[str, list[int]] = {"conversation": [], "speaker": []}
        self._good_times: Counter[str] = Counter()
        self._bad_times: dict[str, SociolectError] = {}

        header: dict[str, str] = {}
        for line, row in rows:
            if not header:
                header = row
            self._add(line, row)
        used = {name: None for cells in self._distinct_cells for name, _ in cells}
        self.columns = [name for name in {**header, **used} if name in used]
        self._check()
        if layout.row_kind == "word":
            for draft in self.conversations:
                draft.turns = with_whole_utterances(path, draft.turns)
        self._scale_milliseconds()
        self._name_conversations()

    @property
    def has_end_times(self) -> bool:
        """Whether any row says when it ends."""
        return self._good_times["end"] > 0

    def _add(self, line: int, row: Row) -> None:
        values = {name: cell for name, cell in row.items() if cell not in MISSING}
        speaker = values.pop("speaker", "")
        if not speaker and self._is_someone(row["speaker"], has_person="person" in values):
            speaker = row["speaker"]
        conversation = values.pop("conversation", "")
        if self.layout.row_kind == "utterance":
            text = values.pop("text", "")
        else:
            text = row.get("word", "")  # "nan" may be a word
            values.pop("word", None)
        has_content = bool(text or (values and self.layout.row_kind == "token"))
        if not has_content and (not speaker or self.layout.row_kind == "token"):
            self._reading.skipped["row without a word"] += 1
            return

        self.row_count += 1
        self.noted_row_count += shows_a_transcriber(text)
        for column, lines in self._empty_lines.items():
            if row.get(column) == "":
                lines.append(line)
        if not speaker:
            self._reading.choices[f"row without a speaker, given to {UNKNOWN}"] += 1
        turn = TableTurn(line, speaker=intern(speaker_id(speaker) or UNKNOWN))
        part = part_name(values.pop("split", ""))
        draft = self._draft(line, conversation or self._default_name(turn.speaker, part), part)
        if "local_id" in values:
            self.explains_ids = True
            draft.has_local_ids |= values.pop("local_id").lower() not in _NO
        turn.start = self._take_time(line, values, "start")
        turn.end = self._take_time(line, values, "end")

        if self.layout.row_kind == "token":
            turn.rank = str(self.row_count)
        else:
            _take_details(turn, values, has_replies="reply_to" in row)
        if self.layout.row_kind == "word":
            cells = self._add_word(draft, turn, text, values)
        else:
            turn.text = text
            turn.cells = cells = self._shared(values)
            draft.turns.append(turn)
        speaker_rows = draft.speaker_rows.setdefault(turn.speaker, {})
        if has_content:
            speaker_rows.setdefault(cells, line)

    def _is_someone(self, cell: str, has_person: bool) -> bool:
        """Whether a speaker such as NA is known to be someone, who has those initials."""
        is_described = speaker_id(cell) in self._reading.described_speakers
        return has_person or is_described or self.layout.is_our_word_table

    def _default_name(self, speaker: str, part: str) -> str:
        """Name the conversation of a row that has none. A token is no answer to another's token."""
        if self.layout.row_kind == "token":
            return "/".join(filter(None, [self._file_name, part, speaker]))
        if "conversation" in self.layout.columns:
            self._reading.choices["row without a conversation, put in one named as its file"] += 1
        return self._file_name

    def _shared(self, values: Row) -> Cells:
        cells = tuple(values.items())
        return self._distinct_cells.setdefault(cells, cells)

    def _draft(self, line: int, name: str, part: str) -> ConversationDraft:
        """Find a row's conversation. A row with no part goes on with the latest of its name."""
        parts = self._by_name.setdefault(name.casefold(), {})
        draft = next(reversed(parts.values()), None)
        if draft and part and draft.part not in ("", part):
            problem = f'"{name}" is in both {draft.part} and {part}.'
            clash = SociolectError.at(self.path, line, problem)
            if draft is self._latest or any(other.part == part for other in parts.values()):
                raise clash
            self._restarts.append(clash)
            draft = None
        if draft is None:
            draft = ConversationDraft(name)
            self.conversations.append(draft)
            parts[part] = draft
        draft.part = part or draft.part
        self._latest = draft
        return draft

    def _take_time(self, line: int, values: Row, column: str) -> float | None:
        """Take a time out of a row. A cell that is no time stays there, as any other would."""
        if column not in values:
            return None
        written = values[column]
        time = seconds(written)
        if time is not None:
            self._good_times[column] += 1
        elif written.lower() not in _NO_TIME:
            if column not in self._bad_times:
                problem = f'{column} is "{written[:40]}", not 69.5, 00:01:09.5 or 2024-03-31 18:05.'
                self._bad_times[column] = SociolectError.at(self.path, line, problem)
            return None
        del values[column]
        return time

    def _add_word(
        self, draft: ConversationDraft, row_turn: TableTurn, text: str, values: Row
    ) -> Cells:
        """Add a row's word to the utterance above it, or start another. Return its other cells."""
        tag = language_tag(values.pop("language", ""))
        confidence = None
        if self.layout.has_guesses:
            confidence = _take_confidence(values, tag)
            draft.is_checked |= values.pop("checked", "").lower() not in _NO
        if self.layout.is_our_word_table:
            values.pop("switch", None)
        position = self._take_position(row_turn.line, values)
        cells = self._shared(values)
        words = text.split() or [""]
        tags = self._tags(row_turn.line, tag, len(words))

        is_whole_utterance = tags[0] != tag and not row_turn.label
        continues = bool(draft.turns) and _continues(draft.turns[-1], row_turn, position)
        if is_whole_utterance or not continues:
            draft.turns.append(row_turn)
        turn = draft.turns[-1]
        turn.translation = turn.translation or row_turn.translation
        if row_turn.end is not None:
            turn.end = row_turn.end
        if position is None and turn.words:
            position = turn.words[-1].position  # an added row stays below its neighbour
        gloss = row_turn.gloss
        for word, word_tag in zip(words, tags, strict=True):
            turn.words.append(TableWord(intern(word), word_tag, confidence, cells, position, gloss))
            gloss = ""
        return cells

    def _take_position(self, line: int, values: Row) -> float | None:
        if not self.layout.has_positions or "position" not in values:
            return None
        written = values.pop("position")
        if not NUMBERING.fullmatch(written):
            raise SociolectError.at(self.path, line, f'position is "{written[:40]}", not a number.')
        return float(written.replace(",", "."))

    def _tags(self, line: int, tag: str, word_count: int) -> list[str]:
        """Give each word of a cell a tag: its row's, or its own if the row has as many."""
        if word_count == 1 or " " not in tag or names_a_language(tag.replace(" ", "")):
            return [tag] * word_count
        tags = tag.split()
        if len(tags) != word_count or tag.startswith("["):
            problem = f'it has {word_count} words, and the tags "{tag[:40]}".'
            raise SociolectError.at(self.path, line, f"{problem} Give one tag, or one a word.")
        return tags

    def _check(self) -> None:
        """Refuse what only the whole table shows to be wrong."""
        for column, lines in self._empty_lines.items():
            if len(lines) > self.row_count / 2:
                problem = f"most rows have no {column}, as with merged cells."
                raise SociolectError.at(self.path, lines[0], f"{problem} Fill it in on every row.")
        if len(self._restarts) == 1:
            raise self._restarts[0]
        for column, error in self._bad_times.items():
            if self._good_times[column]:
                raise error
            log.warning(f"{error} The column is kept as text, and doesn't order the rows.")

    def _scale_milliseconds(self) -> None:
        if not self.has_end_times:
            return
        turns = [turn for draft in self.conversations for turn in draft.turns]
        paces = []
        for turn in turns:
            if turn.start is None or turn.end is None:
                continue
            if turn.start % 1 or turn.end % 1:
                return
            paces.append((turn.end - turn.start) / (len(turn.words or turn.text.split()) or 1))
        if paces and median(paces) > _SLOWEST:
            self._reading.choices["table whose times are read as milliseconds"] += 1
            for turn in turns:
                turn.start = turn.start and turn.start / 1000
                turn.end = turn.end and turn.end / 1000

    def _name_conversations(self) -> None:
        """Settle each name and part. If ids start again in each part, the part joins the name."""
        self._reading.choices["table whose ids start again in each part"] += bool(self._restarts)
        default_part = part_of_file(self.path)
        for draft in self.conversations:
            if self._restarts:
                draft.name = f"{draft.part}/{draft.name}"
            draft.part = draft.part or default_part


def _take_details(turn: TableTurn, values: Row, has_replies: bool) -> None:
    """Move what a row says about its utterance into its turn."""
    turn.label = normalize("NFKC", values.pop("utterance", ""))
    turn.rank = turn.label or values.get("utterance_id", "")
    turn.translation = values.pop("translation", "")
    turn.gloss = values.pop("gloss", "")
    if has_replies:
        turn.id = normalize("NFKC", values.pop("id", ""))
        turn.reply_to = normalize("NFKC", values.pop("reply_to", ""))


def _take_confidence(values: Row, tag: str) -> float | None:
    """Take the tagger's columns out of a row. A tag that is still its guess has a confidence."""
    guess = language_tag(values.pop("guess", ""))
    written = values.pop("confidence", "").replace(",", ".")
    values.pop("doubtful", None)
    values.pop("context", None)
    if not tag or tag != guess:
        return None
    return float(written) if _CONFIDENCE.fullmatch(written) else 0.0


def _continues(above: TableTurn, row_turn: TableTurn, position: float | None) -> bool:
    """Whether a row's word comes next in the utterance above it."""
    if above.speaker != row_turn.speaker or row_turn.label not in ("", above.label):
        return False
    if not row_turn.label and row_turn.rank not in ("", above.rank):
        return False
    last_position = above.words[-1].position
    return position is None or last_position is None or position > last_position
