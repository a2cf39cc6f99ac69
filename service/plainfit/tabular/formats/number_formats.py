"""A workbook's number formats, which say that 0.2 is 20% and that 1067 is the postcode 01067.

The library that reads the cells does not report their formats, so they are read here.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import IO, NamedTuple, Self
from xml.etree.ElementTree import fromstring, iterparse

from plainfit.tabular.grid import TypedCell

_BUILT_IN = {"9": "0%", "10": "0.00%"} | dict.fromkeys(
    ("2", "4", "7", "8", "39", "40", "43", "44"), "0.00"
)
"""The patterns that an xlsx file names by number alone, as far as they matter here."""
_LITERAL = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].')
_CURRENCY = re.compile(r"\[\$([^-\]]+)|(?<!\[)([A-Z]{0,2}\$|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF|JPY)")


class NumberFormat(NamedTuple):
    """A unit, the least number of decimal places, and the width to which zeros pad a code."""

    unit: str = ""
    decimals: int = 0
    digits: int = 0

    @classmethod
    def parse(cls, pattern: str) -> Self:
        """Read a pattern in Excel's notation.

        >>> NumberFormat.parse("#,##0.00 [$€-407];[Red]-#,##0.00")
        NumberFormat(unit='€', decimals=2, digits=0)
        """
        figures = _LITERAL.sub("", pattern).partition(";")[0].strip()
        currency = _CURRENCY.search(re.sub("[_*].", "", pattern))
        unit = "%" if "%" in figures else "".join(currency.groups("")) if currency else ""
        decimals = re.search(r"[0#]\.(0+)(?![0E])", figures)
        is_code = not unit and re.fullmatch("00+", figures)
        return cls(unit, len(decimals[1]) if decimals else 0, len(figures) if is_code else 0)

    def apply(self, value: float) -> str:
        """The cell for a number in this format. No digit is rounded away.

        >>> NumberFormat("%").apply(0.205), NumberFormat(decimals=2).apply(12.5)
        ('20.5%', '12.50')
        """
        number = Decimal(repr(value)).scaleb(2 if self.unit == "%" else 0).normalize()
        whole, _, fraction = f"{number:f}".partition(".")
        if whole.isdigit() and not fraction and len(whole) < self.digits:
            return whole.zfill(self.digits)
        text = f"{whole}.{fraction.ljust(self.decimals, '0')}".removesuffix(".")
        return TypedCell(text + "%" * (self.unit == "%"), float(value), self.unit)


PLAIN = NumberFormat()
RowFormats = tuple[int, dict[int, NumberFormat]]
"""A line, and the formats of its cells that are not plain, by column from 0."""


def xlsx_formats(path: Path, sheet: str) -> Iterator[RowFormats]:
    """The formats of a sheet's rows, in order. A workbook that has only plain ones is not read."""
    with zipfile.ZipFile(path) as archive:
        if "xl/styles.xml" not in archive.namelist() or not (styles := _xlsx_styles(archive)):
            return
        with archive.open(_xlsx_part(archive, sheet)) as content:
            yield from _xlsx_rows(content, styles)


def _xlsx_styles(archive: zipfile.ZipFile) -> dict[str, NumberFormat]:
    """The formats that are not plain, by the number that a cell's `s` gives."""
    root = fromstring(archive.read("xl/styles.xml"))
    custom = root.iterfind("{*}numFmts/{*}numFmt")
    patterns = _BUILT_IN | {each.get("numFmtId"): each.get("formatCode", "") for each in custom}
    used = (patterns.get(each.get("numFmtId"), "") for each in root.iterfind("{*}cellXfs/{*}xf"))
    formats = enumerate(map(NumberFormat.parse, used))
    return {str(style): each for style, each in formats if each != PLAIN}


def _xlsx_part(archive: zipfile.ZipFile, sheet: str) -> str:
    """The name of a sheet's file in the archive."""
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
    attributes = {each.get("name"): each.attrib for each in sheets}[sheet]
    [relation] = (value for name, value in attributes.items() if name.endswith("}id"))
    relations = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {each.get("Id"): each.get("Target", "") for each in relations}[relation]
    return "xl/" + target.lstrip("/").removeprefix("xl/")


def _xlsx_rows(content: IO[bytes], styles: dict[str, NumberFormat]) -> Iterator[RowFormats]:
    line = 0
    for _, row in iterparse(content):
        if row.tag.endswith("}row"):
            line = int(row.get("r", line + 1))
            formats = {
                _column_index(cell.get("r", ""), position): styles[style]
                for position, cell in enumerate(row)
                if (style := cell.get("s", "0")) in styles
            }
            yield line, formats
            row.clear()


def _column_index(reference: str, position: int) -> int:
    """From 0, for a reference such as `AB12`. A cell that has none is known by its position."""
    number = 0
    for letter in reference.rstrip("0123456789"):
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1 if reference else position


def xls_formats(path: Path, sheet: str) -> Iterator[RowFormats]:
    """The formats of a sheet's rows, in order, in a workbook of Excel 97 to 2003."""
    import xlrd

    options = {"formatting_info": True, "on_demand": True, "ragged_rows": True}
    with xlrd.open_workbook(path, logfile=io.StringIO(), **options) as book:
        patterns = (book.format_map[style.format_key].format_str for style in book.xf_list)
        styles = [NumberFormat.parse(pattern or "") for pattern in patterns]
        page = book.sheet_by_name(sheet)
        for row in range(page.nrows):
            formats = enumerate(styles[cell.xf_index] for cell in page.row(row))
            yield row + 1, {column: each for column, each in formats if each != PLAIN}
