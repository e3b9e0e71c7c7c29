"""A table of results, in a terminal, in TensorBoard, and as CSV, Markdown and LaTeX."""

import html
import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from math import isnan
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Self

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from sociolect.corpora.privacy import FEWEST_IN_A_GROUP
from sociolect.corpora.tables import escape_formula, write_escaped_table
from sociolect.errors import format_count, printable
from sociolect.outputs import BACKUP_INFIX, discard, write_text
from sociolect.results import latex
from sociolect.results.disclosure import PrivateValues
from sociolect.statistics import LEVEL

if TYPE_CHECKING:
    from pandas import DataFrame

Cell = str | float | None

_MOST_CONFUSED = 24  # classes
_UNBROKEN = 16  # characters of a word that a narrow terminal keeps in one line
NOT_ANONYMOUS = "This table is not anonymous: it describes or quotes single people."
_PEOPLE_COLUMNS = ("people", "speakers")


class Figure(str):
    """A number that is written out already, and is aligned as one.

    Attributes:
        number: Its unrounded value, if it is one number.
    """

    number: float | None = None


class Percent(float):
    """A share in %, which is shown to one decimal place."""


class PValue(float):
    """A probability, which is shown as `written_p` has it."""


@dataclass(frozen=True)
class Table:
    """Rows under a title.

    Attributes:
        name: For its file, or its TensorBoard tag.
        names: How many of the first columns say what a row is.
        notes: Sentences that stand under it, in every form but CSV.
        is_compact: Whether it has so many columns that a terminal takes their padding away.
        is_personal: Whether it describes or quotes single people. It is saved whole, and says that
            it is not anonymous.
        private: The values that it must not show once it is saved.
    """

    name: str
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    names: int = 1
    notes: Sequence[str] = ()
    is_compact: bool = False
    is_personal: bool = False
    private: PrivateValues = field(default_factory=PrivateValues, repr=False)

    def relabelled(self, labels: Mapping[str, str], *columns: str) -> Self:
        """The table with other words for some of its headings, and for cells of some columns."""
        chosen = [name in columns for name in self.columns]
        rows = [
            [
                labels.get(c, c) if own and type(c) is str else c
                for c, own in zip(row, chosen, strict=True)
            ]
            for row in self.rows
        ]
        return replace(self, columns=[labels.get(name, name) for name in self.columns], rows=rows)

    def with_notes(self, *notes: str) -> Self:
        """Return the table with some more notes under it."""
        return replace(self, notes=[*self.notes, *notes])

    def with_even_decimals(self) -> Self:
        """Return the table with each column's figures written to the most decimals that any has."""
        columns = [_with_even_decimals(cells) for cells in zip(*self.rows, strict=True)]
        return replace(self, rows=[list(row) for row in zip(*columns, strict=True)])

    def for_sharing(self) -> Self:
        """Return the table without the rows and columns that under three people stand behind."""
        if self.is_personal:
            return self.with_notes(NOT_ANONYMOUS)
        private = self.private
        places = [
            place
            for place, heading in enumerate(self.columns)
            if place < self.names or not private.is_in(heading, self.title)
        ]
        rows = [[row[place] for place in places] for row in self._shared_rows()]
        notes = [private.shared_sentence(note) for note in self.notes]
        if len(rows) < len(self.rows) or len(places) < len(self.columns):
            n_withheld = len(self.rows) - len(rows)
            withheld = format_count(n_withheld, "row") if n_withheld else "some columns"
            notes.append(
                f"Left out, as under {FEWEST_IN_A_GROUP} people stand behind each: {withheld}."
            )
        return replace(
            self,
            title=private.shared_sentence(self.title),
            columns=[private.shared_sentence(self.columns[place]) for place in places],
            rows=rows,
            notes=notes,
        )

    def _shared_rows(self) -> Iterator[list[Cell]]:
        """Yield the rows that count three people or more, and that show no private value."""
        text_headings = compress(self.columns, (not is_numeric for is_numeric in self.numeric))
        headings = "\n".join(text_headings)
        is_people = [heading in _PEOPLE_COLUMNS for heading in self.columns]
        factor: Cell = ""
        for row in self.rows:
            if row[0] != "":  # a level's row leaves its factor to the row above
                factor = row[0]
            labels = [cell for cell in (factor, *row) if type(cell) is str]
            context = "\n".join([headings, *labels])
            if labels and any(map(_is_too_few_people, compress(row, is_people))):
                continue
            if any(self.private.is_in(label, context) for label in labels):
                continue
            yield [
                self.private.shared_label(cell, context) if type(cell) is str else cell
                for cell in row
            ]

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds no text."""
        columns = range(len(self.columns))
        return [not any(type(row[index]) is str for row in self.rows) for index in columns]

    def show(self, console: Console) -> None:
        """Print the table. No figure is broken, and no text is read as markup or control codes."""
        table = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
        margin = 1 if self.is_compact else 0  # rich takes a crowded column's padding from its text
        for index, (name, numeric) in enumerate(zip(self.columns, self.numeric, strict=True)):
            pieces = (piece for row in self.rows for piece in written(row[index]).split())
            longest = max(map(len, [*pieces, *name.split()]), default=1)
            table.add_column(
                _text(name),
                justify="right" if numeric else "left",
                overflow="fold",
                min_width=longest if numeric else min(longest, _UNBROKEN) + margin,
            )
        for row in self.rows:
            table.add_row(*map(_text, row))
        console.print(Text("\n") + _text(self.title), style="bold")
        console.print(table, crop=False)
        for note in self.notes:
            console.print(_text(note))

    def to_pandas(self) -> "DataFrame":
        """The table as a DataFrame, with its figures unrounded."""
        from pandas import DataFrame  # slow to import

        return DataFrame(list(self.rows), columns=list(self.columns))

    def as_code_block(self) -> str:
        """Markdown in which nothing is read as Markdown or HTML."""
        file = io.StringIO()
        width = max(120, 20 * len(self.columns))
        # In a notebook, a Console would show the table there, and write nothing to its file.
        self.show(Console(file=file, width=width, color_system=None, force_jupyter=False))
        return indent(file.getvalue().strip(), "    ")

    def as_markdown(self) -> str:
        """The table as Markdown, with its title above it."""
        head, *rows = ([_markdown(cell) for cell in row] for row in (self.columns, *self.rows))
        rule = ["---:" if numeric else "---" for numeric in self.numeric]
        lines = (f"| {' | '.join(row)} |\n" for row in (head, rule, *rows))
        notes = (f"\n{_markdown(note)}\n" for note in self.notes)
        return f"{_markdown(self.title)}\n\n{''.join(lines)}{''.join(notes)}"

    def latex_panels(self) -> list[latex.Panel]:
        """Lay out the table in LaTeX, in several panels if it is too wide for one."""
        columns = [
            latex.Column(written(heading), [written(row[place]) for row in self.rows], is_numeric)
            for place, (heading, is_numeric) in enumerate(
                zip(self.columns, self.numeric, strict=True)
            )
        ]
        notes = [written(note) for note in self.notes]
        return latex.lay_out(written(self.title), columns, self.names, notes)

    def as_latex(self) -> str:
        """The table as LaTeX that fits an A4 page, and names the packages that it needs."""
        return "".join(map(str, self.latex_panels()))

    def save(self, folder: Path) -> None:
        """Write `name.csv`, `name.md` and `name.tex`, with only what may be shared."""
        table = self.for_sharing()
        columns = list(table.columns)
        rows = [[_csv(cell) for cell in row] for row in table.rows]
        if table.is_personal:  # a CSV file has no place for a note
            columns.append("note")
            rows = [[*row, "not anonymous"] for row in rows]
        write_escaped_table(folder / f"{self.name}.csv", columns, rows)
        write_text(folder / f"{self.name}.md", table.as_markdown())
        write_text(folder / f"{self.name}.tex", table.as_latex())


def confusion_matrix(counts: Mapping[tuple[str, str], int], classes: Sequence[str]) -> Table:
    """Lay out how often each true class got each prediction. Of very many, it has the first."""
    names = classes[:_MOST_CONFUSED]
    rows: list[list[Cell]] = [[true, *(counts.get((true, n), 0) for n in names)] for true in names]
    title = "Confusion matrix: each class's examples, by what the model predicted"
    if len(classes) > len(names):
        title += f", for the first {len(names)} of {len(classes):,} classes"
    return Table("confusion", title, ("true class", *names), rows)


def discard_tables(folder: Path, keep: Collection[str]) -> None:
    """Clear away the other tables that `Table.save` has written into a folder."""
    for source in sorted(folder.glob("*.tex")):
        files = [source.with_suffix(ending) for ending in (".csv", ".md", ".tex")]
        if (
            source.stem not in keep
            and BACKUP_INFIX not in source.stem
            and all(map(Path.exists, files))
        ):
            for file in files:
                discard(file)


def as_html(blocks: Iterable[Table | str], warnings: Iterable[str] = ()) -> str:
    """Lay out warnings, tables and sentences for a notebook. No text is read as HTML or as TeX."""

    def row(cells: Iterable[Cell], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(written(c))}</{tag}>' for c in cells)}</tr>"

    parts = [f"<p>Warning: {html.escape(text)}</p>" for text in warnings]
    for block in blocks:
        if isinstance(block, str):
            parts.append(f"<p>{html.escape(block)}</p>")
        else:
            rows = "".join([row(block.columns, "th"), *(row(own, "td") for own in block.rows)])
            parts.append(f"<p><b>{html.escape(block.title)}</b></p><table>{rows}</table>")
            parts += [f"<p>{html.escape(note)}</p>" for note in block.notes]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def scaled(share: float | None) -> Percent | None:
    """A share in %, or None if it is undefined."""
    return None if share is None or isnan(share) else Percent(100 * share)


def figure(number: float | None, form: str = ".1f") -> Figure | None:
    """A number in a format, or None if it is undefined."""
    if number is None or isnan(number):
        return None
    return figure_of(number, format(number, form))


def figure_of(number: float, text: str) -> Figure:
    """Make the cell of a number that has been written out."""
    cell = Figure(text)
    cell.number = number
    return cell


def _is_too_few_people(count: Cell) -> bool:
    return isinstance(count, int) and count < FEWEST_IN_A_GROUP


def _with_even_decimals(cells: Sequence[Cell]) -> list[Cell]:
    numbers = {
        place: cell.number
        for place, cell in enumerate(cells)
        if isinstance(cell, Figure) and cell.number is not None
    }
    decimals = max((len(str(cells[place]).partition(".")[2]) for place in numbers), default=0)
    return [
        figure(numbers[place], f".{decimals}f") if place in numbers else cell
        for place, cell in enumerate(cells)
    ]


def written_p(p: float) -> str:
    """Write a p-value to four decimals, and never round a significant one up to the level."""
    if p < 0.0001:
        return "<0.0001"
    return f"{min(p, LEVEL - 0.0001) if p < LEVEL else p:.4f}"


def p_value(p: float | None) -> PValue | None:
    """A p-value as a cell, or None if there is none."""
    return None if p is None else PValue(p)


def written(cell: Cell) -> str:
    """A cell as people read it."""
    if isinstance(cell, str):
        return printable(cell)
    if cell is None or isnan(cell):
        return "n/a"
    if isinstance(cell, PValue):
        return written_p(cell)
    return format(cell, {int: ",", Percent: ".1f"}.get(type(cell), ".3f"))


def _text(cell: Cell) -> Text:
    return Text(written(cell))


def _csv(cell: Cell) -> object:
    """A cell that no spreadsheet would run. A signed figure stays a number, and NaN is empty."""
    if isinstance(cell, Figure) and cell.number is not None:
        return cell.replace(",", "").removeprefix("+")
    if isinstance(cell, PValue) and cell.is_integer():
        return int(cell)
    return None if cell != cell else escape_formula(cell)


def _markdown(cell: Cell) -> str:
    text = re.sub(r"[\\`*_\[\]|~$#]", r"\\\g<0>", written(cell))
    return html.escape(text, quote=False)
