"""Cells that their source typed stay as they are, and the options that keep or cut rows."""

import json
from datetime import datetime, time, timedelta

import pytest

from tests.service.tabular.reading import grid_rows, read, sheet


def test_a_typed_cell_holds_its_value():
    values = [2.125, True, datetime(2024, 1, 2, 3, 4), time(8, 30), timedelta(hours=26)]
    [cells] = grid_rows(sheet([list("abcdef"), [*values, "2.125"]]))
    assert cells == ["2.125", "true", "2024-01-02T03:04:00", "08:30:00", "26:00:00", "2.125"]
    assert [getattr(cell, "value", None) for cell in cells] == [*values, None]


@pytest.mark.parametrize("save", [sheet, json.dumps])
@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        ([2.125, "1.234,5"], {}, [2.125, 1234.5]),
        ([2.125, "2.125", 0.5, "1,5"], {}, [2.125, 2125, 0.5, 1.5]),
        ([2.125, 3.375], {"decimal": ","}, [2.125, 3.375]),
        ([2.125, "2.125"], {"decimal": ","}, [2.125, 2125]),
        ([2.5, -9.5, 1], {"missing": ["-9.5"]}, [2.5, None, 1]),
        ([2.5, 3.5], {"replace": {"x": {"2.5": "7"}}}, [7, 3.5]),
        ([2.5, 3.5], {"types": {"x": "categorical"}, "missing": ["3.5"]}, ["2.5", None]),
    ],
)
def test_no_decimal_mark_changes_a_typed_number(save, cells, options, values, either_size):
    content = save([["x", "y"], *([cell, "a"] for cell in cells)])
    assert read(content, **options).columns["x"] == values


def test_no_date_format_changes_a_typed_date():
    content = sheet([["day", "y"], [datetime(2024, 1, 2), "a"], ["2024-01-02", "b"]])
    assert read(content, date_format="%Y-%d-%m").columns["day"] == ["2024-01-02", "2024-02-01"]


def test_a_column_records_its_replacements():
    found = read("x,y\na,1\nb,2\n", replace={"x": {" a ": " b", "b": " "}})
    assert found.columns["x"] == ["b", None]
    assert found.profiles["x"]["read_as"]["replace"] == {"a": "b", "b": None}
    assert "replace" not in found.profiles["y"]["read_as"]


@pytest.mark.parametrize(
    "content",
    [
        ",\nx,y\n1,a\n\n,\n  \n2,b\n,\n\n",
        "x,y\n1,a\n,\n2,b\n,\nSource: the shop\n",
        sheet([["x", "y"], [1, "a"], [], [2, "b"], [""]]),
        json.dumps([{"x": 1, "y": "a"}, {}, {"x": 2, "y": "b"}, {"x": None}]),
    ],
    ids=["csv", "csv with a note", "xlsx", "json"],
)
def test_an_empty_row_inside_the_table_can_keep_its_place(content):
    assert grid_rows(content, keep_empty_rows=True) == [["1", "a"], ["", ""], ["2", "b"]]
    assert grid_rows(content) == [["1", "a"], ["2", "b"]]


def test_an_empty_row_of_one_column_is_a_pair_of_quotes():
    assert grid_rows('x\n1\n""\n\n2\n', keep_empty_rows=True) == [["1"], [""], ["2"]]


def test_every_row_can_be_kept():
    content = "x,n\na,1\nb,2\nTotal,3\nSource: the shop\n"
    assert read(content).columns["x"] == ["a", "b"]
    assert read(content, keep_rows=True).columns["x"] == ["a", "b", "Total", "Source: the shop"]


@pytest.mark.parametrize(
    "content",
    [
        "x,n\na,1\nb,2\nc,7\n\nthe end\n\n",
        sheet([["x", "n"], ["a", 1], ["b", 2], ["c", 7], [], ["end"]]),
        json.dumps([{"x": x, "n": n} for n, x in enumerate("abcd", 1)]),
        "@relation r\n@attribute x string\n@attribute n real\n@data\na,1\nb,2\nc,3\nend\n",
    ],
    ids=["csv", "xlsx", "json", "arff"],
)
def test_the_last_rows_can_be_left_out(content):
    assert read(content, skip_last_rows=2).columns == {"x": ["a", "b"], "n": [1, 2]}
