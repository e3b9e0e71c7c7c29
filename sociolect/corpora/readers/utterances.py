"""Read a table of talk, with one utterance a row, or one word."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from sociolect.corpora.conversation import Conversation
from sociolect.corpora.files import Reading, stem
from sociolect.corpora.readers.drafts import Drafts
from sociolect.corpora.tables import MissingColumnError, Row, column_name, read_table, unguarded
from sociolect.corpora.values import read_numbers
from sociolect.errors import SociolectError

# The columns that make a table a corpus, in the order in which they are looked for.
_WORDS, _TEXT = ("speaker", "word", "language"), ("speaker", "text")
_SCRIPT, _UNTAGGED = ("speaker", "utterance"), ("speaker", "word")
_OTHER_NAMES = {
    "conversation": ("conversation_id", "dialogue_id", "dialog_id", "conv_id"),
    "language": ("lang", "langid", "lid"),
    "id": ("utterance_id",),
    "reply_to": ("reply-to", "replyto", "in_reply_to"),
    "start": ("start_time", "starttime", "begin", "begin_time"),
    "end": ("end_time", "endtime"),
}
Rows = Iterable[tuple[int, Row]]


@dataclass(frozen=True)
class Layout:
    """How a table is read.

    Attributes:
        required: The columns that every row has.
        names: The table's own names for columns, by ours.
        columns: All its columns, by our names.
    """

    required: tuple[str, ...]
    names: Mapping[str, str]
    columns: frozenset[str]

    @property
    def of_words(self) -> bool:
        """Whether a row is a word, and not an utterance."""
        return "word" in self.required


def layout(path: Path, reading: Reading) -> Layout:
    """A table's layout.

    Raises:
        MissingColumnError: If it holds no talk.
    """
    given = {column_name(ours): str(own) for ours, own in (reading.columns or {}).items()}
    also = ("conversation",) if "conversation" in given else ()
    problems = []
    for required in (_WORDS, _TEXT, _SCRIPT, _UNTAGGED):
        try:
            rows = read_table(path, also + required, reading.afresh())
            first = next((row for _, row in islice(rows, 1)), dict.fromkeys(also + required, ""))
        except MissingColumnError as error:
            problems.append(str(error))  # the error itself would keep the file open
            continue
        if required == _SCRIPT and (first["utterance"].isdecimal() or "word" in first):
            continue  # it numbers the utterances
        names = _other_names(first) | ({"text": "utterance"} if required == _SCRIPT else {})
        if "reply_to" not in first.keys() | names.keys():
            names.pop("id", None)
        if "word" not in required:
            names.pop("language", None)
        columns = (first.keys() - names.values()) | names.keys()
        ours = _TEXT if required == _SCRIPT else required
        return Layout(
            (("conversation",) if "conversation" in columns else ()) + ours,
            names | given,
            frozenset(columns),
        )
    of_words = "word" in given or "language" in given
    raise MissingColumnError(
        f"{problems[0 if of_words else 1]}\nIf it has another name, give that in data.columns, or "
        "as --columns text=Said. A table of words has word and language for text. With no "
        "header, number the columns, as --columns word=1 language=2."
    )


def _other_names(row: Row) -> dict[str, str]:
    """The columns that a table has under a name other than ours."""
    return {
        ours: own
        for ours, others in _OTHER_NAMES.items()
        if ours not in row and (own := next((name for name in others if name in row), None))
    }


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
        cells = [row.get(name, "") for name in ("utterance", "position")]
        if all(map(str.isdecimal, cells)):
            place = int(cells[0]), int(cells[1])
        elif len(numbers := read_numbers("position", cells)) == len(set(cells)):  # as 2,5
            place = numbers[cells[0]], numbers[cells[1]]
        placed.append((place, line, row))
    return ((line, row) for _, line, row in sorted(placed, key=lambda row: row[:2]))
