"""The results of studying a variable."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pandas import DataFrame

from sociolect.corpora.workbooks import MAX_ROWS, write_sheet
from sociolect.results.analysis import CorpusAnalysis
from sociolect.results.frames import cells, write_frame
from sociolect.statistics.crosstabs import CrossCell, cross_tabulate
from sociolect.statistics.model import Effect, Model
from sociolect.variables.models import Fits

_TABLES = ("tokens", "corpus", "speakers", "levels", "effects", "weights", "crosstabs")
_TABLES_OF_TRANSCRIPTS = ("matching", "pairs")
_WEIGHT_COLUMNS = (
    *("factor", "level", "tokens", "share", "log_odds", "weight"),
    *("mean", "estimate", "range", "knockout", "variant"),
)


@dataclass(repr=False, eq=False, kw_only=True)
class VariableAnalysis(CorpusAnalysis):
    """One linguistic variable in figures. Its tables are DataFrames: see docs/variables.md.

    Attributes:
        name: The corpus's name, for files.
        outcome: The column that is studied, if the corpus is a token table.
        variants: Their names. The first is the outcome. A measurement has none.
        where: The condition that chose the tokens, if there was one.
        collapsed: A sentence for each level that joins others.
        factors: The user's own factors, which come first in `levels`.
        unit: What is counted: a token or, for the rate of one variant, a word or an utterance.
        tokens: A row for each token, with the talk on each side.
        corpus, speakers, levels: Counts and shares: in all, by person, and by each factor's levels.
        attributes: The speakers' attributes, with a row for each row of `speakers`.
        model_labelled: For `variant` and each code, how many of the counted labels a model gave.
        has_formula: Whether the models are of a formula that was given.
        fits: The models of each variant that is an outcome, or of the measurement, by its name.
        convergence: Whether partners grow more alike over a conversation.
        timelines: Who uses which variant when, by conversation.
        quotations, around: For the report, each token's two sides, and the talk around it.
        private: The values that the shared tables and page must not show.
        warnings: A sentence for each reason to doubt a result, or why one isn't given.
        notes: A sentence for each thing that was left out by design.
        skipped: Counts by reason of what was read but not used as it stood.
        title: The corpus's name, for a report.
    """

    outcome: str | None
    variants: Sequence[str]
    collapsed: Sequence[str]
    factors: Sequence[str]
    unit: str
    tokens: DataFrame
    levels: DataFrame
    model_labelled: Mapping[str, int]
    has_formula: bool
    fits: Mapping[str, Fits]

    @property
    def first_outcome(self) -> str:
        """The name of the first variant, or of the measurement."""
        return next(iter(self.fits))

    @property
    def model(self) -> Model:
        """The model of the first variant."""
        return self.fits[self.first_outcome].model

    @property
    def effects(self) -> DataFrame:
        """The effects of each variant's model."""
        return _stacked({variant: fits.model for variant, fits in self.fits.items()})

    @property
    def weights(self) -> DataFrame:
        """Each category's levels by sum contrasts. A measurement's have `mean` and `estimate`."""
        rows = []
        for variant, fits in self.fits.items():
            mean, estimate = ("mean", "estimate") if fits.model.is_linear else ("share", "log_odds")
            for factor in fits.model.centred:
                rows += [
                    {
                        "factor": factor.name,
                        "level": level.level,
                        "tokens": level.rows,
                        mean: level.mean,
                        estimate: level.estimate,
                        "weight": level.weight,
                        "range": factor.range,
                        "knockout": "yes" if level.is_knockout else "no",
                        "variant": variant,
                    }
                    for level in factor.levels
                    if not factor.has_quantity
                ]
        return DataFrame(rows, columns=_WEIGHT_COLUMNS)

    @cached_property
    def crosstabs(self) -> DataFrame:
        """Each cell of each pair of the model's categories. Of a variant, `mean` is its share."""
        rows = [
            (*cell, variant)
            for variant, fits in self.fits.items()
            if fits.model.whole_design
            for cell in cross_tabulate(fits.model.whole_design)
        ]
        return DataFrame(rows, columns=[*CrossCell._fields, "variant"])

    @property
    def comparison(self) -> DataFrame:
        """Each formula's fit on the rows that all can use, if several were given."""
        rows = [
            (
                number,
                model.formula,
                model.rows,
                model.quality.n_parameters,
                model.quality.log_likelihood,
                model.quality.aic,
                variant,
            )
            for variant, fits in self.fits.items()
            if fits.comparison
            for number, model in enumerate(fits.comparison.models, start=1)
            if model.quality
        ]
        columns = ("number", "formula", "tokens", "parameters", "log_likelihood", "aic", "variant")
        return DataFrame(rows, columns=columns)

    @property
    def matching(self) -> DataFrame:
        """The same with `partner_habit` or, where people have no habit, with `partner_last`."""
        return _stacked({variant: fits.matching for variant, fits in self.fits.items()})

    @property
    def verdict(self) -> str:
        """One of `audience design`, `matching`, `both`, `neither` and `unknown`."""
        return self.fits[self.first_outcome].verdict

    def _figures(self) -> dict[str, Any]:
        figures = {
            "variants": list(self.variants),
            **super()._figures(),
            "model_labelled": self.model_labelled,
            "models": {variant: self._summaries(fits) for variant, fits in self.fits.items()},
        }
        if self.outcome:
            del figures["convergence"]
            return {"outcome": self.outcome, **figures}
        return {**figures, "verdict": self.verdict}

    def _summaries(self, fits: Fits) -> dict[str, Any]:
        summaries: dict[str, Any] = {"model": fits.model.summary}
        if not self.outcome:
            unfitted = Model(fits.model.formula, fits.model.outcome, self.unit)
            summaries["matching"] = (fits.matching or unfitted).summary
            summaries["verdict"] = fits.verdict
        if fits.others:
            summaries["other_formulas"] = [model.summary for model in fits.others]
        if fits.comparison:
            summaries["comparison"] = {
                "aic": fits.comparison.aics,
                "tests": [
                    {"larger": larger, "smaller": smaller, **test._asdict()}
                    for larger, smaller, test in fits.comparison.tests
                ],
            }
        return summaries

    def _write_rows(self, folder: Path) -> None:
        for name in _TABLES if self.outcome else (*_TABLES, *_TABLES_OF_TRANSCRIPTS):
            write_frame(folder / f"{name}.csv", getattr(self, name))
        if len(self.comparison):
            write_frame(folder / "comparison.csv", self.comparison)
        if not self.outcome and len(self.tokens) <= MAX_ROWS:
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
