"""Define the table of results, and write it for a terminal, a notebook, CSV, Markdown and LaTeX."""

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

from sociolect.corpora.privacy import MIN_PEOPLE_PER_VALUE
from sociolect.corpora.tables import escape_formula, write_escaped_table
from sociolect.errors import format_count, printable
from sociolect.outputs import BACKUP_INFIX, discard, write_text
from sociolect.results import latex
from sociolect.results.disclosure import PrivateValues
from sociolect.statistics import SIGNIFICANCE_LEVEL

if TYPE_CHECKING:
    from pandas import DataFrame

Cell = str | float | None

_MAX_CONFUSION_CLASSES = 24
_MAX_UNBROKEN_LENGTH = 16  # characters of a word that a narrow terminal keeps in one line
NOT_ANONYMOUS = "This table is not anonymous: it describes or quotes single people."
_PEOPLE_COLUMNS = ("people", "speakers")


class FormattedNumber(str):
    """A table cell with a number that is already formatted. It is right-aligned, unlike text.

    Attributes:
        number: Its unrounded value, if it is one number.
    """

    number: float | None = None


class Percent(float):
    """A table cell with a percentage, which is shown to one decimal place."""


class PValue(float):
    """A table cell with a p-value, which `format_p_value` formats."""


@dataclass(frozen=True)
class Table:
    """A table of results, with a title and notes, that can be printed or saved in several formats.

    Attributes:
        name: The name of its files, without the extension, or its TensorBoard tag.
        names: How many of the first columns are row labels.
        notes: Sentences that are shown under it, in every format but CSV.
        is_compact: Whether it has so many columns that a terminal drops their padding.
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
        """Return a copy with its headings, and the text cells in `columns`, renamed by `labels`."""

        def relabel(heading: str, cell: Cell) -> Cell:
            if heading in columns and type(cell) is str:
                return labels.get(cell, cell)
            return cell

        rows = [
            [relabel(heading, cell) for heading, cell in zip(self.columns, row, strict=True)]
            for row in self.rows
        ]
        headings = [labels.get(heading, heading) for heading in self.columns]
        return replace(self, columns=headings, rows=rows)

    def with_notes(self, *notes: str) -> Self:
        """Return the table with some more notes under it."""
        return replace(self, notes=[*self.notes, *notes])

    def with_even_decimals(self) -> Self:
        """Return the table with the same number of decimals throughout each column."""
        columns = [_with_even_decimals(cells) for cells in zip(*self.rows, strict=True)]
        return replace(self, rows=[list(row) for row in zip(*columns, strict=True)])

    def for_sharing(self) -> Self:
        """Return an anonymised copy, without rows and columns about fewer than three people.

        A table that `is_personal` is kept whole, with a note that it is not anonymous.
        """
        if self.is_personal:
            return self.with_notes(NOT_ANONYMOUS)
        private = self.private
        indices = [
            index
            for index, heading in enumerate(self.columns)
            if index < self.names or not private.has_rare_value_in(heading, self.title)
        ]
        rows = [[row[index] for index in indices] for row in self._anonymised_rows()]
        notes = [private.anonymise_text(note) for note in self.notes]
        if len(rows) < len(self.rows) or len(indices) < len(self.columns):
            n_withheld = len(self.rows) - len(rows)
            withheld = format_count(n_withheld, "row") if n_withheld else "some columns"
            notes.append(
                f"Left out, because each describes fewer than {MIN_PEOPLE_PER_VALUE} people: "
                f"{withheld}."
            )
        return replace(
            self,
            title=private.anonymise_text(self.title),
            columns=[private.anonymise_text(self.columns[index]) for index in indices],
            rows=rows,
            notes=notes,
        )

    def _anonymised_rows(self) -> Iterator[list[Cell]]:
        """Yield the table's rows that are safe to publish, with their labels redacted.

        A row is dropped if it describes fewer than three people, or shows a value that could
        identify someone.
        """
        text_headings = compress(self.columns, (not is_numeric for is_numeric in self.numeric))
        headings = "\n".join(text_headings)
        is_people_column = [heading in _PEOPLE_COLUMNS for heading in self.columns]
        factor: Cell = ""
        for row in self.rows:
            if row[0] != "":  # a level's row leaves its factor to the row above
                factor = row[0]
            labels = [cell for cell in (factor, *row) if type(cell) is str]
            context = "\n".join([headings, *labels])
            if labels and any(map(_is_too_few_people, compress(row, is_people_column))):
                continue
            if any(self.private.has_rare_value_in(label, context) for label in labels):
                continue
            yield [
                self.private.anonymise_label(cell, context) if type(cell) is str else cell
                for cell in row
            ]

    @property
    def numeric(self) -> list[bool]:
        """Tell for each column whether it is numeric, that is, has no text cell."""
        columns = range(len(self.columns))
        return [not any(type(row[index]) is str for row in self.rows) for index in columns]

    def show(self, console: Console) -> None:
        """Print the table without wrapping numbers, or reading text as markup or control codes."""
        table = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
        margin = 1 if self.is_compact else 0  # rich takes a crowded column's padding from its text
        for index, (name, is_numeric) in enumerate(zip(self.columns, self.numeric, strict=True)):
            words = [word for row in self.rows for word in format_cell(row[index]).split()]
            longest = max(map(len, words + name.split()), default=1)
            table.add_column(
                _rich_text(name),
                justify="right" if is_numeric else "left",
                overflow="fold",
                min_width=longest if is_numeric else min(longest, _MAX_UNBROKEN_LENGTH) + margin,
            )
        for row in self.rows:
            table.add_row(*map(_rich_text, row))
        console.print(Text("\n") + _rich_text(self.title), style="bold")
        console.print(table, crop=False)
        for note in self.notes:
            console.print(_rich_text(note))

    def to_pandas(self) -> "DataFrame":
        """Return the table as a DataFrame, with its figures unrounded."""
        from pandas import DataFrame  # slow to import

        return DataFrame(list(self.rows), columns=list(self.columns))

    def as_code_block(self) -> str:
        """Return the table as a Markdown code block, so no cell is read as Markdown or HTML."""
        file = io.StringIO()
        width = max(120, 20 * len(self.columns))
        # In a notebook, a Console would show the table there, and write nothing to its file.
        self.show(Console(file=file, width=width, color_system=None, force_jupyter=False))
        return indent(file.getvalue().strip(), "    ")

    def as_markdown(self) -> str:
        """Return the table as Markdown, with its title above it and its notes below."""
        headings = [_markdown_cell(heading) for heading in self.columns]
        rows = [[_markdown_cell(cell) for cell in row] for row in self.rows]
        rule = ["---:" if numeric else "---" for numeric in self.numeric]
        lines = (f"| {' | '.join(row)} |\n" for row in (headings, rule, *rows))
        notes = (f"\n{_markdown_cell(note)}\n" for note in self.notes)
        return f"{_markdown_cell(self.title)}\n\n{''.join(lines)}{''.join(notes)}"

    def latex_panels(self) -> list[latex.Panel]:
        """Lay out the table in LaTeX, as several sub-tables (panels) if it is too wide for one."""
        columns = []
        for index, is_numeric in enumerate(self.numeric):
            cells = [format_cell(row[index]) for row in self.rows]
            columns.append(latex.Column(format_cell(self.columns[index]), cells, is_numeric))
        notes = [format_cell(note) for note in self.notes]
        return latex.lay_out(format_cell(self.title), columns, self.names, notes)

    def as_latex(self) -> str:
        """Return the table as LaTeX that fits an A4 page and names the packages that it needs."""
        return "".join(map(str, self.latex_panels()))

    def save(self, folder: Path) -> None:
        """Save the table in a folder as `name.csv`, `name.md` and `name.tex`.

        Whatever could identify a person is left out, unless the table `is_personal`: it is then
        saved whole, and marked as not anonymous.
        """
        table = self.for_sharing()
        columns = list(table.columns)
        rows = [[_csv_cell(cell) for cell in row] for row in table.rows]
        if table.is_personal:  # a CSV file has no place for a note
            columns.append("note")
            rows = [[*row, "not anonymous"] for row in rows]
        write_escaped_table(folder / f"{self.name}.csv", columns, rows)
        write_text(folder / f"{self.name}.md", table.as_markdown())
        write_text(folder / f"{self.name}.tex", table.as_latex())


def confusion_matrix(counts: Mapping[tuple[str, str], int], classes: Sequence[str]) -> Table:
    """Tabulate how often each true class got each prediction, for the first 24 classes.

    `counts` maps each (true class, predicted class) to its number of examples.
    """
    shown_classes = classes[:_MAX_CONFUSION_CLASSES]
    rows: list[list[Cell]] = []
    for true_class in shown_classes:
        row_counts = [counts.get((true_class, predicted), 0) for predicted in shown_classes]
        rows.append([true_class, *row_counts])
    title = "Confusion matrix: each class's examples, by what the model predicted"
    if len(classes) > len(shown_classes):
        title += f", for the first {len(shown_classes)} of {len(classes):,} classes"
    return Table("confusion", title, ("true class", *shown_classes), rows)


def discard_tables(folder: Path, keep: Collection[str]) -> None:
    """Discard the tables that `Table.save` wrote into a folder, except those named in `keep`."""
    for source in sorted(folder.glob("*.tex")):
        files = [source.with_suffix(ending) for ending in (".csv", ".md", ".tex")]
        is_stale = source.stem not in keep and BACKUP_INFIX not in source.stem
        if is_stale and all(file.exists() for file in files):
            for file in files:
                discard(file)


def as_html(blocks: Iterable[Table | str], warnings: Iterable[str] = ()) -> str:
    """Lay out warnings, tables and sentences for a notebook. No text is read as HTML or as TeX."""

    def html_row(cells: Iterable[Cell], tag: str) -> str:
        html_cells = (f"<{tag}>{html.escape(format_cell(cell))}</{tag}>" for cell in cells)
        return f"<tr>{''.join(html_cells)}</tr>"

    parts = [f"<p>Warning: {html.escape(text)}</p>" for text in warnings]
    for block in blocks:
        if isinstance(block, str):
            parts.append(f"<p>{html.escape(block)}</p>")
        else:
            rows = html_row(block.columns, "th")
            rows += "".join(html_row(row, "td") for row in block.rows)
            parts.append(f"<p><b>{html.escape(block.title)}</b></p><table>{rows}</table>")
            parts += [f"<p>{html.escape(note)}</p>" for note in block.notes]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def percent_cell(share: float | None) -> Percent | None:
    """Convert a proportion to a percentage cell for a table, or to None if it is None or NaN."""
    return None if share is None or isnan(share) else Percent(100 * share)


def number_cell(number: float | None, form: str = ".1f") -> FormattedNumber | None:
    """Make a table cell of a number in the format `form`, or return None for None or NaN."""
    if number is None or isnan(number):
        return None
    return formatted_number_cell(number, format(number, form))


def formatted_number_cell(number: float, text: str) -> FormattedNumber:
    """Make a numeric cell that shows `text`, and that remembers the unrounded number."""
    cell = FormattedNumber(text)
    cell.number = number
    return cell


def _is_too_few_people(count: Cell) -> bool:
    return isinstance(count, int) and count < MIN_PEOPLE_PER_VALUE


def _with_even_decimals(cells: Sequence[Cell]) -> list[Cell]:
    """Reformat a column's numbers so that all have as many decimals as the one with the most."""
    numbers = {
        index: cell.number
        for index, cell in enumerate(cells)
        if isinstance(cell, FormattedNumber) and cell.number is not None
    }
    decimals = max((len(str(cells[index]).partition(".")[2]) for index in numbers), default=0)
    return [
        number_cell(numbers[index], f".{decimals}f") if index in numbers else cell
        for index, cell in enumerate(cells)
    ]


