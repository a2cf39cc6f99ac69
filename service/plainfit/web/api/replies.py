"""The shapes of replies that are not simply a record."""

from typing import Any, NotRequired, TypedDict

from plainfit.errors import Fault
from plainfit.records import Json
from plainfit_models.core.descriptions import Estimate
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.explanations import Explanation
from plainfit_models.core.schema import Value
from plainfit_models.core.tasks import Task


def page_of(item: Any) -> Any:
    fields = {"items": list[item], "next": str | None}
    return TypedDict(f"{item.__name__}Page", fields)  # type: ignore[operator]


class Problem(TypedDict):
    """RFC 9457. `code` is stable."""

    type: str
    title: str
    status: int
    code: str
    detail: str
    errors: NotRequired[list[Fault]]
    job: NotRequired[str]


class Algorithm(TypedDict):
    """`params` is a JSON Schema."""

    name: str
    summary: str
    tasks: list[Task]
    params: Json


class Rows(TypedDict):
    rows: list[dict[str, Value | None]]


class SequenceScore(TypedDict):
    id: Any
    log_likelihood: float | None


class Answers(TypedDict):
    """Lists have one entry a row, null for a skipped row. An unsure prediction is null too."""

    model: str
    version: int
    predictions: list[Value | None]
    ids: NotRequired[list[str | None]]
    probabilities: NotRequired[list[dict[str, float] | None]]
    top: NotRequired[list[list[Value] | None]]
    scores: NotRequired[list[float | None]]
    intervals: NotRequired[list[list[float] | None]]
    reasons: NotRequired[list[list[str] | None]]
    explanations: NotRequired[list[Explanation | None]]
    sequences: NotRequired[list[SequenceScore]]
    warnings: list[DataWarning]


class Description(TypedDict):
    """Beside these keys are the named parts of what was learned, each with `kind` and `title`."""

    model: str
    version: int
    algorithm: str
    text: str
    trace: list[Json]
    estimates: NotRequired[list[Estimate]]


class Plot(TypedDict):
    name: str
    title: str


class Bound(TypedDict):
    examples: int
    value: float
    bound: str


class Verdict(TypedDict):
    optimal: Value
    map: Value
    probabilities: dict[str, float]


class Health(TypedDict):
    status: str
