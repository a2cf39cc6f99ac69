"""plainfit in Python. These names are promised; every module beneath is private."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plainfit.client import Client, PlainfitError
    from plainfit.local import load

__all__ = ["Client", "PlainfitError", "load"]


def __getattr__(name: str) -> Any:
    """Import each name on first use, so that the server and `--help` do without httpx and NumPy."""
    if name not in __all__:
        raise AttributeError(f"module 'plainfit' has no attribute {name!r}")
    return getattr(import_module("plainfit.local" if name == "load" else "plainfit.client"), name)
