"""gunicorn's threaded worker, changed so that a slow client keeps no other waiting.

gunicorn gives a request one of a few threads, which then blocks for as long as the client sends
nothing or reads nothing. Here every request has a thread, and needs one of a few permits to run the
application. A thread gives up its permit while it waits for its client.
"""

import errno
import select
import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import lru_cache
from queue import SimpleQueue
from typing import Any

from gunicorn import util
from gunicorn.config import Config
from gunicorn.workers.gthread import TConn, ThreadWorker

from plainfit.processes import die_with_parent
from plainfit.settings import MIB

Permits = SimpleQueue[None]
"""A semaphore, at a tenth of the cost of `threading.Semaphore`."""

_SMALL_BODY_BYTES = MIB
"""A request that has sent more keeps its permit, so that few large bodies are in memory at once."""
_FIRST_BYTE_SECONDS = 0.01
_NEXT_REQUEST_SECONDS = 0.05
"""A thread waits this long for its client's next request, which saves two changes of thread."""
_PACKET_BYTES = 16_384
_DO_NOT_WAIT = int(socket.MSG_DONTWAIT)


def _is_ready(client: socket.socket, event: int, seconds: float) -> bool:
    poller = select.poll()
    poller.register(client, event)
    return bool(poller.poll(seconds * 1000))


def _spare_repeated_work(config: Config) -> None:
    """For every request gunicorn would look up some twenty settings, and spell the date."""
    vars(config).update({name: getattr(config, name) for name in config.settings})
    date_of = lru_cache(maxsize=1)(util.http_date)
    util.http_date = lambda: date_of(int(time.time()))


class ClientSocket(socket.socket):
    """A blocking socket that waits without its request's permit, and not for ever."""

    def __init__(self, accepted: socket.socket, timeout_seconds: float) -> None:
        super().__init__(accepted.family, accepted.type, accepted.proto, accepted.detach())
        self.timeout_seconds = timeout_seconds
        self.permit_from: Permits | None = None
        self.received = 0
        self._held: bytes | None = None

    def hold_short_writes(self) -> None:
        """Until `flush`, so that a reply's head and its short body leave in one packet."""
        self._held = b""

    def flush(self) -> None:
        held, self._held = self._held, None
        if held:
            self.sendall(held)

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        if self._held:  # The client may be waiting for "100 Continue".
            self.flush()
        while True:
            try:
                data = super().recv(size, flags | _DO_NOT_WAIT)
                self.received += len(data)
                return data
            except BlockingIOError:
                self._wait(select.POLLIN, keep_permit=self.received > _SMALL_BODY_BYTES)

    def sendall(self, data: Any, flags: int = 0, /) -> None:
        if self._held is not None:
            if len(self._held) + len(data) <= _PACKET_BYTES:
                self._held += data
                return
            self.flush()
        while data:
            try:
                sent = self.send(data, flags | _DO_NOT_WAIT)
                data = memoryview(data)[sent:] if sent < len(data) else b""
            except BlockingIOError:
                self._wait(select.POLLOUT)

    def sendfile(self, file: Any, offset: int = 0, count: int | None = None) -> int:
        self.flush()
        with self._without_permit():
            self.settimeout(self.timeout_seconds)
            try:
                return super().sendfile(file, offset, count)
            except TimeoutError:
                raise self._hang_up() from None
            finally:
                self.settimeout(None)

    def _wait(self, event: int, keep_permit: bool = False) -> None:
        if keep_permit:
            ready = _is_ready(self, event, self.timeout_seconds)
        else:
            with self._without_permit():
                ready = _is_ready(self, event, self.timeout_seconds)
        if not ready:
            raise self._hang_up()

    @contextmanager
    def _without_permit(self) -> Iterator[None]:
        if self.permit_from is not None:
            self.permit_from.put(None)
        try:
            yield
        finally:
            if self.permit_from is not None:
                self.permit_from.get()

    def _hang_up(self) -> OSError:
        """From here on, all is as if the client had left."""
        with suppress(OSError):
            self.shutdown(socket.SHUT_RDWR)
        return ConnectionResetError(errno.ECONNRESET, "The client has stalled.")


class Connection(TConn):  # type: ignore[misc]
    def wait_for_data(self, timeout: float) -> bool:
        """A new connection that stays silent goes to the event loop, where it holds no thread."""
        return _is_ready(self.sock, select.POLLIN, _FIRST_BYTE_SECONDS)

    def asks_again_soon(self) -> bool:
        is_pipelined = bool(self.parser.unreader.buf.getvalue())
        return is_pipelined or _is_ready(self.sock, select.POLLIN, _NEXT_REQUEST_SECONDS)

    def close(self, graceful: bool = False) -> None:
        """The event loop calls this, so it must not wait for the client: `handle` has done that."""
        util.close(self.sock)


class HttpWorker(ThreadWorker):  # type: ignore[misc]
    def init_process(self) -> None:
        die_with_parent(self.ppid)  # Or this process would keep the port from a restarted service.
        self.permits = Permits()
        for _ in range(self.cfg.threads):
            self.permits.put(None)
        _spare_repeated_work(self.cfg)
        super().init_process()

    def run(self) -> None:
        """After the last request, what was counted and logged goes to the stores."""
        recorder = self.wsgi.extensions["plainfit"].recorder
        recorder.start()
        try:
            super().run()
        finally:
            recorder.stop()

    def get_thread_pool(self) -> ThreadPoolExecutor:
        """A thread is started only when none is idle."""
        return ThreadPoolExecutor(self.cfg.worker_connections)

    def accept(self, listener: socket.socket) -> None:
        if self.cfg.workers > 1:
            # Give way to emptier workers, or one may take a client's whole pool and keep it.
            time.sleep(min(self.nr_conns * 5e-5, 1e-3))
        try:
            accepted, address = listener.accept()
        except (BlockingIOError, ConnectionAbortedError):
            return
        self.nr_conns += 1
        client = ClientSocket(accepted, self.app.client_timeout)
        self.enqueue_req(Connection(self.cfg, client, address, listener.getsockname()))

    def handle(self, connection: Connection) -> Any:
        keep_open = super().handle(connection)
        # With no permit to spare it goes back to the event loop, or it would jump the queue.
        # For a client that has sent nothing yet, gunicorn returns a marker and not True.
        while keep_open is True and not self.permits.empty() and connection.asks_again_soon():
            keep_open = super().handle(connection)
        if not keep_open:
            util.close_graceful(connection.sock)
        return keep_open

    def handle_request(self, request: Any, connection: Connection) -> Any:
        if request.path == "/health/live":  # A busy process must not be taken for a dead one.
            return super().handle_request(request, connection)
        client = connection.sock
        self.permits.get()
        client.permit_from, client.received = self.permits, 0
        client.hold_short_writes()
        try:
            return super().handle_request(request, connection)
        finally:
            client.permit_from = None
            self.permits.put(None)
            client.flush()
