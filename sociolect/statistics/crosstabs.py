"""Cross-tabulate a model's categories two by two, to show its empty cells and knockouts."""

from collections.abc import Iterator
from itertools import combinations, product
from typing import NamedTuple

from pandas import DataFrame

from sociolect.statistics.clusters import MIN_CLUSTERS, Clusters
from sociolect.statistics.design import Design
from sociolect.statistics.formulas import variables_in

EMPTY = "empty"
KNOCKOUT = "knockout"
FEW_PEOPLE = f"under {MIN_CLUSTERS} people"
_MAX_LEVELS = 30


class CrossCell(NamedTuple):
    """One cell of the cross-tabulation of two categorical variables.

    Attributes:
        tokens, mean: The cell's row count and mean outcome, or None if too few people are in it.
        mark: `EMPTY`, `KNOCKOUT`, `FEW_PEOPLE` or an empty string.
    """

    factor: str
    level: str
    other_factor: str
    other_level: str
    tokens: int | None
    mean: float | None
    mark: str


def cross_tabulate(design: Design) -> list[CrossCell]:
    """Return the cells of the cross-tabulation of each pair of categorical fixed effects."""
    if not design.n_observations:
        return []
    clusters = Clusters(design)
    levels = {}
    for name in variables_in(design.formula.terms):
        values = design.as_categorical(name)
        if values is not None and 1 < len(values.categories) <= _MAX_LEVELS:
            levels[name] = [
                level
                for level in values.categories
                if not clusters.is_identifying((name,), values == level)
            ]
    cells: list[CrossCell] = []
    for first, second in combinations(levels, 2):
        cells += _crosstab_cells(design, clusters, {first: levels[first], second: levels[second]})
    return cells


def _crosstab_cells(
    design: Design, clusters: Clusters, levels: dict[str, list[str]]
) -> Iterator[CrossCell]:
    """Yield a cell for each combination of the `levels` of two variables."""
    first, second = levels
    people = clusters.people_described((first, second))
    rows = DataFrame({"tokens": design.weights, "sum": design.weights * design.outcome})
    keys = [design.as_categorical(first), design.as_categorical(second)]
    sums = rows.groupby(keys, observed=True).sum().to_dict("index")
    n_people = design.groups[people].groupby(keys, observed=True).nunique() if people else None

    for pair in product(levels[first], levels[second]):
        labels = (first, pair[0], second, pair[1])
        if pair not in sums:
            yield CrossCell(*labels, tokens=0, mean=None, mark=EMPTY)
        elif n_people is not None and n_people.loc[pair].min() < MIN_CLUSTERS:
            yield CrossCell(*labels, tokens=None, mean=None, mark=FEW_PEOPLE)
        else:
            n_tokens = int(sums[pair]["tokens"])
            mean = sums[pair]["sum"] / n_tokens
            is_knockout = not design.is_linear and mean in (0, 1)
            yield CrossCell(*labels, n_tokens, mean, KNOCKOUT if is_knockout else "")
