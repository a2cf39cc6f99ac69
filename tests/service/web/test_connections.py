"""Requests that share a connection, and replies that must not be held back."""

import json
import time
from email.utils import parsedate_to_datetime

import httpx

from tests.support.connections import connect, head
from tests.support.servers import SUNNY

BODY = json.dumps({"rows": [SUNNY]}).encode()
HEADERS = "Content-Type: application/json", f"Content-Length: {len(BODY)}"


def test_requests_sent_together_are_all_answered_in_order(server, tennis_model):
    path = f"/api/v1{server.path(tennis_model)}/predict"
    sent = [head("POST", path, *HEADERS, f"X-Request-Id: r{n}") + BODY for n in range(3)]
    last = head("GET", "/health/live", "X-Request-Id: r3", "Connection: close")
    with connect(server, b"".join([*sent, last])) as connection:
        replies = connection.makefile("rb").read().split(b"HTTP/1.1 200 OK")[1:]
    assert [reply.partition(b"X-Request-Id: r")[2][:1] for reply in replies] == b"0 1 2 3".split()


def test_a_client_that_waits_for_leave_to_send_its_body_gets_it(server, tennis_model):
    path = f"/api/v1{server.path(tennis_model)}/predict"
    waiting = head("POST", path, *HEADERS, "Expect: 100-continue", "Connection: close")
    with connect(server, waiting) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 100 Continue")
        connection.sendall(BODY)
        assert b'"predictions":["no"]' in connection.makefile("rb").read()


def test_every_reply_has_the_date_of_its_own_second(server):
    with httpx.Client() as one_connection:
        for _ in range(2):
            before = int(time.time())
            sent = one_connection.get(f"{server.url}/health/live").headers["Date"]
            assert before <= parsedate_to_datetime(sent).timestamp() <= time.time()
            time.sleep(1 - time.time() % 1)
