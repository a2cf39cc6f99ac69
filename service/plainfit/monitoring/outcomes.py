"""The truths that callers send later, each set beside the logged rows that have its id."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TypedDict

import numpy as np

from plainfit.errors import Problem, unusable
from plainfit.monitoring import segments, upkeep
from plainfit.monitoring.recorder import wait_for_entries
from plainfit.records import Version
from plainfit.store import Store, prediction_log, versions
from plainfit.store.prediction_log import Segment
from plainfit.store.versions import StoredVersion
from plainfit.tabular.grid import quoted
from plainfit.tabular.recipe import Invalid, Recipe
from plainfit_models.core.errors import suggestion
from plainfit_models.core.schema import Column, Value, to_text
from plainfit_models.core.tasks import TASKS

_WORTH_MERGING = 20
_MOST_NAMED = 20


class Matches(TypedDict):
    """How many of the ids are in the log, and how many are not. `unknown_ids` has the first few."""

    matched: int
    unknown: int
    unknown_ids: list[str]


def target_of(record: Version) -> Column | None:
    """The column that a version's outcomes belong to, if it predicts one."""
    if record["target"] is None or not TASKS[record["task"]].predicts_target:
        return None
    classes = tuple(record["classes"] or ())
    return Column(record["target"], "categorical" if classes else "numeric", classes)


def record_outcomes(
    store: Store, name: str, actuals: Mapping[str, Value | None], sent_at: float
) -> Matches:
    """`actuals` are by id, and None takes an outcome back. Doing this twice changes nothing."""
    upkeep.compact(store, name, _WORTH_MERGING)
    matcher = _Matcher(store, name, actuals)
    segments.retried(matcher.search)
    if len(matcher.matched) < len(actuals):  # Their rows may still be in a web worker.
        wait_for_entries(sent_at)
        segments.retried(matcher.search)
    unknown = [id for id in actuals if id not in matcher.matched]
    return Matches(
        matched=len(matcher.matched), unknown=len(unknown), unknown_ids=unknown[:_MOST_NAMED]
    )


class _Matcher:
    def __init__(self, store: Store, name: str, actuals: Mapping[str, Value | None]) -> None:
        self._store, self._name, self._actuals = store, name, actuals
        self._truths: dict[int, dict[str, float]] = {}
        self._searched: set[str] = set()
        self.matched: set[str] = set()

    def search(self) -> None:
        """Through the segments that it has not been through yet."""
        with self._store.database.open() as connection:
            since = prediction_log.kept_since(connection, self._name)
            found = prediction_log.between(connection, self._name, since, np.inf)
            wanted = {f"{self._name}@{each.version}" for each in found} or {self._name}
            logged = [versions.find(connection, each) for each in sorted(wanted)]
        self._read_actuals(logged)
        for segment in found:
            if segment.id not in self._searched:
                self._match(segment)
                self._searched.add(segment.id)

    def _read_actuals(self, logged: list[StoredVersion]) -> None:
        """Before any is stored. Versions may have different classes, and each takes its own."""
        for version in logged:
            if (number := version.record["version"]) not in self._truths:
                self._truths[number] = _as_truths(version, self._actuals)
        for id, value in self._actuals.items():
            if not any(id in truths for truths in self._truths.values()):
                raise _refusal(logged[-1].record, id, value)

    def _match(self, segment: Segment) -> None:
        known, ids = self._truths[segment.version], segments.read_ids(self._store, segment)
        if known.keys().isdisjoint(ids):
            return
        rows = [row for row, id in enumerate(ids) if id in known]
        entries = segments.read_entries(self._store, segment)
        segment = segments.current(self._store, segment)
        truths = segments.read_truths(self._store, segment)
        truths[rows] = [known[ids[row]] for row in rows]
        changed = segments.with_outcomes(self._store, segment, entries, truths)
        segments.swap(self._store, [segment], changed)
        self.matched.update(ids[row] for row in rows)


def _as_truths(version: StoredVersion, actuals: Mapping[str, Value | None]) -> dict[str, float]:
    """Those that can be read by the recipe of the version's target, with NaN for a missing one."""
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
