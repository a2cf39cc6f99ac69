"""Partial dependence: how a model's answer moves with one column."""

from typing import NotRequired, TypedDict

from plainfit.errors import unusable
from plainfit.prediction.model_cache import LoadedModel
from plainfit.prediction.options import class_code
from plainfit.tabular.grid import quoted
from plainfit_models.core.errors import suggestion
from plainfit_models.core.schema import Column, Value
from plainfit_models.evaluation import effects


class Effect(TypedDict):
    """For each value, the mean number predicted, or the mean probability of the class `toward`."""

    column: str
    values: list[Value | None]
    predictions: list[float]
    toward: NotRequired[Value]


def feature_named(loaded: LoadedModel, name: str) -> Column:
    columns = {column.name: column for column in loaded.model.schema.features}
    if name not in columns:
        detail = f"The model does not use a column {quoted(name)}. {suggestion(name, columns)}"
        raise unusable("unknown_column", detail, "column")
    return columns[name]


def effect(loaded: LoadedModel, column: Column, toward: Value | None) -> Effect:
    """A column's partial dependence, over the stored sample of training rows.

    `toward` is by default the positive class, or else the commonest.
    """
    model, rows = loaded.model, loaded.artifact.sample
    if not model.schema.traits.is_supervised or column.type == "text":
        detail = "Effects need a model that predicts a target, and a column that is not text."
        raise unusable("invalid_parameter", detail, "column")
    code = model.schema.positive if toward is None else class_code(toward, loaded.labels)
    if code is None:
        code = int(rows.class_totals().argmax()) if loaded.labels else 0
    values = effects.values_to_try(column, rows)
    found = Effect(
        column=column.name,
        values=[column.show(value) for value in values],
        predictions=effects.mean_answers(model, rows, column, values, code),
    )
    if loaded.labels:
        found["toward"] = loaded.labels[code]
    return found
