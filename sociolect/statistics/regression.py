"""Mixed-effects logistic regression, which gives only the estimates that its data can support."""

import io
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from pandas import DataFrame, factorize

from sociolect.arrays import Floats
from sociolect.errors import counted, listed
from sociolect.private_names import has_converged
from sociolect.statistics import FEWEST_FOR_AN_INTERVAL, LEVEL
from sociolect.statistics.design import (
    FEWEST_APART,
    Design,
    Group,
    TermSupport,
    design_of,
    independent,
    separation,
    standardised,
    support,
)
from sociolect.statistics.formulas import Formula, is_coded, read_formula
from sociolect.statistics.intervals import t_interval

MOST_ODDS, MOST_BOUND = 1000, 10_000  # of an odds ratio and its interval, or their inverses
_FEWEST_EVENTS = 10  # of the rarer outcome: for any model, and for each term of a sound one
_WIDEST = 6  # a random intercept's deviation, at which nearly every group has one outcome only
_MANY_MISSING = 0.2
_OPTIMIZER = {"delta_rel_conv": 1e-11, "max_num_restarts_lbfgs": 2}  # the default stops early


class Effect(NamedTuple):
    """One term's `estimate` in log odds, and its odds ratio with a 95% interval.

    For a category, `contrast` says which values it compares.
    """

    term: str
    estimate: float
    standard_error: float
    odds_ratio: float
    low: float
    high: float
    p: float
    contrast: str


@dataclass(frozen=True)
class Model:
    """A fitted regression. Where there is no fit, it has no effects, and its warnings say why.

    Attributes:
        formula: In the notation of R.
        outcome: What stands before its `~`.
        effects: A row for each term, with the fields of an `Effect`.
        utterances, speakers, conversations: How many it was fitted to.
        missing: For each variable, how many utterances were left out for lack of it.
        intercept: The log odds where every term is 0.
        deviations: Each random effect's standard deviation.
        warnings: A sentence for each estimate that is withheld, and each reason for doubt.
    """

    formula: str
    outcome: str
    effects: DataFrame = field(default_factory=lambda: DataFrame(columns=Effect._fields))
    utterances: int = 0
    speakers: int = 0
    conversations: int = 0
    missing: Mapping[str, int] = field(default_factory=dict)
    intercept: float | None = None
    deviations: Mapping[str, float] = field(default_factory=dict)
    warnings: Sequence[str] = ()

    @property
    def terms(self) -> list[Effect]:
        """The rows of `effects`."""
        return [Effect(*row) for row in self.effects.itertuples(index=False)]


class _NoFitError(Exception):
    """Why a model can't be fitted at all."""


class _Fit(NamedTuple):
    intercept: float
    estimates: Floats
    errors: Floats
    deviations: dict[str, float]


def regress(formula: str, table: DataFrame) -> Model:
    """Fit a formula to a table of utterances, by Laplace's approximation, as lme4's `glmer` does.

    Raises:
        SociolectError: If the formula can't be read. What the data can't support is a warning.
    """
    read = read_formula(formula, list(table))
    design, missing = design_of(read, table)
    outcome, warnings = read.outcome.name, _codes(read, table)
    model = Model(read.text, outcome, missing=missing)
    try:
        design, withheld = _estimable(design, warnings)
        behind = support(design)
        design = replace(design, groups=_useful_groups(design, behind.freedom, warnings))
        fit = _fit(design)
    except _NoFitError as reason:
        return replace(model, warnings=[f"There is no model of {outcome}: {reason}"])
    effects = _effects(design, fit, behind)
    withheld = _extreme(effects) | behind.problems | withheld
    warnings += filter(None, dict.fromkeys(withheld.values()))
    events = min(design.weights @ design.outcome, design.weights @ (1 - design.outcome))
    if events < _FEWEST_EVENTS * len(design.terms):
        warnings.append(
            f"the rarer outcome has {events:,.0f} utterances, which is few for "
            f"{counted(len(design.terms), 'term')}. The estimates may be too large."
        )
    return replace(
        model,
        effects=effects[~effects["term"].isin(withheld)].reset_index(drop=True),
        utterances=int(design.weights.sum()),
        speakers=design.count("speaker"),
        conversations=design.count("conversation"),
        intercept=fit.intercept,
        deviations=fit.deviations,
        warnings=[
            f"In the model of {outcome}, {warning}"
            for warning in (*_missing(missing, len(table)), *warnings)
        ],
    )


def _codes(formula: Formula, table: DataFrame) -> list[str]:
    bare = (variable.name for variable in formula.variables if len(variable.tokens) == 1)
    return [
        f"{name} is taken as a quantity, as in R. If its numbers are codes, put it in factor()."
        for name in bare
        if is_coded(table[name]) and table[name].nunique() > 2
    ]


def _missing(missing: Mapping[str, int], total: int) -> list[str]:
    many = [f"{name} ({n / total:.0%})" for name, n in missing.items() if n > _MANY_MISSING * total]
    return [f"many utterances are left out for lack of {listed(many)}."] if many else []


