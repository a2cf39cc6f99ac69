"""Where numbers are cut and trees are pruned, against the published rules written out plainly."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from plainfit_models.algorithms.c45 import upper_errors
from plainfit_models.algorithms.id3 import information_gain
from plainfit_models.core.run import Run
from plainfit_models.probability.discretization import mdl_cuts
from plainfit_models.probability.factors import Memberships
from plainfit_models.trees.decision import induction
from tests.support.tables import fit, table_of


def entropy(y):
    return stats.entropy(np.bincount(y), base=2)


def fayyad_and_irani(x, y):
    """`x` is sorted, and has no repeats."""
    if (n := len(x)) < 2:
        return []
    gains = [entropy(y) - (i * entropy(y[:i]) + (n - i) * entropy(y[i:])) / n for i in range(1, n)]
    i = 1 + np.argmax(np.round(gains, 10))
    whole, left, right = (len(set(part)) * entropy(part) for part in (y, y[:i], y[i:]))
    delta = np.log2(3 ** len(set(y)) - 2) - (whole - left - right)
    if gains[i - 1] <= (np.log2(n - 1) + delta) / n:
        return []
    middle = (x[i - 1] + x[i]) / 2
    return [*fayyad_and_irani(x[:i], y[:i]), middle, *fayyad_and_irani(x[i:], y[i:])]


def test_the_compiled_search_finds_the_gain_that_id3_defines():
    rng = np.random.default_rng(0)
    y, level, number = rng.integers(3, size=80), rng.integers(4, size=80), rng.integers(9, size=80)
    values = {"level": level.astype(str).tolist(), "number": number.tolist(), "y": y.tolist()}
    fit("id3", table_of(values, "y"), run := Run(full_trace=True), max_depth=1)

    def gain(branch):
        return information_gain([np.bincount(y[branch == b], minlength=3) for b in set(branch)])

    found = run.traced[0]["candidates"]
    assert run.traced[0]["entropy"] == approx(entropy(y))
    assert found["level"]["gain"] == approx(gain(level))
    assert found["number"]["gain"] == approx(max(gain(number > cut) for cut in range(8)))


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [("id3", {}), ("c45", {"confidence": None}), ("adaboost", {"rounds": 3, "max_depth": 4})],
)
def test_a_tree_is_the_same_whether_its_nodes_are_split_together_or_one_by_one(
    algorithm, params, monkeypatch
):
    cells = np.random.default_rng(0).integers(5, size=(4, 300))
    a, b, c, noise = ([cell or None for cell in column] for column in cells.tolist())
    y = (cells[:3].sum(axis=0) + (cells[3] == 0)) // 4
    values = {"a": a, "b": b, "c": [cell and str(cell) for cell in c], "d": noise, "y": y.tolist()}

    def grown():
        model = fit(algorithm, table_of(values, "y"), run := Run(full_trace=True), **params)
        assert len(model.forest.counts) > 30
        return model.describe(), run.traced

    together = grown()
    monkeypatch.setattr(induction, "_LARGEST_BATCH", 0)
    assert grown() == together


def test_the_mdl_rule():
    rng, counts = np.random.default_rng(0), set()
    for _ in range(25):
        x = np.sort(rng.uniform(0, 3, 30))
        y = np.clip(x + rng.normal(0, 0.5, 30), 0, 2).astype(int)
        cuts = mdl_cuts(x, Memberships(3, np.ones(30), y))
        assert cuts.tolist() == approx(fayyad_and_irani(x, y))
        counts.add(len(cuts))
    assert len(counts) > 1


@pytest.mark.parametrize(("rows", "errors"), [(6, 2), (16, 1), (500, 40)])
@pytest.mark.parametrize("confidence", [0.05, 0.25])
def test_a_leaf_s_feared_errors_are_wilson_s_corrected_limit(rows, errors, confidence):
    limit = stats.binomtest(errors, rows).proportion_ci(1 - 2 * confidence, "wilsoncc").high
    z = stats.norm.ppf(1 - confidence)
    assert upper_errors(rows, errors, confidence, z) == approx(rows * limit)
