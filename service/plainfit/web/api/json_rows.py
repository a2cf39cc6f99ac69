"""Our own JSON protocol for predictions, shared by the Flask view and the fast path."""

from collections.abc import Iterator

from plainfit.errors import unusable
from plainfit.prediction import replies
from plainfit.prediction.answers import Answers
from plainfit.prediction.model_cache import LoadedModel
from plainfit.prediction.predictor import DEFAULTS, Caller, Options
from plainfit.records import Json
from plainfit.settings import MIB
from plainfit.tabular.formats.json_tables import check_depth
from plainfit.tabular.raw_table import Columns, Records
from plainfit.web import bodies
from plainfit.web.api.schemas.predictions import Prediction
from plainfit.web.context import Service
from plainfit.web.json_limits import check_containers
from plainfit.web.streaming import json_content

BODY = Prediction()
_QUICKLY_PARSED_BYTES = MIB // 2


def decode_for_json(
    loaded: LoadedModel, content: bytes, service: Service, caller: Caller
) -> tuple[Records | Columns, Options]:
    """As `decode` with no query, and quicker, where the reply will not repeat the rows."""
    _expect_parsing(loaded, content, service, caller)
    if not loaded.reader.sequence and (columns := loaded.decoder.decode(content)) is not None:
        return columns, DEFAULTS
    return decode(loaded, content, {}, service, caller)


def decode(
    loaded: LoadedModel, content: bytes, query: Json, service: Service, caller: Caller
) -> tuple[Records, Options]:
    """A request's rows and options. The body's options win over the query's."""
    _expect_parsing(loaded, content, service, caller)
    body = bodies.parse_json(content, service.settings)
    if isinstance(body, list):
        check_depth(body, service.settings)
        raise unusable("invalid_request", 'Send the rows under a key: {"rows": […]}.', "rows")
    if isinstance(body, dict) and len(body) == 1 and body.get("rows") and not query:
        return Records.checked(body["rows"]), DEFAULTS  # There is nothing for marshmallow to check.
    body = bodies.checked(BODY, body, service.settings)
    return Records.checked(body["rows"]), Options.among(query | body)


def _expect_parsing(loaded: LoadedModel, content: bytes, service: Service, caller: Caller) -> None:
    """A request that will be refused is not worth parsing."""
    if len(content) > _QUICKLY_PARSED_BYTES:
        check_containers(content, service.settings)
        seconds = len(content) / bodies.JSON_BYTES_A_SECOND
        seconds += loaded.cost.seconds(max(content.count(b"{"), 1), "answers")
        service.predictor.expect_work(seconds, caller)


def encode(loaded: LoadedModel, answers: Answers) -> bytes | Iterator[bytes]:
    return json_content(replies.as_json(loaded, answers), streamed=answers.is_large)
