"""A `predict` key reads nothing that only a training row or two hold."""

import re

import numpy as np
import pytest

from tests.support.servers import Server, fresh_name, ok

COUNT = 25
RNG = np.random.default_rng(0)
SALARIES = (RNG.choice(9000, COUNT, replace=False) * 20 + 30_007).tolist()
NAMES = [f"Secret{index:02}x" for index in range(COUNT)]
STAFF = "name,team,salary,bonus,left\n" + "".join(
    f"{name},{'ab'[index % 2]},{salary},{salary // 3},{'yes' if salary > 120_000 else 'no'}\n"
    for index, (name, salary) in enumerate(zip(NAMES, SALARIES, strict=True))
)
ROWS = [{"name": "Guest", "team": "a", "salary": salary} for salary in (0, 90_000, 9_000_000)]
MODELS = [
    ("knn", "left"),
    ("knn", "bonus"),
    ("case_based", "left"),
    ("locally_weighted_regression", "bonus"),
    ("c45", "left"),
    ("adaboost", "left"),
    ("regression_tree", "bonus"),
    ("naive_bayes", "left"),
    ("kmeans", None),
    ("hierarchical", None),
    ("outliers", None),
]


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("locked"), admin_key="admin", predict_key="app") as server:
        server.staff, server.app = server.upload(STAFF), server.client("app")
        yield server


def trained(server, algorithm, target):
    request = {"features": ["name", "team", "salary"], "types": {"name": "categorical"}}
    return server.train(server.staff, algorithm, target, evaluate={"method": "none"}, **request)


def all_that_is_read(server, client, name):
    path, page = f"/models/{name}", f"{server.url}/ui/models/{name}"
    asking = {"rows": ROWS, "explain": True, "reasons": 3}
    replies = [
        client.post(f"{path}/predict", json=asking),
        client.post(f"{page}/answer", data={f"value.{k}": v for k, v in ROWS[2].items()}),
        *map(client.get, (path, f"{path}/openapi.json", page, f"{page}/call")),
        *map(client.get, (f"{server.url}/v2/models/{name}", f"{server.url}/metrics")),
    ]
    assert [reply.status_code for reply in replies] == [200] * len(replies)
    return "\n".join(reply.text for reply in replies)


def secrets_in(text):
    return set(re.findall(r"(?<![\w.])\w+", text)) & {*NAMES, *map(str, SALARIES)}


@pytest.mark.parametrize(("algorithm", "target"), MODELS)
def test_no_name_salary_or_distance_is_shown(locked, algorithm, target):
    name = trained(locked, algorithm, target)["name"]
    text = all_that_is_read(locked, locked.app, name)
    assert not secrets_in(text) and '"distance"' not in text and "out_of_range" in text
    assert secrets_in(all_that_is_read(locked, locked.api, name))


def test_neighbours_become_their_vote_and_common_levels_are_listed(locked):
    path = locked.path(trained(locked, "knn", "left"))
    reply = ok(locked.app.post(f"{path}/predict", json={"rows": ROWS, "explain": True}))
    assert [each["totals"] for each in reply["explanations"]] == reply["probabilities"]
    cells = ok(locked.app.get(f"{path}/openapi.json"))["components"]["schemas"]["Row"]["properties"]
    assert cells["team"]["anyOf"][0] == {"type": "string", "enum": ["a", "b"]}
    assert cells["name"]["anyOf"][0] == {"type": "string"}
    inputs = {"name", "version", "task", "target", "classes", "features"}
    assert set(ok(locked.app.get(path))) == inputs


def test_the_point_at_which_a_warning_starts_gives_away_no_extreme(locked):
    version, exact = trained(locked, "naive_bayes", "left"), 2 * max(SALARIES) - min(SALARIES)

    def is_warned(salary):
        warnings = locked.predict(version, [ROWS[0] | {"salary": salary}])["warnings"]
        return "out_of_range" in {each["code"] for each in warnings}

    assert is_warned(exact - 1) == is_warned(exact + 1) != is_warned(10 * exact)


def test_an_imported_model_lists_no_more_than_its_original(locked):
    exported = locked.api.get(f"{locked.path(trained(locked, 'naive_bayes', 'left'))}/export")
    name = fresh_name()
    ok(locked.api.post("/imports", params={"name": name}, content=exported.content), 201)
    assert not secrets_in(all_that_is_read(locked, locked.app, name))
