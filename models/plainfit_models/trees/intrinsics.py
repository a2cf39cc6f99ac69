"""A few instructions that kernels inline. Each is also the plain Python that it equals.

Numba does not notice a change here, so delete `__pycache__` after making one.
"""

import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload, register_jitable

from plainfit_models.core.compiler import Array

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


def add_pair(sums: Array, index: int, pairs: Array, row: int) -> None:
    """Add a row of two 64-bit integers to another, as one vector addition."""
    sums[index] += pairs[row]


def prefetch(matrix: Array, row: int) -> None:
    """Start to fetch a row from memory, for later."""


def lowest_bit(bits: int) -> int:
    """The index of the lowest bit that is set."""
    return (int(bits) & -int(bits)).bit_length() - 1


def atomic_read(counters: Array, row: int) -> int:
    """Read the first 64-bit integer of a row, and see all that was written before it was."""
    return int(counters[row, 0])


def atomic_add(counters: Array, row: int, amount: int) -> None:
    counters[row, 0] += amount


def atomic_exchange(counters: Array, row: int, value: int) -> int:
    """Set a counter, and return what it held."""
    held, counters[row, 0] = int(counters[row, 0]), value
    return held


def yield_core() -> None:
    """Let any other thread that is waiting for this core run."""
    os.sched_yield()


def sleep(microseconds: int) -> None:
    time.sleep(microseconds / 1e6)


@register_jitable
def random_share(seed: int, key: int) -> float:
    """A number from 0 up to 1 that looks random, and depends on nothing but the arguments."""
    mixed = (np.uint64(seed) + np.uint64(key)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return float(np.int64(mixed >> np.uint64(11))) / 2.0**53


@intrinsic
def _add_pair(_: Any, sums: Any, position: Any, pairs: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(first: int) -> Any:
            kinds = signature.args
            data = context.make_array(kinds[first])(context, builder, arguments[first]).data
            index = context.cast(builder, arguments[first + 1], kinds[first + 1], types.intp)
            return builder.gep(data, [builder.add(index, index)])

        vector = ir.VectorType(_INT64, 2).as_pointer()
        target, source = (builder.bitcast(address(first), vector) for first in (0, 2))
        total = builder.add(builder.load(target, align=8), builder.load(source, align=8))
        builder.store(total, target, align=8)

    return types.void(sums, position, pairs, row), generate


def _address_of_row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """For an instruction whose first two arguments are a matrix and the index of a row."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    start = builder.bitcast(array.data, cgutils.voidptr_t)
    return builder.gep(start, [builder.mul(index, builder.extract_value(array.strides, 0))])


@intrinsic
def _prefetch(_: Any, matrix: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address_of_row(context, builder, signature, arguments)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, into_every_cache, as_data = _INT32(0), _INT32(3), _INT32(1)
        builder.call(function, [address, for_reading, into_every_cache, as_data])

    return types.void(matrix, row), generate


@intrinsic
def _lowest_bit(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.uint64), generate


@intrinsic
def _atomic_read(_: Any, counters: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address_of_row(context, builder, signature, arguments)
        return builder.load_atomic(builder.bitcast(address, _INT64.as_pointer()), "acquire", 8)

    return types.int64(counters, row), generate


def _atomic(operation: str) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address_of_row(context, builder, signature, arguments)
        counter = builder.bitcast(address, _INT64.as_pointer())
        return builder.atomic_rmw(operation, counter, arguments[2], "seq_cst")

    def signed(_: Any, counters: Any, row: Any, value: Any) -> Any:
        return types.int64(counters, row, types.int64), generate

    return intrinsic(signed)


def _call_libc(builder: Any, name: str, arguments: Any) -> None:
    kind = ir.FunctionType(_INT32, [each.type for each in arguments])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@intrinsic
def _yield_core(_: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _call_libc(builder, "sched_yield", arguments)

    return types.void(), generate


@intrinsic
def _sleep(_: Any, microseconds: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _call_libc(builder, "usleep", arguments)

    return types.void(types.uint32), generate


def _compile_as(function: Callable[..., Any], instruction: Any) -> None:
    overload(function, strict=False)(lambda *values: lambda *values: instruction(*values))


_compile_as(add_pair, _add_pair)
_compile_as(prefetch, _prefetch)
_compile_as(lowest_bit, _lowest_bit)
_compile_as(atomic_read, _atomic_read)
_compile_as(atomic_add, _atomic("add"))
_compile_as(atomic_exchange, _atomic("xchg"))
_compile_as(yield_core, _yield_core)
_compile_as(sleep, _sleep)
