"""Fit a linear mixed model by maximum likelihood, as lme4's `lmer(REML = FALSE)` does.

For any theta, the best coefficients and residual variance follow from least squares. So the search
minimises the profiled deviance over theta alone, in units of the residual standard deviation.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sociolect.arrays import Floats
from sociolect.statistics import NoFitError
from sociolect.statistics.fitting import (
    FIT_TOLERANCE,
    INITIAL_THETA,
    Fit,
    minimise,
    nested_basis,
    nonzero_start,
    orthonormalise,
)
from sociolect.statistics.random_effects import (
    RandomBlock,
    RandomEffects,
    block_cov_factors,
    standardise_blocks,
)

_MIN_RESIDUAL_SHARE = 1e-10  # of the outcome's variance


@dataclass(frozen=True)
class _Solution:
    """A linear mixed model's penalised least-squares solution, and its profiled deviance.

    Both are for one value of the random effects' covariance parameters (lme4's theta).
    """

    coefficients: Floats
    information: Floats  # about the coefficients, for a residual variance of 1
    variance: float
    deviance: float
    theta_gradient: Floats


class LinearMixedModel:
    """A linear mixed model. The constructor fits it, with `LogisticMixedModel`'s arguments.

    Attributes:
        fit: The estimates.

    Raises:
        NoFitError: If the search doesn't converge, or the terms leave no residuals.
    """

    def __init__(
        self, outcome: Floats, weights: Floats, fixed: Floats, blocks: Sequence[RandomBlock]
    ) -> None:
        mean = np.average(outcome, weights=weights)
        self._outcome = outcome - mean
        self._weights = weights
        self._fixed, to_coefficients = orthonormalise(fixed)
        self._effects = RandomEffects(standardise_blocks(blocks))

        # An approximate Hessian may stop the search early, so a second search confirms the first.
        first_optimum, _ = self._optimise_theta(
            self._fixed, INITIAL_THETA * self._effects.is_diagonal
        )
        self._theta, _ = self._optimise_theta(self._fixed, first_optimum)

        solution = self._solve(self._fixed, self._theta)
        coefficients = to_coefficients @ solution.coefficients
        coefficients[0] += mean
        covariance = solution.variance * np.linalg.inv(solution.information)
        standard_deviation = float(np.sqrt(solution.variance))
        self.fit = Fit(
            coefficients=coefficients,
            covariance=to_coefficients @ covariance @ to_coefficients.T,
            cov_factors=block_cov_factors(
                standard_deviation * self._effects.cov_factor(self._theta), blocks
            ),
            deviance=solution.deviance,
            residual_deviation=standard_deviation,
        )

    def likelihood_ratio(self, reduced: Floats) -> tuple[float, int] | None:
        """Return the likelihood-ratio chi-square and df against a nested design matrix.

        The result is None if `reduced` doesn't give a strictly smaller model nested in this one.
        """
        basis = nested_basis(self._fixed, reduced)
        if basis is None:
            return None
        _, deviance = self._optimise_theta(self._fixed @ basis, self._theta)
        return max(deviance - self.fit.deviance, 0.0), self._fixed.shape[1] - basis.shape[1]

    def _optimise_theta(self, fixed: Floats, theta: Floats) -> tuple[Floats, float]:
        """Find the covariance parameters (lme4's theta) that minimise the profiled deviance.

        It starts from `theta`, and returns the optimum and its deviance. The search runs on theta's
        inverse hyperbolic sine, which grows as a logarithm does. In pitch, say, speakers may differ
        many times as much as one speaker's tokens.
        """

        def objective(point: Floats) -> tuple[float, Floats]:
            solution = self._solve(fixed, np.sinh(point))
            return solution.deviance, solution.theta_gradient * np.cosh(point)

        theta = nonzero_start(theta, self._effects.is_diagonal)
        cov_factor = self._effects.cov_factor(theta)
        cholesky = self._effects.factorise(self._weights, cov_factor)
        hessian = self._effects.approximate_hessian(cholesky, cov_factor) * (1 + theta**2)
        optimum, deviance = minimise(objective, np.arcsinh(theta), hessian, FIT_TOLERANCE)
        return np.sinh(optimum), deviance

    def _solve(self, fixed: Floats, theta: Floats) -> _Solution:
        """Solve the penalised least-squares problem for given covariance parameters (`theta`)."""
        effects = self._effects
        cov_factor = effects.cov_factor(theta)
        cholesky = effects.factorise(self._weights, cov_factor)
        columns = np.column_stack([fixed, self._outcome])
        weighted = columns.T * self._weights
        by_node = np.array([effects.sum_by_node(column, cov_factor) for column in weighted])
        solved = np.array([cholesky.solve(column) for column in by_node])
        gram = weighted @ columns - by_node @ solved.T

        information = gram[:-1, :-1]
        coefficients = np.asarray(np.linalg.solve(information, gram[:-1, -1]), float)
        mode = solved[-1] - coefficients @ solved[:-1]
        residuals = self._outcome - fixed @ coefficients - effects.row_effects(mode, cov_factor)
        penalised_squares = self._weights @ residuals**2 + mode @ mode
        if penalised_squares < _MIN_RESIDUAL_SHARE * (self._weights @ self._outcome**2):
            raise NoFitError("its terms give the outcome exactly. Leave out any that repeats it.")

        n_observations = self._weights.sum()
        variance = float(penalised_squares / n_observations)
        deviance = cholesky.log_determinant + n_observations * (1 + np.log(2 * np.pi * variance))
        inverse = effects.inverse_by_cell(cholesky)
        theta_gradient = effects.determinant_gradient(self._weights, inverse, cov_factor)
        theta_gradient -= 2 / variance * effects.product_gradient(self._weights * residuals, mode)
        return _Solution(
            coefficients=coefficients,
            information=information,
            variance=variance,
            deviance=float(deviance),
            theta_gradient=theta_gradient,
        )
