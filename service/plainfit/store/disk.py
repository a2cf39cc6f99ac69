"""The data folder's disk, and a reserve of room on it for when it fills up.

Even a delete must first write to SQLite's log, and loading a model needs a scratch folder.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from plainfit.errors import unavailable
from plainfit.settings import MIB

_RESERVE_BYTES = 16 * MIB
_WORKING_BYTES = 2 * MIB
"""The free space that a delete may need."""
_FULL_BELOW_BYTES = 4 * _WORKING_BYTES
"""The free space below which the disk counts as full. It is more than `make_room` ever leaves, so
that new data never takes the reserve's room."""


class Disk:
    def __init__(self, folder: Path) -> None:
        self._folder, self._reserve = folder, folder / "reserve"

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._folder).free

    def check(self) -> None:
        """Raise a problem unless there is room for new data."""
        if self._free_bytes() < _FULL_BELOW_BYTES or not os.access(self._folder, os.W_OK):
            raise unavailable("The disk is full or cannot be written.")

    def make_room(self) -> None:
        """If the disk is full, give up enough of the reserve for a small write."""
        with suppress(OSError):
            if self._free_bytes() < _WORKING_BYTES:
                smaller = self._reserve.stat().st_size - 2 * _WORKING_BYTES
                os.truncate(self._reserve, max(smaller, 0))

    def refill_reserve(self) -> None:
        with suppress(OSError), self._reserve.open("ab") as file:
            missing = _RESERVE_BYTES - file.tell()
            if missing > 0 and self._free_bytes() - missing > 2 * _FULL_BELOW_BYTES:
                file.write(os.urandom(missing))  # A file system may store zeros in no room at all.
