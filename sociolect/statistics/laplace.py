"""Compute a logistic mixed model's deviance and gradient by the Laplace approximation.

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
_MAX_NEWTON_STEPS = 200


@dataclass(frozen=True)
class Deviance:
    """A mixed model's deviance (minus twice the log likelihood), with its gradients.

    `by_row` is the gradient with respect to each row's log odds, and `theta_gradient` with respect
    to the random effects' covariance parameters (lme4's theta).
    """

    value: float
    by_row: Floats
    theta_gradient: Floats


class LaplaceLikelihood:
    """The Laplace approximation to the likelihood of binary outcomes with random effects.

    Args:
        outcome: 0 or 1 for each row.
        weights: How many observations each row stands for.
        blocks: The random effects.

    Attributes:
        effects: The sparse structure of the random effects.
    """

    def __init__(self, outcome: Floats, weights: Floats, blocks: Sequence[RandomBlock]) -> None:
        self._outcome = outcome
        self._weights = weights
        self.effects = RandomEffects(blocks)
        self._mode = np.zeros(self.effects.n_nodes)  # of u, kept to start the next search
        self._cholesky: SparseCholesky | None = None  # the latest factorisation

    def deviance(self, fixed_log_odds: Floats, theta: Floats) -> Deviance:
        """Return the Laplace-approximated deviance and its gradients.

        `fixed_log_odds` is each row's prediction from the fixed effects, and `theta` is the random
        effects' covariance parameters, as in lme4.
        """
        cov_factor = self.effects.cov_factor(theta)
        log_odds, cholesky, last_change = self._find_mode(fixed_log_odds, cov_factor)
        probability = expit(log_odds)
        residuals = self._weights * (self._outcome - probability)
        variances = self._weights * probability * (1 - probability)

        # The determinant depends on the log odds through the variances, and so on the mode too.
        inverse = self.effects.inverse_by_cell(cholesky)
        leverages = self.effects.leverages(inverse, cov_factor)
        determinant_slopes = variances * (1 - 2 * probability) * leverages
        mode_slopes = cholesky.solve(self.effects.sum_by_node(determinant_slopes, cov_factor))
        row_gradient = determinant_slopes - variances * self.effects.row_effects(
            mode_slopes, cov_factor
        )
        row_gradient -= 2 * residuals

        theta_gradient = self.effects.determinant_gradient(variances, inverse, cov_factor)
        theta_gradient += self.effects.product_gradient(row_gradient, self._mode)
        theta_gradient += self.effects.product_gradient(residuals, mode_slopes)

        losses = np.log1p(np.exp(-np.abs(log_odds))) + np.maximum(log_odds, 0)
        losses -= self._outcome * log_odds
        # The matrix was factorised before Newton's last step, which is allowed for here.
        log_determinant = cholesky.log_determinant + determinant_slopes @ last_change
        value = 2 * self._weights @ losses + self._mode @ self._mode + log_determinant
        return Deviance(float(value), row_gradient, theta_gradient)

    def approximate_hessian(self, fixed: Floats, coefficients: Floats, theta: Floats) -> Floats:
        """Return a block-diagonal approximation to the deviance's Hessian, to start a search."""
        cov_factor = self.effects.cov_factor(theta)
        log_odds, cholesky, _ = self._find_mode(fixed @ coefficients, cov_factor)
        weighted = fixed.T * (self._weights * expit(log_odds) * expit(-log_odds))
        by_node = np.array([self.effects.sum_by_node(column, cov_factor) for column in weighted])
        solved = np.array([cholesky.solve(column) for column in by_node])
        fixed_hessian = 2 * (weighted @ fixed - by_node @ solved.T)
        theta_hessian = self.effects.approximate_hessian(cholesky, cov_factor)
        return np.asarray(block_diag(fixed_hessian, theta_hessian))

    def _find_mode(
        self, fixed_log_odds: Floats, cov_factor: Floats
    ) -> tuple[Floats, SparseCholesky, Floats]:
        """Find the conditional modes of the random effects by Newton's method (PIRLS).

        Returns:
            Each row's log odds at the mode, the Cholesky factorisation used for the last step, and
            that step's change in each row's log odds.
        """
        log_odds = fixed_log_odds + self.effects.row_effects(self._mode, cov_factor)
        cholesky = self._cholesky if self.effects.is_costly else None
        last_max_change = np.inf
        for _ in range(_MAX_NEWTON_STEPS):
            probability = expit(log_odds)
            variances = self._weights * probability * (1 - probability)
            is_fresh = cholesky is None
            if cholesky is None:
                cholesky = self.effects.factorise(variances, cov_factor)
            residuals = self._weights * (self._outcome - probability)
            step = cholesky.solve(self.effects.sum_by_node(residuals, cov_factor) - self._mode)
            change = self.effects.row_effects(step, cov_factor)
            max_change = np.abs(change).max()
            if not is_fresh and max_change > min(last_max_change, 1):
                cholesky = None
                continue

            # A logistic likelihood is sure to rise over this much of a step.
            step_length = np.log1p(max_change) / max_change if max_change > 1 else 1.0
            self._mode += step_length * step
            log_odds += step_length * change
            if is_fresh and max_change < _MODE_TOLERANCE:
                self._cholesky = cholesky
                return log_odds, cholesky, change
            # A costly matrix is used again for as long as its steps shrink quickly.
            is_shrinking = _MODE_TOLERANCE <= max_change < last_max_change / 2
            if not (self.effects.is_costly and is_shrinking):
                cholesky = None
            last_max_change = max_change
        raise NoFitError("the fit did not converge. Try fewer terms.")
