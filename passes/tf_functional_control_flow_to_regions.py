from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.calls import carried_attributes
from tfcall_opt.dialects.tf.control_flow import (
    FUNCTIONAL_FORMS,
    IFS,
    LOOPS,
    function_names,
    is_stateless,
    loop_attributes,
)
from tfcall_opt.dialects.tf.ops import BOOLEAN, YIELD, build_cast, device_and_underscored, tf
from tfcall_opt.dialects.upstream.func.ops import build_call
from tfcall_opt.ir.attributes import FALSE, TRUE, StringAttr
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.spelling import Attribute, SymbolRefAttr
from tfcall_opt.ir.types import FunctionType, TensorType
from tfcall_opt.pipeline.base import Pass, option

_Callees = Sequence[tuple[SymbolRefAttr, FunctionType]]


class ControlFlowToRegions(Pass, name="tf-functional-control-flow-to-regions"):
    """Turn tf.If, tf.Case and tf.While into their region forms, each region calling its function.

    A following `--inline` then brings the branches and loop bodies into the caller.
    """

    works_on = tuple(sorted(FUNCTIONAL_FORMS))

    allow_passthrough_args: bool = option(False, "Have a loop's condition yield its arguments too.")

    def run(self, module: Operation) -> None:
        for op in module.find(*FUNCTIONAL_FORMS):
            callees = [(name, self._signature(op, name)) for name in function_names(op)]
            known = [(name, signature) for name, signature in callees if signature]
            if len(known) == len(callees):
                attrs = carried_attributes(op, self.context)
                converted = (self._loop if op.name in LOOPS else _branch)(op, known, attrs)
                op.replace_with(converted.results)
                self.statistics["ops-converted"] += 1

    def _signature(self, op: Operation, name: SymbolRefAttr) -> FunctionType | None:
        """None for a function that a func.call cannot name, or whose values a tf.Cast cannot make."""
        function = None if name.nested else self.context.symbols.resolve(op, name)
        signature = function.get("function_type", FunctionType) if function else None
        types = (*signature.inputs, *signature.results) if signature else ()
        return signature if all(isinstance(type, TensorType) for type in types) else None

    def _loop(self, op: Operation, callees: _Callees, attrs: dict[str, Attribute]) -> Operation:
        blocks = []
        for name, signature in callees:
            block = Block()
            arguments = [block.add_argument(type, op.location) for type in signature.inputs]
            _call_and_yield(block, name, signature, arguments, op)
            blocks.append(block)
        end, handed_on = blocks[0].terminator, blocks[0].arguments * self.allow_passthrough_args
        end.set_operands([_as_boolean(end.operands[0], end), *handed_on])
        attrs |= loop_attributes(op)
        return Builder.before(op).create(
            tf.op("WhileRegion"), op.operands, op.result_types, attrs, [*map(Region, blocks)]
        )


def _branch(op: Operation, callees: _Callees, attrs: dict[str, Attribute]) -> Operation:
    selector, *arguments = op.operands
    attrs["is_stateless"] = TRUE if is_stateless(op) else FALSE
    if op.name in IFS:
        selector = _as_boolean(selector, op)
        for side, (name, _) in zip(("then", "else"), callees, strict=True):
            attrs[f"_{side}_func_name"] = StringAttr(name.name)
    regions = [Region(_call_and_yield(Block(), *callee, arguments, op)) for callee in callees]
    info = tf.op("IfRegion" if op.name in IFS else "CaseRegion")
    return Builder.before(op).create(info, [selector], op.result_types, attrs, regions)


def _call_and_yield(
    block: Block, callee: SymbolRefAttr, signature: FunctionType, arguments: Sequence[Value], op: Operation
) -> Block:
    build = Builder(block, None, op.location)
    passed = [
        value if value.type is type else build_cast(build, value, type)
        for value, type in zip(arguments, signature.inputs, strict=True)
    ]
    build.create(YIELD, build_call(build, callee, passed, signature.results))
    return block


def _as_boolean(value: Value, user: Operation) -> Value:
    if value.type is BOOLEAN:
        return value
    return (
        Builder.before(user).create(tf.op("ToBool"), [value], [BOOLEAN], device_and_underscored(user)).result
    )
