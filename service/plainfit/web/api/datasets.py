"""Routes for datasets."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import orjson
from flask import Response, request, send_file

from plainfit.datasets.downloads import MEDIA_TYPES
from plainfit.errors import unusable
from plainfit.monitoring.log_dataset import dataset_of_log
from plainfit.records import Dataset, Json
from plainfit.registry import datasets
from plainfit.store.database import Window
from plainfit.store.datasets import find_in_request
from plainfit.tabular import reader_process
from plainfit.web import bodies
from plainfit.web.api import replies
from plainfit.web.api.schemas.common import Paging
from plainfit.web.api.schemas.datasets import Download, RowRange, Upload
from plainfit.web.context import store
from plainfit.web.routing import FILE, FORM_WITH_FILE, PREFIX, Routes, reply

routes = Routes("Datasets")
_UPLOAD = Upload()


@routes.add(
    "POST",
    "/datasets",
    query=_UPLOAD,
    accepts={
        "multipart/form-data": [_UPLOAD, FORM_WITH_FILE],
        "application/octet-stream": FILE,
    },
    replies={201: Dataset},
    idempotent=True,
)
def upload_dataset(query: Json) -> Response:
    """Upload a table: as multipart `file` and fields, or as the body with options in the query."""
    key = request.headers.get("Idempotency-Key")
    with bodies.file_work() as scratch:
        reader_process.prepare()
        path, filename, form = bodies.receive(scratch, "max_upload_bytes")
        if path and not filename and (fields := _options_alone(path)) is not None:
            path, form = None, fields
        options = query | bodies.checked(_UPLOAD, form)
        if "append_to" in options and "types" in options:
            detail = "Appended rows take the dataset's types."
            raise unusable("invalid_option", detail, "types")
        source = options.pop("source", None)
        has_file = path and path.stat().st_size
        if "log" not in options and (of_log := options.keys() & {"since", "until", "prefix"}):
            raise unusable("invalid_request", f'"{min(of_log)}" needs "log".', min(of_log))
        if "log" in options and source is None and not has_file:
            dataset = dataset_of_log(store(), scratch, options, key)
        elif "log" in options:
            raise unusable("invalid_request", 'With "log", send no "file" or "source".', "log")
        elif source is not None and not has_file:
            with store().database.open() as connection:
                original = find_in_request(connection, source, "source")
            dataset = datasets.read_again(store(), original, options, key)
        elif path and source is None:
            dataset = datasets.upload(store(), path, filename, options, key)
        else:
            raise unusable("invalid_request", 'Send either a "file" or a "source".', "file")
    response = reply(dataset, 201)
    response.location = f"{PREFIX}/datasets/{dataset['id']}"
    return response


def _options_alone(path: Path) -> Any:
    """The fields of a body that is no table, but a form or an object with a `source` or `log`."""
    content = path.read_bytes() if path.stat().st_size < 2**16 else b""
    if request.mimetype in bodies.UNLABELLED and re.fullmatch(
        rb"(\w+=[^&\n]*&)*(source|log)=[^\n]*", content
    ):
        return dict(parse_qsl(content.decode(errors="replace"), keep_blank_values=True))
    try:
        fields = orjson.loads(content)
    except orjson.JSONDecodeError:
        return None
    if not isinstance(fields, dict) or not fields.keys() <= _UPLOAD.fields.keys():
        return None
    return fields if isinstance(fields.get("source", fields.get("log")), str) else None


@routes.add("GET", "/datasets", query=Paging(), replies={200: replies.page_of(Dataset)})
def list_datasets(query: Json) -> Json:
    """List datasets, newest first."""
    return datasets.listing(store(), Window(**query))


@routes.add("GET", "/datasets/<dataset>", replies={200: Dataset})
def get_dataset(dataset: str) -> Dataset:
    """One dataset, with its columns' profiles."""
    return datasets.find(store(), dataset).record


@routes.add("GET", "/datasets/<dataset>/rows", query=RowRange(), replies={200: replies.Rows})
def get_rows(dataset: str, query: Json) -> Json:
    """Rows as they were read."""
    found = datasets.find(store(), dataset)
    with bodies.file_work() as scratch:
        return {"rows": datasets.rows(store(), found, scratch, **query)}


@routes.add(
    "GET",
    "/datasets/<dataset>/download",
    query=Download(),
    replies={200: (*MEDIA_TYPES.values(), "application/octet-stream")},
)
def download_dataset(dataset: str, query: Json) -> Response:
    """The dataset as a file."""
    found, format = datasets.find(store(), dataset), query["format"]
    suffix = re.search(r"(\.[A-Za-z0-9]{1,7}){0,2}$", found.record["filename"])
    extension = f".{format}" if format in MEDIA_TYPES else suffix[0] if suffix else ""
    with bodies.file_work() as scratch:
        return send_file(
            datasets.download(store(), found, scratch, query),
            MEDIA_TYPES.get(format, "application/octet-stream"),
            as_attachment=True,
            download_name=found.record["name"] + extension,
            conditional=False,
        )


@routes.add("DELETE", "/datasets/<dataset>", replies={204: None})
def delete_dataset(dataset: str) -> None:
    """Delete a dataset, by its id. Models trained on it keep predicting."""
    datasets.delete(store(), dataset)
