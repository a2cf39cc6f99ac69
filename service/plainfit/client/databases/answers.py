"""What the service answers, as typed rows for a database's table."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

from plainfit.client.databases.reading import QueryResult
from plainfit.client.databases.value_types import ValueTypes, batch_size
from plainfit.client.databases.writing import Destination
from plainfit.client.encoding import Json
from plainfit.tabular import sql

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(T[-+:.\d]+Z?)?")


def write_dataset(
    to: Destination, dataset: Json, parquet: Path, source: QueryResult | None, progress: bool
) -> int:
    """Write a dataset's rows. Where they came from `source`, its own values are written back.

    A dataset holds numbers as floats and trims text, and the database's ids must match exactly.
    """
    sent = len(source.types.names) if source else 0
    columns = dataset["columns"][sent:]
    types = ValueTypes([*(source.types.names if source else ()), *(c["name"] for c in columns)])
    with sql.connect(parquet.parent) as database:
        database.execute("SET threads = 1")
        relation = sql.parquet_source(parquet)
        stored = list(sql.column_types(database, relation).values())[sent:]
        cells = [
            _narrowed(database, relation, f"#{number}", kind, column)
            for number, (kind, column) in enumerate(zip(stored, columns, strict=False), sent + 1)
        ]

        def rows() -> Iterator[Sequence[Any]]:
            result = database.execute(f"SELECT {', '.join(cells)} FROM {relation}")
            size = batch_size(len(types.names))
            answers = chain.from_iterable(iter(lambda: result.fetchmany(size), []))
            if source is None:
                return answers
            # The service leaves out rows at the end that hold nothing.
            padded = chain(answers, repeat((None,) * len(cells)))
            return map(tuple.__add__, source.rows(), padded)

        unread = rows()
        while batch := list(islice(unread, batch_size(len(types.names)))):
            types.note(batch)
        return to.write(types, rows(), progress)


def _narrowed(database: sql.Database, relation: str, cell: str, kind: str, column: Json) -> str:
    """SQL for a column, with whole identifiers as integers and days as dates."""
    is_id = kind == "DOUBLE" and column["type"] == "identifier"
    narrow = "BIGINT" if is_id else "DATE" if kind == "TIMESTAMP" else None
    test = f"SELECT bool_and(TRY_CAST({cell} AS {narrow}) IS NOT DISTINCT FROM {cell})"
    return (
        f"{cell}::{narrow}" if narrow and sql.one(database, f"{test} FROM {relation}")[0] else cell
    )


def write_records(to: Destination, records: list[Json], progress: bool) -> int:
    """Write records from a JSON reply, in which dates are text."""
    names = list(dict.fromkeys(name for record in records for name in record))
    columns = (_with_dates([record.get(name) for record in records]) for name in names)
    rows, types = list(zip(*columns, strict=True)), ValueTypes(names)
    types.note(rows)
    return to.write(types, rows, progress)


def _with_dates(column: list[Any]) -> list[Any]:
    texts = [value for value in column if value is not None]
    if not all(isinstance(text, str) and _ISO_DATE.fullmatch(text) for text in texts):
        return column
    kind = datetime if any("T" in text for text in texts) else date
    try:
        return [value and kind.fromisoformat(value) for value in column]
    except ValueError:
        return column
