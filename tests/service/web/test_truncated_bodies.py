"""A body that ends before it should is refused on every route, and leaves nothing behind."""

import socket
from http.client import HTTPResponse

import httpx
import pytest

from tests.support.servers import SUNNY, TENNIS, fresh_name, ok


def send_cut_short(server, request, chunked):
    """What arrives is a sound body in itself, so only its framing shows that more was to come."""
    content = request.read()
    headers = {k: v for k, v in request.headers.items() if k != "content-length"}
    if chunked:
        headers["transfer-encoding"], content = "chunked", b"%x\r\n%b\r\n" % (len(content), content)
    else:
        headers["content-length"] = len(content) + 100
    lines = [f"{request.method} {request.url.raw_path.decode()} HTTP/1.1"]
    lines += [f"{name}: {value}" for name, value in headers.items()]
    with socket.create_connection(("127.0.0.1", int(server.settings["port"]))) as connection:
        connection.sendall("\r\n".join([*lines, "", ""]).encode() + content)
        connection.shutdown(socket.SHUT_WR)
        (response := HTTPResponse(connection)).begin()
        return response.status


def requests(server, dataset, model):
    """Each way in which a body is read, as arguments of a request."""
    name, table, as_csv = model["name"], TENNIS.read_bytes(), {"Content-Type": "text/csv"}
    tensor = {"name": "x", "shape": [1, 4], "datatype": "BYTES", "data": list(SUNNY.values())}
    training = {"dataset": dataset["id"], "algorithm": "id3", "target": "play"}
    stored = {"model": name, "dataset": dataset["id"]}
    return [
        ("POST", f"/datasets?name={fresh_name()}", {"content": table}),
        ("POST", "/datasets", {"files": {"file": table}, "data": {"name": fresh_name()}}),
        ("POST", "/models", {"json": training | {"name": fresh_name()}}),
        ("POST", "/evaluations", {"json": stored}),
        ("POST", "/predictions", {"json": stored}),
        ("POST", "/predictions", {"files": {"file": table}, "data": {"model": name}}),
        ("PUT", f"/models/{name}/aliases/cut", {"json": {"version": 1}}),
        ("POST", f"/models/{name}/predict", {"json": {"rows": [SUNNY]}}),
        ("POST", f"/models/{name}/predict?invalid=skip", {"json": {"rows": [SUNNY]}}),
        ("POST", f"/models/{name}/predict", {"content": table, "headers": as_csv}),
        ("POST", f"/models/{name}/predict", {"files": {"file": table}}),
        ("POST", f"{server.url}/v2/models/{name}/infer", {"json": {"inputs": [tensor]}}),
        ("POST", f"{server.url}/mlflow/{name}/invocations", {"content": table, "headers": as_csv}),
        ("POST", f"{server.url}/mlflow/{name}/invocations", {"json": {"instances": [SUNNY]}}),
        ("POST", f"{server.url}/ui/models/{name}/answer", {"data": {"value.wind": "weak"}}),
    ]


@pytest.mark.parametrize("chunked", [False, True])
def test_nothing_is_stored_and_the_same_key_works_again(server, tennis, chunked):
    model = server.train(tennis, "id3", "play", evaluate={"method": "none"})
    listings = ("/datasets?limit=1", "/jobs?limit=1", f"/models/{model['name']}/aliases")

    def state():
        return [ok(server.api.get(path))["items"] for path in listings]

    built = [
        server.api.build_request(method, path, **sent)
        for method, path, sent in requests(server, tennis, model)
    ]
    before = state()
    for request in built:
        request.headers["Idempotency-Key"] = fresh_name()
        assert send_cut_short(server, request, chunked) == 400, request
    assert state() == before
    for request in built:
        response = server.api.send(request)
        assert response.is_success, (request, response.text)
        if response.status_code == 202:
            assert server.ended(response.json())["state"] == "succeeded"


@pytest.mark.parametrize("chunked", [False, True])
def test_a_form_that_is_cut_short_is_refused(server, chunked):
    request = httpx.Request(
        "POST", f"{server.url}/ui/sign-in", data={"key": "k"}, headers={"Accept": "text/html"}
    )
    assert send_cut_short(server, request, chunked) == 400
