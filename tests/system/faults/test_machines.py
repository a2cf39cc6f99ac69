"""Processes that share no disk act as one service."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.support.servers import SUNNY, TENNIS, Server, ok, refused

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def machines(external, tmp_path_factory):
    """Two servers that do not train, and two workers."""
    settings = {"lease_seconds": 2, **external.fresh()}
    with ExitStack() as stack:
        yield [
            stack.enter_context(Server(tmp_path_factory.mktemp(kind), kind, trainers=n, **settings))
            for kind, n in (("worker", 1), ("worker", 1), ("serve", 0), ("serve", 0))
        ]


def test_upload_to_one_and_predict_on_the_other(machines):
    *_, first, second = machines
    version = first.train(first.upload(TENNIS), "naive_bayes", "play")
    assert second.predict(version, [SUNNY])["probabilities"][0]["no"] == pytest.approx(
        0.720067, 1e-6
    )
    ok(first.api.delete(first.path(version)), 204)
    refused(second.ask(version, [SUNNY]), 404, "not_found")
    assert not [path for each in machines for path in each.data.iterdir() if path.name != "scratch"]


def test_a_job_outlives_its_worker_and_the_queue_s_memory(machines, external):
    *workers, first, second = machines
    job = first.long_job(tennis := first.upload(TENNIS), epochs=2000)
    [busy] = [worker for worker in workers if worker.trainers()]
    busy.kill_all()
    second.running(job, attempt=2)
    waiting = ok(first.submit(tennis, "naive_bayes", "play"), 202)
    external.stop("redis")
    unsent = ok(first.submit(tennis, "naive_bayes", "play"), 202)
    refused(first.api.get(f"{first.url}/health/ready"), 503, "unavailable", "queue")
    external.start("redis")
    assert [second.ended(each)["result"]["version"] for each in (job, waiting, unsent)] == [1, 1, 1]


def test_an_alias_flips_under_load_with_no_error_and_no_stale_answer(machines):
    """Each flip is to a newer version, so an answer is stale if it is below the last flip."""
    servers, done, promoted = machines[2:], threading.Event(), 1
    tennis, request = servers[0].upload(TENNIS), {"name": "flip", "evaluate": {"method": "none"}}
    submitted = [servers[0].submit(tennis, "naive_bayes", "play", **request) for _ in range(101)]
    versions = sorted(map(servers[0].result, submitted), key=lambda each: each["version"])
    servers[0].promote(versions[0])

    def ask(server):
        client, seen = server.client(), set()
        while not done.is_set():
            least = promoted
            answer = ok(client.post("/models/flip/predict", json={"rows": [SUNNY]}))
            assert least <= answer["version"] <= promoted + 1
            seen.add(answer["version"])
        return seen

    with ThreadPoolExecutor(16) as pool:
        clients = [pool.submit(ask, servers[number % 2]) for number in range(16)]
        try:
            for version in versions[1:]:
                promoted = servers[promoted % 2].promote(version)["version"]
        finally:
            done.set()
        assert len(set().union(*(client.result() for client in clients))) > 50
