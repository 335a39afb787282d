"""The tf dialect's ops, and helpers to build and read the common ones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from tfcall_opt.dialects.known import KnownDialect
from tfcall_opt.dialects.tf.opinfo import TfOpInfo
from tfcall_opt.dialects.tf.patterns import MODULES, has_rewrites
from tfcall_opt.ir.attributes import FALSE, DictAttr, StringAttr
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.dialect import Hook
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import I1, TensorType, Type
from tfcall_opt.rewrite.rewriter import Rewriter

T = TypeVar("T")


class _TensorFlow(KnownDialect):
    def provided(self, hook: Hook[T], info: OpInfo | None = None) -> T:
        if hook.name == "rewrites" and info is not None and not has_rewrites(info):
            return hook.default
        return super().provided(hook, info)


tf = _TensorFlow(
    "tf",
    TfOpInfo,
    allows_unknown_ops=True,
    constant_op="Const",
    on_demand={
        "casts": ["tf.casting"],
        "effects": ["tf.state.effects"],
        "inlining": ["tf.inlining"],
        "result types": ["tf.building"],
        "rewrites": [f"tf.patterns.{name}" for name in MODULES],
        "verifiers": ["tf.verifiers.control", "tf.verifiers.declared"],
    },
)
CONST, CAST, YIELD = map(tf.op, ("Const", "Cast", "Yield"))
PARTITIONED_CALL, STATEFUL_CALL, LEGACY_CALL = map(
    tf.op, ("PartitionedCall", "StatefulPartitionedCall", "LegacyCall")
)
# The calls that run their callee in place. The others send it somewhere.
LOCAL_CALLS = (PARTITIONED_CALL, STATEFUL_CALL, LEGACY_CALL)
tf.name_results(Const="cst")

BOOLEAN = TensorType((), I1)
_EXACT_CAST = DictAttr.of({"Truncate": FALSE})


def build_constant(build: Builder, value: Attribute, type: Type) -> Value:
    return build.create(CONST, (), [type], {"value": value}).result


def build_cast(build: Builder, value: Value, type: Type) -> Value:
    return build.create(CAST, [value], [type], _EXACT_CAST).result


def rewrite_as(
    op: Operation, name: str, operands: Sequence[Value], rewriter: Rewriter, /, **attrs: Attribute
) -> None:
    """Replace `op` by another tf op with its results, place and device."""
    new = rewriter.before(op).create(
        tf.op(name), operands, op.result_types, device_and_underscored(op) | attrs
    )
    rewriter.replace(op, new.results)


def accepts_any_shape(user: Operation) -> bool:
    """Whether an operand's type may be swapped for a compatible one. Other dialects compare types exactly."""
    return user.info.dialect == "tf"


def hand_over_uses(old: Value, new: Value, before: Operation) -> None:
    """Use `new` in place of `old`, through a cast for the users that need the very same type."""
    if new.type is not old.type and not all(map(accepts_any_shape, old.users())):
        new = build_cast(Builder.before(before), new, old.type)
    old.replace_uses(new)


def replace_results(op: Operation, values: Sequence[Value]) -> None:
    for result, value in zip(op.results, values, strict=True):
        hand_over_uses(result, value, op)
    op.erase()


def device_of(op: Operation) -> str:
    device = op.attrs.by_name.get("device")
    return device.value if isinstance(device, StringAttr) else ""


def device_and_underscored(op: Operation) -> dict[str, Attribute]:
    """The attributes that TensorFlow carries over to an op's replacement."""
    return {name: value for name, value in op.attrs.entries if name == "device" or name.startswith("_")}
