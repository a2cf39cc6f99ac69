"""A column's recipe applies to every value exactly once, and a file's rows keep their place."""

import io
import json
from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from plainfit.tabular.grid import TypedCell
from plainfit.tabular.recipe import Invalid, Recipe
from plainfit_models.core.schema import Column
from tests.support.scoring import QUICKLY, column, score, score_file, warned, workbook
from tests.support.servers import ok, refused

NUMBER, DATE, TIME = (Column("x", kind) for kind in ("numeric", "date", "time"))
NEW_YEAR = (date(2024, 1, 2) - date(1970, 1, 1)).days


def categories(*levels):
    return Column("x", "categorical", levels)


@pytest.mark.parametrize(
    ("feature", "reading", "value", "cell"),
    [
        (NUMBER, {"decimal": ",", "grouped": True}, TypedCell("2.125", 2.125), 2.125),
        (NUMBER, {"decimal": ",", "missing": ["-99,9"]}, -99.9, np.nan),
        (NUMBER, {"missing": ["-999.0"]}, -999, np.nan),
        (NUMBER, {"missing": ["-999"]}, "-999,0", np.nan),
        (NUMBER, {"replace": {"": "0"}}, None, 0),
        (NUMBER, {"replace": {"": "0"}}, "NA", np.nan),
        (NUMBER, {"replace": {"x": "-999"}, "missing": ["-999"]}, "x", np.nan),
        (NUMBER, {"replace": {"1,234": "1.234"}}, 1234, 1234),
        (NUMBER, {"replace": {"5%": "0.05"}}, 5, 5),
        (NUMBER, {"replace": {"true": "1"}}, True, 1),
        (DATE, {"date_format": "%Y-%d-%m"}, TypedCell("2024-01-02", date(2024, 1, 2)), NEW_YEAR),
        (DATE, {"missing": ["31/12/9999"]}, TypedCell("9999-12-31", date(9999, 12, 31)), np.nan),
        (TIME, {}, "8:30 pm", 20.5 * 3600),
        (TIME, {}, TypedCell("26:00:00", timedelta(hours=26)), 26 * 3600),
        (TIME, {"missing": ["0:00"]}, TypedCell("00:00:00", time()), np.nan),
        (categories("na", "z"), {"missing": ["NA"]}, "NA", 2),
        (categories("no", "yes"), {"missing": [], "replace": {"TRUE": "yes"}}, True, 1),
        (categories(1.5, 2), {"decimal": ","}, "1,5", 0),
        (categories("2024-01-02", "2024-02-01"), {"date_format": "dmy"}, "01/02/2024", 1),
        (categories("08:30", "8:30 pm"), {"missing": []}, "20:30:00", 1),
        (Column("x", "text"), {"missing": ["-999"], "replace": {"a": "b"}}, " a ", "b"),
    ],
)
def test_a_value_is_replaced_then_seen_as_missing_then_converted(feature, reading, value, cell):
    np.testing.assert_equal(Recipe(feature, reading).read(value), cell)


@pytest.mark.parametrize("value", [830, "8:75", TypedCell("2024-01-02", datetime(2024, 1, 2))])
def test_only_a_time_is_taken_for_a_time(value):
    with pytest.raises(Invalid, match="08:30"):
        Recipe(TIME, {}).read(value)


@pytest.fixture(scope="module")
def identity(server):
    """It answers x itself. Its training file had decimal commas, and the day first."""
    lines = [f"{n}.234,5;{12 + n * n % 7}/01/2024;{n}.234,5\n" for n in range(1, 9)] * 3
    dataset = server.upload("x;day;y\n" + "".join(lines))
    return server.train(dataset, "linear_regression", "y", task="regression", **QUICKLY)


def test_a_workbooks_number_is_not_read_again_as_text(server, identity):
    book = workbook(["x", "day"], [2.125, date(2024, 1, 13)], ["2.125", "13/01/2024"])
    answer = ok(server.api.post(f"{server.path(identity)}/predict", files={"file": book}))
    assert answer["predictions"] == approx([2.125, 2125], abs=0.05)


