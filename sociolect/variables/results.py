"""`VariableAnalysis`, which holds the results of studying a variable and saves them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pandas import DataFrame

from sociolect.corpora.workbooks import MAX_ROWS, write_sheet
from sociolect.results.analysis import CorpusAnalysis
from sociolect.results.frames import frame_cells, write_frame
from sociolect.statistics.crosstabs import CrossCell, cross_tabulate
from sociolect.statistics.model import Effect, Model
from sociolect.variables.models import VariantModels

# The attributes that are saved as CSV files of the same name.
_SAVED_TABLES = ("tokens", "corpus", "speakers", "levels", "effects", "weights", "crosstabs")
_SAVED_TRANSCRIPT_TABLES = ("matching", "pairs")
_WEIGHT_COLUMNS = (
    "factor",
    "level",
    "tokens",
    "share",
    "log_odds",
    "weight",
    "mean",
    "estimate",
    "range",
    "knockout",
    "variant",
)


@dataclass(repr=False, eq=False, kw_only=True)
class VariableAnalysis(CorpusAnalysis):
    """The counts and models of one linguistic variable, with tables as DataFrames.

    Attributes:
        name: The corpus's name, for files.
        outcome: The column that is studied, if the corpus is a token table.
        variants: The variants' names. The first is the outcome. A measurement has none.
        where: The condition that selected the tokens, if there was one.
        collapsed: A sentence that defines each collapsed level.
        factors: The user's own factors, which come first in `levels`.
        unit: What is counted: a token or, for the rate of one variant, a word or an utterance.
        tokens: A row for each token, with its context on each side.
        corpus, speakers, levels: Counts and shares: in all, by person, and by each factor's levels.
        attributes: The speakers' attributes, with a row for each row of `speakers`.
        model_labelled: For `variant` and each code, how many counted values are model-labelled.
        has_formula: Whether the models come from a formula, and not from the default terms.
        fits: The models of each modelled variant, or of the measurement, by its name.
        convergence: Whether partners grow more alike over a conversation.
        timelines: Who uses which variant when, by conversation.
        quotations, around: For the report, each token's context, and the utterances around it.
        private: The values that the shared tables and page must not show.
        warnings: A sentence for each reason to doubt a result, or why one isn't given.
        notes: A sentence for each thing that was left out by design.
        skipped: For each reason, how many items of the input were skipped or changed.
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
    fits: Mapping[str, VariantModels]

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
        """The estimated effects in each variant's model."""
        return _effects_table({variant: models.model for variant, models in self.fits.items()})

    @property
    def weights(self) -> DataFrame:
        """The factor weight of each level of each categorical factor, by sum contrasts.

        A measurement has `mean` and `estimate` in place of `share` and `log_odds`.
        """
        rows = []
        for variant, models in self.fits.items():
            mean_column = "mean" if models.model.is_linear else "share"
            estimate_column = "estimate" if models.model.is_linear else "log_odds"
            for factor in models.model.centred:
                if factor.has_quantity:
                    continue
                rows += [
                    {
                        "factor": factor.name,
                        "level": level.level,
                        "tokens": level.rows,
                        mean_column: level.mean,
                        estimate_column: level.estimate,
                        "weight": level.weight,
                        "range": factor.range,
                        "knockout": "yes" if level.is_knockout else "no",
                        "variant": variant,
                    }
                    for level in factor.levels
                ]
        return DataFrame(rows, columns=_WEIGHT_COLUMNS)

    @cached_property
    def crosstabs(self) -> DataFrame:
        """The cross-tabulation of each pair of categorical factors. A variant's share is `mean`."""
        rows = []
        for variant, models in self.fits.items():
            if models.model.whole_design:
                rows += [(*cell, variant) for cell in cross_tabulate(models.model.whole_design)]
        return DataFrame(rows, columns=[*CrossCell._fields, "variant"])

    @property
    def comparison(self) -> DataFrame:
        """With several formulas, each one's log likelihood and AIC on the rows that they share."""
        rows = []
        for variant, models in self.fits.items():
            if not models.comparison:
                continue
            rows += [
                (
                    number,
                    model.formula,
                    model.rows,
                    model.quality.n_parameters,
                    model.quality.log_likelihood,
                    model.quality.aic,
                    variant,
                )
                for number, model in enumerate(models.comparison.models, start=1)
                if model.quality
            ]
        columns = ("number", "formula", "tokens", "parameters", "log_likelihood", "aic", "variant")
        return DataFrame(rows, columns=columns)

    @property
    def matching(self) -> DataFrame:
        """The effects in the regression that tests whether speakers match their partner's usage.

        It adds `partner_habit`, the partner's log odds of the variant with other people. If too few
        partners have other conversations, it adds `partner_last`, their last token.
        """
        return _effects_table({variant: models.matching for variant, models in self.fits.items()})

    @property
    def verdict(self) -> str:
        """Why people adapt to a partner: `audience design`, `matching`, `both` or `neither`.

        Audience design is adapting to who the partner is, and matching is adapting to how they
        speak. It is `unknown` if the corpus can't tell.
        """
        return self.fits[self.first_outcome].verdict

    def _counts_and_estimates(self) -> dict[str, Any]:
        """Collect the variants' counts and regression results, for `metrics.json`.

        `model_labelled` counts the values that a model labelled. `convergence` says whether
        partners grow more alike, and `verdict` whether people adapt to who their partner is or to
        how they speak. An analysis of a token table has neither, and names its `outcome` column.
        """
        figures = {
            "variants": list(self.variants),
            **super()._counts_and_estimates(),
            "model_labelled": self.model_labelled,
            "models": {name: self._model_metrics(models) for name, models in self.fits.items()},
        }
        if self.outcome:
            del figures["convergence"]
            return {"outcome": self.outcome, **figures}
        return {**figures, "verdict": self.verdict}

    def _model_metrics(self, models: VariantModels) -> dict[str, object]:
        """Return summaries of one variant's regressions, for its entry in the file `metrics.json`.

        The keys are `model` and, where they apply, `matching` and `verdict` (on whether speakers
        copy their partner's usage), `other_formulas` and `comparison`.
        """
        metrics: dict[str, object] = {"model": models.model.summary}
        if not self.outcome:
            unfitted = Model(models.model.formula, models.model.outcome, self.unit)
            metrics["matching"] = (models.matching or unfitted).summary
            metrics["verdict"] = models.verdict
        if models.other_models:
            metrics["other_formulas"] = [model.summary for model in models.other_models]
        if models.comparison:
            metrics["comparison"] = {
                "aic": models.comparison.aics,
                "tests": [
                    {"larger": larger, "smaller": smaller, **test._asdict()}
                    for larger, smaller, test in models.comparison.tests
                ],
            }
        return metrics

    def _write_data_tables(self, folder: Path) -> None:
        names = list(_SAVED_TABLES)
        if not self.outcome:
            names += _SAVED_TRANSCRIPT_TABLES
        if len(self.comparison):
            names.append("comparison")
        for name in names:
            write_frame(folder / f"{name}.csv", getattr(self, name))
        if not self.outcome and len(self.tokens) <= MAX_ROWS:
            rows = frame_cells(self.tokens)
            write_sheet(
                folder / "tokens.xlsx", list(self.tokens), rows, "exclude", ("left", "right")
            )


def _effects_table(model_by_variant: Mapping[str, Model | None]) -> DataFrame:
    """Stack the effects of each variant's model into one table, with a `variant` column."""
    rows = []
    for variant, model in model_by_variant.items():
        if model:
            rows += [(*effect, variant) for effect in model.terms]
    return DataFrame(rows, columns=[*Effect._fields, "variant"])
