"""The tables by which a variationist checks her model: cross-tabulations, and formulas compared."""

from collections.abc import Iterator

from pandas import DataFrame, isna

from sociolect.errors import format_count, plural
from sociolect.results.level_order import in_reading_order
from sociolect.results.model_tables import mean_cell
from sociolect.results.tables import Cell, Figure, Table, figure, written
from sociolect.results.wording import p_cell
from sociolect.statistics.model import Model
from sociolect.variables.results import VariableAnalysis

_AIC = "The lower the AIC, the better the fit for its number of parameters."
_NESTED = (
    "Each row is a likelihood-ratio test of one formula against a smaller one inside it. An F has "
    "the strictest small-sample correction of the added terms. The p of an added random effect "
    "errs on the high side."
)


def crosstab_grids(analysis: VariableAnalysis) -> dict[str, Table]:
    """Make a grid for each pair of the first model's categories, by the pair's names."""
    grids = {}
    model = analysis.model
    pairs = _first_cells(analysis).groupby(["factor", "other_factor"], sort=False)
    for (first, second), cells in pairs:
        texts = {
            (cell.level, cell.other_level): _grid_cell(model, cell.tokens, cell.mean, cell.mark)
            for cell in cells.itertuples()
        }
        others = in_reading_order(cells["other_level"])
        rows: list[list[Cell]] = [
            [level, *(texts[level, other] for other in others)]
            for level in in_reading_order(cells["level"])
        ]
        title = f"{first} by {second}: {_measure(analysis)} ({plural(model.unit)})"
        columns = [first, *others]
        grids[f"{first} by {second}"] = Table("crosstab", title, columns, rows)
    return grids


def crosstab_table(analysis: VariableAnalysis) -> Table:
    """List every cell of those grids in one table."""
    rows: list[list[Cell]] = [
        [
            *(cell.factor, cell.level, cell.other_factor, cell.other_level),
            None if isna(cell.tokens) else int(cell.tokens),
            None if isna(cell.mean) else mean_cell(analysis.model, cell.mean),
            cell.mark,
        ]
        for cell in _first_cells(analysis).itertuples()
    ]
    columns = ("factor", "level", "by", "its level", plural(analysis.model.unit))
    title = f"Cross-tabulations of the model's factors: {columns[-1]} and {_measure(analysis)}"
    return Table("crosstabs", title, (*columns, _measure(analysis), "mark"), rows, names=4)


def comparison_tables(analysis: VariableAnalysis) -> Iterator[Table]:
    """Yield the AICs of each variant's formulas, and the tests of those that are nested."""
    for place, (variant, fits) in enumerate(analysis.fits.items(), start=1):
        if fits.comparison is None:
            continue
        suffix = f"_{place}" if place > 1 else ""
        models = fits.comparison.models
        lowest = min(fits.comparison.aics)
        rows: list[list[Cell]] = [
            [
                *(f"{number}: {model.formula}", model.quality.n_parameters),
                figure(model.quality.log_likelihood, ".3f"),
                figure(model.quality.aic, ".2f"),
                figure(model.quality.aic - lowest, ".2f"),
            ]
            for number, model in enumerate(models, start=1)
            if model.quality
        ]
        shared_rows = format_count(models[0].rows, models[0].unit)
        title = f"The formulas of “{variant}”, on the same {shared_rows}"
        columns = ["formula", "parameters", "log likelihood", "AIC", "above the lowest"]
        yield Table(f"comparison{suffix}", title, columns, rows, notes=[_AIC])

        rows = []
        for larger, smaller, test in fits.comparison.tests:
            f_cells: list[Cell] = [Figure(""), Figure("")]
            if test.f is not None:
                f_cells = [figure(test.f, ".2f"), int(test.denominator_df)]
            chi_square = figure(test.chi_square, ".2f")
            rows.append(
                [f"{larger} against {smaller}", chi_square, test.df, *f_cells, p_cell(test.p)]
            )
        if rows:
            columns = ["formulas", "chi-square", "df", "F", "F's error df", "p"]
            title = f"Nested formulas of “{variant}”"
            yield Table(f"nested{suffix}", title, columns, rows, notes=[_NESTED])


def _first_cells(analysis: VariableAnalysis) -> DataFrame:
    return analysis.crosstabs[analysis.crosstabs["variant"] == analysis.first_outcome]


def _measure(analysis: VariableAnalysis) -> str:
    return "mean" if analysis.model.is_linear else "%"


def _grid_cell(model: Model, n_rows: float, mean: float, mark: str) -> Figure:
    if isna(mean):
        return Figure(mark)
    return Figure(f"{written(mean_cell(model, mean))} ({int(n_rows):,}) {mark}".rstrip())
