"""A peer's frame or matrix as our table. The benchmarks do this inside our time."""

import numpy as np
import pandas as pd

from benchmarks.shared import data
from plainfit_models.core.schema import Column, Schema
from plainfit_models.core.table import Table


def with_target(adult: pd.DataFrame) -> pd.DataFrame:
    return adult.drop(columns="income").assign(y=adult.income == ">50K")


def adult(name: str = "adult.data") -> pd.DataFrame:
    return with_target(data.adult(name))


def table_of(frame: pd.DataFrame, like: Schema | None = None) -> Table:
    """The last column, `y`, is the target. Strings become codes, as they do for the peer."""
    features, cells = [], {}
    for index, name in enumerate(frame.columns[:-1]):
        if pd.api.types.is_numeric_dtype(frame[name]):
            features.append(Column(name, "numeric"))
            cells[name] = frame[name].to_numpy(float)
        else:
            levels = pd.Categorical(frame[name], like and like.features[index].levels)
            features.append(Column(name, "categorical", tuple(levels.categories)))
            cells[name] = levels.codes.astype(np.int32) % (len(levels.categories) + 1)
    if frame.y.dtype == bool:
        schema = Schema(tuple(features), "classification", Column("y", "categorical", (0, 1)), 1)
        return Table(schema, cells, np.arange(len(frame)), frame.y.to_numpy(np.int32))
    schema = Schema(tuple(features), "regression", Column("y", "numeric"))
    return Table(schema, cells, np.arange(len(frame)), frame.y.to_numpy())


def points_of(matrix: np.ndarray) -> Table:
    blocks = np.array_split(matrix, len(matrix) // 2048 + 1)  # Each is turned within the cache.
    by_column = np.empty(matrix.shape[::-1])
    np.concatenate([block.T for block in blocks], axis=1, out=by_column)
    columns = {f"x{index}": cells for index, cells in enumerate(by_column)}
    schema = Schema(tuple(Column(name, "numeric") for name in columns), "clustering")
    return Table(schema, columns, np.arange(len(matrix)))


def sequence_of(symbols: np.ndarray) -> Table:
    levels, codes = np.unique(symbols, return_inverse=True)
    column = Column("x", "categorical", tuple(levels.tolist()), symbols=True)
    rows, offsets = np.arange(len(codes)), np.array([0, len(codes)])
    return Table(
        Schema((column,), "sequence"), {"x": codes.astype(np.int32)}, rows, offsets=offsets
    )
