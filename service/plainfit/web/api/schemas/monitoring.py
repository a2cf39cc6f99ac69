"""What requests about a model in service may hold."""

import math
import re
from datetime import UTC, datetime, timedelta
from typing import Any

from marshmallow import Schema, ValidationError, fields, validates_schema

from plainfit.web.api.kinds import said, whole

_DAY = re.compile(r"\d{4}-?\d\d-?\d\d")
_LOST_PLUS = re.compile(r"(?<=:\d\d)(\.\d+)? (?=\d\d:?\d\d$)")
"""A query string reads the "+" of a time zone as a space."""


class Moment(fields.String):
    """ISO 8601, in UTC unless it says otherwise, as seconds since 1970."""

    def __init__(self, description: str, ends_a_period: bool = False) -> None:
        super().__init__(**said(description))
        self.ends_a_period = ends_a_period

    def _deserialize(self, *arguments: Any, **options: Any) -> Any:
        text = _LOST_PLUS.sub(r"\1+", super()._deserialize(*arguments, **options).strip())
        try:
            moment = datetime.fromisoformat(text.upper())
        except ValueError:
            raise ValidationError('Must be like "2026-12-31" or "2026-12-31T08:00:00Z".') from None
        if not 1970 <= moment.year <= 9000:
            raise ValidationError("Must be between the years 1970 and 9000.")
        if self.ends_a_period and _DAY.fullmatch(text):
            moment += timedelta(days=1)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


class Period(Schema):
    since = Moment("The first day or moment of a model's traffic, in UTC.")
    until = Moment("The last day, or the moment to stop at. By default now.", ends_a_period=True)

    @validates_schema
    def _check_order(self, period: dict[str, Any], **_: Any) -> None:
        if period.get("since", 0) > period.get("until", math.inf):
            raise ValidationError("Must come before the end of the period.", "since")


class LogChange(Schema):
    enabled = fields.Boolean(**said("Whether to log predictions.", required=True))
    keep_days = whole("How long rows are kept. By default as before, or 30.", 1, 3660, strict=True)


class SentOutcomes(Schema):
    outcomes = fields.Raw(
        **said(
            'Objects of an "id" and its "actual" value. Only a null takes an outcome back.',
            required=True,
            metadata={"type": "array", "items": {"type": "object"}},
        )
    )
