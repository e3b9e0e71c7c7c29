"""What was found about a variable, as tables to read."""

from collections.abc import Iterable
from dataclasses import replace

from pandas import DataFrame

from sociolect.errors import plural
from sociolect.results.courses import pairs_table
from sociolect.results.model_tables import NamedModel, brief_tables, whole_tables
from sociolect.results.tables import Cell, Table, figure
from sociolect.results.weights_table import weights_table
from sociolect.results.wording import Wording, decimals_for
from sociolect.variables.findings import wording_of
from sociolect.variables.model_checks import comparison_tables, crosstab_table
from sociolect.variables.results import VariableAnalysis

# The fields of `Fits` that hold a model, and what each adds to its heading.
_REMARKS = {"model": "", "matching": ", with matching", "same_rows": ", on the rows with a habit"}
_MOST_LEVELS_SHOWN = 30  # in a notebook


def named_models(analysis: VariableAnalysis, *kinds: str) -> list[NamedModel]:
    """List each variant's models, or some kinds of them. Later variants' names have a number."""
    models = []
    for kind in kinds or _REMARKS:
        for number, (variant, fits) in enumerate(analysis.fits.items(), start=1):
            model = getattr(fits, kind)
            if model is None or (kind != "model" and model is fits.model):
                continue
            wording = replace(wording_of(analysis, variant, model), remark=_REMARKS[kind])
            models.append(NamedModel(kind if number == 1 else f"{kind}_{number}", model, wording))
    return models


def formula_models(analysis: VariableAnalysis) -> list[NamedModel]:
    """List the models of the further formulas, and any that were refitted to be compared."""
    models = []
    for first, fits in zip(named_models(analysis, "model"), analysis.fits.values(), strict=True):
        as_written = [fits.model, *fits.others]
        compared = fits.comparison.models if fits.comparison else as_written
        for number, (model, refitted) in enumerate(zip(as_written, compared, strict=True), start=1):
            name = f"{first.name}_formula_{number}"
            remark = f", by formula {number}"
            if model is not fits.model:
                models.append(NamedModel(name, model, replace(first.wording, remark=remark)))
            if refitted is not model:
                wording = replace(first.wording, remark=f"{remark} on the rows that all can use")
                models.append(NamedModel(f"{name}_compared", refitted, wording))
    return models


def all_models(analysis: VariableAnalysis) -> list[NamedModel]:
    """List every regression that has a table."""
    return [*named_models(analysis), *formula_models(analysis)]


def weights_tables(models: Iterable[NamedModel]) -> list[Table]:
    """Make the journal's table of some models, and of those that are fitted beside them."""
    members = (member for named in models for member in named.family())
    return [weights_table(member) for member in members if member.model.fit]


def main_tables(analysis: VariableAnalysis) -> list[Table]:
    """Make the tables that a notebook shows."""
    models = named_models(analysis, "model")
    if analysis.outcome and analysis.model.fit:
        tables = weights_tables(models)
    else:
        tables = [levels_table(analysis, _MOST_LEVELS_SHOWN)]
        for named in models:
            tables += brief_tables(named)
    return [table for table in (*tables, *comparison_tables(analysis)) if table.rows]


def paper_tables(analysis: VariableAnalysis) -> list[Table]:
    """Make the tables for a paper."""
    tables = [levels_table(analysis), speakers_table(analysis), crosstab_table(analysis)]
    tables += weights_tables([*named_models(analysis, "model"), *formula_models(analysis)])
    for named in all_models(analysis):
        tables += whole_tables(named)
    tables += comparison_tables(analysis)
    if not analysis.outcome:
        tables.append(pairs_table(analysis.convergence, f"“{analysis.first_outcome}”"))
    return tables


def main_column(analysis: VariableAnalysis) -> str:
    """Name the counts' column that has the first variant's share, or the mean measurement."""
    return f"share_{analysis.variants[0]}" if analysis.variants else "mean"


def corpus_table(analysis: VariableAnalysis) -> Table:
    """Make the table of counts and shares in the whole corpus."""
    labels = ["people"] if analysis.outcome else ["conversations", "people"]
    title = f"Counts and {'shares in %' if analysis.variants else 'mean'} in the {analysis.subject}"
    return _shares_table(analysis, "corpus", title, analysis.corpus, labels)


def levels_table(analysis: VariableAnalysis, most: int | None = None) -> Table:
    """Make the table of counts and shares for each level of each factor."""
    levels = analysis.levels[:most]
    wording = Wording(noun="", keeps_names=bool(analysis.outcome))
    levels = levels.assign(factor=levels["factor"].map(wording.title))
    title = f"Counts and {'shares in %' if analysis.variants else 'means'} by level"
    if len(levels) < len(analysis.levels):
        title += f": the first {most} of levels.csv"
    return _shares_table(analysis, "levels", title, levels, ["factor", "level", "people"])


def speakers_table(analysis: VariableAnalysis, most: int | None = None) -> Table:
    """Make the table of each speaker's counts, from the one who uses the first variant most."""
    people = analysis.speakers.nlargest(most or len(analysis.speakers), "total")
    people = people.sort_values(main_column(analysis), ascending=False, kind="stable")
    title = f"Each speaker's {'rate, in %' if analysis.variants else 'mean'}"
    table = _shares_table(analysis, "speakers", title, people, ["speaker"])
    return replace(table, is_personal=True)


def _shares_table(
    analysis: VariableAnalysis, name: str, title: str, frame: DataFrame, labels: list[str]
) -> Table:
    variants = analysis.variants
    form = ".1f" if len(variants) > 1 else ".2f"
    count_columns = [*labels, "total", *(f"n_{variant}" for variant in variants)]
    counts = frame[count_columns].to_numpy(object).tolist()
    figures = 100 * frame[[f"share_{variant}" for variant in variants]]
    headings = [f"% {name}" for name in variants]
    if not variants:
        figures = frame[["mean", "standard_deviation"]]
        headings = ["mean", "standard deviation"]
        form = f".{decimals_for(analysis.corpus['standard_deviation'])}f"
    rows: list[list[Cell]] = [
        [*row_counts, *(figure(number, form) for number in row_figures)]
        for row_counts, row_figures in zip(counts, figures.to_numpy().tolist(), strict=True)
    ]
    columns = [*labels, plural(analysis.unit), *variants, *headings]
    labelled = [f"{count:,} of “{column}”" for column, count in analysis.model_labelled.items()]
    if labelled:
        title += f", with model-labelled values ({', '.join(labelled)})"
    return Table(name, title, columns, rows, names=min(len(labels), 2))
