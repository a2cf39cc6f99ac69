"""Using a model from its page: on a typed row or sequence, a file, or a dataset."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from flask import render_template

from plainfit.errors import Fault, Problem, unusable
from plainfit.jobs import scoring
from plainfit.prediction import effects
from plainfit.prediction.inference import infer
from plainfit.prediction.model_cache import LoadedModel
from plainfit.prediction.options import DEFAULTS, Options
from plainfit.records import Json, Version
from plainfit.rendering import figures
from plainfit.store.blobs import checksum
from plainfit.tabular.raw_table import Columns, Records
from plainfit.web import bodies
from plainfit.web.api.schemas.predictions import Asking, FileScoring, Scoring
from plainfit.web.context import grant, model_named, predict, store
from plainfit.web.routing import Routes
from plainfit.web.ui import reading, sequences, training_fields
from plainfit.web.ui.forms import (
    Field,
    Values,
    listed,
    number,
    posted,
    received,
    request_from,
)
from plainfit.web.ui.jobs import start_job
from plainfit.web.ui.words import LABELS
from plainfit_models.core.schema import Column
from plainfit_models.core.tasks import TASKS
from plainfit_models.evaluation.effects import values_to_try

routes = Routes("Pages", prefix="")
_ANSWER_COLUMNS = ("prediction", "probability_", "score", "reason_")
_RANGES = (0.9, 0.8, 0.5, 0.95)


def asking_fields(version: Version, loaded: LoadedModel) -> list[Field]:
    """The options of a prediction that this model can meet."""
    fields = []
    errors = len(loaded.model.intervals.scores) if loaded.model.intervals else 0
    widest = 1 if loaded.model.schema.traits.forecasts else errors / (errors + 1)
    if levels := [level for level in _RANGES if level <= widest]:
        shares = {str(level): f"holds {level:.0%} of true values" for level in levels}
        fields.append(Field("interval", LABELS["interval"], "number", shares | {"": "none"}))
    if TASKS[version["task"]].answers_classes:
        toward = listed(loaded.keys, "the answer given")
        fields.append(Field("toward", LABELS["toward"], choices=toward))
    if _can_be_unsure(loaded):
        usual = figures.number(version.get("abstain_below", 0), 3)
        fields.append(replace(training_fields.ABSTAIN_BELOW, usual=usual))
    if takes_threshold(loaded):
        usual = f"{version.get('threshold', 0.5):.3g}"
        positive = loaded.keys[loaded.model.schema.positive or 0]
        help = f"The least probability at which it answers {positive}."
        fields.append(Field("threshold", LABELS["threshold"], "number", usual=usual, help=help))
    return fields


def _can_be_unsure(loaded: LoadedModel) -> bool:
    """Whether it is a classifier with probabilities."""
    model, row = loaded.model, loaded.artifact.sample.take(slice(1))
    return model.schema.traits.answers_classes and model.predict(row).probabilities is not None


def takes_threshold(loaded: LoadedModel) -> bool:
    return loaded.model.schema.positive is not None and _can_be_unsure(loaded)


def scoring_fields(version: Version, loaded: LoadedModel) -> list[Field]:
    fields = asking_fields(version, loaded)
    if loaded.model.schema.traits.is_supervised or loaded.model.schema.traits.finds_anomalies:
        counts = listed(("1", "2", "3", "5"), "none")
        fields.insert(0, Field("reasons", "Reasons for each row", "number", counts))
    if len(loaded.keys) > 2 and _can_be_unsure(loaded):
        fields.append(Field("top", LABELS["top"], "number", listed(("2", "3", "5"), "none")))
    return [*fields, Field("prefix", LABELS["prefix"], usual="none")]


def free_prefix(columns: Sequence[str]) -> str:
    """A prefix under which no column of answers can take the name of one of these."""
    if not any(name.startswith(_ANSWER_COLUMNS) for name in columns):
        return ""
    prefixes = ("new_" * times for times in count(1))
    return next(each for each in prefixes if not any(name.startswith(each) for name in columns))


def variable_columns(loaded: LoadedModel) -> list[str]:
    """The columns whose effect can be shown."""
    schema = loaded.model.schema
    if not schema.traits.is_supervised:
        return []
    return [column.name for column in schema.features if column.type != "text"]


@routes.add("POST", "/ui/models/<model>/answer", role="predict")
def answer(model: str) -> str:
    """A part of the model's page: one row's answer, and why."""
    (version, loaded), values = model_named(model), posted()
    asked = bodies.checked(Asking(), request_from(asking_fields(version.record, loaded), values))
    options = Options.among(asked | {"explain": True})
    row = {
        column.name: _cell(column, values.get(f"value.{column.name}", ""))
        for column in loaded.model.schema.features
    }
    try:
        answers = predict(loaded, Records([row]), options)
    except Problem as problem:
        problem.errors = list(map(_at_its_field, problem.errors))
        raise
    # The values to try are training rows', which a key that only predicts may not see.
    varied = values.get("vary") if grant().role != "predict" else None
    return render_template(
        "answer.html",
        answers=answers,
        model=version.record,
        options=options,
        digits=_digits(version.record, answers.predictions[0]),
        what_if=_what_if(loaded, row, varied, options) if varied else None,
    )


def _digits(version: Version, prediction: object) -> int:
    """Enough significant digits to show a change as small as the model's usual error."""
    error = (version["evaluation"] or {}).get("metrics", {}).get("mae")
    if not (error and isinstance(prediction, float)):
        return figures.USUAL_DIGITS
    return figures.digits_for([prediction, prediction + error])


