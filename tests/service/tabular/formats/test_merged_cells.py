"""Headers of several rows, and cells that are merged downwards."""

import io

import pandas as pd
import pytest
import xlwt

from plainfit.settings import Settings
from plainfit.tabular.formats.detection import open_grid
from plainfit.tabular.options import ReadOptions
from tests.service.tabular.reading import read, sheet

DATA = [[f"P{n}", 100 + n * n, 90 - n, 0.5 * n, 7.25] for n in range(5)]
JOINED = ["Plant", "Output Jan", "Output Feb", "Scrap Jan", "Scrap Feb"]
GROUPS, MONTHS = ["Output", None, "Scrap", None], ["Jan", "Feb", "Jan", "Feb"]
HEADERS = {
    "two rows": ([["Plant", *GROUPS], [None, *MONTHS]], ["A1:A2", "B1:C1", "D1:E1"], JOINED),
    "name below": ([[None, *GROUPS], ["Plant", *MONTHS]], ["B1:C1", "D1:E1"], JOINED),
    "repeated": ([[None, "Output", "Output", "Scrap", "Scrap"], ["Plant", *MONTHS]], [], JOINED),
    "under a title": (
        [["Plants in 2024", *[None] * 4], ["Plant", *GROUPS], [None, *MONTHS]],
        ["A1:E1", "A2:A3", "B2:C2", "D2:E2"],
        JOINED,
    ),
    "years": (
        [["Plant", *GROUPS], [None, 2023, 2024, 2023, 2024]],
        ["A1:A2", "B1:C1", "D1:E1"],
        ["Plant", "Output 2023", "Output 2024", "Scrap 2023", "Scrap 2024"],
    ),
    "years above": (
        [["Plant", 2023, None, 2024, None], [None, *MONTHS]],
        ["A1:A2", "B1:C1", "D1:E1"],
        ["Plant", "2023 Jan", "2023 Feb", "2024 Jan", "2024 Feb"],
    ),
    "three rows": (
        [["Plant", "Tons", None, None, None], [None, *GROUPS], [None, *MONTHS]],
        ["A1:A3", "B1:E1", "B2:C2", "D2:E2"],
        ["Plant", *(f"Tons {name}" for name in JOINED[1:])],
    ),
    "a title is no group": (
        [["Plants", *[None] * 4], ["Plant", "a", "b", "c", "d"]],
        ["A1:E1"],
        ["Plant", "a", "b", "c", "d"],
    ),
}


@pytest.mark.parametrize("form", ["xlsx", "csv"])
@pytest.mark.parametrize("name", HEADERS)
def test_a_header_of_several_rows_becomes_joined_names(name, form):
    header, merged, names = HEADERS[name]
    lines = (",".join("" if c is None else str(c) for c in row) for row in header + DATA)
    found = read(sheet(header + DATA, merged) if form == "xlsx" else "\n".join(lines))
    assert found.columns == dict(zip(names, map(list, zip(*DATA, strict=True)), strict=True))


def test_a_merged_name_reaches_no_further_than_its_cell():
    header = [[None, "Output", None, None, None], ["Plant", "Jan", "Feb", "Scrap", "Cost"]]
    names = ["Plant", "Output Jan", "Output Feb", "Scrap", "Cost"]
    assert list(read(sheet(header + DATA, ["B1:C1"])).columns) == names


@pytest.mark.parametrize("expected", [["a", "b", "c", "d"], ["In a", "In b", "Out c", "Out d"]])
def test_rows_to_predict_get_the_names_that_the_model_knows(expected, tmp_path):
    header = [[None, "In", None, "Out", None], ["Plant", "a", "b", "c", "d"]]
    (path := tmp_path / "file").write_bytes(sheet(header + DATA, ["B1:C1", "D1:E1"]))
    assert open_grid(path, ReadOptions(), Settings(), tmp_path, expected).names[1:] == expected


def test_a_stacked_header_over_words():
    rows = [
        ["Name", None, "City"],
        ["First", "Last", None],
        ["Al", "Ng", "Oslo"],
        ["Bo", "Li", "Rome"],
    ]
    found = read(sheet(rows, ["A1:B1", "C1:C2"]))
    assert list(found.columns.items())[:2] == [
        ("Name First", ["Al", "Bo"]),
        ("Name Last", ["Ng", "Li"]),
    ]


TEAMS = {"team": ["red"] * 3 + ["blue"] * 2, "member": list("abcde"), "hours": [3, 1, 9, 2, 4]}


@pytest.mark.parametrize("engine", ["openpyxl", "odf"])
def test_a_cell_merged_downwards_fills_its_rows(engine):
    frame = pd.DataFrame(TEAMS).set_index(["team", "member"])
    frame.to_excel(buffer := io.BytesIO(), engine=engine, startrow=2, startcol=1)
    assert read(buffer.getvalue()).columns == TEAMS


def test_merged_cells_of_an_old_workbook_and_a_blank_that_stays_blank():
    page = (book := xlwt.Workbook()).add_sheet("data")
    for column, name in enumerate(TEAMS):
        for row, value in enumerate([name, *(TEAMS[name] if column else ())]):
            page.write(row, column, value)
    page.write_merge(1, 3, 0, 0, "red")
    page.write(4, 0, "blue")
    book.save(buffer := io.BytesIO())
    assert read(buffer.getvalue()).columns["team"] == ["red", "red", "red", "blue", None]
