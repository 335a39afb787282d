"""Which ops change nothing. Each rule gives the earlier values that equal the op's results, bit for bit.

`--simplify` uses all of `IDLE`. `--canonicalize` uses those that tf-opt has, where the types are the same.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from tfcall_opt.dialects.tf.ops import tf
from tfcall_opt.dialects.tf.patterns.matching import (
    constant_sizes,
    fits_within,
    made_by,
    ops_with_trait,
    permutation_of,
    small_integers,
    static_shape,
)
from tfcall_opt.dialects.tf.traits import IDENTITIES, RESHAPING
from tfcall_opt.dialects.tf.types import ShapeAttr, is_reference
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import I1, FloatType, IntegerType, Type, element_of
from tfcall_opt.rewrite.match import is_filled_with
from tfcall_opt.rewrite.patterns import PatternSet
from tfcall_opt.rewrite.respelling import respelling

Sources = Sequence[Value] | None
Rule = Callable[[Operation], Sources]

IDLE = PatternSet()


def _idle(
    *names: str, canonical: Sequence[str] = (), if_static: Sequence[str] = ()
) -> Callable[[Rule], Rule]:
    """For more ops than `names`: those that tf-opt has the rule for, always or with static shapes."""

    def register(rule: Rule) -> Rule:
        IDLE.folds(*[f"tf.{name.removeprefix('tf.')}" for name in (*names, *canonical, *if_static)])(rule)
        for each, folder in ((canonical, rule), (if_static, respelling(partial(_if_static, rule)))):
            if each:
                tf.folds(*each)(folder)
        return rule

    return register


def _if_static(rule: Rule, op: Operation) -> Sources:
    sources = rule(op)
    has_scalar = sources and any(value.type.shape == () for value in op.operands)
    return sources if sources and (has_scalar or static_shape(op.result) is not None) else None


def _first_if(condition: object, op: Operation) -> Sources:
    return op.operands[:1] if condition else None


@_idle(*IDENTITIES)
def identity(op: Operation) -> Sources:
    """The identity of a reference is a read of its variable, and stays.

    So does a node that copies: a rule cannot tell whether another node changes what it copied.
    """
    if op.name == "tf.Snapshot" and op.parent is not None and op.parent.name == "tf_executor.island":
        return None
    if len(op.operands) != len(op.results) or any(is_reference(element_of(v.type)) for v in op.operands):
        return None
    return op.operands


@_idle(canonical=["Cast", "Bitcast"])
def cast_to_the_same_type(op: Operation) -> Sources:
    return _first_if(op.operands[0].type is op.result.type, op)


@_idle("Cast")
def round_trip(op: Operation) -> Sources:
    """A cast to a type that holds every value, and back."""
    if not (inner := made_by(op.operands[0], "tf.Cast")):
        return None
    source, middle = element_of(inner.operands[0].type), element_of(inner.result.type)
    return _first_if(source is element_of(op.result.type) and _holds_all_of(middle, source), inner)


def _holds_all_of(wide: Type, narrow: Type) -> bool:
    if isinstance(wide, FloatType) and isinstance(narrow, FloatType):
        return narrow.name in ("f16", "bf16") and wide.width > narrow.width
    if isinstance(wide, IntegerType) and isinstance(narrow, IntegerType):
        return wide.width > narrow.width and (wide.prefix != "ui" or narrow.prefix == "ui" or narrow is I1)
    return narrow is I1 and isinstance(wide, FloatType)


@_idle(canonical=["EnsureShape"])
def proven_shape(op: Operation) -> Sources:
    demanded, shape = op.get("shape", ShapeAttr), op.operands[0].type.shape
    if demanded is None or demanded.shape is None:
        return _first_if(demanded, op)
    if shape is None or len(shape) != len(demanded.shape):
        return None
    return _first_if(all(a in (None, b) for a, b in zip(demanded.shape, shape, strict=True)), op)


@_idle("Squeeze", "ExpandDims", if_static=["Reshape"])
def reshape_to_the_same_shape(op: Operation) -> Sources:
    return _first_if(_has_same_shape(op.operands[0], op.result), op)


@_idle(*RESHAPING)
def reshape_back(op: Operation) -> Sources:
    inner = op.operands[0].op
    if inner is None or inner.name not in RESHAPING:
        return None
    return _first_if(_has_same_shape(inner.operands[0], op.result) or _undoes(op, inner), inner)


def _has_same_shape(source: Value, result: Value) -> bool:
    """For two tensors with the same number of elements."""
    shape = source.type.shape
    return shape is not None and shape == result.type.shape and shape.count(None) <= (0 not in shape)


def _undoes(op: Operation, inner: Operation) -> bool:
    """Whether one adds the very axis that the other takes away."""
    by_name = {op.name: op, inner.name: inner}
    if {*by_name} != {"tf.Squeeze", "tf.ExpandDims"}:
        return False
    added, squeeze = small_integers(by_name["tf.ExpandDims"].operands[1]), by_name["tf.Squeeze"]
    removed, rank = squeeze.attribute("squeeze_dims"), len(squeeze.operands[0].type.shape or ())
    if not added or not rank:
        return bool(added) and added == [*removed]
    return [axis % rank for axis in added] == [axis % rank for axis in removed]


@_idle(canonical=["BroadcastTo", "Tile"])
def spread_to_the_same_shape(op: Operation) -> Sources:
    source = op.operands[0]
    return _first_if(source.type is op.result.type and static_shape(source) is not None, op)


@_idle("Transpose")
def transpose_to_the_same_order(op: Operation) -> Sources:
    order = permutation_of(op)
    return _first_if(order is not None and order == sorted(order), op)


@tf.folds("Transpose")
def _ranked_transpose_to_the_same_order(op: Operation) -> Sources:
    return None if op.operands[0].type.shape is None else transpose_to_the_same_order(op)


@_idle(canonical=["Transpose"])
def transpose_back(op: Operation) -> Sources:
    """Not across a region's edge: the layout in which a device gets a tensor is deliberate."""
    inner = made_by(op.operands[0], "tf.Transpose")
    if inner is None or inner.block is not op.block:
        return None
    first, order = permutation_of(inner), permutation_of(op)
    if first is None or order is None or len(first) != len(order):
        return None
    return _first_if([first[axis] for axis in order] == sorted(order), inner)


