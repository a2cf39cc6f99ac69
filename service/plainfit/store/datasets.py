"""Datasets' records."""

from typing import Any, NamedTuple

from plainfit.errors import Problem, not_found
from plainfit.names import is_id, is_name
from plainfit.records import Dataset
from plainfit.store.database import Connection, Window, page
from plainfit.store.tables import datasets, jobs


class StoredDataset(NamedTuple):
    record: Dataset
    rows_blob: str
    original_blob: str


def add(connection: Connection, dataset: StoredDataset) -> None:
    record = dataset.record
    connection.execute(
        datasets.insert().values(id=record["id"], name=record["name"], **dataset._asdict())
    )


def find(connection: Connection, reference: str) -> StoredDataset:
    """By id, or the newest of a name."""
    if is_id(reference) or is_name(reference):
        column = datasets.c.id if is_id(reference) else datasets.c.name
        newest = (
            datasets.select().where(column == reference).order_by(datasets.c.seq.desc()).limit(1)
        )
        if row := connection.execute(newest).first():
            return StoredDataset(row.record, row.rows_blob, row.original_blob)
    raise not_found(f'dataset "{reference[:80]}"', "GET /api/v1/datasets lists them.")


def listing(connection: Connection, window: Window) -> dict[str, Any]:
    def brief(row: Any) -> Any:
        return row.record | {"columns": [column | {"top": []} for column in row.record["columns"]]}

    return page(connection, datasets, window, brief)


def remove(connection: Connection, dataset: StoredDataset) -> None:
    id = dataset.record["id"]
    active = jobs.c.state.in_(("queued", "running"))
    if job := connection.execute(jobs.select().where(active, jobs.c.needs.contains(id))).first():
        raise Problem(
            409, "in_use", f"The job {job.id} needs this dataset. Wait for it, or cancel it."
        )
    connection.execute(datasets.delete().where(datasets.c.id == id))
