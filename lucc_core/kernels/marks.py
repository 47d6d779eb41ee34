"""From a byte for each cell to the list of the cells that are marked."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe import numbers
from numba.extending import intrinsic

from .parallel import kernel

GROUP = 64
_trailing_zeros: Any = numbers.trailing_zeros
_intrinsic: Any = intrinsic


@_intrinsic
def _bits_at(_: Any, marks: Any, first: Any) -> Any:
    """A bit for each of the 64 bytes from `first` on. It takes an instruction that no loop compiles to."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, vector = context.make_array(marks)(context, builder, values[0]).data, ir.VectorType(ir.IntType(8), GROUP)
        group = builder.load(builder.bitcast(builder.gep(data, [values[1]]), vector.as_pointer()), align=1)
        return builder.bitcast(builder.icmp_unsigned("!=", group, ir.Constant(vector, None)), ir.IntType(GROUP))

    return types.uint64(marks, types.uint64), generate


@kernel
def list_marks(marks: np.ndarray, size: int, places: np.ndarray) -> int:
    """Write the places of the first `size` marks that are set, and return their number.

    `marks` must have room up to the next multiple of `GROUP`.
    """
    found = np.uint64(0)
    for x in range(size, (size + GROUP - 1) // GROUP * GROUP):
        marks[x] = 0
    for first in range(0, size, GROUP):
        bits = _bits_at(marks, np.uint64(first))
        while bits:
            places[found] = np.uint64(first) + _trailing_zeros(bits)
            found += np.uint64(1)
            bits &= bits - np.uint64(1)
    return int(np.int64(found))
