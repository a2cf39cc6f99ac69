"""Backpropagation exercises, against the same sums done one weight at a time."""

import json
import math

import numpy as np
import pytest
from pytest import approx

from plainfit_models.algorithms.neural_network import NeuralNetwork
from plainfit_models.core.errors import Refusal
from plainfit_models.core.run import Run
from tests.support.tables import fit, table_of, table_of_matrix

BY_HAND = {"activation": "sigmoid", "optimizer": "sgd", "batch_size": 1, "l2": 0}


def exercise(table, **params):
    """The model, and every unit's entry in its trace."""
    run = Run(full_trace=True)
    model = fit("neural_network", table, run, **BY_HAND | params)
    return model, [entry for epoch in run.traced for entry in epoch["updates"]]


def unit_output(weights, inputs):
    """The first weight is the bias."""
    return 1 / (1 + math.exp(-sum(w * x for w, x in zip(weights, [1, *inputs], strict=True))))


def mitchell(hidden, last, examples, rate, momentum=0, squared=True):
    """Table 4.2 and equation 4.18, giving each unit's output, δ, changes and new weights."""
    changes = [[0] * len(unit) for unit in hidden + last]
    for x, targets in examples:
        h = [unit_output(unit, x) for unit in hidden]
        o = [unit_output(unit, h) for unit in last]
        errors = [
            (t - y) * (y * (1 - y) if squared else 1) for y, t in zip(o, targets, strict=True)
        ]
        blames = [
            y * (1 - y) * sum(unit[j + 1] * delta for unit, delta in zip(last, errors, strict=True))
            for j, y in enumerate(h)
        ]
        inputs = [x] * len(hidden) + [h] * len(last)
        for unit, change, output, delta, values in zip(
            hidden + last, changes, h + o, blames + errors, inputs, strict=True
        ):
            for i, value in enumerate([1, *values]):
                change[i] = rate * delta * value + momentum * change[i]
                unit[i] += change[i]
            yield [output, delta, *change, *unit]


def assert_worked_alike(entries, expected):
    for entry, figures in zip(entries, expected, strict=True):
        changes = [entry["bias_change"], *entry["weight_changes"].values()]
        weights = [entry["bias"], *entry["weights"].values()]
        assert [*entry["output"], *entry["delta"], *changes, *weights] == approx(figures, abs=1e-12)


def as_init(*layers):
    return [
        {"biases": [unit[0] for unit in units], "weights": np.array(units).T[1:].tolist()}
        for units in layers
    ]


def test_two_epochs_with_momentum_from_equal_weights():
    table = table_of({"a": [1, 0], "b": [0, 1], "d": [1, 0]}, "d")
    settings = {"hidden": [1], "epochs": 2, "learning_rate": 0.3, "momentum": 0.9}
    model, entries = exercise(table, init=0.1, output="sigmoid", **settings)
    hidden, last = [[0.1] * 3], [[0.1] * 2]
    examples = [([1, 0], [1]), ([0, 1], [0])] * 2
    assert_worked_alike(entries, mitchell(hidden, last, examples, 0.3, 0.9))
    assert [(entry["update"], entry["rows"]) for entry in entries[::2]] == [
        (1, [0]),
        (2, [1]),
        (3, [0]),
        (4, [1]),
    ]
    answer = unit_output(last[0], [unit_output(hidden[0], [1, 0])])
    assert model.predict(table).probabilities[0, 1] == approx(answer)


@pytest.mark.parametrize(
    ("y", "task", "targets", "output"),
    [
        (["b", "a", "b"], None, [[1], [0], [1]], "usual"),
        (["b", "c", "a"], None, [[0, 1, 0], [0, 0, 1], [1, 0, 0]], "sigmoid"),
        ([0.5, 0.9, 0.1], "regression", [[0.5], [0.9], [0.1]], "sigmoid"),
    ],
)
def test_given_weights_meet_unscaled_rows_in_their_order(y, task, targets, output):
    rng, x = np.random.default_rng(0), [[3, -1, 0.5], [7, 2, 0], [-2, 0, 1]]
    hidden, last = rng.normal(size=(2, 4)).tolist(), rng.normal(size=(len(targets[0]), 3)).tolist()
    table, init = table_of_matrix(x, y, task), as_init(hidden, last)
    model, entries = exercise(
        table, init=init, output=output, hidden=[2], epochs=3, learning_rate=0.5
    )
    examples = list(zip(x, targets, strict=True)) * 3
    assert_worked_alike(entries, mitchell(hidden, last, examples, 0.5, 0, output == "sigmoid"))
    assert model.describe()["shape"]["facts"]["units"] == f"3 → 2 → {len(last)}"
    if task:
        answers = [unit_output(last[0], [unit_output(unit, row) for unit in hidden]) for row in x]
        assert model.predict(table).values == approx(answers)


def test_the_delta_rule_on_a_batch_with_no_bias():
    """w = 1 answers 1 and 2 for targets 3 and 6. So δ is 2 and 4, and Δw = 0.1·(2·1 + 4·2)/2."""
    table = table_of({"x": [1, 2], "y": [3, 6]}, "y", "regression")
    model, (unit,) = exercise(table, init=[{"weights": [[1]]}], hidden=[], epochs=1, batch_size=2)
    assert (unit["output"], unit["delta"], unit["bias"]) == ([1, 2], [2, 4], 0)
    assert unit["weight_changes"] == approx({"x": 0.5})
    assert model.predict(table).values == approx([1.5, 3])


def test_a_long_trace_says_how_many_updates_it_left_out():
    table, run = table_of_matrix(np.eye(20), [0, 1] * 10), Run(full_trace=True)
    fit("neural_network", table, run, batch_size=2, epochs=30)
    shown = {entry["update"] for epoch in run.traced for entry in epoch.get("updates", ())}
    left_out = sum(epoch.get("updates_left_out", 0) for epoch in run.traced)
    assert shown and left_out
    assert shown == set(range(1, 301 - left_out))
    assert len(json.dumps(run.traced)) < 2_000_000


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"init": [{"weights": [1, 2]}]}, "2 in all, not 1"),
        ({"init": [{"weights": [1, 2, 3]}, {"weights": [1]}]}, "a row for a, b; .* 2 × 1 numbers"),
        ({"init": [{"weights": [1, 2]}, {}]}, '"weights" of layer 2'),
        ({"init": [{"weights": [1, 2], "biases": "x"}, {"weights": [1]}]}, '"biases" of layer 1'),
        ({"init": [{"weights": [1, 2], "bias": 1}, {"weights": [1]}]}, 'no part "bias"'),
        ({"momentum": 0.5}, 'needs the optimizer "sgd"'),
        ({"output": "sigmoid"}, 'needs the activation "sigmoid"'),
        ({"output": "sigmoid", "activation": "sigmoid"}, "between 0 and 1"),
    ],
)
def test_an_exercise_that_cannot_be_worked_is_refused(params, message):
    table = table_of({"a": [1, 0], "b": [0, 1], "y": [2, 0]}, "y", "regression")
    with pytest.raises(Refusal, match=message):
        fit("neural_network", table, hidden=[1], **params)


@pytest.mark.parametrize(("rows", "stopping"), [(100, None), (100, False), (5000, False)])
def test_without_early_stopping_every_epoch_counts_in_the_expected_time(rows, stopping):
    schema = table_of({"a": [1, 0], "y": [2, 0]}, "y", "regression").schema
    short, long = (NeuralNetwork(epochs=each, early_stopping=stopping) for each in (500, 5000))
    assert long.seconds(schema, rows) == approx(10 * short.seconds(schema, rows))
