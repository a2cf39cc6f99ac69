"""Requests to score a dataset or a file. What is sure to fail is refused before it is queued."""

from pathlib import Path

from plainfit.names import name_from_file
from plainfit.prediction.options import (
    Options,
    check_numbers,
    check_probabilities,
    check_two_classes,
    class_code,
)
from plainfit.records import Json
from plainfit.store import Store, datasets, versions
from plainfit.store.jobs import Order
from plainfit.tabular import column_names


def dataset_order(store: Store, request: Json) -> Order:
    with store.database.open() as connection:
        dataset = datasets.find_in_request(connection, request["dataset"], "dataset").record
        version = versions.find_in_request(connection, request["model"], "model")
    column_names.require(
        [feature["name"] for feature in version.record["features"]],
        [column["name"] for column in dataset["columns"]],
    )
    resolved = _resolved(request, version, dataset["name"]) | {"dataset": dataset["id"]}
    return Order("predict", resolved, [dataset["id"]])


def file_order(store: Store, request: Json, file: Path, checksum: str) -> Order:
    """An order to score a file, which is kept as a blob until the job ends.

    The request's `file` is its name.
    """
    with store.database.open() as connection:
        version = versions.find_in_request(connection, request["model"], "model")
    resolved = _resolved(request, version, name_from_file(request["file"]))
    return Order("predict", resolved, [], blobs=[store.blobs.add(file, checksum)])


def _resolved(request: Json, version: versions.StoredVersion, source: str) -> Json:
    options, record = Options.among(request), version.record
    if options.threshold is not None:
        check_two_classes(record["request"].get("positive") is not None, "threshold")
    if options.top or options.abstain_below:
        check_probabilities(bool(record["classes"]), "top" if options.top else "abstain_below")
    if options.interval is not None:
        check_numbers(record["task"])
    if options.toward is not None:
        class_code(options.toward, record["classes"] or ())
    return {"name": f"{source[:56]}-scored"} | request | {"model": version.reference}
