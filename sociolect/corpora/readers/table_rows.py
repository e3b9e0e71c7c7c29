"""Hold a table's rows, grouped into turns and conversations, until they become utterances.

A custom column is any column that has no fixed meaning to sociolect, such as `dialogue_act`.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

# The name and value of each custom column of a row, without the missing values.
CustomCells = tuple[tuple[str, str], ...]

_NO_REPLY_VALUES = ("", "none", "null", "na", "-", "-1", "0")


class TableWord(NamedTuple):
    """One word from a corpus table that has one word a row.

    Attributes:
        text: The word.
        tag: Its language tag.
        confidence: The tagger's confidence, or None if a person gave the tag.
        custom_cells: The names and values of its row's user-defined columns.
        position: Its place in its utterance, if the table has a column for that.
        gloss: Its cell in the `gloss` column.
    """

    text: str
    tag: str
    confidence: float | None
    custom_cells: CustomCells
    position: float | None
    gloss: str


@dataclass(slots=True)
class TableTurn:
    """One utterance or isolated token from a corpus table, before it becomes an `Utterance`.

    It is a single row or, in a table with one word a row, the neighbouring rows of an utterance.

    Attributes:
        line: The line number of its first row.
        speaker: Its speaker's id.
        label: Its cell in the `utterance` column.
        written_number: The text that gives its place in the order: its label, or else its
            `utterance_id`. In a token table, it is the number of its row.
        id: The id by which other rows' `reply_to` cells refer to it.
        reply_to: Its cell in the `reply_to` column, or None if there is no such column.
        start, end: Its times in seconds.
        text, gloss, custom_cells: Those of its row, in a table of utterances or tokens.
        words: Its words, in a word table.
        translation: Its cell in the `translation` column.
    """

    line: int
    speaker: str
    label: str = ""
    written_number: str = ""
    id: str = ""
    reply_to: str | None = None
    start: float | None = None
    end: float | None = None
    text: str = ""
    gloss: str = ""
    custom_cells: CustomCells = ()
    words: list[TableWord] = field(default_factory=list)
    translation: str = ""

    @property
    def is_reply(self) -> bool:
        """Whether the turn is a reply: its `reply_to` cell isn't empty, "none" or the like."""
        return (self.reply_to or "").lower() not in _NO_REPLY_VALUES


@dataclass(slots=True, eq=False)
class TableConversation:
    """The rows of one conversation in a table.

    Attributes:
        name: Its name.
        part: Its cell in the `split` column.
        is_checked: Whether someone has checked all its language tags.
        has_local_ids: Whether its speakers' ids hold for this conversation alone.
        turns: Its turns, in the table's order.
        rows_by_speaker: The distinct custom cells of each speaker's rows, each with the number of
            the first line that has them.
    """

    name: str
    part: str = ""
    is_checked: bool = False
    has_local_ids: bool = False
    turns: list[TableTurn] = field(default_factory=list)
    rows_by_speaker: dict[str, dict[CustomCells, int]] = field(default_factory=dict)
