"""Maximise a mixed model's likelihood, and test its terms by fitting it again without them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag, orth, solve_triangular
from scipy.special import expit

from sociolect.arrays import Floats, Mask
from sociolect.statistics import NoFitError
from sociolect.statistics.laplace import LaplaceLikelihood
from sociolect.statistics.random_effects import RandomBlock, block_triangles, standardised

FIT_TOLERANCE = 1e-8  # how far the deviance may still be expected to fall
_TEST_TOLERANCE = 1e-6
_MOST_STEPS = 300
_LONGEST_STEP = 1.0  # of any parameter; they are all on a scale like that of log odds
_DIFFERENCE = 1e-4  # of a parameter, for the Hessian
FIRST_THETA = 0.7
_LEAST_FIRST_THETA = 0.05  # at 0 the gradient is 0, so a search would never leave it
_LOGISTIC_STEPS = 22  # a finite optimum takes under half as many
_NOT_CONVERGED = "the fit did not converge. Try fewer terms."


@dataclass(frozen=True)
class Fit:
    """The optimum of a likelihood.

    Attributes:
        coefficients: One for each column of the fixed part. The first is the intercept.
        covariance: Theirs, from the Hessian of all the parameters, as lme4's `vcov` gives it.
        triangles: For each `RandomBlock`, a Cholesky factor of its effects' covariance.
        deviance: Minus twice the log likelihood.
        residual_deviation: The residuals' standard deviation, in a linear model.
    """

    coefficients: Floats
    covariance: Floats
    triangles: Sequence[Floats]
    deviance: float
    residual_deviation: float | None = None


class MixedLogit:
    """A mixed-effects logistic regression, which is fitted when it is made.

    Args:
        outcome: 0 or 1 for each row.
        weights: How many observations each row stands for.
        fixed: As (rows, columns). The columns are independent, and the first has only ones.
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
        self._fixed, to_coefficients = orthonormal(fixed)
        self._n_fixed = fixed.shape[1]
        self._likelihood = LaplaceLikelihood(outcome, weights, standardised(blocks))
        self._effects = self._likelihood.effects

        coefficients = np.sum(list(logistic_steps(self._fixed, outcome, weights)), axis=0)
        theta = FIRST_THETA * self._effects.is_diagonal
        rough_hessian = self._likelihood.rough_hessian(self._fixed, coefficients, theta)
        start = np.append(coefficients, theta)
        nearly, _ = minimise(self._objective, start, rough_hessian, FIT_TOLERANCE)
        # A rough Hessian may stop the search early, so it is confirmed with the exact one.
        self._hessian = self._exact_hessian(nearly)
        self._optimum, deviance = minimise(self._objective, nearly, self._hessian, FIT_TOLERANCE)
        if np.abs(self._optimum - nearly).max() > 10 * _DIFFERENCE:
            self._hessian = self._exact_hessian(self._optimum)

        covariance = 2 * np.linalg.inv(self._hessian)[: self._n_fixed, : self._n_fixed]
        triangle = self._effects.triangle(self._optimum[self._n_fixed :])
        self.fit = Fit(
            coefficients=to_coefficients @ self._optimum[: self._n_fixed],
            covariance=to_coefficients @ covariance @ to_coefficients.T,
            triangles=block_triangles(triangle, blocks),
            deviance=deviance,
        )

    def likelihood_ratio(self, reduced: Floats) -> tuple[float, int] | None:
        """Fit a smaller fixed part, and return the rise in deviance and its degrees of freedom.

        Args:
            reduced: Its columns, which need not be independent.

        Returns:
            None if those columns don't make a smaller model inside this one.
        """
        basis = smaller_basis(self._fixed, reduced)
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
        start[-n_theta:] = away_from_zero(start[-n_theta:], self._effects.is_diagonal)
        _, deviance = minimise(objective, start, hessian, _TEST_TOLERANCE)
        return max(deviance - self.fit.deviance, 0.0), self._n_fixed - basis.shape[1]

    def _objective(self, parameters: Floats) -> tuple[float, Floats]:
        """Compute the deviance and its gradient, for the coefficients followed by theta."""
        coefficients, theta = np.split(parameters, [self._n_fixed])
        deviance = self._likelihood.deviance(self._fixed @ coefficients, theta)
        return deviance.value, np.append(deviance.by_row @ self._fixed, deviance.by_theta)

    def _exact_hessian(self, parameters: Floats) -> Floats:
        """Compute the Hessian from differences of the gradient, and make it positive definite.

        The deviance is flat along some direction of theta if the data can't tell two random effects
        apart. That direction has no bearing on the coefficients, so any curvature will do.
        """
        _, gradient = self._objective(parameters)
        steps = _DIFFERENCE * np.eye(len(parameters))
        gradients = np.array([self._objective(parameters + step)[1] for step in steps])
        hessian = (gradients - gradient) / _DIFFERENCE
        hessian = (hessian + hessian.T) / 2

        of_theta = slice(self._n_fixed, None)
        curvatures, directions = np.linalg.eigh(hessian[of_theta, of_theta])
        hessian[of_theta, of_theta] = (directions * np.maximum(curvatures, 0.1)) @ directions.T
        if np.linalg.eigvalsh(hessian)[0] <= 0:
            raise NoFitError(_NOT_CONVERGED)
        return np.asarray(hessian)


