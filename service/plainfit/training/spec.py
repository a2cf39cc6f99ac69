"""A training request, as it was asked or with every guess resolved. None means "not said"."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal, Self

from plainfit.records import Json
from plainfit_models.core.learner import Learner
from plainfit_models.core.schema import ColumnType, Value
from plainfit_models.core.tasks import Task
from plainfit_models.evaluation.decisions import Costs, DecisionRule
from plainfit_models.evaluation.plan import Method, Plan
from plainfit_models.meta.rare_classes import Adjusted
from plainfit_models.structure.finding import Structure


def _said(values: Json) -> Json:
    return {key: value for key, value in values.items() if value is not None}


@dataclass(frozen=True)
class Evaluate:
    """`ruled_out` names the options that were given as null, and so are not to be found."""

    method: Method | None = None
    folds: int | None = None
    repeats: int | None = None
    test_fraction: float | None = None
    group: str | None = None
    order_by: str | list[str] | None = None
    dataset: str | None = None
    learning_curve: bool | None = None
    importance: bool | None = None
    by: list[str] | None = None
    bands: dict[str, list[float]] | None = None
    ruled_out: tuple[str, ...] = ()

    @classmethod
    def from_json(cls, body: Json) -> Self:
        nulls = tuple(key for key in ("group", "order_by") if key in body and body[key] is None)
        return cls(**body, ruled_out=nulls)

    @property
    def time(self) -> tuple[str, ...]:
        """The columns that `order_by` names."""
        return (self.order_by,) if isinstance(self.order_by, str) else tuple(self.order_by or ())

    @property
    def segment_columns(self) -> list[str]:
        return list(dict.fromkeys([*(self.by or ()), *(self.bands or ())]))

    def said(self) -> Json:
        """The fields that have a value."""
        return _said(asdict(self))

    def to_json(self) -> Json:
        said = self.said()
        return dict.fromkeys(said.pop("ruled_out")) | said

    def plan(self) -> Plan:
        """The library's plan for options that have been resolved."""
        planned = {each.name for each in fields(Plan)}
        options = {key: value for key, value in self.to_json().items() if key in planned}
        return Plan(**options, time=self.time)


@dataclass(frozen=True)
class TrainingRequest:
    """With no `name`, the model is only evaluated. `structure` is what its job found."""

    dataset: str
    algorithm: str
    name: str | None = None
    target: str | None = None
    params: Json = field(default_factory=dict)
    features: list[str] | None = None
    exclude: list[str] | None = None
    types: dict[str, ColumnType] = field(default_factory=dict)
    task: Task | None = None
    positive: Value | None = None
    class_weight: Literal["balanced"] | None = None
    threshold: float | None = None
    costs: dict[str, float] | None = None
    calibrate: bool | None = None
    abstain_below: float | None = None
    min_accuracy: float | None = None
    weight: str | None = None
    exposure: str | None = None
    sequence: str | None = None
    trace: Literal["summary", "full"] | None = None
    seed: int = 0
    evaluate: Evaluate = Evaluate()
    forecast: Json | None = None
    structure: Structure = Structure()

    @classmethod
    def from_json(cls, body: Json) -> Self:
        """`body` has passed the API's checks, or was stored by `to_json`.

        Its `structure` is not read, since every job finds that afresh.
        """
        evaluate = Evaluate.from_json(body.get("evaluate") or {})
        values: dict[str, Any] = _said(body) | {"evaluate": evaluate, "structure": Structure()}
        return cls(**values)

    @property
    def rule(self) -> DecisionRule:
        costs = Costs(**self.costs) if self.costs else None
        return DecisionRule(self.threshold, costs, bool(self.calibrate))

    def adjusted(self, learner: Learner) -> Learner:
        """The algorithm's learner, inside any class weights, calibration and threshold."""
        if not self.class_weight and self.rule == DecisionRule():
            return learner
        return Adjusted(learner, bool(self.class_weight), self.rule)

    def to_json(self) -> Json:
        said = _said(asdict(self))
        if self.structure == Structure():
            del said["structure"]
        return said | {"positive": self.positive, "evaluate": self.evaluate.to_json()}
