"""A workbook's cell is the number that it shows, with its unit."""

import io

import openpyxl
import pytest
import xlwt
from odf import opendocument, table, text

from plainfit.datasets.downloads import write_xlsx
from plainfit.errors import Problem
from tests.service.tabular.reading import grid_rows, read

CELLS = [
    (0.2, "0%", "20%", "%"),
    (0.07, "0.00%", "7.00%", "%"),
    (-0.20456, "0.0%", "-20.456%", "%"),
    (20, '0"%"', "20", ""),
    (12.5, "0.00", "12.50", ""),
    (12.345, "#,##0.00", "12.345", ""),
    (1200, "#,##0.00 [$€-407]", "1200.00", "€"),
    (5, '_("$"* #,##0_);_("$"* \\(#,##0\\)', "5", "$"),
    (5, "_-* #,##0\\ _€_-", "5", ""),
    (5, "[$-409]0", "5", ""),
    (1500, "0.00E+00", "1500", ""),
    (10115, "00000", "10115", ""),
    (2.5, "General", "2.5", ""),
]


def xlsx(cells):
    """One column of values in their formats, on the second sheet and away from its corner."""
    page = (book := openpyxl.Workbook()).create_sheet("data")
    page["AB2"] = "x"
    for line, (value, pattern, *_) in enumerate(cells, 3):
        page.cell(line, 28, value).number_format = pattern
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def xls(cells):
    page = (book := xlwt.Workbook()).add_sheet("data")
    page.write(1, 27, "x")
    for row, (value, pattern, *_) in enumerate(cells, 2):
        page.write(row, 27, value, xlwt.easyxf(num_format_str=pattern))
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize("save", [xlsx, xls])
def test_each_cell_has_its_own_text_value_and_unit(save):
    found = [(cell.value, cell, cell.unit) for [cell] in grid_rows(save(CELLS), keep_rows=True)]
    assert found == [(value, shown, unit) for value, _, shown, unit in CELLS]


@pytest.mark.parametrize("save", [xlsx, xls])
def test_a_code_keeps_its_zeros(save):
    found = read(save([(1067, "00000"), (10115, "00000"), (4109, "00000")]))
    assert (found.columns, found.types) == (
        {"x": ["01067", "10115", "04109"]},
        {"x": "categorical"},
    )


def test_a_percentage_stays_a_fraction_and_its_recipe_knows_the_unit(either_size):
    found = read(xlsx([(0.2, "0%"), (0.345, "0%")]))
    assert found.columns == {"x": [0.2, 0.345]}
    assert found.profiles["x"]["read_as"] == {"decimal": ".", "unit": "%", "fraction": True}


def test_the_cells_of_an_ods_file():
    cells = [("percentage", 0.2, "20 %"), ("currency", 12.5, "12,50 €"), ("float", 1067, "01067")]
    page, header, row = table.Table(name="data"), table.TableRow(), table.TableRow()
    for kind, value, shown in cells:
        header.addElement(name := table.TableCell(valuetype="string"))
        name.addElement(text.P(text=kind))
        row.addElement(cell := table.TableCell(valuetype=kind, value=value))
        cell.addElement(text.P(text=shown))
    page.addElement(header)
    page.addElement(row)
    (book := opendocument.OpenDocumentSpreadsheet()).spreadsheet.addElement(page)
    book.save(buffer := io.BytesIO())
    [[share, price, code]] = grid_rows(buffer.getvalue())
    assert (share, share.value, share.unit) == ("20%", 0.2, "%")
    assert (price, price.unit, code) == ("12.50", "€", "01067")


@pytest.mark.parametrize("save", [xlsx, xls])
def test_a_workbook_that_was_cut_short_gets_a_plain_message(save):
    with pytest.raises(Problem) as caught:
        read(save(CELLS)[:900])
    assert caught.value.code == "damaged_file"
    assert "damaged, cut short" in caught.value.detail and "zip" not in caught.value.detail


def test_a_workbook_that_we_write_shows_its_cells_under_a_frozen_header():
    rows = [["2024-01-02T03:04:05", "a rather long description of a thing", 1 / 3]]
    write_xlsx(buffer := io.BytesIO(), ["at", "what", "n"], iter(rows), ["date", "text", "numeric"])
    page = openpyxl.load_workbook(buffer).active
    at, what, number = (page.column_dimensions[letter].width for letter in "ABC")
    assert (page.freeze_panes, page["B2"].value) == ("A2", rows[0][1])
    assert at > len(rows[0][0]) and what > len(rows[0][1]) and number < 15
