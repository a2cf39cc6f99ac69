"""The same cells make the same table, by whichever road and in whichever format they come.

A regression on random targets gives every cell a weight, so its answers show the table. The oracle
is a twin, trained on and asked about the values as they were meant, with no recipe.
"""

import csv
import io
import json
import random
from datetime import date, datetime, timedelta, timezone
from types import SimpleNamespace

import duckdb
import openpyxl
import pandas as pd
import pytest
from pytest import approx

from tests.support.marks import slow_but_for
from tests.support.scoring import QUICKLY
from tests.support.servers import fresh_name, ok

NAMES = ["fee", "share", "count", "day", "at", "grade", "y"]
SWAP = {"A": "B", "B": "A"}
RECIPE = {
    "missing": "-999,unknown",
    "replace": json.dumps(
        {"count": {"ten": "10", "1": "2", "2": "1"}, "grade": SWAP | {"x": None}}
    ),
}
ROWS = 80
FORMATS = ["csv", "xlsx", "json", "parquet"]


def european(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def draw_row(rng):
    """For each column: what it means, how a person types it, and how a program holds it."""
    fee = rng.choice([rng.randint(1001, 9999) / 1000, rng.randint(10**4, 10**5) / 10])
    share, count, grade = rng.randint(1, 999) / 10, rng.randint(1, 4), rng.choice("ABC")
    day = date(2023, 1, 1) + timedelta(days=rng.randint(0, 700))
    wall = datetime(2024, 1, 1) + timedelta(hours=rng.randint(0, 8000), minutes=30)
    at = wall.replace(tzinfo=timezone(timedelta(hours=2 if 4 <= wall.month <= 10 else 1)))
    marker = [(None, "-999", -999), (None, "unknown", "unknown"), (None, "", None)]
    usual = [
        (fee, european(fee) + rng.choice(["", " €"]), fee),
        (share, f"{european(share)}%", share),
        ({1: 2, 2: 1}.get(count, count), str(count), count),
        (day.isoformat(), f"{day:%d/%m/%Y}", day),
        (wall.isoformat(), f"{at:%d/%m/%Y %H:%M %z}", at.isoformat()),
        (SWAP.get(grade, grade), grade, grade),
    ]
    odd = [
        [*marker, (None, "-999,0", -999.0)],
        marker[1:],
        [*marker, *[(10, "ten", "ten")] * 3],
        marker,
        marker,
        [*marker, (None, "x", "x")],
    ]
    cells = [rng.choice(o) if rng.random() < 0.2 else u for u, o in zip(usual, odd, strict=True)]
    y = rng.randint(-5000, 5000) / 100
    return [*cells, (y, european(y), y)]


def as_csv(rows, delimiter=";", names=NAMES):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([names, *rows])
    return text.getvalue().encode()


def as_workbook(rows, names=NAMES):
    """A spreadsheet holds 12.5% as 0.125, with a format."""
    book = openpyxl.Workbook()
    for row in (names, *rows):
        book.active.append(row)
    for cell in book.active["B"] if names == NAMES else ():
        if isinstance(cell.value, float):
            cell.value, cell.number_format = round(cell.value / 100, 6), "0.0%"
    book.save(content := io.BytesIO())
    return content.getvalue()


def as_records(rows, names=NAMES):
    return json.loads(json.dumps([dict(zip(names, row, strict=True)) for row in rows], default=str))


def as_file(format, typed_in, mixed, folder, names=NAMES):
    if format == "csv":
        return as_csv(typed_in, names=names)
    if format == "xlsx":
        return as_workbook(mixed, names)
    if format == "json":
        return json.dumps(as_records(mixed, names)).encode()
    frame = pd.DataFrame(typed_in, columns=names, dtype=object)
    frame[names[-1]] = [float(text.replace(",", ".")) for text in frame[names[-1]]]
    duckdb.from_df(frame).write_parquet(str(path := folder / fresh_name()))
    return path.read_bytes()


@pytest.fixture(
    scope="module", params=[0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2))]
)
def drawn(request, server, tmp_path_factory):
    rng, folder = random.Random(request.param), tmp_path_factory.mktemp("roads")
    rows = [draw_row(rng) for _ in range(ROWS)]
    meant, typed_in, held = ([[cell[way] for cell in row] for row in rows] for way in range(3))
    mixed = [[cell[rng.choice((1, 2))] for cell in row] for row in rows]
    twin = server.train(server.upload(as_csv(meant, ",")), "linear_regression", "y", **QUICKLY)
    expected = server.predict(twin, as_records(meant))["predictions"]
    assert len(set(expected)) > 70
    dataset = server.upload(as_csv(typed_in), **RECIPE)
    version = server.train(dataset, "linear_regression", "y", **QUICKLY)
    name, path = version["name"], server.path(version)
    files = {format: as_file(format, typed_in, mixed, folder) for format in FORMATS}
    return SimpleNamespace(**locals())


