"""A model's logged rows, with their outcomes, as a dataset."""

import math
import time
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import orjson

from plainfit.datasets.profile import Summary
from plainfit.errors import Problem, unusable
from plainfit.monitoring import segments
from plainfit.monitoring.baselines import answer_column
from plainfit.monitoring.outcomes import target_of, weight_of
from plainfit.monitoring.recorder import wait_for_entries
from plainfit.monitoring.row_marks import RowMarks
from plainfit.monitoring.traffic import Entries
from plainfit.prediction import model_cache
from plainfit.records import Json
from plainfit.store import Store, prediction_log, versions
from plainfit.store.database import timestamp
from plainfit.tabular.grid import quoted
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.recipe import Reading
from plainfit.tabular.values.times import spell_exact_time
from plainfit_models.core.schema import Column, Value

LINES, ROWS, MARKS = "log.jsonl", "log.parquet", "log.marks"
APART = "log:"
"""A prefix for when the log's own columns are not wanted, and must match no other."""
_OWN_COLUMNS = "id", "time", "version", "key", "prediction"


class _Layout(NamedTuple):
    prefix: str
    unsent_weight: float | None


def log_table(
    store: Store,
    name: str,
    folder: Path | str,
    since: float | None = None,
    until: float | None = None,
    prefix: str = "",
    held: Path | str | None = None,
    to_append: bool = False,
    unsent_weight: float | None = 1,
) -> Summary:
    """Write the log into `folder`: as JSON in `LINES`, and as a dataset's file in `ROWS`.

    `StoredRows(folder / ROWS, summary["columns"], folder)` opens it. The log's own columns come
    first, after any `prefix`, then every logged version's features, any weight, and last the
    target. An outcome that came with no weight has the `unsent_weight`.
    `held` is a file of the marks of rows to leave out, and `MARKS` gets those and the new ones.
    """
    from plainfit.datasets.upload import read_file

    lines, rows = Path(folder, LINES), Path(folder, ROWS)
    until = time.time() if until is None else min(until, time.time())
    wait_for_entries(until)

    losses, layout = segments.Losses(), _Layout(prefix, unsent_weight)

    def write() -> list[_Version]:
        marks = RowMarks(Path(held) if held else None)
        with lines.open("wb") as file:
            logged = _write_lines(store, name, file, since, until, layout, marks, losses)
        marks.save(Path(folder, MARKS))
        return logged

    logged = segments.retried(write)
    if to_append and any(version.forecasts for version in logged):
        detail = (
            f"The log of {name} holds forecasts, which repeat periods and may be totals, so it "
            "cannot be added to a dataset. Append a file of the newer rows instead."
        )
        raise unusable("invalid_request", detail, "append_to")
    if held and logged and not lines.stat().st_size:
        detail = f"The dataset already has every logged row of {name} of that time."
        raise Problem(409, "already_appended", detail)
    if not lines.stat().st_size:
        detail = f"{name} has no logged rows of that time. PUT /models/{name}/log turns its log on."
        raise unusable("empty_log", detail, "log")
    types = {name: kind for version in logged for name, kind in version.types.items()}
    options: Json = {"format": "jsonl", "types": types, "missing": [], "keep_rows": True}
    summary = read_file(lines, rows, ReadOptions(**options), store.settings)
    summary["read_as"]["options"] = options
    readings = {name: each for version in logged for name, each in version.readings.items()}
    for column in summary["columns"]:
        # A model that learns from these rows must read its callers' values as this one does.
        column["read_as"] = readings.get(column["name"], column["read_as"])
        if column["name"] in [prefix + each for each in _OWN_COLUMNS]:
            column["type"] = "identifier"  # So none is ever taken for a feature.
    summary["warnings"] = [each for each in summary["warnings"] if each["code"] != "identifier"]
    summary["warnings"] += losses.warnings
    return summary


