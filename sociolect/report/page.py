"""A report: what it is made of, and the one HTML file that it becomes."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from sociolect.report.charts import Chart
from sociolect.report.tables import Table, written

_TEMPLATES = Path(__file__).with_name("templates")


class Code(NamedTuple):
    """A file's text."""

    name: str
    text: str


class Searchable(NamedTuple):
    """A long table, with a box that filters its rows."""

    table: Table


class Word(NamedTuple):
    """A word, and the boundary after it.

    Attributes:
        shade: From 0, for an unlikely switch, to 4.
        switch: Whether one does follow.
        phrases: Each one's text, source and score.
    """

    text: str
    probability: float
    shade: int
    switch: bool
    phrases: list[tuple[str, str, float]]


class Transcript(NamedTuple):
    """Each utterance's number, speaker and words; the shades' meanings; and the scores' name."""

    utterances: list[tuple[int, str, list[Word]]]
    shades: Sequence[str]
    score: str


class Concordance(NamedTuple):
    """Switches to search. The browser draws only some of those that match.

    Attributes:
        lines: Each one's place, kind, direction, left words, right words and translation.
    """

    lines: Sequence[Sequence[str]]

    def values(self, column: int) -> list[str]:
        """The distinct values of one column, for a menu."""
        return sorted({line[column] for line in self.lines})


@dataclass(frozen=True)
class Choice:
    """Some alternatives by name, of which one shows at a time."""

    label: str
    options: Mapping[str, Sequence["Block"]]


Block = str | Table | Searchable | Chart | Transcript | Concordance | Choice | Code


class Page(NamedTuple):
    """A few sentences, and then each section's blocks by its heading. Warnings stand above all."""

    title: str
    findings: Sequence[str]
    sections: Mapping[str, Sequence[Block]]
    warnings: Sequence[str] = ()


def render(page: Page) -> str:
    """HTML that may load nothing, and may run no script but its own."""
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters.update(written=written, kind=lambda b: type(b).__name__, base64=_base64)
    style, script = ((_TEMPLATES / name).read_text("utf-8") for name in ("page.css", "page.js"))
    return environment.get_template("page.html").render(
        page=page,
        style=style,
        script=script,
        digest=b64encode(sha256(script.encode()).digest()).decode(),
        version=version("sociolect"),
    )


def _base64(text: str) -> str:
    return b64encode(text.encode()).decode()
