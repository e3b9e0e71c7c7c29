"""Attach robustness checks to a regression: controls for drift, and tests against a bias.

A check never changes the model's estimates. It only decides whether a finding is reported.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from math import inf, isinf

import numpy as np
from scipy.special import chdtrc, fdtrc

from sociolect.errors import format_list
from sociolect.statistics import SIGNIFICANCE_LEVEL
from sociolect.statistics.model import BiasCheck, Effect, Factor, Model

DRIFT = "drift"


def with_checked_model(model: Model, checked: Model, factors: Collection[str]) -> Model:
    """Return a regression whose named factors are judged by a refit that controls for drift.

    Topic drift is the slow change of topic that makes nearby rows alike.

    Args:
        model: The model as the user wrote it. Its estimates don't change.
        checked: The same model, fitted with the controls for topic drift.
        factors: The names of the factors that drift could explain.
    """
    marked = [name for name in model.factors if name in factors]
    if not marked:
        return model
    warnings = list(model.warnings)
    inestimable = [f"“{name}”" for name in marked if name not in checked.factors]
    if inestimable:
        warnings.append(
            "There is too little data to separate these terms from drift, so they have no "
            f"finding: {format_list(inestimable)}."
        )
    model = _mark_factors(model, marked, DRIFT)
    return replace(model, checked=checked, checked_factors=marked, warnings=warnings)


def with_bias_checks(model: Model, checks: Sequence[BiasCheck]) -> Model:
    """Return a regression with bias checks attached, and the checked factors' effects marked.

    Each check tests whether an effect differs from what a known bias alone would give. All of them
    must be against the same kind of bias, such as measurement error.
    """
    if not checks:
        return model
    model = _mark_factors(model, {check.factor for check in checks}, checks[0].name)
    return replace(model, bias_checks=checks)


def check_against_bias(
    factor: Factor, biases: Sequence[float], *, name: str, source: str
) -> BiasCheck:
    """Run a Wald test of a factor's effects against the log odds that a bias alone would give.

    Args:
        factor: The fitted term.
        biases: The log odds expected from the bias, one for each of the factor's effects.
        name: The name of the check, such as `placebo`.
        source: A phrase for what causes the bias.
    """
    estimates = np.array([effect.estimate for effect in factor.effects])
    excess = estimates - biases
    weighted_excess = np.linalg.solve(factor.covariance, excess)
    df = len(estimates)
    f_statistic = float(excess @ weighted_excess) / df
    denominator_df = factor.correction.df if factor.correction else inf
    if isinf(denominator_df):
        p_value = float(chdtrc(df, f_statistic * df))
    else:
        p_value = float(fdtrc(df, denominator_df, f_statistic))
    keeps_direction = bool(estimates @ weighted_excess > 0)

    bias = None
    net_effect = None
    if df == 1:
        (effect,) = factor.effects
        bias = float(biases[0])
        net_effect = Effect.from_estimate(
            effect.term, float(excess[0]), effect.standard_error, effect.df
        )
    return BiasCheck(
        name=name,
        factor=factor.name,
        source=source,
        bias=bias,
        net=net_effect,
        f=f_statistic,
        df=df,
        denominator_df=denominator_df,
        p=p_value,
        is_survived=factor.is_significant and p_value < SIGNIFICANCE_LEVEL and keeps_direction,
    )


def _mark_factors(model: Model, names: Collection[str], check: str) -> Model:
    """Return a regression with `check`, a robustness check's name, noted on some effects.

    The name is added to the `checks` field of every effect of the factors in `names`.
    """
    factors = dict(model.factors)
    for name in factors.keys() & names:
        effects = [
            effect._replace(checks=f"{effect.checks} and {check}" if effect.checks else check)
            for effect in factors[name].effects
        ]
        factors[name] = replace(factors[name], effects=effects)
    return replace(model, factors=factors)
