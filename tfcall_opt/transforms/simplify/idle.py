"""Ops that change nothing, and pairs of ops that one can stand for. Every bit of each result is kept."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.ops import build_cast, build_constant, rewrite_as
from tfcall_opt.dialects.tf.traits import IDENTITIES, RESHAPING
from tfcall_opt.dialects.tf.types import is_reference
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.types import I1, I64, FloatType, IntegerType, TensorType, Type, element_of
from tfcall_opt.rewrite.folding import constant_int, dense_constant
from tfcall_opt.rewrite.patterns import PatternSet
from tfcall_opt.rewrite.rewriter import Rewriter

IDLE_OPS = PatternSet()
# For a program that is fed only at its arguments.
UNFED_PLACEHOLDERS = PatternSet()

_REDUCTIONS = ("tf.Sum", "tf.Prod", "tf.Mean", "tf.Min", "tf.Max", "tf.All", "tf.Any")
# No vector of sizes or axes is longer, so a longer constant is not unpacked.
_MOST_AXES = 512


def bypass(op: Operation, values: Sequence[Value], rewriter: Rewriter) -> bool:
    """Use other values for the results of `op`. A terminator needs the very type, and so may get a cast."""
    replacements = []
    for result, value in zip(op.results, values, strict=True):
        is_exact = value.type is result.type or all(map(takes_any_shape, result.users()))
        replacements.append(value if is_exact else build_cast(rewriter.before(op), value, result.type))
    rewriter.replace(op, replacements)
    return True


def takes_any_shape(user: Operation) -> bool:
    return user.info.dialect == "tf" and not user.info.is_terminator and not user.regions


def _integers(value: Value) -> list[int] | None:
    constant = dense_constant(value)
    if constant is None or not isinstance(constant.type.element, IntegerType):
        return None
    return constant.values() if (constant.type.size or 0) <= _MOST_AXES else None


def _vector(op: Operation, values: Sequence[int], rewriter: Rewriter, element: Type) -> Value:
    constant = DenseAttr.of(TensorType((len(values),), element), values)
    return build_constant(rewriter.before(op), constant, constant.type)


@IDLE_OPS.rewrites(*IDENTITIES)
@UNFED_PLACEHOLDERS.rewrites("tf.PlaceholderWithDefault")
def skip_identity(op: Operation, rewriter: Rewriter) -> bool:
    """The identity of a reference is a read of its variable, and stays."""
    if len(op.operands) != len(op.results) or any(is_reference(element_of(v.type)) for v in op.operands):
        return False
    return bypass(op, op.operands, rewriter)


@IDLE_OPS.rewrites("tf.NoOp")
def erase_no_op(op: Operation, rewriter: Rewriter) -> bool:
    rewriter.erase(op)
    return True


@IDLE_OPS.rewrites("tf.Assert")
def erase_true_assertion(op: Operation, rewriter: Rewriter) -> bool:
    if constant_int(op.operands[0]) != 1:
        return False
    rewriter.erase(op)
    return True


@IDLE_OPS.rewrites("tf.EnsureShape")
def skip_proven_shape(op: Operation, rewriter: Rewriter) -> bool:
    known, wanted = op.operands[0].type.shape, op.attribute("shape")
    if wanted is not None and (known is None or len(known) != len(wanted)):
        return False
    is_proven = all(size in (None, actual) for size, actual in zip(wanted or (), known or (), strict=False))
    return is_proven and bypass(op, op.operands, rewriter)


def _is_same_dtype(first: Type, second: Type) -> bool:
    """Two handles have one dtype, whatever each is known to hold."""
    return getattr(first, "name", first) == getattr(second, "name", second)


@IDLE_OPS.rewrites("tf.Cast")
def skip_cast_of_shape(op: Operation, rewriter: Rewriter) -> bool:
    source, result = op.operands[0], op.result
    if not _is_same_dtype(element_of(source.type), element_of(result.type)):
        return False
    users = [user for user in dict.fromkeys(result.users()) if takes_any_shape(user)]
    for user in users:
        rewriter.set_operands(user, [source if value is result else value for value in user.operands])
    return bool(users)


def _holds_all_of(wide: Type, narrow: Type) -> bool:
    if isinstance(wide, FloatType) and isinstance(narrow, FloatType):
        return narrow.name in ("f16", "bf16") and wide.width > narrow.width
    if isinstance(wide, IntegerType) and isinstance(narrow, IntegerType):
        return wide.width > narrow.width and (wide.prefix != "ui" or narrow.prefix == "ui" or narrow is I1)
    return narrow is I1 and isinstance(wide, FloatType)


@IDLE_OPS.rewrites("tf.Cast")
def skip_round_trip(op: Operation, rewriter: Rewriter) -> bool:
    """A cast to a type that holds every value, and back."""
    inner = op.operands[0].op
    if inner is None or inner.name != "tf.Cast":
        return False
    source, middle = element_of(inner.operands[0].type), element_of(inner.result.type)
    is_undone = source is element_of(op.result.type) and _holds_all_of(middle, source)
    return is_undone and bypass(op, inner.operands, rewriter)


def _has_same_shape(source: Value, result: Value) -> bool:
    """For two tensors with the same number of elements."""
    shape = source.type.shape
    return shape is not None and shape == result.type.shape and shape.count(None) <= (0 not in shape)


@IDLE_OPS.rewrites(*RESHAPING)
def reshape_at_most_once(op: Operation, rewriter: Rewriter) -> bool:
    source = op.operands[0]
    if _has_same_shape(source, op.result):
        return bypass(op, [source], rewriter)
    inner = source.op
    if inner is None or inner.name not in RESHAPING:
        return False
    if _has_same_shape(inner.operands[0], op.result) or _undoes(op, inner):
        return bypass(op, inner.operands[:1], rewriter)
    if op.name == "tf.Reshape":
        rewriter.set_operands(op, [inner.operands[0], op.operands[1]])
        return True
    shape = op.result.type.shape
    if (
        inner.name != "tf.Reshape"
        or len(source.uses) > 1
        or shape is None
        or shape.count(None) > (0 not in shape)
    ):
        return False
    sizes = _vector(op, [-1 if size is None else size for size in shape], rewriter, I64)
    rewrite_as(op, "Reshape", [inner.operands[0], sizes], rewriter)
    return True


def _undoes(op: Operation, inner: Operation) -> bool:
    """Whether one adds the very axis that the other takes away."""
    by_name = {op.name: op, inner.name: inner}
    if {*by_name} != {"tf.Squeeze", "tf.ExpandDims"}:
        return False
    added, removed = (
        _integers(by_name["tf.ExpandDims"].operands[1]),
        by_name["tf.Squeeze"].attribute("squeeze_dims"),
    )
    rank = len(by_name["tf.Squeeze"].operands[0].type.shape or ())
    if not added or not rank:
        return bool(added) and added == [*removed]
    return [axis % rank for axis in added] == [axis % rank for axis in removed]


def _permutation(op: Operation) -> list[int] | None:
    order = _integers(op.operands[1])
    return order if order is not None and sorted(order) == [*range(len(order))] else None


@IDLE_OPS.rewrites("tf.Transpose")
def transpose_at_most_once(op: Operation, rewriter: Rewriter) -> bool:
    order, inner = _permutation(op), op.operands[0].op
    if order is None:
        return False
    if order == sorted(order):
        return bypass(op, op.operands[:1], rewriter)
    first = _permutation(inner) if inner is not None and inner.info is op.info else None
    if inner is None or first is None or len(first) != len(order):
        return False
    combined = _vector(op, [first[axis] for axis in order], rewriter, element_of(op.operands[1].type))
    rewriter.set_operands(op, [inner.operands[0], combined])
    return True


@IDLE_OPS.rewrites("tf.Pad", "tf.PadV2", "tf.MirrorPad", "tf.Tile")
def skip_empty_margin(op: Operation, rewriter: Rewriter) -> bool:
    amounts = _integers(op.operands[1])
    is_idle = amounts is not None and {*amounts} <= {int(op.name == "tf.Tile")}
    return is_idle and bypass(op, op.operands[:1], rewriter)


@IDLE_OPS.rewrites("tf.ReverseV2", *_REDUCTIONS)
def skip_along_single_elements(op: Operation, rewriter: Rewriter) -> bool:
    axes, shape = _integers(op.operands[1]), op.operands[0].type.shape or ()
    keeps_rank = op.name == "tf.ReverseV2" or not axes or op.attribute("keep_dims")
    is_idle = axes is not None and all(-len(shape) <= axis < len(shape) and shape[axis] == 1 for axis in axes)
    return keeps_rank and is_idle and bypass(op, op.operands[:1], rewriter)


@IDLE_OPS.rewrites("tf.ConcatV2")
def concatenate_only_what_has_elements(op: Operation, rewriter: Rewriter) -> bool:
    *parts, axis_value = op.operands
    axis = constant_int(axis_value)

    def is_empty(part: Value) -> bool:
        shape = part.type.shape
        return (
            axis is not None and shape is not None and -len(shape) <= axis < len(shape) and shape[axis] == 0
        )

    kept = [part for part in parts if not is_empty(part)] or parts[:1]
    if len(kept) == 1:
        return bypass(op, kept, rewriter)
    if len(kept) < len(parts):
        rewriter.set_operands(op, [*kept, axis_value])
    return len(kept) < len(parts)


@IDLE_OPS.rewrites("tf.Split", "tf.SplitV")
def skip_split_in_one(op: Operation, rewriter: Rewriter) -> bool:
    return len(op.results) == 1 and bypass(op, [op.operands[op.name == "tf.Split"]], rewriter)


@IDLE_OPS.rewrites("tf.Slice")
def skip_whole_slice(op: Operation, rewriter: Rewriter) -> bool:
    starts, sizes = map(_integers, op.operands[1:])
    if starts is None or sizes is None or any(starts):
        return False
    shape = op.operands[0].type.shape or (None,) * len(sizes)
    is_whole = len(shape) == len(sizes) and all(
        size in (-1, full) for size, full in zip(sizes, shape, strict=True)
    )
    return is_whole and bypass(op, op.operands[:1], rewriter)


@IDLE_OPS.rewrites("tf.StridedSlice")
def skip_whole_strided_slice(op: Operation, rewriter: Rewriter) -> bool:
    starts, stops, steps = map(_integers, op.operands[1:])
    if (
        starts is None
        or stops is None
        or steps is None
        or {*steps} != {1}
        or not len(starts) == len(stops) == len(steps)
    ):
        return False
    if op.attribute("new_axis_mask") or op.attribute("shrink_axis_mask"):
        return False
    source = op.operands[0]
    ellipsis = op.attribute("ellipsis_mask")
    open_starts, open_stops = (op.attribute(f"{side}_mask") | ellipsis for side in ("begin", "end"))
    is_open = all(
        (open_starts >> at & 1 or not start) and open_stops >> at & 1 for at, start in enumerate(starts)
    )
    is_whole = is_open or (source.type is op.result.type and None not in (source.type.shape or (None,)))
    return is_whole and bypass(op, [source], rewriter)


def _fits_within(constant: Value, other: Value) -> bool:
    """Whether broadcasting against the constant is sure to leave the shape of the other as it is."""
    narrow, shape = constant.type.shape, other.type.shape
    if narrow is None or shape is None or len(narrow) > len(shape):
        return narrow == ()
    sizes = zip(narrow[::-1], shape[::-1], strict=False)
    return all(size is not None and size in (1, known) for size, known in sizes)


def _uniform(value: Value) -> float | None:
    """The number that all elements of a constant are."""
    constant = dense_constant(value)
    if constant is None or not constant.is_splat:
        return None
    element, stored = constant.type.element, constant.stored()[0]
    if isinstance(element, FloatType):
        return element.format.to_float(stored)
    return stored if isinstance(element, IntegerType) else None


# The operand that changes nothing, and whether it may come first.
_NEUTRAL = {
    "tf.Mul": (1, True),
    "tf.RealDiv": (1, False),
    "tf.Div": (1, False),
    "tf.Pow": (1, False),
    "tf.LogicalAnd": (1, True),
    "tf.LogicalOr": (0, True),
}


@IDLE_OPS.rewrites(*_NEUTRAL)
def skip_neutral_operand(op: Operation, rewriter: Rewriter) -> bool:
    neutral, commutes = _NEUTRAL[op.name]
    for other, constant in (op.operands, op.operands[::-1])[: 1 + commutes]:
        if _uniform(constant) == neutral and _fits_within(constant, other):
            return bypass(op, [other], rewriter)
    return False


@IDLE_OPS.rewrites("tf.Mul")
def negate_the_constant(op: Operation, rewriter: Rewriter) -> bool:
    negation, factor = op.operands[0].op, dense_constant(op.operands[1])
    if negation is None or negation.name != "tf.Neg" or factor is None or not factor.is_splat:
        return False
    element, (stored,) = factor.type.element, factor.stored()[:1]
    if not isinstance(element, FloatType) or not element.format.is_finite(stored) or element.width < 16:
        return False
    negated = DenseAttr.of(factor.type, [stored ^ element.format.sign_bit])
    rewriter.set_operands(op, [*negation.operands, build_constant(rewriter.before(op), negated, factor.type)])
    return True


@IDLE_OPS.rewrites("tf.Select", "tf.SelectV2")
def select_known_side(op: Operation, rewriter: Rewriter) -> bool:
    condition, verdict = op.operands[0], _uniform(op.operands[0])
    if verdict is None:
        return False
    chosen, other = op.operands[1:] if verdict else op.operands[:0:-1]
    is_whole = op.name == "tf.Select" or (_fits_within(condition, chosen) and _fits_within(other, chosen))
    return is_whole and bypass(op, [chosen], rewriter)


@IDLE_OPS.rewrites("tf.BroadcastTo")
def skip_idle_broadcast(op: Operation, rewriter: Rewriter) -> bool:
    source = op.operands[0]
    return tuple(_integers(op.operands[1]) or (None,)) == source.type.shape != (None,) and bypass(
        op, [source], rewriter
    )


@IDLE_OPS.rewrites("tf.Unpack")
def unpack_what_was_packed(op: Operation, rewriter: Rewriter) -> bool:
    pack = op.operands[0].op
    if pack is None or pack.name != "tf.Pack" or pack.attribute("axis") != op.attribute("axis"):
        return False
    return len(pack.operands) == len(op.results) and bypass(op, pack.operands, rewriter)


def is_fed_only_at_arguments(module: Operation) -> bool:
    """A server feeds a SavedModel's signatures, but any node of a GraphDef can be fed by its name."""
    return "tf_saved_model.semantics" in module.attrs or any(
        "tfcall.feeds_chosen" in op.attrs for op in module.body
    )
