"""Turn a fit into effects and tests, and withhold those that the data can't support."""

import logging
from collections.abc import Collection, Iterator, Mapping
from itertools import product
from math import expm1, inf, log, prod

import numpy as np
from pandas import DataFrame
from scipy.special import chdtrc, fdtrc

from sociolect.arrays import Floats
from sociolect.errors import plural
from sociolect.statistics import NoFitError
from sociolect.statistics.design import Coefficient, Design, model_matrix
from sociolect.statistics.estimability import FixedPart
from sociolect.statistics.fitting import MixedLogit
from sociolect.statistics.formulas import Term, term_name
from sociolect.statistics.linear import MixedLinear
from sociolect.statistics.model import Effect, Factor, RatioTest, SimpleEffect
from sociolect.statistics.support import FEWEST_UNITS, Correction, Support

MOST_ODDS = 1000  # of an odds ratio, or its inverse
MOST_BOUND = 10_000  # of its interval
_FEWEST_DF = 2
_MOST_SIMPLE_EFFECTS = 40  # of one variable

logger = logging.getLogger(__name__)


def ratio_test(factor: str, chi_square: float, df: int, correction: Correction | None) -> RatioTest:
    """Find the p of a likelihood ratio.

    With a correction, the ratio becomes the F to which it is equivalent in a linear model of that
    many units, where F's distribution is exact.
    """
    if correction is None:
        return RatioTest(factor, chi_square, df, float(chdtrc(df, chi_square)))
    f = expm1(min(chi_square / correction.n_units, 700)) * correction.df / df
    p = float(fdtrc(df, correction.df, f))
    return RatioTest(factor, chi_square, df, p, f=f, denominator_df=correction.df)


