"""Boosting, forests and the regression tree, against LightGBM, scikit-learn and brute force."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations, count
from math import comb

import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.tree import DecisionTreeRegressor

from plainfit_models.core.errors import Refusal
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column
from tests.support.tables import accuracy, adult, fit, table_of, table_of_matrix

PLAIN = {"early_stopping": False, "row_share": 1, "column_share": 1, "learning_rate": 0.2}


def numbers(rows=600, gaps=True, seed=0):
    """Few distinct values, so that every tool has a bin for each."""
    rng = np.random.default_rng(seed)
    x = rng.integers(1, 40, (rows, 4)).astype(float)
    signal = np.sin(x[:, 0] / 6) + (x[:, 1] > 20) * x[:, 2] / 30 + rng.normal(0, 0.3, rows)
    if gaps:
        x[rng.random(rows) < 0.15, 1] = np.nan
    return x, signal


def mixed(rows=300, classes=0):
    rng = np.random.default_rng(1)
    x, signal = numbers(rows)
    colour = rng.choice(["red", "green", "blue", "grey"], rows)
    signal = signal + (colour == "red") * (x[:, 0] > 15)
    y = (
        np.digitize(signal, np.quantile(signal, np.arange(1, classes) / classes))
        if classes
        else signal
    )
    values = {f"x{j}": x[:, j].tolist() for j in range(3)} | {"colour": colour.tolist()}
    return table_of(values | {"y": y.tolist()}, "y", None if classes else "regression")


@pytest.mark.parametrize("objective", ["l2", "binary", "multiclass", "poisson"])
@pytest.mark.parametrize("weighted", [False, True])
def test_boosting_equals_lightgbm(objective, weighted):
    """LightGBM estimates a leaf's rows from its hessians, so leaves may be as small as one row."""
    x, signal = numbers()
    y = {
        "l2": signal,
        "binary": (signal > 0.3) * 1,
        "multiclass": np.digitize(signal, [0, 0.8]),
        "poisson": np.round(3 * np.exp(signal)),
    }[objective]
    weights = np.random.default_rng(1).integers(1, 4, len(y)) if weighted else None
    is_class = objective in ("binary", "multiclass")
    table = table_of_matrix(x, y, None if is_class else "regression", weights)
    loss = {"loss": "poisson"} if objective == "poisson" else {}
    settings = {"rounds": 8, "max_leaves": 6, "min_leaf": 1, "l2": 2, **PLAIN, **loss}
    ours = fit("gradient_boosting", table, **settings).predict(table)
    theirs = lightgbm.train(
        {
            "objective": objective,
            "num_class": 3 if objective == "multiclass" else 1,
            "poisson_max_delta_step": 1e-12,
            "learning_rate": 0.2,
            "num_leaves": 6,
            "lambda_l2": 2,
            "min_data_in_leaf": 0,
            "min_data_in_bin": 1,
            "num_threads": 1,
            "verbose": -1,
        },
        lightgbm.Dataset(x, y, weight=weights),
        8,
    ).predict(x)
    found = ours.probabilities if is_class else ours.values
    assert_allclose(found[:, 1] if objective == "binary" else found, theirs, rtol=1e-5)


def test_absolute_loss_equals_scikit_learn_where_medians_are_unique():
    x = np.arange(15.0)[:, None]
    y = np.array([1, 3, 2, 90, 4, 5, 6, 7, 20, 23, 21, -50, 22, 25, 24.0])
    settings = PLAIN | {"rounds": 1, "max_leaves": 2, "min_leaf": 1, "l2": 0, "learning_rate": 1}
    table = table_of_matrix(x, y, "regression")
    ours = fit("gradient_boosting", table, loss="absolute", **settings).predict(table).values
    leaves = [ours == value for value in np.unique(ours)]
    assert len(leaves) == 2
    assert [ours[leaf][0] for leaf in leaves] == [np.median(y[leaf]) for leaf in leaves]
    peer = GradientBoostingRegressor(
        loss="absolute_error", n_estimators=1, max_depth=1, learning_rate=1
    )
    assert np.abs(ours - y).sum() <= np.abs(peer.fit(x, y).predict(x) - y).sum()


