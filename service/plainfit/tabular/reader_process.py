"""Work on files, done in a process of its own so that no web worker stalls or grows."""

import os
import pickle
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from tempfile import mkdtemp
from typing import Any

import orjson

from plainfit.errors import Problem, unavailable
from plainfit.processes import THREAD_LIMITS, die_with_parent
from plainfit.settings import Settings
from plainfit.tabular.grid import Grid, Row
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.sent_rows import SentFile

_LINGER_SECONDS, _QUICK_SECONDS = 20, 3
Process = subprocess.Popen[bytes]
_lingering: dict[threading.Timer, Process] = {}


def run(task: str, settings: Settings, **arguments: Any) -> Any:
    """Call a "module:function", with arguments and a result that are JSON."""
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
        env=os.environ | THREAD_LIMITS,
    )


def _linger(process: Process, seconds: float) -> None:
    """Starting a process outlasts most tasks. One whose task was long may have grown, and goes."""

    def dismiss() -> None:
        if _lingering.pop(timer, None):
            process.communicate()

    timer = threading.Timer(seconds, dismiss)
    timer.daemon, _lingering[timer] = True, process
    timer.start()


def read_sent(file: SentFile) -> tuple[Grid, list[Row]]:
    """`file.read()`, in the other process."""
    arguments = {"path": file.path, "options": file.options, "expected": file.expected}
    result = Path(run(f"{__name__}:write_sent", file.settings, **arguments))
    grid, left_out = pickle.loads(result.read_bytes())
    return grid, left_out


def write_sent(settings: Settings, path: str, options: dict[str, Any], expected: list[str]) -> str:
    """Returns the path of a pickle, since JSON would lose the cells' types."""
    folder = Path(mkdtemp(dir=Path(path).parent))
    grid, left_out = SentFile(Path(path), ReadOptions(**options), settings, folder, expected).read()
    plain = Grid(grid.names, grid.rows, grid.read_as, grid.warnings)
    (result := folder / "rows.pickle").write_bytes(pickle.dumps((plain, left_out)))
    return str(result)


def _reply(task: str, limits: dict[str, Any], arguments: dict[str, Any]) -> dict[str, Any]:
    import duckdb

    try:
        return {"result": resolve_name(task)(Settings(**limits), **arguments)}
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
    import_module("plainfit.datasets.tasks")
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # What a library prints is no reply.
        for line in sys.stdin.buffer:
            replies.write(orjson.dumps(_reply(**orjson.loads(line))) + b"\n")
            replies.flush()
    os._exit(0)
