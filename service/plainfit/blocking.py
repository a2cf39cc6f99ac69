"""Keeping slow work off a web worker's event loop.

The loop first tries a request itself. Code that is about to wait, or to work for long, calls
`leave_event_loop`, and the request then starts again on a thread. So it must call that before it
has had any effect.
"""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Executor
from typing import TypeVar, TypeVarTuple

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")


class _WouldBlock(BaseException):
    """It is no `Exception`, so that no handler of errors takes it for one."""


class _ThisThread(threading.local):
    is_event_loop = False


_this_thread = _ThisThread()


def leave_event_loop() -> None:
    """Does nothing on a thread that may block."""
    if _this_thread.is_event_loop:
        raise _WouldBlock


async def call_without_blocking(
    threads: Executor, work: Callable[[*Arguments], Result], *arguments: *Arguments
) -> Result:
    """Do the work at once or, if it would block, on one of the threads."""
    _this_thread.is_event_loop = True
    try:
        return work(*arguments)
    except _WouldBlock:
        pass
    finally:
        _this_thread.is_event_loop = False
    return await asyncio.get_running_loop().run_in_executor(threads, work, *arguments)