def test_three_rounds_can_be_checked_by_hand():
    """F₀ is the mean, 6. Residuals −5, −3, 2, 6 split into means −4 and 4, and half is taken."""
    table, run = (
        table_of_matrix([[1], [2], [3], [4]], [1, 3, 8, 12], "regression"),
        Run(full_trace=True),
    )
    fit("gradient_boosting", table, run, rounds=3, max_leaves=2, learning_rate=0.5, l2=0)
    first, second, third = run.traced
    assert (first["start"], first["gradients"]) == (6, [5, 3, -2, -6])
    assert [node["where"] for node in first["tree"]][1:] == ["x0 <= 2.5 or missing", "x0 > 2.5"]
    assert first["tree"][0]["gain"] == approx(8**2 / 2 + 8**2 / 2)
    assert first["scores"] == approx([4, 4, 8, 8])
    assert second["scores"] == approx([10 / 3, 10 / 3, 22 / 3, 10])
    assert third["gradients"] == approx([7 / 3, 1 / 3, -2 / 3, -2])


@pytest.mark.parametrize(("max_depth", "min_leaf"), [(3, 1), (5, 12)])
def test_the_regression_tree_equals_scikit_learn_s(max_depth, min_leaf):
    x, y = numbers()
    weights = np.random.default_rng(2).uniform(0.5, 2, len(y))
    model = fit(
        "regression_tree",
        table_of_matrix(x, y, "regression", weights),
        max_depth=max_depth,
        min_leaf=min_leaf,
    )
    peer = DecisionTreeRegressor(max_depth=max_depth, min_samples_leaf=min_leaf).fit(x, y, weights)
    assert_allclose(model.predict(table_of_matrix(x)).values, peer.predict(x))
    assert len(model.describe()["tree"]["nodes"]) == peer.tree_.node_count


@pytest.mark.parametrize("algorithm", ["regression_tree", "gradient_boosting"])
def test_levels_are_parted_in_the_best_of_all_ways(algorithm):
    rng = np.random.default_rng(3)
    codes = np.repeat(np.arange(6), 40)
    y = rng.normal(size=6)[codes] + rng.normal(0, 0.1, len(codes))
    table = table_of({"c": [f"level {code}" for code in codes], "y": y.tolist()}, "y", "regression")
    stump = PLAIN | {"rounds": 1, "max_leaves": 2, "learning_rate": 1, "l2": 0}
    model = fit(algorithm, table, **({"max_depth": 1} if "tree" in algorithm else stump))
    sides = (np.isin(codes, left) for size in (1, 2, 3) for left in combinations(range(6), size))
    least = min(y[side].var() * side.sum() + y[~side].var() * (~side).sum() for side in sides)
    assert ((model.predict(table).values - y) ** 2).sum() == approx(least)


def test_the_forest_is_as_accurate_as_scikit_learn_s():
    (x, signal), (fresh, truth) = numbers(1000, False), numbers(3000, False, seed=9)
    y, wanted = np.digitize(signal, [0, 0.8]), np.digitize(truth, [0, 0.8])
    ours = accuracy(fit("random_forest", table_of_matrix(x, y)), table_of_matrix(fresh, wanted))
    assert ours > RandomForestClassifier(random_state=0).fit(x, y).score(fresh, wanted) - 0.015


def expected_sums(trees, numbers, bits, known):
    """Follow the row where an input is known, and elsewhere both ways by their covers."""

    def walk(node):
        left, input = trees.children[node], trees.inputs[node]
        if left == node:
            return trees.values[node]
        if input in known:
            right = numbers[input] > trees.thresholds[node] or bits[input] & trees.masks[node]
            return walk(left + bool(right))
        return sum(trees.covers[n] * walk(n) for n in (left, left + 1)) / trees.covers[node]

    sums = np.zeros(trees.outputs.max() + trees.values.shape[1])
    for root, output in zip(trees.starts, trees.outputs, strict=False):
        sums[output : output + trees.values.shape[1]] += walk(root)
    return sums


TREES = [
    ("gradient_boosting", 0, {"rounds": 5, "max_leaves": 12}),
    ("gradient_boosting", 2, {"rounds": 5}),
    ("gradient_boosting", 3, {"rounds": 3}),
    ("random_forest", 2, {"trees": 3}),
    ("random_forest", 3, {"trees": 3, "min_leaf": 4}),
    ("regression_tree", 0, {"max_depth": 7}),
]


