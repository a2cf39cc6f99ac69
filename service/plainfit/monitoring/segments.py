"""A log is a list of segments, each with its ids, its rows and their outcomes in three blobs.

A blob never changes. To add outcomes or to merge segments, new blobs are written, and then take the
old ones' place unless someone else got there first.
"""

import gzip
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import orjson

from plainfit.errors import Problem, unavailable
from plainfit.logs import log
from plainfit.monitoring.traffic import Cells, Entries
from plainfit.settings import MIB
from plainfit.store import Store, prediction_log, sweeping
from plainfit.store.blobs import DamagedBlob
from plainfit.store.database import timestamp
from plainfit.store.prediction_log import Segment
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.table import Array

Result = TypeVar("Result")
FULL_BYTES = 16 * MIB
_ATTEMPTS = 20


class Superseded(Exception):
    """A segment was changed, merged or deleted while it was being worked on."""


class Losses:
    """The damaged blobs that some work met. Each costs only its own segment's rows or outcomes."""

    def __init__(self) -> None:
        self._by_cause: dict[str, DataWarning] = {}

    @property
    def warnings(self) -> list[DataWarning]:
        return list(self._by_cause.values())

    @contextmanager
    def skipping(self, segment: Segment) -> Iterator[None]:
        """Leave the block if it meets a damaged blob of this segment, and note what is lost."""
        try:
            yield
        except DamagedBlob as damage:
            is_outcomes = damage.blob == segment.outcomes_blob
            count = segment.outcome_count if is_outcomes else segment.row_count
            detail = (
                f"{damage.cause} It held {count:,} {'outcomes' if is_outcomes else 'rows'} of "
                f"{segment.name}@{segment.version}, predicted from {timestamp(segment.first_at)} "
                f"to {timestamp(segment.last_at)}, which are left out."
            )
            log("log_damaged", "warning", detail=detail)
            self._by_cause[damage.cause] = DataWarning(code=damage.code, detail=detail, count=count)


class Truths(NamedTuple):
    """For each row of a segment, a number or a class's code, and its weight. NaN if not sent."""

    values: Array
    weights: Array

    @classmethod
    def unknown(cls, row_count: int) -> Self:
        return cls(*np.full((2, row_count), np.nan))


@dataclass
class Outcomes:
    """A segment's outcomes. `truths` and any `weights` have a cell for each row, as in `Truths`.

    The other arrays repeat what scoring needs of the rows that have a truth.
    """

    truths: Array
    times: Array
    answers: Array
    probabilities: Array
    weights: Array | None = None

    @classmethod
    def of(cls, entries: Entries, truths: Truths) -> Self:
        known = ~np.isnan(truths.values)
        scored = entries.times[known], entries.answers[known], entries.probabilities[known]
        weights = None if np.isnan(truths.weights).all() else truths.weights
        return cls(truths.values, *scored, weights)

    def as_truths(self) -> Truths:
        unsent = np.full(len(self.truths), np.nan)
        return Truths(self.truths, unsent if self.weights is None else self.weights)


def save(
    store: Store, name: str, version: int, entries: Entries, compressed: bool = False
) -> Segment:
    """Write the blobs of a new segment. A web worker has no time to spare for compressing them."""
    cells = entries.cells
    texts = orjson.dumps([entries.key_names, entries.sequences, cells.texts, cells.unseen])
    arrays = {
        "times": entries.times,
        "numbers": cells.numbers,
        "codes": cells.codes.astype(np.min_scalar_type(cells.codes.max(initial=0))),
        "texts": np.frombuffer(texts, np.uint8),
        "answers": entries.answers,
        "probabilities": entries.probabilities,
    }
    with store.scratch() as scratch:
        (ids := scratch / "ids").write_bytes(gzip.compress(orjson.dumps(entries.ids), +compressed))
        blobs = store.blobs.add(ids), _add_arrays(store, scratch, arrays, compressed)
    period = float(entries.times.min()), float(entries.times.max())
    id = secrets.token_hex(16)
    return Segment(id, name, version, *period, len(entries.ids), entries.size, *blobs)


def with_outcomes(store: Store, segment: Segment, entries: Entries, truths: Truths) -> Segment:
    """Write a blob of outcomes, and give the record that would have it."""
    outcomes = Outcomes.of(entries, truths)
    if not len(outcomes.times):
        return segment._replace(outcomes_blob=None, outcome_count=0)
    arrays = {name: array for name, array in vars(outcomes).items() if array is not None}
    with store.scratch() as scratch:
        blob = _add_arrays(store, scratch, arrays, compressed=False)
    return segment._replace(outcomes_blob=blob, outcome_count=len(outcomes.times))


def _add_arrays(store: Store, scratch: Path, arrays: dict[str, Any], compressed: bool) -> str:
    (np.savez_compressed if compressed else np.savez)(path := scratch / "arrays.npz", **arrays)
    return store.blobs.add(path)


def swap(store: Store, old: Sequence[Segment], new: Segment) -> None:
    """Put one segment in the place of others, and delete whichever blobs that leaves unused."""
    with store.database.write() as connection:
        is_done = prediction_log.replace(connection, old, new)
    before, after = {blob for each in old for blob in each.blobs}, set(new.blobs)
    sweeping.discard(store, before - after if is_done else after - before)
    if not is_done:
        raise Superseded


def read_ids(store: Store, segment: Segment) -> list[str]:
    content = _read(store, segment, segment.ids_blob, Path.read_bytes)
    ids: list[str] = orjson.loads(gzip.decompress(content))
    return ids


def read_entries(store: Store, segment: Segment) -> Entries:
    arrays = _read(store, segment, segment.rows_blob, _arrays)
    key_names, sequences, texts, unseen = orjson.loads(arrays["texts"].tobytes())
    return Entries(
        read_ids(store, segment),
        arrays["times"],
        key_names,
        sequences,
        Cells(arrays["numbers"], arrays["codes"].astype(np.int32), texts, unseen),
        arrays["answers"],
        arrays["probabilities"],
    )


def read_outcomes(store: Store, segment: Segment) -> Outcomes | None:
    if segment.outcomes_blob is None:
        return None
    return Outcomes(**_read(store, segment, segment.outcomes_blob, _arrays))


def read_truths(store: Store, segment: Segment) -> Truths:
    outcomes = read_outcomes(store, segment)
    return outcomes.as_truths() if outcomes else Truths.unknown(segment.row_count)


def read_rows(store: Store, segment: Segment, losses: Losses) -> tuple[Entries, Truths]:
    """A segment's entries and truths. If its outcomes are lost, its rows are read without them."""
    truths = Truths.unknown(segment.row_count)
    with losses.skipping(segment):
        truths = read_truths(store, segment)
    return read_entries(store, segment), truths


def _arrays(path: Path) -> dict[str, Array]:
    with np.load(path) as archive:
        return dict(archive)


def _read(store: Store, segment: Segment, blob: str, read: Callable[[Path], Result]) -> Result:
    try:
        with store.scratch() as scratch:
            return read(store.blobs.fetch(blob, scratch))
    except (Problem, FileNotFoundError):
        if current(store, segment) != segment:
            raise Superseded from None
        raise


def current(store: Store, segment: Segment) -> Segment:
    """The segment with its latest outcomes."""
    with store.database.open() as connection:
        if found := prediction_log.find(connection, segment.id):
            return found
    raise Superseded


def retried(work: Callable[[], Result]) -> Result:
    """Do work that lists segments and then reads them, afresh if one of them is superseded."""
    for _ in range(_ATTEMPTS):
        try:
            return work()
        except Superseded:
            continue
    raise unavailable("The log is being changed by many others at once.")