def _estimable(design: Design, warnings: list[str]) -> tuple[Design, dict[str, str]]:
    """The rows and terms that have a finite optimum, and why each other term has no estimate."""
    _check_size(design)
    design, withheld = independent(design)
    while (found := separation(design))[0].any():
        perfect, terms = found
        reason = f"the outcome follows without fail from {listed(terms)} (separation)"
        if len(np.unique(design.outcome[~perfect])) < 2:
            raise _NoFitError(f"{reason}. Leave that out of the formula.")
        count = counted(int(design.weights[perfect].sum()), "utterance")
        ones = design.outcome[perfect].mean()
        always = f", where it is always {ones:.0f}" if ones in (0, 1) else ""
        warnings.append(
            f"{reason} in {count}{always}. Those are left out, with no estimate for that."
        )
        _check_size(design := design.rows(~perfect))
        design, more = independent(design)
        withheld |= more | dict.fromkeys(terms, "")
    return design, withheld


def _check_size(design: Design) -> None:
    if (speakers := design.count("speaker")) < FEWEST_FOR_AN_INTERVAL:
        raise _NoFitError(
            f"too few speakers. It takes {FEWEST_FOR_AN_INTERVAL} with all that the formula "
            f"names, and the corpus has {speakers}."
        )
    ones, total = int(design.weights @ design.outcome), int(design.weights.sum())
    if min(ones, total - ones) < _FEWEST_EVENTS:
        raise _NoFitError(
            f"it holds for {ones:,} of {total:,} utterances. A model takes {_FEWEST_EVENTS} for "
            "which it does, and as many for which it doesn't."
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
        raise _NoFitError("no random effect has enough groups. Add (1 | speaker).")
    speakers = factorize(design.units["speaker"])[0]
    if not any(g.slope is None and np.array_equal(g.codes, speakers) for g in kept):
        warnings.append("speakers have no random intercept, so the intervals may be too narrow.")
    return kept


def _fit(design: Design) -> _Fit:
    try:
        import gpboost  # slow to import
    except (ImportError, OSError) as error:
        raise _NoFitError(
            "gpboost, which fits it, can't be loaded. It needs OpenMP: on a Mac, run "
            "brew install libomp; on Debian or Ubuntu, apt install libgomp1."
        ) from error

    x, means, deviations = standardised(design)
    intercepts = [group for group in design.groups if group.slope is None]
    slopes = [group for group in design.groups if group.slope is not None]
    # gpboost hangs each slope on a grouping column, whose own intercept it can drop.
    codes = np.column_stack([group.codes for group in (*intercepts, *slopes)])
    options: dict[str, np.ndarray] = {"group_data": codes}
    values = [np.asarray(group.slope) for group in slopes]
    sizes = np.array([1.0] * len(intercepts) + [np.sqrt((own**2).mean()) for own in values])
    if slopes:
        options |= {
            "group_rand_coef_data": np.column_stack(values) / sizes[len(intercepts) :],
            "ind_effect_group_rand_coef": len(intercepts) + 1 + np.arange(len(slopes)),
            "drop_intercept_group_rand_effect": np.arange(len(sizes)) >= len(intercepts),
        }
    failure = "the fit did not converge. Try fewer terms."
    try:
        with redirect_stdout(io.StringIO()):  # its own messages
            model = gpboost.GPModel(
                "bernoulli_logit",
                weights=design.weights,
                matrix_inversion_method="cholesky",
                num_parallel_threads=1,  # more are no faster, and round otherwise
                **options,
            )
            model.fit(design.outcome, x, _OPTIMIZER)
            estimates, errors = model.get_coef(std_err=True, format_pandas=False)
    except gpboost.basic.GPBoostError as error:
        raise _NoFitError(failure) from error
    spreads = np.sqrt(model.get_cov_pars(format_pandas=False))
    names = [group.name for group in (*intercepts, *slopes)]
    if spreads.max() > _WIDEST:
        name = names[spreads.argmax()]
        raise _NoFitError(f"nearly every {name} has one outcome throughout (separation).")
    if not has_converged(model) or not np.isfinite([estimates, errors]).all():
        raise _NoFitError(failure)
    own = estimates[1:] / deviations
    found = dict(zip(names, (spreads / sizes).tolist(), strict=True))
    return _Fit(float(estimates[0] - own @ means), own, errors[1:] / deviations, found)


def _effects(design: Design, fit: _Fit, behind: TermSupport) -> DataFrame:
    rows = []
    for place, (name, contrast) in enumerate(design.terms):
        error = fit.errors[place]
        odds = t_interval(
            fit.estimates[place], error * behind.widening[place], behind.freedom[place]
        )
        with np.errstate(over="ignore"):
            ratios = np.exp([odds.value, odds.low, odds.high])
        rows.append((name, odds.value, error, *ratios, odds.p, contrast))
    return DataFrame(rows, columns=Effect._fields)


def _extreme(effects: DataFrame) -> dict[str, str]:
    """A sentence for each odds ratio that is too far from 1, or too uncertain, to mean anything."""
    found = {}
    for term in effects.itertuples():
        if abs(term.estimate) > np.log(MOST_ODDS) and term.p < LEVEL:
            found[term.term] = (
                f"one unit of {term.term} {'raises' if term.estimate > 0 else 'lowers'} the odds "
                f"over {MOST_ODDS:,}-fold, so no figure is given. It nearly decides the outcome "
                "(separation), or its unit is too large, which scale() mends."
            )
        elif term.high > MOST_BOUND or term.low < 1 / MOST_BOUND:
            found[term.term] = (
                f"{term.term} is too uncertain for an estimate. It may be nearly collinear with "
                "another term, or rest on very few utterances."
            )
    return found
