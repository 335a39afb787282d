"""Checks of the ops that make, cut, join and rearrange tensors."""

from __future__ import annotations

from tfcall_opt.dialects.tf.shapes.lattice import held_type
from tfcall_opt.dialects.tf.shapes.site import Site, sure
from tfcall_opt.dialects.tf.shapes.sizes import (
    UNKNOWN,
    axis_in,
    broadcast,
    equal_shape,
    equal_size,
    expect,
    known,
    may_be_equal,
    product,
    spell,
    total,
)
from tfcall_opt.dialects.tf.types import TfType
from tfcall_opt.dialects.tf.verifiers.checks import (
    Check,
    at_least,
    by_shape_rule,
    each,
    gives,
    like,
    operands_by_shape_rule,
)
from tfcall_opt.ir.types import element_of

# The masks of a strided slice are 32 bits wide, and one bit is kept for an implied ellipsis.
_MAX_CUTS = 31


def _axes_in_range(op: Site) -> None:
    for axis in op.constants(1) or ():
        axis_in(axis, len(op.shape(0)))


def _bitcast(op: Site) -> None:
    if known(op.shape(0)) is not None and None not in sure(op.op.result.type.shape):
        by_shape_rule(op)


def _broadcast_gradient(op: Site) -> None:
    broadcast(tuple(sure(op.constants(0))), tuple(sure(op.constants(1))))
    by_shape_rule(op)


def _concat(op: Site) -> None:
    """Without regard to the stated axis: the parts may differ along any one."""
    parts = [
        shape for shape in (op.shapes[1:] if op.name == "Concat" else op.shapes[:-1]) if shape is not None
    ]
    differing = [
        len({*filter(lambda size: isinstance(size, int), sizes)}) > 1 for sizes in zip(*parts, strict=False)
    ]
    expect(
        len({*map(len, parts)}) <= 1 and sum(differing) <= 1, f"cannot join {', '.join(map(spell, parts))}"
    )


def _concat_offset(op: Site) -> None:
    count = len(op.operands) - 1
    expect(count >= 2, f"needs at least 2 shapes, not {count}")
    expect(count == len(op.op.results), f"has {count} shapes, but {len(op.op.results)} results")
    op.shape(0, 0)
    equal_shape(*[op.shape(index + 1, 1) for index in range(count)])
    by_shape_rule(op)


def _gather(op: Site) -> None:
    batch_axes, indices = op.attribute("batch_dims"), op.operands[1].shape
    if indices is not None:
        expect(
            -len(indices) <= batch_axes <= len(indices), f"has {batch_axes} batch axes in {spell(indices)}"
        )
        batch_axes += len(indices) * (batch_axes < 0)
    axis = sure(op.axis(2, len(op.shape(0))))
    expect(axis >= batch_axes, f"cannot gather from axis {axis} with {batch_axes} batch axes")


def _one_hot(op: Site) -> None:
    axis, indices = op.attribute("axis"), op.operands[0].shape
    expect(
        axis >= -1 and (indices is None or axis <= len(indices)), f"has axis {axis}, which is out of range"
    )


def _pack(op: Site) -> None:
    axis_in(op.attribute("axis"), len(sure(equal_shape(*op.shapes))) + 1)


def _reshape(op: Site) -> None:
    wanted = op.constants(1)
    if wanted is None:
        gives(op, op.integers(1))
    elif 0 not in wanted:
        # An open size is taken at its word, although the rule could tell it from the others.
        is_static = known(op.operands[0].shape) is not None
        (by_shape_rule if is_static else operands_by_shape_rule)(op)
        gives(op, tuple([UNKNOWN if size == -1 else size for size in wanted]))


def _keeps_count(op: Site) -> None:
    have, want = (product(sure(known(shape))) for shape in (op.shape(0), op.facts[op.op.result].shape))
    expect(have == want, f"cannot turn {have} elements into {want}")


def _select(op: Site) -> None:
    condition, shape = op.operands[0].shape, equal_shape(*op.shapes[1:])
    if condition and shape is not None and len(condition) != len(shape):
        fits = len(condition) == 1 and may_be_equal(condition, shape[:1])
        expect(fits, f"cannot select from {spell(shape)} by {spell(condition)}")


def _shapes(op: Site) -> None:
    expect(len(op.operands) == len(op.op.results), f"needs {len(op.operands)} results")
    if () not in op.shapes:
        by_shape_rule(op)


def _slice(op: Site) -> None:
    shape, count = op.operands[0].shape, equal_size(op.shape(1, 1)[0], op.shape(2, 1)[0])
    if shape is not None:
        equal_size(count, len(shape))
        gives(op, (UNKNOWN,) * len(shape))
    starts, sizes = op.integers(1), op.integers(2)
    for full, start, size in zip(shape or (UNKNOWN,) * len(starts), starts, sizes, strict=False):
        end = total([part for part in (start, size) if isinstance(part, int) and part > 0])
        spare = full - end
        expect(
            not isinstance(spare, int) or spare >= 0, f"cannot take {size} at {start} from a size of {full}"
        )
    if op.constants(1) is not None:
        gives(op, tuple([size if isinstance(size, int) and size >= 0 else UNKNOWN for size in sizes]))


