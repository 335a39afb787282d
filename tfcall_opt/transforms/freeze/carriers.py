"""Editing the ops and functions that carried handles, which now carry values or nothing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from tfcall_opt.dialects.tf.opinfo import definition_of
from tfcall_opt.dialects.tf.ops import tf
from tfcall_opt.dialects.tf.state.handles import ALIASES, BRANCHES, LOOPS, operand_groups, returns_of
from tfcall_opt.dialects.tf.state.variables import VARIABLE_OPS
from tfcall_opt.dialects.tf.types import ShapeAttr
from tfcall_opt.dialects.upstream.func.ops import (
    argument_attributes,
    result_attributes,
    signature_attributes,
)
from tfcall_opt.ir.attributes import ArrayAttr, DictAttr, StringAttr
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Block, BlockArgument, Operation, Value
from tfcall_opt.ir.elements import DenseArrayAttr
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.symbols import function_type
from tfcall_opt.ir.types import I32, FunctionType, Type, element_of
from tfcall_opt.transforms.freeze.reads import island_around

T = TypeVar("T")
# What was said of the handles, and is not true of values.
_HANDLE_FACTS = (
    *("_output_shapes", "_handle_dtypes", "_handle_shapes", "_read_only_resource_inputs"),
    *("_resource_arg_unique_id", "_composite_device"),
)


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
            owner = block.region.op if block.region else None
            if owner and owner.info.is_function:
                self._edit_signature(owner)
            block.remove_arguments([each.index for each in block.arguments if each in self._dropped])
        ops = [op for op in self._ops if op.block is not None]
        for op in ops:
            self._edit(op)
        for op in ops:
            if op.name in ALIASES or op.name in VARIABLE_OPS:
                self._bypass(op)

    def _kept(self, items: Sequence[T], values: Sequence[Value]) -> list[T]:
        return [item for item, value in zip(items, values, strict=True) if value not in self._dropped]

    def _shapes(self, stated: Attribute | None, values: Sequence[Value]) -> Attribute | None:
        """A list of shapes, one for each of the values."""
        if not isinstance(stated, ArrayAttr) or len(stated) != len(values):
            return stated
        shapes = [
            ShapeAttr(value.type.shape) if value in self._retyped else shape
            for shape, value in zip(stated, values, strict=True)
        ]
        return ArrayAttr(tuple(self._kept(shapes, values)))

    def _dictionaries(self, stated: Sequence[DictAttr], values: Sequence[Value]) -> list[DictAttr]:
        stale = [f"tf.{name}" for name in _HANDLE_FACTS]
        pairs = zip(stated, values, strict=True)
        return self._kept(
            [each.without(*stale) if value in self._retyped else each for each, value in pairs], values
        )

    def _edit_signature(self, function: Operation) -> None:
        arguments, ends = function.body.arguments, returns_of(function)
        inputs = self._kept([argument.type for argument in arguments], arguments)
        results, result_attrs = function_type(function).results, result_attributes(function)
        if ends:
            results = tuple(self._kept(ends[0].operand_types, ends[0].operands))
            result_attrs = self._dictionaries(result_attrs, ends[0].operands)
        argument_attrs = self._dictionaries(argument_attributes(function), arguments)
        attrs = signature_attributes(FunctionType(tuple(inputs), results), argument_attrs, result_attrs)
        if (shapes := self._shapes(function.attrs.get("tf._input_shapes"), arguments)) is not None:
            attrs["tf._input_shapes"] = shapes
        entry = function.get("tf.entry_function", DictAttr)
        names = entry.as_python().get("inputs") if entry else None
        if entry and isinstance(names, str) and names and names.count(",") + 1 == len(arguments):
            kept = StringAttr(",".join(self._kept(names.split(","), arguments)))
            attrs["tf.entry_function"] = entry.updated({"inputs": kept})
        function.attrs = function.attrs.without("arg_attrs", "res_attrs").updated(attrs)

    def _edit(self, op: Operation) -> None:
        passes_on = op.regions or op.attrs.symbols or any(map(self._is_changed, op.results))
        if passes_on:
            stale = (*_HANDLE_FACTS, "arg_attrs", "res_attrs")
            op.attrs = op.attrs.without(*stale).updated(self._restated(op))
        if not self._dropped.isdisjoint(op.operands):
            op.set_operands(self._kept(op.operands, op.operands))
        op.remove_results({result.index for result in op.results if result in self._dropped})

    def _is_changed(self, value: Value) -> bool:
        return value in self._dropped or value in self._retyped

    def _restated(self, op: Operation) -> dict[str, Attribute]:
        """The attributes that repeat the number and types of the op's operands and results."""
        attrs: dict[str, Attribute | None] = {}
        definition = definition_of(op.info)
        groups = {name: op.operands[at.start : at.stop] for name, at in operand_groups(op).items()}
        attrs["operandSegmentSizes"] = DenseArrayAttr(
            I32, tuple([len(self._kept(g, g)) for g in groups.values()])
        )
        lists = [(a.type_list_attr, groups.get(a.name)) for a in definition.inputs] if definition else []
        if definition and len(definition.outputs) == 1:
            lists.append((definition.outputs[0].type_list_attr, op.results))
        for name, values in lists:
            stated = op.get(name, ArrayAttr)
            if stated is not None and values is not None and len(stated) == len(values):
                pairs = zip(stated, values, strict=True)
                types = [element_of(value.type) if value in self._retyped else old for old, value in pairs]
                attrs[name] = ArrayAttr(tuple(self._kept(types, values)))
        if op.get("T", Type) is not None and op.results and op.result in self._retyped:
            attrs["T"] = element_of(op.result.type)
        if op.name in BRANCHES or op.name in LOOPS:
            attrs["output_shapes"] = self._shapes(op.attrs.get("output_shapes"), op.results)
        return {name: value for name, value in attrs.items() if value is not None and name in op.attrs}

    def _bypass(self, op: Operation) -> None:
        """An op that only passed handles on. In an island it is a node, which others may wait for."""
        if not op.results:
            op.erase()
        elif not self._retyped.issuperset(op.results) or op.name in VARIABLE_OPS:
            return
        elif not island_around(op):
            op.replace_with(op.operands)
        elif op.name in ("tf.Cast", "tf.RefIdentity"):
            attrs = op.attrs.without("Truncate", "T")
            op.replace_with(
                Builder.before(op).create(tf.op("Identity"), op.operands, op.result_types, attrs).results
            )
