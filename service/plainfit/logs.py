"""Logs: JSON lines, or plain ones on a terminal. They hold no key and no row."""

import logging
import sys
import time
import traceback
from contextlib import suppress
from typing import Any

import orjson

_PLAIN = sys.stderr.isatty()


def log(event: str, level: str = "info", **fields: Any) -> None:
    if _PLAIN:
        line = " ".join([time.strftime("%H:%M:%S"), event, *map(str, fields.values())])
    else:
        at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        line = orjson.dumps({"time": at, "level": level, "event": event, **fields}).decode()
    with suppress(OSError):  # A full disk must not fail the request.
        sys.stderr.write(line + "\n")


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
