"""Where resources and references are passed on: through calls, branches, loops, graphs and datasets."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from tfcall_opt.analysis.callgraph import named_symbols
from tfcall_opt.dialects.tf.control_flow import (
    BRANCHES,
    CONTROL_FLOW,
    LOOPS,
    REGION_FORMS,
    exits_of,
    functions_of,
    operand_groups,
    passed_indices,
)
from tfcall_opt.dialects.tf.executor.ops import data_operands
from tfcall_opt.dialects.tf.traits import ALIASES
from tfcall_opt.dialects.tf.types import is_reference, is_resource
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.symbols import SymbolTables, has_body, visibility
from tfcall_opt.ir.types import Type, element_of

# An op, and the index of one of its operands.
Use = tuple[Operation, int]

# These give back the reference that they write.
REFERENCE_ASSIGNMENTS = {"tf.Assign", "tf.AssignAdd", "tf.AssignSub"}
_FIRST_OPERAND_ROUTERS = {f"tf_executor.{name}" for name in ("Switch", "_SwitchN", "Enter", "Exit")}
_REGION_HOLDERS = {
    *(BRANCHES & REGION_FORMS),
    *("tf_executor.graph", "tf_executor.island", "tf_device.launch", "tf_device.cluster"),
}
# The operand groups that hold what a function captured. They are its last arguments.
_CAPTURES = ("{}_other_arguments", "{}_other_args", "other_arguments", "captured_tensors", "captured_inputs")


@cache
def is_handle(type: Type) -> bool:
    return is_resource(type) or is_reference(element_of(type))


def _uses(op: Operation, indices: Iterable[int] | None = None) -> list[Use]:
    return [(op, index) for index in (range(len(op.operands)) if indices is None else indices)]


class Routes:
    """For each use that passes a handle on, the values that it may become."""

    def __init__(
        self, ops: Sequence[Operation], symbols: SymbolTables, is_followed: Callable[[Type], bool] = is_handle
    ) -> None:
        self.targets: dict[Use, list[Value]] = {}
        self.feeders: dict[Value, list[Use]] = {}
        # Arguments that code which we cannot follow may give, and returns that it may receive.
        self.foreign: set[Value] = set()
        self.leaks: set[Use] = set()
        # The ops that name each symbol.
        self.users: dict[Operation, list[Operation]] = {}
        self._symbols = symbols
        self._is_followed = is_followed
        for op in ops:
            if op.attrs.symbols:
                self._follow_symbols(op)
            elif op.regions or (op.operands and any(is_followed(value.type) for value in op.operands)):
                self._follow_op(op)
            if has_body(op) and visibility(op) != "private":
                self._open(op)

    def _link(self, uses: Sequence[Use], values: Sequence[Value]) -> None:
        for use, value in zip(uses, values, strict=False):
            if self._is_followed(value.type):
                self.targets.setdefault(use, []).append(value)
                self.feeders.setdefault(value, []).append(use)

    def _link_all(self, givers: Sequence[Sequence[Use]], takers: Sequence[Sequence[Value]]) -> None:
        for uses in givers:
            for values in takers:
                self._link(uses, values)

    def _open(self, function: Operation, captured: int = 0) -> None:
        arguments = function.body.arguments
        self.foreign.update(arguments[: len(arguments) - captured])
        self.leaks.update([use for end in exits_of(function.regions[0]) for use in _uses(end)])

    def _follow_op(self, op: Operation) -> None:
        name = op.name
        if name in ALIASES or name in REFERENCE_ASSIGNMENTS:
            self._link(_uses(op), op.results)
        elif name in _FIRST_OPERAND_ROUTERS:
            self._link([(op, 0)] * len(op.results), op.results)
        elif name == "tf_executor.Merge":
            data = _uses(op, range(len(data_operands(op))))
            self._link(data, op.results[:1] * len(data))
        elif name == "tf_executor.NextIteration.Sink" and (source := op.operands[0].op):
            self._link([(op, 1)], source.results)
        elif name in _REGION_HOLDERS and all(len(region.blocks) == 1 for region in op.regions):
            self._link_all([_uses(region.blocks[0].terminator) for region in op.regions], [op.results])
        elif name == "tf.WhileRegion":
            condition, body = (region.blocks[0] for region in op.regions)
            givers = [_uses(op), _uses(condition.terminator)[1:], _uses(body.terminator)]
            self._link_all(givers, [condition.arguments, body.arguments, op.results])

    def _follow_symbols(self, op: Operation) -> None:
        named = named_symbols(op, self._symbols)
        for symbol in dict.fromkeys(named):
            self.users.setdefault(symbol, []).append(op)
        functions = [symbol for symbol in named if has_body(symbol)]
        if len(functions) != len(op.attrs.symbols) or not self._follow_functions(op, functions):
            for function in functions:
                self._open(function)

    def _follow_functions(self, op: Operation, functions: list[Operation]) -> bool:
        """False if it is not known how the op runs them."""
        if (run := functions_of(op, self._symbols)) and len(run) == len(functions):
            given = _uses(op, passed_indices(op))
            return self._loop(op, given, *run) if op.name in LOOPS else self._call(op, given, run)
        groups = operand_groups(op)
        by_attribute = {
            name: function
            for name, value in op.attrs.entries
            if len(value.symbols) == 1 and (function := self._symbols.resolve(op, value.symbols[0]))
        }
        if len(by_attribute) != len(functions) or op.name in CONTROL_FLOW:
            return False
        for name, function in by_attribute.items():
            keys, arguments = [key.format(name) for key in _CAPTURES], function.body.arguments
            captures = next((groups[key] for key in keys if key in groups), range(0))
            captured = len(captures) if len(captures) <= len(arguments) else 0
            self._link(_uses(op, captures), arguments[len(arguments) - captured :])
            self._open(function, captured)
        return True

    def _call(self, op: Operation, given: list[Use], functions: list[Operation]) -> bool:
        returned = [_uses(end) for function in functions for end in exits_of(function.regions[0])]
        arguments = [function.body.arguments for function in functions]
        if {*map(len, arguments)} != {len(given)} or {*map(len, returned)} != {len(op.results)}:
            return False
        self._link_all([given], arguments)
        self._link_all(returned, [op.results])
        return True

    def _loop(self, op: Operation, given: list[Use], condition: Operation, body: Operation) -> bool:
        givers = [given, *map(_uses, exits_of(body.regions[0]))]
        takers: list[Sequence[Value]] = [condition.body.arguments, body.body.arguments, op.results]
        if len({*map(len, givers), *map(len, takers)}) != 1:
            return False
        self._link_all(givers, takers)
        self.leaks.update([use for end in exits_of(condition.regions[0]) for use in _uses(end)])
        return True
