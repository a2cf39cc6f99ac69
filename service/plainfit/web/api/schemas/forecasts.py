"""What requests to train a forecast, and for its next periods, may hold."""

from typing import Any, get_args

from marshmallow import Schema, ValidationError, fields, validate

from plainfit.web.api.kinds import choice, prefix, said, share, whole
from plainfit.web.api.schemas.datasets import Splitting
from plainfit_models.forecasting.layout import LONGEST_HORIZON, Absent, Combine
from plainfit_models.forecasting.options import MOST_KNOWN, Step

_MOST_KEYS = 8


def _check_time(value: Any) -> None:
    names = value if isinstance(value, list) else [value]
    if not (1 <= len(names) <= 3 and all(isinstance(name, str) for name in names)):
        raise ValidationError("Must be a column's name, or a list of up to three.")


def _columns(description: str, most: int) -> fields.List[Any]:
    return fields.List(
        fields.String(), **said(description, allow_none=True, validate=validate.Length(0, most))
    )


def _rows(description: str) -> fields.Raw:
    shape = {"type": "array", "items": {"type": "object"}}
    return fields.Raw(**said(description, allow_none=True, metadata=shape))


class Forecast(Schema):
    horizon = whole(
        "Steps ahead to be good at. By default a season.",
        1,
        LONGEST_HORIZON,
        strict=True,
        allow_none=True,
    )
    time = fields.Raw(
        **said(
            "The date column, or a year and its month. By default found.",
            allow_none=True,
            validate=_check_time,
            metadata={"type": ["string", "array"], "items": {"type": "string"}},
        )
    )
    keys = _columns("The columns that name a series. By default found.", _MOST_KEYS)
    known = _columns("Columns whose future values will be given, such as a price.", MOST_KNOWN)
    country = fields.String(
        **said("Whose public holidays count, such as US or DE-BY.", allow_none=True)
    )
    absent = choice(
        "What a period with no row means. By default judged.", get_args(Absent), allow_none=True
    )
    combine = choice("For rows that share a period.", get_args(Combine), allow_none=True)
    step = choice("The length of a period. By default found.", get_args(Step), allow_none=True)


class Outlook(Schema):
    horizon = whole("Steps ahead. By default the model's.", 1, LONGEST_HORIZON, allow_none=True)
    interval = share("The share of truths that ranges hold.", allow_none=True, usual=0.8)
    prefix = prefix("Put before the new columns' names.")


class ForecastOptions(Outlook, Splitting):
    """In the query, or in the form beside a file of newer rows."""

    unpivot = fields.Boolean(**said("Whether the file's periods run across its top."))


class NextPeriods(Outlook):
    series = fields.List(
        fields.Raw(allow_none=True),
        **said(
            "The series that are wanted, each as an object of keys. By default all.",
            allow_none=True,
            validate=validate.Length(1),
        ),
    )
    history = _rows("Rows that came after training, with their target.")
    future = _rows("Rows with the known columns' future values.")
