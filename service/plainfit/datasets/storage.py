"""Reading a dataset's Parquet file.

Its columns c0, c1, … hold the values. Where a value does not tell all that its cell did, the
column k0, k1, … beside it keeps the text: a word among numbers, a marker, a time's offset.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import numpy as np

from plainfit.datasets.profile import Profile
from plainfit.tabular import sql
from plainfit.tabular.values.dates import date_to_text
from plainfit.tabular.values.numbers import json_numbers
from plainfit_models.core.table import Array

Chunk = dict[str, list[Any]]
_OFFSET = "T.*[-+][0-9:]{5}$"


def chunk_rows(width: int) -> int:
    """How many rows of so many columns are held as Python's values at once."""
    return max(200_000 // width, 100)


class StoredRows:
    def __init__(
        self, path: Path, columns: Sequence[Profile], scratch: Path, threads: int | None = None
    ) -> None:
        self.profiles, self.scratch = {column["name"]: column for column in columns}, scratch
        self.cells = {name: f"c{index}" for index, name in enumerate(self.profiles)}
        self.path, self.database = path, sql.connect(scratch, threads)
        source = sql.parquet_source(path, numbered=True)
        self.database.execute(f"CREATE VIEW stored AS FROM {source}")
        self._band = sql.bands(self.database, "stored", "file_row_number", len(self.cells))
        self.kinds = sql.column_types(self.database, "stored")
        indexed = enumerate(self.profiles)
        self.kept = {name: f"k{index}" for index, name in indexed if f"k{index}" in self.kinds}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.database.close()

    def _located(self, name: str) -> tuple[str, str]:
        """The column's name in SQL, and a narrow relation that holds it."""
        cell = self.cells[name]
        return cell, self._band(int(cell.removeprefix("c")))

    def _array(self, query: str) -> Array:
        return np.asarray(self.database.execute(query).fetchnumpy()["cell"])

    def is_numeric_or_temporal(self, name: str) -> bool:
        return self.kinds[self.cells[name]] != "VARCHAR" or self.profiles[name]["type"] == "time"

    def _figure(self, name: str, cell: str) -> str:
        is_date = self.kinds[self.cells[name]] == "TIMESTAMP"
        return sql.as_figure(cell, "date" if is_date else self.profiles[name]["type"])

    def figures(self, name: str) -> Array:
        """Numbers, dates as days, or times as seconds, with NaN where missing."""
        cell, band = self._located(name)
        figure = self._figure(name, cell)
        return self._array(f"SELECT coalesce({figure}, 'NaN'::DOUBLE) AS cell FROM {band}")

    def instants(self, name: str) -> Array:
        """As `figures`, but a date with an offset is in UTC, so that they sort as they occurred."""
        if not self._has_offsets(name):
            return self.figures(name)
        cell, kept = self.cells[name], self.kept[name]
        has_offset = f"{cell} NOTNULL AND regexp_matches({kept}, '{_OFFSET}')"
        instant = f"if({has_offset}, epoch_us(TRY_CAST({kept} AS TIMESTAMPTZ)), epoch_us({cell}))"
        return self._array(f"SELECT coalesce({instant} / 864e8, 'NaN'::DOUBLE) AS cell FROM stored")

    def _has_offsets(self, name: str) -> bool:
        return name in self.kept and any(self.profiles[name]["read_as"].get("utc_offsets", ()))

    def kept_beside_values(self, name: str) -> list[str]:
        """The first few kept cells that did not become missing."""
        if not (kept := self.kept.get(name)):
            return []
        query = f"SELECT {kept} FROM stored WHERE {kept} NOTNULL AND {self.cells[name]} NOTNULL"
        return [text for (text,) in self.database.execute(f"{query} LIMIT 100").fetchall()]

    def row_hashes(self) -> Array:
        return self._array(f"SELECT hash({', '.join(self.cells.values())}) AS cell FROM stored")

    def coded(self, name: str) -> tuple[list[Any], Array]:
        """The distinct values, and each row's place among them; a missing one is past the end."""
        cell, band = self._located(name)
        distinct = f"SELECT DISTINCT {cell} AS value FROM {band} WHERE {cell} IS NOT NULL"
        order = self._figure(name, "value") if self.profiles[name]["type"] == "time" else "value"
        numbered = (
            f"SELECT value, row_number() OVER (ORDER BY {order}) - 1 AS code FROM ({distinct})"
        )
        self.database.execute(f"CREATE OR REPLACE TABLE codes AS {numbered}")
        ordered = self.database.execute("SELECT value FROM codes ORDER BY code").fetchall()
        values = [value for (value,) in ordered]
        joined = f"SELECT file_row_number AS row, code FROM {band} JOIN codes ON {cell} = value"
        pairs = self.database.execute(joined).fetchnumpy()
        [count] = sql.one(self.database, f"SELECT count(*) FROM {band}")
        codes = np.full(count, len(values), np.int32)
        codes[pairs["row"]] = pairs["code"]
        return self._plain(name, values), codes

    def weights(self) -> Array | None:
        return self._array("SELECT weight AS cell FROM stored") if "weight" in self.kinds else None

    def _plain(self, name: str, cells: Sequence[Any]) -> list[Any]:
        """Cells as JSON has them."""
        kind = self.kinds[self.cells[name]]
        if kind == "DOUBLE":
            return json_numbers(cells)
        if kind == "TIMESTAMP":
            return [date_to_text(cell) if isinstance(cell, datetime) else None for cell in cells]
        if self.profiles[name]["read_as"].get("boolean"):
            return [cell and cell == "true" for cell in cells]
        return list(cells)

    def chunks(
        self, names: Sequence[str], offset: int = 0, limit: int | None = None
    ) -> Iterator[tuple[Chunk, dict[str, Sequence[str | None]]]]:
        """These columns' values, and the cells that any of them keep, some thousands at a time."""
        keeping = [name for name in names if name in self.kept]
        cells = ", ".join([self.cells[name] for name in names] + [self.kept[n] for n in keeping])
        end = "" if limit is None else f"AND file_row_number < {offset + limit:d}"
        result = self.database.cursor().execute(
            f"SELECT {cells} FROM stored WHERE file_row_number >= {offset:d} {end}"
        )
        while rows := result.fetchmany(chunk_rows(len(names))):
            columns = zip(*rows, strict=True)
            values = {name: self._plain(name, next(columns)) for name in names}
            yield values, dict(zip(keeping, columns, strict=True))

    def as_parquet(self, names: Sequence[str], offset: int, limit: int) -> bytes:
        """Some rows of these columns, as the stored file of a dataset that had no others."""
        cells = ", ".join(
            f"{cell} AS {cell[0]}{index}"
            for index, name in enumerate(names)
            for cell in filter(None, (self.cells[name], self.kept.get(name)))
        )
        rows = f"file_row_number BETWEEN {offset:d} AND {offset + limit - 1:d}"
        query, path = f"SELECT {cells} FROM stored WHERE {rows}", self.scratch / "piece.parquet"
        sql.write_parquet(self.database, query, path, len(names), temporary=True)
        return path.read_bytes()

    def rows(self, offset: int = 0, limit: int | None = None) -> Iterator[tuple[Any, ...]]:
        """As they are shown and downloaded: a date has any offset that it came with."""
        for values, kept in self.chunks(list(self.profiles), offset, limit):
            for name in filter(self._has_offsets, kept):
                pairs = zip(values[name], kept[name], strict=True)
                values[name] = [
                    text if value and text and re.search(_OFFSET, text) else value
                    for value, text in pairs
                ]
            yield from zip(*values.values(), strict=True)
