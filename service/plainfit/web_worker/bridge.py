"""Running Flask behind the event loop, so that a slow client keeps no other waiting.

Every request has a thread, and needs one of a few permits to run the application. A thread gives
up its permit while it waits for its client to send or to read.
"""

import threading
from collections.abc import Iterable, Iterator
from typing import IO, Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from a2wsgi import WSGIMiddleware
from werkzeug.wsgi import ClosingIterator, FileWrapper

from plainfit.settings import MIB
from plainfit.web_worker.asgi import Message, Receive, RequestBody, Send

_SMALL_BODY_BYTES = MIB
"""A request that has sent more keeps its permit, so that few large bodies are in memory at once."""


class Bridge:
    """The WSGI `application` as an ASGI one, for so many `connections` at once."""

    def __init__(self, application: WSGIApplication, permits: int, connections: int) -> None:
        self._application, self._permits = application, threading.Semaphore(max(permits, 2))
        with_permit: Any = self._with_permit
        self._on_threads: Any = WSGIMiddleware(with_permit, workers=connections, send_queue_size=1)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        body = RequestBody(receive)

        async def send_and_linger(message: Message) -> None:
            if message["type"] == "http.response.body" and not message.get("more_body"):
                await body.discard_rest()
            await send(message)

        # In WSGI, "X_Forwarded_Host" could pass for the header that a trusted proxy sets.
        scope["headers"] = [header for header in scope["headers"] if b"_" not in header[0]]
        await self._on_threads(scope, body.next_message, send_and_linger)

    def _with_permit(self, environ: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        if environ["PATH_INFO"] == "/health/live":  # A busy process must not pass for a dead one.
            return self._application(environ, respond)
        environ["wsgi.input"] = _Body(environ["wsgi.input"], self._permits)
        environ["wsgi.input_terminated"] = True
        environ["wsgi.file_wrapper"] = lambda file, _: FileWrapper(file, MIB // 4)
        with self._permits:
            reply = self._application(environ, respond)
        pieces = self._pieces(iter(reply), environ["asgi.scope"]["state"]["closed"])
        return ClosingIterator(pieces, getattr(reply, "close", None))

    def _pieces(self, reply: Iterator[bytes], closed: threading.Event) -> Iterator[bytes]:
        while not closed.is_set():
            with self._permits:
                piece = next(reply, None)
            if piece is None:
                return
            yield piece


class _Body:
    """A request's body, which is awaited without the request's permit."""

    def __init__(self, stream: IO[bytes], permits: threading.Semaphore) -> None:
        self._stream, self._permits, self._received = stream, permits, 0

    def read(self, size: int = -1) -> bytes:
        if self._received > _SMALL_BODY_BYTES:
            return self._stream.read(size)
        self._permits.release()
        try:
            content = self._stream.read(size)
        finally:
            self._permits.acquire()
        self._received += len(content)
        return content
