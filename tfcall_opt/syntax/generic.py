"""What the name, properties and attributes of an op in generic form stand for, in text or in bytecode."""

from __future__ import annotations

from tfcall_opt.ir.attributes import DictAttr
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.locations import Location
from tfcall_opt.ir.opinfo import OPAQUE_PROPERTIES, OpInfo
from tfcall_opt.ir.spelling import Attribute

_SEGMENT_SIZES = [(f"{kind}SegmentSizes", f"{kind}_segment_sizes") for kind in ("operand", "result")]


def named_op(context: Context, name: str, location: Location) -> OpInfo:
    if not name or "\0" in name:
        raise OptError("expected the name of an operation", location)
    info = context.op_info(context.former_names.get(name, name) if "." in name else name)
    if not info.registered and not context.dialect_of(info).allows_unknown_ops:
        raise OptError(f"dialect '{info.dialect}' has no operation '{name}'", location)
    return info


def merged_attributes(
    info: OpInfo, properties: Attribute | None, plain: DictAttr, location: Location
) -> DictAttr:
    """All of an op's attributes in one dictionary, with the defaults that MLIR stores."""
    entries = dict(info.stored_defaults.entries + plain.entries)
    if not info.registered and properties is not None:
        entries[OPAQUE_PROPERTIES] = properties
    elif isinstance(properties, DictAttr):
        entries.update([entry for entry in properties.entries if entry[0] in info.inherent])
    elif properties is not None:
        raise OptError(f"the properties of '{info.name}' must be a dictionary", location)
    for current, former in _SEGMENT_SIZES:
        if former in entries and current in info.inherent:
            entries[current] = entries.pop(former)
    return DictAttr.of(entries)
