"""The fast path, with nothing behind it that could answer in its place."""

import asyncio
import json
import threading

import httpx
import pytest

from plainfit.settings import Settings
from plainfit.web.context import Service
from plainfit.web_worker.asgi import RequestBody
from plainfit.web_worker.fast_path import FastPath
from tests.support.servers import SUNNY


async def passed_on(scope, receive, send):
    """Stands where Flask would, and returns the body that reached it."""
    await send({"type": "http.response.start", "status": 418})
    await send({"type": "http.response.body", "body": await RequestBody(receive).read()})


def post_to(fast_path, path, body, headers=None):
    async def send():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(fast_path)) as client:
            return await client.post(
                f"http://localhost{path}",
                content=body if isinstance(body, str) else json.dumps(body),
                headers={"Content-Type": "application/json"} | (headers or {}),
            )

    return asyncio.run(send())


@pytest.fixture
def post(server, tennis_model):
    """Posts to a fast path of its own over the shared server's stores."""

    def send(body, headers=None, query="", observers=(), model=tennis_model, **settings):
        service = Service(Settings(data_dir=server.data, **settings), observers)
        path = f"/api/v1{server.path(model)}/predict{query}"
        return post_to(FastPath(passed_on, service), path, body, headers)

    return send


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"rows": [SUNNY] * 2}, 200),
        ({"rows": [SUNNY | {"wind": "gale"}]}, 200),
        ({"rows": [SUNNY], "explain": True, "threshold": 0.1}, 200),
        ({"rows": []}, 200),
        ({"rows": [SUNNY, {}]}, 422),
        ({"rows": [SUNNY, 1]}, 422),
        ({"rows": [SUNNY], "explian": True}, 422),
        ({"rows": {"a": 1}}, 422),
        ({"rows": None}, 422),
        ([SUNNY], 422),
        ('{"rows": [', 400),
    ],
)
def test_it_answers_as_the_flask_view_does(server, tennis_model, post, body, status):
    fast = post(body)
    usual = server.api.post(
        f"{server.path(tennis_model)}/predict?absent=error",
        content=body if isinstance(body, str) else json.dumps(body),
        headers={"Content-Type": "application/json"},
    )
    assert (fast.status_code, usual.status_code) == (status, status)
    assert fast.json() == usual.json()
    assert fast.headers["Content-Type"] == usual.headers["Content-Type"]
    assert fast.headers.keys() == usual.headers.keys() - {"date"}


def test_keys_limits_and_unknown_models_are_refused_here(post):
    body = {"rows": [SUNNY] * 3}
    keyless = post(body, predict_key="secret")
    assert (keyless.status_code, keyless.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert post(body, {"Authorization": "Bearer other"}, predict_key="secret").status_code == 401
    assert post(body, {"Authorization": "Bearer secret"}, predict_key="secret").status_code == 200
    assert post(body, {"X-Forwarded-For": "127.0.0.2"}).status_code == 403
    assert post(body, max_prediction_rows=2).status_code == 413
    assert post(body, model={"name": "nothing", "version": 1}).status_code == 404


def test_a_prediction_is_observed_once(post, tennis_model):
    seen = []

    def observe(loaded, batch, answers, options, caller):
        seen.append((loaded.name, batch.unseen, answers.predictions))

    post(
        {"rows": [SUNNY, SUNNY | {"humidity": "damp", "outlook": "overcast"}]}, observers=[observe]
    )
    assert seen == [(tennis_model["name"], {"humidity": {1: "damp"}}, ["no", "yes"])]


def test_a_bug_is_logged_and_answered_as_one(post, capsys):
    response = post({"rows": [SUNNY]}, observers=[lambda *_: 1 / 0])
    assert (response.status_code, response.json()["code"]) == (500, "internal_error")
    [bug] = [line for line in capsys.readouterr().err.splitlines() if "ZeroDivisionError" in line]
    assert response.headers["X-Request-Id"] in bug


@pytest.mark.parametrize(
    "unusual",
    [
        {"query": "?invalid=skip"},
        {"headers": {"Origin": "http://localhost"}},
        {"headers": {"Accept": "text/csv"}},
        {"headers": {"Content-Type": "text/csv"}},
        {"max_prediction_bytes": 10},
    ],
)
def test_any_other_request_is_passed_on_with_its_body_unread(post, unusual):
    response = post({"rows": [SUNNY]}, **unusual)
    assert (response.status_code, response.json()) == (418, {"rows": [SUNNY]})


TENSOR = {"name": "x", "shape": [1, 4], "datatype": "BYTES", "data": list(SUNNY.values())}


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/mlflow/{name}/invocations", {"instances": [SUNNY]}),
        ("/mlflow/{name}/invocations", {"rows": [SUNNY]}),
        ("/v2/models/{name}/infer", {"inputs": [TENSOR]}),
        ("/v2/models/{name}/versions/1/infer", {"inputs": [TENSOR]}),
        ("/v2/models/{name}/versions/2/infer", {"inputs": [TENSOR]}),
    ],
)
def test_other_protocols_are_answered_as_their_views_do(server, tennis_model, path, body):
    path, service = path.format(**tennis_model), Service(Settings(data_dir=server.data))
    fast = post_to(FastPath(passed_on, service), path, body)
    usual = server.api.post(f"{server.url}{path}?by=flask", json=body)
    assert (fast.status_code, fast.json()) == (usual.status_code, usual.json())


