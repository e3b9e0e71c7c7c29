"""What the results of the jobs that need no training share: their folder, and how they show."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pandas import DataFrame, Series, factorize

from sociolect.corpora.tables import guarded, write_guarded
from sociolect.folders import REPORT, WITHOUT_TALK
from sociolect.formats import DESCRIPTION
from sociolect.messages import own_messages
from sociolect.outputs import build_folder, write_json, write_text
from sociolect.results.tables import Table, as_html

if TYPE_CHECKING:
    from sociolect.results.page import Page

MARKER = "description.json"
_AT_ONCE = 20_000  # rows


class Analysis(ABC):
    """Some findings about a corpus, with their tables and their page."""

    name: str
    warnings: Sequence[str]
    notes: Sequence[str]
    folder: Path | None = None

    @property
    @abstractmethod
    def findings(self) -> list[str]:
        """The main results, in paragraphs to quote."""

    @abstractmethod
    def main_tables(self) -> list[Table]:
        """The tables that a terminal or a notebook shows."""

    @abstractmethod
    def paper_tables(self) -> list[Table]:
        """The tables for a paper."""

    @abstractmethod
    def page(self) -> "Page":
        """The report."""

    @abstractmethod
    def _figures(self) -> dict[str, Any]:
        """The totals and the models, for `metrics`."""

    @abstractmethod
    def _write_rows(self, folder: Path) -> None:
        """Write the files that hold the DataFrames."""

    @property
    def metrics(self) -> dict[str, Any]:
        """The totals, the models and the sentences, as `metrics.json` holds them."""
        said = {"findings": self.findings, "warnings": self.warnings, "notes": self.notes}
        return self._figures() | said

    @own_messages()
    def save(
        self, folder: str | PathLike[str], chosen: Mapping[str, DataFrame] | None = None
    ) -> Path:
        """Write the tables and the report into a folder, and return the report's path.

        Earlier results there, in which someone may have coded a table, are moved aside.

        Args:
            folder: A new or empty folder, or one with earlier results.
            chosen: More tables to write, each as `chosen_NAME.csv`.
        """

        def fill(draft: Path) -> None:
            self.write_into(draft)
            for name, rows in (chosen or {}).items():
                write_frame(draft / f"chosen_{name}.csv", rows)

        path = Path(folder).expanduser()
        refusal = f"{path} holds other files. Name a new or empty folder for the results."
        build_folder(path, fill, marker=MARKER, keep=False, refusal=refusal)
        self.folder = path
        return path / REPORT

    def write_into(self, folder: Path) -> None:
        """Write every file into an empty folder."""
        from sociolect.results.page import render  # the charts' libraries are slow to import

        self._write_rows(folder)
        for table in self.paper_tables():
            table.save(folder / "tables")
        write_json(folder / "metrics.json", self.metrics)
        write_json(folder / MARKER, DESCRIPTION.stamped({"name": self.name}))
        write_text(folder / REPORT, render(page := self.page()))
        write_text(folder / WITHOUT_TALK, render(page.without_talk()))

    def __repr__(self) -> str:
        text = " Warning: ".join([" ".join(self.findings), *self.warnings])
        return f"<{type(self).__name__} of {self.name}. {text}>"

    def _repr_html_(self) -> str:
        return as_html([*self.findings, *self.main_tables(), *self.notes], self.warnings)


def cells(
    table: DataFrame, shown: Callable[[object], object] = lambda value: value
) -> Iterator[tuple[object, ...]]:
    """A table's rows, with None for a missing value. Each distinct value is `shown` only once."""

    def column_cells(column: Series) -> list[object]:
        places, values = factorize(column)
        plain = (int(v) if type(v) is float and v.is_integer() else v for v in values.tolist())
        return list(np.array([*map(shown, plain), shown(None)], object)[places])

    for start in range(0, len(table), _AT_ONCE):
        some = table[start : start + _AT_ONCE]
        yield from zip(*(column_cells(column) for _, column in some.items()), strict=True)


def write_frame(path: Path, table: DataFrame, for_r: bool = False) -> None:
    """Write CSV. For R, a missing value is NA, so the text NA gets an apostrophe."""
    marks: dict[object, str] = {None: "NA", "NA": "'NA"} if for_r else {}
    write_guarded(path, list(table), cells(table, lambda value: marks.get(value) or guarded(value)))
