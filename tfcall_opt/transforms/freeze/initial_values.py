"""What each variable holds once the initializers have run."""

from __future__ import annotations

from tfcall_opt.analysis.callgraph import named_symbols
from tfcall_opt.analysis.effects import effects_of, is_structural
from tfcall_opt.dialects.tf.ops import build_constant, device_of, tf
from tfcall_opt.dialects.tf.saved_model import SESSION_INITIALIZER
from tfcall_opt.dialects.tf.state.handles import Use, is_handle
from tfcall_opt.dialects.tf.state.variables import Variable, Variables
from tfcall_opt.dialects.tf.traits import ALIASES
from tfcall_opt.ir.attributes import ArrayAttr, type_of
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.symbols import reference_to
from tfcall_opt.ir.types import TensorType, element_of
from tfcall_opt.rewrite.folding import constant_of
from tfcall_opt.transforms.freeze.reads import can_read, read_value

_UPDATES = {
    **dict.fromkeys(("tf.AssignAdd", "tf.AssignAddVariableOp"), "AddV2"),
    **dict.fromkeys(("tf.AssignSub", "tf.AssignSubVariableOp"), "Sub"),
}
# Each of these has a generator of its own, so no other op can tell whether it ran.
_RANDOM = {"tf.RandomUniform", "tf.RandomUniformInt", "tf.RandomStandardNormal", "tf.TruncatedNormal"}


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
    """Steps through the initializers, folding what they compute.

    A read in them becomes the value of that moment. If `replaced_reads` is set, the analysis is out of date.
    """

    def __init__(self, analysis: Variables, context: Context) -> None:
        self._analysis = analysis
        self._steps = [op for function in analysis.initializers for op in function.body]
        self._times = _first_times(self._steps, context)
        self._last_assigned: dict[Variable, int] = {}
        self._unfoldable: set[Operation] = set()
        self.replaced_reads = False
        self.values = {variable: stated_value(variable) for variable in analysis.variables}
        self._run()

    def _run(self) -> None:
        analysis = self._analysis
        reads = {use for family in analysis.families for use in family.reads}
        writes = [
            use for family in analysis.families for use in family.writes if self._time(use[0]) is not None
        ]
        unsure = {*analysis.reaching(writes), *filter(_is_ambiguous, analysis.variables)}
        assigned = {op: variable for variable in analysis.variables for op in variable.assignments}
        for time, op in enumerate(self._steps):
            for index, operand in enumerate([*op.operands]):
                variable = analysis.variable_of(operand) if (op, index) in reads else None
                if variable and variable not in unsure:
                    self._replace_read((op, index), variable)
            if variable := assigned.get(op):
                self._last_assigned[variable] = time
                self.values[variable] = None if variable in unsure else self._assigned(op, variable)

    def is_read_early(self, use: Use, variables: list[Variable]) -> bool:
        """Whether an initializer may get here before the variables have their final values."""
        time = self._time(use[0])
        return time is not None and any(time <= self._last_assigned.get(each, -1) for each in variables)

    def _time(self, op: Operation) -> int | None:
        return next((self._times[outer] for outer in (op, *op.ancestors()) if outer in self._times), None)

    def _replace_read(self, use: Use, variable: Variable) -> None:
        reader, constant = use[0], self.values.get(variable)
        if constant is not None and can_read(use, held_type(constant)):
            build = Builder.before(reader).at(variable.location)
            read_value(use, build_constant(build, constant, held_type(constant)))
            self.replaced_reads = True
        elif constant is None and variable in self._last_assigned:
            # It may be no constant, as the path of an asset is not, and yet be at hand.
            assignment = self._steps[self._last_assigned[variable]]
            value = assignment.operands[1]
            is_at_hand = assignment.block is reader.block and assignment.name not in _UPDATES
            if is_at_hand and not is_handle(value.type) and can_read(use, value.type):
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
        return self._folded(build.create(tf.op(_UPDATES[op.name]), operands, [held_type(old)]).result)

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


def _is_ambiguous(variable: Variable) -> bool:
    """Whether its handles may be to several variables: they have no name, or are on different devices."""
    devices = {device_of(source.op) for source in variable.sources if source.op} - {""}
    return (
        not variable.name
        or len(devices) > 1
        or (variable.write is not None and not variable.write.is_certain)
    )


def _first_times(steps: list[Operation], context: Context) -> dict[Operation, int]:
    """For each step its index, and for each function the first step that may run it."""
    times = {op: time for time, op in enumerate(steps)}
    for time, step in enumerate(steps):
        pending = [step] if step.regions or step.attrs.symbols else []
        while pending:
            for user in pending.pop().walk():
                for symbol in named_symbols(user, context.symbols) if user.attrs.symbols else ():
                    if symbol not in times:
                        times[symbol] = time
                        pending.append(symbol)
    return times


def clean_initializers(module: Operation, initializers: list[Operation], context: Context) -> None:
    """Remove the code that has nothing left to initialize, and the functions that this empties."""
    emptied = []
    for function in initializers:
        for op in reversed(function.body):
            if (
                not op.is_used()
                and not is_structural(op)
                and (op.name in _RANDOM or not effects_of(op, context).may_write)
            ):
                op.erase()
        # An argument keeps an asset in the model.
        if function.body.first is function.body.last and not function.body.arguments:
            emptied.append(reference_to(function))
            context.symbols.table(module).erase(function)
    for op in module.body if emptied else ():
        if op.info is SESSION_INITIALIZER:
            left = [item for item in op.attr("initializers", ArrayAttr) if item not in emptied]
            op.set("initializers", left)
            if not left:
                op.erase()
