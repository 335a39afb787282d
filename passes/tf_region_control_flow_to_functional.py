from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from tfcall_opt.analysis.callgraph import functions_in
from tfcall_opt.dialects.tf.calls import carried_attributes
from tfcall_opt.dialects.tf.control_flow import REGION_FORMS, loop_attributes
from tfcall_opt.dialects.tf.ops import CAST, tf
from tfcall_opt.dialects.tf.types import cast_compatible
from tfcall_opt.dialects.upstream.func.editing import outline, replace_in
from tfcall_opt.dialects.upstream.func.ops import CALL
from tfcall_opt.ir.attributes import TRUE, ArrayAttr, StringAttr
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.cloning import clone_op
from tfcall_opt.ir.core import Operation, Region, Value
from tfcall_opt.ir.location_attributes import name_in
from tfcall_opt.ir.spelling import Attribute, SymbolRefAttr
from tfcall_opt.ir.symbols import reference_to
from tfcall_opt.ir.types import TensorType
from tfcall_opt.pipeline.base import Pass


class ControlFlowToFunctional(Pass, name="tf-region-control-flow-to-functional"):
    """Turn tf.IfRegion, tf.CaseRegion and tf.WhileRegion into tf.If, tf.Case and tf.While.

    Regions that only call a function are replaced by it. Others move to new functions, which get their own
    copies of outside constants and take other outside values as arguments.
    """

    works_on = tuple(sorted(REGION_FORMS))

    def run(self, module: Operation) -> None:
        self._taken: Counter[str] = Counter()
        for function in reversed(functions_in(module)):
            for op in function.walk_inner_first():
                if op.name in REGION_FORMS and _passes_only_tensors(op):
                    self._convert(op)
                    self.statistics["ops-converted"] += 1

    def _convert(self, op: Operation) -> None:
        attrs = carried_attributes(op, self.context)
        attrs |= {
            "is_stateless": op.attrs.by_name["is_stateless"],
            "_xla_propagate_compile_time_consts": TRUE,
        }
        selector = op.operands[0].op if op.name == "tf.IfRegion" else None
        converted = self._loop(op, attrs) if op.name == "tf.WhileRegion" else self._branch(op, attrs)
        op.replace_with(converted.results[: len(op.results)])
        if selector and selector.name == "tf.ToBool":
            converted.set_operand(0, selector.operands[0])
            if not selector.is_used():
                selector.erase()

    def _branch(self, op: Operation, attrs: dict[str, Attribute]) -> Operation:
        is_if = op.name == "tf.IfRegion"
        calls = [call for region in op.regions if (call := _only_call(region))]
        passed = {tuple(_uncast_arguments(call)) for call in calls}
        if is_if and len(calls) == len(op.regions) and len(passed) == 1:
            arguments, callees = [*passed.pop()], [call.attr("callee", SymbolRefAttr) for call in calls]
        else:
            arguments = _outside_values(op)
            sides = ["then", "else"] if is_if else [f"branch{index}" for index in range(len(op.regions))]
            names = self._names(op, sides)
            callees = [
                self._outline(op, region, arguments, name)
                for region, name in zip(op.regions, names, strict=True)
            ]
        if is_if:
            attrs |= {"then_branch": callees[0], "else_branch": callees[1]}
        else:
            attrs["branches"] = ArrayAttr(tuple(callees))
        info = tf.op("If" if is_if else "Case")
        return Builder.before(op).create(info, [*op.operands, *arguments], op.result_types, attrs)

    def _loop(self, op: Operation, attrs: dict[str, Attribute]) -> Operation:
        condition, body = op.regions
        verdict = op.body.terminator
        verdict.set_operands(verdict.operands[:1])
        calls = [_only_call(condition, through_to_bool=True), _only_call(body)]
        plain = [
            call
            for call, region in zip(calls, op.regions, strict=True)
            if call and _uncast_arguments(call) == region.blocks[0].arguments
        ]
        outside: list[Value] = []
        if len(plain) == 2:
            callees = [call.attr("callee", SymbolRefAttr) for call in plain]
        else:
            outside, end = _outside_values(op), body.blocks[0].terminator
            end.set_operands([*end.operands, *outside])
            names = self._names(op, ["cond", "body"])
            callees = [
                self._outline(op, region, outside, n) for region, n in zip(op.regions, names, strict=True)
            ]
        attrs |= loop_attributes(op) | {"cond": callees[0], "body": callees[1]}
        types = [*op.result_types, *[value.type for value in outside]]
        return Builder.before(op).create(tf.op("While"), [*op.operands, *outside], types, attrs)

    def _names(self, op: Operation, sides: Sequence[str]) -> list[str]:
        """A function's name is the one it had before it became a region, or is made from the op's."""
        names, stem = [], ""
        for side in sides:
            if (hint := op.get(f"_{side}_func_name", StringAttr)) and hint.value:
                names.append(self._unique(hint.value))
            else:
                stem = stem or self._unique(name_in(op.location.resolve()) or op.name)
                names.append(f"{stem}_{side}")
        return names

    def _unique(self, stem: str) -> str:
        name = stem
        while self._taken[name]:
            name = f"{stem}{self._taken[stem]}"
            self._taken[stem] += 1
        self._taken[name] = 1
        return name

    def _outline(self, op: Operation, region: Region, outside: Sequence[Value], name: str) -> SymbolRefAttr:
        function, table = outline(region, outside, name, op.location), self.context.symbols.around(op)
        assert table is not None
        table.insert(function, before=table.owner.body.first)
        return reference_to(function)


def _is_constant(value: Value) -> bool:
    return value.op is not None and value.op.info.is_constant


def _passes_only_tensors(op: Operation) -> bool:
    captured = [
        value for region in op.regions for value in region.captured_values() if not _is_constant(value)
    ]
    return all(isinstance(value.type, TensorType) for value in [*captured, *op.operands, *op.results])


def _outside_values(op: Operation) -> list[Value]:
    """What the regions use from outside, once each has got its own copies of the constants."""
    outside: dict[Value, None] = {}
    for region in op.regions:
        block, copies = region.blocks[0], {}
        for value in region.captured_values():
            if value.op and _is_constant(value):
                copies[value] = block.insert(clone_op(value.op), block.first).result
            else:
                outside[value] = None
        replace_in(region, copies)
    return [*outside]


def _only_call(region: Region, through_to_bool: bool = False) -> Operation | None:
    """The call whose results the region yields, if it does nothing else but cast the call's arguments."""
    *ops, end = region.blocks[0].ops()
    yielded = end.operands
    if through_to_bool and ops and ops[-1].name == "tf.ToBool" and ops[-1].results == yielded:
        yielded = ops.pop().operands
    if not ops or ops[-1].info is not CALL or ops[-1].results != yielded:
        return None
    for cast in ops[:-1]:
        if cast.info is not CAST or not cast_compatible(cast.operands[0].type, cast.result.type):
            return None
    return ops[-1]


def _uncast_arguments(call: Operation) -> list[Value]:
    arguments = []
    for value in call.operands:
        while value.op and value.op.block is call.block:
            value = value.op.operands[0]
        arguments.append(value)
    return arguments
