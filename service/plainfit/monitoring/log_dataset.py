"""Keeping a model's log as a dataset."""

from pathlib import Path

from plainfit.datasets.profile import Summary
from plainfit.errors import Problem, unusable
from plainfit.monitoring import child
from plainfit.monitoring.log_table import APART, LINES, MARKS, ROWS, log_table
from plainfit.monitoring.outcomes import weight_of
from plainfit.names import LONGEST_NAME
from plainfit.records import Dataset, Json, Version
from plainfit.registry import datasets
from plainfit.store import Store, retries, versions
from plainfit.store.datasets import StoredDataset, find_in_request
from plainfit.tabular.column_names import listed
from plainfit.tabular.grid import quoted

_OPTIONS = "since", "until", "prefix"
_OF_APPENDING = "append_to", "repeated", "absent"


def dataset_of_log(store: Store, scratch: Path, options: Json, retry_key: str | None) -> Dataset:
    """Store a log as a dataset. `options` are an upload's, with the model's name as `log`."""
    name = options["log"]
    if needless := sorted(options.keys() - {"log", "name", *_OF_APPENDING, *_OPTIONS}):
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
    name = options["log"]
    with store.database.open() as connection:
        first = find_in_request(connection, options["append_to"], "append_to")
        retrained = [versions.find(connection, each).record for each in (name, f"{name}@latest")]
    held = store.blobs.fetch(first.log_rows_blob, scratch) if first.log_rows_blob else None
    may_lack = options.get("absent") == "missing"
    wanted = wanted | {"prefix": APART, "held": held, "unsent_weight": 1 if may_lack else None}
    logged = child.run(store, log_table, name=name, folder=scratch, to_append=True, **wanted)
    for version in () if may_lack else retrained:
        _check_columns(version, first.record, logged)
    reading = {"format": "jsonl", "keep_rows": True, "absent": "missing"}
    if held:  # The marks prove these rows new, even where their values are those of old ones.
        reading["repeated"] = "keep"
    options = options | reading | {"append_to": first.record["id"]}
    dataset = datasets.appended(store, scratch / LINES, options, is_replaced=True)
    warnings = dataset.record["warnings"]
    warnings[:] = [each for each in warnings if not each.get("column", "").startswith(APART)]
    warnings += [each for each in logged["warnings"] if each["code"] == "damaged_blob"]
    return dataset._replace(log_rows_blob=store.blobs.add(scratch / MARKS))


def unlogged_split_columns(version: Version) -> list[str]:
    """The columns that group or order a version's rows, and are none of its inputs."""
    request = version["request"]
    group, order = (request["evaluate"].get(key) for key in ("group", "order_by"))
    logged = {version["target"], request.get("sequence"), *(f["name"] for f in version["features"])}
    names = [group, *(order if isinstance(order, list) else [order])]
    return [name for name in names if name and name not in logged]


def _check_columns(version: Version, dataset: Dataset, logged: Summary) -> None:
    """Rows with no weight or order would fail a retraining, and with no group flatter its score."""
    reference, weight = f"{version['name']}@{version['version']}", weight_of(version)
    held = {column["name"] for column in dataset["columns"]}
    whole = {column["name"] for column in logged["columns"] if not column["missing"]}
    if weight and weight in held - whole:
        detail = (
            f"{reference} weighs its rows by {quoted(weight)}, which some logged outcomes lack. "
            'Send them again with that column, or set "absent" to "missing" to count each as one.'
        )
        raise unusable("absent_column", detail, "append_to")
    if lacking := [name for name in unlogged_split_columns(version) if name in held - whole]:
        detail = (
            f"The log lacks {listed(lacking)}, which {reference} needs to group or order its rows. "
            'Append a file of the rows instead, or set "absent" to "missing" to allow it.'
        )
        raise unusable("absent_column", detail, "append_to")
