"""The truths that callers send later, each stored beside the logged row that it belongs to."""

import math
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import TypedDict

import numpy as np

from plainfit.errors import Problem, unusable
from plainfit.monitoring import segments, upkeep
from plainfit.monitoring.matching import Match, Period, find_predictions
from plainfit.records import Version
from plainfit.store import Store, prediction_log, versions
from plainfit.store.prediction_log import Segment
from plainfit.store.versions import StoredVersion
from plainfit.tabular.grid import quoted
from plainfit.tabular.recipe import Invalid, Recipe
from plainfit_models.core.errors import DataWarning, suggestion
from plainfit_models.core.schema import Column, Value, to_text
from plainfit_models.core.tasks import TASKS

Actuals = Mapping[str, Value | None]
_WORTH_MERGING = 20
_MOST_NAMED = 20


class Matches(TypedDict):
    """Of the `matched` ids, some had an outcome `stored` and the rest had theirs `withdrawn`.

    `unknown` ids are not in the log, and `unknown_ids` has the first few. An id whose outcome is
    blank is in neither count.
    """

    matched: int
    stored: int
    withdrawn: int
    unknown: int
    unknown_ids: list[str]
    warnings: list[DataWarning]


def target_of(record: Version) -> Column | None:
    """The column that a version's outcomes belong to, if it predicts one."""
    if record["target"] is None or not TASKS[record["task"]].predicts_target:
        return None
    classes = tuple(record["classes"] or ())
    return Column(record["target"], "categorical" if classes else "numeric", classes)


def weight_of(record: Version) -> str | None:
    """The column that weighed a version's training rows."""
    name: str | None = record["request"].get("weight")
    return name


def record_outcomes(
    store: Store,
    name: str,
    actuals: Actuals,
    weights: Mapping[str, float],
    sent_at: float,
    since: float | None = None,
    until: float | None = None,
) -> Matches:
    """Store outcomes by id. Only None withdraws one. Doing this twice changes nothing.

    `since` and `until` are the period of the predictions that the ids mean. `weights` are by id,
    and are values of the latest version's weight column.
    """
    upkeep.compact(store, name, _WORTH_MERGING)
    with store.database.open() as connection:
        start = max(since or 0, prediction_log.kept_since(connection, name))
    end = math.inf if until is None else until
    period = Period(start, end, is_given=(since, until) != (None, None), sent_at=sent_at)
    return segments.retried(lambda: _record(store, name, actuals, weights, period))


def _record(
    store: Store, name: str, actuals: Actuals, weights: Mapping[str, float], period: Period
) -> Matches:
    losses, readings = segments.Losses(), _Readings(store, name, actuals)
    given = {id: None for id in actuals if not readings.is_blank(id)}
    matches = find_predictions(store, name, given, period, losses)
    by_segment = defaultdict[str, dict[str, Match]](dict)
    for id, match in matches.items():
        if readings.fits(match.segment.version, id):
            by_segment[match.segment.id][id] = match
    for of_segment in by_segment.values():
        segment = next(iter(of_segment.values())).segment
        known = readings.of_version(segment.version)
        own = weights if segment.version in readings.weighed_alike else {}
        by_row = {each.row: (known[id], own.get(id, np.nan)) for id, each in of_segment.items()}
        _store(store, segment, by_row, losses)
    matched = {id for of_segment in by_segment.values() for id in of_segment}
    withdrawn = sum(actuals[id] is None for id in matched)
    unknown = [id for id in given if id not in matched]
    return Matches(
        matched=len(matched),
        stored=len(matched) - withdrawn,
        withdrawn=withdrawn,
        unknown=len(unknown),
        unknown_ids=unknown[:_MOST_NAMED],
        warnings=_about_blanks([id for id in actuals if id not in given]) + losses.warnings,
    )


def _store(
    store: Store, segment: Segment, by_row: dict[int, tuple[float, float]], losses: segments.Losses
) -> None:
    """Each row gets a truth and a weight."""
    segment = segments.current(store, segment)
    entries, truths = segments.read_rows(store, segment, losses)
    rows = list(by_row)
    truths.values[rows], truths.weights[rows] = np.transpose(list(by_row.values()))
    segments.swap(store, [segment], segments.with_outcomes(store, segment, entries, truths))


def _about_blanks(ids: list[str]) -> list[DataWarning]:
    if not ids:
        return []
    detail = (
        f"Outcomes that are blank or marked as missing changed nothing: {len(ids):,}, such as "
        f"that of {quoted(ids[0])}."
    )
    return [DataWarning(code="blank_outcome", detail=detail, count=len(ids))]


class _Readings:
    """The outcomes as each version reads them, since versions may have different classes.

    A value that neither a logged version nor the latest can read is refused. `weighed_alike` has
    the numbers of the versions whose weight column is the latest's.
    """

    def __init__(self, store: Store, name: str, actuals: Actuals) -> None:
        self._store, self._name, self._actuals = store, name, actuals
        with store.database.open() as connection:
            logged = [each["version"] for each in prediction_log.totals(connection, name)]
            latest = versions.find(connection, f"{name}@latest")
        self._by_version = {latest.record["version"]: _as_truths(latest, actuals)}
        self._weight, self.weighed_alike = weight_of(latest.record), {latest.record["version"]}
        for number in logged:
            self.of_version(number)
        for id, value in actuals.items():
            if not any(id in truths for truths in self._by_version.values()):
                raise _refusal(latest.record, id, value)

    def of_version(self, number: int) -> dict[str, float]:
        if number not in self._by_version:
            with self._store.database.open() as connection:
                is_kept = number in versions.numbers(connection, self._name)
                version = versions.find(connection, f"{self._name}@{number}") if is_kept else None
            self._by_version[number] = _as_truths(version, self._actuals) if version else {}
            if version and weight_of(version.record) == self._weight:
                self.weighed_alike.add(number)
        return self._by_version[number]

    def is_blank(self, id: str) -> bool:
        readings = (truths[id] for truths in self._by_version.values() if id in truths)
        return self._actuals[id] is not None and all(map(math.isnan, readings))

    def fits(self, number: int, id: str) -> bool:
        """Whether this version can store the id's outcome, or withdraw it as asked."""
        truth = self.of_version(number).get(id)
        return truth is not None and (self._actuals[id] is None or not math.isnan(truth))


def _as_truths(version: StoredVersion, actuals: Actuals) -> dict[str, float]:
    """The outcomes that a version's target can read, with NaN for a missing one."""
    if not (target := target_of(version.record)):
        return {}
    recipe = Recipe(target, version.readings.get(target.name, {}))
    truths: dict[tuple[type, Value | None], float] = {}
    for kind, value in {(type(value), value) for value in actuals.values()}:
        with suppress(Invalid):
            cell = recipe.read(value)
            if target.is_number or cell < recipe.missing:
                truths[kind, value] = cell
            elif cell == recipe.missing:
                truths[kind, value] = np.nan
    typed = ((id, (type(value), value)) for id, value in actuals.items())
    return {id: truths[value] for id, value in typed if value in truths}


def _refusal(record: Version, id: str, value: Value | None) -> Problem:
    if not (target := target_of(record)):
        detail = f"{record['name']} does {record['task']}, so its answers have no outcomes."
        return unusable("no_target", detail)
    shown = to_text("" if value is None else value)
    start = f"The outcome of {quoted(id)} is {quoted(shown)}, which is"
    if target.is_number:
        return unusable("invalid_value", f"{start} not a number as training had them.", "outcomes")
    hint = suggestion(shown, [to_text(level) for level in target.levels])
    return unusable("label_mismatch", f"{start} no class of this model. {hint}", "outcomes")
