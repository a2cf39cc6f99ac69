"""Files that never change, in a folder or in S3. A blob's name ends in its SHA-256."""

import hashlib
import os
import re
import secrets
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path

from plainfit.errors import Outage, Problem
from plainfit.store import loose_blobs
from plainfit.store.database import Database
from plainfit.store.disk import Disk

OWNER = "owner"
"""The one file that is no blob. It names the database that the blobs belong to."""
_NAME = re.compile(r"[0-9a-f]{16}-[0-9a-f]{64}")


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksum_in(name: str) -> str:
    return name.partition("-")[2]


class DamagedBlob(Problem):
    """A blob is missing or corrupt, although its store answers."""

    def __init__(self, name: str, fault: str) -> None:
        self.blob = name
        self.cause = f"The stored file {name} {fault}."
        detail = f"{self.cause} Restore it from a backup, or upload or train it again."
        super().__init__(503, "damaged_blob", detail)


class Blobs(ABC):
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, path: Path, known_checksum: str | None = None) -> str:
        """Store a file and return its name. It is swept unless a record names it within an hour.

        This writes to the database, so it must not be called within `Database.write`.
        """
        name = f"{secrets.token_hex(8)}-{known_checksum or checksum(path)}"
        self.check_writable()
        with self._database.open() as connection:
            loose_blobs.begin(connection, name)
        self.put(name, path)
        return name

    def fetch(self, name: str, scratch: Path) -> Path:
        """A path from which to read a blob, once it is known to be whole."""
        try:
            path = self.locate(name, scratch)
            whole = checksum(path) == checksum_in(name)
        except FileNotFoundError:
            raise DamagedBlob(name, "is missing") from None
        if not whole:
            raise DamagedBlob(name, "does not match its checksum")
        return path

    def listing(self) -> Iterator[str]:
        """Every blob's name."""
        return filter(_NAME.fullmatch, self._file_names())

    @abstractmethod
    def create(self) -> None:
        """Make a new store's place."""

    @abstractmethod
    def check_writable(self) -> None:
        """Raise a problem if the store is known to be full, or gone."""

    @abstractmethod
    def put(self, name: str, path: Path) -> None:
        """Write a file whole or not at all."""

    @abstractmethod
    def locate(self, name: str, scratch: Path) -> Path:
        """A local path of a file, unchecked. Reading a missing one raises FileNotFoundError."""

    @abstractmethod
    def delete(self, name: str) -> None: ...

    @abstractmethod
    def _file_names(self) -> Iterable[str]: ...


class Folder(Blobs):
    """Blobs in a folder. One that has gone is not made again, since its disk may come back."""

    def __init__(self, database: Database, root: Path, disk: Disk) -> None:
        super().__init__(database)
        self.root, self._disk = root, disk

    def create(self) -> None:
        self.root.mkdir(parents=True, exist_ok=True)

    def check_writable(self) -> None:
        self._disk.check()
        self._check_present()

    def put(self, name: str, path: Path) -> None:
        partial = self._partial(name)
        try:
            shutil.copyfile(path, partial)
            _sync(partial)
            partial.replace(self.root / name)
            _sync(self.root)
        finally:
            partial.unlink(missing_ok=True)

    def locate(self, name: str, scratch: Path) -> Path:
        if name != OWNER and not (self.root / name).exists():
            self._check_present()  # The blob is to blame only if the folder is there.
        return self.root / name

    def delete(self, name: str) -> None:
        for path in (self.root / name, self._partial(name)):
            path.unlink(missing_ok=True)

    def _check_present(self) -> None:
        if not (self.root / OWNER).exists():
            raise Outage("The data folder's blobs/ is missing or has been emptied.")

    def _partial(self, name: str) -> Path:
        return self.root / f"{name}.partial"

    def _file_names(self) -> Iterable[str]:
        return (path.name for path in self.root.glob("*"))


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
