import json
import re
import stat
import subprocess

import pytest

from plainfit import Client
from plainfit.store import tables
from plainfit.web.api.system import GROUPS
from plainfit.web.ui import pages
from tests.support.servers import PLAINFIT, SUNNY, TENNIS, Server, environment, ok, refused

OPEN = {"/health/live", "/health/ready", "/openapi.json", "/v2/health/live", "/v2/health/ready"}
FOR_PREDICTING = re.compile(
    r"/v2|/mlflow|/metrics|.*/(predict|forecast|answer|openapi.json)$|/api/v1/models/<model>$"
    r"|/$|/ui/models(/<model>(/call|/sequence|/forecast.xlsx)?)?$"
)


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    settings = {
        "admin_key": "admin-secret",
        "predict_key": "predict-secret",
        "cors_origins": "https://app.example",
    }
    with Server(tmp_path_factory.mktemp("locked"), workers=2, **settings) as server:
        yield server
    assert "-secret" not in server.log.read_text()


def new_key(server, role):
    return ok(server.api.post("/keys", json={"name": "app", "role": role}), 201)


def test_every_route_holds_for_every_role(locked):
    keys = [None, "predict-secret", new_key(locked, "train")["key"], "admin-secret"]
    clients = [locked.client(key) for key in keys]
    for route in (route for group in (*GROUPS, *pages.GROUPS) for route in group.routes):
        if route.path in ("/ui/sign-in", "/ui/sign-out"):  # These take a form's key or a cookie.
            continue
        needed = (
            3
            if "/keys" in route.path or route.path.endswith("/imports")
            else 1
            if FOR_PREDICTING.match(route.path) and route.method != "DELETE"
            else 2
        )
        needed *= route.path not in OPEN
        for rank, client in enumerate(clients):
            status = client.request(
                route.method, locked.url + re.sub(r"<\w+>", "x", route.path)
            ).status_code
            expected = None if rank >= needed else 403 if rank else 401
            assert (status if status in (401, 403, 500) else None) == expected, (route.path, rank)


def test_a_key_is_stored_hashed_and_revoked_at_once(locked):
    made = new_key(locked, "train")
    client = locked.client(made["key"])
    assert {client.get("/models").status_code for _ in range(8)} == {200}
    assert made["key"] not in locked.api.get("/keys").text
    assert not any(made["key"].encode() in path.read_bytes() for path in locked.data.glob("*.db*"))
    ok(locked.api.delete(f"/keys/{made['id']}"), 204)
    assert {client.get("/models").status_code for _ in range(8)} == {401}


def test_only_a_live_key_gets_a_prediction(locked):
    version, made = locked.train(locked.upload(TENNIS), "id3", "play"), new_key(locked, "predict")

    def status(key):
        path = f"{locked.path(version)}/predict"
        return locked.client(key).post(path, json={"rows": [SUNNY]}).status_code

    assert [status(key) for key in (made["key"], "wrong", None)] == [200, 401, 401]
    ok(locked.api.delete(f"/keys/{made['id']}"), 204)
    assert {status(made["key"]) for _ in range(8)} == {401}


def test_only_listed_origins_are_shared_with(locked, server):
    for service, origin, shared in (
        (locked, "https://app.example", True),
        (locked, "https://other.example", False),
        (server, "https://app.example", False),
    ):
        headers = service.api.options("/models", headers={"Origin": origin}).headers
        assert (headers.get("Access-Control-Allow-Origin") == origin) == shared


def test_a_browser_signs_in_and_needs_its_token_to_write(locked):
    made, browser = new_key(locked, "train"), locked.client()
    assert "Sign in" in browser.get(locked.url, headers={"Accept": "text/html"}).text
    assert browser.post(f"{locked.url}/ui/sign-in", data={"key": "wrong"}).status_code == 401
    assert browser.get(f"{locked.url}/ui/sign-in").headers["Location"] == "/"
    response = browser.post(
        f"{locked.url}/ui/sign-in", data={"key": made["key"], "back": "//elsewhere.example"}
    )
    assert response.headers["Location"] == "/"
    assert all(part in response.headers["Set-Cookie"] for part in ("HttpOnly", "SameSite=Lax"))
    token = re.search(r'csrf-token" content="([^"]+)', browser.get(locked.url).text)[1]
    refused(browser.post("/datasets", content="a\n1\n"), 403, "forbidden")
    ok(browser.post("/datasets", content="a\n1\n", headers={"X-CSRF-Token": token}), 201)
    refused(browser.get("/keys"), 403, "forbidden", "admin")
    ok(locked.api.delete(f"/keys/{made['id']}"), 204)
    assert browser.get("/models").status_code == 401


def signed_in(server):
    """A browser, and another that has a copy of its cookie and its page."""
    browser, thief = server.client(), server.client()
    browser.post(f"{server.url}/ui/sign-in", data={"key": "admin-secret"})
    token = re.search(r'csrf-token" content="([^"]+)', browser.get(server.url).text)[1]
    thief.headers.update(
        {"Cookie": f"plainfit={browser.cookies['plainfit']}", "X-CSRF-Token": token}
    )
    ok(thief.post("/keys", json={"name": "app", "role": "predict"}), 201)
    return browser, thief


@pytest.mark.parametrize("path", ["sign-out", "sign-in"])
def test_signing_out_or_in_again_ends_that_session_for_every_copy_of_its_cookie(locked, path):
    (browser, thief), (other, _) = signed_in(locked), signed_in(locked)
    cookie = browser.cookies["plainfit"].encode()
    assert not any(cookie in file.read_bytes() for file in locked.data.glob("*.db*"))
    browser.post(f"{locked.url}/ui/{path}", data={"key": "admin-secret"})
    assert {thief.get("/datasets").status_code for _ in range(8)} == {401}
    refused(thief.post("/keys", json={"name": "app", "role": "admin"}), 401, "unauthorized")
    assert "Sign out" in other.get(locked.url).text