@pytest.mark.parametrize(("algorithm", "classes", "params"), TREES)
def test_tree_shap_equals_shapley_s_formula(algorithm, classes, params):
    table = mixed(classes=classes)
    model = fit(algorithm, table, **params)
    numbers, bits = model.inputs.matrices(table.take(slice(6)))
    mixes = np.random.default_rng(0).normal(size=(6, 3 if classes == 3 else 1))
    found = model.trees.shapley_values(numbers, bits, mixes)
    for row in range(6):
        worth = {
            frozenset(known): mixes[row]
            @ expected_sums(model.trees, numbers[row], bits[row], known)
            for size in range(5)
            for known in combinations(range(4), size)
        }
        expected = [
            sum((worth[s | {i}] - worth[s]) / 4 / comb(3, len(s)) for s in worth if i not in s)
            for i in range(4)
        ]
        assert_allclose(found[row], expected, atol=1e-12)


@pytest.mark.parametrize(("algorithm", "classes", "params"), TREES)
def test_an_explanation_starts_from_the_usual_score_and_adds_up(algorithm, classes, params):
    table = mixed(classes=classes)
    model = fit(algorithm, table, **params)
    answers, bases = model.predict(table), {}
    for row, shown in enumerate(model.explain(table)):
        score = answers.values[row]
        if classes:
            chances = answers.probabilities[row]
            score = chances[shown["toward"]]
            score = np.log(score / chances[shown["against"]]) if "against" in shown else score
        parts = sum(item["contribution"] for item in shown["contributions"])
        assert shown["base"] + parts == approx(score, abs=1e-9)
        sides = shown["toward"], shown.get("against")
        assert shown["base"] == approx(bases.setdefault(sides, shown["base"]), abs=1e-9)


@pytest.mark.parametrize(
    ("algorithm", "classes", "params"),
    [
        ("gradient_boosting", 2, {"rounds": 6, "max_leaves": 20}),
        ("gradient_boosting", 3, {"rounds": 6, "thresholds": "random"}),
        ("gradient_boosting", 0, {"rounds": 6, "loss": "absolute"}),
        ("random_forest", 2, {"trees": 6}),
    ],
)
def test_no_result_depends_on_the_number_of_threads(algorithm, classes, params, monkeypatch):
    monkeypatch.setattr("plainfit_models.trees.boosting.histogram_grower._CELLS_FOR_A_THREAD", 100)
    table = mixed(6000, classes=classes)
    table = replace(table, weights=np.random.default_rng(0).uniform(0.5, 2, len(table)))
    alone = fit(algorithm, table, **params).trees
    for cores, threads in ((2, 2), (5, 5), (7, 1)):
        with ThreadPoolExecutor(threads) as pool:
            shared = fit(algorithm, table, Run(map=pool.map, cores=cores), **params).trees
        assert_array_equal(shared.thresholds, alone.thresholds)
        assert_array_equal(shared.values, alone.values)


@pytest.mark.parametrize("early_stopping", [False, True])
def test_boosting_that_is_cancelled_frees_its_threads(early_stopping, monkeypatch):
    monkeypatch.setattr("plainfit_models.trees.boosting.histogram_grower._CELLS_FOR_A_THREAD", 100)
    checks = count()

    def interrupt():
        if next(checks) == 4:
            raise KeyboardInterrupt

    with ThreadPoolExecutor(1) as pool:
        run = Run(map=pool.map, cores=2, interrupt=interrupt)
        with pytest.raises(KeyboardInterrupt):
            fit("gradient_boosting", mixed(6000), run, early_stopping=early_stopping)
        assert pool.submit(lambda: "free").result(timeout=60) == "free"


@pytest.mark.parametrize("classes", [0, 2])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_monotone_column_never_moves_the_answer_the_other_way(classes, sign):
    table = mixed(classes=classes)
    model = fit("gradient_boosting", table, monotone={"x0": sign}, **PLAIN, rounds=40)
    sweep = [
        model.predict(replace(table, columns=table.columns | {"x0": np.full(300, float(x))}))
        for x in range(41)
    ]
    steps = sign * np.diff([each.figures(np.ones(300, int)) for each in sweep], axis=0)
    assert steps.min() >= -1e-12 and steps.max() > 0


