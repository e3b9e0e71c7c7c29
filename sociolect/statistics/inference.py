"""Compute a fit's effects and likelihood-ratio tests, withholding those with too little data."""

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
from sociolect.statistics.clusters import MIN_CLUSTERS, Clusters, Correction
from sociolect.statistics.design import Coefficient, Design, design_matrix
from sociolect.statistics.estimability import FixedEffectsMatrix
from sociolect.statistics.fitting import LogisticMixedModel
from sociolect.statistics.formulas import Term, term_name, variables_in
from sociolect.statistics.linear import LinearMixedModel
from sociolect.statistics.model import Effect, Factor, LikelihoodRatioTest, SimpleEffect

_MAX_ODDS_RATIO = 1000  # a larger odds ratio, or one under its inverse, is withheld
_MAX_INTERVAL_BOUND = 10_000  # the same, for the bounds of its confidence interval
_MAX_EXPONENT = 700  # exp() overflows soon after
_MIN_DF = 2
_MAX_SIMPLE_EFFECTS = 40  # of one variable

logger = logging.getLogger(__name__)


def likelihood_ratio_test(
    factor: str, chi_square: float, df: int, correction: Correction | None
) -> LikelihoodRatioTest:
    """Return the likelihood-ratio test for a chi-square statistic, with its p-value.

    With a small-sample correction, the statistic is converted to the F that it equals in a linear
    model with one row for each cluster, where the F distribution is exact.
    """
    if correction is None:
        return LikelihoodRatioTest(factor, chi_square, df, p=float(chdtrc(df, chi_square)))
    exponent = min(chi_square / correction.n_units, _MAX_EXPONENT)
    f_statistic = expm1(exponent) * correction.df / df
    p_value = float(fdtrc(df, correction.df, f_statistic))
    return LikelihoodRatioTest(
        factor, chi_square, df, p=p_value, f=f_statistic, denominator_df=correction.df
    )


