"""Work on files, done in a process of its own so that no web worker stalls or grows."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any

import orjson

from plainfit.errors import Problem, unavailable
from plainfit.processes import die_with_parent
from plainfit.settings import Settings
from plainfit.tabular.grid import check_rows
from plainfit.tabular.options import ReadOptions

_LINGER_SECONDS, _QUICK_SECONDS = 20, 3
Process = subprocess.Popen[bytes]
_lingering: dict[threading.Timer, Process] = {}


def run(task: str, settings: Settings, **arguments: Any) -> Any:
    """Call the function of this name below, with arguments and a result that are JSON."""
    limits = {name: value for name, value in asdict(settings).items() if name.startswith("max_")}
    request = {"task": task, "limits": limits, "arguments": arguments}
    process, started = _ready(), time.monotonic()
    assert process.stdin and process.stdout
    process.stdin.write(orjson.dumps(request, default=str) + b"\n")
    process.stdin.flush()
    if not (line := process.stdout.readline()).endswith(b"\n"):
        process.communicate()
        if process.returncode < 0:
            raise unavailable("The reader was stopped, perhaps for want of memory.")
        raise subprocess.CalledProcessError(process.returncode, task)
    _linger(process, _LINGER_SECONDS if time.monotonic() - started < _QUICK_SECONDS else 0)
    reply = orjson.loads(line)
    if "problem" in reply:
        raise Problem.from_json(reply["problem"])
    return reply["result"]


def prepare() -> None:
    """Let the process start while its file is still arriving."""
    _linger(_ready(), _LINGER_SECONDS)


def _ready() -> Process:
    with suppress(KeyError):
        timer, process = _lingering.popitem()
        timer.cancel()
        if process.poll() is None:
            return process
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(os.getpid())],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )


def _linger(process: Process, seconds: float) -> None:
    """Starting a process outlasts most tasks. One whose task was long may have grown, and goes."""

    def dismiss() -> None:
        if _lingering.pop(timer, None):
            process.communicate()

    timer = threading.Timer(seconds, dismiss)
    timer.daemon, _lingering[timer] = True, process
    timer.start()


def _read(settings: Settings, source: str, destination: str, options: dict[str, Any]) -> Any:
    from plainfit.tabular.reader import read_file

    return read_file(Path(source), Path(destination), ReadOptions(**options), settings)


def columns(settings: Settings, source: str, options: dict[str, Any], expected: list[str]) -> Any:
    """Rows to predict as columns of text, and the warnings of reading them."""
    from plainfit.tabular.formats.detection import open_grid

    path = Path(source)
    grid = open_grid(path, ReadOptions(**options), settings, path.parent, expected)
    assert not isinstance(grid, Path)
    rows = [cells for _, cells in islice(grid.rows, settings.max_prediction_rows + 1)]
    check_rows(len(rows), settings)
    return {name: [row[j] for row in rows] for j, name in enumerate(grid.names)}, grid.warnings


def _rows(
    settings: Settings, path: str, columns: Any, scratch: str, offset: int, limit: int
) -> Any:
    from plainfit.tabular.storage.stored_rows import StoredRows

    with StoredRows(Path(path), columns, Path(scratch)) as stored:
        return [dict(zip(stored.profiles, row, strict=True)) for row in stored.rows(offset, limit)]


def _export(settings: Settings, path: str, columns: Any, scratch: str, **options: str) -> None:
    from plainfit.tabular.storage.downloads import export
    from plainfit.tabular.storage.stored_rows import StoredRows

    with StoredRows(Path(path), columns, Path(scratch)) as stored:
        export(stored, Path(scratch) / "export", **options)


def _reply(task: str, limits: dict[str, Any], arguments: dict[str, Any]) -> dict[str, Any]:
    import duckdb

    tasks: dict[str, Any] = {"read": _read, "columns": columns, "rows": _rows, "export": _export}
    try:
        return {"result": tasks[task](Settings(**limits), **arguments)}
    except Problem as refusal:
        problem = refusal
    except (MemoryError, duckdb.OutOfMemoryException):
        problem = Problem(413, "too_large", "The file needs more memory than there is.")
    except (OSError, duckdb.IOException):
        problem = unavailable("The disk is full or cannot be written.")
    return {"problem": problem.to_json()}


if __name__ == "__main__":
    die_with_parent(int(sys.argv[1]))
    os.nice(5)
    import_module("plainfit.tabular.reader")
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # What a library prints is no reply.
        for line in sys.stdin.buffer:
            replies.write(orjson.dumps(_reply(**orjson.loads(line))) + b"\n")
            replies.flush()
    os._exit(0)
