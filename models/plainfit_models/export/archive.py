"""A model's plain form as a zip of JSON and NumPy arrays, and back.

Nothing that the zip says of itself is believed: every size is checked before it is allocated.
docs/reference/export.md has the format.
"""

import io
import math
import zipfile
from typing import IO, Any

import numpy as np
import orjson

from plainfit_models.artifact import too_new
from plainfit_models.core.errors import Refusal
from plainfit_models.core.integrity import damaged, require
from plainfit_models.core.table import Array

FORMAT = 1
MANIFEST, MODEL = "plainfit.json", "model.json"

_ALWAYS_UNPACKED_BYTES = 16 * 2**20
_MOST_EXPANSION = 50
_DEEPEST = 100
_LONGEST_EMPTY_AXIS = 10**6
_DTYPES = set(map(np.dtype, ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8")))


def write(file: IO[bytes], manifest: dict[str, Any], plain: dict[str, Any]) -> None:
    """Zip the manifest and the plain form. The same model always gives the same bytes."""
    arrays = dict[str, Array]()
    members = {
        MANIFEST: orjson.dumps({"format": FORMAT, **manifest}, option=orjson.OPT_INDENT_2),
        MODEL: orjson.dumps(plain | {"content": _to_json(plain["content"], arrays)}),
    }
    for method in (zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED):
        file.seek(0)
        file.truncate()
        with zipfile.ZipFile(file, "w") as archive:
            for name, content in members.items():
                archive.writestr(zipfile.ZipInfo(name), content, method)
            for name, array in arrays.items():
                np.save(buffer := io.BytesIO(), array, allow_pickle=False)
                archive.writestr(zipfile.ZipInfo(name), buffer.getbuffer(), method)
        # One that packs so well that `read` would take it for a bomb is stored as it is.
        if _unpacked_bytes(archive) <= _plausible_bytes(file):
            return


def read(file: IO[bytes], most_bytes: float) -> tuple[dict[str, Any], dict[str, Any]]:
    """Read the manifest and the plain form. A broken zip raises whatever `zipfile` does."""
    require(zipfile.is_zipfile(file), "it is not a zip, or is cut short")
    limit = min(most_bytes, _plausible_bytes(file))
    with zipfile.ZipFile(file) as archive:
        if _unpacked_bytes(archive) > limit:
            detail = f"Unpacked, the model file is over its limit of {limit:,} bytes."
            raise Refusal("too_large", detail, "file")
        members = _Members(archive)
        manifest = members.document(MANIFEST)
        if manifest["format"] > FORMAT:
            raise too_new(f"file format {manifest['format']}")
        plain = members.document(MODEL)
        return manifest, plain | {"content": _from_json(plain["content"], members, _DEEPEST)}


def _unpacked_bytes(archive: zipfile.ZipFile) -> int:
    return sum(member.file_size for member in archive.infolist())


def _plausible_bytes(file: IO[bytes]) -> int:
    return _ALWAYS_UNPACKED_BYTES + _MOST_EXPANSION * file.seek(0, io.SEEK_END)


class _Members:
    """Reads a zip's members, each at most once.

    That keeps a model no larger in memory than its file unpacked.
    """

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._left = {member.filename: member for member in archive.infolist()}

    def _take(self, name: str) -> bytes:
        require(name in self._left, f'it lacks "{name}"')
        member = self._left.pop(name)
        is_bounded = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        require(is_bounded, f'"{name}" is neither stored nor deflated')
        with self._archive.open(member) as opened:
            return opened.read(member.file_size)

    def document(self, name: str) -> dict[str, Any]:
        found: dict[str, Any] = orjson.loads(self._take(name))
        number = found.get("format") if isinstance(found, dict) else None
        require(type(number) is int and number > 0, f'"{name}" does not give its format')
        return found

    def array(self, name: str) -> Array:
        content = self._take(name)
        stream = io.BytesIO(content)
        require(np.lib.format.read_magic(stream) == (1, 0), f'"{name}" is not NPY 1.0')
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
        require(dtype in _DTYPES, f'"{name}" does not hold plain numbers')
        size = math.prod(shape)
        require(
            size * dtype.itemsize == len(content) - stream.tell()
            and all(0 <= length <= max(size, _LONGEST_EMPTY_AXIS) for length in shape),
            f'"{name}" is not of the size that it claims',
        )
        return np.asarray(np.load(io.BytesIO(content), allow_pickle=False))


def _to_json(value: Any, arrays: dict[str, Array]) -> Any:
    """Encode a plain value for JSON, and move its arrays into `arrays`.

    Every object in the result is a tag for something that JSON lacks.
    """
    match value:
        case np.ndarray():
            arrays[name := f"arrays/{len(arrays)}.npy"] = value
            return {"array": name}
        case float() if not math.isfinite(value):
            return {"number": str(value)}
        case list():
            return [_to_json(item, arrays) for item in value]
        case tuple():
            return {"tuple": [_to_json(item, arrays) for item in value]}
        case {"kind": "dict", "fields": items}:
            return {"pairs": [[key, _to_json(item, arrays)] for key, item in items.items()]}
        case {"kind": kind, "fields": fields}:
            return {"kind": kind, "fields": {n: _to_json(f, arrays) for n, f in fields.items()}}
    return value


def _from_json(value: Any, members: _Members, depth: int) -> Any:
    if not isinstance(value, list | dict):
        return value
    require(depth > 0, "it is nested too deeply")

    def inner(item: Any) -> Any:
        return _from_json(item, members, depth - 1)

    match value:
        case list():
            return [inner(item) for item in value]
        case {"array": str(name)}:
            return members.array(name)
        case {"number": "nan" | "inf" | "-inf" as text}:
            return float(text)
        case {"tuple": list(items)}:
            return tuple(inner(item) for item in items)
        case {"pairs": list(pairs)}:
            return {"kind": "dict", "fields": {key: inner(item) for key, item in pairs}}
        case {"kind": str(kind), "fields": dict(fields)}:
            return {"kind": kind, "fields": {name: inner(item) for name, item in fields.items()}}
    raise damaged(f'"{MODEL}" holds an object of no known form')
