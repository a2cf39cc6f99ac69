"""How kernels, the loops in the `*_kernels.py` modules, are compiled by Numba.

Numba is large and slow to import, so those modules are imported inside the functions that need
them. Kernels that call each other share a file, because the compile cache is kept file by file.
Kernels avoid copying one array into a slice of another, which takes seconds to compile.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """It asks for Numba's runtime, or it would lack it when a borrowing kernel calls it."""
    return cast(Function, njit(cache=True, nogil=True, error_model="numpy", _nrt=True)(function))


def borrowing_kernel(function: Function) -> Function:
    """A kernel that makes no array, and so need not count references to those that it is given.

    Each count is an atomic write, which is slow in a small loop, and slower if threads share it.
    """
    compiler = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
    return cast(Function, compiler(function))


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that the processor can do several at once."""
    options = {"reassoc", "contract", "nsz"}
    compiler = njit(cache=True, nogil=True, error_model="numpy", fastmath=options)
    return cast(Function, compiler(function))
