"""Make a conversation's utterances of its rows in a table: their words, order and replies."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf
from pathlib import Path
from sys import intern
from typing import Any, NamedTuple

from sociolect.corpora.attributes import speaker_id
from sociolect.corpora.conversation import Utterance, utterance_at, with_gaps
from sociolect.corpora.files import Reading
from sociolect.corpora.languages import language_tag, names_a_language
from sociolect.corpora.notes import is_untranscribed, without_marks, without_notes
from sociolect.corpora.tables import Row, whole_number
from sociolect.errors import SociolectError

_NO_POST = ("", "none", "null", "nan", "na", "n/a", "-", "-1")
_A_DATE = 10**8  # seconds; a later time is a date's, and not a recording's
ANNOTATION = "@"  # a reader may start a column's name with this, to say that it is one
OtherCells = tuple[tuple[str, str], ...]  # a row's other columns, with their values


class TableWord(NamedTuple):
    """A word of a table, with its tag, its confidence if that is a model's, and its row's cells."""

    text: str
    tag: str
    confidence: float | None
    cells: OtherCells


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
        words: In a table of words, its words.
        position: The position of its last word.
        translation, gloss: Its cells in those columns.
        cells: In a table of utterances, its other cells.
    """

    line: int
    speaker: str
    name: str
    id: str
    reply_to: str | None
    start: float | None
    end: float | None
    text: str = ""
    words: list[TableWord] = field(default_factory=list)
    position: int = -1
    translation: str = ""
    gloss: str = ""
    cells: OtherCells = ()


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
    words, tag = row["word"].split() or [""], language_tag(row.get("language", ""))
    tags = _tags(path, new.line, tag, len(words))
    if not same or (tags[0] != tag and not new.name):
        turns.append(new)
    turn = turns[-1]
    turn.position = turn.position if position is None else position
    if same and new.gloss:  # a gloss is a word's, and a translation is the utterance's
        turn.gloss = f"{turn.gloss} {new.gloss}".lstrip()
    turn.translation = turn.translation or new.translation
    turn.end = turn.end if new.end is None else new.end
    confidence = _confidence(row) if tag and tag == language_tag(row.get("guess", "")) else None
    for word, own in zip(words, tags, strict=True):
        if word.isalnum() or any(map(str.isalnum, word)):
            turn.words.append(TableWord(intern(word), own, confidence, new.cells))
        else:
            reading.skipped["word without a letter or a digit"] += 1


def _tags(path: Path, line: int, tag: str, words: int) -> list[str]:
    """A tag for each word of a cell: its row's, or each its own if the row has as many."""
    if words == 1 or " " not in tag or names_a_language(tag.replace(" ", "")):
        return [tag] * words
    if len(tags := tag.split()) != words or tag.startswith("["):
        problem = f'it has {words} words, and the tags "{tag[:40]}". Give one tag, or one a word.'
        raise SociolectError.at(path, line, problem)
    return tags


def _confidence(row: Row) -> float:
    """The confidence in a tag that is still the tagger's guess; zero if the cell is spoilt."""
    written = row.get("confidence", "").replace(",", ".")
    return float(written) if re.fullmatch(r"0?\.\d{1,20}|[01](\.0{1,20})?", written) else 0.0


def utterances(
    path: Path,
    turns: Sequence[RowsSoFar],
    spoken: bool,
    checked: bool,
    annotations: Mapping[str, bool],
    reading: Reading,
) -> tuple[Utterance, ...]:
    """A conversation's utterances, in order.

    Args:
        path: The table.
        turns: The conversation's turns, in the table's order.
        spoken: Whether the text is transcribed speech, from which notes go.
        checked: Whether someone has checked all its tags.
        annotations: The columns that are annotations, each with whether it is about single words.
        reading: It counts what is left out.
    """
    _check_together(path, turns)
    own = [int(turn.name) if re.fullmatch(r"\d{1,9}", turn.name) else 0 for turn in turns]
    rising = all(a < b for a, b in pairwise([0, *own]))
    turns = turns if rising else _in_time(path, turns, reading)
    of_words = any(turn.words for turn in turns)
    numbers = own if rising and of_words else range(1, len(turns) + 1)
    found: list[Utterance | str] = []
    for number, turn, to in zip(numbers, turns, _replies(turns, numbers, reading), strict=True):
        details: dict[str, Any] = {"start": turn.start, "end": turn.end, "reply_to": to}
        if of_words:
            kept = list(_spoken_words(turn.words, reading)) if spoken else turn.words
            words, tags, guesses, cells = zip(*kept, strict=True) if kept else ((),) * 4
            if not checked and any(guess is not None for guess in guesses):
                details["confidences"] = guesses
        else:
            text = without_notes(turn.text, reading) if spoken else turn.text
            noted = text != turn.text and not any(map(str.isalnum, text))
            words, tags, cells = (
                () if noted else tuple(map(intern, text.split())),
                (),
                (turn.cells,),
            )
        if words:
            details |= _annotations(cells, annotations) if annotations else {}
            details |= {"translation": turn.translation, "gloss": turn.gloss}
            found.append(
                utterance_at(path, turn.line, number, turn.speaker, words, tags, **details)
            )
        else:
            reading.skipped["utterance without a word"] += 1
            said = " ".join([turn.text, *(word.text for word in turn.words)])
            found += [turn.speaker] * is_untranscribed(said)
    return without_marks(with_gaps(found), reading) if spoken else with_gaps(found)


