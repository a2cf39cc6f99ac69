"""A version in service: what it is asked against what it learned from, its log, and outcomes."""

from base64 import b64encode

from flask import render_template, request

from plainfit.monitoring.log_dataset import dataset_of_log
from plainfit.monitoring.outcomes import target_of
from plainfit.monitoring.report import BinShares
from plainfit.records import Json
from plainfit.rendering import plots
from plainfit.web import bodies
from plainfit.web.api import monitoring
from plainfit.web.api.schemas.datasets import Upload
from plainfit.web.api.schemas.monitoring import LogChange, Period
from plainfit.web.context import snapshot, store
from plainfit.web.routing import Routes
from plainfit.web.ui.forms import Field, Values, go_to, posted, request_from
from plainfit.web.ui.models import render_tab
from plainfit.web.ui.words import LABELS

routes = Routes("Pages", prefix="")
_PERIOD = (Field("since", LABELS["since"], "date"), Field("until", LABELS["until"], "date"))
_PREDICTED = (Field("since", "Predicted from", "date"), Field("until", "Predicted until", "date"))
_LOG = (
    Field("enabled", "Log each row and its answer", "tick"),
    Field("keep_days", "Days to keep them", "number"),
)
_PREFIX = Field("prefix", LABELS["prefix"], usual="none")


@routes.add("GET", "/ui/models/<model>/service")
def service_page(model: str) -> str:
    version, period = snapshot().version(model), request_from(_PERIOD, Values(request.args))
    report = monitoring.get_monitoring(version.reference, bodies.checked(Period(), period))
    columns = {each["column"]: each for each in report["columns"]}
    shown = columns.get(request.args.get("column", "")) or report["columns"][0]
    log = monitoring.get_log(version.record["name"])
    return render_tab(
        "in_service.html",
        version.record,
        report=report,
        period=period,
        period_fields=_PERIOD,
        shown=shown,
        picture=_picture,
        log=log,
        log_fields=_LOG,
        log_values=Values({"enabled": "true" * log["enabled"], "keep_days": str(log["keep_days"])}),
        prefix=_PREFIX,
        outcome_fields=_PREDICTED,
        takes_outcomes=target_of(version.record) is not None,
    )


def _picture(bins: list[BinShares]) -> str:
    """The plot as a data URL, since a request for it would count the traffic again."""
    picture = plots.draw_shares(
        [each["label"] for each in bins],
        [each["training"] for each in bins],
        [each["live"] for each in bins],
    )
    return f"data:image/svg+xml;base64,{b64encode(picture).decode()}"


@routes.add("POST", "/ui/models/<model>/log")
def set_log(model: str) -> Json:
    version = snapshot().version(model)
    body = bodies.checked(LogChange(), {"enabled": False} | request_from(_LOG, posted()))
    monitoring.set_log(version.record["name"], body)
    return go_to(f"/ui/models/{version.reference}/service")


@routes.add("POST", "/ui/models/<model>/log/dataset")
def keep_log(model: str) -> Json:
    given = request_from([_PREFIX], posted()) | {"log": snapshot().version(model).record["name"]}
    with bodies.file_work() as scratch:
        dataset = dataset_of_log(store(), scratch, bodies.checked(Upload(), given), None)
    return go_to(f"/ui/datasets/{dataset['id']}")


@routes.add("POST", "/ui/models/<model>/outcomes")
def send_outcomes(model: str) -> str:
    """A part of the page: how many of the file's ids are in the log."""
    version = snapshot().version(model)
    matches = monitoring.send_outcomes(version.record["name"], {})
    return render_template("outcomes.html", matches=matches)
