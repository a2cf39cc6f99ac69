"""How kernels are compiled. Copying one array into a slice of another takes seconds to compile."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    return cast(Function, njit(cache=True, nogil=True, error_model="numpy")(function))


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that the processor can do several at once."""
    options = {"reassoc", "contract", "nsz"}
    compiler = njit(cache=True, nogil=True, error_model="numpy", fastmath=options)
    return cast(Function, compiler(function))
