"""A fitted regression: its effects, the rows behind each level, and a test of each factor."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf, isnan, log, nan
from typing import Any, NamedTuple, Self

import numpy as np
from pandas import DataFrame
from scipy.special import expit

from sociolect.arrays import Floats
from sociolect.errors import plural
from sociolect.statistics import LEVEL
from sociolect.statistics.design import Design
from sociolect.statistics.fitting import Fit
from sociolect.statistics.formulas import Term
from sociolect.statistics.intervals import t_interval
from sociolect.statistics.support import Correction


class OutcomeWords(NamedTuple):
    """How a warning speaks of an outcome: "the model of `noun`", and "no token `predicate`"."""

    noun: str
    predicate: str


class Effect(NamedTuple):
    """One `estimate`, in log odds or else in the unit of a measured outcome.

    Its interval and p follow from that, its error and its `df`.

    Attributes:
        standard_error: With any small-sample correction.
        odds_ratio: NaN for a measured outcome.
        low, high: The 95% interval of the odds ratio or, where there is none, of the estimate.
        contrast: For a category, which values it compares.
        factor: The formula's term that it belongs to. A category of three values has two effects.
        level, reference: The two values that a category's effect compares.
        checks: The name of a check that the finding also depends on, such as `drift`.
        df: The degrees of freedom of Student's t. They are infinite where there is no correction.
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
        """Work out any odds ratio, the interval and p."""
        interval = t_interval(estimate, standard_error, df)
        if is_linear:
            _, low, high, p, _ = interval
            return cls(term, estimate, standard_error, nan, low, high, p, df=df)
        with np.errstate(over="ignore"):
            odds_ratio, low, high = np.exp([estimate, interval.low, interval.high]).tolist()
        return cls(term, estimate, standard_error, odds_ratio, low, high, interval.p, df=df)

    @property
    def is_linear(self) -> bool:
        """Whether it is a difference in a measured outcome, and not an odds ratio."""
        return isnan(self.odds_ratio)

    @property
    def margin(self) -> float:
        """Half its interval's width, in the unit of `estimate`."""
        return (self.high if self.is_linear else log(self.high)) - self.estimate

    def over(self, step: float) -> tuple[float, float, float]:
        """Give the odds ratio or the difference, and its bounds, for a step of some size."""
        if self.is_linear:
            return self.estimate * step, self.low * step, self.high * step
        return self.odds_ratio**step, self.low**step, self.high**step

    @property
    def is_significant(self) -> bool:
        """Whether its interval leaves out an odds ratio of 1, or a difference of 0."""
        return self.p < LEVEL


class SimpleEffect(NamedTuple):
    """The effect of one variable of an interaction, where the others have some values.

    Attributes:
        conditions: For each other variable, its level or its number.
    """

    effect: Effect
    conditions: Mapping[str, str | float]


class Level(NamedTuple):
    """One value of a factor, with its rows and the speakers behind them.

    Attributes:
        outcomes: How many of the rows have the outcome. It is None for a measurement.
        mean: That of the outcome. For 0 and 1, it is a share.
    """

    factor: str
    level: str
    rows: int
    outcomes: int | None
    speakers: int
    mean: float


class CentredLevel(NamedTuple):
    """One value of a factor, as sum contrasts code it.

    Attributes:
        estimate: How far it lies from the mean of its factor's levels, in log odds or in the
            outcome's unit. For a quantity, it is the slope. It is None if it can't be estimated.
        weight: The inverse logit of a category's log odds.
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
        range: Its largest weight less its smallest, times 100. For a measured outcome, it is the
            same difference of its estimates. A quantity has none.
    """

    name: str
    levels: Sequence[CentredLevel]
    range: float | None
    has_quantity: bool


@dataclass(frozen=True)
class Quality:
    """How well a model fits.

    Attributes:
        r2_fixed, r2_total: Nakagawa and Schielzeth's R², without the random effects and with them.
    """

    log_likelihood: float
    n_parameters: int
    r2_fixed: float
    r2_total: float

    @property
    def aic(self) -> float:
        """Akaike's information criterion. On the same rows, the lower is the better."""
        return 2 * (self.n_parameters - self.log_likelihood)


class RatioTest(NamedTuple):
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
    """One term of a formula, with all that was estimated for it.

    Attributes:
        variables: One for a main effect, and several for an interaction.
        effects: Those that the data supports.
        covariance: That of those effects' estimates, with the small-sample correction.
        correction: That correction, if it has one.
        test: None if it is part of an interaction, as in R's `drop1`, or can't be tested.
        is_in_interaction: Whether a larger term holds all its variables.
    """

    name: str
    variables: Term
    effects: Sequence[Effect]
    covariance: Floats
    correction: Correction | None
    test: RatioTest | None
    is_in_interaction: bool

    @property
    def has_one_effect(self) -> bool:
        """Whether one estimate says all that there is to say of it."""
        return len(self.effects) == 1 and (self.test is None or self.test.df == 1)

    @property
    def p(self) -> float:
        """The p of its one effect, or else of its test. It is 1 if it has neither."""
        if self.has_one_effect:
            return self.effects[0].p
        return self.test.p if self.test else 1.0

    @property
    def is_significant(self) -> bool:
        """Whether that p is under the level of significance."""
        return self.p < LEVEL


