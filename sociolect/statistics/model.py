"""The result of a regression: its effects, the counts for each level, and each factor's test."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf, isnan, log, nan
from typing import Any, NamedTuple, Self

import numpy as np
from pandas import DataFrame
from scipy.special import expit

from sociolect.arrays import Floats
from sociolect.errors import plural
from sociolect.statistics import SIGNIFICANCE_LEVEL
from sociolect.statistics.clusters import Correction
from sociolect.statistics.design import Design
from sociolect.statistics.fitting import Fit
from sociolect.statistics.formulas import Term
from sociolect.statistics.intervals import t_interval


class OutcomeWords(NamedTuple):
    """The words that name a regression's outcome in warnings.

    `noun` completes "the model of …", and `predicate` completes "no token …".
    """

    noun: str
    predicate: str


class Effect(NamedTuple):
    """One estimated coefficient or contrast, with its 95% confidence interval and Wald test.

    Attributes:
        term: The coefficient's name, such as `region[north]`.
        estimate: In log odds or, for a measured outcome, in that outcome's unit.
        standard_error: Includes any small-sample correction.
        odds_ratio: NaN for a measured outcome.
        low, high: The 95% interval of the odds ratio or, for a measured outcome, of the estimate.
        contrast: For a categorical variable, the levels compared, such as "north against east".
        factor: The formula's term that it belongs to. A factor with three levels has two effects.
        level, reference: The two levels that a categorical main effect compares.
        checks: The name of any check that the finding also depends on, such as `drift`.
        df: The degrees of freedom of Student's t, which are infinite if there is no correction.
    """

    term: str
    estimate: float
    standard_error: float
    odds_ratio: float
    low: float
    high: float
    p: float
    contrast: str = ""
    factor: str = ""
    level: str = ""
    reference: str = ""
    checks: str = ""
    df: float = inf

    @classmethod
    def from_estimate(
        cls, term: str, estimate: float, standard_error: float, df: float, is_linear: bool = False
    ) -> Self:
        """Build an effect from an estimate, adding its t interval, p-value and any odds ratio."""
        interval = t_interval(estimate, standard_error, df)
        if is_linear:
            odds_ratio = nan
            low = interval.low
            high = interval.high
        else:
            with np.errstate(over="ignore"):
                odds_ratio, low, high = np.exp([estimate, interval.low, interval.high]).tolist()
        return cls(
            term=term,
            estimate=estimate,
            standard_error=standard_error,
            odds_ratio=odds_ratio,
            low=low,
            high=high,
            p=interval.p,
            df=df,
        )

    @property
    def is_linear(self) -> bool:
        """Whether the effect is a difference in a measured outcome, and not an odds ratio."""
        return isnan(self.odds_ratio)

    @property
    def margin(self) -> float:
        """The margin of error: half the interval's width, in the unit of `estimate`."""
        return (self.high if self.is_linear else log(self.high)) - self.estimate

    def scaled_to_step(self, step: float) -> tuple[float, float, float]:
        """Return the odds ratio or difference, and its bounds, for a change of `step` units."""
        if self.is_linear:
            return self.estimate * step, self.low * step, self.high * step
        return self.odds_ratio**step, self.low**step, self.high**step

    @property
    def is_significant(self) -> bool:
        """Whether the 95% interval excludes an odds ratio of 1, or a difference of 0."""
        return self.p < SIGNIFICANCE_LEVEL


class SimpleEffect(NamedTuple):
    """The effect of one variable of an interaction, at fixed values of the others.

    Attributes:
        conditions: For each other variable, its level or its number.
    """

    effect: Effect
    conditions: Mapping[str, str | float]


class Level(NamedTuple):
    """The counts for one level of a factor.

    Attributes:
        outcomes: The number of rows whose outcome is 1, or None for a measured outcome.
        mean: The mean outcome, which is a proportion if the outcome is binary.
    """

    factor: str
    level: str
    rows: int
    outcomes: int | None
    speakers: int
    mean: float


