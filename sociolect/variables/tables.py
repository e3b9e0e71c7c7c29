"""Build the formatted tables of a variable's analysis, for a notebook, the report or a paper."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from pandas import DataFrame

from sociolect.errors import plural
from sociolect.results.convergence_report import convergence_pairs_table
from sociolect.results.model_tables import NamedModel, effects_tables, full_model_tables
from sociolect.results.tables import Cell, Table, number_cell
from sociolect.results.weights_table import weights_table
from sociolect.results.wording import Wording, decimals_for_measurements
from sociolect.statistics.model import Model
from sociolect.variables.findings import model_wording
from sociolect.variables.model_checks import comparison_tables, crosstab_table
from sociolect.variables.results import VariableAnalysis

_MAX_LEVELS_IN_NOTEBOOK = 30


def main_models(analysis: VariableAnalysis) -> list[NamedModel]:
    """List each variant's main regression, with the name `model`, `model_2` and so on.

    The main regression is the default one, or that of the user's first formula.
    """
    by_variant = {variant: models.model for variant, models in analysis.fits.items()}
    return list(_name_models(analysis, by_variant, name="model", remark=""))


def matching_models(analysis: VariableAnalysis) -> list[NamedModel]:
    """List the extra regressions that test whether speakers match their partner's usage.

    They are the model with the partner's usage as a predictor, and any refit of the main model,
    without it, to the same rows.
    """
    matching = {}
    without_habit = {}
    for variant, models in analysis.fits.items():
        if models.matching is not None and models.matching is not models.model:
            matching[variant] = models.matching
        if models.without_habit is not None and models.without_habit is not models.model:
            without_habit[variant] = models.without_habit
    return [
        *_name_models(analysis, matching, "matching", ", with matching"),
        *_name_models(analysis, without_habit, "same_rows", ", on the rows with a habit"),
    ]


def _name_models(
    analysis: VariableAnalysis, by_variant: Mapping[str, Model], name: str, remark: str
) -> Iterator[NamedModel]:
    """Yield each variant's model with a file name and the phrases for reporting it.

    The names are `name`, `name_2` and so on. `remark` is appended to the titles of its tables.
    """
    for number, variant in enumerate(analysis.fits, start=1):
        if variant in by_variant:
            model = by_variant[variant]
            wording = replace(model_wording(analysis, variant, model), heading_suffix=remark)
            yield NamedModel(name if number == 1 else f"{name}_{number}", model, wording)


def comparison_models(analysis: VariableAnalysis) -> list[NamedModel]:
    """List the regressions of a user's second and later formulas, for the report's tables.

    Any that was refitted to the rows that all the formulas can use, to compare them, is listed too.
    """
    named_models = []
    for main, models in zip(main_models(analysis), analysis.fits.values(), strict=True):
        originals = [models.model, *models.other_models]
        compared = models.comparison.models if models.comparison else originals
        for number, (model, refitted) in enumerate(zip(originals, compared, strict=True), start=1):
            name = f"{main.name}_formula_{number}"
            remark = f", by formula {number}"
            if model is not models.model:
                named_models.append(
                    NamedModel(name, model, replace(main.wording, heading_suffix=remark))
                )
            if refitted is not model:
                wording = replace(
                    main.wording, heading_suffix=f"{remark} on the rows that all can use"
                )
                named_models.append(NamedModel(f"{name}_compared", refitted, wording))
    return named_models


def all_models(analysis: VariableAnalysis) -> list[NamedModel]:
    """List all of a variable's regressions: main, partner-matching, and alternative formulas."""
    return [*main_models(analysis), *matching_models(analysis), *comparison_models(analysis)]


def weights_tables(models: Iterable[NamedModel]) -> list[Table]:
    """Return a table of variationist factor weights for each fitted model and robustness refit."""
    return [
        weights_table(member)
        for model in models
        for member in model.with_refits()
        if member.model.fit
    ]


def main_tables(analysis: VariableAnalysis) -> list[Table]:
    """Return the tables that a notebook displays for a linguistic variable's analysis.

    They have the counts by factor level and the regression effects or, if the input was a token
    table, variationist factor weights. Any comparison of formulas follows.
    """
    models = main_models(analysis)
    if analysis.outcome and analysis.model.fit:
        tables = weights_tables(models)
    else:
        tables = [levels_table(analysis, _MAX_LEVELS_IN_NOTEBOOK)]
        for model in models:
            tables += effects_tables(model)
    tables += comparison_tables(analysis)
    return [table for table in tables if table.rows]


