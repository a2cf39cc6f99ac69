"""The Open Inference Protocol's tensors, as JSON and in the binary extension."""

import math
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from plainfit.errors import Problem
from plainfit.records import Json
from plainfit.tabular.grid import quoted
from plainfit_models.core.table import Array

_NUMBERS = {
    f"{name}{8 * size}": f"<{code}{size}"
    for name, code in (("INT", "i"), ("UINT", "u"))
    for size in (1, 2, 4, 8)
}
_NUMBERS |= {"BOOL": "?", "FP16": "<f2", "FP32": "<f4", "FP64": "<f8"}
_AT_ONCE = 100_000


def malformed(detail: str) -> Problem:
    return Problem(400, "malformed", detail)


class Tensor(NamedTuple):
    name: str
    shape: list[int]
    values: list[Any]


def decode(inputs: Sequence[Json], binary: bytes) -> Iterator[Tensor]:
    """Binary tensors follow the JSON, in the order of their inputs."""
    start = 0
    for each in inputs:
        name, kind = each["name"], each["datatype"]
        size = (each.get("parameters") or {}).get("binary_data_size")
        if kind != "BYTES" and kind not in _NUMBERS:
            raise malformed(f"{quoted(name)} has the unknown datatype {quoted(kind)}.")
        count = math.prod(each["shape"])
        values: list[Any] | Array
        try:
            if size is None:
                values = _flattened(each["data"])
            else:
                values, start = _from_bytes(binary[start : start + size], kind, count), start + size
            if len(values) != count:
                raise malformed(f"The size of {quoted(name)} is not the shape {each['shape']}.")
            yield Tensor(name, each["shape"], _as_typed(values, kind))
        except (KeyError, TypeError, ValueError, OverflowError, struct.error):
            detail = f"The data of {quoted(name)} is missing, cut short, or not {kind}."
            raise malformed(detail) from None
    if start != len(binary):
        raise malformed(f"The inputs take {start} binary bytes, and {len(binary)} were sent.")


def _flattened(data: Any) -> list[Any]:
    if not isinstance(data, list):
        raise TypeError
    while data and type(data[0]) is list and {list}.issuperset(map(type, data)):
        data = [value for item in data for value in item]
    return list(data)


def _as_typed(values: list[Any] | Array, kind: str) -> list[Any]:
    """5.1 in single precision is 5.0999999, which may fall on the other side of a threshold."""
    if kind not in ("FP16", "FP32"):
        return values if isinstance(values, list) else list(values.tolist())
    with np.errstate(over="ignore"):
        narrow = np.array(values, dtype=_NUMBERS[kind])
    pieces = np.array_split(narrow, len(narrow) // _AT_ONCE + 1)
    return [number for piece in pieces for number in piece.astype(str).astype(float).tolist()]


def _from_bytes(content: bytes, kind: str, count: int) -> list[Any] | Array:
    """The values, which should be `count`. Of texts, it stops at the first that is too many."""
    if kind != "BYTES":
        return np.frombuffer(content, _NUMBERS[kind])
    values, start = list[str](), 0
    while start < len(content) and len(values) <= count:
        (size,) = struct.unpack_from("<I", content, start)
        values.append(struct.unpack_from(f"{size}s", content, start + 4)[0].decode())
        start += 4 + size
    return values


def datatype(labels: Sequence[Any]) -> str:
    kinds = set(map(type, labels))
    if len(kinds) != 1:
        return "FP64"
    return {str: "BYTES", bool: "BOOL", int: "INT64"}.get(kinds.pop(), "FP64")


def to_binary(
    pieces: Iterable[Sequence[Any]], kind: str, shape: Sequence[int]
) -> tuple[int, Iterable[bytes]]:
    """A tensor's size in bytes, and its bytes, from its values in pieces."""
    if kind == "BYTES":
        texts = (value.encode() for piece in pieces for value in piece)
        content = b"".join(struct.pack("<I", len(text)) + text for text in texts)
        return len(content), [content]
    number = np.dtype(_NUMBERS[kind])
    return math.prod(shape) * number.itemsize, (np.array(each, number).tobytes() for each in pieces)
