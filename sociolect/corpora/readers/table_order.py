"""Put a table's rows in the order spoken: by their numbers, or else by their times."""

import re
from collections import defaultdict
from collections.abc import Sequence, Set
from itertools import groupby, pairwise
from math import inf
from pathlib import Path

from sociolect.corpora.files import Reading
from sociolect.corpora.readers.table_rows import TableTurn
from sociolect.corpora.values import ROW_NUMBER
from sociolect.errors import SociolectError

_MAX_RECORDING_SECONDS = 10**8  # a later time is a date, in seconds since 1970
_MAX_UTTERANCE_NUMBER_DIGITS = 9
_MIN_ROWS_PER_CLOCK_RESTART = 10  # if times go back more often, the rows are simply unsorted
# "12", or "12.5" or "12a" for a row that was inserted later.
_NUMBER_WITH_LETTER = re.compile(rf"(?P<number>{ROW_NUMBER.pattern})(?P<letter>[a-z]?)")
# The "3" and the "10" of "d3_u10".
_DIGITS = re.compile(r"\d{1,30}")

SortKey = tuple[float, ...]


def join_scattered_words(path: Path, turns: Sequence[TableTurn]) -> list[TableTurn]:
    """Merge the runs of word rows that share a speaker and utterance number into one turn each."""
    pieces_by_utterance: dict[tuple[str, str | int], list[TableTurn]] = defaultdict(list)
    for turn in turns:
        pieces_by_utterance[turn.speaker, turn.written_number or turn.line].append(turn)
    return [
        _merge_pieces(path, pieces) if len(pieces) > 1 else pieces[0]
        for pieces in pieces_by_utterance.values()
    ]


def _merge_pieces(path: Path, pieces: Sequence[TableTurn]) -> TableTurn:
    """Merge separate runs of one utterance's word rows into a turn, sorted by word position.

    Raise if positions are missing or repeated, so that they give no order.
    """
    earlier_positions: set[float | None] = set()
    for piece in pieces:
        positions = {word.position for word in piece.words}
        lacks_position = None in earlier_positions or None in positions
        if earlier_positions and (lacks_position or earlier_positions & positions):
            raise SociolectError.at(
                path,
                piece.line,
                f'utterance "{piece.written_number}" is in two places. Sort the rows as spoken, or '
                "give each word a position of its own. If each row is a coded token, give "
                "--format tokens.",
            )
        earlier_positions |= positions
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
    """Sort a conversation's turns by number, or else by start time, or else by reply links.

    A turn with no number or time stays after the row above it.
    """
    has_times = any(turn.start is not None for turn in turns)
    number_keys = _number_sort_keys(path, turns, has_times)
    if number_keys:
        return _sort_turns(turns, number_keys, "its utterances' numbers", reading)
    if not has_times:
        return _with_replies_after_posts(turns, reading)
    starts = []
    start = -inf
    for turn in turns:
        if turn.start is not None:
            start = turn.start
        starts.append(start)
    _check_clock_does_not_restart(path, turns, starts)
    return _sort_turns(turns, [(start,) for start in starts], "its start column", reading)


def utterance_numbers(turns: Sequence[TableTurn]) -> Sequence[int]:
    """Return the turns' own numbers if they are positive and strictly increasing, else 1 to n."""
    labels = [turn.label.removesuffix(".0") for turn in turns]
    if all(label.isdecimal() and len(label) <= _MAX_UTTERANCE_NUMBER_DIGITS for label in labels):
        numbers = [int(label) for label in labels]
        if all(earlier < later for earlier, later in pairwise([0, *numbers])):
            return numbers
    return range(1, len(turns) + 1)


def _number_sort_keys(path: Path, turns: Sequence[TableTurn], has_times: bool) -> list[SortKey]:
    """Return a sort key for each turn from its turn number, or [] if those give no order."""
    written_numbers = {turn.written_number for turn in turns if turn.written_number}
    key_by_number = _parse_numbers(written_numbers, has_times)
    if not key_by_number:
        return []

    keys_and_speakers = [
        (key_by_number[turn.written_number], turn.speaker)
        for turn in turns
        if turn.written_number in key_by_number
    ]
    # One speaker's neighbouring rows may share a number. Any other repeat means a new count.
    run_count = len(list(groupby(keys_and_speakers)))
    if run_count > len(set(key_by_number.values())):
        return []

    needs_sorting = keys_and_speakers != sorted(keys_and_speakers)
    keys = []
    key: SortKey = ()
    for turn in turns:
        if turn.written_number in key_by_number:
            key = key_by_number[turn.written_number]
        elif turn.written_number and needs_sorting:
            raise SociolectError.at(
                path,
                turn.line,
                f'"{turn.written_number[:40]}" is no number, so this row can\'t be put in order. '
                "Number it as the others are.",
            )
        keys.append(key)
    return keys


