"""Real servers, started as a user starts them, and short ways to call them."""

import os
import re
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from plainfit.settings import Settings
from plainfit.store import Store
from tests.support.tables import ROOT

PLAINFIT = [sys.executable, "-m", "plainfit"]
TENNIS, CHURN = ROOT / "examples" / "tennis.csv", ROOT / "examples" / "churn.csv"
SUNNY = {"outlook": "sunny", "temperature": "cool", "humidity": "high", "wind": "strong"}
ENDLESS = {
    "algorithm": "neural_network",
    "params": {"epochs": 100_000, "batch_size": 1, "early_stopping": False},
    "evaluate": {"method": "none"},
}


def environment(**settings):
    """This process's variables, with only these settings, and by default no sentence encoder."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("PLAINFIT_")}
    named = {k if k.isupper() else f"PLAINFIT_{k.upper()}": str(v) for k, v in settings.items()}
    return inherited | {"PLAINFIT_TEXT_ENCODER": "none"} | named


def until(condition, seconds=90):
    """Wait for a condition. The limit only ends a test that has already failed."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def refused(response, status, code, *words):
    assert response.headers["Content-Type"] == "application/problem+json", response.text
    problem = ok(response, status)
    assert problem["code"] == code, problem
    assert all(word in problem["detail"] for word in words), problem["detail"]
    return problem


def fresh_name():
    return f"t{uuid.uuid4().hex[:10]}"


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Server:
    def __init__(self, folder, command="serve", program=PLAINFIT, **settings):
        self.folder, self.command, self.program = Path(folder), command, program
        self.data, self.log = self.folder / "data", self.folder / "log"
        self.settings = {"data_dir": self.data, "port": 0, "workers": 1, **settings}
        self.folder.mkdir(parents=True, exist_ok=True)

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*self.program, self.command],
                env=environment(**self.settings),
                cwd=self.folder,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        if self.command == "serve":
            self.greeting = ""
            while "curl" not in self.greeting:
                line = self.process.stdout.readline()
                assert line, self.log.read_text()
                self.greeting += line
            self.url = re.search(r"http://[\d.]+:(\d+)", self.greeting)[0]
            self.settings["port"] = self.url.rpartition(":")[2]
            self.api = self.client(self.settings.get("admin_key"))
            ok(self.api.get(f"{self.url}/health/live"))
        return self

    def wait_for_kernels(self):
        """Until the job worker has loaded them all, which after an install means compiling."""
        until(lambda: "trainers_warm" in self.log.read_text(), 900)

    def client(self, key=None):
        """It keeps no connection open, so its requests spread over the workers."""
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        limits = httpx.Limits(max_keepalive_connections=0)
        return httpx.Client(
            base_url=f"{self.url}/api/v1", headers=headers, timeout=120, limits=limits, verify=False
        )

    def family(self):
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(self.process.pid)
            return [parent, *parent.children(recursive=True)]
        return []

    def part(self, name):
        """The processes of "web" or "trainers", the parent first."""
        found = []
        for process in self.family():
            with suppress(psutil.Error):
                found += [process] if name in process.cmdline() else []
        return found

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status, once no process of the service is left."""
        family = self.family() if self.process.poll() is None else []
        self.process.send_signal(how)
        status = self.process.wait(100)
        self.process.stdout.close()
        until(lambda: not any(map(is_alive, family)))
        return status

    def kill_all(self):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.stop()

    def send(self, content, **options):
        if isinstance(content, Path):
            content = (content.name, content.read_bytes())
        elif not isinstance(content, tuple):
            content = ("table.csv", content.encode() if isinstance(content, str) else content)
        return self.api.post("/datasets", files={"file": content}, data=options)

    def upload(self, content, **options):
        return ok(self.send(content, **options), 201)

    def submit(self, dataset, algorithm, target=None, wait=0, **request):
        body = {
            "name": fresh_name(),
            "dataset": dataset["id"],
            "algorithm": algorithm,
            "target": target,
        }
        return self.api.post("/models", params={"wait": wait}, json=body | request)

    def ended(self, job):
        return until(
            lambda: (
                (found := ok(self.api.get(f"/jobs/{job['id']}?wait=5")))["finished_at"] and found
            ),
            600,
        )

    def result(self, response):
        assert response.status_code in (200, 202), response.text
        job = self.ended(response.json())
        assert job["state"] == "succeeded", job["error"]
        return job["result"]

    def train(self, dataset, algorithm, target=None, **request):
        return self.result(self.submit(dataset, algorithm, target, **request))

    def path(self, version):
        return f"/models/{version['name']}@{version['version']}"

    def ask(self, version, rows, query=None, **options):
        return self.api.post(
            f"{self.path(version)}/predict", json={"rows": rows, **options}, params=query
        )

    def predict(self, version, rows, query=None, **options):
        return ok(self.ask(version, rows, query, **options))

    def describe(self, version):
        return ok(self.api.get(f"{self.path(version)}/description"))

    def rows(self, dataset, limit=100):
        return ok(self.api.get(f"/datasets/{dataset['id']}/rows", params={"limit": limit}))["rows"]

    def promote(self, version, alias="production"):
        path = f"/models/{version['name']}/aliases/{alias}"
        return ok(self.api.put(path, json={"version": version["version"]}))

    def running(self, job, attempt=1):
        """The job, once this attempt at it is under way."""

        def begun():
            found = ok(self.api.get(f"/jobs/{job['id']}"))
            return found["attempts"] == attempt and "epoch" in found["progress"]["stage"] and found

        return until(begun)

    def long_job(self, dataset, epochs=100_000, **request):
        """A job on PlayTennis that is under way, and by default lasts for minutes."""
        request["params"] = ENDLESS["params"] | {"epochs": epochs}
        return self.running(ok(self.submit(dataset, target="play", **ENDLESS | request), 202))

    def trainers(self):
        """The processes that are doing jobs."""
        family, found = self.part("trainers"), []
        for process in family[1:]:
            with suppress(psutil.NoSuchProcess):  # The kernels' compiler has a lower priority.
                found += [process] if process.nice() == family[0].nice() else []
        return list(filter(is_alive, found))

    def store(self):
        """This service's stores, opened here. S3 also needs its `AWS_…` variables to be set."""
        return Store(Settings(**{k: v for k, v in self.settings.items() if k.islower()}))

    def command_line(self, *arguments):
        """Run a command that works on this service's stores."""
        variables = environment(**self.settings)
        return subprocess.run(
            [*self.program, *map(str, arguments)], env=variables, capture_output=True, text=True
        )


def as_exported(version):
    """A version's record, less the lists that give training rows' targets."""
    evaluation = {key: each for key, each in version["evaluation"].items() if key != "residuals"}
    emptied = {key: [] for key in ("mistakes", "mislabelled") if key in evaluation}
    return version | {"evaluation": evaluation | emptied}
