"""Read a table of talk, with one utterance a row, or one word."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from sociolect.corpora.conversation import Conversation
from sociolect.corpora.files import Reading, stem
from sociolect.corpora.readers.drafts import Drafts
from sociolect.corpora.readers.layouts import layout
from sociolect.corpora.tables import Row, read_table, unguarded
from sociolect.errors import SociolectError

Rows = Iterable[tuple[int, Row]]


def read_utterances(path: Path, reading: Reading) -> Iterator[Conversation]:
    """Read a table's conversations, whose rows may be interleaved.

    Its columns besides those of its layout are attributes.
    """
    found = layout(path, reading)
    rows: Rows = read_table(path, found.required, replace(reading, columns=dict(found.names)))
    if "conversation" not in found.columns:
        reading.choices["table with no conversation column, read as one conversation"] += 1
        name = stem(path)
        rows = ((line, {**row, "conversation": name}) for line, row in rows)
    if found.of_words and {"position", "switch"} <= found.columns:  # sociolect wrote it
        rows = _unguarded(rows)
    if found.of_words and {"utterance", "position", "guess"} <= found.columns:
        rows = _as_numbered(rows)
    drafts = Drafts(path, reading, found.of_words)
    for line, row in attributed(path, rows, reading):
        drafts.add(line, row)
    return drafts.conversations()


def attributed(path: Path, rows: Rows, reading: Reading) -> Iterator[tuple[int, Row]]:
    """The rows that say who speaks and where. The others are counted, unless they are most."""
    lines, kept = [], 0
    for line, row in rows:
        if row["conversation"] and row["speaker"]:
            kept += 1
            yield line, row
        else:
            blank = "speaker" if row["conversation"] else "conversation"
            reading.skipped[f"row without a {blank}"] += 1
            lines.append((line, blank))
    if len(lines) > kept:
        line, name = lines[0]
        problem = f"most rows have no {name}, as with merged cells. Fill it in on every row."
        raise SociolectError.at(path, line, problem)


def _unguarded(rows: Rows) -> Rows:
    for line, row in rows:
        if any(text[:1] == "'" for text in (*row, *row.values())):
            row = {unguarded(name): unguarded(cell) for name, cell in row.items()}
        yield line, row


def _as_numbered(rows: Rows) -> Rows:
    """The tagger's rows as spoken, however a spreadsheet has sorted them.

    A row with no numbers, which someone has added, stays below its neighbour.
    """
    placed, place = [], (0.0, 0.0)
    for line, row in rows:
        numbers = [row.get(name, "").replace(",", ".") for name in ("utterance", "position")]
        if all(number.replace(".", "", 1).isdecimal() for number in numbers):
            place = float(numbers[0]), float(numbers[1])
        placed.append((place, line, row))
    return ((line, row) for _, line, row in sorted(placed, key=lambda row: row[:2]))
