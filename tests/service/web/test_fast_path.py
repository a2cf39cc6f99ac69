"""The fast path, with nothing behind it that could answer in its place."""

import json

import pytest
from werkzeug.test import Client

from plainfit.settings import Settings
from plainfit.web.api.fast_path import FastPath
from plainfit.web.context import Service
from tests.support.servers import SUNNY


def passed_on(environ, start_response):
    """Stands where Flask would, and returns the body that reached it."""
    start_response("418 Passed on", [])
    return [environ["wsgi.input"].read()]


@pytest.fixture
def post(server, tennis_model):
    """Posts to a fast path of its own over the shared server's stores."""

    def send(body, headers=None, query="", observers=(), model=tennis_model, **settings):
        service = Service(Settings(data_dir=server.data, **settings), observers)
        path = f"/api/v1{server.path(model)}/predict{query}"
        content = body if isinstance(body, str) else json.dumps(body)
        headers = {"Content-Type": "application/json"} | (headers or {})
        return Client(FastPath(passed_on, service)).post(path, data=content, headers=headers)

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
    assert (fast.json, fast.content_type) == (usual.json(), usual.headers["Content-Type"])
    assert {name.lower() for name, _ in fast.headers} == usual.headers.keys() - {
        "server",
        "date",
        "connection",
    }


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
    assert (response.status_code, response.json["code"]) == (500, "internal_error")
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
    assert (response.status_code, json.loads(response.data)) == (418, {"rows": [SUNNY]})
