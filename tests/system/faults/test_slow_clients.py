"""Clients that send nothing or read nothing keep no other waiting, and are dropped in the end."""

import json
import socket
from contextlib import ExitStack, suppress

import psutil
import pytest

from tests.support.connections import connect, head, wide_text
from tests.support.servers import SUNNY, TENNIS, Server, ok, until

pytestmark = pytest.mark.slow
DOWNLOAD = "/api/v1/datasets/large/download?format=original"
PREDICT = "/api/v1/models/tennis/predict"
JSON = "Content-Type: application/json"
LARGE = wide_text(8)
UNFINISHED_REQUESTS = {
    "nothing": b"",
    "half the headers": head("GET", "/api/v1/models")[:30],
    "half the body": head("POST", PREDICT, JSON, "Content-Length: 99") + b'{"rows"',
    "half an upload": head("POST", "/api/v1/datasets", "Content-Length: 99") + b"a,b\n1,2\n",
}
UNREAD_REPLIES = {
    "file": head("GET", DOWNLOAD),
    "rows": head("GET", "/api/v1/datasets/large/rows?limit=800"),
}


@pytest.fixture(scope="module")
def patient(tmp_path_factory):
    """It has two threads, and would wait for a client for longer than any test does."""
    with Server(tmp_path_factory.mktemp("slow"), threads=2, client_timeout_seconds=3600) as server:
        server.model = server.train(server.upload(TENNIS), "naive_bayes", "play", name="tennis")
        server.upload(LARGE, name="large")
        yield server
    assert '"level":"error"' not in server.log.read_text()


@pytest.fixture(scope="module")
def impatient(patient, tmp_path_factory):
    settings = {"data_dir": patient.data, "trainers": 0, "client_timeout_seconds": 1}
    with Server(tmp_path_factory.mktemp("slow"), **settings) as server:
        yield server
    assert '"level":"error"' not in server.log.read_text()


def others_are_answered(server):
    ok(server.api.get(f"{server.url}/health/live"))
    return server.predict(server.model, [SUNNY])["predictions"] == ["no"]


def rest_of(connection):
    received = bytearray()
    with suppress(ConnectionResetError):
        while data := connection.recv(2**16):
            received += data
    return bytes(received)


@pytest.mark.parametrize("sent", UNFINISHED_REQUESTS)
def test_unfinished_requests_keep_nobody_waiting(patient, sent):
    with ExitStack() as stack:
        for _ in range(200):
            stack.enter_context(connect(patient, UNFINISHED_REQUESTS[sent]))
        assert others_are_answered(patient)


def test_clients_that_never_close_keep_nobody_waiting(patient):
    with ExitStack() as stack:
        for _ in range(200):
            stack.enter_context(connect(patient, head("GET", "/health/live", "Connection: close")))
        assert others_are_answered(patient)


@pytest.mark.parametrize(("reply", "count"), [("file", 32), ("rows", 3)])
def test_unread_replies_keep_nobody_waiting(patient, reply, count):
    with ExitStack() as stack:

        def begun():
            connection = stack.enter_context(connect(patient, UNREAD_REPLIES[reply]))
            return connection.recv(12, socket.MSG_WAITALL) == b"HTTP/1.1 200"

        for _ in range(count):
            until(begun)
        assert others_are_answered(patient)


def test_a_client_that_pauses_still_gets_its_whole_answer(patient):
    body = json.dumps({"rows": [SUNNY]}).encode()
    asking = head("POST", PREDICT, JSON, f"Content-Length: {len(body)}", "Connection: close")
    with (
        connect(patient, asking + body[:9]) as sender,
        connect(patient, head("GET", DOWNLOAD, "Connection: close")) as reader,
    ):
        assert others_are_answered(patient)
        sender.sendall(body[9:])
        assert b'"predictions":["no"]' in rest_of(sender)
        assert rest_of(reader).partition(b"\r\n\r\n")[2] == LARGE.encode()


def test_stalled_clients_are_dropped_and_store_nothing(impatient):
    def held():
        found = worker.net_connections("tcp")
        return {each.raddr.port for each in found if each.status != psutil.CONN_LISTEN}

    before, worker = ok(impatient.api.get("/datasets")), impatient.part("web")[1]
    with ExitStack() as stack:
        stalled = [
            stack.enter_context(connect(impatient, sent))
            for sent in (UNFINISHED_REQUESTS | UNREAD_REPLIES).values()
        ]
        for reader in stalled[-2:]:
            assert reader.recv(12, socket.MSG_WAITALL) == b"HTTP/1.1 200"
        until(lambda: held().isdisjoint(each.getsockname()[1] for each in stalled))
    assert ok(impatient.api.get("/datasets")) == before
