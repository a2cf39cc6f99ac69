"""Moving an alias with care: a dry run, and a canary."""

from collections import Counter

import pytest

from tests.support.servers import fresh_name, ok, refused

ROWS = "a,b,c,y,kind\n" + "".join(
    f"{i},{i * i % 7},{i % 3},{2 * i + 1},{'pq'[i % 2]}\n" for i in range(30)
)


@pytest.fixture(scope="module")
def name(server):
    """y is 2a + 1. Version 1 takes b and a, 2 takes a, 3 takes a and c; 4 and 5 are not of y."""
    dataset, name = server.upload(ROWS), fresh_name()
    quick = {"name": name, "evaluate": {"method": "none"}}
    for features in (["b", "a"], ["a"], ["a", "c"]):
        server.train(dataset, "linear_regression", "y", features=features, **quick)
    server.train(dataset, "naive_bayes", "kind", features=["a"], **quick)
    server.train(dataset, "linear_regression", "b", task="regression", features=["a"], **quick)
    return name


def point(server, name, alias, version, canary=None, share=0.5, **query):
    trial = {"canary": {"version": canary, "share": share}} if canary else {}
    path = f"/models/{name}/aliases/{alias}"
    return server.api.put(path, json={"version": version, **trial}, params=query)


def test_a_dry_run_warns_and_moves_nothing(server, name):
    before = ok(point(server, name, "dry", 1))
    preview = ok(point(server, name, "dry", 3, dry_run=True))
    assert [(w["code"], w["column"]) for w in preview["warnings"]] == [("inputs_changed", "c")]
    assert ok(server.api.get(f"/models/{name}/aliases/dry")) | {"warnings": []} == before
    assert ok(point(server, name, "dry", 3))["warnings"] == preview["warnings"]
    ok(point(server, name, "never", 1, dry_run=True))
    refused(server.api.get(f"/models/{name}/aliases/never"), 404, "not_found")


def test_a_canary_takes_its_share_until_the_trial_ends(server, name):
    def versions(reference, count):
        path, body = f"/models/{reference}/predict", {"rows": [{"a": 3, "b": 0}]}
        return Counter(ok(server.api.post(path, json=body))["version"] for _ in range(count))

    trial = {"version": 2, "share": 0.25}
    assert ok(point(server, name, "production", 1, 2, 0.25))["canary"] == trial
    # Of 200 requests, 50 are expected, with a standard deviation of 6.1.
    assert 19 <= versions(name, 200)[2] <= 81
    assert versions(f"{name}@1", 20) == {1: 20}
    refused(server.api.delete(f"/models/{name}@2"), 409, "in_use", "canary")
    ended = ok(point(server, name, "production", 1))
    assert [move["canary"] for move in ended["history"]] == [None, trial]
    assert versions(name, 30) == {1: 30}


def test_every_protocol_reaches_the_canary_and_says_so(server, name):
    """Unnamed columns keep the order of the alias's version, which the canary does not share."""
    ok(point(server, name, "most", 1, 2, 1 - 1e-9))
    model = f"{name}@most"
    order = [each["name"] for each in ok(server.api.get(f"/models/{model}"))["features"]]
    row = [{"a": 3, "b": 0}[column] for column in order]
    mlflow = server.api.post(f"{server.url}/mlflow/{model}/invocations", json={"inputs": [row]})
    assert mlflow.headers["X-Model"] == f"{name}@2"
    assert ok(mlflow)["predictions"] == pytest.approx([7], abs=0.01)
    tensor = {"name": "x", "shape": [1, 2], "datatype": "FP64", "data": row}
    path = f"{server.url}/v2/models/{name}/versions/most/infer"
    inferred = ok(server.api.post(path, json={"inputs": [tensor]}))
    assert inferred["model_version"] == "2"
    assert inferred["outputs"][0]["data"] == pytest.approx([7], abs=0.01)
    as_csv = {"Content-Type": "text/csv", "Accept": "text/csv"}
    filed = server.api.post(f"/models/{model}/predict", content="a,b\n3,0\n", headers=as_csv)
    assert filed.headers["X-Model"] == f"{name}@2"


@pytest.mark.parametrize(
    ("canary", "share", "code", "word"),
    [
        (3, 0.1, "unsuitable_canary", '"c"'),
        (4, 0.1, "unsuitable_canary", "classification"),
        (5, 0.1, "unsuitable_canary", "predicts b"),
        (1, 0.1, "unsuitable_canary", "another version"),
        (9, 0.1, "unknown_model", "@9"),
        (2, 10, "invalid_request", "share"),
    ],
)
def test_a_canary_that_callers_are_not_ready_for_is_refused(
    server, name, canary, share, code, word
):
    for dry_run in (True, False):
        refused(point(server, name, "no", 1, canary, share, dry_run=dry_run), 422, code, word)
    refused(server.api.get(f"/models/{name}/aliases/no"), 404, "not_found")
