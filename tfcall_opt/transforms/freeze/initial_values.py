"""What each variable holds once the initializers have run."""

from __future__ import annotations

from tfcall_opt.dialects.tf.ops import build_constant
from tfcall_opt.dialects.tf.state.handles import Use, is_handle
from tfcall_opt.dialects.tf.state.initialization import Initialization
from tfcall_opt.dialects.tf.state.variables import Variable, Variables
from tfcall_opt.dialects.tf.traits import ALIASES
from tfcall_opt.ir.attributes import type_of
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import TensorType, element_of
from tfcall_opt.rewrite.folding import constant_of
from tfcall_opt.transforms.freeze.reads import can_read, read_value

_UPDATES = {
    **dict.fromkeys(("tf.AssignAdd", "tf.AssignAddVariableOp"), "tf.AddV2"),
    **dict.fromkeys(("tf.AssignSub", "tf.AssignSubVariableOp"), "tf.Sub"),
}


def held_type(value: Attribute) -> TensorType:
    type = type_of(value)
    assert isinstance(type, TensorType)
    return type


def _if_tensor(value: Attribute | None) -> Attribute | None:
    return value if value is not None and isinstance(type_of(value), TensorType) else None


def stated_value(variable: Variable) -> Attribute | None:
    """What it holds before any initializer runs."""
    return _if_tensor(variable.global_tensor.attrs.get("value")) if variable.global_tensor else None


class InitialValues:
    """Folds what the initializers compute, and makes each of their reads the value of that moment.

    If `replaced_reads` is set, the analyses are out of date.
    """

    def __init__(self, analysis: Variables, initialization: Initialization) -> None:
        self._unfoldable: set[Operation] = set()
        self.replaced_reads = False
        self.values = {variable: stated_value(variable) for variable in analysis.variables}
        for op, operand, variable, is_assignment, _ in initialization.accesses:
            if not is_assignment:
                self._replace_read((op, operand), variable, initialization.seen.get((op, operand)))
            else:
                self.values[variable] = (
                    None if variable in initialization.unsure else self._assigned(op, variable)
                )

    def _replace_read(self, use: Use, variable: Variable, assignment: Operation | None) -> None:
        reader, constant = use[0], self.values.get(variable)
        if constant is not None and can_read(use, held_type(constant)):
            build = Builder.before(reader).at(variable.location)
            read_value(use, build_constant(build, constant, held_type(constant)))
            self.replaced_reads = True
        elif constant is None and assignment and assignment.block is reader.block:
            # It may be no constant, as the path of an asset is not, and yet be at hand.
            value = assignment.operands[1]
            if not is_handle(value.type) and can_read(use, value.type):
                read_value(use, value)
                self.replaced_reads = True

    def _assigned(self, op: Operation, variable: Variable) -> Attribute | None:
        value, old = self._folded(op.operands[1]), self.values.get(variable)
        if op.name not in _UPDATES:
            return value
        if value is None or old is None or held_type(value) is not held_type(old):
            return None
        build = Builder.before(op)
        operands = [build_constant(build, each, held_type(old)) for each in (old, value)]
        return self._folded(*build.op(_UPDATES[op.name], *operands, types=[held_type(old)]))

    def _folded(self, value: Value) -> Attribute | None:
        """The constant that a value comes to. The ops that lead to it become constants."""
        pending = [value.op] if value.op else []
        while pending:
            op = pending[-1]
            waiting = [each.op for each in op.operands if each.op and self._may_fold(each.op)]
            if waiting and self._may_fold(op):
                pending += waiting
            elif self._may_fold(pending.pop()) and (constants := self._fold(op)) and value.op is op:
                value = constants[value.index]
        return _if_tensor(constant_of(value))

    def _may_fold(self, op: Operation) -> bool:
        return op.block is not None and not op.info.is_constant and op not in self._unfoldable

    def _fold(self, op: Operation) -> list[Value]:
        constants = [_if_tensor(constant_of(operand)) for operand in op.operands]
        known = [constant for constant in constants if constant is not None]
        results: list[Attribute] | None = None
        if len(known) == len(constants) and not any(is_handle(result.type) for result in op.results):
            results = known if _only_passes_on(op) else _evaluate(op)
        if results is None:
            self._unfoldable.add(op)
            return []
        build = Builder.before(op)
        values = [build_constant(build, *pair) for pair in zip(results, op.result_types, strict=True)]
        op.replace_with(values)
        return values


def _only_passes_on(op: Operation) -> bool:
    return op.name in ALIASES and [*map(element_of, op.operand_types)] == [*map(element_of, op.result_types)]


def _evaluate(op: Operation) -> list[Attribute] | None:
    from tfcall_opt.transforms.folding.constants import evaluate

    return evaluate(op)
