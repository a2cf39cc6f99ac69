"""Keeping a model's log as a dataset."""

from pathlib import Path

from plainfit.errors import Problem, unusable
from plainfit.monitoring import child
from plainfit.monitoring.log_table import APART, LINES, ROWS, log_table
from plainfit.names import LONGEST_NAME
from plainfit.records import Dataset, Json
from plainfit.registry import datasets
from plainfit.store import Store, retries, versions
from plainfit.store.datasets import StoredDataset

_OPTIONS = "since", "until", "prefix"


def dataset_of_log(store: Store, scratch: Path, options: Json, retry_key: str | None) -> Dataset:
    """`options` are those of an upload, with the model's name as `log`."""
    name = options["log"]
    if needless := sorted(options.keys() - {"log", "name", "append_to", *_OPTIONS}):
        detail = f'"{needless[0]}" is for reading a file, and a log is read as its model reads.'
        raise unusable("invalid_request", detail, needless[0])
    retry = retries.Retry.of(retry_key, "upload", "log", options)
    with store.database.open() as connection:
        if earlier := retries.recall(connection, retry):
            return datasets.find(store, earlier).record
        try:
            versions.find(connection, f"{name}@latest")
        except Problem:
            raise unusable("unknown_model", f'There is no model "{name}".', "log") from None
    wanted = {key: options[key] for key in _OPTIONS if key in options}
    if "append_to" in options:
        child.run(store, log_table, name=name, folder=scratch, **wanted | {"prefix": APART})
        dataset = _appended(store, scratch / LINES, options)
        return datasets.keep(store, dataset, retry, options["append_to"])
    summary = child.run(store, log_table, name=name, folder=scratch, **wanted)
    title = options.get("name") or f"{name[: LONGEST_NAME - 4]}-log"
    record = datasets.new_record(title, f"{title}.jsonl", summary)
    blobs = store.blobs.add(scratch / ROWS), store.blobs.add(scratch / LINES)
    return datasets.keep(store, StoredDataset(record, *blobs), retry)


def _appended(store: Store, lines: Path, options: Json) -> StoredDataset:
    """A log has only a model's columns, and the model has already made their replacements."""
    reading = {"format": "jsonl", "keep_rows": True, "absent": "missing"}
    dataset = datasets.appended(store, lines, options | reading, is_replaced=True)
    warnings = dataset.record["warnings"]
    warnings[:] = [each for each in warnings if not each.get("column", "").startswith(APART)]
    return dataset
