"""Count the people behind each term of a regression, which decide its degrees of freedom.

A term that doesn't change within a speaker, such as gender, is known only as well as the number of
speakers allows. The same goes for partners, conversations, and any other group with a random
effect. All of these are called *units*. Nothing here depends on the names or the order of levels.
"""

from collections.abc import Sequence
from functools import cache
from math import sqrt
from typing import NamedTuple

import numpy as np
from scipy.sparse import block_array, coo_array
from scipy.sparse.csgraph import connected_components

from sociolect.arrays import Ints, Mask, distinct
from sociolect.statistics.design import UNITS, Coefficient, Design, combination_numbers
from sociolect.statistics.formulas import Term, term_name

FEWEST_UNITS = 3  # on each side of a comparison
_MOST_WITHIN = 0.1  # of a variable's variance. An age that rises between talks is still a person's


class Correction(NamedTuple):
    """The small-sample correction of a term: the between-within method.

    Attributes:
        unit: What the term is compared between, such as `speaker`.
        n_units: How many independent comparisons those give.
        df: That number, less the coefficients that are estimated between the same units.
    """

    unit: str
    n_units: int
    df: int

    @property
    def scale(self) -> float:
        """The factor for a standard error, as maximum likelihood divides by `n_units`, not `df`."""
        return sqrt(self.n_units / self.df)


class Support:
    """The units behind the terms of one design."""

    def __init__(self, design: Design) -> None:
        self._design = design
        groupings = [(unit,) for unit in UNITS] + [term.group for term in design.formula.random]
        self._units = {
            term_name(columns): design.group_numbers(columns)
            for columns in dict.fromkeys(groupings)
        }
        self._is_between = cache(self._varies_only_between)
        self._n_circles = cache(self._count_closed_circles)

    def correction(self, term: Term, fitted: Sequence[Coefficient]) -> Correction | None:
        """Find a term's correction, or None if it is compared within all the units.

        Args:
            term: One of the design's.
            fitted: The coefficients that are fitted, without the intercept.
        """
        corrections = []
        for unit in self._units:
            between = [each for each in fitted if self._compares_units(each, unit)]
            if not any(coefficient.term == term for coefficient in between):
                continue
            n_coefficients = len(between)
            n_units = int(self._units[unit].max()) + 1
            n_circles = self._n_circles(unit)
            if 1 < n_circles < n_units:
                # Each circle has its own mean, which takes the place of the intercept.
                n_units = max(n_units - n_circles, n_circles)
            else:
                n_coefficients += 1
            corrections.append(Correction(unit, n_units, max(n_units - n_coefficients, 1)))
        for random in self._design.formula.random:
            if any(set(slope) <= set(term) for slope in random.slopes):
                unit = term_name(random.group)
                n_units = int(self._units[unit].max()) + 1
                corrections.append(Correction(unit, n_units, n_units - 1))
        return min(corrections, key=lambda correction: correction.df, default=None)

    def rare_cells(self, term: Term) -> dict[tuple[str, ...], str]:
        """Find the combinations of a term's categories that too few units have, and which unit."""
        categories = [self._design.values[name] for name in term if self._design.is_category(name)]
        if not categories:
            return {}
        cells = combination_numbers([column.array.codes for column in categories])
        _, first_rows = np.unique(cells, return_index=True)
        rare = {}
        for unit in reversed(self._counted_units(term)):
            is_known = self._units[unit] >= 0
            n_units = distinct(cells[is_known], self._units[unit][is_known], len(first_rows))
            for row in first_rows[n_units < FEWEST_UNITS]:
                rare[tuple(column.iloc[row] for column in categories)] = unit
        return rare

    def rarely_varying_unit(self, term: Term) -> str | None:
        """Name a unit of which too few differ from the rest in one of a term's numbers."""
        for name in term:
            if self._design.is_category(name):
                continue
            values = self._design.values[name].to_numpy()
            for unit in self._counted_units((name,)):
                units = self._units[unit]
                lowest = np.full(units.max() + 1, np.inf)
                highest = -lowest
                np.minimum.at(lowest, units[units >= 0], values[units >= 0])
                np.maximum.at(highest, units[units >= 0], values[units >= 0])
                _, n_alike = np.unique(lowest[lowest == highest], return_counts=True)
                if len(lowest) - n_alike.max(initial=0) < FEWEST_UNITS:
                    return unit
        return None

    def singles_out(self, term: Term, rows: Mask) -> bool:
        """Tell whether naming some rows' levels would give an attribute of very few people."""
        for unit in ("speaker", "partner"):
            is_personal = any(self._is_between(name, unit) for name in term)
            if is_personal and len(np.unique(self._units[unit][rows])) < FEWEST_UNITS:
                return True
        return False

    def _compares_units(self, coefficient: Coefficient, unit: str) -> bool:
        """Tell whether a coefficient rests on differences between units.

        It does if it sets nothing against anything within a unit. So `gender:slot` does, where the
        formula has no `gender`: each slot then has a coefficient for men, and one for women.
        """
        within = [name for name in coefficient.term if not self._is_between(name, unit)]
        is_only_split = all(
            name in coefficient.levels and name not in coefficient.references for name in within
        )
        return is_only_split and len(within) < len(coefficient.term)

    def _units_between(self, term: Term) -> list[str]:
        """List the units within which none of a term's variables changes."""
        return [unit for unit in self._units if all(self._is_between(name, unit) for name in term)]

    def _counted_units(self, term: Term) -> list[str]:
        """List the units of which a term needs enough. Every term needs enough speakers."""
        return list(dict.fromkeys(["speaker", *self._units_between(term)]))

    def _varies_only_between(self, variable: str, unit: str) -> bool:
        """Tell whether nearly all of a variable's variance lies between some units."""
        is_known = self._units[unit] >= 0
        if not is_known.any():
            return False
        units = self._units[unit][is_known]
        weights = self._design.weights[is_known]
        unit_sizes = np.bincount(units, weights)
        column = self._design.values[variable]
        if self._design.is_category(variable):
            # The sums of squares of all the levels' indicators together.
            levels = column.array.codes[is_known]
            counts = coo_array((weights, (units, levels))).tocsr()
            total = weights.sum() - (np.bincount(levels, weights) ** 2).sum() / weights.sum()
            within = weights.sum() - (counts.power(2).sum(axis=1) / unit_sizes).sum()
        else:
            values = column.to_numpy()[is_known]
            values = values - values[0]  # so that a constant has no rounding error
            total = weights @ values**2 - (weights @ values) ** 2 / weights.sum()
            unit_sums = np.bincount(units, weights * values)
            within = weights @ values**2 - (unit_sums**2 / unit_sizes).sum()
        return bool(total > 0 and within <= _MOST_WITHIN * total)

    def _count_closed_circles(self, unit: str) -> int:
        """Count the groups of people that no conversation links, if conversations have an effect.

        People who talk only with each other share that effect, so a couple is one comparison.
        """
        has_effect = any(term.group == ("conversation",) for term in self._design.formula.random)
        if not has_effect or unit not in ("speaker", "partner"):
            return 1
        is_known = self._units[unit] >= 0
        return _count_components(self._units[unit][is_known], self._units["conversation"][is_known])


def _count_components(people: Ints, conversations: Ints) -> int:
    _, conversations = np.unique(conversations, return_inverse=True)
    meetings = coo_array((np.ones(len(people)), (people, conversations))).tocsr()
    n_components, _ = connected_components(block_array([[None, meetings], [meetings.T, None]]))
    return int(n_components)
