"""Keeping a model's log as a dataset."""

from pathlib import Path

from plainfit.errors import Problem, unusable
from plainfit.monitoring import child
from plainfit.monitoring.log_table import APART, LINES, MARKS, ROWS, log_table
from plainfit.names import LONGEST_NAME
from plainfit.records import Dataset, Json
from plainfit.registry import datasets
from plainfit.store import Store, retries, versions
from plainfit.store.datasets import StoredDataset, find_in_request

_OPTIONS = "since", "until", "prefix"


def dataset_of_log(store: Store, scratch: Path, options: Json, retry_key: str | None) -> Dataset:
    """Store a log as a dataset. `options` are an upload's, with the model's name as `log`."""
    name = options["log"]
    if needless := sorted(options.keys() - {"log", "name", "append_to", "repeated", *_OPTIONS}):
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
        dataset = _appended(store, scratch, options, wanted)
        return datasets.keep(store, dataset, retry, options["append_to"])
    summary = child.run(store, log_table, name=name, folder=scratch, **wanted)
    title = options.get("name") or f"{name[: LONGEST_NAME - 4]}-log"
    record = datasets.new_record(title, f"{title}.jsonl", summary)
    blobs = [store.blobs.add(scratch / file) for file in (ROWS, LINES, MARKS)]
    return datasets.keep(store, StoredDataset(record, *blobs), retry)


def _appended(store: Store, scratch: Path, options: Json, wanted: Json) -> StoredDataset:
    """A dataset with the logged rows that it lacks.

    A log has only a model's columns, and the model has already made their replacements.
    """
    with store.database.open() as connection:
        first = find_in_request(connection, options["append_to"], "append_to")
    held = store.blobs.fetch(first.log_rows_blob, scratch) if first.log_rows_blob else None
    wanted = wanted | {"prefix": APART, "held": held, "to_append": True}
    logged = child.run(store, log_table, name=options["log"], folder=scratch, **wanted)
    reading = {"format": "jsonl", "keep_rows": True, "absent": "missing"}
    if held:  # The marks prove these rows new, even where their values are those of old ones.
        reading["repeated"] = "keep"
    options = options | reading | {"append_to": first.record["id"]}
    dataset = datasets.appended(store, scratch / LINES, options, is_replaced=True)
    warnings = dataset.record["warnings"]
    warnings[:] = [each for each in warnings if not each.get("column", "").startswith(APART)]
    warnings += [each for each in logged["warnings"] if each["code"] == "damaged_blob"]
    return dataset._replace(log_rows_blob=store.blobs.add(scratch / MARKS))
