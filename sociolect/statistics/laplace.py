"""Maximise a mixed-effects logistic regression's likelihood with gpboost, as lme4's glmer does."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any, NamedTuple

import numpy as np

from sociolect.arrays import Floats
from sociolect.private_names import has_converged
from sociolect.statistics.design import Design, Group, standardised

_WIDEST = 6  # a random intercept's deviation, at which nearly every group has one outcome only
# By default it stops early, and remembers too few steps to get there quickly.
_OPTIMIZER = {"delta_rel_conv": 1e-11, "m_lbfgs": 50}
_SETTLED = 2e-4  # a step in the deviance, after which a chi-square's second decimal is fixed
_NARROW = 0.1  # a deviation under which the optimizer creeps, either to 0 or away from it
_FAILURE = "the fit did not converge. Try fewer terms."


class NoFitError(Exception):
    """Why a model can't be fitted at all."""


class Fit(NamedTuple):
    """The optimum of a design's likelihood.

    Attributes:
        intercept: The log odds where every term is 0.
        estimates, errors: Each term's log odds, and their standard errors.
        deviations: Each random effect's standard deviation.
        deviance: Minus twice the log likelihood.
    """

    intercept: float
    estimates: Floats
    errors: Floats
    deviations: dict[str, float]
    deviance: float


def maximise(design: Design) -> Fit:
    """Fit a design, by Laplace's approximation."""
    x, means, deviations = standardised(design)
    with _fitted(design, x, _OPTIMIZER) as model:
        estimates, errors = model.get_coef(std_err=True, format_pandas=False)
    groups, spreads = _ordered(design), np.sqrt(model.get_cov_pars(format_pandas=False))
    if spreads.max() > _WIDEST:
        name = groups[spreads.argmax()].name
        raise NoFitError(f"nearly every {name} has one outcome throughout (separation).")
    if not has_converged(model) or not np.isfinite([estimates, errors]).all():
        raise NoFitError(_FAILURE)
    own = estimates[1:] / deviations
    return Fit(
        float(estimates[0] - own @ means),
        own,
        errors[1:] / deviations,
        {g.name: float(spread / _size(g)) for g, spread in zip(groups, spreads, strict=True)},
        2 * model.get_current_neg_log_likelihood(),
    )


def likelihood_ratio(design: Design, fit: Fit, dropped: Sequence[int]) -> float:
    """The chi-square of some terms: how far the deviance rises in a fit without them."""
    kept = [place for place in range(len(design.terms)) if place not in dropped]
    x = standardised(design.columns(kept)).matrix
    spreads = np.array([fit.deviations[group.name] * _size(group) for group in _ordered(design)])
    start = {
        "delta_rel_conv": _SETTLED / fit.deviance if spreads.min() > _NARROW else 1e-9,
        "init_coef": np.linalg.lstsq(x, fit.intercept + design.fixed @ fit.estimates)[0],
        "init_cov_pars": np.maximum(spreads, _NARROW) ** 2,
    }
    with _fitted(design, x, _OPTIMIZER | start) as model:
        if not has_converged(model):
            raise NoFitError(_FAILURE)
    return max(2 * float(model.get_current_neg_log_likelihood()) - fit.deviance, 0)


def _ordered(design: Design) -> list[Group]:
    """The random effects in gpboost's order: intercepts, and then slopes."""
    return sorted(design.groups, key=lambda group: group.slope is not None)


def _size(group: Group) -> float:
    """The scale of a random slope's values, which are fitted at a scale of 1."""
    return 1.0 if group.slope is None else float(np.sqrt((group.slope**2).mean()))


@contextmanager
def _fitted(design: Design, x: Floats, optimizer: Mapping[str, Any]) -> Iterator[Any]:
    """Yield gpboost's fit of some columns, hide what it prints, and turn its failures into ours."""
    try:
        import gpboost  # slow to import
    except (ImportError, OSError) as error:
        raise NoFitError(
            "gpboost, which fits it, can't be loaded. It needs OpenMP: on a Mac, run "
            "brew install libomp; on Debian or Ubuntu, apt install libgomp1."
        ) from error

    groups = _ordered(design)
    options = {"group_data": np.column_stack([group.codes for group in groups])}
    if slopes := [group.slope / _size(group) for group in groups if group.slope is not None]:
        # gpboost hangs each slope on a grouping column, whose own intercept it can drop.
        first = len(groups) - len(slopes)
        options |= {
            "group_rand_coef_data": np.column_stack(slopes),
            "ind_effect_group_rand_coef": first + 1 + np.arange(len(slopes)),
            "drop_intercept_group_rand_effect": np.arange(len(groups)) >= first,
        }
    try:
        with redirect_stdout(io.StringIO()):
            # At the optimum, a line search may fail. Restarts get past that, in twice the time.
            for restarts in (0, 2):
                model = gpboost.GPModel(
                    "bernoulli_logit",
                    weights=design.weights,
                    matrix_inversion_method="cholesky",
                    num_parallel_threads=1,  # more are no faster, and round otherwise
                    **options,
                )
                model.fit(design.outcome, x, {**optimizer, "max_num_restarts_lbfgs": restarts})
                if has_converged(model):
                    break
            yield model
    except gpboost.basic.GPBoostError as error:
        raise NoFitError(_FAILURE) from error
