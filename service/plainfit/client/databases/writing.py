"""Writing rows to a table in one transaction, so that no reader sees half of them."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.types import NullType, TypeEngine

from plainfit.client.connection import progress_bar
from plainfit.client.databases import is_database_url, refusal
from plainfit.client.databases.connecting import connect
from plainfit.client.databases.value_types import Rows, ValueTypes, batch_size, has_fraction


class _Json(sa.TypeDecorator[Any]):
    """JSON, with text for the values that it has no form for: a UUID, a date, a decimal or NaN."""

    impl, cache_ok = sa.JSON(none_as_null=True), True

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> Any:
        return json.loads(json.dumps(value, default=str), parse_constant=str)


_SQL_TYPES: dict[type, TypeEngine[Any]] = {
    bool: sa.Boolean(),
    int: sa.BigInteger(),
    float: sa.Double(),
    Decimal: sa.Numeric().with_variant(sa.Numeric(65, 20), "mysql", "mariadb"),
    date: sa.Date(),
    timedelta: sa.Interval(),
    UUID: sa.Uuid(),
    bytes: sa.LargeBinary(),
    dict: _Json(),
    list: _Json(),
}


@dataclass(frozen=True, repr=False)
class Destination:
    """A database's table, as `name` or `schema.name`, and what to do if it exists."""

    url: str
    table: str | None
    if_exists: str = "fail"

    def __post_init__(self) -> None:
        if not is_database_url(self.url) or not self.table:
            raise refusal("To write to a database, give both its URL and the name of a table.")
        if self.if_exists not in ("fail", "replace", "append"):
            raise refusal("What to do with a table that exists must be fail, replace or append.")

    def check(self) -> None:
        """Refuse now, before any long work, what `write` would refuse for the table's sake."""
        with connect(self.url, may_create=True) as connection:
            self._existing_columns(connection)

    def write(self, types: ValueTypes, rows: Iterable[Sequence[Any]], progress: bool) -> int:
        """Returns the number of rows."""
        columns = {name: _sql_type(types, index) for index, name in enumerate(types.names)}
        # Keys of our own stand for the names, which a driver could mistake for its placeholders.
        keys = [f"c{index}" for index in range(len(columns))]
        count, unread = 0, iter(rows)
        with connect(self.url, may_create=True) as connection, progress_bar(progress) as show:
            existing = self._prepare(connection, columns)
            arrays = {n: existing[n] for n in columns if isinstance(existing.get(n), sa.ARRAY)}
            statement = self._table(columns | arrays, keys).insert()
            while batch := list(islice(unread, batch_size(len(keys)))):
                self._refuse_rounding(types.names, batch, existing)
                connection.execute(statement, [dict(zip(keys, row, strict=True)) for row in batch])
                count += len(batch)
                show({"fraction": 0, "stage": f"wrote {count:,} rows"})
            connection.commit()
        return count

    def _location(self) -> tuple[str, str | None]:
        schema, _, name = (self.table or "").rpartition(".")
        return name, schema or None

    def _table(self, columns: dict[str, TypeEngine[Any]], keys: Iterable[str]) -> sa.Table:
        name, schema = self._location()
        pairs = zip(columns.items(), keys, strict=True)
        made = (sa.Column(column, kind, key=key) for (column, kind), key in pairs)
        return sa.Table(name, sa.MetaData(), *made, schema=schema)

    def _existing_columns(self, connection: sa.Connection) -> dict[str, TypeEngine[Any]]:
        inspector, (name, schema) = sa.inspect(connection), self._location()
        if not inspector.has_table(name, schema):
            return {}
        if self.if_exists == "fail":
            detail = f'The table "{self.table}" exists. Set --if-exists to replace or append.'
            raise refusal(detail, code="table_exists")
        if name in inspector.get_view_names(schema):
            raise refusal(f'"{self.table}" is a view. Name a table.')
        return {each["name"]: each["type"] for each in inspector.get_columns(name, schema)}

    def _prepare(
        self, connection: sa.Connection, columns: dict[str, TypeEngine[Any]]
    ) -> dict[str, TypeEngine[Any]]:
        """Make the table ready for the rows. Returns the columns of one that was kept.

        Replacing keeps a table that has every column, and so its indexes, grants and views.
        """
        existing = self._existing_columns(connection)
        declared = {n: sa.Text() if isinstance(k, NullType) else k for n, k in columns.items()}
        table = self._table(declared, columns)
        if existing and self.if_exists == "append":
            return existing
        if existing.keys() >= columns.keys():
            connection.execute(table.delete())
            return existing
        if existing:
            table.drop(connection)
        table.create(connection)
        return {}

    def _refuse_rounding(
        self, names: list[str], rows: Rows, existing: dict[str, TypeEngine[Any]]
    ) -> None:
        """A database would silently round a fraction to an integer, and a time to a date."""
        for index, name in enumerate(names):
            is_whole = isinstance(existing.get(name), sa.Integer | sa.Date)
            if is_whole and any(has_fraction(row[index]) for row in rows):
                raise refusal(
                    f'The column "{name}" of "{self.table}" is {existing[name]}, which would '
                    "round its values. Change its type, or drop the table."
                )


def _sql_type(types: ValueTypes, index: int) -> TypeEngine[Any]:
    """Text, and a column of nulls, are sent with no type, and take that of their column."""
    kind, is_zoned = types.of(index), index in types.zoned
    if kind in (datetime, time):
        return sa.DateTime(is_zoned) if kind is datetime else sa.Time(is_zoned)
    return _SQL_TYPES.get(kind, NullType())
