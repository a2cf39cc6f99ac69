"""Checks of an imported model that span its parts. Each kind's own are in its `check_fields`."""

from collections.abc import Mapping
from typing import cast

import numpy as np

from plainfit_models.anomalies.detector import Detector
from plainfit_models.artifact import Artifact
from plainfit_models.core.integrity import FieldChecks, require
from plainfit_models.core.model import Model
from plainfit_models.core.schema import Column, Schema
from plainfit_models.core.stored import Stored
from plainfit_models.export.field_types import field_values
from plainfit_models.export.parts import parts_of
from plainfit_models.forecasting.layout import Layout
from plainfit_models.forecasting.method import Member
from plainfit_models.preprocessing.date_parts import DatePartsModel
from plainfit_models.trees.binary_trees import BinaryTrees
from plainfit_models.trees.decision.tree import FlatTrees
from plainfit_models.trees.tree_model import TreeModel


def check_structure(whole: Stored) -> None:
    """Check one stored thing, and that it agrees with the parts that it holds."""
    checks = FieldChecks(whole)
    for field, value in field_values(whole).items():
        checks.require(not (isinstance(value, float) and np.isnan(value)), field)
    for part in parts_of(whole):
        # Only their holder knows how many inputs binary trees are given, and these two check it.
        if isinstance(part, BinaryTrees):
            checks.require(isinstance(whole, TreeModel | Detector), "trees")
        if isinstance(whole, Model) and isinstance(part, Model | FlatTrees):
            agrees = part.schema.classes == whole.schema.classes
            checks.require(agrees or not whole.schema.traits.is_supervised, "schema")
    whole.check_fields(checks)


def check_columns(whole: Stored, known: Mapping[str, Column] | None = None) -> None:
    """Every part must take a column to be what the model's own schema says, levels and all."""
    if isinstance(whole, Artifact):
        known = {column.name: column for column in whole.model.schema.features}
    assert known is not None
    if isinstance(whole, DatePartsModel):
        derived = {part.column.name: part.column for part in whole.parts}
        require(len(derived.keys() - known.keys()) == len(whole.parts), "two columns share a name")
        known = {**known, **derived}
    if isinstance(whole, Layout):
        known = {column.name: column for column in whole.attributes} | dict(known)
    if isinstance(whole, Member):  # Its regressions read columns that it derives.
        for model in parts_of(whole):
            require(isinstance(model, Model), "a part of its forecast is no model")
            check_columns(model, {c.name: c for c in cast(Model, model).schema.features})
        return
    for part in whole.features if isinstance(whole, Schema) else parts_of(whole):
        if isinstance(part, Column):
            require(known.get(part.name) == part, f'its parts disagree about "{part.name}"')
        else:
            check_columns(part, known)
