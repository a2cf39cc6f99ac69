"""Reading a request's `init`, which is in the data's own units."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from plainfit_models.core.errors import Refusal, suggestion
from plainfit_models.core.schema import Column, Schema, to_text
from plainfit_models.core.table import LARGEST_NUMBER, Array, Table
from plainfit_models.probability.factors import CategoricalFactor, Factor, GaussianFactor


def refusal(detail: str) -> Refusal:
    return Refusal("invalid_parameter", detail, "params.init")


def check_parts(
    init: Mapping[str, Any] | None, fixed: Sequence[str], parts: Collection[str]
) -> None:
    for part in init or {}:
        if part not in parts:
            raise refusal(f'"init" has no part "{part}". {suggestion(part, parts)}')
    for part in fixed:
        if part not in (init or {}):
            raise refusal(f'"{part}" is fixed, so "init" must give it.')


def numbers(value: Any, shape: tuple[int, ...], name: str) -> Array:
    """Parse nested lists as an array of this shape. Axes of length 1 may be left out."""
    try:
        array = np.array(value, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        array = np.array(np.nan)
    if (
        array.squeeze().shape != tuple(n for n in shape if n != 1)
        or not (abs(array) <= LARGEST_NUMBER).all()
    ):
        raise refusal(f'In "init", {name} must be {" × ".join(map(str, shape))} numbers.')
    return array.reshape(shape)


def probabilities(value: Any, shape: tuple[int, ...], name: str) -> Array:
    array = numbers(value, shape, name)
    if (array < 0).any() or (abs(array.sum(axis=-1) - 1) > 1e-3).any():
        raise refusal(f'In "init", {name} must be probabilities that add up to 1.')
    return np.asarray(array / array.sum(axis=-1, keepdims=True))


def covariances(value: Any, count: int, size: int) -> Array:
    """Parse each group's covariance matrix, given whole, as its variances, or as one variance."""
    first, shape = listed(value, '"covariances"')[0], [count]
    while isinstance(first, list) and first and len(shape) < 3:
        first, shape = first[0], [*shape, size]
    values = numbers(value, tuple(shape), '"covariances"')
    matrices = values if len(shape) == 3 else values.reshape(count, -1, 1) * np.eye(size)
    symmetric = (matrices == matrices.transpose(0, 2, 1)).all()
    if not symmetric or np.linalg.eigvalsh(matrices).min() <= 1e-100:
        raise refusal('In "init", "covariances" must be symmetric and positive definite.')
    return matrices


def centres(given: Sequence[Sequence[float] | dict[str, Any]], schema: Schema) -> Table:
    """Parse centres into rows of a table. Each is a list of the numbers, or a row by name."""
    names, rows = [column.name for column in schema.features], []
    for centre in given:
        row = centre if isinstance(centre, dict) else dict(zip(names, centre, strict=False))
        if len(centre) != len(names) or set(row) != set(names):
            raise refusal(f"Each centre must give these columns: {', '.join(names)}.")
        rows.append(row)
    values = {name: [row[name] for row in rows] for name in names}
    for column in schema.features:
        cells = values[column.name]
        if column.is_number:
            numbers(cells, (len(rows),), f'"{column.name}"')
        elif not all(c in column.levels if column.levels else type(c) is str for c in cells):
            raise refusal(f'A centre has a value that "{column.name}" does not hold.')
    return Table.of(replace(schema, target=None), values)


def listed(value: Any, name: str) -> list[Any]:
    if not isinstance(value, list) or not 0 < len(value) <= 1000:
        raise refusal(f'In "init", {name} must be a list, with one entry for each group.')
    return value


def factors(given: Any, columns: Sequence[Column], count: int, name: str) -> dict[str, Factor]:
    """Parse a factor for each column from `{column: [{value: probability}, …]}`.

    A number has `{"mean", "variance"}` in place of its values' probabilities.
    """
    by_name = {column.name: column for column in columns if column.type != "text"}
    if not isinstance(given, dict) and len(by_name) == 1:
        given = {next(iter(by_name)): given}
    if not isinstance(given, dict):
        raise refusal(f'In "init", {name} must be an object with a list for each column.')
    found = {}
    for column, groups in given.items():
        if column not in by_name:
            raise refusal(f'In "init", "{column}" is not a feature. {suggestion(column, by_name)}')
        if len(listed(groups, f'"{column}"')) != count or not all(type(g) is dict for g in groups):
            raise refusal(f'In "init", "{column}" must be a list of {count} objects.')
        found[column] = _factor(by_name[column], groups)
    return found


def _factor(column: Column, groups: list[dict[str, Any]]) -> Factor:
    name = f'"{column.name}"'
    if column.is_number:
        pairs = [[group.get("mean"), group.get("variance")] for group in groups]
        means, variances = numbers(pairs, (len(groups), 2), f"the means and variances of {name}").T
        if (variances < 1e-100).any():
            raise refusal(f'In "init", the variances of {name} must be above 0.')
        return GaussianFactor(column, means.copy(), variances.copy())
    levels = [to_text(level) for level in column.levels]
    if absent := [level for level in levels if not any(level in group for group in groups)]:
        raise refusal(f'In "init", {name} gives no probability for its value "{absent[0]}".')
    others = sorted({key for group in groups for key in group} - set(levels))
    rows = [[group.get(value, 0) for value in levels + others] for group in groups]
    table = probabilities(rows, (len(groups), len(levels + others)), name).T
    return CategoricalFactor(
        column, table[: len(levels)], None, table[len(levels) :].sum(axis=0) if others else None
    )
