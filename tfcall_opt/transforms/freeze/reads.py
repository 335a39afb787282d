"""Making an op that reads a variable use the variable's value."""

from __future__ import annotations

from tfcall_opt.dialects.tf.executor.islands import identity_island, wrap_in_place
from tfcall_opt.dialects.tf.executor.ops import ISLAND
from tfcall_opt.dialects.tf.ops import accepts_any_shape, build_constant, tf
from tfcall_opt.dialects.tf.state.handles import Use
from tfcall_opt.dialects.tf.types import cast_compatible, elements_compatible, is_resource
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import I1, I32, TensorType, Type, element_of

# For each reader: the op that does the same to a value, and the attributes that both have.
_COUNTERPARTS = {
    "tf.ResourceGather": ("GatherV2", ("batch_dims",)),
    "tf.ResourceGatherNd": ("GatherNd", ("bad_indices_policy",)),
    "tf.VariableShape": ("Shape", ()),
}
_INITIALIZATION_TESTS = ("tf.VarIsInitializedOp", "tf.IsVariableInitialized")


def can_read(use: Use, held: Type) -> bool:
    """Whether the op expects a value of this type. If not, the model fails there, and must go on failing."""
    op, index = use
    if op.name == "tf.ReadVariableOp":
        return cast_compatible(op.result.type, held)
    if op.name.startswith("tf.ResourceGather"):
        return elements_compatible(element_of(op.result.type), element_of(held))
    return is_resource(op.operands[index].type) or cast_compatible(op.operands[index].type, held)


def read_value(use: Use, value: Value) -> None:
    op, index = use
    build = Builder.before(op)
    if op.name == "tf.ReadVariableOp":
        op.replace_with([_handed_over(value, op.result)])
    elif op.name in _COUNTERPARTS:
        name, shared = _COUNTERPARTS[op.name]
        operands = [value, *op.operands[1:]]
        if name == "GatherV2":
            axis = DenseAttr.of(TensorType((), I32), [op.attribute("batch_dims", 0)])
            operands.append(_constant_beside(op, value, axis))
        op.replace_with(build.create(tf.op(name), operands, op.result_types, _kept(op, *shared)).results)
    elif op.name in _INITIALIZATION_TESTS:
        truth = _constant_beside(op, value, DenseAttr.of(TensorType((), I1), [1]))
        op.replace_with([_handed_over(truth, op.result)])
    elif op.name == "tf.DisableCopyOnRead":
        if holding_island(op):
            build.op("tf.Identity", value, types=[value.type])
        op.erase()
    else:
        op.set_operand(index, value)


def _handed_over(value: Value, result: Value) -> Value:
    """What is to replace a result. An island keeps an op, so that its value still waits for its controls."""
    op = result.op
    assert op is not None
    fits = value.type is result.type or (
        _is_static(value.type) and all(map(accepts_any_shape, result.users()))
    )
    if fits and (value.block is op.block or not holding_island(op)):
        return value
    return Builder.before(op).create(tf.op("Identity"), [value], [result.type], _kept(op)).result


def _is_static(type: Type) -> bool:
    return isinstance(type, TensorType) and type.sizes is not None


def _kept(op: Operation, *names: str) -> dict[str, Attribute]:
    return {name: value for name, value in op.attrs.entries if name == "device" or name in names}


def holding_island(op: Operation) -> Operation | None:
    parent = op.parent
    return parent if parent and parent.info is ISLAND else None


def _constant_beside(op: Operation, value: Value, constant: DenseAttr) -> Value:
    """In a graph, a constant is in the loop and branch of `value` only if it waits for a use of that."""
    island = holding_island(op)
    if island is None or value.block is op.block:
        return build_constant(Builder.before(op), constant, constant.type)
    pivot = identity_island(value, value.type, [], island.location).insert_before(island)
    made = build_constant(Builder.before(island), constant, constant.type).op
    assert made is not None
    return wrap_in_place(made, pivot.results[1:], island).result
