"""Tell what a table's rows are, from its header: utterances, running words, or separate tokens."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from sociolect.corpora.files import Reading, suffix
from sociolect.corpora.tables import MissingColumnError, Row, column_name, read_table
from sociolect.corpora.values import MISSING, NUMBERING
from sociolect.corpora.words import is_unspaced
from sociolect.errors import SociolectError

RowKind = Literal["utterance", "word", "token"]

# The columns that make a table a corpus, in the order in which they are looked for.
_TAGGED_WORDS = ("speaker", "word", "language")
_TEXT = ("speaker", "text")
_SCRIPT = ("speaker", "utterance")
_UNTAGGED_WORDS = ("speaker", "word")

_OTHER_NAMES = {
    "conversation": ("conversation_id", "dialogue_id", "dialog_id", "conv_id"),
    "language": ("lang", "langid", "lid"),
    "id": ("utterance_id",),
    "reply_to": ("reply-to", "replyto", "in_reply_to"),
    "start": ("start_time", "starttime", "begin", "begin_time"),
    "end": ("end_time", "endtime"),
}
# All that a forced aligner or a tagger says of a word. A further column is someone's code.
_UNCODED_COLUMNS = {"speaker", "word", "start", "end", "confidence", "score", "pos", "lemma"}
_OUR_WORD_COLUMNS = {"conversation", "utterance", "position", "word", "language", "switch"}
_SAMPLED_ROWS = 200


@dataclass(frozen=True)
class Layout:
    """How a table is read.

    Attributes:
        row_kind: What a row is. Words follow each other as spoken, and tokens stand alone.
        required: The columns that every row has.
        renamed: The table's names for columns, by ours.
        columns: All its columns, by our names.
        has_positions: Whether its `position` column numbers the words of an utterance.
    """

    row_kind: RowKind
    required: tuple[str, ...]
    renamed: Mapping[str, str]
    columns: frozenset[str]
    has_positions: bool = False

    @property
    def is_our_word_table(self) -> bool:
        """Whether it has the columns that `corpus --words` and `tag` write."""
        return self.row_kind == "word" and self.columns >= _OUR_WORD_COLUMNS

    @property
    def has_guesses(self) -> bool:
        """Whether it says which of its language tags are the tagger's."""
        return self.row_kind == "word" and self.columns >= {"language", "guess"}


def table_layout(path: Path, reading: Reading) -> Layout:
    """Find the layout of any table that holds a corpus.

    Raises:
        MissingColumnError: If it holds neither talk nor tokens.
    """
    if reading.format == "tokens":
        return _token_layout(path, reading)
    try:
        return talk_layout(path, reading)
    except MissingColumnError:
        if is_table_of_codes(path, reading):
            return _token_layout(path, reading)
        raise


def talk_layout(path: Path, reading: Reading) -> Layout:
    """Find the layout of a table that has text or words.

    Raises:
        MissingColumnError: If it has neither.
    """
    overrides = _overrides(reading)
    problems = {}
    for required in (_TAGGED_WORDS, _TEXT, _SCRIPT, _UNTAGGED_WORDS):
        try:
            first_row = _first_row(path, required, reading)
        except MissingColumnError as error:
            problems[required] = str(error)  # the error itself would keep the file open
            continue
        if required != _SCRIPT:
            return _layout(required, first_row, overrides)
        if not (NUMBERING.fullmatch(first_row["utterance"]) or "word" in first_row):
            first_row["text"] = first_row.pop("utterance")
            return _layout(_TEXT, first_row, {"text": "utterance", **overrides})
    wants_words = "word" in overrides or "language" in overrides
    raise MissingColumnError(
        f"{problems[_TAGGED_WORDS if wants_words else _TEXT]}\n"
        "If it has another name, give that in data.columns, or as --columns text=Said. A table of "
        "words has word and language for text. With no header, number the columns, as --columns "
        "word=1 language=2. If each row is a coded token, give --format tokens."
    )


