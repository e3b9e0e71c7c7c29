"""The results of studying a variable."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pandas import DataFrame

from sociolect.corpora.workbooks import MAX_ROWS, write_sheet
from sociolect.results.analysis import CorpusAnalysis
from sociolect.results.frames import cells, write_frame
from sociolect.statistics.model import Effect, Model
from sociolect.variables.models import Fits

_TABLES = ("tokens", "corpus", "speakers", "levels", "effects", "matching", "pairs")


@dataclass(repr=False, eq=False, kw_only=True)
class VariableAnalysis(CorpusAnalysis):
    """One linguistic variable in figures. Its tables are DataFrames: see docs/variables.md.

    Attributes:
        name: The corpus's name, for files.
        variants: Their names. The first is the outcome.
        unit: What is counted: a token or, for the rate of one variant, a word or an utterance.
        tokens: A row for each token, with the talk on each side.
        corpus, speakers, levels: Counts and shares: in all, by person, and by each factor's levels.
        attributes: The speakers' attributes, with a row for each row of `speakers`.
        model_labelled: For `variant` and each code, how many of the counted labels a model gave.
        has_formula: Whether the models are of a formula that was given.
        fits: The models of each variant that is an outcome, by its name.
        convergence: Whether partners grow more alike over a conversation.
        timelines: Who uses which variant when, by conversation.
        around: The talk around each token, for the report.
        warnings: A sentence for each reason to doubt a result, or why one isn't given.
        notes: A sentence for each thing that was left out by design.
        skipped: Counts by reason of what was read but not used as it stood.
        title: The corpus's name, for a report.
    """

    variants: Sequence[str]
    unit: str
    tokens: DataFrame
    levels: DataFrame
    model_labelled: Mapping[str, int]
    has_formula: bool
    fits: Mapping[str, Fits]

    @property
    def model(self) -> Model:
        """The model of the first variant."""
        return self.fits[self.variants[0]].model

    @property
    def effects(self) -> DataFrame:
        """The odds ratios of each variant's model."""
        return _stacked({variant: fits.model for variant, fits in self.fits.items()})

    @property
    def matching(self) -> DataFrame:
        """The same with `partner_habit` or, where people have no habit, with `partner_last`."""
        return _stacked({variant: fits.matching for variant, fits in self.fits.items()})

    @property
    def verdict(self) -> str:
        """One of `audience design`, `matching`, `both`, `neither` and `unknown`."""
        return self.fits[self.variants[0]].verdict

    def _figures(self) -> dict[str, Any]:
        models = {}
        for variant, fits in self.fits.items():
            unfitted = Model(fits.model.formula, fits.model.outcome, self.unit)
            models[variant] = {
                "model": fits.model.summary,
                "matching": (fits.matching or unfitted).summary,
                "verdict": fits.verdict,
            }
        return {
            "variants": list(self.variants),
            **super()._figures(),
            "model_labelled": self.model_labelled,
            "verdict": self.verdict,
            "models": models,
        }

    def _write_rows(self, folder: Path) -> None:
        for name in _TABLES:
            write_frame(folder / f"{name}.csv", getattr(self, name))
        if len(self.tokens) <= MAX_ROWS:
            rows = cells(self.tokens)
            write_sheet(
                folder / "tokens.xlsx", list(self.tokens), rows, "exclude", ("left", "right")
            )


def _stacked(models: Mapping[str, Model | None]) -> DataFrame:
    """Put the effects of each variant's model into one table."""
    rows = [
        (*effect, variant) for variant, model in models.items() if model for effect in model.terms
    ]
    return DataFrame(rows, columns=[*Effect._fields, "variant"])