def test_a_number_that_the_upload_blanked_is_not_scored(server, identity):
    lines = [f"{'ten' if n == 3 else 'NA' if n == 4 else n},2024-01-13\n" for n in range(30)]
    dataset = server.upload("x,day\n" + "".join(lines))
    scored = score(server, identity, dataset)
    assert warned(scored) == [("invalid_value", [3])]
    assert '"ten"' in scored["warnings"][0]["detail"]
    assert [row for row, answer in enumerate(column(server, scored)) if answer is None] == [3]


def test_a_file_is_scored_by_the_models_recipe_with_no_dataset_made_of_it(server, identity):
    content = "id;x;day\n007;1.234;01/02/2024\n008;ten;02/01/2024\n"
    refused(server.send(content), 422, "ambiguous_date")
    before = ok(server.api.get("/datasets?limit=1"))["items"][0]["id"]
    scored = ok(score_file(server, identity, content))["result"]
    assert [each["id"] for each in ok(server.api.get("/datasets?limit=2"))["items"]] == [
        scored["id"],
        before,
    ]
    assert (scored["name"], warned(scored)) == ("new-rows-scored", [("invalid_value", [1])])
    assert server.rows(scored) == [
        {"id": "007", "x": "1.234", "day": "01/02/2024", "prediction": approx(1234, abs=0.5)},
        {"id": "008", "x": "ten", "day": "02/01/2024", "prediction": None},
    ]


def test_a_parquet_file_is_scored(server, identity):
    dataset = server.upload("x,day\n2.125,2024-01-13\n7,2024-01-14\n")
    parquet = server.api.get(f"/datasets/{dataset['id']}/download?format=parquet").content
    scored = ok(score_file(server, identity, parquet))["result"]
    assert column(server, scored, "x") == [2.125, 7]
    assert column(server, scored) == approx([2.125, 7], abs=0.05)


def test_scoring_a_file_is_checked_and_safe_to_repeat(server, identity):
    refused(score_file(server, identity, "x,dya\n1,2\n"), 422, "absent_column", "file", '"dya"')
    refused(score_file(server, identity, "x,day\n"), 422, "empty_file")
    refused(score_file(server, {"name": "nothing"}, "x\n1\n"), 422, "unknown_model")
    no_file = server.api.post("/predictions", files={"model": (None, identity["name"])})
    refused(no_file, 422, "invalid_request", '"file"')

    def send(x):
        return server.api.post(
            "/predictions",
            files={"file": f"x,day\n{x},2024-01-13\n".encode()},
            data={"model": identity["name"]},
            headers={"Idempotency-Key": identity["name"]},
        )

    assert ok(send(1), 202)["id"] == ok(send(1), 202)["id"]
    refused(send(2), 422, "idempotency_key_reused")


SWAPPED = "grade,y\n" + "A,low\nB,high\n" * 5
SWAP = json.dumps({"grade": {"A": "B", "B": "A"}, "y": {"low": "high", "high": "low"}})


def check_swapped_once(server, version, dataset):
    """Whatever the columns are called inside, a row that is sent as A is "high"."""
    assert server.predict(version, [{"grade": "A"}])["predictions"] == ["high"]
    for each in (dataset, server.upload(SWAPPED)):
        scored = score(server, version, each)
        again = score(server, version, scored, prefix="new_")
        assert column(server, again, "new_prediction") == ["high", "low"] * 5
        body = {"model": version["name"], "dataset": each["id"]}
        assert server.result(server.api.post("/evaluations", json=body))["metrics"]["accuracy"] == 1


def test_a_swap_is_made_exactly_once(server):
    dataset = server.upload(SWAPPED, replace=SWAP)
    check_swapped_once(server, server.train(dataset, "id3", "y", **QUICKLY), dataset)


@pytest.fixture(scope="module")
def graded(server):
    """It answers the rating in capitals."""
    lines = [
        f"{each},{n},{each.upper()}\n" for n in range(9) for each in ("average", "good", "poor")
    ]
    dataset = server.upload("rating,n,y\n" + "".join(lines))
    return server.train(dataset, "c45", "y", **QUICKLY)


PLACES = "rating,n\ngood,1\n\n,\npoor,2\ngood,3\naverage,50\n,\n\n"


