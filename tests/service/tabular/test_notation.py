"""A file to predict is read by its own decimal mark and order of dates, where it proves them."""

import io
import pickle
from datetime import date

import pytest
from pytest import approx

from plainfit.prediction import files
from plainfit.settings import Settings
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.policy import Policy
from plainfit.tabular.row_reader import RowReader
from plainfit_models.core.schema import Column, Schema
from tests.support.scoring import QUICKLY, column, score_file, workbook
from tests.support.servers import ok

PLAIN, AMERICAN = {"decimal": "."}, {"decimal": ".", "grouped": True}
GERMAN = {"decimal": ",", "grouped": True}
DAY_FIRST, MONTH_FIRST = {"date_format": "dmy"}, {"date_format": "mdy"}


@pytest.fixture
def read(tmp_path):
    """The readable values of x, beside a column z of its type, and whether a warning came."""

    def read_cells(kind, reading, cells, others=None, **options):
        lines = zip(cells, others or [""] * len(cells), strict=True)
        (path := tmp_path / "file").write_text("X;z\n" + "".join(f"{x};{z}\n" for x, z in lines))
        schema = Schema((Column("x", kind), Column("z", kind)), "clustering")
        reader = RowReader(schema, {"x": reading, "z": reading}, None)
        rows, warnings = files.read_file(reader, path, ReadOptions(**options), Settings())
        table = reader.read(pickle.loads(pickle.dumps(rows)), Policy(invalid="skip")).table
        warned = [each["column"] for each in warnings if each["code"] == "other_notation"]
        return table["x"].tolist(), "x" in warned

    return read_cells


@pytest.mark.parametrize(
    ("reading", "cells", "others", "values", "warned"),
    [
        (AMERICAN, ["78,958", "7,25", "1.234"], None, [78.958, 7.25, 1234], True),
        (PLAIN, ["113,275", "7,8958"], None, [113.275, 7.8958], True),
        (PLAIN, ["1.234", "12"], ["0,125", "3"], [1234, 12], True),
        (GERMAN, ["2.125", "2.5"], None, [2.125, 2.5], True),
        (PLAIN, ["2,630", "2.5"], None, [2630, 2.5], False),
        (AMERICAN, ["7,25", "12"], None, [7.25, 12], False),
        (AMERICAN, ["2,630", "1.5"], ["7,25", "7,5"], [2630, 1.5], False),
        (AMERICAN, ["2,630", "7,25", "1.5"], None, [2630, 7.25, 1.5], False),
        (AMERICAN, ["2,630", "12"], None, [2630, 12], True),  # Its semicolons suggest commas.
        (GERMAN, ["2.630", "12"], None, [2630, 12], False),
        (GERMAN | {"replace": {"1.5": "2"}}, ["2.630", "1.5"], None, [2630, 2], False),
        (PLAIN, ["2,630", "12"], None, [12], False),
        (PLAIN, ["2,630%", "1,5"], None, [1.5], True),
    ],
)
def test_numbers(read, reading, cells, others, values, warned):
    assert read("numeric", reading, cells, others) == (values, warned)


@pytest.mark.parametrize(
    ("reading", "cells", "months_and_days", "warned"),
    [
        (DAY_FIRST, ["01/02/2024", "01/13/2024"], [(1, 2), (1, 13)], True),
        (MONTH_FIRST, ["1-2-24", "13-1-24", "2024-03-04"], [(2, 1), (1, 13), (3, 4)], True),
        ({}, ["01/02/2024", "13/01/2024"], [(2, 1), (1, 13)], False),
        (DAY_FIRST, ["01/02/2024", "2024-01-13"], [(2, 1), (1, 13)], False),
        (DAY_FIRST, ["01/02/2024", "01/13/2024", "14/01/2024"], [(2, 1), (1, 14)], False),
        ({"date_format": "%y/%m/%d"}, ["24/01/02", "24/03/04"], [(1, 2), (3, 4)], False),
    ],
)
def test_dates(read, reading, cells, months_and_days, warned):
    days = [(date(2024, *each) - date(1970, 1, 1)).days for each in months_and_days]
    assert read("date", reading, cells) == (days, warned)


def test_options_settle_it_whatever_the_cells_prove(read):
    assert read("numeric", PLAIN, ["1.234", "4,5"], decimal=".") == ([1.234, 4.5], False)
    assert read("numeric", AMERICAN, ["2,630"], decimal=",") == ([2.63], False)
    assert read("date", DAY_FIRST, ["01/02/1970"], date_format="MM/DD/YYYY") == ([1], False)


@pytest.fixture(scope="module")
def identity(server):
    """It answers x itself. Its training file had commas between thousands."""
    dataset = server.upload("x\ty\n" + "".join(f"{n},234.5\t{n},234.5\n" for n in range(1, 9)) * 3)
    return server.train(dataset, "linear_regression", "y", task="regression", **QUICKLY)


def test_a_scored_file_is_read_one_way_throughout_and_keeps_its_numbers(server, identity):
    content = "x;other\n" + "78,958;1,250\n" * 3 + "512,5;2\n"
    scored = ok(score_file(server, identity, content))["result"]
    assert column(server, scored, "x") == [78.958] * 3 + [512.5]
    assert column(server, scored, "other") == [1.25] * 3 + [2]
    assert column(server, scored) == approx([78.958] * 3 + [512.5], abs=0.05)
    assert [each["code"] for each in scored["warnings"]] == ["other_notation"]


def test_a_workbooks_own_numbers_prove_nothing_of_its_text(server, identity):
    book = io.BytesIO(workbook(["x"], [2.5], ["78,958"], ["512,5"]))
    answer = ok(server.api.post(f"{server.path(identity)}/predict", files={"file": book}))
    assert answer["predictions"] == approx([2.5, 78.958, 512.5], abs=0.05)


def test_the_rows_come_back_as_they_were_sent(server, identity):
    headers = {"Content-Type": "text/csv", "Accept": "text/csv"}
    content = "x;id\n78,958;a\n7,25;b\n"
    reply = server.api.post(f"{server.path(identity)}/predict", content=content, headers=headers)
    assert reply.text.splitlines()[1].startswith('"78,958",a,78.9')


def test_a_column_that_is_no_feature_brings_a_warning_and_the_option_settles_it(server, identity):
    def send(**options):
        content = "x\tother\n7,958\t7,25\n"
        path = f"{server.path(identity)}/predict"
        return ok(server.api.post(path, files={"file": content}, data=options))

    as_trained, [warning] = send()["predictions"], send()["warnings"]
    assert as_trained == approx([7958], abs=0.05) and "suggests decimal commas" in warning["detail"]
    assert send(decimal=",")["predictions"] == approx([7.958], abs=0.05)


@pytest.mark.slow
def test_outcomes_are_read_by_their_own_file(server, identity):
    name = identity["name"]
    ok(server.api.put(f"/models/{name}/log", json={"enabled": True}))
    ok(server.api.post(f"/models/{name}/predict", json={"rows": [{"x": 1}] * 2, "ids": ["a", "b"]}))
    content = "id;actual\na;78,958\nb;7,25\n"
    assert ok(server.api.post(f"/models/{name}/outcomes", files={"file": content}))["matched"] == 2
    logged = ok(server.api.post("/datasets", json={"log": name}), 201)
    assert column(server, logged, "y") == [78.958, 7.25]
