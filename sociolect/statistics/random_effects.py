"""The sparse algebra of random effects, which logistic and linear mixed models share.

The parameters are those of lme4. The random effects of one group are `T @ u`, where `u` is standard
normal and `T` is lower triangular. The free entries of `T` are called `theta`: for a random
intercept, that is its standard deviation. One entry of `u` is called a *node*.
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
    """Random effects that may be correlated with each other.

    Attributes:
        groups: Each row's group, numbered from 0.
        columns: As (rows, effects), what each effect is multiplied by. An intercept has ones.
    """

    groups: Ints
    columns: Floats


class RandomEffects:
    """The random effects of all of a model's rows.

    Rows that are in the same groups form a *cell*. Most of the work is done once for each cell.

    Attributes:
        is_diagonal: For each theta, whether it is on the diagonal of `T`.
        n_nodes: The length of u.
        is_costly: Whether `factorise` takes much longer than a solution with its result.
    """

    def __init__(self, blocks: Sequence[RandomBlock]) -> None:
        triangles = [np.tri(block.columns.shape[1]) for block in blocks]
        self._theta_places = np.nonzero(block_diag(*triangles))
        self.is_diagonal = self._theta_places[0] == self._theta_places[1]

        cells = np.zeros(len(blocks[0].groups), np.int64)
        for block in blocks:
            cells, _ = factorize(cells * (block.groups.max() + 1) + block.groups)
        _, first_rows = np.unique(cells, return_index=True)
        self._nodes = _number_effects(blocks, first_rows)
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

    def triangle(self, theta: Floats) -> Floats:
        """Arrange theta as the matrix `T`, with a block for each `RandomBlock`."""
        triangle = np.zeros((self._width, self._width))
        triangle[self._theta_places] = theta
        return triangle

    def to_rows(self, by_node: Floats, triangle: Floats) -> Floats:
        """Compute what some values of u add to each row's prediction."""
        return self._columns.to_rows(by_node[self._nodes] @ triangle.T)

    def to_nodes(self, by_row: Floats, triangle: Floats) -> Floats:
        """Apply the transpose of `to_rows`."""
        by_cell = self._columns.to_cells(by_row) @ triangle
        return np.asarray(np.bincount(self._nodes.ravel(), by_cell.ravel()), float)

    def factorise(self, row_information: Floats, triangle: Floats) -> SparseCholesky:
        """Factorise the information about u, from that which each row has about its prediction."""
        information = self._products.to_cells(row_information) @ _squared(triangle)
        sums = np.bincount(self._entries, information.ravel(), self._pattern.n_entries)
        values = np.asarray(sums, float)
        values[self._pattern.diagonal] += 1
        return SparseCholesky(self._pattern, values)

    def inverse_by_cell(self, cholesky: SparseCholesky) -> Floats:
        """Compute the covariance of each cell's nodes, flattened into one row for the cell."""
        return cholesky.inverse_entries()[self._entries].reshape(-1, self._width**2)

    def leverages(self, inverse: Floats, triangle: Floats) -> Floats:
        """Compute the variance of each row's random part, from `inverse_by_cell`."""
        return self._products.to_rows(inverse @ _squared(triangle).T)

    def determinant_gradient(
        self, row_information: Floats, inverse: Floats, triangle: Floats
    ) -> Floats:
        """Differentiate the log determinant of the information about u by theta."""
        square = (-1, self._width, self._width)
        information = self._products.to_cells(row_information).reshape(square)
        by_triangle = 2 * (information @ triangle @ inverse.reshape(square)).sum(axis=0)
        return np.asarray(by_triangle[self._theta_places])

    def product_gradient(self, by_row: Floats, by_node: Floats) -> Floats:
        """Differentiate `by_row @ to_rows(by_node)` by theta."""
        by_triangle = self._columns.to_cells(by_row).T @ by_node[self._nodes]
        return np.asarray(by_triangle[self._theta_places])

    def rough_hessian(self, cholesky: SparseCholesky, triangle: Floats) -> Floats:
        """Approximate the deviance's Hessian by theta, to start a search."""
        # A group tells of its variance as far as the data, and not the prior, settle its effect.
        reliabilities = 1 - cholesky.inverse_entries()[self._pattern.diagonal]
        sums = np.array([(reliabilities[np.unique(nodes)] ** 2).sum() for nodes in self._nodes.T])
        curvatures = 1 + 4 * sums / triangle.diagonal() ** 2
        return np.diag(curvatures[self._theta_places[0]])


def standardised(blocks: Sequence[RandomBlock]) -> list[RandomBlock]:
    """Give each column a mean square of 1, so that its unit can't affect a search."""
    return [RandomBlock(block.groups, block.columns / _scales(block)) for block in blocks]


def block_triangles(triangle: Floats, blocks: Sequence[RandomBlock]) -> list[Floats]:
    """Cut the `T` of the `standardised` blocks into one for each block, in its columns' units."""
    triangles = []
    start = 0
    for block in blocks:
        stop = start + block.columns.shape[1]
        triangles.append(triangle[start:stop, start:stop] / _scales(block)[:, None])
        start = stop
    return triangles


def _scales(block: RandomBlock) -> Floats:
    return np.asarray(np.sqrt(np.mean(block.columns**2, axis=0)))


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
