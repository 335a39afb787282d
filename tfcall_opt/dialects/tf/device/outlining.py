"""Turning the region of a launch or a cluster into a function."""

from __future__ import annotations

from tfcall_opt.dialects.tf.device.ops import tf_device
from tfcall_opt.dialects.upstream.func.editing import outline
from tfcall_opt.ir.attributes import StringAttr
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.symbols import reference_to

_NAME = "_cluster_outlined_function_name"


def outline_device_regions(module: Operation, kind: str, context: Context) -> int:
    """Replace each `tf_device.KIND` by a `tf_device.KIND_func`, inner ones first. Returns how many."""
    ops = [op for op in module.walk_inner_first() if op.info is tf_device.op(kind)]
    ops = [op for op in ops if op.body.terminator.operand_types == op.result_types or not op.is_used()]
    for op in ops:
        table, captured = context.symbols.around(op), op.regions[0].captured_values()
        assert table is not None
        returned = op.body.terminator.operand_types
        name = op.get(_NAME, StringAttr)
        function = outline(op.regions[0], captured, name.value if name else "_func", op.location)
        table.insert(function)
        attrs = op.attrs.without(_NAME).updated({"func": reference_to(function)})
        call = Builder.before(op).create(tf_device.op(f"{kind}_func"), captured, returned, attrs)
        for old, new in zip(op.results, call.results, strict=False):
            old.replace_uses(new)
        op.erase()
    return len(ops)
