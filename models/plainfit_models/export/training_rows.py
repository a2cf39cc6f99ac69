"""Which training rows a model holds, and leaving out those that it does not need."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from plainfit_models.algorithms.outliers import OutlierModel
from plainfit_models.algorithms.svm import SVMModel
from plainfit_models.artifact import Artifact
from plainfit_models.core.anonymity import common_levels
from plainfit_models.core.model import Model
from plainfit_models.core.schema import Column
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array, Table
from plainfit_models.export.field_types import field_values
from plainfit_models.export.parts import all_parts
from plainfit_models.linear.scores import LinearPredictor

_STAND_IN_ROWS = 50


def holds_training_rows(model: Model) -> bool:
    """Whether its file does."""
    if model.schema.traits.forecasts:  # It holds its series' past.
        return True
    tables = (part for part in all_parts(_strip_training_rows(model)) if isinstance(part, Table))
    return any(not t.missing(column).all() for t in tables for column in t.schema.features)


def without_needless_rows(artifact: Artifact) -> Artifact:
    """The steps of training may quote rows, so they go. Made-up rows stand in for the sample."""
    sample, schema = artifact.sample, artifact.sample.schema
    target, rng = None, np.random.default_rng(0)
    if schema.target and sample.target is not None:
        target = _made_up(schema.target, sample.target, rng)
    stand_in = Table(
        schema,
        {c.name: _made_up(c, _without_rare_levels(c, sample), rng) for c in schema.features},
        np.arange(_STAND_IN_ROWS),
        target,
        offsets=None if sample.offsets is None else np.array([0, _STAND_IN_ROWS]),
    )
    model = _strip_training_rows(artifact.model)
    return replace(artifact, model=model, trace=[], sample=stand_in)


def _strip_training_rows(value: Any) -> Any:
    """Without split keys, and without the cells of rows that are kept only to be listed."""
    match value:
        case Table():
            return replace(value, groups=None, order=None)
        case SVMModel(linear=LinearPredictor(), support=support):
            blank = reduce(Table.blank, support.schema.features, support)
            return replace(value, support=_strip_training_rows(blank))
        case OutlierModel(strangest=listed):
            return replace(value, strangest=[[*row[:-1], None] for row in listed])
        case Stored():
            whole: Any = value
            return replace(
                whole, **{name: _strip_training_rows(x) for name, x in field_values(value).items()}
            )
        case list([Stored(), *_]) | tuple([Stored(), *_]):
            return type(value)(map(_strip_training_rows, value))
    return value


def _without_rare_levels(column: Column, sample: Table) -> Array:
    """The column's cells, with rare levels missing, since quantiles would make them look common."""
    cells = sample[column.name]
    if column.type != "categorical":
        return cells
    is_rare = np.isin(cells, np.flatnonzero(~common_levels(column, sample)))
    return np.where(is_rare, len(column.levels), cells).astype(cells.dtype)


def _made_up(column: Column, cells: Array, rng: np.random.Generator) -> Array:
    """The column's quantiles, in an order of their own. A text is left empty."""
    if column.type == "text":
        return np.full(_STAND_IN_ROWS, "", dtype=object)
    shares = rng.permutation((np.arange(_STAND_IN_ROWS) + 0.5) / _STAND_IN_ROWS)
    known = cells[~np.isnan(cells)] if column.is_number else cells
    if not len(known):
        return np.full(_STAND_IN_ROWS, np.nan)
    return np.asarray(np.quantile(known, shares, method="nearest"), dtype=cells.dtype)
