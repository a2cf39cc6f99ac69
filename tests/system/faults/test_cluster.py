"""One job on a real Dask cluster: the same results as locally, whatever becomes of the cluster."""

import signal
import socket
import subprocess
import sys

import numpy as np
import pytest

from tests.support.cluster import Cluster
from tests.support.servers import TENNIS, Server, ok, until

pytestmark = pytest.mark.slow

FOREST = {"algorithm": "random_forest", "params": {"trees": 20}}
BOOSTING = {
    "algorithm": "gradient_boosting",
    "params": {"rounds": 250, "max_leaves": 4, "early_stopping": False},
}
NO_REPORT = {"method": "none"}
GRID = {
    "algorithm": "grid_search",
    "params": {"learner": BOOSTING, "grid": {"max_leaves": [2, 3, 4]}, "folds": 4},
    "evaluate": NO_REPORT,
}
REQUESTS = {
    "grid_search": GRID,
    "cross_validation": BOOSTING | {"evaluate": {"method": "cross_validation", "folds": 12}},
    "ensemble": {
        "algorithm": "ensemble",
        "params": {"members": [BOOSTING] * 3 + [FOREST]},
        "evaluate": NO_REPORT,
    },
    "feature_selection": {
        "algorithm": "feature_selection",
        "params": {"learner": BOOSTING, "folds": 3, "count": 2},
        "evaluate": NO_REPORT,
    },
    "auto": {"algorithm": "auto", "params": {"time_limit": 3000}},
}
NETWORK = {"algorithm": "neural_network", "params": {"epochs": 100_000, "early_stopping": False}}
ENDLESS_GRID = GRID | {"params": {"learner": NETWORK, "grid": {}, "folds": 20}}


def table(rows, seed=0):
    """`y` follows `a`, `b` and `kind`. Some cells are empty."""
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(size=(3, rows)).round(3)
    kind, day = rng.choice(["x", "y", "z", ""], rows), rng.integers(1, 29, rows)
    y = np.where(a * b + (kind == "x") + rng.normal(0, 0.3, rows) > 0.3, "yes", "no")
    lines = (
        f"{a},{b},{c},{k},2026-03-{d:02},{y}\n"
        for a, b, c, k, d, y in zip(a, b, c, kind, day, y, strict=True)
    )
    return "a,b,c,kind,day,y\n" + "".join(lines)


def service(folder, **settings):
    server = Server(folder, **settings).start()
    server.small = server.upload(table(400))
    return server


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.add("ann", preload=True)
        cluster.add("bob")
        yield cluster


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    yield (server := service(tmp_path_factory.mktemp("home")))
    server.stop()


@pytest.fixture(scope="module")
def away(cluster, tmp_path_factory):
    settings = {"dask_url": cluster.url, "job_memory_bytes": 500 * 2**20}
    yield (server := service(tmp_path_factory.mktemp("away"), **settings))
    server.stop()
    assert '"event":"bug"' not in server.log.read_text()


@pytest.fixture(scope="module")
def expected(home):
    return learned(home, train(home, GRID))


def submit(server, request):
    return ok(server.submit(server.small, target="y", **request), 202)


def train(server, request):
    return result(server, submit(server, request))


def result(server, job):
    job = server.ended(job)
    assert (job["state"], job["attempts"]) == ("succeeded", 1), job["error"]
    return job["result"]


def untimed(value):
    if isinstance(value, dict):
        return {
            key: untimed(each)
            for key, each in value.items()
            if key not in ("seconds", "model", "text")
        }
    return [*map(untimed, value)] if isinstance(value, list) else value


def learned(server, version):
    """The report, the description and some answers, to the last digit."""
    answers = server.predict(version, server.rows(server.small))["probabilities"]
    return version["evaluation"], untimed(server.describe(version)), answers


def about_cluster(record):
    codes = "cluster_unavailable", "worker_refused"
    return [(each["code"], each["detail"]) for each in record["warnings"] if each["code"] in codes]


def units(cluster):
    return sum(cluster.units_done().values())


def all_busy(cluster):
    return all(cluster.units_running().values())