def test_only_what_is_known_to_be_quick_is_done_on_the_loop(server, tennis_model, monkeypatch):
    on_loop = []

    def observe(*_):
        on_loop.append(threading.current_thread() is threading.main_thread())

    fast_path = FastPath(passed_on, Service(Settings(data_dir=server.data), [observe]))
    for rows, quick_seconds in ((1, 60), (1, 60), (2, 60), (2, 0), (2, 0)):
        monkeypatch.setattr("plainfit.prediction.cost._QUICK_SECONDS", quick_seconds)
        post_to(fast_path, f"/api/v1{server.path(tennis_model)}/predict", {"rows": [SUNNY] * rows})
    assert on_loop == [False, True, False, True, False]


def post_at_once(fast_path, requests):
    """Each request is a path, a body and a key."""

    async def send():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(fast_path)) as client:
            posts = (
                client.post(
                    f"http://localhost{path}", json=body, headers={"Authorization": f"Bearer {key}"}
                )
                for path, body, key in requests
            )
            return await asyncio.gather(*posts)

    return [(reply.status_code, reply.json()) for reply in asyncio.run(send())]


@pytest.fixture
def batching(server, tennis_model, monkeypatch):
    """A fast path whose model has proved quick, and the role and row count of each prediction."""
    monkeypatch.setattr("plainfit.prediction.cost._QUICK_SECONDS", 60)
    seen = []

    def observe(loaded, batch, answers, options, caller):
        seen.append((caller.role, batch.count))

    settings = Settings(data_dir=server.data, predict_key="p", admin_key="a", max_prediction_rows=9)
    fast_path = FastPath(passed_on, Service(settings, [observe]))
    path = f"/api/v1{server.path(tennis_model)}/predict"
    post_at_once(fast_path, [(path, {"rows": [SUNNY] * 9}, "p")])
    seen.clear()
    return fast_path, path, seen


OVERCAST = SUNNY | {"outlook": "overcast"}


def test_requests_of_every_protocol_share_one_call_of_the_model(batching, tennis_model):
    fast_path, path, seen = batching
    requests = [
        (path, {"rows": [SUNNY]}, "p"),
        (path, {"rows": [OVERCAST, SUNNY, OVERCAST]}, "p"),
        (f"/mlflow/{tennis_model['name']}/invocations", {"instances": [OVERCAST]}, "p"),
        (f"/v2/models/{tennis_model['name']}/infer", {"inputs": [TENSOR]}, "p"),
        (path, {"rows": [OVERCAST]}, "a"),
    ]
    alone = [post_at_once(fast_path, [each])[0] for each in requests]
    seen.clear()
    assert post_at_once(fast_path, requests) == alone
    assert sorted(seen) == [("admin", 1), ("predict", 6)]
    assert alone[1][1]["predictions"] == ["yes", "no", "yes"]


@pytest.mark.parametrize(
    ("odd", "counted"),
    [
        ({"rows": [SUNNY | {"wind": "gale"}]}, 3),
        ({"rows": [{name.upper(): value for name, value in OVERCAST.items()}]}, 3),
        ({"rows": [OVERCAST], "explain": True}, 3),
        ({"rows": [OVERCAST] * 8}, 10),
        ({"rows": [SUNNY | {"wind": ["weak"]}]}, 2),
        ({"rows": [{}]}, 2),
        ({"rows": []}, 2),
    ],
)
def test_no_request_is_changed_by_those_that_came_with_it(batching, odd, counted):
    fast_path, path, seen = batching
    requests = [(path, body, "p") for body in ({"rows": [SUNNY]}, odd, {"rows": [OVERCAST]})]
    together = post_at_once(fast_path, requests)
    assert sum(count for _, count in seen) == counted
    assert together == [post_at_once(fast_path, [each])[0] for each in requests]


def test_a_burst_is_cut_into_batches_that_take_no_turn_at_costly_work(batching, monkeypatch):
    """Each request has proved quick, and so must not queue behind a large one."""
    fast_path, path, seen = batching
    monkeypatch.setattr("plainfit.web_worker.batching._MOST_REQUESTS", 4)
    monkeypatch.setattr("plainfit.prediction.cost.CostEstimator.is_quick", lambda _, n, __: n == 1)
    monkeypatch.setattr("plainfit.prediction.predictor.COSTLY_SECONDS", 0)
    turns = []
    monkeypatch.setattr("plainfit.prediction.quotas.CostlyQuota.turn", turns.append)
    replies = post_at_once(fast_path, [(path, {"rows": [SUNNY]}, "p")] * 9)
    assert [body["predictions"] for _, body in replies] == [["no"]] * 9
    assert (sorted(count for _, count in seen), turns) == ([1, 4, 4], [])


def test_other_requests_do_not_thin_out_the_gaps_that_one_is_warned_of(server, monkeypatch):
    monkeypatch.setattr("plainfit.prediction.cost._QUICK_SECONDS", 60)
    table = "x,y\n" + "".join(f"{x},{2 * x + x % 3}\n" for x in range(40))
    model = server.train(server.upload(table), target="y", algorithm="linear_regression")
    path = f"/api/v1{server.path(model)}/predict"
    fast_path = FastPath(passed_on, Service(Settings(data_dir=server.data)))
    full, half_empty = [{"x": 5}] * 19, [{"x": 5}, {"x": None}] * 10
    post_at_once(fast_path, [(path, {"rows": half_empty}, "")])
    replies = post_at_once(fast_path, [(path, {"rows": rows}, "") for rows in (half_empty, full)])
    codes = [[warning["code"] for warning in body["warnings"]] for _, body in replies]
    assert codes == [["unusually_missing"], []]
