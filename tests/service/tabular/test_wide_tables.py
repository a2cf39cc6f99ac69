"""A table of hundreds of columns is read in bands, and stays one table."""

import numpy as np
import pytest

from plainfit.datasets.storage import StoredRows
from plainfit.datasets.upload import read_file
from plainfit.settings import Settings
from plainfit.tabular import sql
from plainfit.tabular.options import ReadOptions
from tests.service.tabular.reading import read

ROWS, WIDTH = 40, 210


def column(index):
    drawn = np.random.default_rng(index).integers(1, 29, ROWS).tolist()
    kinds = (drawn, [n + 0.5 for n in drawn], [f"kind {n % 3}" for n in drawn])
    return kinds[index % 3]


COLUMNS = {f"x{index}": column(index) for index in range(WIDTH)}


def saved(columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(";".join(map(str, row)).replace(".", ",") + "\n" for row in rows)


@pytest.mark.parametrize("many_rows", [sql.MANY_ROWS, 10], ids=["few rows", "many rows"])
def test_every_cell_keeps_its_row_and_column(monkeypatch, many_rows):
    monkeypatch.setattr(sql, "MANY_ROWS", many_rows)
    stray = [*COLUMNS["x204"][:6], "oops", *COLUMNS["x204"][7:]]
    padded = [f" {word} " for word in COLUMNS["x206"]]
    found = read(saved({"": [""] * ROWS} | COLUMNS | {"x204": stray, "x206": padded}))
    assert list(found.columns) == list(COLUMNS)
    assert found.columns == COLUMNS | {"x204": [None if n == "oops" else n for n in stray]}
    warning = found.warnings["stray_values"]
    assert (warning["column"], warning["line"]) == ("x204", 8)


def test_profiles_and_training_see_each_column(tmp_path):
    (tmp_path / "file").write_text(saved(COLUMNS))
    profiles = read_file(tmp_path / "file", tmp_path / "rows", ReadOptions(), Settings())["columns"]
    assert [each["distinct"] for each in profiles] == [len(set(c)) for c in COLUMNS.values()]
    with StoredRows(tmp_path / "rows", profiles, tmp_path) as stored:
        for name, cells in COLUMNS.items():
            if isinstance(cells[0], str):
                values, codes = stored.coded(name)
                assert [values[code] for code in codes] == cells
            else:
                assert stored.figures(name).tolist() == cells


def test_more_columns_to_look_up_than_one_query_can_join(monkeypatch):
    monkeypatch.setattr(sql, "MANY_ROWS", 0)
    monkeypatch.setattr(sql, "BAND", 3)
    numbers = {f"x{index}": column(3 * index) for index in range(8)}
    assert read(saved({k: [f"{n}%" for n in v] for k, v in numbers.items()})).columns == numbers


@pytest.mark.parametrize(
    "late",
    ["7", "2.5", "007", "+4915112345678", "1" * 17, "inf", "NA", "1_0", "1e400", "1.234", ""],
)
def test_a_late_cell_counts_in_a_large_table_of_numbers(late, monkeypatch):
    rows = np.random.default_rng(0).integers(0, 256, (250, 5)).tolist()
    content = "a;b;c;d;e\n" + "".join(";".join(map(str, row)) + "\n" for row in rows)
    content += f"1;2;{late};4;5\n"
    options = {"decimal": "."} if late == "1.234" else {}
    expected = read(content, **options)
    monkeypatch.setattr(sql, "MANY_ROWS", 0)
    assert read(content, **options) == expected


def test_many_different_values_are_judged_alike_in_memory_and_on_disk(monkeypatch):
    rng = np.random.default_rng(0)
    fractions = rng.integers(1000, 9999, 900) / 1000
    columns = {
        "fractions": [*fractions[:-1], -999],
        "thousands": [f"{x:.3f}" for x in fractions],
        "stray": [*rng.integers(0, 5000, 899), "oops"],
        "codes": [*(f"A{n}" for n in range(899)), -999],
    }
    expected = read(saved(columns), missing=["-999"])
    assert expected.columns["fractions"] == [*fractions[:-1], None]
    assert expected.profiles["thousands"]["mean"] == pytest.approx(fractions.mean())
    assert expected.profiles["thousands"]["std"] == pytest.approx(fractions.std())
    assert expected.profiles["thousands"]["histogram"] == np.histogram(fractions)[0].tolist()
    monkeypatch.setattr(sql, "MANY_ROWS", 0)
    assert read(saved(columns), missing=["-999"]) == expected