@_idle("Pad", "PadV2", "MirrorPad", canonical=["Tile"])
def empty_margin(op: Operation) -> Sources:
    amounts = small_integers(op.operands[1])
    return _first_if(amounts is not None and {*amounts} <= {int(op.name == "tf.Tile")}, op)


@_idle(canonical=["Sum"])
def sum_that_keeps_its_rank(op: Operation) -> Sources:
    """Each axis that is summed over would be missing from the result."""
    source = op.operands[0]
    return _first_if(
        source.type is op.result.type and source.type.shape and not op.attribute("keep_dims"), op
    )


@_idle("ReverseV2", "Sum", "Prod", "Mean", "Min", "Max", "All", "Any")
def along_single_elements(op: Operation) -> Sources:
    axes, shape = small_integers(op.operands[1]), op.operands[0].type.shape or ()
    keeps_rank = op.name == "tf.ReverseV2" or not axes or op.attribute("keep_dims")
    is_idle = axes is not None and all(-len(shape) <= axis < len(shape) and shape[axis] == 1 for axis in axes)
    return _first_if(keeps_rank and is_idle, op)


@_idle("ConcatV2")
def concatenation_of_one(op: Operation) -> Sources:
    return _first_if(len(op.operands) == 2, op)


@_idle("Split", "SplitV")
def split_in_one(op: Operation) -> Sources:
    return [op.operands[op.name == "tf.Split"]] if len(op.results) == 1 else None


