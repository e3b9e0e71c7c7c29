"""The deviance of a mixed-effects logistic regression by Laplace's approximation, and its gradient.

This is the function that lme4's `glmer` minimises, with the same parameters.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from scipy.special import expit

from sociolect.arrays import Floats
from sociolect.statistics import NoFitError
from sociolect.statistics.random_effects import RandomBlock, RandomEffects
from sociolect.statistics.sparse_cholesky import SparseCholesky

_MODE_TOLERANCE = 1e-6  # in log odds. Newton's last step leaves about its square
_MOST_NEWTON_STEPS = 200


@dataclass(frozen=True)
class Deviance:
    """Minus twice the log likelihood, and its derivatives by each row's log odds and by theta."""

    value: float
    by_row: Floats
    by_theta: Floats


class LaplaceLikelihood:
    """The likelihood of some outcomes, for any fixed part and any theta.

    Args:
        outcome: 0 or 1 for each row.
        weights: How many observations each row stands for.
        blocks: The random effects.

    Attributes:
        effects: Their structure.
    """

    def __init__(self, outcome: Floats, weights: Floats, blocks: Sequence[RandomBlock]) -> None:
        self._outcome = outcome
        self._weights = weights
        self.effects = RandomEffects(blocks)
        self._mode = np.zeros(self.effects.n_nodes)  # of u; the next search starts from it
        self._cholesky: SparseCholesky | None = None  # the latest

    def deviance(self, fixed_part: Floats, theta: Floats) -> Deviance:
        """Compute the deviance for each row's fixed log odds, and for theta."""
        triangle = self.effects.triangle(theta)
        log_odds, cholesky, last_change = self._find_mode(fixed_part, triangle)
        probability = expit(log_odds)
        residuals = self._weights * (self._outcome - probability)
        variances = self._weights * probability * (1 - probability)

        # The determinant depends on the log odds through the variances, and so on the mode too.
        inverse = self.effects.inverse_by_cell(cholesky)
        leverages = self.effects.leverages(inverse, triangle)
        determinant_slopes = variances * (1 - 2 * probability) * leverages
        mode_slopes = cholesky.solve(self.effects.to_nodes(determinant_slopes, triangle))
        by_row = determinant_slopes - variances * self.effects.to_rows(mode_slopes, triangle)
        by_row -= 2 * residuals

        by_theta = self.effects.determinant_gradient(variances, inverse, triangle)
        by_theta += self.effects.product_gradient(by_row, self._mode)
        by_theta += self.effects.product_gradient(residuals, mode_slopes)

        losses = np.log1p(np.exp(-np.abs(log_odds))) + np.maximum(log_odds, 0)
        losses -= self._outcome * log_odds
        # The matrix was factorised before Newton's last step, which is allowed for here.
        log_determinant = cholesky.log_determinant + determinant_slopes @ last_change
        value = 2 * self._weights @ losses + self._mode @ self._mode + log_determinant
        return Deviance(float(value), by_row, by_theta)

    def rough_hessian(self, fixed: Floats, coefficients: Floats, theta: Floats) -> Floats:
        """Approximate the deviance's Hessian by the coefficients and theta, to start a search."""
        triangle = self.effects.triangle(theta)
        log_odds, cholesky, _ = self._find_mode(fixed @ coefficients, triangle)
        weighted = fixed.T * (self._weights * expit(log_odds) * expit(-log_odds))
        by_node = np.array([self.effects.to_nodes(column, triangle) for column in weighted])
        solved = np.array([cholesky.solve(column) for column in by_node])
        fixed_hessian = 2 * (weighted @ fixed - by_node @ solved.T)
        theta_hessian = self.effects.rough_hessian(cholesky, triangle)
        return np.asarray(block_diag(fixed_hessian, theta_hessian))

    def _find_mode(
        self, fixed_part: Floats, triangle: Floats
    ) -> tuple[Floats, SparseCholesky, Floats]:
        """Find the likeliest random effects, by Newton's method.

        Returns:
            Each row's log odds there, the last step's matrix, and that step's change in log odds.
        """
        log_odds = fixed_part + self.effects.to_rows(self._mode, triangle)
        cholesky = self._cholesky if self.effects.is_costly else None
        last_size = np.inf
        for _ in range(_MOST_NEWTON_STEPS):
            probability = expit(log_odds)
            variances = self._weights * probability * (1 - probability)
            is_exact = cholesky is None
            cholesky = cholesky or self.effects.factorise(variances, triangle)
            residuals = self._weights * (self._outcome - probability)
            step = cholesky.solve(self.effects.to_nodes(residuals, triangle) - self._mode)
            change = self.effects.to_rows(step, triangle)
            size = np.abs(change).max()
            if not is_exact and size > min(last_size, 1):
                cholesky = None
                continue

            # A logistic likelihood is sure to rise over this much of a step.
            length = np.log1p(size) / size if size > 1 else 1.0
            self._mode += length * step
            log_odds += length * change
            if is_exact and size < _MODE_TOLERANCE:
                self._cholesky = cholesky
                return log_odds, cholesky, change
            # A costly matrix is used again for as long as its steps shrink quickly.
            is_shrinking = _MODE_TOLERANCE <= size < last_size / 2
            if not (self.effects.is_costly and is_shrinking):
                cholesky = None
            last_size = size
        raise NoFitError("the fit did not converge. Try fewer terms.")
