"""The same values make the same table, by whichever road they reach a model."""

import csv
import io
import json
import random
from datetime import date, timedelta

import openpyxl
import pytest
from pytest import approx

from tests.support.servers import ok

NAMES = ["fee", "count", "day", "grade", "y"]
SWAP = {"A": "B", "B": "A"}
RECIPE = {
    "missing": "-999,unknown",
    "replace": json.dumps(
        {"count": {"ten": "10", "1": "2", "2": "1"}, "grade": SWAP | {"x": None}}
    ),
}


def european(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def draw_row(rng):
    """For each column: what it means, how a person types it, and how a program holds it."""
    fee = rng.choice([rng.randint(1001, 9999) / 1000, rng.randint(10**4, 10**5) / 10])
    count, grade = rng.randint(1, 4), rng.choice("ABC")
    day = date(2023, 1, 1) + timedelta(days=rng.randint(0, 700))
    marker = [(None, "-999", -999), (None, "unknown", "unknown"), (None, "", None)]
    usual = [
        (fee, european(fee), fee),
        ({1: 2, 2: 1}.get(count, count), str(count), count),
        (day.isoformat(), f"{day:%d/%m/%Y}", day),
        (SWAP.get(grade, grade), grade, grade),
    ]
    odd = [marker, [*marker, *[(10, "ten", "ten")] * 3], marker, [*marker, (None, "x", "x")]]
    cells = [rng.choice(o) if rng.random() < 0.25 else u for u, o in zip(usual, odd, strict=True)]
    y = rng.randint(-5000, 5000) / 100
    return [*cells, (y, european(y), y)]


def as_csv(rows, delimiter=";"):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([NAMES, *rows])
    return text.getvalue().encode()


def as_workbook(rows):
    book = openpyxl.Workbook()
    for row in (NAMES, *rows):
        book.active.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def as_records(rows):
    return json.loads(json.dumps([dict(zip(NAMES, row, strict=True)) for row in rows], default=str))


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_every_road_gives_the_same_table(server, seed):
    """A regression on random targets gives every cell a weight, so its answers show the table.

    The oracle is a twin, trained on and asked about the values as they were meant, with no recipe.
    """
    rng = random.Random(seed)
    drawn = [draw_row(rng) for _ in range(80)]
    meant, typed_in, held = ([[cell[way] for cell in row] for row in drawn] for way in range(3))
    mixed = [[cell[rng.choice((1, 2))] for cell in row] for row in drawn]
    request = {"evaluate": {"method": "none"}}
    twin = server.train(server.upload(as_csv(meant, ",")), "linear_regression", "y", **request)
    expected = server.predict(twin, as_records(meant))["predictions"]
    dataset = server.upload(as_csv(typed_in), **RECIPE)
    version = server.train(dataset, "linear_regression", "y", **request)
    name, predict = version["name"], f"{server.path(version)}/predict"

    def scored(**sent):
        result = server.result(server.api.post("/predictions", **sent))
        assert result["warnings"] == []
        return [row["prediction"] for row in server.rows(result)]

    def of_dataset(dataset):
        return scored(json={"model": name, "dataset": dataset["id"]})

    def of_file(content):
        return scored(files={"file": content}, data={"model": name})

    def at_once(path, **sent):
        return ok(server.api.post(path, **sent))["predictions"]

    def v2(rows):
        inputs = [
            {
                "name": column,
                "shape": [len(rows)],
                "datatype": "BYTES",
                "data": [row[column] for row in as_records(rows)],
            }
            for column in NAMES
        ]
        answer = server.api.post(f"{server.url}/v2/models/{name}/infer", json={"inputs": inputs})
        return ok(answer)["outputs"][0]["data"]

    mlflow = f"{server.url}/mlflow/{name}/invocations"
    one_by_one = [server.predict(version, [row])["predictions"][0] for row in as_records(held)]
    roads = {
        "JSON of text": at_once(predict, json={"rows": as_records(typed_in)}),
        "JSON of numbers": at_once(predict, json={"rows": as_records(held)}),
        "JSON, a row at a time": one_by_one,
        "CSV": at_once(predict, files={"file": as_csv(typed_in)}),
        "workbook": at_once(predict, files={"file": as_workbook(mixed)}),
        "JSON file": at_once(predict, files={"file": json.dumps(as_records(mixed)).encode()}),
        "V2": v2(mixed),
        "MLflow": at_once(mlflow, json={"dataframe_records": as_records(mixed)}),
        "MLflow's CSV": at_once(
            mlflow, content=as_csv(typed_in, ","), headers={"Content-Type": "text/csv"}
        ),
        "scoring a CSV": of_file(as_csv(typed_in)),
        "scoring a workbook": of_file(as_workbook(mixed)),
        "scoring its own dataset": of_dataset(dataset),
        "scoring a dataset with no options": of_dataset(server.upload(as_csv(typed_in))),
        "scoring a workbook's dataset": of_dataset(server.upload(as_workbook(held))),
    }
    assert server.rows(dataset) == as_records(meant)
    assert server.rows(server.upload(as_workbook(mixed), **RECIPE)) == as_records(meant)
    assert len(set(expected)) > 70
    for road, answers in roads.items():
        assert answers == approx(expected), road
