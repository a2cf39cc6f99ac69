"""Streaming a query's rows into a Parquet file, which keeps their types."""

import csv
import json
import pickle
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from plainfit.client.connection import progress_bar
from plainfit.client.databases import refusal
from plainfit.client.databases.connecting import connect, parse_url
from plainfit.client.databases.value_types import Rows, ValueTypes, batch_size
from plainfit.datasets.downloads import write_named
from plainfit.names import name_from_file
from plainfit.settings import MIB
from plainfit.tabular import sql

_AS_TEXT: dict[type, Callable[[Any], str]] = {
    dict: json.dumps,
    list: lambda values: json.dumps(values, default=str),
    bytes: bytes.hex,
}


@dataclass
class QueryResult:
    """`parquet` is for the service. `rows` gives the values exactly as the database did."""

    types: ValueTypes
    parquet: Path
    batches: list[Path]

    def rows(self) -> Iterator[tuple[Any, ...]]:
        for path in self.batches:
            yield from pickle.loads(path.read_bytes())


def run_query(url: str, query: str, folder: Path, progress: bool) -> QueryResult:
    """Only a batch of rows is in memory at a time. Whatever the query changes is rolled back."""
    name = name_from_file(parse_url(url).database or "query")
    with connect(url) as connection, progress_bar(progress) as show:
        streaming = connection.execution_options(stream_results=True, no_parameters=True)
        found = streaming.exec_driver_sql(query.strip().removesuffix(";"))
        names = _distinct(list(found.keys()))
        result = QueryResult(ValueTypes(names), folder / f"{name}.parquet", [])
        count, longest = 0, 0
        for batch in found.partitions(batch_size(len(names))):
            rows, path = list(map(tuple, batch)), folder / f"{count:015d}.pickle"
            result.types.note(rows)
            result.batches.append(path)
            path.write_bytes(pickle.dumps(rows))
            longest = max(longest, _write_csv(path.with_suffix(".csv"), rows, result.types))
            count += len(rows)
            show({"fraction": 0, "stage": f"read {count:,} rows"})
    if not count:
        raise refusal("The query gave no rows.", code="empty_file")
    _write_parquet(folder, result, longest)
    return result


def _distinct(names: list[str]) -> list[str]:
    [(name, count)] = Counter(map(str.casefold, names)).most_common(1)
    if count > 1:
        raise refusal(f'The query gives {count} columns called "{name}". Rename them with "as".')
    return names


def _write_csv(path: Path, rows: Rows, types: ValueTypes) -> int:
    """Returns the length of the longest line."""
    lines: Sequence[Sequence[Any]] = rows
    if any(found & _AS_TEXT.keys() for found in types.found):
        lines = [[_AS_TEXT[type(v)](v) if type(v) in _AS_TEXT else v for v in row] for row in rows]
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
        return int(max(map(writer.writerow, lines)))


def _write_parquet(folder: Path, result: QueryResult, longest: int) -> None:
    indices = range(len(result.types.names))
    types = {f"c{index}": _parquet_type(result.types, index) for index in indices}
    source = sql.csv_source(folder / "*.csv", types, max(4 * longest, MIB // 8), parallel=False)
    with sql.connect(folder) as database:
        database.execute("SET threads = 1")
        cells = dict(zip(result.types.names, types, strict=True))
        write_named(database.sql(f"FROM {source}"), result.parquet, cells)


def _parquet_type(types: ValueTypes, index: int) -> str:
    """Text keeps what Parquet's types would lose: a time's offset, and a long id's digits."""
    kind = types.of(index)
    if index in types.zoned or (kind is Decimal and index not in types.fractional):
        return "VARCHAR"
    plain = {
        bool: "BOOLEAN",
        float: "DOUBLE",
        Decimal: "DOUBLE",
        date: "DATE",
        datetime: "TIMESTAMP",
    }
    return "BIGINT" if kind is int else plain.get(kind, "VARCHAR")
