"""Excel and OpenDocument workbooks."""

import sys
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree.ElementTree import ParseError

from plainfit.tabular.formats import merged_cells, opendocument
from plainfit.tabular.formats.number_formats import (
    NumberFormat,
    RowFormats,
    xls_formats,
    xlsx_formats,
)
from plainfit.tabular.formats.spelling import laid_out
from plainfit.tabular.grid import Grid, quoted, unreadable
from plainfit.tabular.options import ReadOptions
from plainfit_models.core.errors import suggestion

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_DAMAGED = (
    "The workbook cannot be opened. It is damaged, cut short or protected by a password. "
    "Save it again without a password, or as CSV."
)


def read_workbook(path: Path, kind: str, options: ReadOptions, expected: Collection[str]) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheet, others = _first_table(book) if options.sheet is None else _named(book, options.sheet)
        ranges = sheet.merged_cell_ranges or []
        if kind == "ods":
            ranges = list(opendocument.merged_ranges(path, sheet.name))
    except BaseException as error:
        if isinstance(error, CalamineError | IndexError | ValueError | ParseError) or _is_panic(
            error
        ):
            raise unreadable("damaged_file", _DAMAGED) from None
        raise
    first_column = sheet.start[1] if sheet.start else 0
    merges = merged_cells.merges_of(ranges, first_column)
    formatted = _formatted(_rows(sheet), _formats(path, kind, sheet.name), first_column)
    rows = merged_cells.filled_down(formatted, merges)
    grid = laid_out(rows, options, expected, merged_cells.spans_of(merges))
    grid.read_as |= {"format": kind, "sheet": sheet.name}
    if len(visible := _visible(book)) > 1:
        grid.read_as["sheets"] = visible
    if others:
        listed = ", ".join(map(quoted, others[:9]))
        detail = f'The sheet {quoted(sheet.name)} was read. Set "sheet" for {listed}.'
        grid.warnings.append({"code": "several_sheets", "detail": detail})
    return grid


def _visible(book: "CalamineWorkbook") -> list[str]:
    from python_calamine import SheetVisibleEnum

    return [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]


def _first_table(book: "CalamineWorkbook") -> tuple["CalamineSheet", list[str]]:
    """The first visible sheet that holds a table, and the names of others that hold something."""
    filled = [s for s in map(book.get_sheet_by_name, _visible(book)) if s.height > 1 or s.width > 1]
    tables = [sheet for sheet in filled if sheet.height > 1 and sheet.width > 1]
    chosen = (tables or filled or [book.get_sheet_by_name(book.sheet_names[0])])[0]
    return chosen, [sheet.name for sheet in filled if sheet is not chosen]


def _named(book: "CalamineWorkbook", wanted: str) -> tuple["CalamineSheet", list[str]]:
    names = book.sheet_names
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    known = numbered | {name.casefold(): name for name in names}
    if wanted.casefold() not in known:
        detail = f"There is no sheet {quoted(wanted)}. {suggestion(wanted, names)}"
        raise unreadable("invalid_option", detail)
    return book.get_sheet_by_name(known[wanted.casefold()]), []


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
    """A failure in the library's Rust code has a class that cannot be imported."""
    return type(error).__name__ == "PanicException"
