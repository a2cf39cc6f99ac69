"""Run-time checks of values against type annotations, for every stored kind without naming any."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import numpy as np

from plainfit_models.core.integrity import require

_SCALARS: dict[Any, tuple[type, ...]] = {
    str: (str,),
    bool: (bool,),
    int: (int,),
    float: (float, int),
    type(None): (type(None),),
}


@cache
def hints(owner: Any) -> dict[str, Any]:
    """The annotation of each field of a dataclass, or of each key of a typed dict."""
    found = get_type_hints(owner)
    return {each.name: found[each.name] for each in fields(owner)} if is_dataclass(owner) else found


def field_values(value: Any) -> dict[str, Any]:
    """A dataclass's field values, by name."""
    return {each.name: getattr(value, each.name) for each in fields(value)}


def check_types(value: Any, name: str) -> None:
    """Refuse a dataclass whose fields do not match their annotations.

    A nested dataclass must be of the right class, and is not looked into.
    """
    for field, annotation in hints(value.__class__).items():
        cause = f'the "{field}" of its {name} has the wrong type'
        require(conforms(getattr(value, field), annotation), cause)


def conforms(value: Any, annotation: Any) -> bool:
    """
    >>> conforms({"a": (1.5, None)}, dict[str, tuple[float | None, ...]]), conforms(True, int)
    (True, False)
    """
    if annotation is Any:
        return True
    if annotation in _SCALARS:
        return type(value) in _SCALARS[annotation]
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return any(conforms(value, each) for each in arguments)
    if origin is Literal:
        return any(type(value) is type(each) and value == each for each in arguments)
    if is_typeddict(annotation):
        return _is_record(value, annotation)
    if not isinstance(value, origin or annotation):
        return False
    return not arguments or origin is np.ndarray or _items_conform(value, origin, arguments)


def _is_record(value: Any, annotation: Any) -> bool:
    """Whether a value conforms to a typed dict. It may have more keys than the typed dict names."""
    return (
        isinstance(value, dict)
        and annotation.__required_keys__ <= value.keys()
        and all(conforms(value[key], its) for key, its in hints(annotation).items() if key in value)
    )


def _items_conform(value: Any, origin: Any, arguments: tuple[Any, ...]) -> bool:
    if isinstance(value, dict):
        keys, items = arguments
        return all(conforms(key, keys) and conforms(item, items) for key, item in value.items())
    if origin is tuple and arguments[-1] is not ...:
        return len(value) == len(arguments) and all(map(conforms, value, arguments))
    return isinstance(value, Sequence) and all(conforms(item, arguments[0]) for item in value)
