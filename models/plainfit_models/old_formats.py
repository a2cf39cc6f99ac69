"""Completing a model that an earlier release stored, as it is read."""

from dataclasses import replace
from typing import Any

import numpy as np

from plainfit_models.core.model import Model
from plainfit_models.core.table import Table
from plainfit_models.linear.scores import LinearPredictor
from plainfit_models.meta.wrapping import Chosen


def completed(model: Model, sample: Table) -> Model:
    """Estimate from its sample of training rows the means that a linear model of 1.0 lacks."""
    if isinstance(model, Chosen):
        inner = completed(model.inner, sample)
        return model if inner is model.inner else replace(model, inner=inner)
    linear = getattr(model, "linear", None)
    if not isinstance(linear, LinearPredictor) or linear.means is not None:
        return model
    design = linear.design
    means = np.asarray(design.encode(sample).mean(axis=0))
    means[: len(design.means)] = (design.means - design.shifts) / design.spreads
    changes: dict[str, Any] = {"linear": replace(linear, means=means)}
    return replace(model, **changes)
