"""A table of results, in a terminal, in TensorBoard and as CSV."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from sociolect.corpora.files import write_table

Cell = str | float | None


@dataclass(frozen=True)
class Table:
    """Rows under a title. `name` is for its file, or its TensorBoard tag."""

    name: str
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def show(self, console: Console) -> None:
        """Print it. A corpus's text is never read as markup or control codes."""
        table = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False)
        for index, name in enumerate(self.columns):
            numeric = not any(isinstance(row[index], str) for row in self.rows)
            table.add_column(_text(name), justify="right" if numeric else "left", overflow="fold")
        for row in self.rows:
            table.add_row(*map(_text, row))
        console.print(Text("\n") + _text(self.title), style="bold")
        console.print(table)

    def as_code_block(self) -> str:
        """Markdown in which nothing is read as Markdown or HTML."""
        file = io.StringIO()
        self.show(Console(file=file, width=max(120, 20 * len(self.columns)), color_system=None))
        return indent(file.getvalue().strip(), "    ")

    def save(self, folder: Path) -> None:
        """Write `name.csv`."""
        write_table(folder / f"{self.name}.csv", self.columns, self.rows)


def printable(text: str) -> str:
    """Without line breaks, or codes that a terminal would obey."""
    return "".join(c if c.isprintable() else " " for c in text)


def _text(cell: Cell) -> Text:
    if isinstance(cell, str):
        return Text(printable(cell))
    return Text("n/a" if cell is None else f"{cell:,}" if isinstance(cell, int) else f"{cell:.3f}")