class CentredLevel(NamedTuple):
    """One level of a factor in sum contrasts, with its factor weight.

    Attributes:
        estimate: The level's deviation from the mean of all levels, in log odds or in the outcome's
            unit. For a numeric variable it is the slope. It is None if it isn't estimable.
        weight: The factor weight: the inverse logit of the estimate.
    """

    level: str
    rows: int
    mean: float
    estimate: float | None = None
    weight: float | None = None
    is_knockout: bool = False


@dataclass(frozen=True)
class CentredFactor:
    """One term as Goldvarb and Rbrul report it, with its levels from the highest to the lowest.

    Attributes:
        range: The largest factor weight minus the smallest, times 100. For a measured outcome, it
            is the range of the estimates. It is None for a numeric variable.
        has_quantity: Whether the term includes a numeric variable.
    """

    name: str
    levels: Sequence[CentredLevel]
    range: float | None
    has_quantity: bool


@dataclass(frozen=True)
class GoodnessOfFit:
    """A model's goodness of fit: its log likelihood, AIC and R².

    Attributes:
        r2_fixed, r2_total: Nakagawa and Schielzeth's marginal R² (fixed effects only) and
            conditional R² (with the random effects).
    """

    log_likelihood: float
    n_parameters: int
    r2_fixed: float
    r2_total: float

    @property
    def aic(self) -> float:
        """Akaike's information criterion. On the same rows, the lower is the better."""
        return 2 * (self.n_parameters - self.log_likelihood)


class LikelihoodRatioTest(NamedTuple):
    """A likelihood-ratio test of one factor.

    Attributes:
        f, denominator_df: With a small-sample correction, p is that of this F. Without one, there
            is no F, and p is that of the chi-square.
    """

    factor: str
    chi_square: float
    df: int
    p: float
    f: float | None = None
    denominator_df: float = inf


@dataclass(frozen=True)
class Factor:
    """One fixed-effects term of a formula, with its effects and its likelihood-ratio test.

    Attributes:
        variables: One name for a main effect, and several for an interaction.
        effects: The effects that have enough data to be reported.
        covariance: The covariance matrix of those estimates, with any small-sample correction.
        correction: The small-sample correction, if the term has one.
        test: None if the term is part of an interaction, as in R's `drop1`, or can't be tested.
        is_in_interaction: Whether a higher-order term contains all its variables.
    """

    name: str
    variables: Term
    effects: Sequence[Effect]
    covariance: Floats
    correction: Correction | None
    test: LikelihoodRatioTest | None
    is_in_interaction: bool

    @property
    def has_one_effect(self) -> bool:
        """Whether the term has one degree of freedom, so that one effect describes it."""
        return len(self.effects) == 1 and (self.test is None or self.test.df == 1)

    @property
    def p(self) -> float:
        """The p-value of the term's only effect, or else of its likelihood-ratio test.

        It is 1 if the term has neither.
        """
        if self.has_one_effect:
            return self.effects[0].p
        return self.test.p if self.test else 1.0

    @property
    def is_significant(self) -> bool:
        """Whether the term's p-value is under the significance level."""
        return self.p < SIGNIFICANCE_LEVEL


