"""Which constants are weights, and which of their axes count the output channels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

from tfcall_opt.dialects.tf.control_flow import LOOPS, bodies_of, passed_indices
from tfcall_opt.dialects.tf.executor.ops import YIELD
from tfcall_opt.dialects.tf.traits import IDENTITIES, RESHAPING, before_identities
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.symbols import SymbolTables
from tfcall_opt.ir.types import FloatType, TensorType, element_of
from tfcall_opt.transforms.quantize.rounding import Array


def _named(names: str) -> list[str]:
    return [f"tf.{name}" for name in names.split()]


# By op and operand: the axes of the output channels.
_FIXED = {
    **{(name, 1): (-1,) for name in _named("Conv Conv2D Conv3D _FusedConv2D XlaConvV2 XlaDot XlaDotV2")},
    **{(name, 1): (-2,) for name in _named("Conv2DBackpropInput Conv3DBackpropInputV2")},
    ("tf.DepthwiseConv2dNative", 1): (-2, -1),
    ("tf.DepthwiseConv2dNativeBackpropInput", 1): (-2,),
    ("tf.LSTMBlockCell", 3): (-1,),
    **{(name, 4): (-1,) for name in _named("BlockLSTM BlockLSTMV2")},
    **{("tf.GRUBlockCell", position): (-1,) for position in (2, 3)},
    **{(name, 0): (0,) for name in _named("Gather GatherNd SparseSegmentSum SparseSegmentMean")},
    ("tf.SparseSegmentSqrtN", 0): (0,),
}
# The attributes that transpose each operand.
_PRODUCTS = {
    **dict.fromkeys(_named("MatMul _FusedMatMul SparseMatMul"), ("transpose_a", "transpose_b")),
    **dict.fromkeys(_named("BatchMatMul BatchMatMulV2 BatchMatMulV3"), ("adj_x", "adj_y")),
    "tf.SparseTensorDenseMatMul": ("", "", "", "adjoint_b"),
}
# These keep the axes of the operand at that position, if they keep its rank.
_KEEP_AXES = {
    **dict.fromkeys(_named("Cast Slice StridedSlice SplitV ReverseV2 Pad XlaSharding"), 0),
    **dict.fromkeys(("tf_executor.Enter", "tf_executor.Switch"), 0),
    "tf.Split": 1,
}
# For each axis of a value, the axes of the constant that it stands for.
_Origins = tuple[tuple[int, ...], ...]


class Reader(NamedTuple):
    """An op that multiplies by a constant, or looks up its rows."""

    op: Operation
    channels: tuple[int, ...]


def readers_of(constant: Value, symbols: SymbolTables) -> list[Reader]:
    """Those that it reaches through ops that only move it, calls, branches and loops."""
    rank = len(constant.type.shape or ())
    pending: list[tuple[Value, _Origins]] = [(constant, tuple([(axis,) for axis in range(rank)]))]
    readers, seen = [], {constant}
    for value, origins in pending:
        for user, position in value.uses:
            if (axes := _channel_axes(user, position, len(origins))) is not None:
                readers.append(Reader(user, tuple(sorted(at for axis in axes for at in origins[axis]))))
            for moved, after in _moves(user, position, origins, symbols):
                # Once cast to integers, it may be an index.
                if moved not in seen and isinstance(element_of(moved.type), FloatType):
                    seen.add(moved)
                    pending.append((moved, after))
    return readers


def gathered_axis(op: Operation, rank: int) -> int | None:
    """Of a plain gather's table."""
    if op.name == "tf.GatherV2" and not op.attribute("batch_dims"):
        axis = op.operands[2].constant()
        return int(axis) % rank if axis is not None and not axis.ndim else None
    return 0 if op.name == "tf.Gather" else None


def _channel_axes(op: Operation, position: int, rank: int) -> Sequence[int] | None:
    if rank < 2:
        return None
    if op.name in _PRODUCTS and (transposed := _PRODUCTS[op.name][position : position + 1]) not in (
        (),
        ("",),
    ):
        return (-1,) if bool(op.attribute(transposed[0])) == (position == 0) else (-2,)
    if op.name == "tf.Einsum" and len(op.operands) == 2:
        operands, _, result = op.attribute("equation").partition("->")
        before, _, after = operands.split(",")[position].partition("...")
        letters = [*enumerate(before), *enumerate(after, -len(after))]
        return [axis for axis, letter in letters if letter in result and -rank <= axis < rank]
    if op.name == "tf.GatherV2" and position == 0:
        return (gathered_axis(op, rank) or 0,)
    return _FIXED.get((op.name, position))


def _moves(
    op: Operation, position: int, origins: _Origins, symbols: SymbolTables
) -> Iterator[tuple[Value, _Origins]]:
    if op.name in IDENTITIES:
        yield op.results[position], origins
    elif op.info is YIELD and op.parent:
        yield op.parent.results[position], origins
    elif op.name == "tf.Transpose" and position == 0:
        if (order := op.operands[1].constant()) is not None and len(order) == len(origins):
            yield op.result, tuple([origins[axis] for axis in order])
    elif op.name in RESHAPING and position == 0:
        old, new = op.operands[0].type, op.result.type
        if isinstance(old, TensorType) and isinstance(new, TensorType) and old.sizes and new.sizes:
            yield op.result, _reshaped(origins, old.sizes, new.sizes)
    elif _KEEP_AXES.get(op.name) == position or op.name == "tf.ConcatV2":
        for result in op.results:
            if result.type.shape is None or len(result.type.shape) == len(origins):
                yield result, origins
    elif (bodies := bodies_of(op, symbols)) and position in (passed := passed_indices(op)):
        index = position - passed.start
        for argument in [argument for body in bodies for argument in body.blocks[0].arguments[index:][:1]]:
            if op.name not in LOOPS or _is_unchanged(bodies[1].blocks[0].arguments[index]):
                yield argument, origins


def _is_unchanged(carried: Value) -> bool:
    assert carried.block is not None
    return before_identities(carried.block.terminator.operands[carried.index]) is carried


def _reshaped(origins: _Origins, old: Sequence[int], new: Sequence[int]) -> _Origins:
    """A new axis stands for each old one that shares some of its strides."""

    def spans(sizes: Sequence[int]) -> list[tuple[int, int]]:
        return [(prod(sizes[:axis]), prod(sizes[: axis + 1])) for axis in range(len(sizes))]

    return tuple(
        tuple(
            at
            for (low, high), sources in zip(spans(old), origins, strict=False)
            if max(low, start) < min(high, stop)
            for at in sources
        )
        for start, stop in spans(new)
    )


def with_one_channel_axis(array: Array, readers: Sequence[Reader]) -> tuple[Array, int]:
    """The array with its neighbouring axes of channels made one, and that axis.

    Of readers that disagree, a gather decides, since it needs the scales of its rows.
    """
    if sum(size > 1 for size in array.shape) < 2:
        return array.reshape(1, -1), 0
    ordered = sorted(readers, key=lambda reader: gathered_axis(reader.op, array.ndim) is None)
    wanted = ordered[0].channels if ordered else ()
    stop = max(wanted, default=array.ndim - 1) + 1
    start = next(axis for axis in range(stop) if {*range(axis, stop - 1)} <= {*wanted})
    # Each channel needs several elements, or its scale would take the room that was saved.
    while start < stop - 1 and prod(array.shape[start:stop]) == array.size:
        start += 1
    return array.reshape(*array.shape[:start], -1, *array.shape[stop:]), start
