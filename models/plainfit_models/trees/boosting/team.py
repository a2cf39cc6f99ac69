"""How a team of threads shares the tasks of one compiled call, without waking each other.

The leader posts a task on a board, as one piece for each member. A member claims its own piece, and
then any that is left. So nobody waits for a thread that has not started or has no free core, and
the leader alone can do everything. Numba does not notice a change here, so delete `__pycache__`
after making one.
"""

import numpy as np
from numba.extending import register_jitable

from plainfit_models.core.compiler import Array
from plainfit_models.trees.intrinsics import (
    atomic_add,
    atomic_exchange,
    atomic_read,
    sleep,
    yield_core,
)

# The board's rows. After these comes one for each piece, which is 1 until the piece is claimed.
_POSTS, _UNFINISHED, _TASK, _NODE, _PIECES = range(5)
_DISMISSED = -1
# A row is this wide so that no two counters share a cache line.
_ROW_WIDTH = 16
# A waiting thread first only looks, then also offers its core to others, and in the end sleeps.
_SPINS, _YIELDS, _SLEEP_MICROSECONDS = 2000, 1000, 100


def new_board(members: int) -> Array:
    return np.zeros((_PIECES + members, _ROW_WIDTH), np.int64)


def dismiss(board: Array) -> None:
    board[_POSTS, 0] = _DISMISSED


@register_jitable(_nrt=False)
def post(board: Array, task: int, node: int) -> None:
    board[_TASK, 0], board[_NODE, 0] = task, node
    atomic_add(board, _UNFINISHED, len(board) - _PIECES)
    for row in range(_PIECES, len(board)):
        atomic_exchange(board, row, 1)
    atomic_add(board, _POSTS, 1)


@register_jitable(_nrt=False)
def claim(board: Array, member: int) -> tuple[int, int, int]:
    """A piece that is now this member's to do, or -1 if none is left; and its task and node."""
    pieces = len(board) - _PIECES
    for offset in range(pieces):
        piece = (member + offset) % pieces
        if atomic_read(board, _PIECES + piece) and atomic_exchange(board, _PIECES + piece, 0):
            return piece, board[_TASK, 0], board[_NODE, 0]
    return -1, 0, 0


@register_jitable(_nrt=False)
def finish_piece(board: Array) -> None:
    atomic_add(board, _UNFINISHED, -1)


@register_jitable(_nrt=False)
def _wait_for_change(board: Array, row: int, value: int) -> int:
    looks = 0
    while atomic_read(board, row) == value:
        looks += 1
        if looks > _SPINS + _YIELDS:
            sleep(_SLEEP_MICROSECONDS)
        elif looks > _SPINS:
            yield_core()
    return atomic_read(board, row)


@register_jitable(_nrt=False)
def wait_until_finished(board: Array) -> None:
    unfinished = atomic_read(board, _UNFINISHED)
    while unfinished:
        unfinished = _wait_for_change(board, _UNFINISHED, unfinished)


@register_jitable(_nrt=False)
def wait_for_post(board: Array, posts_seen: int) -> int:
    """The new number of posts, which is negative once the team is dismissed."""
    return int(_wait_for_change(board, _POSTS, posts_seen))
