"""Handing an op's device on to the ops that take its place."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tfcall_opt.analysis.callgraph import is_call
from tfcall_opt.dialects.tf.calls import build_partitioned_call, has_effects, kept_markers, passes_tensors
from tfcall_opt.dialects.tf.devices import is_device_name, merge_devices
from tfcall_opt.dialects.tf.ops import LEGACY_CALL, device_of
from tfcall_opt.inline.rules import Placement
from tfcall_opt.ir.attributes import TRUE, DictAttr, StringAttr
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.spelling import Attribute, SymbolRefAttr
from tfcall_opt.rewrite.rewriter import Rewriter

# Only with this does a tf.LegacyCall pass its device on.
MULTI_DEVICE = "_lower_as_multi_device_function"


class DevicePlacement(NamedTuple):
    device: str

    def place(self, ops: Sequence[Operation]) -> None:
        placed: dict[DictAttr, DictAttr] = {}
        for op in ops:
            if op.info.dialect == "tf":
                attrs = op.attrs
                if attrs not in placed:
                    merged = merge_devices(own := device_of(op), self.device)
                    is_placed = merged == own and "device" in attrs
                    placed[attrs] = attrs if is_placed else attrs.updated({"device": StringAttr(merged)})
                op.attrs = placed[attrs]

    def within(self, outer: Placement) -> Placement:
        assert isinstance(outer, DevicePlacement)
        return DevicePlacement(merge_devices(self.device, outer.device))


def device_placement(op: Operation) -> DevicePlacement | None:
    """None for an op whose `device` is absent, or not a device name."""
    return DevicePlacement(device_of(op)) if "device" in op.attrs and is_device_name(device_of(op)) else None


def give_to_calls(
    ops: Sequence[Operation], holder: Operation, attrs: Mapping[str, Attribute], rewriter: Rewriter
) -> None:
    """Have the calls among `ops` pass on the device of the region's `holder`, and bear its kept markers.

    A func.call can do neither, so it becomes a tf call with `attrs`.
    """
    context = rewriter.context
    markers = kept_markers(holder, context)
    for op in filter(is_call, ops):
        if op.name == "func.call" and passes_tensors(op) and "no_inline" not in op.attrs:
            stateful, callee = (
                has_effects(context.symbols.callee(op), context),
                op.attr("callee", SymbolRefAttr),
            )
            call = build_partitioned_call(
                rewriter.before(op), callee, op.operands, op, {**attrs, **markers}, stateful=stateful
            )
            rewriter.replace(op, call.results)
        else:
            op.attrs = op.attrs.updated(markers)
            if op.info is LEGACY_CALL and device_of(holder):
                op.set(MULTI_DEVICE, TRUE)
