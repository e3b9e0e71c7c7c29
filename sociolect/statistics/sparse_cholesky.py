"""Sparse Cholesky factorisation of many positive definite matrices with one sparsity pattern.

Laplace's approximation needs such a matrix's determinant, and its gradient needs the entries of the
inverse that lie on the pattern. SciPy gives neither for a sparse matrix.

A row of the matrix is a node of a graph. Nodes with few neighbours are eliminated in rounds, each
of which is a few array operations. What remains is dense, and goes to LAPACK.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from sociolect.arrays import Floats, Ints, Mask

_MAX_DENSE_NODES = 100  # nodes, for which LAPACK is quicker than another round
_COSTLY_BLOCK_NODES = 400  # nodes in a dense block
_MAX_PIVOT_NEIGHBOURS = 60  # of a node that is eliminated in a round
_MIN_PIVOT_SHARE = 0.003  # the share of the remaining nodes that a round must eliminate


@dataclass(frozen=True)
class _EliminationRound:
    """The indices for eliminating a set of nodes (pivots), no two of them neighbours.

    An *edge* joins a pivot to a neighbour, and a *pair* is two edges of one pivot. An *entry* is a
    position in the array of a matrix's values.
    """

    pivots: Ints
    pivot_entries: Ints
    edge_pivots: Ints  # positions in `pivots`
    edge_neighbours: Ints
    edge_entries: Ints
    mirrored_edge_entries: Ints
    pair_firsts: Ints  # positions among the edges
    pair_seconds: Ints
    pair_entries: Ints  # between the two edges' neighbours


@dataclass(frozen=True)
class _DenseBlock:
    """A submatrix that remains after sparse elimination, and is factorised as a dense one.

    It holds a connected set of nodes (matrix rows), and the positions of its lower triangle in the
    array of sparse values.
    """

    nodes: Ints
    rows: Ints
    columns: Ints
    entries: Ints
    mirrored_entries: Ints


class SparsePattern:
    """The symbolic factorisation of a sparsity pattern: its elimination order and fill-in.

    Args:
        rows, columns: The non-zero positions. They must be symmetric and include the diagonal.
        kinds: A number for each node. Between equals, those of a lower kind are eliminated first,
            which fills in little where nodes of one kind are never neighbours.

    Attributes:
        n_entries: The length of the array that holds a matrix's values.
        diagonal: The entries of the diagonal.
        is_costly: Whether to factorise a matrix takes much longer than to solve with it.
    """

    def __init__(self, rows: Ints, columns: Ints, kinds: Ints) -> None:
        n_nodes = len(kinds)
        self._n_nodes = n_nodes
        shuffle = np.random.default_rng(0).random(n_nodes)
        self._tie_breaks = (kinds + shuffle) / (kinds.max() + 1)
        keys = _sorted_distinct(rows * n_nodes + columns)  # a key is a flattened position
        all_keys = [keys]
        eliminations = []
        is_remaining = np.ones(n_nodes, bool)
        while is_remaining.sum() > _MAX_DENSE_NODES:
            is_pivot = self._choose_pivots(keys, is_remaining)
            if is_pivot.sum() < _MIN_PIVOT_SHARE * is_remaining.sum():
                break
            is_remaining &= ~is_pivot
            rows, columns = np.divmod(keys, n_nodes)
            is_edge = is_pivot[rows] & is_remaining[columns]
            neighbours = columns[is_edge]
            firsts, seconds = _pairs_within_runs(rows[is_edge])
            fill_in_keys = neighbours[firsts] * n_nodes + neighbours[seconds]
            keys = _sorted_distinct(
                np.append(keys[is_remaining[rows] & is_remaining[columns]], fill_in_keys)
            )
            all_keys.append(fill_in_keys)
            eliminations.append((np.flatnonzero(is_pivot), rows[is_edge], neighbours))

        self._keys = _sorted_distinct(np.concatenate(all_keys))
        self.n_entries = len(self._keys)
        self.diagonal = self.entries(np.arange(n_nodes), np.arange(n_nodes))
        self.rounds = [self._plan_round(*elimination) for elimination in eliminations]
        self.blocks = self._dense_blocks(keys, is_remaining)
        self.is_costly = any(len(block.nodes) > _COSTLY_BLOCK_NODES for block in self.blocks)

    def entries(self, rows: Ints, columns: Ints) -> Ints:
        """Return the index in the array of values for each (row, column) position."""
        return np.searchsorted(self._keys, rows * self._n_nodes + columns)

    def _choose_pivots(self, keys: Ints, is_remaining: Mask) -> Mask:
        """Return a mask of the nodes to eliminate next, by the minimum-degree heuristic.

        A node is chosen if it has fewer neighbours than any of its neighbours has.
        """
        rows, columns = np.divmod(keys, self._n_nodes)
        n_neighbours = np.bincount(rows, minlength=self._n_nodes) - 1
        rank = n_neighbours + self._tie_breaks
        # A round costs the square of each pivot's neighbours, and spares LAPACK a row.
        max_neighbours = min(is_remaining.sum() / 20 + 8, _MAX_PIVOT_NEIGHBOURS)
        is_pivot: Mask = is_remaining & (n_neighbours <= max_neighbours)
        is_pivot[rows[rank[columns] < rank[rows]]] = False
        return is_pivot

    def _plan_round(self, pivots: Ints, edge_starts: Ints, neighbours: Ints) -> _EliminationRound:
        """Precompute the array indices for one round of sparse Cholesky elimination.

        `pivots` are the matrix rows to eliminate. `edge_starts` and `neighbours` are the row and
        column of each of their off-diagonal non-zeros.
        """
        firsts, seconds = _pairs_within_runs(edge_starts)
        return _EliminationRound(
            pivots=pivots,
            pivot_entries=self.diagonal[pivots],
            edge_pivots=np.searchsorted(pivots, edge_starts),
            edge_neighbours=neighbours,
            edge_entries=self.entries(edge_starts, neighbours),
            mirrored_edge_entries=self.entries(neighbours, edge_starts),
            pair_firsts=firsts,
            pair_seconds=seconds,
            pair_entries=self.entries(neighbours[firsts], neighbours[seconds]),
        )

    def _dense_blocks(self, keys: Ints, is_remaining: Mask) -> list[_DenseBlock]:
        """Group the matrix rows that sparse elimination left into blocks to factorise densely.

        If they are many, each connected component is a block. `keys` are the flat indices of the
        non-zeros.
        """
        rows, columns = np.divmod(keys, self._n_nodes)
        components = np.zeros(self._n_nodes, np.int64)
        if is_remaining.sum() > _MAX_DENSE_NODES:
            graph = coo_array((np.ones(len(keys)), (rows, columns)), (self._n_nodes,) * 2)
            _, components = connected_components(graph)
        blocks = []
        for component in np.unique(components[is_remaining]):
            nodes = np.flatnonzero(is_remaining & (components == component))
            is_inside = (components[rows] == component) & (rows >= columns)
            block = _DenseBlock(
                nodes=nodes,
                rows=np.searchsorted(nodes, rows[is_inside]),
                columns=np.searchsorted(nodes, columns[is_inside]),
                entries=self.entries(rows[is_inside], columns[is_inside]),
                mirrored_entries=self.entries(columns[is_inside], rows[is_inside]),
            )
            blocks.append(block)
        return blocks


class SparseCholesky:
    """The Cholesky factorisation of one sparse symmetric positive definite matrix.

    Args:
        pattern: The matrix's sparsity pattern.
        values: The value of each entry of the pattern.

    Attributes:
        log_determinant: The logarithm of the matrix's determinant.
    """

    def __init__(self, pattern: SparsePattern, values: Floats) -> None:
        self._pattern = pattern
        self.log_determinant = 0.0
        values = values.copy()

        self._rounds: list[tuple[_EliminationRound, Floats, Floats]] = []
        for round_ in pattern.rounds:
            diagonal = values[round_.pivot_entries]
            edges = values[round_.edge_entries]
            multipliers = edges / diagonal[round_.edge_pivots]
            products = multipliers[round_.pair_firsts] * edges[round_.pair_seconds]
            np.subtract.at(values, round_.pair_entries, products)
            self.log_determinant += float(np.log(diagonal).sum())
            self._rounds.append((round_, diagonal, multipliers))

        self._blocks: list[tuple[_DenseBlock, Floats]] = []
        for block in pattern.blocks:
            dense = np.zeros((len(block.nodes), len(block.nodes)), order="F")
            dense[block.rows, block.columns] = values[block.entries]
            factor, _ = lapack.dpotrf(dense, lower=True, overwrite_a=True, clean=False)
            self.log_determinant += 2 * float(np.log(factor.diagonal()).sum())
            self._blocks.append((block, factor))

    def solve(self, right_side: Floats) -> Floats:
        """Solve `matrix @ x = right_side` for the vector x."""
        solution = right_side.copy()
        for round_, _, multipliers in self._rounds:
            products = multipliers * solution[round_.pivots][round_.edge_pivots]
            np.subtract.at(solution, round_.edge_neighbours, products)
        for block, factor in self._blocks:
            solution[block.nodes], _ = lapack.dpotrs(factor, solution[block.nodes], lower=True)
        for round_, diagonal, multipliers in reversed(self._rounds):
            products = multipliers * solution[round_.edge_neighbours]
            sums = np.bincount(round_.edge_pivots, products, len(diagonal))
            solution[round_.pivots] = solution[round_.pivots] / diagonal - sums
        return solution

    def inverse_entries(self) -> Floats:
        """Compute the inverse's value at each entry of the pattern, by Takahashi's recurrence."""
        inverse = np.zeros(self._pattern.n_entries)
        for block, factor in self._blocks:
            dense, _ = lapack.dpotri(factor, lower=True)
            inverse[block.entries] = dense[block.rows, block.columns]
            inverse[block.mirrored_entries] = inverse[block.entries]
        for round_, diagonal, multipliers in reversed(self._rounds):
            products = multipliers[round_.pair_seconds] * inverse[round_.pair_entries]
            edges = -np.bincount(round_.pair_firsts, products, len(multipliers))
            inverse[round_.edge_entries] = edges
            inverse[round_.mirrored_edge_entries] = edges
            sums = np.bincount(round_.edge_pivots, multipliers * edges, len(diagonal))
            inverse[round_.pivot_entries] = 1 / diagonal - sums
        return inverse


def _sorted_distinct(keys: Ints) -> Ints:
    """Return the sorted distinct keys. Sorting is several times as fast as `np.unique`."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) > 0]


def _pairs_within_runs(sorted_labels: Ints) -> tuple[Ints, Ints]:
    """List every ordered pair of positions that have the same label, a position with itself too."""
    run_starts = np.searchsorted(sorted_labels, sorted_labels)
    run_lengths = np.searchsorted(sorted_labels, sorted_labels, side="right") - run_starts
    firsts = np.repeat(np.arange(len(sorted_labels)), run_lengths)
    offsets = np.arange(len(firsts)) - np.searchsorted(firsts, firsts)
    return firsts, run_starts[firsts] + offsets
