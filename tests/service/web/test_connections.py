"""Requests that share a connection, and replies that must not be held back."""

import json
import socket
from contextlib import ExitStack
from http.client import HTTPResponse

import pytest

from tests.support.connections import connect, head
from tests.support.servers import PLAINFIT, SUNNY, Server

BODY = json.dumps({"rows": [SUNNY]}).encode()
HEADERS = "Content-Type: application/json", f"Content-Length: {len(BODY)}"


def test_requests_sent_together_are_all_answered_in_order(server, tennis_model):
    path = f"/api/v1{server.path(tennis_model)}/predict"
    sent = [head("POST", path, *HEADERS, f"X-Request-Id: r{n}") + BODY for n in range(3)]
    last = head("GET", "/health/live", "X-Request-Id: r3", "Connection: close")
    with connect(server, b"".join([*sent, last])) as connection:
        replies = connection.makefile("rb").read().split(b"HTTP/1.1 200 OK")[1:]
    assert [reply.partition(b"x-request-id: r")[2][:1] for reply in replies] == b"0 1 2 3".split()


def test_a_client_that_waits_for_leave_to_send_its_body_gets_it(server, tennis_model):
    path = f"/api/v1{server.path(tennis_model)}/predict"
    waiting = head("POST", path, *HEADERS, "Expect: 100-continue", "Connection: close")
    with connect(server, waiting) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 100 Continue")
        connection.sendall(BODY)
        assert b'"predictions":["no"]' in connection.makefile("rb").read()


def test_a_client_that_offers_http_2_as_java_s_does_is_answered(server, tennis_model):
    offer = "Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAEAAEAA"
    with connect(server) as connection:
        for query in ("", "?absent=error"):
            path = f"/api/v1{server.path(tennis_model)}/predict{query}"
            connection.sendall(head("POST", path, *offer, *HEADERS) + BODY)
            assert b'"predictions":["no"]' in reply_on(connection).read()


def test_a_client_that_has_stopped_sending_still_gets_its_reply(server):
    with connect(server, head("GET", "/api/v1/algorithms")) as connection:
        connection.shutdown(socket.SHUT_WR)
        assert reply_on(connection).status == 200


def test_a_refusal_reaches_a_client_that_is_still_sending(server):
    asking = head("POST", "/nowhere", f"Content-Length: {2**23}", "Connection: close")
    with connect(server, asking + bytes(2**23)) as connection:
        assert reply_on(connection).status == 404


def test_a_query_may_hold_letters_that_were_not_escaped(server):
    with connect(server, head("GET", "/api/v1/datasets?café=1")) as connection:
        assert "café" in reply_on(connection).read().decode()


def test_headers_without_end_are_refused(server):
    with connect(server, b"GET / HTTP/1.1\r\n") as connection, pytest.raises(ConnectionError):
        for _ in range(1000):
            connection.sendall(b"X-Filler: " + b"x" * 2**16 + b"\r\n")


@pytest.mark.slow
def test_more_connections_than_open_files_wait_their_turn(tmp_path):
    limited = ["sh", "-c", 'ulimit -n 256; exec "$@"', "sh", *PLAINFIT]
    with Server(tmp_path, program=limited, trainers=0) as server, ExitStack() as stack:
        before, asking = server.part("web"), head("GET", "/api/v1/datasets", "Connection: close")
        connections = [stack.enter_context(connect(server, asking[:-2])) for _ in range(600)]
        for connection in connections:
            connection.sendall(asking[-2:])
        assert {reply_on(connection).status for connection in connections} == {200}
        assert server.part("web") == before


def reply_on(connection):
    (response := HTTPResponse(connection)).begin()
    return response
