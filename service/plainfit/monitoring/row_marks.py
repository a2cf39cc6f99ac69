"""Which logged rows a dataset holds, so that appending the log again adds only the new ones."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from plainfit.monitoring.traffic import Entries
from plainfit.store.prediction_log import Segment
from plainfit_models.core.table import Array


class RowMarks:
    """A set of 64-bit hashes, of each row's model, version, id and time.

    A row with an outcome has a second mark, so a row that was held without one counts as new
    when its outcome comes.
    """

    def __init__(self, held: Path | None = None) -> None:
        self._held: Array = np.load(held) if held else np.empty(0, np.uint64)
        self._added: list[Array] = []

    def add(self, segment: Segment, entries: Entries, truths: Array, wanted: Array) -> Array:
        """Add the `wanted` rows of a segment. Returns the mask of those that were not held."""
        pairs = zip(entries.times.tolist(), entries.ids, strict=True)
        plain = _hashes(f"{segment.name}@{segment.version} {at!r} {id}" for at, id in pairs)
        marks = np.where(np.isnan(truths), plain, ~plain)
        is_new: Array = wanted & ~self._holds(marks)
        self._added += [plain[is_new], marks[is_new]]
        return is_new

    def _holds(self, marks: Array) -> Array:
        first, last = (self._held.searchsorted(marks, side) for side in ("left", "right"))
        return np.asarray(last > first)

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.save(file, np.unique(np.concatenate([self._held, *self._added])))


def _hashes(texts: Iterable[str]) -> Array:
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8")
