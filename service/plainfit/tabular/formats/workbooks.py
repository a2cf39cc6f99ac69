"""Excel and OpenDocument workbooks."""

import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import ParseError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from plainfit.errors import Problem
from plainfit.tabular.formats import number_formats, opendocument
from plainfit.tabular.formats.body import Sample
from plainfit.tabular.formats.headers import find_header
from plainfit.tabular.formats.layout import HEAD_ROWS, head_of
from plainfit.tabular.formats.merged_cells import Values, filled_down, spans_of
from plainfit.tabular.formats.number_formats import NumberFormat, RowFormats
from plainfit.tabular.formats.sheets import Candidate, choose_table
from plainfit.tabular.formats.typed_values import as_text, grid_with_layout
from plainfit.tabular.grid import Grid, Row, unreadable
from plainfit.tabular.options import ReadOptions

_FORMAT_READERS = {
    "xlsx": number_formats.xlsx_formats,
    "xls": number_formats.xls_formats,
    "ods": opendocument.ods_formats,
}
_DAMAGED = (
    "The workbook cannot be opened. It is damaged, cut short or protected by a password. "
    "Save it again without a password, or as CSV."
)
_TOO_SPREAD = "A sheet has a stray cell so far from its table that it cannot be read. Delete that."


def read_workbook(path: Path, kind: str, options: ReadOptions, expected: Collection[str]) -> Grid:
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        hidden = {s.name for s in book.sheets_metadata if s.visible != SheetVisibleEnum.Visible}
        choice = choose_table(book.sheet_names, partial(_measure, book), options, expected, hidden)
        sheet = book.get_sheet_by_name(choice.name)
        merges = sheet.merged_cell_ranges or []
        if kind == "ods":
            merges = list(opendocument.merged_ranges(path, sheet.name))
    except (CalamineError, IndexError, ValueError, ParseError) as error:
        detail = _TOO_SPREAD if "Cell limit" in str(error) else _DAMAGED
        raise unreadable("damaged_file", detail) from None
    except BaseException as error:
        if not _is_panic(error):
            raise
        raise unreadable("damaged_file", _DAMAGED) from None
    first_column = sheet.start[1] if sheet.start else 0
    formatted = _formatted(_rows(sheet), _formats(path, kind, sheet.name), first_column)
    rows = filled_down(formatted, merges, first_column)
    grid = grid_with_layout(rows, options, expected, spans_of(merges, first_column))
    grid.read_as["format"] = kind
    choice.note_on(grid)
    return grid


def _measure(book: CalamineWorkbook, name: str) -> Candidate:
    sheet, head = book.get_sheet_by_name(name), list[Row]()
    with suppress(Problem):  # Damage is reported if this sheet is the one to be read.
        head += head_of(as_text(_rows(sheet), set()))
    if sum(len(cells) - cells.count("") for _, cells in head) < 2:
        return Candidate([], 0)
    sample = Sample(head)
    block = sample.largest_block()
    header = find_header(sample, block, {})
    unseen = max(sheet.height / HEAD_ROWS, 1) if len(head) == HEAD_ROWS else 1
    return Candidate(header.names if header else [], 1 + sample.size(block) * unseen)


def _rows(sheet: CalamineSheet) -> Iterator[Values]:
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
    try:
        yield from _FORMAT_READERS[kind](path, sheet)
    except MemoryError:
        raise
    except Exception:  # Damage shows as almost any error of the zip, XML and xls libraries.
        raise unreadable("damaged_file", _DAMAGED) from None


def _formatted(
    rows: Iterator[Values], formats: Iterator[RowFormats], first_column: int
) -> Iterator[Values]:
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
