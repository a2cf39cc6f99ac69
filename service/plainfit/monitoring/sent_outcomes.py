"""Outcomes as callers send them: as objects, or in a file."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from plainfit.errors import unusable
from plainfit.monitoring.outcomes import target_of
from plainfit.prediction import files
from plainfit.prediction.ids import ID_COLUMN, id_text
from plainfit.settings import Settings
from plainfit.store.versions import StoredVersion
from plainfit.tabular import column_names
from plainfit.tabular.grid import Grid, TypedCell, check_rows, quoted
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.row_reader import RowReader
from plainfit_models.core.schema import Column, Schema, Value

Actuals = dict[str, Value | None]


def of_objects(rows: Sequence[Mapping[str, Any]], settings: Settings) -> Actuals:
    check_rows(len(rows), settings)
    for index, row in enumerate(rows):
        if "id" not in row or not isinstance(row.get("actual", ...), str | int | float | None):
            detail = f'Outcome {index} needs an "id", and one value as its "actual".'
            raise unusable("invalid_request", detail, "outcomes")
    return _by_id((index, row["id"], row["actual"]) for index, row in enumerate(rows))


def of_file(
    path: Path, options: ReadOptions, version: StoredVersion, settings: Settings
) -> Actuals:
    """A file of answers with the truth added will do: its ids, and a column named as the target."""
    target = target_of(version.record)
    names = (ID_COLUMN, "id"), ("actual", *([target.name] if target else []))
    expected = tuple(Column(name, "text") for name in ("id", "actual"))
    reader = RowReader(Schema(expected, "classification"), {}, None)
    sent = files.read_file(reader, path, options, settings)[0].values
    ids, actuals = (_column(sent, each) for each in names)
    if target:
        as_feature = RowReader(Schema((target,), "clustering"), version.readings, None)
        grid = Grid([target.name], [(0, [cell]) for cell in actuals], {})
        actuals = [cell for _, [cell] in files.in_own_notation(as_feature, grid, options)]
    return _by_id(
        (index, str(id), _as_typed(actual))
        for index, (id, actual) in enumerate(zip(ids, actuals, strict=True))
        if id or actual
    )


def _column(sent: Mapping[str, Sequence[Any]], names: Sequence[str]) -> Sequence[Any]:
    for name in names:
        if found := column_names.matches(name, sent, ()):
            return sent[found[0]]
    detail = f"The file has no column {' or '.join(map(quoted, names))}."
    raise unusable("absent_column", detail, "file")


def _as_typed(cell: str) -> Value:
    if isinstance(cell, TypedCell) and isinstance(cell.value, int | float):
        return cell.value
    return str(cell)


def _by_id(rows: Iterable[tuple[int, Any, Value | None]]) -> Actuals:
    """Of two outcomes with one id, the later one holds."""
    return {id_text(id, index, "outcomes"): actual for index, id, actual in rows}
