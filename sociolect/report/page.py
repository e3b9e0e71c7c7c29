"""A report: what it is made of, and the one HTML file that it becomes."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, Self

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from sociolect.about import About
from sociolect.errors import SociolectError
from sociolect.report.charts import Chart, standing_alone
from sociolect.report.privacy import public_settings, without_folders
from sociolect.report.tables import Table, written
from sociolect.report.terms import Glossary

_TEMPLATES = Path(__file__).with_name("templates")
# A speaker called LIL, or the word "post", is no use of a term.
_FROM_THE_CORPUS = ("speaker", "conversation", "attribute", "group", "word")


class Settings(NamedTuple):
    """A file's settings. The page shows no folder that they name."""

    name: str
    content: Any

    @classmethod
    def read(cls, path: Path, name: str | None = None) -> Self:
        """The settings in a YAML or a JSON file."""
        try:
            return cls(name or path.name, yaml.safe_load(path.read_bytes()))
        except yaml.YAMLError as error:
            raise SociolectError(f"{path} is damaged.") from error


class Searchable(NamedTuple):
    """A long table, with a box that filters its rows.

    Attributes:
        columns: Those to search, if not all. A row whose first one is the very word comes first.
    """

    table: Table
    columns: Sequence[str] = ()

    @property
    def places(self) -> list[int]:
        """The places of the columns to search."""
        return list(map(list(self.table.columns).index, self.columns or self.table.columns))


class Reason(NamedTuple):
    """Something that a model read, where it is from, and what it adds to the chance of a switch.

    Attributes:
        flips: Whether the model would decide otherwise without it.
    """

    text: str
    source: str
    adds: float
    flips: bool


class Word(NamedTuple):
    """A word, and the boundary after it.

    Attributes:
        shade: From 0, for an unlikely switch, to 4.
        switch: Whether one does follow.
    """

    text: str
    probability: float
    shade: int
    switch: bool
    reasons: list[Reason]


class Transcript(NamedTuple):
    """Some talk to choose words from.

    Attributes:
        earlier: Each utterance's number, speaker and text, for the talk just before it.
        utterances: Each one's number, speaker and words.
        shades: What each shade means.
    """

    earlier: list[tuple[int, str, str]]
    utterances: list[tuple[int, str, list[Word]]]
    shades: Sequence[str]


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


Block = str | Table | Searchable | Chart | Transcript | Concordance | Choice | Settings


class Page(NamedTuple):
    """A paragraph on the data, some findings, each section's blocks by heading, and warnings."""

    title: str
    about: About
    findings: Sequence[str]
    sections: Mapping[str, Sequence[Block]]
    warnings: Sequence[str] = ()


def data_table(about: About) -> list[Block]:
    """The figures of a page's first paragraph, if it has any."""
    rows = list(about.figures.items())
    return [Table("data", "The data in figures", ("count or share", "value"), rows)] * bool(rows)


def texts(block: Block) -> Iterator[str]:
    """The words of ours that a block shows, in which a term may be used."""
    if isinstance(block, str):
        yield block
    elif isinstance(block, Table):
        yield from (block.title, *block.columns)
        ours = [n for n in range(block.names) if block.columns[n] not in _FROM_THE_CORPUS]
        yield from (name for row in block.rows for n in ours if isinstance(name := row[n], str))
    elif isinstance(block, Searchable):
        yield from texts(block.table)
    elif isinstance(block, Chart):
        yield from (block.title, block.key)
    elif isinstance(block, Choice):
        yield from (text for own in block.options.values() for one in own for text in texts(one))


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
    glossary = Glossary()
    environment.filters.update(
        written=written,
        kind=lambda block: type(block).__name__,
        saved=lambda chart: b64encode(standing_alone(chart, page.title).encode()).decode(),
        new_terms=lambda blocks: glossary.new_in(text for one in blocks for text in texts(one)),
        public=public_settings,
        without_folders=without_folders,
    )
    style, script = ((_TEMPLATES / name).read_text("utf-8") for name in ("page.css", "page.js"))
    return environment.get_template("page.html").render(
        page=page,
        style=style,
        script=script,
        digest=b64encode(sha256(script.encode()).digest()).decode(),
        version=version("sociolect"),
    )