@_idle("Unpack")
def unpack_what_was_packed(op: Operation) -> Sources:
    pack = made_by(op.operands[0], "tf.Pack")
    is_undone = pack and pack.attribute("axis") == op.attribute("axis")
    return pack.operands if pack and is_undone and len(pack.operands) == len(op.results) else None


@_idle("Slice")
def whole_slice(op: Operation) -> Sources:
    starts, sizes = map(constant_sizes, op.operands[1:])
    if starts is None or sizes is None or any(starts):
        return None
    shape = op.operands[0].type.shape or (None,) * len(sizes)
    is_whole = all(size in (-1, full) for size, full in zip(sizes, shape, strict=False))
    return _first_if(is_whole and len(shape) == len(sizes), op)


@_idle("StridedSlice")
def whole_strided_slice(op: Operation) -> Sources:
    starts, stops, steps = [constant_sizes(bounds) or () for bounds in op.operands[1:]]
    if {*steps} != {1} or not len(starts) == len(stops) == len(steps):
        return None
    if op.attribute("new_axis_mask") or op.attribute("shrink_axis_mask"):
        return None
    ellipsis = op.attribute("ellipsis_mask")
    open_starts, open_stops = (op.attribute(f"{side}_mask") | ellipsis for side in ("begin", "end"))
    is_open = all(
        (open_starts >> at & 1 or not start) and open_stops >> at & 1 for at, start in enumerate(starts)
    )
    return _first_if(is_open or spread_to_the_same_shape(op), op)


# The operand that changes nothing, and whether it may come first. Adding 0.0 would turn -0.0 into 0.0.
_NEUTRAL = {
    "tf.Add": (-0.0, True),
    "tf.AddV2": (-0.0, True),
    "tf.Sub": (0, False),
    "tf.Mul": (1, True),
    "tf.Div": (1, False),
    "tf.RealDiv": (1, False),
    "tf.Pow": (1, False),
    "tf.LogicalAnd": (1, True),
    "tf.LogicalOr": (0, True),
}


@_idle("Add", "LogicalAnd", "LogicalOr", if_static=["AddV2", "Sub", "Mul", "Div", "RealDiv", "Pow"])
def neutral_operand(op: Operation) -> Sources:
    for side, constant in enumerate(op.operands):
        if constant.op is not None and constant.op.info.is_constant:
            (neutral, commutes), other = _NEUTRAL[op.info.name], op.operands[1 - side]
            if (side or commutes) and is_filled_with(constant, neutral) and fits_within(constant, other):
                return [other]
    return None


@_idle(canonical=["AddN"])
def sum_with_zeros(op: Operation) -> Sources:
    terms = [operand for operand in op.operands if not is_filled_with(operand, 0)] or op.operands[:1]
    is_static = static_shape(op.result) is not None
    return terms if len(terms) == 1 and (is_static or len(op.operands) == 1) else None


@_idle(canonical=["LeakyRelu"])
def slope_of_one(op: Operation) -> Sources:
    return _first_if(op.attribute("alpha") == 1, op)


@_idle("Select", "SelectV2")
def select_known_side(op: Operation) -> Sources:
    condition, *sides = op.operands
    for verdict, (chosen, other) in ((1, sides), (0, sides[::-1])):
        is_whole = op.name == "tf.Select" or (fits_within(condition, chosen) and fits_within(other, chosen))
        if is_whole and is_filled_with(condition, verdict):
            return [chosen]
    return None


@_idle(canonical=ops_with_trait("IsInvolution"))
def undone(op: Operation) -> Sources:
    inner = made_by(op.operands[0], op.info.name)
    return inner.operands if inner else None


@_idle(canonical=ops_with_trait("IsIdempotent"))
def repeated(op: Operation) -> Sources:
    # The sign of a complex number is a quotient, which may round differently the second time.
    is_rounded = op.name == "tf.Sign" and not isinstance(element_of(op.result.type), IntegerType | FloatType)
    return _first_if(made_by(op.operands[0], op.info.name) and not is_rounded, op)
