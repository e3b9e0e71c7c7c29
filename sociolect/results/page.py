"""A report: what it is made of, and the one HTML file that it becomes."""

import re
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from html import unescape
from pathlib import Path
from typing import NamedTuple, Self

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from sociolect.corpora.tables import FORMULA_STARTS
from sociolect.folders import read_yaml
from sociolect.packaged import VERSION
from sociolect.results.charts import Chart, standalone_svg
from sociolect.results.concordance import CONTEXT_UTTERANCES, Concordance
from sociolect.results.disclosure import PrivateValues
from sociolect.results.evidence import About
from sociolect.results.latex import ESCAPES, Column, Panel, lay_out
from sociolect.results.summary import Summary
from sociolect.results.tables import NOT_ANONYMOUS, Cell, Table, written
from sociolect.results.terms import Glossary

_NO_TALK = (
    "This copy leaves out the corpus's talk, every id and file name, and each value that under "
    "three people stand behind."
)
_TEMPLATES = Path(__file__).with_name("templates")
# A speaker called LIL, or the word "post", is no use of a term.
_FROM_THE_CORPUS = ("speaker", "conversation", "attribute", "group", "word")
_START = r"(?:/|~[\w.-]*/|\.\./|[A-Za-z]:[\\/]|\\\\)"
_WHOLE = re.compile(rf"(--[\w.+-]+=)?({_START}[^\n]*)")  # a setting, or an option, with any spaces
_INSIDE = re.compile(rf"""(?<![^\s"'“(\[=,]){_START}[^\s"'”)\],]+""")
_HOMES = ("home", "users")  # what lies in these is named after a person


class Settings(NamedTuple):
    """A file's settings. The page shows no folder that they name."""

    name: str
    content: Mapping[str, object]

    @classmethod
    def read(cls, path: Path, name: str | None = None) -> Self:
        """Read the settings in a YAML or a JSON file."""
        return cls(name or path.name, read_yaml(path))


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


class ShadedWord(NamedTuple):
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

    An untranscribed turn has no number and no words.
    """

    earlier: list[tuple[int | None, str, str]]
    utterances: list[tuple[int | None, str, list[ShadedWord]]]
    shades: Sequence[str]


@dataclass(frozen=True)
class Choice:
    """Some alternatives by name, of which one shows at a time."""

    label: str
    options: Mapping[str, Sequence["Block"]]


@dataclass(frozen=True)
class Personal:
    """Blocks that quote the corpus, or tell of single people or conversations."""

    blocks: Sequence["Block"]


Block = str | Table | Searchable | Chart | Transcript | Concordance | Choice | Settings | Personal


class Page(NamedTuple):
    """A summary and its chart; then warnings, the findings in full, and each section's blocks.

    Attributes:
        methods: What the last paragraph says after the data: the definitions and the models.
        personal: The sentences of the summary and the findings that quote the corpus or name a
            person.
        private: The values that the copy for outsiders must not show.
        chart: The one that shows the summary's findings.
    """

    title: str
    about: About
    findings: Sequence[str]
    sections: Mapping[str, Sequence[Block]]
    warnings: Sequence[str] = ()
    methods: str = ""
    personal: Sequence[str] = ()
    private: PrivateValues = PrivateValues()
    summary: Summary = Summary("", ())
    chart: Chart | None = None

    def without_talk(self) -> "Page":
        """Return the page for outsiders, with nothing that under three people stand behind."""
        shared = self.private.shared_sentence
        summary = Summary(
            question=shared(self.summary.question),
            lines=self._shared_paragraphs(self.summary.lines),
            title=shared(self.summary.title),
        )
        return Page(
            title=shared(self.title),
            about=About(shared(self.about.corpus), shared(self.about.text)),
            findings=[*self._shared_paragraphs(self.findings), _NO_TALK],
            sections={
                heading: _shared_blocks(blocks, self.private)
                for heading, blocks in self.sections.items()
            },
            warnings=self._shared_paragraphs(self.warnings),
            methods=shared(without_folders(self.methods)),
            summary=summary,
            chart=self.chart.for_sharing(self.private) if self.chart else None,
        )

    def _shared_paragraphs(self, paragraphs: Sequence[str]) -> list[str]:
        shared = []
        for paragraph in paragraphs:
            for sentence in filter(None, self.personal):
                paragraph = paragraph.replace(sentence, "")
            shared.append(self.private.shared_sentence(without_folders(paragraph.strip())))
        return list(dict.fromkeys(filter(None, shared)))


def _shared_blocks(blocks: Sequence[Block], private: PrivateValues) -> list[Block]:
    shared = (_shared_block(block, private) for block in blocks)
    return [block for block in shared if block is not None]


def _shared_block(block: Block, private: PrivateValues) -> Block | None:
    """Return what outsiders may see of a block. Of any kind not named here, that is nothing."""
    match block:
        case str():
            return private.shared_sentence(block)
        case Table(is_personal=False):
            return replace(block, private=private).for_sharing()
        case Searchable(table=Table(is_personal=False) as table):
            return block._replace(table=replace(table, private=private).for_sharing())
        case Chart():
            return block.for_sharing(private)
        case Choice():
            options = {
                private.shared_sentence(name): _shared_blocks(blocks, private)
                for name, blocks in block.options.items()
            }
            return Choice(block.label, options)
    return None


def data_table(about: About) -> list[Block]:
    """The figures of a page's first paragraph, if it has any."""
    if not (rows := list(about.figures.items())):
        return []
    return [Table("data", "The data in figures", ("count or share", "value"), rows)]


