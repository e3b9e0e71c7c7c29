"""Build the tables for checking a model: cross-tabulations, and comparisons of formulas."""

from collections.abc import Iterator

from pandas import DataFrame, isna

from sociolect.errors import format_count, plural
from sociolect.results.level_order import in_reading_order
from sociolect.results.model_tables import mean_cell
from sociolect.results.tables import Cell, FormattedNumber, Table, format_cell, number_cell
from sociolect.results.wording import p_cell
from sociolect.statistics.model import Model
from sociolect.statistics.model_comparison import ModelComparison
from sociolect.variables.results import VariableAnalysis

_AIC_NOTE = "The lower the AIC, the better the fit for its number of parameters."
_NESTED_TESTS_NOTE = (
    "Each row is a likelihood-ratio test of one formula against a smaller one nested in it. Where "
    "there is an F, it has the strictest small-sample correction among the added terms. The p of "
    "an added random effect is conservative."
)


def crosstab_grids(analysis: VariableAnalysis) -> dict[str, Table]:
    """Return a two-way table for each pair of categorical predictors, keyed by "A by B".

    The predictors are those of the first variant's regression. A cell has that variant's
    percentage, or a numeric outcome's mean, and the number of tokens.
    """
    grids = {}
    model = analysis.model
    factor_pairs = _first_outcome_cells(analysis).groupby(["factor", "other_factor"], sort=False)
    for (row_factor, column_factor), cells in factor_pairs:
        figures = {
            (cell.level, cell.other_level): _format_crosstab_cell(
                model, cell.tokens, cell.mean, cell.mark
            )
            for cell in cells.itertuples()
        }
        column_levels = in_reading_order(cells["other_level"])
        rows: list[list[Cell]] = []
        for row_level in in_reading_order(cells["level"]):
            rows.append([row_level, *(figures[row_level, level] for level in column_levels)])
        name = f"{row_factor} by {column_factor}"
        title = f"{name}: {_statistic_name(model)} ({plural(model.unit)})"
        grids[name] = Table("crosstab", title, [row_factor, *column_levels], rows)
    return grids


def crosstab_table(analysis: VariableAnalysis) -> Table:
    """Cross-tabulate each pair of factors in the first variant's regression, as one long table.

    A row is one pair of levels, with its token count and mean outcome. Its `mark` flags a cell with
    no tokens, no variation (a knockout) or too few people to show.
    """
    model = analysis.model
    rows: list[list[Cell]] = []
    for cell in _first_outcome_cells(analysis).itertuples():
        n_tokens = None if isna(cell.tokens) else int(cell.tokens)
        mean = None if isna(cell.mean) else mean_cell(model, cell.mean)
        rows.append(
            [
                cell.factor,
                cell.level,
                cell.other_factor,
                cell.other_level,
                n_tokens,
                mean,
                cell.mark,
            ]
        )
    units = plural(model.unit)
    statistic = _statistic_name(model)
    title = f"Cross-tabulations of the model's factors: {units} and {statistic}"
    label_columns = ("factor", "level", "by", "its level")
    columns = (*label_columns, units, statistic, "mark")
    return Table("crosstabs", title, columns, rows, names=len(label_columns))


def comparison_tables(analysis: VariableAnalysis) -> Iterator[Table]:
    """Yield tables that compare the user's regression formulas, separately for each variant.

    One table has the AICs, and another the likelihood-ratio tests of any nested formulas.
    """
    for number, (variant, models) in enumerate(analysis.fits.items(), start=1):
        if models.comparison is None:
            continue
        suffix = f"_{number}" if number > 1 else ""
        yield _aic_table(f"comparison{suffix}", variant, models.comparison)
        if models.comparison.tests:
            yield _nested_tests_table(f"nested{suffix}", variant, models.comparison)


def _aic_table(name: str, variant: str, comparison: ModelComparison) -> Table:
    """Return a table of each formula's parameters, log likelihood and AIC."""
    lowest_aic = min(comparison.aics)
    rows: list[list[Cell]] = [
        [
            f"{number}: {model.formula}",
            model.quality.n_parameters,
            number_cell(model.quality.log_likelihood, ".3f"),
            number_cell(model.quality.aic, ".2f"),
            number_cell(model.quality.aic - lowest_aic, ".2f"),
        ]
        for number, model in enumerate(comparison.models, start=1)
        if model.quality
    ]
    first_model = comparison.models[0]
    shared_rows = format_count(first_model.rows, first_model.unit)
    title = f"The formulas of “{variant}”, on the same {shared_rows}"
    columns = ["formula", "parameters", "log likelihood", "AIC", "above the lowest"]
    return Table(name, title, columns, rows, notes=[_AIC_NOTE])


def _nested_tests_table(name: str, variant: str, comparison: ModelComparison) -> Table:
    """Return a table with the likelihood-ratio test of each nested pair of formulas."""
    rows: list[list[Cell]] = []
    for larger, smaller, test in comparison.tests:
        f_cells: list[Cell] = [FormattedNumber(""), FormattedNumber("")]
        if test.f is not None:
            f_cells = [number_cell(test.f, ".2f"), int(test.denominator_df)]
        chi_square = number_cell(test.chi_square, ".2f")
        rows.append([f"{larger} against {smaller}", chi_square, test.df, *f_cells, p_cell(test.p)])
    columns = ["formulas", "chi-square", "df", "F", "F's error df", "p"]
    return Table(name, f"Nested formulas of “{variant}”", columns, rows, notes=[_NESTED_TESTS_NOTE])


def _first_outcome_cells(analysis: VariableAnalysis) -> DataFrame:
    return analysis.crosstabs[analysis.crosstabs["variant"] == analysis.first_outcome]


def _statistic_name(model: Model) -> str:
    return "mean" if model.is_linear else "%"


def _format_crosstab_cell(model: Model, n_tokens: float, mean: float, mark: str) -> FormattedNumber:
    """Format a cross-tabulation cell's mean, token count and `mark`, as "100.0 (12) knockout".

    `mark` flags a cell with no tokens or no variation. A cell with no mean shows only its mark.
    """
    if isna(mean):
        return FormattedNumber(mark)
    return FormattedNumber(
        f"{format_cell(mean_cell(model, mean))} ({int(n_tokens):,}) {mark}".rstrip()
    )
