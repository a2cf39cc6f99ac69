"""Logs: JSON lines, or plain ones on a terminal. They hold no key and no row."""

import logging
import sys
import time
import traceback
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import orjson

_PLAIN = sys.stderr.isatty()
_LINES_A_WRITE = 8
"""A pipe keeps a write of up to 4,096 bytes apart from those of other processes."""


def log(event: str, level: str = "info", **fields: Any) -> None:
    log_each(event, [fields], level)


def log_each(event: str, entries: Sequence[dict[str, Any]], level: str = "info") -> None:
    """Write a line for each entry's fields, with few system calls."""
    if _PLAIN:
        at = time.strftime("%H:%M:%S")
        lines = [" ".join([at, event, *map(str, fields.values())]) for fields in entries]
    else:
        head = {"time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), "level": level}
        lines = [orjson.dumps({**head, "event": event, **fields}).decode() for fields in entries]
    with suppress(OSError):  # A full disk must not fail the request.
        for start in range(0, len(lines), _LINES_A_WRITE):
            sys.stderr.write("\n".join(lines[start : start + _LINES_A_WRITE]) + "\n")


def log_bug(error: BaseException, **fields: Any) -> None:
    """Log an exception's type and traceback. Its message stays out, since it may quote a row."""
    where = "".join(traceback.format_tb(error.__traceback__))
    log("bug", "error", **fields, error=type(error).__name__, traceback=where)


class Relay(logging.Handler):
    """A logging handler that forwards libraries' records to `log`."""

    def emit(self, record: logging.LogRecord) -> None:
        log(record.name, record.levelname.lower(), message=record.getMessage())
        if record.exc_info and record.exc_info[1]:
            log_bug(record.exc_info[1])
