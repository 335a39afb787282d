"""Ops that pick parts of a tensor, or put parts into one."""

from __future__ import annotations

from tfcall_opt.dialects.tf.geometry import (
    strided_cuts,
)
from tfcall_opt.dialects.tf.shapes.signatures import signatures
from tfcall_opt.dialects.tf.shapes.site import (
    Learned,
    Site,
    rule,
    sure,
    unknown_sizes,
)
from tfcall_opt.dialects.tf.shapes.sizes import (
    UNKNOWN,
    ContradictionError,
    Size,
    Sizes,
    Unknown,
    axis_in,
    equal_shape,
    equal_size,
    expect,
    known,
    replaced,
    spell,
)

signatures(
    {
        "[...] -> [...]": """InplaceAdd InplaceSub InplaceUpdate ScatterNdNonAliasingAdd TensorScatterAdd
            TensorScatterMax TensorScatterMin TensorScatterSub TensorScatterUpdate TensorStridedSliceUpdate
            XlaDynamicUpdateSlice""",
        "-> [@2]": "ScatterNd XlaDynamicSlice",
        "[... ?] -> [... $1] [... $1]": "TopKV2",
        "[... ?] -> [... =k] [... =k]": "TopK",
        "[... ?] -> [...]": "NthElement",
        "* [...] -> [...]": "LowerBound UpperBound",
        "[n ?] [n] -> [n]": "InTopK InTopKV2",
        "[? ...] -> [? ...]": """SegmentMax SegmentMean SegmentMin SegmentProd SegmentSum SparseSegmentMean
            SparseSegmentSqrtN SparseSegmentSum""",
        "[? ...] -> [$2 ...]": "SegmentMaxV2 SegmentMinV2 SegmentProdV2 SegmentSumV2",
        "[? ...] -> [$3 ...]": """SparseSegmentMeanGrad SparseSegmentMeanWithNumSegments
            SparseSegmentSqrtNGrad SparseSegmentSqrtNWithNumSegments SparseSegmentSumGrad
            SparseSegmentSumWithNumSegments""",
        "-> [$1]": "Bincount",
        "-> [$2]": "HistogramFixedWidth",
    }
)


@rule("DenseBincount")
def _bin_counts(op: Site) -> Learned:
    """A scalar counts as a vector."""
    return (*op.shape(0)[:-1], op.integer(1))


@rule("Slice")
def _slice(op: Site) -> Learned:
    shape = op.operands[0].shape
    if shape is None:
        shape = unknown_sizes(equal_size(op.shape(1, 1)[0], op.shape(2, 1)[0]))
    starts, sizes = op.integers(1, len(shape)), op.integers(2, len(shape))
    for full, start, size in zip(shape, starts, sizes, strict=True):
        spare = full - start - (0 if size == -1 else size)
        if isinstance(spare, int) and spare < 0:
            raise ContradictionError(f"cannot take {spell(sizes)} at {spell(starts)} from {spell(shape)}")
    return tuple(
        [full - start if size == -1 else size for full, start, size in zip(shape, starts, sizes, strict=True)]
    )


@rule("StridedSlice")
def _strided_slice(op: Site) -> Learned:
    shape, steps = op.shape(0), op.integers(3)
    starts, stops = op.integers(1, len(steps)), op.integers(2, len(steps))
    expect(0 not in steps, "has a stride of 0")
    sizes, result = iter(shape), list[Size]()
    for cut in strided_cuts(op.op, len(shape), len(steps)):
        size, at = 1 if cut.kind == "new" else next(sizes), cut.position
        if cut.kind == "range":
            start, stop = None if cut.ignores_begin else starts[at], None if cut.ignores_end else stops[at]
            result.append(_range_length(size, start, stop, steps[at]))
        elif cut.kind != "element":
            result.append(size)
        elif isinstance(size, int) and isinstance(index := starts[at], int) and not cut.ignores_begin:
            expect(-size <= index < size, f"takes element {index} of an axis of size {size}")
    return tuple(result)


