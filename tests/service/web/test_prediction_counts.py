"""The counts for each version that `/metrics` gives."""

import random
from collections import Counter
from types import SimpleNamespace

from plainfit.web import prediction_counts
from plainfit.web.prediction_counts import PredictionCounts


def worker(folder, process_id, monkeypatch):
    with monkeypatch.context() as own:
        own.setattr("os.getpid", lambda: process_id)
        return PredictionCounts(folder)


def observe(counts, name, version, rows, unseen=0):
    batch = SimpleNamespace(table=range(rows), unseen={"wind": range(unseen)})
    counts.observe(SimpleNamespace(name=name, version=version), batch)


def figures(counts):
    return {
        (each.name, each.labels["model"], int(each.labels["version"])): each.value
        for family in counts.collect()
        for each in family.samples
    }


def test_counts_are_summed_over_workers_that_remember_few_versions(tmp_path, monkeypatch):
    monkeypatch.setattr(prediction_counts, "_MOST_REMEMBERED", 2)
    workers = [worker(tmp_path, process_id, monkeypatch) for process_id in (1, 2)]
    choose, expected = random.Random(0), Counter()
    for _ in range(300):
        version = choose.choice(["m", "m1", "m" * 63]), choose.choice([1, 11])
        rows, unseen = choose.randint(1, 9), choose.randint(0, 2)
        observe(choose.choice(workers), *version, rows, unseen)
        expected["plainfit_predictions_total", *version] += rows
        expected["plainfit_unseen_values_total", *version] += unseen
    assert figures(workers[0]) == figures(workers[1]) == expected
    assert (tmp_path / "1.predictions").stat().st_size == 6 * prediction_counts._RECORD.itemsize


def test_counts_go_on_after_an_ended_worker_and_a_record_cut_short(tmp_path, monkeypatch):
    observe(worker(tmp_path, 1, monkeypatch), "m", 1, rows=2)
    with (tmp_path / "1.predictions").open("ab") as file:
        file.write(b"half")
    successor = worker(tmp_path, 1, monkeypatch)
    assert figures(successor)["plainfit_predictions_total", "m", 1] == 2
    observe(successor, "m", 1, rows=3)
    assert figures(successor)["plainfit_predictions_total", "m", 1] == 5


def test_a_file_that_cannot_be_written_fails_no_prediction(tmp_path):
    counts = PredictionCounts(tmp_path / "gone")
    observe(counts, "m", 1, rows=2)
    (tmp_path / "gone").mkdir()
    observe(counts, "m", 1, rows=3)
    assert figures(counts)["plainfit_predictions_total", "m", 1] == 3
