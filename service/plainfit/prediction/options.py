"""What a caller may ask of a prediction, and whether a model can give it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from plainfit.errors import unusable
from plainfit.tabular.grid import quoted
from plainfit.tabular.policy import Policy
from plainfit_models.core.errors import suggestion
from plainfit_models.core.schema import Value, to_text
from plainfit_models.core.tasks import TASKS, Task

USUAL_REASONS, MOST_REASONS = 3, 20
MOST_CHOICES = 20


@dataclass(frozen=True)
class Options(Policy):
    """How to treat rows that are amiss, and what to answer.

    A caller's own `ids` for the log are given as a list, or as the name of a column that has them.
    """

    threshold: float | None = None
    explain: bool = False
    interval: float | None = None
    toward: Value | None = None
    reasons: int = 0
    top: int = 0
    abstain_below: float | None = None
    ids: Any = None
    id_column: str | None = None

    @classmethod
    def among(cls, given: Mapping[str, Any]) -> Self:
        """From a request's options, which may hold others too. `toward` alone asks to explain."""
        found = cls(**{each.name: given[each.name] for each in fields(cls) if each.name in given})
        is_alone = found.toward is not None and not found.reasons
        return replace(found, explain=True) if is_alone else found

    def for_table(self) -> Self:
        """A cell has room for a reason, and not for an explanation."""
        return replace(self, explain=False, reasons=self.reasons or USUAL_REASONS * self.explain)


DEFAULTS = Options()


def class_code(toward: Value, labels: Sequence[Value]) -> int:
    """A class may be sent as text, and in any letter case."""
    if not labels:
        raise unusable("invalid_parameter", '"toward" needs a model of classes.', "toward")
    keys, sent = [to_text(label) for label in labels], to_text(toward)
    exact = (code for code, key in enumerate(keys) if key == sent or labels[code] == toward)
    alike = (code for code, key in enumerate(keys) if key.casefold() == sent.strip().casefold())
    if (code := next(exact, next(alike, None))) is None:
        detail = f"{quoted(sent)} is no class. {suggestion(sent, keys)}"
        raise unusable("invalid_parameter", detail, "toward")
    return code


def check_two_classes(has_them: bool, field: str) -> None:
    if not has_them:
        detail = f'"{field}" needs two classes, and a model with probabilities.'
        raise unusable("invalid_parameter", detail, field)


def check_probabilities(has_them: bool, field: str) -> None:
    if not has_them:
        detail = f'"{field}" needs a classifier with probabilities.'
        raise unusable("invalid_parameter", detail, field)


def check_numbers(task: Task) -> None:
    if not TASKS[task].answers_numbers:
        raise unusable("invalid_parameter", '"interval" is for models of numbers.', "interval")
