"""Bringing a version's record up to date, for the database and for an exported file alike."""

from typing import Any

_USUAL_EVALUATION = {
    "method": ("cross_validation", "holdout", "training_set"),
    "folds": (10,),
    "repeats": (1,),
    "test_fraction": (0.2,),
}
"""What release 1.0 filled in where nothing was asked."""


def as_asked(request: Any) -> Any:
    """A resolved training request of release 1.0, without the evaluation that it filled in."""
    options = request.get("evaluate", {}).items()
    chosen = {key: value for key, value in options if value not in _USUAL_EVALUATION.get(key, ())}
    return request | {"evaluate": chosen}


def with_asked(version: Any) -> Any:
    """Add `asked`, which release 1.0 did not keep. The warnings name the columns it left out."""
    if "asked" in version:
        return version
    request = as_asked(version["request"])
    usable = {each["column"] for each in version["warnings"] if each["code"] == "column_left_out"}
    usable |= set(request.get("features") or ())
    excluded = [name for name in version["columns"] if name not in usable]
    return version | {"asked": request | {"features": None, "exclude": excluded}}
