"""The results of studying a variable."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pandas import DataFrame, concat

from sociolect.corpora.workbooks import MAX_ROWS, write_sheet
from sociolect.results.analysis import Analysis, cells, write_frame
from sociolect.results.concordance import Around
from sociolect.results.tables import Table
from sociolect.results.timelines import Timeline
from sociolect.statistics.convergence import Convergence
from sociolect.statistics.model import Model
from sociolect.variables import findings, tables
from sociolect.variables.models import Fits

if TYPE_CHECKING:
    from sociolect.results.page import Page

_TABLES = ("tokens", "corpus", "speakers", "levels", "effects", "matching", "pairs")


@dataclass(repr=False, eq=False)
class VariableAnalysis(Analysis):
    """One linguistic variable in figures. Its tables are DataFrames: see docs/variables.md.

    Attributes:
        name: The corpus's name, for files.
        variants: Their names. The first is the outcome.
        unit: What is counted: a token or, for the rate of one variant, a word or an utterance.
        tokens: A row for each token, with the talk on each side.
        corpus, speakers, levels: Counts and shares: in all, by person, and by each factor's levels.
        attributes: The speakers' attributes, with a row for each row of `speakers`.
        fits: The models of each variant that is an outcome, by its name.
        convergence: Whether partners grow more alike over a conversation.
        timelines: Who uses which variant when, by conversation.
        around: The talk around each token, for the report.
        warnings: A sentence for each reason to doubt a result, or why one isn't given.
        notes: A sentence for each thing that was left out by design.
        skipped: Counts by reason of what was read but not used as it stood.
        title: The corpus's name, for a report.
    """

    name: str
    variants: Sequence[str]
    unit: str
    tokens: DataFrame
    corpus: DataFrame
    speakers: DataFrame
    levels: DataFrame
    attributes: DataFrame
    fits: Mapping[str, Fits]
    convergence: Convergence
    timelines: Mapping[str, Timeline]
    around: Around
    warnings: Sequence[str]
    notes: Sequence[str]
    skipped: Counter[str]
    title: str

    @property
    def model(self) -> Model:
        """The model of the first variant."""
        return self.fits[self.variants[0]].model

    @property
    def effects(self) -> DataFrame:
        """The odds ratios of each variant's model."""
        return _stacked({name: own.model for name, own in self.fits.items()})

    @property
    def matching(self) -> DataFrame:
        """The same with `partner_habit` or, where people have no habit, with `partner_last`."""
        return _stacked({name: own.matching for name, own in self.fits.items()})

    @property
    def verdict(self) -> str:
        """One of `audience design`, `matching`, `both`, `neither` and `unknown`."""
        return findings.verdict(self, self.variants[0])

    @property
    def pairs(self) -> DataFrame:
        """Each pair's shares of the first variant, in each half of their conversation."""
        return self.convergence.pairs

    @property
    def findings(self) -> list[str]:
        """The main results, in paragraphs to quote."""
        return findings.findings(self)

    def main_tables(self) -> list[Table]:
        """The tables that a terminal or a notebook shows."""
        return tables.main_tables(self)

    def paper_tables(self) -> list[Table]:
        """The tables for a paper."""
        return tables.paper_tables(self)

    def page(self) -> "Page":
        """The report."""
        from sociolect.variables.page import variable_page  # its libraries are slow to import

        return variable_page(self)

    def _figures(self) -> dict[str, Any]:
        models = {
            name: {"model": own.model.summary, "matching": own.matching.summary}
            | {"verdict": findings.verdict(self, name)}
            for name, own in self.fits.items()
        }
        return {
            "variants": list(self.variants),
            **self.corpus.to_dict("records")[0],
            "verdict": self.verdict,
            "models": models,
            "convergence": self.convergence.closing._asdict(),
            "skipped": dict(self.skipped),
        }

    def _write_rows(self, folder: Path) -> None:
        for name in _TABLES:
            write_frame(folder / f"{name}.csv", getattr(self, name))
        if len(self.tokens) <= MAX_ROWS:
            columns, rows = list(self.tokens), cells(self.tokens)
            write_sheet(folder / "tokens.xlsx", columns, rows, "exclude", ("left", "right"))


def _stacked(models: Mapping[str, Model]) -> DataFrame:
    return concat(
        [own.effects.assign(variant=name) for name, own in models.items()], ignore_index=True
    )