@dataclass(frozen=True)
class BiasCheck:
    """A Wald test of whether a factor's effect differs from what some bias alone would give.

    Attributes:
        name: The check's name, such as `placebo` or `measurement error`.
        source: What the bias comes from, as "random words in place of others".
        bias: The bias in log odds. It and `net` are None for a factor with several effects.
        net: The effect minus the bias.
        f, df, denominator_df, p: The test. With one effect, F is the square of its t.
        is_survived: Whether the factor is significant both with the bias and without, in the same
            direction.
    """

    name: str
    factor: str
    source: str
    bias: float | None
    net: Effect | None
    f: float
    df: int
    denominator_df: float
    p: float
    is_survived: bool


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted mixed-effects regression. If the fit failed, `warnings` says why.

    Attributes:
        formula: The requested formula, in R's notation.
        outcome: The name of the dependent variable.
        unit: The word for one row, such as "utterance".
        factors: Each term that has an effect or a test, by name. It is empty if there is no fit.
        controls: The terms that are only control variables. They get no test and no finding.
        simple_effects: The simple effects of the variables in significant interactions.
        rows, outcomes: The number of rows fitted, and of those whose outcome is 1.
        speakers, conversations: The number of each that those rows come from.
        missing: For each variable, how many rows were left out for lack of it.
        model_labelled: How many rows were left out because a model gave one of their labels.
        knockouts: The levels that were left out because they have one outcome throughout.
        omissions: A sentence for each knockout, and each other part that couldn't be fitted.
        deviations: Each random effect's standard deviation.
        correlations: The correlations between the random effects of one term.
        groups: Each random effect's number of groups.
        levels: The counts for each level of each categorical or 0/1 variable. A level of a
            person's attribute is listed only if three people have it.
        ranges: The minimum and maximum of each other variable.
        warnings: A sentence for each omission, each withheld estimate and each reason for doubt.
        centred: The terms in sum contrasts, with the widest range first.
        centred_intercept: The intercept in sum contrasts.
        quality: The log likelihood, AIC and R².
        whole_design: All complete rows, before any knockout is left out.
        design: The rows and terms that were fitted.
        fit: The maximum-likelihood estimates, with no small-sample correction.
        simplified: The model refitted without its non-significant interactions, if it has any.
        checked: The model refitted with controls for drift, if some of its terms need them.
        checked_factors: The terms whose findings are based on `checked`.
        bias_checks: Tests of some factors against what a known bias would give.
    """

    formula: str
    outcome: str
    unit: str = "utterance"
    factors: Mapping[str, Factor] = field(default_factory=dict)
    controls: Sequence[str] = ()
    simple_effects: Sequence[SimpleEffect] = ()
    rows: int = 0
    outcomes: int = 0
    speakers: int = 0
    conversations: int = 0
    missing: Mapping[str, int] = field(default_factory=dict)
    model_labelled: int = 0
    knockouts: Sequence[Level] = ()
    omissions: Sequence[str] = ()
    deviations: Mapping[str, float] = field(default_factory=dict)
    correlations: Mapping[str, float] = field(default_factory=dict)
    groups: Mapping[str, int] = field(default_factory=dict)
    levels: Sequence[Level] = ()
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    centred: Sequence[CentredFactor] = ()
    centred_intercept: float | None = None
    quality: GoodnessOfFit | None = None
    whole_design: Design | None = field(default=None, repr=False)
    design: Design | None = field(default=None, repr=False)
    fit: Fit | None = field(default=None, repr=False)
    simplified: "Model | None" = field(default=None, repr=False)
    checked: "Model | None" = field(default=None, repr=False)
    checked_factors: Sequence[str] = ()
    bias_checks: Sequence[BiasCheck] = ()

    @property
    def is_linear(self) -> bool:
        """Whether the outcome is a measurement, which gets a linear model."""
        return self.whole_design is not None and self.whole_design.is_linear

    @property
    def input(self) -> float | None:
        """Goldvarb's input probability: the inverse logit of the centred intercept."""
        if self.is_linear or self.centred_intercept is None:
            return None
        return float(expit(self.centred_intercept))

    @property
    def residual_deviation(self) -> float | None:
        """The residuals' standard deviation, in a linear model."""
        return self.fit.residual_deviation if self.fit else None

    @property
    def intercept(self) -> float | None:
        """The prediction where every term is 0, or None if there is no fit."""
        return float(self.fit.coefficients[0]) if self.fit else None

    @property
    def terms(self) -> list[Effect]:
        """The reported effects of all terms other than the controls."""
        factors = (factor for name, factor in self.factors.items() if name not in self.controls)
        return [effect for factor in factors for effect in factor.effects]

    @property
    def control_effects(self) -> list[Effect]:
        """The effects of the control variables, whose p-values aren't valid and aren't shown.

        Even with no drift, a sum of a speaker's earlier outcomes absorbs some of her own base rate.
        """
        factors = (factor for name, factor in self.factors.items() if name in self.controls)
        return [effect for factor in factors for effect in factor.effects]

    @property
    def effects(self) -> DataFrame:
        """The reported effects as a table, with one row for each."""
        return DataFrame(self.terms, columns=Effect._fields)

    @property
    def tests(self) -> DataFrame:
        """The likelihood-ratio tests as a table, with one row for each tested factor."""
        tests = [factor.test for factor in self.factors.values() if factor.test]
        return DataFrame(tests, columns=LikelihoodRatioTest._fields)

    def term(self, name: str) -> Effect | None:
        """Return the effect with the given name, or None if the model has none."""
        effects = [*self.terms, *self.control_effects]
        return next((effect for effect in effects if effect.term == name), None)

    def simplifications(self) -> Iterator["Model"]:
        """Yield this model, then each successive refit that drops non-significant interactions."""
        yield self
        if self.simplified:
            yield from self.simplified.simplifications()

    def basis_for(self, factor: str) -> "Model":
        """Return the fit from which a factor's significance is reported: this model or a refit.

        A factor that topic drift could explain uses the refit that controls for drift. Among the
        refits that drop non-significant interactions in turn, a main effect uses the first in which
        it is in no interaction, and an interaction uses the last that has it.
        """
        start = self.checked if self.checked and factor in self.checked_factors else self
        models = [model for model in start.simplifications() if factor in model.factors]
        for model in models:
            candidate = model.factors[factor]
            if len(candidate.variables) == 1 and not candidate.is_in_interaction:
                return model
        return models[-1] if models else start

    def finding_p(self, factor: str) -> float:
        """Return the p-value that is reported for a factor, or 1 if it wasn't tested.

        It may come from a refit of the model, which `basis_for` chooses.
        """
        tested = self.basis_for(factor).factors.get(factor)
        return tested.p if tested and not tested.is_in_interaction else 1.0

    def survives_checks(self, factor: str) -> bool:
        """Return whether a factor stays significant after allowing for each known source of bias.

        It is true if the factor had no such bias checks.
        """
        return all(check.is_survived for check in self.bias_checks if check.factor == factor)

    def has_finding(self, factor: str) -> bool:
        """Return whether a factor is reported as having an effect.

        It must be significant, stay so after allowing for any known bias, and not be a control
        variable.
        """
        is_significant = self.finding_p(factor) < SIGNIFICANCE_LEVEL
        return is_significant and factor not in self.controls and self.survives_checks(factor)

    @property
    def summary(self) -> dict[str, Any]:
        """The model as a JSON-ready dictionary, for `metrics.json`."""
        quality = self.quality
        summary = {
            "formula": self.formula,
            "outcome": self.outcome,
            plural(self.unit): self.rows,
            "speakers": self.speakers,
            "conversations": self.conversations,
            "missing": self.missing,
            "model_labelled": self.model_labelled,
            "knockouts": [knockout._asdict() for knockout in self.knockouts],
            "intercept": self.intercept,
            "centred_intercept": self.centred_intercept,
            "input": self.input,
            "log_likelihood": quality.log_likelihood if quality else None,
            "aic": quality.aic if quality else None,
            "r2_fixed": quality.r2_fixed if quality else None,
            "r2_total": quality.r2_total if quality else None,
            "deviations": self.deviations,
            "residual_deviation": self.residual_deviation,
            "correlations": self.correlations,
            "warnings": self.warnings,
            "effects": [effect._asdict() for effect in self.terms],
            "controls": {effect.term: effect.estimate for effect in self.control_effects},
            "levels": [level._asdict() for level in self.levels],
            "tests": self.tests.to_dict("records"),
        }
        if self.simple_effects:
            summary["simple_effects"] = [
                {"where": conditions, **effect._asdict()}
                for effect, conditions in self.simple_effects
            ]
        if self.bias_checks:
            summary["bias_checks"] = [
                vars(check) | {"net": check.net._asdict() if check.net else None}
                for check in self.bias_checks
            ]
        if self.simplified:
            summary["simplified"] = self.simplified.summary
        if self.checked:
            summary["checked"] = self.checked.summary
        return summary
