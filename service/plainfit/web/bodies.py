"""Reading and checking what a request holds."""

import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any, NamedTuple

import orjson
from flask import request
from marshmallow import Schema, ValidationError, fields
from werkzeug.exceptions import ClientDisconnected, RequestEntityTooLarge
from werkzeug.formparser import FormDataParser

from plainfit.errors import Fault, Problem, unusable
from plainfit.prediction.predictor import Caller
from plainfit.settings import MIB, Settings
from plainfit.tabular.formats.json_tables import check_depth, too_deep
from plainfit.tabular.grid import quoted, too_large
from plainfit.web.context import Service, caller, service
from plainfit.web.json_limits import check_containers, check_items
from plainfit_models.core.errors import suggestion

_NOT_A_NUMBER = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN')
UNLABELLED = ("", "application/x-www-form-urlencoded")
"""What curl and some libraries call a body that was given no type."""
JSON_BYTES_A_SECOND, FILE_BYTES_A_SECOND = 64 * MIB, 8 * MIB
"""Roughly how fast rows to predict are parsed, to tell which bodies are costly."""
_CUT_SHORT = "The body ended before all of it had come. Nothing was stored; send it again."


@contextmanager
def _limited(setting: str) -> Iterator[None]:
    limit = getattr(service().settings, setting)
    # One byte more, since a body of unstated length is cut off at the limit without a word.
    request.max_content_length = limit + (request.content_length is None)
    try:
        yield
    except RequestEntityTooLarge:
        raise too_large("The request's size in bytes", limit, setting) from None
    except ClientDisconnected:
        raise Problem(400, "malformed", _CUT_SHORT) from None


def _check_encoding(*accepted: str) -> str:
    encoding = request.headers.get("Content-Encoding", "identity").strip().lower()
    if encoding not in ("identity", *accepted):
        others = f", or with {' or '.join(accepted)}" if accepted else ""
        detail = f"Send the body without a Content-Encoding{others}."
        raise Problem(415, "unsupported_format", detail)
    return encoding


def raw_body(compressible: bool = False) -> bytes:
    """If it is `compressible`, the limit holds both before and after it is unpacked."""
    encoding = _check_encoding("gzip", "deflate") if compressible else _check_encoding()
    limit = service().settings.max_prediction_bytes
    with _limited("max_prediction_bytes"):
        content = request.get_data()
        if encoding != "identity" and len(content) <= limit:
            content = _inflated(content, limit + 1)
        if len(content) > limit:
            raise RequestEntityTooLarge
    return content


def _inflated(content: bytes, most: int) -> bytes:
    """At most so many bytes of it. zlib tells gzip from deflate by the first bytes."""
    inflater = zlib.decompressobj(32 + zlib.MAX_WBITS)
    with suppress(zlib.error):
        inflated = inflater.decompress(content, most)
        if len(inflated) == most or (inflater.eof and not inflater.unused_data):
            return inflated
    raise Problem(400, "malformed", "The compressed body is broken or cut short.")


def parse_json(content: bytes, settings: Settings) -> Any:
    check_containers(content, settings)
    try:
        return orjson.loads(content)
    except orjson.JSONDecodeError as error:
        if "depth" in error.msg or "recursion" in error.msg:
            raise too_deep(settings) from None
        detail = f"The body is not JSON: {error.msg} at line {error.lineno}, column {error.colno}."
        raise Problem(400, "invalid_json", detail) from None


def parse_rows(content: bytes, service: Service, caller: Caller) -> Any:
    """Clients of other protocols write NaN for a missing number, which JSON lacks."""
    service.predictor.expect_work(len(content) / JSON_BYTES_A_SECOND, caller)
    if b"NaN" in content:
        content = _NOT_A_NUMBER.sub(lambda found: found[1] or b"null", content)
    return parse_json(content, service.settings)


def json_body() -> Any:
    """No body is an empty object."""
    if not request.is_json and request.mimetype not in UNLABELLED:
        raise Problem(415, "unsupported_format", f"Send application/json, not {request.mimetype}.")
    value = parse_json(raw_body() or b"{}", service().settings)
    check_depth(value, service().settings)
    return value


