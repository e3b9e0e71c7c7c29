"""The numbers behind a regression, against dense algebra and literal versions."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from sociolect.statistics import sparse_cholesky
from sociolect.statistics.laplace import LaplaceLikelihood, RandomBlock
from sociolect.statistics.sparse_cholesky import SparseCholesky, SparsePattern


@pytest.mark.parametrize(("n_nodes", "n_edges"), [(5, 0), (30, 40), (300, 200), (400, 2500)])
def test_the_sparse_factorisation_equals_a_dense_one(n_nodes, n_edges):
    random = np.random.default_rng(0)
    matrix = np.zeros((n_nodes, n_nodes))
    ends = random.integers(n_nodes // 2, size=(2, n_edges))
    ends += n_nodes // 2 * (np.arange(n_edges) % 2)  # two halves that no edge joins
    matrix[tuple(ends)] = random.normal(size=n_edges)
    matrix += matrix.T
    matrix += np.diag(1 + np.abs(matrix).sum(axis=1))

    rows, columns = np.nonzero(matrix)
    pattern = SparsePattern(rows, columns, kinds=np.arange(n_nodes) % 3)
    values = np.zeros(pattern.n_entries)
    values[pattern.entries(rows, columns)] = matrix[rows, columns]
    cholesky = SparseCholesky(pattern, values)

    inverse = np.linalg.inv(matrix)
    vector = random.normal(size=n_nodes)
    assert cholesky.log_determinant == pytest.approx(np.linalg.slogdet(matrix)[1])
    assert cholesky.solve(vector) == pytest.approx(inverse @ vector)
    entries = cholesky.inverse_entries()[pattern.entries(rows, columns)]
    assert entries == pytest.approx(inverse[rows, columns])


@pytest.mark.parametrize("reuses_its_matrix", [False, True])
def test_the_deviance_is_laplaces_and_its_gradient_is_its_slope(reuses_its_matrix, monkeypatch):
    monkeypatch.setattr(sparse_cholesky, "_MAX_DENSE_NODES", 8)
    monkeypatch.setattr(sparse_cholesky, "_COSTLY_BLOCK_NODES", 0 if reuses_its_matrix else 1000)
    random = np.random.default_rng(0)
    speaker = np.arange(120) % 6
    word = random.permutation(120) % 9
    x, fixed_part, direction = random.normal(size=(3, 120))
    outcome = random.integers(2, size=120).astype(float)
    weights = random.integers(1, 4, size=120).astype(float)
    ones = np.ones(120)
    blocks = [RandomBlock(speaker, np.column_stack([ones, x])), RandomBlock(word, ones[:, None])]
    likelihood = LaplaceLikelihood(outcome, weights, blocks)
    theta = np.array([0.9, -0.4, 0.5, 1.2])

    of_speakers = np.eye(6)[speaker]
    columns = np.hstack(
        [
            of_speakers * (theta[0] + theta[1] * x)[:, None],
            of_speakers * (theta[2] * x)[:, None],
            np.eye(9)[word] * theta[3],
        ]
    )

    def penalised(effects):
        log_odds = fixed_part + columns @ effects
        deviance = 2 * weights @ (np.logaddexp(0, log_odds) - outcome * log_odds)
        gradient = 2 * (weights * (expit(log_odds) - outcome)) @ columns
        return deviance + effects @ effects, gradient + 2 * effects

    mode = minimize(penalised, np.zeros(21), jac=True, tol=1e-10)
    probability = expit(fixed_part + columns @ mode.x)
    information = (columns.T * weights * probability * (1 - probability)) @ columns + np.eye(21)
    deviance = likelihood.deviance(fixed_part, theta)
    assert deviance.value == pytest.approx(mode.fun + np.linalg.slogdet(information)[1], abs=1e-6)

    def slope(of_rows, of_theta):
        above, below = (
            likelihood.deviance(fixed_part + step * of_rows, theta + step * of_theta).value
            for step in (1e-4, -1e-4)
        )
        return (above - below) / 2e-4

    assert deviance.by_row @ direction == pytest.approx(slope(direction, 0), rel=1e-4)
    assert deviance.theta_gradient == pytest.approx(
        [slope(0, axis) for axis in np.eye(4)], rel=1e-4
    )
