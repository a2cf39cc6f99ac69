"""Loading the compiled kernels into the job worker, from which every job inherits them."""

import os
from collections import deque
from collections.abc import Callable

import psutil

from plainfit_models import warming


class KernelLoader:
    """Loads the kernels in short steps, so that the job worker can start jobs between them.

    Compiling takes far longer than loading. A child process does that, and no job waits for it.
    """

    def __init__(self, fork: Callable[[Callable[[], None]], int]) -> None:
        self._fork = fork
        self._steps = deque(warming.EVERY_STEP)
        self._compiler: psutil.Process | None = None
        self._has_compiled = False

    @property
    def is_done(self) -> bool:
        return not self._steps

    @property
    def has_a_step_ready(self) -> bool:
        return bool(self._steps) and not self._compiler

    def step(self) -> None:
        if self._compiler:
            if os.waitpid(self._compiler.pid, os.WNOHANG)[0]:
                self._compiler, self._has_compiled = None, True
        elif warming.load(self._steps[0]):
            self._steps.popleft()
        elif self._has_compiled:  # The compiled code could not be saved, so it must be made here.
            self._steps.popleft()()
        else:
            self._compiler = psutil.Process(self._fork(_compile))

    def stop(self) -> None:
        if self._compiler:
            self._compiler.kill()
            self._compiler.wait()


def _compile() -> None:
    os.nice(5)
    warming.warm()
