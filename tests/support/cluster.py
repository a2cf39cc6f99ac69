"""A real Dask scheduler and one-thread workers, as processes on loopback."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support.servers import environment, until

DASK = [sys.executable, "-m", "dask"]
ON_LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
# As compose.cluster.yaml has it.
SCHEDULER = {"DASK_DISTRIBUTED__SCHEDULER__ACTIVE_MEMORY_MANAGER__START": "False"}
PRELOAD = ["--preload", "plainfit.jobs.cluster_task"]


class Cluster:
    def __init__(self, folder):
        self.folder, self.workers = Path(folder), {}
        self.folder.mkdir(parents=True, exist_ok=True)

    def __enter__(self):
        from distributed import Client

        file = self.folder / "scheduler.json"
        options = "--port", "0", "--scheduler-file", file
        self.scheduler = self._start("scheduler", *options, **SCHEDULER)
        until(lambda: file.exists() and file.read_text().endswith("}"))
        self.url = json.loads(file.read_text())["address"]
        self.client = Client(self.url, set_as_default=False)
        self.client.get_task_stream()  # From now on the scheduler records every task.
        return self

    def __exit__(self, *exception):
        self.client.close(timeout=5)
        for process in (*self.workers.values(), self.scheduler):
            process.kill()
            process.wait()

    def _start(self, *arguments, **variables):
        with (self.folder / "log").open("a") as log:
            command, variables = [*DASK, *arguments, *ON_LOOPBACK], environment(**variables)
            return subprocess.Popen(command, env=variables, cwd=self.folder, stderr=log)

    def add(self, *names, preload=False, **variables):
        """With no nanny, so that a worker that is killed stays dead."""
        for name in names:
            options = ["--name", name, "--nthreads", "1", "--no-nanny", *PRELOAD * preload]
            options += ["--local-directory", self.folder]
            self.workers[name] = self._start("worker", self.url, *options, **variables)
        until(lambda: self.names() == self.workers.keys())

    def kill(self, *names):
        for name in names:
            self.workers[name].kill()
            self.workers.pop(name).wait()
        until(lambda: self.names() == self.workers.keys())

    def _names_by_address(self):
        workers = self.client.scheduler_info(-1)["workers"]
        return {address: each["name"] for address, each in workers.items()}

    def names(self):
        return set(self._names_by_address().values())

    def ask_workers(self, question):
        """By name, what `question(worker)` gives in each worker's process."""
        return dict(
            self.client.run(lambda dask_worker: (dask_worker.name, question(dask_worker))).values()
        )

    def tasks_done(self, function):
        """For each worker, by name, the keys of the calls of this function that it has finished."""
        names, done = self._names_by_address(), self.client.get_task_stream()
        calls = [each for each in done if each["key"].startswith(f"{function}-")]
        return {
            name: [each["key"] for each in calls if each["worker"] == address]
            for address, name in names.items()
        }

    def units_done(self):
        return {name: len(keys) for name, keys in self.tasks_done("perform").items()}

    def units_running(self):
        """This counts a unit until its thread is free, even if Dask has cancelled it."""
        return self.ask_workers(
            lambda worker: sum(key.startswith("perform") for key in list(worker.active_keys))
        )

    def ask_scheduler(self, question):
        return self.client.run_on_scheduler(lambda dask_scheduler: question(dask_scheduler))

    def is_empty(self):
        """Whether it holds no task and no data, and has no client but this one."""
        held = self.ask_workers(lambda w: len(w.state.tasks) + len(w.data) + len(w.active_keys))
        tasks, clients = self.ask_scheduler(lambda s: (len(s.tasks), len(s.client_comms)))
        return not any(held.values()) and (tasks, clients) == (0, 1)
