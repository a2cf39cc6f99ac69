"""The types of ASGI, the interface between uvicorn and an application, and a request's body."""

import asyncio
import errno
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Message, Receive, Send], Awaitable[None]]

_LINGER_SECONDS = 2


@dataclass
class RequestBody:
    """A body that raises an error if it was cut short, and so cannot pass for a whole one."""

    receive: Receive
    has_more: bool = True

    async def next_message(self) -> Message:
        message = await self.receive()
        if message["type"] == "http.disconnect":
            raise ConnectionResetError(errno.ECONNRESET, "The client has gone.")
        self.has_more = message["more_body"]
        return message

    async def read(self) -> bytes:
        parts = []
        while self.has_more:
            parts.append((await self.next_message())["body"])
        return b"".join(parts)

    async def discard_rest(self) -> None:
        """Closing with a body unread resets the connection, which may destroy the reply."""
        with suppress(ConnectionError, TimeoutError):
            async with asyncio.timeout(_LINGER_SECONDS):
                while self.has_more:
                    await self.next_message()
