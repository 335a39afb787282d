"""Ops that make tensors, or rearrange all of one."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Sequence

from tfcall_opt.dialects.tf.shapes.facts import Fact, tensor_type
from tfcall_opt.dialects.tf.shapes.signatures import signatures
from tfcall_opt.dialects.tf.shapes.site import (
    Learned,
    Site,
    UnsureError,
    rule,
    sure,
    unknown_sizes,
)
from tfcall_opt.dialects.tf.shapes.sizes import (
    UNKNOWN,
    ContradictionError,
    Size,
    Sizes,
    axis_in,
    divided,
    equal_shape,
    equal_size,
    expect,
    from_shape,
    known,
    may_be_equal,
    product,
    replaced,
    spell,
    total,
)
from tfcall_opt.dialects.tf.types import TfType
from tfcall_opt.ir.attributes import type_of
from tfcall_opt.ir.elements import DenseAttr, element_bytes, is_numeric
from tfcall_opt.ir.types import FloatType, Type, element_of

signatures(
    {
        "-> []": "Rank Size StatelessRandomGetAlg",
        "* -> [@0]": """Empty Fill ParameterizedTruncatedNormal RandomStandardNormal RandomUniform
            RandomUniformInt StatelessParameterizedTruncatedNormal StatelessRandomBinomial
            StatelessRandomGammaV2 StatelessRandomGammaV3 StatelessRandomNormal StatelessRandomNormalV2
            StatelessRandomPoisson StatelessRandomUniform StatelessRandomUniformFullInt
            StatelessRandomUniformFullIntV2 StatelessRandomUniformInt StatelessRandomUniformIntV2
            StatelessRandomUniformV2 StatelessTruncatedNormal StatelessTruncatedNormalV2 StridedSliceGrad
            TruncatedNormal""",
        "* [...] -> [@0 ...]": "RandomGamma RandomPoisson RandomPoissonV2",
        "-> [1] [2] []": "StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg",
        "[...] -> [...]": """DebugIdentityV2 DebugIdentityV3 MatrixBandPart MatrixSetDiag MatrixSetDiagV2
            MatrixSetDiagV3 Print Reverse ReverseV2 Roll StatelessShuffle XlaSharding""",
        "[... n] -> [... n n]": "MatrixDiag",
        "[...] [n] -> [n ...]": "UnravelIndex",
        "[...] -> [... ...]": "Diag",
        "[n] -> [n]": "InvertPermutation",
        "-> [?] [?]": "ListDiff",
        "-> [$2]": "LinSpace",
    }
)


@rule("Const HostConst")
def _constant(op: Site) -> Learned:
    fact = op.facts[op.op.result]
    return from_shape(sure(type_of(sure(op.op.attrs.get("value")))).shape) if fact.elements is None else fact


@rule("Identity IdentityN Snapshot StopGradient PreventGradient DeepCopy GuaranteeConst RefIdentity")
def _unchanged(op: Site) -> list[Learned]:
    return [*op.operands]


@rule("ZerosLike")
def _same_type(op: Site) -> Learned:
    return Fact(op.operands[0].type, op.operands[0].shape)


@rule("Cast")
def _cast(op: Site) -> Learned:
    source = op.operands[0]
    return source._replace(elements=None) if source.elements else source


@rule("Placeholder PlaceholderV2 PlaceholderWithDefault FakeParam")
def _stated_shape(op: Site) -> Learned:
    """A default says nothing, since any other tensor may be fed in its place."""
    return from_shape(op.attribute("shape"))


@rule("EnsureShape")
def _ensure_shape(op: Site) -> Learned:
    source = op.operands[0]
    shape = equal_shape(source.shape, from_shape(op.attribute("shape")))
    return source._replace(type=tensor_type(shape, element_of(source.type)), shape=shape)


@rule("Shape ShapeN")
def _shape(op: Site) -> list[Learned]:
    return [(UNKNOWN if shape is None else len(shape),) for shape in op.shapes]


@rule("BroadcastArgs")
def _broadcast_arguments(op: Site) -> Learned:
    lengths = known([*op.shape(0, 1), *op.shape(1, 1)])
    return (max(lengths) if lengths else UNKNOWN,)


@rule("BroadcastGradientArgs")
def _broadcast_axes(op: Site) -> list[Learned]:
    first, second = op.constants(0), op.constants(1)
    if first is None or second is None:
        return [(UNKNOWN,), (UNKNOWN,)]
    rank = max(len(first), len(second))
    return [(0 if first == second else sizes.count(1) + rank - len(sizes),) for sizes in (first, second)]


@rule("Bitcast")
def _bitcast(op: Site) -> Learned:
    source, target = (_bytes_per_element(value.type) for value in (op.op.operands[0], op.op.result))
    if source >= target:
        return op.shape(0) if source == target else (*op.shape(0), source // target)
    *rest, last = op.shape(0, min_rank=1)
    equal_size(last, target // source)
    return tuple(rest)


def _bytes_per_element(type: Type) -> int:
    element = element_of(type)
    if isinstance(element, TfType):
        return int(sure(re.fullmatch(r"qu?int(\d+)", element.name))[1]) // 8
    if not is_numeric(element):
        raise UnsureError
    return element_bytes(element)


@rule("Range")
def _range(op: Site) -> Learned:
    start, limit, step = map(op.integer, range(3))
    if isinstance(start, int) and isinstance(limit, int) and isinstance(step, int):
        expect(step and (limit - start) * step >= 0, f"cannot count from {start} to {limit} by {step}")
        return (-((start - limit) // step),)
    return (limit if (start, step) == (0, 1) else _float_range_length(op),)


def _float_range_length(op: Site) -> Size:
    """The kernel rounds each step of `ceil(abs((limit - start) / delta))` to the elements' precision."""
    element = element_of(op.op.result.type)
    constants = [
        value.op and value.op.info.is_constant and value.op.get("value", DenseAttr)
        for value in op.op.operands
    ]
    bits = [c.stored()[0] for c in constants if c and c.type.element is element and c.type.size == 1]
    if not isinstance(element, FloatType) or element.width < 32 or len(bits) != 3:
        return UNKNOWN
    start, limit, step = map(element.format.to_float, bits)

    def rounded(number: float) -> float:
        return element.format.to_float(element.format.from_float(number))

    if not step or not all(map(math.isfinite, (start, limit, step))):
        return UNKNOWN
    # Releases of TensorFlow differ in whether they subtract or divide first.
    steps = rounded(rounded(limit - start) / step), rounded(rounded(limit / step) - rounded(start / step))
    lengths = {math.ceil(count) if 0 <= count < 2**31 else UNKNOWN for count in steps}
    return lengths.pop() if len(lengths) == 1 else UNKNOWN