def orthonormal(columns: Floats) -> tuple[Floats, Floats]:
    """Turn independent columns into uncorrelated ones with a mean square of 1.

    Returns:
        The new columns, and the matrix that turns their coefficients into those of the old ones.
    """
    triangle = np.linalg.qr(columns, mode="r") / np.sqrt(len(columns))
    transformation = solve_triangular(triangle, np.eye(len(triangle)))
    return np.asfortranarray(columns @ transformation), transformation


def smaller_basis(fixed: Floats, reduced: Floats) -> Floats | None:
    """Express a smaller fixed part in the coordinates of some `orthonormal` columns.

    Returns:
        None if the columns of `reduced` don't make a smaller model inside that of `fixed`.
    """
    coordinates, is_inside = coordinates_in(fixed, reduced)
    basis: Floats = orth(coordinates, rcond=1e-6)
    return basis if is_inside.all() and basis.shape[1] < fixed.shape[1] else None


def coordinates_in(fixed: Floats, matrix: Floats) -> tuple[Floats, Mask]:
    """Project a model matrix's standardised columns on some `orthonormal` ones.

    Returns:
        Their coordinates, and for each column whether the projection loses nothing of it.
    """
    columns = matrix - matrix.mean(axis=0)
    deviations = columns.std(axis=0)
    is_constant = deviations == 0
    columns[:, ~is_constant] /= deviations[~is_constant]
    columns[:, is_constant] = 1
    coordinates = fixed.T @ columns / len(columns)
    return coordinates, np.isclose((coordinates**2).sum(axis=0), 1, rtol=0, atol=1e-6)


def away_from_zero(theta: Floats, is_diagonal: Mask) -> Floats:
    """Raise the standard deviations that are nearly 0, so that a search can start from them."""
    is_tiny = is_diagonal & (np.abs(theta) < _LEAST_FIRST_THETA)
    return np.where(is_tiny, _LEAST_FIRST_THETA, theta)


def logistic_steps(columns: Floats, outcome: Floats, weights: Floats) -> Iterator[Floats]:
    """Yield Newton's steps for a plain logistic regression, until they are tiny."""
    log_odds = np.zeros(len(outcome))
    for _ in range(_LOGISTIC_STEPS):
        probability = expit(log_odds)
        information = (columns.T * (weights * probability * expit(-log_odds))) @ columns
        score = columns.T @ (weights * (outcome - probability))
        step = np.linalg.lstsq(information, score, rcond=1e-15)[0]
        yield step
        change = columns @ step
        log_odds += change
        if np.abs(change).max() < 1e-4:
            return


def minimise(
    objective: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    hessian: Floats,
    tolerance: float,
) -> tuple[Floats, float]:
    """Find a minimum and its value by damped BFGS, starting from a Hessian that is nearly right.

    Unlike SciPy's, it trusts that Hessian's first step, and stops by the gain that is still to be
    expected. So most tests of a term take three or four evaluations.
    """
    point = start
    value, gradient = objective(point)
    for _ in range(_MOST_STEPS):
        step = np.asarray(np.linalg.solve(hessian, -gradient), float)
        if -gradient @ step / 2 < tolerance:
            return point, value

        step *= min(1, _LONGEST_STEP / np.abs(step).max())
        new_value, new_gradient = objective(point + step)
        while not new_value <= value + 1e-4 * (gradient @ step) + FIT_TOLERANCE:
            step /= 3
            if not np.abs(step).max() > 1e-10:
                raise NoFitError(_NOT_CONVERGED)
            new_value, new_gradient = objective(point + step)

        hessian = _updated_hessian(hessian, step, new_gradient - gradient)
        point = point + step
        value = new_value
        gradient = new_gradient
    raise NoFitError(_NOT_CONVERGED)


def _updated_hessian(hessian: Floats, step: Floats, change: Floats) -> Floats:
    """Apply BFGS's update for a change in the gradient, with Powell's damping."""
    expected_change = hessian @ step
    expected_curvature = step @ expected_change
    if step @ change < 0.2 * expected_curvature:
        share = 0.8 * expected_curvature / (expected_curvature - step @ change)
        change = share * change + (1 - share) * expected_change
    added = np.outer(change, change) / (step @ change)
    removed = np.outer(expected_change, expected_change) / expected_curvature
    return np.asarray(hessian + added - removed)
