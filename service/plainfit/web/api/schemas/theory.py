"""What requests for the theory's formulas may hold."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

from plainfit.web.api.kinds import check_value, said, share, whole


class SampleSize(Schema):
    epsilon = share("The error allowed.", required=True)
    delta = share("The chance of missing that.", required=True)
    hypotheses = fields.Float(
        **said("The size of the hypothesis space.", validate=validate.Range(1))
    )
    agnostic = fields.Boolean(**said("Whether no hypothesis need fit.", load_default=False))
    vc_dimension = whole("In place of hypotheses.", 1, 10**12)


def _check_belief(value: Any) -> None:
    if not isinstance(value, dict):
        check_value(value)
    elif not all(isinstance(each, int | float) and 0 <= each <= 1 for each in value.values()):
        raise ValidationError("Probabilities run from 0 to 1.")


class Posteriors(Schema):
    posteriors = fields.List(
        share("", inclusive=True),
        **said("One for each hypothesis.", required=True, validate=validate.Length(1, 1000)),
    )
    predictions = fields.List(
        fields.Raw(validate=_check_belief),
        **said(
            "Each one's class, or its probabilities.",
            required=True,
            validate=validate.Length(1, 1000),
        ),
    )