def test_a_session_expires_after_twelve_hours(locked):
    def let_pass(seconds):
        with locked.store().database.write() as connection:
            earlier = tables.sessions.c.expires_at - seconds
            connection.execute(tables.sessions.update().values(expires_at=earlier))

    browser, _ = signed_in(locked)
    let_pass(11 * 3600)
    ok(browser.get("/models"))
    let_pass(3600)
    page = browser.get(locked.url, headers={"Accept": "text/html"})
    assert (page.status_code, "Sign in" in page.text, "Sign out" in page.text) == (401, True, False)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"X-Forwarded-For": "192.0.2.1"},
        {"Origin": "https://other.example"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_with_no_keys_only_direct_local_requests_get_in(server, tennis_model, headers):
    refused(server.api.post("/datasets", content="a\n1\n", headers=headers), 403, "forbidden")
    path = f"{server.path(tennis_model)}/predict"
    refused(server.api.post(path, json={"rows": [SUNNY]}, headers=headers), 403, "forbidden")


def test_the_first_key_locks_the_door_for_good(tmp_path):
    def keys(*arguments):
        return subprocess.check_output(
            [*PLAINFIT, "keys", *arguments], env=environment(data_dir=server.data), text=True
        )

    with Server(tmp_path, trainers=0) as server:
        ok(server.api.get("/models"))
        key = keys("create", "me", "--role", "train").strip()
        refused(server.api.get("/models"), 401, "unauthorized")
        ok(server.client(key).get("/models"))
        keys("revoke", json.loads(keys("list", "--json"))[0]["id"])
        assert [server.client(each).get("/models").status_code for each in (key, None)] == [
            401,
            401,
        ]


def test_any_other_address_needs_a_key_unless_that_is_turned_off(tmp_path):
    from plainfit.app import create_app
    from plainfit.registry.keys import first_admin_key
    from plainfit.settings import Settings
    from plainfit.store import Store, migrations

    def status(key=None, **changes):
        client = create_app(Settings(host="0.0.0.0", data_dir=tmp_path, **changes)).test_client()
        return client.get(
            "/api/v1/models", headers={"Authorization": f"Bearer {key}", "Host": "any.example"}
        ).status_code

    migrations.migrate(store := Store(Settings(host="0.0.0.0", data_dir=tmp_path)))
    assert status() == 401
    path = first_admin_key(store)
    key = path.read_text().strip()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert first_admin_key(store).read_text().strip() == key
    assert [status(key), status(), status(disable_auth=True)] == [200, 401, 200]


def test_a_key_for_one_model_reaches_no_other(locked):
    dataset = locked.upload(TENNIS)
    own, other = (locked.train(dataset, "id3", "play", name=n) for n in ("own", "own2"))
    made = ok(
        locked.api.post("/keys", json={"name": "shop", "role": "predict", "models": ["own"]}), 201
    )
    client = locked.client(made["key"])
    assert made["models"] == ["own"]
    for route in (route for group in (*GROUPS, *pages.GROUPS) for route in group.routes):
        if route.role != "predict" or route.path in ("/v2", "/", "/ui/models"):
            continue
        for model in ("own", "own2", "own2@1", "absent"):
            path = route.path.replace("<model>", model).replace("<version>", "1")
            reply = client.request(route.method, locked.url + path, json={"rows": [SUNNY]})
            allowed = model == "own" and "<model>" in route.path
            assert (reply.status_code != 403) == allowed, path
    paths = "v2", "", "ui/models?model=own", "ui/models?model=own2", "ui/models?model=absent"
    statuses = [client.get(f"{locked.url}/{path}").status_code for path in paths]
    assert statuses == [200, 200, 302, 403, 403]
    for query in (None, {"explain": True}):  # Ahead of Flask, and through it.
        asked = {"json": {"rows": [SUNNY]}, "params": query}
        ok(client.post(f"{locked.path(own)}/predict", **asked))
        refused(client.post(f"{locked.path(other)}/predict", **asked), 403, "forbidden", "own")
    lines = [json.loads(line) for line in locked.log.read_text().splitlines()]
    assert [line.get("key_name") for line in lines if "path" in line][-4:] == ["shop"] * 4
    assert locked.promote(own)["history"][0]["by"] == "PLAINFIT_ADMIN_KEY"


@pytest.mark.parametrize(
    ("role", "models"), [("train", ["own"]), ("predict", []), ("predict", ["own@1"])]
)
def test_a_limit_that_would_not_hold_is_refused(locked, role, models):
    body = {"name": "app", "role": role, "models": models}
    refused(locked.api.post("/keys", json=body), 422, "invalid_request")


def test_the_client_and_the_command_line_make_keys_for_one_model(locked):
    with Client(locked.url, "admin-secret") as admin:
        made = admin.create_key("till", models=["a"])
        assert locked.command_line("keys", "create", "door", "--model", "b").returncode == 0
        newest = [(key["name"], key.get("models")) for key in admin.api_keys()][:2]
        assert newest == [("door", ["b"]), ("till", ["a"])]
        admin.revoke_key(made["id"])
    refused(locked.client(made["key"]).get("/models/a"), 401, "unauthorized")


def test_an_allowed_site_may_read_a_file_s_version_and_warnings(locked):
    response = locked.api.get("/models", headers={"Origin": "https://app.example"})
    exposed = response.headers["Access-Control-Expose-Headers"].split(", ")
    assert {"X-Model", "X-Warnings"} <= set(exposed)
