"""What a model learned, as named parts of a few kinds.

Text, pages and plots are written once for each kind. Everything here is plain Python values, in
the data's own units and labels. A part lists at most `LONGEST` rows or terms, and its title says
so when it is cut; only a tree and a hierarchy are always whole.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NotRequired, TypedDict

from plainfit_models.core.schema import Value, to_text

LONGEST = 200
_MOST_NAMED_ROWS = 8


class Facts(TypedDict):
    kind: Literal["facts"]
    title: str
    facts: dict[str, Value | None]


class Listing(TypedDict):
    kind: Literal["table"]
    title: str
    columns: list[str]
    rows: list[list[Value | None]]


class Matrix(TypedDict):
    """Figures on one scale, such as a probability table: `values[row][column]`."""

    kind: Literal["matrix"]
    title: str
    rows: list[str]
    columns: list[str]
    values: list[list[float]]


class Node(TypedDict):
    """`branch` is the test that leads here from `parent`. A leaf has no `attribute`."""

    parent: int | None
    branch: str | None
    prediction: Value
    counts: dict[str, float]
    attribute: NotRequired[str]
    threshold: NotRequired[Value]
    gain: NotRequired[float]
    gain_ratio: NotRequired[float]


class Tree(TypedDict):
    """Flat, so that depth costs no stack: the root first, and each node before its subtree."""

    kind: Literal["tree"]
    title: str
    nodes: list[Node]


Measure = Literal["change", "ratio", "odds ratio"]
"""What a linear model's term does to the answer: adds to it, or multiplies it or its odds."""


class Estimate(TypedDict):
    """The effect of one unit of a number, or of a `level` against its column's `reference`.

    `interval` is the 95% interval of `estimate`, and `ratio` is exp(estimate) where effects
    multiply. `step` is a round, usual change of the number, in its `unit`. Of more than two
    classes, the estimate is for the log odds of the class `output` against the class `against`.
    """

    column: str
    level: Value | None
    reference: Value | None
    estimate: float
    standard_error: float | None
    interval: list[float] | None
    ratio: float | None
    step: NotRequired[float]
    unit: NotRequired[str]
    output: NotRequired[str]
    against: NotRequired[str]


class Coefficients(TypedDict):
    """`values[output][term]`. Sorting by `importances` ranks terms whatever their units.

    A category's reference level has the value 0. `notes` are about the standard errors.
    """

    kind: Literal["coefficients"]
    title: str
    outputs: list[str]
    terms: list[str]
    values: list[list[float]]
    intercepts: list[float]
    importances: list[float]
    odds_ratios: NotRequired[list[list[float | None]]]
    measure: NotRequired[Measure]
    estimates: NotRequired[list[Estimate]]
    notes: NotRequired[list[str]]


class Centre(TypedDict):
    """A `covariance` is over the model's numeric features, in their order."""

    label: Value
    size: float
    centre: dict[str, Value | None]
    weight: NotRequired[float]
    covariance: NotRequired[list[list[float]]]


class Centres(TypedDict):
    kind: Literal["centres"]
    title: str
    centres: list[Centre]


class Merges(TypedDict):
    """Merge i is `[a, b, height, size]` and makes cluster n + i; those below n are rows.

    `names` and `assignments` hold each row's label, and its cluster when the tree is cut at `k`.
    """

    kind: Literal["merges"]
    title: str
    merges: list[list[float]]
    k: int
    names: list[str]
    assignments: list[int]


class Curve(TypedDict):
    kind: Literal["curve"]
    title: str
    x_label: str
    y_label: str
    x: list[float]
    series: dict[str, list[float | None]]
    chosen: NotRequired[float]


class Bars(TypedDict):
    """One figure for each name, the largest first."""

    kind: Literal["bars"]
    title: str
    label: str
    names: list[str]
    values: list[float]


class Entry(TypedDict):
    """`significant` says whether the gap to the leader is more than chance."""

    name: str
    algorithm: str
    params: dict[str, Any]
    state: Literal["finished", "failed", "out_of_time"]
    score: float | None
    interval: list[float] | None
    seconds: float
    significant: bool | None
    note: NotRequired[str]


class Leaderboard(TypedDict):
    """Best first."""

    kind: Literal["leaderboard"]
    title: str
    metric: str
    entries: list[Entry]


Part = (
    Facts | Listing | Matrix | Tree | Coefficients | Centres | Merges | Curve | Bars | Leaderboard
)
Description = dict[str, Part]


def cluster_name(node: int, merges: Sequence[Sequence[float]], names: Sequence[str]) -> str:
    """A row of a hierarchy by its label, and a cluster by its rows or by the merge that made it.

    >>> cluster_name(3, [[0, 2, 0.5, 2], [1, 3, 0.9, 3]], ["A", "B", "C"])
    '{A, C}'
    """
    count = len(names)
    if node < count:
        return names[node]
    if (size := merges[node - count][3]) > _MOST_NAMED_ROWS:
        return f"merge {node - count + 1} ({size:,.0f} rows)"
    members = [node]
    for member in members:
        if member >= count:
            members += map(int, merges[member - count][:2])
    return "{" + ", ".join(names[row] for row in sorted(members) if row < count) + "}"


def estimates_of(description: Description) -> list[Estimate]:
    """A linear model's estimates. Any other model has none."""
    part = description.get("coefficients")
    return part.get("estimates", []) if part and part["kind"] == "coefficients" else []


def facts(title: str, values: Mapping[str, Value | None]) -> Facts:
    return {"kind": "facts", "title": title, "facts": dict(values)}


def listing(title: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> Listing:
    shown = [list(row) for row in rows[:LONGEST]]
    return {"kind": "table", "title": cut(title, len(rows)), "columns": [*columns], "rows": shown}


def matrix(title: str, rows: Sequence[Value], columns: Sequence[Value], values: Any) -> Matrix:
    """`values` is an array."""
    return {
        "kind": "matrix",
        "title": cut(title, len(rows)),
        "rows": [to_text(row) for row in rows[:LONGEST]],
        "columns": [to_text(column) for column in columns],
        "values": values[:LONGEST].tolist(),
    }


def curve(
    title: str,
    x_label: str,
    y_label: str,
    series: Mapping[str, Sequence[float | None]],
    x: Sequence[float] | None = None,
    chosen: float | None = None,
) -> Curve:
    """By default `x` counts from 1."""
    steps = range(1, max(map(len, series.values())) + 1)
    part = Curve(
        kind="curve",
        title=title,
        x_label=x_label,
        y_label=y_label,
        x=list(steps if x is None else x),
        series={name: list(values) for name, values in series.items()},
    )
    if chosen is not None:
        part["chosen"] = chosen
    return part


def bars(title: str, label: str, values: Mapping[str, float]) -> Bars:
    names = sorted(values, key=lambda name: -values[name])[:LONGEST]
    shown = [values[name] for name in names]
    return Bars(kind="bars", title=cut(title, len(values)), label=label, names=names, values=shown)


def cut(title: str, count: int) -> str:
    return title if count <= LONGEST else f"{title} ({LONGEST} of {count:,})"


class Distinction(TypedDict):
    """A column that sets a cluster apart: its typical `value` there, and over all rows."""

    column: str
    value: Value | None
    overall: Value | None
    strength: float
    detail: str


class Cluster(TypedDict):
    cluster: int
    size: int
    centre: dict[str, Value | None]
    distinctions: list[Distinction]


class Clusters(TypedDict):
    clusters: list[Cluster]
    assignments: list[int]
