"""The types under which a scored file's columns are kept, so that no cell is lost or changed."""

import re

from plainfit.tabular.grid import Grid, TypedCell
from plainfit.tabular.raw_table import Columns
from plainfit.tabular.row_reader import RowReader
from plainfit.tabular.values.dates import DAY_FIRST, read_date
from plainfit.tabular.values.numbers import PLAIN

_NUMBER = re.compile(PLAIN)
_COMMA_NUMBER = re.compile(PLAIN.replace(r"\.", ","))
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9:]{8})?")


class SentTypes:
    """A column is numbers or dates only if every cell can be read in just that way.

    `proved` are the decimal marks that the user gave, or that the file's features showed.
    """

    def __init__(self, grid: Grid, reader: RowReader, proved: set[str]) -> None:
        marks = {reading.get("decimal") for reading in reader.readings.values()}
        seems_pointed = "," not in marks and grid.read_as.get("delimiter") != ";"
        self._has_points = proved == {"."} if proved else seems_pointed
        self.decimal = "," if proved == {","} and not grid.is_typed else None
        self._kinds: dict[str, set[str]] = {name: set() for name in grid.names}

    def noted(self, chunk: Columns) -> Columns:
        for name, cells in chunk.values.items():
            if "categorical" not in self._kinds[name]:
                self._kinds[name].update(self._kind(cell) for cell in cells if cell)
        return chunk

    def found(self) -> dict[str, str]:
        return {
            name: next(iter(kinds)) if len(kinds) == 1 else "categorical"
            for name, kinds in self._kinds.items()
        }

    def _kind(self, cell: str) -> str:
        if self.decimal == ",":
            if _COMMA_NUMBER.fullmatch(cell):
                return "numeric"
        elif _NUMBER.fullmatch(cell):
            is_typed = isinstance(cell, TypedCell) and cell.value == float(cell)
            sure = self._has_points or is_typed or not _THOUSANDS.fullmatch(cell)
            return "numeric" if sure else "categorical"
        return "date" if _DATE.fullmatch(cell) and read_date(cell, DAY_FIRST) else "categorical"