def format_p_value(p: float) -> str:
    """Format a p-value to four decimals, never rounding a significant one up to 0.05."""
    if p < 0.0001:
        return "<0.0001"
    if p < SIGNIFICANCE_LEVEL:
        p = min(p, SIGNIFICANCE_LEVEL - 0.0001)
    return f"{p:.4f}"


def p_value_cell(p: float | None) -> PValue | None:
    """Return a p-value as a cell, or None if there is none."""
    return None if p is None else PValue(p)


def format_cell(cell: Cell) -> str:
    """Format a cell as the text that a reader sees. A missing value is "n/a"."""
    if isinstance(cell, str):
        return printable(cell)
    if cell is None or isnan(cell):
        return "n/a"
    if isinstance(cell, PValue):
        return format_p_value(cell)
    if isinstance(cell, Percent):
        return f"{cell:.1f}"
    if type(cell) is int:
        return f"{cell:,}"
    return f"{cell:.3f}"


def _rich_text(cell: Cell) -> Text:
    return Text(format_cell(cell))


def _csv_cell(cell: Cell) -> object:
    """Convert a cell for CSV: text can't run as a formula, figures stay numbers, NaN is empty."""
    if isinstance(cell, FormattedNumber) and cell.number is not None:
        return cell.replace(",", "").removeprefix("+")
    if isinstance(cell, PValue) and cell.is_integer():
        return int(cell)
    is_nan = cell != cell
    return None if is_nan else escape_formula(cell)


def _markdown_cell(cell: Cell) -> str:
    """Format a cell with everything escaped that Markdown would read as markup."""
    text = re.sub(r"[\\`*_\[\]|~$#]", r"\\\g<0>", format_cell(cell))
    return html.escape(text, quote=False)
