"""plainfit's Python client. These names are promised; every module beneath is private."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plainfit.client import Client, PlainfitError

__all__ = ["Client", "PlainfitError"]


def __getattr__(name: str) -> Any:
    """The client loads on first use, so that the server and `--help` do without httpx."""
    if name not in __all__:
        raise AttributeError(f"module 'plainfit' has no attribute {name!r}")
    from plainfit import client

    return getattr(client, name)
