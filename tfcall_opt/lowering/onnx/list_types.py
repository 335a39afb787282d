"""What a tensor list holds. An ONNX sequence must say so wherever it goes, and a tensor list need not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tfcall_opt.dialects.onnx.library import is_sequence
from tfcall_opt.dialects.onnx.ops import IF, LOOP
from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.dialects.tf.shapes.lattice import held_type, refined
from tfcall_opt.dialects.tf.types import TfType
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import F32, I32, TensorType, Type, element_of
from tfcall_opt.lowering.onnx.loops import carried_by
from tfcall_opt.lowering.onnx.operators import Settings, made_by
from tfcall_opt.rewrite.expressions import CannotError, attempt

# ONNX Runtime splits no tensor of these dtypes into a sequence.
_HELD_AS = {**dict.fromkeys(("int8", "uint8", "int16", "uint16"), I32), "bfloat16": F32}
# For each op that takes or gives items: the position of such an operand, or of a result, counted from 1 down.
_ITEMS = {
    **dict.fromkeys(("FromTensor", "Split", "Scatter", "ScatterV2"), 0),
    **dict.fromkeys(("PushBack", "ScatterIntoExistingList"), 1),
    "SetItem": 2,
    **dict.fromkeys(("GetItem", "Stack", "Gather", "Concat", "ConcatV2"), -1),
    "PopBack": -2,
}
_GROWING = ("Resize", "Scatter", "ScatterV2", "ScatterIntoExistingList")


def kind_of(op: Operation) -> str:
    return op.name.removeprefix("tf.TensorList")


def item_of(op: Operation) -> Value | None:
    """The item, or the tensor of items, that an op puts in a list or takes from it."""
    if (at := _ITEMS.get(kind_of(op))) is None:
        return None
    return op.operands[at] if at >= 0 else op.results[-1 - at]


def _linked(op: Operation) -> Iterator[Sequence[Value]]:
    if op.info is LOOP:
        yield from carried_by(op)
    elif op.info is IF:
        yield from zip(op.results, *[side.blocks[0].terminator.operands for side in op.regions], strict=True)
    elif "TensorList" in op.name or op.name in ("tf.Identity", "tf.Cast"):
        yield [value for value in (*op.operands, *op.results) if value is not item_of(op)]


def families(function: Operation) -> list[list[Value]]:
    """The values that are states of one list."""
    family_of: dict[Value, list[Value]] = {}
    for values in [values for op in function.walk() for values in _linked(op)]:
        lists = [family_of.setdefault(value, [value]) for value in values if is_sequence(value.type)]
        for family in lists[1:]:
            if (joined := family_of[lists[0][0]]) is not (family := family_of[family[0]]):
                joined += family
                family_of.update(dict.fromkeys(family, joined))
    return [family for value, family in family_of.items() if family[0] is value]


def ops_of(family: Sequence[Value]) -> list[Operation]:
    return [*dict.fromkeys([op for value in family for op in (value.op, *value.users()) if op])]


def list_of(element: Type) -> TensorType:
    return TensorType((), TfType("variant", (TensorType(None, element),)))


def state_item_types(function: Operation, settings: Settings) -> None:
    """Also notes the ops of each list that may have an unset item of unknown shape."""
    for family in families(function):
        ops = ops_of(family)
        types = [*[item.type for item in map(item_of, ops) if item], *[held_type(v.type) for v in family]]
        if known := next((type for type in types if type and type.dtype_name()), None):
            for value in family:
                value.type = list_of(_HELD_AS.get(known.dtype_name() or "", element_of(known)))
        if any(map(_leaves_gaps, ops)):
            settings.gapped.update(ops)


def _leaves_gaps(op: Operation) -> bool:
    if kind_of(op) == "Reserve":
        return (shape := op.operands[0].constant()) is None or bool((shape < 0).any())
    return kind_of(op) in _GROWING or bool(op.attribute("resize_if_index_out_of_bounds"))


def read_through_lists(function: Operation) -> None:
    """A list that was made from a tensor, and not changed since, is read from that tensor."""
    for op in function.find(*[f"tf.TensorList{kind}" for kind in ("GetItem", "Gather", "Stack", "Length")]):
        if source := made_by(op.operands[0], "tf.TensorListFromTensor"):
            try:
                (value,) = attempt(Tf.before(op), _read, source.operands[0])
            except CannotError:
                continue
            value.type = refined(value.type, op.result.type)
            op.replace_with([value])


def _read(tf: Tf, rows: Value) -> Value | None:
    op = tf.source
    if is_sequence(rows.type):
        return None
    if kind_of(op) == "Length":
        return tf.as_value(tf.size(rows, 0))
    return rows if kind_of(op) == "Stack" else tf.GatherV2(rows, op.operands[1], 0)
