"""Serving one model from one worker on one core, with wrk on another. Servers take turns.

`SERVERS` picks among them, by words of their titles.
"""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import httpx
import psutil

from benchmarks.shared import data
from benchmarks.shared.adult_models import ALGORITHMS, adult_rows, train_on_adult
from benchmarks.shared.measuring import RUNS, heading, load, megabytes, row, seconds, spread
from tests.support.servers import Server, until
from tests.support.stores import free_ports
from tests.support.tables import ROOT, peer_python

GUNICORN = "gunicorn --no-control-socket -b 127.0.0.1:{port} -k "
ON_THREADS = GUNICORN + "gthread --threads 16 benchmarks.peers."
ON_LOOP = GUNICORN + "uvicorn_worker.UvicornWorker benchmarks.peers."
OURS = "plainfit serve --port {port} --workers 1 --trainers 0 --data-dir ../ours/data"
QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "BENTOML_DO_NOT_TRACK": "true",
    "PYTHONPATH": str(ROOT),
}


class Contender(NamedTuple):
    environment: str | None
    command: str
    path: str = "/predict"
    key: str = "rows"


CONTENDERS = {
    **{
        f"plainfit, `{name}`": Contender(None, OURS, f"/api/v1/models/{name}@production/predict")
        for name in ALGORITHMS
    },
    "plainfit, logistic regression by KServe's protocol": Contender(
        None, OURS, "/v2/models/logistic_regression/infer", "inputs"
    ),
    "plainfit, logistic regression by MLflow's protocol": Contender(
        None, OURS, "/mlflow/logistic_regression/invocations", "dataframe_records"
    ),
    **{
        f"ONNX Runtime {where}, {title}": Contender("onnx", f"env GRAPH={graph}.onnx {command}")
        for where, command in (
            ("behind Flask", ON_THREADS + "onnx_script:app"),
            ("on an event loop", ON_LOOP + "onnx_script:on_loop"),
        )
        for title, graph in (("logistic regression", "logistic"), ("500 trees", "trees"))
    },
    "Flask, pandas and scikit-learn": Contender("scikit-learn", ON_THREADS + "flask_script:app"),
    "MLServer": Contender("mlserver", "mlserver start .", "/v2/models/adult/infer", "inputs"),
    "BentoML": Contender(
        "bentoml", "bentoml serve benchmarks.peers.bento:Adult --host 127.0.0.1 --port {port}"
    ),
    "MLflow": Contender(
        "mlflow",
        "mlflow models serve -m model --env-manager local -p {port}",
        "/invocations",
        "dataframe_records",
    ),
    "An empty application on an event loop": Contender("onnx", ON_LOOP + "empty:app"),
}


def _body(key: str, rows: list[dict[str, Any]]) -> dict[str, Any]:
    if key != "inputs":
        return {key: rows}
    kinds = {name: ("FP64", "np") if name in data.NUMBERS else ("BYTES", "str") for name in rows[0]}
    inputs = [
        {"name": name, "shape": [len(rows), 1], "datatype": kind, "data": [r[name] for r in rows]}
        | {"parameters": {"content_type": codec}}
        for name, (kind, codec) in kinds.items()
    ]
    return {"inputs": inputs, "parameters": {"content_type": "pd"}}


def _measure(contender: Contender, folder: Path) -> dict[str, Any]:
    python = peer_python(contender.environment) if contender.environment else Path(sys.executable)
    ports = dict(zip(("HTTP", "GRPC", "METRICS"), map(str, free_ports(3)), strict=True))
    variables = os.environ | QUIET | {f"MLSERVER_{kind}_PORT": port for kind, port in ports.items()}
    variables |= {
        "MLSERVER_HOST": "127.0.0.1",
        "MLSERVER_PARALLEL_WORKERS": "0",
        "MLSERVER_DEBUG": "0",
    }
    variables |= {"PLAINFIT_PREDICT_KEY": "key", "PATH": f"{python.parent}:{os.environ['PATH']}"}
    url = f"http://127.0.0.1:{ports['HTTP']}{contender.path}"
    one, many = (_body(contender.key, adult_rows(count)) for count in (1, 1000))
    client = httpx.Client(
        headers={"Authorization": "Bearer key", "Content-Type": "application/json"}
    )

    def ready() -> bool | None:
        with suppress(httpx.TransportError):
            return client.post(url, json=one).is_success

    command = ["taskset", "-c", "0", *contender.command.format(port=ports["HTTP"]).split()]
    with (folder / "log").open("w") as log:
        process = psutil.Popen(command, cwd=folder, env=variables, stdout=log, stderr=log)
    try:
        found = {"start": seconds(lambda: until(ready))}
        load(folder, [url], one, duration=1)
        found["rate"], _, _, errors = load(folder, [url], one)
        assert not errors
        found["alone"] = load(folder, [url], one, clients=1, duration=1).rate
        time.sleep(0.5)
        content = json.dumps(many)
        found["batch"] = 1000 * median(
            seconds(lambda: client.post(url, content=content)) for _ in range(21)
        )
        answers = client.post(url, content=content).raise_for_status().json()
        sizes = megabytes([process, *process.children(recursive=True)])
    finally:
        for each in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()
    labels = answers["outputs"][0]["data"] if "outputs" in answers else answers.get("predictions")
    return found | {"worker": max(sizes), "all": sum(sizes), "labels": labels}


def main(folder: Path) -> None:
    with Server(folder / "ours") as server:
        for algorithm in ALGORITHMS:
            train_on_adult(server, algorithm)
    wanted = os.environ.get("SERVERS", "").split()
    contenders = {
        title: each
        for title, each in CONTENDERS.items()
        if not wanted or any(word in title for word in wanted)
    }
    for name in {each.environment for each in contenders.values()} - {None}:
        (folder / name).mkdir()
        saving = "graphs" if name == "onnx" else "pipelines"
        command = [peer_python(name), "-m", f"benchmarks.peers.{saving}", name]
        subprocess.run(
            command, cwd=folder / name, env=os.environ | QUIET, check=True, capture_output=True
        )
    cores, runs = os.sched_getaffinity(0), defaultdict(list)
    os.sched_setaffinity(0, {1})
    for _ in range(RUNS):
        for title, contender in contenders.items():
            runs[title].append(_measure(contender, folder / (contender.environment or "ours")))
    os.sched_setaffinity(0, cores)
    truth = data.adult("adult.test").dropna().income[:1000]
    heading(
        "Server",
        "Requests/s",
        "With one client",
        "1,000 rows, ms",
        "Worker, MB",
        "All, MB",
        "Start, s",
        "Right of 1,000",
    )
    for title, found in runs.items():
        rate, alone, batch, worker, whole, start = (
            [run[key] for run in found]
            for key in ("rate", "alone", "batch", "worker", "all", "start")
        )
        right = int((truth == found[0]["labels"]).sum()) or "–"
        sizes = median(worker), median(whole)
        row(title, spread(rate), median(alone), spread(batch), *sizes, median(start), right)
