"""What a job is given to work with, and what it gives back."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from plainfit.records import Dataset, Json
from plainfit.store import Store, datasets, versions
from plainfit.store.database import Connection
from plainfit.tabular.storage.stored_rows import StoredRows
from plainfit_models.core.run import Run


class Outcome(NamedTuple):
    """`commit` writes the records and returns the job's result.

    Until then nothing refers to the `blobs`, which are deleted if the job is not committed.
    """

    commit: Callable[[Connection], Any]
    blobs: tuple[str, ...] = ()


@dataclass
class JobContext:
    store: Store
    scratch: Path
    request: Json
    run: Run

    @contextmanager
    def open_dataset(self, id: str) -> Iterator[tuple[Dataset, StoredRows]]:
        with self.store.database.open() as connection:
            dataset = datasets.find(connection, id)
        path = self.store.blobs.fetch(dataset.rows_blob, self.scratch)
        with StoredRows(path, dataset.record["columns"], self.scratch) as stored:
            yield dataset.record, stored

    def find_version(self) -> versions.StoredVersion:
        """The version that the request names as its `model`."""
        with self.store.database.open() as connection:
            return versions.find(connection, self.request["model"])
