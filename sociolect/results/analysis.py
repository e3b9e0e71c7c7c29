"""Define the base classes for the results of `describe` and `variable`, which need no training.

A result holds figures. The job that makes it also gives it a `Renderer`, which turns it into
sentences, tables and a page, so a result's type imports none of that code.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pandas import DataFrame

from sociolect.folders import REPORT
from sociolect.formats import DESCRIPTION
from sociolect.messages import show_sociolect_logs
from sociolect.outputs import build_folder, write_json
from sociolect.results.concordance import UtteranceContexts
from sociolect.results.disclosure import PrivateValues
from sociolect.results.frames import write_frame
from sociolect.results.summary import Summary
from sociolect.results.timelines import Timeline
from sociolect.statistics.convergence import Convergence

if TYPE_CHECKING:
    from sociolect.results.page import Page
    from sociolect.results.renderer import Renderer
    from sociolect.results.tables import Table

DESCRIPTION_FILE = "description.json"


@dataclass(repr=False, eq=False, kw_only=True)
class Analysis(ABC):
    """The results of a `describe` or `variable` analysis, to be saved as tables and a report.

    They may cover one corpus or several.
    """

    name: str
    warnings: Sequence[str]
    notes: Sequence[str]
    renderer: "Renderer[Any]"
    private: PrivateValues
    folder: Path | None = None

    @property
    def findings(self) -> list[str]:
        """Return the main results, in paragraphs to quote."""
        return self.renderer.findings(self)

    @property
    def summary(self) -> Summary:
        """Return the question and a short line for each main finding, which open the report."""
        return self.renderer.summary(self)

    @property
    def metrics(self) -> dict[str, Any]:
        """Return the analysis's counts, regressions and findings, as saved in `metrics.json`."""
        sentences = {"findings": self.findings, "warnings": self.warnings, "notes": self.notes}
        return self._counts_and_estimates() | sentences

    def main_tables(self) -> list["Table"]:
        """Make the tables that a terminal or a notebook shows."""
        return self.renderer.main_tables(self)

    def paper_tables(self) -> list["Table"]:
        """Make the full, journal-style result tables, which `save` writes into `tables/`."""
        return self.renderer.paper_tables(self)

    def page(self) -> "Page":
        """Build the content of the analysis's HTML report."""
        return self.renderer.page(self)

    @show_sociolect_logs()
    def save(
        self,
        folder: str | PathLike[str],
        chosen: DataFrame | Mapping[str, DataFrame] | None = None,
    ) -> Path:
        """Write the tables, `model.R` and the report into a folder, and return the report's path.

        Earlier results there, in which someone may have annotated a table, are moved aside.

        Args:
            folder: A new or empty folder, or one with earlier results.
            chosen: More tables by name, to write as `chosen_NAME.csv`. A single table, such as
                a description's `concordance`, is written as `chosen_switches.csv`.
        """
        more_tables = {"switches": chosen} if isinstance(chosen, DataFrame) else chosen or {}

        def write_files(draft: Path) -> None:
            self.write_into(draft)
            for name, rows in more_tables.items():
                write_frame(draft / f"chosen_{name}.csv", rows)

        path = Path(folder).expanduser()
        refusal = f"{path} holds other files. Name a new or empty folder for the results."
        build_folder(path, write_files, marker=DESCRIPTION_FILE, keep=False, refusal=refusal)
        self.folder = path
        return path / REPORT

    def write_into(self, folder: Path) -> None:
        """Write the analysis's tables, R script, metrics and reports into an empty folder."""
        self._write_data_tables(folder)
        write_json(folder / "metrics.json", self.metrics)
        write_json(folder / DESCRIPTION_FILE, DESCRIPTION.stamped({"name": self.name}))
        self.renderer.write(self, self.private, folder)

    @abstractmethod
    def _counts_and_estimates(self) -> dict[str, Any]:
        """Collect the analysis's counts and regression results, for `metrics.json`."""

    @abstractmethod
    def _write_data_tables(self, folder: Path) -> None:
        """Write the analysis's data tables into a folder, as CSV files. Subclasses implement it."""

    def __repr__(self) -> str:
        text = " Warning: ".join([" ".join(self.findings), *self.warnings])
        return f"<{type(self).__name__} of {self.name}. {text}>"

    def _repr_html_(self) -> str:
        return self.renderer.notebook_html(self, self.notes, self.warnings)


@dataclass(repr=False, eq=False, kw_only=True)
class CorpusAnalysis(Analysis):
    """The base class for the results of a `describe` or `variable` analysis of one corpus.

    Each subclass documents the attributes.
    """

    title: str
    where: str | None
    corpus: DataFrame
    speakers: DataFrame
    attributes: DataFrame
    convergence: Convergence
    timelines: Mapping[str, Timeline]
    quotations: DataFrame
    around: UtteranceContexts
    skipped: Counter[str]

    @property
    def subject(self) -> str:
        """Return the word for what was analysed: "selection" under `--where`, or else "corpus"."""
        return "selection" if self.where else "corpus"

    @property
    def pairs(self) -> DataFrame:
        """Return each conversation's two main speakers, with their rates in each half of it.

        The rate is of the corpus's second language, or of a linguistic variable's first variant.
        """
        return self.convergence.pairs

    def _counts_and_estimates(self) -> dict[str, Any]:
        return {
            **self.corpus.to_dict("records")[0],
            "where": self.where,
            "convergence": self.convergence.closing._asdict(),
            "skipped": dict(self.skipped),
        }
