"""A version as an ONNX graph that follows its columns' recipes."""

from contextlib import suppress

from plainfit.prediction.model_cache import LoadedModel
from plainfit.tabular.recipe import Invalid, Recipe
from plainfit_models.core.errors import Refusal


def to_bytes(loaded: LoadedModel) -> bytes:
    """`onnx` is large, so it loads on first use."""
    from plainfit_models.export.onnx.conversion import to_onnx

    recipes = loaded.reader.recipes
    return to_onnx(loaded.model, {name: _substitutes(recipe) for name, recipe in recipes.items()})


def obstacle(loaded: LoadedModel) -> str | None:
    """Why the model cannot be exported, or None if it can. Only converting it tells for sure."""
    try:
        to_bytes(loaded)
    except Refusal as refusal:
        return refusal.detail
    return None


def _substitutes(recipe: Recipe) -> dict[str, int] | dict[float, float]:
    """The spellings that training had, and the numbers that are replaced or mean missing."""
    if recipe.column.type == "categorical":
        return {spelling or "": code for spelling, code in recipe.known_codes().items()}
    numbers = dict[float, float]()
    for number in sorted(recipe.special_numbers()) if recipe.column.type == "numeric" else ():
        with suppress(Invalid):
            numbers[number] = recipe.read(number)
    return numbers
