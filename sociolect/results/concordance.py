"""Define a report's concordance: its lines, and the utterances around each."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from sociolect.corpora.quotations import UNTRANSCRIBED
from sociolect.errors import printable

if TYPE_CHECKING:
    from pandas import DataFrame

    from sociolect.corpora.word_table import WordTable

MAX_CONCORDANCE_LINES = 50_000
CONTEXT_UTTERANCES = 2  # on each side of a line's utterance

UtteranceContexts = Mapping[str, Sequence[tuple[int | None, str, str]]]
"""For each conversation, the number, speaker and text of the utterances near concordance lines.

An untranscribed turn has no number.
"""


class ConcordanceLine(NamedTuple):
    """One line of a concordance, which shows a code-switch or a variable's token in context.

    Attributes:
        speaker: The speaker, named as in the tables.
        previous: Who spoke just before it, if that was someone else.
        first, second: Two values by which the HTML report's menus filter lines.
        left, right: The text before the switch or token, and the text from it on.
    """

    conversation: str
    utterance: int
    speaker: str
    previous: str
    first: str
    second: str
    left: str
    right: str
    remark: str


class Concordance(NamedTuple):
    """A searchable keyword-in-context list of code-switches or tokens, for an HTML report.

    The browser draws the matches in batches.

    Attributes:
        headings: The column headings for a line's location, its two filter values, its left and
            right text, and its remark.
        places: The menu's labels for searching at the end of the left side, at the start of the
            right side, and at either.
        around: The utterances that are shown when a line is opened.
        is_of_tokens: Whether a search looks at the start of the right side by default.
    """

    lines: Sequence[ConcordanceLine]
    headings: Sequence[str]
    places: tuple[str, str, str]
    around: UtteranceContexts
    is_of_tokens: bool = False

    @classmethod
    def from_rows(
        cls,
        rows: Iterable[Sequence[object]],
        headings: Sequence[str],
        places: tuple[str, str, str],
        around: UtteranceContexts,
        is_of_tokens: bool = False,
    ) -> "Concordance":
        """Build a concordance from rows whose cells are in `ConcordanceLine`'s order.

        `headings` are the column headings, `places` the menu labels for where in a line to search,
        and `around` each conversation's context utterances. With `is_of_tokens`, a search looks at
        the start of the right-hand text by default.
        """
        lines = []
        for row in rows:
            cells = (printable(cell) if isinstance(cell, str) else cell for cell in row)
            lines.append(ConcordanceLine._make(cells))
        return cls(lines, headings, places, around, is_of_tokens)

    def values(self, field: str) -> list[str]:
        """Return the sorted distinct values of one field of the lines, for a menu."""
        return sorted({getattr(line, field) for line in self.lines})


def utterance_contexts(word_table: "WordTable", lines: "DataFrame") -> UtteranceContexts:
    """Collect the utterances around each concordance line, with any untranscribed turns.

    The result maps each conversation's id to (utterance number, speaker, text) tuples. An
    untranscribed turn has no number.
    """
    shown_lines = lines[:MAX_CONCORDANCE_LINES]
    line_keys = set(zip(shown_lines["conversation"], shown_lines["utterance"], strict=True))
    contexts = {}
    offset = 0  # the index in the word table of the conversation's first utterance
    for conversation in word_table.conversations:
        utterances = conversation.utterances
        nearby: set[int] = set()
        for index, utterance in enumerate(utterances):
            if (conversation.id, utterance.number) in line_keys:
                nearby.update(range(index - CONTEXT_UTTERANCES, index + CONTEXT_UTTERANCES + 1))

        turns: list[tuple[int | None, str, str]] = []
        for index in sorted(nearby.intersection(range(len(utterances)))):
            utterance = utterances[index]
            start = word_table.utterance_starts[offset + index]
            stop = word_table.utterance_starts[offset + index + 1]
            text = " ".join(word_table.words[start:stop])
            turns += [(None, speaker, UNTRANSCRIBED) for speaker in utterance.gap]
            turns.append((utterance.number, utterance.speaker, text))
        contexts[printable(conversation.id)] = turns
        offset += len(utterances)
    return contexts
