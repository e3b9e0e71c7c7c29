"""The rows of a table, gathered into turns but not yet in order."""

from dataclasses import dataclass, field
from typing import NamedTuple

Cells = tuple[tuple[str, str], ...]  # the values in a row's other columns, by name; none is missing


class TableWord(NamedTuple):
    """A word of a table, with its tag, its confidence if that is a model's, and its row's cells."""

    text: str
    tag: str
    confidence: float | None
    cells: Cells
    position: float | None
    gloss: str


@dataclass(slots=True)
class TableTurn:
    """The row of an utterance or a token, or the neighbouring rows of an utterance's words.

    Attributes:
        line: The line of its first row.
        speaker: Its speaker's id.
        label: Its cell in the `utterance` column.
        rank: The cell that says where it comes: its label, or else its `utterance_id`.
        id: What a reply calls it.
        reply_to: Its cell in that column, if there is such a column.
        start, end: Its times.
        text, gloss, cells: Its row's, in a table of utterances or tokens.
        words: Its words, in a table of words.
        translation: Its cell in that column.
    """

    line: int
    speaker: str
    label: str = ""
    rank: str = ""
    id: str = ""
    reply_to: str | None = None
    start: float | None = None
    end: float | None = None
    text: str = ""
    gloss: str = ""
    cells: Cells = ()
    words: list[TableWord] = field(default_factory=list)
    translation: str = ""


@dataclass(slots=True, eq=False)
class ConversationDraft:
    """The rows of one conversation.

    Attributes:
        name: Its name.
        part: Its cell in the `split` column.
        is_checked: Whether someone has checked all its tags.
        has_local_ids: Whether its speakers' ids hold for this conversation alone.
        turns: Its turns, in the table's order.
        speaker_rows: Each speaker's different rows, with the first line of each.
    """

    name: str
    part: str = ""
    is_checked: bool = False
    has_local_ids: bool = False
    turns: list[TableTurn] = field(default_factory=list)
    speaker_rows: dict[str, dict[Cells, int]] = field(default_factory=dict)