def texts(block: Block) -> Iterator[str]:
    """The words of ours that a block shows, in which a term may be used."""
    if isinstance(block, str):
        yield block
    elif isinstance(block, Table):
        yield from (block.title, *block.columns, *block.notes)
        ours = [n for n in range(block.names) if block.columns[n] not in _FROM_THE_CORPUS]
        yield from (name for row in block.rows for n in ours if isinstance(name := row[n], str))
    elif isinstance(block, Searchable):
        yield from texts(block.table)
    elif isinstance(block, Chart):
        yield from (block.title, block.key, *(bar.series for bar in block.bars))
    elif isinstance(block, Personal):
        yield from (text for one in block.blocks for text in texts(one))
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
        pieces=_unbroken_pieces,
        noted=_with_its_notes,
        latex_frame=_latex_frame,
        kind=lambda block: type(block).__name__,
        saved=lambda chart: b64encode(standalone_svg(chart, page.title).encode()).decode(),
        new_terms=lambda blocks: glossary.take_new_terms(
            text for one in blocks for text in texts(one)
        ),
        public=settings_without_folders,
        without_folders=without_folders,
    )
    style, script = ((_TEMPLATES / name).read_text("utf-8") for name in ("page.css", "page.js"))
    return environment.get_template("page.html").render(
        page=page,
        rules={"latex": ESCAPES, "formulas": FORMULA_STARTS, "around": CONTEXT_UTTERANCES},
        style=style,
        script=script,
        digest=b64encode(sha256(script.encode()).digest()).decode(),
        version=VERSION,
    )


def summary_in(html: str) -> Summary | None:
    """Read the summary of a page that `render` wrote. One from an earlier release has none."""
    question = re.search(r'<\w+ class="question">(.*?)</', html)
    lines = re.search(r'<ul class="summary">(.*?)</ul>', html, re.DOTALL)
    if not (question and lines):
        return None
    texts = re.findall(r"<li>(.*?)</li>", lines[1], re.DOTALL)
    return Summary(unescape(question[1]), [unescape(text) for text in texts])


def _unbroken_pieces(cell: Cell) -> list[str]:
    """Cut a cell's text after each sign such as _ inside a name, where a line may break."""
    return re.split(r"(?<=[^\W_]{2}[_/])(?=[^\W_])", written(cell))


def _with_its_notes(table: Table) -> Table:
    return table.with_notes(NOT_ANONYMOUS) if table.is_personal else table


def _latex_frame(concordance: Concordance) -> Panel:
    """Lay out a LaTeX table for a concordance's lines, which the browser fills in."""
    label = "w" * 6  # as wide as the pieces into which the browser cuts a long word
    prose = "some words " * 9
    widest_cells = (label, label, label, prose, prose, prose)
    columns = [
        Column(heading, [cell], is_numeric=False)
        for heading, cell in zip(concordance.headings, widest_cells, strict=True)
    ]
    (panel,) = lay_out("Concordance", columns, n_names=1, notes=[NOT_ANONYMOUS])
    return panel._replace(rows=[])


def without_folders(text: str) -> str:
    """Some prose, with only the last name of each path that leads outside the current folder."""
    if len((home := Path.home()).parts) > 1:  # its name may have spaces
        text = re.sub(rf"{re.escape(str(home))}(?!\w)", "~", text)
    return _INSIDE.sub(lambda found: _last_name(found[0]), text)


def settings_without_folders(settings: object) -> str:
    """Some settings as YAML, with only the last name of each such path."""

    def public(value: object) -> object:
        if isinstance(value, dict):
            return {public(name): public(own) for name, own in value.items()}
        if isinstance(value, list):
            return list(map(public, value))
        if isinstance(value, str) and (path := _WHOLE.fullmatch(value)):
            return (path[1] or "") + _last_name(path[2])
        return without_folders(value) if isinstance(value, str) else value

    return yaml.safe_dump(public(settings), allow_unicode=True, sort_keys=False)


def _last_name(path: str) -> str:
    *folders, name = re.split(r"[\\/]+", path.rstrip("\\/"))
    is_home = not folders or folders[-1].lower() in _HOMES or Path(path) == Path.home()
    return "…" if is_home else f"…/{name}"