def _cell(column: Column, text: str) -> Any:
    """A control's value. A number is sent with a point, whatever the training file had."""
    return (number(text) if column.type == "numeric" else text) if text else None


def _at_its_field(fault: Fault) -> Fault:
    return fault | {"field": f"value.{fault['column']}"} if "column" in fault else fault


def _what_if(loaded: LoadedModel, row: Json, name: str, options: Options) -> Json:
    """The row's answers at other values of one column. Monitoring does not count them."""
    column = effects.feature_named(loaded, name)
    if name not in variable_columns(loaded):
        raise unusable("invalid_parameter", "This column cannot be varied.", "vary")
    tried = [column.show(value) for value in values_to_try(column, loaded.artifact.sample)]
    batch = loaded.reader.read(Records([row | {name: value} for value in tried]), DEFAULTS)
    deciding = Options(threshold=options.threshold, abstain_below=options.abstain_below)
    answers = infer(loaded, batch, deciding)
    headings = [name, "answer", *(f"P({key})" for key in answers.keys if answers.probabilities)]
    rows = [[value, *cells] for value, cells in zip(tried, answers.rows(), strict=True)]
    return {"column": name, "headings": headings, "rows": rows}


@routes.add("POST", "/ui/models/<model>/sequence", role="predict")
def answer_sequence(model: str) -> str:
    """A part of the model's page: the likeliest state at each step."""
    version, loaded = model_named(model)
    names = loaded.reader.features
    steps = sequences.read_steps(posted().get("steps", ""), loaded.model.schema.features)
    try:
        answers = predict(loaded, Columns.of_matrix(steps, names))
    except Problem as problem:
        problem.errors = [fault | {"field": "steps"} for fault in problem.errors[:1]]
        raise
    return render_template(
        "sequence.html", answers=answers, model=version.record, names=names, steps=steps
    )


def _scoring_request(model: str, values: Values) -> Json:
    version, loaded = model_named(model)
    asked = request_from(scoring_fields(version.record, loaded), values)
    return asked | {"model": version.reference}


@routes.add("POST", "/ui/models/<model>/score")
def score_dataset(model: str) -> Json:
    values = posted()
    given = _scoring_request(model, values) | {"dataset": values.get("dataset", "")}
    body = bodies.checked(Scoring(), given)
    return start_job(lambda: scoring.dataset_order(store(), body))


@routes.add("POST", "/ui/models/<model>/score-file")
def score_file(model: str) -> Json:
    with bodies.file_work() as scratch:
        path, filename, values = received(scratch)
        given = _scoring_request(model, values) | reading.options_from(reading.SPLITTING, values)
        body = bodies.checked(FileScoring(), given) | {"file": filename[-200:]}
        digest = checksum(path)
        return start_job(lambda: scoring.file_order(store(), body, path, digest))