def _write_lines(
    store: Store,
    name: str,
    file: IO[bytes],
    since: float | None,
    until: float,
    layout: _Layout,
    marks: RowMarks,
    losses: segments.Losses,
) -> list["_Version"]:
    """Returns the versions that have rows, oldest first."""
    with store.database.open() as connection:
        since = max(since or 0, prediction_log.kept_since(connection, name))
        found = prediction_log.between(connection, name, since, until)
    numbers = sorted({segment.version for segment in found})
    logged = {number: _Version(store, name, number, layout) for number in numbers}
    # The first line settles the order of the columns, so each line has them all.
    blank = dict.fromkeys(column for each in reversed(logged.values()) for column in each.types)
    for listed in found:
        with losses.skipping(segment := segments.current(store, listed)):
            entries, truths = segments.read_rows(store, segment, losses)
            is_within = (entries.times >= since) & (entries.times < until)
            is_new = marks.add(segment, entries, truths.values, is_within)
            columns = logged[segment.version].columns(entries, truths)
            for row in compress(zip(*columns.values(), strict=True), is_new):
                file.write(orjson.dumps(blank | dict(zip(columns, row, strict=True))) + b"\n")
    return list(logged.values())


class _Version:
    """One version's part of a log. `types` has its columns, in order, as an upload would say."""

    def __init__(self, store: Store, name: str, number: int, layout: _Layout) -> None:
        with store.database.open() as connection:
            version = versions.find(connection, f"{name}@{number}")
        loaded = model_cache.load(store, version)
        self._number, self.forecasts = number, loaded.model.schema.traits.forecasts
        self._schema, self._sequence = loaded.model.schema, loaded.reader.sequence
        self._answer, self._target = answer_column(loaded.model), target_of(version.record)
        self._weight, self._unsent_weight = weight_of(version.record), layout.unsent_weight
        self._own = [layout.prefix + each for each in _OWN_COLUMNS]
        self.readings: dict[str, Reading] = version.readings
        theirs = {column.name: _uploaded_as(column) for column in self._schema.features}
        theirs |= {self._sequence: "identifier"} if self._sequence else {}
        theirs |= {self._weight: "numeric"} if self._weight else {}
        theirs |= {self._target.name: _uploaded_as(self._target)} if self._target else {}
        if clash := next((each for each in self._own if each in theirs), None):
            detail = (
                f'The model already has a column {quoted(clash)}. Set "prefix" to tell the '
                "log's own apart."
            )
            raise unusable("column_exists", detail, "prefix")
        own = "identifier", "date", "numeric", "identifier", _uploaded_as(self._answer)
        self.types = dict(zip(self._own, own, strict=True)) | theirs

    def columns(self, entries: Entries, truths: segments.Truths) -> dict[str, Sequence[Any]]:
        """A segment's columns, with values as JSON has them."""
        own = (
            entries.ids,
            [timestamp(at).removesuffix("Z") for at in entries.times.tolist()],
            [self._number] * len(entries.ids),
            entries.key_names,
            _values(self._answer, entries.answers),
        )
        columns: dict[str, Sequence[Any]] = dict(zip(self._own, own, strict=True))
        cells = entries.cells.by_column(self._schema)
        unseen = dict(zip(self._schema.categories, entries.cells.unseen, strict=True))
        for column in self._schema.features:
            columns[column.name] = _values(column, cells[column.name], unseen.get(column, ()))
        if self._sequence:
            columns[self._sequence] = entries.sequences
        if self._weight:  # A row with no outcome is never learned from, so any weight will do.
            weights = np.where(np.isnan(truths.values), 1, truths.weights).tolist()
            columns[self._weight] = [self._unsent_weight if math.isnan(w) else w for w in weights]
        if target := self._target:
            values = truths.values
            if target.levels:
                values = np.nan_to_num(values, nan=len(target.levels)).astype(np.int64)
            columns[target.name] = _values(target, values)
        return columns


def _uploaded_as(column: Column) -> str:
    """Categories that are numbers came from a numeric column."""
    are_numbers = column.levels and all(type(level) in (int, float) for level in column.levels)
    return "numeric" if are_numbers else column.type


def _values(column: Column, cells: Any, unseen: Sequence[str] = ()) -> list[Value | None]:
    if column.type == "categorical":
        values = np.array([*column.levels, None, None], dtype=object)[cells]
        values[cells > len(column.levels)] = np.array(unseen, dtype=object)
        return list(values)
    if column.type == "time":
        return [None if math.isnan(cell) else spell_exact_time(cell) for cell in cells.tolist()]
    return list(map(column.show, cells))
