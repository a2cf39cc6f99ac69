"""What requests to train and to evaluate may hold."""

from typing import get_args

from marshmallow import Schema, ValidationError, fields, validate

from plainfit.tabular.options import TYPES
from plainfit.web.api.kinds import check_value, choice, name, said, share, whole
from plainfit.web.api.schemas.common import ModelAndDataset
from plainfit.web.api.schemas.forecasts import Forecast
from plainfit_models.core.tasks import Task
from plainfit_models.evaluation.plan import Method


def _cost(description: str) -> fields.Float:
    within = validate.Range(
        0, 1e15, min_inclusive=False, error="Must be above 0, and have at most 15 digits."
    )
    return fields.Float(**said(description, validate=within, required=True))


def _check_order(value: object) -> None:
    names = value if isinstance(value, list) else [value]
    if not (1 <= len(names) <= 5 and all(isinstance(each, str) for each in names)):
        raise ValidationError("Must be a column's name, or a list of up to five.")


class Costs(Schema):
    false_positive = _cost("Of calling a negative row positive.")
    false_negative = _cost("Of calling a positive row negative.")


class Breakdown(Schema):
    by = fields.List(
        fields.String(),
        **said("Also give the metrics for each value of these.", validate=validate.Length(0, 20)),
    )
    bands = fields.Dict(
        fields.String(),
        fields.List(fields.Float(), validate=validate.Length(1, 49)),
        **said(
            'Also give them for these bands of a number, as in {"age": [25, 60]}.',
            validate=validate.Length(0, 20),
        ),
    )
    importance = fields.Boolean(
        **said("Also find each column's permutation importance.", usual=False)
    )


class ModelOnDataset(ModelAndDataset):
    threshold = share("The positive's least probability.", inclusive=True, allow_none=True)
    costs = fields.Nested(Costs, allow_none=True)
    evaluate = fields.Nested(Breakdown)


class Evaluate(Breakdown):
    method = choice("By default ten folds up to 5,000 rows, and a holdout above.", get_args(Method))
    folds = whole("For cross_validation and forward.", 2, 1000, strict=True, usual=10)
    repeats = whole("For cross_validation.", 1, 100, strict=True, usual=1)
    test_fraction = share(
        "For holdout, and for forward, which then tests only the latest rows.", usual=0.2
    )
    group = fields.String(
        **said(
            "Rows that share this column's value stay together. Found unless given, or null.",
            allow_none=True,
        )
    )
    order_by = fields.Raw(
        **said(
            "Models are tested only on rows that come later by this column, or by these, such as a "
            "year and a month. Found unless given, or null.",
            allow_none=True,
            validate=_check_order,
            metadata={"type": ["string", "array"], "items": {"type": "string"}},
        )
    )
    dataset = fields.String(**said("For test_set."))
    learning_curve = fields.Boolean(**said("Also score fits on fewer rows.", usual=False))


class Retraining(Schema):
    name = name("The model's name. Each training adds a version.")
    dataset = fields.String(**said("An id, or a name."))
    algorithm = fields.String(**said("GET /algorithms lists them."))
    target = fields.String(
        **said("The column to predict. It only scores a clusterer.", allow_none=True)
    )
    params = fields.Dict(fields.String(), **said("The algorithm's parameters."))
    features = fields.List(
        fields.String(),
        **said("By default every usable column.", allow_none=True, validate=validate.Length(1)),
    )
    left_out = fields.List(
        fields.String(),
        **said("Columns to leave out.", allow_none=True),
        data_key="exclude",
        attribute="exclude",
    )
    types = fields.Dict(
        fields.String(), choice("", TYPES), **said("Other types for features, such as categorical.")
    )
    task = choice("Overrides the guess.", get_args(Task), allow_none=True)
    positive = fields.Raw(
        **said("The positive of two classes.", allow_none=True, validate=check_value)
    )
    class_weight = choice("Give each class the same weight.", ("balanced",), allow_none=True)
    threshold = share("The positive's least probability.", inclusive=True, allow_none=True)
    costs = fields.Nested(Costs, allow_none=True)
    calibrate = fields.Boolean(
        **said("Map the probabilities to true frequencies.", allow_none=True, usual=False)
    )
    abstain_below = share(
        "Answer null where no class is this probable.", inclusive=True, allow_none=True
    )
    min_accuracy = share(
        "Choose abstain_below so that the answers given are this accurate.", allow_none=True
    )
    weight = fields.String(
        **said("A column of row weights. A weight of 2 counts as the row twice.", allow_none=True)
    )
    exposure = fields.String(
        **said("A column that the expected count or amount is proportional to.", allow_none=True)
    )
    sequence = fields.String(**said("The column that groups rows into sequences.", allow_none=True))
    trace = choice(
        "full keeps each step's working.", ("summary", "full"), allow_none=True, usual="summary"
    )
    seed = whole("The same seed gives the same model.", 0, 2**32 - 1, strict=True, usual=0)
    evaluate = fields.Nested(Evaluate)
    structure = fields.Dict(
        fields.String(), **said("What a version's training found. It is always found afresh.")
    )
    forecast = fields.Nested(Forecast, allow_none=True)


class Trial(Retraining):
    """A training request less its name."""

    dataset = fields.String(**said("An id, or a name.", required=True))
    algorithm = fields.String(**said("GET /algorithms lists them.", required=True))

    class Meta:
        exclude = ("name",)


class Training(Trial):
    name = name("The model's name. Each training adds a version.", required=True)

    class Meta:
        exclude = ()
