"""The short summary that opens a report, and that a terminal prints."""

from collections.abc import Sequence
from typing import NamedTuple

from sociolect.errors import printable


class Summary(NamedTuple):
    """A question, and a short line for each main finding that answers it.

    Attributes:
        title: One that the user gave, which then stands above the question.
    """

    question: str
    lines: Sequence[str]
    title: str = ""

    def __str__(self) -> str:
        lines = [self.question, *(f"- {line}" for line in self.lines)]
        return "\n".join(map(printable, lines))
