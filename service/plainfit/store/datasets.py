"""Datasets' records."""

from typing import Any, NamedTuple

from plainfit.datasets.profile import Profile
from plainfit.errors import Problem, not_found, unusable
from plainfit.names import is_id, is_name
from plainfit.records import Dataset
from plainfit.store.database import Connection, Window, page
from plainfit.store.tables import datasets, jobs, versions
from plainfit.tabular.recipe import Reading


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


def find_in_request(connection: Connection, reference: str, field: str) -> StoredDataset:
    """As `find`, where a field names it, and not the path."""
    try:
        return find(connection, reference)
    except Problem as problem:
        raise unusable("unknown_dataset", problem.detail, field) from None


def columns_with_replacements(record: Dataset) -> list[Profile]:
    """Release 1.0 kept replacements only among the upload's options, not with their columns."""
    asked = record["read_as"].get("options", {}).get("replace", {})
    columns = []
    for column in record["columns"]:
        changes = asked.get(column["name"], {})
        made = {old.strip(): (new or "").strip() or None for old, new in changes.items()}
        reading = Reading(replace=made) | column["read_as"] if made else column["read_as"]
        columns.append(column | {"read_as": reading})
    return columns


def readings_with_replacements(readings: dict[str, Reading], record: Dataset) -> dict[str, Reading]:
    """A version's readings, with any replacements that only its dataset's record has."""
    found = {column["name"]: column["read_as"] for column in columns_with_replacements(record)}
    return {
        name: reading | {"replace": made}
        if (made := found.get(name, {}).get("replace"))
        else reading
        for name, reading in readings.items()
    }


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
    if dataset.record["columns"] != columns_with_replacements(dataset.record):
        _hand_on_replacements(connection, dataset.record)
    connection.execute(datasets.delete().where(datasets.c.id == id))


def _hand_on_replacements(connection: Connection, record: Dataset) -> None:
    """To the versions that would lose them, so that deleting a dataset changes no answer."""
    for row in connection.execute(versions.select()).all():
        if row.record["dataset"] == record["id"]:
            readings = readings_with_replacements(row.readings, record)
            update = versions.update().where(versions.c.seq == row.seq)
            connection.execute(update.values(readings=readings))
