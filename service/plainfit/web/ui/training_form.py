"""The training form for one dataset and goal: the algorithm's parameters, and the options.

It holds no rules of its own. A choice is offered if a request with it would be accepted.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from plainfit.errors import Fault, Problem
from plainfit.records import Dataset, Json
from plainfit.training.resolve import Resolved
from plainfit.web import bodies
from plainfit.web.api.schemas.training import Training
from plainfit.web.ui import dataset_lists, parameters
from plainfit.web.ui import training_fields as fields
from plainfit.web.ui.forms import Field, Values, listed, request_from
from plainfit.web.ui.goal import Goal, try_request
from plainfit.web.ui.words import LABELS, reworded
from plainfit_models import catalog
from plainfit_models.core import params
from plainfit_models.core.errors import Refusal
from plainfit_models.core.schema import to_text
from plainfit_models.core.tasks import TASKS

_EXERCISE_ROWS = 100
"""Up to this size, a table gets every step of the working unless the user says otherwise."""


class TrainingForm:
    """The fields to show, and the request that they make. `values` are what was typed."""

    def __init__(self, dataset: Dataset, values: Values) -> None:
        self.dataset, self.values = dataset, values.copy()
        self.goal = goal = Goal(dataset, values)
        self.algorithm, self.target, self.traits = goal.algorithm, goal.target, TASKS[goal.task]
        for name, value in (goal.values() | {"dataset": dataset["id"]}).items():
            self.values[name] = value
        self.horizon = [fields.HORIZON] if self.traits.forecasts else []
        self.parameters: list[Field] = []
        self.sections: dict[str, list[Field]] = {}
        if self.algorithm:
            self._request = goal.request(self.algorithm)
            self._lay_out()

    def _resolved(self, body: Json) -> Resolved | None:
        found = try_request(self.dataset, body)
        return None if isinstance(found, Problem) else found

    def _accepts(self, name: str, value: Any) -> bool:
        """Whether the request so far would be accepted with this added."""
        return self._resolved(_with(self._request, name, value)) is not None

    def _lay_out(self) -> None:
        schemas = fields.schemas_of(self.algorithm)
        self.parameters = [
            field for name in schemas if (field := self._parameter(name, schemas[name]))
        ]
        left_out = set(self.values.getlist("exclude"))
        others = [
            column["name"]
            for index, column in enumerate(self.dataset["columns"])
            if column["name"] != self.target
            and (index < dataset_lists.MOST_COLUMNS or column["name"] in left_out)
        ]
        never_used = {c["name"] for c in self.dataset["columns"] if c["type"] == "identifier"}
        sections: dict[str, Sequence[Field | None]] = {
            "Series and periods": fields.series_fields(others) if self.traits.forecasts else [],
            "Columns": [
                fields.columns_field("exclude", [n for n in others if n not in never_used]),
                fields.column_field("sequence", others) if self.traits.reads_sequences else None,
                *self._amounts(others),
                fields.TYPES if self.values.get("types") else None,
            ],
            "Costs and probabilities": self._deciding(self._resolved(self._request)),
            "Unsure answers": self._abstaining(),
            "Evaluation": self._evaluating(others),
            "Working and seed": [self._working(), fields.SEED],
        }
        self.sections = {title: list(filter(None, found)) for title, found in sections.items()}

    def _parameter(self, name: str, schema: Json) -> Field | None:
        usual = parameters.written(schema["default"]) if schema.get("default") is not None else ""
        help = f"{reworded(schema['description'])} {parameters.hint(schema)}"
        field = Field(fields.parameter_name(self.algorithm, name), name, usual=usual, help=help)
        if schema.get("title") == "learner":
            fitting = (
                n for n in self.goal.learners if self._accepts(f"params.{name}", {"algorithm": n})
            )
            with_parameters = [t for t in self.values.getlist(field.name) if t.startswith("{")]
            return replace(field, choices=listed([*fitting, *with_parameters]))
        if name in self._request["params"]:
            self.values.setdefault(field.name, parameters.written(self._request["params"][name]))
        if not (values := parameters.listed_values(schema)):
            return field
        others = [v for v in values if v != schema["default"] and self._ever_accepts(name, v)]
        choices = listed(map(parameters.written, others), usual or "automatic")
        return replace(field, choices=choices) if others else None

    def _ever_accepts(self, name: str, value: Any) -> bool:
        """Whether a parameter takes this value, alone or with some choice of another."""
        alone = _with(self._request, f"params.{name}", value)
        together = (
            _with(alone, f"params.{other}", choice)
            for other, schema in fields.schemas_of(self.algorithm).items()
            for choice in parameters.listed_values(schema)
            if other != name
        )
        return bool(self._resolved(alone)) or any(map(self._resolved, together))

    def _numbers(self, among: list[str]) -> list[str]:
        numeric = {c["name"] for c in self.dataset["columns"] if c["type"] == "numeric"}
        return [name for name in among if name in numeric]

    def _amounts(self, others: list[str]) -> list[Field]:
        """The lists for a weight and an exposure, where the algorithm takes them."""
        numbers = self._numbers(others)
        return [
            fields.column_field(name, numbers, help)
            for name, help in fields.AMOUNTS.items()
            if self.values.get(name) or any(self._accepts(name, column) for column in numbers)
        ]

    def _deciding(self, resolved: Resolved | None) -> list[Field | None]:
        found: list[Field | None] = []
        if resolved and resolved.schema.positive is not None:
            classes = [to_text(label) for label in resolved.schema.classes]
            usual = classes.pop(resolved.schema.positive)
            found.append(Field("positive", LABELS["positive"], choices=listed(classes, usual)))
        if self._accepts("costs", {"false_positive": 1, "false_negative": 1}):
            found += fields.COSTS
        trials = (
            (fields.THRESHOLD, 0.5),
            (fields.CLASS_WEIGHT, "balanced"),
            (fields.CALIBRATE, True),
        )
        return found + [field for field, value in trials if self._accepts(field.name, value)]

    def _abstaining(self) -> list[Field]:
        is_possible = self._accepts(fields.ABSTAIN_BELOW.name, 0.5)
        return [fields.MIN_ACCURACY, fields.ABSTAIN_BELOW] if is_possible else []

    def _evaluating(self, others: list[str]) -> list[Field | None]:
        some_column = max(self.dataset["columns"], key=lambda column: column["distinct"])["name"]
        needs = {"forward": {"order_by": some_column}, "test_set": {"dataset": self.dataset["id"]}}
        plans = {name: {"method": name} | needs.get(name, {}) for name in fields.METHOD.choices}
        methods = {
            name: caption
            for name, caption in fields.METHOD.choices.items()
            if not name or self._accepts("evaluate", plans[name])
        }
        found: list[Field | None] = [replace(fields.METHOD, choices=methods)]
        if (method := self.values.get(fields.METHOD.name)) and method in methods:
            self._request["evaluate"] = plans[method]
        if method == "test_set":
            name = "evaluate.dataset"
            choices = {"": "choose one"} | dataset_lists.choices(also=self.values.getlist(name))
            found.append(Field(name, LABELS[name], choices=choices))
        trials: list[tuple[Field, Any]] = [
            (fields.FOLDS, 2),
            (fields.REPEATS, 2),
            (fields.TEST_FRACTION, 0.3),
        ]
        if self.target or method:
            keys = ("evaluate.order_by", "evaluate.group")
            trials += [
                (fields.split_field(name, others, self.values), some_column) for name in keys
            ]
        if self.traits.is_supervised and not self.traits.forecasts and method != "none":
            trials += [(fields.LEARNING_CURVE, True), (fields.IMPORTANCE, True)]
            trials += [(fields.BANDS, None)] if self._numbers(others) else []
            trials.append((_segments_field(self.dataset, others), None))
        return found + [field for field, value in trials if self._accepts(field.name, value)]

    def _working(self) -> Field | None:
        if not self._accepts("trace", "full"):
            return None
        if self.dataset["row_count"] <= _EXERCISE_ROWS:
            self.values.setdefault("trace", "full")
        return fields.TRACE

    def has_changes(self, section: list[Field]) -> bool:
        """Whether it holds something that was asked for, and so must not be folded away."""
        return any(field.is_filled(self.values) for field in section if field is not fields.TRACE)

    def _options(self) -> list[Field]:
        return [fields.NAME, *self.horizon, *chain.from_iterable(self.sections.values())]

    def set_aside(self) -> list[tuple[str, str]]:
        """What was typed for another goal or algorithm, to show again when that one is chosen."""
        shown = {field.name for field in (*self.parameters, *self._options())}
        shown |= {*self.goal.values(), "dataset", "replace"}
        return [pair for pair in self.values.items(multi=True) if pair[0] not in shown and pair[1]]

    def body(self) -> Json:
        """The request that the form makes. A refusal names every field that is wrong by itself."""
        given = request_from(self._options(), self.values)
        given["params"], faults = self._typed_parameters()
        given = self.goal.request(self.algorithm) | given | {"dataset": self.dataset["id"]}
        try:
            body = bodies.checked(Training(), given)
        except Problem as problem:
            faults += problem.errors
        if faults:
            raise Problem(422, "invalid_request", faults[0]["detail"], faults)
        return body

    def _typed_parameters(self) -> tuple[Json, list[Fault]]:
        found, faults, schemas = Json(), list[Fault](), fields.schemas_of(self.algorithm)
        for field in self.parameters:
            if text := field.read(self.values):
                name = field.label
                found[name] = parameters.read(text, schemas[name])
                try:
                    params.parse(
                        catalog.LEARNERS[self.algorithm], {name: found[name]}, catalog.parse
                    )
                except Refusal as refusal:
                    faults.append(Fault(detail=refusal.detail, field=field.name))
        return found, faults


def _segments_field(dataset: Dataset, among: list[str]) -> Field:
    kinds = {column["name"]: column["type"] for column in dataset["columns"]}
    names = [name for name in among if kinds[name] not in ("text", "identifier")]
    return fields.columns_field("evaluate.by", names)


def _with(body: Json, name: str, value: Any) -> Json:
    group, _, key = name.rpartition(".")
    return body | ({group: body.get(group, {}) | {key: value}} if group else {key: value})