@pytest.mark.parametrize("name", REQUESTS)
def test_the_cluster_gives_the_model_and_report_of_one_machine(name, home, away, cluster):
    before = cluster.units_done()
    here, there = submit(home, REQUESTS[name]), submit(away, REQUESTS[name])
    here, there = result(home, here), result(away, there)
    assert learned(away, there) == learned(home, here)
    assert there["warnings"] == here["warnings"]
    assert all(count > before[worker] for worker, count in cluster.units_done().items())
    until(cluster.is_empty)


def test_a_table_is_sent_once(away, cluster):
    def received():
        return sum(map(len, cluster.tasks_done("loads").values()))

    before = received()
    train(away, REQUESTS["feature_selection"])
    assert received() - before == 1 + 2  # The table, and each of the two steps' subsets.


def test_scored_rows_are_those_of_one_machine(home, away, cluster, tmp_path):
    """Some rows, far apart, have a category that training did not have."""
    lines = table(90_000, seed=1).splitlines(keepends=True)
    for row in (10, 45_000, 89_000):
        lines[row] = "1,1,1,new,2026-03-01,no\n"
    content, found = "".join(lines), []
    for server in (home, away):
        model = train(server, BOOSTING | {"evaluate": NO_REPORT})["name"]
        request = {"model": model, "dataset": server.upload(content)["id"], "reasons": 1}
        file = {"files": {"file": ("rows.csv", content)}, "data": {"model": model, "reasons": 1}}
        for body in ({"json": request}, file):
            before = units(cluster)
            scored = server.result(server.api.post("/predictions", **body))
            assert units(cluster) - before == 3 * (server is away)
            [unseen] = (each for each in scored["warnings"] if each.get("column") == "kind")
            assert unseen["row_indices"] == [9, 44_999, 88_999]
            saved = server.api.get(f"/datasets/{scored['id']}/download", params={"format": "csv"})
            assert saved.text.count("\n") == 90_001
            found.append((scored["columns"], scored["warnings"], hash(saved.text)))
    assert found[:2] == found[2:]
    until(cluster.is_empty)


def test_small_work_stays_at_home(away, cluster):
    connections = cluster.ask_scheduler(lambda s: s._client_connections_added_total)
    version = away.train(tennis := away.upload(TENNIS), "naive_bayes", "play")
    away.result(
        away.api.post("/predictions", json={"model": version["name"], "dataset": tennis["id"]})
    )
    assert cluster.ask_scheduler(lambda s: s._client_connections_added_total) == connections


def test_a_job_on_the_cluster_shows_its_progress(away, cluster):
    long_grid = GRID | {"params": GRID["params"] | {"folds": 40}}
    done, job = cluster.units_done(), submit(away, long_grid)
    until(lambda: "of 120" in ok(away.api.get(f"/jobs/{job['id']}"))["progress"]["stage"])
    assert not about_cluster(result(away, job)) and cluster.units_done() != done
    until(cluster.is_empty)


def test_two_jobs_share_the_cluster(away, cluster, expected):
    jobs = submit(away, GRID), submit(away, GRID)
    until(
        lambda: (
            cluster.ask_scheduler(lambda s: sum(bool(c.wants_what) for c in s.clients.values()))
            == 2
        )
    )
    for version in [result(away, job) for job in jobs]:
        assert learned(away, version) == expected and not about_cluster(version)
    until(cluster.is_empty)


@pytest.mark.parametrize("how", ["cancelled", "killed"])
def test_a_job_that_is_stopped_leaves_nothing_running(how, away, cluster):
    job = submit(away, ENDLESS_GRID)
    until(lambda: all_busy(cluster))
    if how == "killed":
        away.kill_all()
    else:
        ok(away.api.post(f"/jobs/{job['id']}/cancel"))
    until(cluster.is_empty, 30)
    if how == "killed":
        away.start()
        ok(away.api.post(f"/jobs/{job['id']}/cancel"))
        until(cluster.is_empty, 30)


def test_a_job_over_its_time_fails_and_leaves_nothing_running(cluster, tmp_path):
    with Server(tmp_path, dask_url=cluster.url, job_seconds=4) as server:
        server.small = server.upload(table(400))
        job = submit(server, ENDLESS_GRID)
        until(lambda: all_busy(cluster))
        assert server.ended(job)["error"]["code"] == "time_limit"
        until(cluster.is_empty, 30)


