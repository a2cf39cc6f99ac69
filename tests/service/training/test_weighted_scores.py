"""In every score, a weight of two counts as the row twice."""

import numpy as np
import pandas as pd
import pytest

from tests.support.servers import refused
from tests.support.shapes import measurements, yes_or_no

COSTS = {"false_positive": 1, "false_negative": 4}


def rows(seed, count=200):
    rng = np.random.default_rng(seed)
    frame = measurements(rng, count, 2)
    y = yes_or_no(rng, 2 * frame.x0)
    return frame.assign(y=y, w=rng.integers(3, size=count) + 2 * (y == "no"))


def upload(server, frame):
    return server.upload(frame.to_csv(index=False))


def test_a_weighted_test_set_is_scored_as_its_repeated_rows_are(server):
    training, test = upload(server, rows(0)), rows(1)
    version = server.train(training, "naive_bayes", "y", weight="w", costs=COSTS)
    assert [each["name"] for each in version["features"]] == ["x0", "x1"]
    repeated = test.loc[test.index.repeat(test.w)].drop(columns="w")
    model = f"{version['name']}@1"
    weighted, plain = (
        server.result(server.api.post("/evaluations", json={"model": model, "dataset": each["id"]}))
        for each in (upload(server, test), upload(server, repeated))
    )
    for key in ("metrics", "baseline", "cost"):
        assert weighted[key] == pytest.approx(plain[key])
    called = np.array(server.predict(version, test.to_dict("records"))["predictions"]) == "yes"
    assert weighted["metrics"]["selection_rate"] == pytest.approx(
        np.average(called, weights=test.w)
    )


def test_the_baseline_of_a_count_is_proportional_to_its_exposure(server):
    rng = np.random.default_rng(0)
    years = rng.uniform(0.1, 3, 300).round(2)
    frame = measurements(rng, 300, 1).assign(years=years, claims=rng.poisson(2 * years))
    version = server.train(upload(server, frame), "generalized_linear", "claims", exposure="years")
    errors = frame.claims - years * frame.claims.sum() / years.sum()
    assert version["evaluation"]["baseline"]["mae"] == pytest.approx(errors.abs().mean())
    assert version["request"]["features"] == ["x0"]

    rows = [{"x0": 0, "years": years} for years in (1, None, -1, 2)]
    refused(server.ask(version, rows), 422, "invalid_exposure", "row 1")
    one, *skipped, two = server.predict(version, rows, {"invalid": "skip"})["predictions"]
    assert skipped == [None, None] and two == pytest.approx(2 * one)


@pytest.mark.parametrize("bad", [-1, None, "heavy"])
def test_a_weight_must_be_a_number_of_0_or_more(server, bad):
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.5, 4.5], "y": [1.1, 2, 3, 5], "w": [1, 2, bad, bad]})
    job = server.submit(upload(server, frame), "linear_regression", "y", 60, weight="w")
    refused(job, 422, "invalid_weight", '"w"')
