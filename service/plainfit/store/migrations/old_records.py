"""Bringing a version's record up to date, for the database and for an exported file alike."""

from typing import Any


def with_asked(version: Any) -> Any:
    """Add `asked`, which release 1.0 did not keep. The warnings name the columns it left out."""
    if "asked" in version:
        return version
    request = version["request"]
    usable = {each["column"] for each in version["warnings"] if each["code"] == "column_left_out"}
    usable |= set(request.get("features") or ())
    excluded = [name for name in version["columns"] if name not in usable]
    return version | {"asked": request | {"features": None, "exclude": excluded}}
