"""Define the short summary that opens a report and is printed in the terminal."""

from collections.abc import Sequence
from typing import NamedTuple

from sociolect.errors import printable


class Summary(NamedTuple):
    """A question, and a short line for each main finding that answers it.

    Attributes:
        title: The user's own title, if any, which is shown above the question.
    """

    question: str
    lines: Sequence[str]
    title: str = ""

    def __str__(self) -> str:
        lines = [self.question, *(f"- {line}" for line in self.lines)]
        return "\n".join(map(printable, lines))
