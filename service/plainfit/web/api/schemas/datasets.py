"""What requests about datasets may hold."""

import codecs

from marshmallow import Schema, ValidationError, fields

from plainfit.tabular.options import FORMATS, TYPES
from plainfit.tabular.values.dates import order_of
from plainfit.web.api.kinds import (
    Cell,
    Delimiter,
    Embedded,
    Listed,
    choice,
    name,
    prefix,
    said,
    whole,
)
from plainfit.web.api.schemas.monitoring import Period


def _check_encoding(text: str) -> None:
    try:
        codecs.lookup(text)
    except (LookupError, ValueError):
        raise ValidationError('Must be an encoding such as "utf-8" or "cp1252".') from None


def _check_date_format(text: str) -> None:
    if "%" not in text and not order_of(text):
        raise ValidationError('Must be "dmy", "mdy" or a pattern such as "%d/%m/%Y".')


class Splitting(Schema):
    """How text becomes cells, and how their numbers and dates are written."""

    delimiter = Delimiter(
        **said('Between fields: one character, or "tab". By default it is found.')
    )
    quote = choice("Around fields; empty for none.", ('"', "'", ""))
    header = fields.Boolean(**said("Whether the first row names the columns."))
    names = Listed(**said("Comma-separated column names, which replace those of any header."))
    skip_rows = whole("Lines above the table.", 0, 10**6)
    skip_last_rows = whole("Rows at the end to leave out.", 0, 10**6)
    keep_rows = fields.Boolean(**said("Whether to leave no row out as a total or a note."))
    encoding = fields.String(
        **said("By default Unicode or a common code page is found.", validate=_check_encoding)
    )
    sheet = fields.String(
        **said("A sheet or a SQLite table, by name or number. By default the largest.")
    )
    decimal = choice("The decimal mark.", (".", ","))
    date_format = fields.String(
        **said('"dmy", "mdy" or a strptime pattern.', validate=_check_date_format)
    )


class Upload(Splitting, Period):
    log = name("A model whose logged rows, with their outcomes, are to be the dataset.")
    name = name("By default it is made from the file's.")
    format = choice("By default the content decides.", FORMATS)
    unpivot = fields.Boolean(
        **said("Whether to turn columns that are named for periods into rows of period and value.")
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
    append_to = fields.String(**said("A dataset whose rows come first, and whose name is taken."))
    absent = choice(
        "With append_to: what a column is that the new rows lack.",
        ("error", "missing"),
        usual="error",
    )
    repeated = choice(
        "With append_to: what to do if the dataset already has the rows.",
        ("error", "keep"),
        usual="error",
    )
    prefix = prefix("Put before the names of a log's own columns.")


class RowRange(Schema):
    offset = whole("Rows to pass over.", 0, 2**53, load_default=0)
    limit = whole("Rows to give.", 1, 100_000, load_default=100)


class Download(Schema):
    format = choice(
        "The file's format.", ("csv", "xlsx", "parquet", "original"), load_default="csv"
    )
    sort = fields.String(**said("A column to sort by; -column puts the largest first."))
    delimiter = Delimiter(**said("For csv.", load_default=","))
    decimal = choice("For csv.", (".", ","), load_default=".")
