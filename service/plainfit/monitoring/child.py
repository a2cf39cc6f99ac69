"""Work on a log, done in the process that reads files, so that no web worker stalls or grows."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from plainfit.settings import Settings
from plainfit.store import Store
from plainfit.tabular import reader_process

_OF_STORES = "database_url", "storage_url", "store_timeout_seconds"


def run(store: Store, function: Callable[..., Any], /, **arguments: Any) -> Any:
    """Call `function(store, **arguments)` in the child. Its arguments and result are JSON."""
    return reader_process.run(
        _name(_call),
        store.settings,
        data_dir=store.settings.data_dir.absolute(),
        stores={name: getattr(store.settings, name) for name in _OF_STORES},
        function=_name(function),
        arguments=arguments,
    )


def _name(function: Callable[..., Any]) -> str:
    return f"{function.__module__}:{function.__name__}"


def _call(
    limits: Settings,
    data_dir: str,
    stores: dict[str, Any],
    function: str,
    arguments: dict[str, Any],
) -> Any:
    store = Store(replace(limits, data_dir=Path(data_dir), **stores))
    try:
        return resolve_name(function)(store, **arguments)
    finally:
        store.database.engine.dispose()
