"""Our own JSON protocol for predictions, shared by the Flask view and the fast path."""

from flask import Response

from plainfit.errors import unusable
from plainfit.prediction import replies
from plainfit.prediction.answers import Answers
from plainfit.prediction.model_cache import LoadedModel
from plainfit.prediction.predictor import DEFAULTS, Options
from plainfit.records import Json
from plainfit.settings import MIB
from plainfit.tabular.formats.json_tables import check_depth
from plainfit.tabular.raw_table import Records
from plainfit.web import bodies
from plainfit.web.api.schemas.predictions import Prediction
from plainfit.web.context import Call
from plainfit.web.json_limits import check_containers
from plainfit.web.streaming import json_content

BODY = Prediction()
_QUICKLY_PARSED_BYTES = MIB // 2


def answer(call: Call, content: bytes) -> Response:
    """The reply to a request with no query. Plain rows are decoded straight into columns."""
    loaded = call.loaded
    _expect_parsing(call, content)
    if not loaded.reader.sequence and (columns := loaded.decoder.decode(content)) is not None:
        return encode(loaded, call.predict(columns, DEFAULTS))
    return encode(loaded, call.predict(*decode(call, content, {})))


def decode(call: Call, content: bytes, query: Json) -> tuple[Records, Options]:
    """A request's rows and options. The body's options win over the query's."""
    _expect_parsing(call, content)
    settings = call.service.settings
    body = bodies.parse_json(content, settings)
    if isinstance(body, list):
        check_depth(body, settings)
        raise unusable("invalid_request", 'Send the rows under a key: {"rows": […]}.', "rows")
    if isinstance(body, dict) and len(body) == 1 and body.get("rows") and not query:
        return Records.checked(body["rows"]), DEFAULTS  # There is nothing for marshmallow to check.
    body = bodies.checked(BODY, body, settings)
    return Records.checked(body["rows"]), Options.among(query | body)


def _expect_parsing(call: Call, content: bytes) -> None:
    """A request that will be refused is not worth parsing."""
    if len(content) > _QUICKLY_PARSED_BYTES:
        check_containers(content, call.service.settings)
        seconds = len(content) / bodies.JSON_BYTES_A_SECOND
        seconds += call.loaded.cost.seconds(max(content.count(b"{"), 1), "answers")
        call.service.predictor.expect_work(seconds, call.caller)


def encode(loaded: LoadedModel, answers: Answers) -> Response:
    content = json_content(replies.as_json(loaded, answers), streamed=answers.is_large)
    return Response(content, content_type="application/json")
