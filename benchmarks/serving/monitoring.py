"""Monitoring: its alarms on real tables, what it costs a server, and a report on a large log."""

import os
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import mean, median

import numpy as np

from benchmarks.shared.adult_models import (
    LOGISTIC,
    adult_rows,
    batch_milliseconds,
    single_row_rate,
    train_on_adult,
)
from benchmarks.shared.measuring import (
    RUNS,
    heading,
    megabytes,
    row,
    scaled,
    seconds,
    spread,
    watching,
)
from benchmarks.shared.tables import RealTable, real_tables
from plainfit.monitoring import segments
from plainfit.monitoring.baselines import find_baseline
from plainfit.monitoring.traffic import Entries
from plainfit.prediction import model_cache
from plainfit.store import prediction_log, versions
from plainfit.tabular.policy import Policy
from plainfit.tabular.raw_table import Records
from tests.support.drift import CHANGES, Sampler
from tests.support.servers import Server, ok, until

REPORTS = {20: 20, 100: 20, 500: 20, 2000: 10, 10_000: 4, 100_000: 1}
"""For each size of sample, how many are drawn of each table in a run."""
LEAST_ALTERED = 0.1
LOGGED_ROWS = scaled(10_000_000)
WITHOUT_COUNTING = """
import sys
if "web" in sys.orig_argv:
    from plainfit.monitoring.recorder import Recorder
    Recorder.observe = lambda *arguments: None
"""


def _sampler(server: Server, table: RealTable) -> Sampler:
    """Of the test file's rows, for a model that the service trained on the training file."""
    request = {"task": table.task, "params": {"rounds": 30}, "evaluate": {"method": "holdout"}}
    dataset = server.upload(table.path("train"))
    record = server.train(dataset, "gradient_boosting", table.target, **request)
    store, name = server.store(), record["name"]
    with store.database.open() as connection:
        loaded = model_cache.load(store, versions.find(connection, name))
    rows = Records(server.rows(server.upload(table.path("test")), 100_000))
    batch = loaded.reader.read(rows, Policy(invalid="skip"))
    return Sampler(loaded.model, find_baseline(store, name, 1), batch)


def alarms(folder: Path) -> None:
    with Server(folder / "tables") as server:
        samplers = {table.name: _sampler(server, table) for table in real_tables()}
    heading("False alarms", *(f"{size:,} rows" for size in REPORTS))
    rates = []
    for name, sampler in samplers.items():
        rates.append(
            [
                np.mean([sampler.report(size)["drifted"] for _ in range(count * RUNS)])
                for size, count in REPORTS.items()
            ]
        )
        row(f"`{name}`", *(f"{rate:.1%}" for rate in rates[-1]))
    row("All", *(f"{rate:.2%}" for rate in np.mean(rates, axis=0)))
    altering = f"Of those that alter {LEAST_ALTERED:.0%} of cells"
    heading("In 500 rows", "Named first, of all columns", altering, "Missed among those")
    for change in CHANGES:
        trials = [
            (f"{name}.{column}", altered, caught)
            for name, sampler in samplers.items()
            for column, altered, caught in sampler.trials(change)
        ]
        real = [trial for trial in trials if trial[1] >= LEAST_ALTERED]
        scores = (f"{sum(caught for *_, caught in each)} of {len(each)}" for each in (trials, real))
        row(change, *scores, ", ".join(name for name, _, caught in real if not caught))


def _set_log(server: Server, enabled: bool) -> None:
    ok(server.api.put(f"/models/{LOGISTIC['name']}/log", json={"enabled": enabled}))


