"""The refusals of a file that cannot be read as a model."""

from plainfit_models.core.errors import Refusal


def damaged(cause: str) -> Refusal:
    detail = f"This is not a whole plainfit model file: {cause[:300]}. Export the model again."
    return Refusal("damaged_model", detail, "file")


def require(holds: object, cause: str) -> None:
    if not holds:
        raise damaged(cause)