def _parse_numbers(written_numbers: Set[str], has_times: bool) -> dict[str, SortKey]:
    """Return a sort key for each utterance number such as "12a", or {} if most are no numbers.

    Ids that differ only in their digits, as "u9" and "u10", count too, unless there are times.
    """
    keys: dict[str, SortKey] = {}
    for text in written_numbers:
        match = _NUMBER_WITH_LETTER.fullmatch(text)
        if match:
            number = float(match["number"].replace(",", "."))
            keys[text] = (number, ord(match["letter"])) if match["letter"] else (number,)
    if len(keys) > len(written_numbers) / 2:
        return keys
    templates = {_DIGITS.sub("0", text) for text in written_numbers}
    if has_times or len(templates) != 1:
        return {}
    return {text: tuple(map(int, _DIGITS.findall(text))) for text in written_numbers}


def _sort_turns(
    turns: Sequence[TableTurn], keys: Sequence[SortKey], basis: str, reading: Reading
) -> list[TableTurn]:
    """Return the turns sorted by `keys`, and count it in `reading.choices` if any moved.

    `basis` names what they were sorted by, such as "its start column", for the report to the user.
    """
    order = sorted(range(len(turns)), key=lambda index: keys[index])
    return _reorder(turns, order, basis, reading)


def _reorder(
    turns: Sequence[TableTurn], order: list[int], basis: str, reading: Reading
) -> list[TableTurn]:
    """Return the turns in `order`. If any moved, tally that in `reading.choices`.

    `basis` names what they were sorted by, for the tally's message.
    """
    if order != sorted(order):
        reading.choices[f"conversation put in the order of {basis}"] += 1
    return [turns[index] for index in order]


def _check_clock_does_not_restart(
    path: Path, turns: Sequence[TableTurn], starts: Sequence[float]
) -> None:
    """Raise if a table's rows are in spoken order but their times restart, as at midnight.

    Sorting by time would interleave the rows before and after the restart. Times that go back
    because the rows are grouped by speaker are allowed.
    """
    drop_indices = [index for index in range(1, len(turns)) if starts[index] < starts[index - 1]]
    is_unsorted = len(drop_indices) > max(1, len(turns) // _MIN_ROWS_PER_CLOCK_RESTART)
    has_dates = starts[-1] > _MAX_RECORDING_SECONDS
    if is_unsorted or has_dates:
        return
    for index in drop_indices:
        earlier_speakers = {turn.speaker for turn in turns[:index]}
        is_mid_dialogue = len(earlier_speakers) > 1 and turns[index].speaker in earlier_speakers
        if is_mid_dialogue and starts[index] < starts[index - 1] / 2:
            raise SociolectError.at(
                path,
                turns[index].line,
                "the time goes back here, so this row is out of place or the clock starts again. "
                "Sort the rows, or number them as spoken in a column named utterance_id.",
            )


def _with_replies_after_posts(turns: Sequence[TableTurn], reading: Reading) -> Sequence[TableTurn]:
    """Keep the table's order, but put each turn after the one that it replies to."""
    if not any(turn.reply_to for turn in turns):
        return turns
    index_by_id = {turn.id: index for index, turn in enumerate(turns) if turn.id}
    order: dict[int, None] = {}  # this and `chain` are ordered sets
    for index in range(len(turns)):
        chain: dict[int, None] = {}  # the turn, the one that it answers, and so on
        ancestor: int | None = index
        while ancestor is not None and ancestor not in order and ancestor not in chain:
            chain[ancestor] = None
            ancestor = index_by_id.get(turns[ancestor].reply_to or "")
        order |= dict.fromkeys(reversed(chain))
    return _reorder(turns, list(order), "its replies", reading)
