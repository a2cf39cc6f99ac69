"""Linear models' estimates, standard errors and predictions, held to statsmodels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from plainfit_models import catalog
from plainfit_models.core import splits
from plainfit_models.core.descriptions import estimates_of
from plainfit_models.core.errors import Refusal
from plainfit_models.core.run import Run
from tests.support.tables import fit, one_row, table_of

ROWS = 600
pytestmark = pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ModelWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def rows(rng):
    """The commonest job is "fixed", which does not sort first."""
    job = rng.choice(["casual", "fixed", "own", ""], ROWS, p=[0.2, 0.5, 0.2, 0.1])
    assets = rng.normal(30_000, 12_000, ROWS)
    score = 0.8 * (job == "casual") - 0.5 * (job == "own") + (30_000 - assets) / 30_000
    frame = pd.DataFrame({"assets": assets, "job": job, "score": score})
    return frame.assign(years=rng.uniform(0.2, 3, ROWS), weight=rng.integers(1, 4, ROWS) * 1.0)


def ours(rows, y, task, weighted=True, exposed=False):
    values = {"assets": list(rows.assets), "job": [job or None for job in rows.job]}
    values |= {"years": list(rows.years)} if exposed else {}
    weights = rows.weight if weighted else None
    table = table_of(values | {"y": np.asarray(y).tolist()}, "y", task, weights=weights)
    return replace(table, schema=replace(table.schema, exposure="years" if exposed else None))


def theirs(rows):
    levels = [rows.job == level for level in ("casual", "own", "")]
    return np.column_stack([np.ones(len(rows)), rows.assets, *levels]).astype(float)


def assert_estimates_match(model, result):
    found = estimates_of(model.describe())
    assert [(each["column"], each["level"], each["reference"]) for each in found] == [
        ("assets", None, None),
        ("job", "casual", "fixed"),
        ("job", "own", "fixed"),
        ("job", "(missing)", "fixed"),
    ]
    assert_allclose([each["estimate"] for each in found], result.params[1:], rtol=1e-5)
    assert_allclose([each["standard_error"] for each in found], result.bse[1:], rtol=1e-5)
    assert_allclose([each["interval"] for each in found], result.conf_int()[1:], rtol=1e-4)
    assert_allclose(model.describe()["coefficients"]["intercepts"], result.params[:1], rtol=1e-5)
    return found


def classes_for(rows, rng):
    return (rng.random(len(rows)) < 1 / (1 + np.exp(1 - rows.score))).to_numpy() * 1


def test_logistic_regression(rows, rng):
    y = classes_for(rows, rng)
    table = ours(rows, y, "classification")
    model = fit("logistic_regression", table, l2=0)
    result = sm.GLM(y, theirs(rows), sm.families.Binomial(), freq_weights=rows.weight).fit()
    found = assert_estimates_match(model, result)
    assert_allclose([each["ratio"] for each in found], np.exp(result.params[1:]), rtol=1e-5)
    assert_allclose(model.predict(table).probabilities[:, 1], result.fittedvalues, rtol=1e-5)
    assert found[0]["step"] == 10_000


def test_three_classes(rows, rng):
    y = classes_for(rows, rng) + classes_for(rows, rng)
    model = fit("logistic_regression", ours(rows, y, "classification", weighted=False), l2=0)
    result, found = sm.MNLogit(y, theirs(rows)).fit(disp=0), estimates_of(model.describe())
    assert [(each["output"], each["against"]) for each in found[3:5]] == [("1", "0"), ("2", "0")]
    assert_allclose([each["estimate"] for each in found], result.params[1:].T.ravel(), rtol=1e-3)
    assert_allclose([e["standard_error"] for e in found], result.bse[1:].T.ravel(), rtol=1e-4)


def test_linear_regression(rows, rng):
    rows["y"] = rows.score + rng.normal(size=ROWS)
    repeated = rows.loc[rows.index.repeat(rows.weight)]
    model = fit("linear_regression", ours(rows, rows.y, "regression"))
    assert_estimates_match(model, sm.OLS(repeated.y.to_numpy(), theirs(repeated)).fit())


def test_rows_of_one_group_are_not_taken_as_independent(rows, rng):
    groups = np.arange(ROWS) % 40
    y = rows.score.to_numpy() + rng.normal(size=40)[groups]
    table = replace(ours(rows, y, "regression", weighted=False), groups=groups)
    result = sm.OLS(y, theirs(rows)).fit(cov_type="cluster", cov_kwds={"groups": groups})
    found = estimates_of(fit("linear_regression", table).describe())
    assert_allclose([each["standard_error"] for each in found], result.bse[1:], rtol=1e-6)


@pytest.mark.parametrize("exposed", [False, True])
@pytest.mark.parametrize("name", ["poisson", "overdispersed", "gamma", "tweedie"])
def test_generalized_linear(name, exposed, rows, rng):
    means = (np.exp(rows.score) * (rows.years if exposed else 1)).to_numpy()
    log = sm.families.links.Log()
    family, y = {
        "poisson": (sm.families.Poisson(), rng.poisson(means)),
        "overdispersed": (sm.families.Poisson(), rng.poisson(means * rng.gamma(1, 4, ROWS))),
        "gamma": (sm.families.Gamma(log), rng.gamma(2, 500 * means)),
        "tweedie": (sm.families.Tweedie(log, 1.5), rng.gamma(2 * rng.poisson(means), 700)),
    }[name]
    table = ours(rows, y, "regression", exposed=exposed)
    model = fit("generalized_linear", table, family=name.replace("overdispersed", "poisson"))
    exposure = rows.years.to_numpy() if exposed else None
    result = sm.GLM(y, theirs(rows), family, exposure=exposure, freq_weights=rows.weight).fit(
        scale="X2" if name == "overdispersed" else None, tol=1e-13
    )
    assert_estimates_match(model, result)
    assert_allclose(model.predict(table).values, result.fittedvalues, rtol=1e-5)


def test_a_penalised_fit_names_its_references_and_says_why_it_has_no_errors(rows, rng):
    model = fit("logistic_regression", ours(rows, classes_for(rows, rng), "classification"))
    part = model.describe()["coefficients"]
    casual, fixed = (
        model.predict(one_row(model.schema, assets=1, job=job)).probabilities[0]
        for job in ("casual", "fixed")
    )
    odds_ratio = casual[1] / casual[0] / (fixed[1] / fixed[0])
    assert part["estimates"][1]["ratio"] == pytest.approx(odds_ratio)
    assert part["odds_ratios"][0][part["terms"].index("job = casual")] == pytest.approx(odds_ratio)
    assert {each["standard_error"] for each in part["estimates"]} == {None}
    assert "l2 = 0.3" in part["notes"][0]


@pytest.mark.parametrize("rare", ["", "diver"])
@pytest.mark.parametrize("algorithm", ["logistic_regression", "generalized_linear"])
def test_two_rows_that_separate_give_no_certain_answer(algorithm, rare, rows, rng):
    rows["job"] = [rare, rare, *rows.job.replace("", "fixed")[2:]]
    is_logistic, y = algorithm == "logistic_regression", classes_for(rows, rng)
    y[:2] = is_logistic
    table = ours(rows, y, "classification" if is_logistic else "regression", weighted=False)
    model = catalog.parse({"algorithm": algorithm, "params": {"l2": 0}}).fit(table, run := Run())
    answer = model.predict(one_row(model.schema, assets=60_000, job=rare or None))
    assert 0.01 < answer.figures(np.array([1]))[0] < 0.7
    assert [each["code"] for each in run.warnings] == ["separation"]
    found = {each["level"]: each for each in estimates_of(model.describe())}
    assert found.pop(rare or "(missing)")["standard_error"] is None
    family = sm.families.Binomial() if is_logistic else sm.families.Poisson()
    without = sm.GLM(y[2:], theirs(rows)[2:, :4], family).fit()
    moves = [each["estimate"] for each in found.values()] - without.params[1:]
    assert (abs(moves) < 0.1 * without.bse[1:]).all()
    assert_allclose([e["standard_error"] for e in found.values()], without.bse[1:], rtol=0.02)


def test_a_missing_value_that_training_never_had_gets_the_average_effect():
    table = table_of({"job": ["a"] * 9 + ["b"], "y": [0] * 9 + [100]}, "y", "regression")
    answer = fit("linear_regression", table).predict(one_row(table.schema))
    assert answer.values[0] == pytest.approx(10)


def test_collinear_terms_have_no_standard_errors(rng):
    x, other = rng.normal(size=(2, 50))
    values = {"x": x, "twice": 2 * x, "other": other, "y": x + rng.normal(size=50)}
    table = table_of({name: list(cells) for name, cells in values.items()}, "y", "regression")
    errors = [e["standard_error"] for e in estimates_of(fit("linear_regression", table).describe())]
    expected = sm.OLS(values["y"], np.column_stack([np.ones(50), x, other])).fit().bse[2]
    assert errors == [None, None, pytest.approx(expected)]


@pytest.mark.parametrize("algorithm", ["generalized_linear", "gradient_boosting"])
def test_an_answer_is_proportional_to_the_exposure(algorithm, rows, rng):
    y = rng.poisson(3 * np.exp(rows.score) * rows.years)
    table = ours(rows, y, "regression", weighted=False, exposed=True)
    learner = catalog.parse({"algorithm": algorithm})
    model = learner.fit(table, Run())
    answers = model.predict(table).values
    doubled = replace(table, columns=table.columns | {"years": 2 * table["years"]})
    assert_allclose(model.predict(doubled).values, 2 * answers)
    assert answers.sum() == pytest.approx(y.sum(), rel=0.03)
    [why] = model.explain(table.take(slice(1)))
    total = why["base"] + sum(each["contribution"] for each in why["contributions"])
    assert total == pytest.approx(answers[0])
    assert np.ptp(answers - model.attribute(table, answers).total()) < 1e-6
    _, held_out = learner.validated(table, splits.k_fold(table, 2, rng), np.inf, Run())
    assert np.corrcoef(held_out.values, np.exp(rows.score) * rows.years)[0, 1] > 0.9
    for unusable in (None, -1):
        with pytest.raises(Refusal, match='exposure "years"'):
            model.predict(one_row(table.schema, years=unusable))


def test_an_algorithm_that_would_ignore_an_exposure_refuses_it(rows):
    schema = ours(rows, rows.years, "regression", exposed=True).schema
    with pytest.raises(Refusal, match="random_forest cannot use an exposure"):
        catalog.parse({"algorithm": "random_forest"}).check_weights_and_exposure(schema, False)
