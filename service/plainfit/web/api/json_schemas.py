"""JSON Schemas of replies, from the types that the code itself is checked against."""

from inspect import cleandoc
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from plainfit.records import Json

_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}


class Components:
    def __init__(self) -> None:
        self.schemas: Json = {}

    def named(self, name: str, schema: Json) -> Json:
        self.schemas[name] = schema
        return {"$ref": f"#/components/schemas/{name}"}

    def of(self, hint: Any) -> Json:
        origin, arguments = get_origin(hint), get_args(hint)
        if is_typeddict(hint):
            schema = {
                "type": "object",
                "properties": {key: self.of(each) for key, each in get_type_hints(hint).items()},
                "required": sorted(hint.__required_keys__),
            }
            return self.named(
                hint.__name__,
                schema | ({"description": cleandoc(hint.__doc__)} if hint.__doc__ else {}),
            )
        if origin in (Union, UnionType):
            return {
                "anyOf": [
                    self.of(each) for each in arguments if each is not int or float not in arguments
                ]
            }
        if origin is Literal:
            return {"type": "string", "enum": list(arguments)}
        if origin is list:
            return {"type": "array", "items": self.of(arguments[0])}
        if origin is dict:
            return {"type": "object", "additionalProperties": self.of(arguments[1]) or True}
        return {} if hint is Any else {"type": _TYPES[hint]}

    def with_security(self) -> Json:
        """The document's `components` and `security`. A key is needed only once keys are on."""
        schemes = {"key": {"type": "http", "scheme": "bearer"}}
        return {
            "components": {"schemas": self.schemas, "securitySchemes": schemes},
            "security": [{"key": []}, {}],
        }
