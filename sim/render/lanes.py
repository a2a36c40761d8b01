"""Sixteen numbers as one Numba value, so that kernels work on 4 x 4 pixels at a time.

Values are float32, int32 or boolean lanes. They take Python's operators, and a scalar beside
them is repeated. LLVM maps them to whatever vector unit the machine has. Each function below
writes the instructions for its operation: kernels call it without the first argument. Nothing
checks bounds, and nothing is reordered or fused unasked, so equal inputs round equally.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, models, register_model

LANES = 16
type Lanes = Any
type _Emitter = Callable[..., Any]
_I32 = ir.IntType(32)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, scalar: Any) -> None:
        self.scalar = scalar
        super().__init__(f"lanes({scalar})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        element = manager.lookup(kind.scalar).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, LANES))


_FLOATS, _INTS, _FLAGS = map(_LanesType, (types.float32, types.int32, types.boolean))


def _common(*kinds: Any) -> _LanesType:
    """The lanes that hold all of these values, or the elements of these arrays."""
    scalars = [getattr(kind, "scalar", getattr(kind, "dtype", kind)) for kind in kinds]
    if any(isinstance(scalar, types.Float) for scalar in scalars):
        return _FLOATS
    return _INTS if any(isinstance(scalar, types.Integer) for scalar in scalars) else _FLAGS


class _Call:
    """One call being compiled. Arguments are passed on as (value, Numba type)."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def spread(self, argument: Any, kind: _LanesType) -> Any:
        value, given = argument
        vector = self.context.get_value_type(kind)
        if isinstance(given, _LanesType):
            return value if given == kind else self.builder.sitofp(value, vector)
        return self.repeat(self.context.cast(self.builder, value, given, kind.scalar))

    def alike(self, *arguments: Any) -> list[Any]:
        kind = _common(*(given for _, given in arguments))
        return [self.spread(argument, kind) for argument in arguments]

    def repeat(self, scalar: Any) -> Any:
        empty = ir.VectorType(scalar.type, LANES)(ir.Undefined)
        return self.shuffle(self.builder.insert_element(empty, scalar, _I32(0)), [0] * LANES)

    def shuffle(self, vector: Any, order: list[int], second: Any = None) -> Any:
        indices = ir.VectorType(_I32, len(order))(order)
        return self.builder.shuffle_vector(vector, second or vector, indices)

    def llvm(self, name: str, result: Any, *values: Any) -> Any:
        kind = ir.FunctionType(result, [value.type for value in values])
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}")
        return self.builder.call(function, values)

    def address(self, array: Any, indices: Any, pointee: Any) -> Any:
        """Of an element of a C-ordered array; indices left off the end are zero."""
        value, kind = array
        assert kind.layout == "C"
        at = [self.context.cast(self.builder, *index, types.intp) for index in indices]
        at += [cgutils.intp_t(0)] * (kind.ndim - len(at))
        view = self.context.make_array(kind)(self.context, self.builder, value)
        pointer = cgutils.get_item_pointer(self.context, self.builder, kind, view, at)
        return self.builder.bitcast(pointer, pointee.as_pointer())


def _template(function: Any, result: Any) -> Any:
    def generic(_: Any, kinds: Any, _keywords: Any) -> Any:
        kind = result if isinstance(result, types.Type) else result(*kinds)
        return kind and signature(kind, *kinds)

    return type("Template", (AbstractTemplate,), {"key": function, "generic": generic})


