"""A user's database, as the source of a table or the destination of answers.

All of this runs on the caller's side, so the service sees no password and opens no connection.
SQLAlchemy and DuckDB are imported only once a URL is used.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from plainfit.client.connection import PlainfitError

if TYPE_CHECKING:
    from plainfit.client.databases.reading import QueryResult
    from plainfit.client.databases.writing import Destination


def is_database_url(source: Any) -> bool:
    """Whether a source is a URL such as `postgresql://host/name`, and not a path."""
    return isinstance(source, str) and bool(re.match(r"[A-Za-z][\w+:]+://", source))


def refusal(detail: str, code: str = "invalid_option") -> PlainfitError:
    return PlainfitError({"code": code, "detail": detail})


def checked_destination(url: str | None, table: str | None, if_exists: str) -> "Destination | None":
    """Where answers are to be written, if anywhere. What is amiss is refused before any work."""
    if url is None and table is None:
        return None
    from plainfit.client.databases.writing import Destination

    destination = Destination(url or "", table, if_exists)
    destination.check()
    return destination


@contextmanager
def queried(
    source: Any, query: str | None, progress: bool = True
) -> Iterator["QueryResult | None"]:
    """The query's rows, in temporary files, or None if the source is no database."""
    if is_database_url(source) != bool(query):
        raise refusal("A database's URL and a query go together, such as: select * from orders.")
    if not query:
        yield None
        return
    from plainfit.client.databases.reading import run_query

    with TemporaryDirectory() as folder:
        yield run_query(source, query, Path(folder), progress)


@contextmanager
def as_file(source: Any, query: str | None, progress: bool = True) -> Iterator[Any]:
    """A Parquet file of the query's rows if the source is a database, or else the source itself."""
    with queried(source, query, progress) as result:
        yield result.parquet if result else source
