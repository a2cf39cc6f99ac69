"""Sentence encoders in the blob store. Each is stored once, and loaded once in a process.

An encoder is two shared blobs: its graph, and a JSON file of its other fields with the graph's
checksum. A stored model holds the second blob's checksum in place of its encoder.
"""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import orjson

from plainfit.store import Store, shared_blobs
from plainfit_models.text.encoder import SentenceEncoder, is_installed

_REFERENCE = "shared_encoder"
_loaded = WeakValueDictionary[str, SentenceEncoder]()


def keep(store: Store, encoder: SentenceEncoder, key: str = "") -> str:
    """Store an encoder, and return the checksum that `load` takes."""
    with store.scratch() as scratch:
        encoder.graph.tofile(scratch / "graph")
        graph: Any = shared_blobs.keep(store, scratch / "graph")
        (scratch / "fields").write_bytes(orjson.dumps(asdict(replace(encoder, graph=graph))))
        return shared_blobs.keep(store, scratch / "fields", key)


def load(store: Store, checksum: str) -> SentenceEncoder:
    if encoder := _loaded.get(checksum):
        return encoder
    with store.scratch() as scratch:
        fields = orjson.loads(shared_blobs.fetch(store, checksum, scratch).read_bytes())
        graph = np.memmap(shared_blobs.fetch(store, fields["graph"], scratch), mode="r")
        encoder = SentenceEncoder(**fields | {"graph": graph})
        if is_installed():
            encoder.open()  # While its file is still there.
    return _loaded.setdefault(checksum, encoder)


def with_references(plain: dict[str, Any], store: Store) -> dict[str, Any]:
    """A model's plain form, with each encoder stored apart."""

    def reference(fields: dict[str, Any]) -> dict[str, Any]:
        return {"kind": _REFERENCE, "fields": {"checksum": keep(store, SentenceEncoder(**fields))}}

    return plain | {"content": _replaced(plain["content"], SentenceEncoder.kind, reference)}


def with_encoders(plain: dict[str, Any], store: Store) -> dict[str, Any]:
    """The reverse of `with_references`."""
    content = _replaced(plain["content"], _REFERENCE, lambda found: load(store, found["checksum"]))
    return plain | {"content": content}


def _replaced(plain: Any, kind: str, replacement: Callable[[dict[str, Any]], Any]) -> Any:
    """A model is held in a field or in a list of models, so no other container is searched."""
    match plain:
        case {"kind": found, "fields": fields} if found == kind:
            return replacement(fields)
        case {"kind": found, "fields": fields} if found != "dict":
            inner = {name: _replaced(value, kind, replacement) for name, value in fields.items()}
            return {"kind": found, "fields": inner}
        case [dict(), *_]:
            return type(plain)(_replaced(item, kind, replacement) for item in plain)
    return plain
