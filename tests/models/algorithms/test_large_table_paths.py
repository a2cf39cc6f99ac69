"""The paths that only large tables take give what the plain ones do."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pytest import approx
from scipy import sparse
from scipy.cluster import hierarchy
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor

from plainfit_models.core.run import Run
from plainfit_models.geometry.lloyd import Lloyd
from plainfit_models.linear import solvers
from plainfit_models.probability.factors import Memberships
from tests.support.tables import fit, table_of, table_of_matrix


@pytest.mark.parametrize("width", [20, 400])
def test_logistic_regression_on_a_sparse_matrix_converges_as_newton_s_method_does(width):
    rng = np.random.default_rng(0)
    x = sparse.random_array((500, width), density=0.2, rng=rng, format="csr")
    y, weights = (x @ rng.normal(size=width) > 0) * 1, rng.uniform(0.5, 2, 500)
    ours = solvers.logistic(x, y, weights, 2, Run())
    theirs = LogisticRegression(C=0.5, solver="newton-cholesky", tol=1e-12).fit(x, y, weights)
    assert approx(theirs.coef_, abs=1e-4) == ours.weights.T
    assert len(ours.losses) < 12


def test_a_large_tally_is_the_sum_of_its_rows():
    rng = np.random.default_rng(0)
    codes = rng.integers(5, size=30_000)
    weights = rng.random((30_000, 3))
    amounts = rng.random(30_000)
    expected = np.eye(7)[codes].T @ (weights * amounts[:, None])
    assert Memberships(3, weights).tally(codes, 7, amounts) == approx(expected)


@pytest.mark.parametrize("missing", [0, 0.2])
def test_k_means_moves_alike_on_sparse_and_dense_points(missing):
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(200, 5)), rng.uniform(0.5, 2, 200)
    gaps = rng.random((200, 3)) < missing
    dense, thin = (
        Lloyd(points, weights, gaps).descend(x[:4], 6, 0, Run())
        for points in (x, sparse.csr_array(x))
    )
    assert thin.history == approx(dense.history)
    assert thin.centres == approx(dense.centres)


@pytest.mark.parametrize("linkage", ["average", "complete", "centroid", "ward"])
def test_rows_that_fill_several_blocks_are_merged_as_scipy_merges_them(linkage):
    x = np.random.default_rng(0).normal(size=(701, 5))
    model = fit("hierarchical", table_of_matrix(x), linkage=linkage, scale="none")
    assert model.merges == approx(hierarchy.linkage(x, linkage))


def test_neighbours_are_found_for_rows_of_many_levels_in_any_order():
    rng = np.random.default_rng(0)
    x, levels, y = rng.random(2300), rng.integers(12, size=2300), rng.random(2300)
    values = {"x": x.tolist(), "level": levels.astype(str).tolist(), "y": y.tolist()}
    table = table_of(values, "y", "regression")
    points = np.column_stack([x, np.eye(12)[levels] / 2**0.5])
    expected = KNeighborsRegressor().fit(points[:2000], y[:2000]).predict(points[2000:])
    model = fit("knn", table.take(slice(2000)), scale="none")
    assert model.predict(table.take(slice(2000, None))).values == approx(expected)


@pytest.mark.parametrize("algorithm", ["kmeans", "gaussian_mixture"])
def test_more_cores_give_the_same_clusters(algorithm):
    table = table_of_matrix(np.random.default_rng(0).normal(size=(70_001, 3)))
    with ThreadPoolExecutor(3) as pool:
        runs = Run(), Run(map=pool.map)
        one, many = (fit(algorithm, table, run, restarts=1, max_iterations=3) for run in runs)
    assert one.describe() == many.describe()
    assert one.clusters()["assignments"] == one.predict(table).values.tolist()
