"""Tables as files that a spreadsheet opens safely: accents whole, and text as text."""

import codecs
import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from plainfit.errors import unusable
from plainfit.tabular.values.numbers import PLAIN
from plainfit.tabular.values.times import read_time
from plainfit_models.core.schema import to_text

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from plainfit.datasets.storage import StoredRows

Rows = Iterable[Iterable[Any]]
MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}
_NUMBER = re.compile(r"[-+]?[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?")
_PIECE_CELLS = 100_000
_GROUP_ROWS = 16_384
"""A Parquet row group is built in memory."""
_SHEET = 1_048_575, 16_384, 32_767


def write_csv(file: IO[str], rows: Rows, delimiter: str = ",", decimal: str = ".") -> None:
    """Text that a spreadsheet would run gets an apostrophe in front."""

    def cell(value: Any) -> str:
        if type(value) is float and math.isfinite(value):  # As `to_text` has it, but far sooner.
            return repr(value).replace(".", decimal)
        if not isinstance(value, str):
            return "" if value is None else to_text(value).replace(".", decimal)
        runs = value.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(value)
        return f"'{value}" if runs and len(value) > 1 else value

    csv.writer(file, delimiter=delimiter).writerows(map(cell, row) for row in rows)


def csv_pieces(names: Sequence[str], rows: Rows, is_ascii: bool) -> Iterator[bytes]:
    """Excel needs the byte-order mark only where there is more than ASCII."""
    yield b"" if is_ascii else codecs.BOM_UTF8
    lines, step = chain([names], rows), max(_PIECE_CELLS // len(names), 1)
    while piece := list(islice(lines, step)):
        write_csv(buffer := io.StringIO(), piece)
        yield buffer.getvalue().encode()


def as_number(value: Any) -> Any:
    """A cell that was sent as text, as the number that it plainly is."""
    return float(value) if isinstance(value, str) and re.fullmatch(PLAIN, value) else value


def write_xlsx(
    file: Path | IO[bytes], names: Sequence[str], rows: Rows, types: Sequence[str] = ()
) -> None:
    """Where the columns' `types` are given, dates and times become a sheet's own."""
    import xlsxwriter

    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(file, options) as book:
        sheet, types = book.add_worksheet(), types or [""] * len(names)
        day, moment, duration = (
            book.add_format({"num_format": pattern})
            for pattern in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "[hh]:mm:ss")
        )
        unread, bold = iter(rows), book.add_format({"bold": True})
        first = list(map(list, islice(unread, 200)))
        sheet.freeze_panes(1, 0)
        for column, name in enumerate(names):
            sheet.set_column(column, column, _width([name, *(row[column] for row in first)]))
            sheet.write_string(0, column, name, bold)
        for line, row in enumerate(chain(first, unread), 1):
            for column, value in enumerate(row):
                if line > _SHEET[0] or column >= _SHEET[1] or len(str(value)) > _SHEET[2]:
                    detail = "This table does not fit in an Excel sheet. Use csv."
                    raise unusable("too_large", detail)
                if value is None:
                    continue
                # Excel can show neither an earlier date nor a negative time.
                if types[column] == "date" and value >= "1900-03":
                    shown = moment if "T" in value else day
                    local = datetime.fromisoformat(value).replace(tzinfo=None)
                    sheet.write_datetime(line, column, local, shown)
                elif types[column] == "time" and not value.startswith("-"):
                    sheet.write_number(line, column, (read_time(value) or 0) / 86_400, duration)
                elif isinstance(value, str | list | dict):
                    sheet.write_string(line, column, str(value))
                else:
                    sheet.write(line, column, value)


def _width(values: Sequence[Any]) -> int:
    """A column's width in characters. A sheet shows no more than eleven of a number's."""
    lengths = (min(len(str(value)), 11 if isinstance(value, float) else 60) for value in values)
    return max(*lengths, 8) + 2


def export(stored: "StoredRows", path: Path, format: str, delimiter: str, decimal: str) -> None:
    """An ARFF file's row weights become a last column, "weight"."""
    names, rows, weight = list(stored.profiles), stored.rows(), None
    types: list[str] = [column["type"] for column in stored.profiles.values()]
    if (weights := stored.weights()) is not None:
        weight = "weight"
        while weight in map(str.casefold, names):
            weight = f"row_{weight}"
        names, types = [*names, weight], [*types, "numeric"]
        rows = ((*row, each) for row, each in zip(rows, weights.tolist(), strict=True))
    if format == "csv":
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            write_csv(file, chain([names], rows), delimiter, decimal)
    elif format == "xlsx":
        write_xlsx(path, names, rows, types)
    else:
        write_parquet(stored, path, weight)


def write_sorted(stored: "StoredRows", path: Path, name: str, descending: bool) -> None:
    """The stored file again, in order of one column. Ties keep their order, and gaps come last."""
    key = stored.cells[name] + ("::INTERVAL" if stored.profiles[name]["type"] == "time" else "")
    order = f"{key} {'DESC' if descending else 'ASC'} NULLS LAST, file_row_number"
    rows = stored.database.sql(f"SELECT * EXCLUDE (file_row_number) FROM stored ORDER BY {order}")
    rows.write_parquet(str(path))


def write_parquet(stored: "StoredRows", path: Path, weight: str | None = None) -> None:
    """Under the columns' own names, and with the rows' weights if their column is named."""
    cells = {
        name: f"{cell}::BOOLEAN" if stored.profiles[name]["read_as"].get("boolean") else cell
        for name, cell in stored.cells.items()
    }
    write_named(
        stored.database.sql("FROM stored"), path, cells | ({weight: "weight"} if weight else {})
    )


def write_named(rows: "DuckDBPyRelation", path: Path, cells: dict[str, str]) -> None:
    """Parquet with a column for each name in `cells`, which holds the SQL for its values."""
    from duckdb import SQLExpression

    named = (SQLExpression(cell).alias(name) for name, cell in cells.items())
    rows.select(*named).write_parquet(str(path), row_group_size=_GROUP_ROWS)
