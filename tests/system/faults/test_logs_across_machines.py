"""Counts and logs are exact over workers, machines, restarts and outages."""

import json
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.golden.test_golden import RELEASES
from tests.golden.write import KEY
from tests.service.monitoring.traffic import (
    CUSTOMERS,
    column,
    log_of,
    logged_rows,
    report,
    send_outcomes,
    set_log,
    shares,
)
from tests.support.servers import CHURN, Server, ok

pytestmark = pytest.mark.slow


def ask(servers, version, numbers):
    """Each customer in a request of its own, to each server in turn."""

    def one(number):
        server = servers[number % len(servers)]
        return server.predict(version, [CUSTOMERS[number]], ids=[number])["predictions"][0]

    for server in servers:
        server.describe(version)  # So that the model is loaded.
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(one, numbers))


def test_two_servers_count_and_log_each_row_once(external, tmp_path):
    settings = external.fresh()
    with Server(tmp_path / "a", **settings) as first:
        version = first.train(first.upload(CHURN), "naive_bayes", "churned")
        set_log(first, version)
        with Server(tmp_path / "b", trainers=0, **settings) as second:
            said = ask([first, second], version, range(200))
            with external.frozen("s3"):
                said += ask([first, second], version, range(200, 300))
                report(first, version, 300)
            said += ask([first, second], version, range(300, 400))
        first.stop()  # Both have stopped within a second of their last answer.
        first.settings["trainers"] = 0
        first.start()
        said += ask([first], version, range(400, 450))
        truths = {number: CUSTOMERS[number]["churned"] for number in range(450)}
        found = report(first, version, 450)
        assert ok(send_outcomes(first, version, truths))["matched"] == 450
        assert (found["row_count"], found["dropped"]) == (450, 0)
        regions = Counter(row["region"] for row in CUSTOMERS[:450])
        assert shares(column(found, "region")) == {name: n / 450 for name, n in regions.items()}
        assert shares(found["predictions"]) == {name: n / 450 for name, n in Counter(said).items()}
        logged = sorted(
            (int(row["id"]), row["prediction"], row["churned"])
            for row in logged_rows(first, version)
        )
        assert logged == list(zip(range(450), said, truths.values(), strict=True))
        right = sum(answer == truth for _, answer, truth in logged)
        assert report(first, version)["live"]["metrics"]["accuracy"] == pytest.approx(right / 450)


def test_release_1_0_s_folder_is_monitored_across_a_restart(tmp_path):
    shutil.copytree(RELEASES[0] / "data", tmp_path / "data")
    rows = json.loads((RELEASES[0] / "observed.json").read_text())["rows"]
    with Server(tmp_path, trainers=0) as server:
        server.api = server.client(KEY)
        version = ok(server.api.get("/models/naive_bayes"))
        set_log(server, version)
        server.predict(version, rows)
        server.stop()  # Before its bins have been worked out.
        server.start().api = server.client(KEY)
        found = report(server, version)
        assert found["row_count"] == log_of(server, version)["row_count"] == len(rows)
        assert not found["drifted"]
