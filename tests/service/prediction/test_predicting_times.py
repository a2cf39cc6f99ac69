"""Times of day and durations in rows to predict."""

import io
import json
from datetime import time, timedelta

import openpyxl
import pytest
from pytest import approx

from tests.support.scoring import QUICKLY, column, score, score_file, workbook
from tests.support.servers import ok, refused

SPELT = ["08:30", "8:30 pm", "26:05:00"]
MINUTES = [510, 1230, 1565]


def as_type(kind):
    return {"types": json.dumps({"at": kind})}


@pytest.fixture(scope="module")
def minutes(server):
    """It answers the time in minutes. Its durations reach past a day."""
    lines = [f"{n // 60}:{n % 60:02},{n}\n" for n in range(0, 1801, 20)]
    version = server.train(
        server.upload("at,y\n" + "".join(lines)), "linear_regression", "y", **QUICKLY
    )
    assert version["features"] == [{"name": "at", "type": "time"}]
    return version


def test_a_time_is_the_same_by_every_road(server, minutes):
    name, path, rows = (
        minutes["name"],
        f"{server.path(minutes)}/predict",
        [{"at": t} for t in SPELT],
    )
    text = "\n".join(["at", *SPELT]).encode()
    book = workbook(["at"], [time(8, 30)], [time(20, 30)], [timedelta(hours=26, minutes=5)])
    inputs = [{"name": "at", "shape": [3], "datatype": "BYTES", "data": SPELT}]
    v2 = server.api.post(f"{server.url}/v2/models/{name}/infer", json={"inputs": inputs})
    mlflow = server.api.post(f"{server.url}/mlflow/{name}/invocations", json={"instances": rows})
    roads = [
        server.predict(minutes, rows)["predictions"],
        ok(v2)["outputs"][0]["data"],
        ok(mlflow)["predictions"],
    ]
    for content in (text, book):
        roads.append(ok(server.api.post(path, files={"file": content}))["predictions"])
        roads.append(column(server, ok(score_file(server, minutes, content))["result"]))
    scored = score(server, minutes, server.upload(text, **as_type("time")))
    for answers in (*roads, column(server, scored)):
        assert answers == approx(MINUTES, abs=0.01)
    saved = server.api.get(f"/datasets/{scored['id']}/download?format=xlsx").content
    cells = openpyxl.load_workbook(io.BytesIO(saved)).active["A"][1:]
    assert [cell.value for cell in cells] == [timedelta(minutes=n) for n in MINUTES]
    refused(server.ask(minutes, [{"at": 830}]), 422, "invalid_value", "08:30")


def test_the_contract_and_the_metadata_ask_for_text(server, minutes):
    row = ok(server.api.get(f"{server.path(minutes)}/openapi.json"))["components"]["schemas"]["Row"]
    assert row["properties"]["at"]["anyOf"][0]["type"] == "string"
    assert row["examples"] == [{"at": "15:00:00"}]
    metadata = ok(server.api.get(f"{server.url}/v2/models/{minutes['name']}"))
    assert metadata["inputs"] == [{"name": "at", "datatype": "BYTES", "shape": [-1, 1]}]


def test_a_version_that_learned_times_as_categories_answers_as_before(server):
    content = "at,y\n" + "08:30,a\n8:30 pm,b\n26:05:00,c\n" * 3
    version = server.train(server.upload(content, **as_type("categorical")), "id3", "y", **QUICKLY)
    dataset, expected = server.upload(content, **as_type("time")), ["a", "b", "c"] * 3
    assert column(server, dataset, "at")[:3] == ["08:30:00", "20:30:00", "26:05:00"]
    answer, scored = server.predict(version, server.rows(dataset)), score(server, version, dataset)
    assert (answer["predictions"], answer["warnings"]) == (expected, [])
    assert (column(server, scored), scored["warnings"]) == (expected, [])
    body = {"model": version["name"], "dataset": dataset["id"]}
    assert server.result(server.api.post("/evaluations", json=body))["metrics"]["accuracy"] == 1
