"""Checks that stay apart from a model's own figures, and on which its findings also depend."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from math import inf, isinf

import numpy as np
from scipy.special import chdtrc, fdtrc

from sociolect.errors import format_list
from sociolect.statistics import LEVEL
from sociolect.statistics.model import BiasCheck, Effect, Factor, Model

DRIFT = "drift"


def with_checked_model(model: Model, checked: Model, factors: Collection[str]) -> Model:
    """Mark the factors that drift could explain, and base their findings on a model with controls.

    Args:
        model: As its user wrote it. Its figures don't change.
        checked: The same with the controls.
        factors: The names of the factors to mark.
    """
    marked = [name for name in model.factors if name in factors]
    if not marked:
        return model
    warnings = list(model.warnings)
    lost = [f"“{name}”" for name in marked if name not in checked.factors]
    if lost:
        warnings.append(
            f"The talk is too little to tell these from drift, so they have no finding: "
            f"{format_list(lost)}."
        )
    model = _marked(model, marked, DRIFT)
    return replace(model, checked=checked, checked_factors=marked, warnings=warnings)


def with_bias_checks(model: Model, checks: Sequence[BiasCheck]) -> Model:
    """Add the checks against one kind of bias, such as the placebo, and mark their factors."""
    if not checks:
        return model
    model = _marked(model, {check.factor for check in checks}, checks[0].name)
    return replace(model, bias_checks=checks)


def check_against_bias(
    factor: Factor, biases: Sequence[float], *, name: str, source: str
) -> BiasCheck:
    """Test a factor's effects against the log odds that a bias alone would give to each."""
    estimates = np.array([effect.estimate for effect in factor.effects])
    excess = estimates - biases
    weighted_excess = np.linalg.solve(factor.covariance, excess)
    df = len(estimates)
    f = float(excess @ weighted_excess) / df
    denominator_df = factor.correction.df if factor.correction else inf
    p = float(chdtrc(df, f * df) if isinf(denominator_df) else fdtrc(df, denominator_df, f))
    keeps_direction = bool(estimates @ weighted_excess > 0)

    net = None
    if df == 1:
        (effect,) = factor.effects
        net = Effect.from_estimate(effect.term, float(excess[0]), effect.standard_error, effect.df)
    return BiasCheck(
        name=name,
        factor=factor.name,
        source=source,
        bias=float(biases[0]) if net else None,
        net=net,
        f=f,
        df=df,
        denominator_df=denominator_df,
        p=p,
        is_survived=factor.is_significant and p < LEVEL and keeps_direction,
    )


def _marked(model: Model, names: Collection[str], check: str) -> Model:
    """Name a check beside the effects of some factors."""
    factors = dict(model.factors)
    for name in factors.keys() & names:
        effects = [
            effect._replace(checks=f"{effect.checks} and {check}" if effect.checks else check)
            for effect in factors[name].effects
        ]
        factors[name] = replace(factors[name], effects=effects)
    return replace(model, factors=factors)
