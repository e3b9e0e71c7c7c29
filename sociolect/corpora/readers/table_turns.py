"""RowsSoFar the rows of one conversation into its utterances: their order, times and replies."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf
from pathlib import Path
from sys import intern

from sociolect.corpora.attributes import speaker_id
from sociolect.corpora.conversation import Utterance, utterance_at
from sociolect.corpora.files import Reading
from sociolect.corpora.languages import language_tag
from sociolect.corpora.notes import without_notes
from sociolect.corpora.tables import Row, whole_number
from sociolect.errors import SociolectError

_NO_POST = ("", "none", "null", "nan", "na", "n/a", "-", "-1")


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
