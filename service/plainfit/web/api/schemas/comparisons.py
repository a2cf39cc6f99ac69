"""What a request to compare two versions may hold."""

from marshmallow import fields, validate

from plainfit.web.api.kinds import choice, said
from plainfit.web.api.schemas.monitoring import Period
from plainfit_models.evaluation.comparison import METRICS


class Comparing(Period):
    models = fields.List(
        fields.String(),
        **said("Two versions, such as the one in use and a new one.", required=True),
        validate=validate.Length(2, 2, error="Must name two versions."),
    )
    dataset = fields.String(**said("An id, or a name."))
    log = fields.Boolean(**said("Use the first model's logged rows, in place of a dataset."))
    new_rows = fields.Boolean(
        **said("Use the rows that only the second was trained on, each held out of its training.")
    )
    metric = choice("By default cost if either has costs, or else log_loss, or rmse.", METRICS)
