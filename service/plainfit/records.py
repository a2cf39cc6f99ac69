"""The things that the service keeps, as the API shows them."""

from typing import Any, Literal, NotRequired, TypedDict

from plainfit.datasets.profile import Profile
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.schema import ColumnType, Value
from plainfit_models.core.tasks import Task

Role = Literal["predict", "train", "admin"]
JobKind = Literal["train", "evaluate", "predict", "compare"]
JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Json = dict[str, Any]


class Dataset(TypedDict):
    """`appended_to` is the id of the dataset whose rows this one starts with.

    `scored_by` is the version, as `name@3`, whose answers its last columns hold.
    """

    id: str
    name: str
    filename: str
    row_count: int
    columns: list[Profile]
    read_as: Json
    appended_to: NotRequired[str]
    scored_by: NotRequired[str]
    warnings: list[DataWarning]
    created_at: str


class Feature(TypedDict):
    name: str
    type: ColumnType


class Inputs(TypedDict):
    """What a model asks for and answers with: all that a `predict` key sees of a version."""

    name: str
    version: int
    task: Task
    target: str | None
    classes: list[Value] | None
    features: list[Feature]


class Version(Inputs):
    """`request` is the training request with every guess resolved, and `asked` is what was said.

    `columns` are its dataset's. `chosen` is the learner that `auto` settled on. `threshold` is
    the one that was given, or that costs chose, and `abstain_below` likewise with `min_accuracy`.
    """

    aliases: list[str]
    algorithm: str
    params: Json
    dataset: str
    columns: list[str]
    fit_seconds: float
    request: Json
    asked: NotRequired[Json]
    chosen: NotRequired[Json]
    threshold: NotRequired[float]
    abstain_below: NotRequired[float]
    evaluation: Json | None
    warnings: list[DataWarning]
    created_at: str


class Canary(TypedDict):
    """A version on trial, which answers this `share` of an alias's requests."""

    version: int
    share: float


class Move(TypedDict):
    """An alias was pointed at a version, or removed. `by` is the name of the key, if any."""

    version: int | None
    canary: Canary | None
    by: str | None
    at: str


class Alias(TypedDict):
    """`history` is newest first."""

    name: str
    alias: str
    version: int
    canary: Canary | None
    history: list[Move]
    warnings: NotRequired[list[DataWarning]]


class Compared(TypedDict):
    model: str
    metrics: dict[str, float | None]


class Difference(TypedDict):
    """The second model's figure less the first's, with its 95% interval."""

    value: float
    interval: list[float]


class Objection(TypedDict):
    """Why the second of two compared versions should not replace the first."""

    code: Literal["worse", "no_target", "unreadable_rows", "trained_on", "too_few_rows"]
    detail: str


class Comparison(TypedDict):
    """`changed` is the share of answers that differ. `better` is null unless it is clear."""

    row_count: int
    metric: str | None
    better: str | None
    changed: float
    models: list[Compared]
    difference: Difference | None
    objection: Objection | None
    warnings: list[DataWarning]


class Progress(TypedDict):
    fraction: float
    stage: str


class Job(TypedDict):
    """`result` is a version, an evaluation, a comparison or a dataset, and `error` a problem."""

    id: str
    kind: JobKind
    state: JobState
    attempts: int
    progress: Progress
    request: Json
    result: Json | None
    error: Json | None
    created_at: str
    started_at: str | None
    finished_at: str | None


class Key(TypedDict):
    """The `key` itself is shown once, when it is made. One with `models` may call no others."""

    id: str
    name: str
    role: Role
    models: NotRequired[list[str]]
    created_at: str
    key: NotRequired[str]
    warnings: NotRequired[list[DataWarning]]
