"""The tf dialect's ops, and helpers to build and read the common ones."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.known import KnownDialect
from tfcall_opt.ir.attributes import FALSE, DictAttr, StringAttr
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.locations import UNKNOWN, Location
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import I1, TensorType, Type

tf = KnownDialect(
    "tf",
    allows_unknown_ops=True,
    rewrites=tuple(
        f"tf.patterns.{name}" for name in ("control_flow", "values", "shapes", "algebra", "evaluation")
    ),
)
CONST, CAST, YIELD = map(tf.op, ("Const", "Cast", "Yield"))
PARTITIONED_CALL, STATEFUL_CALL, LEGACY_CALL = map(
    tf.op, ("PartitionedCall", "StatefulPartitionedCall", "LegacyCall")
)
# The calls that run their callee in place. The others send it somewhere.
LOCAL_CALLS = (PARTITIONED_CALL, STATEFUL_CALL, LEGACY_CALL)
for _call in (*LOCAL_CALLS, tf.op("TPUPartitionedCall"), tf.op("RemoteCall")):
    _call.callee_attribute = "f"
tf.name_results(Const="cst")

BOOLEAN = TensorType((), I1)
_EXACT_CAST = DictAttr.of({"Truncate": FALSE})


def new_constant(value: Attribute, type: Type, location: Location = UNKNOWN) -> Operation:
    return Operation(CONST, (), [type], DictAttr.of({"value": value}), location)


tf.make_constant = new_constant


def new_like(replaced: Operation, name: str, operands: Sequence[Value]) -> Operation:
    """An op with the results, place and device of the one that it is to replace."""
    attrs = DictAttr.of(device_and_underscored(replaced))
    return Operation(tf.op(name), operands, replaced.result_types, attrs, replaced.location)


def new_cast(value: Value, type: Type, location: Location) -> Operation:
    return Operation(CAST, [value], [type], _EXACT_CAST, location)


def accepts_any_shape(user: Operation) -> bool:
    """Whether an operand's type may be swapped for a compatible one. Other dialects compare types exactly."""
    return user.info.dialect is tf


def hand_over_uses(old: Value, new: Value, before: Operation) -> None:
    """Use `new` in place of `old`, through a cast for the users that need the very same type."""
    if new.type is not old.type and not all(map(accepts_any_shape, old.users())):
        new = new_cast(new, old.type, before.location).insert_before(before).result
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
