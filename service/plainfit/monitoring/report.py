"""What a version was asked and answered in some period, against its training rows."""

from collections import Counter
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np

from plainfit.monitoring import child, drift, words
from plainfit.monitoring.baselines import Baseline, find_baseline
from plainfit.monitoring.bins import Bins, width
from plainfit.monitoring.live_metrics import (
    LiveScore,
    LiveScores,
    live_scores,
    segments_with_outcomes,
)
from plainfit.store import Store, counts, prediction_log
from plainfit.store.database import Connection, day_of, timestamp
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.schema import ColumnType
from plainfit_models.core.table import Array

_USUAL_SECONDS = 7 * counts.DAY
_MOST_WORDS = 10


class BinShares(TypedDict):
    """The share of the training rows, and of the live ones, that fell into one bin."""

    label: str
    training: float
    live: float


class Drift(TypedDict):
    """How a column moved. `distance` is the largest share of the rows that did, from 0 to 1."""

    distance: float
    drifted: bool
    bins: list[BinShares]


class ColumnDrift(Drift):
    """A feature's drift. `missing` and `unseen` are shares of the live rows.

    A text column has the `words` whose shares of the rows moved most.
    """

    column: str
    type: ColumnType
    missing: float
    unseen: float
    words: NotRequired[list[BinShares]]


class DriftReport(TypedDict):
    drifted: bool
    columns: list[ColumnDrift]
    predictions: Drift


class Day(TypedDict):
    day: str
    row_count: int


class Monitoring(DriftReport):
    """The report. Columns come most drifted first. The log had no room for `dropped` rows.

    `live` scores this version on its outcomes, and `versions` each version that has any.
    `warnings` name any files of the log that are lost.
    """

    model: str
    version: int
    since: str
    until: str
    row_count: int
    dropped: int
    days: list[Day]
    live: LiveScore | None
    versions: list[LiveScore]
    warnings: list[DataWarning]


class Counted(NamedTuple):
    """The sums over every web worker. `bins` is None if nothing was counted."""

    by_day: Counter[str]
    dropped: int
    bins: Array | None


def monitoring_report(
    store: Store, name: str, version: int, since: float | None, until: float
) -> Monitoring:
    """Report on a version. With no `since`, drift covers a week, and scores the whole log."""
    baseline = find_baseline(store, name, version)
    with store.database.open() as connection:
        logged_since = max(since or 0, prediction_log.kept_since(connection, name))
        since = _usual_start(connection, name, version, until) if since is None else since
        counted = summed(connection, name, version, since, until)
    scores = LiveScores(versions=[], warnings=[])
    if segments_with_outcomes(store, name, logged_since, until):
        scores = child.run(store, live_scores, name=name, since=logged_since, until=until)
    return {
        "model": name,
        "version": version,
        "since": timestamp(since),
        "until": timestamp(until),
        "row_count": counted.by_day.total(),
        **drift_report(baseline, counted.bins),
        "live": next((score for score in scores["versions"] if score["version"] == version), None),
        **scores,
        "days": [Day(day=day, row_count=rows) for day, rows in sorted(counted.by_day.items())],
        "dropped": counted.dropped,
    }


def _usual_start(connection: Connection, name: str, version: int, until: float) -> float:
    """A week before `until` or, if nobody called in that week, before the last call."""
    start, last_call = until - _USUAL_SECONDS, counts.last_call(connection, name, version, until)
    return start if last_call is None or last_call > start else last_call - _USUAL_SECONDS


def summed(connection: Connection, name: str, version: int, since: float, until: float) -> Counted:
    by_day, dropped, bins = Counter[str](), 0, None
    for row in counts.between(connection, name, version, since, until):
        dropped += row.dropped
        if row.row_count:
            by_day[day_of(row.hour * counts.HOUR)] += row.row_count
            bins = np.array(row.bins) if bins is None else bins + row.bins
    return Counted(by_day, dropped, bins)


def drift_report(baseline: Baseline, live: Array | None) -> DriftReport:
    """Judge every column. `live` has each one's counts in turn, and last those of the answers."""
    binned = [*baseline["columns"], baseline["predictions"]]
    ends = np.cumsum([width(bins) for bins in binned])
    *asked, answered = np.split(np.zeros(ends[-1]) if live is None else live, ends[:-1])
    pairs = zip(baseline["columns"], asked, strict=True)
    columns = [_column_drift(bins, found, len(binned)) for bins, found in pairs]
    columns.sort(key=lambda column: (column["drifted"], column["distance"]), reverse=True)
    # Answers are usual if they are like those for the training rows, or those for held-out rows.
    usual = filter(None, (baseline["predictions"]["training"], baseline["held_out"]))
    predictions = min(
        (_drift(baseline["predictions"], each, answered, len(binned)) for each in usual),
        key=lambda found: (found["drifted"], found["distance"]),
    )
    drifted = any(column["drifted"] for column in columns)
    if not drifted and any(column["type"] == "date" for column in columns):
        predictions["drifted"] = False  # A trend or a season moves them as time merely passes.
    drifted |= predictions["drifted"]
    return DriftReport(drifted=drifted, columns=columns, predictions=predictions)


def _column_drift(bins: Bins, counted: Array, column_count: int) -> ColumnDrift:
    live, with_words = np.split(counted, [len(bins["labels"])])
    *_, unseen, missing = _shares(live)
    moved = _drift(bins, bins["training"], live, column_count)
    found = ColumnDrift(
        column=bins["column"],
        type=bins["type"],
        missing=missing,
        unseen=unseen if bins["type"] == "categorical" else 0.0,
        distance=moved["distance"],
        drifted=moved["drifted"],
        bins=moved["bins"],
    )
    if "words" in bins:
        topic = _word_drift(bins["words"], with_words, live[:-1].sum(), column_count)
        found["distance"] = max(found["distance"], topic["distance"])
        found["drifted"] |= topic["drifted"]
        found["words"] = topic["bins"]
    return found


def _word_drift(usual: words.Words, live: Array, text_count: float, column_count: int) -> Drift:
    training, training_count = np.array(usual["training"], float), usual["row_count"]
    # Fewer unfamiliar texts than expected, as when texts recur, are no change of topic.
    training[-1] = min(training[-1], live[-1] * training_count / (text_count or 1))
    change = drift.compare_sets(training, training_count, live, text_count, column_count)
    before, after = training / (training_count or 1), live / (text_count or 1)
    shares = zip(words.labels(usual), before.tolist(), after.tolist(), strict=True)
    shown = [BinShares(label=label, training=then, live=now) for label, then, now in shares]
    shown.sort(key=lambda each: -abs(each["live"] - each["training"]))
    return Drift(distance=change.distance, drifted=change.drifted, bins=shown[:_MOST_WORDS])


def _drift(bins: Bins, usual: list[float], live: Array, column_count: int) -> Drift:
    """Compare the counts of one column. A bin that is empty on both sides is not shown."""
    training = np.array(usual)
    change = drift.compare(training, live, bins["type"] != "categorical", column_count)
    shares = zip(bins["labels"], _shares(training), _shares(live), strict=True)
    shown = [BinShares(label=label, training=then, live=now) for label, then, now in shares]
    return Drift(
        distance=change.distance,
        drifted=change.drifted,
        bins=[each for each in shown if each["training"] or each["live"]],
    )


def _shares(rows: Array) -> list[float]:
    shares: list[float] = (rows / (rows.sum() or 1)).tolist()
    return shares
