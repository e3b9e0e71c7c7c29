"""Restate a fit by sum contrasts, as the factor weights of Goldvarb and Rbrul.

Each figure is a weighted sum of the fitted coefficients, so it is what `contr.sum` gives in R.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from scipy.special import expit

from sociolect.statistics.design import Coefficient, Design, combination_numbers
from sociolect.statistics.estimability import FixedPart
from sociolect.statistics.fitting import Fit
from sociolect.statistics.formulas import Term
from sociolect.statistics.model import CentredFactor, CentredLevel, Factor, Level
from sociolect.statistics.support import Support

ONE_MORE = "+1"  # the level of a quantity, as Rbrul names it


class SumContrasts:
    """The centred estimates of one fitted design."""

    def __init__(self, design: Design, fixed: FixedPart, fit: Fit, support: Support) -> None:
        self._design = design
        self._fixed = fixed
        self._fit = fit
        self._support = support
        self._n_levels = {
            name: len(design.values[name].cat.categories)
            for name in filter(design.is_category, design.values)
        }

    def intercept(self) -> float | None:
        """Average the prediction over every category's levels, where each quantity is 0."""
        return self._estimate(term=(), cell={}, centred=())

    def factors(self, factors: Sequence[Factor], knockouts: Sequence[Level]) -> list[CentredFactor]:
        """Restate some factors, with the widest range first, and the quantities after those."""
        by_name = {factor.name: factor for factor in sorted(factors, key=lambda factor: factor.p)}
        restated = []
        for name in dict.fromkeys([*by_name, *(knockout.factor for knockout in knockouts)]):
            levels = [
                CentredLevel(knockout.level, knockout.rows, knockout.mean, is_knockout=True)
                for knockout in knockouts
                if knockout.factor == name
            ]
            if name in by_name:
                restated.append(self._factor(by_name[name], levels))
            else:
                restated.append(CentredFactor(name, levels, range=None, has_quantity=False))
        return sorted(restated, key=lambda factor: 1 if factor.range is None else -factor.range)

    def _factor(self, factor: Factor, knockouts: Sequence[CentredLevel]) -> CentredFactor:
        has_quantity = not all(name in self._n_levels for name in factor.variables)
        levels = self._levels(factor, has_quantity)
        levels.sort(key=lambda level: np.inf if level.estimate is None else -level.estimate)

        estimates = [level.estimate for level in levels if level.estimate is not None]
        span = None
        if len(estimates) == len(levels) > 1 and not has_quantity:
            span = float(np.ptp(estimates if self._design.is_linear else 100 * expit(estimates)))
        return CentredFactor(factor.name, [*levels, *knockouts], span, has_quantity)

    def _levels(self, factor: Factor, has_quantity: bool) -> list[CentredLevel]:
        """Estimate each combination of a term's categories, unless that singles people out."""
        design = self._design
        term = factor.variables
        categories = [name for name in term if name in self._n_levels]
        # As in R, a category is centred only if the rest of its term is in the model.
        margins = [set(), *map(set, design.formula.terms)]
        centred = [name for name in categories if set(term) - {name} in margins]
        is_estimated = bool(factor.effects) and (has_quantity or bool(centred))

        codes = [design.values[name].array.codes for name in categories]
        cells = combination_numbers([np.zeros(len(design.outcome), np.int64), *codes])
        levels = []
        for number, first_row in zip(*np.unique(cells, return_index=True), strict=True):
            in_cell = cells == number
            if self._support.singles_out(tuple(categories), in_cell):
                continue
            cell = {name: design.values[name].iloc[first_row] for name in categories}
            estimate = self._estimate(term, cell, centred) if is_estimated else None
            weight = None
            if estimate is not None and not (has_quantity or design.is_linear):
                weight = float(expit(estimate))
            level = CentredLevel(
                level=":".join(cell.get(name, ONE_MORE) for name in term),
                rows=int(design.weights[in_cell].sum()),
                mean=design.mean(in_cell),
                estimate=estimate,
                weight=weight,
            )
            levels.append(level)
        return levels

    def _estimate(
        self, term: Term, cell: Mapping[str, str], centred: Collection[str]
    ) -> float | None:
        """Estimate a term at some levels, averaged over the levels of the other categories."""
        quantities = set(term) - cell.keys()
        contrast = np.zeros(len(self._fixed.coefficients))
        for place, coefficient in enumerate(self._fixed.coefficients):
            if set(coefficient.term) - coefficient.levels.keys() == quantities:
                contrast[place] = self._share(coefficient, cell, centred)
        if not self._fixed.is_estimable(contrast):
            return None
        return float(contrast[self._fixed.is_fitted] @ self._fit.coefficients)

    def _share(
        self, coefficient: Coefficient, cell: Mapping[str, str], centred: Collection[str]
    ) -> float:
        """Find how much of one coefficient goes into a cell's estimate."""
        share = 1.0
        for name in {**coefficient.levels, **cell}:
            on_average = 1 / self._n_levels[name] if name in coefficient.levels else 1.0
            if name not in cell:
                share *= on_average
                continue
            in_cell = float(coefficient.levels.get(name, cell[name]) == cell[name])
            share *= in_cell - on_average if name in centred else in_cell
        return share
