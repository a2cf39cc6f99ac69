"""Connecting to a URL, so that no error shows its password."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from plainfit.client.databases import refusal

_SECRET_KEY = re.compile("pass|pwd|secret|token|key|odbc_connect", re.IGNORECASE)


def parse_url(text: str) -> sa.URL:
    """PostgreSQL's URLs use psycopg 3, unless they name a driver."""
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    # An "@" that is left over means that a part of the password was taken for the host.
    if url is None or (url.host and "@" in f"{url.host}{url.database}"):
        raise refusal(
            "The database's URL must look like postgresql://user:password@host/name. In a "
            "password, write @ as %40 and / as %2F."
        )
    is_postgresql = url.drivername in ("postgres", "postgresql")
    return url.set(drivername="postgresql+psycopg") if is_postgresql else url


@contextmanager
def connect(text: str, may_create: bool = False) -> Iterator[sa.Connection]:
    """A connection in a transaction, which is rolled back unless the caller commits it."""
    url = parse_url(text)
    is_sqlite = url.get_backend_name() == "sqlite"
    if is_sqlite and not may_create and not url.query and not Path(url.database or "").is_file():
        raise refusal(f'There is no SQLite file "{url.database or ""}".')
    try:
        engine = sa.create_engine(url, poolclass=sa.NullPool)
    except (ImportError, sa.exc.NoSuchModuleError) as error:
        package = "psycopg[binary]" if url.drivername.endswith("+psycopg") else "its driver"
        raise refusal(f"To use {url.drivername}, install {package} ({error}).") from None
    try:
        with engine.connect() as connection:
            if is_sqlite:  # Its driver would begin only at the first change to a row.
                connection.exec_driver_sql("BEGIN")
            yield connection
    except (sa.exc.SQLAlchemyError, engine.dialect.loaded_dbapi.Error) as error:
        message = str(getattr(error, "orig", None) or error).strip()
        detail = f"The database said: {_without_secrets(message, url)}"
        raise refusal(detail, code="database_error") from None


def _without_secrets(message: str, url: sa.URL) -> str:
    options = url.normalized_query.items()
    secrets = [value for key, values in options if _SECRET_KEY.search(key) for value in values]
    for secret in filter(None, [url.password, *secrets]):
        message = message.replace(secret, "***")
    return message
