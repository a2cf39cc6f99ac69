"""Checks that the fields of an imported model fit together, and the refusal when they do not."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from plainfit_models.core.errors import Refusal

Array = NDArray[Any]

ANY_LENGTH = -1
DEEPEST_TREE = 10_000
_FIRST_DAY, _END_OF_DAYS = -719_162, 2_932_897


def damaged(cause: str) -> Refusal:
    detail = f"This is not a whole plainfit model file: {cause[:300]}. Export the model again."
    return Refusal("damaged_model", detail, "file")


def require(holds: object, cause: str) -> None:
    if not holds:
        raise damaged(cause)


class FieldChecks:
    """Validates the fields of an imported object, and refuses the file if one does not fit.

    Each array check takes a field's name and the shape that it must have, and returns its array.
    """

    def __init__(self, owner: Any) -> None:
        self._owner = owner

    def require(self, holds: object, field: str) -> None:
        require(holds, f'the "{field}" of its "{self._owner.kind}" does not fit the rest')

    def of_type(self, field: str, dtype: Any, *shape: int) -> Array:
        array: Array = getattr(self._owner, field)
        self.require(has_form(array, dtype, *shape), field)
        return array

    def numbers(self, field: str, *shape: int) -> Array:
        """Require finite numbers. Training may leave whole numbers as integers."""
        array = self.of_type(field, np.number, *shape)
        self.require(array.dtype in (np.float64, np.int64) and np.isfinite(array).all(), field)
        return array

    def non_negative(self, field: str, *shape: int) -> Array:
        array = self.numbers(field, *shape)
        self.require((array >= 0).all(), field)
        return array

    def positive(self, field: str, *shape: int) -> Array:
        array = self.numbers(field, *shape)
        self.require((array > 0).all(), field)
        return array

    def indices(self, field: str, count: int, *shape: int, dtype: Any = np.signedinteger) -> Array:
        """Require indices from 0 to `count` − 1."""
        array = self.of_type(field, dtype, *shape)
        self.require(((array >= 0) & (array < count)).all(), field)
        return array


def are_dates(days: Array) -> bool:
    """Whether every day is missing or in the years 1 to 9999, outside which it cannot be shown."""
    return not ((days < _FIRST_DAY) | (days >= _END_OF_DAYS)).any()


def has_form(array: Array, dtype: Any, *shape: int) -> bool:
    return (
        np.issubdtype(array.dtype, dtype)
        and array.ndim == len(shape)
        and all(wanted in (ANY_LENGTH, its) for wanted, its in zip(shape, array.shape, strict=True))
    )
