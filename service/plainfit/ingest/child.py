"""Work on files, done in a process of its own so that no web worker stalls or grows."""

import os
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import orjson

from plainfit.errors import Problem, unavailable
from plainfit.ingest.options import ReadOptions
from plainfit.processes import die_with_parent
from plainfit.settings import Settings

_LIMITS = ("max_unpacked_bytes", "max_columns", "max_cell_bytes", "max_json_depth")


def run(task: str, settings: Settings, **arguments: Any) -> Any:
    """Call the function of this name below, with arguments and a result that are JSON."""
    limits = {name: value for name, value in asdict(settings).items() if name in _LIMITS}
    request = {"task": task, "limits": limits, "arguments": arguments, "parent": os.getpid()}
    done = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=orjson.dumps(request, default=str),
        stdout=subprocess.PIPE,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        check=False,
    )
    if done.returncode < 0:
        raise unavailable("The reader was stopped, perhaps for want of memory.")
    done.check_returncode()
    reply = orjson.loads(done.stdout)
    if "problem" in reply:
        raise Problem.from_json(reply["problem"])
    return reply["result"]


def _read(settings: Settings, source: str, destination: str, options: dict[str, Any]) -> Any:
    from plainfit.ingest.reader import read_file

    return read_file(Path(source), Path(destination), ReadOptions(**options), settings)


def _rows(
    settings: Settings, path: str, columns: Any, scratch: str, offset: int, limit: int
) -> Any:
    from plainfit.ingest.stored import StoredRows

    with StoredRows(Path(path), columns, Path(scratch)) as stored:
        return [dict(zip(stored.profiles, row, strict=True)) for row in stored.rows(offset, limit)]


def _export(settings: Settings, path: str, columns: Any, scratch: str, **options: str) -> None:
    from plainfit.ingest.export import export
    from plainfit.ingest.stored import StoredRows

    with StoredRows(Path(path), columns, Path(scratch)) as stored:
        export(stored, Path(scratch) / "export", **options)


def _main() -> None:
    import duckdb

    request = orjson.loads(sys.stdin.buffer.read())
    die_with_parent(request["parent"])
    os.nice(5)
    tasks: dict[str, Any] = {"read": _read, "rows": _rows, "export": _export}
    try:
        reply = {
            "result": tasks[request["task"]](Settings(**request["limits"]), **request["arguments"])
        }
    except Problem as problem:
        reply = {"problem": problem.to_json()}
    except (MemoryError, duckdb.OutOfMemoryException):
        reply = {
            "problem": Problem(
                413, "too_large", "The file needs more memory than there is."
            ).to_json()
        }
    except (OSError, duckdb.IOException):
        reply = {"problem": unavailable("The disk is full or cannot be written.").to_json()}
    sys.stdout.buffer.write(orjson.dumps(reply))
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    _main()
