"""What a job is given to work with, and what it gives back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from plainfit.datasets.storage import StoredRows
from plainfit.records import Dataset, Json
from plainfit.store import Store, datasets, versions
from plainfit.store.database import Connection
from plainfit_models.core.run import Run


class Outcome(NamedTuple):
    """What a job made. `commit` writes the records and returns the job's result.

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
    blobs: Sequence[str] = ()
    asked: Json | None = None

    @contextmanager
    def open_dataset(self, id: str) -> Iterator[tuple[Dataset, StoredRows]]:
        dataset = self._find_dataset(id)
        path = self.store.blobs.fetch(dataset.rows_blob, self.scratch)
        with StoredRows(path, dataset.record["columns"], self.scratch) as stored:
            yield dataset.record, stored

    def is_log(self, id: str) -> bool:
        """Whether a dataset holds a model's logged rows, and no others."""
        dataset = self._find_dataset(id)
        return bool(dataset.log_rows_blob) and not dataset.record.get("appended_to")

    def _find_dataset(self, id: str) -> datasets.StoredDataset:
        with self.store.database.open() as connection:
            return datasets.find(connection, id)

    def find_version(self) -> versions.StoredVersion:
        """The version that the request names as its `model`."""
        with self.store.database.open() as connection:
            return versions.find(connection, self.request["model"])
