"""A version's report: one HTML file for a reviewer, made from the pages' own templates."""

from base64 import b64encode
from itertools import islice
from pathlib import Path
from typing import Any

from flask import Response, render_template

from plainfit.datasets.profile import Profile
from plainfit.records import Version
from plainfit.rendering import plots
from plainfit.rendering.figures import digits_for, figure, label, percent
from plainfit.web import bodies, ui
from plainfit.web.context import model_named
from plainfit.web.routing import Routes
from plainfit.web.ui import dataset_lists, reading, versions
from plainfit_models.core.descriptions import Description

routes = Routes("Models")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_STYLE_SHEETS = [Path(ui.__file__).with_name("static") / f"{n}.css" for n in ("style", "report")]
_MOST_PARTS, _MOST_LEVELS = 24, 6
_USES = ("target", "weight", "exposure", "sequence")
_ABOUT_CHOOSING = ("leaderboard", "choice")
_METHODS = {
    "cross_validation": "The rows were dealt into folds, and each fold was predicted by a model "
    "that was trained on the others.",
    "leave_one_out": "Each row was predicted by a model that was trained on all the others.",
    "holdout": "Some rows were set aside, and predicted by a model that was trained on the rest.",
    "forward": "Later rows were predicted by models that were trained only on earlier ones.",
    "test_set": "The model was scored on another dataset.",
    "training_set": "The model was scored on the rows that it learned from, which flatters it.",
    "none": "The model was not tested.",
}


@routes.add("GET", "/models/<model>/report", replies={200: ("text/html",)})
def get_report(model: str) -> Response:
    """One HTML file that prints well: the data, the testing, the scores and what was learned."""
    version, loaded = model_named(model)
    record, every_part = version.record, loaded.model.describe()
    parts: Description = dict(islice(every_part.items(), _MOST_PARTS))
    of_model = plots.available(loaded.artifact, None, parts)
    found = plots.available(loaded.artifact, record["evaluation"], parts)
    if "abstain_below" not in record:
        found.pop("abstention", None)
    with bodies.file_work():
        pictures = {name: _data_url(plots.draw(found, name)) for name in found}
    source = dataset_lists.if_kept(record["dataset"])
    page = render_template(
        "report_file.html",
        model=record,
        policy=_POLICY,
        style="\n".join(path.read_text(encoding="utf-8") for path in _STYLE_SHEETS),
        source=source,
        read_as=reading.findings(source) if source else [],
        columns=[_column(c, source["row_count"], record) for c in source["columns"]]
        if source
        else [],
        facts=versions.version_facts(record),
        parameters=[[name, figure(value)] for name, value in record["params"].items()],
        testing=_testing(record),
        choosing={key: part for key, part in parts.items() if key in _ABOUT_CHOOSING},
        learned={key: part for key, part in parts.items() if key not in _ABOUT_CHOOSING},
        parts_left_out=len(every_part) - len(parts),
        pictures=pictures,
        model_plots=of_model,
        plots_of_no_part=[name for name, plot in of_model.items() if not plot.part],
        score_plots={name: plot for name, plot in found.items() if name not in of_model},
    )
    headers = {"Content-Security-Policy": _POLICY, "X-Model": version.reference}
    return Response(page, content_type="text/html; charset=utf-8", headers=headers)


def _testing(version: Version) -> str:
    """How the scores were got, for a reader who does not know the methods by name."""
    method = version["request"]["evaluate"].get("method")
    sentences = [_METHODS.get(method, "")]
    if method in ("cross_validation", "leave_one_out", "holdout", "forward"):
        sentences.append("The model that is served was then trained on all the rows.")
    if "chosen" in version:
        sentences.insert(0, "auto compared the learners below, and kept the best one or blend.")
    return " ".join(sentences)


def _data_url(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"


def _column(profile: Profile, rows: int, version: Version) -> list[Any]:
    """A row of the table of columns: name, use, type, missing, values, and how it was read."""
    name, request = profile["name"], version["request"]
    uses = {feature["name"]: "feature" for feature in version["features"]}
    uses |= {request[use]: use for use in _USES if request.get(use)}
    rules = [
        f"{rule.replace('_', ' ')}: {figure(value)}"
        for rule, value in profile["read_as"].items()
        if rule in ("unit", "date_format", "replace") or (rule, value) == ("decimal", ",")
    ]
    missing = f"{profile['missing']:,} ({percent(profile['missing'] / rows)})"
    values = "; ".join([_values(profile, rows), *rules])
    return [
        name,
        uses.get(name, "not used"),
        profile["type"],
        profile["missing"] and missing,
        values,
    ]


def _values(profile: Profile, rows: int) -> str:
    """A number's range, or a few levels with their shares. Texts and ids are only counted."""
    if profile["type"] == "categorical" and profile["distinct"] <= _MOST_LEVELS:
        return ", ".join(
            f"{label(e['value'])} {percent(e['count'] / rows)}" for e in profile["top"]
        )
    if "min" in profile and profile["type"] not in ("identifier", "categorical"):
        ends = [profile["min"], profile["max"]]
        return " to ".join(
            figure(end if isinstance(end, str) else float(end), digits_for(ends)) for end in ends
        )
    return f"{profile['distinct']:,} different values"
