"""Where scikit-learn solves the same problem, the answers match."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import discriminant_analysis, ensemble, linear_model, naive_bayes, neighbors, svm, tree
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics.pairwise import pairwise_kernels

from plainfit_models.core.run import Run
from tests.support.tables import fit, table_of, table_of_matrix


def problem(classes=2, rows=300, columns=6):
    options = {"n_informative": 4, "n_redundant": 0, "flip_y": 0.1, "random_state": 0}
    x, y = make_classification(rows, columns, n_classes=classes, **options)
    return x * np.arange(1, columns + 1) + 3, y


@pytest.mark.parametrize("classes", [2, 4])
def test_logistic_coefficients_in_own_units_under_weights(classes):
    (x, y), weights = problem(classes), np.random.default_rng(0).uniform(0.5, 2, 300)
    mean = np.average(x, axis=0, weights=weights)
    spread = np.average((x - mean) ** 2, axis=0, weights=weights) ** 0.5
    theirs = linear_model.LogisticRegression(C=0.5, tol=1e-12, max_iter=5000).fit(
        (x - mean) / spread, y, weights
    )
    ours = fit("logistic_regression", table_of_matrix(x, y, weights=weights), l2=2).describe()[
        "coefficients"
    ]
    assert_allclose(ours["values"], theirs.coef_ / spread, atol=1e-5)
    assert_allclose(
        ours["intercepts"], theirs.intercept_ - theirs.coef_ @ (mean / spread), atol=1e-4
    )
    assert_allclose(ours["odds_ratios"], np.exp(ours["values"]))


@pytest.mark.parametrize("algorithm", ["logistic_regression", "naive_bayes"])
def test_contributions_add_up_to_the_log_odds(algorithm):
    table = table_of_matrix(*problem(3))
    model = fit(algorithm, table)
    for why, chances in zip(
        model.explain(table.take(slice(9))), model.predict(table).probabilities, strict=False
    ):
        total = why["base"] + sum(each["contribution"] for each in why["contributions"])
        assert total == pytest.approx(np.log(chances[why["toward"]] / chances[why["against"]]))


def test_separable_rows_give_finite_weights():
    table = table_of_matrix([[0], [1], [2], [3]], [0, 0, 1, 1])
    assert (
        1 < fit("logistic_regression", table, l2=0).describe()["coefficients"]["values"][0][0] < 100
    )


@pytest.mark.parametrize(
    ("kernel", "theirs"), [("linear", "linear"), ("polynomial", "poly"), ("rbf", "rbf")]
)
def test_the_svm_s_dual_objective_and_decisions(kernel, theirs, monkeypatch):
    monkeypatch.setattr("plainfit_models.linear.svm_dual.CACHE_BYTES", 20_000)
    (x, y), run = problem(), Run()
    x = (x - 3) / 5
    oracle = svm.SVC(C=2, kernel=theirs, gamma=0.2, coef0=1, tol=1e-6).fit(x, y)
    gram = pairwise_kernels(
        oracle.support_vectors_, metric=theirs, filter_params=True, gamma=0.2, coef0=1
    )
    signed, table = oracle.dual_coef_[0], table_of_matrix(x, y)
    model = fit("svm", table, run, kernel=kernel, c=2, gamma=0.2, scale="none", tolerance=1e-5)
    assert run.traced[0]["objective"] == pytest.approx(
        abs(signed).sum() - signed @ gram @ signed / 2, rel=1e-5
    )
    assert run.traced[0]["margin"] == pytest.approx(2 / (signed @ gram @ signed) ** 0.5, rel=1e-3)
    assert_allclose(model.decisions(table)[:, 0], oracle.decision_function(x), atol=5e-3)
    assert_array_equal(model.predict(table).values, model.decisions(table)[:, 0] > 0)


def test_one_against_one_votes():
    x, y = problem(4)
    table = table_of_matrix(x, y)
    ours = fit("svm", table, gamma=0.02, scale="none", calibrate=False, tolerance=1e-5).predict(
        table
    )
    assert_array_equal(ours.values, svm.SVC(gamma=0.02, tol=1e-6).fit(x, y).predict(x))


def test_the_large_linear_solver_reaches_liblinear_s_objective():
    x, y = problem(rows=4000)
    x = (x - x.mean(axis=0)) / x.std(axis=0)

    def primal(w, b):
        return (w @ w + b * b) / 2 + np.maximum(1 - (2 * y - 1) * (x @ w + b), 0).sum()

    oracle = svm.LinearSVC(loss="hinge", max_iter=100_000, random_state=0).fit(x, y)
    linear = fit("svm", table_of_matrix(x, y), kernel="linear", calibrate=False).linear
    assert primal(linear.weights[:, 0], linear.intercepts[0]) == pytest.approx(
        primal(oracle.coef_[0], oracle.intercept_[0]), rel=1e-3
    )


@pytest.mark.parametrize("distance", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize(
    ("rows", "columns"), [(300, 6), (2500, 5), (2500, 20)], ids=["plain", "tree", "products"]
)
def test_neighbours(distance, rows, columns):
    x, y = problem(3, rows + 150, columns)
    table, asked = table_of_matrix(x[150:], y[150:]), table_of_matrix(x[:150])
    oracle = neighbors.KNeighborsClassifier(7, metric=distance, weights=lambda d: d**-2.0).fit(
        x[150:], y[150:]
    )
    model = fit("knn", table, k=7, distance=distance, scale="none", weighting="distance")
    found = [[each["row"] for each in why["neighbours"]] for why in model.explain(asked)]
    assert_array_equal(found, oracle.kneighbors(x[:150])[1])
    assert_allclose(model.predict(asked).probabilities, oracle.predict_proba(x[:150]), atol=1e-8)


@pytest.mark.parametrize("count", [1, 150])
def test_neighbours_among_categories_that_are_mostly_rare(count):
    rng = np.random.default_rng(0)
    numbers, codes = rng.normal(size=2650), rng.geometric(0.15, size=(2650, 3)).clip(max=30)
    values = {f"c{j}": [f"level {code}" for code in codes[:, j]] for j in range(3)}
    table = table_of(values | {"x": numbers.tolist(), "y": (numbers > 0).tolist()}, "y")
    model = fit("knn", table.take(slice(150, None)), k=7, scale="none")
    squared = (numbers[:count, None] - numbers[150:]) ** 2
    squared += (codes[:count, None] != codes[150:]).sum(axis=2)
    explained = model.explain(table.take(slice(count)))
    found = [[each["row"] for each in why["neighbours"]] for why in explained]
    assert_array_equal(found, 150 + squared.argsort(axis=1)[:, :7])


@pytest.mark.parametrize(("classes", "depth"), [(2, 1), (3, 2)])
def test_adaboost_s_round_weights_are_half_of_scikit_learn_s(classes, depth):
    (x, y), run = problem(classes), Run()
    oracle = ensemble.AdaBoostClassifier(
        tree.DecisionTreeClassifier(max_depth=depth), n_estimators=15, random_state=0
    ).fit(x, y)
    table = table_of_matrix(x, y)
    model = fit("adaboost", table, run, rounds=15, max_depth=depth)
    assert_allclose([step["epsilon"] for step in run.traced], oracle.estimator_errors_)
    assert_allclose([step["alpha"] for step in run.traced], oracle.estimator_weights_ / 2)
    assert_array_equal(model.predict(table).values, oracle.predict(x))


@pytest.mark.parametrize(
    ("algorithm", "params", "oracle"),
    [
        (
            "gaussian_bayes",
            {"covariance": "full"},
            discriminant_analysis.QuadraticDiscriminantAnalysis(),
        ),
        (
            "gaussian_bayes",
            {"covariance": "shared"},
            discriminant_analysis.LinearDiscriminantAnalysis("lsqr"),
        ),
        ("gaussian_bayes", {"covariance": "diagonal"}, naive_bayes.GaussianNB(var_smoothing=0)),
        ("naive_bayes", {}, naive_bayes.GaussianNB(var_smoothing=0)),
    ],
)
def test_discriminant_probabilities(algorithm, params, oracle):
    x, y = problem(3)
    table = table_of_matrix(x, y)
    assert_allclose(
        fit(algorithm, table, **params).predict(table).probabilities,
        oracle.fit(x, y).predict_proba(x),
        atol=1e-9,
    )


def test_a_bag_of_words():
    rng = np.random.default_rng(0)
    texts = [
        " ".join(rng.choice(["Cheap", "pills", "meeting", "at", "noon", "a", "ÉTÉ"], 6))
        for _ in range(40)
    ]
    y, counts = rng.integers(0, 3, 40), CountVectorizer().fit_transform(texts)
    table = table_of({"text": texts, "y": y.tolist()}, "y", texts=["text"])
    assert_allclose(
        fit("naive_bayes", table).predict(table).probabilities,
        naive_bayes.MultinomialNB().fit(counts, y).predict_proba(counts),
    )


def test_a_local_line_is_weighted_ridge_regression():
    x, _ = problem()
    y, asked = np.sin(x[:, 0]) + x[:, 1] ** 2, x[:5] + 0.3
    model = fit(
        "locally_weighted_regression",
        table_of_matrix(x, y, "regression"),
        k=300,
        bandwidth=4,
        l2=0.5,
        scale="none",
    )
    expected = [
        linear_model.Ridge(0.5).fit(x, y, kernel / kernel.max()).predict([row])[0]
        for row in asked
        for kernel in [np.exp(-((x - row) ** 2).sum(axis=1) / 32)]
    ]
    assert_allclose(model.predict(table_of_matrix(asked)).values, expected)


@pytest.mark.parametrize("widest_dense", [300, -1], ids=["dense", "sparse"])
def test_least_squares(widest_dense, monkeypatch):
    monkeypatch.setattr("plainfit_models.preprocessing.design_matrix.WIDEST_DENSE", widest_dense)
    x, y = problem(3)
    oracle = linear_model.LinearRegression().fit(x, y)
    ours = fit("linear_regression", table_of_matrix(x, y, "regression")).describe()["coefficients"]
    assert_allclose([*ours["values"][0], *ours["intercepts"]], [*oracle.coef_, oracle.intercept_])
