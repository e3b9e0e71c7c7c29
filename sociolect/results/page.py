"""Define the blocks that a report is made of, and render a report as one HTML file."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
from sociolect.results.evidence import DataDescription
from sociolect.results.latex import ESCAPES, Column, Panel, lay_out
from sociolect.results.summary import Summary
from sociolect.results.tables import NOT_ANONYMOUS, Cell, Table, format_cell
from sociolect.results.terms import Glossary

_SHARED_COPY_NOTE = (
    "This copy leaves out the corpus's text, every id and file name, and each value that fewer "
    "than three people share."
)
_TEMPLATES = Path(__file__).with_name("templates")
# The glossary ignores these: a speaker called LIL, or the word "post", is not a use of a term.
_CORPUS_TEXT_COLUMNS = ("speaker", "conversation", "attribute", "group", "word")
_PATH_START = r"(?:/|~[\w.-]*/|\.\./|[A-Za-z]:[\\/]|\\\\)"
# A setting or a command-line option whose whole value is a path, which may contain spaces.
_PATH_SETTING = re.compile(rf"(?P<option>--[\w.+-]+=)?(?P<path>{_PATH_START}[^\n]*)")
_PATH_IN_TEXT = re.compile(rf"""(?<![^\s"'“(\[=,]){_PATH_START}[^\s"'”)\],]+""")
_HOME_PARENTS = ("home", "users")  # their subfolders are named after people


class Settings(NamedTuple):
    """A section of an HTML report that shows a settings file, with its paths' folders hidden."""

    name: str
    content: Mapping[str, object]

    @classmethod
    def read(cls, path: Path, name: str | None = None) -> Self:
        """Read the settings in a YAML or a JSON file."""
        return cls(name or path.name, read_yaml(path))


class Searchable(NamedTuple):
    """A long table in an HTML report, with a search box that filters its rows.

    Attributes:
        columns: The columns to search; by default, all. Rows where the first of these equals the
            query are listed first.
    """

    table: Table
    columns: Sequence[str] = ()

    @property
    def column_indices(self) -> list[int]:
        """Return the indices of the columns to search."""
        headings = list(self.table.columns)
        return [headings.index(name) for name in self.columns or headings]


class Reason(NamedTuple):
    """One input of a model, such as a phrase, with its effect on a code-switch's probability.

    Attributes:
        source: Where it comes from, such as the conversation's history or a transcript line.
        adds: How much it raises the probability of a switch; negative if it lowers it.
        flips: Whether the model would predict the opposite without it.
    """

    text: str
    source: str
    adds: float
    flips: bool


class ShadedWord(NamedTuple):
    """A transcript word in a report, with the predicted probability that a code-switch follows.

    Attributes:
        shade: From 0, for an unlikely switch, to 4.
        switch: Whether a switch really follows.
    """

    text: str
    probability: float
    shade: int
    switch: bool
    reasons: list[Reason]


class Transcript(NamedTuple):
    """A report's transcript excerpt, where choosing a word explains its code-switch prediction.

    Attributes:
        earlier: The number, speaker and text of each utterance just before the excerpt.
        utterances: The number, speaker and words of each utterance in the excerpt.
        shades: The legend's text for each shade, by which a word's probability is shown.

    An untranscribed turn has no number and no words.
    """

    earlier: list[tuple[int | None, str, str]]
    utterances: list[tuple[int | None, str, list[ShadedWord]]]
    shades: Sequence[str]


@dataclass(frozen=True)
class Choice:
    """A menu in an HTML report, which shows the content of one named option at a time."""

    label: str
    options: Mapping[str, Sequence["Block"]]


@dataclass(frozen=True)
class Personal:
    """Report blocks that quote the corpus or describe individuals.

    The anonymised version of the report omits them.
    """

    blocks: Sequence["Block"]


Block = str | Table | Searchable | Chart | Transcript | Concordance | Choice | Settings | Personal


class Page(NamedTuple):
    """The content of a report: a summary with its chart, warnings, findings and sections.

    Attributes:
        sections: The blocks under each heading.
        methods: The methods paragraph, which follows the description of the data.
        personal: The sentences of the summary and the findings that quote the corpus or name a
            person.
        private: The values that the anonymised version must not show.
        chart: The chart that is shown beside the summary.
    """

    title: str
    about: DataDescription
    findings: Sequence[str]
    sections: Mapping[str, Sequence[Block]]
    warnings: Sequence[str] = ()
    methods: str = ""
    personal: Sequence[str] = ()
    private: PrivateValues = PrivateValues()
    summary: Summary = Summary("", ())
    chart: Chart | None = None

    def without_talk(self) -> "Page":
        """Return an anonymised version of the report, which is safe to share.

        It has no quotations from the corpus, no ids, and no values held by fewer than three people.
        """
        redact = self.private.anonymise_text
        summary = Summary(
            question=redact(self.summary.question),
            lines=self._anonymised_paragraphs(self.summary.lines),
            title=redact(self.summary.title),
        )
        return Page(
            title=redact(self.title),
            about=DataDescription(redact(self.about.corpus), redact(self.about.text)),
            findings=[*self._anonymised_paragraphs(self.findings), _SHARED_COPY_NOTE],
            sections={
                heading: _anonymised_blocks(blocks, self.private)
                for heading, blocks in self.sections.items()
            },
            warnings=self._anonymised_paragraphs(self.warnings),
            methods=redact(without_folders(self.methods)),
            summary=summary,
            chart=self.chart.for_sharing(self.private) if self.chart else None,
        )

    def _anonymised_paragraphs(self, paragraphs: Sequence[str]) -> list[str]:
        """Anonymise paragraphs for the shareable version of a report.

        Sentences that quote the corpus or name a person are dropped, and identifying values and
        paths are redacted.
        """
        redacted = []
        for paragraph in paragraphs:
            for sentence in filter(None, self.personal):
                paragraph = paragraph.replace(sentence, "")
            redacted.append(self.private.anonymise_text(without_folders(paragraph.strip())))
        return list(dict.fromkeys(filter(None, redacted)))


def _anonymised_blocks(blocks: Sequence[Block], private: PrivateValues) -> list[Block]:
    shared = (_anonymised_block(block, private) for block in blocks)
    return [block for block in shared if block is not None]


def _anonymised_block(block: Block, private: PrivateValues) -> Block | None:
    """Return an anonymised version of a report block, or None if it must be left out.

    Any type of block that this function doesn't handle is left out.
    """
    match block:
        case str():
            return private.anonymise_text(block)
        case Table(is_personal=False):
            return replace(block, private=private).for_sharing()
        case Searchable(table=Table(is_personal=False) as table):
            return block._replace(table=replace(table, private=private).for_sharing())
        case Chart():
            return block.for_sharing(private)
        case Choice():
            options = {
                private.anonymise_text(name): _anonymised_blocks(blocks, private)
                for name, blocks in block.options.items()
            }
            return Choice(block.label, options)
    return None


def data_table(about: DataDescription) -> list[Block]:
    """Tabulate the counts in a report's description of its data, or return [] if it has none."""
    rows = list(about.figures.items())
    if not rows:
        return []
    return [Table("data", "The data in figures", ("count or share", "value"), rows)]


def _glossary_texts(blocks: Iterable[Block]) -> Iterator[str]:
    """Yield the texts in a report's blocks to search for glossary terms, skipping corpus text."""
    for block in blocks:
        match block:
            case str():
                yield block
            case Table():
                yield from _table_texts(block)
            case Searchable():
                yield from _table_texts(block.table)
            case Chart():
                yield block.title
                yield block.key
                yield from (bar.series for bar in block.bars)
            case Personal():
                yield from _glossary_texts(block.blocks)
            case Choice():
                for option in block.options.values():
                    yield from _glossary_texts(option)


def _table_texts(table: Table) -> Iterator[str]:
    """Yield the texts in a table to search for glossary terms.

    They are its title, headings and notes, and the row labels that don't come from the corpus.
    """
    yield table.title
    yield from table.columns
    yield from table.notes
    for index in range(table.names):
        if table.columns[index] not in _CORPUS_TEXT_COLUMNS:
            labels = (row[index] for row in table.rows)
            yield from (label for label in labels if isinstance(label, str))


def render(page: Page) -> str:
    """Render a report as one self-contained HTML page.

    Its content security policy allows no network request, and no script but its own.
    """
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
        split_at_line_breaks=_split_at_line_breaks,
        with_anonymity_note=_with_anonymity_note,
        latex_frame=_latex_frame,
        type_name=lambda block: type(block).__name__,
        svg_base64=lambda chart: b64encode(standalone_svg(chart, page.title).encode()).decode(),
        new_terms=lambda blocks: glossary.take_new_terms(_glossary_texts(blocks)),
        settings_without_folders=settings_without_folders,
        without_folders=without_folders,
    )
    script = (_TEMPLATES / "page.js").read_text("utf-8")
    return environment.get_template("page.html").render(
        page=page,
        script_settings={
            "latexEscapes": ESCAPES,
            "formulaStarts": FORMULA_STARTS,
            "contextUtterances": CONTEXT_UTTERANCES,
        },
        style=(_TEMPLATES / "page.css").read_text("utf-8"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        version=VERSION,
    )


def extract_summary(html: str) -> Summary | None:
    """Extract the summary from a report's HTML, or return None if it has none.

    Reports that an earlier release wrote have none.
    """
    question = re.search(r'<\w+ class="question">(.*?)</', html)
    lines = re.search(r'<ul class="summary">(.*?)</ul>', html, re.DOTALL)
    if not (question and lines):
        return None
    texts = re.findall(r"<li>(.*?)</li>", lines[1], re.DOTALL)
    return Summary(unescape(question[1]), [unescape(text) for text in texts])


def _split_at_line_breaks(cell: Cell) -> list[str]:
    """Split a cell's text after each _ or / inside a name, where a line may break."""
    return re.split(r"(?<=[^\W_]{2}[_/])(?=[^\W_])", format_cell(cell))


def _with_anonymity_note(table: Table) -> Table:
    return table.with_notes(NOT_ANONYMOUS) if table.is_personal else table


def _latex_frame(concordance: Concordance) -> Panel:
    """Return a LaTeX table template, into which the browser puts a concordance's lines."""
    label = "w" * 6  # as wide as the pieces into which the browser cuts a long word
    prose = "some words " * 9
    widest_cells = (label, label, label, prose, prose, prose)
    columns = [
        Column(heading, [cell], is_numeric=False)
        for heading, cell in zip(concordance.headings, widest_cells, strict=True)
    ]
    (panel,) = lay_out("Concordance", columns, n_label_columns=1, notes=[NOT_ANONYMOUS])
    return panel._replace(rows=[])


def without_folders(text: str) -> str:
    """Shorten each absolute, home or parent-folder path in a text to "…/NAME", for privacy."""
    home = Path.home()
    if len(home.parts) > 1:  # replace it first, since a space in its name would end a match
        text = re.sub(rf"{re.escape(str(home))}(?!\w)", "~", text)
    return _PATH_IN_TEXT.sub(lambda match: _hide_folders(match[0]), text)


def settings_without_folders(settings: object) -> str:
    """Write settings as YAML, hiding the folders of each path that leaves the current folder."""

    def redact(value: object) -> object:
        if isinstance(value, dict):
            return {redact(key): redact(item) for key, item in value.items()}
        if isinstance(value, list):
            return [redact(item) for item in value]
        if not isinstance(value, str):
            return value
        match = _PATH_SETTING.fullmatch(value)
        if match:
            return (match["option"] or "") + _hide_folders(match["path"])
        return without_folders(value)

    return yaml.safe_dump(redact(settings), allow_unicode=True, sort_keys=False)


def _hide_folders(path: str) -> str:
    """Return "…/NAME" for a path, or just "…" if it is someone's home folder."""
    *folders, name = re.split(r"[\\/]+", path.rstrip("\\/"))
    is_home = not folders or folders[-1].lower() in _HOME_PARENTS or Path(path) == Path.home()
    return "…" if is_home else f"…/{name}"
