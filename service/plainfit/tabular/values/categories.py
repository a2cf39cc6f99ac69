"""Normalising spellings, to tell which are the same category."""

import unicodedata
from collections.abc import Sequence

from plainfit.tabular.values.numbers import is_code, read_number
from plainfit_models.core.schema import Value, to_text


def folded(value: Value) -> str:
    """A value's text, normalised for letter case, character width and the kind of space."""
    return " ".join(unicodedata.normalize("NFKC", to_text(value)).casefold().split())


def loose(value: Value) -> str:
    """A key for loose matching, which 501, "501.0" and "00501" share, as do true and "TRUE"."""
    text = folded(value)
    if text.isascii() and text.isdigit():
        return text.lstrip("0") or "0"
    number = read_number(text)
    if number and not number.unit and number.point is not None and not is_code(text):
        return to_text(number.point).removesuffix(".0")
    return text


def merged_levels(
    values: Sequence[Value], counts: Sequence[int], fold: bool
) -> tuple[tuple[Value, ...], list[int]]:
    """The sorted levels, and each value's code. With `fold`, the commonest spelling stands for all.

    >>> merged_levels(["YES", "Yes", "no"], [1, 5, 2], fold=True)
    (('no', 'Yes'), [1, 1, 0])
    """
    keys = [(folded(v), "" if fold else v) if isinstance(v, str) else (v, "") for v in values]
    commonest = {
        keys[i]: values[i] for i in sorted(range(len(values)), key=lambda i: (counts[i], values[i]))
    }
    codes = {key: code for code, key in enumerate(sorted(commonest))}
    return tuple(commonest[key] for key in codes), [codes[key] for key in keys]
