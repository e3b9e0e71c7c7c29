"""A linear mixed model by maximum likelihood, as lme4's `lmer(REML = FALSE)` fits it.

For any theta, the best coefficients and residual variance follow from least squares. So the search
is over theta alone, which is in units of the residuals' standard deviation.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sociolect.arrays import Floats
from sociolect.statistics import NoFitError
from sociolect.statistics.fitting import (
    FIRST_THETA,
    FIT_TOLERANCE,
    Fit,
    away_from_zero,
    minimise,
    orthonormal,
    smaller_basis,
)
from sociolect.statistics.random_effects import (
    RandomBlock,
    RandomEffects,
    block_triangles,
    standardised,
)

_LEAST_UNEXPLAINED = 1e-10  # of the outcome's variance


@dataclass(frozen=True)
class _Solution:
    """The best coefficients and residual variance for one theta, and the deviance there."""

    coefficients: Floats
    information: Floats  # about the coefficients, for a residual variance of 1
    variance: float
    deviance: float
    by_theta: Floats


class MixedLinear:
    """A linear mixed model, which is fitted when it is made. Its arguments are `MixedLogit`'s.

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
        self._fixed, to_coefficients = orthonormal(fixed)
        self._effects = RandomEffects(standardised(blocks))

        # A rough Hessian may stop the search early, so a second search confirms the first.
        nearly, _ = self._search(self._fixed, FIRST_THETA * self._effects.is_diagonal)
        self._theta, _ = self._search(self._fixed, nearly)

        solution = self._solve(self._fixed, self._theta)
        coefficients = to_coefficients @ solution.coefficients
        coefficients[0] += mean
        covariance = solution.variance * np.linalg.inv(solution.information)
        deviation = float(np.sqrt(solution.variance))
        self.fit = Fit(
            coefficients=coefficients,
            covariance=to_coefficients @ covariance @ to_coefficients.T,
            triangles=block_triangles(deviation * self._effects.triangle(self._theta), blocks),
            deviance=solution.deviance,
            residual_deviation=deviation,
        )

    def likelihood_ratio(self, reduced: Floats) -> tuple[float, int] | None:
        """Fit a smaller fixed part, as `MixedLogit.likelihood_ratio` does."""
        basis = smaller_basis(self._fixed, reduced)
        if basis is None:
            return None
        _, deviance = self._search(self._fixed @ basis, self._theta)
        return max(deviance - self.fit.deviance, 0.0), self._fixed.shape[1] - basis.shape[1]

    def _search(self, fixed: Floats, theta: Floats) -> tuple[Floats, float]:
        """Find the best theta and its deviance.

        The search runs on theta's inverse hyperbolic sine, which grows as a logarithm does. In
        pitch, say, speakers may differ many times as much as one speaker's tokens.
        """

        def objective(point: Floats) -> tuple[float, Floats]:
            solution = self._solve(fixed, np.sinh(point))
            return solution.deviance, solution.by_theta * np.cosh(point)

        theta = away_from_zero(theta, self._effects.is_diagonal)
        triangle = self._effects.triangle(theta)
        cholesky = self._effects.factorise(self._weights, triangle)
        hessian = self._effects.rough_hessian(cholesky, triangle) * (1 + theta**2)
        optimum, deviance = minimise(objective, np.arcsinh(theta), hessian, FIT_TOLERANCE)
        return np.sinh(optimum), deviance

    def _solve(self, fixed: Floats, theta: Floats) -> _Solution:
        """Solve the penalised least squares for one theta."""
        effects = self._effects
        triangle = effects.triangle(theta)
        cholesky = effects.factorise(self._weights, triangle)
        columns = np.column_stack([fixed, self._outcome])
        weighted = columns.T * self._weights
        by_node = np.array([effects.to_nodes(column, triangle) for column in weighted])
        solved = np.array([cholesky.solve(column) for column in by_node])
        products = weighted @ columns - by_node @ solved.T

        information = products[:-1, :-1]
        coefficients = np.asarray(np.linalg.solve(information, products[:-1, -1]), float)
        mode = solved[-1] - coefficients @ solved[:-1]
        residuals = self._outcome - fixed @ coefficients - effects.to_rows(mode, triangle)
        squares = self._weights @ residuals**2 + mode @ mode
        if squares < _LEAST_UNEXPLAINED * (self._weights @ self._outcome**2):
            raise NoFitError("its terms give the outcome exactly. Leave out any that repeats it.")

        n_observations = self._weights.sum()
        variance = float(squares / n_observations)
        deviance = cholesky.log_determinant + n_observations * (1 + np.log(2 * np.pi * variance))
        inverse = effects.inverse_by_cell(cholesky)
        by_theta = effects.determinant_gradient(self._weights, inverse, triangle)
        by_theta -= 2 / variance * effects.product_gradient(self._weights * residuals, mode)
        return _Solution(
            coefficients=coefficients,
            information=information,
            variance=variance,
            deviance=float(deviance),
            by_theta=by_theta,
        )
