"""What the operands of one op say about its results. A rule gives a type for each, or fewer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

from tfcall_opt.dialects.tf.executor.ops import data_operands
from tfcall_opt.dialects.tf.shapes.lattice import common, with_shape
from tfcall_opt.dialects.tf.types import TfType
from tfcall_opt.ir.attributes import FALSE, TRUE, type_of
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.types import Shape, Type, broadcast_shapes, element_of

Rule = Callable[[Operation], Sequence[Type]]

_RULES: dict[str, Rule] = {}
_SAME_SHAPE_TRAITS = {
    "SameOperandsAndResultShape",
    "SameOperandsAndResultType",
    "SameOperandsAndResultTypeResolveRef",
}


def rule(*names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        _RULES.update(dict.fromkeys(names, function))
        return function

    return register


def inferred_types(op: Operation) -> Sequence[Type]:
    info = op.info
    if info.name in _RULES:
        return _RULES[info.name](op)
    if info.dialect != "tf" or not op.operands or len(op.results) != 1:
        return ()
    if "ResultsBroadcastableShape" in info.traits:
        return _broadcast(op)
    return _same_shape(op) if info.traits & _SAME_SHAPE_TRAITS else ()


def _shaped(op: Operation, shape: Shape | None) -> Sequence[Type]:
    return [with_shape(op.result.type, shape)]


@rule("tf.AddN", "tf.BiasAdd")
def _same_shape(op: Operation) -> Sequence[Type]:
    return _shaped(op, op.operands[0].type.shape) if op.operands else ()


@rule("tf.MergeSummary", "tf.VarIsInitializedOp", "tf.ToBool")
def _scalar(op: Operation) -> Sequence[Type]:
    return _shaped(op, ())


@rule("tf.Identity", "tf.IdentityN", "tf.Snapshot", "tf.StopGradient", "tf.PreventGradient", "tf.ZerosLike")
def _unchanged(op: Operation) -> Sequence[Type]:
    return op.operand_types


def _broadcast(op: Operation) -> Sequence[Type]:
    shape: Shape | None = ()
    for other in [type.shape for type in op.operand_types]:
        shape = None if shape is None or other is None else broadcast_shapes(shape, other)
    return _shaped(op, shape)


@rule("tf.Equal", "tf.NotEqual")
def _comparison(op: Operation) -> Sequence[Type]:
    """One that tolerates shapes which do not broadcast gives a scalar for them."""
    return () if op.attrs.get("incompatible_shape_error") is FALSE else _broadcast(op)


@rule("tf.Const")
def _constant(op: Operation) -> Sequence[Type]:
    type = type_of(op.attrs.by_name["value"])
    return [type] if type else ()


@rule("tf.ReadVariableOp")
def _variable(op: Operation) -> Sequence[Type]:
    handle = element_of(op.operands[0].type)
    return handle.subtypes if isinstance(handle, TfType) and len(handle.subtypes) == 1 else ()


@rule("tf.MatMul")
def _matrix_product(op: Operation) -> Sequence[Type]:
    sizes: list[int | None] = []
    for operand, flag, axis in zip(op.operands, ("transpose_a", "transpose_b"), (0, 1), strict=True):
        shape = operand.type.shape
        sizes.append(shape[axis ^ (op.attrs.get(flag) is TRUE)] if shape and len(shape) == 2 else None)
    return _shaped(op, tuple(sizes))


@rule("tf_executor.graph", "tf_executor.island", "tf_device.launch", "tf_device.cluster")
def _returned(op: Operation) -> Sequence[Type]:
    return [value.type for value in data_operands(op.body.terminator)]


@rule("tf.IfRegion", "tf.CaseRegion")
def _yielded_by_all(op: Operation) -> Sequence[Type]:
    return agreed_types([region.blocks[0].terminator.operand_types for region in op.regions])


def agreed_types(branches: Sequence[Sequence[Type]]) -> Sequence[Type]:
    """For each result, the type that all branches give it. As in TensorFlow, any difference says nothing."""
    return [
        types[0] if len(set(types)) == 1 else with_shape(reduce(common, types), None)
        for types in zip(*branches, strict=True)
    ]
