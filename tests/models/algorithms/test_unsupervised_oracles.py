"""SciPy, scikit-learn and hmmlearn agree, step for step."""

from dataclasses import replace

import numpy as np
import pytest
from hmmlearn import hmm
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist
from scipy.stats import multivariate_normal
from sklearn import cluster, metrics, mixture

from plainfit_models.core.run import Run
from plainfit_models.geometry.lloyd import Lloyd
from tests.support.tables import fit, table_of, table_of_matrix

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def blobs(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    return (rng.normal(size=(rows, 3)) + rng.integers(0, 3, (rows, 1)) * [2, -2, 1]) * [
        1,
        5,
        0.5,
    ] + 10


@pytest.mark.parametrize(
    ("linkage", "distance"),
    [("centroid", "euclidean"), ("ward", "euclidean")]
    + [
        (linkage, distance)
        for linkage in ("single", "complete", "average")
        for distance in ("euclidean", "manhattan", "cosine", "gower")
    ],
)
@pytest.mark.parametrize("seed", [0, 1])
def test_merges(linkage, distance, seed):
    x = blobs(seed=seed)
    if distance == "gower":
        distances = pdist(x / np.ptp(x, axis=0), "cityblock") / 3
    else:
        distances = pdist(x, distance.replace("manhattan", "cityblock"))
    expected, table = hierarchy.linkage(distances, linkage), table_of_matrix(x)
    model = fit("hierarchical", table, linkage=linkage, distance=distance, scale="none", k=4)
    assert_allclose(model.describe()["merges"]["merges"], expected, atol=1e-9)
    assert_array_equal(model.predict(table).values, model.clusters()["assignments"])
    if linkage != "centroid":
        height = expected[-6:-4, 2].mean()
        cut = fit(
            "hierarchical", table, linkage=linkage, distance=distance, scale="none", height=height
        )
        assert (
            metrics.adjusted_rand_score(
                cut.clusters()["assignments"], hierarchy.fcluster(expected, height, "distance")
            )
            == 1
        )
        assert cut.clusters() == model.clusters(6)


@pytest.mark.parametrize("steps", [1, 2, 5])
def test_k_means(steps):
    x = blobs()
    oracle = cluster.KMeans(4, init=x[:4], n_init=1, max_iter=steps, tol=0).fit(x)
    table = table_of_matrix(x)
    model = fit(
        "kmeans", table, init=x[:4].tolist(), max_iterations=steps, tolerance=0, scale="none"
    )
    assert_allclose(
        [list(c["centre"].values()) for c in model.describe()["centres"]["centres"]],
        oracle.cluster_centers_,
    )
    expected = {"sse": oracle.inertia_, "silhouette": metrics.silhouette_score(x, oracle.labels_)}
    assert model.scores(table, np.random.default_rng(0)) == pytest.approx(expected)


@pytest.mark.parametrize("offset", [0, 1e4, 1e9])
def test_k_means_far_from_the_origin_and_on_ties(offset):
    rng = np.random.default_rng(0)
    x = rng.integers(6, size=(700, 2)) + offset
    start = np.array([[1, 1], [3, 1], [1, 3]]) + offset
    squared = ((x[:, None] - start) ** 2).sum(axis=2)
    model = fit("kmeans", table_of_matrix(x), init=start.tolist(), max_iterations=0, scale="none")
    assert model.clusters()["assignments"] == squared.argmin(axis=1).tolist()
    assert model.history == [squared.min(axis=1).sum()]


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1, 300), (1e-18, 0), (1e9, 0), (1e25, 0)])
@pytest.mark.parametrize("k", [1, 2, 9])
def test_k_means_skips_no_row_that_should_move(unit, offset, k):
    x = blobs(2000) * unit + offset
    found = Lloyd(x, np.ones(len(x))).descend(x[:k], 60, 0, Run(full_trace=True))
    for centres, labels in found.working:
        assert_array_equal(labels, ((x[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1))


@pytest.mark.parametrize("unit", [1e-30, 1e-20, 1, 1e9, 1e18, 1e50])
def test_k_means_tells_near_ties_apart_at_any_scale(unit):
    rng = np.random.default_rng(0)
    start = np.vstack([rng.normal(size=(2, 5)) * unit, np.full(5, 1e60)])
    shares = 0.5 + rng.choice([-1, 1], (700, 1)) * 10 ** rng.uniform(-10, 0, (700, 1))
    x = start[0] + shares * (start[1] - start[0])
    model = fit("kmeans", table_of_matrix(x), init=start.tolist(), max_iterations=0, scale="none")
    assert model.clusters()["assignments"] == (shares[:, 0] > 0.5).tolist()


@pytest.mark.parametrize("steps", [1, 4])
@pytest.mark.parametrize(
    ("shape", "theirs", "precisions"),
    [
        ("full", "full", [np.eye(3) / 4] * 2),
        ("shared", "tied", np.eye(3) / 4),
        ("diagonal", "diag", np.ones((2, 3)) / 4),
        ("spherical", "spherical", [0.25] * 2),
    ],
)
def test_gaussian_mixtures(steps, shape, theirs, precisions):
    x = blobs()
    start = {"weights_init": [0.3, 0.7], "means_init": x[:2], "precisions_init": precisions}
    oracle = mixture.GaussianMixture(
        2, covariance_type=theirs, reg_covar=0, tol=0, max_iter=steps, **start
    ).fit(x)
    init = {"weights": [0.3, 0.7], "means": x[:2].tolist(), "covariances": [4, 4]}
    table = table_of_matrix(x)
    model = fit(
        "gaussian_mixture", table, covariance=shape, init=init, max_iterations=steps, tolerance=0
    )
    assert_allclose(model.predict(table).probabilities, oracle.predict_proba(x), atol=1e-9)
    scores = model.scores(table, np.random.default_rng(0))
    assert (scores["log_likelihood"], scores["bic"]) == pytest.approx(
        (oracle.score(x) * 300, oracle.bic(x))
    )


def test_missing_numbers_are_marginalised_and_the_estimate_is_the_likeliest():
    x = blobs()[:, :2]
    x[x[:, 0] > 13, 1] = np.nan
    seen, table = ~np.isnan(x[:, 1]), table_of_matrix(x)
    model = fit("gaussian_mixture", table, k=1, tolerance=0, max_iterations=2000)
    [centre] = model.describe()["centres"]["centres"]
    mean, covariance = np.array(list(centre["centre"].values())), np.array(centre["covariance"])
    # With one column complete, the maximum has a closed form (Anderson, 1957).
    assert_allclose(
        mean, [x[:, 0].mean(), np.polyval(np.polyfit(*x[seen].T, 1), x[:, 0].mean())], rtol=1e-5
    )
    expected = (
        multivariate_normal(mean, covariance).logpdf(x[seen]).sum()
        + multivariate_normal(mean[0], covariance[0, 0]).logpdf(x[~seen, 0]).sum()
    )
    assert model.scores(table, np.random.default_rng(0))["log_likelihood"] == pytest.approx(
        expected
    )


@pytest.mark.parametrize("steps", [1, 5])
@pytest.mark.parametrize("gaussian", [False, True])
def test_baum_welch(steps, gaussian):
    rng, options = np.random.default_rng(0), {"n_iter": steps, "tol": -1, "init_params": ""}
    start = rng.dirichlet([2] * 3)
    moves = rng.dirichlet([2] * 3, 3)
    emitted = rng.dirichlet([2] * 4, 3)
    if gaussian:
        cells = rng.normal(size=400) + np.repeat(rng.integers(0, 3, 40), 10)
        oracle = hmm.GaussianHMM(3, covars_prior=0, **options)
        oracle.means_, oracle.covars_ = np.array([[0.0], [1], [2]]), np.ones((3, 1))
        emissions, values = [{"mean": mean, "variance": 1} for mean in range(3)], cells.tolist()
    else:
        cells, oracle = rng.integers(0, 4, 400), hmm.CategoricalHMM(3, **options)
        oracle.emissionprob_ = emitted
        emissions = [dict(zip("abcd", row, strict=True)) for row in emitted.tolist()]
        values = ["abcd"[cell] for cell in cells]
    oracle.startprob_, oracle.transmat_, lengths = start, moves, [100, 1, 299]
    oracle.fit(cells[:, None], lengths)
    table = replace(table_of({"x": values}, task="sequence"), offsets=np.array([0, 100, 101, 400]))
    run = Run()
    init = {"start": start.tolist(), "transitions": moves.tolist(), "emissions": {"x": emissions}}
    model = fit("hmm", table, run, init=init, max_iterations=steps, tolerance=0)
    answers = model.predict(table)
    assert_allclose([step["log_likelihood"] for step in run.traced][:-1], oracle.monitor_.history)
    assert_allclose(model.describe()["transitions"]["values"], oracle.transmat_)
    assert_allclose(answers.probabilities, oracle.predict_proba(cells[:, None], lengths), atol=1e-9)
    assert_array_equal(answers.values, oracle.predict(cells[:, None], lengths))


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("seed", range(8))
def test_lloyds_running_sums_agree_with_sums_made_afresh(seed, missing):
    """With a far offset, wild rows and uneven weights, all of which cost a running sum digits."""
    rng = np.random.default_rng(seed)
    x, weights = rng.normal(size=(600, 3)) + 1e4 * (seed % 2), np.exp(3 * rng.normal(size=600))
    x[: seed // 2] *= 1e12
    gaps = rng.random(x.shape) < missing
    found = Lloyd(x, weights, gaps).descend(x[-6:], 40, 0, Run(full_trace=True))
    for step, (centres, labels) in enumerate(found.working):
        squared = ((x[:, None] - centres) ** 2 * ~gaps[:, None]).sum(axis=2)
        assert squared[np.arange(600), labels] == approx(squared.min(axis=1))
        assert found.history[step] == approx(weights @ squared.min(axis=1), rel=1e-9)
        for moved, _ in found.working[step + 1 : step + 2]:
            for own, term in np.ndindex(centres.shape):
                rows = (labels == own) & ~gaps[:, term]
                mean = (
                    np.average(x[rows, term], 0, weights[rows])
                    if rows.any()
                    else centres[own, term]
                )
                assert moved[own, term] == approx(mean, rel=1e-9, abs=1e-9)
