"""Clocks, memory, load and tables."""

import json
import os
import re
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import psutil

RUNS = int(os.environ.get("RUNS", 5))
"""How often a measurement is repeated. One that takes long is made less often, or only once."""
SCALE = float(os.environ.get("SCALE", 1))
"""It shrinks the largest made-up tables, to try a section out."""


def scaled(count: int) -> int:
    return max(round(count * SCALE), 1)


def chosen(variable: str, names: Iterable[str]) -> list[str]:
    """The names that an environment variable lists, or else all of these."""
    return os.environ.get(variable, "").replace(",", " ").split() or list(names)


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def spread(values: Sequence[float]) -> str:
    """The median, then the least and the most."""
    return f"{figure(median(values))} ({figure(min(values))}–{figure(max(values))})"


def row(*cells: object) -> None:
    shown = (figure(cell) if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(shown) + " |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def megabytes(processes: Sequence[psutil.Process]) -> list[float]:
    """Each one's resident memory."""
    sizes = []
    for process in processes:
        with suppress(psutil.Error):
            sizes.append(process.memory_info().rss / 1e6)
    return sizes


def pin(process: psutil.Process, core: int) -> None:
    for thread in process.threads():
        os.sched_setaffinity(thread.id, {core})


@contextmanager
def watching(processes: Callable[[], Sequence[psutil.Process]]) -> Iterator[list[float]]:
    """Samples of the largest one's memory."""
    samples, done = [0.0], threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            samples.append(max(megabytes(processes()), default=0))

    threading.Thread(target=watch).start()
    try:
        yield samples
    finally:
        done.set()


class Load(NamedTuple):
    rate: float
    p99_ms: float
    requests: int
    errors: int


def load(
    folder: Path,
    urls: Sequence[str],
    body: Any,
    clients: int = 8,
    duration: int = 4,
    prefix: Sequence[str] = (),
) -> Load:
    """POST one body to each of some paths on one loopback address in turn, with wrk."""
    paths = ", ".join(json.dumps("/" + url.split("/", 3)[3]) for url in urls)
    (script := folder / "load.lua").write_text(f"""
        wrk.method, wrk.body = "POST", [==[{json.dumps(body)}]==]
        wrk.headers["Content-Type"], wrk.headers["Authorization"] = "application/json", "Bearer key"
        local paths, turn = {{{paths}}}, 0
        request = function() turn = turn % #paths + 1; return wrk.format(nil, paths[turn]) end
        done = function(all, latency)
            local e = all.errors
            print(string.format("result %d %d %d %d", all.requests, all.duration,
                latency:percentile(99), e.connect + e.read + e.write + e.status + e.timeout))
        end
    """)
    command = [*prefix, "wrk", "-t1", f"-c{clients}", f"-d{duration}", "--timeout=30", "-s", script]
    output = subprocess.check_output([*command, urls[0]], text=True)
    requests, micros, p99, errors = map(int, re.findall(r"result (.*)", output)[0].split())
    return Load(requests / micros * 1e6, p99 / 1000, requests, errors)
