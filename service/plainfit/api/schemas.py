"""What requests may hold."""

import codecs
from typing import Any, get_args

from marshmallow import Schema, ValidationError, fields, validate

from plainfit.api.kinds import (
    Cell,
    Delimiter,
    Embedded,
    Listed,
    check_value,
    choice,
    name,
    said,
    share,
    whole,
)
from plainfit.ingest.dates import order_of
from plainfit.ingest.options import FORMATS, TYPES
from plainfit.store.database import Window
from plainfit.workflows.access import ROLES
from plainfit_models.core.schema import Task
from plainfit_models.evaluation.plan import Method


def _check_encoding(text: str) -> None:
    try:
        codecs.lookup(text)
    except (LookupError, ValueError):
        raise ValidationError('Must be an encoding such as "utf-8" or "cp1252".') from None


def _check_date_format(text: str) -> None:
    if "%" not in text and not order_of(text):
        raise ValidationError('Must be "dmy", "mdy" or a pattern such as "%d/%m/%Y".')


class Splitting(Schema):
    """How text becomes cells."""

    delimiter = Delimiter(
        **said('Between fields: one character, or "tab". By default it is found.')
    )
    quote = choice("Around fields; empty for none.", ('"', "'", ""))
    header = fields.Boolean(**said("Whether the first row names the columns."))
    names = Listed(**said("Comma-separated column names; implies no header unless header says so."))
    skip_rows = whole("Lines above the table.", 0, 10**6)
    encoding = fields.String(
        **said("By default UTF-8, UTF-16 or cp1252 is found.", validate=_check_encoding)
    )
    sheet = fields.String(
        **said("A workbook's sheet, by name or number. By default the first table.")
    )


class Upload(Splitting):
    name = name("By default it is made from the file's.")
    format = choice("By default the content decides.", FORMATS)
    decimal = choice("The decimal mark.", (".", ","))
    date_format = fields.String(
        **said('"dmy", "mdy" or a strptime pattern.', validate=_check_date_format)
    )
    missing = Listed(**said("Comma-separated markers of a missing value; empty for none."))
    types = Embedded(
        fields.Dict(fields.String(), choice("", TYPES)), **said("JSON: column to type.")
    )
    replace = Embedded(
        fields.Dict(fields.String(), fields.Dict(fields.String(), Cell(allow_none=True))),
        **said("JSON: column to {old: new}."),
    )
    source = fields.String(
        **said("A dataset whose file is read again, with these options over its own.")
    )


class Paging(Schema):
    limit = whole("Items in the page.", 1, 1000, load_default=Window().limit)
    cursor = whole("The last page's next.", 0, 2**31 - 1, metadata={"type": "string"})


class RowRange(Schema):
    offset = whole("Rows to pass over.", 0, 2**53, load_default=0)
    limit = whole("Rows to give.", 1, 100_000, load_default=100)


class Download(Schema):
    format = choice(
        "The file's format.", ("csv", "xlsx", "parquet", "original"), load_default="csv"
    )
    delimiter = Delimiter(**said("For csv.", load_default=","))
    decimal = choice("For csv.", (".", ","), load_default=".")


class Wait(Schema):
    wait = fields.Float(
        **said(
            "Seconds to wait for the job; 60 at most.", validate=validate.Range(0), load_default=0
        )
    )


class Evaluate(Schema):
    method = choice("By default ten folds up to 5,000 rows, and a holdout above.", get_args(Method))
    folds = whole("For cross_validation.", 2, 1000, strict=True, usual=10)
    repeats = whole("For cross_validation.", 1, 100, strict=True, usual=1)
    test_fraction = share("For holdout.", usual=0.2)
    group = fields.String(
        **said("Rows that share this column's value stay together.", allow_none=True)
    )
    order_by = fields.String(
        **said("For holdout: the last rows by this column are held out.", allow_none=True)
    )
    dataset = fields.String(**said("For test_set."))
    learning_curve = fields.Boolean(**said("Also score fits on fewer rows.", usual=False))
    importance = fields.Boolean(
        **said("Also find each column's permutation importance.", usual=False)
    )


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
    sequence = fields.String(**said("The column that groups rows into sequences.", allow_none=True))
    trace = choice(
        "full keeps each step's working.", ("summary", "full"), allow_none=True, usual="summary"
    )
    seed = whole("The same seed gives the same model.", 0, 2**32 - 1, strict=True, usual=0)
    evaluate = fields.Nested(Evaluate)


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


class ModelOnDataset(Schema):
    model = fields.String(**said("name, name@3 or name@alias.", required=True))
    dataset = fields.String(**said("An id, or a name.", required=True))


_PREFIX = said(
    "Put before the new columns' names.", validate=validate.Regexp(r"[\w.-]{0,63}\Z"), usual=""
)


class Scoring(ModelOnDataset):
    name = name("The new dataset's. By default <dataset>-scored.")
    prefix = fields.String(**_PREFIX)


class Asking(Schema):
    explain = fields.Boolean(**said("Add an explanation for each row.", usual=False))
    threshold = share("The positive's least probability.", inclusive=True, allow_none=True)


class Prediction(Asking):
    rows = fields.Raw(
        **said(
            "Objects of column to value.",
            required=True,
            metadata={"type": "array", "items": {"type": "object"}},
        )
    )


class PredictionOptions(Asking, Splitting):
    absent = choice("For a column that is not sent.", ("error", "missing"), usual="error")
    unseen = choice(
        "For a category that training never held.", ("missing", "error"), usual="missing"
    )
    invalid = choice("For a value that cannot be read.", ("error", "skip"), usual="error")
    prefix = fields.String(**_PREFIX)


class Cut(Schema):
    k = whole("Cut a hierarchy into this many clusters.", 1, 10**6)


class Pointing(Schema):
    version = whole("The version to point at.", 1, 10**9 - 1, strict=True, required=True)


class Deletion(Schema):
    all = fields.Boolean(**said("Delete every version of a bare name.", load_default=False))


class NewKey(Schema):
    name = name("What it is for.", required=True)
    role = choice("What it may do.", ROLES, required=True)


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
