"""Reading and checking what a request holds."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any, NamedTuple

import orjson
from flask import request
from marshmallow import Schema, ValidationError, fields
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.formparser import FormDataParser

from plainfit.errors import Fault, Problem
from plainfit.settings import MIB
from plainfit.tabular.formats.json_tables import check_depth, too_deep
from plainfit.tabular.grid import quoted, too_large
from plainfit.web.context import service
from plainfit_models.core.errors import suggestion

_NOT_A_NUMBER = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN')
UNLABELLED = ("", "application/x-www-form-urlencoded")
"""What curl and some libraries call a body that was given no type."""


@contextmanager
def _limited(setting: str) -> Iterator[None]:
    limit = getattr(service().settings, setting)
    if (
        request.headers.get("Content-Encoding", "identity") != "identity"
        and "upload" not in setting
    ):
        raise Problem(415, "unsupported_format", "Send the body without a Content-Encoding.")
    # One byte more, since a body of unstated length is cut off at the limit without a word.
    request.max_content_length = limit + (request.content_length is None)
    try:
        yield
    except RequestEntityTooLarge:
        raise too_large("The request's size in bytes", limit, setting) from None


def raw_body() -> bytes:
    with _limited("max_prediction_bytes"):
        content = request.get_data()
        if len(content) > service().settings.max_prediction_bytes:
            raise RequestEntityTooLarge
    return content


def parsed(content: bytes) -> Any:
    try:
        return orjson.loads(content)
    except orjson.JSONDecodeError as error:
        if "depth" in error.msg or "recursion" in error.msg:
            raise too_deep(service().settings) from None
        detail = f"The body is not JSON: {error.msg} at line {error.lineno}, column {error.colno}."
        raise Problem(400, "invalid_json", detail) from None


def parsed_leniently(content: bytes) -> Any:
    """Clients of other protocols write NaN for a missing number, which JSON lacks."""
    return parsed(
        _NOT_A_NUMBER.sub(lambda found: found[1] or b"null", content)
        if b"NaN" in content
        else content
    )


def json_body() -> Any:
    """No body is an empty object."""
    if not request.is_json and request.mimetype not in UNLABELLED:
        raise Problem(415, "unsupported_format", f"Send application/json, not {request.mimetype}.")
    value = parsed(raw_body() or b"{}")
    check_depth(value, service().settings)
    return value


def checked(schema: Schema, given: Any) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise Problem(422, "invalid_request", "The body must be a JSON object: {…}.")
    try:
        loaded: dict[str, Any] = schema.load(given)
    except ValidationError as error:
        faults = sorted(
            _faults(schema, error.messages, ""), key=lambda f: "no key" not in f["detail"]
        )[:20]
        detail = " ".join(fault["detail"] for fault in faults[:3])
        raise Problem(422, "invalid_request", detail, faults) from None
    return loaded


def _faults(schema: Schema | None, messages: Any, path: str) -> Iterator[Fault]:
    if not isinstance(messages, dict):
        yield {"field": path, "detail": f"{quoted(path)}: {' '.join(map(str, messages))}"}
        return
    keys = [each.data_key or name for name, each in schema.fields.items()] if schema else []
    for key, inner in messages.items():
        place = path if key == "_schema" else f"{path}.{key}".lstrip(".")
        if schema and inner == ["Unknown field."]:
            yield {
                "field": place,
                "detail": f"There is no key {quoted(place)}. {suggestion(key, keys)}",
            }
        else:
            field = schema.fields.get(key) if schema else None
            yield from _faults(
                field.schema if isinstance(field, fields.Nested) else None, inner, place
            )


class Sent(NamedTuple):
    path: Path | None
    filename: str
    form: dict[str, str]


@contextmanager
def file_work() -> Iterator[Path]:
    """One of the places for slow work on files, and a scratch folder."""
    with service().files.taken() as found:
        if not found:
            raise Problem(
                429, "busy", "Too many files are being handled at once. Try again shortly."
            )
        with service().store.scratch() as scratch:
            yield scratch


def receive(scratch: Path, setting: str) -> Sent:
    """Stream the multipart `file`, or else the body, to disk."""
    path = scratch / "file"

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
    sent = [(name, each) for name, each in files.items(multi=True)]
    for _, each in sent:
        each.close()
    if len(sent) > 1 or (sent and sent[0][0] != "file"):
        raise Problem(422, "invalid_request", 'Send one file, in the field "file".')
    if not sent:
        return Sent(None, "", form.to_dict())
    return Sent(
        Path(sent[0][1].stream.name).rename(path), sent[0][1].filename or "", form.to_dict()
    )
