"""Datasets: taking files in, and giving rows and files out."""

import shutil
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, cast

from plainfit.datasets.profile import Profile, Summary, is_numeric_or_temporal
from plainfit.errors import Problem, unusable
from plainfit.names import is_id, name_from_file, new_id
from plainfit.records import Dataset, Json
from plainfit.store import Store, datasets, retries, sweeping
from plainfit.store.blobs import checksum
from plainfit.store.database import Connection, Window, timestamp
from plainfit.store.datasets import StoredDataset
from plainfit.tabular import reader_process
from plainfit.tabular.grid import quoted
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.recipe import Reading
from plainfit.tabular.values.categories import folded
from plainfit.tabular.values.dates import order_of
from plainfit_models.core.errors import suggestion

_TASKS = "plainfit.datasets.tasks"
MOST_CELLS = 2_000_000
Replacements = Mapping[str, Mapping[str, str | None]]
"""By the folded name of their column."""


def find(store: Store, reference: str) -> StoredDataset:
    with store.database.open() as connection:
        return datasets.find(connection, reference)


def listing(store: Store, window: Window) -> Json:
    with store.database.open() as connection:
        return datasets.listing(connection, window)


def upload(
    store: Store,
    file: Path,
    filename: str,
    options: Json,
    retry_key: str | None,
    source: StoredDataset | None = None,
) -> Dataset:
    """`file` is in a scratch folder, and may be the original of a `source` dataset.

    Nothing is kept unless all of it can be read.
    """
    beside = ThreadPoolExecutor(1)
    summed = beside.submit(checksum, file)
    beside.shutdown(wait=False)
    retry = retries.Retry.of(retry_key, "upload", retry_key and summed.result(), options)
    with store.database.open() as connection:
        if earlier := retries.recall(connection, retry):
            return datasets.find(connection, earlier).record
    if "append_to" in options:
        dataset = appended(
            store, file, options, made=_made_in_original(source.record) if source else None
        )
    else:
        rows, reading = file.with_name("rows.parquet"), _read_options(options)
        summary = reader_process.run(
            f"{_TASKS}:read", store.settings, source=file, destination=rows, options=reading
        )
        summary["read_as"]["options"] = reading
        if source and _has_written_original(source.record):
            _inherit_recipes(summary, source.record)
        name = options.get("name") or name_from_file(filename)
        blobs = store.blobs.add(rows), store.blobs.add(file, summed.result())
        log_rows_blob = source.log_rows_blob if source else None
        dataset = StoredDataset(new_record(name, filename, summary), *blobs, log_rows_blob)
    return keep(store, dataset, retry, options.get("append_to"))


def keep(
    store: Store, dataset: StoredDataset, retry: retries.Retry | None, append_to: str | None = None
) -> Dataset:
    """Add a dataset whose blobs are stored, unless the same request has added one meanwhile."""
    with store.database.write() as connection:
        if not (earlier := retries.recall(connection, retry)):
            if append_to:  # Another request may have added rows while these were read.
                first = datasets.find_in_request(
                    connection, dataset.record["appended_to"], "append_to"
                )
                _check_not_overtaken(connection, dataset.record["name"], first.record)
            datasets.add(connection, dataset)
            retries.remember(connection, retry, dataset.record["id"])
            return dataset.record
    sweeping.discard(store, dataset.blobs)
    return find(store, earlier).record


def _read_options(options: Json) -> Json:
    return {key: value for key, value in options.items() if key in ReadOptions.__annotations__}


def appended(
    store: Store,
    file: Path,
    options: Json,
    is_replaced: bool = False,
    made: Replacements | None = None,
) -> StoredDataset:
    """A dataset with another's rows and then a file's. It copies them, so the other may be deleted.

    The file gets the first's replacements, except those already `made`, or none if `is_replaced`.
    """
    with store.database.open() as connection:
        first = datasets.find_in_request(connection, options["append_to"], "append_to")
        name = options.get("name") or first.record["name"]
        _check_not_overtaken(connection, name, first.record)
    columns = first.record["columns"]
    if is_replaced:
        made = _replacements_of(first.record)
    summary = reader_process.run(
        f"{_TASKS}:append",
        store.settings,
        path=store.blobs.fetch(first.rows_blob, file.parent),
        summary=first.record | {"columns": [_without(made or {}, each) for each in columns]},
        source=file,
        options=_read_options(options),
        may_lack=options.get("absent") == "missing",
        may_repeat=options.get("repeated") == "keep",
    )
    for new, old in zip(summary["columns"], columns, strict=True):
        if replacements := old["read_as"].get("replace"):
            new["read_as"]["replace"] = replacements | new["read_as"].get("replace", {})
    record = new_record(name, f"{name}.parquet", summary)
    record["appended_to"] = first.record["id"]
    blobs = (store.blobs.add(file.with_name(each)) for each in ("rows.parquet", "original.parquet"))
    return StoredDataset(record, *blobs)


def _without(made: Replacements, column: Profile) -> Profile:
    reading, done = column["read_as"], made.get(folded(column["name"]))
    if not done or "replace" not in reading:
        return column
    left = {old: new for old, new in reading["replace"].items() if old not in done}
    return column | {"read_as": reading | {"replace": left}}


