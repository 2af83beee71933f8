"""Teaches numba a number that is 16 numbers at once. Kernels use it through `lanes`.

This is the only file that speaks LLVM. LLVM maps its vectors onto whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    make_attribute_wrapper,
    models,
    register_model,
    type_callable,
)
from numba.np.arrayobj import populate_array

WIDTH = 16

_ALIGNMENT = 4 * WIDTH
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)


class RealLanes(types.Type):
    """16 float32."""


class ComplexLanes(types.Type):
    """16 complex64, as their real parts and their imaginary parts."""


class InterleavedLanes(ComplexLanes):
    """The same, but laid out in memory as NumPy lays them out."""

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.exact if other == COMPLEX else None

    def can_convert_to(self, context: Any, other: Any) -> Any:
        return Conversion.exact if other == COMPLEX else None

    def unify(self, context: Any, other: Any) -> Any:
        return COMPLEX if other == COMPLEX else None


REAL = RealLanes("RealLanes")
COMPLEX = ComplexLanes("ComplexLanes")
INTERLEAVED = InterleavedLanes("InterleavedLanes")


@register_model(RealLanes)
class _RealModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


@register_model(ComplexLanes)
class _ComplexModel(models.StructModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, [("real", REAL), ("imag", REAL)])


@register_model(InterleavedLanes)
class _InterleavedModel(_ComplexModel):
    def as_data(self, builder: Any, value: Any) -> Any:
        order = [lane + part for lane in range(WIDTH) for part in (0, WIDTH)]
        return _shuffled(builder, value, order[:WIDTH], order[WIDTH:])

    def from_data(self, builder: Any, value: Any) -> Any:
        return _shuffled(builder, value, range(0, 2 * WIDTH, 2), range(1, 2 * WIDTH, 2))

    def load_from_data_pointer(self, builder: Any, pointer: Any, align: Any = None) -> Any:
        return self.from_data(builder, builder.load(pointer, align=align))


make_attribute_wrapper(ComplexLanes, "real", "real")
make_attribute_wrapper(ComplexLanes, "imag", "imag")
lower_cast(ComplexLanes, ComplexLanes)(lambda context, builder, old, new, value: value)


def _shuffled(builder: Any, pair: Any, *orders: Any) -> Any:
    halves = cgutils.unpack_tuple(builder, pair, 2)
    picks = [builder.shuffle_vector(*halves, _INTEGERS(list(order))) for order in orders]
    return cgutils.make_anonymous_struct(builder, picks)


def _parts(context: Any, builder: Any, kind: Any, value: Any) -> list[Any]:
    """Any operand as vectors: its real part and, if it has one, its imaginary part."""
    if isinstance(kind, RealLanes):
        return [value]
    if isinstance(kind, ComplexLanes):
        return list(cgutils.unpack_tuple(builder, value, 2))
    if isinstance(kind, types.Complex):
        scalars = cgutils.unpack_tuple(builder, context.cast(builder, value, kind, types.complex64))
    else:
        scalars = [context.cast(builder, value, kind, types.float32)]
    firsts = [builder.insert_element(_FLOATS(None), each, ir.IntType(32)(0)) for each in scalars]
    return [builder.shuffle_vector(first, first, _INTEGERS(None)) for first in firsts]


def _operator(*functions: Any, real: bool = False) -> Callable[[Any], None]:
    """Define `functions` of lanes and scalars by `emit(builder, *operands' parts) -> parts`."""

    def result(*kinds: Any) -> Any:
        if not any(isinstance(kind, RealLanes | ComplexLanes) for kind in kinds):
            return None
        if not any(isinstance(kind, ComplexLanes | types.Complex) for kind in kinds):
            return REAL
        return None if real else COMPLEX

    def define(emit: Any) -> None:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = zip(signature.args, values, strict=True)
            parts = emit(builder, *(_parts(context, builder, *each) for each in operands))
            return cgutils.make_anonymous_struct(builder, parts) if parts[1:] else parts[0]

        kinds = (RealLanes, ComplexLanes)
        pairs = [(a, b) for a in kinds for b in (*kinds, types.Number)]
        for function in functions:
            type_callable(function)(lambda context: lambda a, b: result(a, b))
            for pair in [*pairs, *((types.Number, kind) for kind in kinds)]:
                lower_builtin(function, *pair)(lower)

    return define


@_operator(operator.add, operator.iadd)
def _add(builder: Any, a: Any, b: Any) -> Any:
    return [*map(builder.fadd, a, b), *a[len(b) :], *b[len(a) :]]


@_operator(operator.sub, operator.isub)
def _subtract(builder: Any, a: Any, b: Any) -> Any:
    return [*map(builder.fsub, a, b), *a[len(b) :], *map(builder.fneg, b[len(a) :])]


@_operator(operator.mul, operator.imul)
def _multiply(builder: Any, a: Any, b: Any) -> Any:
    products = [builder.fmul(left, right) for left in a for right in b]
    if len(products) < 4:
        return products
    return [builder.fsub(products[0], products[3]), builder.fadd(products[1], products[2])]


@_operator(operator.truediv, operator.itruediv, real=True)
def _divide(builder: Any, a: Any, b: Any) -> Any:
    return [builder.fdiv(*a, *b)]


@_operator(operator.gt, real=True)
def _greater(builder: Any, a: Any, b: Any) -> Any:
    return [builder.uitofp(builder.fcmp_ordered(">", *a, *b), _FLOATS)]


@_operator(max, real=True)
def _larger(builder: Any, a: Any, b: Any) -> Any:
    return [builder.select(builder.fcmp_ordered(">", *a, *b), *a, *b)]


@_operator(min, real=True)
def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return [builder.select(builder.fcmp_ordered("<", *a, *b), *a, *b)]


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, arguments, fastmath=("reassoc",))


def _of_reals(result: Any, emit: Callable[[Any, Any], Any]) -> Any:
    """The function of real lanes that `emit(builder, vector)` writes out."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *values)

    return intrinsic(lambda context, lanes: (result(REAL), lower))


