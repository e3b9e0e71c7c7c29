"""The sparse linear algebra of random effects, shared by logistic and linear mixed models.

The parameters are those of lme4. The random effects of one group are `T @ u`, where `u` is standard
normal and `T`, the covariance factor (`cov_factor`), is lower triangular. The free entries of `T`
are `theta`: for a random intercept, that is its standard deviation. One entry of `u` is a *node* in
the graph of the sparse Cholesky factorisation. `Z` is the design matrix of the random effects.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pandas import factorize
from scipy.linalg import block_diag
from scipy.sparse import csr_array

from sociolect.arrays import Floats, Ints
from sociolect.statistics.sparse_cholesky import SparseCholesky, SparsePattern


@dataclass(frozen=True)
class RandomBlock:
    """The design of one random-effects term, whose effects may be correlated.

    Attributes:
        groups: Each row's group, numbered from 0.
        columns: The term's design matrix, as (rows, effects). An intercept is a column of ones.
    """

    groups: Ints
    columns: Floats


class RandomEffects:
    """The sparse design of all a model's random effects, and the products that a fit needs.

    Rows that are in the same groups form a *cell*. Most of the work is done once for each cell.

    Attributes:
        is_diagonal: For each theta, whether it is on the diagonal of `T`.
        n_nodes: The length of u.
        is_costly: Whether `factorise` takes much longer than a solution with its result.
    """

    def __init__(self, blocks: Sequence[RandomBlock]) -> None:
        lower_triangles = [np.tri(block.columns.shape[1]) for block in blocks]
        self._theta_positions = np.nonzero(block_diag(*lower_triangles))
        self.is_diagonal = self._theta_positions[0] == self._theta_positions[1]

        cells = np.zeros(len(blocks[0].groups), np.int64)
        for block in blocks:
            cells, _ = factorize(cells * (block.groups.max() + 1) + block.groups)
        _, first_rows = np.unique(cells, return_index=True)
        self._nodes = _node_indices(blocks, first_rows)
        self.n_nodes = int(self._nodes.max()) + 1

        self._width = self._nodes.shape[1]
        node_rows = np.repeat(self._nodes, self._width, axis=1).ravel()
        node_columns = np.tile(self._nodes, self._width).ravel()
        kinds = np.searchsorted(self._nodes.max(axis=0), np.arange(self.n_nodes))
        self._pattern = SparsePattern(node_rows, node_columns, kinds)
        self._entries = self._pattern.entries(node_rows, node_columns)
        self.is_costly = self._pattern.is_costly

        columns = np.hstack([block.columns for block in blocks])
        products = np.repeat(columns, self._width, axis=1) * np.tile(columns, self._width)
        self._columns = _CellMatrix(columns, cells)
        self._products = _CellMatrix(products, cells)

    def cov_factor(self, theta: Floats) -> Floats:
        """Build the block-diagonal Cholesky factor `T` of the random effects' covariance.

        `theta` holds its free entries, as in lme4.
        """
        cov_factor = np.zeros((self._width, self._width))
        cov_factor[self._theta_positions] = theta
        return cov_factor

    def row_effects(self, by_node: Floats, cov_factor: Floats) -> Floats:
        """Return what the random effects add to each row's linear predictor, `Z T u`.

        `Z` is their design matrix, `T` is `cov_factor`, and `u` is `by_node`: the standardised
        random effects.
        """
        return self._columns.row_effects(by_node[self._nodes] @ cov_factor.T)

    def sum_by_node(self, by_row: Floats, cov_factor: Floats) -> Floats:
        """Sum a value for each row into a value for each random effect, as `(Z T)' by_row`.

        `Z` is the random-effects design matrix and `T` is `cov_factor`. This is the transpose of
        `row_effects`.
        """
        by_cell = self._columns.sum_by_cell(by_row) @ cov_factor
        return np.asarray(np.bincount(self._nodes.ravel(), by_cell.ravel()), float)

    def factorise(self, row_information: Floats, cov_factor: Floats) -> SparseCholesky:
        """Return the Cholesky factorisation of the random effects' conditional precision matrix.

        That is `(Z T)' W (Z T) + I`, where `Z` is their design matrix, `T` is `cov_factor`, and the
        diagonal `W` holds the row weights `row_information`.
        """
        information = self._products.sum_by_cell(row_information) @ _kronecker_square(cov_factor)
        sums = np.bincount(self._entries, information.ravel(), self._pattern.n_entries)
        values = np.asarray(sums, float)
        values[self._pattern.diagonal] += 1
        return SparseCholesky(self._pattern, values)

    def inverse_by_cell(self, cholesky: SparseCholesky) -> Floats:
        """Return the conditional covariance matrix of each cell's standardised random effects.

        A cell is a set of data rows that are in all the same groups. Each cell's matrix is
        flattened to one row of the result.
        """
        return cholesky.inverse_entries()[self._entries].reshape(-1, self._width**2)

    def leverages(self, inverse: Floats, cov_factor: Floats) -> Floats:
        """Return the conditional variance of the random effects' sum in each row's prediction.

        `inverse` is their conditional covariance, from `inverse_by_cell`.
        """
        return self._products.row_effects(inverse @ _kronecker_square(cov_factor).T)

    def determinant_gradient(
        self, row_information: Floats, inverse: Floats, cov_factor: Floats
    ) -> Floats:
        """Return the gradient of the log determinant of the random effects' precision matrix.

        That matrix is the one in `factorise`, and `inverse` is from `inverse_by_cell`. The gradient
        is with respect to the covariance parameters (lme4's theta).
        """
        square = (-1, self._width, self._width)
        information = self._products.sum_by_cell(row_information).reshape(square)
        factor_gradient = 2 * (information @ cov_factor @ inverse.reshape(square)).sum(axis=0)
        return np.asarray(factor_gradient[self._theta_positions])

    def product_gradient(self, by_row: Floats, by_node: Floats) -> Floats:
        """Return the gradient of a weighted sum of the rows' random-effect contributions.

        The sum is `w @ Z T u`, and the gradient is with respect to the covariance parameters
        (lme4's theta) that fill the covariance factor `T`. `Z` is the random effects' design
        matrix, `w` is `by_row` (a weight for each data row), and `u` is `by_node` (a value for each
        standardised random effect).
        """
        factor_gradient = self._columns.sum_by_cell(by_row).T @ by_node[self._nodes]
        return np.asarray(factor_gradient[self._theta_positions])

    def approximate_hessian(self, cholesky: SparseCholesky, cov_factor: Floats) -> Floats:
        """Approximate the deviance's Hessian in the covariance parameters by a diagonal matrix."""
        # A group informs the variance only as far as its data, not the prior, determine its effect.
        reliabilities = 1 - cholesky.inverse_entries()[self._pattern.diagonal]
        sums = np.array([(reliabilities[np.unique(nodes)] ** 2).sum() for nodes in self._nodes.T])
        curvatures = 1 + 4 * sums / cov_factor.diagonal() ** 2
        return np.diag(curvatures[self._theta_positions[0]])


def standardise_blocks(blocks: Sequence[RandomBlock]) -> list[RandomBlock]:
    """Scale each column to a mean square of 1, so that its unit can't affect the search."""
    return [
        RandomBlock(block.groups, block.columns / _root_mean_squares(block)) for block in blocks
    ]


def block_cov_factors(cov_factor: Floats, blocks: Sequence[RandomBlock]) -> list[Floats]:
    """Split the covariance factor of standardised blocks by block, in the original units."""
    cov_factors = []
    start = 0
    for block in blocks:
        stop = start + block.columns.shape[1]
        cov_factors.append(cov_factor[start:stop, start:stop] / _root_mean_squares(block)[:, None])
        start = stop
    return cov_factors


def _root_mean_squares(block: RandomBlock) -> Floats:
    return np.asarray(np.sqrt(np.mean(block.columns**2, axis=0)))


class _CellMatrix:
    """A sparse random-effects design matrix, with a separate set of columns for each cell.

    A cell is a set of data rows that are in all the same groups, and so share their random effects.
    """

    def __init__(self, columns: Floats, cells: Ints) -> None:
        n_rows, self._width = columns.shape
        column_indices = cells[:, None] * self._width + np.arange(self._width)
        row_starts = np.arange(n_rows + 1) * self._width
        self._matrix = csr_array((columns.flatten(), column_indices.ravel(), row_starts))
        self._matrix.eliminate_zeros()
        self._transposed = self._matrix.T.tocsr()

    def row_effects(self, by_cell: Floats) -> Floats:
        """Return each row's dot product with the values of its cell (rows with the same groups).

        `by_cell` has the shape (cells, columns).
        """
        return np.asarray(self._matrix @ by_cell.ravel())

    def sum_by_cell(self, by_row: Floats) -> Floats:
        """Sum each column within each cell (rows with the same groups), weighted by `by_row`."""
        return np.asarray(self._transposed @ by_row).reshape(-1, self._width)


def _kronecker_square(cov_factor: Floats) -> Floats:
    """Return `kron(T, T)` for the covariance factor `T`.

    A flattened matrix `M` times the result is the flattened `T.T @ M @ T`.
    """
    products = cov_factor[:, None, :, None] * cov_factor[None, :, None, :]
    return products.reshape(cov_factor.size, cov_factor.size)


def _node_indices(blocks: Sequence[RandomBlock], rows: Ints) -> Ints:
    """Return the positions of some rows' random effects in the vector of all random effects.

    The result has the shape (rows, effects).
    """
    indices = []
    n_nodes = 0
    for block in blocks:
        for _ in range(block.columns.shape[1]):
            indices.append(n_nodes + block.groups[rows])
            n_nodes += int(block.groups.max()) + 1
    return np.column_stack(indices)
