"""Gather a table's rows into conversations, and find what its other columns describe."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from sys import intern
from unicodedata import normalize

from sociolect.corpora.attributes import clean_attributes, speaker_id
from sociolect.corpora.conversation import Conversation, Speaker
from sociolect.corpora.files import Reading, part_name, part_of_file
from sociolect.corpora.notes import shows_a_transcriber
from sociolect.corpora.readers.table_turns import RowsSoFar, add_word, utterances
from sociolect.corpora.tables import Row
from sociolect.corpora.times import seconds
from sociolect.errors import SociolectError, where

log = logging.getLogger(__name__)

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
            add_word(self._path, draft.turns, turn, row, self._reading)
        else:
            turn.text = row.pop("text")
            draft.turns.append(turn)
        if self._latest.get(code) == (draft, row):
            return
        self._latest[code] = draft, row
        known = draft.attributes.setdefault(code, {})
        for column, value in clean_attributes(row).items():
            if known.setdefault(column, value).casefold() != value.casefold():
                self._changes[column].setdefault((draft, code), line)

    def conversations(self) -> Iterator[Conversation]:
        """The finished conversations. If ids start again in each part, the part joins the name."""
        if len(self._restarts) == 1:
            raise self._restarts[0]
        self._reading.choices["table whose ids start again in each part"] += bool(self._restarts)
        self._check_times()
        self._drop_changing()
        spoken, constant = self._is_speech(), self._constant_columns()
        default_part = part_of_file(self._path)
        for draft in self._drafts:
            said = tuple(utterances(self._path, draft.turns, spoken, draft.checked, self._reading))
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

    def _drop_changing(self) -> None:
        """Remove the columns that describe utterances, and a speaker's values that disagree."""
        everyone = [own for draft in self._drafts for own in draft.attributes.values()]
        skipped = self._reading.skipped
        for column, lines in self._changes.items():
            if len(lines) > _CHANGING * len(everyone):
                skipped[f'column "{column}", which changes between one speaker\'s rows'] += 1
                for attributes in everyone:
                    attributes.pop(column, None)
                continue
            (_, code), line = next(iter(lines.items()))
            problem = f'"{code}" has a second {column}, so it counts as unknown.'
            log.warning(f"{where(self._path, line)}: {problem}")
            skipped[f"{column} of a speaker whose rows disagree on it"] += len(lines)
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
