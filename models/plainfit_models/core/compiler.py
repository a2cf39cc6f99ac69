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


def _compiled(function: Function, **options: Any) -> Function:
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, njit(cache=True, **options)(function))
    except RuntimeError:  # No folder can be written, so each process compiles it anew.
        return cast(Function, njit(**options)(function))


def kernel(function: Function) -> Function:
    """It asks for Numba's runtime, or it would lack it when a borrowing kernel calls it."""
    return _compiled(function, _nrt=True)


def borrowing_kernel(function: Function) -> Function:
    """A kernel that makes no array, and so need not count references to those that it is given.

    Each count is an atomic write, which is slow in a small loop, and slower if threads share it.
    """
    return _compiled(function, _nrt=False)


def inlined_kernel(function: Function) -> Function:
    """A short kernel whose code is copied into its callers, and not compiled by itself."""
    return _compiled(function, inline="always")


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that the processor can do several at once."""
    return _compiled(function, fastmath={"reassoc", "contract", "nsz"})