def _split_unevenly(op: Site) -> None:
    op.shape(2, 0)
    shape = op.shape(0, min_rank=1)
    equal_size(op.shape(1, 1)[0], len(op.op.results))
    axis = sure(op.axis(2, len(shape)))
    full, sizes = sure(known([shape[axis]]))[0], sure(op.constants(1))
    taken = sum(size for size in sizes if size >= 0)
    fits = (
        min(sizes, default=0) >= -1
        and sizes.count(-1) <= 1
        and (taken <= full if -1 in sizes else taken == full)
    )
    expect(fits, f"cannot split a size of {full} into {sizes}")


def _squeeze(op: Site) -> None:
    for axis in op.attribute("squeeze_dims"):
        axis_in(axis, len(op.shape(0)))


def _stitch(op: Site) -> None:
    count = len(op.operands) // 2
    expect(count, "needs at least one pair of indices and data")
    for indices, data in zip(op.shapes[:count], op.shapes[count:], strict=False):
        if indices is not None and data is not None:
            equal_shape(indices, data[: len(indices)])
    at_least(0, "indices", *range(count))(op)
    stated = [op.constants(index) for index in range(count)]
    if None not in stated:
        filled = {index for indices in stated for index in indices or ()}
        expect(len(filled) > max(filled, default=-1), "leaves a row of its result unfilled")
    by_shape_rule(op)


def _strided_slice(op: Site) -> None:
    lengths = [known(shape) for shape in op.shapes[1:4]]
    stated = [sizes for sizes in lengths if sizes is not None]
    expect(all(len(sizes) == 1 for sizes in stated), "needs vectors for its begin, end and strides")
    counts = {sizes[0] for sizes in stated}
    expect(len(counts) <= 1, "needs its begin, end and strides to be equally long")
    expect(max(counts, default=0) <= _MAX_CUTS, f"can cut at most {_MAX_CUTS} axes")
    expect(0 not in (op.constants(3) or ()), "has a stride of 0")
    expect(op.attribute("ellipsis_mask").bit_count() <= 1, "has more than one ellipsis")


def _scatter(op: Site) -> None:
    shape, depth = op.shape(0), op.shape(1)[-1]
    expect(
        not isinstance(depth, int) or depth <= len(shape),
        f"cannot index {spell(shape)} with {depth} coordinates",
    )


def _tile(op: Site) -> None:
    shape = op.shape(0)
    equal_size(op.shape(1, 1)[0], len(shape))
    by_shape_rule(op)


def _transpose(op: Site) -> None:
    shape, stated = op.shape(0), sure(op.op.result.type.shape)
    equal_size(equal_size(op.shape(1, 1)[0], len(shape)), len(stated))
    by_shape_rule(op)


def _holds_one_type(op: Site) -> None:
    expect(held_type(op.op.result.type), "needs the type of its result to state the one type that it holds")


def _handle(op: Site) -> None:
    """Unlike tf-opt, we can do with a handle that does not state what it holds."""
    element = element_of([*op.op.operands, *op.op.results][0].type)
    expect(not isinstance(element, TfType) or len(element.subtypes) <= 1, "needs a handle to one tensor")


def _variable_shape(op: Site) -> None:
    expect(may_be_equal((product(op.operands[0].shape or ()),), (1,)), "takes exactly one handle")
    by_shape_rule(op)


CHECKS: dict[str, Check] = {
    "All Any": _axes_in_range,
    "Bitcast": _bitcast,
    "BroadcastGradientArgs": _broadcast_gradient,
    "Concat ConcatV2": _concat,
    "ConcatOffset": _concat_offset,
    "Cumprod Cumsum CumulativeLogsumexp": each(_axes_in_range, by_shape_rule),
    "DynamicStitch": _stitch,
    "EmptyTensorList TensorListReserve": _holds_one_type,
    "GatherV2": _gather,
    "MatrixBandPart": like("[...] -> [...]"),
    "OneHot": each(_one_hot, at_least(0, "a depth", 1)),
    "Pack": _pack,
    "Reshape": each(at_least(-1, "sizes", 1), _reshape, _keeps_count),
    "Select": _select,
    "Shape ShapeN": _shapes,
    "Slice": each(at_least(0, "starts", 1), _slice),
    "Split Unpack": operands_by_shape_rule,
    "SplitV": _split_unevenly,
    "Squeeze": _squeeze,
    "StridedSlice StridedSliceGrad": _strided_slice,
    "TensorScatterUpdate": _scatter,
    "Tile": each(at_least(0, "multiples", 1), _tile),
    "Transpose": _transpose,
    "UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum": each(
        at_least(0, "a number of segments", 2), operands_by_shape_rule
    ),
    "VarHandleOp": _handle,
    "VariableShape": each(_handle, _variable_shape),
}
