"""A log holds only a model's inputs and outcomes, which is not always enough to learn from."""

import pytest

from tests.support.servers import fresh_name, ok, refused

ROWS = "x,other,y\n" + "".join(f"{n * 7 % 13},{1 + n // 4},{n * 5 % 11 / 2}\n" for n in range(60))


def logged_version(server, **request):
    dataset = server.upload(ROWS, name=fresh_name())
    version = server.train(dataset, "linear_regression", "y", **request)
    path = f"/models/{version['name']}"
    ok(server.api.put(f"{path}/log", json={"enabled": True}))
    server.predict(version, [{each["name"]: 99 for each in version["features"]}], ids=["a"])
    ok(server.api.post(f"{path}/outcomes", json={"outcomes": [{"id": "a", "actual": 1.5}]}))
    return dataset, f"{server.url}/ui{path}/update", path


@pytest.mark.parametrize(
    "use",
    [
        {"weight": "other"},
        {"evaluate": {"group": "other"}},
        {"evaluate": {"order_by": "other"}},
    ],
    ids=["weight", "group", "order"],
)
@pytest.mark.slow
def test_a_version_that_needs_an_unlogged_column_is_refused_and_nothing_changes(server, use):
    dataset, page, path = logged_version(server, features=["x"], **use)
    refused(server.api.post(f"{page}/log", json={}), 422, "absent_column", '"other"')
    body = {"log": path.rpartition("/")[2], "append_to": dataset["id"]}
    refused(server.api.post("/datasets", json=body), 422, "absent_column", '"other"')
    assert ok(server.api.get(f"/datasets/{dataset['name']}"))["id"] == dataset["id"]
    assert server.api.get(f"{path}/aliases/production").status_code == 404
    text, may_be_sent = server.api.get(page).text, "weight" in use
    assert ("Update with the logged rows" in text) == may_be_sent != ("The log lacks" in text)
    allowed = ok(server.api.post("/datasets", json=body | {"absent": "missing"}), 201)
    assert server.rows(allowed)[-1]["other"] == (1 if may_be_sent else None)


@pytest.mark.slow
def test_the_weights_that_outcomes_came_with_are_appended(server):
    dataset, _, path = logged_version(server, features=["x"], weight="other")
    ok(server.api.post(f"{path}/outcomes", content="id;actual;Other\na;1,5;2,5\n"))
    body = {"log": path.rpartition("/")[2], "append_to": dataset["id"]}
    appended = ok(server.api.post("/datasets", json=body), 201)
    assert server.rows(appended)[-1] == {"x": 99, "other": 2.5, "y": 1.5}


@pytest.mark.slow
def test_an_order_that_is_a_feature_is_in_the_log(server):
    _, page, _ = logged_version(server, features=["x", "other"], evaluate={"order_by": "other"})
    assert "Update with the logged rows" in server.api.get(page).text
    assert server.api.post(f"{page}/log", json={}).is_success
