"""A Numba type for LLVM's generic vectors of LANES floats, which name no instruction set.

Vectors add, subtract and multiply, with each other and with numbers.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from dual_net.trunk.arithmetic.compiled import LANES, intrinsic

INDEX = ir.IntType(64)
FLOATS = ir.VectorType(ir.FloatType(), LANES)
WORDS = ir.VectorType(ir.IntType(32), LANES)
BYTES = ir.VectorType(ir.IntType(8), LANES)
CACHE_LINE = 64
FUSABLE = ("contract",)  # Lets a product and a sum become one instruction.


class VectorType(types.Type):  # type: ignore[misc]
    pass


VECTOR = VectorType("vector")
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))


# These write LLVM's code, for the intrinsics here and in the other files.


def broadcast(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, LANES)(None), number, INDEX(0))
    return builder.shuffle_vector(first, first, WORDS(None))


def moved(builder: Any, pointer: Any, offset: Any) -> Any:
    return builder.gep(pointer, [INDEX(offset) if isinstance(offset, int) else offset])


def read(builder: Any, pointer: Any, kind: Any = FLOATS) -> Any:
    return builder.load(builder.bitcast(pointer, kind.as_pointer()), align=1)


def write(builder: Any, pointer: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=1)


def prefetch(builder: Any, place: Any) -> None:
    """Asks for the line at this address, which need not exist, in the second-level cache."""
    pointer, word = builder.inttoptr(place, cgutils.voidptr_t), WORDS.element
    kind = ir.FunctionType(ir.VoidType(), [pointer.type, word, word, word])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [pointer, word(0), word(2), word(1)])


def _element(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The pointer for the first two arguments, which are a contiguous array and an index."""
    kind, index_kinds = signature.args[:2]
    array = context.make_array(kind)(context, builder, arguments[0])
    indexes = cgutils.unpack_tuple(builder, arguments[1])
    offset = INDEX(0)
    for axis, size in enumerate(cgutils.unpack_tuple(builder, array.shape)):
        if axis < len(indexes):
            index = context.cast(builder, indexes[axis], index_kinds[axis], types.intp)
            offset = builder.add(builder.mul(offset, size), index)
        else:
            offset = builder.mul(offset, INDEX(LANES) if axis == kind.ndim - 1 else size)
    return moved(builder, array.data, offset)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == VECTOR:
        return value
    return broadcast(builder, context.cast(builder, value, kind, types.float32))


# These are called by kernels. An `index` is a tuple. If it leaves out the array's last axes, they
# count as 0, and the very last must have LANES elements.


@intrinsic
def address(_: Any, array: Any, index: Any) -> Any:
    return types.CPointer(array.dtype)(array, index), _element


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """From an array of float32 or of uint8."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _element(context, builder, signature, arguments)
        if array.dtype == types.uint8:
            return builder.sitofp(builder.zext(read(builder, pointer, BYTES), WORDS), FLOATS)
        return read(builder, pointer)

    return VECTOR(array, index), generate


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Into an array of uint8, it rounds and stops at 255. No lane may then be negative."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        value = arguments[2]
        if array.dtype == types.uint8:
            value, most = builder.fadd(value, FLOATS(0.5)), FLOATS(255.0)
            value = builder.select(builder.fcmp_ordered("<", value, most), value, most)
            value = builder.trunc(builder.fptosi(value, WORDS), BYTES)
        write(builder, _element(context, builder, signature, arguments), value)

    return types.none(array, index, VECTOR), generate


@intrinsic
def zeros(_: Any) -> Any:
    return VECTOR(), lambda *_: FLOATS(None)


@intrinsic
def if_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if left > right else otherwise`. Any of them may be a number."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b, *choices = (
            _as_vector(context, builder, *pair)
            for pair in zip(arguments, signature.args, strict=True)
        )
        return builder.select(builder.fcmp_ordered(">", a, b), *choices)

    return VECTOR(left, right, then, otherwise), generate


def _define(operation: Any, instruction: str) -> None:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        operands = (_as_vector(context, builder, *pair) for pair in pairs)
        return getattr(builder, instruction)(*operands, flags=FUSABLE)

    type_callable(operation)(lambda _: lambda left, right: VECTOR if left == VECTOR else None)
    lower_builtin(operation, VectorType, types.Any)(generate)


for _name, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul")):
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, f"i{_name}"), _instruction)
