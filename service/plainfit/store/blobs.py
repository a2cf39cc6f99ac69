"""Files that never change, in a folder or in S3. A blob's name ends in its SHA-256."""

import hashlib
import os
import secrets
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from plainfit.errors import Problem
from plainfit.store.disk import Disk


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
    def __init__(self, root: Path, disk: Disk) -> None:
        self.root, self._disk = root, disk
        root.mkdir(parents=True, exist_ok=True)

    def put(self, name: str, path: Path) -> None:
        self._disk.check()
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
        self._disk.check()
