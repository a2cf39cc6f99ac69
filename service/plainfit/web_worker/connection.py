"""One client's connection: uvicorn's protocol, with the limits that it lacks."""

import re
import string
import threading
import time
from urllib.parse import quote_from_bytes

from uvicorn import Config
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.server import ServerState

IDLE_SECONDS = 5
_LONGEST_HEAD = 2**16
_UPGRADE_TO_HTTP_2 = re.compile(rb"\r\nUpgrade: *h2c(?=\r\n)", re.IGNORECASE)


def _made_parseable(request: bytes) -> bytes:
    """The start of a request, without two habits of common clients that uvicorn cannot take.

    curl leaves a query's letters unescaped. Java's client offers HTTP/2, and would lose its body.
    """
    head, gap, rest = request.partition(b"\r\n\r\n")
    if head.isascii() and b"h2c" not in head:
        return request
    line, end, headers = (head + gap).partition(b"\r\n")
    escaped = quote_from_bytes(line, f" {string.punctuation}").encode()
    return escaped + _UPGRADE_TO_HTTP_2.sub(b"", end + headers) + rest


class Connection(HttpToolsProtocol):
    """A request's `scope["state"]` has the time that it `arrived_at`, on the monotonic clock.

    It also has `closed`, an event that says when the client has gone.
    """

    def __init__(self, config: Config, server_state: ServerState) -> None:
        self._closed = threading.Event()
        super().__init__(config, server_state, {"closed": self._closed})
        self._in_head = self._in_body = False
        self._unanswered = self._received = self._head_bytes = 0
        self._progress, self._progressed_at = (0, 0, 0), time.monotonic()

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        was_in_head = self._in_head
        super().data_received(data if was_in_head or self._in_body else _made_parseable(data))
        self._head_bytes = self._head_bytes + len(data) if was_in_head and self._in_head else 0
        if self._head_bytes > _LONGEST_HEAD:
            self.send_400_response("The request's headers are too long.")

    def on_message_begin(self) -> None:
        self._in_head, self._head_bytes = True, 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._in_head, self._in_body = False, True
        self._unanswered += 1
        self.scope["state"]["arrived_at"] = time.monotonic()
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._in_body = False
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._unanswered -= 1
        super().on_response_complete()

    def eof_received(self) -> bool:  # type: ignore[override]
        """Whether to stay open: a client that has stopped sending may still await its reply."""
        if self._in_body and self._unanswered:
            self.send_400_response("The body ended before all of it had come. Send it again.")
        return self._unanswered > 0

    def connection_lost(self, exc: Exception | None) -> None:
        self._closed.set()
        super().connection_lost(exc)

    def drop_if_stalled(self, timeout_seconds: float) -> None:
        """Close the connection if it has long waited for a client that neither sends nor reads."""
        now, unsent = time.monotonic(), self.transport.get_write_buffer_size()
        progress = self._received, unsent, self._unanswered
        is_sending = (self._in_head or self._in_body) and self.transport.is_reading()
        is_clients_turn = unsent or is_sending or not self._unanswered
        if progress != self._progress or not is_clients_turn:
            self._progress, self._progressed_at = progress, now
        elif now - self._progressed_at > (
            timeout_seconds if unsent or is_sending else IDLE_SECONDS
        ):
            self.transport.abort()
