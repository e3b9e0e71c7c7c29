"""Turn an analysis into sentences, tables, an R script and an HTML report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from sociolect.folders import REPORT, REPORT_WITHOUT_TEXT
from sociolect.outputs import write_text
from sociolect.results.disclosure import PrivateValues
from sociolect.results.model_tables import NamedModel
from sociolect.results.r_script import write_r_script
from sociolect.results.summary import Summary
from sociolect.results.tables import Table, as_html

if TYPE_CHECKING:
    from sociolect.results.page import Page

Result = TypeVar("Result")


@dataclass(frozen=True)
class Renderer(Generic[Result]):
    """The functions that turn one kind of analysis result into text, tables and an HTML report.

    Attributes:
        summary: Makes the lines that open the report, and that a terminal prints.
        findings: Makes the paragraphs to quote.
        main_tables: Makes the tables for a notebook.
        paper_tables: Makes the tables for a paper.
        models: Lists the regressions that have a table.
        page: Makes the report.
    """

    summary: Callable[[Result], Summary]
    findings: Callable[[Result], list[str]]
    main_tables: Callable[[Result], list[Table]]
    paper_tables: Callable[[Result], list[Table]]
    models: Callable[[Result], list[NamedModel]]
    page: Callable[[Result], "Page"]

    def write(self, result: Result, private: PrivateValues, folder: Path) -> None:
        """Write a result's journal-style tables, R script and HTML reports into a folder.

        One report is complete and one is anonymised. `private` holds the identifying values to keep
        out of the tables.
        """
        from sociolect.results.page import render  # the charts' libraries are slow to import

        for table in self.paper_tables(result):
            replace(table, private=private).save(folder / "tables")
        write_r_script(folder, self.models(result))
        page = self.page(result)
        write_text(folder / REPORT, render(page))
        write_text(folder / REPORT_WITHOUT_TEXT, render(page.without_talk()))

    def notebook_html(self, result: Result, notes: Sequence[str], warnings: Sequence[str]) -> str:
        """Return an analysis's findings, main tables, notes and warnings as HTML for a notebook."""
        return as_html([*self.findings(result), *self.main_tables(result), *notes], warnings)
