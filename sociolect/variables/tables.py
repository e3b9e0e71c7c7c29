"""What was found about a variable, as tables to read."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from pandas import DataFrame

from sociolect.errors import plural
from sociolect.results.courses import pairs_table
from sociolect.results.effects import Wording, effects_table, paper_table
from sociolect.results.tables import Cell, Table, figure
from sociolect.statistics.model import Model
from sociolect.variables.findings import wording_of

if TYPE_CHECKING:
    from sociolect.variables.results import VariableAnalysis

_REMARKS = {"model": "", "matching": ", with matching", "same_rows": ", on the rows with a habit"}
_SHOWN = 30  # levels, in a terminal


class Named(NamedTuple):
    """A model, with its table's name and the words for it."""

    name: str
    model: Model
    wording: Wording


def models(results: "VariableAnalysis", kind: str) -> Iterator[Named]:
    """One kind of each variant's `Fits`, unless it repeats `model`. Later ones have a number."""
    for number, (variant, fits) in enumerate(results.fits.items(), 1):
        if (model := getattr(fits, kind)) and (kind == "model" or model is not fits.model):
            name = kind + f"_{number}" * (number > 1)
            wording = replace(wording_of(results, variant, model), remark=_REMARKS[kind])
            yield Named(name, model, wording)


def main_tables(results: "VariableAnalysis") -> list[Table]:
    """The tables that a terminal or a notebook shows."""
    effects = (effects_table(*own) for own in models(results, "model"))
    return [table for table in (levels_table(results, _SHOWN), *effects) if table.rows]


def paper_tables(results: "VariableAnalysis") -> list[Table]:
    """The tables for a paper."""
    whole = (paper_table(*own) for kind in ("model", "matching") for own in models(results, kind))
    pairs = pairs_table(results.convergence, f"“{results.variants[0]}”")
    return [levels_table(results), speakers_table(results), *whole, *without_habit(results), pairs]


def without_habit(results: "VariableAnalysis") -> list[Table]:
    """The effects without the habit, on the rows that have one, where those are only some."""
    return [effects_table(*own) for own in models(results, "same_rows")]


def corpus_table(results: "VariableAnalysis") -> Table:
    """The counts and the shares in the whole corpus."""
    return _shares(
        results, "corpus", "The whole corpus", results.corpus, ["conversations", "people"]
    )


def levels_table(results: "VariableAnalysis", most: int | None = None) -> Table:
    """The counts and the shares for each level of each factor."""
    levels = results.levels[:most]
    levels = levels.assign(factor=levels["factor"].map(Wording("", "").title))
    title = "Counts and shares by level"
    title += f": the first {most} of levels.csv" * (len(levels) < len(results.levels))
    return _shares(results, "levels", title, levels, ["factor", "level", "people"])


def speakers_table(results: "VariableAnalysis", most: int | None = None) -> Table:
    """Each speaker's counts and shares, from the one who uses the first variant most."""
    people = results.speakers.nlargest(most or len(results.speakers), "total")
    people = people.sort_values(f"share_{results.variants[0]}", ascending=False, kind="stable")
    return _shares(results, "speakers", "Each speaker's rate", people, ["speaker"])


def _shares(
    results: "VariableAnalysis", name: str, title: str, frame: DataFrame, labels: list[str]
) -> Table:
    variants, form = results.variants, ".1f" if len(results.variants) > 1 else ".2f"
    counts = frame[[*labels, "total", *(f"n_{own}" for own in variants)]].to_numpy(object).tolist()
    shares = (100 * frame[[f"share_{own}" for own in variants]]).to_numpy().tolist()
    rows: list[list[Cell]] = [
        [*row, *(figure(share, form) for share in own)]
        for row, own in zip(counts, shares, strict=True)
    ]
    columns = [*labels, plural(results.unit), *variants, *(f"% {own}" for own in variants)]
    return Table(name, title, columns, rows, names=min(len(labels), 2))
