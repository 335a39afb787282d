"""Handing an op's device on to the ops that take its place."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tfcall_opt.dialects.tf.calls import build_partitioned_call, has_effects, passes_tensors
from tfcall_opt.dialects.tf.devices import is_device_name, merge_devices
from tfcall_opt.dialects.tf.ops import device_of
from tfcall_opt.inline.rules import Placement
from tfcall_opt.ir.attributes import DictAttr, StringAttr
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.spelling import Attribute, SymbolRefAttr
from tfcall_opt.rewrite.rewriter import Rewriter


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


def give_to_plain_calls(ops: Sequence[Operation], attrs: Mapping[str, Attribute], rewriter: Rewriter) -> None:
    """A func.call passes no device on and has no markers, so each becomes a tf call with `attrs`."""
    for op in ops:
        if op.name == "func.call" and passes_tensors(op) and "no_inline" not in op.attrs:
            stateful = has_effects(rewriter.context.symbols.callee(op), rewriter.context)
            callee = op.attr("callee", SymbolRefAttr)
            call = build_partitioned_call(
                rewriter.before(op), callee, op.operands, op, attrs, stateful=stateful
            )
            rewriter.replace(op, call.results)
