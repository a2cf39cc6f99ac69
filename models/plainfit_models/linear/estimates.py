"""A linear model's coefficients as its reader needs them: named, in own units, with intervals."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from plainfit_models.core.descriptions import Estimate
from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array
from plainfit_models.linear.coding import ReferenceCoding

MISSING_LEVEL = "(missing)"


@dataclass(frozen=True, eq=False)
class Uncertainty(Stored, kind="uncertainty"):
    """`notes` say what the standard errors assume, or why there are none.

    `standard_errors` is (terms of the reference coding, outputs), on the design's scale, with NaN
    where one is not valid. A 95% interval reaches `critical_value` times as far to each side.
    """

    notes: list[str]
    standard_errors: Array | None = None
    critical_value: float = 0.0

    @classmethod
    def of_penalised(cls, l2: float) -> Self:
        note = (
            f"The penalty, l2 = {l2:g}, shrinks the estimates, so standard errors and intervals "
            "would not be valid. Train with l2 = 0 to get them."
        )
        return cls([note])

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        if self.standard_errors is not None:
            errors = checks.of_type("standard_errors", np.float64, ANY_LENGTH, ANY_LENGTH)
            checks.require(not (np.isinf(errors) | (errors < 0)).any(), "standard_errors")


def blank_estimates(coding: ReferenceCoding, deviations: Array) -> dict[int, Estimate]:
    """For each free term, an estimate that says what the term is and has no figures yet.

    A column's terms stand together. `deviations` are the numbers' standard deviations.
    """
    names, design = coding.term_names(), coding.design
    estimates = {term: _blank(names[term]) for term in coding.free_terms.tolist()}
    for term, column in enumerate(design.number_columns):
        estimates[term]["step"] = _round_step(float(deviations[term]))
        if column.type != "numeric":
            estimates[term]["unit"] = "days" if column.type == "date" else "seconds"
    for factor in coding.factors:
        reference = factor.levels[coding.reference(factor) - factor.terms.start]
        levels = dict(enumerate(factor.levels, factor.terms.start))
        for term, level in (*levels.items(), (factor.missing_term, MISSING_LEVEL)):
            if term in estimates:
                estimates[term] |= {"column": factor.name, "level": level, "reference": reference}
    columns = dict.fromkeys(estimate["column"] for estimate in estimates.values())
    ranks = {name: rank for rank, name in enumerate(columns)}
    return dict(sorted(estimates.items(), key=lambda item: ranks[item[1]["column"]]))


def _blank(name: str) -> Estimate:
    return Estimate(
        column=name,
        level=None,
        reference=None,
        estimate=0.0,
        standard_error=None,
        interval=None,
        ratio=None,
    )


def _round_step(deviation: float) -> float:
    """The power of ten that is a usual change of a number.

    >>> _round_step(11_574), _round_step(8.2), _round_step(0.5), _round_step(0.02)
    (10000.0, 1.0, 1.0, 0.01)
    """
    if deviation <= 0 or 0.1 < deviation < 10:
        return 1.0
    return 10.0 ** math.floor(math.log10(deviation))


def with_figures(blank: Estimate, value: float, error: float, critical_value: float) -> Estimate:
    """`error` is NaN where there is none."""
    estimate = blank | {"estimate": value}
    if not math.isnan(error):
        reach = critical_value * error
        estimate |= {"standard_error": error, "interval": [value - reach, value + reach]}
    return estimate


def ratio_of(log_ratio: float) -> float | None:
    """None where it is too large to be a number."""
    return math.exp(log_ratio) if log_ratio < 700 else None
