"""The lines of a concordance, and the talk around each."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import starmap
from typing import TYPE_CHECKING, NamedTuple

from sociolect.errors import printable

if TYPE_CHECKING:
    from pandas import DataFrame

    from sociolect.corpora.talk import Talk

MOST_LINES = 50_000
AROUND = 2  # utterances on each side of a line's own

Around = Mapping[str, Sequence[tuple[int, str, str]]]
"""By conversation, the number, the speaker and the words of some of its utterances."""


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
    """

    lines: Sequence[Line]
    headings: Sequence[str]
    places: tuple[str, str, str]
    around: Around

    @classmethod
    def of(
        cls,
        rows: Iterable[Sequence[object]],
        headings: Sequence[str],
        places: tuple[str, str, str],
        around: Around,
    ) -> "Concordance":
        """Make the lines from their cells."""
        cells = ([printable(c) if isinstance(c, str) else c for c in row] for row in rows)
        return cls(list(starmap(Line, cells)), headings, places, around)

    def values(self, field: str) -> list[str]:
        """The distinct values of one field, for a menu."""
        return sorted({getattr(line, field) for line in self.lines})


def talk_around(talk: "Talk", lines: "DataFrame") -> Around:
    """Collect the utterances near those of a table's first rows."""
    shown = lines[:MOST_LINES]
    wanted = set(zip(shown["conversation"], shown["utterance"], strict=True))
    found = {}
    for one in talk.conversations:
        places = [n for n, said in enumerate(one.utterances) if (one.id, said.number) in wanted]
        near = sorted({n + step for n in places for step in range(-AROUND, AROUND + 1)})
        said = [one.utterances[n] for n in near if 0 <= n < len(one.utterances)]
        found[printable(one.id)] = [(u.number, u.speaker, " ".join(u.words)) for u in said]
    return found
