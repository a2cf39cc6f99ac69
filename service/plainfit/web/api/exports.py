"""Routes that export a model as a file, and import one."""

from flask import Response, request, send_file

from plainfit.errors import unusable
from plainfit.export import importing, onnx_file, version_file
from plainfit.monitoring.baselines import find_baseline
from plainfit.records import Json, Version
from plainfit.web import bodies
from plainfit.web.api.schemas.exports import Export, Import
from plainfit.web.context import model_named, store
from plainfit.web.routing import FILE, FORM_WITH_FILE, PREFIX, Routes, reply

routes = Routes("Models")
_IMPORT = Import()
_MEDIA_TYPES = {"plainfit": "application/zip", "onnx": "application/octet-stream"}


@routes.add(
    "GET", "/models/<model>/export", query=Export(), replies={200: (*_MEDIA_TYPES.values(),)}
)
def export_model(model: str, query: Json) -> Response:
    """A version as one file: to import or load, or for an ONNX runtime."""
    (version, loaded), format = model_named(model), query["format"]
    with bodies.file_work() as scratch:
        path = scratch / f"{loaded.name}-{loaded.version}.{format}"
        if format == "onnx":
            path.write_bytes(onnx_file.to_bytes(loaded))
        else:
            baseline = find_baseline(store(), loaded.name, loaded.version)
            with path.open("wb") as file:
                version_file.write(file, version, loaded.artifact, baseline)
        response = send_file(
            path, _MEDIA_TYPES[format], as_attachment=True, conditional=False, etag=False
        )
    response.headers["X-Model"] = version.reference
    return response


@routes.add(
    "POST",
    "/imports",
    role="admin",
    query=_IMPORT,
    accepts={
        "multipart/form-data": [_IMPORT, FORM_WITH_FILE],
        "application/octet-stream": FILE,
    },
    replies={201: Version},
    idempotent=True,
)
def import_model(query: Json) -> Response:
    """Make a new version from an exported file: multipart `file`, or else the body."""
    with bodies.file_work() as scratch:
        path, _, form = bodies.receive(scratch, "max_upload_bytes")
        name = (query | bodies.checked(_IMPORT, form)).get("name")
        if path is None:
            raise unusable("invalid_request", 'Send the model in the field "file".', "file")
        key = request.headers.get("Idempotency-Key")
        version = importing.import_version(store(), path, name, key)
    response = reply(version, 201)
    response.location = f"{PREFIX}/models/{version['name']}@{version['version']}"
    return response
