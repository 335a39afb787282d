"""Editing the ops and functions that carried handles, which now carry values or nothing."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.control_flow import edit_body, edit_op, exits_of
from tfcall_opt.dialects.tf.ops import tf
from tfcall_opt.dialects.tf.state.variables import VARIABLE_OPS
from tfcall_opt.dialects.tf.traits import ALIASES
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Block, BlockArgument, Operation, Region, Value
from tfcall_opt.ir.types import Type
from tfcall_opt.transforms.freeze.reads import holding_island


class Carriers:
    """Gathers the changes first, so that a loop with a thousand handles is edited once."""

    def __init__(self) -> None:
        self._dropped: set[Value] = set()
        self._retyped: set[Value] = set()
        self._ops: dict[Operation, None] = {}
        self._blocks: dict[Block, None] = {}

    def drop(self, handle: Value) -> None:
        """All that it comes from and all that it becomes must be dropped too."""
        self._dropped.add(handle)
        self._touch(handle)

    def retype(self, handle: Value, type: Type) -> None:
        handle.type = type
        self._retyped.add(handle)
        self._touch(handle)

    def _touch(self, handle: Value) -> None:
        if isinstance(handle, BlockArgument):
            self._blocks[handle.owner] = None
        elif handle.op:
            self._ops[handle.op] = None
        for user, _ in handle.uses:
            if user.name == "func.return" and user.parent:
                self._blocks[user.parent.body] = None
            self._ops[user] = None

    def apply(self) -> None:
        for block in self._blocks:
            if block.region and block.region.op and block.region.op.info.is_function:
                self._edit_function(block.region)
            else:
                block.remove_arguments([each.index for each in block.arguments if each in self._dropped])
        ops = [op for op in self._ops if op.block is not None]
        for op in ops:
            self._edit(op)
        for op in ops:
            if op.name in ALIASES or op.name in VARIABLE_OPS:
                self._bypass(op)

    def _kept(self, values: Sequence[Value]) -> list[int]:
        return [index for index, value in enumerate(values) if value not in self._dropped]

    def _edit_function(self, body: Region) -> None:
        exits = exits_of(body)
        results = self._kept(exits[0].operands) if exits else None
        edit_body(body, self._kept(body.blocks[0].arguments), results, self._retyped)

    def _edit(self, op: Operation) -> None:
        is_changed = any(result in self._dropped or result in self._retyped for result in op.results)
        if op.regions or op.attrs.symbols or is_changed:
            edit_op(op, self._kept(op.operands), self._kept(op.results), self._retyped)
        elif not self._dropped.isdisjoint(op.operands):
            op.set_operands([op.operands[index] for index in self._kept(op.operands)])

    def _bypass(self, op: Operation) -> None:
        """An op that only passed handles on. In an island it is a node, which others may wait for."""
        if not op.results:
            op.erase()
        elif not self._retyped.issuperset(op.results) or op.name in VARIABLE_OPS:
            return
        elif not holding_island(op):
            op.replace_with(op.operands)
        elif op.name in ("tf.Cast", "tf.RefIdentity"):
            attrs = op.attrs.without("Truncate", "T")
            op.replace_with(
                Builder.before(op).create(tf.op("Identity"), op.operands, op.result_types, attrs).results
            )
