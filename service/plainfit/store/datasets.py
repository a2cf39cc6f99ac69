"""Datasets' records."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from plainfit.errors import Problem, not_found, unusable
from plainfit.names import is_id, is_name
from plainfit.records import Dataset
from plainfit.store import loose_blobs
from plainfit.store.database import Connection, Window, page
from plainfit.store.tables import datasets, jobs


class StoredDataset(NamedTuple):
    """A dataset's record and blobs.

    `log_rows_blob` says which logged rows it holds. Datasets that extend it share that blob.
    """

    record: Dataset
    rows_blob: str
    original_blob: str
    log_rows_blob: str | None = None

    @property
    def blobs(self) -> tuple[str, str]:
        """The blobs that are this dataset's alone."""
        return self.rows_blob, self.original_blob


def add(connection: Connection, dataset: StoredDataset) -> None:
    record = dataset.record
    if not dataset.log_rows_blob and "appended_to" in record:
        first = sa.select(datasets.c.log_rows_blob).where(datasets.c.id == record["appended_to"])
        dataset = dataset._replace(log_rows_blob=connection.scalar(first))
    connection.execute(
        datasets.insert().values(id=record["id"], name=record["name"], **dataset._asdict())
    )


def find(connection: Connection, reference: str) -> StoredDataset:
    """The dataset with an id, or the newest of a name."""
    if is_id(reference) or is_name(reference):
        column = datasets.c.id if is_id(reference) else datasets.c.name
        newest = (
            datasets.select().where(column == reference).order_by(datasets.c.seq.desc()).limit(1)
        )
        if row := connection.execute(newest).first():
            return StoredDataset(row.record, row.rows_blob, row.original_blob, row.log_rows_blob)
    raise not_found(f'dataset "{reference[:80]}"', "GET /api/v1/datasets lists them.")


def find_in_request(connection: Connection, reference: str, field: str) -> StoredDataset:
    """As `find`, where a field names it, and not the path."""
    try:
        return find(connection, reference)
    except Problem as problem:
        raise unusable("unknown_dataset", problem.detail, field) from None


def _brief(row: Any) -> Any:
    return row.record | {"columns": [column | {"top": []} for column in row.record["columns"]]}


def listing(connection: Connection, window: Window) -> dict[str, Any]:
    return page(connection, datasets, window, _brief)


def newest_of_each_name(connection: Connection, window: Window) -> dict[str, Any]:
    newest = sa.select(sa.func.max(datasets.c.seq)).group_by(datasets.c.name).correlate(None)
    return page(connection, datasets, window, _brief, datasets.c.seq.in_(newest))


def of_name(connection: Connection, name: str) -> list[Dataset]:
    """The datasets of a name, newest first."""
    named = datasets.select().where(datasets.c.name == name).order_by(datasets.c.seq.desc())
    return [_brief(row) for row in connection.execute(named)]


def remove(connection: Connection, dataset: StoredDataset) -> None:
    id = dataset.record["id"]
    active = jobs.c.state.in_(("queued", "running"))
    if job := connection.execute(jobs.select().where(active, jobs.c.needs.contains(id))).first():
        detail = f"The job {job.id} needs this dataset. Wait for it, or cancel it."
        raise Problem(409, "in_use", detail, job=job.id)
    connection.execute(datasets.delete().where(datasets.c.id == id))
    loose_blobs.give_up(connection, filter(None, [*dataset.blobs, dataset.log_rows_blob]))
