"""Times of day and durations."""

import io
from datetime import time, timedelta

import duckdb
import numpy as np
import polars as pl
import pytest

from plainfit.datasets.storage import StoredRows
from plainfit.datasets.upload import read_file
from plainfit.errors import Problem
from plainfit.settings import Settings
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.values.times import read_time
from tests.service.tabular.reading import read, sheet

SECONDS = {
    "08:30": 8.5 * 3600,
    "1:05:00": 3900,
    "8:30 pm": 20.5 * 3600,
    "12:15 AM": 900,
    "12 p.m.": 12 * 3600,
    "26:05:00": 26 * 3600 + 300,
    "0:00:01,25": 1.25,
    "-0:30": -1800,
    "1 day, 2:00:00": 26 * 3600,
    **dict.fromkeys(["8", "8:5", "8:60", "13:00 pm", "1:2:3:4", "am", "2024-01-02 08:30"]),
}


def test_the_spellings_of_a_time():
    assert {text: read_time(text) for text in SECONDS} == SECONDS


def test_a_column_of_times_is_a_quantity(tmp_path, either_size):
    cells = ["100:00", "8:30 pm", "NA", "0:00:01.5", "-0:30", "20:30:00"]
    (tmp_path / "file").write_text("at,y\n" + "".join(f"{cell},a\n" for cell in cells))
    columns = read_file(tmp_path / "file", tmp_path / "rows", ReadOptions(), Settings())["columns"]
    facts = [columns[0][key] for key in ("type", "missing", "distinct", "min", "max")]
    assert facts == ["time", 1, 4, "-00:30:00", "100:00:00"]
    with StoredRows(tmp_path / "rows", columns, tmp_path) as stored:
        seconds = [360_000, 73_800, np.nan, 1.5, -1800, 73_800]
        np.testing.assert_array_equal(stored.figures("at"), seconds)
        values, codes = stored.coded("at")
        assert values == ["-00:30:00", "00:00:01.5", "20:30:00", "100:00:00"]
        assert codes.tolist() == [3, 2, 4, 1, 0, 2]
        assert next(stored.rows(1)) == ("20:30:00", "a")


def test_a_few_slots_are_categories_unless_types_says_otherwise():
    content = "shift,y\n" + "6:00,a\n14:00,b\n22:00,c\n" * 5
    assert read(content).columns["shift"][:2] == ["6:00", "14:00"]
    found = read(content, types={"shift": "time"})
    assert (found.types["shift"], found.columns["shift"][0]) == ("time", "06:00:00")
    with pytest.raises(Problem, match="cannot be time"):
        read(content, types={"y": "time"})


def test_a_first_row_of_times_is_data():
    assert read("08:30,a\n09:15,b\n10:05,c\n").columns["column_1"][0] == "08:30:00"


def test_a_workbooks_times_and_durations():
    rows = [[time(8, 30), timedelta(hours=26, minutes=5)], [time(0, 0, 1), timedelta(minutes=90)]]
    found = read(sheet([["at", "took"], *rows]))
    assert found.columns == {"at": ["08:30:00", "00:00:01"], "took": ["26:05:00", "01:30:00"]}
    assert set(found.types.values()) == {"time"}


def test_parquets_times_and_intervals(tmp_path):
    pl.DataFrame({"at": [time(8, 30), None]}).write_parquet(buffer := io.BytesIO())
    assert read(buffer.getvalue()).columns == {"at": ["08:30:00", None]}
    duckdb.sql("SELECT INTERVAL '1 day 2 hours 0.5 seconds' took").to_parquet(str(tmp_path / "f"))
    found = read((tmp_path / "f").read_bytes())
    assert (found.types, found.columns) == ({"took": "time"}, {"took": ["26:00:00.5"]})
