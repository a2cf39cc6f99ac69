"""Rows sent back with their answers, as CSV or as a workbook."""

import json
from collections.abc import Iterator, Mapping, Sequence
from tempfile import TemporaryFile
from typing import Any

from flask import Response
from werkzeug.wsgi import FileWrapper

from plainfit.datasets import downloads
from plainfit.errors import unusable
from plainfit.prediction import replies
from plainfit.prediction.answers import Answers
from plainfit.prediction.ids import ID_COLUMN
from plainfit.prediction.model_cache import LoadedModel
from plainfit.settings import MIB
from plainfit.tabular.formats.json_tables import check_depth
from plainfit.tabular.raw_table import Columns, Records
from plainfit.web.context import caller, service
from plainfit_models.core.errors import DataWarning

CSV, XLSX = downloads.MEDIA_TYPES["csv"], downloads.MEDIA_TYPES["xlsx"]
_CELLS_A_SECOND = {CSV: 1_000_000, XLSX: 100_000}
_MOST_WARNINGS, _LONGEST_WARNING = 5, 600
"""In bytes. All of a reply's headers must fit in the 4,096 that nginx has for them."""


def answer_file(
    loaded: LoadedModel,
    rows: Records | Columns,
    answers: Answers,
    prefix: str,
    media_type: str,
    types: Sequence[str] = (),
) -> Response:
    """Where the `types` of the rows' columns are known, a workbook has their dates as dates."""
    sent = rows.values if isinstance(rows, Columns) else _as_columns(rows)
    names = [*sent, *answers.column_names(sent, prefix)]
    lines = replies.as_lines(sent, answers)
    if answers.ids is not None:
        names.append(_unused(prefix + ID_COLUMN, names))
        lines = ([*line, id] for line, id in zip(lines, answers.ids, strict=True))
    service().predictor.expect_work(len(names) * len(rows) / _CELLS_A_SECOND[media_type], caller())
    if media_type == XLSX:
        response = _workbook(names, lines, [*types, *[""] * (len(names) - len(types))])
    else:
        pieces = downloads.csv_pieces(names, lines, replies.is_ascii(names, sent, answers))
        response = Response(pieces if answers.is_large else b"".join(pieces), mimetype=CSV)
    response.headers["X-Model"] = f"{loaded.name}@{loaded.version}"
    response.headers.update(warning_header(answers.warnings))
    return response


def _unused(name: str, taken: Sequence[str]) -> str:
    """Turning a log on must not make a request fail that worked before."""
    while name in taken:
        name += "_"
    return name


def _as_columns(records: Records) -> Mapping[str, Sequence[Any]]:
    rows, settings = records.rows, service().settings
    names = dict.fromkeys(name for row in rows for name in row)
    if len(names) * len(rows) > settings.max_prediction_bytes:
        detail = "The rows have too many different keys to be set out as a table."
        raise unusable("too_large", detail)
    check_depth(rows, settings)
    return {name: [row.get(name) for row in rows] for name in names}


def _workbook(names: list[str], lines: Iterator[list[Any]], types: list[str]) -> Response:
    file = TemporaryFile(dir=service().store.scratch_root)  # noqa: SIM115 (the reply closes it)
    downloads.write_xlsx(file, names, (map(downloads.as_number, line) for line in lines), types)
    headers = {"Content-Length": str(file.tell())}
    file.seek(0)
    return Response(FileWrapper(file, MIB), mimetype=XLSX, headers=headers)


def warning_header(warnings: Sequence[DataWarning]) -> dict[str, str]:
    """For a reply that has no room for warnings: their sentences, as a JSON list in ASCII."""
    details = [_shortened(each["detail"]) for each in warnings[:_MOST_WARNINGS]]
    return {"X-Warnings": json.dumps(details)} if details else {}


def _shortened(detail: str) -> str:
    """Escaped, one character can take twelve bytes."""
    shown = detail[:_LONGEST_WARNING]
    while len(json.dumps(shown)) > _LONGEST_WARNING:
        shown = shown[:-10]
    return shown if shown == detail else f"{shown}…"
