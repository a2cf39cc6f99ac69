"""The kinds of field that requests are made of."""

from contextlib import suppress
from typing import Any

import msgspec
import orjson
from marshmallow import ValidationError, fields, validate

from plainfit.names import NAME, is_name

_DELIMITERS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " ", "bar": "|"}


def said(description: str, **more: Any) -> dict[str, Any]:
    """A field's options: its description, and any others. `usual` documents a default."""
    usual = {"default": more.pop("usual")} if "usual" in more else {}
    return {"metadata": {"description": description, **usual, **more.pop("metadata", {})}, **more}


def whole(description: str, least: int, most: int, **more: Any) -> fields.Integer:
    within = validate.Range(least, most, error="Must be from {min:,} to {max:,}.")
    return fields.Integer(**said(description, validate=within, **more))


def choice(description: str, choices: Any, **more: Any) -> fields.String:
    allowed = [*choices, None] if more.get("allow_none") else choices
    error = f"Must be one of: {', '.join(choices)}."
    return fields.String(**said(description, validate=validate.OneOf(allowed, error=error), **more))


def share(description: str, inclusive: bool = False, **more: Any) -> fields.Float:
    error = "Must be from 0 to 1." if inclusive else "Must be above 0 and below 1."
    within = validate.Range(0 if inclusive else 1e-9, 1, max_inclusive=inclusive, error=error)
    return fields.Float(**said(description, validate=within, **more))


def _check_name(text: str) -> None:
    if not is_name(text):
        raise ValidationError(
            'A name is up to 63 letters, digits, "_", "-" and ".", starts with a letter or '
            "digit, and does not look like an id."
        )


def name(description: str, **more: Any) -> fields.String:
    return fields.String(
        **said(description, validate=_check_name, metadata={"pattern": f"^{NAME}$"}, **more)
    )


def prefix(description: str) -> fields.String:
    letters = validate.Regexp(r"[\w.-]{0,63}\Z")
    return fields.String(**said(description, validate=letters, usual=""))


def check_value(value: Any) -> None:
    if not isinstance(value, str | int | float):
        raise ValidationError("Must be text, a number or a boolean.")


class Listed(fields.String):
    """Comma-separated texts or, for those that hold a comma, a JSON list of them."""

    def _deserialize(self, *arguments: Any, **options: Any) -> Any:
        text = super()._deserialize(*arguments, **options)
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(text, type=list[str])
        return [item.strip() for item in text.split(",")] if text else []


class Delimiter(fields.String):
    def _deserialize(self, *arguments: Any, **options: Any) -> Any:
        text = super()._deserialize(*arguments, **options)
        text = _DELIMITERS.get(text, text if len(text) == 1 else text.strip())
        if len(text) != 1 or text in "\"'\r\n\0" or not text.isascii() or text.isalnum():
            raise ValidationError('Must be one character such as "," or ";", or "tab".')
        return text


class Embedded(fields.String):
    """JSON within a form's field."""

    def __init__(self, inner: fields.Dict, **options: Any) -> None:
        super().__init__(**options)
        self.inner = inner

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> Any:
        try:
            return self.inner.deserialize(orjson.loads(value) if isinstance(value, str) else value)
        except orjson.JSONDecodeError:
            raise ValidationError('Must be JSON, such as {"column": …}.') from None


class Cell(fields.Field[str]):
    def _deserialize(self, value: Any, *_: Any, **__: Any) -> str:
        check_value(value)
        return value if isinstance(value, str) else orjson.dumps(value).decode()
