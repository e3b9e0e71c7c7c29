"""Mixed-effects logistic regression, which gives only the estimates that its data can support."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from pandas import DataFrame, Series, factorize
from scipy.special import chdtrc, fdtrc

from sociolect.arrays import Floats, Mask
from sociolect.corpora.privacy import FEWEST_IN_A_GROUP
from sociolect.errors import counted, listed, plural
from sociolect.statistics import FEWEST_FOR_AN_INTERVAL
from sociolect.statistics.design import (
    FEWEST_APART,
    WEIGHT,
    Design,
    Group,
    TermSupport,
    design_of,
    independent,
    separation,
    support,
)
from sociolect.statistics.formulas import Formula, is_coded, read_formula
from sociolect.statistics.laplace import Fit, NoFitError, likelihood_ratio, maximise
from sociolect.statistics.model import Effect, Level, Model, RatioTest, odds_of

MOST_ODDS, MOST_BOUND = 1000, 10_000  # of an odds ratio and its interval, or their inverses
_FEWEST_EVENTS = 10  # of the rarer outcome: for any model, and for each term of a sound one
_MANY_MISSING = 0.2


def regress(
    formula: str, table: DataFrame, unit: str = "utterance", about: Mapping[str, str] = {}
) -> Model:
    """Fit a formula to a table, whose rows each have a speaker, a partner and a conversation.

    Args:
        formula: In the notation of R.
        table: The rows. With a `WEIGHT` column, each stands for so many.
        unit: What a row is.
        about: For the table's own outcomes, a name for warnings to use.

    Raises:
        SociolectError: If the formula can't be read. What the data can't support is a warning.
    """
    read = read_formula(formula, list(table))
    design, missing = design_of(read, table)
    outcome, warnings = read.outcome.name, _codes(read, table)
    model, title = Model(read.text, outcome, unit, missing=missing), about.get(outcome, outcome)
    try:
        _check_speakers(design, table["speaker"].nunique(), missing)
        design, withheld = _estimable(design, unit, warnings)
        behind = support(design)
        design = replace(design, groups=_useful_groups(design, behind.freedom, warnings))
        fit = maximise(design)
    except NoFitError as reason:
        return replace(model, warnings=[f"There is no model of {title}: {reason}"])
    terms = list(_effects(design, fit, behind))
    withheld = _extreme(terms, unit) | behind.problems | withheld
    warnings += filter(None, dict.fromkeys(withheld.values()))
    rows, ones = int(design.weights.sum()), int(design.weights @ design.outcome)
    if (events := min(ones, rows - ones)) < _FEWEST_EVENTS * len(terms):
        warnings.append(
            f"the rarer outcome has {counted(events, unit)}, which is few for "
            f"{counted(len(terms), 'term')}. The estimates may be too large."
        )
    total = table[WEIGHT].sum() if WEIGHT in table else len(table)
    if many := [f"{k} ({n / total:.0%})" for k, n in missing.items() if n > _MANY_MISSING * total]:
        warnings.insert(0, f"many {plural(unit)} are left out for lack of {listed(many)}.")
    categories = _categories(design)
    return replace(
        model,
        terms=[term for term in terms if term.term not in withheld],
        rows=rows,
        outcomes=ones,
        speakers=design.count("speaker"),
        conversations=design.count("conversation"),
        intercept=fit.intercept,
        deviations=fit.deviations,
        groups={group.name: int(group.codes.max()) + 1 for group in design.groups},
        levels=[level for name, own in categories.items() for level in _levels(design, name, own)],
        ranges={
            name: (float(own.min()), float(own.max()))
            for name, own in design.values.items()
            if name not in categories
        },
        warnings=[f"In the model of {title}, {warning}" for warning in warnings],
        tester=cache(partial(_ratio_test, design, fit, behind)),
    )


def _codes(formula: Formula, table: DataFrame) -> list[str]:
    bare = (variable.name for variable in formula.variables if len(variable.tokens) == 1)
    return [
        f"{name} is taken as a quantity, as in R. If its numbers are codes, put it in factor()."
        for name in bare
        if is_coded(table[name]) and table[name].nunique() > 2
    ]


def _check_speakers(design: Design, had: int, missing: Mapping[str, int]) -> None:
    """Refuse too few speakers, and say whether there were more before rows were left out."""
    if (speakers := design.count("speaker")) >= FEWEST_FOR_AN_INTERVAL:
        return
    problem = f"too few speakers. It takes {FEWEST_FOR_AN_INTERVAL}, and its rows have {had:,}"
    if speakers < had:
        lacking = listed(sorted(missing, key=missing.__getitem__, reverse=True), 3)
        problem += f", but only {speakers} without those that lack {lacking}"
    raise NoFitError(f"{problem}.")


def _estimable(design: Design, unit: str, warnings: list[str]) -> tuple[Design, dict[str, str]]:
    """The rows and terms that have a finite optimum, and why each other term has no estimate."""
    _check_outcomes(design, unit)
    design, withheld = independent(design)
    while (found := separation(design))[0].any():
        perfect, terms = found
        reason = _separated(design, perfect, terms)
        rest = design.rows(~perfect)
        if len(np.unique(rest.outcome)) < 2 or rest.count("speaker") < FEWEST_FOR_AN_INTERVAL:
            raise NoFitError(f"{reason} (separation). Leave that out of the formula.")
        count = counted(int(design.weights[perfect].sum()), unit)
        warnings.append(
            f"{reason} (separation). So {count} are left out, and it has no odds ratio."
        )
        _check_outcomes(rest, unit)
        design, more = independent(rest)
        withheld |= more | dict.fromkeys(terms, "")
    return design, withheld


def _separated(design: Design, perfect: Mask, terms: Iterable[str]) -> str:
    """Say which rows have an outcome that is certain."""
    if (share := design.outcome[perfect].mean()) in (0, 1):
        for name, values in _categories(design).items():
            own = values[perfect].unique()
            if not values[~perfect].isin(own).any():
                when = "always" if share else "never"
                return f"it {when} happens where {name} is {' or '.join(own)}"
    return f"{listed(terms)} foretells the outcome without fail"


def _check_outcomes(design: Design, unit: str) -> None:
    ones, total = int(design.weights @ design.outcome), int(design.weights.sum())
    if min(ones, total - ones) < _FEWEST_EVENTS:
        raise NoFitError(
            f"it happens in {ones:,} of the {counted(total, unit)} that it can use. A model takes "
            f"{_FEWEST_EVENTS} in which it does, and as many in which it doesn't."
        )


def _useful_groups(design: Design, freedom: Floats, warnings: list[str]) -> list[Group]:
    """The random effects with enough groups. A term with a random slope loses freedom."""
    kept: list[Group] = []
    for name, codes, slope in design.groups:
        codes = factorize(codes)[0]
        count = codes.max() + 1
        same = (o.name for o in kept if o.slope is None and np.array_equal(o.codes, codes))
        if count < FEWEST_APART or (slope is not None and not slope.std()):
            warnings.append(f"the random effect of {name} is left out, as it has too few values.")
        elif slope is None and (other := next(same, None)):
            warnings.append(f"the random effect of {name} is left out, as it repeats {other}.")
        else:
            kept.append(Group(name, codes, slope))
            if slope is not None:
                own = (design.fixed == slope[:, None]).all(axis=0)
                freedom[own] = np.minimum(freedom[own], count - 1)
    if not kept:
        raise NoFitError("no random effect has enough groups. Add (1 | speaker).")
    speakers = factorize(design.units["speaker"])[0]
    if not any(g.slope is None and np.array_equal(g.codes, speakers) for g in kept):
        warnings.append("speakers have no random intercept, so the intervals may be too narrow.")
    return kept


def _effects(design: Design, fit: Fit, behind: TermSupport) -> Iterator[Effect]:
    for place, term in enumerate(design.terms):
        error = float(fit.errors[place])
        fields: dict[str, Any] = term._asdict() | odds_of(
            fit.estimates[place], error * behind.widening[place], behind.freedom[place]
        )
        yield Effect(fields.pop("name"), standard_error=error, checks="", **fields)


def _extreme(terms: Iterable[Effect], unit: str) -> dict[str, str]:
    """A sentence for each odds ratio that is too far from 1, or too uncertain, to mean anything."""
    found = {}
    for term in terms:
        if abs(term.estimate) > np.log(MOST_ODDS) and term.is_clear:
            found[term.term] = (
                f"one unit of {term.term} {'raises' if term.estimate > 0 else 'lowers'} the odds "
                f"over {MOST_ODDS:,}-fold, so no figure is given. It nearly decides the outcome "
                "(separation), or its unit is too large, which scale() mends."
            )
        elif term.high > MOST_BOUND or term.low < 1 / MOST_BOUND:
            found[term.term] = (
                f"{term.term} is too uncertain for an estimate. It may be nearly collinear with "
                f"another term, or rest on very few {plural(unit)}."
            )
    return found


def _categories(design: Design) -> dict[str, Series]:
    """The variables that are categories, or that are 0 or 1, with their values as text."""
    return {
        name: own if own.dtype == "category" else own.map({0: "0", 1: "1"})
        for name, own in design.values.items()
        if own.dtype == "category" or own.isin([0, 1]).all()
    }


def _levels(design: Design, name: str, values: Series) -> Iterator[Level]:
    for level, places in values.groupby(values, observed=True).indices.items():
        weights, speakers = design.weights[places], design.units["speaker"][places]
        ones, people = weights @ design.outcome[places], np.unique(speakers[speakers >= 0])
        if len(people) >= FEWEST_IN_A_GROUP:
            yield Level(name, str(level), int(weights.sum()), int(ones), len(people))


def _ratio_test(design: Design, fit: Fit, behind: TermSupport, factor: str) -> RatioTest | None:
    """Test a factor as its intervals do: with few speakers, F takes the place of chi-square."""
    if any({*factor.split(":")} < {*term.factor.split(":")} for term in design.terms):
        return None
    places = [place for place, term in enumerate(design.terms) if term.factor == factor]
    try:
        ratio = likelihood_ratio(design, fit, places)
    except NoFitError:
        return None
    size, freedom = len(places), behind.freedom[places].min()
    if np.isinf(freedom):
        return RatioTest(factor, ratio, size, float(chdtrc(size, ratio)))
    units = freedom * behind.widening[places].max() ** 2
    f = np.expm1(ratio / units) * freedom / size  # exact for a linear model of that many units
    return RatioTest(factor, ratio, size, float(fdtrc(size, freedom, f)))
