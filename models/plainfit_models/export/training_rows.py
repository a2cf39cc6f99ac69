"""Which training rows a model holds, and leaving out those that it does not need."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from plainfit_models.algorithms.outliers import OutlierModel
from plainfit_models.algorithms.svm import SVMModel
from plainfit_models.artifact import Artifact
from plainfit_models.core.model import Model
from plainfit_models.core.schema import Column
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array, Table
from plainfit_models.export.field_types import field_values
from plainfit_models.export.parts import all_parts
from plainfit_models.linear.scores import LinearPredictor

# The service times a model on its sample, and one row alone would say little of many.
_STAND_IN_ROWS = 32


def holds_training_rows(model: Model) -> bool:
    """Whether its file does."""
    tables = (part for part in all_parts(_pared(model)) if isinstance(part, Table))
    return any(not t.missing(column).all() for t in tables for column in t.schema.features)


def without_needless_rows(artifact: Artifact) -> Artifact:
    """The steps of training may quote rows, so they go. Typical values stand in for the sample."""
    sample, schema = artifact.sample, artifact.sample.schema
    target = None
    if schema.target and sample.target is not None:
        target = _typical(schema.target, sample.target)
    stand_in = Table(
        schema,
        {column.name: _typical(column, sample[column.name]) for column in schema.features},
        np.arange(_STAND_IN_ROWS),
        target,
        offsets=None if sample.offsets is None else np.array([0, _STAND_IN_ROWS]),
    )
    return replace(artifact, model=_pared(artifact.model), trace=[], sample=stand_in)


def _pared(value: Any) -> Any:
    """Without split keys, and without the cells of rows that are kept only to be listed."""
    match value:
        case Table():
            return replace(value, groups=None, order=None)
        case SVMModel(linear=LinearPredictor(), support=support):
            blank = reduce(Table.blank, support.schema.features, support)
            return replace(value, support=_pared(blank))
        case OutlierModel(strangest=listed):
            return replace(value, strangest=[[*row[:-1], None] for row in listed])
        case Stored():
            whole: Any = value
            return replace(whole, **{name: _pared(x) for name, x in field_values(value).items()})
        case list([Stored(), *_]) | tuple([Stored(), *_]):
            return type(value)(map(_pared, value))
    return value


def _typical(column: Column, cells: Array) -> Array:
    """The column's median, its commonest level, or no text."""
    if column.is_number:
        known = cells[~np.isnan(cells)]
        return np.full(_STAND_IN_ROWS, np.median(known) if len(known) else np.nan)
    if column.type == "categorical":
        commonest = np.bincount(cells[cells < len(column.levels)], minlength=1).argmax()
        return np.full(_STAND_IN_ROWS, commonest, dtype=np.int32)
    return np.full(_STAND_IN_ROWS, "", dtype=object)
