"""Where a road has a policy or a limit of its own."""

import gzip
import io

import openpyxl
import pytest
from pytest import approx

import plainfit
from plainfit.tabular import column_names
from plainfit.tabular.policy import Policy
from plainfit.tabular.raw_table import Columns, Records
from plainfit.tabular.row_reader import RowReader
from plainfit_models.core.schema import Column, Schema
from tests.support.scoring import QUICKLY, column, score, warned
from tests.support.servers import ok, refused


@pytest.fixture(scope="module")
def german(server):
    """It answers x itself, and logs. Its training file had points between thousands."""
    dataset = server.upload("x;y\n" + "".join(f"{n}.234,5;{n}.234,5\n" for n in range(1, 9)) * 3)
    version = server.train(dataset, "linear_regression", "y", task="regression", **QUICKLY)
    ok(server.api.put(f"/models/{version['name']}/log", json={"enabled": True}))
    return version


def evaluated(server, version, content):
    body = {"model": version["name"], "dataset": server.upload(content)["id"]}
    return server.result(server.api.post("/evaluations", json=body))


def test_a_test_set_that_proves_no_notation_is_read_in_the_models(server, german):
    report = evaluated(server, german, "x\ty\n2.125\t2125\n3.500\t3500\n")
    assert report["metrics"]["mae"] < 0.5
    assert "other_notation" in [each["code"] for each in report["warnings"]]
    proved = evaluated(server, german, "x\ty\n2.125\t2.125\n3.5\t3.5\n")
    assert proved["metrics"]["mae"] < 0.5


def test_a_test_sets_unreadable_value_is_left_out_and_reported(server, german):
    lines = "".join(f"{n},{n}\n" for n in range(2000, 2030))
    report = evaluated(server, german, f"x,y\n{lines}ten,10\n2500,much\n")
    assert report["metrics"]["mae"] < 0.5
    invalid = [each["detail"] for each in report["warnings"] if each["code"] == "invalid_value"]
    assert len(invalid) == 2 and '"ten"' in invalid[0] and '"much"' in invalid[1]


@pytest.mark.slow
def test_an_outcome_that_is_in_doubt_is_refused_and_warnings_are_given(server, german):
    def send(content, **options):
        path = f"/models/{german['name']}/outcomes"
        return server.api.post(path, files={"file": content}, data=options)

    server.predict(german, [{"x": 1}], ids=["doubt"])
    refused(send("id,actual\ndoubt,2.125\n"), 422, "ambiguous_number", '"2.125"', "line 2")
    refused(send("id,actual\ndoubt,2\ndoubt,3\n"), 422, "ambiguous_id")
    reply = ok(send("Results\n\nid,actual\ndoubt,2.125\ndoubt,\n", decimal="."))
    assert reply["matched"] == 1 and "Line 1" in reply["warnings"][0]["detail"]
    logged = ok(server.api.post("/datasets", json={"log": german["name"]}), 201)
    assert {row["id"]: row["y"] for row in server.rows(logged)}["doubt"] == 2.125


def test_the_id_column_is_found_in_any_letter_case(server, german):
    rows = [{"x": 1, "Ticket": "a"}, {"x": 2, "TICKET": "b"}]
    assert server.predict(german, rows, {"id_column": "ticket"})["ids"] == ["a", "b"]


def test_an_exported_model_predicts_parquet(server, german, tmp_path):
    (file := tmp_path / "model").write_bytes(
        server.api.get(f"{server.path(german)}/export").content
    )
    dataset = server.upload("x,z\n2.125,a\n7.5,b\n")
    parquet = server.api.get(f"/datasets/{dataset['id']}/download?format=parquet").content
    assert plainfit.load(file).predict_file(parquet)["predictions"] == approx(
        [2.125, 7.5], abs=0.05
    )


def test_a_workbooks_cell_comes_back_as_it_was_shown(server, german):
    book = openpyxl.Workbook()
    for row in (["x", "price"], [2000, 12.5]):
        book.active.append(row)
    book.active["B2"].number_format = "0.00"
    book.save(content := io.BytesIO())
    sent = {"files": {"file": content.getvalue()}, "headers": {"Accept": "text/csv"}}
    assert "2000,12.50," in server.api.post(f"{server.path(german)}/predict", **sent).text


def test_a_dataset_in_another_unit_is_not_scored_as_if_it_were_not(server):
    euros = server.upload("x,y\n" + "".join(f"€{n},{n}\n" for n in range(30)))
    version = server.train(euros, "linear_regression", "y", **QUICKLY)
    scored = score(server, version, server.upload("x,z\n$3,a\n$4,b\n"))
    assert (column(server, scored), warned(scored)) == ([None] * 2, [("invalid_value", [0, 1])])


def test_a_model_that_learned_periods_as_categories_still_knows_them(server):
    content = "at,y\n" + "2024 Q1,a\n2024 Q2,b\n" * 3
    as_words = server.upload(content, types='{"at": "categorical"}')
    scored = score(server, server.train(as_words, "id3", "y", **QUICKLY), server.upload(content))
    assert (column(server, scored), scored["warnings"]) == (["a", "b"] * 3, [])


@pytest.mark.parametrize("shape", [Columns, lambda values: Records([dict.fromkeys(values, "1")])])
def test_names_are_matched_in_linear_time(monkeypatch, shape):
    names, folds = [f"column {index}" for index in range(300)], []
    monkeypatch.setattr(column_names, "folded", lambda name: folds.append(name) or name.lower())
    reader = RowReader(Schema(tuple(Column(n, "numeric") for n in names), "clustering"), {}, None)
    table = reader.read(
        shape({name.upper().replace(" ", "_"): ["1"] for name in names}), Policy()
    ).table
    assert table[names[-1]].tolist() == [1] and len(folds) <= 2 * len(names)


@pytest.mark.slow
@pytest.mark.parametrize("rows_above", [0, 1, 50_000])
def test_a_line_of_thirty_million_commas_is_refused_on_every_route(server, german, rows_above):
    head = b"x,id,actual\n" * bool(rows_above) + b"1,a,2\n" * rows_above
    content, name = head + b"," * 30_000_000 + b"\n1,b,2\n", german["name"]
    file = {"file": gzip.compress(content, 1)}
    as_csv = {"content": content, "headers": {"Content-Type": "text/csv"}}
    for reply in (
        server.api.post("/datasets", files=file),
        server.api.post(
            "/datasets", files=file, data={"append_to": german["dataset"], "name": "wide"}
        ),
        server.api.post(f"/models/{name}/predict", files=file),
        server.api.post(f"/models/{name}/outcomes", files=file),
        server.api.post("/predictions?wait=60", files=file, data={"model": name}),
        server.api.post(f"{server.url}/mlflow/{name}/invocations", **as_csv),
    ):
        assert (reply.status_code, "PLAINFIT_MAX_COLUMNS" in reply.text) == (413, True), reply.url
