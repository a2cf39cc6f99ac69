"""What requests about versions, aliases and keys may hold."""

from marshmallow import Schema, fields

from plainfit.registry.keys import ROLES
from plainfit.web.api.kinds import choice, name, said, whole


class Cut(Schema):
    k = whole("Cut a hierarchy into this many clusters.", 1, 10**6)


class Varying(Schema):
    column = fields.String(**said("The feature to vary.", required=True))
    toward = fields.String(**said("The class. By default the positive or the commonest one."))


class Pointing(Schema):
    version = whole("The version to point at.", 1, 10**9 - 1, strict=True, required=True)


class Deletion(Schema):
    all = fields.Boolean(**said("Delete every version of a bare name.", load_default=False))


class NewKey(Schema):
    name = name("What it is for.", required=True)
    role = choice("What it may do.", ROLES, required=True)