class Inference:
    """Computes the effects, standard errors and tests of one fitted mixed model.

    Attributes:
        clusters: The speakers, conversations and other clusters behind the design's terms.
        warnings: A clause for each estimate or test that has been withheld so far.
    """

    def __init__(
        self,
        design: Design,
        fixed: FixedEffectsMatrix,
        regression: LogisticMixedModel | LinearMixedModel,
        unit: str,
    ) -> None:
        self._design = design
        self._fixed = fixed
        self._regression = regression
        self._unit = unit
        self.clusters = Clusters(design)
        self.warnings: list[str] = []

        terms = design.formula.terms
        fitted = [fixed.coefficients[index] for index in np.flatnonzero(fixed.is_fitted)[1:]]
        self._corrections = {term: self.clusters.correction(term, fitted) for term in terms}
        self._rare_cells = {term: self.clusters.rare_cells(term) for term in terms}
        self._scarce_groupings = {term: self._scarce_grouping(term) for term in terms}

    def factors(self, untested: Collection[str], show_progress: bool) -> dict[str, Factor]:
        """Return each fixed-effects term's estimates and likelihood-ratio test, by name.

        A term gets no test if it is part of an interaction or is named in `untested`.
        """
        factors = {}
        terms = self._design.formula.terms
        for term in terms:
            name = term_name(term)
            scarce_grouping = self._scarce_groupings[term]
            if scarce_grouping:
                self.warnings.append(
                    f"“{name}” rests on too few {scarce_grouping}s for an estimate."
                )
                continue
            if not self._rare_cells[term] and self.clusters.has_few_speakers(term):
                self.warnings.append(
                    f"a value of “{name}” comes from under {MIN_CLUSTERS} speakers, so its "
                    "estimate may describe them and nobody else."
                )
            is_in_interaction = any(set(term) < set(other) for other in terms)
            test = None
            if not is_in_interaction and name not in untested:
                if show_progress:
                    logger.info(f"Testing “{name}”.")
                test = self._test_term(term)
            effects, covariance = self._term_effects(term)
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
        """Return each interacting variable's effects at each level, or the mean, of the others."""
        interactions = [term for term in self._design.formula.terms if len(term) > 1]
        simple_effects: list[SimpleEffect] = []
        for variable in variables_in(interactions):
            others = variables_in([term for term in interactions if variable in term])
            choices = {name: self._typical_values(name) for name in others if name != variable}
            n_effects = max(len(self._typical_values(variable)) - 1, 1)
            if n_effects * prod(map(len, choices.values())) <= _MAX_SIMPLE_EFFECTS:
                for values in product(*choices.values()):
                    conditions = dict(zip(choices, values, strict=True))
                    simple_effects += self._simple_effects_at(variable, conditions)
        return simple_effects

    def _scarce_grouping(self, term: Term) -> str | None:
        """Return a grouping, such as `speaker`, with too few clusters to estimate a term."""
        correction = self._corrections[term]
        if correction and correction.df < _MIN_DF:
            return correction.unit
        rare_cells = self._rare_cells[term]
        if rare_cells:
            categories = self._design.values[list(filter(self._design.is_category, term))]
            n_common_cells = len(categories.drop_duplicates()) - len(rare_cells)
            if n_common_cells < 2 ** categories.shape[1]:  # what one comparison takes
                return next(iter(rare_cells.values()))
        return self.clusters.grouping_with_little_variation(term)

    def _test_term(self, term: Term) -> LikelihoodRatioTest | None:
        """Run a term's likelihood-ratio test as R's `drop1` does, by refitting without it."""
        name = term_name(term)
        others = [other for other in self._design.formula.terms if other != term]
        reduced, _ = design_matrix(self._design.values, others)
        try:
            ratio = self._regression.likelihood_ratio(reduced)
        except NoFitError:
            self.warnings.append(f"“{name}” has no test, as the fit without it did not converge.")
            return None
        if ratio is None:
            self.warnings.append(f"“{name}” has no test, as the other terms make it redundant.")
            return None
        chi_square, df = ratio
        return likelihood_ratio_test(name, chi_square, df, self._corrections[term])

    def _term_effects(self, term: Term) -> tuple[list[Effect], Floats]:
        """Return a term's reportable effects and their covariance, and warn about the rest."""
        effects = []
        fitted_indices = []
        for index, coefficient in enumerate(self._fixed.coefficients):
            if coefficient.term != term:
                continue
            contrast = np.eye(len(self._fixed.coefficients))[index]
            rare_grouping = self._rare_cell_grouping(coefficient)
            if rare_grouping:
                self.warnings.append(
                    f"a level of “{coefficient.factor}” that under {MIN_CLUSTERS} {rare_grouping}s "
                    "have gets no estimate."
                )
            elif not self._fixed.is_estimable(contrast):
                self.warnings.append(
                    f"some levels of “{coefficient.factor}” get no estimate, as they have no "
                    f"{plural(self._unit)} or are collinear with other terms."
                )
            else:
                effect = self._estimate_contrast(contrast, coefficient)
                problem = self._extreme_odds_warning(effect)
                if problem:
                    self.warnings.append(problem)
                else:
                    effects.append(effect)
                    fitted_indices.append(int(self._fixed.is_fitted[:index].sum()))
        correction = self._corrections[term]
        covariance = self._regression.fit.covariance[np.ix_(fitted_indices, fitted_indices)]
        if correction:
            covariance = covariance * correction.scale**2
        return effects, covariance

    def _rare_cell_grouping(self, coefficient: Coefficient) -> str | None:
        """Return the grouping, such as `speaker`, that has too few members for a coefficient.

        It has too few if a level that the coefficient compares occurs in under three of them. The
        result is None if every grouping has enough.
        """
        compared_levels = [
            (level, coefficient.references.get(name, level))
            for name, level in coefficient.levels.items()
        ]
        rare_cells = self._rare_cells[coefficient.term]
        return next(
            (rare_cells[cell] for cell in product(*compared_levels) if cell in rare_cells), None
        )

    def _estimate_contrast(self, contrast: Floats, coefficient: Coefficient) -> Effect:
        """Estimate a contrast, with the correction of its term with the fewest df.

        The effect takes its name and levels from `coefficient`.
        """
        terms = {
            self._fixed.coefficients[index].term for index in np.flatnonzero(contrast).tolist()
        }
        corrections = filter(None, (self._corrections[term] for term in sorted(terms)))
        correction = min(corrections, key=lambda correction: correction.df, default=None)
        weights = contrast[self._fixed.is_fitted]
        fit = self._regression.fit
        standard_error = float(np.sqrt(weights @ fit.covariance @ weights))
        df = inf
        if correction:
            standard_error *= correction.scale
            df = float(correction.df)
        effect = Effect.from_estimate(
            term=coefficient.name,
            estimate=float(weights @ fit.coefficients),
            standard_error=standard_error,
            df=df,
            is_linear=self._design.is_linear,
        )

        comparisons = [
            f"{level} against {coefficient.references[name]}"
            if name in coefficient.references
            else level
            for name, level in coefficient.levels.items()
        ]
        effect = effect._replace(factor=coefficient.factor, contrast="; ".join(comparisons))
        if len(coefficient.term) == 1 and coefficient.references:
            (name,) = coefficient.term
            return effect._replace(
                level=coefficient.levels[name], reference=coefficient.references[name]
            )
        return effect

    def _extreme_odds_warning(self, effect: Effect) -> str | None:
        """Return a warning if an odds ratio is too extreme or too uncertain to report."""
        if effect.is_linear:
            return None
        if abs(effect.estimate) > log(_MAX_ODDS_RATIO) and effect.is_significant:
            return (
                f"one unit of “{effect.term}” {'raises' if effect.estimate > 0 else 'lowers'} the "
                f"odds over {_MAX_ODDS_RATIO:,}-fold, so no estimate is given. It nearly decides "
                "the outcome (separation), or its unit is too large: then put it in scale()."
            )
        if effect.high > _MAX_INTERVAL_BOUND or effect.low < 1 / _MAX_INTERVAL_BOUND:
            return (
                f"“{effect.term}” is too uncertain for an estimate. It may be nearly collinear "
                f"with another term, or rest on very few {plural(self._unit)}."
            )
        return None

    def _typical_values(self, variable: str) -> list[str | float]:
        """Return a factor's levels, 0 and 1 for a binary variable, or else the variable's mean."""
        values = self._design.values[variable]
        if self._design.is_category(variable):
            return list(values.cat.categories)
        if self._design.as_categorical(variable) is not None:
            return [0.0, 1.0]
        return [float(np.average(values, weights=self._design.weights))]

    def _simple_effects_at(
        self, variable: str, conditions: Mapping[str, str | float]
    ) -> Iterator[SimpleEffect]:
        """Yield a variable's simple effects with other variables fixed at `conditions`.

        Each contrast is the difference between two rows of the design matrix.
        """
        values = self._design.values
        settings = self._typical_values(variable) if self._design.is_category(variable) else [0, 1]
        rows = values.iloc[[0] * len(settings)].reset_index(drop=True)
        changes = DataFrame({**conditions, variable: settings})
        rows[list(changes)] = changes.astype(values.dtypes[list(changes)])
        matrix, _ = design_matrix(rows, self._design.formula.terms)
        _, main_effects = design_matrix(rows, [(variable,)])

        for contrast, main_effect in zip(matrix[1:] - matrix[0], main_effects[1:], strict=True):
            involved = [
                self._fixed.coefficients[index] for index in np.flatnonzero(contrast).tolist()
            ]
            has_few_clusters = any(
                self._scarce_groupings[coefficient.term] or self._rare_cell_grouping(coefficient)
                for coefficient in involved
            )
            if self._fixed.is_estimable(contrast) and not has_few_clusters:
                effect = self._estimate_contrast(contrast, main_effect)
                if not self._extreme_odds_warning(effect):
                    yield SimpleEffect(effect, conditions)