def assert_is_the_table(server, dataset, meant):
    """A dataset shows a time with its offset, and holds a workbook's percentages as fractions."""
    is_fraction = {c["name"]: c["read_as"] for c in dataset["columns"]}["share"].get("fraction")
    for row, wanted in zip(server.rows(dataset, 1000), as_records(meant), strict=True):
        row["at"] = row["at"] and row["at"][:19]
        row["share"] = row["share"] and row["share"] * (100 if is_fraction else 1)
        assert {name: row[name] for name in NAMES} == approx(wanted)


def test_rows_in_a_request(server, drawn):
    def answers(path, **sent):
        return ok(server.api.post(path, **sent))["predictions"]

    records, mlflow = as_records(drawn.mixed), f"{server.url}/mlflow/{drawn.name}/invocations"
    inputs = [
        {"name": name, "shape": [ROWS], "datatype": "BYTES", "data": [r[name] for r in records]}
        for name in NAMES
    ]
    v2 = server.api.post(f"{server.url}/v2/models/{drawn.name}/infer", json={"inputs": inputs})
    one_by_one = [server.predict(drawn.version, [row]) for row in as_records(drawn.held)]
    as_text = {"content": as_csv(drawn.typed_in, ","), "headers": {"Content-Type": "text/csv"}}
    roads = {
        "text": answers(f"{drawn.path}/predict", json={"rows": as_records(drawn.typed_in)}),
        "numbers": answers(f"{drawn.path}/predict", json={"rows": as_records(drawn.held)}),
        "a row at a time": [each["predictions"][0] for each in one_by_one],
        "V2": ok(v2)["outputs"][0]["data"],
        "MLflow": answers(mlflow, json={"dataframe_records": records}),
        "MLflow's CSV": answers(mlflow, **as_text),
    }
    for road, found in roads.items():
        assert found == approx(drawn.expected), road


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_to_predict_or_to_score(server, drawn, format):
    sent = {"files": {"file": drawn.files[format]}}
    answer = ok(server.api.post(f"{drawn.path}/predict", **sent))
    assert (answer["predictions"], answer["warnings"]) == (approx(drawn.expected), [])
    scored = server.result(server.api.post("/predictions", data={"model": drawn.name}, **sent))
    assert [row["prediction"] for row in server.rows(scored)] == approx(drawn.expected)


@pytest.mark.parametrize("format", FORMATS)
def test_uploading_appending_and_training(server, drawn, format):
    file = drawn.files[format]
    assert_is_the_table(server, dataset := server.upload(file, **RECIPE), drawn.meant)
    more = {"append_to": drawn.dataset["id"], "name": fresh_name(), "repeated": "keep"}
    assert_is_the_table(server, server.upload(file, **more), drawn.meant * 2)
    version = server.train(dataset, "linear_regression", "y", **QUICKLY)
    answer = server.api.post(f"{server.path(version)}/predict", content=drawn.files["csv"])
    assert ok(answer)["predictions"] == approx(drawn.expected)


@pytest.mark.parametrize("format", ["its own", *FORMATS])
def test_a_dataset_to_score_or_to_test_on(server, drawn, format):
    """It was uploaded with none of the model's markers and replacements."""
    dataset = drawn.dataset if format == "its own" else server.upload(drawn.files[format])
    body = {"model": drawn.name, "dataset": dataset["id"]}
    scored = server.result(server.api.post("/predictions", json=body))
    assert [row["prediction"] for row in server.rows(scored)] == approx(drawn.expected)
    assert scored["warnings"] == []
    errors = [abs(row[-1] - said) for row, said in zip(drawn.meant, drawn.expected, strict=True)]
    report = server.result(server.api.post("/evaluations", json=body))
    assert report["metrics"]["mae"] == approx(sum(errors) / ROWS)


def test_a_comparison(server, drawn):
    other = server.train(drawn.dataset, "linear_regression", "y", features=["fee"], **QUICKLY)
    body = {"models": [drawn.name, other["name"]], "metric": "mae"}
    body["dataset"] = server.upload(drawn.files["xlsx"])["id"]
    compared = server.result(server.api.post("/comparisons", json=body))
    errors = [abs(row[-1] - said) for row, said in zip(drawn.meant, drawn.expected, strict=True)]
    assert compared["models"][0]["metrics"]["mae"] == approx(sum(errors) / ROWS)


@pytest.mark.parametrize("format", slow_but_for(["csv"], FORMATS))
def test_outcomes_and_the_log(server, drawn, format):
    version = server.train(drawn.dataset, "linear_regression", "y", **QUICKLY)
    name, ids = version["name"], [f"row {index}" for index in range(ROWS)]
    ok(server.api.put(f"/models/{name}/log", json={"enabled": True}))
    server.predict(version, as_records(drawn.mixed), ids=ids)
    typed_in, mixed = (
        [[id, row[-1]] for id, row in zip(ids, rows, strict=True)]
        for rows in (drawn.typed_in, drawn.mixed)
    )
    file = as_file(format, typed_in, mixed, drawn.folder, ["id", "y"])
    assert ok(server.api.post(f"/models/{name}/outcomes", files={"file": file}))["matched"] == ROWS
    logged = ok(server.api.post("/datasets", json={"log": name}), 201)
    assert_is_the_table(server, logged, drawn.meant)