def _range_length(size: Size, start: Size | None, stop: Size | None, step: Size) -> Size:
    if (step == 1 and start in (None, 0) and stop in (None, size)) or (start, stop, step) == (None, None, -1):
        return size
    if (
        isinstance(size, Unknown)
        or isinstance(start, Unknown)
        or isinstance(stop, Unknown)
        or isinstance(step, Unknown)
    ):
        return UNKNOWN
    return len(range(size)[start:stop:step])


def gathered(source: Sizes, indices: Sizes, axis: int, batch_axes: int) -> Sizes:
    batch_axes += len(indices) if batch_axes < 0 else 0
    if not 0 <= batch_axes <= min(axis, len(indices)) or axis >= len(source):
        raise ContradictionError(
            f"cannot gather from axis {axis} of {spell(source)} with {batch_axes} batch axes"
        )
    return replaced(source, axis, *indices[batch_axes:])


@rule("Gather GatherV2")
def _gather(op: Site) -> Learned:
    source, indices, batch_axes = op.shape(0, min_rank=1), op.shape(1), op.attribute("batch_dims", 0)
    axis = 0 if op.name == "Gather" else op.axis(2, len(source))
    if axis is None:
        return unknown_sizes(len(gathered(source, indices, len(source) - 1, batch_axes)))
    return gathered(source, indices, axis, batch_axes)


def gathered_slices(source: Sizes, indices: Sizes) -> Sizes:
    [depth] = sure(known(indices[-1:]))
    expect(depth <= len(source), f"cannot index {spell(source)} with {depth} coordinates")
    return (*indices[:-1], *source[depth:])


@rule("GatherNd")
def _gather_slices(op: Site) -> Learned:
    return gathered_slices(op.shape(0), op.shape(1, min_rank=1))


@rule("UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum UnsortedSegmentJoin")
def _unsorted_segments(op: Site) -> Learned:
    shape, segments = op.shape(0), op.shape(1)
    equal_shape(shape[: len(segments)], segments)
    return (op.integer(2), *shape[len(segments) :])


@rule("DynamicPartition")
def _partition(op: Site) -> list[Learned]:
    return op.each_result((UNKNOWN, *op.shape(0)[len(op.shape(1)) :]))


@rule("DynamicStitch ParallelDynamicStitch")
def _stitch(op: Site) -> Learned:
    count = len(op.operands) // 2
    pairs = zip(op.shapes[:count], op.shapes[count:], strict=False)
    rows = [data[len(indices) :] for indices, data in pairs if indices is not None and data is not None]
    indices = known([index for operand in op.operands[:count] for index in operand.elements or (UNKNOWN,)])
    return (max(indices) + 1 if indices else UNKNOWN, *sure(equal_shape(*rows)))


@rule("Where")
def _where(op: Site) -> Learned:
    shape, flags = op.operands[0].shape, op.constants(0)
    return (UNKNOWN if flags is None else sum(map(bool, flags)), UNKNOWN if shape is None else len(shape))


@rule("Unique UniqueWithCounts")
def _unique(op: Site) -> list[Learned]:
    numbers = op.constants(0)
    count = UNKNOWN if numbers is None else len({*numbers})
    return [(count,), op.shape(0, 1), (count,)]


@rule("UniqueV2 UniqueWithCountsV2")
def _unique_along(op: Site) -> list[Learned]:
    shape = op.shape(0)
    axis = op.axis(1, len(shape))
    if axis is None:
        return [unknown_sizes(len(shape)), (UNKNOWN,), (UNKNOWN,)]
    return [replaced(shape, axis, UNKNOWN), (shape[axis],), (UNKNOWN,)]


@rule("ApproxTopK")
def _approximate_top(op: Site) -> list[Learned]:
    shape = op.shape(0)
    count = op.attribute("k") if op.attribute("aggregate_to_topk") else UNKNOWN
    return op.each_result(replaced(shape, axis_in(op.attribute("reduction_dimension"), len(shape)), count))