@pytest.mark.parametrize(
    ("classes", "params", "words"),
    [
        (0, {"monotone": {"colour": 1}}, "not a numeric feature"),
        (0, {"monotone": {"x0": 2}}, "1 or -1"),
        (3, {"monotone": {"x0": 1}}, "two classes"),
        (2, {"loss": "squared"}, "for numbers"),
        (0, {"loss": "poisson"}, "never below zero"),
    ],
)
def test_boosting_refuses(classes, params, words):
    with pytest.raises(Refusal, match=words):
        fit("gradient_boosting", mixed(classes=classes), **params)


@pytest.mark.parametrize("algorithm", ["gradient_boosting", "random_forest"])
def test_thousands_of_levels_give_their_signal_and_leak_nothing(algorithm):
    rng = np.random.default_rng(4)
    shop, effects = rng.integers(1000, size=12_000), rng.normal(0, 2, 1000)
    values = {
        "shop": [f"s{code}" for code in shop],
        "ticket": [f"t{code}" for code in rng.integers(6000, size=len(shop))],
        "y": (effects[shop] + rng.normal(size=len(shop))).tolist(),
    }
    table = table_of(values, "y", "regression")
    quick = {"trees": 20, "min_leaf": 20} if algorithm == "random_forest" else {}
    model, test = (
        fit(algorithm, table.take(slice(10_000)), **quick),
        table.take(slice(10_000, None)),
    )
    assert np.std(model.predict(test).values - test.y) < 1.2  # The noise is 1, and y varies by 2.2.
    importance = model.describe()["importance"]
    assert importance["names"] == ["shop", "ticket"] and importance["values"][1] < 0.1


def test_trees_learn_office_hours_and_name_the_user_s_column():
    rng, hours = np.random.default_rng(5), np.arange(24 * 7 * 8)
    busy = (hours // 24 % 7 < 5) & (hours % 24 >= 9) & (hours % 24 < 17)
    monday = 19_723
    values = {
        "at": (monday + hours / 24).tolist(),
        "y": (50 * busy + rng.normal(0, 3, len(busy))).tolist(),
    }
    table = table_of(values, "y", "regression")
    table = replace(table, schema=replace(table.schema, features=(Column("at", "date"),)))
    model, test = fit("gradient_boosting", table.take(slice(-168))), table.take(slice(-168, None))
    assert np.std(model.predict(test).values - test.y) < 4
    [item] = model.explain(test.take(slice(10, 11)))[0]["contributions"]
    assert item["column"] == "at" and max(item["parts"], key=item["parts"].get) == "hour"
    assert sum(item["parts"].values()) == approx(item["contribution"])


@pytest.mark.parametrize(
    "words", [("refund", "thanks", "order"), ("返金希望", "感謝します", "注文")]
)
def test_text_reaches_the_trees(words):
    rng = np.random.default_rng(6)
    angry = rng.random(300) < 0.4
    notes = [f"{words[2]} n{rng.integers(50)} {words[0 if each else 1]}" for each in angry]
    table = table_of({"note": notes, "y": (angry * 1).tolist()}, "y", texts=["note"])
    model, test = fit("gradient_boosting", table.take(slice(200))), table.take(slice(200, None))
    assert accuracy(model, test) == 1
    [item] = model.explain(test.take(np.flatnonzero(test.y)[:1]))[0]["contributions"]
    assert item["column"] == "note" and next(iter(item["words"])) in words[0]


def test_boosting_passes_87_3_percent_on_adult():
    train, test = adult()
    assert accuracy(fit("gradient_boosting", train), test) > 0.873


@pytest.mark.parametrize("size", [1, 3, 33, 65])
def test_a_row_s_answer_does_not_depend_on_how_many_come_with_it(size):
    table = mixed()
    model = fit("random_forest", table, trees=70)
    pieces = (table.take(slice(start, start + size)) for start in range(0, len(table), size))
    apart = np.concatenate([model.predict(piece).values for piece in pieces])
    assert apart.tolist() == model.predict(table).values.tolist()
