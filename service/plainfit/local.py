"""Predicting from an exported file, in this process: no server, no store and no Flask."""

import json
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from marshmallow import Schema, ValidationError

from plainfit.client import PlainfitError
from plainfit.client.encoding import dumps, records
from plainfit.client.forecasts import next_periods
from plainfit.datasets.downloads import csv_pieces
from plainfit.errors import Problem, unusable
from plainfit.export import version_file
from plainfit.prediction import files, forecasts, replies
from plainfit.prediction.answers import Answers
from plainfit.prediction.options import Options
from plainfit.prediction.predictor import Caller, Predictor
from plainfit.records import Json
from plainfit.settings import Settings
from plainfit.tabular.raw_table import Columns, Records
from plainfit.web.api.schemas.forecasts import NextPeriods
from plainfit.web.api.schemas.predictions import PredictionOptions
from plainfit_models.core.errors import Refusal

# The limits on a request protect a service's other callers, and here there are none.
_SETTINGS = Settings(max_prediction_rows=2**40, max_prediction_bytes=2**40)


def load(path: str | os.PathLike[str]) -> "LocalModel":
    """Open a file that `plainfit export` wrote. A damaged one raises `PlainfitError`."""
    with Path(path).open("rb") as file, _as_client_errors():
        return LocalModel(version_file.read(file))


class LocalModel:
    """What `load` returns. Its methods take and give what `Client`'s do, less the model's name."""

    def __init__(self, opened: version_file.VersionFile, /) -> None:
        self._record, self._loaded = opened.record, opened.loaded

    @property
    def version(self) -> Json:
        """The version as the service showed it, with its features, classes and evaluation."""
        return dict(self._record)

    def predict(self, rows: Any, **options: Any) -> Json:
        """Predict a dict, records or a frame, with the keywords of `Client.predict` but `ids`."""
        with _as_client_errors():
            checked = _checked({key: value for key, value in options.items() if value is not None})
            as_sent = json.loads(dumps(records(rows)))
            return self._reply(self._answers(Records(as_sent), Options.among(checked)))

    def predict_file(
        self,
        file: str | os.PathLike[str] | bytes,
        *,
        csv_to: IO[bytes] | None = None,
        **options: Any,
    ) -> Json:
        """Predict a file's rows, from its path or its content.

        With `csv_to`, the rows and their answers are written there, and only `warnings` come back.
        """
        with TemporaryDirectory() as scratch, _as_client_errors():
            checked, path = _checked(options), Path(scratch) / "file"
            path.write_bytes(file if isinstance(file, bytes) else Path(file).read_bytes())
            reading = files.read_options(checked)
            rows, warnings = files.read_file(self._loaded.reader, path, reading, _SETTINGS)
            asked = Options.among(checked)
            answers = self._answers(rows, asked if csv_to is None else asked.for_table())
            answers.warnings[:0] = warnings
            if csv_to is None:
                return self._reply(answers)
            csv_to.writelines(_as_csv(rows, answers, checked.get("prefix", "")))
            return {"warnings": answers.warnings}

    def forecast(
        self, *, history: Any = None, future: Any = None, series: Any = None, **options: Any
    ) -> Json:
        """The next periods, as `Client.forecast` gives them. The rows are records or a frame."""
        with _as_client_errors(), closing(Caller("admin")) as caller:
            as_sent = json.loads(dumps(next_periods(history, future, series)))
            request = forecasts.Request.from_json(_checked(options | as_sent, NextPeriods()))
            found = forecasts.forecast(self._loaded, request, Predictor(_SETTINGS), caller)
            return found.as_json(self._loaded, request.prefix)

    def _answers(self, rows: Records | Columns, options: Options) -> Answers:
        with closing(Caller("admin")) as caller:
            return Predictor(_SETTINGS).predict(self._loaded, rows, options, caller)

    def _reply(self, answers: Answers) -> Json:
        body = replies.as_json(self._loaded, answers)
        if "probabilities" in body:
            body["probabilities"] = list(chain.from_iterable(body["probabilities"]))
        return body


def _checked(options: Json, schema: Schema | None = None) -> Json:
    try:
        checked: Json = (schema or PredictionOptions()).load(options)
    except ValidationError as error:
        key, messages = next(iter(error.messages_dict.items()))
        raise unusable("invalid_request", f'"{key}": {" ".join(map(str, messages))}', key) from None
    return checked


def _as_csv(rows: Columns, answers: Answers, prefix: str) -> Iterator[bytes]:
    sent = rows.values
    names = [*sent, *answers.column_names(sent, prefix)]
    is_ascii = replies.is_ascii(names, sent, answers)
    return csv_pieces(names, replies.as_lines(sent, answers), is_ascii)


@contextmanager
def _as_client_errors() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        problem = unusable(refusal.code, refusal.detail, refusal.field)
        raise PlainfitError(problem.to_json()) from None
    except Problem as problem:
        raise PlainfitError(problem.to_json()) from None
