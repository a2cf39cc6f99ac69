"""A decision tree's reasons lead to its answer, and AdaBoost's trace shows its trees."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from plainfit_models import catalog
from plainfit_models.core.run import Run
from tests.support.tables import fit, table_of, table_of_matrix


@pytest.mark.parametrize("algorithm", ["c45", "id3"])
def test_the_counts_of_a_path_give_the_probabilities(algorithm):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 3))
    model = fit(algorithm, table_of_matrix(x, (x[:, 0] + x[:, 1] > 0.5) * 1))
    asked = table_of_matrix(np.where(rng.random(x.shape) < 0.3, np.nan, x))
    paths, probabilities = model.explain(asked), model.predict(asked).probabilities
    counts = np.array([list(path["counts"].values()) for path in paths])
    assert_allclose(counts / counts.sum(axis=1, keepdims=True), probabilities, atol=1e-12)
    divided = [
        (p["leaves"], c[1]) for p, c in zip(paths, probabilities, strict=True) if "leaves" in p
    ]
    assert bool(divided) == (algorithm == "c45")
    for leaves, chance in divided:
        parts = (e["share"] * e["counts"]["1"] / sum(e["counts"].values()) for e in leaves)
        assert sum(parts) == pytest.approx(chance)
        assert len({tuple(leaf["branches"]) for leaf in leaves}) == len(leaves)


def test_every_round_of_adaboost_shows_its_tree():
    """Example 8.1 of Li Hang's Statistical Learning Methods."""
    table = table_of({"x": list(range(10)), "y": [1, 1, 1, -1, -1, -1, 1, 1, 1, -1]}, "y")
    learner = catalog.parse({"algorithm": "adaboost", "params": {"rounds": 3}})
    learner.fit(table, run := Run())
    assert [step["tree"] for step in run.traced] == [
        "x <= 2.5: 1; x > 2.5: -1",
        "x <= 8.5: 1; x > 8.5: -1",
        "x <= 5.5: -1; x > 5.5: 1",
    ]
