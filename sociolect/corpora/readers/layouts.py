"""Tell from a table's header whether its rows are utterances, running words or coded tokens."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sociolect.corpora.files import Reading, suffix
from sociolect.corpora.tables import MissingColumnError, Row, column_name, read_table
from sociolect.corpora.values import MISSING, ROW_NUMBER
from sociolect.corpora.words import is_unsegmented_chinese
from sociolect.errors import SociolectError

RowKind = Literal["utterance", "word", "token"]

# The sets of columns that make a table a corpus, in the order in which they are looked for.
_TAGGED_WORD_COLUMNS = ("speaker", "word", "language")
_TEXT_COLUMNS = ("speaker", "text")
_UTTERANCE_AS_TEXT_COLUMNS = ("speaker", "utterance")  # as in MELD
_UNTAGGED_WORD_COLUMNS = ("speaker", "word")
_COLUMN_SETS = (
    _TAGGED_WORD_COLUMNS,
    _TEXT_COLUMNS,
    _UTTERANCE_AS_TEXT_COLUMNS,
    _UNTAGGED_WORD_COLUMNS,
)

# The usual other names for each standard column.
_ALIASES = {
    "conversation": ("conversation_id", "dialogue_id", "dialog_id", "conv_id"),
    "language": ("lang", "langid", "lid"),
    "id": ("utterance_id",),
    "reply_to": ("reply-to", "replyto", "in_reply_to"),
    "start": ("start_time", "starttime", "begin", "begin_time"),
    "end": ("end_time", "endtime"),
}
# All that a forced aligner or a tagger says of a word. A further column is someone's code.
_UNCODED_COLUMNS = {"speaker", "word", "start", "end", "confidence", "score", "pos", "lemma"}
_SOCIOLECT_WORD_COLUMNS = {"conversation", "utterance", "position", "word", "language", "switch"}

# These tell a column of sentences from one of codes.
_ROWS_SAMPLED = 200
_MAX_UNSPACED_WORD_LENGTH = 3  # characters, in a script without spaces
_MAX_ROWS_PER_DISTINCT_PHRASE = 3


@dataclass(frozen=True)
class Layout:
    """What a corpus table's rows are, and which of its columns have a standard meaning.

    Attributes:
        row_kind: What a row is. Words follow each other as spoken, and tokens stand alone.
        required: The columns that every row has.
        source_names: The table's name for each standard column that it calls something else.
        columns: All its columns, with the standard ones under their standard names.
        has_positions: Whether its `position` column numbers the words of an utterance.
    """

    row_kind: RowKind
    required: tuple[str, ...]
    source_names: Mapping[str, str]
    columns: frozenset[str]
    has_positions: bool = False

    @property
    def is_sociolect_word_table(self) -> bool:
        """Whether the table is one of sociolect's own exports with one word a row.

        It is known by the columns that the commands `corpus --words` and `tag` write.
        """
        return self.row_kind == "word" and self.columns >= _SOCIOLECT_WORD_COLUMNS

    @property
    def has_tagger_guesses(self) -> bool:
        """Whether the table has a `guess` column, which holds the language tagger's predictions.

        It shows which of the table's language tags came from the tagger.
        """
        return self.row_kind == "word" and self.columns >= {"language", "guess"}


def detect_layout(path: Path, reading: Reading) -> Layout:
    """Detect whether a table's rows are utterances, running words or coded tokens.

    Return that, with the columns that have a standard meaning. A coded token is one occurrence of a
    linguistic variable.

    Raises:
        MissingColumnError: If the table is none of those.
    """
    if reading.format == "tokens":
        return _token_layout(path, reading)
    try:
        return text_or_word_layout(path, reading)
    except MissingColumnError:
        if is_wordless_token_table(path, reading):
            return _token_layout(path, reading)
        raise


def text_or_word_layout(path: Path, reading: Reading) -> Layout:
    """Detect the row type and standard columns of a table with a column of text or of words.

    Raises:
        MissingColumnError: If it has neither.
    """
    overrides = _column_overrides(reading)
    problems = {}
    for required in _COLUMN_SETS:
        try:
            first_row = _read_first_row(path, required, reading)
        except MissingColumnError as error:
            problems[required] = str(error)  # the error itself would keep the file open
            continue
        if required != _UTTERANCE_AS_TEXT_COLUMNS:
            return _build_layout(required, first_row, overrides)
        utterance_is_id = ROW_NUMBER.fullmatch(first_row["utterance"]) or "word" in first_row
        if not utterance_is_id:
            first_row["text"] = first_row.pop("utterance")
            return _build_layout(_TEXT_COLUMNS, first_row, {"text": "utterance", **overrides})
    expects_words = "word" in overrides or "language" in overrides
    problem = problems[_TAGGED_WORD_COLUMNS if expects_words else _TEXT_COLUMNS]
    raise MissingColumnError(
        f"{problem}\n"
        "If it has another name, give that in data.columns, or as --columns text=Said. A table "
        'with one word a row needs "word" and "language" in place of "text". With no header, '
        "number the columns, as --columns word=1 language=2. If each row is a coded token, give "
        "--format tokens."
    )


def is_wordless_token_table(path: Path, reading: Reading) -> bool:
    """Return whether a table with no word or text column holds tokens of a linguistic variable.

    It must have several rows for some speaker, since a speaker table has one for each. It must
    have no column of sentences, which may be its text under an unknown name.
    """
    if reading.format == "tokens":
        return True
    if _column_overrides(reading).keys() & {"text", "word"}:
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
    sample = rows[:_ROWS_SAMPLED]
    return bool(code_columns) and not any(_has_sentences(sample, name) for name in code_columns)


def find_standard_column(
    headers: Collection[str], name: str, overrides: Mapping[str, str]
) -> str | None:
    """Return a table's header for a standard column: the user's override, its name or an alias."""
    candidates = [overrides[name]] if name in overrides else [name, *_ALIASES.get(name, ())]
    headers_by_name = {column_name(header): header for header in headers}
    for candidate in candidates:
        header = headers_by_name.get(column_name(candidate))
        if header:
            return header
    return None


def _has_sentences(rows: list[Row], column: str) -> bool:
    """Return whether a column has many different phrases, as a column of text does."""
    cells = {row.get(column, "") for row in rows}
    phrases = [
        cell
        for cell in cells
        if " " in cell or (len(cell) > _MAX_UNSPACED_WORD_LENGTH and is_unsegmented_chinese([cell]))
    ]
    return len(phrases) > len(rows) / _MAX_ROWS_PER_DISTINCT_PHRASE


def _column_overrides(reading: Reading) -> dict[str, str]:
    """Return the user's `columns` option: the table's name for each standard column."""
    columns = reading.columns or {}
    return {column_name(name): str(source_name) for name, source_name in columns.items()}


def _read_first_row(path: Path, required: tuple[str, ...], reading: Reading) -> Row:
    """Return a table's first row, or empty cells if it has none. Raise if a column is missing."""
    if "conversation" in _column_overrides(reading):
        required = ("conversation", *required)
    for _, row in read_table(path, required, reading.afresh()):
        return row
    return dict.fromkeys(required, "")


