"""Replies that need no Flask, and JSON whose long lists are made and sent in pieces."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import orjson

Pieces = Iterable[list[Any]]
_GAP = b"\0"
"""JSON never holds this byte, so it can mark where a list is to go."""


class Reply(NamedTuple):
    """A view may return one, since Flask takes such a tuple. A `Response` costs far more."""

    content: bytes | Iterator[bytes]
    status: int
    headers: dict[str, str]


def json_reply(value: Any, streamed: bool = False) -> Reply:
    return Reply(json_content(value, streamed), 200, {"Content-Type": "application/json"})


def json_content(value: Any, streamed: bool) -> bytes | Iterator[bytes]:
    """Encode `value` as JSON, whole or `streamed` in pieces.

    Within `value`, an iterator of lists stands for one list of all their items.

    >>> b"".join(json_content({"a": iter([[1, 2], [], [3]])}, streamed=True))
    b'{"a":[1,2,3]}'
    """
    return json_pieces(value) if streamed else json_bytes(value, _joined)


def json_bytes(value: Any, default: Any = None) -> bytes:
    """Encode `value` as JSON. orjson writes null for what is not finite."""
    return orjson.dumps(value, default, orjson.OPT_SERIALIZE_NUMPY)


def _joined(pieces: Pieces) -> list[Any]:
    return list(chain.from_iterable(pieces))


def json_pieces(value: Any) -> Iterator[bytes]:
    lists: list[Pieces] = []

    def leave_a_gap(pieces: Pieces) -> orjson.Fragment:
        lists.append(pieces)
        return orjson.Fragment(b"[" + _GAP + b"]")

    start, *rest = json_bytes(value, leave_a_gap).split(_GAP)
    yield start
    for pieces, following in zip(lists, rest, strict=True):
        for index, piece in enumerate(filter(None, pieces)):
            yield (b"," if index else b"") + json_bytes(piece)[1:-1]
        yield following
