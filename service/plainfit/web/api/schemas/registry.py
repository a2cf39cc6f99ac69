"""What requests about versions, aliases and keys may hold."""

from marshmallow import Schema, fields, validate

from plainfit.registry.keys import ROLES
from plainfit.web.api.kinds import choice, name, said, share, whole


class Cut(Schema):
    k = whole("Cut a hierarchy into this many clusters.", 1, 10**6)


class Varying(Schema):
    column = fields.String(**said("The feature to vary.", required=True))
    toward = fields.String(**said("The class. By default the positive or the commonest one."))


class CanaryTrial(Schema):
    version = whole("The version on trial.", 1, 10**9 - 1, strict=True, required=True)
    share = share("Its part of the alias's requests, such as 0.1.", required=True)


class Pointing(Schema):
    version = whole("The version to point at.", 1, 10**9 - 1, strict=True, required=True)
    canary = fields.Nested(
        CanaryTrial, **said("Another version to try. Without it, any trial ends.", allow_none=True)
    )
    expected_version = whole(
        "Refuse unless the alias points here now. 0 expects no alias.", 0, 10**9 - 1, strict=True
    )


class DryRun(Schema):
    dry_run = fields.Boolean(**said("Give the warnings, and move nothing.", load_default=False))


class Deletion(Schema):
    all = fields.Boolean(**said("Delete every version of a bare name.", load_default=False))


class NewKey(Schema):
    name = name("What it is for.", required=True)
    role = choice("What it may do.", ROLES, required=True)
    models = fields.List(
        fields.String(),
        **said("The only models that a predict key may call.", validate=validate.Length(1, 1000)),
    )
