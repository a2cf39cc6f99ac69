"""Sentence encoders in the blob store. Each is stored once, and loaded once in a process.

An encoder is two shared blobs: its graph, and a JSON file of its other fields with the graph's
checksum. A stored model holds the second blob's checksum in place of its encoder.
"""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import orjson

from plainfit.store import Store, shared_blobs
from plainfit.store.blobs import DamagedBlob, checksum
from plainfit_models.text.encoder import SentenceEncoder, is_installed

_REFERENCE = "shared_encoder"
_GRAPH, _FIELDS = "graph", "fields"
_loaded = WeakValueDictionary[str, SentenceEncoder]()


def _write(encoder: SentenceEncoder, scratch: Path) -> tuple[Path, Path]:
    """Its two files, in a folder of their own."""
    folder = Path(mkdtemp(dir=scratch))
    encoder.graph.tofile(folder / _GRAPH)
    graph: Any = checksum(folder / _GRAPH)
    (folder / _FIELDS).write_bytes(orjson.dumps(asdict(replace(encoder, graph=graph))))
    return folder / _GRAPH, folder / _FIELDS


def keep_download(store: Store, encoder: SentenceEncoder, name: str) -> None:
    """Store an encoder for as long as the setting names it."""
    with store.scratch() as scratch:
        for path in _write(encoder, scratch):
            shared_blobs.keep(store, path, name)


def find_download(store: Store, name: str) -> SentenceEncoder | None:
    """A damaged copy counts as none, so that it is fetched again and mended."""
    summed = shared_blobs.find(store, name, _FIELDS)
    try:
        return _load(store, summed) if summed else None
    except DamagedBlob:
        return None


def _load(store: Store, summed: str) -> SentenceEncoder:
    if encoder := _loaded.get(summed):
        return encoder
    with store.scratch() as scratch:
        fields = orjson.loads(shared_blobs.fetch(store, summed, scratch).read_bytes())
        graph = np.memmap(shared_blobs.fetch(store, fields["graph"], scratch), mode="r")
        encoder = SentenceEncoder(**fields | {"graph": graph})
        if is_installed():
            encoder.open()  # While its file is still there.
    return _loaded.setdefault(summed, encoder)


def extra_bytes() -> int:
    """The size of the loaded encoders beyond the largest, which a process is expected to have."""
    return sum(sorted(encoder.size for encoder in _loaded.values())[:-1])


def with_references(plain: dict[str, Any], scratch: Path) -> tuple[dict[str, Any], list[Path]]:
    """A model's plain form without its encoders, and their files, which its blob is to hold."""
    files = list[Path]()

    def reference(fields: dict[str, Any]) -> dict[str, Any]:
        files.extend(_write(SentenceEncoder(**fields), scratch))
        return {"kind": _REFERENCE, "fields": {"checksum": checksum(files[-1])}}

    return plain | {"content": _replaced(plain["content"], SentenceEncoder.kind, reference)}, files


def with_encoders(plain: dict[str, Any], store: Store) -> dict[str, Any]:
    """The reverse of `with_references`."""
    content = _replaced(plain["content"], _REFERENCE, lambda found: _load(store, found["checksum"]))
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
