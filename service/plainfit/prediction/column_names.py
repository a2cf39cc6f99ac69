"""Finding a model's columns among those that were sent: by name, or by it in any letter case."""

from collections.abc import Collection, Sequence

from plainfit.errors import Problem
from plainfit.tabular.grid import quoted
from plainfit.tabular.values.categories import folded
from plainfit_models.core.errors import suggestion


def matches(name: str, sent: Collection[str], features: Collection[str]) -> list[str]:
    """The sent names that may stand for `name`, the best first. Another feature's own may not."""
    alike = (each for each in sent if folded(each) == folded(name))
    free = (each for each in alike if each == name or each not in features)
    return sorted(free, key=lambda each: each != name)


def require(wanted: Sequence[str], sent: Collection[str], holder: str = "dataset") -> None:
    for name in wanted:
        if not matches(name, sent, wanted):
            spare = [each for each in sent if each not in wanted]
            detail = f"The {holder} has no column {quoted(name)}. {suggestion(name, spare)}"
            raise Problem(422, "absent_column", detail, [{"detail": detail, "column": name}])