def paper_tables(analysis: VariableAnalysis) -> list[Table]:
    """Return a variable's formatted tables for publication, which are saved in `tables/`."""
    tables = [levels_table(analysis), speakers_table(analysis), crosstab_table(analysis)]
    tables += weights_tables([*main_models(analysis), *comparison_models(analysis)])
    for model in all_models(analysis):
        tables += full_model_tables(model)
    tables += comparison_tables(analysis)
    if not analysis.outcome:
        tables.append(convergence_pairs_table(analysis.convergence, f"“{analysis.first_outcome}”"))
    return tables


def share_or_mean_column(analysis: VariableAnalysis) -> str:
    """Name the column of a variable's count tables that has the first variant's proportion.

    For a numeric outcome, the column is `mean`.
    """
    return f"share_{analysis.variants[0]}" if analysis.variants else "mean"


def overall_counts_table(analysis: VariableAnalysis) -> Table:
    """Tabulate each variant's count and percentage, or a numeric outcome's mean, in the corpus."""
    label_columns = ["people"] if analysis.outcome else ["conversations", "people"]
    statistic = "percentages" if analysis.variants else "mean"
    title = f"Counts and {statistic} in the {analysis.subject}"
    return _counts_table(analysis, "corpus", title, analysis.corpus, label_columns)


def levels_table(analysis: VariableAnalysis, max_rows: int | None = None) -> Table:
    """Return a table of the variants' counts and percentages, or means, at each factor level."""
    levels = analysis.levels[:max_rows]
    wording = Wording(noun="", keeps_column_names=bool(analysis.outcome))
    levels = levels.assign(factor=levels["factor"].map(wording.title))
    statistic = "percentages" if analysis.variants else "means"
    title = f"Counts and {statistic} by level"
    if len(levels) < len(analysis.levels):
        title += f": the first {max_rows} of levels.csv"
    return _counts_table(analysis, "levels", title, levels, ["factor", "level", "people"])


def speakers_table(analysis: VariableAnalysis, max_rows: int | None = None) -> Table:
    """Return a table of each speaker's variant counts and percentages, or mean numeric outcome.

    The speaker with the highest percentage of the first variant, or mean, comes first. With
    `max_rows`, only the speakers who have the most tokens are kept.
    """
    speakers = analysis.speakers.nlargest(max_rows or len(analysis.speakers), "total")
    speakers = speakers.sort_values(share_or_mean_column(analysis), ascending=False, kind="stable")
    title = "Each speaker's rate, in %" if analysis.variants else "Each speaker's mean"
    table = _counts_table(analysis, "speakers", title, speakers, ["speaker"])
    return replace(table, is_personal=True)


def _counts_table(
    analysis: VariableAnalysis, name: str, title: str, counts: DataFrame, label_columns: list[str]
) -> Table:
    """Format variant counts as a `Table`, with percentages or a numeric outcome's mean and SD.

    `label_columns` are the columns of `counts` that come first, such as the speaker's name.
    """
    variants = analysis.variants
    if variants:
        statistics = 100 * counts[[f"share_{variant}" for variant in variants]]
        statistic_headings = [f"% {variant}" for variant in variants]
        number_format = ".1f" if len(variants) > 1 else ".2f"
    else:
        statistics = counts[["mean", "standard_deviation"]]
        statistic_headings = ["mean", "standard deviation"]
        number_format = f".{decimals_for_measurements(analysis.corpus['standard_deviation'])}f"

    count_columns = [*label_columns, "total", *(f"n_{variant}" for variant in variants)]
    rows: list[list[Cell]] = counts[count_columns].to_numpy(object).tolist()
    for row, values in zip(rows, statistics.to_numpy().tolist(), strict=True):
        row.extend(number_cell(value, number_format) for value in values)

    model_labels = [f"{count:,} of “{column}”" for column, count in analysis.model_labelled.items()]
    if model_labels:
        title += f", with model-labelled values ({', '.join(model_labels)})"
    columns = [*label_columns, plural(analysis.unit), *variants, *statistic_headings]
    return Table(name, title, columns, rows, names=min(len(label_columns), 2))
