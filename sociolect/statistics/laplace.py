"""The deviance of a mixed-effects logistic regression by Laplace's approximation, and its gradient.

This is the function that lme4's `glmer` minimises, with the same parameters. The random effects of
one group are `T @ u`, where `u` is standard normal and `T` is lower triangular. The free entries of
`T` are called `theta`: for a random intercept, that is its standard deviation.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pandas import factorize
from scipy.linalg import block_diag
from scipy.sparse import csr_array
from scipy.special import expit

from sociolect.arrays import Floats, Ints
from sociolect.statistics.sparse_cholesky import SparseCholesky, SparsePattern

_MODE_TOLERANCE = 1e-6  # in log odds. Newton's last step leaves about its square
_MOST_NEWTON_STEPS = 200


class NoFitError(Exception):
    """Why a model can't be fitted at all."""


@dataclass(frozen=True)
class RandomBlock:
    """Random effects that may be correlated with each other.

    Attributes:
        groups: Each row's group, numbered from 0.
        columns: As (rows, effects), what each effect is multiplied by. An intercept has ones.
    """

    groups: Ints
    columns: Floats


@dataclass(frozen=True)
class Deviance:
    """Minus twice the log likelihood, and its derivatives by each row's log odds and by theta."""

    value: float
    by_row: Floats
    by_theta: Floats


class LaplaceLikelihood:
    """The likelihood of some outcomes, for any fixed part and any theta.

    Rows that are in the same groups form a *cell*. Most of the work is done once for each cell.

    Args:
        outcome: 0 or 1 for each row.
        weights: How many observations each row stands for.
        blocks: The random effects.

    Attributes:
        is_diagonal: For each theta, whether it is on the diagonal of `T`.
    """

    def __init__(self, outcome: Floats, weights: Floats, blocks: Sequence[RandomBlock]) -> None:
        self._outcome = outcome
        self._weights = weights
        triangles = [np.tri(block.columns.shape[1]) for block in blocks]
        self._theta_places = np.nonzero(block_diag(*triangles))
        self.is_diagonal = self._theta_places[0] == self._theta_places[1]

        cells = np.zeros(len(outcome), np.int64)
        for block in blocks:
            cells, _ = factorize(cells * (block.groups.max() + 1) + block.groups)
        _, first_rows = np.unique(cells, return_index=True)
        self._nodes = _number_effects(blocks, first_rows)
        self._mode = np.zeros(self._nodes.max() + 1)  # of u; the next search starts from it

        self._width = self._nodes.shape[1]
        node_rows = np.repeat(self._nodes, self._width, axis=1).ravel()
        node_columns = np.tile(self._nodes, self._width).ravel()
        kinds = np.searchsorted(self._nodes.max(axis=0), np.arange(len(self._mode)))
        self._pattern = SparsePattern(node_rows, node_columns, kinds)
        self._cholesky: SparseCholesky | None = None  # the latest
        self._entries = self._pattern.entries(node_rows, node_columns)

        columns = np.hstack([block.columns for block in blocks])
        products = np.repeat(columns, self._width, axis=1) * np.tile(columns, self._width)
        self._columns = _CellMatrix(columns, cells)
        self._products = _CellMatrix(products, cells)

    def triangle(self, theta: Floats) -> Floats:
        """Arrange theta as the matrix `T`, with a block for each `RandomBlock`."""
        triangle = np.zeros((self._width, self._width))
        triangle[self._theta_places] = theta
        return triangle

    def deviance(self, fixed_part: Floats, theta: Floats) -> Deviance:
        """Compute the deviance for each row's fixed log odds, and for theta."""
        triangle = self.triangle(theta)
        log_odds, cholesky, last_change = self._find_mode(fixed_part, triangle)
        probability = expit(log_odds)
        residuals = self._weights * (self._outcome - probability)
        variances = self._weights * probability * (1 - probability)

        # The determinant depends on the log odds through the variances, and so on the mode too.
        inverse = cholesky.inverse_entries()[self._entries].reshape(-1, self._width**2)
        leverages = self._products.to_rows(inverse @ _squared(triangle).T)
        determinant_slopes = variances * (1 - 2 * probability) * leverages
        mode_slopes = cholesky.solve(self._to_nodes(determinant_slopes, triangle))
        by_row = determinant_slopes - variances * self._to_rows(mode_slopes, triangle)
        by_row -= 2 * residuals

        square = (-1, self._width, self._width)
        information = self._products.to_cells(variances).reshape(square)
        by_triangle = 2 * (information @ triangle @ inverse.reshape(square)).sum(axis=0)
        by_triangle += self._columns.to_cells(by_row).T @ self._mode[self._nodes]
        by_triangle += self._columns.to_cells(residuals).T @ mode_slopes[self._nodes]

        losses = np.log1p(np.exp(-np.abs(log_odds))) + np.maximum(log_odds, 0)
        losses -= self._outcome * log_odds
        # The matrix was factorised before Newton's last step, which is allowed for here.
        log_determinant = cholesky.log_determinant + determinant_slopes @ last_change
        value = 2 * self._weights @ losses + self._mode @ self._mode + log_determinant
        return Deviance(float(value), by_row, by_triangle[self._theta_places])

    def rough_hessian(self, fixed: Floats, coefficients: Floats, theta: Floats) -> Floats:
        """Approximate the deviance's Hessian by the coefficients and theta, to start a search."""
        triangle = self.triangle(theta)
        log_odds, cholesky, _ = self._find_mode(fixed @ coefficients, triangle)
        weighted = fixed.T * (self._weights * expit(log_odds) * expit(-log_odds))
        by_node = np.array([self._to_nodes(column, triangle) for column in weighted])
        solved = np.array([cholesky.solve(column) for column in by_node])
        fixed_hessian = 2 * (weighted @ fixed - by_node @ solved.T)

        # A group tells of its variance as far as the data, and not the prior, settle its effect.
        reliabilities = 1 - cholesky.inverse_entries()[self._pattern.diagonal]
        sums = np.array([(reliabilities[np.unique(nodes)] ** 2).sum() for nodes in self._nodes.T])
        curvatures = 1 + 4 * sums / triangle.diagonal() ** 2
        theta_hessian = np.diag(curvatures[self._theta_places[0]])
        return np.asarray(block_diag(fixed_hessian, theta_hessian))

    def _find_mode(
        self, fixed_part: Floats, triangle: Floats
    ) -> tuple[Floats, SparseCholesky, Floats]:
        """Find the likeliest random effects, by Newton's method.

        Returns:
            Each row's log odds there, the last step's matrix, and that step's change in log odds.
        """
        log_odds = fixed_part + self._to_rows(self._mode, triangle)
        cholesky = self._cholesky if self._pattern.is_costly else None
        last_size = np.inf
        for _ in range(_MOST_NEWTON_STEPS):
            probability = expit(log_odds)
            is_exact = cholesky is None
            cholesky = cholesky or self._factorise(probability, triangle)
            residuals = self._weights * (self._outcome - probability)
            step = cholesky.solve(self._to_nodes(residuals, triangle) - self._mode)
            change = self._to_rows(step, triangle)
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
            if not (self._pattern.is_costly and is_shrinking):
                cholesky = None
            last_size = size
        raise NoFitError("the fit did not converge. Try fewer terms.")

    def _factorise(self, probability: Floats, triangle: Floats) -> SparseCholesky:
        """Factorise the information about u, where each row has some probability."""
        variances = self._weights * probability * (1 - probability)
        information = self._products.to_cells(variances) @ _squared(triangle)
        sums = np.bincount(self._entries, information.ravel(), self._pattern.n_entries)
        values = np.asarray(sums, float)
        values[self._pattern.diagonal] += 1
        return SparseCholesky(self._pattern, values)

    def _to_rows(self, by_node: Floats, triangle: Floats) -> Floats:
        """Compute what some values of u add to each row's log odds."""
        return self._columns.to_rows(by_node[self._nodes] @ triangle.T)

    def _to_nodes(self, by_row: Floats, triangle: Floats) -> Floats:
        """Apply the transpose of `_to_rows`."""
        by_cell = self._columns.to_cells(by_row) @ triangle
        return np.asarray(np.bincount(self._nodes.ravel(), by_cell.ravel()), float)


