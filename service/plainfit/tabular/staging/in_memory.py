"""A small table's cells, as Python lists. A query for each column would cost more than its work."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

from plainfit.tabular import sql
from plainfit.tabular.grid import Row
from plainfit.tabular.staging.interface import Conversion, Tally
from plainfit.tabular.values.simple_numbers import is_ambiguous, simple_values
from plainfit.tabular.values.typed import unmarked


class CellsInMemory:
    """See `Cells`."""

    def __init__(self, rows: Sequence[Row], database: sql.Database, scratch: Path) -> None:
        self.database, self.scratch = database, scratch
        self.row_count = len(rows)
        self.lines = [line for line, _ in rows]
        self.columns: list[Sequence[str]] = list(zip(*(cells for _, cells in rows), strict=True))
        longest = (len(max(column, key=len).encode()) for column in self.columns)
        self.longest = dict(enumerate(longest))

    def rows(self, indices: Sequence[int]) -> list[Row]:
        return [(self.lines[i], [column[i] for column in self.columns]) for i in indices]

    def column(self, index: int) -> Sequence[str]:
        return self.columns[index]

    def drop(self, indices: Collection[int]) -> None:
        dropped = set(indices)
        kept = [index not in dropped for index in range(self.row_count)]
        self.lines = list(compress(self.lines, kept))
        self.columns = [list(compress(column, kept)) for column in self.columns]
        self.row_count = len(self.lines)

    def replace(self, index: int, changes: Mapping[str, str | None]) -> int:
        column = self.columns[index]
        self.columns[index] = [changes.get(unmarked(cell), cell) or "" for cell in column]
        return sum(unmarked(cell) in changes for cell in column)

    def tallies(self, markers: Collection[str]) -> list[Tally]:
        return [self.whole_tally(index) for index in range(len(self.columns))]

    def whole_tally(self, index: int) -> Tally:
        return Tally(Counter(filter(None, self.columns[index])))

    def first_line(self, index: int, texts: Collection[str]) -> tuple[int, str]:
        wanted, cells = set(texts), zip(self.lines, self.columns[index], strict=True)
        return next((line, cell) for line, cell in cells if cell in wanted)

    def _converted(self, conversion: Conversion) -> Iterable[Any]:
        """Numbers that DuckDB can read as they stand are not spelt again, which is slow."""
        cells, values = self.columns[conversion.index], conversion.values
        markers, missing = conversion.markers, conversion.missing_numbers
        if conversion.method == "cast" and not (conversion.respells or markers or missing):
            return cells
        if conversion.method != "look_up":
            values = {text: unmarked(text) for text in set(cells) - {""}}
            values = {text: word for text, word in values.items() if word not in markers}
        if conversion.method == "cast":
            values = simple_values(values, conversion.decimal)
        return map({text: v for text, v in values.items() if v not in missing}.get, cells)

    def _kept(self, conversion: Conversion) -> Iterable[str | None]:
        cells, kept = self.columns[conversion.index], conversion.kept
        if conversion.keeps_ambiguous and conversion.method == "cast":
            kept = kept | {text: text for text in set(cells) if is_ambiguous(text)}
        return map(kept.get, cells)

    def write(
        self, conversions: Sequence[Conversion], weights: Sequence[float], destination: Path
    ) -> None:
        types: dict[str, str] = {}
        columns: list[Iterable[Any]] = []
        for index, conversion in enumerate(conversions):
            types[f"c{index}"] = conversion.stored_as
            columns.append(self._converted(conversion))
            if conversion.keeps_cells:
                types[f"k{index}"] = "VARCHAR"
                columns.append(self._kept(conversion))
        if weights:
            types["weight"] = "DOUBLE"
            columns.append(weights)
        source = sql.rows_as_csv(types, zip(*columns, strict=True), self.scratch)
        sql.write_parquet(self.database, f"FROM {source}", destination, len(types))
