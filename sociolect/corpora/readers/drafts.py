"""Gather a table's rows into conversations, and tell what its other columns describe."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from sys import intern
from unicodedata import normalize

from sociolect.corpora.attributes import clean_attributes, speaker_id
from sociolect.corpora.conversation import (
    AFTER_PAUSE,
    AFTER_RETRACE,
    GAP,
    POS,
    Conversation,
    Speaker,
)
from sociolect.corpora.files import Reading, part_name, part_of_file
from sociolect.corpora.notes import shows_a_transcriber
from sociolect.corpora.readers.turns import ANNOTATION, OtherCells, RowsSoFar, add_word, utterances
from sociolect.corpora.tables import Row
from sociolect.corpora.values import seconds
from sociolect.errors import SociolectError, where

log = logging.getLogger(__name__)

_ANNOTATIONS = (GAP, POS, "lemma", AFTER_PAUSE, AFTER_RETRACE)  # whatever their values
_OF_WORDS = ("word", "language", "position", "switch", "confidence", "guess", "doubtful", "context")
_SLOWEST = 30  # seconds a word; times that are slower must be milliseconds
# A column that changes within more than this share of speakers describes utterances, not people.
_CHANGING = 0.2
_NOTED = 1 / 1000  # a table with so many rows that show a transcriber is speech
_NO_TIME = ("", "na", "n/a", "nan", "nat", "none", "null", "-", "?")
_NO = ("", "no", "n", "false", "0")


@dataclass(slots=True, eq=False)
class _Draft:
    """A conversation's rows so far. A speaker's attributes are the first values given."""

    name: str
    part: str = ""
    checked: bool = False
    local: bool = False
    turns: list[RowsSoFar] = field(default_factory=list)
    attributes: dict[str, dict[str, str]] = field(default_factory=dict)


class Drafts:
    """The conversations of one table, while its rows are read.

    Args:
        path: The table.
        reading: It counts what is left out.
        of_words: Whether a row is a word, and not an utterance.
    """

    def __init__(self, path: Path, reading: Reading, of_words: bool) -> None:
        self._path, self._reading, self._of_words = path, reading, of_words
        self._drafts: list[_Draft] = []
        self._by_name: dict[str, dict[str, _Draft]] = {}  # then by part, in the order met
        self._last: _Draft | None = None
        self._latest: dict[str, tuple[_Draft, Row]] = {}  # most rows repeat their attributes
        self._restarts: list[SociolectError] = []
        self._changes: dict[str, dict[tuple[_Draft, str], int]] = defaultdict(dict)  # to a line
        self._late: dict[str, set[tuple[_Draft, str]]] = defaultdict(set)  # empty in a first row
        self._cells: dict[OtherCells, OtherCells] = {}  # so that equal ones are kept once
        self._counts: Counter[str] = Counter()  # of rows, noted rows, and times by column
        self._bad_times: dict[str, SociolectError] = {}

    def add(self, line: int, row: Row) -> None:
        """Take a row that has a conversation and a speaker."""
        draft = self._draft(line, row.pop("conversation"), part_name(row.pop("split", "")))
        code, threaded = intern(speaker_id(row.pop("speaker"))), "reply_to" in row
        turn = RowsSoFar(
            line,
            code,
            normalize("NFKC", row.pop("utterance", "")),
            normalize("NFKC", row.pop("id", "")) if threaded else "",
            normalize("NFKC", row.pop("reply_to")) if threaded else None,
            self._time(line, row, "start") if "start" in row else None,
            self._time(line, row, "end") if "end" in row else None,
            translation=row.pop("translation", ""),
            gloss=row.pop("gloss", ""),
        )
        self._counts["rows"] += 1
        draft.local |= row.pop("local_id", "").lower() not in _NO
        if shows_a_transcriber(row["word" if self._of_words else "text"]):
            self._counts["noted"] += 1
        if self._of_words:
            draft.checked |= "guess" in row and row.pop("checked", "").lower() not in _NO
            ours = {name: row.pop(name) for name in _OF_WORDS if name in row}
        else:
            turn.text = row.pop("text")
        turn.cells = self._cells.setdefault(cells := tuple(row.items()), cells)
        if self._of_words:
            add_word(self._path, draft.turns, turn, ours, self._reading)
        else:
            draft.turns.append(turn)
        if self._latest.get(code) == (draft, row):
            return
        self._latest[code] = draft, row
        first, known = code not in draft.attributes, draft.attributes.setdefault(code, {})
        for column, value in clean_attributes(row).items():
            if not (first or column in known):
                self._late[column].add((draft, code))
            if known.setdefault(column, value).casefold() != value.casefold():
                self._changes[column].setdefault((draft, code), line)

    def conversations(self) -> Iterator[Conversation]:
        """The finished conversations. If ids start again in each part, the part joins the name."""
        if len(self._restarts) == 1:
            raise self._restarts[0]
        self._reading.choices["table whose ids start again in each part"] += bool(self._restarts)
        self._check_times()
        self._scale_milliseconds()
        annotations = self._take_annotations()
        self._drop_disagreeing()
        spoken, constant = self._is_speech(), self._constant_columns()
        default_part = part_of_file(self._path)
        for draft in self._drafts:
            how = spoken, draft.checked, annotations
            said = utterances(self._path, draft.turns, *how, self._reading)
            draft.turns.clear()
            facts, shared = draft.attributes.values(), None if draft.local else True
            yield Conversation(
                f"{draft.part}/{draft.name}" if self._restarts else draft.name,
                said,
                {code: Speaker(code, own, shared) for code, own in draft.attributes.items()},
                draft.part or default_part,
                attributes={n: v for own in facts for n, v in own.items() if n in constant},
            )

    def _draft(self, line: int, name: str, part: str) -> _Draft:
        """The conversation of a row. One with no part goes on with the latest of its name."""
        parts = self._by_name.setdefault(name.casefold(), {})
        draft = next(reversed(parts.values()), None)
        if draft and part and draft.part not in ("", part):
            clash = SociolectError.at(
                self._path, line, f'"{name}" is in both {draft.part} and {part}.'
            )
            if draft is self._last or any(other.part == part for other in parts.values()):
                raise clash
            self._restarts.append(clash)
            draft = None
        if draft is None:
            self._drafts.append(draft := _Draft(name))
            parts[part] = draft
        draft.part, self._last = part or draft.part, draft
        return draft

    def _time(self, line: int, row: Row, column: str) -> float | None:
        if (written := row.pop(column)).lower() in _NO_TIME:
            return None
        if (time := seconds(written)) is not None:
            self._counts[column] += 1
        elif column not in self._bad_times:
            problem = f'{column} is "{written[:40]}", not 69.5, 00:01:09.5 or 2024-03-31 18:05.'
            self._bad_times[column] = SociolectError.at(self._path, line, problem)
        return time

    def _check_times(self) -> None:
        """Refuse a bad time among good ones. A column with no good one holds something else."""
        for column, error in self._bad_times.items():
            if self._counts[column]:
                raise error
            log.warning(f"{error} The column is left out, and the rows keep their order.")
            self._reading.skipped[f'column "{column}", which holds no times'] += 1

    def _is_speech(self) -> bool:
        """Whether the brackets in the text are a transcriber's, and not the speakers' own."""
        if self._reading.format in ("spoken", "written"):
            return self._reading.format == "spoken"
        return bool(self._counts["end"]) or self._counts["noted"] >= _NOTED * self._counts["rows"]

    def _scale_milliseconds(self) -> None:
        turns = (
            [turn for draft in self._drafts for turn in draft.turns] if self._counts["end"] else []
        )
        timed = [(t, t.start, t.end) for t in turns if t.start is not None and t.end is not None]
        if not timed or any(start % 1 or end % 1 for _, start, end in timed):
            return
        paces = ((end - start) / (len(t.words or t.text.split()) or 1) for t, start, end in timed)
        if median(paces) > _SLOWEST:
            self._reading.choices["table whose times are read as milliseconds"] += 1
            for turn in turns:
                turn.start, turn.end = (time and time / 1000 for time in (turn.start, turn.end))

    def _take_annotations(self) -> dict[str, bool]:
        """Take the columns about the talk from the attributes. Says which are about one word."""
        columns = dict.fromkeys(name for cells in self._cells for name, _ in cells)
        rows = Counter[tuple[_Draft, str]]()
        for draft in self._drafts if self._changes or self._late else ():
            for turn in draft.turns:
                rows[draft, turn.speaker] += len(turn.words) or 1
        could_vary = sum(count > 1 for count in rows.values())
        facts = [own for draft in self._drafts for own in draft.attributes.values()]

        def varies(name: str) -> bool:
            late = len(self._late.get(name, ())) > _CHANGING * sum(name in own for own in facts)
            return late or len(self._changes.get(name, ())) > _CHANGING * could_vary

        # Among words, `person` may be the grammar's.
        personal = ("age", "gender", "sex", *(() if self._of_words else ("person",)))
        found = [
            name
            for name in columns
            if name in _ANNOTATIONS
            or name.startswith(ANNOTATION)
            or (name not in personal and varies(name))
        ]
        for name in found:
            self._changes.pop(name, None)
            for own in facts:
                own.pop(name, None)
        return {name: self._of_words and self._is_of_words(name) for name in found}

    def _is_of_words(self, column: str) -> bool:
        if column in _ANNOTATIONS:
            return column != GAP
        values = {cells: dict(cells).get(column) for cells in self._cells}
        turns = (turn for draft in self._drafts for turn in draft.turns)
        return any(len({values[word.cells] for word in turn.words}) > 1 for turn in turns)

    def _drop_disagreeing(self) -> None:
        """Remove a speaker's attribute if her rows give it different values."""
        for column, lines in self._changes.items():
            (_, code), line = next(iter(lines.items()))
            problem = f'"{code}" has a second {column}, so it counts as unknown.'
            log.warning(f"{where(self._path, line)}: {problem}")
            self._reading.skipped[f"{column} of a speaker whose rows disagree on it"] += len(lines)
            for draft, code in lines:
                del draft.attributes[code][column]

    def _constant_columns(self) -> set[str]:
        """The columns that have one value in each conversation, besides those about a person."""
        found: set[str] = set()
        varying = {"gender", "age", *self._changes}
        for draft in self._drafts:
            values: dict[str, str] = {}
            for name, value in (pair for own in draft.attributes.values() for pair in own.items()):
                if values.setdefault(name, value).casefold() != value.casefold():
                    varying.add(name)
            found |= values.keys()
        return found - varying
