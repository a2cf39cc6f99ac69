"""Running uvicorn on gunicorn's socket, with as many connections as there is room for."""

import asyncio
import resource
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import uvicorn
from flask import Flask

from plainfit.web.context import Service
from plainfit.web_worker.bridge import Bridge
from plainfit.web_worker.connection import IDLE_SECONDS, Connection
from plainfit.web_worker.fast_path import FastPath

_MOST_CONNECTIONS = 1000
_OWN_FILES, _FILES_FOR_EACH_CONNECTION = 100, 2


def serve(app: Flask, listener: socket.socket, tell_alive: Callable[[], None]) -> None:
    """Answer until told to stop. Then what was counted and logged goes to the stores."""

    async def notify() -> None:
        tell_alive()

    service: Service = app.extensions["plainfit"]
    room = _room_for_connections()
    config = uvicorn.Config(
        FastPath(Bridge(app, service.settings.threads, room), service),
        interface="asgi3",
        loop="uvloop",
        ws="none",
        lifespan="off",
        proxy_headers=False,
        server_header=False,
        access_log=False,
        log_config=None,
        timeout_keep_alive=IDLE_SECONDS,
        callback_notify=notify,
        timeout_notify=1,
    )
    service.recorder.start()
    try:
        _Server(config, listener, room, service).run(sockets=[])
    finally:
        service.recorder.stop()


def _room_for_connections() -> int:
    """Raise this process's limit on open files as far as is needed or allowed, and keep to it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = _OWN_FILES + _FILES_FOR_EACH_CONNECTION * _MOST_CONNECTIONS
    files = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
    if soft != resource.RLIM_INFINITY and soft < files:
        resource.setrlimit(resource.RLIMIT_NOFILE, (files, hard))
    return max((files - _OWN_FILES) // _FILES_FOR_EACH_CONNECTION, 8)


class _Server(uvicorn.Server):
    """It accepts connections itself, since uvicorn would take every one that came."""

    def __init__(
        self, config: uvicorn.Config, listener: socket.socket, room: int, service: Service
    ) -> None:
        super().__init__(config)
        self._listener, self._room, self._settings = listener, room, service.settings

    async def main_loop(self) -> None:
        accepting = asyncio.create_task(self._accept())
        try:
            await super().main_loop()
        finally:
            accepting.cancel()

    async def on_tick(self, counter: int) -> bool:
        self._drop_stalled()
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """It waits for the requests under way, but not for clients that have stalled."""
        stopping = asyncio.create_task(super().shutdown(sockets))
        while not (await asyncio.wait([stopping], timeout=0.1))[0]:
            self._drop_stalled()

    def _drop_stalled(self) -> None:
        connections: Any = list(self.server_state.connections)
        for connection in connections:
            connection.drop_if_stalled(max(self._settings.client_timeout_seconds, 1))

    async def _accept(self) -> None:
        loop, connections = asyncio.get_running_loop(), self.server_state.connections
        self._listener.setblocking(False)
        while True:
            while len(connections) >= self._room:
                await asyncio.sleep(0.01)
            try:
                client, _ = await loop.sock_accept(self._listener)
            except OSError:  # The client has left, or the system has no file to spare.
                await asyncio.sleep(0.01)
                continue
            with suppress(OSError):
                await loop.connect_accepted_socket(self._new_connection, client)
            if self._settings.workers > 1 and len(connections) > 1:
                # Give way to other workers, or one may take a client's whole pool and keep it.
                await asyncio.sleep(0.001)

    def _new_connection(self) -> Connection:
        return Connection(self.config, self.server_state)
