"""Whether this machine can do its work: its stores answer, and its job worker stays alive."""

import os
from pathlib import Path

from plainfit.errors import Problem
from plainfit.store import Store, ownership

TRAINERS_FLAG = "PLAINFIT_TRAINERS_FLAG"
"""The variable in which the parent process names a file that exists while trainers keep dying."""


def check(store: Store) -> None:
    """Raise a problem that names the first thing at fault."""
    store.database.check()
    ownership.verify(store)
    store.blobs.check_writable()
    store.queue.size()
    if (flag := os.environ.get(TRAINERS_FLAG)) and Path(flag).exists():
        detail = "This machine's trainers keep dying, so it runs no job. Its log says why."
        raise Problem(503, "unavailable", detail)
