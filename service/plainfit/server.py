"""The parent of gunicorn and the job worker. It starts them, restarts them and stops them."""

import errno
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

from plainfit.errors import Problem
from plainfit.logs import Relay, log
from plainfit.processes import THREAD_LIMITS, CrashLoop, collect_rarely, die_with_parent
from plainfit.settings import Settings

GRACE_SECONDS = 70
"""Longer than a request may wait for a job."""

_PORT_WAIT_SECONDS, _TIDY_SECONDS = 3, 5


def serve(settings: Settings, web: bool) -> None:
    from plainfit.readiness import TRAINERS_FLAG
    from plainfit.registry.keys import first_admin_key
    from plainfit.store import Store, migrations, sweeping

    stop = threading.Event()
    for each in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(each, lambda *_: stop.set())
    listener = _listen(settings) if web else None
    store = Store(settings)
    migrations.prepare(store)
    key_file = first_admin_key(store) if web else None
    store.database.engine.dispose()

    def tidy() -> None:
        sweeping.sweep_scratch(store)
        store.disk.refill_reserve()

    with store.scratch() as scratch:
        variables = {
            f"PLAINFIT_{name.upper()}": str(value) for name, value in asdict(settings).items()
        }
        variables["PROMETHEUS_MULTIPROC_DIR"] = str(scratch)
        variables[TRAINERS_FLAG] = str(flag := scratch / "trainers-keep-dying")
        environment = os.environ | variables | THREAD_LIMITS | _writable_folders(settings, scratch)
        parts = {"trainers": list[int]()} if settings.trainers else {}
        if listener:
            parts["web"] = [listener.fileno()]
            _greet(settings, listener.getsockname()[1], key_file)
        _supervise(parts, environment, stop, tidy, CrashLoop(flag))


def _writable_folders(settings: Settings, scratch: Path) -> dict[str, str]:
    """Variables that move the libraries' own files into the data folder, if the home is read-only.

    Numba keeps the compiled kernels in the user's cache when it cannot write beside their source.
    """
    if os.access(os.path.expanduser("~"), os.W_OK):  # noqa: PTH111 (there may be no home)
        return {}
    cache = settings.data_dir.absolute() / "cache"
    folders = {"XDG_CACHE_HOME": cache, "MPLCONFIGDIR": cache / "matplotlib", "TMPDIR": scratch}
    return {name: str(folder) for name, folder in folders.items() if name not in os.environ}


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    address, deadline = (settings.host, settings.port), time.monotonic() + _PORT_WAIT_SECONDS
    while True:
        try:
            listener = socket.create_server(address, family=family, backlog=2048)
            break
        except (OSError, OverflowError) as error:
            # The workers of a service that was just killed take a moment to notice and exit.
            if getattr(error, "errno", 0) != errno.EADDRINUSE or time.monotonic() > deadline:
                where = f"{settings.host}:{settings.port}"
                detail = f"Cannot listen on {where} ({error}). Choose another --port."
                raise Problem(409, "in_use", detail) from None
            time.sleep(0.05)
    # Or a connection made before gunicorn is up would wait 40 ms for every reply, all its life.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _greet(settings: Settings, port: int, key_file: object) -> None:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    keyed = key_file or settings.admin_key
    header = ' -H "Authorization: Bearer $KEY"' if keyed else ""
    lines = [f"plainfit is at {url}, with its data in {settings.data_dir.absolute()}"]
    lines += [f"Requests need a key. Show the first one with: cat {key_file}"] if key_file else []
    print(
        *lines,
        f"Open it in a browser, or try: curl{header} {url}/api/v1/algorithms",
        sep="\n",
        flush=True,
    )


def _supervise(
    parts: dict[str, list[int]],
    environment: dict[str, str],
    stop: threading.Event,
    tidy: Callable[[], None],
    trainers: CrashLoop,
) -> None:
    def start(part: str) -> subprocess.Popen[bytes]:
        arguments = ["-P", "-m", "plainfit.server", part, *map(str, (os.getpid(), *parts[part]))]
        # In its own group, a part hears of Ctrl-C only from here, and stops in good order.
        return subprocess.Popen(
            [sys.executable, *arguments], env=environment, pass_fds=parts[part], process_group=0
        )

    running, tidy_at = {part: start(part) for part in parts}, 0.0
    while not stop.is_set():
        if time.monotonic() > tidy_at:
            tidy()
            trainers.update_flag()
            tidy_at = time.monotonic() + _TIDY_SECONDS
        time.sleep(0.1)
        for part, process in running.items():
            if process.poll() is not None and not stop.wait(0.5):
                log("restarting", "warning", part=part, status=process.returncode)
                running[part] = start(part)
                if part == "trainers":
                    trainers.note_restart()
    for process in running.values():
        process.terminate()
    for process in running.values():
        process.wait()


def _run_web(settings: Settings, descriptor: int) -> None:
    from gunicorn.app.base import BaseApplication
    from gunicorn.glogging import Logger
    from gunicorn.workers.base import Worker

    class WebWorker(Worker):  # type: ignore[misc]
        def run(self) -> None:
            from plainfit.web_worker.event_loop import serve  # Here, so the parent stays small.

            die_with_parent(self.ppid)  # Or it would keep the port from a restarted service.
            serve(self.wsgi, self.sockets[0].sock, self.notify)

    class Quiet(Logger):  # type: ignore[misc]
        def setup(self, cfg: Any) -> None:
            self.error_log.setLevel("WARNING")
            self.error_log.handlers = logging.root.handlers = [Relay()]

    options = {
        "bind": f"fd://{descriptor}",
        "workers": max(settings.workers, 1),
        "worker_class": WebWorker,
        "graceful_timeout": GRACE_SECONDS,
        "control_socket_disable": True,
        "logger_class": Quiet,
    }

    class Web(BaseApplication):  # type: ignore[misc]
        def load_config(self) -> None:
            for name, value in options.items():
                self.cfg.set(name, value)

        def load(self) -> Any:
            from plainfit.app import create_app

            app = create_app(settings)
            if settings.trainers:  # Jobs are expected, and the first should not wait for this.
                import_module("huey.storage")
            collect_rarely()
            return app

    Web().run()


if __name__ == "__main__":
    collect_rarely()
    if sys.argv[1] == "web":
        die_with_parent(int(sys.argv[2]))  # At once, since a restart needs the port.
        _run_web(Settings.from_environment(), int(sys.argv[3]))
    else:
        from plainfit.jobs.worker import Worker

        die_with_parent(int(sys.argv[2]), signal.SIGTERM)  # In good order: jobs are handed back.
        Worker(Settings.from_environment()).run()
