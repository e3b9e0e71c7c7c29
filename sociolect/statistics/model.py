"""A fitted regression: its effects, the rows behind each level, and a test of each factor."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from pandas import DataFrame

from sociolect.errors import listed, plural
from sociolect.statistics import LEVEL
from sociolect.statistics.intervals import t_interval


class Effect(NamedTuple):
    """One term's `estimate` in log odds, and its odds ratio with a 95% interval.

    Attributes:
        contrast: For a category, which values it compares.
        factor: The formula's term that it belongs to. A category of three values has two effects.
        level, reference: The two values that a category's effect compares.
        checks: What the interval and p allow for besides chance, such as `drift`.
        spread, freedom: The scale and the degrees of freedom of the interval's t distribution.
    """

    term: str
    estimate: float
    standard_error: float
    odds_ratio: float
    low: float
    high: float
    p: float
    contrast: str
    factor: str
    level: str
    reference: str
    checks: str
    spread: float
    freedom: float

    @property
    def is_clear(self) -> bool:
        """Whether its interval leaves no doubt of its direction."""
        return self.p < LEVEL

    def less(self, bias: float) -> "Effect":
        """The effect with some log odds taken off its estimate."""
        return self._replace(**odds_of(self.estimate - bias, self.spread, self.freedom))


class Level(NamedTuple):
    """One value of a factor: its rows, how many have the outcome, and the speakers behind them."""

    factor: str
    level: str
    rows: int
    outcomes: int
    speakers: int


class RatioTest(NamedTuple):
    """A likelihood-ratio test of one factor, whose `p` allows for few speakers."""

    factor: str
    chi_square: float
    df: int
    p: float


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted regression. Where there is no fit, it has no terms, and its warnings say why.

    Attributes:
        formula: In the notation of R.
        outcome: What stands before its `~`.
        unit: What a row is, such as an utterance.
        terms: Each effect that the data supports.
        rows, outcomes: How many rows it was fitted to, and for how many the outcome holds.
        speakers, conversations: How many those rows come from.
        missing: For each variable, how many rows were left out for lack of it.
        intercept: The log odds where every term is 0.
        deviations: Each random effect's standard deviation.
        groups: How many groups each random effect has.
        levels: The counts for each value of each category, and of each term that is 0 or 1, if
            three speakers have it.
        ranges: The least and the greatest value of each other variable.
        warnings: A sentence for each estimate that is withheld, and each reason for doubt.
        tester: Gives a factor's test, or None if it has none. Each takes a fit, so it is kept.
    """

    formula: str
    outcome: str
    unit: str = "utterance"
    terms: Sequence[Effect] = ()
    rows: int = 0
    outcomes: int = 0
    speakers: int = 0
    conversations: int = 0
    missing: Mapping[str, int] = field(default_factory=dict)
    intercept: float | None = None
    deviations: Mapping[str, float] = field(default_factory=dict)
    groups: Mapping[str, int] = field(default_factory=dict)
    levels: Sequence[Level] = ()
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    tester: Callable[[str], RatioTest | None] | None = field(default=None, repr=False)

    @property
    def effects(self) -> DataFrame:
        """A row for each term."""
        return DataFrame(self.terms, columns=Effect._fields).drop(columns=["spread", "freedom"])

    @cached_property
    def factors(self) -> dict[str, list[Effect]]:
        """The terms of each factor."""
        names = dict.fromkeys(term.factor for term in self.terms)
        return {name: [term for term in self.terms if term.factor == name] for name in names}

    def term(self, name: str) -> Effect | None:
        """The effect with some name, if there is one."""
        return next((term for term in self.terms if term.term == name), None)

    def test(self, factor: str) -> RatioTest | None:
        """Test a factor. One that is part of an interaction has no test, as in R's `drop1`.

        A factor's p is never below that of a check that it went through.
        """
        if not (found := self.tester and self.tester(factor)):
            return None
        checked = min((term.p for term in self.factors[factor] if term.checks), default=0)
        return found._replace(p=max(found.p, checked))

    @property
    def tests(self) -> DataFrame:
        """A row for each factor's likelihood-ratio test."""
        found = [test for name in self.factors if (test := self.test(name))]
        return DataFrame(found, columns=RatioTest._fields)

    def allowing_for(self, check: str, rivals: Mapping[str, Sequence[Effect]]) -> Self:
        """Stretch some terms' intervals over those of rival estimates, and take the largest p.

        An effect is then clear only if every rival finds it, in the same direction.
        """

        def stretched(term: Effect) -> Effect:
            if term.term not in rivals:
                return term
            every = [term, *rivals[term.term]]
            agree = len({np.sign(one.estimate) for one in every}) == 1
            return term._replace(
                low=min(one.low for one in every),
                high=max(one.high for one in every),
                p=max(one.p for one in every) if agree else 1.0,
                checks=" and ".join(filter(None, [term.checks, check])),
            )

        return replace(self, terms=list(map(stretched, self.terms)))

    def checked_by(
        self, strict: "Model", terms: Mapping[str, str], check: str = "drift", rival: str = "drift"
    ) -> Self:
        """Stretch some terms' intervals over a stricter fit's, and withhold those that it lacks.

        Args:
            strict: The stricter fit.
            terms: A title for each term, by its name.
            check: The name of the check, for the table of effects.
            rival: What could pass for an effect without it, for a warning.
        """
        rivals = {name: [other] for name in terms if (other := strict.term(name))}
        model = self.allowing_for(check, rivals)
        if not (lost := [name for name in terms if name not in rivals]):
            return model
        titles = listed((terms[name] for name in lost), separator="; ")
        warning = f"The talk is too little to tell these from {rival}, so they have no figure: "
        kept = [term for term in model.terms if term.term not in lost]
        return replace(model, terms=kept, warnings=[*model.warnings, f"{warning}{titles}."])

    @property
    def summary(self) -> dict[str, Any]:
        """The model as `metrics.json` holds it."""
        plain = ("speakers", "conversations", "missing", "intercept", "deviations", "warnings")
        return {
            **{"formula": self.formula, "outcome": self.outcome, plural(self.unit): self.rows},
            **{name: getattr(self, name) for name in plain},
            "effects": self.effects.to_dict("records"),
            "levels": [level._asdict() for level in self.levels],
            "tests": self.tests.to_dict("records"),
        }


def odds_of(estimate: float, spread: float, freedom: float) -> dict[str, Any]:
    """The fields of an `Effect` that follow from its log odds and their uncertainty."""
    found = t_interval(estimate, spread, freedom)
    with np.errstate(over="ignore"):
        ratio, low, high = np.exp([estimate, found.low, found.high]).tolist()
    odds = {"estimate": float(estimate), "odds_ratio": ratio, "low": low, "high": high}
    return odds | {"p": found.p, "spread": float(spread), "freedom": float(freedom)}
