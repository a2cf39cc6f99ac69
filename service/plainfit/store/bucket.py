"""Blobs in S3. obstore reads the endpoint, the region and the keys from `AWS_…` variables."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from obstore.exceptions import BaseError
from obstore.store import S3Store

from plainfit.errors import Outage
from plainfit.logs import log
from plainfit.store.blobs import Blobs
from plainfit.store.database import Database

if TYPE_CHECKING:
    from obstore.store import RetryConfig

_PART_TIMEOUTS = 12
"""How many timeouts a part of an upload, 5 MiB, may take. S3 says nothing until it has it all."""
_PARTS_AT_ONCE = 4
_S3_ERROR = re.compile(r"<Code>(\w+)</Code>\s*(?:<Message>([^<]*))?")
_CLIENT_VARIABLE = re.compile(
    r"AWS_(ALLOW_HTTP|ALLOW_INVALID_CERTIFICATES|CONNECT_TIMEOUT|USER_AGENT|HTTP[12]_ONLY"
    r"|PROXY_(?:URL|CA_CERTIFICATE|EXCLUDES)|POOL_(?:IDLE_TIMEOUT|MAX_IDLE_PER_HOST))"
)


def _client_options(**timeouts: timedelta) -> Any:
    """The options of obstore's HTTP client.

    Given any option for its HTTP client, obstore reads none of them from the environment.
    """
    named = filter(None, map(_CLIENT_VARIABLE.fullmatch, os.environ))
    return {found[1].lower(): os.environ[found[0]] for found in named} | timeouts


def _cause(error: Exception) -> str:
    """S3's code and message. The rest of its reply may repeat the request's credentials."""
    if found := _S3_ERROR.search(str(error)):
        return f"{found[1]}: {found[2] or ''}"
    return re.split(r"[\n<]", str(error))[0]


def _outage(error: Exception) -> Outage:
    log("object_store", "error", cause=(cause := _cause(error)))
    if isinstance(error, FileNotFoundError) or cause.startswith("NoSuchBucket"):
        return Outage("The bucket that PLAINFIT_STORAGE_URL names does not exist.")
    return Outage("The object store is out of reach, or refuses plainfit. The log says why.")


@contextmanager
def _reaching() -> Iterator[None]:
    """Turn obstore's errors into outages.

    obstore raises FileNotFoundError for any 404, whether for a blob or for the whole bucket.
    """
    try:
        yield
    except (BaseError, FileNotFoundError) as error:
        raise _outage(error) from error


class Bucket(Blobs):
    def __init__(self, database: Database, url: str, timeout_seconds: int) -> None:
        super().__init__(database)
        timeout = timedelta(seconds=timeout_seconds)
        retries: RetryConfig = {"max_retries": 2, "retry_timeout": timeout}
        with _reaching():
            # `timeout` covers a whole body, and `read_timeout` each silence within it.
            self._reader = S3Store.from_url(
                url,
                retry_config=retries,
                client_options=_client_options(timeout=timedelta(days=1), read_timeout=timeout),
            )
            self._writer = S3Store.from_url(
                url,
                retry_config=retries,
                client_options=_client_options(timeout=_PART_TIMEOUTS * timeout),
            )

    def create(self) -> None:
        """A prefix needs no making, and the bucket is its owner's to make."""

    def check_writable(self) -> None:
        """A bucket is never full."""

    def put(self, name: str, path: Path) -> None:
        with _reaching():
            self._writer.put(name, path, max_concurrency=_PARTS_AT_ONCE)

    def locate(self, name: str, scratch: Path) -> Path:
        try:
            with (scratch / name).open("wb") as file:
                file.writelines(self._reader.get(name).stream())
        except BaseError as error:
            raise _outage(error) from error
        except FileNotFoundError:
            self._check_bucket()  # The blob is to blame only if the bucket is there.
            raise
        return scratch / name

    def delete(self, name: str) -> None:
        with _reaching(), suppress(FileNotFoundError):
            self._reader.delete(name)

    def _file_names(self) -> Iterator[str]:
        with _reaching():
            for batch in self._reader.list():
                yield from (each["path"] for each in batch)

    def _check_bucket(self) -> None:
        with _reaching():
            self._reader.list("none").collect()
