"""Excel and OpenDocument workbooks."""

import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree.ElementTree import ParseError

from plainfit.errors import Problem
from plainfit.tabular.formats import merged_cells, opendocument
from plainfit.tabular.formats.body import Sample
from plainfit.tabular.formats.headers import find_header
from plainfit.tabular.formats.layout import HEAD_ROWS
from plainfit.tabular.formats.number_formats import (
    NumberFormat,
    RowFormats,
    xls_formats,
    xlsx_formats,
)
from plainfit.tabular.formats.sheets import Candidate, choose_table, named_table, note_choice
from plainfit.tabular.formats.typed_values import CellConverter, grid_with_layout
from plainfit.tabular.grid import Grid, Row, unreadable
from plainfit.tabular.options import ReadOptions

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_DAMAGED = (
    "The workbook cannot be opened. It is damaged, cut short or protected by a password. "
    "Save it again without a password, or as CSV."
)
_TOO_SPREAD = "A sheet has a stray cell so far from its table that it cannot be read. Delete that."


def read_workbook(path: Path, kind: str, options: ReadOptions, expected: Collection[str]) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if options.sheet is None:
            sheet, others = _largest_table(book, expected)
        else:
            sheet, others = book.get_sheet_by_name(named_table(book.sheet_names, options.sheet)), []
        ranges = sheet.merged_cell_ranges or []
        if kind == "ods":
            ranges = list(opendocument.merged_ranges(path, sheet.name))
    except BaseException as error:
        if isinstance(error, CalamineError) and "Cell limit" in str(error):
            raise unreadable("damaged_file", _TOO_SPREAD) from None
        if isinstance(error, CalamineError | IndexError | ValueError | ParseError) or _is_panic(
            error
        ):
            raise unreadable("damaged_file", _DAMAGED) from None
        raise
    first_column = sheet.start[1] if sheet.start else 0
    merges = merged_cells.merges_of(ranges, first_column)
    formatted = _formatted(_rows(sheet), _formats(path, kind, sheet.name), first_column)
    rows = merged_cells.filled_down(formatted, merges)
    grid = grid_with_layout(rows, options, expected, merged_cells.spans_of(merges))
    grid.read_as["format"] = kind
    note_choice(grid, sheet.name, _visible(book), others)
    return grid


def _visible(book: "CalamineWorkbook") -> list[str]:
    from python_calamine import SheetVisibleEnum

    return [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]


def _largest_table(
    book: "CalamineWorkbook", expected: Collection[str]
) -> tuple["CalamineSheet", list[str]]:
    """The visible sheet with the largest body, and the names of the others that hold something."""
    names = _visible(book) or book.sheet_names
    tables = {name: _measure(book.get_sheet_by_name(name)) for name in names} if names[1:] else {}
    filled = {name: table for name, table in tables.items() if table.size}
    chosen = choose_table(filled, expected) if filled else names[0]
    return book.get_sheet_by_name(chosen), [name for name in filled if name != chosen]


def _measure(sheet: "CalamineSheet") -> Candidate:
    head = list[Row]()
    with suppress(Problem):  # Damage is reported if this sheet is the one to be read.
        head += islice(
            (row for row in CellConverter().rows(_rows(sheet)) if any(row[1])), HEAD_ROWS
        )
    if sum(len(cells) - cells.count("") for _, cells in head) < 2:
        return Candidate([], 0)
    sample = Sample(head)
    block = sample.largest_block()
    header = find_header(sample, block, {})
    unseen = max(sheet.height / HEAD_ROWS, 1) if len(head) == HEAD_ROWS else 1
    return Candidate(header.names if header else [], 1 + sample.size(block) * unseen)


def _rows(sheet: "CalamineSheet") -> Iterator[merged_cells.Values]:
    line = 0
    try:
        for line, values in enumerate(sheet.iter_rows() if sheet.height else (), 1):
            yield line, values
    except BaseException as error:
        if not isinstance(error, OverflowError | ValueError) and not _is_panic(error):
            raise
        detail = (
            f"Line {line + 1} has a number that is formatted as a date or a time, and is too "
            "large to be one. Correct the cell or its format."
        )
        raise unreadable("damaged_file", detail, line + 1) from None


def _formats(path: Path, kind: str, sheet: str) -> Iterator[RowFormats]:
    read = {"xlsx": xlsx_formats, "xls": xls_formats, "ods": opendocument.ods_formats}[kind]
    try:
        yield from read(path, sheet)
    except MemoryError:
        raise
    except Exception:  # Damage shows as almost any error of the zip, XML and xls libraries.
        raise unreadable("damaged_file", _DAMAGED) from None


def _formatted(
    rows: Iterator[merged_cells.Values], formats: Iterator[RowFormats], first_column: int
) -> Iterator[merged_cells.Values]:
    """The rows, with each number as its cell's format shows it."""
    formats_line, by_column = 0, dict[int, NumberFormat]()
    for line, values in rows:
        while formats_line < line:
            formats_line, by_column = next(formats, (sys.maxsize, {}))
        for column, number_format in by_column.items() if formats_line == line else ():
            index = column - first_column
            if 0 <= index < len(values) and type(values[index]) in (int, float):
                values[index] = number_format.apply(values[index])
        yield line, values


def _is_panic(error: BaseException) -> bool:
    """Whether the library's Rust code failed. That error's class cannot be imported."""
    return type(error).__name__ == "PanicException"