def cost(folder: Path) -> None:
    """As in the serving benchmark. Counting has no switch, so one server is patched to lack it."""
    (folder / "sitecustomize.py").write_text(WITHOUT_COUNTING)
    path = os.pathsep.join(filter(None, (str(folder), os.environ.get("PYTHONPATH"))))
    rates, times = defaultdict(list), defaultdict(list)
    with (
        Server(folder / "plain", PYTHONPATH=path, trainers=1) as plain,
        Server(folder / "watched", trainers=1) as watched,
    ):
        for server in (plain, watched):
            train_on_adult(server, LOGISTIC["name"])
            server.stop()
            server.settings["trainers"] = 0
            server.start()
        for _ in range(min(RUNS, 3)):
            for way, server in (
                ("Neither", plain),
                ("Counting", watched),
                ("And the log", watched),
            ):
                _set_log(server, way == "And the log")
                rates[way].append(single_row_rate(server, LOGISTIC))
                # The median would leave out the turns of the threads that count and log.
                times[way].append(mean(batch_milliseconds(server, LOGISTIC, 250)))
                time.sleep(1.2)  # Its last write must not fall into the next one's turn.
        counted = (
            ok(each.api.get(f"{each.path(LOGISTIC)}/monitoring")) for each in (plain, watched)
        )
        assert [report["row_count"] > 0 for report in counted] == [False, True]
        report = ok(watched.api.get(f"{watched.path(LOGISTIC)}/monitoring"))
        assert not report["dropped"]
    heading("Monitoring", "Requests a second", "Cost", "1,000 rows, ms", "Cost")
    for way in rates:
        fewer = 1 - median(rates[way]) / median(rates["Neither"])
        slower = 1 - median(times["Neither"]) / median(times[way])
        row(way, spread(rates[way]), f"{fewer:.1%}", spread(times[way]), f"{slower:.1%}")


def _fill_log(server: Server) -> None:
    """Copies of Adult's test rows over six days, each with an outcome, as merged segments."""
    _set_log(server, True)
    answers = server.predict(LOGISTIC, adult_rows(15_000))
    until(lambda: ok(server.api.get(f"/models/{LOGISTIC['name']}/log"))["row_count"])
    store, rng = server.store(), np.random.default_rng(0)
    with store.database.open() as connection:
        [first] = prediction_log.between(connection, LOGISTIC["name"], 0, np.inf)
    entries = Entries.joined(
        [segments.read_entries(store, first)] * (segments.FULL_BYTES // first.size)
    )
    count = -(-LOGGED_ROWS // len(entries.ids))
    assert entries.ids[: len(answers["ids"])] == answers["ids"]
    for number, at in enumerate(np.linspace(time.time() - 6 * 86_400, time.time() - 60, count)):
        ids = [f"order-{number}-{row}" for row in range(len(entries.ids))]
        copy = replace(entries, ids=ids, times=np.full(len(ids), at))
        segment = segments.save(store, LOGISTIC["name"], 1, copy)
        truths = segments.Truths.unknown(len(ids))
        truths.values[:] = rng.random(len(ids)) < copy.probabilities[:, 1]
        segment = segments.with_outcomes(store, segment, copy, truths)
        with store.database.write() as connection:
            prediction_log.add(connection, segment)


def large_log(folder: Path) -> None:
    with Server(folder / "large") as server:
        train_on_adult(server, LOGISTIC["name"])
        _fill_log(server)
        _, worker = server.part("web")
        [before], found = megabytes([worker]), {}
        outcomes = {"outcomes": [{"id": f"order-0-{n}", "actual": ">50K"} for n in range(1000)]}

        def report() -> None:
            found.update(ok(server.api.get(f"{server.path(LOGISTIC)}/monitoring")))

        def send() -> None:
            sent = server.api.post(f"/models/{LOGISTIC['name']}/outcomes", json=outcomes)
            assert ok(sent)["matched"] == 1000

        heading("A large log", "Seconds", "Web worker, MB", "Its child, MB")
        for work, title in ((report, "A report"), (send, "Sending 1,000 outcomes")):
            with watching(lambda: [worker]) as own, watching(worker.children) as child:
                taken = [seconds(work) for _ in range(min(RUNS, 3))]
            row(title, spread(taken), f"{before:.0f} to {max(own):.0f}", max(child))
        print(f"\nThe report scored {found['live']['row_count']:,} outcomes.")


def main(folder: Path) -> None:
    alarms(folder)
    cost(folder)
    large_log(folder)