def is_table_of_codes(path: Path, reading: Reading) -> bool:
    """Whether a table without words has coded tokens: several rows for a speaker, and no talk.

    A speaker table has one row for each speaker. A column of sentences may be the talk, under a
    name that we don't know.
    """
    if reading.format == "tokens":
        return True
    if _overrides(reading).keys() & {"text", "word"}:
        return False
    try:
        rows = [row for _, row in read_table(path, ("speaker",), reading.afresh())]
    except MissingColumnError:
        return False
    except SociolectError:
        if suffix(path) == ".txt":  # it may be a transcript that has the word "speaker"
            return False
        raise
    speakers = {(row.get("conversation"), row["speaker"]) for row in rows}
    if len(speakers) == len(rows):
        return False
    code_columns = rows[0].keys() - {"speaker", "conversation"}
    sample = rows[:_SAMPLED_ROWS]
    return bool(code_columns) and not any(_holds_talk(sample, name) for name in code_columns)


def find_column(headers: Collection[str], name: str, overrides: Mapping[str, str]) -> str | None:
    """Find one of our columns in a table, under the user's name for it, ours or a usual one."""
    wanted = [overrides[name]] if name in overrides else [name, *_OTHER_NAMES.get(name, ())]
    by_plain_name = {column_name(header): header for header in headers}
    matches = (by_plain_name.get(column_name(candidate)) for candidate in wanted)
    return next(filter(None, matches), None)


def _holds_talk(rows: list[Row], column: str) -> bool:
    """Whether a column has many different phrases."""
    cells = {row.get(column, "") for row in rows}
    phrases = [cell for cell in cells if " " in cell or (len(cell) > 3 and is_unspaced([cell]))]
    return len(phrases) > len(rows) / 3


def _overrides(reading: Reading) -> dict[str, str]:
    return {column_name(ours): str(theirs) for ours, theirs in (reading.columns or {}).items()}


def _first_row(path: Path, required: tuple[str, ...], reading: Reading) -> Row:
    if "conversation" in _overrides(reading):
        required = ("conversation", *required)
    for _, row in islice(read_table(path, required, reading.afresh()), 1):
        return row
    return dict.fromkeys(required, "")


def _token_layout(path: Path, reading: Reading) -> Layout:
    first_row = _first_row(path, ("speaker",), reading)
    return _layout(("speaker",), first_row, _overrides(reading))


def _layout(required: tuple[str, ...], first_row: Row, overrides: Mapping[str, str]) -> Layout:
    aliases = _aliases(first_row)
    if "reply_to" not in first_row and "reply_to" not in aliases:
        aliases.pop("id", None)
    if "word" not in required:
        aliases.pop("language", None)
    columns = frozenset((first_row.keys() - aliases.values()) | aliases.keys())
    position = first_row.get("position")
    has_positions = position is not None and (
        position in MISSING or bool(NUMBERING.fullmatch(position))
    )

    row_kind: RowKind = "token"
    if "text" in required:
        row_kind = "utterance"
    elif "word" in required and _is_running_talk(columns, first_row, has_positions):
        row_kind = "word"
    if "conversation" in columns:
        required = ("conversation", *required)
    return Layout(
        row_kind=row_kind,
        required=required,
        renamed={**aliases, **overrides},
        columns=columns,
        has_positions=has_positions and row_kind == "word",
    )


def _is_running_talk(columns: frozenset[str], first_row: Row, has_positions: bool) -> bool:
    """Whether a table's words follow each other. Coded words need a column that says so."""
    names_utterances = "utterance" in columns and " " not in first_row["utterance"]
    if has_positions or names_utterances or columns & {"conversation", "language"}:
        return True
    return columns <= _UNCODED_COLUMNS


def _aliases(row: Row) -> dict[str, str]:
    """Find the columns that a table has under a name other than ours."""
    aliases = {}
    for ours, other_names in _OTHER_NAMES.items():
        present = [name for name in other_names if name in row]
        if present and ours not in row:
            aliases[ours] = present[0]
    return aliases
