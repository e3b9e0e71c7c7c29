"""A table of results, in a terminal, in TensorBoard, and as CSV, Markdown and LaTeX."""

import html
import io
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import isnan
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Self

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from sociolect.corpora.tables import guarded, write_guarded
from sociolect.errors import printable
from sociolect.outputs import EARLIER, discard, write_text

if TYPE_CHECKING:
    from pandas import DataFrame

Cell = str | float | None

_MOST_CONFUSED = 24  # classes
_UNBROKEN = 16  # characters of a word that a narrow terminal keeps in one line
LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # after a row's end, they would be its options
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"},
    "−": "$-$",
    "χ": r"$\chi$",
    "²": "$^2$",
}


class Figure(str):
    """A number that is written out already, and is aligned as one."""


class Percent(float):
    """A share in %, which is shown to one decimal place."""


class PValue(float):
    """A probability, which is shown to two significant figures."""


@dataclass(frozen=True)
class Table:
    """Rows under a title.

    Attributes:
        name: For its file, or its TensorBoard tag.
        names: How many of the first columns say what a row is.
        notes: Sentences that stand under it, in every form but CSV.
        is_compact: Whether LaTeX sets it in small type, so that many columns fit a portrait page.
    """

    name: str
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    names: int = 1
    notes: Sequence[str] = ()
    is_compact: bool = False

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

    def as_latex(self) -> str:
        """The table as a LaTeX float, for the booktabs package."""
        head, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in (self.columns, *self.rows))
        alignment = "".join("r" if numeric else "l" for numeric in self.numeric)
        lines = [
            *(r"\begin{table}", r"\centering", rf"\caption{{{_latex(self.title)}}}"),
            *([r"\footnotesize\setlength{\tabcolsep}{2pt}"] if self.is_compact else []),
            *(rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", head, r"\midrule", *rows),
            *(r"\bottomrule", r"\end{tabular}"),
            *(rf"\par\smallskip{{\footnotesize {_latex(note)}\par}}" for note in self.notes),
            *(r"\end{table}", ""),
        ]
        return "\n".join(lines)

    def save(self, folder: Path) -> None:
        """Write `name.csv`, `name.md` and `name.tex`."""
        rows = (map(_csv, row) for row in self.rows)
        write_guarded(folder / f"{self.name}.csv", self.columns, rows)
        write_text(folder / f"{self.name}.md", self.as_markdown())
        write_text(folder / f"{self.name}.tex", self.as_latex())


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
    for latex in sorted(folder.glob("*.tex")):
        files = [latex.with_suffix(ending) for ending in (".csv", ".md", ".tex")]
        if latex.stem not in keep and EARLIER not in latex.stem and all(map(Path.exists, files)):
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
    return None if number is None or isnan(number) else Figure(format(number, form))


def p_value(p: float | None) -> PValue | None:
    """A p-value as a cell, or None if there is none."""
    return None if p is None else PValue(p)


def written(cell: Cell) -> str:
    """A cell as people read it."""
    if isinstance(cell, str):
        return printable(cell)
    if cell is None or isnan(cell):
        return "n/a"
    return format(cell, {int: ",", Percent: ".1f", PValue: ".2g"}.get(type(cell), ".3f"))


def _text(cell: Cell) -> Text:
    return Text(written(cell))


def _csv(cell: Cell) -> object:
    """A cell that no spreadsheet would run. A negative figure stays a number, and NaN is empty."""
    if isinstance(cell, Figure) and re.fullmatch(r"-\d+(\.\d+)?", cell):
        return cell
    return None if cell != cell else guarded(cell)


def _markdown(cell: Cell) -> str:
    text = re.sub(r"[\\`*_\[\]|~$#]", r"\\\g<0>", written(cell))
    return html.escape(text, quote=False)


def _latex(cell: Cell) -> str:
    return "".join(LATEX.get(sign, sign) for sign in written(cell))