def _token_layout(path: Path, reading: Reading) -> Layout:
    """Return the column layout of a table whose rows are tokens of a linguistic variable.

    Only a speaker column is required.
    """
    first_row = _read_first_row(path, ("speaker",), reading)
    return _build_layout(("speaker",), first_row, _column_overrides(reading))


def _build_layout(
    required: tuple[str, ...], first_row: Row, overrides: Mapping[str, str]
) -> Layout:
    """Work out what a table's rows are, and which columns are standard, from its first row.

    `required` is the set of key columns that the table was found to have. `overrides` maps standard
    column names to the user's headers.
    """
    aliases = _aliases_in_use(first_row)
    # An `id` matters only to replies, and a `language` only to words. Otherwise they are custom.
    if "reply_to" not in first_row and "reply_to" not in aliases:
        aliases.pop("id", None)
    if "word" not in required:
        aliases.pop("language", None)
    columns = frozenset((first_row.keys() - aliases.values()) | aliases.keys())
    # A `position` that isn't a number, such as "final", is someone's code.
    position = first_row.get("position")
    has_positions = position is not None and (
        position in MISSING or bool(ROW_NUMBER.fullmatch(position))
    )

    row_kind: RowKind = "token"
    if "text" in required:
        row_kind = "utterance"
    elif "word" in required and _has_running_words(columns, first_row, has_positions):
        row_kind = "word"
    if "conversation" in columns:
        required = ("conversation", *required)
    return Layout(
        row_kind=row_kind,
        required=required,
        source_names={**aliases, **overrides},
        columns=columns,
        has_positions=has_positions and row_kind == "word",
    )


def _has_running_words(columns: frozenset[str], first_row: Row, has_positions: bool) -> bool:
    """Return whether a table's words are running text, and not isolated tokens of a variable.

    Words with extra, user-coded columns count as isolated tokens, unless some column shows that
    they form utterances.
    """
    has_utterance_ids = "utterance" in columns and " " not in first_row["utterance"]
    if has_positions or has_utterance_ids or columns & {"conversation", "language"}:
        return True
    return columns <= _UNCODED_COLUMNS


def _aliases_in_use(row: Row) -> dict[str, str]:
    """Map each standard column that a row has only under an alias, such as `lang`, to the alias."""
    aliases_in_use = {}
    for name, aliases in _ALIASES.items():
        present_aliases = [alias for alias in aliases if alias in row]
        if present_aliases and name not in row:
            aliases_in_use[name] = present_aliases[0]
    return aliases_in_use