def _spoken_words(words: Sequence[TableWord], reading: Reading) -> Iterator[TableWord]:
    for word in words:
        if word.text.isalnum():
            yield word
        elif kept := without_notes(word.text, reading).split():
            yield word._replace(text="".join(kept))


def _annotations(cells: Sequence[OtherCells], columns: Mapping[str, bool]) -> dict[str, Any]:
    """An utterance's annotations, from the cells of each of its rows."""
    rows = list(map(dict, cells))
    whole, each = {}, {}
    for column, of_words in columns.items():
        if any(values := tuple([row.get(column, "") for row in rows])):
            name = column.removeprefix(ANNOTATION)
            if of_words:
                each[name] = values
            else:
                whole[name] = next(filter(None, values))
    return {"annotations": whole, "word_annotations": each}


def _check_together(path: Path, turns: Sequence[RowsSoFar]) -> None:
    seen = set()
    for turn in (turn for turn in turns if turn.name and turn.words):
        if (turn.speaker, turn.name) in seen:
            problem = f'utterance "{turn.name}" is in two places. Sort the rows as spoken.'
            raise SociolectError.at(path, turn.line, problem)
        seen.add((turn.speaker, turn.name))


def _in_time(path: Path, turns: Sequence[RowsSoFar], reading: Reading) -> Sequence[RowsSoFar]:
    """Turns by their starts. One with no start stays after the row above it."""
    if all(turn.start is None for turn in turns):
        return _parents_first(turns, reading)
    starts = [-inf]
    for turn in turns:
        starts.append(starts[-1] if turn.start is None else turn.start)
    _check_one_clock(path, turns, starts[1:])
    order = sorted(range(len(turns)), key=starts[1:].__getitem__)
    reading.choices["conversation put in the order of its start column"] += order != sorted(order)
    return [turns[place] for place in order]


def _check_one_clock(path: Path, turns: Sequence[RowsSoFar], starts: Sequence[float]) -> None:
    """Refuse rows that are in order but for a clock that starts again, as at midnight."""
    falls = [n for n in range(1, len(turns)) if starts[n] < starts[n - 1]]
    if len(falls) > max(1, len(turns) // 10) or starts[-1] > _A_DATE:
        return
    for fall in falls:
        earlier = {turn.speaker for turn in turns[:fall]}
        if (
            len(earlier) > 1
            and turns[fall].speaker in earlier
            and starts[fall] < starts[fall - 1] / 2
        ):
            raise SociolectError.at(
                path,
                turns[fall].line,
                "the time goes back here, so this row is out of place or the clock starts again. "
                "Sort the rows, or number them as spoken in a column named utterance.",
            )


def _parents_first(turns: Sequence[RowsSoFar], reading: Reading) -> Sequence[RowsSoFar]:
    """Turns in the table's order, but each after the one that it replies to."""
    if not any(turn.reply_to for turn in turns):
        return turns
    places = {turn.id: place for place, turn in enumerate(turns) if turn.id}
    order: dict[int, None] = {}
    for place in range(len(turns)):
        line: dict[int, None] = {}
        above: int | None = place
        while not (above is None or above in order or above in line):
            line[above] = None
            above = places.get(turns[above].reply_to or "")
        order |= dict.fromkeys(reversed(line))
    reading.choices["conversation put in the order of its replies"] += [*order] != sorted(order)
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
