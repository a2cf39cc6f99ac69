"""Random processes are killed while clients upload, train and promote."""

import random
import socket
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest

from plainfit import Client
from tests.support.servers import ENDLESS, SUNNY, TENNIS, Server, is_alive, ok, until


def work(server, name, done, acknowledged):
    client = server.client()
    while not done.is_set():
        with suppress(httpx.TransportError):
            sent = client.post("/datasets", content=TENNIS.read_bytes())
            assert sent.status_code in (201, 503), sent.text
            if sent.is_success:
                acknowledged["datasets"].append(sent.json()["id"])
                request = ENDLESS | {"name": name, "dataset": sent.json()["id"], "target": "play"}
                request["params"] = ENDLESS["params"] | {"epochs": 100}
                job = client.post("/models?wait=2", json=request).json()
                acknowledged["jobs"].append(job.get("id") or job["job"])
            if (latest := client.get(f"/models/{name}@latest")).is_success:
                body = {"version": latest.json()["version"]}
                moved = client.put(f"/models/{name}/aliases/production", json=body)
                acknowledged[name] = ok(moved)["version"]
        time.sleep(0.05)


def is_listening(server):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(server.settings["port"]))) == 0


def kill_at_random(server, rng, kills):
    """Returns every process that was seen."""
    seen = set()
    for _ in range(kills):
        time.sleep(rng.uniform(0.2, 2.5))
        seen |= set(family := server.family())
        victims = family if rng.random() < 0.1 else [rng.choice(family)]
        for victim in victims:
            with suppress(psutil.NoSuchProcess):
                victim.kill()
        if family[0] in victims:
            server.stop()
            until(lambda: not is_listening(server))
            server.start()
    return seen


@pytest.mark.parametrize(
    "kills",
    [pytest.param(8, marks=pytest.mark.slow), pytest.param(50, marks=pytest.mark.exhaustive)],
)
def test_nothing_acknowledged_is_lost(tmp_path, stores, kills):
    acknowledged, done = {"datasets": [], "jobs": []}, threading.Event()
    with Server(tmp_path, workers=2, lease_seconds=2, **stores()) as server:
        with ThreadPoolExecutor() as pool:
            clients = [pool.submit(work, server, name, done, acknowledged) for name in "ab"]
            try:
                until(lambda: "a" in acknowledged and "b" in acknowledged)
                seen = kill_at_random(server, random.Random(1), kills)
            finally:
                done.set()
            assert [client.result() for client in clients] == [None, None]
        client = Client(server.url)
        for id in acknowledged["datasets"]:
            assert client.download(id, "original") == TENNIS.read_bytes()
            assert client.download(id).splitlines()[1:] == TENNIS.read_bytes().splitlines()[1:]
        jobs = [server.ended(job) for job in client.jobs()]
        assert {job["id"] for job in jobs} >= set(acknowledged["jobs"])
        assert {job["error"]["code"] for job in jobs if job["error"]} <= {"job_died"}
        made = [job["result"] for job in jobs if job["result"]]
        stored = [version for name in "ab" for version in client.versions(name)]
        assert sorted(map(server.path, made)) == sorted(map(server.path, stored))
        assert all(server.predict(version, [SUNNY])["predictions"] == ["no"] for version in stored)
        assert all(client.model(name)["version"] >= acknowledged[name] for name in "ab")
        print(
            len(acknowledged["datasets"]),
            "datasets;",
            Counter((j["state"], j["attempts"]) for j in jobs),
        )
    until(lambda: not any(map(is_alive, seen)))
    assert '"event":"bug"' not in server.log.read_text()
