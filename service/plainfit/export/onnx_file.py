"""A version as an ONNX graph that follows its columns' recipes."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, TypeVar

from plainfit.prediction.model_cache import LoadedModel
from plainfit.tabular.recipe import Invalid, Recipe
from plainfit_models.core.errors import Refusal

Sent = TypeVar("Sent", str, float)
_CASES = str.lower, str.upper, str.title, str.capitalize


def to_bytes(loaded: LoadedModel) -> bytes:
    """`onnx` is large, so it loads on first use."""
    from plainfit_models.export.onnx.conversion import to_onnx

    recipes = loaded.reader.recipes
    return to_onnx(loaded.model, {name: _substitutes(recipe) for name, recipe in recipes.items()})


def obstacle(loaded: LoadedModel) -> str | None:
    """Why the model cannot be exported, or None if it can."""
    from plainfit_models.export.onnx.coverage import check_covered

    try:
        check_covered(loaded.model)
    except Refusal as refusal:
        return refusal.detail
    return None


def _substitutes(recipe: Recipe) -> dict[str, int] | dict[float, float]:
    """A category's spellings, and the numbers that are replaced or mean missing.

    ONNX cannot fold letter case, so the graph lists each spelling in all the usual cases.
    """
    if recipe.column.type != "categorical":
        return _as_read(recipe, recipe.special_numbers() if recipe.column.type == "numeric" else ())
    known = {spelling or "": code for spelling, code in recipe.known_codes().items()}
    cased = _as_read(recipe, {change(spelling) for spelling in known for change in _CASES})
    return {spelling: code for spelling, code in cased.items() if code < recipe.missing} | known


def _as_read(recipe: Recipe, values: Iterable[Sent]) -> dict[Sent, Any]:
    """The cell that the recipe makes of each value that it can read."""
    cells = {}
    for value in sorted(values):
        with suppress(Invalid):
            cells[value] = recipe.read(value)
    return cells
