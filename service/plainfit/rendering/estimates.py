"""A linear model's coefficients as a table, in steps that show each effect."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

from plainfit.rendering.figures import label, number

if TYPE_CHECKING:
    from plainfit_models.core.descriptions import Coefficients, Estimate

_MOST_ROWS = 200
_LARGEST_LOG = 700


class Effect(NamedTuple):
    """An estimate for one step of its number. `interval` is empty where there is none."""

    name: str
    value: float
    standard_error: float | None
    interval: list[float]


def effect(estimate: Estimate) -> Effect:
    name, step, error = estimate["column"], estimate.get("step", 1), estimate["standard_error"]
    if estimate["level"] is not None:
        name += f": {label(estimate['level'])} against {label(estimate['reference'])}"
    elif "step" in estimate:
        unit = estimate.get("unit", "")
        name += f", per {number(step)} {unit.removesuffix('s') if step == 1 else unit}".rstrip()
    interval = [step * end for end in estimate["interval"] or ()]
    return Effect(name, step * estimate["estimate"], error and step * error, interval)


def effect_text(value: float, as_ratio: bool) -> str:
    if not as_ratio:
        return number(value)
    return number(math.exp(value), 3) if value < _LARGEST_LOG else "∞"


def coefficients_table(part: Coefficients) -> tuple[list[str], list[list[Any]]]:
    """Headings and rows: an estimate a row, or where those are too many, a term a row."""
    if _lists_estimates(part):
        return _estimates_table(part)
    order = sorted(range(len(part["terms"])), key=lambda term: -part["importances"][term])
    rows = [[part["terms"][term], *(values[term] for values in part["values"])] for term in order]
    return ["term", *part["outputs"]], [*rows, ["(intercept)", *part["intercepts"]]]


def _lists_estimates(part: Coefficients) -> bool:
    return 0 < len(part.get("estimates", [])) <= _MOST_ROWS


def _estimates_table(part: Coefficients) -> tuple[list[str], list[list[Any]]]:
    estimates, measure = part["estimates"], part["measure"]
    effects, are_ratios = [effect(each) for each in estimates], measure != "change"
    columns: dict[str, list[Any]] = {"term": [each.name for each in effects]}
    if len(part["outputs"]) > 1:
        columns["classes"] = [f"{each['output']} against {each['against']}" for each in estimates]
    columns[measure] = [effect_text(each.value, are_ratios) for each in effects]
    has_intervals = any(each.interval for each in effects)
    if has_intervals:
        columns["95% interval"] = [
            " to ".join(effect_text(end, are_ratios) for end in each.interval) or None
            for each in effects
        ]
    if are_ratios:
        columns["coefficient"] = [each.value for each in effects]
    if has_intervals:
        columns["standard error"] = [each.standard_error for each in effects]
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    if len(part["outputs"]) == 1:
        where = "coefficient" if are_ratios else measure
        intercept = {"term": "(intercept)", where: part["intercepts"][0]}
        rows.append([intercept.get(heading) for heading in columns])
    return list(columns), rows


def estimate_notes(part: Coefficients) -> list[str]:
    if _lists_estimates(part):
        has_numbers = any("step" in each for each in part["estimates"])
        about_gaps = ["A missing number counts as its column's mean."] * has_numbers
        return ["Each effect holds the other columns fixed.", *about_gaps, *part["notes"]]
    return ["A level is measured against its column's commonest, which therefore has 0."]
