"""Gather a table's rows into utterances and conversations, with what its other columns describe."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf
from pathlib import Path
from sys import intern
from unicodedata import normalize

from sociolect.corpora.attributes import clean_attributes, speaker_id
from sociolect.corpora.conversation import Conversation, Speaker, Utterance, utterance_at
from sociolect.corpora.files import Reading, part_name, part_of_file
from sociolect.corpora.languages import language_tag
from sociolect.corpora.tables import Row, whole_number
from sociolect.corpora.values import seconds
from sociolect.corpora.words import shows_a_transcriber, without_notes
from sociolect.errors import SociolectError, where

log = logging.getLogger(__name__)

_NO_POST = ("", "none", "null", "nan", "na", "n/a", "-", "-1")
# A column that changes within more than this share of speakers describes utterances, not people.
_CHANGING = 0.2
_NOTED = 1 / 1000  # a table with so many rows that show a transcriber is speech
_NO_TIME = ("", "na", "n/a", "nan", "nat", "none", "null", "-", "?")
_NO = ("", "no", "n", "false", "0")


@dataclass(slots=True)
class RowsSoFar:
    """An utterance's rows so far.

    Attributes:
        line: The line of its first row.
        speaker: Its speaker's id.
        name: Its cell in the `utterance` column.
        id: What a reply calls it.
        reply_to: Its cell in that column, if there is one.
        start, end: Its times.
        text: Its text, in a table of utterances.
        words: In a table of words, each with its tag and, if that is a model's, its confidence.
        position: The position of its last word.
        translation, gloss: Its cells in those columns.
    """

    line: int
    speaker: str
    name: str
    id: str
    reply_to: str | None
    start: float | None
    end: float | None
    text: str = ""
    words: list[tuple[str, str, float | None]] = field(default_factory=list)
    position: int = -1
    translation: str = ""
    gloss: str = ""


def add_word(
    path: Path, turns: list[RowsSoFar], new: RowsSoFar, row: Row, reading: Reading
) -> None:
    """Another speaker starts an utterance, and so does another value in the `utterance` column."""
    position = whole_number(path, new.line, row, "position") if row.get("position") else None
    same = bool(turns) and turns[-1].speaker == new.speaker and new.name in ("", turns[-1].name)
    if same and position is not None and position <= turns[-1].position:
        if new.name:
            raise SociolectError.at(path, new.line, "out of order. Sort the rows as spoken.")
        same = False
    if not same:
        turns.append(new)
    turn, tag = turns[-1], language_tag(row.pop("language", ""))
    turn.position = turn.position if position is None else position
    if same and new.gloss:  # a gloss is a word's, and a translation is the utterance's
        turn.gloss = f"{turn.gloss} {new.gloss}".lstrip()
    turn.translation = turn.translation or new.translation
    turn.end = turn.end if new.end is None else new.end
    confidence = _confidence(row) if tag and tag == language_tag(row.get("guess", "")) else None
    for word in row.pop("word").split() or [""]:
        if word.isalnum() or any(map(str.isalnum, word)):
            turn.words.append((intern(word), tag, confidence))
        else:
            reading.skipped["word without a letter or a digit"] += 1
    for column in ("position", "switch", "confidence", "guess", "doubtful", "context"):
        row.pop(column, None)  # `corpus --words` and `tag` write them


def _confidence(row: Row) -> float:
    """The confidence in a tag that is still the tagger's guess; zero if the cell is spoilt."""
    written = row.get("confidence", "").replace(",", ".")
    return float(written) if re.fullmatch(r"0?\.\d{1,20}|[01](\.0{1,20})?", written) else 0.0


def utterances(
    path: Path, turns: Sequence[RowsSoFar], spoken: bool, checked: bool, reading: Reading
) -> Iterator[Utterance]:
    """A conversation's utterances, in order.

    Args:
        path: The table.
        turns: The conversation's turns, in the table's order.
        spoken: Whether the text is transcribed speech, from which notes go.
        checked: Whether someone has checked all its tags.
        reading: It counts what is left out.
    """
    _check_together(path, turns)
    own = [int(turn.name) if re.fullmatch(r"\d{1,9}", turn.name) else 0 for turn in turns]
    rising = all(a < b for a, b in pairwise([0, *own]))
    turns = turns if rising else _in_time(turns, reading)
    of_words = any(turn.words for turn in turns)
    numbers = own if rising and of_words else range(1, len(turns) + 1)
    for number, turn, answered in zip(
        numbers, turns, _replies(turns, numbers, reading), strict=True
    ):
        if of_words:
            kept = [
                w for w in turn.words if not spoken or without_notes(w[0], reading.skipped).strip()
            ]
            words, tags, guesses = zip(*kept, strict=True) if kept else ((), (), ())
        else:
            text = without_notes(turn.text, reading.skipped) if spoken else turn.text
            noted = text != turn.text and not any(map(str.isalnum, text))
            words, tags, guesses = () if noted else tuple(map(intern, text.split())), (), ()
        if not words:
            reading.skipped["utterance without a word"] += 1
            continue
        guessed = not checked and any(guess is not None for guess in guesses)
        yield utterance_at(
            *(path, turn.line, number, turn.speaker, words, tags),
            start=turn.start,
            end=turn.end,
            reply_to=answered,
            confidences=guesses if guessed else (),
            translation=turn.translation,
            gloss=turn.gloss,
        )


def _check_together(path: Path, turns: Sequence[RowsSoFar]) -> None:
    seen = set()
    for turn in (turn for turn in turns if turn.name and turn.words):
        if (turn.speaker, turn.name) in seen:
            problem = f'utterance "{turn.name}" is in two places. Sort the rows as spoken.'
            raise SociolectError.at(path, turn.line, problem)
        seen.add((turn.speaker, turn.name))


def _in_time(turns: Sequence[RowsSoFar], reading: Reading) -> Sequence[RowsSoFar]:
    """Turns by their starts. One with no start stays after the row above it."""
    if all(turn.start is None for turn in turns):
        return turns
    starts = [-inf]
    for turn in turns:
        starts.append(starts[-1] if turn.start is None else turn.start)
    order = sorted(range(len(turns)), key=starts[1:].__getitem__)
    reading.choices["conversation put in the order of its start column"] += order != sorted(order)
    return [turns[place] for place in order]


def _replies(
    turns: Sequence[RowsSoFar], numbers: Sequence[int], reading: Reading
) -> Iterator[int | None]:
    """The number of what each turn answers: the row with that id, or that speaker's latest."""
    if all(turn.reply_to is None for turn in turns):
        yield from [None] * len(turns)
        return
    reading.choices["conversation whose listeners are those of its reply_to column"] += 1
    by_id = {turn.id or turn.name: number for turn, number in zip(turns, numbers, strict=True)}
    latest: dict[str, int] = {}
    for turn, number in zip(turns, numbers, strict=True):
        named = turn.reply_to or ""
        found = named and (by_id.get(named) or by_id.get(named.removesuffix(".0")))
        found = found or latest.get(speaker_id(named), 0)
        lost = not found and named.lower() not in (*_NO_POST, "0")
        reading.skipped["reply_to that names nothing in its conversation"] += lost
        latest[turn.speaker] = number
        yield 0 if found == number else found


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
