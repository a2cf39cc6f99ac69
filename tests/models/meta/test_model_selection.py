"""Learners that choose: they find what is there, and report chance where nothing is."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from plainfit_models import catalog
from plainfit_models.core.run import Run
from plainfit_models.evaluation.plan import Plan
from plainfit_models.evaluation.report import train_and_evaluate
from tests.support.tables import arff, fit, table_of_matrix

BAYES = {"algorithm": "naive_bayes"}
WEKA = {
    # c45, naive_bayes, logistic_regression, knn 1 and 5, linear svm, adaboost, neural_network
    "iris": (94.93, 95.47, 96.93, 95.47, 95.87, 96.27, 94.13, 96.93),
    "vote": (96.55, 90.02, 95.59, 92.55, 92.97, 95.72, 96.37, 94.41),
    "soybean": (91.33, 93.00, 93.85, 91.16, 90.10, 93.03, 27.96, None),
    "labor": (77.19, 93.68, 93.33, 84.21, 87.72, 91.58, 90.88, 89.82),
    "diabetes": (74.84, 75.68, 77.47, 70.89, 74.11, 76.85, 75.57, 75.42),
    "credit-g": (71.30, 75.30, 75.08, 71.98, 73.12, 75.06, 74.46, None),
}
LEARNERS = (
    ("c45", {}),
    ("naive_bayes", {}),
    ("logistic_regression", {}),
    ("knn", {"k": 1}),
    ("knn", {"k": 5}),
    ("svm", {"kernel": "linear"}),
    ("adaboost", {"rounds": 100}),
    ("neural_network", {}),
)


def report(algorithm, params, table, seed=0, **plan):
    learner = catalog.parse({"algorithm": algorithm, "params": params})
    return train_and_evaluate(learner, table, Plan("cross_validation", **plan), Run(seed)).report


def percent(*arguments, **options):
    return 100 * report(*arguments, **options)["metrics"]["accuracy"]


def informative(rows=2000):
    x = np.random.default_rng(0).normal(size=(rows, 20))
    return table_of_matrix(x, x[:, [3, 8, 15]].sum(axis=1) > 0)


@pytest.mark.parametrize("data", WEKA)
@pytest.mark.parametrize(
    "index", [0, 1, 3, 4, *(pytest.param(p, marks=pytest.mark.slow) for p in (2, 5, 6, 7))]
)
def test_defaults_are_level_with_weka_s(data, index):
    """Where Weka's network was not measured, its logistic regression stands in."""
    ours = percent(*LEARNERS[index], arff(f"{data}.arff"), repeats=5)
    print(data, LEARNERS[index], round(ours, 1))
    assert ours >= (WEKA[data][index] or WEKA[data][2]) - (5 if data == "labor" else 1.5)
    assert ours >= 88 or data != "soybean"


@pytest.mark.exhaustive
@pytest.mark.parametrize("data", WEKA)
def test_auto_is_near_weka_s_best(data):
    """A mean over seeds, as Weka's figures are."""
    ours = [percent("auto", {}, arff(f"{data}.arff"), seed) for seed in range(3)]
    print(data, np.round(ours, 1))
    assert np.mean(ours) >= max(filter(None, WEKA[data])) - (5 if data == "labor" else 2)


def test_local_lines_beat_one_line_on_cpu():
    table = arff("cpu.arff", "regression")
    local, one = (
        report(*learner, table, repeats=5)["metrics"]["rmse"]
        for learner in (("locally_weighted_regression", {}), ("linear_regression", {"l2": 0}))
    )
    print(local, one)
    assert local < one


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [
        ("feature_selection", {"learner": BAYES}),
        ("grid_search", {"learner": {"algorithm": "knn"}}),
        pytest.param("auto", {"time_limit": 4}, marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize(
    ("seeds", "within"), [(2, 10), pytest.param(10, 5, marks=pytest.mark.exhaustive)]
)
def test_noise_scores_chance(algorithm, params, seeds, within):
    def score(seed):
        rng = np.random.default_rng(seed)
        table = table_of_matrix(rng.normal(size=(200, 100)), rng.permutation(200) % 2)
        return percent(
            algorithm,
            params | ({"time_limit": 30} if algorithm == "auto" and seeds > 2 else {}),
            table,
            seed,
            folds=5,
        )

    mean = np.mean([score(seed) for seed in range(seeds)])
    print(algorithm, mean)
    assert mean == approx(50, abs=within)


@pytest.mark.parametrize(
    "params", [{}, {"direction": "backward"}, {"folds": 5, "metric": "roc_auc"}, {"count": 3}]
)
def test_selection_keeps_the_informative_columns(params):
    model = fit("feature_selection", informative(), run := Run(), learner=BAYES, **params)
    assert {"x3", "x8", "x15"} <= {column.name for column in model.schema.features}
    assert len(model.schema.features) < 20 == len(run.traced[1]["candidates"])


def test_a_grid_is_ranked_and_its_gaps_get_the_corrected_t_test():
    grid = {"max_depth": [1, 4, 5], "min_rows": [2, 3]}
    model = fit(
        "grid_search", informative(600), run := Run(), learner={"algorithm": "c45"}, grid=grid
    )
    entries = model.describe()["results"]["entries"]
    scores = {tuple(step["params"].values()): np.array(step["fold_scores"]) for step in run.traced}
    own = [scores[entry["params"]["max_depth"], entry["params"]["min_rows"]] for entry in entries]
    assert [each.mean() for each in own] == approx(
        sorted((each.mean() for each in scores.values()), reverse=True)
    )
    reach = stats.t.ppf(0.975, 4) * (1 / 5 + 1 / 4) ** 0.5
    assert entries[0]["interval"][1] == approx(own[0].mean() + reach * own[0].std(ddof=1))
    gaps = [own[0] - each for each in own[1:]]
    assert [entry["significant"] for entry in entries[1:]] == [
        gap.mean() > reach * gap.std(ddof=1) for gap in gaps
    ]
    sampled = fit(
        "grid_search", informative(100), learner={"algorithm": "c45"}, grid=grid, samples=2
    )
    assert len(sampled.describe()["results"]["entries"]) == 2


def test_the_jury_votes_by_posterior():
    table = informative(40).select(["x3", "x8"])
    hypotheses = [BAYES, {"algorithm": "logistic_regression"}]
    jury = fit("bayes_optimal", table, run := Run(), hypotheses=hypotheses, priors=[3, 1])
    odds = np.array([0.75, 0.25]) * np.exp([step["log_likelihood"] for step in run.traced])
    alone = np.array(
        [fit(each["algorithm"], table).predict(table).probabilities for each in hypotheses]
    )
    assert jury.predict(table).probabilities == approx(np.tensordot(odds / odds.sum(), alone, 1))
    likeliest = fit("bayes_optimal", table, hypotheses=hypotheses, priors=[3, 1], rule="map")
    assert likeliest.predict(table).probabilities == approx(alone[odds.argmax()])


def test_auto_out_of_time_still_answers_and_says_so():
    model = fit("auto", informative(), run := Run(), time_limit=1e-6)
    entries = [e for e in model.describe()["leaderboard"]["entries"] if e["name"] != "ensemble"]
    assert entries[0]["state"] == "finished"
    assert {entry["state"] for entry in entries[1:]} == {"out_of_time"}
    assert run.warnings[0]["code"] == "time_limit_reached"