class Inference:
    """The effects and tests of one fitted design.

    Attributes:
        support: The units behind the design's terms.
        warnings: A clause for each figure that has been withheld so far.
    """

    def __init__(
        self, design: Design, fixed: FixedPart, regression: MixedLogit | MixedLinear, unit: str
    ) -> None:
        self._design = design
        self._fixed = fixed
        self._regression = regression
        self._unit = unit
        self.support = Support(design)
        self.warnings: list[str] = []

        terms = design.formula.terms
        fitted = [fixed.coefficients[place] for place in np.flatnonzero(fixed.is_fitted)[1:]]
        self._corrections = {term: self.support.correction(term, fitted) for term in terms}
        self._rare_cells = {term: self.support.rare_cells(term) for term in terms}
        self._lacking_units = {term: self._lacking_unit(term) for term in terms}

    def factors(self, untested: Collection[str], show_progress: bool) -> dict[str, Factor]:
        """Estimate every term, and test each that no interaction holds and isn't `untested`."""
        factors = {}
        terms = self._design.formula.terms
        for term in terms:
            name = term_name(term)
            lacking_unit = self._lacking_units[term]
            if lacking_unit:
                self.warnings.append(f"“{name}” rests on too few {lacking_unit}s for an estimate.")
                continue
            if not self._rare_cells[term] and self.support.rests_on_few_speakers(term):
                self.warnings.append(
                    f"a value of “{name}” is in the talk of under {FEWEST_UNITS} speakers, so its "
                    "estimate may describe them and nobody else."
                )
            is_in_interaction = any(set(term) < set(other) for other in terms)
            test = None
            if not is_in_interaction and name not in untested:
                if show_progress:
                    logger.info(f"Testing “{name}”.")
                test = self._test(term)
            effects, covariance = self._effects(term)
            if effects or test or is_in_interaction:
                factors[name] = Factor(
                    name=name,
                    variables=term,
                    effects=effects,
                    covariance=covariance,
                    correction=self._corrections[term],
                    test=test,
                    is_in_interaction=is_in_interaction,
                )
        return factors

    def simple_effects(self) -> list[SimpleEffect]:
        """Estimate each variable of an interaction, at each level or at the mean of the others."""
        interactions = [term for term in self._design.formula.terms if len(term) > 1]
        simple_effects: list[SimpleEffect] = []
        for variable in dict.fromkeys(name for term in interactions for name in term):
            others = (name for term in interactions if variable in term for name in term)
            choices = {name: self._typical_values(name) for name in others if name != variable}
            n_effects = max(len(self._typical_values(variable)) - 1, 1)
            if n_effects * prod(map(len, choices.values())) <= _MOST_SIMPLE_EFFECTS:
                for values in product(*choices.values()):
                    conditions = dict(zip(choices, values, strict=True))
                    simple_effects += self._effects_where(variable, conditions)
        return simple_effects

    def _lacking_unit(self, term: Term) -> str | None:
        """Name a unit of which a whole term has too few for any figure."""
        correction = self._corrections[term]
        if correction and correction.df < _FEWEST_DF:
            return correction.unit
        rare_cells = self._rare_cells[term]
        if rare_cells:
            categories = self._design.values[list(filter(self._design.is_category, term))]
            n_sound_cells = len(categories.drop_duplicates()) - len(rare_cells)
            if n_sound_cells < 2 ** categories.shape[1]:  # what one comparison takes
                return next(iter(rare_cells.values()))
        return self.support.rarely_varying_unit(term)

    def _test(self, term: Term) -> RatioTest | None:
        """Test a term as R's `drop1` does, by fitting the formula without it."""
        name = term_name(term)
        others = [other for other in self._design.formula.terms if other != term]
        reduced, _ = model_matrix(self._design.values, others)
        try:
            ratio = self._regression.likelihood_ratio(reduced)
        except NoFitError:
            self.warnings.append(f"“{name}” has no test, as the fit without it did not converge.")
            return None
        if ratio is None:
            self.warnings.append(f"“{name}” has no test, as the other terms can take its place.")
            return None
        chi_square, df = ratio
        return ratio_test(name, chi_square, df, self._corrections[term])

    def _effects(self, term: Term) -> tuple[list[Effect], Floats]:
        """Estimate a term's coefficients, and return those that are sound with their covariance."""
        effects = []
        places = []
        for place, coefficient in enumerate(self._fixed.coefficients):
            if coefficient.term != term:
                continue
            contrast = np.eye(len(self._fixed.coefficients))[place]
            rare_unit = self._rare_unit(coefficient)
            if rare_unit:
                self.warnings.append(
                    f"a level of “{coefficient.factor}” that under {FEWEST_UNITS} {rare_unit}s "
                    "have gets no figure."
                )
            elif not self._fixed.is_estimable(contrast):
                self.warnings.append(
                    f"some levels of “{coefficient.factor}” get no figure, as they have no "
                    f"{plural(self._unit)} or can't be told from other terms."
                )
            else:
                effect = self._estimate(contrast, coefficient)
                problem = self._extreme(effect)
                if problem:
                    self.warnings.append(problem)
                else:
                    effects.append(effect)
                    places.append(int(self._fixed.is_fitted[:place].sum()))
        correction = self._corrections[term]
        covariance = self._regression.fit.covariance[np.ix_(places, places)]
        return effects, covariance * (correction.scale**2 if correction else 1)

    def _rare_unit(self, coefficient: Coefficient) -> str | None:
        """Name a unit of which one of the cells that a coefficient compares has too few."""
        sides = [
            (level, coefficient.references.get(name, level))
            for name, level in coefficient.levels.items()
        ]
        rare_cells = self._rare_cells[coefficient.term]
        return next((rare_cells[cell] for cell in product(*sides) if cell in rare_cells), None)

    def _estimate(self, contrast: Floats, about: Coefficient) -> Effect:
        """Estimate a weighted sum of coefficients, with the strictest correction of their terms."""
        terms = {
            self._fixed.coefficients[place].term for place in np.flatnonzero(contrast).tolist()
        }
        corrections = filter(None, (self._corrections[term] for term in sorted(terms)))
        correction = min(corrections, key=lambda correction: correction.df, default=None)
        weights = contrast[self._fixed.is_fitted]
        fit = self._regression.fit
        standard_error = float(np.sqrt(weights @ fit.covariance @ weights))
        effect = Effect.from_estimate(
            term=about.name,
            estimate=float(weights @ fit.coefficients),
            standard_error=standard_error * (correction.scale if correction else 1),
            df=float(correction.df) if correction else inf,
            is_linear=self._design.is_linear,
        )

        comparisons = [
            f"{level} against {about.references[name]}" if name in about.references else level
            for name, level in about.levels.items()
        ]
        effect = effect._replace(factor=about.factor, contrast="; ".join(comparisons))
        if len(about.term) == 1 and about.references:
            (name,) = about.term
            return effect._replace(level=about.levels[name], reference=about.references[name])
        return effect

    def _extreme(self, effect: Effect) -> str | None:
        """Say so if an odds ratio is too far from 1, or too uncertain, to mean anything."""
        if effect.is_linear:
            return None
        if abs(effect.estimate) > log(MOST_ODDS) and effect.is_significant:
            return (
                f"one unit of “{effect.term}” {'raises' if effect.estimate > 0 else 'lowers'} the "
                f"odds over {MOST_ODDS:,}-fold, so no figure is given. It nearly decides the "
                "outcome (separation), or its unit is too large, which scale() mends."
            )
        if effect.high > MOST_BOUND or effect.low < 1 / MOST_BOUND:
            return (
                f"“{effect.term}” is too uncertain for an estimate. It may be nearly collinear "
                f"with another term, or rest on very few {plural(self._unit)}."
            )
        return None

    def _typical_values(self, variable: str) -> list[str | float]:
        """List a category's levels, or 0 and 1 if a variable has only those, or else its mean."""
        values = self._design.values[variable]
        if self._design.is_category(variable):
            return list(values.cat.categories)
        if self._design.levels_of(variable) is not None:
            return [0.0, 1.0]
        return [float(np.average(values, weights=self._design.weights))]

    def _effects_where(
        self, variable: str, conditions: Mapping[str, str | float]
    ) -> Iterator[SimpleEffect]:
        """Estimate a variable's effects where others have some values, from differences of rows."""
        values = self._design.values
        settings = self._typical_values(variable) if self._design.is_category(variable) else [0, 1]
        rows = values.iloc[[0] * len(settings)].reset_index(drop=True)
        changes = DataFrame({**conditions, variable: settings})
        rows[list(changes)] = changes.astype(values.dtypes[list(changes)])
        matrix, _ = model_matrix(rows, self._design.formula.terms)
        _, main_effects = model_matrix(rows, [(variable,)])

        for contrast, about in zip(matrix[1:] - matrix[0], main_effects[1:], strict=True):
            involved = [
                self._fixed.coefficients[place] for place in np.flatnonzero(contrast).tolist()
            ]
            is_unsound = any(
                self._lacking_units[coefficient.term] or self._rare_unit(coefficient)
                for coefficient in involved
            )
            if self._fixed.is_estimable(contrast) and not is_unsound:
                effect = self._estimate(contrast, about)
                if not self._extreme(effect):
                    yield SimpleEffect(effect, conditions)
