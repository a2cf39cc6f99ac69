"""Finding the one logged prediction that an outcome's id means."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from plainfit.errors import Fault, Problem
from plainfit.monitoring import segments
from plainfit.monitoring.recorder import wait_for_entries
from plainfit.monitoring.traffic import Cells
from plainfit.store import Store, prediction_log
from plainfit.store.counts import DAY
from plainfit.store.database import timestamp
from plainfit.store.prediction_log import Segment
from plainfit.tabular.grid import quoted

_MADE_ID = re.compile(r"p[0-9a-f]{12}-[0-9a-f]+-[0-9]+")
"""The ids that the recorder makes, which never recur."""
_MOST_NAMED = 20


class Period(NamedTuple):
    """When the predictions were made, and when their outcomes were sent.

    `is_given` says whether the caller chose either end.
    """

    since: float
    until: float
    is_given: bool
    sent_at: float


class Match(NamedTuple):
    """The first prediction of an id, and how many there were until `last_at`.

    `inputs` is a hash of the version and the row's values, or None if those differ among them.
    """

    at: float
    segment: Segment
    row: int
    inputs: int | None
    last_at: float
    prediction_count: int = 1

    def joined(self, other: "Match") -> "Match":
        first = other if other.at < self.at else self
        return first._replace(
            inputs=self.inputs if self.inputs == other.inputs else None,
            last_at=max(self.last_at, other.last_at),
            prediction_count=self.prediction_count + other.prediction_count,
        )

    @property
    def is_one_question(self) -> bool:
        """Whether the same row was only asked again within a day, as a retry does."""
        return self.inputs is not None and self.last_at - self.at < DAY


def find_predictions(
    store: Store, name: str, ids: Collection[str], period: Period, losses: segments.Losses
) -> dict[str, Match]:
    """The prediction of each id that the log has. An id that may mean several is refused."""
    searched = _search(store, name, ids, period, losses, {})
    matches = _joined(searched)
    if len(matches) < len(ids) or not all(map(_MADE_ID.fullmatch, ids)):
        # A prediction of one of them may still be in a web worker.
        wait_for_entries(min(period.until, period.sent_at))
        matches = _joined(_search(store, name, ids, period, losses, searched))
    ambiguous = {
        id: match
        for id, match in matches.items()
        if match.prediction_count > 1 and not (period.is_given and match.is_one_question)
    }
    if ambiguous:
        raise _refusal(ambiguous, period)
    return matches


_BySegment = dict[str, dict[str, Match]]


def _search(
    store: Store,
    name: str,
    ids: Collection[str],
    period: Period,
    losses: segments.Losses,
    searched: _BySegment,
) -> _BySegment:
    """The matches in each of the log's segments. One that was `searched` is not read again."""
    with store.database.open() as connection:
        listed = prediction_log.between(connection, name, period.since, period.until)
    found = {each.id: searched[each.id] for each in listed if each.id in searched}
    for segment in listed:
        if segment.id not in found:
            with losses.skipping(segment):
                found[segment.id] = _matches_in(store, segment, ids, period)
    return found


def _matches_in(
    store: Store, segment: Segment, ids: Collection[str], period: Period
) -> dict[str, Match]:
    matches: dict[str, Match] = {}
    if rows := [row for row, id in enumerate(segments.read_ids(store, segment)) if id in ids]:
        entries = segments.read_entries(store, segment)
        for row, at in zip(rows, entries.times[rows].tolist(), strict=True):
            if period.since <= at < period.until:
                inputs = hash((segment.version, _values(entries.cells, row)))
                _add(matches, entries.ids[row], Match(at, segment, row, inputs, at))
    return matches


def _values(cells: Cells, row: int) -> Sequence[bytes | str]:
    texts = (column[row] for column in cells.texts)
    return cells.numbers[:, row].tobytes(), cells.codes[:, row].astype("i4").tobytes(), *texts


def _add(matches: dict[str, Match], id: str, match: Match) -> None:
    matches[id] = matches[id].joined(match) if id in matches else match


def _joined(by_segment: _BySegment) -> dict[str, Match]:
    matches: dict[str, Match] = {}
    for found in by_segment.values():
        for id, match in found.items():
            _add(matches, id, match)
    return matches


def _refusal(ambiguous: dict[str, Match], period: Period) -> Problem:
    faults = [
        Fault(
            field="since",
            detail=f"{quoted(id)} was predicted {match.prediction_count:,} times, from "
            f"{timestamp(match.at)} to {timestamp(match.last_at)}.",
        )
        for id, match in list(ambiguous.items())[:_MOST_NAMED]
    ]
    others = f" In all, {len(ambiguous):,} ids recur." if len(ambiguous) > 1 else ""
    advice = (
        "Give a period that holds one prediction of each id, or leave these ids out."
        if period.is_given
        else "Give the period of the predictions that the outcomes belong to."
    )
    return Problem(422, "ambiguous_id", f"{faults[0]['detail']}{others} {advice}", faults)
