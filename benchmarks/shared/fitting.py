"""A process that times one piece of work whenever it is asked, for plainfit or for a peer."""

import gc
import sys
import time
from collections.abc import Callable
from typing import Any

Work = tuple[Callable[[], Any], Callable[[Any], float]]
"""What is timed, and the accuracy or objective of its result."""


def answer(work: Work) -> None:
    gc.freeze()  # As in a job, and for both sides.
    gc.set_threshold(20_000)
    for _ in sys.stdin:
        started = time.perf_counter()
        result = work[0]()
        print(time.perf_counter() - started, work[1](result), flush=True)
