"""Cross-tabulate a model's categories two by two, to show its empty cells and knockouts."""

from collections.abc import Iterator
from itertools import combinations, product
from typing import NamedTuple

from pandas import DataFrame

from sociolect.statistics.design import Design
from sociolect.statistics.support import FEWEST_UNITS, Support

EMPTY = "empty"
KNOCKOUT = "knockout"
FEW_PEOPLE = f"under {FEWEST_UNITS} people"
_MOST_LEVELS = 30


class CrossCell(NamedTuple):
    """The rows that have one level of each of two categories.

    Attributes:
        tokens, mean: Their number and their mean outcome. Too few people's are withheld.
        mark: `EMPTY`, `KNOCKOUT`, `FEW_PEOPLE` or nothing.
    """

    factor: str
    level: str
    other_factor: str
    other_level: str
    tokens: int | None
    mean: float | None
    mark: str


def cross_tabulate(design: Design) -> list[CrossCell]:
    """List every cell of every pair of categories among a design's fixed terms."""
    if not design.n_observations:
        return []
    support = Support(design)
    levels = {}
    for name in dict.fromkeys(name for term in design.formula.terms for name in term):
        values = design.levels_of(name)
        if values is not None and 1 < len(values.categories) <= _MOST_LEVELS:
            levels[name] = [
                level
                for level in values.categories
                if not support.singles_out((name,), values == level)
            ]
    cells: list[CrossCell] = []
    for first, second in combinations(levels, 2):
        cells += _cells(design, support, {first: levels[first], second: levels[second]})
    return cells


def _cells(design: Design, support: Support, levels: dict[str, list[str]]) -> Iterator[CrossCell]:
    first, second = levels
    people = support.people_described((first, second))
    rows = DataFrame({"tokens": design.weights, "sum": design.weights * design.outcome})
    keys = [design.levels_of(first), design.levels_of(second)]
    sums = rows.groupby(keys, observed=True).sum().to_dict("index")
    n_people = design.groups[people].groupby(keys, observed=True).nunique() if people else None

    for pair in product(levels[first], levels[second]):
        place = (first, pair[0], second, pair[1])
        if pair not in sums:
            yield CrossCell(*place, tokens=0, mean=None, mark=EMPTY)
        elif n_people is not None and n_people.loc[pair].min() < FEWEST_UNITS:
            yield CrossCell(*place, tokens=None, mean=None, mark=FEW_PEOPLE)
        else:
            n_tokens = int(sums[pair]["tokens"])
            mean = sums[pair]["sum"] / n_tokens
            is_knockout = not design.is_linear and mean in (0, 1)
            yield CrossCell(*place, n_tokens, mean, KNOCKOUT if is_knockout else "")
