"""The merged cells and number formats of an ods file, which the workbook library leaves out."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, iterparse

from plainfit.tabular.formats.merged_cells import Corners
from plainfit.tabular.formats.number_formats import PLAIN, NumberFormat, RowFormats

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


def merged_ranges(path: Path, sheet: str) -> Iterator[Corners]:
    for rows, cells in _rows(path, sheet):
        for columns, cell in cells:
            down, across = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
            if down > 1 or across > 1:
                yield (rows[0], columns[0]), (rows[0] + down - 1, columns[0] + across - 1)


def ods_formats(path: Path, sheet: str) -> Iterator[RowFormats]:
    """The formats of a sheet's rows, in order."""
    for rows, cells in _rows(path, sheet):
        found = ((columns, each) for columns, cell in cells if (each := _format_of(cell)) != PLAIN)
        if formats := {column: each for columns, each in found for column in columns}:
            yield from ((row + 1, formats) for row in rows)


def _format_of(cell: Element) -> NumberFormat:
    """A cell's format, from the kind of number that it states and the text that it shows."""
    kind, shown = cell.get(f"{_OFFICE}value-type"), "".join(cell.itertext()).strip()
    if kind not in ("float", "percentage", "currency"):
        return PLAIN
    unit = "%" if kind == "percentage" else NumberFormat.parse(shown).unit * (kind == "currency")
    # Three digits after a mark may be thousands.
    decimals = re.search(r"[0-9][.,]([0-9]{1,2}|[0-9]{4,9})[^0-9E]*$", shown)
    is_code = re.fullmatch("0[0-9]+", shown)
    return NumberFormat(unit, len(decimals[1]) if decimals else 0, len(shown) if is_code else 0)


def _rows(path: Path, sheet: str) -> Iterator[tuple[range, list[tuple[range, Element]]]]:
    """Each row and its cells, with the rows and the columns from 0 over which they repeat."""
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as content:
        rows, inside = range(0), False
        for event, element in iterparse(content, events=("start", "end")):
            if element.tag == f"{_TABLE}table" and event == "start":
                rows, inside = range(0), element.get(f"{_TABLE}name") == sheet
            elif element.tag == f"{_TABLE}table-row" and event == "end":
                rows, columns, cells = _following(rows, element, "rows"), range(0), []
                for cell in element if inside else ():
                    columns = _following(columns, cell, "columns")
                    cells.append((columns, cell))
                yield rows, cells
                element.clear()


def _following(before: range, element: Element, axis: str) -> range:
    return range(before.stop, before.stop + _count(element, f"{axis}-repeated"))


def _count(element: Element, what: str) -> int:
    return max(int(element.get(f"{_TABLE}number-{what}", 1)), 1)
