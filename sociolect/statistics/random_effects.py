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
        """Return the block-diagonal covariance factor `T` whose free entries are theta."""
        cov_factor = np.zeros((self._width, self._width))
        cov_factor[self._theta_positions] = theta
        return cov_factor

    def row_effects(self, by_node: Floats, cov_factor: Floats) -> Floats:
        """Return `Z T u`: what the random effects `by_node` add to each row's prediction."""
        return self._columns.row_effects(by_node[self._nodes] @ cov_factor.T)

    def sum_by_node(self, by_row: Floats, cov_factor: Floats) -> Floats:
        """Return `(Z T)' v` for a vector of row values, the transpose of `row_effects`."""
        by_cell = self._columns.sum_by_cell(by_row) @ cov_factor
        return np.asarray(np.bincount(self._nodes.ravel(), by_cell.ravel()), float)

    def factorise(self, row_information: Floats, cov_factor: Floats) -> SparseCholesky:
        """Return the Cholesky factorisation of `(Z T)' W (Z T) + I`, for row weights `W`."""
        information = self._products.sum_by_cell(row_information) @ _kronecker_square(cov_factor)
        sums = np.bincount(self._entries, information.ravel(), self._pattern.n_entries)
        values = np.asarray(sums, float)
        values[self._pattern.diagonal] += 1
        return SparseCholesky(self._pattern, values)

    def inverse_by_cell(self, cholesky: SparseCholesky) -> Floats:
        """Return the conditional covariance of each cell's nodes, flattened to one row a cell."""
        return cholesky.inverse_entries()[self._entries].reshape(-1, self._width**2)

    def leverages(self, inverse: Floats, cov_factor: Floats) -> Floats:
        """Return the conditional variance of each row's random part, from `inverse_by_cell`."""
        return self._products.row_effects(inverse @ _kronecker_square(cov_factor).T)

    def determinant_gradient(
        self, row_information: Floats, inverse: Floats, cov_factor: Floats
    ) -> Floats:
        """Return the gradient by theta of the log determinant of the matrix in `factorise`."""
        square = (-1, self._width, self._width)
        information = self._products.sum_by_cell(row_information).reshape(square)
        factor_gradient = 2 * (information @ cov_factor @ inverse.reshape(square)).sum(axis=0)
        return np.asarray(factor_gradient[self._theta_positions])

    def product_gradient(self, by_row: Floats, by_node: Floats) -> Floats:
        """Return the gradient by theta of `by_row @ row_effects(by_node)`."""
        factor_gradient = self._columns.sum_by_cell(by_row).T @ by_node[self._nodes]
        return np.asarray(factor_gradient[self._theta_positions])

    def approximate_hessian(self, cholesky: SparseCholesky, cov_factor: Floats) -> Floats:
        """Return a diagonal approximation to the deviance's Hessian by theta."""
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
    """A sparse matrix that multiplies each row's columns by values of that row's cell."""

    def __init__(self, columns: Floats, cells: Ints) -> None:
        n_rows, self._width = columns.shape
        column_indices = cells[:, None] * self._width + np.arange(self._width)
        row_starts = np.arange(n_rows + 1) * self._width
        self._matrix = csr_array((columns.flatten(), column_indices.ravel(), row_starts))
        self._matrix.eliminate_zeros()
        self._transposed = self._matrix.T.tocsr()

    def row_effects(self, by_cell: Floats) -> Floats:
        """Return each row's dot product with its cell's values, given as (cells, columns)."""
        return np.asarray(self._matrix @ by_cell.ravel())

    def sum_by_cell(self, by_row: Floats) -> Floats:
        """Return each column's sum within each cell, with the rows weighted by `by_row`."""
        return np.asarray(self._transposed @ by_row).reshape(-1, self._width)


def _kronecker_square(cov_factor: Floats) -> Floats:
    """Return `kron(T, T)`. A flattened matrix `M` times it is the flattened `T.T @ M @ T`."""
    products = cov_factor[:, None, :, None] * cov_factor[None, :, None, :]
    return products.reshape(cov_factor.size, cov_factor.size)


def _node_indices(blocks: Sequence[RandomBlock], rows: Ints) -> Ints:
    """Return the index in `u` of each random effect of the given rows, as (rows, effects)."""
    indices = []
    n_nodes = 0
    for block in blocks:
        for _ in range(block.columns.shape[1]):
            indices.append(n_nodes + block.groups[rows])
            n_nodes += int(block.groups.max()) + 1
    return np.column_stack(indices)
