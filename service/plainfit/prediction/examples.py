"""An example of a row to predict, for a model's page and its contract."""

import numpy as np

from plainfit.prediction.model_cache import LoadedModel
from plainfit.records import Json
from plainfit_models.core.anonymity import common_levels, rounded_median
from plainfit_models.core.schema import Column, Value
from plainfit_models.core.table import Table
from plainfit_models.forecasting.forecaster import Forecaster

_SECONDS_AN_HOUR = 3600


def example_row(loaded: LoadedModel) -> Json:
    """Typical values, taken column by column, none of which only a row or two hold."""
    sample = loaded.artifact.sample
    row = {column.name: _typical(column, sample) for column in loaded.model.schema.features}
    return row | loaded.model.next_period() if isinstance(loaded.model, Forecaster) else row


def _typical(column: Column, sample: Table) -> Value | None:
    if column.type == "text":
        return "some text"
    known = sample[column.name][~sample.missing(column)]
    if not column.is_number:
        has_common = common_levels(column, sample).any()
        return column.show(np.bincount(known).argmax()) if has_common else None
    unit = _SECONDS_AN_HOUR if column.type == "time" else 1
    if (middle := rounded_median(known / unit)) is None:
        return None
    return column.show(middle if column.type == "numeric" else round(middle * unit))
