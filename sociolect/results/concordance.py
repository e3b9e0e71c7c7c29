"""The lines of a concordance, and the talk around each."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import starmap
from typing import TYPE_CHECKING, NamedTuple

from sociolect.corpora.quotations import UNTRANSCRIBED
from sociolect.errors import printable

if TYPE_CHECKING:
    from pandas import DataFrame

    from sociolect.corpora.word_table import WordTable

MOST_LINES = 50_000
AROUND = 2  # utterances on each side of a line's own

Around = Mapping[str, Sequence[tuple[int | None, str, str]]]
"""By conversation, the number, the speaker and the words of some of its utterances.

An untranscribed turn has no number.
"""


class Line(NamedTuple):
    """One switch or token.

    Attributes:
        speaker: Who says it, as the tables name her.
        previous: Who spoke just before it, if that was someone else.
        first, second: Two values that lines can be chosen by.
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
    """Switches or tokens to search. The browser draws only some of those that match.

    Attributes:
        headings: For a line's place, its two values, its two sides and its remark.
        places: Where a word can be looked for: at the end of the left side, at the start of the
            right, and at either.
        is_of_tokens: Whether a search is for the start of the right side, unless told otherwise.
    """

    lines: Sequence[Line]
    headings: Sequence[str]
    places: tuple[str, str, str]
    around: Around
    is_of_tokens: bool = False

    @classmethod
    def of(
        cls,
        rows: Iterable[Sequence[object]],
        headings: Sequence[str],
        places: tuple[str, str, str],
        around: Around,
        is_of_tokens: bool = False,
    ) -> "Concordance":
        """Make the lines from their cells."""
        cells = ([printable(c) if isinstance(c, str) else c for c in row] for row in rows)
        return cls(list(starmap(Line, cells)), headings, places, around, is_of_tokens)

    def values(self, field: str) -> list[str]:
        """The distinct values of one field, for a menu."""
        return sorted({getattr(line, field) for line in self.lines})


def talk_around(talk: "WordTable", lines: "DataFrame") -> Around:
    """Collect the utterances near those of a table's first rows, with any untranscribed turns."""
    shown = lines[:MOST_LINES]
    wanted = set(zip(shown["conversation"], shown["utterance"], strict=True))
    around = {}
    n_earlier = 0  # utterances, in the conversations before this one
    for conversation in talk.conversations:
        utterances = conversation.utterances
        near = {
            place + step
            for place, utterance in enumerate(utterances)
            if (conversation.id, utterance.number) in wanted
            for step in range(-AROUND, AROUND + 1)
        }
        turns: list[tuple[int | None, str, str]] = []
        for place in sorted(near.intersection(range(len(utterances)))):
            utterance = utterances[place]
            start, stop = talk.utterance_starts[n_earlier + place : n_earlier + place + 2]
            turns += [(None, speaker, UNTRANSCRIBED) for speaker in utterance.gap]
            turns.append((utterance.number, utterance.speaker, " ".join(talk.words[start:stop])))
        around[printable(conversation.id)] = turns
        n_earlier += len(utterances)
    return around
