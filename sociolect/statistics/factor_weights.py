"""Compute the factor weights of Goldvarb and Rbrul, by re-expressing a fit in sum contrasts.

Each estimate is a linear combination of the fitted coefficients, and equals R's with `contr.sum`.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from scipy.special import expit

from sociolect.statistics.clusters import Clusters
from sociolect.statistics.design import Coefficient, Design, combination_codes
from sociolect.statistics.estimability import FixedEffectsMatrix
from sociolect.statistics.fitting import Fit
from sociolect.statistics.formulas import Term
from sociolect.statistics.model import CentredFactor, CentredLevel, Factor, Level

SLOPE_LABEL = "+1"  # Rbrul's label for the slope of a numeric variable


class SumContrasts:
    """Converts a fit with treatment contrasts to sum contrasts (deviation coding)."""

    def __init__(
        self, design: Design, fixed: FixedEffectsMatrix, fit: Fit, clusters: Clusters
    ) -> None:
        self._design = design
        self._fixed = fixed
        self._fit = fit
        self._clusters = clusters
        self._n_levels = {
            name: len(design.values[name].cat.categories)
            for name in filter(design.is_category, design.values)
        }

    def intercept(self) -> float | None:
        """Return the grand mean over all factor levels, with every numeric variable at 0."""
        return self._estimate(term=(), cell={}, centred=())

    def factors(self, factors: Sequence[Factor], knockouts: Sequence[Level]) -> list[CentredFactor]:
        """Return the factors in sum contrasts, by descending range and with numeric ones last."""
        by_name = {factor.name: factor for factor in sorted(factors, key=lambda factor: factor.p)}
        centred_factors = []
        for name in dict.fromkeys([*by_name, *(knockout.factor for knockout in knockouts)]):
            levels = [
                CentredLevel(knockout.level, knockout.rows, knockout.mean, is_knockout=True)
                for knockout in knockouts
                if knockout.factor == name
            ]
            if name in by_name:
                centred_factors.append(self._centred_factor(by_name[name], levels))
            else:
                centred_factors.append(CentredFactor(name, levels, range=None, has_quantity=False))
        return sorted(
            centred_factors, key=lambda factor: 1 if factor.range is None else -factor.range
        )

    def _centred_factor(self, factor: Factor, knockouts: Sequence[CentredLevel]) -> CentredFactor:
        """Return one factor in sum contrasts, with its levels from highest to lowest."""
        has_quantity = not all(name in self._n_levels for name in factor.variables)
        levels = self._centred_levels(factor, has_quantity)
        levels.sort(key=lambda level: np.inf if level.estimate is None else -level.estimate)

        estimates = [level.estimate for level in levels if level.estimate is not None]
        weight_range = None
        if len(estimates) == len(levels) > 1 and not has_quantity:
            if self._design.is_linear:
                weight_range = float(np.ptp(estimates))
            else:
                weight_range = float(np.ptp(100 * expit(estimates)))
        return CentredFactor(factor.name, [*levels, *knockouts], weight_range, has_quantity)

    def _centred_levels(self, factor: Factor, has_quantity: bool) -> list[CentredLevel]:
        """Estimate each level, or combination of levels, of a term in sum contrasts.

        Levels that so few people have that they could be identified are skipped. `has_quantity` is
        whether the term includes a numeric variable.
        """
        design = self._design
        term = factor.variables
        categories = [name for name in term if name in self._n_levels]
        # As in R, a category is centred only if the rest of its term is in the model.
        margins = [set(), *map(set, design.formula.terms)]
        centred = [name for name in categories if set(term) - {name} in margins]
        is_estimated = bool(factor.effects) and (has_quantity or bool(centred))

        codes = [design.values[name].array.codes for name in categories]
        cells = combination_codes([np.zeros(len(design.outcome), np.int64), *codes])
        levels = []
        for code, first_row in zip(*np.unique(cells, return_index=True), strict=True):
            in_cell = cells == code
            if self._clusters.is_identifying(tuple(categories), in_cell):
                continue
            cell = {name: design.values[name].iloc[first_row] for name in categories}
            estimate = self._estimate(term, cell, centred) if is_estimated else None
            weight = None
            if estimate is not None and not (has_quantity or design.is_linear):
                weight = float(expit(estimate))
            level = CentredLevel(
                level=":".join(cell.get(name, SLOPE_LABEL) for name in term),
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
        """Estimate a term in one cell, averaged over the levels of all other factors.

        Args:
            term: The term, which is empty for the intercept.
            cell: A level for each of the term's categorical variables.
            centred: Those variables whose mean over levels is subtracted.

        Returns:
            None if the contrast isn't estimable.
        """
        quantities = set(term) - cell.keys()
        contrast = np.zeros(len(self._fixed.coefficients))
        for index, coefficient in enumerate(self._fixed.coefficients):
            if set(coefficient.term) - coefficient.levels.keys() == quantities:
                contrast[index] = self._contrast_weight(coefficient, cell, centred)
        if not self._fixed.is_estimable(contrast):
            return None
        return float(contrast[self._fixed.is_fitted] @ self._fit.coefficients)

    def _contrast_weight(
        self, coefficient: Coefficient, cell: Mapping[str, str], centred: Collection[str]
    ) -> float:
        """Return one coefficient's weight in the contrast that estimates a cell."""
        weight = 1.0
        for name in {**coefficient.levels, **cell}:
            mean_indicator = 1 / self._n_levels[name] if name in coefficient.levels else 1.0
            if name not in cell:
                weight *= mean_indicator
                continue
            indicator = float(coefficient.levels.get(name, cell[name]) == cell[name])
            weight *= indicator - mean_indicator if name in centred else indicator
        return weight
