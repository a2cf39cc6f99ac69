"""The reader, called in this process."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import openpyxl

from plainfit.datasets.storage import StoredRows
from plainfit.datasets.upload import read_file
from plainfit.settings import Settings
from plainfit.tabular.formats.detection import open_grid
from plainfit.tabular.options import ReadOptions


class Read(NamedTuple):
    columns: dict
    types: dict
    warnings: dict
    read_as: dict
    profiles: dict
    lines: dict


def read(content, like=None, **options):
    """With `like`, as rows to append to a file that has been read."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        how = ReadOptions(**options), Settings(), like.profiles if like else {}
        summary = read_file(folder / "file", folder / "rows", *how)
        with StoredRows(folder / "rows", summary["columns"], folder) as stored:
            columns = values_of(stored)
            columns |= {} if stored.weights() is None else {"(weight)": stored.weights().tolist()}
    types = {column["name"]: column["type"] for column in summary["columns"]}
    warnings = {each["code"]: each for each in summary["warnings"]}
    lines = {c: [w.get("line") for w in summary["warnings"] if w["code"] == c] for c in warnings}
    return Read(columns, types, warnings, summary["read_as"], stored.profiles, lines)


def values_of(stored):
    chunks = [values for values, _ in stored.chunks(list(stored.profiles))]
    return {name: [cell for chunk in chunks for cell in chunk[name]] for name in stored.profiles}


def sheet(rows, merged=()):
    """An xlsx file of these rows, with ranges such as "A1:B1" merged."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(list(row))
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def grid_rows(content, keep_empty_rows=False, **options):
    """The cells of a file's rows, as a prediction gets them."""
    with TemporaryDirectory() as name:
        path = Path(name) / "file"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        grid = open_grid(
            path, ReadOptions(**options), Settings(), path.parent, keep_empty_rows=keep_empty_rows
        )
        return [cells for _, cells in grid.rows]