def test_a_unit_over_the_memory_limit_fails_its_job(away, cluster):
    wide = {"algorithm": "neural_network", "params": {"hidden": [4096, 1], "batch_size": 20_000}}
    params = {"learner": wide, "grid": {}, "folds": 2}
    request = {"params": params, "evaluate": NO_REPORT}
    job = ok(away.submit(away.upload(table(40_000)), "grid_search", "y", **request), 202)
    assert away.ended(job)["error"]["code"] == "memory_limit"
    until(cluster.is_empty)


def test_auto_keeps_its_time_limit_while_another_job_holds_every_worker(away, cluster):
    other = submit(away, ENDLESS_GRID)
    until(lambda: all_busy(cluster))
    version = train(away, {"algorithm": "auto", "params": {"time_limit": 3}})
    assert "time_limit_reached" in {each["code"] for each in version["warnings"]}
    ok(away.api.post(f"/jobs/{other['id']}/cancel"))
    until(cluster.is_empty, 30)


def test_a_worker_of_another_release_is_refused_by_name(away, cluster, expected, tmp_path):
    (metadata := tmp_path / "plainfit-0.9.dist-info").mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: plainfit\nVersion: 0.9\n")
    cluster.add("old", PYTHONPATH=tmp_path)
    version, done = train(away, GRID), cluster.units_done()
    cluster.kill("old")
    [(code, detail)] = about_cluster(version)
    assert code == "worker_refused" and '"old"' in detail and "plainfit 0.9" in detail
    assert learned(away, version) == expected and done["old"] == 0


def test_workers_that_die_cost_only_their_tasks(away, cluster, expected):
    """First the worker that loaded the table dies, in mid-task. Then the last one does."""
    before, job = units(cluster), submit(away, GRID)
    until(lambda: units(cluster) > before and all_busy(cluster))
    held = set(cluster.ask_scheduler(lambda s: [*s.tasks]))
    loaded = {
        name: len(held.intersection(keys)) for name, keys in cluster.tasks_done("loads").items()
    }
    cluster.kill(max(loaded, key=loaded.get))
    version = result(away, job)
    assert learned(away, version) == expected and not about_cluster(version)

    before, job = units(cluster), submit(away, GRID)
    until(lambda: units(cluster) > before)
    cluster.kill(*cluster.workers)
    for version in (result(away, job), train(away, GRID)):
        [(code, detail)] = about_cluster(version)
        assert code == "cluster_unavailable" and "no worker" in detail
        assert learned(away, version) == expected


@pytest.mark.parametrize(
    "fault", [signal.SIGKILL, pytest.param(signal.SIGSTOP, marks=pytest.mark.exhaustive)]
)
def test_a_job_goes_on_at_home_when_the_scheduler_is_lost(fault, expected, tmp_path):
    with Cluster(tmp_path / "cluster") as cluster, Server(tmp_path, dask_url=cluster.url) as server:
        cluster.add("ann")
        server.small = server.upload(table(400))
        job = submit(server, GRID)
        until(lambda: units(cluster))
        cluster.client.close()
        cluster.scheduler.send_signal(fault)
        for version in (result(server, job), train(server, GRID)):
            [(code, detail)] = about_cluster(version)
            assert code == "cluster_unavailable" and "out of reach" in detail
            assert learned(server, version) == expected


def test_a_job_is_done_at_home_when_the_scheduler_never_says_a_word(expected, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with Server(tmp_path, dask_url=url) as server:
            server.small = server.upload(table(400))
            version = train(server, GRID)
            [(code, detail)] = about_cluster(version)
            assert code == "cluster_unavailable" and "out of reach" in detail
            assert learned(server, version) == expected


def test_without_a_cluster_dask_is_never_imported():
    code = "import sys, plainfit.app, plainfit.jobs.worker, plainfit.settings as s\n"
    code += "with plainfit.jobs.attempt._job_run(s.Settings(), print): print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "plainfit.jobs.score" in loaded and not {"dask", "distributed"} & set(loaded)
