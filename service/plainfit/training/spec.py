"""A training request, as it was asked or with every guess resolved. None means "not said"."""

from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal, Self

from plainfit.records import Json
from plainfit_models.core.learner import Learner
from plainfit_models.core.schema import ColumnType, Value
from plainfit_models.core.tasks import Task
from plainfit_models.evaluation.decisions import Costs, DecisionRule
from plainfit_models.evaluation.plan import Method, Plan
from plainfit_models.meta.rare_classes import Adjusted


def _said(values: Json) -> Json:
    return {key: value for key, value in values.items() if value is not None}


@dataclass(frozen=True)
class Evaluate:
    method: Method | None = None
    folds: int | None = None
    repeats: int | None = None
    test_fraction: float | None = None
    group: str | None = None
    order_by: str | None = None
    dataset: str | None = None
    learning_curve: bool | None = None
    importance: bool | None = None
    by: list[str] | None = None

    @property
    def leaves_splits_open(self) -> bool:
        return replace(self, learning_curve=None, importance=None, by=None) == Evaluate()

    def to_json(self) -> Json:
        return _said(asdict(self))

    def plan(self) -> Plan:
        """For one that has been resolved."""
        planned = {each.name for each in fields(Plan)}
        return Plan(**{key: value for key, value in self.to_json().items() if key in planned})


@dataclass(frozen=True)
class TrainingRequest:
    """With no `name`, the model is only evaluated."""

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
    sequence: str | None = None
    trace: Literal["summary", "full"] | None = None
    seed: int = 0
    evaluate: Evaluate = Evaluate()

    @classmethod
    def from_json(cls, body: Json) -> Self:
        """`body` has passed the API's checks, or was stored by `to_json`."""
        values: dict[str, Any] = _said(body) | {"evaluate": Evaluate(**body.get("evaluate") or {})}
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
        return said | {"positive": self.positive, "evaluate": self.evaluate.to_json()}
