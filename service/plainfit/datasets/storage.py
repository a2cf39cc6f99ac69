"""Reading a dataset's Parquet file."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import numpy as np

from plainfit.datasets.profile import Profile
from plainfit.tabular import sql
from plainfit.tabular.values.dates import spell_date
from plainfit.tabular.values.numbers import json_numbers
from plainfit_models.core.table import Array


def chunk_rows(width: int) -> int:
    """How many rows of so many columns are held as Python's values at once."""
    return max(200_000 // width, 100)


class StoredRows:
    def __init__(self, path: Path, columns: Sequence[Profile], scratch: Path) -> None:
        self.profiles, self.scratch = {column["name"]: column for column in columns}, scratch
        self.cells = {name: f"c{index}" for index, name in enumerate(self.profiles)}
        self.path, self.database = path, sql.connect(scratch)
        source = sql.parquet_source(path, numbered=True)
        self.database.execute(f"CREATE VIEW stored AS FROM {source}")
        self._band = sql.bands(self.database, "stored", "file_row_number", len(self.cells))
        self.kinds = {row[0]: row[1] for row in self.database.execute("DESCRIBE stored").fetchall()}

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
        """SQL for a cell as a number. A time is stored as `HH:MM:SS`, which may pass 24 hours."""
        if self.profiles[name]["type"] == "time":
            return f"epoch_us({cell}::INTERVAL) / 1e6"
        return cell if self.kinds[self.cells[name]] == "DOUBLE" else f"epoch_us({cell}) / 864e8"

    def figures(self, name: str) -> Array:
        """Numbers, dates as days, or times as seconds, with NaN where missing."""
        cell, band = self._located(name)
        figure = self._figure(name, cell)
        return self._array(f"SELECT coalesce({figure}, 'NaN'::DOUBLE) AS cell FROM {band}")

    def coded(self, name: str) -> tuple[list[Any], Array]:
        """The distinct values, and each row's place among them; a missing one is past the end."""
        cell, band = self._located(name)
        distinct = f"SELECT DISTINCT {cell} AS value FROM {band} WHERE {cell} IS NOT NULL"
        order = self._figure(name, "value") if self.profiles[name]["type"] == "time" else "value"
        numbered = (
            f"SELECT value, row_number() OVER (ORDER BY {order}) - 1 AS code FROM ({distinct})"
        )
        self.database.execute(f"CREATE OR REPLACE TABLE codes AS {numbered}")
        values = [
            row[0]
            for row in self.database.execute("SELECT value FROM codes ORDER BY code").fetchall()
        ]
        pairs = self.database.execute(
            f"SELECT file_row_number AS row, code FROM {band} JOIN codes ON {cell} = value"
        ).fetchnumpy()
        codes = np.full(
            sql.one(self.database, f"SELECT count(*) FROM {band}")[0], len(values), np.int32
        )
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
            return [spell_date(cell) if isinstance(cell, datetime) else None for cell in cells]
        if self.profiles[name]["read_as"].get("boolean"):
            return [cell and cell == "true" for cell in cells]
        return list(cells)

    def chunks(
        self, names: Sequence[str], offset: int = 0, limit: int | None = None
    ) -> Iterator[dict[str, list[Any]]]:
        """These columns, some thousands of rows at a time."""
        cells = ", ".join(self.cells[name] for name in names)
        end = "" if limit is None else f"AND file_row_number < {offset + limit:d}"
        result = self.database.cursor().execute(
            f"SELECT {cells} FROM stored WHERE file_row_number >= {offset:d} {end}"
        )
        while rows := result.fetchmany(chunk_rows(len(names))):
            columns = zip(names, zip(*rows, strict=True), strict=True)
            yield {name: self._plain(name, column) for name, column in columns}

    def as_parquet(self, names: Sequence[str], offset: int, limit: int) -> bytes:
        """Some rows of these columns, as the stored file of a dataset that had no others."""
        cells = ", ".join(f"{self.cells[name]} AS c{index}" for index, name in enumerate(names))
        rows = f"file_row_number BETWEEN {offset:d} AND {offset + limit - 1:d}"
        query, path = f"SELECT {cells} FROM stored WHERE {rows}", self.scratch / "piece.parquet"
        sql.write_parquet(self.database, query, path, len(names), temporary=True)
        return path.read_bytes()

    def whole(self, names: Sequence[str]) -> dict[str, list[Any]]:
        chunks = list(self.chunks(names))
        return {name: [cell for chunk in chunks for cell in chunk[name]] for name in names}

    def rows(self, offset: int = 0, limit: int | None = None) -> Iterator[tuple[Any, ...]]:
        for chunk in self.chunks(list(self.profiles), offset, limit):
            yield from zip(*chunk.values(), strict=True)
