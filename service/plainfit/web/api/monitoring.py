"""Routes about a model in service: its drift, its log, and the outcomes of its predictions."""

import time

from plainfit.errors import unusable
from plainfit.monitoring import child, sent_outcomes
from plainfit.monitoring.outcomes import Matches, record_outcomes
from plainfit.monitoring.report import Monitoring, monitoring_report
from plainfit.prediction import files
from plainfit.records import Json
from plainfit.store import prediction_log, versions
from plainfit.store.database import Connection
from plainfit.store.prediction_log import LogSettings, VersionTotals
from plainfit.tabular.raw_table import Records
from plainfit.web import bodies
from plainfit.web.api.schemas.datasets import Splitting
from plainfit.web.api.schemas.monitoring import LogChange, Period, SentOutcomes
from plainfit.web.context import caller, service, snapshot, store
from plainfit.web.routing import FORM_WITH_FILE, Routes
from plainfit_models.core.errors import DataWarning

routes = Routes("Monitoring")


class OutcomeOptions(Splitting, Period):
    """How to split a file of outcomes, and the period of the predictions that its ids mean."""


_OUTCOMES, _OPTIONS = SentOutcomes(), OutcomeOptions()


class Log(LogSettings):
    """It holds `row_count` rows, of which `outcome_count` have an outcome, in all `versions`."""

    row_count: int
    outcome_count: int
    versions: list[VersionTotals]


@routes.add("GET", "/models/<model>/monitoring", query=Period(), replies={200: Monitoring})
def get_monitoring(model: str, query: Json) -> Monitoring:
    """What a version was asked, against its training rows. By default, in the last seven days."""
    record = snapshot().version(model).record
    now = max(time.time(), float(query.get("since", 0)))
    until = query.get("until", now)
    with bodies.file_work():
        return monitoring_report(
            store(), record["name"], record["version"], query.get("since"), until
        )


@routes.add("GET", "/models/<name>/log", replies={200: Log})
def get_log(name: str) -> Log:
    """Whether a name's predictions are logged, for how long, and how many there are."""
    with store().database.open() as connection:
        _latest(connection, name)
        totals = prediction_log.totals(connection, name)
        settings = prediction_log.settings(connection, name)
    return {
        **settings,
        "row_count": sum(each["row_count"] for each in totals),
        "outcome_count": sum(each["outcome_count"] for each in totals),
        "versions": totals,
    }


@routes.add("PUT", "/models/<name>/log", body=LogChange(), replies={200: Log})
def set_log(name: str, body: Json) -> Log:
    """Start or stop logging every version of a name. What is logged stays until it expires."""
    with store().database.write(cached=True) as connection:
        _latest(connection, name)
        keep_days = body.get("keep_days", prediction_log.settings(connection, name)["keep_days"])
        wanted = LogSettings(enabled=body["enabled"], keep_days=keep_days)
        prediction_log.set_settings(connection, name, wanted)
    return get_log(name)


@routes.add(
    "POST",
    "/models/<name>/outcomes",
    query=_OPTIONS,
    accepts={
        "application/json": _OUTCOMES,
        "text/csv": {"type": "string"},
        "multipart/form-data": FORM_WITH_FILE,
    },
    replies={200: Matches},
)
def send_outcomes(name: str, query: Json) -> Matches:
    """Say what really happened to logged rows, by their ids: as JSON, or as a file."""
    sent_at = time.time()
    with store().database.open() as connection:
        version = _latest(connection, name)
    sent, warnings, options = _sent_outcomes(version, query)
    period = {key: options.get(key) for key in ("since", "until")}
    with bodies.file_work():
        matches: Matches = child.run(
            store(), record_outcomes, name=name, sent_at=sent_at, **sent._asdict(), **period
        )
    matches["warnings"][:0] = warnings
    return matches


def _sent_outcomes(
    version: versions.StoredVersion, query: Json
) -> tuple[sent_outcomes.Sent, list[DataWarning], Json]:
    """With the warnings of reading them, and the request's options, also from its form."""
    settings = store().settings
    if bodies.is_json():
        body = bodies.checked(_OUTCOMES, bodies.parse_rows(bodies.raw_body(), service(), caller()))
        rows = Records.checked(body["outcomes"], "outcomes").rows
        return sent_outcomes.of_objects(rows, version, settings), [], query
    with bodies.file_of_rows() as (path, form):
        options = query | bodies.checked(_OPTIONS, form)
        reading = files.read_options(options)
        return *sent_outcomes.of_file(path, reading, version, settings), options


def _latest(connection: Connection, name: str) -> versions.StoredVersion:
    if "@" in name:
        detail = f'All versions share one log. Leave out "@{name.partition("@")[2][:80]}".'
        raise unusable("invalid_request", detail, "name")
    return versions.find(connection, f"{name}@latest")
