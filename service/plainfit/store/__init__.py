"""Records in a database, files as blobs, and the queue."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from plainfit.settings import Settings
from plainfit.store.blobs import Blobs, Folder
from plainfit.store.database import Database
from plainfit.store.disk import Disk
from plainfit.store.queue import Queue
from plainfit.store.sqlite import SQLite


@dataclass
class Store:
    """The three stores, each opened on first use: a process that forks must not have called S3."""

    settings: Settings

    def __post_init__(self) -> None:
        self.scratch_root.mkdir(parents=True, exist_ok=True)
        self.disk = Disk(self.scratch_root)
        self._timeout = max(self.settings.store_timeout_seconds, 1)
        self.database = self._open_database()

    def _open_database(self) -> Database:
        if url := self.settings.database_url:
            from plainfit.store.postgresql import PostgreSQL

            return PostgreSQL(url, self._timeout)
        return SQLite(self.settings.data_dir.absolute() / "records.db", self.disk)

    @cached_property
    def blobs(self) -> Blobs:
        if url := self.settings.storage_url:
            from plainfit.store.bucket import Bucket

            return Bucket(self.database, url, self._timeout)
        return Folder(self.database, self.settings.data_dir.absolute() / "blobs", self.disk)

    @cached_property
    def queue(self) -> Queue:
        return Queue(self.settings)

    @property
    def scratch_root(self) -> Path:
        return self.settings.data_dir.absolute() / "scratch"

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder for work in progress. Its lock tells the sweeper that its owner is alive."""
        self.disk.make_room()
        with TemporaryDirectory(dir=self.scratch_root, ignore_cleanup_errors=True) as folder:
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_SH)
                yield Path(folder)
            finally:
                os.close(descriptor)