sqrt = _of_reals(REAL, lambda b, x: _call(b, "sqrt", _FLOATS, x))
floor = _of_reals(REAL, lambda b, x: _call(b, "floor", _FLOATS, x))
total = _of_reals(
    types.float32, lambda b, x: _call(b, "vector.reduce.fadd", ir.FloatType(), ir.FloatType()(0), x)
)
to_bits = _of_reals(REAL, lambda b, x: b.sitofp(b.bitcast(x, _INTEGERS), _FLOATS))
from_bits = _of_reals(REAL, lambda b, x: b.bitcast(b.fptosi(x, _INTEGERS), _FLOATS))


@intrinsic
def broadcast(typing_context: Any, scalar: Any) -> Any:
    """A real or complex number in every lane."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = _parts(context, builder, scalar, *values)
        return cgutils.make_anonymous_struct(builder, parts) if parts[1:] else parts[0]

    return (COMPLEX if isinstance(scalar, types.Complex) else REAL)(scalar), lower


@intrinsic
def conj(typing_context: Any, lanes: Any) -> Any:
    """The complex conjugate."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        real, imag = _parts(context, builder, lanes, *values)
        return cgutils.make_anonymous_struct(builder, [real, builder.fneg(imag)])

    return COMPLEX(lanes), lower


def _array(
    context: Any, builder: Any, kind: Any, data: Any, shape: list[Any], owner: Any = None
) -> Any:
    """A C-ordered array of lanes. With no `owner`, something else must keep its memory alive."""
    item = context.get_data_type(kind.dtype)
    strides = [cgutils.intp_t(context.get_abi_sizeof(item))]
    for size in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], size))
    array = context.make_array(kind)(context, builder)
    data = builder.bitcast(data, item.as_pointer())
    populate_array(array, data, shape, strides, itemsize=strides[-1], meminfo=owner)
    return array._getvalue()


@intrinsic
def in_lanes(typing_context: Any, array: Any) -> Any:
    """A view of a kernel's float32 or complex64 argument, with 16 of its last axis an item."""
    dtype = {types.float32: REAL, types.complex64: INTERLEAVED}.get(array.dtype)
    if dtype is None or array.layout != "C":
        return None
    kind = types.Array(dtype, array.ndim, "C", aligned=False)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, *values)
        *shape, frames = cgutils.unpack_tuple(builder, source.shape)
        groups = builder.udiv(frames, cgutils.intp_t(WIDTH))
        return _array(context, builder, kind, source.data, [*shape, groups])

    return kind(array), lower


def _empty(dtype: Any, *, on_stack: bool) -> Any:
    def typed(typing_context: Any, shape: Any) -> Any:
        kind = types.Array(dtype, len(shape), "C")

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            sizes = cgutils.unpack_tuple(builder, *values)
            count = cgutils.intp_t(1)
            for size in sizes:
                count = builder.mul(count, size)
            item = context.get_data_type(dtype)
            if on_stack:
                return _array(context, builder, kind, builder.alloca(item, count), sizes)
            size = builder.mul(count, cgutils.intp_t(context.get_abi_sizeof(item)))
            owner = context.nrt.meminfo_alloc_aligned(builder, size, _ALIGNMENT)
            data = context.nrt.meminfo_data(builder, owner)
            return _array(context, builder, kind, data, sizes, owner)

        return kind(types.UniTuple(types.intp, len(shape))), lower

    return intrinsic(typed)


real_scratch = _empty(REAL, on_stack=True)
complex_scratch = _empty(COMPLEX, on_stack=True)
real_array = _empty(REAL, on_stack=False)
complex_array = _empty(COMPLEX, on_stack=False)
