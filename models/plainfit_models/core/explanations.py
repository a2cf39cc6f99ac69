"""Why a model answered as it did, in four shapes, so that no reader needs to know the algorithm.

Everything here is plain Python values, in the data's own units and labels.
"""

from typing import Literal, NotRequired, TypedDict

from plainfit_models.core.schema import Value


class Contribution(TypedDict):
    column: str
    value: Value | None
    contribution: float
    words: NotRequired[dict[str, float]]
    parts: NotRequired[dict[str, float]]


class Contributions(TypedDict):
    """How far each column pushed the answer toward the label `toward`, largest first.

    In regression `toward` is null. Where there is a `base`, it and the contributions add up to
    the model's score, in `unit`. A text column lists the `words` that weighed most, and a date
    the `parts` of its figure, such as its trend and its weekday.
    """

    kind: Literal["contributions"]
    toward: Value | None
    against: NotRequired[Value]
    unit: str
    base: NotRequired[float]
    contributions: list[Contribution]


class Turn(TypedDict):
    column: str
    value: Value | None
    branch: str


class Leaf(TypedDict):
    """Where a `share` of a row ended, by way of which `branches`, and the weight of each class."""

    branches: list[str]
    share: float
    counts: dict[str, float]


class Path(TypedDict):
    """The tests that the row passed, and the weight of each class where it ended.

    A missing value may send the row down every branch. It then ends at several `leaves`, and
    `counts` divides the weight that met that test as the row's shares of those leaves do.
    """

    kind: Literal["path"]
    steps: list[Turn]
    counts: dict[str, float]
    leaves: NotRequired[list[Leaf]]


class Neighbour(TypedDict):
    """A training `row` with its `name`, `values` and `target`, or a `cluster`."""

    distance: float
    row: NotRequired[int]
    name: NotRequired[str]
    cluster: NotRequired[int]
    target: NotRequired[Value | None]
    weight: NotRequired[float]
    values: NotRequired[dict[str, Value | None]]
    similarities: NotRequired[dict[str, float | None]]


class Neighbours(TypedDict):
    """The nearest of the `count` things that the answer rests on, nearest first."""

    kind: Literal["neighbours"]
    count: int
    neighbours: list[Neighbour]


class Vote(TypedDict):
    voter: str
    vote: Value
    weight: float


class Votes(TypedDict):
    """The weight that each label won, and the weightiest votes."""

    kind: Literal["votes"]
    totals: dict[str, float]
    unanimous: bool
    votes: list[Vote]


Explanation = Contributions | Path | Neighbours | Votes


def reversed_contributions(shown: Contributions, toward: Value) -> Contributions:
    """Of two classes, what pushes toward one pushes as far from the other."""

    def reverse(item: Contribution) -> Contribution:
        item = item | {"contribution": 0.0 - item["contribution"]}
        for key in ("words", "parts"):
            if key in item:
                item[key] = {name: 0.0 - amount for name, amount in item[key].items()}
        return item

    result = shown | {"toward": toward, "contributions": [*map(reverse, shown["contributions"])]}
    if "against" in shown and shown["toward"] is not None:
        result["against"] = shown["toward"]
    if "base" in shown:
        result["base"] = (1.0 if shown["unit"] == "probability" else 0.0) - shown["base"]
    return result


def weightiest_words(words: list[str], amounts: list[float]) -> dict[str, float]:
    return dict(sorted(zip(words, amounts, strict=True), key=lambda pair: -abs(pair[1]))[:10])