@rule("Reshape")
def _reshape(op: Site) -> Learned:
    source, wanted = op.operands[0].shape, op.integers(1)
    # Any other unknown number may turn out to be -1.
    open_axes = [axis for axis, size in enumerate(wanted) if size == -1 or size is UNKNOWN]
    expect(wanted.count(-1) <= 1, f"has more than one -1 in the shape {spell(wanted)}")
    shape = tuple([UNKNOWN if size == -1 else size for size in wanted])
    if source is None or len(open_axes) > 1:
        return shape
    count, fixed = product(source), [size for axis, size in enumerate(shape) if axis not in open_axes]
    share = product(fixed)
    if isinstance(count, int) and isinstance(share, int):
        fits = count % share == 0 if open_axes and share > 0 else count == share
        expect(fits, f"cannot give the {count} elements of {spell(source)} the shape {spell(wanted)}")
    if not open_axes or (wanted[open_axes[0]] is UNKNOWN and not (isinstance(share, int) and share)):
        return shape
    return replaced(shape, open_axes[0], _left_over(source, fixed))


def _left_over(source: Sizes, fixed: Sequence[Size]) -> Size:
    """What -1 stands for. Beside a size of 0 the kernel leaves all zeros out, on both sides."""
    left = [*source]
    for size in fixed:
        if not isinstance(size, int):
            if size not in left:
                return UNKNOWN
            left.remove(size)
    unknown = [size for size in left if not isinstance(size, int)]
    count, share = (math.prod(size for size in sizes if isinstance(size, int)) for sizes in (left, fixed))
    may_be_empty = len(left) != len(source)
    if share <= 0 or count % share or (may_be_empty and (unknown or not count)):
        return UNKNOWN
    return product(unknown) * (count // share)


@rule("ExpandDims")
def _expand_dims(op: Site) -> Learned:
    shape = op.shape(0)
    axis = sure(op.axis(1, len(shape) + 1))
    return (*shape[:axis], 1, *shape[axis:])


@rule("Squeeze")
def _squeeze(op: Site) -> Learned:
    shape = op.shape(0)
    axes = [axis_in(axis, len(shape)) for axis in op.attribute("squeeze_dims")]
    if not axes:
        return tuple([size for size in sure(known(shape)) if size != 1])
    for axis in axes:
        if isinstance(shape[axis], int) and shape[axis] != 1:
            raise ContradictionError(f"cannot squeeze axis {axis} of {spell(shape)}")
    return tuple([size for axis, size in enumerate(shape) if axis not in axes])


@rule("Transpose ConjugateTranspose")
def _transpose(op: Site) -> Learned:
    shape = op.operands[0].shape
    if shape is None:
        return unknown_sizes(len(op.integers(1)))
    order = op.integers(1, len(shape)) if shape else ()
    return tuple([shape[axis_in(axis, len(shape))] if isinstance(axis, int) else UNKNOWN for axis in order])


@rule("Pack")
def _pack(op: Site) -> Learned:
    shape = sure(equal_shape(*op.shapes))
    axis = axis_in(op.attribute("axis"), len(shape) + 1)
    return (*shape[:axis], len(op.operands), *shape[axis:])


@rule("Unpack")
def _unpack(op: Site) -> list[Learned]:
    shape = op.shape(0)
    axis = axis_in(op.attribute("axis"), len(shape))
    equal_size(shape[axis], len(op.op.results))
    return op.each_result(replaced(shape, axis))


@rule("Concat ConcatV2")
def _concat(op: Site) -> Learned:
    position, parts = (0, op.shapes[1:]) if op.name == "Concat" else (-1, op.shapes[:-1])
    ranked = [shape for shape in parts if shape is not None]
    # The kernel still takes scalars for vectors of one element.
    if not ranked or not all(ranked):
        return None
    axis = op.axis(position, len(ranked[0]))
    if axis is None:
        return unknown_sizes(len(ranked[0]))
    others = [replaced(shape, axis, UNKNOWN) for shape in ranked]
    for shape, other in zip(ranked, others, strict=True):
        if len(shape) != len(ranked[0]) or not may_be_equal(others[0], other):
            raise ContradictionError(f"cannot join {spell(ranked[0])} and {spell(shape)} along axis {axis}")
    length = total([UNKNOWN if shape is None else shape[axis] for shape in parts])
    return replaced(sure(equal_shape(*others)), axis, length)


@rule("ConcatOffset")
def _concat_offset(op: Site) -> list[Learned]:
    return [*op.shapes[1:]]


@rule("Split")
def _split(op: Site) -> list[Learned]:
    shape = op.shape(1)
    axis = op.axis(0, len(shape))
    if axis is None:
        return op.each_result(unknown_sizes(len(shape)))
    return op.each_result(replaced(shape, axis, divided(shape[axis], len(op.op.results))))


@rule("SplitV")
def _split_unevenly(op: Site) -> list[Learned]:
    shape = op.shape(0)
    axis = op.axis(2, len(shape))
    if len(op.op.results) == 1 or axis is None:
        return op.each_result(shape if len(op.op.results) == 1 else unknown_sizes(len(shape)))
    sizes = op.integers(1, len(op.op.results))
    taken = total([size for size in sizes if size != -1])
    if -1 not in sizes:
        equal_size(shape[axis], taken)
    return [replaced(shape, axis, shape[axis] - taken if size == -1 else size) for size in sizes]


@rule("Tile")
def _tile(op: Site) -> Learned:
    shape = op.operands[0].shape
    counts = op.integers(1, None if shape is None else len(shape))
    return tuple(map(operator.mul, op.shape(0, len(counts)), counts))


@rule("BroadcastTo")
def _broadcast_to(op: Site) -> Learned:
    source, wanted = op.operands[0].shape or (), op.integers(1)
    fixed = tuple([size if isinstance(size, int) and size != 1 else UNKNOWN for size in source])
    fixed = (UNKNOWN,) * (len(wanted) - len(fixed)) + fixed
    if not may_be_equal(fixed, wanted):
        raise ContradictionError(f"cannot broadcast {spell(source)} to {spell(wanted)}")
    return equal_shape(wanted, fixed)


@rule("Pad PadV2 MirrorPad MirrorPadGrad")
def _pad(op: Site) -> Learned:
    shape = op.operands[0].shape
    if shape is None:
        shape = unknown_sizes(op.shape(1, 2)[0])
    paddings = op.integers(1, 2 * len(shape))
    combine = operator.sub if op.name == "MirrorPadGrad" else operator.add
    return tuple(map(combine, shape, map(operator.add, paddings[::2], paddings[1::2])))


@rule("ReverseSequence")
def _reverse_sequence(op: Site) -> Learned:
    shape = op.shape(0)
    axis = axis_in(op.attribute("batch_dim"), len(shape))
    return replaced(shape, axis, equal_size(shape[axis], op.shape(1, 1)[0]))


@rule("OneHot")
def _one_hot(op: Site) -> Learned:
    shape = op.shape(0)
    axis = axis_in(op.attribute("axis"), len(shape) + 1)
    return (*shape[:axis], op.integer(1), *shape[axis:])


@rule("DiagPart")
def _diagonal(op: Site) -> Learned:
    shape = op.shape(0)
    return equal_shape(shape[: len(shape) // 2], shape[len(shape) // 2 :])


@rule("MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3")
def _matrix_diagonal(op: Site) -> Learned:
    *batch, rows, columns = op.shape(0, min_rank=2)
    band = [0] if op.name == "MatrixDiagPart" else sure(op.constants(1) or None)
    low, high = band[0], band[-1]
    lengths = known([rows + min(high, 0), columns - max(low, 0)])
    return (*batch, *([] if low == high else [high - low + 1]), min(lengths) if lengths else UNKNOWN)


@rule("MatrixDiagV2 MatrixDiagV3")
def _diagonal_matrix(op: Site) -> Learned:
    band = sure(op.constants(1) or None)
    low, high = band[0], band[-1]
    shape = op.shape(0, min_rank=1 + (low != high))
    least = shape[-1] - min(high, 0), shape[-1] + max(low, 0)
    given = op.integer(2), op.integer(3)
    if given == (-1, -1):
        side = shape[-1] + max(-min(high, 0), low, 0)
        given = side, side
    return (*shape[: -1 - (low != high)], *[a if b == -1 else b for a, b in zip(least, given, strict=True)])