def test_rows_keep_their_place(server, graded):
    path, expected = f"{server.path(graded)}/predict", ["GOOD", None, "POOR", "GOOD", "AVERAGE"]
    rows = [["good", 1], [None, None], ["poor", 2], ["good", 3], ["average", 50], [None, None]]
    warnings = [("empty_row", [1]), ("out_of_range", [4])]
    for content in (PLACES.encode(), workbook(["rating", "n"], *rows)):
        answer = ok(server.api.post(path, files={"file": content}))
        assert (answer["predictions"], warned(answer)) == (expected, warnings)
        scored = ok(score_file(server, graded, content))["result"]
        assert (column(server, scored), warned(scored)) == (expected, warnings)
        assert column(server, scored, "n") == [1, None, 2, 3, 50]
    back = server.api.post(path, content=PLACES, headers={"Accept": "text/csv"})
    assert back.text.splitlines()[2] == ",,,,,"


def test_a_total_that_the_model_cannot_read_is_left_out_unless_it_is_to_be_kept(server, graded):
    def answer(**options):
        content = "rating,n\ngood,1\npoor,2\n,\nTotal,3\n"
        found = ok(
            server.api.post(f"{server.path(graded)}/predict", content=content, params=options)
        )
        return len(found["predictions"]), [each["code"] for each in found["warnings"]]

    assert answer() == (2, ["skipped_row"])
    assert answer(keep_rows=True) == (4, ["empty_row", "unseen_category"])
    assert answer(skip_last_rows=2) == (1, [])


def test_a_total_that_the_model_can_read_is_answered_and_named(server):
    dataset = server.upload("n,y\n" + "".join(f"{n},{n * n}.5\n" for n in range(20)))
    version = server.train(dataset, "linear_regression", "y", **QUICKLY)
    content = b"flat,n\nA,4\nB,7\nTotal,11\n"
    answer = ok(server.api.post(f"{server.path(version)}/predict", content=content))
    scored = ok(score_file(server, version, content))["result"]
    assert len(answer["predictions"]) == len(column(server, scored)) == 3
    for reply in (answer, scored):
        assert [(each["code"], each["line"]) for each in reply["warnings"]] == [
            ("possible_total", 4)
        ]


@pytest.mark.parametrize(
    "content",
    [PLACES, "rating,n\r\ngood,1\r\npoor,2\r\nTotal,3\r\n", 'rating,n\n,\ngood\n"",""\n , \n  \n'],
)
def test_mlflow_keeps_every_row_that_pandas_would(server, graded, content):
    path, frame = (
        f"{server.url}/mlflow/{graded['name']}/invocations",
        pd.read_csv(io.StringIO(content)),
    )
    split = {"dataframe_split": json.loads(frame.to_json(orient="split"))}
    response = server.api.post(path, content=content, headers={"Content-Type": "text/csv"})
    assert ok(response) == ok(server.api.post(path, json=split))
    assert len(response.json()["predictions"]) == len(frame)


def test_mlflow_tells_of_the_lines_above_a_table(server, graded):
    response = server.api.post(
        f"{server.url}/mlflow/{graded['name']}/invocations",
        content="Ratings for March\n\nrating,n\ngood,1\n",
        headers={"Content-Type": "text/csv"},
    )
    assert (ok(response), "Line 1" in response.headers["X-Warnings"]) == (
        {"predictions": ["GOOD"]},
        True,
    )


def test_the_sequence_column_is_matched_in_any_letter_case(server):
    dataset = server.upload("talk,word,tag\n1,a,X\n1,b,Y\n2,a,X\n2,b,Y\n")
    version = server.train(dataset, "hmm", "tag", sequence="talk", **QUICKLY)
    rows = [{"TALK": "p", "word": "a"}, {"Talk": "q", "word": "a"}, {"talk": "p", "word": "b"}]
    content = "Talk,Word\np,a\nq,a\np,b\n"
    expected = server.predict(version, [{k.lower(): v for k, v in row.items()} for row in rows])
    assert [each["id"] for each in expected["sequences"]] == ["p", "q"]
    assert server.predict(version, rows) == expected
    assert ok(server.api.post(f"{server.path(version)}/predict", content=content)) == expected
    by_file = ok(score_file(server, version, content))["result"]
    for scored in (by_file, score(server, version, server.upload(content))):
        chances = [row["X"] for row in expected["probabilities"]]
        assert column(server, scored, "probability_X") == approx(chances)
