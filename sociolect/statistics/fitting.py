"""Fit a logistic mixed model by maximum likelihood, and refit it for likelihood-ratio tests."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag, orth, solve_triangular
from scipy.special import expit

from sociolect.arrays import Floats, Mask
from sociolect.statistics import NoFitError
from sociolect.statistics.laplace import LaplaceLikelihood
from sociolect.statistics.random_effects import RandomBlock, block_cov_factors, standardise_blocks

FIT_TOLERANCE = 1e-8  # a search stops when the deviance is expected to fall by less
_TEST_TOLERANCE = 1e-6  # the same, for the reduced model of a likelihood-ratio test
_ARMIJO_SHARE = 1e-4  # of the predicted decrease, which a step must achieve
_MIN_STEP_LENGTH = 1e-10
_MIN_THETA_CURVATURE = 0.1
_LOG_ODDS_TOLERANCE = 1e-4
_MAX_OPTIMIZER_STEPS = 300
_MAX_STEP_LENGTH = 1.0  # of any parameter; they are all on a scale like that of log odds
_FINITE_DIFFERENCE = 1e-4  # of a parameter, for the Hessian
INITIAL_THETA = 0.7
_MIN_INITIAL_THETA = 0.05  # at 0 the gradient is 0, so a search would never leave it
_MAX_LOGISTIC_STEPS = 22  # a finite optimum takes under half as many
_NOT_CONVERGED = "the fit did not converge. Try fewer terms."


@dataclass(frozen=True)
class Fit:
    """The maximum-likelihood estimates of a mixed model.

    Attributes:
        coefficients: One for each fitted column of the design matrix, starting with the intercept.
        covariance: The coefficients' covariance matrix, as lme4's `vcov` gives it.
        cov_factors: For each `RandomBlock`, a Cholesky factor of its effects' covariance matrix.
        deviance: Minus twice the log likelihood.
        residual_deviation: The residual standard deviation, in a linear model.
    """

    coefficients: Floats
    covariance: Floats
    cov_factors: Sequence[Floats]
    deviance: float
    residual_deviation: float | None = None


class LogisticMixedModel:
    """A mixed-effects logistic regression, as lme4's `glmer`. The constructor fits it.

    Args:
        outcome: 0 or 1 for each row.
        weights: How many observations each row stands for.
        fixed: The fixed-effects design matrix, of full rank and with the intercept first.
        blocks: The random effects.

    Attributes:
        fit: The estimates.

    Raises:
        NoFitError: If the search doesn't converge.
    """

    def __init__(
        self, outcome: Floats, weights: Floats, fixed: Floats, blocks: Sequence[RandomBlock]
    ) -> None:
        # The search runs on orthonormal columns, so that neither units nor coding can affect it.
        self._fixed, to_coefficients = orthonormalise(fixed)
        self._n_fixed = fixed.shape[1]
        self._likelihood = LaplaceLikelihood(outcome, weights, standardise_blocks(blocks))
        self._effects = self._likelihood.effects

        coefficients = np.sum(list(logistic_steps(self._fixed, outcome, weights)), axis=0)
        theta = INITIAL_THETA * self._effects.is_diagonal
        approximate_hessian = self._likelihood.approximate_hessian(self._fixed, coefficients, theta)
        start = np.append(coefficients, theta)
        first_optimum, _ = minimise(self._objective, start, approximate_hessian, FIT_TOLERANCE)
        # An approximate Hessian may stop the search early, so confirm it with the numerical one.
        self._hessian = self._numerical_hessian(first_optimum)
        self._optimum, deviance = minimise(
            self._objective, first_optimum, self._hessian, FIT_TOLERANCE
        )
        if np.abs(self._optimum - first_optimum).max() > 10 * _FINITE_DIFFERENCE:
            self._hessian = self._numerical_hessian(self._optimum)

        covariance = 2 * np.linalg.inv(self._hessian)[: self._n_fixed, : self._n_fixed]
        cov_factor = self._effects.cov_factor(self._optimum[self._n_fixed :])
        self.fit = Fit(
            coefficients=to_coefficients @ self._optimum[: self._n_fixed],
            covariance=to_coefficients @ covariance @ to_coefficients.T,
            cov_factors=block_cov_factors(cov_factor, blocks),
            deviance=deviance,
        )

    def likelihood_ratio(self, reduced: Floats) -> tuple[float, int] | None:
        """Fit a nested model, and return the likelihood-ratio chi-square and its df.

        Args:
            reduced: The nested model's fixed-effects design matrix, which may be rank-deficient.

        Returns:
            None if that matrix doesn't give a strictly smaller model nested in this one.
        """
        basis = nested_basis(self._fixed, reduced)
        if basis is None:
            return None

        n_theta = len(self._effects.is_diagonal)
        embedding = block_diag(basis, np.eye(n_theta))

        def objective(parameters: Floats) -> tuple[float, Floats]:
            deviance, gradient = self._objective(embedding @ parameters)
            return deviance, embedding.T @ gradient

        # Start where the full model's quadratic approximation is lowest.
        hessian = embedding.T @ self._hessian @ embedding
        start = np.linalg.solve(hessian, embedding.T @ self._hessian @ self._optimum)
        start[-n_theta:] = nonzero_start(start[-n_theta:], self._effects.is_diagonal)
        _, deviance = minimise(objective, start, hessian, _TEST_TOLERANCE)
        return max(deviance - self.fit.deviance, 0.0), self._n_fixed - basis.shape[1]

    def _objective(self, parameters: Floats) -> tuple[float, Floats]:
        """Return the deviance and its gradient at the given parameters.

        `parameters` is the fixed-effects coefficients, followed by the random effects' covariance
        parameters (lme4's theta).
        """
        coefficients, theta = np.split(parameters, [self._n_fixed])
        deviance = self._likelihood.deviance(self._fixed @ coefficients, theta)
        return deviance.value, np.append(deviance.by_row @ self._fixed, deviance.theta_gradient)

    def _numerical_hessian(self, parameters: Floats) -> Floats:
        """Return the Hessian by finite differences of the gradient, made positive definite.

        The deviance is flat along some direction of theta if the data can't tell two random effects
        apart. That direction has no bearing on the coefficients, so any curvature will do.
        """
        _, gradient = self._objective(parameters)
        steps = _FINITE_DIFFERENCE * np.eye(len(parameters))
        gradients = np.array([self._objective(parameters + step)[1] for step in steps])
        hessian = (gradients - gradient) / _FINITE_DIFFERENCE
        hessian = (hessian + hessian.T) / 2

        theta_block = slice(self._n_fixed, None)
        curvatures, directions = np.linalg.eigh(hessian[theta_block, theta_block])
        curvatures = np.maximum(curvatures, _MIN_THETA_CURVATURE)
        hessian[theta_block, theta_block] = (directions * curvatures) @ directions.T
        if np.linalg.eigvalsh(hessian)[0] <= 0:
            raise NoFitError(_NOT_CONVERGED)
        return np.asarray(hessian)


def orthonormalise(columns: Floats) -> tuple[Floats, Floats]:
    """Transform independent columns into orthogonal ones with a mean square of 1, by QR.

    Returns:
        The new columns, and the matrix that turns their coefficients into those of the old ones.
    """
    upper_triangle = np.linalg.qr(columns, mode="r") / np.sqrt(len(columns))
    transformation = solve_triangular(upper_triangle, np.eye(len(upper_triangle)))
    return np.asfortranarray(columns @ transformation), transformation


def nested_basis(fixed: Floats, reduced: Floats) -> Floats | None:
    """Return a basis of a nested model's design matrix, in terms of the full model's columns.

    Args:
        fixed: The full model's design matrix, from `orthonormalise`.
        reduced: The nested model's design matrix.

    Returns:
        None if `reduced` doesn't span a strictly smaller subspace of `fixed`.
    """
    coordinates, is_inside = project_columns(fixed, reduced)
    basis: Floats = orth(coordinates, rcond=1e-6)
    return basis if is_inside.all() and basis.shape[1] < fixed.shape[1] else None


def project_columns(fixed: Floats, matrix: Floats) -> tuple[Floats, Mask]:
    """Project the standardised columns of `matrix` onto the orthonormal columns of `fixed`.

    Returns:
        The coordinates, and for each column whether it lies within the span of `fixed`.
    """
    columns = matrix - matrix.mean(axis=0)
    standard_deviations = columns.std(axis=0)
    is_constant = standard_deviations == 0
    columns[:, ~is_constant] /= standard_deviations[~is_constant]
    columns[:, is_constant] = 1
    coordinates = fixed.T @ columns / len(columns)
    return coordinates, np.isclose((coordinates**2).sum(axis=0), 1, rtol=0, atol=1e-6)


def nonzero_start(theta: Floats, is_diagonal: Mask) -> Floats:
    """Return starting covariance parameters (lme4's theta) with no standard deviation near 0.

    An optimiser couldn't move one from there. `is_diagonal` marks the standard deviations.
    """
    is_tiny = is_diagonal & (np.abs(theta) < _MIN_INITIAL_THETA)
    return np.where(is_tiny, _MIN_INITIAL_THETA, theta)


def logistic_steps(columns: Floats, outcome: Floats, weights: Floats) -> Iterator[Floats]:
    """Yield the Newton-Raphson steps of a logistic regression. They sum to its coefficients."""
    log_odds = np.zeros(len(outcome))
    for _ in range(_MAX_LOGISTIC_STEPS):
        probability = expit(log_odds)
        information = (columns.T * (weights * probability * expit(-log_odds))) @ columns
        score = columns.T @ (weights * (outcome - probability))
        step = np.linalg.lstsq(information, score, rcond=1e-15)[0]
        yield step
        change = columns @ step
        log_odds += change
        if np.abs(change).max() < _LOG_ODDS_TOLERANCE:
            return


def minimise(
    objective: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    hessian: Floats,
    tolerance: float,
) -> tuple[Floats, float]:
    """Minimise a function by damped BFGS from an initial Hessian. Return the point and value.

    Unlike SciPy's, it trusts that Hessian's first step, and stops by the gain that is still to be
    expected. So most tests of a term take three or four evaluations.
    """
    point = start
    value, gradient = objective(point)
    for _ in range(_MAX_OPTIMIZER_STEPS):
        step = np.asarray(np.linalg.solve(hessian, -gradient), float)
        expected_decrease = -gradient @ step / 2
        if expected_decrease < tolerance:
            return point, value

        step *= min(1, _MAX_STEP_LENGTH / np.abs(step).max())
        new_value, new_gradient = objective(point + step)
        # Backtrack until the Armijo condition holds. Written with `not`, a NaN fails it too.
        while not new_value <= value + _ARMIJO_SHARE * (gradient @ step) + FIT_TOLERANCE:
            step /= 3
            if not np.abs(step).max() > _MIN_STEP_LENGTH:
                raise NoFitError(_NOT_CONVERGED)
            new_value, new_gradient = objective(point + step)

        hessian = _damped_bfgs_update(hessian, step, new_gradient - gradient)
        point = point + step
        value = new_value
        gradient = new_gradient
    raise NoFitError(_NOT_CONVERGED)


def _damped_bfgs_update(hessian: Floats, step: Floats, change: Floats) -> Floats:
    """Return the BFGS update of a Hessian for a change in gradient, with Powell's damping."""
    expected_change = hessian @ step
    expected_curvature = step @ expected_change
    if step @ change < 0.2 * expected_curvature:
        share = 0.8 * expected_curvature / (expected_curvature - step @ change)
        change = share * change + (1 - share) * expected_change
    added = np.outer(change, change) / (step @ change)
    removed = np.outer(expected_change, expected_change) / expected_curvature
    return np.asarray(hessian + added - removed)
