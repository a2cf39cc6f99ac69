"""What requests to predict may hold."""

from marshmallow import Schema, fields

from plainfit.prediction.options import MOST_CHOICES, MOST_REASONS
from plainfit.web.api.kinds import check_value, choice, name, prefix, said, share, whole
from plainfit.web.api.schemas.common import ModelAndDataset
from plainfit.web.api.schemas.datasets import Splitting

_PREFIX = "Put before the new columns' names."


class Asking(Schema):
    explain = fields.Boolean(
        **said("Add an explanation for each row; in a table, three reasons.", usual=False)
    )
    threshold = share("The positive's least probability.", inclusive=True, allow_none=True)
    interval = share("For numbers: add ranges that hold this share of truths.", allow_none=True)
    toward = fields.Raw(
        **said(
            "The class to explain. By default the answer.", allow_none=True, validate=check_value
        )
    )
    reasons = whole("Add up to so many reasons for each row.", 0, MOST_REASONS, usual=0)
    top = whole("Add so many of each row's likeliest classes.", 0, MOST_CHOICES, usual=0)
    abstain_below = share(
        "Answer null where no class is this probable. By default the version's own; 0 for none.",
        inclusive=True,
        allow_none=True,
    )


class Scoring(ModelAndDataset, Asking):
    name = name("The new dataset's. By default <dataset>-scored.")
    prefix = prefix(_PREFIX)


class FileScoring(Splitting, Asking):
    model = fields.String(**said("name, name@3 or name@alias.", required=True))
    name = name("The new dataset's. By default <file>-scored.")
    prefix = prefix(_PREFIX)


class Prediction(Asking):
    rows = fields.Raw(
        **said(
            "Objects of column to value.",
            required=True,
            metadata={"type": "array", "items": {"type": "object"}},
        )
    )
    ids = fields.Raw(
        **said(
            "Your own id for each row, for the log.",
            allow_none=True,
            metadata={"type": "array", "items": {"type": ["string", "integer"]}},
        )
    )


class PredictionOptions(Asking, Splitting):
    absent = choice("For a column that is not sent.", ("error", "missing"), usual="error")
    unseen = choice(
        "For a category that training never held.", ("missing", "error"), usual="missing"
    )
    invalid = choice("For a value that cannot be read.", ("error", "skip"), usual="error")
    id_column = fields.String(**said("The column with your own id for each row, for the log."))
    prefix = prefix(_PREFIX)
