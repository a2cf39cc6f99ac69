"""Every field that the training form may have, and the values of an earlier request in them."""

import json
from typing import get_args

from plainfit.records import Dataset, Json
from plainfit.training.spec import TrainingRequest
from plainfit.web.ui import parameters
from plainfit.web.ui.forms import Field, Values, listed
from plainfit.web.ui.words import LABELS, METHODS
from plainfit_models import catalog
from plainfit_models.core import params
from plainfit_models.core.schema import Value, to_text
from plainfit_models.core.tasks import TASKS
from plainfit_models.forecasting.options import Step

_RULED_OUT = "(none)"
"""The choice that sends null, where a blank leaves the service to find a column."""
AMOUNTS = {
    "weight": "A row of weight 2 counts as two rows.",
    "exposure": "What the target is proportional to, such as the years insured.",
}
NAME = Field("name", "Model's name")
TYPES = Field(
    "types",
    "Other types for this model",
    help="Such as “zip: categorical”.",
    parse=lambda text: parameters.read(text, {"type": "object"}),
)
METHOD = Field("evaluate.method", "Score it on", choices={"": "automatic"} | METHODS, redraws=True)
COSTS = (
    Field("costs.false_positive", "Cost of a false alarm", "number"),
    Field("costs.false_negative", "Cost of a miss", "number"),
)
THRESHOLD = Field(
    "threshold",
    LABELS["threshold"],
    "number",
    usual="automatic",
    help="The least probability at which it answers with the class of interest.",
)
CALIBRATE = Field("calibrate", LABELS["calibrate"], "tick")
CLASS_WEIGHT = Field(
    "class_weight",
    LABELS["class_weight"],
    choices={"": "as in the data", "balanced": "balanced, for a rare class"},
)
FOLDS = Field("evaluate.folds", LABELS["evaluate.folds"], "number", usual="automatic")
REPEATS = Field("evaluate.repeats", LABELS["evaluate.repeats"], "number", usual="1")
TEST_FRACTION = Field(
    "evaluate.test_fraction", LABELS["evaluate.test_fraction"], "number", usual="0.2"
)
LEARNING_CURVE = Field("evaluate.learning_curve", "Draw a learning curve", "tick")
IMPORTANCE = Field("evaluate.importance", "Measure each column's importance", "tick")
BANDS = Field(
    "evaluate.bands",
    LABELS["evaluate.bands"],
    help="A column and its edges, such as “age: 25, 60”. Put a semicolon before the next.",
    parse=parameters.read_bands,
)
MIN_ACCURACY = Field(
    "min_accuracy",
    LABELS["min_accuracy"],
    "number",
    help="Such as 95%. It leaves as many doubtful rows unanswered as that takes.",
)
ABSTAIN_BELOW = Field(
    "abstain_below",
    LABELS["abstain_below"],
    "number",
    help="A row gets no answer unless some class is at least this probable.",
)
TRACE = Field("trace", "Working", choices={"summary": "a summary", "full": "every step"})
SEED = Field("seed", "Seed", "number", usual="0")


HORIZON = Field("forecast.horizon", LABELS["forecast.horizon"], "number", usual="one season")
_STEPS = {step: f"{'an' if step == 'hour' else 'a'} {step}" for step in get_args(Step)}
_PERIOD_CHOICES = {
    "forecast.step": {"": "found from the rows"} | _STEPS,
    "forecast.combine": {"": "there are none", "sum": "add them up", "mean": "take their mean"},
    "forecast.absent": {"": "judged from the rows", "zero": "is zero", "unknown": "is unknown"},
}


def series_fields(columns: list[str]) -> list[Field]:
    """How a table's rows make series. What is left blank is found."""
    country = "forecast.country"
    return [
        *(Field(name, LABELS[name], choices=each) for name, each in _PERIOD_CHOICES.items()),
        Field(country, LABELS[country], usual="no country", help="Such as US or DE-BY."),
        *(columns_field(f"forecast.{key}", columns) for key in ("known", "keys", "time")),
    ]


def columns_field(name: str, columns: list[str]) -> Field:
    return Field(name, LABELS[name], "ticks", listed(columns))


def column_field(name: str, columns: list[str], help: str = "") -> Field:
    return Field(name, LABELS[name], choices=listed(columns, "no column"), help=help)


def split_field(name: str, columns: list[str], values: Values) -> Field:
    """A column that splits keep to. An earlier request may have named several."""
    choices = {"": "found from the rows", _RULED_OUT: "no column"} | listed(columns)
    meanings: Json = {_RULED_OUT: None}
    if (given := values.get(name, "")) not in choices:
        choices[given], meanings[given] = given, parameters.read(given, {"type": "string"})
    return Field(name, LABELS[name], choices=choices, meanings=meanings)


def schemas_of(algorithm: str) -> Json:
    found: Json = params.json_schema(catalog.LEARNERS[algorithm])["properties"]
    return found


def parameter_name(algorithm: str, name: str) -> str:
    """The name of a parameter's control, which tells one algorithm's `k` from another's."""
    return f"{algorithm}.{name}"


def values_of(asked: TrainingRequest, dataset: Dataset) -> Values:
    """The form as it would be filled in to make this request of this dataset."""
    own_types = {column["name"]: column["type"] for column in dataset["columns"]}
    body: Json = asked.to_json() | {"dataset": dataset["id"]}
    if asked.task and not TASKS[asked.task].is_supervised:
        body["labels"] = body.pop("target", None)
    body["seed"] = asked.seed or None
    if features := body.pop("features", None):
        body["exclude"] = [
            *(asked.exclude or ()),
            *(name for name in own_types if name not in features),
        ]
    types = {name: kind for name, kind in asked.types.items() if own_types.get(name, kind) != kind}
    body["types"] = parameters.written(types) if types else None
    schemas = schemas_of(asked.algorithm)
    for name, value in body.pop("params").items():
        if name in schemas and value != schemas[name].get("default", ...):
            body[parameter_name(asked.algorithm, name)] = parameters.written(value)
    body["evaluate"] |= dict.fromkeys(asked.evaluate.ruled_out, _RULED_OUT)
    body["evaluate"]["bands"] = parameters.written_bands(asked.evaluate.bands or {})
    if isinstance(asked.evaluate.order_by, list):
        body["evaluate"]["order_by"] = json.dumps(asked.evaluate.order_by, ensure_ascii=False)
    for group in ("evaluate", "costs", "forecast"):
        body |= {f"{group}.{key}": value for key, value in body.pop(group, {}).items()}
    values = Values()
    for name, value in body.items():
        if value is not None and (value is not False or name == "positive"):
            values.setlist(
                name, list(map(_as_typed, value if isinstance(value, list) else [value]))
            )
    return values


def _as_typed(value: Value) -> str:
    return to_text(value).removesuffix(".0") if isinstance(value, float) else to_text(value)