def _check_not_overtaken(connection: Connection, name: str, first: Dataset) -> None:
    """Under the first's own name, the result would hide whatever newer dataset has that name."""
    if (
        name == first["name"]
        and (newest := datasets.find(connection, name).record)["id"] != first["id"]
    ):
        detail = (
            f'"{name}" now means the newer dataset {newest["id"]}, whose rows would be lost to '
            f'that name. Append to "{name}", or give these rows a "name" of their own.'
        )
        raise Problem(409, "in_use", detail)


def new_record(name: str, filename: str, summary: Summary) -> Dataset:
    return Dataset(
        id=new_id("ds"),
        name=name,
        filename=filename[-200:],
        created_at=timestamp(),
        row_count=summary["row_count"],
        columns=summary["columns"],
        read_as=summary["read_as"],
        warnings=summary["warnings"],
    )


def read_again(
    store: Store, source: StoredDataset, options: Json, retry_key: str | None
) -> Dataset:
    """A new dataset from an old one's file: its options, with these in their place."""
    record = source.record
    with store.scratch() as scratch:
        file = shutil.copyfile(store.blobs.fetch(source.original_blob, scratch), scratch / "file")
        named = {} if "append_to" in options else {"name": record["name"]}
        merged = named | record["read_as"].get("options", {}) | options
        return upload(store, file, record["filename"], merged, retry_key, source)


def _has_written_original(record: Dataset) -> bool:
    """Whether its original is a file that we wrote, on appending or scoring, and no upload."""
    read_as = record["read_as"]
    return "appended_to" in record or "parts" in read_as or "options" not in read_as


def _inherit_recipes(summary: Summary, source: Dataset) -> None:
    """A file that we wrote holds values, which no longer show their unit or notation."""
    parts, rows = source["read_as"].get("parts", ()), summary["row_count"]
    summary["read_as"]["parts"] = parts if sum(parts) == rows else [rows]
    before = {column["name"]: column for column in source["columns"]}
    for column in filter(is_numeric_or_temporal, summary["columns"]):
        if (old := before.get(column["name"])) and old["type"] == column["type"]:
            was, asked = (
                order_of(each["read_as"].get("date_format", "")) for each in (old, column)
            )
            if was and asked and was != asked:
                detail = (
                    f"The dates of {quoted(old['name'])} are stored as dates, so their order can "
                    "no longer be changed. Correct the first upload, and add the later rows again."
                )
                raise unusable("invalid_option", detail, "date_format")
            lasting = {k: v for k, v in old["read_as"].items() if k not in ("missing", "replace")}
            column["read_as"] |= cast(Reading, lasting)


def _made_in_original(record: Dataset) -> Replacements:
    """The file of an appended, scored or logged dataset was written after its replacements."""
    if "replace" in record["read_as"].get("options", {}):
        return {}
    return _replacements_of(record)


def _replacements_of(record: Dataset) -> Replacements:
    return {folded(each["name"]): each["read_as"].get("replace", {}) for each in record["columns"]}


def rows(
    store: Store, dataset: StoredDataset, scratch: Path, offset: int, limit: int
) -> list[Json]:
    if (
        min(limit, dataset.record["row_count"] - offset) * len(dataset.record["columns"])
        > MOST_CELLS
    ):
        raise unusable(
            "too_large", f"Ask for {MOST_CELLS:,} cells at most, or download the file.", "limit"
        )
    found: list[Json] = _on_rows(store, dataset, "page", scratch, offset=offset, limit=limit)
    return found


def download(store: Store, dataset: StoredDataset, scratch: Path, options: Json) -> Path:
    if "sort" in options:
        options = options | {"sort": _sort_key(dataset.record, options)}
    if options["format"] == "original":
        return store.blobs.fetch(dataset.original_blob, scratch)
    _on_rows(store, dataset, "download", scratch, **options)
    return scratch / "export"


def _sort_key(dataset: Dataset, options: Json) -> tuple[str, bool]:
    """The column, and whether the largest come first. A column's own name may start with "-"."""
    names, asked = [column["name"] for column in dataset["columns"]], options["sort"]
    if options["format"] == "original":
        raise unusable("invalid_parameter", "The original file cannot be sorted.", "sort")
    name = asked if asked in names else asked.removeprefix("-")
    if name not in names:
        detail = f"The dataset has no column {quoted(name)}. {suggestion(name, names)}"
        raise unusable("unknown_column", detail, "sort")
    return name, name != asked


def _on_rows(
    store: Store, dataset: StoredDataset, task: str, scratch: Path, **arguments: Any
) -> Any:
    path, columns = store.blobs.fetch(dataset.rows_blob, scratch), dataset.record["columns"]
    return reader_process.run(
        f"{_TASKS}:{task}", store.settings, path=path, columns=columns, scratch=scratch, **arguments
    )


def delete(store: Store, id: str) -> None:
    with store.database.write() as connection:
        dataset = datasets.find(connection, id)
        if not is_id(id):
            detail = (
                "Delete by id, so that a retry cannot take an older upload: "
                f'"{dataset.record["id"]}".'
            )
            raise unusable("delete_by_id", detail)
        datasets.remove(connection, dataset)
    sweeping.discard(store, dataset.blobs)
