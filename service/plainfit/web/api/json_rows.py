"""Our own JSON protocol for predictions, shared by the Flask view and the fast path."""

from functools import partial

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
from plainfit.web.context import Call, Question
from plainfit.web.json_limits import check_containers
from plainfit.web.streaming import Reply, json_reply

BODY = Prediction()
_QUICKLY_PARSED_BYTES = MIB // 2


def read_question(call: Call, content: bytes) -> Question:
    """For a request with no query. Plain rows are decoded straight into columns."""
    loaded = call.loaded
    _expect_parsing(call, content)
    if not loaded.reader.sequence and (columns := loaded.decoder.decode(content)) is not None:
        return Question(loaded, columns, DEFAULTS, partial(encode, loaded))
    return Question(loaded, *_parse(call, content, {}), partial(encode, loaded))


def decode(call: Call, content: bytes, query: Json) -> tuple[Records, Options]:
    """A request's rows and options. The body's options win over the query's."""
    _expect_parsing(call, content)
    return _parse(call, content, query)


def _parse(call: Call, content: bytes, query: Json) -> tuple[Records, Options]:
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


def encode(loaded: LoadedModel, answers: Answers) -> Reply:
    return json_reply(replies.as_json(loaded, answers), streamed=answers.is_large)
