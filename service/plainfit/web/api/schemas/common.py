"""Options that many routes share."""

from marshmallow import Schema, fields, validate

from plainfit.store.database import Window
from plainfit.web.api.kinds import said, whole


class Paging(Schema):
    limit = whole("Items in the page.", 1, 1000, load_default=Window().limit)
    cursor = whole("The last page's next.", 0, 2**31 - 1, metadata={"type": "string"})


class Wait(Schema):
    wait = fields.Float(
        **said(
            "Seconds to wait for the job; 60 at most.", validate=validate.Range(0), load_default=0
        )
    )


class ModelAndDataset(Schema):
    model = fields.String(**said("name, name@3 or name@alias.", required=True))
    dataset = fields.String(**said("An id, or a name.", required=True))
