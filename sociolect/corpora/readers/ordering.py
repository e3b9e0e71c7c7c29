"""Put a table's rows in the order spoken: by their numbers, or else by their times."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby, pairwise
from math import inf
from pathlib import Path

from sociolect.corpora.files import Reading
from sociolect.corpora.readers.table_rows import TableTurn
from sociolect.corpora.values import NUMBERING
from sociolect.errors import SociolectError

_A_DATE = 10**8  # seconds; a later time is a date's, and not a recording's
_NUMBER = re.compile(rf"({NUMBERING.pattern})([a-z]?)")  # a row that is put in may be 12a
_DIGITS = re.compile(r"\d{1,30}")

SortKey = tuple[float, ...]


def with_whole_utterances(path: Path, turns: Sequence[TableTurn]) -> list[TableTurn]:
    """Join the scattered words of each utterance, by their positions."""
    pieces: dict[tuple[str, str | int], list[TableTurn]] = defaultdict(list)
    for turn in turns:
        pieces[turn.speaker, turn.rank or turn.line].append(turn)
    return [_joined(path, group) if len(group) > 1 else group[0] for group in pieces.values()]


def _joined(path: Path, pieces: Sequence[TableTurn]) -> TableTurn:
    positions: set[float | None] = set()
    for piece in pieces:
        new_positions = {word.position for word in piece.words}
        if positions and (None in positions | new_positions or positions & new_positions):
            raise SociolectError.at(
                path,
                piece.line,
                f'utterance "{piece.rank}" is in two places. Sort the rows as spoken, or give each '
                "word a position of its own. If each row is a coded token, give --format tokens.",
            )
        positions |= new_positions
    turn = pieces[0]
    words = [word for piece in pieces for word in piece.words]
    turn.words = sorted(words, key=lambda word: word.position or 0)
    turn.start = min((piece.start for piece in pieces if piece.start is not None), default=None)
    turn.end = max((piece.end for piece in pieces if piece.end is not None), default=None)
    turn.translation = next((piece.translation for piece in pieces if piece.translation), "")
    return turn


def in_spoken_order(
    path: Path, turns: Sequence[TableTurn], reading: Reading
) -> Sequence[TableTurn]:
    """Order a conversation's turns. One with no number or time stays after the row above it."""
    has_times = any(turn.start is not None for turn in turns)
    keys = _number_keys(path, turns, has_times)
    if keys:
        return _sorted_by(keys, turns, "its utterances' numbers", reading)
    if not has_times:
        return _parents_first(turns, reading)
    starts = [-inf]
    for turn in turns:
        starts.append(starts[-1] if turn.start is None else turn.start)
    _check_one_clock(path, turns, starts[1:])
    return _sorted_by([(start,) for start in starts[1:]], turns, "its start column", reading)


def utterance_numbers(turns: Sequence[TableTurn]) -> Sequence[int]:
    """Number some ordered turns: as their table does if it counts up from 1 or more, else anew."""
    labels = [turn.label.removesuffix(".0") for turn in turns]
    if all(label.isdecimal() and len(label) < 10 for label in labels):
        numbers = list(map(int, labels))
        if all(earlier < later for earlier, later in pairwise([0, *numbers])):
            return numbers
    return range(1, len(turns) + 1)


def _number_keys(path: Path, turns: Sequence[TableTurn], has_times: bool) -> list[SortKey]:
    """Give each turn a key by its number; or none, if the numbers don't tell the order."""
    ranks = {turn.rank for turn in turns} - {""}
    key_of: dict[str, SortKey] = {}
    for rank in ranks:
        match = _NUMBER.fullmatch(rank)
        if match:
            key_of[rank] = (float(match[1].replace(",", ".")), *map(ord, match[2]))
    if len(key_of) <= len(ranks) / 2:
        is_one_series = len({_DIGITS.sub("0", rank) for rank in ranks}) == 1  # as u9 and u10
        if has_times or not is_one_series:
            return []
        key_of = {rank: tuple(map(int, _DIGITS.findall(rank))) for rank in ranks}

    # One speaker's neighbouring rows may share a number. Any other repeat is a new count.
    numbered = [(key_of[turn.rank], turn.speaker) for turn in turns if turn.rank in key_of]
    if len(list(groupby(numbered))) > len(set(key_of.values())):
        return []
    needs_sorting = numbered != sorted(numbered)
    keys: list[SortKey] = [()]
    for turn in turns:
        if needs_sorting and turn.rank and turn.rank not in key_of:
            problem = f'"{turn.rank[:40]}" is no number, so this row can\'t be put in order.'
            raise SociolectError.at(path, turn.line, f"{problem} Number it as the others are.")
        keys.append(key_of.get(turn.rank, keys[-1]))
    return keys[1:]


def _sorted_by(
    keys: Sequence[SortKey], turns: Sequence[TableTurn], basis: str, reading: Reading
) -> list[TableTurn]:
    order = sorted(range(len(turns)), key=keys.__getitem__)
    reading.choices[f"conversation put in the order of {basis}"] += order != sorted(order)
    return [turns[index] for index in order]


def _check_one_clock(path: Path, turns: Sequence[TableTurn], starts: Sequence[float]) -> None:
    """Refuse rows that are in order but for a clock that starts again, as at midnight."""
    falls = [index for index in range(1, len(turns)) if starts[index] < starts[index - 1]]
    if len(falls) > max(1, len(turns) // 10) or starts[-1] > _A_DATE:
        return
    for fall in falls:
        earlier_speakers = {turn.speaker for turn in turns[:fall]}
        is_dialogue = len(earlier_speakers) > 1 and turns[fall].speaker in earlier_speakers
        if is_dialogue and starts[fall] < starts[fall - 1] / 2:
            raise SociolectError.at(
                path,
                turns[fall].line,
                "the time goes back here, so this row is out of place or the clock starts again. "
                "Sort the rows, or number them as spoken in a column named utterance_id.",
            )


def _parents_first(turns: Sequence[TableTurn], reading: Reading) -> Sequence[TableTurn]:
    """Keep the table's order, but put each turn after the one that it replies to."""
    if not any(turn.reply_to for turn in turns):
        return turns
    index_of = {turn.id: index for index, turn in enumerate(turns) if turn.id}
    order: dict[int, None] = {}
    for index in range(len(turns)):
        ancestors: dict[int, None] = {}
        parent: int | None = index
        while not (parent is None or parent in order or parent in ancestors):
            ancestors[parent] = None
            parent = index_of.get(turns[parent].reply_to or "")
        order |= dict.fromkeys(reversed(ancestors))
    reading.choices["conversation put in the order of its replies"] += [*order] != sorted(order)
    return [turns[index] for index in order]
