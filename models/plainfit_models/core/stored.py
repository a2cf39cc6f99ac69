"""The base class of every dataclass that may be part of a saved model."""

from typing import Any, ClassVar

from plainfit_models.core.integrity import FieldChecks


class Stored:
    """A frozen dataclass of scalars, tuples, lists, dicts, arrays and other `Stored` things.

    `kind` is its name in saved models. It and the field names are part of the stored format: the
    class may be renamed or moved, but they may not, and a new field needs a default.
    """

    kinds: ClassVar[dict[str, type["Stored"]]] = {}
    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if kind is not None:
            if kind in Stored.kinds:
                raise TypeError(f"{Stored.kinds[kind].__name__} is already stored as {kind!r}")
            cls.kind = kind
            Stored.kinds[kind] = cls

    def check_fields(self, checks: FieldChecks) -> None:
        """Refuse an imported file whose fields have the right types and do not fit together.

        Compiled loops check no bounds, so a kind that reaches one, or that walks its own indices,
        must override this. For other kinds it catches what NumPy would quietly broadcast. The
        parts that a kind holds have been checked before it.
        """