@dataclass(frozen=True)
class BiasCheck:
    """A Wald test of whether a factor's effect differs from what some bias alone would give.

    Attributes:
        name: That of the check, as `placebo` or `measurement error`.
        source: What the bias comes from, as "random words in place of others".
        bias: Its log odds. It is None for a factor with several effects, and so is `net`.
        net: The effect less the bias.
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
    """A fitted regression. Where there is no fit, it has no factors, and its warnings say why.

    Attributes:
        formula: As it was asked for, in the notation of R.
        outcome: What stands before its `~`.
        unit: What a row is, such as an utterance.
        factors: Each term that has an effect or a test, by name.
        controls: The factors that are there for the others' sake. They get no test or sentence.
        simple_effects: Those of the variables in its significant interactions.
        rows, outcomes: How many rows it was fitted to, and how many of those have an outcome of 1.
        speakers, conversations: How many those rows come from.
        missing: For each variable, how many rows were left out for lack of it.
        model_labelled: How many rows were left out because a model gave one of their labels.
        knockouts: The levels that were left out because they have one outcome throughout.
        omissions: A sentence for each knockout, and each other part that couldn't be fitted.
        deviations: Each random effect's standard deviation.
        correlations: Those between random effects that may have one.
        groups: How many groups each random effect has.
        levels: The counts for each value of each category, and of each variable that is 0 or 1.
            An attribute's value needs three people.
        ranges: The least and the greatest value of each other variable.
        warnings: A sentence for each omission, each withheld estimate and each reason for doubt.
        centred: The terms by sum contrasts, with the strongest first.
        centred_intercept: The intercept by sum contrasts.
        quality: Its likelihood, AIC and R².
        whole_design: The rows that lack no variable, before any knockout is left out.
        design: The rows and the terms that were really fitted.
        fit: The estimates for those, with no correction.
        simplified: The model without its interactions that aren't significant, if it has such.
        checked: The model with the controls that it lacks, if some of its terms need them.
        checked_factors: Those terms, whose findings rest on `checked`.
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
    quality: Quality | None = None
    whole_design: Design | None = field(default=None, repr=False)
    design: Design | None = field(default=None, repr=False)
    fit: Fit | None = field(default=None, repr=False)
    simplified: "Model | None" = field(default=None, repr=False)
    checked: "Model | None" = field(default=None, repr=False)
    checked_factors: Sequence[str] = ()
    bias_checks: Sequence[BiasCheck] = ()

    @property
    def is_linear(self) -> bool:
        """Whether its outcome is a measurement."""
        return self.whole_design is not None and self.whole_design.is_linear

    @property
    def input(self) -> float | None:
        """The outcome's probability at the centred intercept, in a logistic model."""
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
        """Each effect that the data supports, apart from the controls'."""
        factors = (factor for name, factor in self.factors.items() if name not in self.controls)
        return [effect for factor in factors for effect in factor.effects]

    @property
    def control_effects(self) -> list[Effect]:
        """The controls' effects. Their p-values aren't shown, as they don't hold their level.

        A sum of a speaker's earlier outcomes takes up some of her own rate, even with no topics.
        """
        factors = (factor for name, factor in self.factors.items() if name in self.controls)
        return [effect for factor in factors for effect in factor.effects]

    @property
    def effects(self) -> DataFrame:
        """A row for each of `terms`."""
        return DataFrame(self.terms, columns=Effect._fields)

    @property
    def tests(self) -> DataFrame:
        """A row for each factor's likelihood-ratio test."""
        tests = [factor.test for factor in self.factors.values() if factor.test]
        return DataFrame(tests, columns=RatioTest._fields)

    def term(self, name: str) -> Effect | None:
        """Find the effect with some name, if there is one."""
        effects = [*self.terms, *self.control_effects]
        return next((effect for effect in effects if effect.term == name), None)

    def simplifications(self) -> Iterator["Model"]:
        """Yield the model, and then each model that is simplified from it."""
        yield self
        if self.simplified:
            yield from self.simplified.simplifications()

    def basis_for(self, factor: str) -> "Model":
        """Choose the model on which the finding about a factor rests.

        A checked factor's rests on the checked model. A main effect's rests on the first model in
        which no interaction holds it, and an interaction's on the last model that has it.
        """
        start = self.checked if self.checked and factor in self.checked_factors else self
        models = [model for model in start.simplifications() if factor in model.factors]
        for model in models:
            candidate = model.factors[factor]
            if len(candidate.variables) == 1 and not candidate.is_in_interaction:
                return model
        return models[-1] if models else start

    def finding_p(self, factor: str) -> float:
        """Give the p on which the finding about a factor rests, or 1 if there is no finding."""
        tested = self.basis_for(factor).factors.get(factor)
        return tested.p if tested and not tested.is_in_interaction else 1.0

    def survives_checks(self, factor: str) -> bool:
        """Tell whether a factor passed every check against a bias, if it had any."""
        return all(check.is_survived for check in self.bias_checks if check.factor == factor)

    def has_finding(self, factor: str) -> bool:
        """Tell whether a sentence claims that a factor has an effect."""
        is_significant = self.finding_p(factor) < LEVEL
        return is_significant and factor not in self.controls and self.survives_checks(factor)

    @property
    def summary(self) -> dict[str, Any]:
        """The model as `metrics.json` holds it."""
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
        for name, other in (("simplified", self.simplified), ("checked", self.checked)):
            if other:
                summary[name] = other.summary
        return summary