class _CellMatrix:
    """Some columns of the rows, to be multiplied by values that belong to each row's cell."""

    def __init__(self, columns: Floats, cells: Ints) -> None:
        n_rows, self._width = columns.shape
        places = cells[:, None] * self._width + np.arange(self._width)
        row_starts = np.arange(n_rows + 1) * self._width
        self._matrix = csr_array((columns.flatten(), places.ravel(), row_starts))
        self._matrix.eliminate_zeros()
        self._transposed = self._matrix.T.tocsr()

    def to_rows(self, by_cell: Floats) -> Floats:
        """For each row, add up its columns times its cell's values, given as (cells, columns)."""
        return np.asarray(self._matrix @ by_cell.ravel())

    def to_cells(self, by_row: Floats) -> Floats:
        """For each cell and column, add up that column times a value for each row."""
        return np.asarray(self._transposed @ by_row).reshape(-1, self._width)


def _squared(triangle: Floats) -> Floats:
    """Make the Kronecker square of `T`. A flattened matrix `M` times it is `T.T @ M @ T`."""
    products = triangle[:, None, :, None] * triangle[None, :, None, :]
    return products.reshape(triangle.size, triangle.size)


def _number_effects(blocks: Sequence[RandomBlock], rows: Ints) -> Ints:
    """Number every group's random effects, and list those of some rows, as (rows, effects)."""
    numbers = []
    n_numbered = 0
    for block in blocks:
        for _ in range(block.columns.shape[1]):
            numbers.append(n_numbered + block.groups[rows])
            n_numbered += int(block.groups.max()) + 1
    return np.column_stack(numbers)
