"""What becomes of a job when its process is killed, cancelled or over a limit."""

import signal

import numpy as np
import pytest

from plainfit.jobs.progress import saved_progress
from plainfit.store import jobs, migrations, tables
from tests.support.servers import ENDLESS, SUNNY, TENNIS, Server, is_alive, ok, refused, until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def service(stores, tmp_path_factory):
    settings = {"trainers": 1, "max_queued_jobs": 2, "job_memory_bytes": 250 * 2**20, **stores()}
    with Server(tmp_path_factory.mktemp("jobs"), **settings) as server:
        server.tennis = server.upload(TENNIS)
        yield server


def kill_trainers(server):
    for process in server.trainers():
        process.kill()


def test_a_killed_job_runs_again_and_makes_one_version(service):
    job = service.long_job(service.tennis)
    brief = job["request"] | {"params": job["request"]["params"] | {"epochs": 1}}
    with service.store().database.write() as connection:  # So that the second attempt ends.
        this_job = tables.jobs.update().where(tables.jobs.c.id == job["id"])
        connection.execute(this_job.values(request=brief))
    kill_trainers(service)
    job = service.ended(job)
    assert (job["state"], job["attempts"]) == ("succeeded", 2)
    assert len(ok(service.api.get(f"/models/{job['result']['name']}/versions"))["items"]) == 1


def test_a_job_that_keeps_dying_fails_after_three_attempts(service):
    job = service.long_job(service.tennis)
    for attempt in (1, 2, 3):
        service.running(job, attempt)
        kill_trainers(service)
    job = service.ended(job)
    assert (job["state"], job["attempts"], job["error"]["code"]) == ("failed", 3, "job_died")


def test_the_queue_is_bounded_and_cancelling_ends_the_work(service):
    queued = [service.long_job(service.tennis)]
    processes = service.trainers()
    queued += [ok(service.submit(service.tennis, target="play", **ENDLESS), 202) for _ in range(2)]
    response = service.submit(service.tennis, "id3", "play")
    refused(response, 429, "queue_full")
    assert response.headers["Retry-After"]
    assert "plainfit_queue_depth 2.0" in service.api.get(f"{service.url}/metrics").text
    for job in reversed(queued):
        assert ok(service.api.post(f"/jobs/{job['id']}/cancel"))["state"] == "cancelled"
    until(lambda: processes and not any(map(is_alive, processes)))
    refused(service.api.get(f"/models/{queued[0]['request']['name']}"), 404, "not_found")


def test_a_job_over_its_memory_fails_alone(service):
    numbers = np.random.default_rng(0).normal(size=(20_000, 2))
    dataset = service.upload("a,b\n" + "".join(f"{a:.4f},{b:.4f}\n" for a, b in numbers))
    wide = {"hidden": [4096, 1], "batch_size": 20_000}
    response = service.submit(dataset, "neural_network", "b", wait=60, params=wide)
    refused(response, 422, "memory_limit", "PLAINFIT_JOB_MEMORY_BYTES")
    assert service.train(service.tennis, "naive_bayes", "play")["version"] == 1


def test_the_kernels_are_compiled_before_a_time_limit_starts(tmp_path):
    def stage():
        return ok(server.api.get(f"/jobs/{job['id']}"))["progress"]["stage"]

    with Server(tmp_path, NUMBA_CACHE_DIR=tmp_path / "kernels") as server:
        job = ok(server.submit(server.upload(TENNIS), "auto", "play"), 202)
        until(lambda: stage() == "compiling the kernels")
        until(lambda: stage() != "compiling the kernels", 900)
        compiled = {path.name.partition(".")[0] for path in tmp_path.glob("kernels/*/*.nbc")}
    assert {"histogram_kernels", "cart_kernels"} <= compiled


def test_a_stage_that_comes_soon_after_the_last_is_shown(tmp_path):
    def progress():
        with store.database.open() as connection:
            return jobs.find(connection, attempt.job)["progress"]

    migrations.prepare(store := Server(tmp_path).store())
    with store.database.write() as connection:
        attempt = jobs.claim(connection, jobs.add(connection, jobs.Order("train", {}, [])), 60)
    with saved_progress(store, attempt) as report:
        for last in ("fitting", "scoring"):
            report(0.5, "reading")
            report(0.2, last)
            until(lambda last=last: progress() == {"fraction": 0.5, "stage": last})


def test_a_job_over_its_time_fails(tmp_path):
    with Server(tmp_path, job_seconds=1) as server:
        response = server.submit(server.upload(TENNIS), target="play", wait=60, **ENDLESS)
        refused(response, 422, "time_limit", "PLAINFIT_JOB_SECONDS")


@pytest.mark.parametrize(
    ("how", "attempt"),
    [
        (signal.SIGTERM, 1),
        (signal.SIGINT, 1),
        (None, 2),
    ],
)
def test_a_restart_keeps_the_answers_and_resumes_the_job(tmp_path, how, attempt):
    """A job that is handed back has lost no attempt."""
    with Server(tmp_path, lease_seconds=2) as server:
        version = server.train(tennis := server.upload(TENNIS), "naive_bayes", "play")
        answers, job = server.predict(version, [SUNNY]), server.long_job(tennis)
        assert (server.stop(how) if how else server.kill_all()) in (0, None)
        server.start()
        assert server.predict(version, [SUNNY]) == answers
        until(lambda: server.running(job, attempt)["started_at"] > job["started_at"])
