"""A trained model as plain data, and back.

The plain form holds only dicts, lists, tuples, scalars and arrays of numbers. It names no class,
so code can be renamed and moved without breaking a saved model.
"""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

import plainfit_models.catalog
import plainfit_models.forecasting.training
import plainfit_models.meta.rare_classes  # noqa: F401 (importing a model registers its kind)
from plainfit_models.core.errors import Refusal
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.model import Model
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Table
from plainfit_models.old_formats import completed

FORMAT = 3


@dataclass(frozen=True, eq=False)
class Artifact(Stored, kind="artifact"):
    """A model, the steps of its training, and a sample of its training rows for plots."""

    model: Model
    trace: list[dict[str, Any]]
    sample: Table

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        model, sample = self.model, self.sample
        checks.require(model.schema.features and len(sample), "sample")
        checks.require(set(sample.schema.features) == set(model.schema.features), "sample")
        checks.require(bool(model.labels) == (not model.schema.traits.answers_numbers), "model")


def to_plain(artifact: Artifact) -> dict[str, Any]:
    return {"format": FORMAT, "content": _flatten(artifact)}


def from_plain(plain: dict[str, Any]) -> Artifact:
    if plain["format"] > FORMAT:
        raise too_new(f"format {plain['format']}")
    artifact: Artifact = _rebuild(plain["content"])
    return replace(artifact, model=completed(artifact.model, artifact.sample))


def too_new(what: str) -> Refusal:
    detail = f"This model was saved by a newer plainfit ({what[:200]}). Upgrade plainfit to use it."
    return Refusal("newer_format", detail)


def _flatten(value: Any) -> Any:
    """Every dict in the result is `{"kind", "fields"}`, so users' keys cannot pass for ours."""
    match value:
        case np.generic():
            return value.item()
        case None | str() | int() | float():
            return value
        case np.ndarray() if value.dtype == object:
            return {"kind": "texts", "fields": {"texts": [str(text) for text in value]}}
        case np.ndarray():
            return value
        case list():
            return [_flatten(item) for item in value]
        case tuple() if type(value) is tuple:
            return tuple(_flatten(item) for item in value)
        case dict():
            return {"kind": "dict", "fields": {key: _flatten(item) for key, item in value.items()}}
        case Stored():
            names = [each.name for each in fields(value)]  # type: ignore[arg-type]
            return {"kind": value.kind, "fields": {n: _flatten(getattr(value, n)) for n in names}}
    raise TypeError(f"A model cannot hold a {type(value).__name__}")


def _rebuild(plain: Any) -> Any:
    if isinstance(plain, list | tuple):
        return type(plain)(_rebuild(item) for item in plain)
    if not isinstance(plain, dict):
        return plain
    kind = plain["kind"]
    values = {name: _rebuild(item) for name, item in plain["fields"].items()}
    if kind == "dict":
        return values
    if kind == "texts":
        return np.array(values["texts"], dtype=object)
    if kind not in Stored.kinds:
        raise too_new(f'it holds a "{kind}"')
    stored: Any = Stored.kinds[kind]
    if unknown := values.keys() - {each.name for each in fields(stored)}:
        raise too_new(f'its "{kind}" has a "{min(unknown)}"')
    return stored(**values)