def is_json() -> bool:
    """Whether the body is labelled as JSON, or has no label and starts as JSON does."""
    return request.is_json or (request.mimetype in UNLABELLED and raw_body().lstrip()[:1] in b"{[")


def checked(schema: Schema, given: Any, settings: Settings | None = None) -> dict[str, Any]:
    """What `schema` loads from a request, or else a 422. Outside Flask, give the `settings`."""
    if not isinstance(given, dict):
        raise Problem(422, "invalid_request", "The body must be a JSON object: {…}.")
    check_items(schema, given, settings or service().settings)
    try:
        loaded: dict[str, Any] = schema.load(given)
    except ValidationError as error:
        first = islice(_faults(schema, error.messages, ""), 100)
        faults = sorted(first, key=lambda fault: "no key" not in fault["detail"])[:20]
        detail = " ".join(fault["detail"] for fault in faults[:3])
        raise Problem(422, "invalid_request", detail, faults) from None
    return loaded


def _faults(schema: Schema | None, messages: Any, path: str) -> Iterator[Fault]:
    if not isinstance(messages, dict):
        yield {"field": path, "detail": f"{quoted(path)}: {' '.join(map(str, messages))}"}
        return
    keys = [each.data_key or name for name, each in schema.fields.items()] if schema else []
    for key, inner in messages.items():
        name = path if key == "_schema" else f"{path}.{key}".lstrip(".")
        if schema and inner == ["Unknown field."]:
            yield {
                "field": name,
                "detail": f"There is no key {quoted(name)}. {suggestion(key, keys)}",
            }
        else:
            field = schema.fields.get(key) if schema else None
            yield from _faults(
                field.schema if isinstance(field, fields.Nested) else None, inner, name
            )


class Sent(NamedTuple):
    path: Path | None
    filename: str
    form: dict[str, str]


@contextmanager
def file_work() -> Iterator[Path]:
    """Hold a slot for slow work on files, or refuse with a 429. Yields a scratch folder."""
    with service().files.taken() as found:
        if not found:
            raise Problem(
                429, "busy", "Too many files are being handled at once. Try again shortly."
            )
        with service().store.scratch() as scratch:
            yield scratch


@contextmanager
def file_of_rows() -> Iterator[tuple[Path, dict[str, str]]]:
    """A request's file to predict, in a scratch folder, and the fields of its form, if any."""
    with service().store.scratch() as scratch:
        path, form = scratch / "file", dict[str, str]()
        if request.mimetype == "multipart/form-data":
            sent, _, form = receive(scratch, "max_prediction_bytes")
            if sent is None:
                raise unusable("invalid_request", 'Send the rows in the field "file".', "file")
        else:
            path.write_bytes(raw_body())
        service().predictor.expect_work(path.stat().st_size / FILE_BYTES_A_SECOND, caller())
        yield path, form


def receive(scratch: Path, setting: str) -> Sent:
    """Stream the multipart `file`, or else the body, to disk."""
    path = scratch / "file"
    if setting != "max_upload_bytes":  # The reader unpacks an upload, whatever the header says.
        _check_encoding()

    def on_disk(*_: Any, **__: Any) -> IO[bytes]:
        return NamedTemporaryFile(dir=scratch, delete=False)

    with _limited(setting):
        if request.mimetype != "multipart/form-data":
            with path.open("wb") as file:
                shutil.copyfileobj(request.stream, file, MIB)
            return Sent(path, "", {})
        parser = FormDataParser(
            on_disk, max_form_memory_size=4 * MIB, max_form_parts=50, silent=False
        )
        try:
            _, form, files = parser.parse(
                request.stream, request.mimetype, request.content_length, request.mimetype_params
            )
        except ValueError:
            raise Problem(400, "malformed", "The multipart body is broken or cut short.") from None
    sent = list(files.items(multi=True))
    for _, each in sent:
        each.close()
    if len(sent) > 1 or (sent and sent[0][0] != "file"):
        raise Problem(422, "invalid_request", 'Send one file, in the field "file".')
    if not all(form.keys()):
        raise Problem(400, "malformed", "A field of the multipart body has no name.")
    if not sent:
        return Sent(None, "", form.to_dict())
    [(_, upload)] = sent
    return Sent(Path(upload.stream.name).rename(path), upload.filename or "", form.to_dict())
