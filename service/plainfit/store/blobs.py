"""Files that never change, in a folder or in S3. A blob's name ends in its SHA-256."""

import hashlib
import os
import secrets
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from plainfit.errors import Problem, unavailable
from plainfit.settings import Settings


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _damaged(what: str) -> Problem:
    detail = f"A stored file {what}. Restore it from a backup, or upload or train it again."
    return Problem(503, "damaged_blob", detail)


class Blobs(ABC):
    def add(self, path: Path, known_checksum: str | None = None) -> str:
        """Keep a file for good, and return its name."""
        name = f"{secrets.token_hex(8)}-{known_checksum or checksum(path)}"
        self.put(name, path)
        return name

    def fetch(self, name: str, scratch: Path) -> Path:
        """A path from which to read a blob, once it is known to be whole."""
        try:
            path = self._local(name, scratch)
            whole = checksum(path) == name.partition("-")[2]
        except FileNotFoundError:
            raise _damaged("is missing") from None
        if not whole:
            raise _damaged("does not match its checksum")
        return path

    @abstractmethod
    def put(self, name: str, path: Path) -> None: ...

    @abstractmethod
    def _local(self, name: str, scratch: Path) -> Path: ...

    @abstractmethod
    def delete(self, name: str) -> None: ...

    @abstractmethod
    def listing(self) -> Iterator[tuple[str, float]]:
        """Each blob's name, and when it was written."""

    @abstractmethod
    def check(self) -> None: ...


class Folder(Blobs):
    def __init__(self, root: Path) -> None:
        self.root = root
        root.mkdir(parents=True, exist_ok=True)

    def put(self, name: str, path: Path) -> None:
        try:
            shutil.copyfile(path, self.root / name)
            for written in (self.root / name, self.root):
                descriptor = os.open(written, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)
        except OSError:
            self.delete(name)
            raise

    def _local(self, name: str, scratch: Path) -> Path:
        return self.root / name

    def delete(self, name: str) -> None:
        (self.root / name).unlink(missing_ok=True)

    def listing(self) -> Iterator[tuple[str, float]]:
        for path in self.root.iterdir():
            with suppress(FileNotFoundError):
                yield path.name, path.stat().st_mtime

    def check(self) -> None:
        if shutil.disk_usage(self.root).free < 2**20:
            raise unavailable("The disk is full.")


class Bucket(Blobs):
    """The endpoint and the credentials come from the usual `AWS_…` variables."""

    def __init__(self, url: str) -> None:
        from datetime import timedelta

        from obstore.store import S3Store

        self.store = S3Store.from_url(
            url, retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=10)}
        )

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        from obstore.exceptions import BaseError

        try:
            yield
        except BaseError as error:
            raise unavailable("The object store is out of reach.") from error

    def put(self, name: str, path: Path) -> None:
        with self._reaching():
            self.store.put(name, path)

    def _local(self, name: str, scratch: Path) -> Path:
        with self._reaching(), (scratch / name).open("wb") as file:
            file.writelines(self.store.get(name).stream())
        return scratch / name

    def delete(self, name: str) -> None:
        with self._reaching(), suppress(FileNotFoundError):
            self.store.delete(name)

    def listing(self) -> Iterator[tuple[str, float]]:
        with self._reaching():
            for batch in self.store.list():
                yield from ((each["path"], each["last_modified"].timestamp()) for each in batch)

    def check(self) -> None:
        with self._reaching():
            self.store.list("none").collect()


def open_blobs(settings: Settings) -> Blobs:
    if settings.storage_url:
        return Bucket(settings.storage_url)
    return Folder(settings.data_dir.absolute() / "blobs")
