"""Walking the `Stored` objects that a model is made of."""

from collections.abc import Iterator
from typing import Any

from plainfit_models.core.stored import Stored
from plainfit_models.export.field_types import field_values


def parts_of(whole: Stored) -> Iterator[Stored]:
    """The `Stored` objects that `whole` holds directly, in any field, list or dict."""
    return _among(field_values(whole).values())


def all_parts(whole: Stored) -> Iterator[Stored]:
    """Every `Stored` object in `whole`, each before what holds it, and lastly `whole` itself."""
    for part in parts_of(whole):
        yield from all_parts(part)
    yield whole


def _among(items: Any) -> Iterator[Stored]:
    for item in items:
        if isinstance(item, Stored):
            yield item
        elif isinstance(item, list | tuple | dict):
            yield from _among(item.values() if isinstance(item, dict) else item)
