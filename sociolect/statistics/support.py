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

from sociolect.arrays import Ints, Mask, count_distinct_by_group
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
        """Find a term's correction. A logistic model's has none if it is compared within all units.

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
        corrections += self._slope_corrections(term, fitted)
        if self._design.is_linear and not corrections:
            return self._residual_correction(fitted)
        return min(corrections, key=lambda correction: correction.df, default=None)

    def _slope_corrections(self, term: Term, fitted: Sequence[Coefficient]) -> list[Correction]:
        """Correct a term whose effect may differ between groups, as each gives it only once.

        A formula says so by a random slope, or by an intercept such as `(1 | speaker:style)`.
        """
        variables = self._design.formula.variables

        def columns_of(names: Term) -> set[str]:
            return {column for name in names for column in variables[name].columns}

        corrections = []
        for random in self._design.formula.random:
            if any(columns_of(slope) <= columns_of(term) for slope in random.slopes):
                n_units = self._design.n_groups(random.group)
                corrections.append(Correction(term_name(random.group), n_units, n_units - 1))
            elif columns_of(term) < set(random.group):
                group = tuple(name for name in random.group if name not in columns_of(term))
                n_groups = self._design.n_groups(group)
                width = sum(coefficient.term == term for coefficient in fitted)
                df = max(width * (n_groups - 1), 1)
                corrections.append(Correction(term_name(group), width * n_groups, df))
        return corrections

    def _residual_correction(self, fitted: Sequence[Coefficient]) -> Correction:
        """Correct a linear model's term that is compared within groups, whose means cost a row."""
        groups = (random.group for random in self._design.formula.random)
        finest = max(groups, key=self._design.n_groups)
        n_units = self._design.n_observations - self._design.n_groups(finest)
        n_within = sum(not self._compares_units(each, term_name(finest)) for each in fitted)
        return Correction("row", n_units, max(n_units - n_within, 1))

    def rare_cells(self, term: Term) -> dict[tuple[str, ...], str]:
        """Find the combinations of a term's categories that too few units have, and which unit."""
        return self._rare_cells(term, self._counted_units(term))

    def rarely_varying_unit(self, term: Term) -> str | None:
        """Name a unit of which too few differ from the rest in one of a term's numbers."""
        for name in term:
            for unit in self._counted_units((name,)):
                if self._rarely_varies(name, unit):
                    return unit
        return None

    def rests_on_few_speakers(self, term: Term) -> bool:
        """Tell whether a value of a term is in the talk of very few of several speakers."""
        if self._design.is_case_study:
            return False
        has_rare_number = any(self._rarely_varies(name, "speaker") for name in term)
        return has_rare_number or bool(self._rare_cells(term, ["speaker"]))

    def people_described(self, term: Term) -> list[str]:
        """List whose attribute one of a term's variables is: `speaker`, `partner` or nobody's."""
        return [unit for unit in ("speaker", "partner") if unit in self._counted_units(term)]

    def singles_out(self, term: Term, rows: Mask) -> bool:
        """Tell whether naming some rows' levels would give an attribute of very few people."""
        people = (self._units[unit][rows] for unit in self.people_described(term))
        return any(len(np.unique(numbers)) < FEWEST_UNITS for numbers in people)

    def _rare_cells(self, term: Term, units: Sequence[str]) -> dict[tuple[str, ...], str]:
        categories = [self._design.values[name] for name in term if self._design.is_category(name)]
        if not categories:
            return {}
        cells = combination_numbers([column.array.codes for column in categories])
        _, first_rows = np.unique(cells, return_index=True)
        rare = {}
        for unit in reversed(units):
            is_known = self._units[unit] >= 0
            n_units = count_distinct_by_group(
                cells[is_known], self._units[unit][is_known], len(first_rows)
            )
            for row in first_rows[n_units < FEWEST_UNITS]:
                rare[tuple(column.iloc[row] for column in categories)] = unit
        return rare

    def _rarely_varies(self, variable: str, unit: str) -> bool:
        """Tell whether all but a few units have one and the same number throughout."""
        if self._design.is_category(variable):
            return False
        values = self._design.values[variable].to_numpy()
        units = self._units[unit]
        lowest = np.full(units.max() + 1, np.inf)
        highest = -lowest
        np.minimum.at(lowest, units[units >= 0], values[units >= 0])
        np.maximum.at(highest, units[units >= 0], values[units >= 0])
        _, n_alike = np.unique(lowest[lowest == highest], return_counts=True)
        return bool(len(lowest) - n_alike.max(initial=0) < FEWEST_UNITS)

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

    def _counted_units(self, term: Term) -> list[str]:
        """List the units of which a term needs enough: those that a variable of it describes."""
        return [unit for unit in self._units if any(self._is_between(name, unit) for name in term)]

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