def _lowering(emit: _Emitter) -> _Emitter:
    def lower(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return emit(_Call(context, builder), *zip(values, call.args, strict=True))

    return lower


def _returns(result: Any) -> Callable[[_Emitter], _Emitter]:
    """Makes an emitter callable in kernels. `result` is a type, or a function of the types."""

    def register(emit: _Emitter) -> _Emitter:
        infer_global(emit, types.Function(_template(emit, result)))
        lower_builtin(emit, types.VarArg(types.Any))(_lowering(emit))
        return emit

    return register


def _binary(on_floats: str, on_ints: str, call: _Call, a: Any, b: Any) -> Any:
    name = on_floats if _common(a[1], b[1]) == _FLOATS else on_ints
    return getattr(call.builder, name)(*call.alike(a, b))


def _compare(symbol: str, call: _Call, a: Any, b: Any) -> Any:
    real = _common(a[1], b[1]) == _FLOATS
    compare = call.builder.fcmp_ordered if real else call.builder.icmp_signed
    return compare(symbol, *call.alike(a, b))


def _define_operator(name: str, result: Callable[..., Any], emit: _Emitter) -> None:
    def typed(*kinds: Any) -> Any:
        return result(*kinds) if any(isinstance(kind, _LanesType) for kind in kinds) else None

    function = getattr(operator, f"__{name}__")
    infer_global(function)(_template(function, typed))
    for pair in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
        lower_builtin(function, *pair)(_lowering(emit))


for _name, _instructions in {
    "add": ("fadd", "add"),
    "sub": ("fsub", "sub"),
    "mul": ("fmul", "mul"),
    "truediv": ("fdiv", ""),
    "and": ("", "and_"),
    "or": ("", "or_"),
    "xor": ("", "xor"),
    "lshift": ("", "shl"),
    "rshift": ("", "lshr"),  # Fills with zeros.
}.items():
    _define_operator(_name, _common, partial(_binary, *_instructions))
    _define_operator(f"i{_name}", _common, partial(_binary, *_instructions))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define_operator(_name, lambda *_: _FLAGS, partial(_compare, _symbol))


@_returns(_common)
def spread(call: _Call, scalar: Any) -> Any:
    return call.alike(scalar)[0]


@_returns(_INTS)
def lane_numbers(call: _Call) -> Any:
    return ir.VectorType(_I32, LANES)(list(range(LANES)))


@_returns(_common)
def where(call: _Call, flags: Any, a: Any, b: Any) -> Any:
    return call.builder.select(flags[0], *call.alike(a, b))


@_returns(_common)
def least(call: _Call, a: Any, b: Any) -> Any:
    """The smaller, or `b` if either is NaN."""
    return call.builder.select(_compare("<", call, a, b), *call.alike(a, b))


@_returns(_common)
def most(call: _Call, a: Any, b: Any) -> Any:
    """The larger, or `b` if either is NaN."""
    return call.builder.select(_compare(">", call, a, b), *call.alike(a, b))


def _on_floats(name: str) -> _Emitter:
    def emit(call: _Call, *arguments: Any) -> Any:
        values = [call.spread(argument, _FLOATS) for argument in arguments]
        return call.llvm(f"{name}.v16f32", values[0].type, *values)

    return _returns(_FLOATS)(emit)


sqrt, floor, magnitude, with_sign = map(_on_floats, ("sqrt", "floor", "fabs", "copysign"))
fma = _on_floats("fmuladd")  # a * b + c


@_returns(_INTS)
def truncate(call: _Call, floats: Any) -> Any:
    """Towards zero. Clamp first: the result is undefined for NaN or out of range."""
    return call.builder.fptosi(floats[0], ir.VectorType(_I32, LANES))


@_returns(lambda kind: _INTS if kind == _FLOATS else _FLOATS)
def reinterpret(call: _Call, lanes: Any) -> Any:
    """The bits of floats as integers, or the reverse."""
    element = _I32 if lanes[1] == _FLOATS else ir.FloatType()
    return call.builder.bitcast(lanes[0], ir.VectorType(element, LANES))


@_returns(types.int64)
def bits(call: _Call, flags: Any) -> Any:
    """An integer whose bit n is lane n."""
    return call.builder.zext(call.builder.bitcast(flags[0], ir.IntType(LANES)), ir.IntType(64))


@_returns(types.int64)
def lowest_bit(call: _Call, number: Any) -> Any:
    return call.builder.cttz(number[0], cgutils.true_bit)


def _swap(step: int) -> _Emitter:
    def emit(call: _Call, lanes: Any) -> Any:
        return call.shuffle(lanes[0], [lane ^ step for lane in range(LANES)])

    return _returns(_common)(emit)


# Each pixel of a block gets its neighbour's value: across, and down.
swapped, swapped_rows = _swap(1), _swap(4)


@_returns(types.float32)
def largest(call: _Call, floats: Any) -> Any:
    vector = floats[0]
    for step in 8, 4, 2, 1:
        other = call.shuffle(vector, [lane ^ step for lane in range(LANES)])
        vector = most(call, (vector, _FLOATS), (other, _FLOATS))
    return call.builder.extract_element(vector, _I32(0))


def _stored(call: _Call, array: Any, count: int = LANES) -> Any:
    return ir.VectorType(call.context.get_data_type(array[1].dtype), count)


@_returns(lambda array, *_: _common(array))
def load(call: _Call, array: Any, *indices: Any) -> Any:
    """Sixteen elements from an index on, of float32, int32 or uint8."""
    stored = _stored(call, array)
    value = call.builder.load(call.address(array, indices, stored), align=1, typ=stored)
    narrow = array[1].dtype == types.uint8
    return call.builder.zext(value, ir.VectorType(_I32, LANES)) if narrow else value


class _WholeStore(ir.StoreInstr):  # type: ignore[misc]
    """Volatile. Or LLVM may make a masked store of it, which is very slow without AVX-512."""

    def descr(self, buf: list[str]) -> None:
        super().descr(buf)
        buf[-1] = buf[-1].replace("store ", "store volatile ", 1)


@_returns(types.none)
def store(call: _Call, lanes: Any, array: Any, *indices: Any) -> Any:
    stored = _stored(call, array)
    value = call.spread(lanes, _common(array[1]))
    value = call.builder.trunc(value, stored) if array[1].dtype == types.uint8 else value
    call.builder.store(value, call.address(array, indices, stored), align=1).__class__ = _WholeStore
    return call.context.get_dummy_value()


@_returns(types.none)
def store_block(call: _Call, lanes: Any, array: Any, *indices: Any) -> Any:
    """As 4 rows of 4, from the top left corner that the last two indices give."""
    *outer, row, column = indices
    top = call.context.cast(call.builder, *row, types.intp)
    for n in range(4):
        at = (*outer, (call.builder.add(top, top.type(n)), types.intp), column)
        part = call.shuffle(lanes[0], list(range(4 * n, 4 * n + 4)))
        call.builder.store(part, call.address(array, at, _stored(call, array, 4)), align=1)
    return call.context.get_dummy_value()


@_returns(types.none)
def store_rgb(call: _Call, words: Any, array: Any, *indices: Any) -> Any:
    """The low three bytes of each lane, packed into 48."""
    octets = call.builder.bitcast(words[0], _stored(call, array, 4 * LANES))
    packed = call.shuffle(octets, [n for n in range(4 * LANES) if n % 4 < 3])
    call.builder.store(packed, call.address(array, indices, packed.type), align=1)
    return call.context.get_dummy_value()


@_returns(types.none)
def prefetch(call: _Call, array: Any, *indices: Any) -> Any:
    """Starts an element on its way into the cache. Harmless out of bounds."""
    address = call.address(array, indices, ir.IntType(8))
    call.llvm("prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))
    return call.context.get_dummy_value()


def _joined(call: _Call, parts: list[Any]) -> Any:
    while len(parts) > 1:
        order = list(range(2 * parts[0].type.count))
        parts = [call.shuffle(a, order, b) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _alternate(odd: int) -> list[int]:
    """In each four lanes, every other one of the first vector's, then of the second's."""
    return [at + n + odd for at in range(0, LANES, 4) for n in (0, 2, LANES, LANES + 2)]


def _gather(width: int) -> _Emitter:
    def emit(call: _Call, array: Any, offsets: Any) -> Any:
        builder, run = call.builder, _stored(call, array, width)
        first, table = call.address(array, (), _I32), call.address(offsets, (), _I32)
        parts = []
        for lane in range(LANES):
            offset = builder.load(builder.gep(table, [_I32(lane)]), typ=_I32)
            start = builder.gep(first, [builder.zext(offset, cgutils.intp_t)])
            parts.append(builder.load(builder.bitcast(start, run.as_pointer()), align=4, typ=run))
        # Every shuffle stays within its four lanes, which is cheap on any vector unit.
        share = 4 // width
        rows = [
            _joined(call, [parts[at + n] for at in range(k, LANES, 4) for n in range(share)])
            for k in range(0, 4, share)
        ]
        for _ in range(width // 2):
            pairs = list(zip(rows[::2], rows[1::2], strict=True))
            rows = [call.shuffle(a, _alternate(odd), b) for odd in (0, 1) for a, b in pairs]
        return cgutils.pack_array(builder, rows)

    return _returns(lambda array, _: types.UniTuple(_common(array), width))(emit)


# `array.flat[offsets]`, `array.flat[offsets + 1]` and so on, for an array of 16 offsets.
gather_pairs, gather_quads = _gather(2), _gather(4)
