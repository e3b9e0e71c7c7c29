"""What was found about a variable, as tables to read."""

from dataclasses import replace

from pandas import DataFrame

from sociolect.errors import plural
from sociolect.results.courses import pairs_table
from sociolect.results.model_tables import NamedModel, brief_tables, whole_tables
from sociolect.results.tables import Cell, Table, figure
from sociolect.results.wording import Wording
from sociolect.variables.findings import wording_of
from sociolect.variables.results import VariableAnalysis

# The fields of `Fits` that hold a model, and what each adds to its heading.
_REMARKS = {"model": "", "matching": ", with matching", "same_rows": ", on the rows with a habit"}
_MOST_LEVELS_SHOWN = 30  # in a terminal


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


def main_tables(analysis: VariableAnalysis) -> list[Table]:
    """Make the tables that a terminal or a notebook shows."""
    tables = [levels_table(analysis, _MOST_LEVELS_SHOWN)]
    for named in named_models(analysis, "model"):
        tables += brief_tables(named)
    return [table for table in tables if table.rows]


def paper_tables(analysis: VariableAnalysis) -> list[Table]:
    """Make the tables for a paper."""
    tables = [levels_table(analysis), speakers_table(analysis)]
    for named in named_models(analysis):
        tables += whole_tables(named)
    return [*tables, pairs_table(analysis.convergence, f"“{analysis.variants[0]}”")]


def corpus_table(analysis: VariableAnalysis) -> Table:
    """Make the table of counts and shares in the whole corpus."""
    labels = ["conversations", "people"]
    return _shares_table(analysis, "corpus", "The whole corpus", analysis.corpus, labels)


def levels_table(analysis: VariableAnalysis, most: int | None = None) -> Table:
    """Make the table of counts and shares for each level of each factor."""
    levels = analysis.levels[:most]
    levels = levels.assign(factor=levels["factor"].map(Wording(noun="").title))
    title = "Counts and shares by level"
    if len(levels) < len(analysis.levels):
        title += f": the first {most} of levels.csv"
    return _shares_table(analysis, "levels", title, levels, ["factor", "level", "people"])


def speakers_table(analysis: VariableAnalysis, most: int | None = None) -> Table:
    """Make the table of each speaker's counts, from the one who uses the first variant most."""
    people = analysis.speakers.nlargest(most or len(analysis.speakers), "total")
    people = people.sort_values(f"share_{analysis.variants[0]}", ascending=False, kind="stable")
    return _shares_table(analysis, "speakers", "Each speaker's rate", people, ["speaker"])


def _shares_table(
    analysis: VariableAnalysis, name: str, title: str, frame: DataFrame, labels: list[str]
) -> Table:
    variants = analysis.variants
    form = ".1f" if len(variants) > 1 else ".2f"
    count_columns = [*labels, "total", *(f"n_{variant}" for variant in variants)]
    counts = frame[count_columns].to_numpy(object).tolist()
    percents = (100 * frame[[f"share_{variant}" for variant in variants]]).to_numpy().tolist()
    rows: list[list[Cell]] = [
        [*row_counts, *(figure(percent, form) for percent in row_percents)]
        for row_counts, row_percents in zip(counts, percents, strict=True)
    ]
    columns = [*labels, plural(analysis.unit), *variants, *(f"% {name}" for name in variants)]
    labelled = [f"{count:,} of “{column}”" for column, count in analysis.model_labelled.items()]
    if labelled:
        title += f", with model-labelled values ({', '.join(labelled)})"
    return Table(name, title, columns, rows, names=min(len(labels), 2))
